"""A score in a form that can be computed again for any resample of the examples."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

_LARGEST_EXPONENT = 700  # math.exp overflows a little above this


@dataclass(frozen=True)
class Measure:
    """A score that is a function of sums over examples, as a mean or corpus BLEU is."""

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

    def __sub__(self, other: "Measure") -> "Measure":
        """The difference between two sums over the same examples, which a bootstrap then resamples in pairs."""
        width = self.rows.shape[1]
        return Measure(
            np.hstack([self.rows, other.rows]),
            lambda sums: self.formula(sums[:width]) - other.formula(sums[width:]),
            f"({self.signature}) - ({other.signature})",
        )


class WeightedMeasure(Measure):
    """A score that is no sum but can be resampled, as AUC is. Its formula takes how often each example counts."""

    def __init__(self, formula: Callable[[np.ndarray], float], examples: int, signature: str) -> None:
        super().__init__(np.zeros((examples, 0)), formula, signature)

    @property
    def value(self) -> float:
        return self.formula(np.ones(len(self.rows)))


def mean_of(values: Iterable[float | None], signature: str, scale: float = 100) -> Measure:
    """The plain mean, over the examples that have a value."""
    rows = np.array([(0.0, 0.0) if value is None else (value, 1.0) for value in values])
    return Measure(rows, lambda sums: float(scale * sums[0] / sums[1]) if sums[1] else math.nan, signature)


def perplexity_of(loss: float, tokens: float) -> float:
    """`loss` is the tokens' summed negative log-likelihood, in nats."""
    return math.exp(min(loss / tokens, _LARGEST_EXPONENT))


class NotComputed(Exception):
    """A score lacks something that it needs. The message says how to get it."""
