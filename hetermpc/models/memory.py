"""The encoder's output as the decoder reads it: projected once, for all tokens, beams and responses."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from torch import Tensor
from torch.nn import functional

from hetermpc.backbones.transformer import MiddleSublayer, Stack
from hetermpc.models.shared_keys import Layout
from hetermpc.nn.attention import Attention, AttentionMask, KeysValues
from hetermpc.nn.packing import Grid, lookup


@dataclass
class Memory:
    keys_values: list[KeysValues]  # for each attention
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
        keys_values = []
        for attention in attentions:
            keys = attention.by_head(lookup(attention.key(states), layout.keys))  # [G, H, K, C]
            values = attention.by_head(lookup(attention.value(states), layout.keys))
            keys_values.append(KeysValues(keys.contiguous(), values.contiguous()))
        return cls(keys_values, list(biases))

    def attention_arguments(self, responses: Tensor, queries: Grid) -> Iterator[tuple[KeysValues, AttentionMask]]:
        """The arguments of each attention, for tokens that belong to these [N] responses."""
        owners = queries.pad(responses)  # padding borrows the first response's mask, so its softmax is not empty
        for keys_values, bias in zip(self.keys_values, self.biases, strict=True):
            yield keys_values, AttentionMask(queries, lookup(bias, owners).transpose(1, 2))

    def cross_sublayers(self, decoder: Stack, responses: Tensor, queries: Grid) -> Iterator[MiddleSublayer]:
        for block, (keys_values, mask) in zip(
            decoder.layers(), self.attention_arguments(responses, queries), strict=True
        ):
            yield partial(block.cross_attend, keys_values=keys_values, mask=mask)

    def key_counts(self) -> Tensor:
        """[R] how many keys each response sees."""
        return self.biases[0][:, 0].isfinite().sum(1)
