"""The decoder, one token at a time, for rows that come and go."""

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from hetermpc.devices import Hardware
from hetermpc.models.batch import Inputs
from hetermpc.nn.cache import Cache
from hetermpc.nn.packing import Sequences

if TYPE_CHECKING:
    from hetermpc.models.network import Network


class Stepper:
    """A row is a response or one of its beams. Rows stay in the order of their responses."""

    def __init__(self, network: "Network", inputs: Inputs, hardware: Hardware, max_new_tokens: int) -> None:
        self.network, self.hardware, self.inputs = network, hardware, inputs
        self.memories = network.encode(hardware.move(inputs))
        prefixes = Sequences.of(inputs.prefixes, share_rows=False)
        self.cache = Cache(prefixes.grid.width + max_new_tokens)
        self.responses = np.arange(len(inputs.prefixes))  # of each row
        self.lengths = prefixes.lengths
        self.logits = self._read(prefixes)  # [rows, V] of each row's next token

    def advance(self, rows: list[int], tokens: list[int]) -> None:
        """Continue `rows[i]` with `tokens[i]`. Rows that are not named end."""
        if rows != list(range(len(self.responses))):
            self.cache.select(torch.tensor(rows, device=self.hardware.device))
            self.responses, self.lengths = self.responses[rows], self.lengths[rows]
        step = Sequences.of([[token] for token in tokens], share_rows=False)
        step.positions, self.lengths = self.lengths, self.lengths + 1
        self.logits = self._read(step)

    def _read(self, tokens: Sequences) -> Tensor:
        move, responses = self.hardware.move, torch.from_numpy(self.responses)[tokens.owners]
        queries = self.inputs.queries(responses)
        states = self.network.decode(move(tokens), move(responses), move(queries), self.memories, self.cache)
        return self.network.backbone.logits(states.index_select(0, move(tokens.starts + tokens.lengths - 1)))
