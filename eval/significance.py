"""Bootstrap intervals and paired tests. Conversations are resampled whole: their responses are not independent."""

from collections.abc import Iterator, Sequence

import numpy as np

from hetermpc.data_loaders.errors import InputError
from hetermpc.eval.measures import Measure, WeightedMeasure

RESAMPLES = 1000
Estimate = dict[str, float | None]  # `value`, `low`, `high` and `p`


class Bootstrap:
    """Every measure meets the same resamples, which is what makes comparisons paired."""

    def __init__(self, conversations: Sequence[str], resamples: int = RESAMPLES, seed: int = 0) -> None:
        if resamples < 1:
            raise InputError(f"resamples is {resamples}. It must be 1 or more.")
        names, self.conversation_of = np.unique(np.array(conversations, dtype=object), return_inverse=True)
        self.count = len(names)
        self.resamples = resamples
        self.seed = seed

    def _counts(self) -> Iterator[np.ndarray]:
        """For each resample, [conversations] how often each was drawn."""
        rng = np.random.default_rng(self.seed)
        for _ in range(self.resamples):
            yield np.bincount(rng.integers(self.count, size=self.count), minlength=self.count)

    def draws(self, measure: Measure) -> np.ndarray | None:
        """[resamples] values, or None where they would mean nothing."""
        if not measure.resamples or self.count < 2:
            return None
        if isinstance(measure, WeightedMeasure):
            return np.array([measure.formula(counts[self.conversation_of]) for counts in self._counts()])
        sums = np.zeros((self.count, measure.rows.shape[1]), measure.rows.dtype)
        np.add.at(sums, self.conversation_of, measure.rows)
        return np.array([measure.formula(counts @ sums) for counts in self._counts()])

    def estimate(self, measure: Measure, baseline: Measure | float | None = None) -> Estimate:
        """The value with its 95% interval, and the two-sided p-value of its difference from the baseline."""
        value = measure.value
        estimate: Estimate = {"value": None if np.isnan(value) else value, "low": None, "high": None, "p": None}
        draws = self.draws(measure)
        if draws is None or np.isnan(draws).all():
            return estimate
        estimate["low"], estimate["high"] = np.nanpercentile(draws, [2.5, 97.5]).tolist()
        baseline_draws = self.draws(baseline) if isinstance(baseline, Measure) else baseline
        if baseline_draws is not None:
            differences = draws - baseline_draws
            differences = differences[~np.isnan(differences)]
            rarer_side = min((differences <= 0).sum(), (differences >= 0).sum())
            estimate["p"] = min(1.0, float(2 * (rarer_side + 1) / (len(differences) + 1)))
        return estimate
