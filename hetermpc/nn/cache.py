"""The decoder's own keys and values so far, one row a response."""

import torch
from torch import Tensor

from hetermpc.nn.attention import KeysValues


class Cache:
    """Columns fill from the left for all rows at once, so a short prefix leaves padding in its row."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.positions: Tensor | None = None  # [G, K]
        self._second: Cache | None = None
        self.layers: dict[int, Tensor] = {}  # [capacity, 2, G, H * C]: time first, so that the filled part is dense

    def second(self) -> "Cache":
        """The cache of a second decoder, whose rows follow this one's."""
        self._second = self._second or Cache(self.capacity)
        return self._second

    def advance(self, positions: Tensor) -> Tensor:
        """Open columns for tokens at these [G, Q] positions, and return the positions of all columns."""
        self.positions = positions if self.positions is None else torch.cat([self.positions, positions], 1)
        return self.positions

    def extend(self, layer: int, new: KeysValues) -> KeysValues:
        assert self.positions is not None
        (rows, added, width), filled = new.keys.shape, self.positions.shape[1]
        if layer not in self.layers:
            self.layers[layer] = new.keys.new_empty(self.capacity, 2, rows, width)
        stored = self.layers[layer][:filled].permute(1, 2, 0, 3)
        stored[0, :, -added:], stored[1, :, -added:] = new
        return KeysValues(*stored)

    def select(self, rows: Tensor) -> None:
        """Keep these rows, in this order. A row may repeat."""
        assert self.positions is not None
        if self._second:
            self._second.select(rows)
        self.positions = self.positions.index_select(0, rows)
        filled = self.positions.shape[1]
        for layer, old in self.layers.items():
            self.layers[layer] = old.new_empty(self.capacity, 2, len(rows), old.shape[3])
            torch.index_select(old[:filled], 2, rows, out=self.layers[layer][:filled])
