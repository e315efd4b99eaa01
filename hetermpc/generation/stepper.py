"""What a search needs of a decoder, and guidance, which combines two decoders."""

import math
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

_PLAUSIBLE = math.log(0.1)  # guidance chooses among the tokens that are at least a tenth as likely as the best
_LAST_RESORT = 1e4  # taken off the others, which are still there if the rules forbid all plausible ones


class Stepper(Protocol):
    """A decoder, one token at a time. A row is a response or one of its beams, in the order of the responses."""

    responses: np.ndarray  # [rows] the response that each row belongs to
    logits: Tensor  # [rows, V] of each row's next token

    def advance(self, rows: list[int], tokens: list[int]) -> None:
        """Continue `rows[i]` with `tokens[i]`. Rows that are not named end."""


class GuidedStepper:
    """Favours what the context and the persona make likelier, which stock phrases are not.

    logits = log p(token | context) + guidance * (log p(token | context) - log p(token | no context))
    """

    def __init__(self, informed: Stepper, blind: Stepper, guidance: float) -> None:
        self.informed, self.blind, self.guidance = informed, blind, guidance
        self.responses = informed.responses
        self.logits = self._guided_logits()

    def advance(self, rows: list[int], tokens: list[int]) -> None:
        self.informed.advance(rows, tokens)
        self.blind.advance(rows, tokens)
        self.responses = self.informed.responses
        self.logits = self._guided_logits()

    def _guided_logits(self) -> Tensor:
        informed = self.informed.logits.log_softmax(1)
        blind = self.blind.logits.log_softmax(1)
        guided = informed + self.guidance * (informed - blind)
        is_plausible = informed >= informed.amax(1, keepdim=True) + _PLAUSIBLE
        return torch.where(is_plausible, guided, informed - _LAST_RESORT)
