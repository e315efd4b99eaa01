"""The backbone's encoder with the graph layers, in either fusion."""

import copy
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from hetermpc.backbones.transformer import Stack, Transformer
from hetermpc.data_loaders.errors import InputError
from hetermpc.graphs.schema import INTERLOCUTOR, PERSONA, UTTERANCE, Schema
from hetermpc.models.graph_inputs import GraphInputs, TextBlock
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
        # Attributes get a random offset beside their words: personas that differ in one word have very like means.
        self.personas.detach()[UNSEEN + 1 : UNSEEN + 1 + personas.value_count].normal_(std=0.5)
        head_width = config.graph_width // config.graph_heads
        self.layers = nn.ModuleList(
            GraphLayer(schema, shape.width, config.graph_heads, head_width, shape.dropout, config.kernels == "triton")
            for _ in range(config.graph_layers)
        )
        self.norm = copy.deepcopy(backbone.encoder.last_norm)  # gives nodes the scale of the tokens beside them
        head_sample = backbone.head_weight.detach()[:: 1 + shape.vocabulary // 1000]
        if head_sample.is_meta:  # a saved run brings its scale, and arithmetic here would import torch's compiler
            head_sample = torch.ones(1)
        steering = 1.0 if config.steering is None else config.steering
        self.steering_scale = nn.Buffer(steering * _BART_HEAD_SIZE / head_sample.square().mean().sqrt())

    def forward(self, backbone: Transformer, texts: Sequences, inputs: GraphInputs) -> GraphStates:
        encoder = backbone.encoder
        shared_depth = len(encoder.blocks) - len(self.layers) * self.interleaved

        def encode(block: TextBlock) -> Tensor:
            with torch.set_grad_enabled(block.trains_encoder and torch.is_grad_enabled()):
                x = encoder.start(backbone.embed(block.texts.ids), block.texts)
                return encoder.run(x, block.texts, shared_depth)

        x = torch.cat([encode(block) for block in inputs.blocks])  # [N, D]
        if not self.interleaved:
            x = encoder.finish(x)
        states = starting = self._starting_states(texts.mean(x), inputs)
        if self.interleaved:
            x, states = self._interleave(encoder, shared_depth, x, states, inputs)
        else:
            for layer in self.layers:
                states = layer(states, inputs.edges)
        gained = states[UTTERANCE].index_select(0, inputs.responses) - self.response  # [R, D]
        node_states = self.norm(torch.cat([states[kind] for kind in self.node_types]))
        attended = torch.cat([x[: inputs.attended_tokens], node_states])
        return GraphStates(attended, gained * self.steering_scale, starting[UTTERANCE])

    def _starting_states(self, pooled: Tensor, inputs: GraphInputs) -> NodeStates:
        """From the [S, D] mean of each text."""
        pooled = functional.pad(unit_scale(pooled), (0, 0, 0, 1))  # the last row stands for no text
        states = {kind: pooled.index_select(0, texts) for kind, texts in inputs.node_texts.items()}
        responses = self.response.expand(len(inputs.responses), -1)
        states[UTTERANCE] = states[UTTERANCE].index_copy(0, inputs.responses, responses)
        states[INTERLOCUTOR] = self.interlocutors.index_select(0, inputs.interlocutor_order)
        is_known = (inputs.persona_rows != UNSEEN)[:, :, None]
        attributes = functional.embedding(inputs.persona_rows, self.personas) * is_known
        states[PERSONA] = attributes.sum(1) + states[PERSONA]
        return states

    def _interleave(
        self, encoder: Stack, first_block: int, x: Tensor, states: NodeStates, inputs: GraphInputs
    ) -> tuple[Tensor, NodeStates]:
        """A message's node is its first token. The graph rewrites it, and the next block spreads the news."""
        assert inputs.copies is not None
        x = x.index_select(0, inputs.copies.tokens)
        mask = encoder.mask(inputs.copies.texts)
        firsts = inputs.copies.texts.starts[: len(inputs.messages)]
        for index, layer in enumerate(self.layers, first_block):
            first_tokens = x.index_select(0, firsts)
            scale = first_tokens.square().mean(1, keepdim=True).sqrt()  # in the thousands inside T5
            utterances = states[UTTERANCE].index_copy(0, inputs.messages, first_tokens / scale)
            states = layer(states | {UTTERANCE: utterances}, inputs.edges)
            x = x.index_copy(0, firsts, states[UTTERANCE].index_select(0, inputs.messages) * scale)
            x = encoder.blocks[index](x, mask)
        return encoder.finish(x), states
