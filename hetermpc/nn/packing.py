"""Tokens without padding. Matrix products see [N, D]; only attention lays them out on a padded grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
from torch import Tensor

PADDING = -1


def lookup(table: Tensor, index: Tensor) -> Tensor:
    """`table[index]`, with a backward pass that is quick and repeatable on a CPU."""
    return table.index_select(0, index.flatten()).unflatten(0, index.shape)


@dataclass
class Grid:
    cells: Tensor  # [N] each token's index in the flattened grid
    rows: int
    width: int

    @classmethod
    def by_row(cls, row_of_token: np.ndarray, rows: int) -> "Grid":
        """Fill each row from the left. `row_of_token` is ascending."""
        counts = np.bincount(row_of_token, minlength=rows)
        column = np.arange(len(row_of_token)) - (np.cumsum(counts) - counts)[row_of_token]
        width = int(counts.max())
        return cls(torch.from_numpy(row_of_token * width + column), rows, width)

    def pad(self, packed: Tensor, fill: int = 0) -> Tensor:
        """[N, ...] -> [rows, width, ...]"""
        if len(packed) < self.rows * self.width:
            packed = packed.new_full((self.rows * self.width, *packed.shape[1:]), fill).index_copy_(
                0, self.cells, packed
            )
        return packed.unflatten(0, (self.rows, self.width))

    def unpad(self, padded: Tensor) -> Tensor:
        """[rows, width, ...] -> [N, ...]"""
        flat = padded.flatten(0, 1)
        return flat if len(flat) == len(self.cells) else flat.index_select(0, self.cells)


@dataclass
class Sequences:
    """Token sequences laid end to end."""

    ids: Tensor  # [N]
    positions: Tensor  # [N] within the sequence
    owners: Tensor  # [N] index of the sequence
    starts: Tensor  # [S] index of each first token
    lengths: Tensor  # [S]
    grid: Grid  # for self-attention

    @classmethod
    def of(cls, sequences: Sequence[Sequence[int]], share_rows: bool = True) -> "Sequences":
        """With `share_rows`, short sequences sit side by side in a row of the grid, which leaves little padding."""
        lengths = np.array([len(sequence) for sequence in sequences])
        starts = np.cumsum(lengths) - lengths
        owners = np.repeat(np.arange(len(sequences)), lengths)
        rows = _next_fit(lengths) if share_rows else np.arange(len(sequences))
        ids = np.fromiter(chain.from_iterable(sequences), np.int64)
        return cls(
            ids=torch.from_numpy(ids),
            positions=torch.from_numpy(np.arange(len(ids)) - starts[owners]),
            owners=torch.from_numpy(owners),
            starts=torch.from_numpy(starts),
            lengths=torch.from_numpy(lengths),
            grid=Grid.by_row(rows[owners], int(rows[-1]) + 1),
        )

    def mean(self, states: Tensor) -> Tensor:
        """[N, D] -> [S, D]"""
        sums = states.new_zeros(len(self.lengths), states.shape[1]).index_add(0, self.owners, states)
        return sums / self.lengths[:, None]


@dataclass
class Copies:
    """Chosen sequences, repeated for responses that each change their own."""

    texts: Sequences
    tokens: Tensor  # [N] the original token behind each

    @classmethod
    def of(cls, originals: Sequences, chosen: Sequence[int], share_rows: bool = True) -> "Copies":
        parts = originals.ids.split(originals.lengths.tolist())
        texts = Sequences.of([parts[index].tolist() for index in chosen], share_rows)
        return cls(texts, originals.starts[list(chosen)][texts.owners] + texts.positions)


def _next_fit(lengths: np.ndarray) -> np.ndarray:
    width = lengths.max()
    rows, row, used = [], 0, 0
    for length in lengths:
        if used + length > width:
            row, used = row + 1, 0
        used += length
        rows.append(row)
    return np.array(rows)
