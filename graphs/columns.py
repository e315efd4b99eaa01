"""The store's Arrow tables: their columns, and filling them from a corpus or from an earlier format."""

from collections.abc import Iterable
from itertools import accumulate, chain, repeat
from typing import Any

import numpy as np
import pyarrow as pa

from hetermpc.data_loaders.records import SPLITS, Conversation, Corpus, Speaker
from hetermpc.graphs.examples import NO_PARENT

_REPEATED = pa.dictionary(pa.int32(), pa.string())
_SAID = {"speaker": _REPEATED, "text": pa.large_string(), "timestamp": pa.float64()}
SCHEMAS = {
    "messages": pa.schema(
        {
            "conversation_id": _REPEATED,
            "id": pa.string(),
            "first_row": pa.int64(),  # of its conversation
            "parent": pa.int64(),  # a row, or -1
            "speaker": _REPEATED,
            "addressee": _REPEATED,
            "persona": _REPEATED,  # JSON
            "addressee_persona": _REPEATED,
            "text": pa.large_string(),
            "timestamp": pa.float64(),
            "verdict": _REPEATED,
            "split": _REPEATED,  # null unless the message is an example
            "inferred": pa.bool_(),  # the link to its parent
            "conversation_split": _REPEATED,  # null in the perspective task, which deals out single comments
        }
    ),
    # By speaker. A model reads the lowest ranks, in the column of the example's split.
    "disclosures": pa.schema(_SAID | {f"{split}_rank": pa.int32() for split in SPLITS}),
    # Dated messages that belong to no conversation.
    "unthreaded": pa.schema(_SAID | {"split": _REPEATED}),
}


def tables_of(corpus: Corpus) -> dict[str, pa.Table]:
    """The tables of `SCHEMAS`, filled."""
    return {
        "messages": _message_table(corpus.conversations),
        "disclosures": _disclosure_table(corpus.speakers),
        "unthreaded": _unthreaded_table(corpus),
    }


def _disclosure_table(people: dict[str, Speaker]) -> pa.Table:
    disclosures = [disclosure for person in people.values() for disclosure in person.disclosures]

    def ranks(split: str) -> Iterable[int]:
        for person in people.values():
            yield from person.ranks.get(split, range(len(person.disclosures)))

    return _table(
        "disclosures",
        (name for name, person in people.items() for _ in person.disclosures),
        (disclosure.shown() for disclosure in disclosures),
        (disclosure.timestamp for disclosure in disclosures),
        *map(ranks, SPLITS),
    )


def _unthreaded_table(corpus: Corpus) -> pa.Table:
    speakers = {message.speaker for conversation in corpus.conversations for message in conversation.messages}
    usable = [
        (message, log.split)
        for log in corpus.unthreaded
        for message in log.messages
        if message.timestamp is not None and message.speaker in speakers
    ]
    return _table(
        "unthreaded",
        (message.speaker for message, _ in usable),
        (message.text for message, _ in usable),
        (message.timestamp for message, _ in usable),
        (split for _, split in usable),
    )


def _table(name: str, *columns: Iterable[Any]) -> pa.Table:
    """One column at a time, so that only one is ever a Python list."""
    schema = SCHEMAS[name]
    return pa.table(
        [pa.array(list(column), kind) for column, kind in zip(columns, schema.types, strict=True)], schema=schema
    )


def _message_table(conversations: list[Conversation]) -> pa.Table:
    messages = [message for conversation in conversations for message in conversation.messages]
    sizes = [len(conversation.messages) for conversation in conversations]
    first_rows = [0, *accumulate(sizes)][:-1]

    def spread(values: Iterable[Any]) -> Iterable[Any]:
        return chain.from_iterable(map(repeat, values, sizes))

    def parents(conversation: Conversation, first_row: int) -> list[int]:
        rows = {message.id: row for row, message in enumerate(conversation.messages, first_row)}
        return [NO_PARENT if message.reply_to is None else rows[message.reply_to] for message in conversation.messages]

    splits = list(spread(conversation.split for conversation in conversations))
    return _table(
        "messages",
        spread(conversation.id for conversation in conversations),
        (message.id for message in messages),
        spread(first_rows),
        chain.from_iterable(map(parents, conversations, first_rows)),
        (message.speaker for message in messages),
        (message.addressee for message in messages),
        (message.persona and message.persona.to_json() for message in messages),
        (message.addressee_persona and message.addressee_persona.to_json() for message in messages),
        (message.text for message in messages),
        (message.timestamp for message in messages),
        (message.verdict for message in messages),
        ((m.split or split) if m.is_example else None for m, split in zip(messages, splits, strict=True)),
        (message.inferred for message in messages),
        splits,
    )


def stored_names(version: int) -> dict[str, str]:
    """The tables that a store of this format has, each with the name of its file."""
    names = {name: name for name in SCHEMAS}
    if version == 1:
        del names["unthreaded"]
    elif version == 2:
        names["unthreaded"] = "asides"
    return names


def upgraded(tables: dict[str, pa.Table], version: int) -> dict[str, pa.Table]:
    """The tables of a store of this format, as the current format has them."""
    if version > 1:
        return tables
    # Format 1 had no inferred links and no unthreaded messages, and gave a split only to examples.
    messages = tables["messages"]
    first_rows, splits = messages["first_row"].to_pylist(), messages["split"].to_pylist()
    is_reply_task = messages["verdict"].null_count == len(messages)
    by_conversation = {first: split for first, split in zip(first_rows, splits, strict=True) if split and is_reply_task}
    inferred = np.zeros(len(messages), bool)
    conversation_splits = pa.array(map(by_conversation.get, first_rows), _REPEATED)
    messages = pa.table([*messages.columns, inferred, conversation_splits], schema=SCHEMAS["messages"])
    return tables | {"messages": messages, "unthreaded": SCHEMAS["unthreaded"].empty_table()}
