"""Examples to index tensors. Each distinct text is listed once, however many responses read it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hetermpc.graphs.batching import STRETCH
from hetermpc.graphs.build import build_graph
from hetermpc.graphs.dgl_import import DGLGraph
from hetermpc.graphs.examples import Example
from hetermpc.graphs.schema import DISCLOSURE, INTERLOCUTOR, NODE_TYPES, PERSONA, UTTERANCE
from hetermpc.models.layout import Layout, Link
from hetermpc.models.persona_index import UNSEEN, PersonaIndex
from hetermpc.models.prompts import Prompt, Prompter
from hetermpc.models.roles import NO_ROLES, node_roles, text_roles
from hetermpc.models.tokenizer import Tokens
from hetermpc.nn.packing import Grid, Sequences


@dataclass
class Nodes:
    """The batched graph, and where its nodes start from. A text index of S, one past the last, means no text."""

    graph: DGLGraph
    utterance_texts: Tensor
    persona_texts: Tensor
    disclosure_texts: Tensor
    persona_rows: Tensor  # [personas, most attributes + 1] of the persona table
    interlocutor_order: Tensor
    messages: Tensor  # the utterance nodes that have text
    responses: Tensor  # [R] the others
    # For interleaved fusion, each response's own copy of its messages, and the token that each token copies.
    copies: Sequences | None = None
    copied_tokens: Tensor | None = None


@dataclass
class Inputs:
    """All that the model reads before the responses."""

    texts: Sequences
    nodes: Nodes | None
    layout: Layout
    prefixes: list[Tokens]


@dataclass
class Targets:
    """The gold responses, for teacher forcing."""

    tokens: Sequences  # each prefix, then its response but for the last token
    queries: Grid  # of those tokens in cross-attention
    scored: Tensor  # which of them predict a response token
    labels: Tensor


class _Texts:
    def __init__(self) -> None:
        self.index: dict[tuple[Hashable, Tokens], int] = {}

    def add(self, tokens: Tokens, identity: Hashable = None) -> int:
        """`identity` keeps apart two messages with the same words, which differ in their roles."""
        return self.index.setdefault((identity, tokens), len(self.index))

    def pack(self) -> Sequences:
        return Sequences.of([tokens for _, tokens in self.index])


def make_inputs(examples: Sequence[Example], prompter: Prompter, personas: PersonaIndex) -> Inputs:
    prompts = [prompter.prompt(example) for example in examples]
    prefixes = [prompt.prefix for prompt in prompts]
    if prompter.config.variant != "flat":
        views = [prompter.graph_view(example) for example in examples]
        return Inputs(*_graph_inputs(views, prompts, prompter, personas), prefixes)
    texts = Sequences.of([prompt.sources[0] for prompt in prompts])
    links = [Link(index, index, NO_ROLES) for index in range(len(examples))]
    return Inputs(texts, None, Layout.of(links, texts.lengths.numpy(), group_size=1), prefixes)


def _graph_inputs(
    examples: list[Example], prompts: list[Prompt], prompter: Prompter, personas: PersonaIndex
) -> tuple[Sequences, Nodes, Layout]:
    built, distinct = build_graph(examples), _Texts()
    message_tokens = [tokens for prompt in prompts for tokens in prompt.sources]
    utterances = built.nodes[UTTERANCE]
    is_response = np.array([turn is examples[owner].response for owner, turn in utterances])
    messages = [utterances[node] for node in np.flatnonzero(~is_response)]
    message_texts = [distinct.add(tokens, turn.row) for tokens, (_, turn) in zip(message_tokens, messages, strict=True)]
    persona_texts = [distinct.add(prompter.sentence(p.text)) if p.text else None for _, p in built.nodes[PERSONA]]
    disclosure_texts = [distinct.add(prompter.sentence(text)) for _, text in built.nodes[DISCLOSURE]]
    texts = distinct.pack()
    no_text = len(texts.lengths)
    utterance_texts = np.full(len(utterances), no_text)
    utterance_texts[~is_response] = message_texts
    nodes = Nodes(
        graph=built.graph,
        utterance_texts=_long(utterance_texts),
        persona_texts=_long([no_text if text is None else text for text in persona_texts]),
        disclosure_texts=_long(disclosure_texts),
        persona_rows=_padded([personas.rows(persona) for _, persona in built.nodes[PERSONA]]),
        interlocutor_order=built.graph.nodes[INTERLOCUTOR].data["order"],
        messages=_long(np.flatnonzero(~is_response)),
        responses=_long(np.flatnonzero(is_response)),
    )
    read, read_texts, group_size = texts, message_texts, STRETCH
    if prompter.config.fusion == "interleaved":  # the graph changes the tokens, so responses no longer share them
        nodes.copies = read = Sequences.of(message_tokens)
        nodes.copied_tokens = texts.starts[_long(message_texts)][read.owners] + read.positions
        read_texts, group_size = list(range(len(messages))), 1

    # The decoder reads the texts' tokens, and then the nodes of each type.
    links = [
        Link(owner, text, text_roles(examples[owner], turn))
        for text, (owner, turn) in zip(read_texts, messages, strict=True)
    ]
    all_nodes = [(kind, *node) for kind in NODE_TYPES for node in built.nodes[kind]]
    links += [
        Link(owner, item, node_roles(examples[owner], kind, content))
        for item, (kind, owner, content) in enumerate(all_nodes, len(read.lengths))
    ]
    sizes = np.concatenate([read.lengths.numpy(), np.ones(len(all_nodes), dtype=np.int64)])
    return texts, nodes, Layout.of(links, sizes, group_size)


def make_targets(examples: Sequence[Example], inputs: Inputs, prompter: Prompter) -> Targets:
    pairs = [(prefix, prompter.target(example)) for prefix, example in zip(inputs.prefixes, examples, strict=True)]
    tokens = Sequences.of([prefix + target[:-1] for prefix, target in pairs])
    last_of_prefix = _long([len(prefix) - 1 for prefix, _ in pairs])
    return Targets(
        tokens=tokens,
        queries=inputs.layout.queries(tokens.owners.numpy()),
        scored=torch.nonzero(tokens.positions >= last_of_prefix[tokens.owners])[:, 0],
        labels=_long([token for _, target in pairs for token in target]),
    )


def _long(values: Any) -> Tensor:
    return torch.as_tensor(values, dtype=torch.long)


def _padded(rows: list[list[int]]) -> Tensor:
    width = max(map(len, rows), default=1)
    return _long([row + [UNSEEN] * (width - len(row)) for row in rows]).view(len(rows), width)
