"""Examples as index tensors. Each distinct text is listed once, however many responses read it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from hetermpc.backbones.tokenizer import Tokens
from hetermpc.models.roles import NO_ROLES
from hetermpc.models.shared_keys import Layout, Link
from hetermpc.nn.packing import Grid, Sequences


def indices(values: Any) -> Tensor:
    return torch.as_tensor(values, dtype=torch.long)


class DistinctTexts:
    def __init__(self) -> None:
        self.index: dict[tuple[Hashable, Tokens], int] = {}

    def add(self, tokens: Tokens, identity: Hashable = None) -> int:
        """`identity` keeps apart two messages with the same words, which differ in their roles."""
        return self.index.setdefault((identity, tokens), len(self.index))

    def pack(self, part: slice = slice(None)) -> Sequences:
        return Sequences.of([tokens for _, tokens in self.index][part])


@dataclass
class Source:
    """Texts to encode, and which of the resulting states each response attends to."""

    texts: Sequences
    layout: Layout

    @classmethod
    def of(cls, sequences: Sequence[Tokens], identities: Sequence[Hashable] | None = None) -> "Source":
        """One sequence for each response."""
        distinct = DistinctTexts()
        pairs = enumerate(zip(sequences, identities or [None] * len(sequences), strict=True))
        links = [Link(response, distinct.add(*pair), NO_ROLES) for response, pair in pairs]
        texts = distinct.pack()
        return cls(texts, Layout.of(links, texts.lengths.numpy(), group_size=1))


@dataclass
class Inputs:
    """All that a network reads before the responses."""

    sources: list[Source]  # one for each cross-attention, all grouping the responses alike
    prefixes: list[Tokens]  # for the decoder, never scored
    extra: Any = None  # the variant's own

    def queries(self, response_of_token: Tensor) -> Grid:
        return self.sources[0].layout.queries(response_of_token.numpy())


@dataclass
class Targets:
    """The responses to score, for teacher forcing."""

    tokens: Sequences  # each prefix, then its response but for the last token
    queries: Grid  # of those tokens in cross-attention
    scored: Tensor  # which of them predict a response token
    labels: Tensor

    @classmethod
    def of(cls, targets: Sequence[Tokens], inputs: Inputs) -> "Targets":
        tokens = Sequences.of([prefix + target[:-1] for prefix, target in zip(inputs.prefixes, targets, strict=True)])
        last_of_prefix = indices([len(prefix) - 1 for prefix in inputs.prefixes])
        return cls(
            tokens=tokens,
            queries=inputs.queries(tokens.owners),
            scored=torch.nonzero(tokens.positions >= last_of_prefix[tokens.owners])[:, 0],
            labels=indices([token for target in targets for token in target]),
        )
