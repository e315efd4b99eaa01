"""A store as a flat DataFrame in the plain format, and what such a frame carries back into a build."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hetermpc.data_loaders.inputs.sources import Sources
from hetermpc.data_loaders.io.preview import Preview
from hetermpc.data_loaders.io.rows import Table, cell_text, is_true, read_rows
from hetermpc.data_loaders.people.histories import drop_giveaways, texts_by_speaker
from hetermpc.data_loaders.persona_cells import persona_cell
from hetermpc.data_loaders.personas import Persona
from hetermpc.data_loaders.reading import expecting
from hetermpc.data_loaders.records import SPLITS, Conversation, Corpus, Disclosure, Message, Speaker
from hetermpc.graphs.examples import NO_PARENT
from hetermpc.graphs.tables import StoreTables

if TYPE_CHECKING:
    from pandas import DataFrame

LABEL_COLUMN = "verdict"
_MARK = "names_removed"  # the column by which a store's frame is known
_PAST_TABLES = ("disclosures", "unthreaded")  # each travels as a column of JSON, the same in all of a speaker's rows


def store_frame(store: StoreTables) -> "DataFrame":
    """One row for each message, with all that is needed to build the store again."""
    columns = _plain_columns(store, np.arange(len(store.messages)))
    were_kept = store.manifest.get("settings", {}).get("keep_names", True)
    columns[_MARK] = np.full(len(store.messages), not were_kept)
    for name in _PAST_TABLES:
        if len(store.tables[name]):
            columns[name] = _by_speaker(store.tables[name], store.messages["speaker"])
    return pa.table(columns).to_pandas()


def examples_frame(store: StoreTables, rows: np.ndarray) -> "DataFrame":
    """One row for each of these responses, with the text that it answers."""
    columns = _plain_columns(store, rows)
    del columns["context_only"]
    columns["parent_text"] = store.messages["text"].take(store.parents[rows])
    return pa.table(columns).to_pandas()


def _plain_columns(store: StoreTables, rows: np.ndarray) -> dict[str, Any]:
    messages, parents = store.messages.take(rows), store.parents[rows]
    is_root = parents == NO_PARENT
    microseconds = pc.round(pc.multiply(messages["timestamp"], 1e6)).cast(pa.int64())
    columns = {
        "conversation_id": messages["conversation_id"].cast(pa.string()),
        "id": messages["id"],
        "reply_to": store.messages["id"].take(pa.array(parents, mask=is_root)),
        "speaker": messages["speaker"].cast(pa.string()),
        "addressee": messages["addressee"].cast(pa.string()),
        "text": messages["text"],
        "timestamp": microseconds.cast(pa.timestamp("us", "UTC")),
        "persona": _persona_cells(messages["persona"]),
        "addressee_persona": _persona_cells(messages["addressee_persona"]),
        "split": _splits(store).take(rows),
        "inferred": messages["inferred"],
        "context_only": ~is_root & messages["split"].is_null().to_numpy(),
    }
    if store.task == "perspective":
        columns[LABEL_COLUMN] = messages["verdict"].cast(pa.string())
    return columns


def _splits(store: StoreTables) -> Any:
    """A situation has the split of its verdicts if they agree, so that a filter on the split keeps it with them."""
    if store.task != "perspective":
        return store.messages["conversation_split"].cast(pa.string())
    splits = store.messages["split"].to_pylist()
    splits_of_verdicts: dict[int, set[str]] = {}
    for parent, split in zip(store.parents.tolist(), splits, strict=True):
        if split:
            splits_of_verdicts.setdefault(parent, set()).add(split)
    for situation, shared in splits_of_verdicts.items():
        splits[situation] = shared.pop() if len(shared) == 1 else None
    return pa.array(splits, pa.string())


def _persona_cells(personas: pa.ChunkedArray) -> pa.Array:
    encoded = personas.combine_chunks()
    cells = [persona_cell(Persona.from_json(content)) for content in encoded.dictionary.to_pylist()]
    return pa.array(cells, pa.string()).take(encoded.indices)


def _by_speaker(table: pa.Table, speakers: pa.ChunkedArray) -> pa.Array:
    """Categorical, so that each speaker's list is held once however many messages they have."""
    lists: dict[str, list[dict[str, Any]]] = {}
    for row, record in enumerate(table.to_pylist()):
        lists.setdefault(record.pop("speaker"), []).append(record | {"row": row})
    cells = pa.array([json.dumps(records, ensure_ascii=False) for records in lists.values()], pa.large_string())
    positions = pc.index_in(speakers.cast(pa.string()).combine_chunks(), pa.array(list(lists), pa.string()))
    return pa.DictionaryArray.from_arrays(positions, cells)


