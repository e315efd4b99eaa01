"""One Transformer that takes the weights of BART, T5, BERT or GPT-2, and runs on packed tokens."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from hetermpc.nn.attention import Attention, AttentionMask, KeysValues
from hetermpc.nn.cache import Cache
from hetermpc.nn.dropout import Dropout
from hetermpc.nn.linear import Linear, converted, linear
from hetermpc.nn.packing import PADDING, Sequences
from hetermpc.nn.tied_embedding import look_up_and_pass_on

MiddleSublayer = Callable[[Tensor], Tensor]  # what a decoder block does between self-attention and feed-forward
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "gelu": functional.gelu,
    "gelu_new": partial(functional.gelu, approximate="tanh"),
    "relu": functional.relu,
    "silu": functional.silu,
}


@dataclass(frozen=True)
class Architecture:
    family: str  # bart, t5, bert or gpt2
    vocabulary: int
    width: int
    heads: int
    head_width: int
    hidden_width: int
    encoder_layers: int
    decoder_layers: int
    activation: str
    epsilon: float
    dropout: float
    attention_dropout: float
    activation_dropout: float
    max_positions: int
    tied_head: bool
    head_bias: bool = False
    gated: bool = False
    embedding_scale: float = 1.0
    head_scale: float = 1.0
    position_buckets: int = 0
    max_distance: int = 0

    @property
    def t5_style(self) -> bool:
        """RMS norm, relative positions, no biases and unscaled attention scores."""
        return self.family == "t5"

    @property
    def norm_first(self) -> bool:
        """Normalise before each sublayer and after the last block, not after each sublayer and the embeddings."""
        return self.family in ("t5", "gpt2")

    def norm(self) -> nn.Module:
        return (nn.RMSNorm if self.t5_style else nn.LayerNorm)(self.width, self.epsilon)

    def attention(self) -> Attention:
        scale = 1.0 if self.t5_style else self.head_width**-0.5
        return Attention(self.width, self.heads, self.head_width, not self.t5_style, scale, self.attention_dropout)


class FeedForward(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.activation, self.dropout = ACTIVATIONS[shape.activation], Dropout(shape.activation_dropout)
        self.up = Linear(shape.width, shape.hidden_width, not shape.t5_style)
        self.gate = Linear(shape.width, shape.hidden_width, bias=False) if shape.gated else None
        self.down = Linear(shape.hidden_width, shape.width, not shape.t5_style)

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.activation(self.up(x))
        if self.gate is not None:
            hidden = hidden * self.gate(x)
        return self.down(self.dropout(hidden))


class Block(nn.Module):
    def __init__(self, shape: Architecture, index: int, is_decoder: bool) -> None:
        super().__init__()
        self.index, self.norm_first, self.dropout = index, shape.norm_first, Dropout(shape.dropout)
        self.recompute = False  # in the backward pass, in place of keeping the activations
        self.attention, self.attention_norm = shape.attention(), shape.norm()
        if is_decoder and shape.encoder_layers:
            self.cross, self.cross_norm = shape.attention(), shape.norm()
        self.feed_forward, self.feed_forward_norm = FeedForward(shape), shape.norm()

    def forward(
        self, x: Tensor, mask: AttentionMask, middle: MiddleSublayer | None = None, cache: Cache | None = None
    ) -> Tensor:
        """[N, D] -> [N, D]"""
        if self.recompute and self.training:
            return checkpoint(self._run, x, mask, middle, cache, use_reentrant=False)
        return self._run(x, mask, middle, cache)

    def _run(self, x: Tensor, mask: AttentionMask, middle: MiddleSublayer | None, cache: Cache | None) -> Tensor:
        def attend_to_self(x: Tensor) -> Tensor:
            keys_values = KeysValues(mask.queries.pad(self.attention.key(x)), mask.queries.pad(self.attention.value(x)))
            return self.attention(x, cache.extend(self.index, keys_values) if cache else keys_values, mask)

        x = self._residual(x, attend_to_self, self.attention_norm)
        if middle:
            x = middle(x)
        return self._residual(x, self.feed_forward, self.feed_forward_norm)

    def cross_attend(self, x: Tensor, keys_values: KeysValues, mask: AttentionMask) -> Tensor:
        """The usual middle sublayer."""
        return self._residual(x, lambda x: self.cross(x, keys_values, mask), self.cross_norm)

    def _residual(self, x: Tensor, sublayer: Callable[[Tensor], Tensor], norm: nn.Module) -> Tensor:
        x = x + self.dropout(sublayer(norm(x) if self.norm_first else x))
        return x if self.norm_first else norm(x)


class Stack(nn.Module):
    """An encoder or a decoder, in steps, so that a caller can work between its blocks."""

    def __init__(self, shape: Architecture, is_decoder: bool) -> None:
        super().__init__()
        self.shape, self.is_decoder, self.dropout = shape, is_decoder, Dropout(shape.dropout)
        table = (shape.position_buckets, shape.heads) if shape.t5_style else (shape.max_positions, shape.width)
        self.positions = nn.Parameter(torch.empty(table))
        self.norm = shape.norm()
        depth = shape.decoder_layers if is_decoder else shape.encoder_layers
        self.blocks = nn.ModuleList(Block(shape, index, is_decoder) for index in range(depth))

    def forward(self, embedded: Tensor, tokens: Sequences) -> Tensor:
        """A whole encoder: [N, D] -> [N, D]"""
        return self.finish(self.run(self.start(embedded, tokens), tokens))

    def start(self, embedded: Tensor, tokens: Sequences) -> Tensor:
        x = embedded if self.shape.t5_style else embedded + functional.embedding(tokens.positions, self.positions)
        return self.dropout(x if self.shape.norm_first else self.norm(x))

    def run(self, x: Tensor, tokens: Sequences, depth: int | None = None) -> Tensor:
        """An encoder's first `depth` blocks, or all of them."""
        mask = self.mask(tokens)
        for block in self.layers()[:depth]:
            x = block(x, mask)
        return x

    def layers(self) -> list[Block]:
        return [block for block in self.blocks if isinstance(block, Block)]

    def cross_attentions(self) -> list[Attention]:
        return [block.cross for block in self.layers()]

    def finish(self, x: Tensor) -> Tensor:
        x = self.norm(x) if self.shape.norm_first else x
        return self.dropout(x) if self.shape.t5_style else x

    def mask(self, tokens: Sequences, cache: Cache | None = None) -> AttentionMask:
        """Each token sees its own sequence; in a decoder, only up to itself."""
        queries = tokens.grid.pad(tokens.positions, PADDING)
        keys = cache.advance(queries) if cache else queries
        distance = keys[:, None, :] - queries[:, :, None]  # [G, Q, K]
        if cache:
            visible = (keys == PADDING)[:, None, :] == (queries == PADDING)[:, :, None]
        else:
            owners = tokens.grid.pad(tokens.owners, PADDING)
            visible = owners[:, None, :] == owners[:, :, None]
        if self.is_decoder:
            visible &= distance <= 0
        if self.shape.t5_style:
            bias = functional.embedding(self._buckets(distance), self.positions).permute(0, 3, 1, 2).contiguous()
        else:
            bias = self.positions.new_zeros(())
        return AttentionMask(tokens.grid, torch.where(visible[:, None], bias, -math.inf))

    def _buckets(self, distance: Tensor) -> Tensor:
        """T5's relative positions: exact when near, logarithmic when far, and two-sided in the encoder."""
        count = self.shape.position_buckets // (1 if self.is_decoder else 2)
        exact, size = count // 2, distance.abs()
        far = torch.log(size.clamp(min=1) / exact) / math.log(self.shape.max_distance / exact) * (count - exact)
        buckets = torch.where(size < exact, size, (exact + far.long()).clamp(max=count - 1))
        return buckets if self.is_decoder else buckets + count * (distance > 0)

    @property
    def last_norm(self) -> nn.Module:
        return self.norm if self.shape.norm_first else self.layers()[-1].feed_forward_norm


