"""A pretrained encoder-decoder on packed tokens. Variants change what it reads, and how."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from torch import Tensor

from hetermpc.backbones.tokenizer import SpecialTokens, Tokenizer, Tokens
from hetermpc.backbones.transformer import Architecture, Block, Stack, Transformer
from hetermpc.data_loaders.errors import InputError
from hetermpc.graphs.examples import Example
from hetermpc.models.batch import Inputs, Source, Targets
from hetermpc.models.encoded import Encoded
from hetermpc.models.memory import Memory
from hetermpc.models.responder import KnownSpeakers, Responder
from hetermpc.nn.cache import Cache
from hetermpc.nn.loss import head_loss
from hetermpc.nn.packing import Grid, Sequences
from hetermpc.runtime.devices import Hardware
from hetermpc.settings.training import TrainConfig

_RATES_AT_WIDTH_768 = {"bart": 5e-5, "bert": 1e-4, "gpt2": 1e-4, "t5": 3e-4}


class Network(Responder):
    families: ClassVar[tuple[str, ...]] = ("bart", "t5", "bert")

    def __init__(
        self, config: TrainConfig, backbone: Transformer, tokenizer: Tokenizer, known_speakers: KnownSpeakers
    ) -> None:
        super().__init__(config, tokenizer.special.end)
        self.backbone, self.tokenizer, self.special = backbone, tokenizer, tokenizer.special
        self.opening = tuple(self.special.opening)
        self.max_input = min(config.max_input_tokens, backbone.shape.max_positions)
        self._encode = lru_cache(maxsize=2**16)(tokenizer.encode)
        if config.max_tokens > (most := (backbone.shape.max_positions - 32) // 3):
            raise InputError(
                f"max_tokens is {config.max_tokens}, but a message and two personas must fit the backbone's "
                f"{backbone.shape.max_positions} positions. Use at most {most}."
            )

    @classmethod
    def extra_tokens(cls, config: TrainConfig) -> int:
        return 0

    @classmethod
    def start(cls, config: TrainConfig, known_speakers: KnownSpeakers) -> Self:
        from hetermpc.backbones.pretrained import load_backbone  # Transformers is slow to import, and only needed here

        return cls(
            config,
            *load_backbone(config.backbone, cls.families, config.dropout, cls.extra_tokens(config)),
            known_speakers,
        )

    @classmethod
    def restore(
        cls, config: TrainConfig, known_speakers: KnownSpeakers, folder: Path, description: Mapping[str, Any]
    ) -> Self:
        with torch.device("meta"):
            backbone = Transformer(Architecture(**description["architecture"]))
        tokenizer = Tokenizer.read(folder, SpecialTokens(**description["special_tokens"]))
        return cls(config, backbone, tokenizer, known_speakers, **cls.saved_arguments(config, description))

    @classmethod
    def saved_arguments(cls, config: TrainConfig, description: Mapping[str, Any]) -> dict[str, Any]:
        """Further arguments of the constructor, from what a subclass added in `describe`."""
        return {}

    def describe(self, folder: Path) -> dict[str, Any]:
        self.tokenizer.write(folder)
        return {"architecture": asdict(self.backbone.shape), "special_tokens": asdict(self.special)}

    @property
    def default_rate(self) -> float:
        """Narrower models take larger steps."""
        return _RATES_AT_WIDTH_768[self.backbone.shape.family] * 768 / self.backbone.shape.width

    def tokenize(self, text: str, limit: int | None = None) -> Tokens:
        return self._encode(text, self.config.max_tokens if limit is None else limit)

    def sentence(self, text: str, limit: int | None = None) -> Tokens:
        return (self.special.start, *self.tokenize(text, limit), self.special.end)

    def situation(self, example: Example, room: int = 0) -> Tokens:
        """The post, cut so that `room` more tokens fit beside it."""
        return self.sentence(example.parent.text, max(1, self.max_input - room - 2))

    def joined_disclosures(self, example: Example, limit: int) -> Tokens:
        """Judgements and disclosures, best first, each closed by an end token, cut at `limit` tokens."""
        return tuple(token for text in example.auxiliary for token in self.sentence(text)[1:])[:limit]

    @abstractmethod
    def inputs(self, examples: Sequence[Example]) -> Inputs:
        """Never reads an example's `reference` or `verdict`."""

    def one_sequence_each(self, sequences: Sequence[Tokens]) -> Inputs:
        return Inputs([Source.of(sequences)], [self.opening] * len(sequences))

    def encode_texts(self, texts: Sequences, encoder: Stack | None = None) -> Tensor:
        """[N, D]"""
        return (encoder or self.backbone.encoder)(self.backbone.embed(texts.ids), texts)

    def embed(self, texts: Sequence[str], hardware: Hardware) -> Tensor:
        packed = hardware.move(Sequences.of([self.sentence(text) for text in texts]))
        return packed.mean(self.encode_texts(packed))

    def encode(self, inputs: Inputs) -> list[Memory]:
        (source,) = inputs.sources
        return [Memory.of(self.encode_texts(source.texts), source.layout, self.backbone.decoder.cross_attentions())]

    def decode(
        self, tokens: Sequences, responses: Tensor, queries: Grid, memories: list[Memory], cache: Cache | None = None
    ) -> Tensor:
        """[N, D] states for the output head. `responses`, [N], says whose token each is."""
        memory = memories[0]
        states = self.backbone.decode(tokens, memory.cross_sublayers(self.backbone.decoder, responses, queries), cache)
        # At the output, steering is learnt within an epoch; added to the decoder's input, it made BART diverge.
        return states if memory.steering is None else states + memory.steering.index_select(0, responses)

    def batch(self, examples: Sequence[Example], targets: Sequence[Tokens]) -> tuple[Inputs, Targets]:
        inputs = self.inputs(examples)
        return inputs, Targets.of(targets, inputs)

    def predicting_states(self, memories: list[Memory], targets: Targets) -> Tensor:
        """The [N, D] states that predict `targets.labels`."""
        states = self.decode(targets.tokens, targets.tokens.owners, targets.queries, memories)
        return states.index_select(0, targets.scored)

    def forward(self, inputs: Inputs, targets: Targets) -> Tensor:
        return self.predicting_states(self.encode(inputs), targets)

    def logits(self, inputs: Inputs, targets: Targets) -> Tensor:
        return self.backbone.logits(self(inputs, targets))

    def loss(self, inputs: Inputs, targets: Targets) -> Tensor:
        return self.objective(inputs, targets)[1]

    def objective(self, inputs: Inputs, targets: Targets) -> tuple[Tensor, Tensor]:
        with self.backbone.one_embedding_gradient():
            memories = self.encode(inputs)
            states = self.predicting_states(memories, targets)
            loss = head_loss(states, self.backbone.head_weight, self.backbone.head_bias, targets.labels)
        return loss if memories[0].side_loss is None else loss + memories[0].side_loss, loss

    def read(self, examples: Sequence[Example], hardware: Hardware) -> Encoded:
        return Encoded(self, examples, hardware)

    def recompute_activations(self) -> None:
        for module in self.modules():
            if isinstance(module, Block):
                module.recompute = True
