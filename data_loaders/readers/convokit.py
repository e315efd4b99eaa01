"""ConvoKit corpora: `utterances.jsonl`, with titles from `conversations.json`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from hetermpc.data_loaders.io.archives import File, folder_of
from hetermpc.data_loaders.io.files import read_json_records
from hetermpc.data_loaders.io.preview import Preview
from hetermpc.data_loaders.io.reddit_records import reddit_text
from hetermpc.data_loaders.io.rows import cell_text, first_of
from hetermpc.data_loaders.io.times import parse_time
from hetermpc.data_loaders.reading import Reading, expecting
from hetermpc.data_loaders.records import DELETED, Conversation, Message, Tally
from hetermpc.data_loaders.threads.links import link_conversation, linked_conversations
from hetermpc.data_loaders.threads.repair import add_message, by_time

_UTTERANCE_FILES = ("utterances.jsonl", "utterances.json")
_CORPUS_FILES = ("index.json", "corpus.json", "conversations.json")
COMPANIONS = (*_CORPUS_FILES, "speakers.json", "users.json", "info.*.jsonl")

_FIRST_DATE = 1e8  # seconds since 1970, in 1973. A smaller number is a turn's index or a time within a recording.
_OFFSET = re.compile(r"(?:\d{1,4}:){1,2}\d\d?(?:\.\d+)?")
_DATE = re.compile(r"\d{4}|\d[-/.]\d\d?[-/.]\d")


def recognises(preview: Preview) -> bool:
    if preview.file is None or preview.name not in _UTTERANCE_FILES:
        return False
    is_in_corpus = any((folder_of(preview.file) / name).exists() for name in _CORPUS_FILES)
    return is_in_corpus or {"meta", "reply-to"} <= preview.record.keys()


def read_convokit(files: Sequence[File], reading: Reading) -> Iterator[Conversation]:
    """Corpora often number their conversations alike, so two of one id are merged only if they share a message."""
    by_id: dict[str, list[Conversation]] = {}
    for file in files:
        for conversation in _read_corpus(file, reading):
            namesakes = by_id.setdefault(conversation.id, [])
            same = next((other for other in namesakes if _share_a_message(other, conversation)), None)
            if same is None:
                namesakes.append(conversation)
            else:
                same.messages += conversation.messages
    for namesakes in by_id.values():
        yield from namesakes


def _share_a_message(first: Conversation, second: Conversation) -> bool:
    messages = {(message.id, message.speaker, message.text) for message in first.messages}
    return any((message.id, message.speaker, message.text) in messages for message in second.messages)


def _read_corpus(file: File, reading: Reading) -> list[Conversation]:
    titles = _titles(folder_of(file) / "conversations.json")
    by_id: dict[str, Conversation] = {}
    for place, record in reading.counted(read_json_records(file)):
        with expecting(place, "a ConvoKit utterance"):
            subreddit = (record.get("meta") or {}).get("subreddit")
            if reading.is_other_subreddit(subreddit):
                continue
            name = first_of(record, ("conversation_id", "root"))
            message = _message(record, place)
        title = titles.get(name, "") if message.id == name else ""
        if subreddit:
            title, message.text = reddit_text(title), reddit_text(message.text)
        if title not in DELETED:
            message.text = f"{title}\n{'' if message.text in DELETED else message.text}".strip()
        if name not in by_id:
            by_id[name] = Conversation(name, exported=True)
        add_message(by_id[name], message)
    has_links = any(message.reply_to for conversation in by_id.values() for message in conversation.messages)
    unnamed = by_id.pop("").messages if has_links and "" in by_id else []
    conversations = [*by_id.values(), *linked_conversations(folder_of(file).name, unnamed)]
    for conversation in conversations:
        _settle_times(conversation, reading.tally)
        if not has_links:
            link_conversation(by_time(conversation.messages))
    return conversations


def _message(record: dict[str, Any], place: str) -> Message:
    return Message(
        id=cell_text(record["id"]),
        speaker=first_of(record, ("speaker", "user")),
        text=cell_text(record["text"]),
        reply_to=first_of(record, ("reply_to", "reply-to")) or None,
        timestamp=_time(cell_text(record.get("timestamp")), place),
        place=place,
    )


def _time(text: str, place: str) -> float | None:
    """ConvoKit lets a timestamp be anything that sorts: a date, an index, or `MM:SS.d` into a recording."""
    if _OFFSET.fullmatch(text):
        return sum(float(part) * 60**power for power, part in enumerate(reversed(text.split(":"))))
    with suppress(ValueError):
        if abs(float(text)) < _FIRST_DATE:
            return float(text)
    return parse_time(text, place) if _DATE.search(text) else None


def _settle_times(conversation: Conversation, tally: Tally) -> None:
    """A time that is no date orders its conversation, and is then dropped: it cannot be compared with another's."""
    timed = [message for message in conversation.messages if message.timestamp is not None]
    undated = [message for message in timed if abs(message.timestamp or 0) < _FIRST_DATE]
    if len(undated) == len(conversation.messages):
        conversation.messages = by_time(conversation.messages)
    for message in undated:
        message.timestamp = None
    tally.noted["time that is no date: used for order only"] += len(undated)


def _titles(file: File) -> dict[str, str]:
    """Old corpora hold a conversation's metadata directly, and new ones under `meta`."""
    titles = {}
    for _, conversations in read_json_records(file) if file.exists() else ():
        with expecting(file, "ConvoKit's file of conversations"):
            for name, about in conversations.items():
                titles[name] = cell_text(about.get("meta", about).get("title"))
    return titles
