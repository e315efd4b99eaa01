"""Which next tokens are allowed."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from torch import Tensor

from hetermpc.backbones.tokenizer import Tokens
from hetermpc.settings.decoding import Decoding


@dataclass
class Rules:
    decoding: Decoding
    end: int
    unspeakable: Tensor  # token ids
    copyable: Sequence[Mapping[Tokens, list[int]]] = ()  # for each response, from `continuations`
    openings: Sequence[Tokens] = ()  # for each response, the tokens that it must begin with

    def forbid(self, scores: Tensor, histories: Sequence[Sequence[int]], responses: Iterable[int]) -> Tensor:
        """Set forbidden tokens' [rows, V] scores to minus infinity, in place. All histories have one length."""
        step = len(histories[0])
        scores.index_fill_(1, self.unspeakable, -math.inf)
        if step < self.decoding.min_new_tokens:
            scores[:, self.end] = -math.inf
        banned = []
        forced = []
        for row, (history, response) in enumerate(zip(histories, responses, strict=True)):
            if self.openings and step < len(self.openings[response]):
                forced.append((row, self.openings[response][step]))
            else:
                banned += [(row, token) for token in (*self._repeats(history), *self._copies(history, response))]
        if banned:
            rows, tokens = map(list, zip(*banned, strict=True))
            scores[rows, tokens] = -math.inf
        if forced:
            rows, tokens = map(list, zip(*forced, strict=True))
            scores[rows] = -math.inf
            scores[rows, tokens] = 0
        return scores

    def _repeats(self, history: Sequence[int]) -> Iterator[int]:
        """The tokens that would complete a run that the response already holds."""
        if size := self.decoding.no_repeat_ngram:
            tail = history[len(history) - size + 1 :]
            for start in range(len(history) - size + 1):
                if history[start : start + size - 1] == tail:
                    yield history[start + size - 1]

    def _copies(self, history: Sequence[int], response: int) -> Sequence[int]:
        """The tokens that would complete a run of an earlier message."""
        size = self.decoding.no_copy_ngram
        tail = tuple(history[max(0, len(history) - size + 1) :])
        return self.copyable[response].get(tail, ()) if size else ()


def continuations(texts: Iterable[Tokens], size: int) -> dict[Tokens, list[int]]:
    """For each run of `size` - 1 tokens in the texts, the tokens that follow it."""
    followers: dict[Tokens, list[int]] = {}
    for tokens in texts:
        for end in range(size - 1, len(tokens)):
            followers.setdefault(tokens[end - size + 1 : end], []).append(tokens[end])
    return followers
