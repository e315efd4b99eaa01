"""Whether a model uses what it is given: how its scores change when one thing about an example is made wrong."""

import random
from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import torch

from hetermpc.analysis.wrong_inputs import WrongInputs
from hetermpc.data_loaders.errors import InputError
from hetermpc.eval.calibration import likeliest
from hetermpc.eval.measures import Measure, mean_of, perplexity_of
from hetermpc.eval.significance import RESAMPLES, Bootstrap, Estimate
from hetermpc.eval.verdict_scores import verdict_measures
from hetermpc.graphs.dgl_import import DGLGraph
from hetermpc.graphs.examples import Example
from hetermpc.graphs.split import Split
from hetermpc.inference.model import Model
from hetermpc.inference.predictor import SCORING_BATCH
from hetermpc.models.responder import Responder
from hetermpc.runtime.progress import progress
from hetermpc.settings.analysis import PROBES

# Even in float32, an example's score depends a little on its batch. A smaller change than this is none.
_LOSS_ROUNDING = 1e-3  # nats in a response
_PROBABILITY_ROUNDING = 1e-5

Probabilities = Mapping[str, float]  # by label


def probe(
    model: Model,
    split: Split | str = "test",
    probes: Collection[str] = PROBES,
    *,
    seed: int = 0,
    resamples: int = RESAMPLES,
) -> dict[str, Any]:
    """Make one thing wrong, on every example that allows it, and score the real response again.

    Scoring is in float32, and what a model does not read has an effect of exactly 0.

    Args:
        model: A trained model.
        split: A split, or its name in the model's own graph store.
        probes: What to make wrong, from `persona`, `history`, `author`, `parent` and `addressee`.
        seed: Of the wrong choices and of the bootstrap.
        resamples: How many times the bootstrap draws conversations.

    Returns:
        A dict whose `rows` hold, for each probe, `perplexity_rise` and `truth_ranked_first` in per cent, each with
        `value`, `low`, `high` and `p`. The perspective task adds `verdict_flips`, `verdict_accuracy_drop` and
        `verdict_brier_rise`. `table`, `plot` and `to_pandas` take the result.

    Example:
        >>> hetermpc.plot(hetermpc.probe(model, "test", ["persona", "author"]), "probes.pdf")
    """
    if isinstance(probes, str) or not set(probes) <= set(PROBES):
        raise InputError(f"Unknown probes {probes!r}. Give a list from {', '.join(PROBES)}.")
    split = model.split(split).require_examples()
    model.require_task(split.store.task)
    has_verdicts = split.store.task == "perspective"
    has_responses = not has_verdicts or split.store.has_comments
    examples = model.examples(split)
    rows = []
    with model.exact():
        true_losses = model.losses(split) if has_responses else None
        true_probabilities = model.verdict_probabilities(examples) if has_verdicts else None
        for name in probes:
            wrong = _made_wrong(model.network, split, examples, name, seed)
            row: dict[str, Any] = {"wrong": name, "examples": len(wrong)}
            rows.append(row)
            if not wrong:
                continue
            bootstrap = Bootstrap([example.conversation_id for example in wrong.values()], resamples, seed)
            changed = _changed(model.network, [examples[index] for index in wrong], list(wrong.values()))
            if true_losses is not None:
                row |= _likelihood_effects(model, changed, true_losses[list(wrong)], bootstrap, f"Wrong {name}")
            if true_probabilities is not None:
                true = [true_probabilities[index] for index in wrong]
                gold = [example.verdict for example in wrong.values()]
                row |= _verdict_effects(model, changed, true, gold, bootstrap)
    return {"examples": len(examples), "resamples": resamples, "rows": rows}


def _made_wrong(
    network: Responder, split: Split, examples: Sequence[Example], name: str, seed: int
) -> dict[int, Example]:
    """The examples that the probe applies to, by their index."""
    reads_a_past = network.max_disclosures or network.max_history or network.max_judgements
    if name == "history" and not reads_a_past:
        return dict(enumerate(examples))  # they hold none, and so are the same with anyone's
    change = getattr(WrongInputs(network, split, examples, random.Random(f"{seed}/{name}")), name)
    return {index: wrong for index, example in enumerate(examples) if (wrong := change(example))}


