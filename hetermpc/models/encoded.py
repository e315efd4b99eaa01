"""A batch that an encoder-decoder has encoded, and its decoder, one token at a time."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from hetermpc.backbones.tokenizer import Tokens
from hetermpc.backbones.transformer import Transformer
from hetermpc.data_loaders.errors import InputError
from hetermpc.generation.batch import EncodedBatch, Reader
from hetermpc.generation.scoring import token_losses
from hetermpc.graphs.examples import Example
from hetermpc.models.batch import Inputs, Targets
from hetermpc.models.memory import Memory
from hetermpc.nn.cache import Cache
from hetermpc.nn.packing import Grid, Sequences
from hetermpc.runtime.devices import Hardware


class EncoderDecoder(Reader, Protocol):
    backbone: Transformer

    def inputs(self, examples: Sequence[Example]) -> Inputs: ...

    def encode(self, inputs: Inputs) -> list[Memory]: ...

    def predicting_states(self, memories: list[Memory], targets: Targets) -> Tensor: ...

    def decode(
        self, tokens: Sequences, responses: Tensor, queries: Grid, memories: list[Memory], cache: Cache | None = None
    ) -> Tensor: ...


class Encoded(EncodedBatch):
    def __init__(self, network: EncoderDecoder, examples: Sequence[Example], hardware: Hardware) -> None:
        super().__init__(network, examples, hardware)
        self.network = network
        self.inputs = network.inputs(examples)
        self.memories = network.encode(hardware.move(self.inputs))

    def token_losses(self, targets: Sequence[Tokens]) -> Tensor:
        scored = self.hardware.move(Targets.of(targets, self.inputs))
        states = self.network.predicting_states(self.memories, scored)
        return token_losses(self.network.backbone.logits, states, scored.labels)

    def stepper(self, max_new_tokens: int) -> "DecoderStepper":
        room = self.network.backbone.shape.max_positions - max(map(len, self.inputs.prefixes))
        if max_new_tokens > room:
            raise InputError(f"max_new_tokens is {max_new_tokens}, but this backbone has room for {room}.")
        return DecoderStepper(self, max_new_tokens)


class DecoderStepper:
    """The `Stepper` of an encoder-decoder."""

    def __init__(self, encoded: Encoded, max_new_tokens: int) -> None:
        self.encoded = encoded
        prefixes = Sequences.of(encoded.inputs.prefixes, share_rows=False)
        self.cache = Cache(prefixes.grid.width + max_new_tokens)
        self.responses: np.ndarray = np.arange(len(encoded.examples))
        self.lengths = prefixes.lengths
        self.logits = self._next_logits(prefixes)

    def advance(self, rows: list[int], tokens: list[int]) -> None:
        if rows != list(range(len(self.responses))):
            self.cache.select(torch.tensor(rows, device=self.encoded.hardware.device))
            self.responses = self.responses[rows]
            self.lengths = self.lengths[rows]
        step = Sequences.of([[token] for token in tokens], share_rows=False)
        step.positions = self.lengths
        self.lengths = self.lengths + 1
        self.logits = self._next_logits(step)

    def _next_logits(self, tokens: Sequences) -> Tensor:
        network, move = self.encoded.network, self.encoded.hardware.move
        responses = torch.from_numpy(self.responses)[tokens.owners]
        queries = self.encoded.inputs.queries(responses)
        states = network.decode(move(tokens), move(responses), move(queries), self.encoded.memories, self.cache)
        last_tokens = tokens.starts + tokens.lengths - 1
        return network.backbone.logits(states.index_select(0, move(last_tokens)))
