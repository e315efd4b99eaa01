"""Cross-validation of verdicts, for data too small to spare a test split."""

import random
import tempfile
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from hetermpc.analysis.verdict_baselines import baseline_probabilities
from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike
from hetermpc.data_loaders.perspective.precedents import situation_key
from hetermpc.data_loaders.threads.splits import deal
from hetermpc.eval.significance import RESAMPLES, Bootstrap
from hetermpc.eval.verdict_scores import verdict_table
from hetermpc.graphs.store import GraphStore
from hetermpc.runtime.progress import log
from hetermpc.stores import load_graphs
from hetermpc.training.run import train


def cross_validate(
    graphs: GraphStore | PathLike,
    out: PathLike | None = None,
    *,
    by: str = "situation",
    folds: int = 5,
    resamples: int = RESAMPLES,
    **training: Any,
) -> dict[str, Any]:
    """Predict every verdict of a store with a model that was trained without it, and score them all together.

    The store's own splits are set aside. Each fold is the test split once, and a tenth of the rest is `valid`.

    Args:
        graphs: A store of the perspective task, or its folder.
        out: A folder in which to keep each fold's run, so that calling again resumes. By default none is kept.
        by: What stays within one fold: each `situation`, with its reposts, or each `author`.
        folds: How many models to train.
        resamples: How many times the bootstrap draws situations.
        **training: The settings of `train`. The folds do not depend on its `seed`, so that runs can be compared.

    Returns:
        `rows` of scores with intervals, for the model and the baselines, which `hetermpc.table` prints; and `records`,
        each verdict's prediction with its `fold`.

    Example:
        >>> print(hetermpc.table(hetermpc.cross_validate(graphs, by="author", folds=5, epochs=1)))
    """
    store = load_graphs(graphs)
    groups = _groups(store, by, folds)
    Bootstrap([""], resamples)  # a wrong number shows before any training
    records: list[dict[str, Any]] = []
    predictions: dict[str, list[dict[str, float]]] = {}
    for number, fold in enumerate(_fold_stores(store, groups, by, folds), 1):
        log.info("Fold %d of %d.", number, folds)
        with tempfile.TemporaryDirectory() if out is None else nullcontext(out) as folder:
            model = train(fold, Path(folder) / f"fold-{number}", resume=True, **training)
            own = model.verdicts(fold["test"])
        records += [record | {"fold": number} for record in own]
        fold_predictions = {model.config.variant: [record["probabilities"] for record in own]}
        for name, probabilities in (fold_predictions | baseline_probabilities(fold["test"])).items():
            predictions.setdefault(name, []).extend(probabilities)
    gold = [record["reference_verdict"] for record in records]
    bootstrap = Bootstrap([record["conversation_id"] for record in records], resamples)
    result = verdict_table(predictions, gold, bootstrap)
    return result | {"by": by, "folds": folds, "records": records}


def _groups(store: GraphStore, by: str, folds: int) -> list[list[int]]:
    """The rows of each situation's verdicts, or of each author's."""
    place = store.path or "The graph store"
    if store.task != "perspective":
        raise InputError(f"{place}: built for the {store.task} task. Cross-validation needs --task perspective.")
    if by not in ("situation", "author"):
        raise InputError(f"Cannot cross-validate by {by!r}. Choose situation or author.")
    rows = sorted(row for split in store.values() for row in split.rows.tolist())
    if by == "author":
        keys = store.messages["speaker"].take(rows).to_pylist()
    else:
        posts = store.parents[rows].tolist()
        key_of = {post: situation_key(store.messages["text"][post].as_py()) for post in set(posts)}
        keys = [key_of[post] for post in posts]
    groups: dict[str, list[int]] = {}
    for key, row in zip(keys, rows, strict=True):
        groups.setdefault(key, []).append(row)
    if not 2 <= folds <= len(groups):
        raise InputError(f"{place}: cannot make {folds} folds of {len(groups)} {by}s. Choose from 2 to that number.")
    return list(groups.values())


def _fold_stores(store: GraphStore, groups: list[list[int]], by: str, folds: int) -> Iterator[GraphStore]:
    """A store for each fold. The largest groups are placed first, each in the smallest fold so far."""
    shuffled = random.Random(0).sample(groups, len(groups))
    sizes, fold_of = [0] * folds, {}
    for rows in sorted(shuffled, key=len, reverse=True):
        fold_of[rows[0]] = smallest = sizes.index(min(sizes))
        sizes[smallest] += len(rows)
    for fold in range(folds):
        others = [rows for rows in groups if fold_of[rows[0]] != fold]
        dealt = list(zip(others, deal([len(rows) for rows in others], {"test"}, fold), strict=True))
        dealt += [(rows, "test") for rows in groups if fold_of[rows[0]] == fold]
        split_of = {row: split for rows, split in dealt for row in rows}
        yield store.with_splits([split_of.get(row) for row in range(len(store.messages))], by)
