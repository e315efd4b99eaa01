"""Which examples share a batch. Neighbours in a thread share most of their context, so they go together."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from hetermpc.graphs.split import Split

STRETCH = 16  # consecutive responses of a long thread that stay together
_SORTED_BATCHES = 50  # sorting by length within pools of this many batches keeps the order random


def stretches(split: Split) -> list[np.ndarray]:
    """Indices of the split's examples, cut into runs of at most STRETCH from one conversation."""
    threads = np.split(np.arange(len(split)), np.flatnonzero(np.diff(split.store.first_rows[split.rows])) + 1)
    return [part for thread in threads if len(thread) for part in np.array_split(thread, -(-len(thread) // STRETCH))]


def shuffled_by_thread(split: Split, rng: np.random.Generator) -> np.ndarray:
    parts = stretches(split)
    return np.concatenate([parts[index] for index in rng.permutation(len(parts))])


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
