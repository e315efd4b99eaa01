"""An author's comment and verdict on a situation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.people.embeddings import Embedder
from hetermpc.data_loaders.people.selection import rank_by_frequency
from hetermpc.data_loaders.perspective.precedents import most_similar
from hetermpc.data_loaders.perspective.verdicts import YTA, as_comment, verdict_of
from hetermpc.graphs.examples import Example, Judgement
from hetermpc.graphs.typed import typed_situation
from hetermpc.inference.verdicts import VerdictPredictor
from hetermpc.models.responder import EncodedBatch
from hetermpc.runtime.progress import log
from hetermpc.settings.decoding import Decoding, ReadableDecoding

Judgements = Mapping[str, str] | Sequence[tuple[str, str]]  # labels by situation


@dataclass(frozen=True)
class Perspective:
    """What an author would say of a situation. `str` of it is the comment."""

    comment: str  # empty if the model learnt labels without comments
    verdict: str | None  # the likeliest label; a run of format 1 or 2 gives its comment's, or None
    yta_probability: float | None  # None unless YTA is a label
    probabilities: dict[str, float]  # by label

    def __str__(self) -> str:
        return self.comment


class PerspectivePredictor(VerdictPredictor):
    """Decides the verdict first, and then writes a comment that opens with it."""

    def perspective(
        self,
        situation: str,
        disclosures: Sequence[str] = (),
        *,
        judgements: Judgements = (),
        author: str = "[someone]",
        **decoding: Any,
    ) -> Perspective:
        """The comment and verdict of someone with this past.

        As in training, the model reads the disclosures and judgements that are most like the situation.

        Args:
            situation: What they judge, such as a post's title.
            disclosures: Things that they have written.
            judgements: Their labels on other situations, as a dict or as (situation, label) pairs.
            author: Their name, which only a `user-id` run reads.
            **decoding: Settings of the search, such as `top_p` or `max_new_tokens`.

        Returns:
            A `Perspective`, with `comment`, `verdict`, `probabilities` and `yta_probability`.

        Example:
            >>> model.perspective("AITA for skipping my cousin's move?", judgements={"AITA for staying home?": "NTA"})
        """
        self.require_task("perspective")
        settings = ReadableDecoding.of(decoding)
        example = typed_situation(situation, author, self._chosen_disclosures(disclosures, situation), self.keeps_names)
        example = replace(example, judgements=self._chosen_judgements(judgements, situation), labels=self.labels)
        return self.perspectives([example], settings)[0]

    def perspectives(self, examples: Sequence[Example], decoding: Decoding) -> list[Perspective]:
        """`perspective` for one batch of examples."""
        with self.inference():
            columns = self.response_columns(self.network.read(examples, self.hardware), examples, decoding)
        rows = zip(columns["response"], columns["verdict"], columns["probabilities"], strict=True)
        return [Perspective(comment, verdict, by_label.get(YTA), by_label) for comment, verdict, by_label in rows]

    def response_columns(
        self, encoded: EncodedBatch, examples: Sequence[Example], decoding: Decoding
    ) -> dict[str, Sequence[Any]]:
        """Each example's `response` and, in the perspective task, the fields of its verdict."""
        if self.config.task != "perspective":
            return {"response": encoded.respond(decoding)}
        probabilities = self._mixed(examples, self._label_log_probabilities(encoded, len(examples)))
        columns = self._verdict_fields(examples, probabilities)
        if self.verdict_head is None:  # such a run's verdict is whatever its comment says
            comments = encoded.respond(decoding)
            columns["verdict"] = list(map(verdict_of, comments))
        elif self.verdict_head.has_comments:
            generated = encoded.respond(decoding, list(map(self._opening, columns["verdict"])))
            comments = list(map(as_comment, generated, columns["verdict"]))
        else:
            comments = [""] * len(examples)
        return {"response": comments} | columns

    def _chosen_disclosures(self, disclosures: Sequence[str], situation: str) -> list[str]:
        texts, built = self._usable(disclosures), self.origin.settings
        if len(texts) > 1 and built["selection"] == "similar":
            vectors = Embedder(built["embedder"])([*texts, situation.partition("\n")[0]])
            texts = [texts[index] for index in rank_by_frequency(vectors[:-1], vectors[-1:], built["top_k"])]
        return texts[: self.config.max_disclosures]

    def _chosen_judgements(self, judgements: Judgements, situation: str) -> tuple[Judgement, ...]:
        given = []
        for pair in judgements.items() if isinstance(judgements, Mapping) else judgements:
            if isinstance(pair, str) or len(pair) != 2 or str(pair[1]) not in self.labels or not str(pair[0]).strip():
                raise InputError(
                    f"The judgement {str(pair)[:100]} is not a situation followed by a label. "
                    f"This model's labels are {', '.join(self.labels)}."
                )
            given.append(Judgement(str(pair[0]).strip(), str(pair[1])))
        count = 0 if self.origin.settings["split_by"] == "author" else self.network.max_judgements
        if given and not count:
            log.warning("This run reads no earlier judgements, so these change nothing.")
        chosen = most_similar(situation, [judgement.situation for judgement in given], count)
        return tuple(given[index] for index in chosen)
