"""The plain format: a table with one message a row."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.personas import STANDARD_VOCABULARY, Persona, Vocabulary, parse_persona
from hetermpc.data_loaders.records import SPLITS, Conversation, Message
from hetermpc.data_loaders.tables import Row, Table, cell_text, optional_text, read_rows, without_decimals
from hetermpc.data_loaders.times import parse_time

SPLIT_NAMES = {name: name for name in SPLITS} | {"dev": "valid", "val": "valid", "validation": "valid"}


def read_plain(tables: Sequence[Table], vocabulary: Vocabulary = STANDARD_VOCABULARY) -> list[Conversation]:
    """Read tables whose rows may come in any order. A conversation may span several of them."""
    rows = (row for table in tables for row in _with_reply_column(table))
    return _conversations(rows, vocabulary)


def read_thread(table: Table, vocabulary: Vocabulary = STANDARD_VOCABULARY) -> list[Conversation]:
    """Read a conversation typed for `respond`: only `speaker` and `text` are required, and ids default to m1, m2..."""
    rows = enumerate(read_rows(table, [("speaker",), ("text",)]), 1)
    defaulted = ((place, {"conversation_id": "conversation", "id": f"m{n}"} | row) for n, (place, row) in rows)
    return _conversations(defaulted, vocabulary)


def _with_reply_column(table: Table) -> Iterator[tuple[str, Row]]:
    # A JSON object may leave out reply_to when it opens a thread, so only the table as a whole must have it.
    first_place, linked = None, False
    for place, row in read_rows(table, [("conversation_id",), ("id",), ("speaker",), ("text",)]):
        first_place, linked = first_place or place, linked or "reply_to" in row
        yield place, row
    if first_place and not linked:
        raise InputError(f"{first_place}: no column reply_to. Add it, with the id that each message answers.")


def _conversations(rows: Iterable[tuple[str, Row]], vocabulary: Vocabulary) -> list[Conversation]:
    @cache
    def persona_of(text: str) -> Persona | None:
        return parse_persona(text, vocabulary)

    conversations: dict[str, Conversation] = {}
    for place, row in rows:
        cells = {name: cell_text(value) for name, value in row.items()}
        for name in ("conversation_id", "id"):
            if not cells[name]:
                raise InputError(f"{place}: {name} is empty. Fill it in, or remove the row.")
        try:
            persona = persona_of(optional_text(row.get("persona")))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        conversation = conversations.setdefault(cells["conversation_id"], Conversation(cells["conversation_id"]))
        _set_split(conversation, optional_text(row.get("split")), place)
        conversation.messages.append(
            Message(
                id=cells["id"],
                speaker=cells["speaker"],
                text=cells["text"],
                reply_to=cells.get("reply_to") or None,
                addressee=cells.get("addressee") or None,
                timestamp=parse_time(cells.get("timestamp", ""), place),
                persona=persona,
                place=place,
            )
        )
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
    ids, speakers = {message.id for message in messages}, {message.speaker for message in messages}
    for message in messages:
        if message.reply_to and message.reply_to not in ids:
            message.reply_to = loose_id(message.reply_to)
        if message.addressee and message.addressee not in speakers:
            message.addressee = loose_id(message.addressee)


def loose_id(text: str) -> str | None:
    """What a reference means when nothing has that very id: `-1` and `NA` are nobody, and `12.0` is `12`."""
    whole = without_decimals(optional_text(text))
    return None if whole in ("", "-1") else whole
