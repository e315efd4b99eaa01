"""The backbone's encoder with the graph layers, in either fusion."""

import copy
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from hetermpc.backbones.transformer import Stack, Transformer
from hetermpc.data_loaders.errors import InputError
from hetermpc.graphs.schema import DISCLOSURE, INTERLOCUTOR, PERSONA, UTTERANCE, Schema
from hetermpc.models.graph_inputs import Nodes
from hetermpc.models.persona_index import UNSEEN, PersonaIndex
from hetermpc.nn.graph_attention import NodeStates
from hetermpc.nn.graph_layer import GraphLayer, unit_scale
from hetermpc.nn.packing import Sequences
from hetermpc.settings.training import TrainConfig

_BART_HEAD_SIZE = 0.067  # root mean square of its weights; steering is scaled to act on any head as on that one


class GraphStates(NamedTuple):
    states: Tensor  # [N, D] all that the decoder may attend to: tokens, then nodes
    steering: Tensor  # [R, D] what the graph added to each response node, for the decoder's output
    utterances: Tensor  # as they were before the graph layers


class GraphEncoder(nn.Module):
    def __init__(self, config: TrainConfig, backbone: Transformer, personas: PersonaIndex, schema: Schema) -> None:
        super().__init__()
        self.node_types = schema.node_types
        shape = backbone.shape
        self.interleaved = config.fusion == "interleaved"
        if self.interleaved and config.graph_layers > shape.encoder_layers:
            raise InputError(
                f"Interleaved fusion puts each graph layer before an encoder layer, and {config.backbone} has "
                f"{shape.encoder_layers}. Lower graph_layers from {config.graph_layers}."
            )
        self.response = nn.Parameter(torch.randn(shape.width))
        # Each message of a window, and the response, can bring a new speaker and a new addressee.
        self.interlocutors = nn.Parameter(torch.randn(2 * (config.context + 1), shape.width))
        # Whole combinations start at zero, so that one that was never seen is simply the sum of its attributes.
        self.personas = nn.Parameter(torch.zeros(len(personas), shape.width))
        self.personas.detach()[UNSEEN + 1 : UNSEEN + 1 + personas.value_count].normal_(std=0.5)
        head_width = config.graph_width // config.graph_heads
        self.layers = nn.ModuleList(
            GraphLayer(schema, shape.width, config.graph_heads, head_width, shape.dropout, config.kernels == "triton")
            for _ in range(config.graph_layers)
        )
        self.norm = copy.deepcopy(backbone.encoder.last_norm)  # gives nodes the scale of the tokens beside them
        head, weight = backbone.head_weight.detach(), 1.0 if config.steering is None else config.steering
        self.steering_scale = nn.Buffer(
            weight * _BART_HEAD_SIZE / head[:: 1 + len(head) // 1000].square().mean().sqrt()
        )

    def forward(self, backbone: Transformer, texts: Sequences, nodes: Nodes) -> GraphStates:
        encoder = backbone.encoder
        shared = len(encoder.blocks) - len(self.layers) * self.interleaved

        def encode(part: Sequences) -> Tensor:
            return encoder.run(encoder.start(backbone.embed(part.ids), part), part, shared)

        with torch.no_grad():  # the encoder learns from the messages, and history then costs a third as much
            history = list(map(encode, nodes.parts[:-1]))
        x = torch.cat([*history, encode(nodes.parts[-1])])
        x = x if self.interleaved else encoder.finish(x)
        states = starting = self._starting_states(texts.mean(x), nodes)
        if self.interleaved:
            x, states = self._interleave(encoder, shared, x, states, nodes)
        else:
            for layer in self.layers:
                states = layer(states, nodes.edges)
        steering = (states[UTTERANCE].index_select(0, nodes.responses) - self.response) * self.steering_scale
        node_states = self.norm(torch.cat([states[kind] for kind in self.node_types]))
        return GraphStates(torch.cat([x[: nodes.read_tokens], node_states]), steering, starting[UTTERANCE])

    def _starting_states(self, pooled: Tensor, nodes: Nodes) -> NodeStates:
        pooled = functional.pad(unit_scale(pooled), (0, 0, 0, 1))  # the last row stands for no text
        responses = self.response.expand(len(nodes.responses), -1)
        known = (nodes.persona_rows != UNSEEN)[:, :, None]
        attributes = (functional.embedding(nodes.persona_rows, self.personas) * known).sum(1)
        return {
            UTTERANCE: pooled.index_select(0, nodes.utterance_texts).index_copy(0, nodes.responses, responses),
            INTERLOCUTOR: self.interlocutors.index_select(0, nodes.interlocutor_order),
            PERSONA: attributes + pooled.index_select(0, nodes.persona_texts),
            DISCLOSURE: pooled.index_select(0, nodes.disclosure_texts),
        }

    def _interleave(
        self, encoder: Stack, first_block: int, x: Tensor, states: NodeStates, nodes: Nodes
    ) -> tuple[Tensor, NodeStates]:
        """A message's node is its first token. The graph rewrites it, and the next block spreads the news."""
        assert nodes.copies is not None
        texts = nodes.copies.texts
        x, view, firsts = (
            x.index_select(0, nodes.copies.tokens),
            encoder.view(texts),
            texts.starts[: len(nodes.messages)],
        )
        for index, layer in enumerate(self.layers, first_block):
            first_tokens = x.index_select(0, firsts)
            scale = first_tokens.square().mean(1, keepdim=True).sqrt()  # in the thousands inside T5
            utterances = states[UTTERANCE].index_copy(0, nodes.messages, first_tokens / scale)
            states = layer(states | {UTTERANCE: utterances}, nodes.edges)
            x = x.index_copy(0, firsts, states[UTTERANCE].index_select(0, nodes.messages) * scale)
            x = encoder.blocks[index](x, view)
        return encoder.finish(x), states
