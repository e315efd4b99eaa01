"""The transcripts of a batch, merged where they begin alike, so that each segment is computed once.

The responses of one stretch of a thread lie along one branch. A persona swap, or another author's verdict on the
same situation, branches off where its text first differs.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hetermpc.causal.segments import NO_ROLE, Segment, role

HIDDEN = -1  # in place of a node


@dataclass(frozen=True)
class Node:
    segment: Segment
    path: tuple[int, ...]  # the nodes from its tree's root to itself
    position: int  # of its first token in the transcript

    @property
    def end(self) -> int:
        return self.position + len(self.segment.tokens)


class Forest:
    def __init__(self) -> None:
        self.nodes: list[Node] = []  # each after its ancestors
        self.leaves: list[int] = []  # the last node of each transcript
        self.tokens = 0
        self._children: dict[tuple[int | None, Segment], int] = {}

    def add(self, transcript: Sequence[Segment]) -> None:
        parent = None
        for segment in transcript:
            node = self._children.setdefault((parent, segment), len(self.nodes))
            if node == len(self.nodes):
                path = () if parent is None else self.nodes[parent].path
                position = 0 if parent is None else self.nodes[parent].end
                self.nodes.append(Node(segment, (*path, node), position))
                self.tokens += len(segment.tokens)
            parent = node
        assert parent is not None
        self.leaves.append(parent)

    def has_tree_of(self, transcript: Sequence[Segment]) -> bool:
        return (None, transcript[0]) in self._children

    def rows(self) -> np.ndarray:
        """[S] each node's row of attention. Small trees share a row, up to the size of the largest."""
        roots = np.array([node.path[0] for node in self.nodes])
        sizes = np.bincount(roots, [len(node.segment.tokens) for node in self.nodes])
        row_of_root = np.zeros(len(sizes), np.int64)
        room: list[float] = []
        for root in sorted(set(roots.tolist()), key=lambda root: -sizes[root]):
            row = next((row for row, free in enumerate(room) if free >= sizes[root]), len(room))
            if row == len(room):
                room.append(sizes.max())
            room[row] -= sizes[root]
            row_of_root[root] = row
        return row_of_root[roots]

    def sight(self, depth: int) -> tuple[np.ndarray, np.ndarray]:
        """Two [S, M] tables: the node that each node sees at each depth of its path, and that node's role for it."""
        visible = np.full((len(self.nodes), depth), HIDDEN)
        roles = np.full(visible.shape, NO_ROLE)
        for index, node in enumerate(self.nodes):
            path = node.path
            visible[index, : len(path)] = path
            roles[index, : len(path)] = [role(node.segment, self.nodes[other].segment) for other in path]
            if node.segment.stands_alone:
                visible[index, 1 : len(path) - 1] = HIDDEN
        return visible, roles
