"""A batch's graph, where each node starts from, and what each response attends to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from hetermpc.graphs.batching import STRETCH
from hetermpc.graphs.build import build_graph
from hetermpc.graphs.dgl_import import DGLGraph
from hetermpc.graphs.examples import Example
from hetermpc.graphs.schema import DISCLOSURE, INTERLOCUTOR, NODE_TYPES, PERSONA, UTTERANCE
from hetermpc.models.batch import DistinctTexts, Source, indices
from hetermpc.models.layout import Layout, Link
from hetermpc.models.persona_index import UNSEEN, PersonaIndex
from hetermpc.models.roles import node_roles, text_roles
from hetermpc.models.tokenizer import Tokens
from hetermpc.nn.packing import Copies


@dataclass
class Nodes:
    """A text index of S, one past the last, means no text."""

    graph: DGLGraph
    utterance_texts: Tensor
    persona_texts: Tensor
    disclosure_texts: Tensor
    persona_rows: Tensor  # [personas, most attributes + 1] of the persona table
    interlocutor_order: Tensor
    messages: Tensor  # the utterance nodes that have text
    responses: Tensor  # [R] the others
    message_tokens: int = 0  # how many of the encoder's states the decoder reads
    copies: Copies | None = None  # in interleaved fusion, each response's own copy of its messages


def graph_inputs(
    examples: Sequence[Example],
    message_tokens: Sequence[Tokens],
    sentence: Callable[[str], Tokens],
    personas: PersonaIndex,
    interleaved: bool,
) -> tuple[Source, Nodes]:
    """`message_tokens` follows the examples' contexts, end to end. `sentence` tokenises any other text."""
    built, distinct = build_graph(examples), DistinctTexts()
    utterances = built.nodes[UTTERANCE]
    is_response = np.array([turn is examples[owner].response for owner, turn in utterances])
    messages = [utterances[node] for node in np.flatnonzero(~is_response)]
    message_texts = [distinct.add(tokens, turn.row) for tokens, (_, turn) in zip(message_tokens, messages, strict=True)]
    persona_texts = [distinct.add(sentence(found.text)) if found.text else None for _, found in built.nodes[PERSONA]]
    disclosure_texts = [distinct.add(sentence(text)) for _, text in built.nodes[DISCLOSURE]]
    texts = distinct.pack()
    no_text = len(texts.lengths)
    utterance_texts = np.full(len(utterances), no_text)
    utterance_texts[~is_response] = message_texts
    nodes = Nodes(
        graph=built.graph,
        utterance_texts=indices(utterance_texts),
        persona_texts=indices([no_text if text is None else text for text in persona_texts]),
        disclosure_texts=indices(disclosure_texts),
        persona_rows=_padded([personas.rows(persona) for _, persona in built.nodes[PERSONA]]),
        interlocutor_order=built.graph.nodes[INTERLOCUTOR].data["order"],
        messages=indices(np.flatnonzero(~is_response)),
        responses=indices(np.flatnonzero(is_response)),
    )
    # The decoder reads the messages' tokens, which come first among the texts, and then the nodes of each type.
    lengths, group_size = texts.lengths[: max(message_texts) + 1], STRETCH
    if interleaved:  # the graph changes the tokens, so responses no longer share them
        nodes.copies = Copies.of(texts, message_texts)
        lengths, message_texts, group_size = nodes.copies.texts.lengths, list(range(len(messages))), 1
    links = [
        Link(owner, text, text_roles(examples[owner], turn))
        for text, (owner, turn) in zip(message_texts, messages, strict=True)
    ]
    all_nodes = [(kind, *node) for kind in NODE_TYPES for node in built.nodes[kind]]
    links += [
        Link(owner, item, node_roles(examples[owner], kind, content))
        for item, (kind, owner, content) in enumerate(all_nodes, len(lengths))
    ]
    nodes.message_tokens = int(lengths.sum())
    sizes = np.concatenate([lengths.numpy(), np.ones(len(all_nodes), dtype=np.int64)])
    return Source(texts, Layout.of(links, sizes, group_size)), nodes


def _padded(rows: list[list[int]]) -> Tensor:
    width = max(map(len, rows), default=1)
    return indices([row + [UNSEEN] * (width - len(row)) for row in rows]).view(len(rows), width)
