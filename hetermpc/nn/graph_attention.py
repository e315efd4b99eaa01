"""Heterogeneous graph attention, from the equations of Mahajan and Shaikh's PersonaHeterMPC.

    k(s) = h_s W^K_type(s) + b      q(t) = h_t W^Q_type(t) + b      v(s) = h_s W^V_type(s) + b
    w(s, e, t) = k(s) W^ATT_e q(t)^T mu_e / sqrt(C)
    out(t) = sum over incoming (s, e) of softmax(w(s, e, t)) v(s) W^MSG_e

Each head has its own W^ATT, W^MSG and mu. The softmax covers all of a node's incoming edges, whatever
their relation.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor, nn

from hetermpc.nn.edge_attention import EdgeIndex, edge_attention, edge_weights
from hetermpc.nn.fused_attention import fused_edge_attention
from hetermpc.nn.grouped_product import grouped_product

NodeStates = dict[str, Tensor]  # node type -> [N, D]
Metadata = tuple[Sequence[str], Sequence[tuple[str, str, str]]]  # node types; (source, name, target) relations


class Heterograph(Protocol):
    """As much of a DGL graph as the layers need."""

    def num_nodes(self, ntype: str) -> int: ...

    def edges(self, *, etype: str) -> tuple[Tensor, Tensor]: ...


@dataclass
class Edges:
    """A heterograph's edges as flat index tensors, which is all of it that goes to a device.

    A sender is a node together with a relation that it sends along: each has one key and one value.
    """

    senders: Tensor  # those of each relation in turn, among the nodes of all types laid end to end
    sender_relations: Tensor  # the number of each one's relation
    groups: list[tuple[int, int]]  # (number of a relation, how many send along it)
    index: EdgeIndex  # from those senders to the nodes of all types

    @classmethod
    def of(cls, graph: Heterograph, metadata: Metadata) -> "Edges":
        node_types, relations = metadata
        first_node, node_count = {}, 0
        for kind in node_types:
            first_node[kind] = node_count
            node_count += graph.num_nodes(kind)
        nothing = torch.zeros(0, dtype=torch.long)
        senders, sources, targets = [nothing], [nothing], [nothing]
        groups, sender_count = [], 0
        for number, (source_type, name, target_type) in enumerate(relations):
            source_nodes, target_nodes = graph.edges(etype=name)
            if len(source_nodes):
                sending_nodes, sender_of_edge = source_nodes.unique(return_inverse=True)
                senders.append(sending_nodes + first_node[source_type])
                sources.append(sender_of_edge + sender_count)
                targets.append(target_nodes + first_node[target_type])
                groups.append((number, len(sending_nodes)))
                sender_count += len(sending_nodes)
        numbers, counts = torch.tensor(groups, dtype=torch.long).view(-1, 2).T
        index = EdgeIndex.of(torch.cat(sources), torch.cat(targets), sender_count, node_count)
        return cls(torch.cat(senders), numbers.repeat_interleave(counts), groups, index)


class GraphAttention(nn.Module):
    def __init__(self, metadata: Metadata, width: int, heads: int, head_width: int, fused: bool = False) -> None:
        """`fused` uses the Triton kernels on a GPU."""
        super().__init__()
        self.node_types, relations = metadata[0], len(metadata[1])
        self.heads, self.head_width, self.fused = heads, head_width, fused
        self.project = nn.ModuleDict({kind: nn.Linear(width, 3 * heads * head_width) for kind in self.node_types})
        # Random rotations keep the scale of keys and values, and tell relations apart from the first step.
        self.attention = nn.Parameter(_rotations(relations, heads, head_width))
        self.message = nn.Parameter(_rotations(relations, heads, head_width))
        self.prior = nn.Parameter(torch.ones(relations, heads))

    def forward(self, states: NodeStates, edges: Edges) -> NodeStates:
        """[N, D] -> [N, H * C] for each node type."""
        queries, keys, values = self._project(states, edges)
        attend = fused_edge_attention if self.fused and queries.is_cuda else edge_attention
        mixed = attend(queries, keys, values, edges.index).flatten(1)
        counts = [len(states[kind]) for kind in self.node_types]
        return dict(zip(self.node_types, mixed.split(counts), strict=True))

    def weights(self, states: NodeStates, edges: Edges) -> Tensor:
        """[E, H], by relation and then in the graph's own order of edges."""
        queries, keys, _ = self._project(states, edges)
        return edge_weights(queries, keys, edges.index)[edges.index.order.argsort()]

    def _project(self, states: NodeStates, edges: Edges) -> tuple[Tensor, Tensor, Tensor]:
        """The queries of all nodes, and the keys and values of each relation's senders: [any, H, C]."""
        projected = torch.cat([self.project[kind](states[kind]) for kind in self.node_types if len(states[kind])])
        queries, sent = projected.unflatten(1, (-1, self.head_width)).split([self.heads, 2 * self.heads], 1)
        sent = sent.index_select(0, edges.senders)
        keys, values = sent.chunk(2, 1)
        scale = (self.prior * self.head_width**-0.5).index_select(0, edges.sender_relations)[:, :, None]
        keys = grouped_product(keys, self.attention, edges.groups) * scale.to(keys.dtype)
        return queries, keys, grouped_product(values, self.message, edges.groups)


def _rotations(relations: int, heads: int, size: int) -> Tensor:
    return torch.linalg.qr(torch.randn(relations, heads, size, size)).Q.contiguous()
