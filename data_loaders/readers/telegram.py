"""Telegram Desktop's `result.json`, of one chat or of a whole account.

A reply names its parent, and the other messages get inferred links. The names of senders, of the people in service
messages and of everyone who is mentioned go to the privacy step.
"""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from hetermpc.data_loaders.io.archives import File
from hetermpc.data_loaders.io.files import read_large_json
from hetermpc.data_loaders.io.preview import Preview
from hetermpc.data_loaders.io.rows import cell_text, joined_text
from hetermpc.data_loaders.io.times import parse_time
from hetermpc.data_loaders.readers.plain import cut_chat
from hetermpc.data_loaders.reading import Reading, expecting
from hetermpc.data_loaders.records import Conversation, Message

_FOLDERS = "chats contacts files lists photos profile_pictures round_video_messages stickers video_files voice_messages"
COMPANIONS = tuple(f"{folder}/*" for folder in _FOLDERS.split())

_SIGN = re.compile(
    r'"type":\s*"(?:(?:personal|bot)_chat|(?:private|public)_(?:group|supergroup|channel)|saved_messages)"'
    r'|"about":\s*"[^"]*Telegram|"personal_information":|"date_unixtime":'
)
Accounts = dict[str, list[str | None]]  # an account's id -> its names


class Topic(NamedTuple):
    """The service message that opens a topic of a forum. The topic's messages claim to be replies to it."""

    id: str


def recognises(preview: Preview) -> bool:
    """By the opening text, since parsing a large export takes long."""
    opening = "".join(preview.lines).lstrip() if preview.is_json else ""
    holds_chats = any(f'"{field}":' in opening for field in ("messages", "chats", "about", "personal_information"))
    return opening.startswith("{") and holds_chats and _SIGN.search(opening) is not None


def read_telegram(files: Sequence[File], reading: Reading) -> Iterator[Conversation]:
    accounts: Accounts = {}
    chats: dict[str, tuple[str, dict[str, Message | Topic]]] = {}
    for file in files:
        export = read_large_json(file, partial(_converted, file=file, accounts=accounts, reading=reading))
        with expecting(file, "a Telegram export"):
            for chat in _chats_of(export):
                key = cell_text(chat.get("id")) or str(file)
                _, records = chats.setdefault(key, (cell_text(chat.get("name")) or cell_text(chat["type"]), {}))
                _add_records(chat, records, reading)
    speakers = reading.name_accounts(accounts)
    for name, records in chats.values():
        for topic in _topics(records):
            for message in topic:
                message.speaker = speakers.get(message.speaker, "")
                message.mentions = tuple(speakers[account] for account in message.mentions)
            for conversation in cut_chat(name, topic, reading):
                conversation.in_bursts = True
                yield conversation


def _chats_of(export: dict[str, Any]) -> list[dict[str, Any]]:
    if "messages" in export:
        return [export]
    return [*export["chats"]["list"], *export.get("left_chats", {}).get("list", ())]


def _add_records(chat: dict[str, Any], records: dict[str, Message | Topic], reading: Reading) -> None:
    bot = f"user{chat.get('id')}" if chat.get("type") == "bot_chat" else None
    for record in chat["messages"]:
        if record is None:
            continue
        if not isinstance(record, Message | Topic):
            raise TypeError(record)
        if isinstance(record, Message):
            record.bot = record.speaker == bot
            reading.tally.skipped["repeated record"] += record.id in records
        records.setdefault(record.id, record)


def _topics(records: dict[str, Message | Topic]) -> list[list[Message]]:
    """The messages of each topic, in order. A chat that is no forum has one."""
    topic_of = {record.id: record.id for record in records.values() if isinstance(record, Topic)}
    topics: dict[str, list[Message]] = {}
    messages = [record for record in records.values() if isinstance(record, Message)]
    for message in sorted(messages, key=lambda message: message.timestamp or 0):
        topic = topic_of[message.id] = topic_of.get(message.reply_to or "", "")
        if message.reply_to == topic:
            message.reply_to = None
        topics.setdefault(topic, []).append(message)
    return list(topics.values())


def _converted(record: dict[str, Any], file: File, accounts: Accounts, reading: Reading) -> object:
    """Each message becomes a record as soon as it is parsed, or None if it is skipped. Other objects stay."""
    if record.get("type") not in ("message", "service", "unsupported"):
        return record
    place = f"{file}, message {str(record.get('id'))[:20]}"
    with expecting(place, "a Telegram message"):
        if record["type"] == "message":
            return _message(record, place, accounts, reading)
        reading.tally.skipped["system line"] += 1
        _account(record.get("actor_id"), record.get("actor"), accounts)
        for name in filter(None, map(cell_text, record.get("members", ()))):
            reading.aliases.setdefault(name, set())
        return Topic(cell_text(record["id"])) if record.get("action") == "topic_created" else None


def _account(identifier: object, name: object, accounts: Accounts) -> str:
    """A deleted account has an id and no name. Old exports give ids without `user`, or none."""
    account = cell_text(identifier)
    account = f"user{account}" if account.isdigit() else account or cell_text(name)
    if account:
        names = accounts.setdefault(account, [])
        if (name := cell_text(name)) and name not in names:
            names.append(name)
    return account


def _message(record: dict[str, Any], place: str, accounts: Accounts, reading: Reading) -> Message:
    sender = _account(record.get("from_id"), record.get("from"), accounts)
    parts = record["text"] if isinstance(record["text"], list) else [cell_text(record["text"])]
    mentions = []
    for entity in (part for part in parts if isinstance(part, dict)):
        if entity["type"] == "mention_name":
            mentions.append(_account(entity.get("user_id"), None, accounts))
        elif entity["type"] == "mention":  # the export does not say whose username it is
            reading.aliases.setdefault(cell_text(entity["text"]).removeprefix("@"), set())
        elif entity["type"] == "blockquote":
            entity["text"] = "".join(f"> {line}\n" for line in entity["text"].splitlines())
    is_elsewhere = "reply_to_peer_id" in record  # its parent is in another chat
    is_forwarded = "forwarded_from" in record or "via_bot" in record
    message = Message(
        id=cell_text(record["id"]),
        speaker=sender,
        text=joined_text(parts),
        reply_to=None if is_elsewhere else cell_text(record.get("reply_to_message_id")) or None,
        timestamp=parse_time(cell_text(record.get("date_unixtime") or record["date"]), place),
        context_only=is_forwarded,
        mentions=tuple(filter(None, mentions)),
        place=place,
    )
    reading.tally.noted["forwarded message: context only"] += is_forwarded and bool(message.text)
    return message
