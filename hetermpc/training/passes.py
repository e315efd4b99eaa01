"""Splitting a batch into passes, so that memory depends on a budget of tokens and not on the corpus."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from itertools import groupby

from hetermpc.graphs.examples import Example

TokenCounts = Mapping[Hashable, int]  # by text; a pass holds each text once, however many examples read it


def split_into_passes(
    examples: Sequence[Example], token_counts: Callable[[Example], TokenCounts], budget: int
) -> list[list[Example]]:
    """The examples in their order, in passes of at most `budget` tokens. One that is longer has a pass to itself."""
    if not budget:
        return [list(examples)]
    counts = [token_counts(example) for example in examples]
    passes: list[list[Example]] = []
    held: dict[Hashable, int] = {}
    for indices in _inseparable(examples, counts, budget):
        needed = _merged([counts[index] for index in indices])
        if not passes or sum((held | needed).values()) > budget:
            passes.append([])
            held = {}
        passes[-1] += [examples[index] for index in indices]
        held |= needed
    return passes


def _inseparable(examples: Sequence[Example], counts: Sequence[TokenCounts], budget: int) -> Iterator[list[int]]:
    """Neighbours in a thread share their context, so they are parted only if no pass could hold them all."""
    for _, neighbours in groupby(range(len(examples)), lambda index: examples[index].conversation_id):
        indices = list(neighbours)
        if sum(_merged([counts[index] for index in indices]).values()) <= budget:
            yield indices
        else:
            yield from ([index] for index in indices)


def _merged(counts: Sequence[TokenCounts]) -> dict[Hashable, int]:
    return {text: tokens for count in counts for text, tokens in count.items()}
