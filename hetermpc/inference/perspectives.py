"""An author's comment and verdict on a situation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from hetermpc.data_loaders.people.embeddings import Embedder
from hetermpc.data_loaders.people.selection import rank_by_frequency
from hetermpc.data_loaders.perspective.verdicts import NTA, YTA, verdict_of
from hetermpc.graphs.examples import Example
from hetermpc.graphs.typed import typed_situation
from hetermpc.inference.predictor import SCORING_BATCH, Predictor, summed_losses
from hetermpc.models.responder import EncodedBatch
from hetermpc.settings.decoding import Decoding


@dataclass(frozen=True)
class Perspective:
    comment: str
    verdict: str | None  # what the comment says: NTA, YTA or neither
    yta_probability: float  # of opening with YTA, given that the comment opens with YTA or NTA

    def __str__(self) -> str:
        return self.comment


class PerspectivePredictor(Predictor):
    def perspective(
        self, situation: str, disclosures: Sequence[str] = (), *, author: str = "[someone]", **decoding: Any
    ) -> Perspective:
        """The comment and verdict of someone who has written these `disclosures`. `author` matters to `user-id`.

        As in training, disclosures are ranked by similarity to the situation, unless selection was random.
        """
        self.require_task("perspective")
        chosen, built = self._usable(disclosures), self.origin.settings
        if len(chosen) > 1 and built["selection"] == "similar":
            vectors = Embedder(built["embedder"])([*chosen, situation.partition("\n")[0]])
            chosen = [chosen[index] for index in rank_by_frequency(vectors[:-1], vectors[-1:], built["top_k"])]
        example = typed_situation(situation, author, chosen[: self.config.max_disclosures], self.keeps_names)
        return self.perspectives([example], Decoding.of(decoding))[0]

    def perspectives(self, examples: Sequence[Example], decoding: Decoding) -> list[Perspective]:
        with self.inference():
            read = self.network.read(examples, self.hardware)
            pairs = zip(read.respond(decoding), self._yta_probabilities(read, len(examples)), strict=True)
        return [Perspective(comment, verdict_of(comment), chance) for comment, chance in pairs]

    def yta_probabilities(self, examples: Sequence[Example]) -> list[float]:
        parts = (examples[start : start + SCORING_BATCH] for start in range(0, len(examples), SCORING_BATCH))
        with self.inference():
            return [
                chance
                for part in parts
                for chance in self._yta_probabilities(self.network.read(part, self.hardware), len(part))
            ]

    def _yta_probabilities(self, read: EncodedBatch, count: int) -> list[float]:
        yta, nta = (summed_losses(read, [self.network.tokenize(verdict, 8)] * count) for verdict in (YTA, NTA))
        return torch.from_numpy(nta - yta).sigmoid().tolist()

    def verdict_columns(
        self, read: EncodedBatch, examples: Sequence[Example], comments: Sequence[str]
    ) -> dict[str, Sequence[Any]]:
        """What `generate` adds to the records of this task."""
        if self.config.task != "perspective":
            return {}
        return {
            "reference_verdict": [example.verdict for example in examples],
            "verdict": list(map(verdict_of, comments)),
            "yta_probability": self._yta_probabilities(read, len(examples)),
        }
