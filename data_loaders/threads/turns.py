"""Joining the short messages that one person sends in a row."""

from hetermpc.data_loaders.records import Conversation, Message, Tally
from hetermpc.data_loaders.threads.repair import MAX_MESSAGE_CHARACTERS


def merge_turns(conversation: Conversation, tally: Tally) -> None:
    """Join each run of one speaker's messages in a tidied conversation, a line for each message.

    A turn keeps the id, the time and the parent of its first message, and replies to any part of it lead to it.
    """
    turns: list[Message] = []
    texts: list[list[str]] = []
    turn_of: dict[str | None, str] = {}
    characters = 0
    for message in conversation.messages:
        message.reply_to = turn_of.get(message.reply_to, message.reply_to)
        characters += len(message.text) + 1
        if turns and _continues(turns[-1], message) and characters <= MAX_MESSAGE_CHARACTERS:
            texts[-1].append(message.text)
            turn_of[message.id] = turns[-1].id
            tally.skipped["joined to its speaker's previous message"] += 1
            tally.noted["no link given: inferred"] -= message.inferred
        else:
            turns.append(message)
            texts.append([message.text])
            characters = len(message.text)
    for turn, lines in zip(turns, texts, strict=True):
        turn.text = "\n".join(lines)
    conversation.messages = turns


def _continues(turn: Message, message: Message) -> bool:
    """Not if the export says that it answers something else, nor if only one of the two may be learnt from."""
    if (message.speaker, message.persona) != (turn.speaker, turn.persona):
        return False
    if (message.context_only, message.generated) != (turn.context_only, turn.generated):
        return False
    return message.inferred or message.reply_to in (turn.id, turn.reply_to)
