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
from hetermpc.data_loaders.files import PathLike, read_manifest, replacing, write_manifest
from hetermpc.data_loaders.records import SPLITS, Corpus
from hetermpc.graphs.history import History
from hetermpc.graphs.split import Split
from hetermpc.graphs.tables import SCHEMAS, from_format_1, tables_of

FORMAT_VERSION = 2
MANIFEST = "store.json"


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
            _write_table(table, pa.PythonFile(digest, "w"))
        return cls(tables, {"task": corpus.task, "fingerprint": digest.hash.hexdigest()[:16], "summary": summary})

    @classmethod
    def open(cls, folder: PathLike) -> "GraphStore":
        path = Path(folder)
        if not (path / MANIFEST).is_file():
            raise InputError(f"{path}: no graph store here. Make one with `hetermpc build-graphs --out {path}`.")
        manifest = read_manifest(path / MANIFEST, FORMAT_VERSION)
        is_format_1 = manifest.pop("format_version") == 1
        try:
            files = {name: _table_file(path, name, manifest) for name in SCHEMAS if name != "asides" or not is_format_1}
            tables = {name: pa.ipc.open_file(pa.memory_map(str(file))).read_all() for name, file in files.items()}
        except (pa.ArrowException, OSError, KeyError) as error:
            raise InputError(f"{path}: the store is damaged ({error}). Build it again.") from None
        return cls(from_format_1(tables) if is_format_1 else tables, manifest, path)

    def save(self, folder: PathLike) -> "GraphStore":
        """Write the store and return it memory-mapped. An old store there stays whole until the new one is."""
        path = Path(folder)
        path.mkdir(parents=True, exist_ok=True)
        old = read_manifest(path / MANIFEST, FORMAT_VERSION) if (path / MANIFEST).exists() else None
        for name, table in self.tables.items():
            with replacing(_table_file(path, name, self.manifest)) as scratch, pa.OSFile(str(scratch), "wb") as sink:
                _write_table(table, sink)
        write_manifest(path / MANIFEST, FORMAT_VERSION, self.manifest)  # the switch from old to new
        if old and old["fingerprint"] != self.fingerprint:
            for name in SCHEMAS:
                _table_file(path, name, old).unlink(missing_ok=True)
        return GraphStore.open(path)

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


def _table_file(folder: Path, name: str, manifest: dict[str, Any]) -> Path:
    return folder / f"{name}-{manifest['fingerprint']}.arrow"


def _write_table(table: pa.Table, sink: pa.NativeFile) -> None:
    with pa.ipc.new_file(sink, table.schema) as writer:
        writer.write_table(table)


class _Digest(io.RawIOBase):
    """A file that hashes what is written to it, and keeps none of it."""

    def __init__(self) -> None:
        self.hash = hashlib.sha256()

    def write(self, content: Any) -> int:
        self.hash.update(content)
        return len(content)

    def writable(self) -> bool:
        return True
