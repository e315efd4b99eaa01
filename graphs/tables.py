"""A store's tables, and the look-ups that examples are made from."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hetermpc.data_loaders.perspective.precedents import Precedents
from hetermpc.data_loaders.perspective.verdicts import label_set
from hetermpc.graphs.examples import Judgement
from hetermpc.graphs.history import History


class StoreTables:
    """What all the splits of a store share. `GraphStore` adds the splits themselves."""

    def __init__(self, tables: dict[str, pa.Table], manifest: dict[str, Any], path: Path | None = None) -> None:
        self.tables = tables
        self.messages = tables["messages"]
        self.manifest = manifest
        self.path = path
        self.parents = self.messages["parent"].to_numpy()
        self.first_rows = self.messages["first_row"].to_numpy()

    @property
    def summary(self) -> dict[str, Any]:
        """Counts of conversations, utterances, speakers, examples by split, and records skipped or noted."""
        return self.manifest["summary"]

    @property
    def fingerprint(self) -> str:
        """A hash of the tables, by which a run knows the data that it was trained on."""
        return self.manifest["fingerprint"]

    @property
    def task(self) -> str:
        """`reply` or `perspective`."""
        return self.manifest["task"]

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The verdicts that a model can give: those of the training split. The reply task has none."""
        if self.task != "perspective":
            return ()
        return label_set(self.messages["verdict"].take(self.rows_where("split", "train")).unique().to_pylist())

    @cached_property
    def has_comments(self) -> bool:
        """False if the training examples are labels alone, so that there is no text to generate or score."""
        lengths = pc.binary_length(self.messages["text"]).to_numpy()
        return bool(lengths[self.rows_where("split", "train")].any()) or self.task != "perspective"

    @property
    def has_judgements(self) -> bool:
        """Not under a split by author: held-out authors have none, so a model must not learn to lean on them."""
        return self.task == "perspective" and self.manifest.get("settings", {}).get("split_by") != "author"

    def rows_where(self, column: str, value: str) -> np.ndarray:
        """The rows of the messages that have this value in this column, ascending."""
        return np.flatnonzero(pc.equal(self.messages[column], value).fill_null(False).to_numpy())

    def disclosures(self, speaker: str, split: str, count: int, before: float | None = None) -> tuple[str, ...]:
        """A speaker's best-ranked auxiliary texts.

        Args:
            speaker: Their name in the store.
            split: The split whose ranking is used.
            count: The most texts to return.
            before: A time in seconds since 1970. Texts dated at or after it are left out.

        Returns:
            The texts, best first.

        Example:
            >>> graphs.disclosures("quiet_harbor", "test", 5)
        """
        if speaker not in self._disclosure_spans:
            return ()
        own = self.tables["disclosures"].slice(*self._disclosure_spans[speaker])
        order = np.argsort(own[f"{split}_rank"].to_numpy())
        if before is not None:
            order = order[~(own["timestamp"].to_numpy()[order] >= before)]  # an undated text is NaN, and stays
        return tuple(own["text"].take(order[:count]).to_pylist())

    def judgements(self, author: str, situation: str, count: int, before: float | None = None) -> tuple[Judgement, ...]:
        """An author's verdicts on other situations, from the training split only.

        Args:
            author: Their name in the store.
            situation: The one that they are about to judge.
            count: The most judgements to return.
            before: A time in seconds since 1970. Verdicts dated at or after it are left out.

        Returns:
            The judgements, those whose situation shares most words with this one first.

        Example:
            >>> graphs.judgements("quiet_harbor", "AITA for skipping my cousin's move?", 5)
        """
        if not count or not self.has_judgements:
            return ()
        return tuple(Judgement(*pair) for pair in self._precedents.before(author, situation, before, count))

    @cached_property
    def history(self) -> History:
        """What each speaker said in training conversations, and outside any conversation."""
        return History(self.messages, self.tables["unthreaded"])

    @cached_property
    def _disclosure_spans(self) -> dict[str, tuple[int, int]]:
        """Each speaker's first row, and their number of rows."""
        speakers = self.tables["disclosures"]["speaker"].combine_chunks()
        codes, starts, counts = np.unique(speakers.indices.to_numpy(), return_index=True, return_counts=True)
        spans = zip(starts.tolist(), counts.tolist(), strict=True)
        return dict(zip(speakers.dictionary.take(codes).to_pylist(), spans, strict=True))

    @cached_property
    def _precedents(self) -> Precedents:
        rows = self.rows_where("split", "train")
        verdicts = self.messages.select(["speaker", "verdict", "timestamp"]).take(rows)
        posts, post_of = np.unique(self.parents[rows], return_inverse=True)
        situations = self.messages["text"].take(posts).to_pylist()  # each held once, however many judged it
        return Precedents(
            verdicts["speaker"].to_pylist(),
            [situations[post] for post in post_of],
            verdicts["verdict"].to_pylist(),
            verdicts["timestamp"].to_numpy(),
        )
