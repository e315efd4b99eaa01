"""A trained model: ask it for responses and verdicts, or for the perplexity of real ones."""

from typing import Any

from hetermpc.graphs.split import Split
from hetermpc.inference.likelihood import token_and_byte_losses
from hetermpc.inference.perspectives import PerspectivePredictor
from hetermpc.inference.replies import ReplyPredictor
from hetermpc.inference.vectors import VectorPredictor
from hetermpc.runtime.heap import reusing_memory
from hetermpc.settings.decoding import Decoding


class Model(ReplyPredictor, PerspectivePredictor, VectorPredictor):
    """Made by `hetermpc.train` or `hetermpc.load`."""

    def __repr__(self) -> str:
        return f"Model({self.config.task}, {self.config.variant}, {self.config.backbone}, {self.hardware})"

    def generate(self, split: Split | str, **decoding: Any) -> list[dict[str, Any]]:
        """Generate a response for each example of a split.

        Args:
            split: A split, or its name.
            **decoding: The settings of `Decoding`. The default is greedy, as in the papers.

        Returns:
            A dict for each example, in order, with its `id`, `conversation_id` and `speaker`, the real `reference`
            and the generated `response`. The perspective task adds the verdicts and their probabilities.

        Example:
            >>> pandas.DataFrame(model.generate("test", beams=4))
        """
        return self.records(split, Decoding.of(decoding))

    @reusing_memory()
    def records(self, split: Split | str, decoding: Decoding, scored: bool = False) -> list[dict[str, Any]]:
        """`scored` adds each real response's `loss` and `tokens`, and `byte_loss` and `bytes`, from one encoding."""
        split = self.scorable(split) if scored else self.split(split)
        records: dict[int, dict[str, Any]] = {}
        for indices, examples in self.batches(split, decoding.responses_at_once, "Generating"):
            with self.inference():
                encoded = self.network.read(examples, self.hardware)
                columns = self.response_columns(encoded, examples, decoding)
                if scored:
                    loss, tokens, byte_loss, size = token_and_byte_losses(self.network, encoded, examples).T
                    columns |= {"loss": loss.tolist(), "tokens": tokens.astype(int).tolist()}
                    columns |= {"byte_loss": byte_loss.tolist(), "bytes": size.astype(int).tolist()}
            for place, (index, example) in enumerate(zip(indices, examples, strict=True)):
                records[index] = {
                    "id": example.response.id,
                    "conversation_id": example.conversation_id,
                    "speaker": example.response.speaker,
                    "reference": example.reference,
                    **{name: column[place] for name, column in columns.items()},
                }
        return [records[index] for index in range(len(split))]
