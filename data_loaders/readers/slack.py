"""Slack exports: a folder for each channel, a JSON list for each day, and lists of users and channels above them."""

import html
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hetermpc.data_loaders.io.archives import File, folder_of
from hetermpc.data_loaders.io.files import read_json_records
from hetermpc.data_loaders.io.preview import Preview
from hetermpc.data_loaders.io.rows import cell_text
from hetermpc.data_loaders.io.times import parse_time
from hetermpc.data_loaders.people.accounts import Accounts
from hetermpc.data_loaders.people.names import PLACEHOLDER
from hetermpc.data_loaders.reading import Reading, expecting
from hetermpc.data_loaders.records import Conversation, Message
from hetermpc.data_loaders.threads.components import connected_groups
from hetermpc.data_loaders.threads.links import infer_links, link_conversation, linked_conversations
from hetermpc.data_loaders.threads.repair import without_repeats

_USER_FILES = ("org_users.json", "users.json")  # the first is Enterprise Grid's
_CHANNEL_FILES = ("channels.json", "groups.json", "mpims.json")
_OTHER_FILES = ("dms", "canvases", "lists", "integration_logs", "file_conversations", "huddle_transcripts")
COMPANIONS = (
    *(f"../{name}" for name in (*_USER_FILES, *_CHANNEL_FILES)),
    *(f"../{name}.json" for name in _OTHER_FILES),
    *("../__uploads/*", "attachments/*", "canvas_in_the_conversation.json"),
)

_SLACKBOT = "USLACKBOT"
_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
_SPOKEN = (None, "thread_broadcast", "reply_broadcast", "file_share", "file_comment", "me_message", "bot_message")
_NO_TEXT = ("", "This content can't be displayed.")
# Slack escapes the angle brackets that people type, so no markup holds one, and no search runs past the next.
_MENTION = re.compile(r"<@(\w++)(?:\|([^<>]*+))?>")
_ADDRESS = re.compile(r"(?:(?:<@[^<>]++>\s*+)++[:,]\s++)++(?=\S)")
_MARKUP = re.compile(r"<([@#!]?+)([^<>|]*+)(?:\|([^<>]*+))?>")
_UPLOAD = re.compile(r"<@[^<>]++> (?:uploaded|shared) (?:a file|an image): <[^<>]++>(?: and commented: |$)")
_BLOCK_MARKUP = {  # a rich-text element -> the field that it is written from, and how
    "user": ("user_id", "<@{}>"),
    "channel": ("channel_id", "<#{}>"),
    "usergroup": ("usergroup_id", "<!subteam^{}>"),
    "broadcast": ("range", "<!{}>"),
    "emoji": ("name", ":{}:"),
    "link": ("url", "<{}>"),
}
_INLINE_BLOCKS = ("rich_text_section", "rich_text_preformatted", "rich_text_quote")


@dataclass
class _Export:
    """One export, or all the exports of one workspace. People are account ids until all names are known."""

    members: set[str] = field(default_factory=set)
    channel_ids: dict[str, str] = field(default_factory=dict)  # by name
    channels: dict[str, list[Message]] = field(default_factory=dict)  # by name
    threads: dict[str, str] = field(default_factory=dict)  # a message's id -> that of its thread's first


def recognises(preview: Preview) -> bool:
    """A day's file that is empty or damaged is Slack's too, for the reader to report."""
    return bool(_DAY.fullmatch(preview.name)) and ("ts" in preview.record or not preview.record)


def read_slack(days: Sequence[File], reading: Reading) -> Iterator[Conversation]:
    """A thread is one conversation. Messages outside threads are untangled."""
    accounts = Accounts()
    accounts.declare(_SLACKBOT, is_app=True)
    exports: dict[str, _Export] = {}
    for day in days:
        folder = folder_of(day.resolve() if isinstance(day, Path) else day)
        root = folder_of(folder)
        if str(root) not in exports:
            exports[str(root)] = _describe(root, accounts)
        _read_day(day, folder.name, exports[str(root)], accounts, reading)
    speakers = accounts.speakers(reading)
    for workspace in _workspaces(list(exports.values())):
        channel_names = {channel_id: name for name, channel_id in workspace.channel_ids.items()}
        for name, messages in workspace.channels.items():
            channel = without_repeats(messages, reading.tally)
            for message in channel:
                message.speaker = speakers.get(message.speaker, "")
                message.mentions = tuple(speakers[account] for account in message.mentions)
                message.text = _plain_text(message.text, speakers, channel_names)
            _link(channel, workspace.threads, reading)
            yield from linked_conversations(name, channel)


def _describe(root: File, accounts: Accounts) -> _Export:
    """Read the lists of users and channels. Enterprise Grid keeps some above `teams/WORKSPACE/`."""
    export = _Export()
    is_team = folder_of(root).name == "teams"
    for folder in (root, folder_of(folder_of(root))) if is_team else (root,):
        for place, user in _records(folder, _USER_FILES):
            with expecting(place, "a Slack user"):
                account = cell_text(user["id"])
                accounts.add(account, *_names(user), *_names(user.get("profile") or {}))
                accounts.declare(account, is_app=bool(user.get("is_bot")) or account == _SLACKBOT)
                export.members.add(account)
        for _, channel in _records(folder, _CHANNEL_FILES):
            if channel.get("name") and channel.get("id"):
                export.channel_ids[cell_text(channel["name"])] = cell_text(channel["id"])
    return export


