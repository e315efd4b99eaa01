"""Which examples share a batch. Neighbours in a thread share most of their context, so they go together."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from hetermpc.graphs.examples import Example
from hetermpc.graphs.split import Split

STRETCH = 16  # consecutive messages of a long thread that stay together
AUTHOR_STRETCH = 4  # verdicts of one author that stay together; more would make a batch one-sided
_SORTED_BATCHES = 50  # sorting by length within pools of this many batches keeps the order random


def stretches(split: Split, rng: np.random.Generator) -> list[np.ndarray]:
    """Indices of the split's examples, in runs that share text: a thread's messages, or an author's disclosures."""
    if split.store.task != "perspective":
        starts = stretch_starts(split, split.rows)
        return np.split(np.arange(len(split)), np.flatnonzero(np.diff(starts)) + 1) if len(split) else []
    authors = np.unique(split.column("speaker"), return_inverse=True)[1]
    order = np.lexsort((rng.random(len(split)), authors))
    groups = np.split(order, np.flatnonzero(np.diff(authors[order])) + 1)
    return [part for group in groups if len(group) for part in np.array_split(group, -(-len(group) // AUTHOR_STRETCH))]


def stretch_starts(split: Split, rows: np.ndarray) -> np.ndarray:
    """The first row of each response's stretch. It depends on no later message."""
    after_root = split.store.first_rows[rows] + 1
    return rows - (rows - after_root) % STRETCH


def stretch_examples(
    split: Split, indices: Sequence[int] | None, examples_of: Callable[[Split], list[Example]]
) -> list[Example]:
    """The chosen examples, each with the `earlier` ones of its stretch, whether or not those are chosen.

    A speaker keeps the history of their first response in the stretch, so that it is read once.
    """
    chosen = split.rows if indices is None else split.rows[list(indices)]
    spans = [np.arange(start, row + 1) for start, row in zip(stretch_starts(split, chosen), chosen, strict=True)]
    rows = np.unique(np.concatenate([chosen, *spans]))
    rows = rows[split.store.messages["split"].take(rows).is_valid().to_numpy()]
    stretch_so_far: dict[int, list[Example]] = {}
    histories: dict[tuple[int, str], tuple[str, ...]] = {}
    by_row = {}
    starts = stretch_starts(split, rows).tolist()
    for row, start, example in zip(rows.tolist(), starts, examples_of(replace(split, rows=rows)), strict=True):
        example = replace(example, history=histories.setdefault((start, example.response.speaker), example.history))
        earlier = stretch_so_far.setdefault(start, [])
        by_row[row] = replace(example, earlier=tuple(earlier))
        earlier.append(example)
    return [by_row[row] for row in chosen.tolist()]


def shuffled_by_thread(split: Split, rng: np.random.Generator) -> np.ndarray:
    parts = stretches(split, rng)
    return np.concatenate([parts[index] for index in rng.permutation(len(parts))])


def packed_by_thread(split: Split, size: int, rng: np.random.Generator) -> np.ndarray:
    """A random order in which each run of `size` examples holds whole stretches, as far as they fit.

    A stretch that is cut in two has its context encoded twice.
    """
    parts = stretches(split, rng)
    waiting: dict[int, list[np.ndarray]] = {}
    for index in rng.permutation(len(parts)):
        waiting.setdefault(len(parts[index]), []).append(parts[index])
    packed, room = [], size
    while lengths := [length for length, found in waiting.items() if found]:
        fitting = [length for length in lengths if length <= room] or [min(lengths)]
        # Longer stretches go first more often than chance would have it, or they would be left with nothing to fit.
        weights = np.cumsum([len(waiting[length]) * length**2 for length in fitting])
        part = waiting[fitting[np.searchsorted(weights, rng.random() * weights[-1], "right")]].pop()
        packed.append(part[:room])
        if len(part) > room:
            waiting.setdefault(len(part) - room, []).append(part[room:])
        room = max(0, room - len(part)) or size
    order = np.concatenate(packed)
    whole = len(order) // size * size
    return np.concatenate([rng.permutation(order[:whole].reshape(-1, size)).ravel(), order[whole:]])


def cut(indices: Sequence[int] | np.ndarray, size: int) -> list[list[int]]:
    return [[int(index) for index in indices[start : start + size]] for start in range(0, len(indices), size)]


def batches_by_length(lengths: np.ndarray, size: int, rng: np.random.Generator) -> list[list[int]]:
    """Random batches of examples of similar length, for inputs that share nothing."""
    pools = cut(rng.permutation(len(lengths)), size * _SORTED_BATCHES)
    batches = [batch for pool in pools for batch in cut(sorted(pool, key=lambda index: lengths[index]), size)]
    return [batches[index] for index in rng.permutation(len(batches))]


def context_lengths(split: Split, context: int, longest_message: int) -> np.ndarray:
    """The characters in each example's context."""
    sizes = np.minimum(pc.utf8_length(split.store.messages["text"]).to_numpy(), longest_message)
    return np.array([sizes[rows[:-1]].sum() for rows in split.windows(range(len(split)), context)])
