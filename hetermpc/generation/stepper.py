"""The decoder, one token at a time, for rows that come and go."""

import math
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from hetermpc.nn.cache import Cache
from hetermpc.nn.packing import Sequences

if TYPE_CHECKING:
    from hetermpc.models.encoded import Encoded

_PLAUSIBLE = math.log(0.1)  # guidance chooses among the tokens that are at least a tenth as likely as the best
_LAST_RESORT = 1e4  # taken off the others, which are still there if the rules forbid all plausible ones


class Stepper:
    """A row is a response or one of its beams. Rows stay in the order of their responses."""

    def __init__(self, encoded: "Encoded", max_new_tokens: int) -> None:
        self.network, self.hardware, self.memories = encoded.network, encoded.hardware, encoded.memories
        self.inputs = inputs = encoded.inputs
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


class GuidedStepper(Stepper):
    """Favours what the context and the persona make likelier, which stock phrases are not.

    logits = log p(token | context) + guidance * (log p(token | context) - log p(token | no context))
    """

    def __init__(self, encoded: "Encoded", max_new_tokens: int, guidance: float) -> None:
        super().__init__(encoded, max_new_tokens)
        self.guidance, self.blind = guidance, Stepper(encoded.without_context(), max_new_tokens)
        self._guide()

    def advance(self, rows: list[int], tokens: list[int]) -> None:
        super().advance(rows, tokens)
        self.blind.advance(rows, tokens)
        self._guide()

    def _guide(self) -> None:
        informed = self.logits.log_softmax(1)
        guided = informed + self.guidance * (informed - self.blind.logits.log_softmax(1))
        self.logits = torch.where(
            informed >= informed.amax(1, keepdim=True) + _PLAUSIBLE, guided, informed - _LAST_RESORT
        )
