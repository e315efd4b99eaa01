"""`graph`: PersonaHeterMPC with persona and disclosure nodes. `base`: HeterMPC, the same without them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from hetermpc.backbones.tokenizer import Tokenizer, Tokens
from hetermpc.backbones.transformer import Transformer
from hetermpc.graphs.examples import Example, Turn
from hetermpc.graphs.schema import Schema, saved_schema
from hetermpc.models.batch import Inputs
from hetermpc.models.graph_encoder import GraphEncoder, GraphStates
from hetermpc.models.graph_inputs import GraphBatcher
from hetermpc.models.memory import Memory
from hetermpc.models.network import Network
from hetermpc.models.parents import ParentScorer
from hetermpc.models.responder import KnownSpeakers
from hetermpc.models.roles import starting_biases
from hetermpc.nn.packing import lookup
from hetermpc.runtime.devices import Hardware
from hetermpc.settings.training import TrainConfig


class Graph(Network):
    reads_disclosures = reads_history = True

    def __init__(
        self,
        config: TrainConfig,
        backbone: Transformer,
        tokenizer: Tokenizer,
        known_speakers: KnownSpeakers,
        schema: Schema | None = None,
    ) -> None:
        super().__init__(config, backbone, tokenizer, known_speakers)
        self.personas = known_speakers.personas
        self.schema = schema or config.new_schema()
        self.graph = GraphEncoder(config, backbone, known_speakers.personas, self.schema)
        start = torch.tensor(starting_biases(config))[:, None, None]
        self.role_bias = nn.Parameter(start.repeat(1, backbone.shape.decoder_layers, backbone.shape.heads))
        self.parents = ParentScorer(backbone.shape.width, config.context) if config.predicts_parents else None

    @classmethod
    def saved_arguments(cls, config: TrainConfig, description: Mapping[str, Any]) -> dict[str, Any]:
        return {"schema": saved_schema(description, config.latent_relations)}

    def describe(self, folder: Path) -> dict[str, Any]:
        return super().describe(folder) | {"schema": self.schema.to_dict()}

    def named_rows(self) -> dict[str, Sequence[Hashable]]:
        return {"graph.personas": self.personas.row_names}

    def message(self, turn: Turn) -> Tokens:
        return self.sentence(turn.text, self.max_input - 2 if self.config.task == "perspective" else None)

    def prefix(self, response: Turn) -> Tokens:
        return self.opening

    def as_graph(self, example: Example) -> Example:
        """What of the example becomes nodes."""
        return example

    def inputs(self, examples: Sequence[Example]) -> Inputs:
        messages = [self.message(turn) for example in examples for turn in example.context]
        batcher = GraphBatcher(self.config, self.schema, self.personas, self.sentence)
        source, graph_inputs = batcher([self.as_graph(example) for example in examples], messages)
        return Inputs([source], [self.prefix(example.response) for example in examples], graph_inputs)

    def graph_states(self, inputs: Inputs) -> GraphStates:
        return self.graph(self.backbone, inputs.sources[0].texts, inputs.extra)

    def encode(self, inputs: Inputs) -> list[Memory]:
        layout, candidates = inputs.sources[0].layout, inputs.extra.candidates
        graph = self.graph_states(inputs)
        biases = lookup(self.role_bias, layout.roles).sum(1) if self.config.role_bias else None
        memory = Memory.of(graph.states, layout, self.backbone.decoder.cross_attentions(), biases)
        memory.steering = graph.steering
        if self.parents is not None and self.training:
            logits = self.parents(graph.utterances, candidates)
            loss = functional.cross_entropy(logits, candidates.labels, reduction="sum")
            memory.side_loss = self.config.link_weight * loss
        return [memory]

    def parent_logits(self, examples: Sequence[Example], hardware: Hardware) -> Tensor | None:
        if self.parents is None:
            return None
        inputs = hardware.move(self.inputs(examples))
        return self.parents(self.graph_states(inputs).utterances, inputs.extra.candidates)

    def learning_rate(self, parameter: str) -> float | None:
        if parameter == "role_bias" or parameter.startswith("parents.by_"):
            return self.config.bias_lr
        # Compression carries whole node states, as a backbone layer does, so it must move as slowly.
        return self.config.lr if ".compress." in parameter else super().learning_rate(parameter)


class Base(Graph):
    reads_disclosures = reads_history = reads_personas = False

    def as_graph(self, example: Example) -> Example:
        *context, response = (replace(turn, persona=None, addressee_persona=None) for turn in example.turns)
        return replace(example, context=tuple(context), response=response, disclosures=(), history=(), judgements=())
