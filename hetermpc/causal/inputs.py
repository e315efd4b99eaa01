"""A forest as the tensors of its passes, and running those passes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor

from hetermpc.causal.attention import KeyCache, PassState
from hetermpc.causal.graph import CausalGraph, GraphInputs, Steering, graph_inputs, token_pools
from hetermpc.causal.language_model import final_states
from hetermpc.causal.passes import Columns, Pass
from hetermpc.data_loaders.errors import InputError
from hetermpc.graphs.schema import Schema
from hetermpc.models.batch import indices


@dataclass
class ForestInputs:
    passes: list[Pass]  # the frozen nodes, if there are any, and then the others
    pools: list[Tensor]  # [N] of each pass's tokens
    roles: Tensor  # [S, M]
    graph: GraphInputs | None
    leaf_ends: list[int]  # where each transcript ends among the tokens of the last pass

    @classmethod
    def of(cls, columns: Columns, schema: Schema | None, steered: Sequence[int] | None = None) -> "ForestInputs":
        """Without a `schema` there is no graph. `steered` narrows it to some nodes of the forest."""
        forest = columns.forest
        frozen = [index for index, node in enumerate(forest.nodes) if node.segment.frozen]
        learnt = [index for index, node in enumerate(forest.nodes) if not node.segment.frozen]
        parts = [frozen, learnt] if frozen else [learnt]
        pools_by_token, named_pools = token_pools(forest)
        if steered is None:
            steered = [index for index in learnt if forest.nodes[index].segment.graph]
        ends = dict(zip(learnt, accumulate(len(forest.nodes[index].segment.tokens) for index in learnt), strict=True))
        return cls(
            passes=[columns.add_nodes(part) for part in parts],
            pools=[indices([pool for index in part for pool in pools_by_token[index]]) for part in parts],
            roles=torch.from_numpy(columns.roles),
            graph=graph_inputs(forest, steered, named_pools, schema) if schema else None,
            leaf_ends=[ends[leaf] for leaf in forest.leaves],
        )


class ForestReading:
    """A model's passes over a forest. Without gradients, the forest can then be continued."""

    def __init__(self, model: Any, bias: Tensor | None, graph: CausalGraph | None, inputs: ForestInputs) -> None:
        self.model, self.bias, self.roles = model, bias, inputs.roles
        self.cache = KeyCache()
        self.steering = steering = Steering(graph, inputs.graph) if graph and inputs.graph else None
        if len(inputs.passes) > 1:
            with torch.no_grad():
                self._run(inputs.passes[0], steering and partial(steering.pool_frozen, inputs.pools[0]))
        # [N, D] of the last pass
        self.states = self._run(inputs.passes[-1], steering and partial(steering.pool_and_steer, inputs.pools[-1]))

    def continued(self, step: Pass) -> Tensor:
        """[N, D] the states of tokens that follow the forest's leaves."""
        return self._run(step, self.steering and self.steering.steer)

    def _run(self, step: Pass, at_middle: Any) -> Tensor:
        return final_states(self.model, PassState(step, self.cache, self.roles, self.bias, at_middle))


def require_room(end: int, max_positions: int) -> None:
    if end > max_positions:
        raise InputError(
            f"A response would end at token {end}, and this backbone has room for {max_positions}. "
            "Lower max_new_tokens or max_tokens."
        )
