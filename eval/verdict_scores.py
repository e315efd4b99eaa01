"""Accuracy and macro-F1 of verdicts, from 0 to 100."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from hetermpc.data_loaders.verdicts import VERDICTS


def score_verdicts(predicted: Sequence[str | None], gold: Sequence[str]) -> dict[str, Any]:
    """A comment without a verdict is wrong. `majority` always gives the commonest gold verdict of these examples."""
    commonest = Counter(gold).most_common(1)[0][0]
    return {
        **_scores(predicted, gold),
        "without_verdict": sum(verdict is None for verdict in predicted),
        "majority": {"verdict": commonest, **_scores([commonest] * len(gold), gold)},
    }


def _scores(predicted: Sequence[str | None], gold: Sequence[str]) -> dict[str, float]:
    hits = Counter(truth for guess, truth in zip(predicted, gold, strict=True) if guess == truth)
    mentions = Counter(predicted) + Counter(gold)
    f1 = fmean(2 * hits[verdict] / mentions[verdict] for verdict in VERDICTS if mentions[verdict])
    return {"verdict_accuracy": 100 * hits.total() / len(gold), "verdict_macro_f1": 100 * f1}
