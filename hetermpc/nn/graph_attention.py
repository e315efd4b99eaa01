"""Heterogeneous graph attention, from the equations of Mahajan and Shaikh's PersonaHeterMPC slides.

    k(s) = h_s W^K_type(s) + b      q(t) = h_t W^Q_type(t) + b      v(s) = h_s W^V_type(s) + b
    w(s, e, t) = k(s) W^ATT_e q(t)^T mu_e / sqrt(C)
    out(t) = sum over incoming (s, e) of softmax(w(s, e, t)) v(s) W^MSG_e

Each head has its own W^ATT, W^MSG and mu. The softmax covers all of a node's incoming edges, whatever
their relation.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from hetermpc.graphs.dgl_import import DGLGraph
from hetermpc.graphs.schema import LATENT_RELATIONS, NODE_TYPES, RELATIONS
from hetermpc.nn.edge_attention import EdgeIndex, edge_attention, edge_weights
from hetermpc.nn.fused_attention import fused_edge_attention
from hetermpc.nn.grouped import grouped_product

NodeStates = dict[str, Tensor]  # node type -> [N, D]
_ALL_RELATIONS = (*RELATIONS, *LATENT_RELATIONS)


@dataclass
class Edges:
    """A heterograph's edges as flat index tensors, which is all of it that goes to a device."""

    senders: Tensor  # those of each relation in turn, among the nodes of all types laid end to end
    sender_relations: Tensor  # the number of each one's relation
    groups: list[tuple[int, int]]  # (number of a relation, how many send along it)
    index: EdgeIndex  # from those senders to the nodes of all types

    @classmethod
    def of(cls, graph: DGLGraph) -> "Edges":
        first_node, total = {}, 0
        for kind in NODE_TYPES:
            first_node[kind], total = total, total + graph.num_nodes(kind)
        relations = [found for found in _ALL_RELATIONS if found.name in graph.etypes and graph.num_edges(found.name)]
        pairs, senders, first_source = [torch.zeros(2, 0, dtype=torch.long)], [torch.zeros(0, dtype=torch.long)], 0
        for relation in relations:
            sources, targets = graph.edges(etype=relation.name)
            nodes, sources = sources.unique(return_inverse=True)
            pairs.append(torch.stack([sources + first_source, targets + first_node[relation.target]]))
            senders.append(nodes + first_node[relation.source])
            first_source += len(nodes)
        sources, targets = torch.cat(pairs, 1)
        groups = [(_ALL_RELATIONS.index(one), len(nodes)) for one, nodes in zip(relations, senders[1:], strict=True)]
        numbers, counts = torch.tensor(groups, dtype=torch.long).view(-1, 2).T
        index = EdgeIndex.of(sources, targets, first_source, total)
        return cls(torch.cat(senders), numbers.repeat_interleave(counts), groups, index)


class GraphAttention(nn.Module):
    def __init__(self, width: int, heads: int, head_width: int, latent: bool = False, fused: bool = False) -> None:
        """`latent` adds weights for the latent relations. `fused` uses the Triton kernels on a GPU."""
        super().__init__()
        self.heads, self.head_width, self.fused = heads, head_width, fused
        self.project = nn.ModuleDict({kind: nn.Linear(width, 3 * heads * head_width) for kind in NODE_TYPES})
        relations = len(_ALL_RELATIONS if latent else RELATIONS)
        # Random rotations keep the scale of keys and values, and tell relations apart from the first step.
        self.attention = nn.Parameter(_rotations(relations, heads, head_width))
        self.message = nn.Parameter(_rotations(relations, heads, head_width))
        self.prior = nn.Parameter(torch.ones(relations, heads))

    def forward(self, states: NodeStates, edges: Edges) -> NodeStates:
        """[N, D] -> [N, H * C] for each node type."""
        queries, keys, values = self._project(states, edges)
        attend = fused_edge_attention if self.fused and queries.is_cuda else edge_attention
        mixed = attend(queries, keys, values, edges.index).flatten(1)
        return dict(zip(NODE_TYPES, mixed.split([len(states[kind]) for kind in NODE_TYPES]), strict=True))

    def weights(self, states: NodeStates, edges: Edges) -> Tensor:
        """[E, H], by relation and then in the graph's own order of edges."""
        queries, keys, _ = self._project(states, edges)
        return edge_weights(queries, keys, edges.index)[edges.index.order.argsort()]

    def _project(self, states: NodeStates, edges: Edges) -> tuple[Tensor, Tensor, Tensor]:
        """The queries of all nodes, and the keys and values of each relation's senders: [any, H, C]."""
        projected = torch.cat([self.project[kind](states[kind]) for kind in NODE_TYPES if len(states[kind])])
        queries, sent = projected.unflatten(1, (-1, self.head_width)).split([self.heads, 2 * self.heads], 1)
        sent = sent.index_select(0, edges.senders)
        keys, values = sent.chunk(2, 1)
        scale = (self.prior * self.head_width**-0.5).index_select(0, edges.sender_relations)[:, :, None]
        keys = grouped_product(keys, self.attention, edges.groups) * scale.to(keys.dtype)
        return queries, keys, grouped_product(values, self.message, edges.groups)


def _rotations(relations: int, heads: int, size: int) -> Tensor:
    return torch.linalg.qr(torch.randn(relations, heads, size, size)).Q.contiguous()
