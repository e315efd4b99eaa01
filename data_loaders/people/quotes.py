"""Recognising words that were copied from one text into another."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from hetermpc.data_loaders.people.name_forms import HAN, HIRAGANA, KATAKANA, THAI

# Markdown's `>` line, as it is or escaped for HTML, and the `>>>` by which Slack and Discord quote all that follows.
QUOTED_LINE = re.compile(r"^[ \t]*+(?:(?:>|&gt;){3} (?s:.*)|(?:>|&(?:amp;)?gt;).*\n?)", re.MULTILINE)

_SHINGLE_WORDS = 4
_COPIED_SHARE = 0.6  # of a text's shingles; one changed word in a sentence of twenty leaves three quarters
_FEWEST_SHINGLES = 5  # of a text that two people would not both write by chance
_UNSPACED = HAN + HIRAGANA + KATAKANA + THAI
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_ENTITY = re.compile(r"&(?:amp;)?(?:amp|gt|lt|quot|#\d{1,6});")

Shingle = tuple[str, ...]


def words_of(text: str) -> list[str]:
    """In lower case, without punctuation or markup. In a script without spaces, each character counts as a word."""
    return _WORD.findall(_ENTITY.sub(" ", text).lower())


def shingles(words: Sequence[str]) -> set[Shingle]:
    """Every run of four words. A copy keeps most of them through small edits."""
    return set(zip(*(words[offset:] for offset in range(_SHINGLE_WORDS)), strict=False))


def short_phrases(words: Sequence[str]) -> set[Shingle]:
    """Every run of words that is shorter than a shingle."""
    return {tuple(words[start : start + length]) for length in range(1, _SHINGLE_WORDS) for start in range(len(words))}


class CopyIndex:
    """Texts, as their words, indexed so that a message is compared with all of them in one pass over it."""

    def __init__(self, texts: Iterable[Shingle]) -> None:
        self._sizes: list[int] = []
        self._holders: dict[Shingle, list[int]] = {}
        self._short: dict[Shingle, int] = {}  # the texts that have no shingle
        for index, words in enumerate(texts):
            own = shingles(words)
            self._sizes.append(len(own))
            for shingle in own:
                self._holders.setdefault(shingle, []).append(index)
            if not own:
                self._short[words] = index

    def copies(self, message: str, same_author: bool) -> set[int]:
        """The texts that are mostly in the message, or hold most of it. Short ones count only for the same author."""
        words = words_of(message)
        own = shingles(words)
        overlaps = Counter(index for shingle in own for index in self._holders.get(shingle, ()))
        copies = set()
        for index, overlap in overlaps.items():
            shorter = min(len(own), self._sizes[index])
            is_long_copy = shorter >= _FEWEST_SHINGLES and overlap >= _COPIED_SHARE * shorter
            if is_long_copy or (same_author and overlap == shorter):
                copies.add(index)
        if same_author and self._short:
            copies.update(self._short[phrase] for phrase in short_phrases(words) & self._short.keys())
        return copies
