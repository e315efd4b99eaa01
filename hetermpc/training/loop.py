"""The training loop: steps, validation, early stopping and the time budget."""

import json
import math
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hetermpc.data_loaders.errors import InputError
from hetermpc.eval.measures import perplexity_of
from hetermpc.graphs.batching import batches_by_length, context_lengths, cut, packed_by_thread, shuffled_by_thread
from hetermpc.graphs.split import Split
from hetermpc.graphs.store import GraphStore
from hetermpc.inference.model import Model
from hetermpc.runs import folder as runs
from hetermpc.runtime.heap import release_free_memory, reusing_memory
from hetermpc.runtime.interrupts import deferred_interrupts
from hetermpc.runtime.processes import ProcessGroup
from hetermpc.runtime.progress import log, progress
from hetermpc.training.checkpoint import State, Tensors, save_checkpoint
from hetermpc.training.curves import draw_curves
from hetermpc.training.optimizer import set_rates
from hetermpc.training.step import Prepared, Updater

_SECONDS_BETWEEN_READINGS = 1.0  # of the loss, which makes the host wait for the device
_CURVE_POINTS = 2000
_STEPS_BETWEEN_RELEASES = 200  # of freed memory, which the next step has to fetch again


def validation_sample(store: GraphStore, size: int) -> Split:
    """Whole stretches, the same for every seed and variant."""
    valid = store["valid"]
    if not 0 < size < len(valid):
        return valid
    return replace(valid, rows=valid.rows[np.sort(shuffled_by_thread(valid, np.random.default_rng(0))[:size])])


