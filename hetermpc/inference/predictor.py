"""A network on its device: batches of examples, and the likelihood of their responses."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hetermpc.backbones.tokenizer import Tokens
from hetermpc.data_loaders.errors import InputError
from hetermpc.eval.measures import perplexity_of
from hetermpc.graphs.batching import context_lengths, cut
from hetermpc.graphs.examples import Example
from hetermpc.graphs.split import Split
from hetermpc.graphs.typed import as_list
from hetermpc.models.responder import EncodedBatch, KnownSpeakers, Responder
from hetermpc.runtime.devices import Hardware
from hetermpc.runtime.heap import reusing_memory
from hetermpc.runtime.progress import log, progress
from hetermpc.settings.decoding import Decoding
from hetermpc.settings.training import TrainConfig

SCORING_BATCH = 64


@dataclass(frozen=True)
class Origin:
    """The graph store that a model was trained on."""

    path: str | None
    fingerprint: str
    settings: dict[str, Any]


class Predictor:
    """What both tasks share."""

    def __init__(
        self, config: TrainConfig, network: Responder, known_speakers: KnownSpeakers, origin: Origin, hardware: Hardware
    ) -> None:
        self.config, self.known_speakers, self.personas, self.origin = (
            config,
            known_speakers,
            known_speakers.personas,
            origin,
        )
        self.hardware = hardware
        self.network = network.to(hardware.device).eval()
        self.max_disclosures = network.max_disclosures
        self.max_history = network.max_history
        self.keeps_names = origin.settings.get("keep_names", False)
        self.path: Path | None = None  # of its run folder
        self.metrics: dict[str, Any] | None = None  # of its training, once that has finished

    def perplexity(self, split: Split) -> float:
        """Over the responses' tokens and end tokens: never a prefix, never padding."""
        return perplexity_of(*self.losses(split).sum(0))

    @reusing_memory()
    def losses(self, split: Split) -> np.ndarray:
        """[examples, 2] each real response's negative log-likelihood, and its number of tokens."""
        losses = np.zeros((len(split), 2))
        for indices, examples in self.batches(split, SCORING_BATCH, "Scoring"):
            losses[indices] = self.losses_of(examples)
        return losses

    def losses_of(self, examples: Sequence[Example]) -> np.ndarray:
        """The same for one batch of examples."""
        targets = list(map(self.network.target, examples))
        with self.inference():
            return np.column_stack(
                [summed_losses(self.network.read(examples, self.hardware), targets), list(map(len, targets))]
            )

    def respond_to(self, examples: Sequence[Example], decoding: Decoding) -> list[str]:
        """The responses to one batch of examples."""
        with self.inference():
            return self.network.read(examples, self.hardware).respond(decoding)

    def examples(self, split: Split, indices: Sequence[int] | None = None) -> list[Example]:
        """The split's examples, with as much context and auxiliary text as this model reads."""
        return self.network.examples(split, indices)

    def batch(self, examples: Sequence[Example], targets: Sequence[Tokens] | None = None) -> tuple[Any, Any]:
        """The network's arguments, on its device, for scoring `targets` or else the gold responses."""
        inputs, scored = self.network.batch(examples, targets or [self.network.target(found) for found in examples])
        return self.hardware.move(inputs), self.hardware.move(scored)

    def require_task(self, task: str) -> None:
        if self.config.task != task:
            raise InputError(
                f"This model was trained for the {self.config.task} task, not {task}. "
                f"Use one that was trained on graphs built with --task {task}."
            )

    def _usable(self, disclosures: Sequence[str]) -> list[str]:
        texts = list(dict.fromkeys(filter(None, map(str.strip, as_list(disclosures)))))
        if texts and not self.network.reads_disclosures:
            log.warning("The %s variant reads no disclosures, so these change nothing.", self.config.variant)
            return []
        return texts

    def batches(self, split: Split, size: int, title: str) -> Iterator[tuple[list[int], list[Example]]]:
        self.require_task(split.store.task)
        order = np.arange(len(split.require_examples()))
        if not self.network.shares_context:
            order = np.argsort(context_lengths(split, self.config.context, self.config.max_tokens), kind="stable")
        elif self.config.task == "perspective":  # an author's examples share their disclosures
            order = np.argsort(split.column("speaker"), kind="stable")
        with progress(title) as report:
            for number, indices in enumerate(cut(order, size)):
                report(number * size / len(split), f"{number * size} of {len(split)}")
                yield indices, self.examples(split, indices)

    @contextmanager
    def inference(self) -> Iterator[None]:
        self.network.eval()
        with torch.no_grad(), self.hardware.autocast():
            yield


def summed_losses(read: EncodedBatch, targets: Sequence[Tokens]) -> np.ndarray:
    starts = np.cumsum([0, *map(len, targets[:-1])])
    return np.add.reduceat(read.token_losses(targets).cpu().double().numpy(), starts)
