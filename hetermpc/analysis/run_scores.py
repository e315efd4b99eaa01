"""A model's scores on a split."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from hetermpc.analysis.verdict_baselines import baseline_probabilities
from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.people.disclosures import sentences
from hetermpc.data_loaders.records import SPLITS
from hetermpc.eval.calibration import likeliest, reliability
from hetermpc.eval.measures import Measure, perplexity_of
from hetermpc.eval.metrics import Scores, check_choices, text_scores
from hetermpc.eval.names import ALL_SCORES, LIKELIHOOD_SCORES, TEXT_SCORES, VERDICT_SCORES, score_names
from hetermpc.eval.significance import RESAMPLES, Bootstrap
from hetermpc.eval.verdict_scores import verdict_baselines, verdict_measures
from hetermpc.graphs.examples import Example
from hetermpc.graphs.split import Split
from hetermpc.inference.likelihood import SCORED_CHARACTERS
from hetermpc.inference.model import Model
from hetermpc.runs.sets import Run, shared_graphs
from hetermpc.settings.decoding import Decoding


def evaluate(
    model: Model,
    split: Split | str = "test",
    profile: str = "default",
    *,
    scores: str | Sequence[str] = (),
    extras: Collection[str] = (),
    resamples: int = RESAMPLES,
    **decoding: Any,
) -> dict[str, Any]:
    """Score a model: the likelihood of the real responses, its own responses, and its verdicts.

    Args:
        model: A trained model.
        split: A split, or its name in the model's own graph store.
        profile: `default`, or `hetermpc` to tokenise and weigh as HeterMPC's published tables do.
        scores: The scores that you need, or the groups `likelihood` and `verdicts`. Nothing is generated unless one
            of them needs it. The default is every score that the data allow.
        extras: Slow scores to add, from `meteor_1_5` and `similarity`.
        resamples: How many times the bootstrap draws conversations.
        **decoding: Settings of `Decoding`. The default is greedy, as in the papers.

    Returns:
        Each score by name, with `intervals`, `signatures` and `not_computed`. For the perspective task, `baselines`
        scores two simple rules and `reliability` holds the points of a reliability plot.

    Example:
        >>> hetermpc.evaluate(model, "test", scores="likelihood")["bits_per_byte"]
    """
    settings = Decoding.of(decoding)
    split = model.split(split).require_examples()
    bootstrap = Bootstrap(split.column("conversation_id"), resamples)
    measured = model_scores(model, split, settings, profile, extras, score_names(scores))
    estimates = {name: bootstrap.estimate(measure) for name, measure in measured.measures.items()}
    result = measured.to_dict() | {
        "intervals": {name: [ends["low"], ends["high"]] for name, ends in estimates.items() if ends["low"] is not None},
        "task": split.store.task,
        "conversations": bootstrap.count,
        "resamples": resamples,
        "decoding": asdict(settings),
    }
    if baselines := baseline_rows(split, measured, bootstrap):
        result["baselines"] = baselines
    return result


def shared_split(runs: Mapping[str, Run], split: Split | str | None) -> Split:
    """The split itself, or the one of that name (by default `test`) in the store that all runs were trained on."""
    if not isinstance(split, Split):
        split = split or "test"
        if split not in SPLITS:
            raise InputError(f"No split {split!r}. Choose from {', '.join(SPLITS)}.")
        split = shared_graphs(runs)[split]
    return split.require_examples()


def model_scores(
    model: Model, split: Split, decoding: Decoding, profile: str, extras: Collection[str], names: Collection[str]
) -> Scores:
    """The groups of scores that hold any of `names`, or all that the data allow if there are none."""
    check_choices(profile, extras)
    wanted = _available(split, names)
    extras = {*extras, *(extra for extra in ("meteor_1_5", "similarity") if _asks_for(extra, names))}
    scores = Scores(len(split), {})
    records = None
    if wanted.intersection(TEXT_SCORES):
        records = model.records(split, decoding, scored=True)
        scores = response_scores(split, [record["response"] for record in records], profile, extras)
        losses = np.array([[record[name] for name in ("loss", "tokens", "byte_loss", "bytes")] for record in records])
        scores.measures = _likelihood_measures(model, losses) | scores.measures
    elif wanted.intersection(LIKELIHOOD_SCORES):
        scores.measures = _likelihood_measures(model, model.token_and_byte_losses(split))
    if wanted.intersection(VERDICT_SCORES):
        _add_verdict_scores(scores, records or model.verdicts(split), split.column("verdict"))
    return scores


def _asks_for(extra: str, names: Collection[str]) -> bool:
    """A slow score is computed when it is named, but not as one of `all`."""
    return len(names) < len(ALL_SCORES) and any(name.startswith(extra) for name in names)


def _available(split: Split, names: Collection[str]) -> set[str]:
    if split.store.task != "perspective":
        available = [*LIKELIHOOD_SCORES, *TEXT_SCORES]
    else:
        available = list(ALL_SCORES if split.store.has_comments else VERDICT_SCORES)
    wanted = set(available).intersection(names or available)
    if not wanted:
        raise InputError(f"These data allow none of {', '.join(names)}. Choose from {', '.join(available)}.")
    return wanted


def _likelihood_measures(model: Model, losses: np.ndarray) -> dict[str, Measure]:
    """`losses` is [examples, 4]: nats and tokens, then nats and bytes."""
    by_token = f"exp(nll/tokens)|tok:{model.config.backbone}|max-tokens:{model.config.max_tokens}|end-token:yes"
    by_byte = f"nll/ln2/utf8-bytes|first-characters:{SCORED_CHARACTERS}|end:1-byte"
    return {
        "perplexity": Measure(losses[:, :2], lambda sums: perplexity_of(*sums), by_token),
        "bits_per_byte": Measure(losses[:, 2:], lambda sums: float(sums[0] / sums[1]) / math.log(2), by_byte),
    }


def _add_verdict_scores(scores: Scores, records: Sequence[Mapping[str, Any]], gold: Sequence[str]) -> None:
    predicted = [record["verdict"] for record in records]
    probabilities = [record["probabilities"] for record in records]
    scores.measures |= verdict_measures(predicted, gold, probabilities)
    scores.details |= verdict_baselines(predicted, gold)
    scores.details["reliability"] = reliability(probabilities, gold)


def baseline_rows(split: Split, scores: Scores, bootstrap: Bootstrap) -> list[dict[str, Any]]:
    """A row for each simple rule, tested against the verdicts of `scores`. Without verdicts there are none."""
    if "verdict_accuracy" not in scores.measures:
        return []
    rows = []
    for rule, probabilities in baseline_probabilities(split).items():
        measures = verdict_measures(list(map(likeliest, probabilities)), split.column("verdict"), probabilities)
        estimates = {name: bootstrap.estimate(measure, scores.measures.get(name)) for name, measure in measures.items()}
        rows.append({"run": rule, **estimates})
    return rows


def response_scores(split: Split, responses: Sequence[str], profile: str, extras: Collection[str]) -> Scores:
    """Context and auxiliary text are taken at their default sizes, so that every model is held to the same."""
    examples = split.examples()
    auxiliary = list(map(_about_the_author, examples))
    build_settings = split.store.manifest["settings"]
    if split.store.task == "perspective" and build_settings["selection"] == "similar" and any(auxiliary):
        extras = {*extras, "similarity"}  # building the store has already fetched the embedder
    return text_scores(
        responses,
        [example.reference for example in examples],
        profile,
        extras,
        conversations=[example.conversation_id for example in examples],
        auxiliary=auxiliary,
        contexts=[[turn.text for turn in example.context] for example in examples],
        embedder=build_settings["embedder"],
    )


def _about_the_author(example: Example) -> list[str]:
    persona = example.response.persona
    return [*(sentences(persona.descriptive()) if persona else ()), *example.disclosures]
