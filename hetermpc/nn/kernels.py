"""Triton kernels for `edge_attention`. Each program takes one node and one head, and walks its edges in blocks.

Scores, softmax and aggregation happen in one pass and in float32, and nothing is stored for each edge. The backward
pass recomputes the weights from each node's log-sum-exp. It walks by target for the queries and by source for the
keys and values, so it needs no atomics and is repeatable.

Triton's parameters carry no annotations but `constexpr`.
"""

# mypy: disable-error-code="no-untyped-def"

import triton
import triton.language as tl


@triton.jit
def _rows(table, rows, present, head, HEADS: tl.constexpr, WIDTH: tl.constexpr, LANES: tl.constexpr):
    """[EDGES, LANES] from a contiguous [any, HEADS, WIDTH] table, with zeros past the edges and the width."""
    lanes = tl.arange(0, LANES)
    cells = (rows[:, None] * HEADS + head) * WIDTH + lanes[None, :]
    return tl.load(table + cells, present[:, None] & (lanes < WIDTH)[None, :], 0.0).to(tl.float32)


@triton.jit
def _own(HEADS: tl.constexpr, WIDTH: tl.constexpr, LANES: tl.constexpr):
    """This program's node and head, and the cells of its vector with their mask."""
    node, head, lanes = tl.program_id(0).to(tl.int64), tl.program_id(1), tl.arange(0, LANES)
    return node, head, (node * HEADS + head) * WIDTH + lanes, lanes < WIDTH


@triton.jit
def forward(
    queries, keys, values, sources, starts, mixed, log_sums,
    HEADS: tl.constexpr, WIDTH: tl.constexpr, LANES: tl.constexpr, EDGES: tl.constexpr,
):  # fmt: skip
    node, head, cells, inside = _own(HEADS, WIDTH, LANES)
    query = tl.load(queries + cells, inside, 0.0).to(tl.float32)
    edge, end = tl.load(starts + node), tl.load(starts + node + 1)
    largest, total = tl.full((), float("-inf"), tl.float32), tl.zeros((), tl.float32)
    gathered = tl.zeros((LANES,), tl.float32)
    while edge < end:
        block = edge + tl.arange(0, EDGES)
        present = block < end
        rows = tl.load(sources + block, present, 0)
        scores = tl.sum(_rows(keys, rows, present, head, HEADS, WIDTH, LANES) * query[None, :], 1)
        scores = tl.where(present, scores, float("-inf"))
        raised = tl.maximum(largest, tl.max(scores, 0))
        weights, shrink = tl.exp(scores - raised), tl.exp(largest - raised)
        messages = _rows(values, rows, present, head, HEADS, WIDTH, LANES)
        gathered = gathered * shrink + tl.sum(weights[:, None] * messages, 0)
        total = total * shrink + tl.sum(weights, 0)
        largest = raised
        edge += EDGES
    total = tl.maximum(total, 1.0)  # it is at least 1 unless there are no edges
    tl.store(mixed + cells, gathered / total, inside)
    tl.store(log_sums + node * HEADS + head, largest + tl.log(total))


@triton.jit
def backward_by_target(
    queries, keys, values, sources, starts, mixed, log_sums, mixed_gradients, query_gradients, baselines,
    HEADS: tl.constexpr, WIDTH: tl.constexpr, LANES: tl.constexpr, EDGES: tl.constexpr,
):  # fmt: skip
    node, head, cells, inside = _own(HEADS, WIDTH, LANES)
    query = tl.load(queries + cells, inside, 0.0).to(tl.float32)
    upstream = tl.load(mixed_gradients + cells, inside, 0.0).to(tl.float32)
    baseline = tl.sum(upstream * tl.load(mixed + cells, inside, 0.0), 0)  # the weighted mean of the weights' gradients
    log_sum = tl.load(log_sums + node * HEADS + head)
    edge, end = tl.load(starts + node), tl.load(starts + node + 1)
    gradient = tl.zeros((LANES,), tl.float32)
    while edge < end:
        block = edge + tl.arange(0, EDGES)
        present = block < end
        rows = tl.load(sources + block, present, 0)
        key = _rows(keys, rows, present, head, HEADS, WIDTH, LANES)
        weights = tl.exp(tl.where(present, tl.sum(key * query[None, :], 1) - log_sum, float("-inf")))
        gains = tl.sum(_rows(values, rows, present, head, HEADS, WIDTH, LANES) * upstream[None, :], 1)
        gradient += tl.sum((weights * (gains - baseline))[:, None] * key, 0)
        edge += EDGES
    tl.store(query_gradients + cells, gradient, inside)
    tl.store(baselines + node * HEADS + head, baseline)


@triton.jit
def backward_by_source(
    queries, keys, values, targets, starts, log_sums, baselines, mixed_gradients, key_gradients, value_gradients,
    HEADS: tl.constexpr, WIDTH: tl.constexpr, LANES: tl.constexpr, EDGES: tl.constexpr,
):  # fmt: skip
    node, head, cells, inside = _own(HEADS, WIDTH, LANES)
    key = tl.load(keys + cells, inside, 0.0).to(tl.float32)
    value = tl.load(values + cells, inside, 0.0).to(tl.float32)
    edge, end = tl.load(starts + node), tl.load(starts + node + 1)
    key_gradient, value_gradient = tl.zeros((LANES,), tl.float32), tl.zeros((LANES,), tl.float32)
    while edge < end:
        block = edge + tl.arange(0, EDGES)
        present = block < end
        rows = tl.load(targets + block, present, 0)
        query = _rows(queries, rows, present, head, HEADS, WIDTH, LANES)
        upstream = _rows(mixed_gradients, rows, present, head, HEADS, WIDTH, LANES)
        log_sum = tl.load(log_sums + rows * HEADS + head, present, 0.0)
        baseline = tl.load(baselines + rows * HEADS + head, present, 0.0)
        weights = tl.exp(tl.where(present, tl.sum(query * key[None, :], 1) - log_sum, float("-inf")))
        gains = tl.sum(upstream * value[None, :], 1)
        key_gradient += tl.sum((weights * (gains - baseline))[:, None] * query, 0)
        value_gradient += tl.sum(weights[:, None] * upstream, 0)
        edge += EDGES
    tl.store(key_gradients + cells, key_gradient, inside)
    tl.store(value_gradients + cells, value_gradient, inside)