class Transformer(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.shape = shape
        self.embedding = nn.Parameter(torch.empty(shape.vocabulary, shape.width))
        if shape.encoder_layers:
            self.encoder = Stack(shape, is_decoder=False)
        self.decoder = Stack(shape, is_decoder=True)
        self.head = None if shape.tied_head else nn.Parameter(torch.empty(shape.vocabulary, shape.width))
        self.head_bias = nn.Parameter(torch.empty(shape.vocabulary)) if shape.head_bias else None
        if shape.family == "bert":
            self.head_transform, self.head_norm = nn.Linear(shape.width, shape.width), shape.norm()
        self._passed_on: list[Tensor] = []  # the embedding table as its last user left it

    @contextmanager
    def one_embedding_gradient(self) -> Iterator[None]:
        """Wraps one forward pass, from the first lookup to the output head."""
        self._passed_on = [self.embedding]
        try:
            yield
        finally:
            self._passed_on = []

    def embed(self, ids: Tensor) -> Tensor:
        if self._passed_on and torch.is_grad_enabled():
            rows, self._passed_on[0] = look_up_and_pass_on(self._passed_on[0], ids)
        else:
            rows = functional.embedding(ids, self.embedding)
        return rows * self.shape.embedding_scale

    def decode(
        self,
        tokens: Sequences,
        middles: Iterable[MiddleSublayer],
        cache: Cache | None = None,
        decoder: Stack | None = None,
    ) -> Tensor:
        """The [N, D] states that the output head reads, from our decoder or a copy of it."""
        decoder = decoder or self.decoder
        x, mask = decoder.start(self.embed(tokens.ids), tokens), decoder.mask(tokens, cache)
        for block, middle in zip(decoder.blocks, middles, strict=True):
            x = block(x, mask, middle, cache)
        x = decoder.finish(x)
        if self.shape.family == "bert":
            x = self.head_norm(ACTIVATIONS[self.shape.activation](self.head_transform(x)))
        return x * self.shape.head_scale

    @property
    def head_weight(self) -> Tensor:
        return (self._passed_on or [self.embedding])[0] if self.head is None else self.head

    def logits(self, states: Tensor) -> Tensor:
        """[N, D] -> [N, V]"""
        return linear(states, converted(self.head_weight), self.head_bias).float()
