"""Verdicts and their probabilities, without generating any comment; and what training needs to learn them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy.special import log_softmax
from torch import Tensor

from hetermpc.backbones.tokenizer import Tokens
from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.perspective.verdicts import VERDICTS, YTA, opening_of
from hetermpc.eval.calibration import likeliest
from hetermpc.graphs.examples import Example
from hetermpc.graphs.split import Split
from hetermpc.graphs.store import GraphStore
from hetermpc.inference.likelihood import summed_losses
from hetermpc.inference.predictor import SCORING_BATCH, Predictor
from hetermpc.inference.verdict_head import VerdictHead
from hetermpc.models.responder import EncodedBatch
from hetermpc.runtime.heap import reusing_memory

_LONGEST_LABEL = 64  # tokens
_HEAD_EXAMPLES = 20_000  # its few hundred weights gain nothing from more
_CALIBRATION_EXAMPLES = 4000


class VerdictPredictor(Predictor):
    """The network gives each label the likelihood of a comment's opening with it, and the head adds its own view."""

    verdict_head: VerdictHead | None = None  # the reply task has none, nor have runs of formats 1 and 2

    @property
    def labels(self) -> tuple[str, ...]:
        """The verdicts that this model chooses from."""
        self.require_task("perspective")
        return self.verdict_head.labels if self.verdict_head else VERDICTS

    @reusing_memory()
    def verdicts(self, split: Split | str) -> list[dict[str, Any]]:
        """Predict each example's verdict. No comment is generated, so this is several times faster than `generate`.

        Args:
            split: A split, or its name.

        Returns:
            A record for each example, in the split's order: `id`, `conversation_id`, `speaker`, `reference_verdict`,
            `verdict`, `probabilities` by label, and `yta_probability` if YTA is a label.

        Example:
            >>> pandas.json_normalize(model.verdicts("test"))
        """
        self.require_task("perspective")
        split = self.split(split)
        records: dict[int, dict[str, Any]] = {}
        for indices, examples in self.batches(split, SCORING_BATCH, "Judging"):
            columns = self._verdict_fields(examples, self.verdict_probabilities(examples))
            for place, (index, example) in enumerate(zip(indices, examples, strict=True)):
                records[index] = {
                    "id": example.response.id,
                    "conversation_id": example.conversation_id,
                    "speaker": example.response.speaker,
                    **{name: column[place] for name, column in columns.items()},
                }
        return [records[index] for index in range(len(split))]

    def verdict_probabilities(self, examples: Sequence[Example]) -> list[dict[str, float]]:
        """The calibrated probability of each label, for examples that you have made or changed.

        Args:
            examples: As `model.examples` gives them.

        Returns:
            For each example, a probability by label.

        Example:
            >>> example = model.examples("test", [0])[0]
            >>> model.verdict_probabilities([example, example.with_past((), (), judgements=())])
        """
        return self._mixed(examples, self._network_log_probabilities(examples)) if examples else []

    def _verdict_fields(
        self, examples: Sequence[Example], probabilities: Sequence[dict[str, float]]
    ) -> dict[str, Sequence[Any]]:
        """The fields of a record that concern its verdict."""
        columns: dict[str, Sequence[Any]] = {
            "reference_verdict": [example.verdict for example in examples],
            "verdict": list(map(likeliest, probabilities)),
            "probabilities": probabilities,
        }
        if YTA in self.labels:
            columns["yta_probability"] = [by_label[YTA] for by_label in probabilities]
        return columns

    def fit_verdicts(self, store: GraphStore) -> None:
        """Before training: learn the labels and fit the head, from the training split alone."""
        if store.task != "perspective":
            return
        self._check_labels(store)
        train = store["train"]
        examples = self.examples(_thinned(train, _HEAD_EXAMPLES))
        built = self.origin.settings
        embedder = built["embedder"] if built["selection"] == "similar" and self.config.verdict_head else None
        self.verdict_head = VerdictHead.fit(examples, embedder, store.has_comments, self.config.verdict_head)

    def token_weights(self, examples: Sequence[Example]) -> Tensor | None:
        """[N] how much each token of the examples' targets counts in training; None if all count alike."""
        if self.config.task != "perspective" or self.config.verdict_weight == 1:
            return None
        weights = [torch.ones(len(self.network.target(example))) for example in examples]
        for row, example in zip(weights, examples, strict=True):
            row[: len(self._opening(str(example.verdict)))] = self.config.verdict_weight
        return torch.cat(weights)

    @reusing_memory()
    def verdict_losses(self, split: Split) -> np.ndarray:
        """[examples, 2] the network's own loss on each real verdict, and 1; two zeros for a label that it lacks."""
        losses = np.zeros((len(split), 2))
        for indices, examples in self.batches(split, SCORING_BATCH, "Judging"):
            is_gold = np.array([[example.verdict == label for label in self.labels] for example in examples])
            losses[indices, 0] = -(self._network_log_probabilities(examples) * is_gold).sum(1)
            losses[indices, 1] = is_gold.any(1)
        return losses

    @reusing_memory()
    def calibrate(self, valid: Split) -> None:
        """After training: weigh the network and the head so that their probabilities fit these held-out verdicts."""
        if self.verdict_head and len(valid):
            examples = self.examples(_thinned(valid, _CALIBRATION_EXAMPLES))
            examples.sort(key=lambda example: example.response.speaker)  # an author's examples share their texts
            self.verdict_head = self.verdict_head.calibrated(examples, self._network_log_probabilities(examples))

    def _opening(self, label: str) -> Tokens:
        return self.network.tokenize(opening_of(label), _LONGEST_LABEL)

    def _label_log_probabilities(self, encoded: EncodedBatch, count: int) -> np.ndarray:
        """[examples, labels] of opening with each label, given that the comment opens with one of them."""
        losses = [summed_losses(encoded, [self._opening(label)] * count) for label in self.labels]
        return log_softmax(-np.column_stack(losses), 1)

    def _network_log_probabilities(self, examples: Sequence[Example]) -> np.ndarray:
        parts = [examples[start : start + SCORING_BATCH] for start in range(0, len(examples), SCORING_BATCH)]
        with self.inference():
            return np.vstack(
                [self._label_log_probabilities(self.network.read(part, self.hardware), len(part)) for part in parts]
            )

    def _mixed(self, examples: Sequence[Example], network: np.ndarray) -> list[dict[str, float]]:
        probabilities = self.verdict_head.probabilities(examples, network) if self.verdict_head else np.exp(network)
        return [dict(zip(self.labels, row, strict=True)) for row in probabilities.tolist()]

    def _check_labels(self, store: GraphStore) -> None:
        place = store.path or "The graph store"
        if len(store.labels) < 2:
            raise InputError(f"{place}: every training example has the label {store.labels[0]!r}. Add other labels.")
        label_with: dict[Tokens, str] = {}
        for label in store.labels:
            opening = self._opening(label)
            if len(opening) > min(self.config.max_tokens, _LONGEST_LABEL - 1):
                raise InputError(f"{place}: the label {label[:60]!r} is too long for max_tokens. Shorten it.")
            if label_with.setdefault(opening, label) != label:
                raise InputError(
                    f"{place}: {self.config.backbone} reads the labels {label_with[opening]!r} and {label!r} alike. "
                    "Merge them, or rename one."
                )


def _thinned(split: Split, most: int) -> Split:
    """At most this many examples, evenly spread."""
    return replace(split, rows=split.rows[:: -(-len(split) // most)])
