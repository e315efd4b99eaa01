"""The network of every variant: a pretrained backbone, a graph encoder, and biased cross-attention."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from hetermpc.config import TrainConfig
from hetermpc.models.batch import Inputs, Targets
from hetermpc.models.graph_encoder import GraphEncoder
from hetermpc.models.persona_index import PersonaIndex
from hetermpc.models.roles import STARTING_BIAS
from hetermpc.nn.attention import KeysValues, View
from hetermpc.nn.cache import Cache
from hetermpc.nn.loss import head_loss
from hetermpc.nn.packing import Grid, Sequences
from hetermpc.nn.transformer import Transformer


@dataclass
class Memory:
    """The encoder's output as each decoder block reads it, computed once for all tokens and beams."""

    seen: list[KeysValues]
    biases: list[Tensor]  # [R, H or 1, K]
    steering: Tensor | None  # [R, D]

    def sources(self, responses: Tensor, queries: Grid) -> Iterator[tuple[KeysValues, View]]:
        # A padding query borrows the first response's view, so that its softmax is not over nothing.
        owners = queries.pad(responses)
        for seen, bias in zip(self.seen, self.biases, strict=True):
            yield seen, View(queries, bias.index_select(0, owners.flatten()).unflatten(0, owners.shape).transpose(1, 2))


class Network(nn.Module):
    def __init__(self, config: TrainConfig, backbone: Transformer, personas: PersonaIndex) -> None:
        super().__init__()
        self.backbone = backbone
        self.graph: GraphEncoder | None = None
        self.role_bias: nn.Parameter | None = None  # [roles, decoder blocks, H]
        if config.variant != "flat":
            self.graph = GraphEncoder(config, backbone, personas)
            start = torch.tensor(list(STARTING_BIAS.values()))[:, None, None]
            self.role_bias = nn.Parameter(start.repeat(1, backbone.shape.decoder_layers, backbone.shape.heads))

    def encode(self, inputs: Inputs) -> Memory:
        encoder, layout = self.backbone.encoder, inputs.layout
        x = encoder.start(self.backbone.embed(inputs.texts.ids), inputs.texts)
        if self.graph is not None:
            states, steering = self.graph(encoder, x, inputs.texts, inputs.nodes)
        else:
            states, steering = encoder.finish(encoder.run(x, inputs.texts)), None

        def spread(table: Tensor, index: Tensor) -> Tensor:
            return table.index_select(0, index.flatten()).unflatten(0, index.shape)

        if self.role_bias is not None:
            link_biases = spread(self.role_bias, layout.roles).sum(1)
        else:
            link_biases = states.new_zeros(len(layout.roles), self.backbone.shape.decoder_layers, 1)
        link_biases = functional.pad(link_biases, (0, 0, 0, 0, 0, 1), value=-math.inf)
        biases = spread(link_biases, layout.links).permute(2, 0, 3, 1).contiguous()  # [blocks, R, H, K]
        seen = [
            KeysValues(spread(block.cross.key(states), layout.keys), spread(block.cross.value(states), layout.keys))
            for block in self.backbone.decoder.layers()
        ]
        return Memory(seen, list(biases), steering)

    def decode(
        self, tokens: Sequences, responses: Tensor, queries: Grid, memory: Memory, cache: Cache | None = None
    ) -> Tensor:
        """[N, D] states for the output head. `responses`, [N], says whose token each is."""
        states = self.backbone.decode(tokens, memory.sources(responses, queries), cache)
        # At the output, steering is learnt within an epoch; added to the decoder's input, it made BART diverge.
        return states if memory.steering is None else states + memory.steering.index_select(0, responses)

    def forward(self, inputs: Inputs, targets: Targets) -> Tensor:
        """The [N, D] states that predict `targets.labels`."""
        states = self.decode(targets.tokens, targets.tokens.owners, targets.queries, self.encode(inputs))
        return states.index_select(0, targets.scored)

    def loss(self, inputs: Inputs, targets: Targets) -> Tensor:
        """The summed negative log-likelihood of the response tokens."""
        return head_loss(self(inputs, targets), self.backbone.head_weight, self.backbone.head_bias, targets.labels)
