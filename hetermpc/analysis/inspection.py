"""Looking into a store before training on it: its statistics, personas, overlap between splits and threads."""

from collections import Counter
from itertools import combinations
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike
from hetermpc.data_loaders.personas import Persona
from hetermpc.data_loaders.records import SPLITS
from hetermpc.data_loaders.threads.splits import DISTINCTIVE_CHARACTERS
from hetermpc.graphs.examples import NO_PARENT
from hetermpc.graphs.store import GraphStore
from hetermpc.stores import load_graphs

_ROWS_AT_ONCE = 50_000


def inspect(
    graphs: GraphStore | PathLike, conversation: str | None = None, *, graphml: PathLike | None = None
) -> dict[str, Any]:
    """Describe a graph store, or one of its conversations.

    Args:
        graphs: A graph store, or its folder.
        conversation: The id of a conversation to give as a tree.
        graphml: A file in which to save the graph of that conversation's last reply.

    Returns:
        The store's statistics, or the conversation's `messages`.

    Example:
        >>> hetermpc.inspect("chat-graphs")["personas"]
        >>> pandas.DataFrame(hetermpc.inspect("chat-graphs", "lunch")["messages"])
    """
    store = load_graphs(graphs)
    if conversation is None:
        if graphml is not None:
            raise InputError("graphml saves the graph of one conversation. Name it with --conversation.")
        return _describe(store) | {"first_conversations": store.messages["conversation_id"].unique()[:5].to_pylist()}
    tree = _conversation_tree(store, conversation)
    if graphml is not None:
        from hetermpc.graphs.export import to_networkx, write_graphml
        from hetermpc.reports.outputs import check_study_outputs

        check_study_outputs(None, graphml)
        if not len(replies := store.conversation(conversation)):
            raise InputError(f"Conversation {conversation!r} has no reply, and so no graph. Choose another.")
        write_graphml(to_networkx(replies.examples([-1], len(tree))[0]), graphml)
    return {"conversation_id": conversation, "messages": tree}


def _describe(store: GraphStore) -> dict[str, Any]:
    """Tokens are runs of characters between spaces, and the vocabulary ignores case."""
    messages, summary = store.messages, store.summary
    sizes = np.unique(store.first_rows, return_counts=True)[1]
    tokens, vocabulary = 0, set()
    for start in range(0, len(messages), _ROWS_AT_ONCE):
        texts = pc.utf8_lower(messages["text"].slice(start, _ROWS_AT_ONCE))
        words = pc.list_flatten(pc.utf8_split_whitespace(texts.filter(pc.not_equal(texts, ""))))
        tokens += len(words)
        vocabulary.update(words.unique().to_pylist())
    return {
        "task": store.task,
        **summary,
        "records_read": summary["utterances"] + sum(summary["skipped"].values()),
        "statistics": {
            "conversations_with_over_5_utterances": int((sizes > 5).sum()),
            "turns_per_conversation": float(sizes.mean()),
            "longest_conversation": int(sizes.max()),
            "tokens": tokens,
            "tokens_per_turn": tokens / len(messages),
            "tokens_per_conversation": tokens / len(sizes),
            "vocabulary": len(vocabulary),
            "speakers_per_conversation": len(_distinct(messages, "first_row", "speaker")) / len(sizes),
            "links": int((store.parents != NO_PARENT).sum()),
            "inferred_links": pc.sum(messages["inferred"]).as_py(),
        },
        "personas": _personas(messages),
        "overlap": _overlap(store),
    }


def _distinct(table: pa.Table, *columns: str) -> pa.Table:
    return table.group_by(list(columns), use_threads=False).aggregate([])


def _personas(messages: pa.Table) -> dict[str, Any]:
    """How many speakers have each value."""
    holders: dict[tuple[str, str], set[str]] = {}
    for row in _distinct(messages, "speaker", "persona").drop_null().to_pylist():
        persona = Persona.from_json(row["persona"])
        free_text = [("free text", "any")] if persona.text else []
        for pair in (*persona.attributes, *free_text):
            holders.setdefault(pair, set()).add(row["speaker"])
    counts: dict[str, Any] = {}
    for (name, value), speakers in sorted(holders.items()):
        counts.setdefault(name, {})[value] = len(speakers)
    return counts | {"speakers_without": len(messages["speaker"].unique()) - len(set().union(*holders.values()))}


def _overlap(store: GraphStore) -> dict[str, dict[str, int]]:
    """What two splits have in common. Messages count if their speaker and their text, of some length, are the same."""
    split = store.messages["split" if store.task == "perspective" else "conversation_split"]
    table = store.messages.select(["conversation_id", "speaker", "text"]).append_column("part", split)
    long = table.filter(pc.greater_equal(pc.utf8_length(table["text"]), DISTINCTIVE_CHARACTERS))
    pairs = list(combinations(range(len(SPLITS)), 2))
    overlap: dict[str, dict[str, int]] = {f"{SPLITS[first]} and {SPLITS[second]}": {} for first, second in pairs}
    for name, source, columns in (
        ("conversations", table, ["conversation_id"]),
        ("speakers", table, ["speaker"]),
        ("messages", long, ["speaker", "text"]),
    ):
        # Each value gets a mask with a bit for every split that it occurs in.
        parts = _distinct(source, *columns, "part").drop_null()
        bits = pc.shift_left(1, pc.index_in(parts["part"].cast(pa.string()), pa.array(SPLITS)))
        masks = parts.append_column("bit", bits).group_by(columns).aggregate([("bit", "sum")])["bit_sum"]
        counts = Counter(masks.to_pylist())
        for (first, second), shared in zip(pairs, overlap.values(), strict=True):
            both = 1 << first | 1 << second
            shared[name] = sum(count for mask, count in counts.items() if mask & both == both)
    return overlap


def _conversation_tree(store: GraphStore, name: str) -> list[dict[str, Any]]:
    """Each message followed by its replies, with its depth."""
    rows = store.conversation_rows(name)
    children: dict[int, list[int]] = {}
    for row in rows.tolist():
        children.setdefault(int(store.parents[row]), []).append(row)
    records = dict(zip(rows.tolist(), store.messages.take(rows).to_pylist(), strict=True))
    ordered, waiting = [], [(row, 0) for row in reversed(children[NO_PARENT])]
    while waiting:  # a thread can be too deep for recursion
        row, depth = waiting.pop()
        record, parent = records[row], records.get(records[row]["parent"])
        ordered.append(
            {
                "depth": depth,
                "reply_to": parent and parent["id"],
                **{key: record[key] for key in ("id", "speaker", "text", "inferred", "split")},
                "persona": record["persona"] and Persona.from_json(record["persona"]).laconic(),
            }
        )
        waiting += [(child, depth + 1) for child in reversed(children.get(row, []))]
    return ordered