def _records(folder: File, names: Sequence[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    for name in names:
        if (folder / name).exists():
            yield from read_json_records(folder / name)


def _names(profile: Mapping[str, Any]) -> list[str]:
    return [cell_text(profile[key]) for key in ("name", "display_name", "real_name") if key in profile]


def _read_day(day: File, channel: str, export: _Export, accounts: Accounts, reading: Reading) -> None:
    for place, record in reading.counted(read_json_records(day)):
        with expecting(place, "a Slack message"):
            account = _author(record, accounts)
            if record.get("subtype") not in _SPOKEN:
                reading.tally.skipped["deleted text" if record["subtype"] == "tombstone" else "system line"] += 1
                continue
            message = _message(record, place, account, accounts)
            export.channels.setdefault(channel, []).append(message)
            export.members.add(account)
            if thread := cell_text(record.get("thread_ts")):
                export.threads[message.id] = export.threads[thread] = thread


def _author(record: Mapping[str, Any], accounts: Accounts) -> str:
    bot, shown_name = cell_text(record.get("bot_id")), cell_text(record.get("username"))
    if shown_name and (bot or record.get("subtype") == "bot_message"):
        return accounts.add_behind(bot or cell_text(record.get("user")) or shown_name, shown_name)
    author = record["comment"] if record.get("subtype") == "file_comment" else record
    account = cell_text(author.get("user")) or bot
    accounts.add(account, *_names(record.get("user_profile") or {}), shown_name)
    if account == bot:
        accounts.add(account, *_names(record.get("bot_profile") or {}))
    if record.get("subtype") in _SPOKEN:
        accounts.count_message(account, is_automatic=bool(bot))
    return account


def _message(record: Mapping[str, Any], place: str, account: str, accounts: Accounts) -> Message:
    is_comment = record.get("subtype") == "file_comment"
    text = cell_text(record["comment"].get("comment") if is_comment else record.get("text"))
    if text in _NO_TEXT:
        text = cell_text(_block_text(record.get("blocks") or []))
    for person, label in _MENTION.findall(text):
        accounts.add(person, label)
    if upload := _UPLOAD.match(text):
        text = text[upload.end() :]
    return Message(
        cell_text(record["ts"]),
        account,
        text,
        timestamp=parse_time(cell_text(record["ts"]), place),
        mentions=tuple(person for person, _ in _MENTION.findall(text)),
        bot=record.get("subtype") == "bot_message" or bool(record.get("bot_id")) or accounts.is_declared_app(account),
        place=place,
    )


def _block_text(blocks: Sequence[Mapping[str, Any]], separator: str = "\n") -> str:
    """Block Kit's elements in the markup that a message's `text` has."""
    parts = []
    for block in blocks:
        kind, text = block.get("type"), block.get("text")
        if "elements" in block and kind != "actions":
            inner = _block_text(block["elements"], "" if kind in _INLINE_BLOCKS else "\n").rstrip("\n")
            parts.append("&gt; " + inner.replace("\n", "\n&gt; ") if kind == "rich_text_quote" else inner)
        elif isinstance(text, dict):
            parts.append(_block_text([text]))
        elif text:
            parts.append(text if kind == "mrkdwn" else html.escape(text, quote=False))
        elif kind in _BLOCK_MARKUP:
            name, markup = _BLOCK_MARKUP[kind]
            parts.append(markup.format(html.escape(block[name], quote=False)))
    return separator.join(parts)


def _workspaces(exports: Sequence[_Export]) -> Iterator[_Export]:
    """Exports that share a member are of one workspace, whose channels they hold in pieces, perhaps renamed."""
    first_export: dict[str, int] = {}
    links = [
        (first_export.setdefault(member, index), index)
        for index, export in enumerate(exports)
        for member in export.members - {"", _SLACKBOT}
    ]
    for group in connected_groups(range(len(exports)), links):
        workspace = _Export()
        names: dict[str, str] = {}  # a channel's id -> its name in the first export that has it
        for export in (exports[index] for index in group):
            for name, messages in export.channels.items():
                channel_id = export.channel_ids.get(name)
                first_name = names.setdefault(channel_id, name) if channel_id else name
                if channel_id and workspace.channel_ids.get(first_name, channel_id) != channel_id:
                    first_name = names[channel_id] = f"{name}#{channel_id}"  # two teams of a Grid each have a #general
                workspace.channels.setdefault(first_name, []).extend(messages)
            workspace.channel_ids = export.channel_ids | workspace.channel_ids
            workspace.threads |= export.threads
        yield workspace


def _link(channel: Sequence[Message], thread_of: Mapping[str, str], reading: Reading) -> None:
    threads: dict[str, list[Message]] = {}
    for message in channel:
        if message.id in thread_of:
            threads.setdefault(thread_of[message.id], []).append(message)
    for messages in threads.values():
        link_conversation(messages)
    # A message that opens a thread starts a conversation, and others in the open channel may still answer it.
    in_open = [message for message in channel if thread_of.get(message.id, message.id) == message.id and message.text]
    parents = zip(in_open, reading.linker(in_open), strict=True)
    infer_links(in_open, [None if message.id in threads else parent for message, parent in parents])


def _plain_text(text: str, speakers: Mapping[str, str], channel_names: Mapping[str, str]) -> str:
    """Without markup, and without an opening `@name:`. A mention with no colon or comma is part of the sentence."""

    def shown(match: re.Match[str]) -> str:
        kind, target, label = match.groups()
        if kind == "@":
            return f"@{speakers[target]}" if target in speakers else PLACEHOLDER
        if kind == "#":
            return f"#{label or channel_names.get(target, 'channel')}"
        if kind == "!" and not target.startswith("date^"):
            return f"@{(label or ('group' if '^' in target else target)).removeprefix('@')}"
        return label or target

    address = _ADDRESS.match(text)
    text = _MARKUP.sub(shown, text[address.end() :] if address else text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
