"""One response's graph with its texts, for NetworkX and for any program that reads GraphML."""

import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

import networkx as nx

from hetermpc.data_loaders.io.files import PathLike
from hetermpc.data_loaders.io.writing import write_text
from hetermpc.graphs.build import build_graph
from hetermpc.graphs.examples import Example
from hetermpc.graphs.schema import JUDGEMENT, PERSONA, UTTERANCE, Schema

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def to_networkx(
    example: Example, schema: Schema | None = None, attention: Sequence[float] | None = None
) -> nx.MultiDiGraph:
    """Nodes are called `type:number`, as numbered in the DGL graph. `attention` follows its edges, by relation."""
    built = build_graph([example], schema)
    graph: nx.MultiDiGraph = nx.MultiDiGraph(conversation_id=example.conversation_id)
    for kind, nodes in built.nodes.items():
        for number, (_, content) in enumerate(nodes):
            graph.add_node(f"{kind}:{number}", type=kind, **_node_attributes(example, kind, content))
    weights, keys = iter(attention or ()), count()  # GraphML wants each edge's id to be its own
    for source_kind, name, target_kind in built.schema.relations:
        for source, target in zip(*(ends.tolist() for ends in built.graph.edges(etype=name)), strict=True):
            about: dict[str, Any] = {"relation": name} | ({} if attention is None else {"attention": next(weights)})
            if name in ("reply", "replied-by"):
                about["inferred"] = built.nodes[UTTERANCE][max(source, target)][1].inferred
            graph.add_edge(f"{source_kind}:{source}", f"{target_kind}:{target}", next(keys), **about)
    return graph


def _node_attributes(example: Example, kind: str, content: Any) -> dict[str, Any]:
    if kind == UTTERANCE:
        is_response = content is example.response
        return {"label": content.text, "message_id": content.id, "speaker": content.speaker, "is_response": is_response}
    if kind == PERSONA:
        return {"label": content.laconic()}
    return {"label": content.shown() if kind == JUDGEMENT else content}


def write_graphml(graph: nx.Graph, path: PathLike) -> None:
    """Control characters, which XML cannot hold, become the replacement character."""
    content = "\n".join(nx.generate_graphml(_as_xml_text(graph)))
    write_text(Path(path), f'<?xml version="1.0" encoding="utf-8"?>\n{content}\n')


def _as_xml_text(graph: nx.Graph) -> nx.Graph:
    graph = graph.copy()
    for about in (graph.graph, *graph.nodes.values()):
        about.update({name: _NOT_XML.sub("\ufffd", text) for name, text in about.items() if isinstance(text, str)})
    return graph
