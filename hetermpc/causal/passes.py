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
_PADDING = -2  # in place of a column's node


@dataclass
class Pass:
    ids: Tensor  # [N]
    positions: Tensor  # [N]
    nodes: Tensor  # [N] of the forest
    cells: Tensor  # [N] each token's place in the flattened [G, Q] grid
    tokens: Tensor  # [G, Q] the token in each cell; padding borrows the first
    depths: Tensor  # [G, Q] of each cell's node in its tree
    key_positions: Tensor  # [G, K] of all columns so far; this pass has the last Q
    visible: Tensor  # [G, Q, K] True where a cell may see a column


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
        step, owners = self._append(np.array(chosen), np.array([node.position for node in nodes]), sequences)
        self._open(step, self._columns_seen_by(np.array(chosen))[owners])
        return step

    def tips(self) -> Tips:
        leaves = np.array(self.forest.leaves)
        ends = np.array([self.forest.nodes[leaf].end for leaf in leaves])
        return Tips(leaves, ends, self._columns_seen_by(leaves))

    def add_continuations(self, tips: Tips, sequences: Sequence[Tokens]) -> tuple[Pass, Tips]:
        """The pass that continues each tip with a sequence, and the tips after it."""
        step, owners = self._append(tips.nodes, tips.positions, sequences)
        width = step.tokens.shape[1]
        own = np.zeros((len(sequences), width), bool)
        own[owners, step.cells.numpy() % width] = True
        visible = np.concatenate([tips.visible, own], 1)
        self._open(step, visible[owners])
        return step, Tips(tips.nodes, tips.positions + list(map(len, sequences)), visible)

    def _columns_seen_by(self, nodes: np.ndarray) -> np.ndarray:
        """[nodes, K] a column is seen if its node is the one that lies at its depth on the reader's path."""
        column_nodes = self.nodes[self.node_rows[nodes]]
        on_path = np.take_along_axis(self.sight[nodes], self.node_depths[column_nodes.clip(0)], 1)
        return (on_path == column_nodes) & (on_path != HIDDEN)

    def _append(self, nodes: np.ndarray, starts: np.ndarray, sequences: Sequence[Tokens]) -> tuple[Pass, np.ndarray]:
        """Give each token the next free column of its node's row. Also returns each token's sequence."""
        lengths = np.array([len(sequence) for sequence in sequences])
        owners = np.repeat(np.arange(len(sequences)), lengths)
        positions = starts[owners] + _ranks(owners)
        token_nodes = nodes[owners]
        rows = self.node_rows[token_nodes]
        columns = _ranks(rows)
        shape = (len(self.nodes), columns.max() + 1)

        def on_grid(values: np.ndarray, fill: int) -> np.ndarray:
            grid = np.full(shape, fill)
            grid[rows, columns] = values
            return grid

        self.nodes = np.concatenate([self.nodes, on_grid(token_nodes, _PADDING)], 1)
        self.positions = np.concatenate([self.positions, on_grid(positions, 0)], 1)
        step = Pass(
            ids=torch.tensor(list(chain.from_iterable(sequences))),
            positions=torch.from_numpy(positions),
            nodes=torch.from_numpy(token_nodes),
            cells=torch.from_numpy(rows * shape[1] + columns),
            tokens=torch.from_numpy(on_grid(np.arange(len(owners)), 0)),
            depths=torch.from_numpy(on_grid(self.node_depths[token_nodes], 0)),
            key_positions=torch.from_numpy(self.positions),
            visible=torch.zeros(*shape, self.nodes.shape[1], dtype=torch.bool),
        )
        return step, owners

    @staticmethod
    def _open(step: Pass, seen: np.ndarray) -> None:
        """Let each token see these [N, K] columns, but none after its own."""
        _, width, total = step.visible.shape
        step.visible.flatten(0, 1)[step.cells] = torch.from_numpy(seen)
        step.visible.tril_(total - width)
        step.visible.diagonal(total - width, 1, 2).fill_(True)  # so that padding has something to attend to


def _ranks(groups: np.ndarray) -> np.ndarray:
    """Groups [1, 0, 1, 1] give [0, 0, 1, 2]: how many of its group come before each item."""
    counts = np.bincount(groups)
    order = np.argsort(groups, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(groups)) - np.repeat(np.cumsum(counts) - counts, counts)
    return ranks
