"""A batch's graph, the text that each node starts from, and what each response attends to."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import groupby
from typing import NamedTuple

import numpy as np
from torch import Tensor

from hetermpc.backbones.tokenizer import Tokens
from hetermpc.graphs.build import BatchedGraph, build_graph
from hetermpc.graphs.dgl_import import DGLGraph
from hetermpc.graphs.examples import Example
from hetermpc.graphs.schema import DISCLOSURE, INTERLOCUTOR, JUDGEMENT, PERSONA, UTTERANCE, Schema
from hetermpc.models.batch import DistinctTexts, Source, indices
from hetermpc.models.parents import Candidates
from hetermpc.models.persona_index import UNSEEN, PersonaIndex
from hetermpc.models.persona_words import in_words
from hetermpc.models.roles import (
    DISCLOSURE_TEXT_ROLES,
    HISTORY_ROLES,
    Roles,
    message_roles,
    node_roles,
    persona_text_roles,
)
from hetermpc.models.shared_keys import Layout, Link
from hetermpc.nn.graph_attention import Edges
from hetermpc.nn.packing import Copies, Sequences
from hetermpc.settings.training import TrainConfig

_GROUP = 8  # responses that share a row of cross-attention; each pays for the keys of the others
_JUDGEMENT_TOKENS = 24  # a label and a title


class TextBlock(NamedTuple):
    """Texts that the encoder takes in one pass."""

    texts: Sequences
    trains_encoder: bool  # without gradients, a text costs a third as much


@dataclass
class GraphInputs:
    graph: DGLGraph
    edges: Edges
    blocks: list[TextBlock]  # all S texts, in order
    node_texts: dict[str, Tensor]  # by node type, the text that each node starts from; S means none
    persona_rows: Tensor  # [personas, most attributes + 1] of the persona table
    interlocutor_order: Tensor
    messages: Tensor  # the utterance nodes that have text
    responses: Tensor  # [R] the others
    attended_tokens: int  # the decoder attends to this many of the encoder's states, from the first
    copies: Copies | None  # in interleaved fusion, each response's own copy of what it attends to
    candidates: Candidates | None


class _Use(IntEnum):
    """What a text is for. In this order, attended texts come first, and those that train the encoder lie together."""

    ATTENDED_FROZEN = 0
    ATTENDED = 1
    POOLED = 2
    POOLED_FROZEN = 3

    @property
    def trains_encoder(self) -> bool:
        return self in (_Use.ATTENDED, _Use.POOLED)


class _NodeText(NamedTuple):
    """The text that a node starts from."""

    node_type: str
    node: int
    response: int
    tokens: Tokens
    use: _Use
    roles: Roles | None = None  # of its tokens, if the decoder attends to them
    row: int | None = None  # keeps apart two messages with the same words, which differ in their roles


@dataclass
class GraphBatcher:
    """Turns examples into the tensors that `GraphEncoder` takes."""

    config: TrainConfig
    schema: Schema
    personas: PersonaIndex
    sentence: Callable[..., Tokens]  # tokenises a text, up to a limit or else `max_tokens`

    def __call__(self, examples: Sequence[Example], message_tokens: Sequence[Tokens]) -> tuple[Source, GraphInputs]:
        """`message_tokens` follows the examples' contexts, end to end."""
        built = build_graph(examples, self.schema)
        node_texts = [
            *self._message_texts(examples, built, message_tokens),  # first, as interleaved fusion expects
            *self._disclosure_texts(examples, built),
            *self._persona_texts(examples, built),
            *self._judgement_texts(built),
        ]
        texts, blocks, text_numbers = _pack(node_texts)

        # The decoder attends to items: first the tokens of some texts, and then every node.
        links = [
            Link(text.response, number, text.roles)
            for text, number in zip(node_texts, text_numbers, strict=True)
            if text.roles
        ]
        text_lengths = texts.lengths[: 1 + max(link.item for link in links)]
        copies = None
        if self.config.fusion == "interleaved":  # the graph changes the tokens, so responses no longer share them
            copies = Copies.of(texts, [link.item for link in links])
            links = [link._replace(item=item) for item, link in enumerate(links)]
            text_lengths = copies.texts.lengths
        node_links = self._node_links(examples, built, first_item=len(text_lengths))
        item_sizes = np.concatenate([text_lengths.numpy(), np.ones(len(node_links), np.int64)])
        layout = Layout.of(links + node_links, item_sizes, group_size=1 if copies else _GROUP)

        text_of_node = {kind: [len(texts.lengths)] * len(nodes) for kind, nodes in built.nodes.items()}
        for text, number in zip(node_texts, text_numbers, strict=True):
            text_of_node[text.node_type][text.node] = number
        inputs = GraphInputs(
            graph=built.graph,
            edges=Edges.of(built.graph, self.schema),
            blocks=blocks,
            node_texts={kind: indices(numbers) for kind, numbers in text_of_node.items()},
            persona_rows=_padded([self.personas.rows(persona) for _, persona in built.nodes[PERSONA]]),
            interlocutor_order=built.graph.nodes[INTERLOCUTOR].data["order"],
            messages=indices([text.node for text in node_texts if text.node_type == UTTERANCE]),
            responses=indices(np.cumsum([len(example.turns) for example in examples]) - 1),
            attended_tokens=int(text_lengths.sum()),
            copies=copies,
            candidates=Candidates.of(examples, self.config.context) if self.config.predicts_parents else None,
        )
        return Source(texts, layout), inputs

    def _message_texts(
        self, examples: Sequence[Example], built: BatchedGraph, message_tokens: Sequence[Tokens]
    ) -> list[_NodeText]:
        messages = [
            (node, owner, turn)
            for node, (owner, turn) in enumerate(built.nodes[UTTERANCE])
            if turn is not examples[owner].response
        ]
        return [
            _NodeText(UTTERANCE, node, owner, tokens, _Use.ATTENDED, message_roles(examples[owner], turn), turn.row)
            for (node, owner, turn), tokens in zip(messages, message_tokens, strict=True)
        ]

    def _disclosure_texts(self, examples: Sequence[Example], built: BatchedGraph) -> Iterator[_NodeText]:
        for node, (owner, text) in enumerate(built.nodes[DISCLOSURE]):
            if text in examples[owner].history:
                tokens = self.sentence(text, self.config.history_tokens)
                yield _NodeText(DISCLOSURE, node, owner, tokens, _Use.ATTENDED_FROZEN, HISTORY_ROLES)
            elif self.config.persona_words:
                yield _NodeText(DISCLOSURE, node, owner, self.sentence(text), _Use.ATTENDED, DISCLOSURE_TEXT_ROLES)
            else:
                yield _NodeText(DISCLOSURE, node, owner, self.sentence(text), _Use.POOLED)

    def _persona_texts(self, examples: Sequence[Example], built: BatchedGraph) -> Iterator[_NodeText]:
        for node, (owner, persona) in enumerate(built.nodes[PERSONA]):
            if self.config.persona_words:
                roles = persona_text_roles(examples[owner], persona)
                use = _Use.ATTENDED if roles else _Use.POOLED_FROZEN
                yield _NodeText(PERSONA, node, owner, self.sentence(in_words(persona)), use, roles)
            elif persona.text:
                yield _NodeText(PERSONA, node, owner, self.sentence(persona.text), _Use.POOLED)

    def _judgement_texts(self, built: BatchedGraph) -> Iterator[_NodeText]:
        for node, (owner, judgement) in enumerate(built.nodes.get(JUDGEMENT, [])):
            tokens = self.sentence(judgement.shown(), _JUDGEMENT_TOKENS)
            yield _NodeText(JUDGEMENT, node, owner, tokens, _Use.POOLED_FROZEN)

    def _node_links(self, examples: Sequence[Example], built: BatchedGraph, first_item: int) -> list[Link]:
        """Each response attends to the nodes of its own graph."""
        links: list[Link] = []
        for kind in self.schema.node_types:
            for owner, content in built.nodes[kind]:
                links.append(Link(owner, first_item + len(links), node_roles(examples[owner], kind, content)))
        return links


def _pack(node_texts: Sequence[_NodeText]) -> tuple[Sequences, list[TextBlock], list[int]]:
    """The distinct texts, the same in blocks, and the number of each node's text among them."""
    distinct = DistinctTexts()
    blocks = []
    by_use = sorted(node_texts, key=lambda text: text.use)
    for trains_encoder, block_texts in groupby(by_use, key=lambda text: text.use.trains_encoder):
        start = len(distinct.index)
        for text in block_texts:
            distinct.add(text.tokens, (text.use, text.row))
        blocks.append(TextBlock(distinct.pack(slice(start, None)), trains_encoder))
    numbers = [distinct.add(text.tokens, (text.use, text.row)) for text in node_texts]
    texts = blocks[0].texts if len(blocks) == 1 else distinct.pack()
    return texts, blocks, numbers


def _padded(rows: list[list[int]]) -> Tensor:
    width = max(map(len, rows), default=1)
    return indices([row + [UNSEEN] * (width - len(row)) for row in rows]).view(len(rows), width)
