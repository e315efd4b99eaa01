"""DiscordChatExporter's JSON and CSV: one file for a channel or a thread, or for a part of one."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hetermpc.data_loaders.io.archives import File
from hetermpc.data_loaders.io.files import read_json_records
from hetermpc.data_loaders.io.preview import Preview
from hetermpc.data_loaders.io.rows import cell_text, container_of, read_rows
from hetermpc.data_loaders.io.times import parse_time, parse_times
from hetermpc.data_loaders.people.accounts import Accounts
from hetermpc.data_loaders.people.names import PLACEHOLDER
from hetermpc.data_loaders.reading import Reading, expecting
from hetermpc.data_loaders.records import Conversation, Message
from hetermpc.data_loaders.threads.links import link_channel, link_conversation, linked_conversations
from hetermpc.data_loaders.threads.repair import without_repeats

COMPANIONS = ("*_Files/*",)  # where `--media` saves attachments

_CSV_COLUMNS = ("authorid", "author", "date", "content")
_SPOKEN = ("Default", "Reply", "19")  # older releases had no name for a reply's type
_DELETED_NAMES = ("Deleted User", "Unknown")  # every deleted account shares one id and one of these
_NO_DISCRIMINATOR = "0000"  # bots still have one, and webhooks never did
_DISCRIMINATOR = re.compile(r"#\d{4}$")
_MARKUP = re.compile(r"<(?P<kind>@&|@|#)!?(?P<id>\d++)>|<a?(?P<emoji>:\w++:)\d++>")  # left by `--markdown false`
# A table has no types of message, so the exporter's own sentences are all that tells a system line.
_NOTICE = re.compile(
    r"(?:Pinned a message|Started a thread|Joined the server|Left the group|Changed the channel icon"
    r"|Started a call that lasted \S+ minutes|(?:Added .{1,40} to|Removed .{1,40} from) the group)\."
    r"|Changed the channel name: .*"
)
_CHANNEL_ID = re.compile(r" \[(\d+)\]")  # `Server - Category - channel [id] (after 2024-03-05) [part 2].csv`
_PART = re.compile(r" \[part \d+\]")


@dataclass
class _Channel:
    """People are account ids until all names are known."""

    name: str
    is_thread: bool = False
    messages: list[Message] = field(default_factory=list)
    rows: int = 0  # read so far from tables


def recognises(preview: Preview) -> bool:
    if preview.is_json:
        return isinstance(preview.record.get("channel"), dict) and "messages" in preview.record
    return preview.is_table and preview.has_fields(*_CSV_COLUMNS)


def read_discord(files: Sequence[File], reading: Reading) -> Iterator[Conversation]:
    """Replies keep their links and the rest are untangled. A thread answers the message that it was started from."""
    accounts = Accounts()
    channels: dict[str, _Channel] = {}  # by id
    tables = [file for file in files if container_of(file) != "json"]
    for file in files:
        if container_of(file) == "json":
            _read_json(file, channels, accounts, reading)
    _read_tables(tables, channels, accounts, reading)
    speakers = accounts.speakers(reading)
    for channel in channels.values():
        channel.messages = without_repeats(channel.messages, reading.tally)
        for message in channel.messages:
            message.speaker = speakers.get(message.speaker, "")
            message.mentions = tuple(speakers[account] for account in message.mentions if account)
            message.text = _plain_text(message.text, speakers, channels)
    yield from _conversations(channels, reading)


def _read_json(file: File, channels: dict[str, _Channel], accounts: Accounts, reading: Reading) -> None:
    for _, export in read_json_records(file):
        with expecting(file, "a DiscordChatExporter file"):
            about, records = export["channel"], list(export["messages"])
            channel_id = cell_text(about["id"])
            described = _Channel(cell_text(about.get("name")) or channel_id, "Thread" in str(about.get("type")))
        channel = channels.setdefault(channel_id, described)
        for number, record in enumerate(reading.counted(records), 1):
            with expecting(place := f"{file}, message {number}", "a Discord message"):
                if str(record.get("type", "Default")) in _SPOKEN:
                    channel.messages.append(_message(record, place, accounts))
                else:
                    reading.tally.skipped["system line"] += 1
                    if record.get("author"):
                        _account(record["author"], accounts)  # others may name someone who only joined


def _message(record: Mapping[str, Any], place: str, accounts: Accounts) -> Message:
    return Message(
        cell_text(record["id"]),
        _account(record["author"], accounts),
        cell_text(record["content"]),
        cell_text((record.get("reference") or {}).get("messageId")) or None,
        timestamp=parse_time(cell_text(record["timestamp"]), place),
        mentions=tuple(_account(user, accounts) for user in record.get("mentions") or ()),
        bot=bool(record["author"].get("isBot")),
        place=place,
    )


def _account(user: Mapping[str, Any], accounts: Accounts) -> str:
    account, name = cell_text(user["id"]), cell_text(user["name"])
    if name in _DELETED_NAMES:
        return ""
    if user.get("isBot") and user.get("discriminator", _NO_DISCRIMINATOR) == _NO_DISCRIMINATOR:
        return accounts.add_behind(account, name)
    accounts.add(account, name, cell_text(user.get("nickname")))
    accounts.declare(account, is_app=bool(user.get("isBot")))
    return account


def _read_tables(files: Sequence[File], channels: dict[str, _Channel], accounts: Accounts, reading: Reading) -> None:
    """Rows have no ids, so they are numbered, and one that another file holds is known by its time and text."""
    held: dict[str, Counter[tuple[float | None, str]]] = {}  # by channel: how often earlier files had each message
    for file in files:
        channel_id, name = _channel_of(file)
        channel = channels.setdefault(channel_id, _Channel(name))
        if channel_id not in held:
            held[channel_id] = Counter(map(_time_and_text, channel.messages))
        in_file: Counter[tuple[float | None, str]] = Counter()
        for message in _table_messages(file, accounts, reading):
            channel.rows += 1
            key = _time_and_text(message)
            in_file[key] += 1
            if _NOTICE.fullmatch(message.text):
                reading.tally.skipped["system line"] += 1
            elif in_file[key] <= held[channel_id][key]:
                reading.tally.skipped["repeated record"] += 1
            else:
                message.id = str(channel.rows)
                held[channel_id][key] = in_file[key]
                channel.messages.append(message)


def _time_and_text(message: Message) -> tuple[float | None, str]:
    return message.timestamp, message.text


def _channel_of(file: File) -> tuple[str, str]:
    """The channel's id and name, from the name that the exporter gives a file. A renamed file is a channel."""
    stem = _PART.sub("", file.name.partition(".csv")[0] if ".csv" in file.name else file.stem)
    if match := _CHANNEL_ID.search(stem):
        return match[1], stem[: match.start()].rpartition(" - ")[2]
    return stem, stem


