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
from hetermpc.graphs.schema import NODE_TYPES, RELATIONS, Relation

NodeStates = dict[str, Tensor]  # node type -> [N, D]


@dataclass
class Edges:
    """A heterograph's edges as two flat index tensors, which is all of it that goes to a device."""

    relations: list[Relation]  # those that have edges
    sources: Tensor  # [E] into each such relation's source nodes, laid end to end
    targets: Tensor  # [E] into the nodes of all types, laid end to end

    @classmethod
    def of(cls, graph: DGLGraph, device: torch.device) -> "Edges":
        first_node, total = {}, 0
        for kind in NODE_TYPES:
            first_node[kind], total = total, total + graph.num_nodes(kind)
        relations = [relation for relation in RELATIONS if graph.num_edges(relation.name)]
        pairs, first_source = [torch.zeros(2, 0, dtype=torch.long)], 0
        for relation in relations:
            sources, targets = graph.edges(etype=relation.name)
            pairs.append(torch.stack([sources + first_source, targets + first_node[relation.target]]))
            first_source += graph.num_nodes(relation.source)
        return cls(relations, *torch.cat(pairs, 1).to(device))


def edge_attention(queries: Tensor, keys: Tensor, values: Tensor, sources: Tensor, targets: Tensor) -> Tensor:
    """Softmax over each node's incoming edges, in float32. A node without any gets zeros.

    `queries` is [N, H, C]; `keys` and `values` are [any, H, C]; the result is [N, H, C].
    """
    scores = (queries.float().index_select(0, targets) * keys.float().index_select(0, sources)).sum(-1)  # [E, H]
    per_node = scores.new_zeros(queries.shape[:2])
    index = targets[:, None].expand_as(scores)
    largest = per_node.scatter_reduce(0, index, scores.detach(), "amax", include_self=False)
    weights = (scores - largest.index_select(0, targets)).exp()
    weights = weights / per_node.index_add(0, targets, weights).index_select(0, targets)
    messages = weights[:, :, None] * values.float().index_select(0, sources)
    return messages.new_zeros(queries.shape).index_add(0, targets, messages)


class GraphAttention(nn.Module):
    def __init__(self, width: int, heads: int, head_width: int) -> None:
        super().__init__()
        self.heads, self.head_width = heads, head_width
        self.project = nn.ModuleDict({kind: nn.Linear(width, 3 * heads * head_width) for kind in NODE_TYPES})
        # Random rotations keep the scale of keys and values, and tell relations apart from the first step.
        self.attention = nn.Parameter(_rotations(len(RELATIONS), heads, head_width))
        self.message = nn.Parameter(_rotations(len(RELATIONS), heads, head_width))
        self.prior = nn.Parameter(torch.ones(len(RELATIONS), heads))

    def forward(self, states: NodeStates, edges: Edges) -> NodeStates:
        """[N, D] -> [N, H * C] for each node type."""
        projected = {
            kind: self.project[kind](states[kind]).unflatten(1, (3, self.heads, self.head_width)).unbind(1)
            for kind in NODE_TYPES
        }
        queries = torch.cat([projected[kind][0] for kind in NODE_TYPES])
        attention = (self.attention * (self.prior * self.head_width**-0.5)[:, :, None, None]).unbind()
        message = self.message.unbind()
        keys, values = [queries[:0]], [queries[:0]]
        for relation in edges.relations:
            _, key, value = projected[relation.source]
            keys.append(torch.einsum("nhc,hcd->nhd", key, attention[RELATIONS.index(relation)]))
            values.append(torch.einsum("nhc,hcd->nhd", value, message[RELATIONS.index(relation)]))
        mixed = edge_attention(queries, torch.cat(keys), torch.cat(values), edges.sources, edges.targets)
        return dict(zip(NODE_TYPES, mixed.flatten(1).split([len(states[kind]) for kind in NODE_TYPES]), strict=True))


def _rotations(relations: int, heads: int, size: int) -> Tensor:
    return torch.linalg.qr(torch.randn(relations, heads, size, size)).Q.contiguous()