def _changed(network: Responder, true: Sequence[Example], wrong: Sequence[Example]) -> dict[int, Example]:
    """The wrong examples that need a second pass, by their place. Inputs are compared a batch at a time, for speed."""
    differing = [place for place, example in enumerate(wrong) if example != true[place]]
    changed: dict[int, Example] = {}
    for start in range(0, len(differing), SCORING_BATCH):
        places = differing[start : start + SCORING_BATCH]
        if not _reads_the_same(network, [true[place] for place in places], [wrong[place] for place in places]):
            changed |= {place: wrong[place] for place in places}
    return changed


def _reads_the_same(network: Responder, true: Sequence[Example], wrong: Sequence[Example]) -> bool:
    if any(first.verdict and first.auxiliary != second.auxiliary for first, second in zip(true, wrong, strict=True)):
        return False  # a verdict also depends on texts that the network has no room for
    targets = list(map(network.target, true))
    return _equal(network.batch(true, targets), network.batch(wrong, targets))


def _equal(first: Any, second: Any) -> bool:
    """Compare nested dataclasses, containers, tensors and graphs. An object of any other kind needs its own `==`."""
    if type(first) is not type(second):
        return False
    if isinstance(first, torch.Tensor):
        return torch.equal(first, second)
    if isinstance(first, np.ndarray):
        return np.array_equal(first, second)
    if isinstance(first, DGLGraph):
        return _equal(_structure(first), _structure(second))
    if is_dataclass(first):
        return all(_equal(getattr(first, part.name), getattr(second, part.name)) for part in fields(first))
    if isinstance(first, Mapping):
        return _equal(list(first.items()), list(second.items()))
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(_equal, first, second))
    return first == second


def _structure(graph: DGLGraph) -> list[Any]:
    return [*map(graph.num_nodes, graph.ntypes), *(graph.edges(etype=name) for name in graph.canonical_etypes)]


def _likelihood_effects(
    model: Model, changed: Mapping[int, Example], true: np.ndarray, bootstrap: Bootstrap, title: str
) -> dict[str, Any]:
    """`true` is [examples, 2]: the nats and tokens of each response when nothing is wrong."""
    gaps = np.zeros(len(true))
    places = list(changed)
    with progress(title) as report:
        for start in range(0, len(places), SCORING_BATCH):
            report(start / len(places), "")
            batch = places[start : start + SCORING_BATCH]
            gaps[batch] = model.losses_of([changed[place] for place in batch])[:, 0] - true[batch, 0]
    gaps[abs(gaps) < _LOSS_ROUNDING] = 0
    rise = Measure(np.column_stack([gaps, true[:, 1]]), lambda sums: 100 * (perplexity_of(*sums) - 1), "")
    wins = mean_of(np.where(gaps == 0, 0.5, gaps > 0), "")
    return {
        "perplexity": perplexity_of(*true.sum(0)),
        "perplexity_rise": bootstrap.estimate(rise, 0.0),
        "truth_ranked_first": bootstrap.estimate(wins, 50.0),
    }


def _verdict_effects(
    model: Model,
    changed: Mapping[int, Example],
    true: Sequence[Probabilities],
    gold: Sequence[str | None],
    bootstrap: Bootstrap,
) -> dict[str, Estimate]:
    wrong = list(true)
    rescored = model.verdict_probabilities(list(changed.values())) if changed else []
    for place, probabilities in zip(changed, rescored, strict=True):
        if any(abs(value - true[place][label]) >= _PROBABILITY_ROUNDING for label, value in probabilities.items()):
            wrong[place] = probabilities
    true_verdicts = list(map(likeliest, true))
    wrong_verdicts = list(map(likeliest, wrong))
    before = verdict_measures(true_verdicts, gold, true)
    after = verdict_measures(wrong_verdicts, gold, wrong)
    flips = mean_of((old != new for old, new in zip(true_verdicts, wrong_verdicts, strict=True)), "")
    return {
        "verdict_flips": bootstrap.estimate(flips),
        "verdict_accuracy_drop": bootstrap.estimate(before["verdict_accuracy"] - after["verdict_accuracy"], 0.0),
        "verdict_brier_rise": bootstrap.estimate(after["verdict_brier"] - before["verdict_brier"], 0.0),
    }
