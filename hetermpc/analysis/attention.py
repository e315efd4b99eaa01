"""A response's graph, with the attention that a model pays along each edge."""

from typing import Any

import networkx as nx
import torch

from hetermpc.graphs.examples import Example
from hetermpc.graphs.export import to_networkx
from hetermpc.inference.model import Model
from hetermpc.nn.graph_layer import GraphLayer


def attention_graph(model: Model, example: Example) -> nx.MultiDiGraph | None:
    """An edge's `attention` is the mean over layers and heads, so a node's incoming edges add up to one.

    A variant without a graph has none.
    """
    network = model.network
    graph_example = network.as_graph(example)
    if graph_example is None:
        return None
    weights: list[torch.Tensor] = []

    def record(layer: GraphLayer, arguments: tuple[Any, ...]) -> None:
        weights.append(layer.weights(*arguments))

    layers = [module for module in network.modules() if isinstance(module, GraphLayer)]
    hooks = [layer.register_forward_pre_hook(record) for layer in layers]
    try:
        with model.inference():
            network.run_graph(example, model.hardware)
    finally:
        for hook in hooks:
            hook.remove()
    attention = torch.stack(weights).mean((0, 2)).tolist() if weights else None
    return to_networkx(graph_example, network.schema, attention)


def graph_record(model: Model, example: Example) -> dict[str, Any] | None:
    """In NetworkX's node-link form: `networkx.node_link_graph(record, edges="edges")` reads it."""
    graph = attention_graph(model, example)
    return None if graph is None else nx.node_link_data(graph, edges="edges")
