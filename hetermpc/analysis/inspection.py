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
        return describe(store) | {"first_conversations": store.messages["conversation_id"].unique()[:5].to_pylist()}
    tree = conversation_tree(store, conversation)
    if graphml is not None:
        from hetermpc.graphs.export import to_networkx, write_graphml
        from hetermpc.reports.outputs import check_study_outputs

        check_study_outputs(None, graphml)
        if not len(replies := store.conversation(conversation)):
            raise InputError(f"Conversation {conversation!r} has no reply, and so no graph. Choose another.")
        write_graphml(to_networkx(replies.examples([-1], len(tree))[0]), graphml)
    return {"conversation_id": conversation, "messages": tree}
