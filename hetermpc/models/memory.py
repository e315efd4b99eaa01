"""The encoder's output as the decoder reads it: projected once, for all tokens, beams and responses."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from torch import Tensor
from torch.nn import functional

from hetermpc.backbones.transformer import Reader, Stack
from hetermpc.models.layout import Layout
from hetermpc.nn.attention import Attention, AttentionMask, KeysValues
from hetermpc.nn.packing import Grid, lookup


@dataclass
class Memory:
    seen: list[KeysValues]  # for each attention
    biases: list[Tensor]  # [R, H or 1, K]
    steering: Tensor | None = None  # [R, D] for the decoder's output
    side_loss: Tensor | None = None  # of anything else that the encoder learns

    @classmethod
    def of(
        cls, states: Tensor, layout: Layout, attentions: Sequence[Attention], link_biases: Tensor | None = None
    ) -> "Memory":
        """`link_biases` is [links, attentions, H]; without it, a link only makes its keys visible."""
        if link_biases is None:
            link_biases = states.new_zeros(len(layout.roles), len(attentions), 1)
        link_biases = functional.pad(link_biases, (0, 0, 0, 0, 0, 1), value=-math.inf)
        biases = lookup(link_biases, layout.links).permute(2, 0, 3, 1).contiguous()
        seen = [
            KeysValues(*(one.by_head(lookup(part(states), layout.keys)).contiguous() for part in (one.key, one.value)))
            for one in attentions
        ]
        return cls(seen, list(biases))

    def views(self, responses: Tensor, queries: Grid) -> Iterator[tuple[KeysValues, AttentionMask]]:
        """The arguments of each attention, for tokens that belong to these [N] responses."""
        owners = queries.pad(responses)  # padding borrows the first response's view, so its softmax is not empty
        for seen, bias in zip(self.seen, self.biases, strict=True):
            yield seen, AttentionMask(queries, lookup(bias, owners).transpose(1, 2))

    def readers(self, decoder: Stack, responses: Tensor, queries: Grid) -> Iterator[Reader]:
        for block, (seen, view) in zip(decoder.layers(), self.views(responses, queries), strict=True):
            yield partial(block.read, seen=seen, view=view)

    def key_counts(self) -> Tensor:
        """[R] how many keys each response sees."""
        return self.biases[0][:, 0].isfinite().sum(1)
