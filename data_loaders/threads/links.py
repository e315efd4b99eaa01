"""Reply links for chat that has none, from mentions and turn order."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence

from hetermpc.data_loaders.records import DELETED, Conversation, Message
from hetermpc.data_loaders.threads.components import connected_groups

Linker = Callable[[Sequence[Message]], list[int | None]]  # a channel -> the position of each message's parent

REACH = 100  # messages
PAUSE_SECONDS = 30 * 60
_RECENT, _FEW_SPEAKERS = 10, 3  # a channel is quiet if its recent messages have this few speakers


def rule_parents(channel: Sequence[Message], one_conversation: bool = False) -> list[int | None]:
    """A link that the export states is kept. Otherwise a message answers the first of these that is within reach:

    1. the latest message of the person it mentions, preferring one that they addressed to its speaker;
    2. the latest message by its speaker or to its speaker, if the channel is busy;
    3. the message before it, if the channel is quiet or is known to be one conversation.
    """
    position = {message.id: index for index, message in enumerate(channel)}
    latest_by: dict[str, int] = {}
    latest_between: dict[tuple[str, str], int] = {}
    latest_involving: dict[str, int] = {}
    recent: deque[str] = deque(maxlen=_RECENT)
    parents: list[int | None] = []
    for index, message in enumerate(channel):
        speaker = message.speaker
        if message.reply_to is not None:
            parent = position.get(message.reply_to)
        else:
            choices = [
                choice
                for name in message.mentions
                if name != speaker
                for choice in (latest_between.get((name, speaker)), latest_by.get(name))
            ]
            if one_conversation:
                choices.append(index - 1 if index else None)
            else:
                quiet = index and len(set(recent)) <= _FEW_SPEAKERS
                choices.append(index - 1 if quiet else latest_involving.get(speaker))
                choices = [choice for choice in choices if choice is not None and _in_reach(channel, choice, index)]
            parent = next((choice for choice in choices if choice is not None), None)
        parents.append(parent)
        recent.append(speaker)
        for name in {*message.mentions, *([] if parent is None else [channel[parent].speaker])} - {speaker}:
            latest_between[speaker, name] = latest_involving[name] = index
        if speaker not in DELETED:
            latest_by[speaker] = latest_involving[speaker] = index
    return parents


def _in_reach(channel: Sequence[Message], earlier: int, later: int) -> bool:
    first, second = channel[earlier].timestamp, channel[later].timestamp
    return later - earlier <= REACH and (first is None or second is None or second - first <= PAUSE_SECONDS)


def infer_links(messages: Sequence[Message], parents: Sequence[int | None]) -> None:
    for message, parent in zip(messages, parents, strict=True):
        if message.reply_to is None and parent is not None:
            message.reply_to, message.inferred = messages[parent].id, True


def link_conversation(messages: Sequence[Message]) -> None:
    """Give each message of one conversation that has no `reply_to` an inferred one.

    A message answers the latest message of someone in its `mentions`, or else the message before it.

    Args:
        messages: The conversation's messages, in speaking order. They are changed in place.

    Returns:
        Nothing.

    Example:
        >>> messages = [Message("1", "ana", "Tea?"), Message("2", "bo", "Yes, please.")]
        >>> link_conversation(messages)
        >>> messages[1].reply_to
        '1'
    """
    said = [message for message in messages if message.text]
    infer_links(said, rule_parents(said, one_conversation=True))


def link_channel(channel: Sequence[Message], linker: Linker) -> None:
    """Link the unlinked messages of a channel, in which several conversations may run at once."""
    said = [message for message in channel if message.text]
    infer_links(said, linker(said))


def untangle(name: str, channel: Sequence[Message], linker: Linker) -> Iterator[Conversation]:
    """Link a channel's unlinked messages, and yield the conversations that result."""
    link_channel(channel, linker)
    yield from linked_conversations(name, channel)


def linked_conversations(name: str, channel: Sequence[Message]) -> Iterator[Conversation]:
    """Each group of linked messages, under the channel's name and the id of its first message."""
    position = {message.id: index for index, message in enumerate(channel)}
    pairs = [
        (position[other], index)
        for index, message in enumerate(channel)
        for other in (message.id, message.reply_to)  # its own id, so that a repeated record meets its twin
        if other in position
    ]
    for group in connected_groups(range(len(channel)), pairs):
        yield Conversation(f"{name}:{channel[group[0]].id}", [channel[index] for index in group], exported=True)
