"""Examples to one DGL heterograph, with a separate component for each response."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from hetermpc.graphs.dgl_import import DGLGraph, heterograph
from hetermpc.graphs.examples import Example
from hetermpc.graphs.schema import DISCLOSURE, INTERLOCUTOR, LATENT_RELATIONS, NODE_TYPES, PERSONA, RELATIONS, UTTERANCE

NO_MESSAGE = -1


@dataclass
class BatchedGraph:
    graph: DGLGraph
    # By node type, for each node: the index of its example, and its Turn, speaker, Persona or sentence.
    nodes: dict[str, list[tuple[int, Any]]]


class _Builder:
    def __init__(self, latent: bool) -> None:
        self.latent, self.relations = latent, (*RELATIONS, *LATENT_RELATIONS) if latent else RELATIONS
        self.nodes: dict[str, list[tuple[int, Any]]] = {kind: [] for kind in NODE_TYPES}
        self.edges: dict[str, tuple[list[int], list[int]]] = {relation.name: ([], []) for relation in self.relations}
        self.order: list[int] = []  # of each interlocutor within its example
        self.counts: list[dict[str, int]] = []  # of each example's nodes and edges

    def add(self, example: Example) -> None:
        before = self._sizes()
        known: dict[tuple[str, Hashable], int] = {}

        def node(kind: str, key: Hashable, content: object = None) -> int:
            if (kind, key) not in known:
                known[kind, key] = len(self.nodes[kind])
                self.nodes[kind].append((len(self.counts), content or key))
            return known[kind, key]

        def link(other: int, into: str, utterance: int, out_of: str) -> None:
            self._edge(into, other, utterance)
            if turn is not example.response:  # the response only listens
                self._edge(out_of, utterance, other)

        for turn in example.turns:
            node(INTERLOCUTOR, turn.speaker)
        for turn in example.turns:
            utterance = node(UTTERANCE, turn.row, turn)
            if (UTTERANCE, turn.parent) in known:
                link(known[UTTERANCE, turn.parent], "replied-by", utterance, "reply")
            link(node(INTERLOCUTOR, turn.speaker), "speak", utterance, "spoken-by")
            if turn.addressee is not None:
                link(node(INTERLOCUTOR, turn.addressee), "addressed-by", utterance, "address")
            if turn.persona:
                link(node(PERSONA, turn.persona), "spk-persona-to-utt", utterance, "utt-to-spk-persona")
            if turn.addressee_persona:
                link(node(PERSONA, turn.addressee_persona), "adr-persona-to-utt", utterance, "utt-to-adr-persona")
            if self.latent:
                for earlier in example.context:
                    if earlier.row < turn.row and earlier.row != turn.parent:
                        link(known[UTTERANCE, earlier.row], "latent-replied-by", utterance, "latent-reply")
                for person in dict.fromkeys(other.speaker for other in example.turns):
                    if person not in (turn.speaker, turn.addressee):
                        link(node(INTERLOCUTOR, person), "latent-addressed-by", utterance, "latent-address")
        author = node(INTERLOCUTOR, example.response.speaker)
        for sentence in dict.fromkeys((*example.disclosures, *example.history)):
            self._edge("disclose", author, node(DISCLOSURE, sentence))
            self._edge("disclosed-by", node(DISCLOSURE, sentence), author)
        self.counts.append({name: size - before[name] for name, size in self._sizes().items()})
        self.order += range(self.counts[-1][INTERLOCUTOR])

    def _edge(self, relation: str, source: int, target: int) -> None:
        self.edges[relation][0].append(source)
        self.edges[relation][1].append(target)

    def _sizes(self) -> dict[str, int]:
        edges = {name: len(sources) for name, (sources, _) in self.edges.items()}
        return edges | {kind: len(nodes) for kind, nodes in self.nodes.items()}


def build_graph(examples: Sequence[Example], latent: bool = False) -> BatchedGraph:
    """Equal to `dgl.batch` of the examples' own graphs, and far quicker.

    Utterances are in speaking order, the response last. Their `message` is a row of the store, or -1 for
    the response. Interlocutors carry their `order` of speaking.
    """
    builder = _Builder(latent)
    for example in examples:
        builder.add(example)
    graph = heterograph(
        {tuple(relation): tuple(map(_long, builder.edges[relation.name])) for relation in builder.relations},
        num_nodes_dict={kind: len(nodes) for kind, nodes in builder.nodes.items()},
    )
    graph.set_batch_num_nodes({kind: _long([count[kind] for count in builder.counts]) for kind in NODE_TYPES})
    graph.set_batch_num_edges(
        {tuple(relation): _long([count[relation.name] for count in builder.counts]) for relation in builder.relations}
    )
    graph.nodes[UTTERANCE].data["message"] = _long(
        [NO_MESSAGE if turn is examples[owner].response else turn.row for owner, turn in builder.nodes[UTTERANCE]]
    )
    graph.nodes[INTERLOCUTOR].data["order"] = _long(builder.order)
    return BatchedGraph(graph, builder.nodes)


def _long(values: list[int]) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.long)
