"""The graph store: conversations as memory-mapped Arrow tables, from which graphs are cut on demand.

It holds text and links, not tokens, so one store serves every backbone and window size.
"""

import hashlib
import io
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike
from hetermpc.data_loaders.perspective.verdicts import is_stand_in
from hetermpc.data_loaders.records import SPLITS, Corpus
from hetermpc.graphs.columns import tables_of
from hetermpc.graphs.frames import store_frame
from hetermpc.graphs.split import Split
from hetermpc.graphs.store_folder import read_store, write_store, write_table
from hetermpc.graphs.tables import StoreTables

if TYPE_CHECKING:
    from pandas import DataFrame


class GraphStore(StoreTables, Mapping[str, Split]):
    """`store["train"]`, `store["valid"]` and `store["test"]` are sequences of DGL graphs.

    Example:
        >>> graphs = hetermpc.build_graphs("conversations.csv")
        >>> len(graphs["train"])
    """

    @classmethod
    def from_corpus(cls, corpus: Corpus) -> "GraphStore":
        """The store of a tidy corpus, in memory. `hetermpc.build_graphs` makes one from files."""
        tables = tables_of(corpus)
        messages = tables["messages"]
        speakers = messages["speaker"].unique().to_pylist()
        if corpus.task == "perspective":  # a post or a comment without an author has a stand-in, who is no person
            speakers = [name for name in speakers if not is_stand_in(name)]
        summary = {
            "conversations": len(corpus.conversations),
            "utterances": len(messages),
            "speakers": len(speakers),
            "examples": _examples_by_split(messages),
            "disclosures": len(tables["disclosures"]),
            "skipped": dict(+corpus.tally.skipped),
            "noted": dict(+corpus.tally.noted),
        }
        if corpus.task == "perspective":
            summary["verdicts"] = dict(Counter(messages["verdict"].drop_null().to_pylist()))
        else:
            summary["self_answer_share"] = _self_answer_share(messages)
        return cls(tables, {"task": corpus.task, "fingerprint": _fingerprint(tables), "summary": summary})

    @classmethod
    def open(cls, folder: PathLike) -> "GraphStore":
        """Open a saved store.

        Args:
            folder: Where it was saved.

        Returns:
            The store, memory-mapped.

        Example:
            >>> graphs = hetermpc.GraphStore.open("graphs")
        """
        return cls(*read_store(Path(folder)), Path(folder))

    def save(self, folder: PathLike) -> "GraphStore":
        """Write the store. An old store in that folder stays whole until the new one is.

        Args:
            folder: Where to write it.

        Returns:
            The saved store, memory-mapped.

        Example:
            >>> graphs = graphs.save("graphs")
        """
        return GraphStore(*write_store(Path(folder), self.tables, self.manifest), Path(folder))

    def to_pandas(self) -> "DataFrame":
        """The store as a flat table in the plain format, which `build_graphs` reads back to the same store.

        Returns:
            One row for each message.

        Example:
            >>> frame = graphs.to_pandas()
            >>> without_bo = hetermpc.build_graphs(frame[frame["speaker"] != "bo"])
        """
        return store_frame(self)

    def with_splits(self, splits: Sequence[str | None], split_by: str) -> "GraphStore":
        """A perspective store with its verdicts dealt out anew: one split for each message, or None for a post."""
        messages = self.messages
        place = messages.schema.get_field_index("split")
        messages = messages.set_column(place, "split", pa.array(splits, messages["split"].type))
        tables = self.tables | {"messages": messages}
        summary = self.summary | {"examples": _examples_by_split(messages)}
        settings = self.manifest["settings"] | {"split_by": split_by}
        changes = {"fingerprint": _fingerprint(tables), "summary": summary, "settings": settings}
        return GraphStore(tables, self.manifest | changes)

    def held_out(self) -> Split:
        """`test`, or else the last split before it that has examples."""
        return next(self[name] for name in reversed(SPLITS) if len(self[name]))

    def conversation_rows(self, name: str) -> np.ndarray:
        """The rows of a conversation's messages."""
        rows = self.rows_where("conversation_id", name)
        if not len(rows):
            ids = ", ".join(self.messages["conversation_id"].unique()[:10].to_pylist())
            raise InputError(f"{self.path or 'The graph store'}: no conversation {name!r}. The first ones are {ids}.")
        return rows

    def conversation(self, name: str) -> Split:
        """The examples of one conversation, whatever their split.

        Args:
            name: The conversation's id.

        Returns:
            Its examples, in speaking order.

        Example:
            >>> model.generate(graphs.conversation("thread-12"))
        """
        rows = self.conversation_rows(name)
        is_example = self.messages["split"].take(rows).is_valid().to_numpy()
        return Split(self, name, rows[is_example])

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


def _examples_by_split(messages: pa.Table) -> dict[str, int]:
    counts = Counter(messages["split"].to_pylist())
    return {split: counts[split] for split in SPLITS}


def _self_answer_share(messages: pa.Table) -> float:
    """Of the examples. It is high where people write in bursts, which `merge_turns` joins."""
    rows = np.flatnonzero(messages["split"].is_valid().to_numpy())
    speakers = messages["speaker"].combine_chunks().indices.to_numpy()
    is_own = speakers[rows] == speakers[messages["parent"].to_numpy()[rows]]
    return round(float(is_own.mean()), 3) if len(rows) else 0.0


def _fingerprint(tables: dict[str, pa.Table]) -> str:
    digest = _Digest()
    for table in tables.values():
        write_table(table, pa.PythonFile(digest, "w"))
    return digest.hash.hexdigest()[:16]


class _Digest(io.RawIOBase):
    """A file that hashes what is written to it, and keeps none of it."""

    def __init__(self) -> None:
        self.hash = hashlib.sha256()

    def write(self, content: Any) -> int:
        self.hash.update(content)
        return len(content)

    def writable(self) -> bool:
        return True
