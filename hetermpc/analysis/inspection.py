"""Looking into a store before training on it."""

from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike
from hetermpc.graphs.statistics import conversation_tree, describe
from hetermpc.graphs.store import GraphStore
from hetermpc.stores import load_graphs


def inspect(
    graphs: GraphStore | PathLike, conversation: str | None = None, *, graphml: PathLike | None = None
) -> dict[str, Any]:
    """The store's statistics, or one conversation as a tree. `graphml` saves the graph of its last reply."""
    store = load_graphs(graphs)
    if conversation is None:
        if graphml is not None:
            raise InputError("graphml saves the graph of one conversation. Name it with --conversation.")
        return describe(store) | {"first_conversations": store.messages["conversation_id"].unique()[:5].to_pylist()}
    tree = conversation_tree(store, conversation)
    if graphml is not None:
        from hetermpc.graphs.export import to_networkx, write_graphml

        if not len(replies := store.conversation(conversation)):
            raise InputError(f"Conversation {conversation!r} has no reply, and so no graph. Choose another.")
        write_graphml(to_networkx(replies.examples([-1], len(tree))[0]), graphml)
    return {"conversation_id": conversation, "messages": tree}
