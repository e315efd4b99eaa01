"""Records that each hold a whole conversation: OpenAI's and ShareGPT's lists, and OpenAssistant's and ChatGPT's trees.

A tree gives its links. In a list each message answers the one before, unless it names its parent, or more than two
people speak, when links are inferred. Speakers that are names, and not roles, go to the privacy step.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.archives import File
from hetermpc.data_loaders.io.headers import column_name
from hetermpc.data_loaders.io.preview import Preview
from hetermpc.data_loaders.io.rows import Row, Table, cell_text, first_of, first_row, read_rows
from hetermpc.data_loaders.readers.plain import conversations_of, link_by_turns, renamed
from hetermpc.data_loaders.reading import Reading, expecting
from hetermpc.data_loaders.records import Conversation

_LISTS = ("messages", "conversations", "conversation", "thread", "turns", "utterances", "dialogue", "chat")
_RECORD_IDS = ("conversation_id", "thread_id", "dialogue_id", "message_tree_id", "id", "prompt_id")
_INSTRUCTIONS = ("system", "developer")
_TOOLS = ("tool", "function", "function_call", "observation", "ipython")
_WHAT = "a list or a tree of messages"


def recognises(preview: Preview) -> bool:
    if preview.has_fields("message_tree_id") or preview.has_fields("mapping", "current_node"):
        return True
    if preview.has_fields("participants", "thread_path") or not any(map(preview.has_fields, _LISTS)):
        return False  # the former is Facebook's, whose text is encoded in a way of its own
    messages = _list_of(preview.record if preview.is_json else first_row(preview.table))
    return any(isinstance(message, Mapping) and {"speaker", "text"} <= _row(message).keys() for message in messages[:5])


def _list_of(record: Mapping[str, Any]) -> list[Any]:
    return next((record[name] for name in _LISTS if isinstance(record.get(name), list)), [])


def read_nested(tables: Sequence[Table], reading: Reading) -> Iterator[Conversation]:
    loose_messages = []  # OpenAssistant also publishes its trees with one message a row
    for table in tables:
        stem = table.name.partition(".")[0] if isinstance(table, File) else "table"
        for number, (place, record) in enumerate(read_rows(table, ()), 1):
            with expecting(place, _WHAT):
                name = first_of(record, _RECORD_IDS) or f"{stem}:{number}"
                shared = {"conversation_id": name, "split": record.get("split")}
                if "message_id" in record and "message_tree_id" in record:
                    tree = {"conversation_id": record["message_tree_id"]}
                    loose_messages.append((place, _assistant_row(record, record.get("parent_id")) | shared | tree))
                    continue
                is_tree = isinstance(record.get("prompt"), Mapping) or "mapping" in record
                rows = _tree_rows(record) if is_tree else _list_rows(record)
                kept = [
                    (f"{place}, message {position}", row | shared)
                    for position, row in enumerate(rows, 1)
                    if _is_said(row, f"{place}, message {position}", reading)
                ]
            for conversation in conversations_of(kept, reading):
                if not any("reply_to" in row for _, row in kept):
                    _link(conversation)
                yield conversation
    yield from conversations_of(loose_messages, reading)


def _row(message: Mapping[str, Any]) -> Row:
    """Arrow gives every message all the fields that any has, so one that is null is absent."""
    row = renamed({column_name(name): value for name, value in message.items() if value is not None})
    role = str(row.get("role") or row.get("from")).lower()
    row["is_tool"] = role in _TOOLS
    row["context_only"] = role in _INSTRUCTIONS or row.get("weight") == 0 or row.get("context_only")
    if "content" in message or "value" in message:  # the latter is ShareGPT's
        row.setdefault("text", row.get("value", ""))
    return row


def _list_rows(record: Row) -> list[Row]:
    if not any(isinstance(record.get(name), list) for name in _LISTS):
        raise KeyError("messages")
    return [_row(message) for message in _list_of(record)]


def _is_said(row: Row, place: str, reading: Reading) -> bool:
    if row.get("is_tool") or (row.get("tool_calls") and not row.get("text")):
        reading.tally.skipped["call or output of a tool"] += 1
        return False
    if absent := {"speaker", "text"} - row.keys():
        raise InputError(f"{place}: no {min(absent)}. Give each message a role and a content, or a speaker and a text.")
    return True


def _link(conversation: Conversation) -> None:
    """Instructions are context, and nobody's turn. Between two people, the order of a list is as good as links."""
    turns = [message for message in conversation.messages if message.speaker.lower() not in _INSTRUCTIONS]
    turns = [message for message in turns if message.text]
    if len({message.speaker for message in turns}) > 2:
        link_by_turns(turns)
    else:
        for parent, message in pairwise(turns):
            message.reply_to = parent.id


def _tree_rows(record: Row) -> Iterator[Row]:
    if "mapping" in record:
        yield from _chatgpt_rows(record["mapping"])
        return
    waiting = [(record["prompt"], None)]
    while waiting:
        node, parent = waiting.pop()
        yield _assistant_row(node, parent)
        waiting += [(reply, node["message_id"]) for reply in reversed(node.get("replies") or ())]


def _assistant_row(node: Mapping[str, Any], parent: object) -> Row:
    """People wrote both roles of OpenAssistant, except for the messages that it marks as synthetic."""
    return {
        "id": node["message_id"],
        "reply_to": parent,
        "speaker": node.get("user_id") or node["role"],
        "text": "[deleted]" if node.get("deleted") is True else node["text"],
        "timestamp": node.get("created_date"),
        "generated": node.get("synthetic"),
    }


def _chatgpt_rows(nodes: Mapping[str, Any]) -> Iterator[Row]:
    """A message answers the nearest above it that the user saw, and not the model's reasoning or a tool's output."""
    waiting: list[tuple[str, str | None]] = [(name, None) for name, node in nodes.items() if not node.get("parent")]
    children: dict[str, list[str]] = {}
    for name, node in nodes.items():
        children.setdefault(node.get("parent"), []).append(name)
    while waiting:
        name, parent = waiting.pop()
        if message := nodes[name].get("message"):
            role, parts = message["author"]["role"], message["content"].get("parts") or ()
            text = cell_text("\n".join(part for part in parts if isinstance(part, str)))
            is_tool = role not in ("user", "assistant") or message.get("recipient", "all") != "all"
            row = {"id": name, "reply_to": parent, "speaker": role, "text": text, "is_tool": is_tool}
            yield row | {"timestamp": message.get("create_time")}
            parent = name if text and not is_tool else parent
        waiting += [(child, parent) for child in reversed(children.pop(name, []))]