@dataclass
class Carried:
    """What the stores' frames among a build's sources hold besides their messages."""

    is_whole_input: bool = False  # there are no other conversations, no speakers file and no histories
    names_removed: bool = False  # from every row of the whole input
    columns: set[str] = field(default_factory=set)
    # Each of these comes with its row in the store, by which it is put back in order.
    disclosures: list[tuple[int, str, Disclosure, list[int]]] = field(default_factory=list)  # with its ranks
    unthreaded: list[tuple[int, Conversation]] = field(default_factory=list)

    @classmethod
    def read(cls, sources: Sources) -> "Carried":
        tables = [table for group in sources.tables.values() for table in group]
        frames = list(filter(_is_store_frame, tables))
        is_whole_input = 0 < len(frames) == len(tables) and sources.speakers is None and not sources.histories
        carried = cls(is_whole_input, names_removed=is_whole_input)
        met: set[tuple[str, str]] = set()
        for place, row in (pair for frame in frames for pair in read_rows(frame, [["speaker"]])):
            carried.columns.update(row)
            with expecting(place, "a row of store.to_pandas()"):
                carried.names_removed = carried.names_removed and is_true(row.get(_MARK), _MARK)
                speaker = cell_text(row["speaker"])
                for name in _PAST_TABLES:
                    if (speaker, name) not in met and (cell := row.get(name)):
                        met.add((speaker, name))
                        carried._add(name, speaker, json.loads(cell))
        return carried

    def _add(self, table: str, speaker: str, records: Sequence[dict[str, Any]]) -> None:
        for record in records:
            row, text = int(record["row"]), record["text"].strip()
            timestamp = None if record["timestamp"] is None else float(record["timestamp"])
            if table == "disclosures":
                ranks = [int(record[f"{split}_rank"]) for split in SPLITS]
                self.disclosures.append((row, speaker, Disclosure(text, timestamp), ranks))
            else:
                message = Message(str(row), speaker, text, timestamp=timestamp)
                self.unthreaded.append((row, Conversation(f"unthreaded:{row}", [message], str(record["split"]))))

    def restore(self, corpus: Corpus) -> None:
        """Give the people who are still in the corpus their disclosures and their unthreaded messages back."""
        if not self.disclosures and not self.unthreaded:
            return
        said = texts_by_speaker(corpus.conversations)
        for _, speaker, disclosure, ranks in sorted(self.disclosures, key=lambda entry: entry[0]):
            if speaker in said:
                person = corpus.speakers.setdefault(speaker, Speaker())
                person.disclosures.append(disclosure)
                for split, rank in zip(SPLITS, ranks if self.is_whole_input else (), strict=False):
                    person.ranks.setdefault(split, []).append(rank)
        if not self.is_whole_input:  # a new message may be one that a disclosure gives away
            drop_giveaways(corpus.speakers, said, corpus.tally)
        in_order = (log for _, log in sorted(self.unthreaded, key=lambda entry: entry[0]))
        corpus.unthreaded += [log for log in in_order if log.messages[0].speaker in said]


def _is_store_frame(table: Table) -> bool:
    preview = Preview(table)
    if preview.is_json and not any(_MARK in line for line in preview.lines):  # spares parsing a large export
        return False
    return preview.is_table and preview.has_fields("conversation_id", "speaker", _MARK)
