"""A trained model: ask it for responses, or for the perplexity of real ones."""

import math
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hetermpc.config import Decoding, TrainConfig
from hetermpc.data_loaders.corpus import Source
from hetermpc.data_loaders.errors import InputError
from hetermpc.devices import Hardware
from hetermpc.generation.choices import Rules
from hetermpc.generation.search import beam_search, single_search
from hetermpc.generation.stepper import Stepper
from hetermpc.graphs.batching import context_lengths, cut
from hetermpc.graphs.examples import Example
from hetermpc.graphs.split import Split
from hetermpc.graphs.typed import TypedConversation
from hetermpc.models.batch import Inputs, Targets, make_inputs, make_targets
from hetermpc.models.network import Network
from hetermpc.models.persona_index import PersonaIndex
from hetermpc.models.prompts import PROMPTERS
from hetermpc.models.tokenizer import Tokenizer
from hetermpc.progress import progress

_SCORING_BATCH = 32


@dataclass(frozen=True)
class Origin:
    """The graph store that a model was trained on."""

    path: str | None
    fingerprint: str


class Model:
    """Made by `hetermpc.train` or `hetermpc.load`."""

    def __init__(
        self,
        config: TrainConfig,
        network: Network,
        tokenizer: Tokenizer,
        personas: PersonaIndex,
        origin: Origin,
        hardware: Hardware,
    ) -> None:
        self.config, self.tokenizer, self.personas, self.origin = config, tokenizer, personas, origin
        self.hardware = hardware
        self.network = network.to(hardware.device).eval()
        self.prompter = PROMPTERS[config.variant](config, tokenizer, network.backbone.shape.max_positions)
        self.path: Path | None = None  # of its run folder
        self.metrics: dict[str, Any] | None = None  # of its training, once that has finished

    def __repr__(self) -> str:
        return f"Model({self.config.variant}, {self.config.backbone}, {self.hardware})"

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
        conversation = TypedConversation(messages, self.personas.vocabulary)
        example = conversation.next_turn(speaker, reply_to, self.config.context, addressee, disclosures)
        for value, of_addressee in ((addressee_persona, True), (persona, False)):
            if value:
                self.require_personas()
                example = example.swap_persona(self.personas.parse(value), of_addressee)
        return self.respond_to([example], Decoding.of(decoding))[0]

    def generate(self, split: Split, **decoding: Any) -> list[dict[str, str]]:
        """A record for each example of the split, in its order."""
        settings = Decoding.of(decoding)
        records: dict[int, dict[str, str]] = {}
        for indices, examples in self._batches(split, max(1, settings.batch_size // settings.beams), "Generating"):
            for index, example, response in zip(indices, examples, self.respond_to(examples, settings), strict=True):
                records[index] = {
                    "id": example.response.id,
                    "conversation_id": example.conversation_id,
                    "speaker": example.response.speaker,
                    "reference": example.reference,
                    "response": response,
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

    def require_personas(self) -> None:
        if self.config.variant == "base":
            raise InputError("This model has no personas: its variant is base. Train with --variant graph or concat.")
        if self.personas.is_empty:
            raise InputError(
                "This model has no personas: its training data had none. "
                "Build the graphs with a persona column or --speakers, and train again."
            )

    def respond_to(self, examples: Sequence[Example], decoding: Decoding) -> list[str]:
        """The responses to one batch of examples."""
        inputs = make_inputs(examples, self.prompter, self.personas)
        shape = self.network.backbone.shape
        if decoding.max_new_tokens > (room := shape.max_positions - max(map(len, inputs.prefixes))):
            raise InputError(f"max_new_tokens is {decoding.max_new_tokens}, but this backbone has room for {room}.")
        unspeakable = torch.tensor(self.tokenizer.unspeakable(shape.vocabulary), device=self.hardware.device)
        rules = Rules(decoding, self.tokenizer.special.end, unspeakable)
        with self._inference():
            stepper = Stepper(self.network, inputs, self.hardware, decoding.max_new_tokens)
            if decoding.beams > 1:
                results = beam_search(stepper, rules)
            else:
                results = single_search(stepper, rules, _draws(examples, decoding) if decoding.samples else None)
        return [self.tokenizer.decode(tokens) for tokens in results]

    def batch(self, examples: Sequence[Example]) -> tuple[Inputs, Targets]:
        """The network's arguments for these examples, on its device."""
        inputs = make_inputs(examples, self.prompter, self.personas)
        return self.hardware.move(inputs), self.hardware.move(make_targets(examples, inputs, self.prompter))

    def _batches(self, split: Split, size: int, title: str) -> Iterator[tuple[list[int], list[Example]]]:
        order = np.arange(len(split.require_examples()))
        if self.config.variant == "flat":
            order = np.argsort(context_lengths(split, self.config.context, self.config.max_tokens), kind="stable")
        with progress(title) as report:
            for number, indices in enumerate(cut(order, size)):
                report(number * size / len(split), f"{number * size} of {len(split)}")
                yield indices, split.examples(indices, self.config.context)

    @contextmanager
    def _inference(self) -> Iterator[None]:
        self.network.eval()
        with torch.no_grad(), self.hardware.autocast():
            yield


def _draws(examples: Sequence[Example], decoding: Decoding) -> torch.Tensor:
    """Uniform draws that depend on the seed and the message alone, so persona swaps meet the same luck."""
    keys = [zlib.crc32(f"{example.conversation_id}/{example.response.id}".encode()) for example in examples]
    draws = [np.random.default_rng([decoding.seed, key]).random(decoding.max_new_tokens, np.float32) for key in keys]
    return torch.from_numpy(np.stack(draws))
