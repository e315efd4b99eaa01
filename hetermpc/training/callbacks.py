"""Watching a training from your own code."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.inference.model import Model


class Callback:
    """Subclass this, override what you need, and pass it as `train(callbacks=[...])`.

    With several processes, only the first one's callbacks are called.

    Attributes:
        should_stop: Set it to end training after the present step. The run then finishes as usual.

    Example:
        >>> class ShowProgress(hetermpc.Callback):
        ...     def on_validation(self, model, scores):
        ...         print(scores["step"], scores["valid_perplexity"])
        >>> hetermpc.train("chat-graphs", "chat-run", callbacks=[ShowProgress()])
    """

    should_stop = False

    def on_start(self, model: Model, step: int) -> None:
        """Called before the first step.

        Args:
            model: The model in training.
            step: The steps already taken, which is above 0 when a run is resumed.
        """

    def on_step(self, model: Model, scores: Mapping[str, Any]) -> None:
        """Called once for each step, up to a second after it, since reading a loss makes the CPU wait for the GPU.

        Args:
            model: The model in training.
            scores: The `step`, its `loss` for each token, the `learning_rate`, and the `examples` so far.
        """

    def on_validation(self, model: Model, scores: Mapping[str, Any]) -> None:
        """Called after each validation. The model may be asked for responses here.

        Args:
            model: The model, with the weights that were validated.
            scores: The validation's line of `log.jsonl`.
        """

    def on_end(self, model: Model, metrics: Mapping[str, Any] | None) -> None:
        """Called last, however training ends.

        Args:
            model: The model, with its best weights if training finished.
            metrics: The run's metrics, or None if training failed or was interrupted.
        """


class TensorBoard(Callback):
    """What `--report-to tensorboard` adds."""

    def __init__(self, folder: Path) -> None:
        try:
            from torch.utils.tensorboard import SummaryWriter
        except ImportError:
            raise InputError("TensorBoard is not installed. Run `pip install 'hetermpc[tensorboard]'`.") from None
        self.folder, self.open_writer = folder, SummaryWriter

    def on_start(self, model: Model, step: int) -> None:
        # Steps that were logged after the last checkpoint are taken again, so TensorBoard is told to drop them.
        self.writer = self.open_writer(str(self.folder), purge_step=step + 1, flush_secs=10)

    def on_step(self, model: Model, scores: Mapping[str, Any]) -> None:
        for name in ("loss", "learning_rate"):
            self.writer.add_scalar(f"train/{name}", scores[name], scores["step"])

    def on_validation(self, model: Model, scores: Mapping[str, Any]) -> None:
        for name, value in scores.items():
            if name.startswith("valid_") and value is not None:
                self.writer.add_scalar(name.replace("_", "/", 1), value, scores["step"])

    def on_end(self, model: Model, metrics: Mapping[str, Any] | None) -> None:
        self.writer.close()
