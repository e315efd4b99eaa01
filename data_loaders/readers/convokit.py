"""ConvoKit corpora: `utterances.jsonl`, with titles from `conversations.json`."""

import html
from collections.abc import Iterator, Sequence
from typing import Any

from hetermpc.data_loaders.io.archives import File, folder_of
from hetermpc.data_loaders.io.files import read_json_records
from hetermpc.data_loaders.io.preview import Preview
from hetermpc.data_loaders.io.rows import cell_text, first_of
from hetermpc.data_loaders.io.times import parse_time
from hetermpc.data_loaders.reading import Reading, expecting
from hetermpc.data_loaders.records import DELETED, Conversation, Message
from hetermpc.data_loaders.threads.links import link_conversation
from hetermpc.data_loaders.threads.repair import add_message, by_time

UTTERANCE_FILES = ("utterances.jsonl", "utterances.json")


def recognises(preview: Preview) -> bool:
    if preview.file is None or preview.name not in UTTERANCE_FILES:
        return False
    return any(
        (folder_of(preview.file) / name).exists() for name in ("index.json", "corpus.json", "conversations.json")
    )


def read_convokit(files: Sequence[File], reading: Reading) -> Iterator[Conversation]:
    for file in files:
        titles, conversations = _titles(folder_of(file) / "conversations.json"), dict[str, Conversation]()
        for place, record in reading.counted(read_json_records(file)):
            with expecting(place, "a ConvoKit utterance"):
                forum = (record.get("meta") or {}).get("subreddit")
                if reading.is_other_subreddit(forum):
                    continue
                name = cell_text(record["root" if "root" in record else "conversation_id"])
                message = _message(record, place)
                if message.id == name and (title := titles.get(name)):
                    message.text = f"{title}\n{'' if message.text in DELETED else message.text}".strip()
                message.text = html.unescape(message.text) if forum else message.text
                add_message(conversations.setdefault(name, Conversation(name, exported=True)), message)
        if not any(message.reply_to for found in conversations.values() for message in found.messages):
            for conversation in conversations.values():
                link_conversation(by_time(conversation.messages))
        yield from conversations.values()


def _message(record: dict[str, Any], place: str) -> Message:
    return Message(
        id=cell_text(record["id"]),
        speaker=first_of(record, ("speaker", "user")),
        text=cell_text(record["text"]),
        reply_to=first_of(record, ("reply_to", "reply-to")) or None,
        timestamp=parse_time(cell_text(record.get("timestamp")), place),
        place=place,
    )


def _titles(file: File) -> dict[str, str]:
    """Old corpora hold a conversation's metadata directly, and new ones under `meta`."""
    records = [record for _, record in read_json_records(file)] if file.exists() else []
    with expecting(file, "ConvoKit's file of conversations"):
        return {
            name: cell_text(about.get("meta", about).get("title")) for found in records for name, about in found.items()
        }
