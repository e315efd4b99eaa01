"""A response's graph, with the attention that a model pays along each edge."""

from typing import Any

import networkx as nx
import torch

from hetermpc.graphs.examples import Example
from hetermpc.graphs.export import to_networkx
from hetermpc.model import Model
from hetermpc.nn.graph_layer import GraphLayer
from hetermpc.variants.graph import Graph


def attention_graph(model: Model, example: Example) -> nx.MultiDiGraph | None:
    """An edge's `attention` is the mean over layers and heads, so a node's incoming edges add up to one.

    A variant without a graph has none.
    """
    network = model.network
    if not isinstance(network, Graph):
        return None
    weights: list[torch.Tensor] = []

    def record(layer: GraphLayer, arguments: tuple[Any, ...]) -> None:
        weights.append(layer.weights(*arguments))

    hooks = [layer.register_forward_pre_hook(record) for layer in network.graph.layers]
    try:
        with model.inference():
            network.graph_states(model.hardware.move(network.inputs([example])))
    finally:
        for hook in hooks:
            hook.remove()
    attention = torch.stack(weights).mean((0, 2)).tolist() if weights else None
    return to_networkx(network.as_graph(example), model.config.latent_relations, attention)


def graph_record(model: Model, example: Example) -> dict[str, Any] | None:
    """In NetworkX's node-link form: `networkx.node_link_graph(record, edges="edges")` reads it."""
    graph = attention_graph(model, example)
    return None if graph is None else nx.node_link_data(graph, edges="edges")
