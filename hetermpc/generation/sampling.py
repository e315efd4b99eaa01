"""Drawing the next token."""

import zlib
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from hetermpc.graphs.examples import Example
from hetermpc.settings.decoding import Decoding

_LIKELY_TOKENS = 1024  # a nucleus usually lies within these, which spares sorting the whole vocabulary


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
    """[R, max_new_tokens] uniform draws. They depend on neither the batch nor the persona, so swaps share them."""
    generators = [np.random.default_rng([decoding.seed, _place_key(example)]) for example in examples]
    return torch.from_numpy(np.stack([rng.random(decoding.max_new_tokens, np.float32) for rng in generators]))


def _place_key(example: Example) -> int:
    """Typed conversations all have the same ids, so the texts and the speaker count too."""
    texts = [turn.text for turn in example.context]
    place = [example.conversation_id, example.response.id, example.response.speaker, *texts]
    return zlib.crc32("\n".join(place).encode(errors="replace"))
