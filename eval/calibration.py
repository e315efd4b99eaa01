"""The probabilities of labels: which is likeliest, and whether they mean what they say."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

_BINS = 8
_FEWEST_IN_A_BIN = 10


def likeliest(probabilities: Mapping[str, float]) -> str:
    return max(probabilities, key=probabilities.__getitem__)


def reliability(probabilities: Sequence[Mapping[str, float]], gold: Sequence[str]) -> list[dict[str, Any]]:
    """The points of a reliability plot: bins of about equal size.

    Each has its mean `probability`, the `frequency` with which the label was true, and its `count`.
    With two labels the probabilities are those of the first in alphabetical order, which `label` names. With more,
    all labels' are pooled, and `label` is None.
    """
    labels = sorted(probabilities[0])
    labels = labels[:1] if len(labels) == 2 else labels
    predicted = np.array([example[label] for example in probabilities for label in labels])
    is_true = np.array([truth == label for truth in gold for label in labels])
    count = min(_BINS, max(1, len(predicted) // _FEWEST_IN_A_BIN))
    # Cutting by value, not by rank, keeps equal probabilities in one bin.
    edges = np.quantile(predicted, np.arange(1, count) / count)
    bins = np.searchsorted(edges, predicted)
    members = [bins == number for number in np.unique(bins)]
    return [
        {
            "label": labels[0] if len(labels) == 1 else None,
            "probability": float(predicted[own].mean()),
            "frequency": float(is_true[own].mean()),
            "count": int(own.sum()),
        }
        for own in members
    ]
