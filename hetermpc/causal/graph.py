"""The graph layers at a causal model's middle layer.

Each message and line of notes is pooled there. Each response's own graph runs over what came before it, and what its
response node gains is added to the response's tokens, for the upper layers to read.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from hetermpc.causal.forest import Forest
from hetermpc.causal.passes import Pass
from hetermpc.graphs.build import build_graph
from hetermpc.graphs.examples import Example
from hetermpc.graphs.schema import DISCLOSURE, INTERLOCUTOR, PERSONA, UTTERANCE, Schema
from hetermpc.models.batch import indices
from hetermpc.nn.graph_attention import Edges
from hetermpc.nn.graph_layer import GraphLayer, unit_scale
from hetermpc.settings.training import TrainConfig

_NO_TEXT = 0  # the pool of tokens that start no graph node
_GAIN = 0.1  # at `steering` 1, a gain of unit size moves a token by this share of its own size


@dataclass
class GraphInputs:
    edges: Edges
    pools: list[Tensor]  # for each node type: the pool of tokens that each node starts from
    pool_count: int
    interlocutor_order: Tensor
    responses: Tensor  # the response node of each graph
    steered: Tensor  # the forest's node of each graph
    node_count: int  # of the forest


def token_pools(forest: Forest) -> tuple[list[list[int]], list[dict[Hashable, int]]]:
    """For each node of the forest: the pool of each of its tokens, and the pools of the graph nodes that it starts."""
    by_token, by_name, count = [], [], _NO_TEXT
    for node in forest.nodes:
        pools, named = [], {}
        for name, length in node.segment.spans:
            count += 1
            pools += [count] * length
            named[name] = count
        by_token.append(pools or [_NO_TEXT] * len(node.segment.tokens))
        by_name.append(named)
    return by_token, by_name


def graph_inputs(
    forest: Forest, steered: Sequence[int], named_pools: Sequence[dict[Hashable, int]], schema: Schema
) -> GraphInputs:
    """The graphs of these nodes of the forest. Each reads only the segments before its own."""
    examples = [example for index in steered if (example := forest.nodes[index].segment.graph)]
    earlier_pools = [
        {name: pool for ancestor in forest.nodes[index].path[:-1] for name, pool in named_pools[ancestor].items()}
        for index in steered
    ]
    built = build_graph(examples, schema)
    pools = [
        indices(
            [
                earlier_pools[owner].get(_name(kind, content, examples[owner]), _NO_TEXT)
                for owner, content in built.nodes[kind]
            ]
        )
        for kind in schema.node_types
    ]
    return GraphInputs(
        edges=Edges.of(built.graph, schema),
        pools=pools,
        pool_count=1 + sum(map(len, named_pools)),
        interlocutor_order=built.graph.nodes[INTERLOCUTOR].data["order"],
        responses=indices([len(example.turns) for example in examples]).cumsum(0) - 1,
        steered=indices(steered),
        node_count=len(forest.nodes),
    )


def _name(kind: str, content: Any, example: Example) -> Hashable:
    """What a transcript calls the text of a graph node."""
    if kind == UTTERANCE:
        return UTTERANCE, content.row
    if kind == PERSONA:
        holders = {turn.addressee_persona: turn.addressee for turn in example.turns}
        holders |= {turn.persona: turn.speaker for turn in example.turns}
        return PERSONA, holders[content], content
    return None if kind == INTERLOCUTOR else (DISCLOSURE, example.response.speaker, content)


class CausalGraph(nn.Module):
    def __init__(self, config: TrainConfig, schema: Schema, width: int) -> None:
        super().__init__()
        self.node_types = schema.node_types
        self.steering = _GAIN * (1.0 if config.steering is None else config.steering)
        self.response = nn.Parameter(torch.randn(width))
        # Each message of a window, and the response, can bring a new speaker and a new addressee.
        self.interlocutors = nn.Parameter(torch.randn(2 * (config.context + 1), width))
        head_width = config.graph_width // config.graph_heads
        self.layers = nn.ModuleList(
            GraphLayer(schema, width, config.graph_heads, head_width, 0.0, config.kernels == "triton")
            for _ in range(config.graph_layers)
        )

    def forward(self, pooled: Tensor, inputs: GraphInputs) -> Tensor:
        """[S, D] what to add to the tokens of each node of the forest, from [pools, D] sums of token states."""
        pooled = unit_scale(pooled).index_fill(0, inputs.responses.new_tensor([_NO_TEXT]), 0)
        states = {
            kind: pooled.index_select(0, pools) for kind, pools in zip(self.node_types, inputs.pools, strict=True)
        }
        responses = self.response.expand(len(inputs.responses), -1)
        states[UTTERANCE] = states[UTTERANCE].index_copy(0, inputs.responses, responses)
        states[INTERLOCUTOR] = self.interlocutors.index_select(0, inputs.interlocutor_order)
        for layer in self.layers:
            states = layer(states, inputs.edges)
        gains = (states[UTTERANCE].index_select(0, inputs.responses) - self.response) * self.steering
        return gains.new_zeros(inputs.node_count, gains.shape[1]).index_copy(0, inputs.steered, gains)


class Steering:
    """The graph's part in the passes over one forest. Each method serves as a pass's `at_middle`."""

    def __init__(self, graph: CausalGraph, inputs: GraphInputs) -> None:
        self.graph, self.inputs = graph, inputs
        self.frozen_sums: Tensor | float = 0.0
        self.gains = torch.empty(0)

    def pool_frozen(self, pools: Tensor, states: Tensor, step: Pass) -> Tensor:
        self.frozen_sums = self._sums(pools, states)
        return states

    def pool_and_steer(self, pools: Tensor, states: Tensor, step: Pass) -> Tensor:
        self.gains = self.graph(self._sums(pools, states) + self.frozen_sums, self.inputs)
        return self.steer(states, step)

    def steer(self, states: Tensor, step: Pass) -> Tensor:
        size = states.detach().float().square().mean(1, keepdim=True).sqrt()  # [N, 1]
        return states + (self.gains.index_select(0, step.nodes) * size).to(states.dtype)

    def _sums(self, pools: Tensor, states: Tensor) -> Tensor:
        """Each token counts alike, though a few have states a hundred times the size of the others'."""
        scaled = unit_scale(states.float())
        return scaled.new_zeros(self.inputs.pool_count, states.shape[1]).index_add(0, pools, scaled)
