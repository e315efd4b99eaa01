"""The plan of a training: which examples make each step, and when it ends."""

import math
from collections.abc import Iterator

import numpy as np

from hetermpc.graphs.batching import batches_by_length, context_lengths, cut, packed_by_thread
from hetermpc.graphs.split import Split
from hetermpc.settings.training import TrainConfig
from hetermpc.training.state import State

Batches = list[list[int]]  # the examples of one step
_PLANNED_CPU_PACE = 20  # examples a second: a fixed figure, so that no plan depends on how busy a machine is


class Schedule:
    """Depends on the settings and the training split alone, so a resumed run finds the same steps."""

    def __init__(self, config: TrainConfig, train: Split, shares_context: bool) -> None:
        self.config, self.train, self.shares_context = config, train, shares_context
        batches = math.ceil(len(train) / config.batch_size) * config.oversample
        self.epoch_steps = math.ceil(batches / config.accumulate)
        self.last_step = self.epoch_steps * config.epochs

    def steps(self, first: int) -> Iterator[Batches]:
        """The batches of each step from this one on."""
        config = self.config
        first_epoch, done = divmod(first, self.epoch_steps)
        for epoch in range(first_epoch, config.epochs):
            rng = np.random.default_rng([config.seed, epoch])
            batches = [batch for _ in range(config.oversample) for batch in self._shuffled_batches(rng)]
            for step in range(done if epoch == first_epoch else 0, self.epoch_steps):
                yield batches[step * config.accumulate : (step + 1) * config.accumulate]

    def _shuffled_batches(self, rng: np.random.Generator) -> Batches:
        config = self.config
        if not self.shares_context:
            lengths = context_lengths(self.train, config.context, config.max_tokens)
            return batches_by_length(lengths, config.batch_size, rng)
        order = packed_by_thread(self.train, config.batch_size * config.accumulate, rng)
        return cut(order, config.batch_size)

    def wants_dropout(self, on_cpu: bool) -> bool:
        """Yes, unless training is planned to end before an example repeats. Dropout then only slows learning."""
        config = self.config
        if config.dropout is not None:
            return config.dropout > 0
        if config.always_dropout:
            return True
        limits = [config.epochs * config.oversample * len(self.train), config.max_examples or math.inf]
        if on_cpu and config.max_minutes is not None:
            limits.append(60 * config.max_minutes * _PLANNED_CPU_PACE)
        return min(limits) > len(self.train)

    def validates_at(self, step: int) -> bool:
        """Whether a validation is due after this many steps."""
        return any(every and step % every == 0 for every in (self.epoch_steps, self.config.valid_every))

    def share_done(self, state: State) -> float:
        """Of the budget that is closest to running out."""
        config = self.config
        by_examples = state.examples / (config.max_examples or math.inf)
        by_time = state.seconds / (60 * config.max_minutes) if config.max_minutes else 0
        return max(state.step / self.last_step, by_examples, by_time)

    def reason_to_stop(self, state: State) -> str | None:
        """Why training is over, or None while it is not."""
        config = self.config
        if state.step >= self.last_step:
            return "epochs"
        if state.examples >= (config.max_examples or math.inf):
            return "example budget"
        if 0 < config.patience <= state.stale_validations:
            return "early stopping"
        if state.step and config.max_minutes is not None and state.seconds >= 60 * config.max_minutes:
            return "time budget"
        return None
