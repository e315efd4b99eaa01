"""A batch's graph, where each node starts from, and what each response attends to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from hetermpc.backbones.tokenizer import Tokens
from hetermpc.graphs.build import build_graph
from hetermpc.graphs.dgl_import import DGLGraph
from hetermpc.graphs.examples import Example
from hetermpc.graphs.schema import DISCLOSURE, INTERLOCUTOR, PERSONA, UTTERANCE, Schema
from hetermpc.models.batch import DistinctTexts, Source, indices
from hetermpc.models.layout import Layout, Link
from hetermpc.models.parents import Candidates
from hetermpc.models.persona_index import UNSEEN, PersonaIndex
from hetermpc.models.roles import HISTORY_ROLES, node_roles, text_roles
from hetermpc.nn.graph_attention import Edges
from hetermpc.nn.packing import Copies, Sequences
from hetermpc.settings.training import TrainConfig

_GROUP = 8  # responses that share a row of cross-attention; each pays for the keys of the others
_HISTORY_TOKENS = 24  # enough to show a manner of writing


@dataclass
class Nodes:
    """A text index of S, one past the last, means no text."""

    graph: DGLGraph
    parts: list[Sequences]  # the texts; in two parts if the first is history
    edges: Edges
    utterance_texts: Tensor
    persona_texts: Tensor
    disclosure_texts: Tensor
    persona_rows: Tensor  # [personas, most attributes + 1] of the persona table
    interlocutor_order: Tensor
    messages: Tensor  # the utterance nodes that have text
    responses: Tensor  # [R] the others
    read_tokens: int  # how many of the encoder's states the decoder reads
    copies: Copies | None  # in interleaved fusion, each response's own copy of what it reads
    candidates: Candidates | None


def graph_inputs(
    examples: Sequence[Example],
    message_tokens: Sequence[Tokens],
    sentence: Callable[[str, int | None], Tokens],
    personas: PersonaIndex,
    config: TrainConfig,
    schema: Schema,
) -> tuple[Source, Nodes]:
    """`message_tokens` follows the examples' contexts, end to end. `sentence` tokenises any other text."""
    built, distinct = build_graph(examples, schema), DistinctTexts()
    nodes = [(kind, *node) for kind in schema.node_types for node in built.nodes[kind]]
    # The decoder reads the tokens of history and of messages, which come first among the texts, and then every node.
    history = {
        node: Link(owner, distinct.add(sentence(content, _HISTORY_TOKENS), DISCLOSURE), HISTORY_ROLES)
        for node, (kind, owner, content) in enumerate(nodes)
        if kind == DISCLOSURE and content in examples[owner].history
    }
    history_texts = len(distinct.index)
    messages = [
        (node, owner, turn)
        for node, (owner, turn) in enumerate(built.nodes[UTTERANCE])
        if turn is not examples[owner].response
    ]
    read = {
        node: Link(owner, distinct.add(tokens, turn.row), text_roles(examples[owner], turn))
        for (node, owner, turn), tokens in zip(messages, message_tokens, strict=True)
    } | history
    read_texts, text_of = len(distinct.index), {node: link.item for node, link in read.items()}
    for node, (kind, _, content) in enumerate(nodes):
        if node not in read and (text := content if kind == DISCLOSURE else kind == PERSONA and content.text):
            text_of[node] = distinct.add(sentence(text, None))
    texts = distinct.pack()
    node_texts = indices([text_of.get(node, len(texts.lengths)) for node in range(len(nodes))])
    by_kind = dict(
        zip(schema.node_types, node_texts.split([len(built.nodes[kind]) for kind in schema.node_types]), strict=True)
    )

    links, lengths, group_size, copies = list(read.values()), texts.lengths[:read_texts], _GROUP, None
    if config.fusion == "interleaved":  # the graph changes the tokens, so responses no longer share them
        copies = Copies.of(texts, [link.item for link in links])
        links, lengths, group_size = (
            [link._replace(item=item) for item, link in enumerate(links)],
            copies.texts.lengths,
            1,
        )
    links += [
        Link(owner, item, node_roles(examples[owner], kind, content))
        for item, (kind, owner, content) in enumerate(nodes, len(lengths))
    ]
    sizes = np.concatenate([lengths.numpy(), np.ones(len(nodes), dtype=np.int64)])
    utterances = range(len(built.nodes[UTTERANCE]))
    return Source(texts, Layout.of(links, sizes, group_size)), Nodes(
        graph=built.graph,
        parts=[distinct.pack(part) for part in (slice(history_texts), slice(history_texts, None))]
        if history
        else [texts],
        edges=Edges.of(built.graph, schema),
        utterance_texts=by_kind[UTTERANCE],
        persona_texts=by_kind[PERSONA],
        disclosure_texts=by_kind[DISCLOSURE],
        persona_rows=_padded([personas.rows(persona) for _, persona in built.nodes[PERSONA]]),
        interlocutor_order=built.graph.nodes[INTERLOCUTOR].data["order"],
        messages=indices([node for node in utterances if node in read]),
        responses=indices([node for node in utterances if node not in read]),
        read_tokens=int(lengths.sum()),
        copies=copies,
        candidates=Candidates.of(examples, config.context) if config.predicts_parents else None,
    )


def _padded(rows: list[list[int]]) -> Tensor:
    width = max(map(len, rows), default=1)
    return indices([row + [UNSEEN] * (width - len(row)) for row in rows]).view(len(rows), width)
