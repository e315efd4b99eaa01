"""How responses share the encoder's keys in cross-attention.

Consecutive responses form a group, which is one row of attention. Its keys are the items, texts or nodes, that
any of them reads, and each response is hidden from the items that it has no link to. Cost thus grows with the
batch, not with its square.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hetermpc.models.roles import Roles
from hetermpc.nn.packing import Grid


class Link(NamedTuple):
    response: int
    item: int
    roles: Roles


@dataclass
class Layout:
    group_size: int
    keys: Tensor  # [G, K] the encoder state behind each key
    links: Tensor  # [R, K] the link that lets a response see a key; one past the last link hides it
    roles: Tensor  # [links, 3]

    @classmethod
    def of(cls, links: list[Link], sizes: np.ndarray, group_size: int) -> "Layout":
        """`sizes` holds the number of states in each item. States lie end to end, in the order of the items."""
        responses, items, roles = (np.array(column) for column in zip(*links, strict=True))
        # Each (group, item) pair puts that item's states among the group's keys, once.
        pairs, pair_of_link = np.unique(responses // group_size * len(sizes) + items, return_inverse=True)
        pair_groups, pair_items = np.divmod(pairs, len(sizes))
        pair_sizes = sizes[pair_items]
        pair_of_key, offsets = _expand(pair_sizes)
        grid = Grid.by_row(pair_groups[pair_of_key], int(pair_groups[-1]) + 1)
        states = (np.cumsum(sizes) - sizes)[pair_items[pair_of_key]] + offsets

        # Each link opens its item's columns to its response.
        first_columns = grid.cells.numpy()[np.cumsum(pair_sizes) - pair_sizes] % grid.width
        link_of_cell, offsets = _expand(sizes[items])
        visible = np.full((responses.max() + 1, grid.width), len(links))
        visible[responses[link_of_cell], first_columns[pair_of_link[link_of_cell]] + offsets] = link_of_cell
        return cls(group_size, grid.pad(torch.from_numpy(states)), torch.from_numpy(visible), torch.from_numpy(roles))

    def queries(self, response_of_token: np.ndarray) -> Grid:
        return Grid.by_row(response_of_token // self.group_size, len(self.keys))


def _expand(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sizes [2, 1] give owners [0, 0, 1] and offsets [0, 1, 0]."""
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) - (np.cumsum(sizes) - sizes)[owners]
