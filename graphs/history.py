"""What a speaker said before a response, outside its conversation."""

import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hetermpc.data_loaders.records import SPLITS

# The last is how runs of formats 1 and 2 chose, with pasted answers left in.
RELEVANT, LATEST, LATEST_WITH_REPEATS = "relevant", "latest", "latest-with-repeats"

_TRAIN = SPLITS.index("train")
_ELSEWHERE = -1  # in place of a conversation's first row
_SHORTEST = 12  # characters; "ok" and "thanks" say nothing of a person
_RANKED = 400  # of a speaker's latest messages, among which the relevant ones are sought
_WORD = re.compile(r"\w+")
_PASSAGE = 8  # words in a row; people seldom repeat as many unless they paste
_PASTED_SHARE = 0.5  # of a message's passages that its speaker has used before
_BM25_K1, _BM25_B = 1.2, 0.75
# The latest message gets this score for nothing, and the fifth latest half of it. Relevance alone was better than
# recency on the validation split of a forum, but worse on those of a chat and a courtroom.
_RECENCY_SCORE, _RECENCY_HALF = 6.0, 4


class History:
    """Drawn from training conversations and from unlinked messages. No held-out conversation is anyone's history."""

    def __init__(self, messages: pa.Table, unlinked: pa.Table) -> None:
        def joined(name: str, unlinked_name: str | None = None) -> pa.ChunkedArray:
            chunks = [*messages[name].chunks, *unlinked[unlinked_name or name].chunks]
            return pa.chunked_array(chunks, messages[name].type)

        self.texts = joined("text")
        self.times = joined("timestamp").to_numpy()
        splits = pc.index_in(joined("conversation_split", "split").cast(pa.string()), pa.array(SPLITS))
        self.splits = splits.fill_null(-1).to_numpy()
        self.conversations = np.concatenate([messages["first_row"].to_numpy(), np.full(len(unlinked), _ELSEWHERE)])

        speakers = joined("speaker").unify_dictionaries().combine_chunks()
        codes = speakers.indices.to_numpy()
        rows = np.flatnonzero(~np.isnan(self.times) & (pc.utf8_length(self.texts).to_numpy() >= _SHORTEST))
        self.rows = rows[np.lexsort((self.times[rows], codes[rows]))]  # by speaker, then by time
        self.starts = np.searchsorted(codes[self.rows], np.arange(len(speakers.dictionary) + 1))
        self.code_of = {name: code for code, name in enumerate(speakers.dictionary.to_pylist())}
        self._pasts: dict[tuple[str, str, bool], _Past] = {}

    def before(
        self, response: Mapping[str, Any], count: int, topic: str = "", choice: str = RELEVANT
    ) -> tuple[str, ...]:
        """The speaker's strictly earlier messages, best first. Without a `topic`, that is latest first.

        `response` is a row of the store, of which only the speaker, time, split and conversation are read.
        An undated one has no history. `topic` is text from its context.
        """
        if response["timestamp"] is None or response["speaker"] not in self.code_of:
            return ()
        past = self._past(response["speaker"], response["split"], choice == LATEST_WITH_REPEATS)
        earlier = np.searchsorted(past.times, response["timestamp"])
        places = np.flatnonzero(past.conversations[:earlier] != response["first_row"])[::-1]
        if choice == RELEVANT and len(places) > 1:
            places = places[: max(count, _RANKED)]
            recency = _RECENCY_SCORE * _RECENCY_HALF / (_RECENCY_HALF + np.arange(len(places)))
            places = places[np.argsort(-(past.relevance(topic, places) + recency), kind="stable")]
        return tuple(dict.fromkeys(past.texts[place] for place in places[:count].tolist()))

    def _past(self, speaker: str, split: str, keep_repeats: bool) -> "_Past":
        """Made once for each speaker and split. Held-out text thus never decides what a training example reads."""
        key = (speaker, split, keep_repeats)
        if key not in self._pasts:
            code = self.code_of[speaker]
            rows = self.rows[self.starts[code] : self.starts[code + 1]]
            rows = rows[(self.splits[rows] == _TRAIN) | (self.splits[rows] == SPLITS.index(split))]
            texts = np.array([self.texts[row].as_py() for row in rows.tolist()], dtype=object)
            usable = (self.splits[rows] == _TRAIN) | (self.conversations[rows] == _ELSEWHERE)
            if not keep_repeats:
                usable &= ~_repeated(texts.tolist())
            rows = rows[usable]
            self._pasts[key] = _Past(texts[usable].tolist(), self.times[rows], self.conversations[rows])
        return self._pasts[key]


@dataclass
class _Past:
    """The messages of one speaker that may serve as history, oldest first."""

    texts: list[str]
    times: np.ndarray
    conversations: np.ndarray

    @cached_property
    def _index(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct words of each message, end to end, and where each message's begin."""
        words = list(map(_word_codes, self.texts))
        return np.concatenate(words), np.cumsum([0, *map(len, words)])

    def relevance(self, topic: str, places: np.ndarray) -> np.ndarray:
        """BM25 of the messages at these descending places. Words are weighed within them, so nothing later counts."""
        words, starts = self._index
        first, last = starts[places[-1]], starts[places[0] + 1]
        matches = first + np.flatnonzero(np.isin(words[first:last], _word_codes(topic), kind="sort"))
        owners = np.searchsorted(starts, matches, "right") - 1
        is_candidate = np.zeros(len(self.texts), bool)
        is_candidate[places] = True
        matches, owners = matches[is_candidate[owners]], owners[is_candidate[owners]]

        _, word_of_match, frequencies = np.unique(words[matches], return_inverse=True, return_counts=True)
        rarity = np.log((len(places) + 1) / (frequencies + 0.5))
        scores = np.bincount(owners, rarity[word_of_match], minlength=len(self.texts))[places]
        lengths = starts[places + 1] - starts[places]
        return scores / (1 + _BM25_K1 * (1 - _BM25_B + _BM25_B * lengths / max(lengths.mean(), 1)))


def _word_codes(text: str) -> np.ndarray:
    """A number for each distinct word, the same in every process."""
    return np.array(sorted(zlib.crc32(word.encode()) for word in set(_WORD.findall(text.lower()))), np.uint32)


def _repeated(texts: Sequence[str]) -> np.ndarray:
    """Which of one speaker's messages, oldest first, hold something that the speaker pasted, earlier or later.

    They are history for no response at all, so no response's own words choose what it reads.
    """
    passages = list(map(_passages, texts))
    used: set[int] = set()
    pasted: set[int] = set()
    for own in passages:
        again = own & used
        if len(again) >= _PASTED_SHARE * len(own):
            pasted |= again
        used |= own
    return np.array([not pasted.isdisjoint(own) for own in passages], bool)


def _passages(text: str) -> set[int]:
    """Hashes of each run of words, whatever their case and punctuation. A short text is one passage."""
    words = tuple(_WORD.findall(text.lower())) or (text,)
    return {hash(words[start : start + _PASSAGE]) for start in range(max(1, len(words) - _PASSAGE + 1))}
