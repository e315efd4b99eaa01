"""Conversations from a chat that runs on without threads, as a messenger's or a transcript's does."""

from collections.abc import Iterator, Sequence

from hetermpc.data_loaders.records import Conversation, Message
from hetermpc.data_loaders.threads.links import Linker, linked_conversations, rule_parents

SILENCE_SECONDS = 6 * 3600  # friends answer hours later, but a night's sleep ends the exchange
LONGEST_CONVERSATION = 100  # messages; a chat that never pauses must still be dealt out to three splits
CROWD = 20  # people; more than these talk past each other, as in an open channel


def chat_conversations(name: str, chat: Sequence[Message], linker: Linker) -> Iterator[Conversation]:
    """Link a chat, which is in speaking order, and yield the reply trees that result.

    A link that the export states is kept. Any other message answers the person whom it mentions, or else the message
    before it; in a crowd, `linker` decides. It starts a conversation instead after a long silence, or if its parent's
    conversation is full.
    """
    said = [message for message in chat if message.text]
    is_crowd = len({message.speaker for message in said}) > CROWD
    parents = linker(said) if is_crowd else rule_parents(said, one_conversation=True)
    roots = list(range(len(said)))  # the position of each message's first ancestor
    sizes = [0] * len(said)  # of the conversation that starts at each position
    for index, (message, parent) in enumerate(zip(said, parents, strict=True)):
        if message.reply_to is None and parent is not None:
            candidates = (parent,) if is_crowd else (parent, index - 1)
            parent = None
            for candidate in candidates:
                if sizes[roots[candidate]] < LONGEST_CONVERSATION and not _is_stale(said[candidate], message):
                    parent, message.reply_to, message.inferred = candidate, said[candidate].id, True
                    break
        if parent is not None:
            roots[index] = roots[parent]
        sizes[roots[index]] += 1
    return linked_conversations(name, chat)


def _is_stale(earlier: Message, later: Message) -> bool:
    if earlier.timestamp is None or later.timestamp is None:
        return False
    return later.timestamp - earlier.timestamp > SILENCE_SECONDS
