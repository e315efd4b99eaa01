"""Laying tokens out for one pass through the model.

Matrix products see packed tokens. Attention sees a grid with a row for each group of trees, to which every pass
appends columns: notes, then messages, then one generated token after another. No key is ever moved or copied for a
beam or a sample. Each token instead has a mask of the columns that it may see.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from hetermpc.backbones.tokenizer import Tokens
from hetermpc.causal.forest import HIDDEN, Forest

_DEPTH_STEP = 8  # depths widen the heads, and fused kernels want multiples of this
_FEW_TOKENS = 32  # in each row, as in a decoding step
_BLOCK_TOKENS = 192
_PADDING = -2  # in place of a column's node


@dataclass
class Block:
    """Tokens that attend together: some of one row's, or all rows' if each has only a few."""

    rows: slice  # of the grid
    tokens: Tensor  # [g, q] padding repeats the first token
    columns: Tensor | None  # [k] those that any of its tokens sees; None for all
    visible: Tensor  # [g, q, k] True where a token may see a column


@dataclass
class Pass:
    ids: Tensor  # [N]
    positions: Tensor  # [N]
    nodes: Tensor  # [N] of the forest
    tokens: Tensor  # [G, Q] the token in each new column of the grid
    depths: Tensor  # [G, Q] of that token's node in its tree
    key_positions: Tensor  # [G, K] of all columns so far; this pass has the last Q
    blocks: list[Block]
    cells: Tensor  # [N] each token's place among those of all blocks


@dataclass
class _Placed:
    """The tokens of a pass, each with its place on the grid."""

    ids: list[int]
    owners: np.ndarray  # [N] index of the sequence
    positions: np.ndarray
    nodes: np.ndarray
    rows: np.ndarray
    columns: np.ndarray  # among this pass's

    @property
    def width(self) -> int:
        return int(self.columns.max()) + 1

    def on_grid(self, values: np.ndarray, row_count: int, fill: int = 0) -> np.ndarray:
        """[N] -> [G, Q]"""
        grid = np.full((row_count, self.width), fill)
        grid[self.rows, self.columns] = values
        return grid


@dataclass
class Tips:
    """The open ends of responses that are being continued."""

    nodes: np.ndarray  # [R]
    positions: np.ndarray  # [R] of each one's next token
    visible: np.ndarray  # [R, K]

    def select(self, rows: Sequence[int]) -> "Tips":
        return Tips(self.nodes[rows], self.positions[rows], self.visible[rows])


class Columns:
    """The grid of a forest, as far as it has been laid out."""

    def __init__(self, forest: Forest) -> None:
        self.forest = forest
        self.node_rows = forest.rows()
        self.node_depths = np.array([len(node.path) - 1 for node in forest.nodes])
        depth = (int(self.node_depths.max()) // _DEPTH_STEP + 1) * _DEPTH_STEP
        self.sight, self.roles = forest.sight(depth)
        self.nodes = np.zeros((self.node_rows.max() + 1, 0), np.int64)  # [G, K]
        self.positions = np.zeros_like(self.nodes)

    def fork(self) -> "Columns":
        """A grid to continue, which leaves this one as it is."""
        return copy.copy(self)

    def add_nodes(self, chosen: Sequence[int]) -> Pass:
        """The pass of these nodes, which are in ascending order. Whatever they see is among them, or laid out."""
        nodes = [self.forest.nodes[index] for index in chosen]
        sequences = [node.segment.tokens for node in nodes]
        placed = self._place(np.array(chosen), np.array([node.position for node in nodes]), sequences)
        return self._pass(placed, self._columns_seen_by(np.array(chosen)))

    def tips(self) -> Tips:
        leaves = np.array(self.forest.leaves)
        ends = np.array([self.forest.nodes[leaf].end for leaf in leaves])
        return Tips(leaves, ends, self._columns_seen_by(leaves))

    def add_continuations(self, tips: Tips, sequences: Sequence[Tokens]) -> tuple[Pass, Tips]:
        """The pass that continues each tip with a sequence, and the tips after it."""
        placed = self._place(tips.nodes, tips.positions, sequences)
        own = np.zeros((len(sequences), placed.width), bool)
        own[placed.owners, placed.columns] = True
        visible = np.concatenate([tips.visible, own], 1)
        return self._pass(placed, visible), Tips(tips.nodes, tips.positions + list(map(len, sequences)), visible)

    def _columns_seen_by(self, nodes: np.ndarray) -> np.ndarray:
        """[nodes, K] a column is seen if its node is the one that lies at its depth on the reader's path."""
        column_nodes = self.nodes[self.node_rows[nodes]]
        on_path = np.take_along_axis(self.sight[nodes], self.node_depths[column_nodes.clip(0)], 1)
        return (on_path == column_nodes) & (on_path != HIDDEN)

    def _place(self, nodes: np.ndarray, starts: np.ndarray, sequences: Sequence[Tokens]) -> _Placed:
        """Give each token the next free column of its node's row."""
        owners = np.repeat(np.arange(len(sequences)), [len(sequence) for sequence in sequences])
        rows = self.node_rows[nodes[owners]]
        ids = list(chain.from_iterable(sequences))
        placed = _Placed(ids, owners, starts[owners] + _ranks(owners), nodes[owners], rows, _ranks(rows))
        self.nodes = np.concatenate([self.nodes, placed.on_grid(placed.nodes, len(self.nodes), _PADDING)], 1)
        self.positions = np.concatenate([self.positions, placed.on_grid(placed.positions, len(self.nodes))], 1)
        return placed

    def _pass(self, placed: _Placed, seen: np.ndarray) -> Pass:
        """Each token may see the columns that its sequence has in `seen`, [sequences, K], but none after its own."""
        row_count, total = self.nodes.shape
        grid = placed.on_grid(np.arange(len(placed.ids)), row_count)
        own_columns = total - placed.width + placed.columns

        def visible(tokens: np.ndarray) -> np.ndarray:
            return seen[placed.owners[tokens]] & (np.arange(total) <= own_columns[tokens, None])

        if placed.width <= _FEW_TOKENS:
            blocks = [Block(slice(None), torch.from_numpy(grid), None, torch.from_numpy(visible(grid)))]
            cells = placed.rows * placed.width + placed.columns
        else:
            counts = np.bincount(placed.rows)
            blocks = [
                _narrow_block(row, tokens, visible(tokens))
                for row in np.flatnonzero(counts).tolist()
                for tokens in np.array_split(grid[row, : counts[row]], -(-counts[row] // _BLOCK_TOKENS))
            ]
            cells = (np.cumsum(counts) - counts)[placed.rows] + placed.columns
        return Pass(
            ids=torch.tensor(placed.ids),
            positions=torch.from_numpy(placed.positions),
            nodes=torch.from_numpy(placed.nodes),
            tokens=torch.from_numpy(grid),
            depths=torch.from_numpy(placed.on_grid(self.node_depths[placed.nodes], row_count)),
            key_positions=torch.from_numpy(self.positions),
            blocks=blocks,
            cells=torch.from_numpy(cells),
        )


def _narrow_block(row: int, tokens: np.ndarray, visible: np.ndarray) -> Block:
    """Leaving out later columns and other branches more than halves the work."""
    columns = np.flatnonzero(visible.any(0))
    return Block(slice(row, row + 1), *map(torch.from_numpy, (tokens[None], columns, visible[None, :, columns])))


def _ranks(groups: np.ndarray) -> np.ndarray:
    """Groups [1, 0, 1, 1] give [0, 0, 1, 2]: how many of its group come before each item."""
    counts = np.bincount(groups)
    order = np.argsort(groups, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(groups)) - np.repeat(np.cumsum(counts) - counts, counts)
    return ranks
