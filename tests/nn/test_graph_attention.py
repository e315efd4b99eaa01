import math
import random

import pytest
import torch
from support import shake

from hetermpc.graphs.dgl_import import heterograph
from hetermpc.graphs.schema import DEFAULT_SCHEMA, NODE_TYPES, RELATIONS
from hetermpc.nn.edge_attention import EdgeIndex, edge_attention
from hetermpc.nn.graph_attention import Edges, GraphAttention
from hetermpc.nn.graph_layer import GraphLayer

WIDTH, HEADS, HEAD_WIDTH = 7, 3, 5


def random_graph(seed, counts=(5, 3, 2, 2), absent=("address",), order=RELATIONS):
    rng, sizes = random.Random(seed), dict(zip(NODE_TYPES, counts, strict=True))
    edges = {}
    for source, name, target in RELATIONS:
        count = 0 if name in absent or not sizes[source] or not sizes[target] else rng.randint(1, 4)
        ends = [[rng.randrange(sizes[kind]) for _ in range(count)] for kind in (source, target)]
        edges[source, name, target] = tuple(torch.tensor(end, dtype=torch.long) for end in ends)
    torch.manual_seed(seed)
    states = {kind: torch.randn(size, WIDTH, requires_grad=True) for kind, size in sizes.items()}
    return heterograph({tuple(relation): edges[relation] for relation in order}, sizes), states


def per_edge_loop(layer, graph, states):
    """PersonaHeterMPC's equations, one edge and one head at a time."""

    def project(part, kind, node, head):
        start = (part * HEADS + head) * HEAD_WIDTH
        linear = layer.project[kind]
        return (linear.weight @ states[kind][node] + linear.bias)[start : start + HEAD_WIDTH]

    def one_head(kind, node, head):
        scores, messages = [], []
        for index, (source_kind, name, target_kind) in enumerate(RELATIONS):
            for source, target in zip(*graph.edges(etype=name), strict=True):
                if (target_kind, target) == (kind, node):
                    key, query = project(1, source_kind, source, head), project(0, kind, node, head)
                    scores.append(key @ layer.attention[index, head] @ query * layer.prior[index, head])
                    messages.append(project(2, source_kind, source, head) @ layer.message[index, head])
        if not scores:
            return torch.zeros(HEAD_WIDTH)
        return (torch.stack(scores) / math.sqrt(HEAD_WIDTH)).softmax(0) @ torch.stack(messages)

    return {
        kind: torch.stack([torch.cat([one_head(kind, node, head) for head in range(HEADS)]) for node in range(len(h))])
        for kind, h in states.items()
    }


@pytest.mark.parametrize("seed", range(4))
def test_values_and_gradients_equal_a_per_edge_loop(seed):
    graph, states = random_graph(seed)
    layer = shake(GraphAttention(DEFAULT_SCHEMA, WIDTH, HEADS, HEAD_WIDTH), 0.3)
    fast, slow = layer(states, Edges.of(graph, DEFAULT_SCHEMA)), per_edge_loop(layer, graph, states)
    torch.testing.assert_close(fast, slow)
    directions = {kind: torch.randn_like(output) for kind, output in fast.items()}
    leaves = [*states.values(), *layer.parameters()]
    gradients = [
        torch.autograd.grad(sum((output[kind] * directions[kind]).sum() for kind in output), leaves)
        for output in (fast, slow)
    ]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_a_layer_follows_the_aggregation_and_compression_equations():
    graph, states = random_graph(0)
    layer = shake(GraphLayer(DEFAULT_SCHEMA, WIDTH, HEADS, HEAD_WIDTH))
    normed = {kind: h / (h.square().mean(1, keepdim=True) + 1e-6).sqrt() for kind, h in states.items()}
    gathered = per_edge_loop(layer.attention, graph, normed)
    for kind, output in layer(states, Edges.of(graph, DEFAULT_SCHEMA)).items():
        updated = layer.feed_forward[kind](gathered[kind]) + states[kind]
        before, after = layer.compress[kind].weight.split(WIDTH, 1)
        torch.testing.assert_close(output, states[kind] @ before.T + updated @ after.T + layer.compress[kind].bias)


def test_a_new_layer_is_the_identity():
    graph, states = random_graph(0)
    torch.testing.assert_close(
        GraphLayer(DEFAULT_SCHEMA, WIDTH, HEADS, HEAD_WIDTH)(states, Edges.of(graph, DEFAULT_SCHEMA)), states
    )


def test_weights_over_all_incoming_edges_sum_to_one_even_for_huge_scores():
    sources, targets = torch.tensor([0, 1, 2, 3, 3]), torch.tensor([0, 0, 0, 2, 2])
    mixed = edge_attention(
        1e3 * torch.randn(3, 2, 4), torch.randn(4, 2, 4), torch.ones(4, 2, 4), EdgeIndex.of(sources, targets, 4, 3)
    )
    torch.testing.assert_close(mixed, torch.tensor([1.0, 0.0, 1.0])[:, None, None].expand(3, 2, 4))


def test_the_order_of_relations_does_not_matter():
    layer = GraphAttention(DEFAULT_SCHEMA, WIDTH, HEADS, HEAD_WIDTH)
    (first, states), (second, _) = random_graph(1), random_graph(1, order=RELATIONS[::-1])
    torch.testing.assert_close(
        layer(states, Edges.of(first, DEFAULT_SCHEMA)), layer(states, Edges.of(second, DEFAULT_SCHEMA))
    )


@pytest.mark.parametrize(
    ("counts", "absent"),
    [
        ((1, 0, 0, 0), [relation.name for relation in RELATIONS]),
        ((3, 2, 2, 2), ["utt-to-spk-persona", "utt-to-adr-persona", "disclose"]),
    ],
    ids=["no edges", "types that only send"],
)
def test_nodes_without_incoming_edges_survive_stacked_layers(counts, absent):
    graph, inputs = random_graph(0, counts, absent)
    states, layer = inputs, shake(GraphLayer(DEFAULT_SCHEMA, WIDTH, HEADS, HEAD_WIDTH))
    for _ in range(2):
        states = layer(states, Edges.of(graph, DEFAULT_SCHEMA))
    assert tuple(len(states[kind]) for kind in NODE_TYPES) == counts
    torch.cat(list(states.values())).square().sum().backward()
    assert all(h.grad.isfinite().all() and h.grad.any() for h in inputs.values() if len(h))


def test_autocast_stays_close_to_float32():
    graph, states = random_graph(0)
    layer, edges = shake(GraphLayer(DEFAULT_SCHEMA, WIDTH, HEADS, HEAD_WIDTH)), Edges.of(graph, DEFAULT_SCHEMA)
    with torch.autocast("cpu", torch.bfloat16):
        low = layer(states, edges)
    torch.testing.assert_close(low, layer(states, edges), atol=0.05, rtol=0.05)
    low["utterance"].sum().backward()
    assert layer.attention.message.grad.isfinite().all()
