"""`graph`: PersonaHeterMPC with persona and disclosure nodes. `base`: HeterMPC, the same without them."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import nn

from hetermpc.config import TrainConfig
from hetermpc.graphs.examples import Example, Turn
from hetermpc.models.batch import Inputs
from hetermpc.models.graph_encoder import GraphEncoder
from hetermpc.models.graph_inputs import graph_inputs
from hetermpc.models.memory import Memory
from hetermpc.models.network import Network
from hetermpc.models.responder import Roster
from hetermpc.models.roles import STARTING_BIAS
from hetermpc.models.tokenizer import Tokenizer, Tokens
from hetermpc.nn.packing import lookup
from hetermpc.nn.transformer import Transformer


class Graph(Network):
    reads_disclosures = True

    def __init__(self, config: TrainConfig, backbone: Transformer, tokenizer: Tokenizer, roster: Roster) -> None:
        super().__init__(config, backbone, tokenizer, roster)
        self.personas = roster.personas
        self.graph = GraphEncoder(config, backbone, roster.personas)
        start = torch.tensor(list(STARTING_BIAS.values()))[:, None, None]
        self.role_bias = nn.Parameter(start.repeat(1, backbone.shape.decoder_layers, backbone.shape.heads))

    def message(self, turn: Turn) -> Tokens:
        return self.sentence(turn.text, self.max_input - 2 if self.config.task == "perspective" else None)

    def prefix(self, response: Turn) -> Tokens:
        return self.opening

    def as_graph(self, example: Example) -> Example:
        """What of the example becomes nodes."""
        return example

    def inputs(self, examples: Sequence[Example]) -> Inputs:
        messages = [self.message(turn) for example in examples for turn in example.context]
        views = [self.as_graph(example) for example in examples]
        source, nodes = graph_inputs(views, messages, self.sentence, self.personas, self.graph.interleaved)
        return Inputs([source], [self.prefix(example.response) for example in examples], nodes)

    def encode(self, inputs: Inputs) -> list[Memory]:
        (source,), backbone = inputs.sources, self.backbone
        states, steering = self.graph(backbone.encoder, backbone.embed(source.texts.ids), source.texts, inputs.extra)
        biases = lookup(self.role_bias, source.layout.roles).sum(1)
        memory = Memory.of(states, source.layout, backbone.decoder.cross_attentions(), biases)
        return [replace(memory, steering=steering)]

    def learning_rate(self, parameter: str) -> float | None:
        if parameter == "role_bias":
            return self.config.bias_lr
        # Compression carries whole node states, as a backbone layer does, so it must move as slowly.
        return self.config.lr if ".compress." in parameter else super().learning_rate(parameter)


class Base(Graph):
    reads_disclosures = False

    def as_graph(self, example: Example) -> Example:
        *context, response = (replace(turn, persona=None, addressee_persona=None) for turn in example.turns)
        return replace(example, context=tuple(context), response=response, disclosures=())
