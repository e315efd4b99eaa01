"""Accuracy, macro-F1, AUC and Brier score of verdicts, for any set of labels."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hetermpc.eval.calibration import likeliest
from hetermpc.eval.measures import Measure, WeightedMeasure, mean_of
from hetermpc.eval.significance import Bootstrap


def verdict_measures(
    predicted: Sequence[str | None],
    gold: Sequence[str | None],
    probabilities: Sequence[Mapping[str, float]] | None = None,
) -> dict[str, Measure]:
    """Accuracy and macro-F1 in percent; with each example's probabilities by label, AUC and Brier score from 0 to 1.

    A missing verdict is wrong, and a label without a probability has 0.
    """
    pairs = list(zip(predicted, gold, strict=True))
    labels = sorted({label for pair in pairs for label in pair if label is not None})
    # For each label: twice its hits, and how often either side names it.
    rows = np.array([[(2 * (pair == (label, label)), pair.count(label)) for label in labels] for pair in pairs])
    measures = {
        "verdict_accuracy": mean_of((guess == truth for guess, truth in pairs), "accuracy|none:wrong"),
        "verdict_macro_f1": Measure(rows.reshape(len(pairs), -1), _macro_f1, "macro-f1|labels:given|none:wrong"),
    }
    if probabilities is None:
        return measures
    labels = sorted(set(labels).union(*probabilities))
    chances = np.array([[by_label.get(label, 0.0) for label in labels] for by_label in probabilities])
    is_gold = np.array([[truth == label for label in labels] for truth in gold])
    # Halved, so that with two labels it is the usual squared error of either one's probability.
    errors = np.square(chances - is_gold).sum(1) / 2
    return measures | {
        "verdict_auc": _auc(chances, is_gold),
        "verdict_brier": mean_of(errors, "brier|half-sum-over-labels", scale=1),
    }


def _macro_f1(sums: np.ndarray) -> float:
    return 100 * float(np.mean([hits / mentions for hits, mentions in sums.reshape(-1, 2) if mentions]))


def _auc(chances: np.ndarray, is_gold: np.ndarray) -> Measure:
    """The mean over labels of how often an example with the label outranks one without. A tie counts half."""
    ranks = [np.unique(column, return_inverse=True)[1] for column in chances.T]

    def formula(counts: np.ndarray) -> float:
        areas = []
        for rank, has_label in zip(ranks, is_gold.T, strict=True):
            positives, negatives = np.bincount(rank, counts * has_label), np.bincount(rank, counts * ~has_label)
            if pairs := positives.sum() * negatives.sum():
                areas.append(positives @ (negatives.cumsum() - negatives / 2) / pairs)
        return float(np.mean(areas)) if areas else math.nan

    return WeightedMeasure(formula, len(chances), "auc|macro-one-vs-rest")


def verdict_baselines(predicted: Sequence[str | None], gold: Sequence[str | None]) -> dict[str, Any]:
    """`majority` always gives the commonest gold verdict of these examples."""
    commonest = Counter(gold).most_common(1)[0][0]
    majority = {name: measure.value for name, measure in verdict_measures([commonest] * len(gold), gold).items()}
    return {"without_verdict": predicted.count(None), "majority": {"verdict": commonest, **majority}}


def verdict_table(
    predictions: Mapping[str, Sequence[Mapping[str, float]]], gold: Sequence[str | None], bootstrap: Bootstrap
) -> dict[str, Any]:
    """Named predictions of the same verdicts, in the form of `compare`'s result. Each `p` is against the first."""
    scores = {
        name: verdict_measures(list(map(likeliest, probabilities)), gold, probabilities)
        for name, probabilities in predictions.items()
    }
    first = next(iter(scores.values()))
    rows = [
        {"run": run} | {name: bootstrap.estimate(own[name], None if own is first else first[name]) for name in own}
        for run, own in scores.items()
    ]
    return {
        "task": "perspective",
        "examples": len(gold),
        "conversations": bootstrap.count,
        "resamples": bootstrap.resamples,
        "rows": rows,
        "signatures": {name: measure.signature for name, measure in first.items()},
    }
