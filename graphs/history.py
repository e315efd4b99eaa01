"""What a speaker said before a response, outside its conversation."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hetermpc.data_loaders.records import SPLITS

_ELSEWHERE = -1  # in place of a conversation's first row
_SHORTEST = 12  # characters; "ok" and "thanks" say nothing of a person
_SEARCHED = 2000  # of a speaker's latest messages, which bounds the work where one thread holds most of them


class History:
    """Drawn from training conversations and from asides. No held-out conversation is ever anyone's history."""

    def __init__(self, messages: pa.Table, asides: pa.Table) -> None:
        self.texts = pa.chunked_array([*messages["text"].chunks, *asides["text"].chunks], pa.large_string())

        def joined(own: str, other: str | None = None) -> pa.ChunkedArray:
            return pa.chunked_array([*messages[own].chunks, *asides[other or own].chunks], messages[own].type)

        speakers = joined("speaker").unify_dictionaries().combine_chunks()
        times = joined("timestamp").to_numpy()
        splits = pc.index_in(joined("conversation_split", "split").cast(pa.string()), pa.array(SPLITS))
        self.splits = splits.fill_null(-1).to_numpy()
        self.conversations = np.concatenate([messages["first_row"].to_numpy(), np.full(len(asides), _ELSEWHERE)])
        usable = ~np.isnan(times) & ((self.splits == 0) | (self.conversations == _ELSEWHERE))
        rows = np.flatnonzero(usable & (pc.utf8_length(self.texts).to_numpy() >= _SHORTEST))
        codes = speakers.indices.to_numpy()
        self.rows = rows[np.lexsort((times[rows], codes[rows]))]
        self.times, self.codes = times[self.rows], codes[self.rows]
        self.code_of = {name: code for code, name in enumerate(speakers.dictionary.to_pylist())}

    def before(self, response: Mapping[str, Any], count: int, topic: str = "") -> tuple[str, ...]:
        """The speaker's latest messages, latest first. `response` is a row of the store; undated, it has none."""
        if response["timestamp"] is None:
            return ()
        code = self.code_of[response["speaker"]]
        start, end = np.searchsorted(self.codes, np.array([code, code + 1], self.codes.dtype))
        end = start + np.searchsorted(self.times[start:end], response["timestamp"])  # strictly earlier
        rows = self.rows[max(start, end - _SEARCHED) : end]
        allowed = (self.splits[rows] == 0) | (self.splits[rows] == SPLITS.index(response["split"]))
        chosen = rows[allowed & (self.conversations[rows] != response["first_row"])][::-1][:count]
        return tuple(dict.fromkeys(self.texts[row].as_py() for row in chosen))
