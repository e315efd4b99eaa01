"""Splits that keep each conversation whole."""

import random
from collections.abc import Iterator, Sequence
from itertools import pairwise

from hetermpc.data_loaders.groups import connected_groups
from hetermpc.data_loaders.records import Conversation

HELD_OUT_SHARE = 0.1
_DISTINCTIVE_CHARACTERS = 30  # shorter exchanges, like "thanks" and "np", recur by chance


def count_examples(conversation: Conversation) -> int:
    return sum(message.is_example for message in conversation.messages)


def assign_splits(conversations: Sequence[Conversation], seed: int) -> None:
    """Give a split to each conversation that has none.

    With no split given, a tenth of the examples goes to `valid` and a tenth to `test`. Otherwise the rest
    is for training, less a tenth for `valid` if that is missing.
    """
    given = {conversation.split for conversation in conversations} - {None}
    wanted = ["valid", "test"] if not given else [] if "valid" in given else ["valid"]
    free = sorted((found for found in conversations if found.split is None), key=lambda found: found.id)
    for conversation in free:
        conversation.split = "train"
    groups = [[free[index] for index in group] for group in connected_groups(range(len(free)), _overlaps(free))]
    sized = [(size, group) for group in groups if (size := sum(map(count_examples, group)))]
    random.Random(seed).shuffle(sized)
    quota = HELD_OUT_SHARE * sum(size for size, _ in sized)
    for split in wanted:
        chosen, filled = set(), 0
        for index, (size, _) in enumerate(sized):
            if filled < quota and filled + size <= 1.5 * quota:
                chosen.add(index)
                filled += size
        if not chosen and len(sized) > 1:  # few, large conversations: spare the smallest
            chosen = {min(range(len(sized)), key=lambda index: sized[index][0])}
        for index in chosen:
            for conversation in sized[index][1]:
                conversation.split = split
        sized = [entry for index, entry in enumerate(sized) if index not in chosen]


def _overlaps(conversations: Sequence[Conversation]) -> Iterator[tuple[int, int]]:
    """Pairs of excerpts that share two messages in a row."""
    first_seen: dict[tuple[str, str], int] = {}
    for index, conversation in enumerate(conversations):
        if conversation.excerpt:
            for exchange in pairwise(message.text for message in conversation.messages):
                if sum(map(len, exchange)) >= _DISTINCTIVE_CHARACTERS:
                    yield first_seen.setdefault(exchange, index), index
