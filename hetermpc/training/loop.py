"""The training loop. It decides when to step, validate, save and stop, and leaves the doing to its neighbours."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from typing import Any

from hetermpc.inference.model import Model
from hetermpc.runs.layout import CHECKPOINT, CURVES
from hetermpc.runtime.heap import release_free_memory, reusing_memory
from hetermpc.runtime.interrupts import deferred_interrupts
from hetermpc.runtime.processes import ProcessGroup
from hetermpc.runtime.progress import log, progress
from hetermpc.training.callbacks import Callback
from hetermpc.training.checkpoint import restore_progress, save_checkpoint
from hetermpc.training.curves import draw_curves
from hetermpc.training.losses import PendingLosses
from hetermpc.training.optimizer import set_rates
from hetermpc.training.schedule import Schedule
from hetermpc.training.state import State
from hetermpc.training.step import Pass, Updater
from hetermpc.training.validation import Validator

_SECONDS_BETWEEN_READINGS = 1.0  # of the loss
_STEPS_BETWEEN_RELEASES = 200  # of freed memory, which the next step has to fetch again

Report = Callable[[float | None, str], None]


class Trainer:
    """Trains a model on its graphs, from the checkpoint in `folder` if there is one."""

    def __init__(self, model: Model, folder: Path, processes: ProcessGroup, callbacks: Sequence[Callback] = ()) -> None:
        self.model, self.folder, self.processes = model, folder, processes
        self.callbacks = callbacks if processes.leads else ()
        self.on_cpu = model.hardware.device.type == "cpu"
        self.schedule = Schedule(model.config, model.graphs["train"], model.network.shares_context)
        self.updater = Updater(model, processes)
        self.validator = Validator(model, folder, processes)
        self.losses = PendingLosses()
        checkpoint = folder / CHECKPOINT
        self.state = restore_progress(checkpoint, self.updater.optimizer) if checkpoint.exists() else State()
        if self.state.dropout is None:
            self.state.dropout = self.schedule.wants_dropout(self.on_cpu)
        self.steps = self.schedule.steps(self.state.step)
        self.interrupted = self.stopped_by_callback = False

    @reusing_memory()
    def run(self) -> dict[str, Any]:
        """Train to the end, leave the best weights in the run folder and the model, and return the metrics."""
        config, schedule = self.model.config, self.schedule
        log.info(
            "Training %s with %s on %s: %d examples, %d steps an epoch, %s dropout.",
            *(config.variant, config.backbone, self.model.hardware, len(schedule.train), schedule.epoch_steps),
            "with" if self.state.dropout else "without",
        )
        with (
            deferred_interrupts() as interrupt,
            progress("Training") as report,
            ThreadPoolExecutor(1) as loader,
        ):
            self._loop(interrupt, report, loader)
        return self._finish()

    def _finish(self) -> dict[str, Any]:
        if self.state.loss_tokens:
            self._validate()
        self._draw()
        self.validator.restore_best(self.state)
        self.model.network.eval()
        return self._metrics()

    def _loop(self, interrupt: Event, report: Report, loader: Executor) -> None:
        state, checkpoint_seconds = self.state, 60 * self.model.config.checkpoint_minutes
        started = time.monotonic() - state.seconds
        saved_at = read_at = state.seconds
        with self._timing():
            passes, examples = self._prepare_next()
        while not self._reason_to_stop():
            with self._timing():
                # On a CPU a second thread brings its own OpenMP threads, which slows every step by a fifth.
                upcoming = self._prepare_next if self.on_cpu else loader.submit(self._prepare_next).result
                self._step(passes, examples)
                passes, examples = upcoming()
                self._agree(started, interrupt)
                validates = self.schedule.validates_at(state.step)
                saves = validates or self.interrupted or state.seconds - saved_at >= checkpoint_seconds
                if saves or self._reason_to_stop() or state.seconds - read_at >= _SECONDS_BETWEEN_READINGS:
                    self._read_losses(report)
                    read_at = state.seconds
            if validates:
                self._validate()
                self._agree(started, interrupt)
            if saves and not self._reason_to_stop():
                self._save()
                self._agree(started, interrupt)
                saved_at = state.seconds

    def _agree(self, started: float, interrupt: Event) -> None:
        """Every process must take the same turns, so they share one clock, one Ctrl-C and one wish to stop."""
        wishes_to_stop = any(callback.should_stop for callback in self.callbacks)
        agreed = self.processes.largest([time.monotonic() - started, interrupt.is_set(), wishes_to_stop])
        self.state.seconds = agreed[0]
        self.interrupted, self.stopped_by_callback = map(bool, agreed[1:])

    def _reason_to_stop(self) -> str | None:
        asked = "callback" if self.stopped_by_callback else None
        return self.schedule.reason_to_stop(self.state) or asked

    @contextmanager
    def _timing(self) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.state.step_seconds += time.perf_counter() - started

    def _prepare_next(self) -> tuple[list[Pass], int]:
        """The next step's passes, and its number of examples over all processes."""
        batches = next(self.steps, [])
        with self.model.hardware.as_current():  # each thread has a current GPU of its own
            return self.updater.prepare(self.schedule.train, batches), sum(map(len, batches))

    def _step(self, passes: list[Pass], examples: int) -> None:
        state, config = self.state, self.model.config
        factor = set_rates(self.updater.optimizer, state.step, config.warmup_steps, self.schedule.share_done(state))
        totals = self.updater.update(passes, state.step, bool(state.dropout))
        state.step += 1
        state.examples += examples
        self.losses.add(totals, step=state.step, examples=state.examples, learning_rate=factor * (config.lr or 0))
        if state.step % _STEPS_BETWEEN_RELEASES == 0:
            release_free_memory()

    def _read_losses(self, report: Report) -> None:
        state = self.state
        steps = self.losses.read_into(state)
        for scores in steps:
            for callback in self.callbacks:
                callback.on_step(self.model, scores)
        note = f"step {state.step}, loss {steps[-1]['loss']:.2f}, {state.examples / state.seconds:.1f} examples/s"
        report(self.schedule.share_done(state), note)

    def _validate(self) -> None:
        scores = self.validator.validate(self.state, epoch=self.state.step / self.schedule.epoch_steps)
        for callback in self.callbacks:
            callback.on_validation(self.model, dict(scores))

    def _save(self) -> None:
        """Write a checkpoint, and then give way to a Ctrl-C that was waiting for it."""
        if self.processes.leads:
            save_checkpoint(self.folder / CHECKPOINT, self.model.network.weights(), self.updater.optimizer, self.state)
        if self.interrupted:
            log.warning("Stopped at step %d. Continue with --resume --out %s", self.state.step, self.model.path)
            self._draw()
            self.processes.meet()  # a launcher kills the leader as soon as another process ends
            raise KeyboardInterrupt

    def _draw(self) -> None:
        if self.processes.leads:
            draw_curves(self.state, self.folder / CURVES)

    def _metrics(self) -> dict[str, Any]:
        state = self.state
        verdict_loss = {} if state.best_verdict_loss is None else {"valid_verdict_loss": state.best_verdict_loss}
        return {
            "examples_per_second": state.examples / state.step_seconds,
            "valid_perplexity": state.best_perplexity,
            **verdict_loss,
            "best_step": state.best_step,
            "steps": state.step,
            "examples": state.examples,
            "seconds": state.seconds,
            "stopped_by": self._reason_to_stop(),
            "dropout": state.dropout,
            "hardware": str(self.model.hardware),
            "processes": self.processes.size,
        }
