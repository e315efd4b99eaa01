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
    """Give a split to each conversation that has none."""
    given = {conversation.split for conversation in conversations}
    free = sorted((found for found in conversations if found.split is None), key=lambda found: found.id)
    groups = [[free[index] for index in group] for group in connected_groups(range(len(free)), _overlaps(free))]
    sizes = [sum(map(count_examples, group)) for group in groups]
    for group, split in zip(groups, deal(sizes, given, seed), strict=True):
        for conversation in group:
            conversation.split = split


def deal(sizes: Sequence[int], given: set[str | None], seed: int) -> list[str]:
    """A split for each group, from its number of examples.

    If the user has `given` no split, a tenth of the examples goes to `valid` and a tenth to `test`. Otherwise
    the groups are for training, less a tenth for `valid` if that is missing.
    """
    wanted = ["valid", "test"] if given <= {None} else [] if "valid" in given else ["valid"]
    splits, quota = ["train"] * len(sizes), HELD_OUT_SHARE * sum(sizes)
    free = [index for index, size in enumerate(sizes) if size]
    random.Random(seed).shuffle(free)
    for split in wanted:
        filled = 0
        for index in free:
            if filled < quota and filled + sizes[index] <= 1.5 * quota:
                splits[index] = split
                filled += sizes[index]
        if not filled and len(free) > 1:  # few, large groups: spare the smallest
            splits[min(free, key=sizes.__getitem__)] = split
        free = [index for index in free if splits[index] == "train"]
    return splits


def _overlaps(conversations: Sequence[Conversation]) -> Iterator[tuple[int, int]]:
    """Pairs of excerpts that share two messages in a row."""
    first_seen: dict[tuple[str, str], int] = {}
    for index, conversation in enumerate(conversations):
        if conversation.excerpt:
            for exchange in pairwise(message.text for message in conversation.messages):
                if sum(map(len, exchange)) >= _DISTINCTIVE_CHARACTERS:
                    yield first_seen.setdefault(exchange, index), index
