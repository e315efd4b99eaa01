"""Scoring the weights on the validation split, and keeping the best."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hetermpc.data_loaders.io.writing import write_text
from hetermpc.eval.measures import perplexity_of
from hetermpc.graphs.batching import shuffled_by_thread
from hetermpc.graphs.split import Split
from hetermpc.inference.model import Model
from hetermpc.runs.layout import LOG, WEIGHTS
from hetermpc.runs.tensors import read_tensors, write_tensors
from hetermpc.runtime.processes import ProcessGroup
from hetermpc.runtime.progress import log
from hetermpc.training.state import State


def validation_sample(valid: Split, size: int) -> Split:
    """Whole stretches, the same for every seed and variant."""
    if not 0 < size < len(valid):
        return valid
    chosen = shuffled_by_thread(valid, np.random.default_rng(0))[:size]
    return replace(valid, rows=valid.rows[np.sort(chosen)])


class Validator:
    """The best weights are those with the lowest loss on the verdict or, in a task without one, perplexity."""

    def __init__(self, model: Model, folder: Path, processes: ProcessGroup) -> None:
        self.model, self.folder, self.processes = model, folder, processes
        self.sample = validation_sample(model.graphs["valid"], model.config.valid_examples)

    def scores(self) -> dict[str, Any]:
        """The scores of the present weights."""
        if not len(self.sample):
            return {"valid_perplexity": None}
        scores = {"valid_perplexity": perplexity_of(*self._totals(self.model.losses))}
        if self.model.verdict_head:
            loss, verdicts = self._totals(self.model.verdict_losses)
            if verdicts:
                scores["valid_verdict_loss"] = loss / verdicts
        return scores

    def _totals(self, losses: Callable[[Split], np.ndarray]) -> list[float]:
        """A summed loss and its count. Each process scores its share of the sample."""
        own = self.sample[self.processes.share(len(self.sample))]
        totals = losses(own).sum(0) if len(own) else np.zeros(2)
        return self.processes.total(torch.from_numpy(totals)).tolist()

    def validate(self, state: State, epoch: float) -> dict[str, Any]:
        """Score the weights, and keep them if they are the best so far. Without a validation split, the latest are."""
        scores = self.scores()
        improved = _improves(scores, state)
        if improved:
            state.best_step = state.step
            state.best_perplexity, state.best_verdict_loss = (
                scores["valid_perplexity"],
                scores.get("valid_verdict_loss"),
            )
        state.stale_validations = 0 if improved else state.stale_validations + 1
        train_loss = state.loss_sum / state.loss_tokens
        entry = {"step": state.step, "epoch": epoch, "seconds": state.seconds, "train_loss": train_loss, **scores}
        state.history.append(entry)
        state.loss_sum, state.loss_tokens = 0.0, 0
        if self.processes.leads:
            if improved:
                write_tensors(self.folder / WEIGHTS, self.model.network.weights())
            write_text(self.folder / LOG, "".join(json.dumps(line) + "\n" for line in state.history))
        log.info("Epoch %.2f, step %d: training loss %.3f%s", epoch, state.step, train_loss, _worded(scores, improved))
        return entry

    def restore_best(self, state: State) -> None:
        """Copy the best weights from their file into the model's own tensors."""
        self.processes.meet()
        if state.best_step != state.step:
            self.model.network.load_weights(read_tensors(self.folder / WEIGHTS))


def _improves(scores: dict[str, Any], state: State) -> bool:
    if "valid_verdict_loss" in scores:
        score, best = scores["valid_verdict_loss"], state.best_verdict_loss
    else:
        score, best = scores["valid_perplexity"], state.best_perplexity
    return score is None or best is None or score < best


def _worded(scores: dict[str, Any], improved: bool) -> str:
    if scores["valid_perplexity"] is None:
        return ""
    words = f", validation perplexity {scores['valid_perplexity']:.2f}"
    if "valid_verdict_loss" in scores:
        words += f", verdict loss {scores['valid_verdict_loss']:.3f}"
    return f"{words} (best)" if improved else words
