"""Slack exports: a folder for each channel, a JSON list for each day, and perhaps `users.json` above them."""

import html
import re
from collections.abc import Iterator, Sequence
from typing import Any

from hetermpc.data_loaders.io.archives import File, folder_of
from hetermpc.data_loaders.io.files import read_json_records
from hetermpc.data_loaders.io.preview import Preview
from hetermpc.data_loaders.io.rows import cell_text
from hetermpc.data_loaders.people.names import PLACEHOLDER
from hetermpc.data_loaders.reading import Reading, expecting
from hetermpc.data_loaders.records import Conversation, Message
from hetermpc.data_loaders.threads.links import infer_links, link_conversation, linked_conversations

_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
_MENTION = re.compile(r"<@(\w+)(?:\|([^>]*))?>")
_ADDRESS = re.compile(r"^(?:<@[^>]+>[\s:,]*)+(?=[^\s:,])")
_MARKUP = re.compile(r"<([#!]?)([^<>|]*)(?:\|([^<>]*))?>")
_SPOKEN = (None, "thread_broadcast", "reply_broadcast", "file_share", "me_message", "bot_message")
_WHAT = "a Slack message"
COMPANIONS = ("../*.json",)


def recognises(preview: Preview) -> bool:
    return bool(_DAY.fullmatch(preview.name)) and ("ts" in preview.record or not preview.record)


def read_slack(days: Sequence[File], reading: Reading) -> Iterator[Conversation]:
    accounts: dict[str, list[str | None]] = {}
    for users in {str(root): root / "users.json" for root in map(folder_of, map(folder_of, days))}.values():
        for place, user in read_json_records(users) if users.exists() else ():
            with expecting(place, "a Slack user"):
                accounts[user["id"]] = _names(user) + _names(user.get("profile") or {})
    channels: dict[tuple[str, str], list[tuple[Message, str | None]]] = {}
    for day in days:
        for place, record in read_json_records(day):
            with expecting(place, _WHAT):
                if record.get("subtype") in _SPOKEN:
                    channels.setdefault((folder_of(day).name, str(folder_of(day))), []).append(
                        _message(record, place, accounts)
                    )
                else:
                    reading.tally.skipped["deleted text" if record["subtype"] == "tombstone" else "system line"] += 1
    speakers = reading.name_accounts(accounts)
    for (name, _), channel in channels.items():
        channel.sort(key=lambda found: found[0].timestamp or 0)
        threads: dict[str | None, list[Message]] = {}
        for message, thread in channel:
            message.speaker = speakers.get(message.speaker, "")
            message.mentions = tuple(speakers[account] for account in message.mentions)
            message.text = _plain_text(message.text, speakers)
            threads.setdefault(thread, []).append(message)
        for thread, messages in threads.items():
            if thread:
                link_conversation(messages)
        # A message that opens a thread starts a conversation, and others in the open channel may still answer it.
        in_open = [message for message, thread in channel if thread in (None, message.id) and message.text]
        parents = reading.linker(in_open)
        infer_links(in_open, [None if m.id in threads else parent for m, parent in zip(in_open, parents, strict=True)])
        yield from linked_conversations(name, [message for message, _ in channel])


def _names(profile: dict[str, Any]) -> list[str | None]:
    return [cell_text(profile.get(key)) for key in ("name", "display_name", "real_name")]


def _message(record: dict[str, Any], place: str, accounts: dict[str, list[str | None]]) -> tuple[Message, str | None]:
    """The message, with account ids for people, and its thread."""
    account, text = cell_text(record.get("user") or record.get("bot_id")), cell_text(record.get("text"))
    mentions = _MENTION.findall(text)
    own_names = [*_names(record.get("user_profile") or {}), cell_text(record.get("username"))]
    for person, names in [(account, own_names), *((person, [label]) for person, label in mentions)]:
        if person:
            known = accounts.setdefault(person, [])
            known += [name for name in names if name not in known]
    message = Message(
        cell_text(record["ts"]),
        account,
        text,
        timestamp=float(record["ts"]),
        mentions=tuple(person for person, _ in mentions),
        bot=record.get("subtype") == "bot_message" or bool(record.get("bot_id")) or account == "USLACKBOT",
        place=place,
    )
    return message, cell_text(record.get("thread_ts")) or None


def _plain_text(text: str, speakers: dict[str, str]) -> str:
    def shown(match: re.Match[str]) -> str:
        kind, target, label = match.groups()
        if target.startswith("@"):
            return f"@{speakers[target[1:]]}" if target[1:] in speakers else PLACEHOLDER
        return {"#": "#", "!": "@", "": ""}[kind] + (label or target).removeprefix("@")

    return html.unescape(_MARKUP.sub(shown, _ADDRESS.sub("", text)))
