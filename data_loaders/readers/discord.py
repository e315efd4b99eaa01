"""DiscordChatExporter's JSON: one file for a channel, or for a part of one."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from hetermpc.data_loaders.io.archives import File
from hetermpc.data_loaders.io.files import read_json_records
from hetermpc.data_loaders.io.preview import Preview
from hetermpc.data_loaders.io.rows import cell_text
from hetermpc.data_loaders.io.times import parse_time
from hetermpc.data_loaders.people.names import PLACEHOLDER
from hetermpc.data_loaders.reading import Reading, expecting
from hetermpc.data_loaders.records import Conversation, Message
from hetermpc.data_loaders.threads.links import link_conversation, untangle

_RAW_MENTION = re.compile(r"<@!?(\d+)>")  # as exported with `--markdown false`
_DELETED_NAMES = ("Deleted User", "Unknown")  # every deleted account shares one id and one of these
COMPANIONS = ("*_Files/*",)


def recognises(preview: Preview) -> bool:
    return "channel" in preview.record and "messages" in preview.record


def read_discord(files: Sequence[File], reading: Reading) -> Iterator[Conversation]:
    accounts: dict[str, list[str | None]] = {}
    channels: dict[tuple[str, str, bool], list[Message]] = {}
    for file in files:
        for _, export in read_json_records(file):
            with expecting(file, "a DiscordChatExporter file"):
                about, records = export["channel"], list(export["messages"])
                key = (cell_text(about.get("name")), cell_text(about["id"]), "Thread" in str(about.get("type")))
            for number, record in enumerate(records, 1):
                with expecting(place := f"{file}, message {number}", "a Discord message"):
                    if record.get("type", "Default") in ("Default", "Reply"):
                        channels.setdefault(key, []).append(_message(record, place, accounts))
                    else:
                        reading.tally.skipped["system line"] += 1
    speakers = reading.name_accounts(accounts)

    def named(match: re.Match[str]) -> str:
        return f"@{speakers[match[1]]}" if match[1] in speakers else PLACEHOLDER

    for (name, channel_id, is_thread), channel in channels.items():
        channel.sort(key=lambda message: message.timestamp or 0)
        for message in channel:
            message.speaker = speakers.get(message.speaker, "")
            message.mentions = tuple(speakers[account] for account in message.mentions if account)
            message.text = _RAW_MENTION.sub(named, message.text)
        if is_thread:
            link_conversation(channel)
            yield Conversation(f"{name or channel_id}:{channel[0].id}", channel, exported=True)
        else:
            yield from untangle(name or channel_id, channel, reading.linker)


def _message(record: dict[str, Any], place: str, accounts: dict[str, list[str | None]]) -> Message:
    def account(user: dict[str, Any]) -> str:
        if user["name"] in _DELETED_NAMES:
            return ""
        known = accounts.setdefault(cell_text(user["id"]), [])
        known += [name for name in (cell_text(user["name"]), cell_text(user.get("nickname"))) if name not in known]
        return cell_text(user["id"])

    return Message(
        cell_text(record["id"]),
        account(record["author"]),
        cell_text(record["content"]),
        cell_text((record.get("reference") or {}).get("messageId")) or None,
        timestamp=parse_time(cell_text(record["timestamp"]), place),
        mentions=tuple(map(account, record.get("mentions") or ())),
        bot=bool(record["author"].get("isBot")),
        place=place,
    )
