"""How far a training has come."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class State:
    """All that a checkpoint holds besides tensors. A new field needs a default, for the checkpoints that lack it."""

    dropout: bool | None = None  # decided before the first step, and never again
    step: int = 0
    examples: int = 0
    seconds: float = 0.0  # against the time budget: steps, validations and checkpoints
    step_seconds: float = 0.0  # steps alone, with their data loading
    loss_sum: float = 0.0  # since the last validation
    loss_tokens: int = 0
    best_step: int = 0
    best_perplexity: float | None = None  # at the best step
    best_verdict_loss: float | None = None
    stale_validations: int = 0
    history: list[dict[str, Any]] = field(default_factory=list)  # an entry for each validation
    curve: list[tuple[int, float]] = field(default_factory=list)  # (step, loss since the last point)
