"""Examples to one DGL heterograph, with a separate component for each response."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from hetermpc.data_loaders.errors import InputError
from hetermpc.graphs.dgl_import import DGLGraph, heterograph
from hetermpc.graphs.examples import Example, Turn
from hetermpc.graphs.schema import (
    BUILT_IN,
    DISCLOSURE,
    INTERLOCUTOR,
    JUDGEMENT,
    PERSONA,
    UTTERANCE,
    Relation,
    Schema,
    edge_finder,
    new_schema,
)

NO_MESSAGE = -1


@dataclass
class BatchedGraph:
    graph: DGLGraph
    schema: Schema
    # By node type, for each node: the index of its example, and its Turn, speaker, Persona, sentence or Judgement.
    nodes: dict[str, list[tuple[int, Any]]]


def build_graph(examples: Sequence[Example], schema: Schema | None = None) -> BatchedGraph:
    """Equal to `dgl.batch` of the examples' own graphs, and far quicker. It has the schema's relations and no others.

    By default those are the built-in ones of the examples' task.
    Utterances are in speaking order, the response last. Their `message` is a row of the store, or -1 for
    the response. Interlocutors carry their `order` of speaking.
    """
    schema = schema or new_schema(judgements=any(example.labels for example in examples))
    builder = _Builder(schema)
    for example in examples:
        builder.add(example)
    edges = {tuple(relation): tuple(map(_long, builder.edges[relation.name])) for relation in schema.relations}
    graph = heterograph(edges, num_nodes_dict={kind: len(nodes) for kind, nodes in builder.nodes.items()})
    graph.set_batch_num_nodes({kind: _sizes(builder.node_ends[kind]) for kind in schema.node_types})
    graph.set_batch_num_edges(
        {tuple(relation): _sizes(builder.edge_ends[relation.name]) for relation in schema.relations}
    )
    graph.nodes[UTTERANCE].data["message"] = _long(
        [NO_MESSAGE if turn is examples[owner].response else turn.row for owner, turn in builder.nodes[UTTERANCE]]
    )
    people = _sizes(builder.node_ends[INTERLOCUTOR]).tolist()
    graph.nodes[INTERLOCUTOR].data["order"] = _long([order for count in people for order in range(count)])
    return BatchedGraph(graph, schema, builder.nodes)


class _Builder:
    def __init__(self, schema: Schema) -> None:
        self.nodes: dict[str, list[tuple[int, Any]]] = {kind: [] for kind in schema.node_types}
        self.edges: dict[str, tuple[list[int], list[int]]] = {name: ([], []) for _, name, _ in schema.relations}
        self.custom_relations = [relation for relation in schema.relations if relation not in BUILT_IN]
        # Where each example's nodes and edges end.
        self.node_ends = {kind: [0] for kind in self.nodes}
        self.edge_ends = {name: [0] for name in self.edges}
        self.owner = 0  # the index of the example being added
        self.numbers: dict[tuple[str, Hashable], int] = {}  # of its nodes

    def add(self, example: Example) -> None:
        self.numbers = {}
        for turn in example.turns:
            self._node(INTERLOCUTOR, turn.speaker)
        for turn in example.turns:
            self._add_turn(turn, example)
        author = self._node(INTERLOCUTOR, example.response.speaker)
        for sentence in dict.fromkeys((*example.disclosures, *example.history)):
            disclosure = self._node(DISCLOSURE, sentence)
            self._edge("disclose", author, disclosure)
            self._edge("disclosed-by", disclosure, author)
        if JUDGEMENT in self.nodes:
            self._add_judgements(example, author)
        for relation in self.custom_relations:
            self._add_custom_edges(relation, example)
        for kind, nodes in self.nodes.items():
            self.node_ends[kind].append(len(nodes))
        for name, (sources, _) in self.edges.items():
            self.edge_ends[name].append(len(sources))
        self.owner += 1

    def _add_turn(self, turn: Turn, example: Example) -> None:
        utterance = self._node(UTTERANCE, turn)

        def link(other: int, inward: str, outward: str) -> None:
            self._edge(inward, other, utterance)
            if turn is not example.response:  # the response only listens
                self._edge(outward, utterance, other)

        if (UTTERANCE, turn.parent) in self.numbers:
            link(self.numbers[UTTERANCE, turn.parent], "replied-by", "reply")
        link(self._node(INTERLOCUTOR, turn.speaker), "speak", "spoken-by")
        if turn.addressee is not None:
            link(self._node(INTERLOCUTOR, turn.addressee), "addressed-by", "address")
        if turn.persona:
            link(self._node(PERSONA, turn.persona), "spk-persona-to-utt", "utt-to-spk-persona")
        if turn.addressee_persona:
            link(self._node(PERSONA, turn.addressee_persona), "adr-persona-to-utt", "utt-to-adr-persona")
        if "latent-reply" in self.edges:
            for earlier in example.context:
                if earlier.row < turn.row and earlier.row != turn.parent:
                    link(self._node(UTTERANCE, earlier), "latent-replied-by", "latent-reply")
            for person in dict.fromkeys(other.speaker for other in example.turns):
                if person not in (turn.speaker, turn.addressee):
                    link(self._node(INTERLOCUTOR, person), "latent-addressed-by", "latent-address")

    def _add_judgements(self, example: Example, author: int) -> None:
        response = self._node(UTTERANCE, example.response)
        for judgement in example.judgements:
            node = len(self.nodes[JUDGEMENT])  # a verdict that was given twice counts twice
            self.nodes[JUDGEMENT].append((self.owner, judgement))
            self._edge("judge", author, node)
            self._edge("judged-by", node, author)
            self._edge("precedent", node, response)

    def _add_custom_edges(self, relation: Relation, example: Example) -> None:
        def number(kind: str, content: Any) -> int:
            if _key(kind, content) not in self.numbers:
                raise InputError(
                    f"Relation {relation.name!r} gave {content!r:.80}, which is no {kind} in the graph of response "
                    f"{example.response.id!r}. Give only parts of the example that it was handed."
                )
            return self.numbers[_key(kind, content)]

        # The response's Turn has no text, so this is all that a user's function could learn the answer from.
        blind = replace(example, reference="", verdict=None, earlier=())
        for source, target in edge_finder(relation)(blind):
            self._edge(relation.name, number(relation.source, source), number(relation.target, target))

    def _node(self, kind: str, content: Any) -> int:
        """The number of this example's node with this content, which is added if it is new."""
        number = self.numbers.setdefault(_key(kind, content), len(self.nodes[kind]))
        if number == len(self.nodes[kind]):
            self.nodes[kind].append((self.owner, content))
        return number

    def _edge(self, relation: str, source: int, target: int) -> None:
        if relation in self.edges:  # a run that was saved before a relation existed has no weights for it
            sources, targets = self.edges[relation]
            sources.append(source)
            targets.append(target)


def _key(kind: str, content: Any) -> tuple[str, Hashable]:
    return kind, content.row if isinstance(content, Turn) else content


def _long(values: list[int]) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.long)


def _sizes(ends: list[int]) -> torch.Tensor:
    return _long(ends).diff()
