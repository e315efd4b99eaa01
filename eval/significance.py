"""Bootstrap intervals and paired tests. Conversations are resampled whole: their responses are not independent."""

from collections.abc import Sequence

import numpy as np

from hetermpc.data_loaders.errors import InputError
from hetermpc.eval.measures import Measure

RESAMPLES = 1000


class Bootstrap:
    """Every measure meets the same resamples, which is what makes comparisons paired."""

    def __init__(self, conversations: Sequence[str], resamples: int = RESAMPLES, seed: int = 0) -> None:
        if resamples < 1:
            raise InputError(f"resamples is {resamples}. It must be 1 or more.")
        names, self.conversation_of = np.unique(np.array(conversations, dtype=object), return_inverse=True)
        self.count, self.resamples, self.seed = len(names), resamples, seed

    def draws(self, measure: Measure) -> np.ndarray | None:
        """[resamples] values, or None where they would mean nothing."""
        if not measure.resamples or self.count < 2:
            return None
        sums = np.zeros((self.count, measure.rows.shape[1]), measure.rows.dtype)
        np.add.at(sums, self.conversation_of, measure.rows)
        rng = np.random.default_rng(self.seed)
        times = (
            np.bincount(rng.integers(self.count, size=self.count), minlength=self.count) for _ in range(self.resamples)
        )
        return np.array([measure.formula(drawn @ sums) for drawn in times])

    def estimate(self, measure: Measure, baseline: Measure | float | None = None) -> dict[str, float | None]:
        """The value with its 95% interval, and the two-sided p-value of its difference from the baseline."""
        value, draws = measure.value, self.draws(measure)
        result: dict[str, float | None] = {
            "value": None if np.isnan(value) else value,
            "low": None,
            "high": None,
            "p": None,
        }
        if draws is None or np.isnan(draws).all():
            return result
        result["low"], result["high"] = np.nanpercentile(draws, [2.5, 97.5]).tolist()
        others = self.draws(baseline) if isinstance(baseline, Measure) else baseline
        if others is not None:
            differences = (draws - others)[~np.isnan(draws - others)]
            rarer = min((differences <= 0).sum(), (differences >= 0).sum())
            result["p"] = min(1.0, float(2 * (rarer + 1) / (len(differences) + 1)))
        return result
