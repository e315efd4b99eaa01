"""A network on its device: batches of examples, and the likelihood of their responses."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hetermpc.backbones.tokenizer import Tokens
from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.records import SPLITS
from hetermpc.eval.measures import perplexity_of
from hetermpc.graphs.batching import context_lengths, cut
from hetermpc.graphs.examples import Example
from hetermpc.graphs.split import Split
from hetermpc.graphs.store import GraphStore
from hetermpc.graphs.typed import as_list
from hetermpc.inference.likelihood import summed_losses, token_and_byte_losses
from hetermpc.inference.origin import Origin
from hetermpc.models.coverage import require_known_text
from hetermpc.models.responder import KnownSpeakers, Responder
from hetermpc.runtime.devices import Hardware
from hetermpc.runtime.heap import reusing_memory
from hetermpc.runtime.progress import log, progress
from hetermpc.settings.decoding import Decoding
from hetermpc.settings.training import TrainConfig

SCORING_BATCH = 64


class Predictor:
    """What both tasks share."""

    def __init__(
        self, config: TrainConfig, network: Responder, known_speakers: KnownSpeakers, origin: Origin, hardware: Hardware
    ) -> None:
        self.config = config
        self.known_speakers = known_speakers
        self.personas = known_speakers.personas
        self.origin = origin
        self.hardware = hardware
        self.network = network.to(hardware.device).eval()
        self.max_disclosures = network.max_disclosures
        self.max_history = network.max_history
        self.keeps_names = origin.settings.get("keep_names", False)
        self.path: Path | None = None  # of its run folder
        self.metrics: dict[str, Any] | None = None  # of its training, once that has finished

    @cached_property
    def graphs(self) -> GraphStore:
        """The graph store that this model was trained on. Assign another to ask about its splits and people."""
        return self.origin.open()

    def split(self, split: Split | str) -> Split:
        """A split of the model's own graph store.

        Args:
            split: `"train"`, `"valid"` or `"test"`. A `Split` is returned as it is.

        Returns:
            The split, which can be sliced.

        Example:
            >>> model.perplexity(model.split("valid")[:100])
        """
        if isinstance(split, Split):
            return split
        if split not in SPLITS:
            raise InputError(f"No split {split!r}. Choose from {', '.join(SPLITS)}.")
        return self.graphs[split]

    def scorable(self, split: Split | str) -> Split:
        """The split, unless most of its text is unknown to the tokenizer, which would score deceptively well."""
        split = self.split(split)
        place = f"{split.store.path or 'The graph store'}, {split.name}"
        require_known_text(self.network, split.column("text"), place)
        return split

    def perplexity(self, split: Split | str) -> float:
        """The perplexity of the real responses, over their tokens and end tokens.

        Args:
            split: A split, or its name.

        Returns:
            The perplexity. It compares only between models with the same tokenizer and `max_tokens`.

        Example:
            >>> model.perplexity("test")
        """
        return perplexity_of(*self.losses(split).sum(0))

    @reusing_memory()
    def losses(self, split: Split | str) -> np.ndarray:
        """What perplexity is made of.

        Args:
            split: A split, or its name.

        Returns:
            An array of [examples, 2]: each real response's negative log-likelihood in nats, and its number of tokens.

        Example:
            >>> nats, tokens = model.losses("test").T
        """
        split = self.scorable(split)
        losses = np.zeros((len(split), 2))
        for indices, examples in self.batches(split, SCORING_BATCH, "Scoring"):
            losses[indices] = self.losses_of(examples)
        return losses

    def byte_losses(self, split: Split | str) -> np.ndarray:
        """What bits per byte is made of. It depends on neither the tokenizer nor `max_tokens`.

        Each real response's first 250 characters are scored, and its end, as one byte, if that is all of it. A
        tokenizer that has an unknown token, or ignores case, is charged for spelling out what it loses.

        Args:
            split: A split, or its name.

        Returns:
            An array of [examples, 2]: the negative log-likelihood in nats, and the number of UTF-8 bytes.

        Example:
            >>> nats, size = model.byte_losses("test").sum(0)
            >>> nats / size / math.log(2)
        """
        return self.token_and_byte_losses(split)[:, 2:]

    @reusing_memory()
    def token_and_byte_losses(self, split: Split | str) -> np.ndarray:
        """[examples, 4] `losses` and `byte_losses` side by side, from one pass."""
        split = self.scorable(split)
        losses = np.zeros((len(split), 4))
        for indices, examples in self.batches(split, SCORING_BATCH, "Scoring"):
            with self.inference():
                encoded = self.network.read(examples, self.hardware)
                losses[indices] = token_and_byte_losses(self.network, encoded, examples)
        return losses

    def losses_of(self, examples: Sequence[Example]) -> np.ndarray:
        """`losses` for one batch of examples."""
        targets = list(map(self.network.target, examples))
        with self.inference():
            return np.column_stack(
                [summed_losses(self.network.read(examples, self.hardware), targets), list(map(len, targets))]
            )

    def respond_to(self, examples: Sequence[Example], decoding: Decoding) -> list[str]:
        """The responses to these examples, decoded in batches."""
        responses: list[str] = []
        with self.inference():
            for indices in cut(range(len(examples)), decoding.responses_at_once):
                responses += self.network.read([examples[index] for index in indices], self.hardware).respond(decoding)
        return responses

    def examples(self, split: Split | str, indices: Sequence[int] | None = None) -> list[Example]:
        """The split's examples, with as much context and auxiliary text as this model reads."""
        return self.network.examples(self.split(split), indices)

    def batch(self, examples: Sequence[Example], targets: Sequence[Tokens] | None = None) -> tuple[Any, Any]:
        """The network's arguments, on its device, for scoring `targets` or else the gold responses."""
        inputs, scored = self.network.batch(examples, targets or [self.network.target(each) for each in examples])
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
    def exact(self) -> Iterator[None]:
        """Compute in float32 for a while, since bfloat16's rounding is as large as a small effect.

        Returns:
            A context manager. The model's own precision is back when it ends.

        Example:
            >>> with model.exact():
            ...     model.losses("test")
        """
        hardware = self.hardware
        tensors = (*self.network.parameters(), *self.network.buffers())
        halved = [tensor for tensor in tensors if tensor.dtype == torch.bfloat16]
        try:
            self.hardware = replace(hardware, bfloat16=False)
            for tensor in halved:
                tensor.data = tensor.data.float()
            yield
        finally:
            self.hardware = hardware
            for tensor in halved:
                tensor.data = tensor.data.bfloat16()

    @contextmanager
    def inference(self) -> Iterator[None]:
        self.network.eval()
        with torch.no_grad(), self.hardware.autocast():
            yield
