"""A trained model: ask it for responses and verdicts, or for the perplexity of real ones."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from hetermpc.config import Decoding, TrainConfig
from hetermpc.data_loaders.embeddings import Embedder
from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.selection import rank_by_frequency
from hetermpc.data_loaders.sources import Source
from hetermpc.data_loaders.verdicts import NTA, YTA, verdict_of
from hetermpc.devices import Hardware
from hetermpc.graphs.batching import context_lengths, cut
from hetermpc.graphs.examples import Example
from hetermpc.graphs.split import Split
from hetermpc.graphs.typed import TypedConversation, as_list, typed_situation
from hetermpc.models.responder import Responder, Roster
from hetermpc.models.tokenizer import Tokens
from hetermpc.progress import log, progress

_SCORING_BATCH = 32


@dataclass(frozen=True)
class Origin:
    """The graph store that a model was trained on."""

    path: str | None
    fingerprint: str
    settings: dict[str, Any]


@dataclass(frozen=True)
class Perspective:
    comment: str
    verdict: str | None  # what the comment says: NTA, YTA or neither
    yta_probability: float  # of opening with YTA, given that the comment opens with YTA or NTA

    def __str__(self) -> str:
        return self.comment


class Model:
    """Made by `hetermpc.train` or `hetermpc.load`."""

    def __init__(
        self, config: TrainConfig, network: Responder, roster: Roster, origin: Origin, hardware: Hardware
    ) -> None:
        self.config, self.roster, self.personas, self.origin = config, roster, roster.personas, origin
        self.hardware = hardware
        self.network = network.to(hardware.device).eval()
        self.max_disclosures = config.max_disclosures if network.reads_disclosures else 0
        self.path: Path | None = None  # of its run folder
        self.metrics: dict[str, Any] | None = None  # of its training, once that has finished

    def __repr__(self) -> str:
        return f"Model({self.config.task}, {self.config.variant}, {self.config.backbone}, {self.hardware})"

    def respond(
        self,
        messages: Source,
        speaker: str,
        reply_to: str | None = None,
        *,
        persona: str | None = None,
        addressee: str | None = None,
        addressee_persona: str | None = None,
        disclosures: Sequence[str] = (),
        **decoding: Any,
    ) -> str:
        """What `speaker` would say next, in reply to the message `reply_to` or else to the last one.

        `messages` is one conversation in the plain format: a list of dicts, a DataFrame or a file.
        A persona replaces those attributes that it names. `decoding` takes the settings of `Decoding`.
        """
        self.require_task("reply")
        conversation = TypedConversation(messages, self.personas.vocabulary)
        (example,) = self.examples(
            conversation.with_reply(speaker, reply_to, addressee, self._usable(disclosures)), [-1]
        )
        for value, of_addressee in ((addressee_persona, True), (persona, False)):
            if value:
                self.require_personas()
                example = example.swap_persona(self.personas.parse(value), of_addressee)
        return self.respond_to([example], Decoding.of(decoding))[0]

    def perspective(
        self, situation: str, disclosures: Sequence[str] = (), *, author: str = "[someone]", **decoding: Any
    ) -> Perspective:
        """The comment and verdict of someone who has written these `disclosures`. `author` matters to `user-id`.

        As in training, disclosures are ranked by similarity to the situation, unless selection was random.
        """
        self.require_task("perspective")
        chosen, built = self._usable(disclosures), self.origin.settings
        if len(chosen) > 1 and built["selection"] == "similar":
            vectors = Embedder(built["embedder"])([*chosen, situation.partition("\n")[0]])
            chosen = [chosen[index] for index in rank_by_frequency(vectors[:-1], vectors[-1:], built["top_k"])]
        example = typed_situation(situation, author, chosen[: self.config.max_disclosures])
        return self.perspectives([example], Decoding.of(decoding))[0]

    def generate(self, split: Split, **decoding: Any) -> list[dict[str, Any]]:
        """A record for each example of the split, in its order."""
        settings = Decoding.of(decoding)
        records: dict[int, dict[str, Any]] = {}
        for indices, examples in self._batches(split, max(1, settings.batch_size // settings.beams), "Generating"):
            results: list[dict[str, Any]]
            if self.config.task == "perspective":
                results = [
                    {
                        "response": view.comment,
                        "reference_verdict": example.verdict,
                        "verdict": view.verdict,
                        "yta_probability": view.yta_probability,
                    }
                    for example, view in zip(examples, self.perspectives(examples, settings), strict=True)
                ]
            else:
                results = [{"response": text} for text in self.respond_to(examples, settings)]
            for index, example, result in zip(indices, examples, results, strict=True):
                records[index] = {
                    "id": example.response.id,
                    "conversation_id": example.conversation_id,
                    "speaker": example.response.speaker,
                    "reference": example.reference,
                    **result,
                }
        return [records[index] for index in range(len(split))]

    def perplexity(self, split: Split) -> float:
        """Over the responses' tokens and end tokens: never a prefix, never padding."""
        total, tokens = 0.0, 0
        for _, examples in self._batches(split, _SCORING_BATCH, "Scoring"):
            inputs, targets = self.batch(examples)
            with self._inference():
                total += self.network.loss(inputs, targets).item()
            tokens += len(targets.labels)
        return math.exp(min(total / tokens, 700))

    def respond_to(self, examples: Sequence[Example], decoding: Decoding) -> list[str]:
        """The responses to one batch of examples."""
        with self._inference():
            return self.network.respond(examples, decoding, self.hardware)

    def perspectives(self, examples: Sequence[Example], decoding: Decoding) -> list[Perspective]:
        pairs = zip(self.respond_to(examples, decoding), self.yta_probabilities(examples), strict=True)
        return [Perspective(comment, verdict_of(comment), chance) for comment, chance in pairs]

    def yta_probabilities(self, examples: Sequence[Example]) -> list[float]:
        openings = [self.network.tokenize(verdict, 8) for verdict in (YTA, NTA)]
        chances = []
        for part in cut(range(len(examples)), _SCORING_BATCH // 2):
            candidates = openings * len(part)
            inputs, targets = self.batch([examples[index] for index in part for _ in openings], candidates)
            with self._inference():
                losses = functional.cross_entropy(
                    self.network.logits(inputs, targets), targets.labels, reduction="none"
                )
            totals = torch.stack([tokens.sum() for tokens in losses.split([len(found) for found in candidates])])
            chances += (totals[1::2] - totals[::2]).sigmoid().tolist()
        return chances

    def examples(self, split: Split, indices: Sequence[int] | None = None) -> list[Example]:
        """The split's examples, with as much context and auxiliary text as this model reads."""
        return split.examples(indices, self.config.context, self.max_disclosures)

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

    def require_personas(self) -> None:
        if self.config.variant == "base":
            raise InputError("This model has no personas: its variant is base. Train with --variant graph or concat.")
        if self.personas.is_empty:
            raise InputError(
                "This model has no personas: its training data had none. "
                "Build the graphs with a persona column or --speakers, and train again."
            )

    def _usable(self, disclosures: Sequence[str]) -> list[str]:
        texts = list(dict.fromkeys(filter(None, map(str.strip, as_list(disclosures)))))
        if texts and not self.network.reads_disclosures:
            log.warning("The %s variant reads no disclosures, so these change nothing.", self.config.variant)
            return []
        return texts

    def _batches(self, split: Split, size: int, title: str) -> Iterator[tuple[list[int], list[Example]]]:
        self.require_task(split.store.task)
        order = np.arange(len(split.require_examples()))
        if self.config.variant == "flat":
            order = np.argsort(context_lengths(split, self.config.context, self.config.max_tokens), kind="stable")
        elif self.config.task == "perspective":  # an author's examples share their disclosures
            order = np.argsort(split.column("speaker"), kind="stable")
        with progress(title) as report:
            for number, indices in enumerate(cut(order, size)):
                report(number * size / len(split), f"{number * size} of {len(split)}")
                yield indices, self.examples(split, indices)

    @contextmanager
    def _inference(self) -> Iterator[None]:
        self.network.eval()
        with torch.no_grad(), self.hardware.autocast():
            yield
