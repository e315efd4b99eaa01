"""The training loop: steps, validation, early stopping and the time budget."""

import json
import math
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hetermpc import runs
from hetermpc.data_loaders.errors import InputError
from hetermpc.graphs.batching import batches_by_length, context_lengths, cut, shuffled_by_thread
from hetermpc.graphs.split import Split
from hetermpc.graphs.store import GraphStore
from hetermpc.model import Model
from hetermpc.progress import log, progress
from hetermpc.training.checkpoint import State, Tensors, save_checkpoint
from hetermpc.training.interrupts import deferred_interrupts
from hetermpc.training.optimizer import make_optimizer, set_rates


def validation_sample(store: GraphStore, size: int) -> Split:
    """Whole stretches, the same for every seed and variant."""
    valid = store["valid"]
    if not 0 < size < len(valid):
        return valid
    return replace(valid, rows=valid.rows[np.sort(shuffled_by_thread(valid, np.random.default_rng(0))[:size])])


class Trainer:
    def __init__(self, model: Model, store: GraphStore, folder: Path) -> None:
        self.model, self.config, self.network, self.folder = model, model.config, model.network, folder
        self.train, self.valid = store["train"], validation_sample(store, self.config.valid_examples)
        self.optimizer = make_optimizer(self.network)
        self.state = State()
        batches = math.ceil(len(self.train) / self.config.batch_size) * self.config.oversample
        self.epoch_steps = math.ceil(batches / self.config.accumulate)

    def continue_from(self, moments: dict[int, Tensors], state: State) -> None:
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        self.state = state

    def run(self) -> dict[str, Any]:
        """Train to the end, leave the best weights in the run folder and the model, and return the metrics."""
        config, state = self.config, self.state
        started = time.monotonic() - state.seconds
        saved_at = state.seconds
        with deferred_interrupts() as interrupted, progress("Training") as report:
            for batches in self._steps():
                if self._reason_to_stop():
                    break
                loss = self._step(batches)
                state.seconds = time.monotonic() - started
                rate = state.examples / state.step_seconds
                report(self._share_done(), f"step {state.step}, loss {loss:.2f}, {rate:.1f} examples/s")
                due = any(every and state.step % every == 0 for every in (self.epoch_steps, config.valid_every))
                if due:
                    self._validate()
                    state.seconds = time.monotonic() - started
                if self._reason_to_stop():
                    break
                if due or interrupted.is_set() or state.seconds - saved_at >= 60 * config.checkpoint_minutes:
                    save_checkpoint(self.folder / runs.CHECKPOINT, self.network.weights(), self.optimizer, state)
                    saved_at = time.monotonic() - started
                if interrupted.is_set():
                    log.warning("Stopped at step %d. Continue with --resume --out %s", state.step, self.folder)
                    raise KeyboardInterrupt
        return self._finish()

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
        if config.variant == "flat":
            lengths = context_lengths(self.train, config.context, config.max_tokens)
            return batches_by_length(lengths, config.batch_size, rng)
        return cut(shuffled_by_thread(self.train, rng), config.batch_size)

    def _step(self, batches: list[list[int]]) -> float:
        config, state, started = self.config, self.state, time.perf_counter()
        torch.manual_seed(int(np.random.SeedSequence([config.seed, state.step]).generate_state(1)[0]))
        self.network.train()
        prepared = [self.model.batch(self.model.examples(self.train, indices)) for indices in batches]
        tokens = sum(len(targets.labels) for _, targets in prepared)
        total = torch.zeros((), device=self.model.hardware.device)
        for inputs, targets in prepared:
            with self.model.hardware.autocast():
                loss = self.network.loss(inputs, targets)
            (loss / tokens).backward()
            total += loss.detach()
        norm = torch.nn.utils.clip_grad_norm_(self.network.parameters(), config.clip or math.inf, foreach=True)
        if not torch.isfinite(total + norm):
            raise InputError(f"The loss is not finite at step {state.step + 1}. Train again with a lower --lr.")
        set_rates(self.optimizer, state.step, config.warmup_steps, self._share_done())
        self.optimizer.step()
        self.optimizer.zero_grad()
        state.step += 1
        state.examples += sum(map(len, batches))
        state.loss_sum += total.item()
        state.loss_tokens += tokens
        state.step_seconds += time.perf_counter() - started
        return total.item() / tokens

    def _share_done(self) -> float:
        by_steps = self.state.step / (self.epoch_steps * self.config.epochs)
        return max(by_steps, self.state.seconds / (60 * self.config.max_minutes) if self.config.max_minutes else 0)

    def _reason_to_stop(self) -> str | None:
        config, state = self.config, self.state
        if state.step >= self.epoch_steps * config.epochs:
            return "epochs"
        if 0 < config.patience <= state.stale_validations:
            return "early stopping"
        if state.step and config.max_minutes is not None and state.seconds >= 60 * config.max_minutes:
            return "time budget"
        return None

    def _validate(self) -> None:
        """Keep the weights if they are the best so far. Without a validation split, the latest are."""
        state = self.state
        perplexity = self.model.perplexity(self.valid) if len(self.valid) else None
        improved = perplexity is None or state.best_perplexity is None or perplexity < state.best_perplexity
        if improved:
            runs.write_tensors(self.folder / runs.WEIGHTS, self.network.weights())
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
        (self.folder / runs.LOG).write_text("".join(json.dumps(entry) + "\n" for entry in state.history))
        verdict = f", validation perplexity {perplexity:.2f}{' (best)' * improved}" if perplexity else ""
        log.info("Epoch %.2f, step %d: training loss %.3f%s", epoch, state.step, loss, verdict)

    def _finish(self) -> dict[str, Any]:
        state, reason = self.state, self._reason_to_stop()
        if state.loss_tokens:
            self._validate()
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
        }
