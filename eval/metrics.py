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


@dataclass
class Scores:
    examples: int
    measures: dict[str, Measure]
    not_computed: dict[str, str] = field(default_factory=dict)  # with the remedy
    besides: dict[str, Any] = field(default_factory=dict)

    def attempt(self, name: str, compute: Callable[[], dict[str, Measure]]) -> None:
        try:
            self.measures |= compute()
        except NotComputed as cause:
            self.not_computed[name] = str(cause)

    def to_dict(self) -> dict[str, Any]:
        values = {name: None if math.isnan(value := found.value) else value for name, found in self.measures.items()}
        signatures = {name: found.signature for name, found in self.measures.items()}
        return {
            "examples": self.examples,
            **values,
            **self.besides,
            "not_computed": self.not_computed,
            "signatures": signatures,
        }


def score(
    hypotheses: Sequence[str], references: Sequence[str], profile: str = "default", **more: Any
) -> dict[str, Any]:
    """Score each hypothesis against the reference at the same position. `more` is as for `measure`."""
    return measure(hypotheses, references, profile, **more).to_dict()


def check_choices(profile: str, extras: Collection[str]) -> None:
    if profile not in PROFILES:
        raise InputError(f"Unknown profile {profile!r}. Choose from {', '.join(PROFILES)}.")
    if isinstance(extras, str) or not set(extras) <= set(EXTRA_SCORES):
        raise InputError(f"Unknown extra scores {extras!r}. Give a list from {', '.join(EXTRA_SCORES)}.")


def measure(
    hypotheses: Sequence[str],
    references: Sequence[str],
    profile: str = "default",
    *,
    extras: Collection[str] = (),
    conversations: Sequence[str] | None = None,
    auxiliary: Sequence[Sequence[str]] | None = None,
    contexts: Sequence[Sequence[str]] | None = None,
    verdicts: Sequence[str | None] | None = None,
    embedder: str = DEFAULT_EMBEDDER,
) -> Scores:
    """The optional lists have an entry for each example: its conversation or situation, its author's sentences, the
    earlier messages, and its real verdict. Without `verdicts`, they are scored if every reference gives one.
    """
    check_choices(profile, extras)
    for name, texts in (("hypotheses", hypotheses), ("references", references)):
        if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
            raise InputError(f"{name} must be a list with one text for each example.")
    given = {"hypotheses": hypotheses, "conversations": conversations, "auxiliary": auxiliary, "contexts": contexts}
    for name, entries in given.items():
        if entries is not None and (len(entries) != len(references) or not len(references)):
            raise InputError(f"Got {len(entries)} {name} and {len(references)} references. Give one of each a line.")
    if not any(map(str.strip, references)):
        raise InputError("Every reference is empty. Give the real responses, one a line.")
    if any(isinstance(entry, str) for entries in (auxiliary, contexts) if entries is not None for entry in entries):
        raise InputError("auxiliary and contexts must hold a list of texts for each example.")
    pair = (list(hypotheses), list(references))
    scores = Scores(len(references), bleu(*pair, profile) | rouge(*pair, profile))
    if profile == "default":  # HeterMPC's tables have the other METEOR, and this one beside them would mislead
        scores.attempt("meteor_nltk", lambda: meteor_nltk(*pair))
    if "meteor_1_5" in extras:
        scores.attempt("meteor_1_5", lambda: meteor_1_5(*pair))
    elif profile == "hetermpc":
        scores.not_computed["meteor_1_5"] = "It needs Java. Run: pip install pycocoevalcap; then add --with meteor_1_5"
    scores.measures |= distinct(pair[0], None if conversations is None else list(conversations))
    scores.measures |= blandness(pair[0], contexts)
    if auxiliary is not None and any(map(len, auxiliary)):
        scores.measures |= jaccard(pair[0], auxiliary)
        if "similarity" in extras:
            scores.attempt("similarity", lambda: similarity(pair[0], auxiliary, embedder))
        else:
            scores.not_computed["similarity"] = "It loads an SBERT model. Add --with similarity"
    elif "similarity" in extras:
        scores.not_computed["similarity"] = "No example has auxiliary sentences. Give --auxiliary, or disclosures."
    if verdicts is not None or all(map(verdict_of, references)):
        gold, predicted = verdicts or list(map(verdict_of, references)), list(map(verdict_of, hypotheses))
        scores.measures |= verdict_measures(predicted, gold)
        scores.besides = verdict_baselines(predicted, gold)
    return scores
