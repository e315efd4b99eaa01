"""PersonaHeterMPC's table: speaker and addressee with their personas, utterance id, parent id and text."""

from collections.abc import Iterator, Sequence

from hetermpc.data_loaders.io.archives import File
from hetermpc.data_loaders.io.rows import Row, Table, cell_text, first_of, read_rows
from hetermpc.data_loaders.readers.plain import conversations_of, loose_id
from hetermpc.data_loaders.reading import Reading
from hetermpc.data_loaders.records import Conversation

# The plain format's columns, under their names in a header of one row or of two.
_COLUMNS = {
    "id": ("utterance_id",),
    "speaker": ("speaker_id",),
    "text": ("text", "utterance_text"),
    "reply_to": ("parent_id", "utterance_parent_id"),
    "persona": ("speaker_persona",),
    "addressee": ("addressee_id",),
    "addressee_persona": ("addressee_persona",),
}


def read_slides(tables: Sequence[Table], reading: Reading) -> Iterator[Conversation]:
    for table in tables:
        yield from conversations_of(_plain_rows(table, reading), reading)


def _plain_rows(table: Table, reading: Reading) -> Iterator[tuple[str, Row]]:
    """Without a column of conversation ids, each message that has no parent starts a conversation."""
    source, number = table.name.partition(".")[0] if isinstance(table, File) else "table", 0
    for place, row in read_rows(table, list(_COLUMNS.values())[:4], reading.columns):
        cells = {name: first_of(row, names) for name, names in _COLUMNS.items()}
        cells |= {name: "" for name in ("reply_to", "persona", "addressee", "addressee_persona") if cells[name] == "-"}
        number += not number or loose_id(cells["reply_to"]) is None
        yield place, row | cells | {"conversation_id": cell_text(row.get("conversation_id")) or f"{source}:{number}"}
