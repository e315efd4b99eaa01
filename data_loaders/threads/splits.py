"""Splits that keep each conversation whole."""

import random
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import attrgetter

from hetermpc.data_loaders.records import Conversation
from hetermpc.data_loaders.threads.components import connected_groups

HELD_OUT_SHARE = 0.1
DISTINCTIVE_CHARACTERS = 30  # shorter exchanges, like "thanks" and "np", recur by chance


def count_examples(conversation: Conversation) -> int:
    return sum(message.is_example for message in conversation.messages)


def assign_splits(conversations: Sequence[Conversation], seed: int) -> None:
    """Give a split to each conversation that has none."""
    given = {conversation.split for conversation in conversations}
    free = sorted((each for each in conversations if each.split is None), key=attrgetter("id"))
    groups = [[free[index] for index in group] for group in connected_groups(range(len(free)), overlaps(free))]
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


def overlaps(conversations: Sequence[Conversation]) -> Iterator[tuple[int, int]]:
    """Pairs of conversations that hold the same stretch of talk."""
    first_holder: dict[object, int] = {}
    for index, conversation in enumerate(conversations):
        if not conversation.exported:  # a platform gives each message one place
            for key in _stretches(conversation):
                if (first := first_holder.setdefault(key, index)) != index:
                    yield first, index


def _stretches(conversation: Conversation) -> Iterator[object]:
    """Two messages in a row. Excerpts are known to overlap, so one message will do, and they may renumber speakers."""
    messages = [message for message in conversation.messages if not message.bot]
    for first, second in pairwise(messages):
        if len(first.text) + len(second.text) >= DISTINCTIVE_CHARACTERS:
            yield (first.text, second.text, *([] if conversation.excerpt else [first.speaker, second.speaker]))
    if conversation.excerpt:
        yield from ((m.speaker, m.text, None) for m in messages if len(m.text) >= DISTINCTIVE_CHARACTERS)
