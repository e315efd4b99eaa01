"""One graph iteration of PersonaHeterMPC: attend, aggregate, then concatenate and compress.

    h' = FFN_type(attention(norm(h))) + h
    out = [h; h'] W_com + b_com

The norm has no weights, and is our addition. A new layer is the identity, so it leaves a pretrained model as it was.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hetermpc.nn.dropout import Dropout
from hetermpc.nn.graph_attention import Edges, GraphAttention, Metadata, NodeStates


def unit_scale(states: Tensor) -> Tensor:
    return functional.rms_norm(states, states.shape[1:], eps=1e-6)


class GraphLayer(nn.Module):
    def __init__(
        self, metadata: Metadata, width: int, heads: int, head_width: int, rate: float = 0.0, fused: bool = False
    ) -> None:
        super().__init__()
        node_types, _ = metadata
        self.dropout = Dropout(rate)
        self.attention = GraphAttention(metadata, width, heads, head_width, fused)
        self.feed_forward = nn.ModuleDict({kind: _feed_forward(heads * head_width, width) for kind in node_types})
        self.compress = nn.ModuleDict({kind: _compression(width) for kind in node_types})

    def weights(self, states: NodeStates, edges: Edges) -> Tensor:
        """[E, H] the attention on each edge."""
        return self.attention.weights({kind: unit_scale(h) for kind, h in states.items()}, edges)

    def forward(self, states: NodeStates, edges: Edges) -> NodeStates:
        gathered = self.attention({kind: unit_scale(h) for kind, h in states.items()}, edges)
        result = dict(states)
        for kind, h in states.items():
            if len(h):
                updated = self.dropout(self.feed_forward[kind](gathered[kind])) + h
                result[kind] = self.compress[kind](torch.cat([h, updated], 1)).to(h.dtype)
        return result


def _feed_forward(inner: int, width: int) -> nn.Module:
    last = nn.Linear(inner, width)
    nn.init.zeros_(last.weight)
    nn.init.zeros_(last.bias)
    return nn.Sequential(nn.Linear(inner, inner), nn.GELU(), last)


def _compression(width: int) -> nn.Module:
    layer = nn.Linear(2 * width, width)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    layer.weight.detach()[:, width:].fill_diagonal_(1)
    return layer
