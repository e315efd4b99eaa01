"""The steps' losses, which are read from the device now and then, since reading makes the CPU wait for it."""

import math
from typing import Any

import torch
from torch import Tensor

from hetermpc.data_loaders.errors import InputError
from hetermpc.training.state import State

_CURVE_POINTS = 2000


class PendingLosses:
    """The steps whose loss is still on the device."""

    def __init__(self) -> None:
        self.totals: list[Tensor] = []  # each step's summed loss and its tokens
        self.steps: list[dict[str, Any]] = []

    def add(self, totals: Tensor, **step: Any) -> None:
        """Note a step, with what is already known of it."""
        self.totals.append(totals)
        self.steps.append(step)

    def read_into(self, state: State) -> list[dict[str, Any]]:
        """Add the losses to the state's sums and its curve. Returns each step with its `loss` for each token."""
        totals, steps = torch.stack(self.totals).tolist(), self.steps
        self.totals, self.steps = [], []
        for step, (loss, tokens) in zip(steps, totals, strict=True):
            if math.isnan(loss):
                raise InputError(f"The loss is not finite at step {step['step']}. Train again with a lower --lr.")
            step["loss"] = loss / tokens
        loss, tokens = map(sum, zip(*totals, strict=True))
        state.loss_sum += loss
        state.loss_tokens += round(tokens)
        last_point = state.curve[-1][0] if state.curve else 0
        if state.step - last_point >= state.step / _CURVE_POINTS:  # ever fewer points
            state.curve.append((state.step, loss / tokens))
        return steps