class Trainer:
    def __init__(self, model: Model, store: GraphStore, folder: Path, processes: ProcessGroup) -> None:
        self.model, self.config, self.network, self.folder = model, model.config, model.network, folder
        self.train, self.valid = store["train"], validation_sample(store, self.config.valid_examples)
        self.processes, self.updater = processes, Updater(model, processes)
        self.optimizer = self.updater.optimizer
        self.unread: list[torch.Tensor] = []  # each step's loss and tokens, still on the device
        self.state = State()
        batches = math.ceil(len(self.train) / self.config.batch_size) * self.config.oversample
        self.epoch_steps = math.ceil(batches / self.config.accumulate)

    def continue_from(self, moments: dict[int, Tensors], state: State) -> None:
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        self.state = state

    @reusing_memory()
    def run(self) -> dict[str, Any]:
        """Train to the end, leave the best weights in the run folder and the model, and return the metrics."""
        config, state = self.config, self.state
        started = time.monotonic() - state.seconds
        saved_at = read_at = state.seconds
        steps = self._steps()
        with deferred_interrupts() as asked, progress("Training") as report, ThreadPoolExecutor(1) as loader:

            def load() -> tuple[list[Prepared], int]:
                batches = next(steps, [])
                return self.updater.prepare(self.train, batches), sum(map(len, batches))

            def agree() -> bool:
                """Every process must take the same turns, so they share one clock and one Ctrl-C."""
                state.seconds, interrupted = self.processes.largest([time.monotonic() - started, asked.is_set()])
                return bool(interrupted)

            with self._timing():
                current = load()
            while not self._reason_to_stop():
                with self._timing():
                    # On a CPU a second thread brings its own OpenMP processes, which slows every step by a fifth.
                    upcoming = load if self.model.hardware.device.type == "cpu" else loader.submit(load).result
                    self._step(*current)
                    current, interrupted = upcoming(), agree()
                    due = any(every and state.step % every == 0 for every in (self.epoch_steps, config.valid_every))
                    save = due or interrupted or state.seconds - saved_at >= 60 * config.checkpoint_minutes
                    if read := save or self._reason_to_stop() or state.seconds - read_at >= _SECONDS_BETWEEN_READINGS:
                        loss, read_at = self._read_loss(), state.seconds
                if read:
                    rate = state.examples / state.step_seconds
                    report(self._share_done(), f"step {state.step}, loss {loss:.2f}, {rate:.1f} examples/s")
                if due:
                    self._validate()
                    interrupted = agree()
                if save and not self._reason_to_stop():
                    if self.processes.leads:
                        save_checkpoint(self.folder / runs.CHECKPOINT, self.network.weights(), self.optimizer, state)
                    if interrupted:
                        log.warning("Stopped at step %d. Continue with --resume --out %s", state.step, self.folder)
                        self._draw()
                        raise KeyboardInterrupt
                    agree()
                    saved_at = state.seconds
        return self._finish()

    @contextmanager
    def _timing(self) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.state.step_seconds += time.perf_counter() - started

    def _steps(self) -> Iterator[list[list[int]]]:
        """The batches of each remaining step."""
        config = self.config
        first_epoch, done = divmod(self.state.step, self.epoch_steps)
        for epoch in range(first_epoch, config.epochs):
            rng = np.random.default_rng([config.seed, epoch])
            batches = list(chain.from_iterable(self._one_pass(rng) for _ in range(config.oversample)))
            for step in range(done if epoch == first_epoch else 0, self.epoch_steps):
                yield batches[step * config.accumulate : (step + 1) * config.accumulate]

    def _one_pass(self, rng: np.random.Generator) -> list[list[int]]:
        config = self.config
        if not self.network.shares_context:
            lengths = context_lengths(self.train, config.context, config.max_tokens)
            return batches_by_length(lengths, config.batch_size, rng)
        return cut(packed_by_thread(self.train, config.batch_size * config.accumulate, rng), config.batch_size)

    def _step(self, prepared: list[Prepared], examples: int) -> None:
        set_rates(self.optimizer, self.state.step, self.config.warmup_steps, self._share_done())
        self.unread.append(self.updater.update(prepared, self.state.step, self._wants_dropout()))
        self.state.step += 1
        self.state.examples += examples
        if self.state.step % _STEPS_BETWEEN_RELEASES == 0:
            release_free_memory()

    def _wants_dropout(self) -> bool:
        """Unless training is planned to end before an example repeats. Dropout then only slows learning."""
        config = self.config
        if self.state.dropout is None:
            on_cpu = self.model.hardware.device.type == "cpu"
            affordable = 60 * 20 * config.max_minutes if config.max_minutes is not None and on_cpu else math.inf
            planned = min(
                config.epochs * config.oversample * len(self.train), config.max_examples or math.inf, affordable
            )
            self.state.dropout = config.always_dropout or config.dropout is not None or planned > len(self.train)
        return self.state.dropout

    def _read_loss(self) -> float:
        state, steps = self.state, torch.stack(self.unread).tolist()
        self.unread.clear()
        for step, (loss, _) in enumerate(steps, state.step - len(steps) + 1):
            if math.isnan(loss):
                raise InputError(f"The loss is not finite at step {step}. Train again with a lower --lr.")
        loss, tokens = map(sum, zip(*steps, strict=True))
        state.loss_sum, state.loss_tokens = state.loss_sum + loss, state.loss_tokens + round(tokens)
        if state.step - (state.curve or [(0, 0)])[-1][0] >= state.step / _CURVE_POINTS:  # ever fewer points
            state.curve.append((state.step, loss / tokens))
        return loss / tokens

    def _share_done(self) -> float:
        config, state = self.config, self.state
        by_time = state.seconds / (60 * config.max_minutes) if config.max_minutes else 0
        return max(
            state.step / (self.epoch_steps * config.epochs), state.examples / (config.max_examples or math.inf), by_time
        )

    def _reason_to_stop(self) -> str | None:
        config, state = self.config, self.state
        if state.step >= self.epoch_steps * config.epochs:
            return "epochs"
        if state.examples >= (config.max_examples or math.inf):
            return "example budget"
        if 0 < config.patience <= state.stale_validations:
            return "early stopping"
        if state.step and config.max_minutes is not None and state.seconds >= 60 * config.max_minutes:
            return "time budget"
        return None

    def _validate(self) -> None:
        """Keep the weights if they are the best so far. Without a validation split, the latest are."""
        state = self.state
        perplexity = self._perplexity() if len(self.valid) else None
        improved = perplexity is None or state.best_perplexity is None or perplexity < state.best_perplexity
        if improved:
            state.best_perplexity, state.best_step = perplexity, state.step
        state.stale_validations = 0 if improved else state.stale_validations + 1
        loss, epoch = state.loss_sum / state.loss_tokens, state.step / self.epoch_steps
        state.history.append(
            {
                "step": state.step,
                "epoch": epoch,
                "seconds": state.seconds,
                "train_loss": loss,
                "valid_perplexity": perplexity,
            }
        )
        state.loss_sum, state.loss_tokens = 0.0, 0
        if self.processes.leads:
            if improved:
                runs.write_tensors(self.folder / runs.WEIGHTS, self.network.weights())
            (self.folder / runs.LOG).write_text("".join(json.dumps(entry) + "\n" for entry in state.history))
        verdict = f", validation perplexity {perplexity:.2f}{' (best)' * improved}" if perplexity else ""
        log.info("Epoch %.2f, step %d: training loss %.3f%s", epoch, state.step, loss, verdict)

    def _perplexity(self) -> float:
        own = self.valid[self.processes.share(len(self.valid))]
        totals = self.model.losses(own).sum(0) if len(own) else np.zeros(2)
        return perplexity_of(*self.processes.total(torch.from_numpy(totals)).tolist())

    def _draw(self) -> None:
        if self.processes.leads:
            draw_curves(self.state, self.folder / runs.CURVES)

    def _finish(self) -> dict[str, Any]:
        state, reason = self.state, self._reason_to_stop()
        if state.loss_tokens:
            self._validate()
        self._draw()
        self.processes.meet()
        if state.best_step != state.step:
            self.network.load_weights(runs.read_tensors(self.folder / runs.WEIGHTS))
        self.network.eval()
        return {
            "examples_per_second": state.examples / state.step_seconds,
            "valid_perplexity": state.best_perplexity,
            "best_step": state.best_step,
            "steps": state.step,
            "examples": state.examples,
            "seconds": state.seconds,
            "stopped_by": reason,
            "hardware": str(self.model.hardware),
            "processes": self.processes.size,
        }
