"""Which next tokens are allowed, and which one sampling takes."""

import math
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from hetermpc.backbones.tokenizer import Tokens
from hetermpc.graphs.examples import Example
from hetermpc.settings.decoding import Decoding

_LIKELY_TOKENS = 1024  # a nucleus usually lies within these, which spares sorting the whole vocabulary


@dataclass
class Rules:
    decoding: Decoding
    end: int
    unspeakable: Tensor  # token ids
    copyable: Sequence[Mapping[Tokens, list[int]]] = ()  # for each response, from `continuations`

    def forbid(self, scores: Tensor, histories: Sequence[Sequence[int]], responses: Iterable[int] = ()) -> Tensor:
        """Set forbidden tokens' [rows, V] scores to minus infinity, in place. All histories have one length."""
        scores.index_fill_(1, self.unspeakable, -math.inf)
        if len(histories[0]) < self.decoding.min_new_tokens:
            scores[:, self.end] = -math.inf
        banned = []
        if size := self.decoding.no_repeat_ngram:
            banned += [
                (row, history[start + size - 1])
                for row, history in enumerate(histories)
                for start in range(len(history) - size + 1)
                if history[start : start + size - 1] == history[len(history) - size + 1 :]
            ]
        if size := self.decoding.no_copy_ngram:
            banned += [
                (row, token)
                for row, (history, response) in enumerate(zip(histories, responses, strict=True))
                for token in self.copyable[response].get(tuple(history[max(0, len(history) - size + 1) :]), ())
            ]
        if banned:
            rows, tokens = zip(*banned, strict=True)
            scores[list(rows), list(tokens)] = -math.inf
        return scores


def continuations(texts: Iterable[Tokens], size: int) -> dict[Tokens, list[int]]:
    """For each run of `size` - 1 tokens in the texts, the tokens that follow it."""
    found: dict[Tokens, list[int]] = {}
    for tokens in texts:
        for end in range(size - 1, len(tokens)):
            found.setdefault(tokens[end - size + 1 : end], []).append(tokens[end])
    return found


def sampling_weights(logits: Tensor, decoding: Decoding) -> tuple[Tensor, Tensor]:
    """Unnormalised weights of the likeliest tokens, and those tokens. Top-k applies first, then top-p."""
    vocabulary, top_p = logits.shape[1], 1.0 if decoding.top_p is None else decoding.top_p
    logits = logits / decoding.temperature
    if decoding.top_k:
        best, tokens = logits.topk(min(decoding.top_k, vocabulary))
        weights = best.softmax(1)
    else:
        everything = logits.softmax(1)
        weights, tokens = everything.topk(min(_LIKELY_TOKENS, vocabulary))
        if weights.sum(1).min() < top_p:
            weights, tokens = everything.sort(descending=True, stable=True)
    outside = weights.cumsum(1) - weights >= top_p
    outside[:, 0] = False
    return weights.masked_fill(outside, 0), tokens


def sample(logits: Tensor, decoding: Decoding, draws: Tensor) -> Tensor:
    """One token a row, from the row's own uniform draw, so that its sample does not depend on the batch."""
    weights, tokens = sampling_weights(logits, decoding)
    running = weights.cumsum(1)
    return tokens.gather(1, torch.searchsorted(running, draws[:, None] * running[:, -1:]))[:, 0]


def sampling_draws(examples: Sequence[Example], decoding: Decoding) -> Tensor:
    """[R, max_new_tokens] uniform draws from the seed and the message alone, so persona swaps meet the same luck."""
    keys = [zlib.crc32(f"{example.conversation_id}/{example.response.id}".encode()) for example in examples]
    draws = [np.random.default_rng([decoding.seed, key]).random(decoding.max_new_tokens, np.float32) for key in keys]
    return torch.from_numpy(np.stack(draws))
