"""Accuracy and macro-F1 of verdicts."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from hetermpc.data_loaders.perspective.verdicts import VERDICTS
from hetermpc.eval.measures import Measure, mean_of


def verdict_measures(predicted: Sequence[str | None], gold: Sequence[str | None]) -> dict[str, Measure]:
    """A comment without a verdict is wrong."""
    pairs = list(zip(predicted, gold, strict=True))
    # For each verdict: twice its hits, and how often either side names it.
    rows = np.array([[(2 * (pair == (one, one)), pair.count(one)) for one in VERDICTS] for pair in pairs])
    settings = "keywords:word-boundaries|none:wrong"
    return {
        "verdict_accuracy": mean_of((guess == truth for guess, truth in pairs), f"accuracy|{settings}"),
        "verdict_macro_f1": Measure(
            rows.reshape(len(pairs), -1), _macro_f1, f"macro-f1|{'+'.join(VERDICTS)}|{settings}"
        ),
    }


def _macro_f1(sums: np.ndarray) -> float:
    return 100 * float(np.mean([hits / mentions for hits, mentions in sums.reshape(-1, 2) if mentions]))


def verdict_baselines(predicted: Sequence[str | None], gold: Sequence[str | None]) -> dict[str, Any]:
    """`majority` always gives the commonest gold verdict of these examples."""
    commonest = Counter(gold).most_common(1)[0][0]
    majority = {name: found.value for name, found in verdict_measures([commonest] * len(gold), gold).items()}
    return {"without_verdict": predicted.count(None), "majority": {"verdict": commonest, **majority}}
