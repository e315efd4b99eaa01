"""The plain format: a table with one message a row."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.rows import Row, Table, cell_text, optional_text, read_rows, without_decimals
from hetermpc.data_loaders.io.times import parse_times
from hetermpc.data_loaders.people.names import Names
from hetermpc.data_loaders.personas import Persona, parse_persona
from hetermpc.data_loaders.reading import Reading
from hetermpc.data_loaders.records import SPLITS, Conversation, Message
from hetermpc.data_loaders.threads.links import link_conversation
from hetermpc.data_loaders.threads.repair import add_message, by_time

SPLIT_NAMES = {name: name for name in SPLITS} | {"dev": "valid", "val": "valid", "validation": "valid"}
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+\d+")
# Each column's usual names. The first that a table has is used.
_NAMES = {
    "conversation_id": ("conversation_id", "thread_id", "dialogue_id", "conversation"),
    "id": ("id", "message_id", "utterance_id"),
    "speaker": ("speaker", "author", "user", "username", "sender"),
    "text": ("text", "body", "message", "content"),
    "reply_to": ("reply_to", "in_reply_to", "parent_id", "parent"),
}


def read_plain(tables: Sequence[Table], reading: Reading) -> Iterator[Conversation]:
    """Rows may come in any order, and a conversation may span tables. A table without links gets inferred ones."""
    unlinked: set[str] = set()
    conversations = conversations_of((row for table in tables for row in _rows(table, reading, unlinked)), reading)
    for conversation in conversations:
        if conversation.id in unlinked:
            present = {message.speaker: () for message in conversation.messages}
            names = Names(present)
            for message in conversation.messages:
                message.mentions = (message.addressee,) if message.addressee else names.mentioned(message.text, present)
            link_conversation(by_time(conversation.messages))
        yield conversation


def read_thread(table: Table, reading: Reading) -> list[Conversation]:
    """Read a conversation typed for `respond`: only `speaker` and `text` are required, and ids default to m1, m2..."""
    rows = enumerate(read_rows(table, [_NAMES["speaker"], _NAMES["text"]]), 1)
    return conversations_of(
        ((place, {"conversation_id": "conversation", "id": f"m{n}"} | _renamed(row)) for n, (place, row) in rows),
        reading,
    )


def _renamed(row: Row) -> Row:
    return row | {ours: row[name] for ours, names in _NAMES.items() for name in reversed(names) if name in row}


def _rows(table: Table, reading: Reading, unlinked: set[str]) -> Iterator[tuple[str, Row]]:
    """Adds the table's conversations to `unlinked` if it has no column of links."""
    columns: dict[str, str] = {}  # with the place of each one's first use: a JSON object may leave reply_to out
    conversations = set()
    for place, given in read_rows(table, list(_NAMES.values())[:4], reading.columns):
        row = _renamed(given)
        columns |= dict.fromkeys(row.keys() - columns.keys(), place)
        conversations.add(cell_text(row["conversation_id"]))
        yield place, row
    if "reply_to" not in columns:
        for name in sorted(columns):
            if any(sign in name for sign in ("repl", "parent", "answer", "respon")):
                raise InputError(
                    f"{columns[name]}: no column reply_to. If {name} holds the id that a message answers, pass "
                    f"--column reply_to={name}. If not, remove it, and links will be inferred."
                )
        unlinked |= conversations


def conversations_of(rows: Iterable[tuple[str, Row]], reading: Reading) -> list[Conversation]:
    @cache
    def persona_of(text: str) -> Persona | None:
        return parse_persona(text, reading.vocabulary)

    conversations: dict[str, Conversation] = {}
    times = []
    for place, row in reading.counted(rows):
        cells = {name: cell_text(row.get(name)) for name in (*_NAMES, "addressee", "timestamp")}
        for name in ("conversation_id", "id"):
            if not cells[name]:
                raise InputError(f"{place}: {name} is empty. Fill it in, or remove the row.")
        for name in ("id", "reply_to"):
            if _ROUNDED.fullmatch(cells[name]):
                raise InputError(
                    f"{place}: {name} is {cells[name]}, a number that a spreadsheet has rounded. "
                    "Format the column as text, and export it again from the original."
                )
        try:
            own, addressees = (persona_of(optional_text(row.get(name))) for name in ("persona", "addressee_persona"))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        conversation = conversations.setdefault(cells["conversation_id"], Conversation(cells["conversation_id"]))
        _set_split(conversation, optional_text(row.get("split")), place)
        message = Message(
            id=cells["id"],
            speaker=cells["speaker"],
            text=cells["text"],
            reply_to=cells["reply_to"] or None,
            addressee=cells["addressee"] or None,
            persona=own,
            addressee_persona=addressees,
            place=place,
        )
        add_message(conversation, message)
        if cells["timestamp"]:
            times.append((message, cells["timestamp"]))
    for (message, _), time in zip(times, parse_times([(text, found.place) for found, text in times]), strict=True):
        message.timestamp = time
    for conversation in conversations.values():
        _match_references(conversation.messages)
    return list(conversations.values())


def parse_split(cell: str, place: str) -> str | None:
    if cell and cell.lower() not in SPLIT_NAMES:
        raise InputError(f"{place}: split is {cell!r}. Use train, valid or test.")
    return SPLIT_NAMES.get(cell.lower())


def _set_split(conversation: Conversation, cell: str, place: str) -> None:
    if (split := parse_split(cell, place)) is None:
        return
    if conversation.split not in (None, split):
        raise InputError(
            f"{place}: conversation {conversation.id!r} is in both {conversation.split} and {split}. "
            "Give all of its messages one split."
        )
    conversation.split = split


def _match_references(messages: list[Message]) -> None:
    """A spreadsheet may have turned `12` into `12.0`, or `007` into `7`, in one column and not in the other."""
    for name in ("id", "speaker"):
        if all(without_decimals(getattr(message, name)) != getattr(message, name) for message in messages):
            for message in messages:
                setattr(message, name, without_decimals(getattr(message, name)))
    ids, speakers = {message.id for message in messages}, {message.speaker for message in messages}
    numbered = {name.lstrip("0"): name for name in sorted(ids) if name.isdigit()}
    for message in messages:
        if message.reply_to and message.reply_to not in ids:
            loose = loose_id(message.reply_to)
            message.reply_to = numbered.get(loose.lstrip("0"), loose) if loose and loose not in ids else loose
        if message.addressee and message.addressee not in speakers:
            message.addressee = loose_id(message.addressee)


def loose_id(text: str) -> str | None:
    """What a reference means when nothing has that very id: `-1` and `NA` are nobody, and `12.0` is `12`."""
    whole = without_decimals(unicodedata.normalize("NFKC", optional_text(text)))
    return None if whole in ("", "-1") else whole
