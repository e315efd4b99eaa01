"""The plain format: a table with one message a row.

Links come from the `reply_to` column. A table without one gets inferred links, and a table without conversation ids is
cut into conversations as a chat is. Its speakers and addressees are the names that the privacy step looks for.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import pairwise

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.archives import File
from hetermpc.data_loaders.io.headers import column_name
from hetermpc.data_loaders.io.reddit_records import bare_id
from hetermpc.data_loaders.io.rows import (
    NotTextError,
    Row,
    Table,
    cell_text,
    container_of,
    first_of,
    is_true,
    joined_text,
    optional_text,
    read_rows,
    without_decimals,
)
from hetermpc.data_loaders.io.sheets import unguarded
from hetermpc.data_loaders.io.times import parse_times
from hetermpc.data_loaders.people.names import Names
from hetermpc.data_loaders.persona_cells import parse_persona_cell
from hetermpc.data_loaders.personas import Persona
from hetermpc.data_loaders.reading import Reading
from hetermpc.data_loaders.records import SPLITS, Conversation, Message
from hetermpc.data_loaders.threads.chats import chat_conversations
from hetermpc.data_loaders.threads.links import link_conversation, linked_conversations
from hetermpc.data_loaders.threads.repair import add_message, by_time

SPLIT_NAMES = {name: name for name in SPLITS} | {"dev": "valid", "val": "valid", "validation": "valid"}
_TEXT_OR_NUMBER = ("utterance", "dialogue", "line")
# Each column's usual names. The first that a table has is used.
USUAL_NAMES = {
    "conversation_id": (
        *("conversation_id", "thread_id", "dialogue_id", "conversation"),
        *("conversationid", "conv_id", "convo_id", "dialog_id", "dialogueid", "threadid", "thread"),
    ),
    "id": ("id", "message_id", "utterance_id"),
    "speaker": (
        *("speaker", "author", "user", "username", "sender", "from", "speaker_name", "author_name", "user_name"),
        *("sender_name", "speaker_id", "author_id", "user_id", "sender_id", "character", "name", "role"),
    ),
    "text": ("text", "body", "message", "content", *_TEXT_OR_NUMBER),
    "reply_to": ("reply_to", "in_reply_to", "parent_id", "parent", "reply_to_id", "reply_to_message_id"),
    "timestamp": ("timestamp", "datetime", "date_time", "created_at", "created_utc", "sent_at", "date", "time"),
}
_REQUIRED = (USUAL_NAMES["speaker"], USUAL_NAMES["text"])
# Where there are no conversation ids, rows that differ in one of these belong to different chats.
_CHAT_COLUMN = re.compile(
    r"(?:channel|room|chat|session|meeting|interview|transcript|season|episode|act|scene|topic|post|link)"
    r"(?:_?(?:id|name|title|no|number))?|split"
)
_LINK_COLUMN = re.compile("repl|parent|answer|respon")
_ROUNDED = re.compile(r"-?\d(?:[.,]\d+)?[Ee]\+\d+")
_CLOCK = re.compile(r"\d\d?:\d\d")
_DATED = re.compile(r"\d{1,4}[-./]\d\d?[-./]\d|\d{10}|.*\b(?:19|20)\d\d\b.*\d:\d\d")


def read_plain(tables: Sequence[Table], reading: Reading) -> Iterator[Conversation]:
    """Rows may come in any order, and a conversation may span tables."""
    return _read_tables(tables, reading, is_typed=False)


def read_thread(table: Table, reading: Reading) -> list[Conversation]:
    """Read a conversation typed for `respond`. Without conversation ids it is one conversation, and is never cut."""
    return list(_read_tables([table], reading, is_typed=True))


def _read_tables(tables: Sequence[Table], reading: Reading, is_typed: bool) -> Iterator[Conversation]:
    unlinked: set[str] = set()
    chats: dict[str, str] = {}  # the stand-in for a conversation id -> the chat's name
    rows = (row for table in tables for row in _table_rows(table, reading, is_typed, unlinked, chats))
    for conversation in conversations_of(rows, reading, chats):
        if conversation.id in chats:
            yield from _cut_chat(chats[conversation.id], conversation, conversation.id in unlinked, reading)
            continue
        if conversation.id in unlinked:
            link_by_turns(by_time(conversation.messages))
        yield conversation


def _table_rows(
    table: Table, reading: Reading, is_typed: bool, unlinked: set[str], chats: dict[str, str]
) -> Iterator[tuple[str, Row]]:
    """Rows under our names. Fills in `chats`, and `unlinked` once the table proves to have no column of links."""
    columns: dict[str, str] = {}  # with the place of each one's first use: a JSON object may leave reply_to out
    conversations = set()
    stem = table.name.partition(".")[0] if isinstance(table, File) else "table"
    is_sheet = isinstance(table, File) and container_of(table) == "delimited"
    first_names: Collection[str] = ()
    for place, given in read_rows(table, _REQUIRED, reading.columns):
        if is_sheet and "generated" in given:  # `simulate` wrote it, with a guard before whatever looks like a formula
            given = {name: unguarded(cell) for name, cell in given.items()}
        row = renamed(given)
        columns |= dict.fromkeys(row.keys() - columns.keys(), place)
        if not first_names:
            first_names = set(row)
            _refuse_numbers_as_text(given, place)
        try:
            if is_typed:
                row.setdefault("conversation_id", "conversation")
            elif "conversation_id" in first_names or "conversation_id" in row:
                _require_in_all("conversation_id", row, first_names, place)
            else:
                name = ":".join([stem, *(cell_text(row[column]) for column in _chat_columns(tuple(row)))])
                row["conversation_id"] = f"{name} ({id(table):x})"
                chats[row["conversation_id"]] = name
            conversations.add(cell_text(row["conversation_id"]))
        except NotTextError as error:
            raise InputError(f"{place}: {error}") from None
        if not is_typed and ("id" in first_names or "id" in row or "reply_to" in row):
            _require_in_all("id", row, first_names, place)
        yield place, row
    if "reply_to" not in columns:
        mapped = set(map(column_name, reading.columns.values()))
        for name in filter(_LINK_COLUMN.search, sorted(columns.keys() - mapped)):
            raise InputError(
                f"{columns[name]}: no column reply_to. If {name} holds the id that a message answers, pass "
                f"--column reply_to={name}. If not, remove it, and links will be inferred."
            )
        unlinked |= conversations


def _refuse_numbers_as_text(first_row: Row, place: str) -> None:
    """A column called `line` or `utterance` holds the words in one table, and counts them off in another."""
    name = dict(_usual_columns(tuple(first_row))).get("text")
    if name in _TEXT_OR_NUMBER and without_decimals(str(first_row[name])).isdigit():
        raise InputError(f"{place}: no column text, and {name} holds a number. Name yours with --column text=NAME.")


def _require_in_all(name: str, row: Row, first_names: Collection[str], place: str) -> None:
    if name not in row or name not in first_names:
        raise InputError(f"{place}: no column {name} here or in the first row. Add it, or pass --column {name}=NAME.")


def renamed(row: Row) -> Row:
    """The row, with each column that has one of its usual names under ours too."""
    row = row | {ours: row[theirs] for ours, theirs in _usual_columns(tuple(row))}
    time = row.get("time")
    if time is not None and row["timestamp"] is time and not _DATED.match(str(time)[:50]):
        row["timestamp"] = None  # the time into a recording, or a time of day without the day
    elif time is not None and row["timestamp"] is row.get("date") and _CLOCK.match(str(time)):
        day = str(row["date"] or "").removesuffix(" 00:00:00")  # as a workbook gives a day
        row["timestamp"] = day if ":" in day or not day else f"{day} {time}"
    return row


@lru_cache(maxsize=256)
def _usual_columns(names: tuple[str, ...]) -> list[tuple[str, str]]:
    chosen = {ours: next((name for name in usual if name in names), None) for ours, usual in USUAL_NAMES.items()}
    return [(ours, theirs) for ours, theirs in chosen.items() if theirs not in (None, ours) and theirs]


@lru_cache(maxsize=256)
def _chat_columns(names: tuple[str, ...]) -> list[str]:
    return list(filter(_CHAT_COLUMN.fullmatch, names))


def _cut_chat(name: str, chat: Conversation, is_unlinked: bool, reading: Reading) -> Iterator[Conversation]:
    places: dict[str, str] = {}
    for message in chat.messages:
        if (first := places.setdefault(message.id, message.place)) != message.place:
            raise InputError(
                f"{message.place}: the id {message.id!r} is also at {first}, and there is no column conversation_id. "
                "Name the column that tells conversations apart with --column conversation_id=NAME."
            )
    messages = by_time(chat.messages)
    for conversation in cut_chat(name, messages, reading) if is_unlinked else linked_conversations(name, messages):
        conversation.split, conversation.exported = chat.split, False
        yield conversation


def cut_chat(name: str, chat: Sequence[Message], reading: Reading) -> Iterator[Conversation]:
    """The conversations of a chat that has no threads, linked by names and turn order."""
    _find_mentions(chat)
    return chat_conversations(name, chat, reading.linker)


def link_by_turns(messages: Sequence[Message]) -> None:
    """Link one conversation, which is in speaking order, by names and turn order."""
    _find_mentions(messages)
    link_conversation(messages)


def _find_mentions(messages: Sequence[Message]) -> None:
    present = {message.speaker: () for message in messages}
    names = Names(present)
    for message in messages:
        if message.addressee:
            message.mentions = (message.addressee,)
        elif not message.mentions:
            message.mentions = names.mentioned(message.text, present)


def conversations_of(
    rows: Iterable[tuple[str, Row]], reading: Reading, chats: Collection[str] = ()
) -> list[Conversation]:
    """Gather (place, row) pairs that use our column names. A row without an id is called m1, m2 and so on.

    `chats` are the conversation ids that are yet to be cut, and so may hold any number of messages.
    """

    @cache
    def persona_of(text: str) -> Persona | None:
        return parse_persona_cell(text, reading.vocabulary)

    conversations: dict[str, Conversation] = {}
    dated: list[Message] = []
    times: list[tuple[str, str]] = []
    for place, row in reading.counted(rows):
        try:
            name = _identifier(row, "conversation_id")
            conversation = conversations.get(name) or conversations.setdefault(name, Conversation(name))
            generated = is_true(row.get("generated"), "generated")
            message = Message(
                id=_identifier(row, "id") if "id" in row else f"m{len(conversation.messages) + 1}",
                speaker=_exact(_person(row.get("speaker")), "speaker"),
                text=joined_text(row.get("text")),
                reply_to=_exact(cell_text(row.get("reply_to")), "reply_to") or None,
                addressee=_person(row.get("addressee")) or None,
                persona=persona_of(optional_text(row.get("persona"))),
                addressee_persona=persona_of(optional_text(row.get("addressee_persona"))),
                context_only=generated or is_true(row.get("context_only"), "context_only"),
                generated=generated,
                inferred=is_true(row.get("inferred"), "inferred"),
                place=place,
            )
            time, split = cell_text(row.get("timestamp")), optional_text(row.get("split"))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        _set_split(conversation, split, place)
        if name in chats:
            conversation.messages.append(message)
        else:
            add_message(conversation, message)
        if time:
            dated.append(message)
            times.append((time, place))
    for message, seconds in zip(dated, parse_times(times, reading.day_first), strict=True):
        message.timestamp = seconds
    is_newest_first = _is_newest_first(conversations.values())
    for conversation in conversations.values():
        if is_newest_first:
            conversation.messages.reverse()
        _match_references(conversation.messages)
        _undate_generated(conversation)
    return list(conversations.values())


def _identifier(row: Row, name: str) -> str:
    if not (text := cell_text(row.get(name))):
        raise InputError(f"{name} is empty. Fill it in, or remove the row.")
    return _exact(text, name)


def _exact(text: str, name: str) -> str:
    if "+" not in text or not _ROUNDED.fullmatch(text):
        return text
    number = float(text.replace(",", "."))
    if "e" in text and number.is_integer() and abs(number) < 1e15:  # R writes 100000 as 1e+05, and loses no digit
        return str(int(number))
    raise InputError(
        f"{name} is {text}, a number that a spreadsheet has rounded, or pandas has. Export it again from the "
        "original, with the column formatted as text, or read with dtype=str."
    )


def _person(cell: object) -> str:
    """APIs give a person as an object."""
    if isinstance(cell, Mapping) and (name := first_of(dict(cell), ("username", "name", "display_name", "id", "role"))):
        return name
    return cell_text(cell)


def _is_newest_first(conversations: Iterable[Conversation]) -> bool:
    """Sorting alone would leave the messages of one minute, or of one day, the wrong way round."""
    falls = False
    for conversation in conversations:
        times = (message.timestamp for message in conversation.messages if message.timestamp is not None)
        for above, below in pairwise(times):
            if above < below:
                return False
            falls = falls or above > below
    return falls


def _undate_generated(conversation: Conversation) -> None:
    """Only dated messages serve as history, and a model's words are nobody's history."""
    if any(message.generated and message.timestamp is not None for message in conversation.messages):
        conversation.messages = by_time(conversation.messages)
        for message in conversation.messages:
            message.timestamp = None if message.generated else message.timestamp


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
    """One column may spell an id otherwise than the other: `12.0` for `12`, `7` for `007`, or `t1_a` for `a`."""
    for name in ("id", "speaker"):
        if all(without_decimals(getattr(message, name)) != getattr(message, name) for message in messages):
            for message in messages:
                setattr(message, name, without_decimals(getattr(message, name)))
    ids, speakers = {message.id for message in messages}, {message.speaker for message in messages}
    spellings = {_shortest_spelling(name): name for name in sorted(ids)}
    for message in messages:
        if message.reply_to and message.reply_to not in ids:
            loose = loose_id(message.reply_to)
            message.reply_to = spellings.get(_shortest_spelling(loose), loose) if loose and loose not in ids else loose
        if message.addressee and message.addressee not in speakers:
            message.addressee = loose_id(message.addressee)


def _shortest_spelling(identifier: str) -> str:
    return identifier.lstrip("0") if identifier.isdigit() else bare_id(identifier)


def loose_id(text: str) -> str | None:
    """What a reference means when nothing has that very id: `-1` and `NA` are nobody, and `12.0` is `12`."""
    whole = without_decimals(unicodedata.normalize("NFKC", optional_text(text)))
    return None if whole in ("", "-1") else whole
