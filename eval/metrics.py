"""Every score of a set of responses, from 0 to 100, each with a signature of how it was computed."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.perspective.verdicts import verdict_of
from hetermpc.data_loaders.records import DEFAULT_EMBEDDER
from hetermpc.eval import EXTRA_SCORES, PROFILES
from hetermpc.eval.diversity import blandness, distinct
from hetermpc.eval.measures import Measure, NotComputed
from hetermpc.eval.meteor import meteor_1_5, meteor_nltk
from hetermpc.eval.overlap import bleu, rouge
from hetermpc.eval.persona_scores import jaccard, similarity
from hetermpc.eval.verdict_scores import verdict_baselines, verdict_measures

LONGEST_TEXT = 200_000  # characters; ROUGE-L's time grows with the product of two lengths


@dataclass
class Scores:
    """The measures of one set of responses, and what could not be measured."""

    examples: int
    measures: dict[str, Measure]
    not_computed: dict[str, str] = field(default_factory=dict)  # with the remedy
    details: dict[str, Any] = field(default_factory=dict)  # results that are no scores, such as `majority`

    def attempt(self, name: str, compute: Callable[[], dict[str, Measure]]) -> None:
        """Add the measures, or the reason why they cannot be computed."""
        try:
            self.measures |= compute()
        except NotComputed as cause:
            self.not_computed[name] = str(cause)

    def to_dict(self) -> dict[str, Any]:
        values = {name: measure.value for name, measure in self.measures.items()}
        return {
            "examples": self.examples,
            **{name: None if math.isnan(value) else value for name, value in values.items()},
            **self.details,
            "not_computed": self.not_computed,
            "signatures": {name: measure.signature for name, measure in self.measures.items()},
        }


def score(
    hypotheses: Sequence[str],
    references: Sequence[str],
    profile: str = "default",
    *,
    extras: Collection[str] = (),
    conversations: Sequence[str] | None = None,
    auxiliary: Sequence[Sequence[str]] | None = None,
    contexts: Sequence[Sequence[str]] | None = None,
    embedder: str = DEFAULT_EMBEDDER,
) -> dict[str, Any]:
    """Score each generated response against the real one at the same position.

    Verdicts are scored too if every reference gives one.

    Args:
        hypotheses: The generated responses.
        references: The real responses.
        profile: `default`, or `hetermpc` to tokenise and weigh as HeterMPC's published tables do.
        extras: Slow scores to add, from `meteor_1_5` and `similarity`.
        conversations: Each example's conversation or situation, for DistS.
        auxiliary: Each example's list of sentences about its author, for Jaccard and similarity.
        contexts: Each example's list of earlier messages, for the share of copies.
        embedder: The SBERT model of `similarity`.

    Returns:
        Each score by name, from 0 to 100. `signatures` says how each was computed, and `not_computed` what any
        other score lacks.

    Example:
        >>> hetermpc.score(["the soup is off"], ["the soup is back"])["bleu1"]
        75.0
    """
    check_choices(profile, extras)
    for name, texts in (("hypotheses", hypotheses), ("references", references)):
        if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
            raise InputError(f"{name} must be a list with one text for each example.")
        check_lengths(texts, f"{name}, text")
    given = {"hypotheses": hypotheses, "conversations": conversations, "auxiliary": auxiliary, "contexts": contexts}
    for name, entries in given.items():
        if entries is not None and (len(entries) != len(references) or not len(references)):
            raise InputError(f"Got {len(entries)} {name} and {len(references)} references. Give one of each a line.")
    if not any(map(str.strip, references)):
        raise InputError("Every reference is empty. Give the real responses, one a line.")
    if any(isinstance(entry, str) for entries in (auxiliary, contexts) if entries is not None for entry in entries):
        raise InputError("auxiliary and contexts must hold a list of texts for each example.")

    # A pandas column is indexed by label, and a list by position.
    hypotheses, references = list(hypotheses), list(references)
    conversations = None if conversations is None else list(conversations)
    scores = text_scores(hypotheses, references, profile, extras, conversations, auxiliary, contexts, embedder)
    if all(map(verdict_of, references)):
        predicted = list(map(verdict_of, hypotheses))
        gold = list(map(verdict_of, references))
        scores.measures |= verdict_measures(predicted, gold)
        scores.details = verdict_baselines(predicted, gold)
    return scores.to_dict()


def check_choices(profile: str, extras: Collection[str]) -> None:
    if profile not in PROFILES:
        raise InputError(f"Unknown profile {profile!r}. Choose from {', '.join(PROFILES)}.")
    if isinstance(extras, str) or not set(extras) <= set(EXTRA_SCORES):
        raise InputError(f"Unknown extra scores {extras!r}. Give a list from {', '.join(EXTRA_SCORES)}.")


def check_lengths(texts: Sequence[str], place: str) -> None:
    """`place` and a text's number open the error message."""
    for number, text in enumerate(texts, 1):
        if len(text) > LONGEST_TEXT:
            raise InputError(
                f"{place} {number}: {len(text):,} characters, and a response may have {LONGEST_TEXT:,}. "
                "Give each response apart."
            )


def text_scores(
    hypotheses: Sequence[str],
    references: Sequence[str],
    profile: str,
    extras: Collection[str],
    conversations: Sequence[str] | None,
    auxiliary: Sequence[Sequence[str]] | None,
    contexts: Sequence[Sequence[str]] | None,
    embedder: str,
) -> Scores:
    """Every score of the responses' words that the arguments allow. They are as for `score`."""
    scores = Scores(len(references), bleu(hypotheses, references, profile) | rouge(hypotheses, references, profile))
    if profile == "default":  # HeterMPC's tables have the other METEOR, and this one beside them would mislead
        scores.attempt("meteor_nltk", lambda: meteor_nltk(hypotheses, references))
    if "meteor_1_5" in extras:
        scores.attempt("meteor_1_5", lambda: meteor_1_5(hypotheses, references))
    elif profile == "hetermpc":
        scores.not_computed["meteor_1_5"] = "It needs Java. Run: pip install pycocoevalcap; then add --with meteor_1_5"
    scores.measures |= distinct(hypotheses, conversations)
    scores.measures |= blandness(hypotheses, contexts)
    if auxiliary is not None and any(map(len, auxiliary)):
        scores.measures |= jaccard(hypotheses, auxiliary)
        if "similarity" in extras:
            scores.attempt("similarity", lambda: similarity(hypotheses, auxiliary, embedder))
        else:
            scores.not_computed["similarity"] = "It loads an SBERT model. Add --with similarity"
    elif "similarity" in extras:
        scores.not_computed["similarity"] = "No example has auxiliary sentences. Give --auxiliary, or disclosures."
    return scores