def _table_messages(file: File, accounts: Accounts, reading: Reading) -> list[Message]:
    messages, dates, authors = [], [], []
    for place, row in reading.counted(read_rows(file, [(name,) for name in _CSV_COLUMNS])):
        messages.append(Message("", "", cell_text(row["content"]), place=place))
        dates.append((cell_text(row["date"]), place))
        authors.append((cell_text(row["authorid"]), cell_text(row["author"])))
    # An account has one name throughout a file, so an id with several is a webhook's.
    distinct = dict.fromkeys(authors)
    name_counts = Counter(account for account, _ in distinct)
    account_of = {}
    for account, tagged_name in distinct:
        name = _DISCRIMINATOR.sub("", tagged_name)
        if name in _DELETED_NAMES or not name:
            account_of[account, tagged_name] = ""
        elif name_counts[account] > 1 or not account:
            account_of[account, tagged_name] = accounts.add_behind(account, name)
        else:
            accounts.add(account, name, tagged_name)
            account_of[account, tagged_name] = account
    by_name = {_DISCRIMINATOR.sub("", name).lower(): account for (_, name), account in account_of.items()}
    for message, author, time in zip(messages, authors, parse_times(dates), strict=True):
        message.speaker, message.timestamp = account_of[author], time
        message.mentions = _table_mentions(message.text, by_name)
    return messages


def _table_mentions(text: str, by_name: Mapping[str, str]) -> tuple[str, ...]:
    if "@" not in text:
        return ()
    words = (word.rstrip(".").lower() for word in re.findall(r"@!?([\w.]+)", text))
    return tuple(by_name[word] for word in words if word in by_name)


def _plain_text(text: str, speakers: Mapping[str, str], channels: Mapping[str, _Channel]) -> str:
    def shown(match: re.Match[str]) -> str:
        if match["kind"] == "@":
            return f"@{speakers[match['id']]}" if match["id"] in speakers else PLACEHOLDER
        if match["kind"] == "#":
            return f"#{channels[match['id']].name if match['id'] in channels else 'channel'}"
        return match["emoji"] or "@role"

    return _MARKUP.sub(shown, text) if "<" in text else text


def _conversations(channels: Mapping[str, _Channel], reading: Reading) -> Iterator[Conversation]:
    """A thread's id is that of the message that it was started from."""
    threads = {name: thread for name, thread in channels.items() if thread.is_thread and thread.messages}
    for channel in channels.values():
        if channel.is_thread:
            continue
        link_channel(channel.messages, reading.linker)
        messages = list(channel.messages)
        for starter in channel.messages:
            if thread := threads.pop(starter.id, None):
                first = next((message for message in thread.messages if message.text), thread.messages[0])
                first.reply_to = starter.id
                link_conversation([starter, *thread.messages])
                messages += thread.messages
        yield from linked_conversations(channel.name, messages)
    for thread in threads.values():
        link_conversation(thread.messages)
        yield Conversation(f"{thread.name}:{thread.messages[0].id}", thread.messages, exported=True)
