"""The graph store: conversations as memory-mapped Arrow tables, from which graphs are cut on demand.

It holds text and links, not tokens, so one store serves every backbone and window size.
"""

import hashlib
import io
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike
from hetermpc.data_loaders.records import SPLITS, Corpus
from hetermpc.graphs.columns import tables_of
from hetermpc.graphs.history import History
from hetermpc.graphs.split import Split
from hetermpc.graphs.store_folder import read_store, write_store, write_table


class GraphStore(Mapping[str, Split]):
    """`store["train"]`, `store["valid"]` and `store["test"]` are sequences of DGL graphs."""

    def __init__(self, tables: dict[str, pa.Table], manifest: dict[str, Any], path: Path | None = None) -> None:
        self.tables = tables
        self.messages = tables["messages"]
        self.manifest = manifest
        self.path = path
        self.parents = self.messages["parent"].to_numpy()
        self.first_rows = self.messages["first_row"].to_numpy()

    @classmethod
    def from_corpus(cls, corpus: Corpus) -> "GraphStore":
        tables = tables_of(corpus)
        examples = Counter(tables["messages"]["split"].to_pylist())
        summary = {
            "conversations": len(corpus.conversations),
            "utterances": len(tables["messages"]),
            "speakers": len(tables["messages"]["speaker"].unique()),
            "examples": {split: examples[split] for split in SPLITS},
            "disclosures": len(tables["disclosures"]),
            "skipped": dict(+corpus.tally.skipped),
            "noted": dict(+corpus.tally.noted),
        }
        if corpus.task == "perspective":
            summary["verdicts"] = dict(Counter(tables["messages"]["verdict"].drop_null().to_pylist()))
        digest = _Digest()
        for table in tables.values():
            write_table(table, pa.PythonFile(digest, "w"))
        return cls(tables, {"task": corpus.task, "fingerprint": digest.hash.hexdigest()[:16], "summary": summary})

    @classmethod
    def open(cls, folder: PathLike) -> "GraphStore":
        return cls(*read_store(Path(folder)), Path(folder))

    def save(self, folder: PathLike) -> "GraphStore":
        """Write the store and return it memory-mapped. An old store there stays whole until the new one is."""
        write_store(Path(folder), self.tables, self.manifest)
        return GraphStore.open(folder)

    @property
    def summary(self) -> dict[str, Any]:
        """Counts of conversations, utterances, speakers, examples by split, and records skipped or noted."""
        return self.manifest["summary"]

    @property
    def fingerprint(self) -> str:
        return self.manifest["fingerprint"]

    @property
    def task(self) -> str:
        return self.manifest["task"]

    def disclosures(self, speaker: str, split: str, count: int, before: float | None = None) -> tuple[str, ...]:
        """The speaker's best-ranked auxiliary texts, leaving out any that is dated at or after `before`."""
        if speaker not in self._disclosure_spans:
            return ()
        own = self.tables["disclosures"].slice(*self._disclosure_spans[speaker])
        order = np.argsort(own[f"{split}_rank"].to_numpy())
        if before is not None:
            order = order[~(own["timestamp"].to_numpy()[order] >= before)]  # an undated text is NaN, and stays
        return tuple(own["text"].take(order[:count]).to_pylist())

    @cached_property
    def _disclosure_spans(self) -> dict[str, tuple[int, int]]:
        speakers = self.tables["disclosures"]["speaker"].combine_chunks()
        codes, starts, counts = np.unique(speakers.indices.to_numpy(), return_index=True, return_counts=True)
        spans = zip(starts.tolist(), counts.tolist(), strict=True)
        return dict(zip(speakers.dictionary.take(codes).to_pylist(), spans, strict=True))

    @cached_property
    def history(self) -> History:
        return History(self.messages, self.tables["asides"])

    def held_out(self) -> Split:
        """The split that training saw least of."""
        return next(split for name in reversed(SPLITS) if len(split := self[name]))

    def conversation_rows(self, name: str) -> np.ndarray:
        rows = self.rows_where("conversation_id", name)
        if not len(rows):
            ids = ", ".join(self.messages["conversation_id"].unique()[:10].to_pylist())
            raise InputError(f"{self.path or 'The graph store'}: no conversation {name!r}. The first ones are {ids}.")
        return rows

    def conversation(self, name: str) -> Split:
        """The examples of one conversation, whatever their split."""
        rows = self.conversation_rows(name)
        return Split(self, name, rows[self.messages["split"].take(rows).is_valid().to_numpy()])

    def rows_where(self, column: str, value: str) -> np.ndarray:
        return np.flatnonzero(pc.equal(self.messages[column], value).fill_null(False).to_numpy())

    def __getitem__(self, split: str) -> Split:
        if split not in SPLITS:
            raise KeyError(f"no split {split!r}; the splits are {', '.join(SPLITS)}")
        return Split(self, split, self.rows_where("split", split))

    def __iter__(self) -> Iterator[str]:
        return iter(SPLITS)

    def __len__(self) -> int:
        return len(SPLITS)

    def __repr__(self) -> str:
        return f"GraphStore({self.path or 'in memory'}, examples={self.summary['examples']})"


class _Digest(io.RawIOBase):
    """A file that hashes what is written to it, and keeps none of it."""

    def __init__(self) -> None:
        self.hash = hashlib.sha256()

    def write(self, content: Any) -> int:
        self.hash.update(content)
        return len(content)

    def writable(self) -> bool:
        return True
