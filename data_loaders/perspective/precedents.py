"""Which of an author's other verdicts a model may read, and in which order."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese, where each character is a term
_TERM = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_TAGS = re.compile(r"^(?:(?:repost|reposted|update|aitah?|wibtah?) )+| (?:repost|reposted|update)$")
_COMPARED_CHARACTERS = 2000  # of a situation
_LONGEST_WORD = 8
_SEARCHED = 500  # of an author's latest verdicts, which bounds the work for each example


def situation_key(situation: str) -> str:
    """The same for two postings of one situation, whatever their case, spacing, punctuation and tags."""
    return _TAGS.sub("", " ".join(_TERM.findall(situation.casefold()))) or situation


def most_similar(situation: str, others: Sequence[str], count: int) -> list[int]:
    """The indices of the `count` others that share most words with the situation. Ties keep their order."""
    own = word_weights(situation)

    def cosine(index: int) -> float:
        other = word_weights(others[index])
        return math.fsum(own[word] * other[word] for word in own.keys() & other.keys())

    return sorted(range(len(others)), key=cosine, reverse=True)[:count]


@lru_cache(maxsize=2**12)
def word_weights(situation: str) -> dict[str, float]:
    """A unit vector. A longer word is usually a rarer one, so it weighs more, and no corpus has to be counted."""
    words = _TERM.findall(situation[:_COMPARED_CHARACTERS].casefold())
    weights = {word: min(len(word), _LONGEST_WORD) for word in words}
    norm = math.hypot(*weights.values())
    return {word: weight / norm for word, weight in weights.items()}


class Precedents:
    """The training split's verdicts, by author. No held-out verdict is ever given to it.

    The arguments have one entry for each verdict; an undated one has the time NaN.
    """

    def __init__(
        self, authors: Sequence[str], situations: Sequence[str], labels: Sequence[str], times: np.ndarray
    ) -> None:
        self.situations, self.labels, self.times = situations, labels, times
        self.keys = {situation: situation_key(situation) for situation in set(situations)}
        by_author: dict[str, list[int]] = {}
        for index in np.argsort(-times, kind="stable").tolist():  # latest first, and undated last
            by_author.setdefault(authors[index], []).append(index)
        self.by_author = {author: np.array(indices) for author, indices in by_author.items()}

    def before(self, author: str, situation: str, time: float | None, count: int) -> list[tuple[str, str]]:
        """The author's earlier (situation, label) pairs on other situations, most similar first.

        Where either of two verdicts has no date, each counts as earlier than the other.
        """
        if author not in self.by_author:
            return []
        indices = self.by_author[author]
        if time is not None:
            indices = indices[~(self.times[indices] >= time)]
        key = self.keys.get(situation) or situation_key(situation)
        earlier = [index for index in indices[:_SEARCHED].tolist() if self.keys[self.situations[index]] != key]
        chosen = most_similar(situation, [self.situations[index] for index in earlier], count)
        return [(self.situations[earlier[place]], self.labels[earlier[place]]) for place in chosen]
