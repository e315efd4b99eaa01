"""One policy for broken reply trees, applied to every format."""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import replace

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.personas import Persona, overlay
from hetermpc.data_loaders.records import DELETED, Conversation, Message, Speaker, Tally
from hetermpc.data_loaders.threads.bots import is_bot

# Reddit and Slack stop a message at 40,000 characters. The largest threads have some 100,000s of comments.
MAX_MESSAGE_CHARACTERS, MAX_CONVERSATION_MESSAGES = 100_000, 500_000


def add_message(conversation: Conversation, message: Message) -> None:
    """For readers that stream, so that a limit stops them at once."""
    conversation.messages.append(message)
    _check_limits(conversation, message)


def _check_limits(conversation: Conversation, message: Message) -> None:
    if len(message.text) > MAX_MESSAGE_CHARACTERS:
        raise InputError(f"{message.place}: the text is over {MAX_MESSAGE_CHARACTERS:,} characters. Shorten it.")
    if len(conversation.messages) > MAX_CONVERSATION_MESSAGES:
        raise InputError(
            f"{message.place}: conversation {conversation.id!r} has over {MAX_CONVERSATION_MESSAGES:,} messages. "
            "Divide it, or check its conversation ids."
        )


def tidy(conversation: Conversation, speakers: Mapping[str, Speaker], tally: Tally, keep_bots: bool = True) -> None:
    """Leave the messages in speaking order, parents first, with addressees and personas filled in."""
    messages = _usable(conversation, tally)
    for message in messages.values():
        if message.reply_to == message.id:
            message.reply_to = None
            tally.noted["reply to itself: link dropped"] += 1
        elif message.reply_to is not None and message.reply_to not in messages:
            message.reply_to = None
            tally.noted["absent parent: link dropped"] += 1
        if message.speaker in DELETED:
            message.speaker = f"[unknown {conversation.id}/{message.id}]"
            tally.noted["unknown author: a speaker of its own"] += 1
    ordered = by_time(list(messages.values()))
    if not _has_parents_first(ordered):
        _break_cycles(ordered, tally)
        ordered = _parents_first(ordered)
    conversation.messages = ordered
    for message in ordered:
        message.inferred = message.inferred and message.reply_to is not None
        if message.inferred:
            tally.noted["no link given: inferred"] += 1
        message.bot = not keep_bots and (message.bot or is_bot(message.speaker, message.text))
        if message.bot:
            message.context_only = True
            tally.noted["bot: context only"] += 1
    fill_people(conversation.messages, speakers)


def _usable(conversation: Conversation, tally: Tally) -> dict[str, Message]:
    messages: dict[str, Message] = {}
    for message in conversation.messages:
        _check_limits(conversation, message)
        if message.text in DELETED and message.verdict is None:
            tally.skipped["deleted text" if message.text else "empty text"] += 1
        elif (first := messages.setdefault(message.id, message)) is not message:
            if not conversation.exported and replace(message, place=first.place) != first:
                raise InputError(
                    f"{message.place}: conversation {conversation.id!r} already has a message {message.id!r} "
                    f"({first.place}). Give each message its own id."
                )
            tally.skipped["repeated record"] += 1
    return messages


def without_repeats(channel: Sequence[Message], tally: Tally) -> list[Message]:
    """A channel's messages from overlapping exports, in order of time. Of each, the first copy with text is kept."""
    kept: dict[str, Message] = {}
    for message in channel:
        if message.id not in kept or not kept[message.id].text:
            kept[message.id] = message
    tally.skipped["repeated record"] += len(channel) - len(kept)
    return sorted(kept.values(), key=lambda message: message.timestamp or 0)


def by_time(messages: list[Message]) -> list[Message]:
    """Order by timestamp, then as given. A message without one stays behind the one above it."""
    position = {message.id: index for index, message in enumerate(messages)}
    parent_below = [position[m.reply_to] > position[m.id] for m in messages if m.reply_to in position]
    if parent_below and all(parent_below):  # saved newest first
        messages = messages[::-1]
    times, latest = {}, float("-inf")
    for message in messages:
        times[message.id] = latest = latest if message.timestamp is None else message.timestamp
    return sorted(messages, key=lambda message: times[message.id])


def _has_parents_first(messages: list[Message]) -> bool:
    earlier: set[str | None] = {None}
    for message in messages:
        if message.reply_to not in earlier:
            return False
        earlier.add(message.id)
    return True


def _break_cycles(messages: list[Message], tally: Tally) -> None:
    position = {message.id: index for index, message in enumerate(messages)}
    reached_from: dict[str, str] = {}
    for start in messages:
        path = []
        current = start.id
        while current not in reached_from:
            reached_from[current] = start.id
            path.append(current)
            parent = messages[position[current]].reply_to
            if parent is None:
                break
            if reached_from.get(parent) == start.id:
                earliest = min(position[member] for member in path[path.index(parent) :])
                messages[earliest].reply_to = None
                tally.noted["cycle of replies: earliest link dropped"] += 1
            current = parent


def _parents_first(messages: list[Message]) -> list[Message]:
    children: dict[str | None, list[int]] = {}
    for index, message in enumerate(messages):
        children.setdefault(message.reply_to, []).append(index)
    ready, ordered = children.get(None, []), []
    while ready:
        message = messages[heapq.heappop(ready)]
        ordered.append(message)
        for child in children.get(message.id, []):
            heapq.heappush(ready, child)
    return ordered


def fill_people(messages: list[Message], speakers: Mapping[str, Speaker]) -> None:
    """A person's persona is the latest stated so far in the conversation, over their row in the speakers file."""
    stated: dict[str, Persona] = {}
    author = {message.id: message.speaker for message in messages}

    def persona_of(name: str) -> Persona | None:
        return overlay(speakers[name].persona if name in speakers else None, stated.get(name))

    for message in messages:
        if message.persona:
            stated[message.speaker] = message.persona
        if message.reply_to is not None and (message.addressee or "") in DELETED:
            message.addressee = author[message.reply_to]
        if message.addressee and message.addressee_persona:
            stated.setdefault(message.addressee, message.addressee_persona)
        message.persona = persona_of(message.speaker)
        message.addressee_persona = persona_of(message.addressee) if message.addressee else None
