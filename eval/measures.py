"""A score as sums over examples, so that it can be computed again for any resample of them."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Measure:
    rows: np.ndarray  # [examples, any] statistics that add up
    formula: Callable[[np.ndarray], float]  # of their sums
    signature: str  # how it was computed
    resamples: bool = True  # False where repeating an example would change the score's meaning

    @classmethod
    def fixed(cls, value: float, examples: int, signature: str) -> "Measure":
        """A score of the whole set that is no sum, and so has no interval."""
        return cls(np.zeros((examples, 0)), lambda _: value, signature, resamples=False)

    @property
    def value(self) -> float:
        return self.formula(self.rows.sum(0))


def mean_of(values: Iterable[float | None], signature: str, scale: float = 100) -> Measure:
    """The plain mean, over the examples that have a value."""
    rows = np.array([(0.0, 0.0) if value is None else (value, 1.0) for value in values])
    return Measure(rows, lambda sums: float(scale * sums[0] / sums[1]) if sums[1] else math.nan, signature)


def perplexity_of(loss: float, tokens: float) -> float:
    return math.exp(min(loss / tokens, 700))


class NotComputed(Exception):
    """A score lacks something that it needs. The message says how to get it."""
