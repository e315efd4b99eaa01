"""Attention over each node's incoming edges, in plain torch. `kernels.py` does the same in Triton."""

from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional


@dataclass
class EdgeIndex:
    """Edges sorted by target, and again by source for the backward pass."""

    sources: Tensor  # [E] rows of the keys and values
    targets: Tensor  # [E] rows of the queries, ascending
    target_starts: Tensor  # [N + 1] where each target's edges begin
    targets_by_source: Tensor  # [E]
    source_starts: Tensor  # [sources + 1]
    order: Tensor  # [E] each edge's position as it was given

    @classmethod
    def of(cls, sources: Tensor, targets: Tensor, source_count: int, target_count: int) -> "EdgeIndex":
        def starts(ends: Tensor, count: int) -> Tensor:
            return functional.pad(ends.bincount(minlength=count).cumsum(0), (1, 0))

        order = targets.argsort(stable=True)
        by_source = targets[sources.argsort(stable=True)]
        return cls(
            sources[order],
            targets[order],
            starts(targets, target_count),
            by_source,
            starts(sources, source_count),
            order,
        )


def edge_weights(queries: Tensor, keys: Tensor, edges: EdgeIndex) -> Tensor:
    """[E, H] in float32, adding up to one over each node's incoming edges."""
    targets = edges.targets
    scores = (queries.float().index_select(0, targets) * keys.float().index_select(0, edges.sources)).sum(-1)
    per_node = scores.new_zeros(queries.shape[:2])
    largest = per_node.scatter_reduce(
        0, targets[:, None].expand_as(scores), scores.detach(), "amax", include_self=False
    )
    weights = (scores - largest.index_select(0, targets)).exp()
    return weights / per_node.index_add(0, targets, weights).index_select(0, targets)


def edge_attention(queries: Tensor, keys: Tensor, values: Tensor, edges: EdgeIndex) -> Tensor:
    """`queries` is [N, H, C], and `keys` and `values` [any, H, C]. The result is [N, H, C]; zeros without edges."""
    messages = edge_weights(queries, keys, edges)[:, :, None] * values.float().index_select(0, edges.sources)
    return messages.new_zeros(queries.shape).index_add_(0, edges.targets, messages)
