"""Vectors of people and messages, from the model's own backbone."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike
from hetermpc.data_loaders.io.sheets import guarded
from hetermpc.data_loaders.io.writing import check_output, replacing
from hetermpc.graphs.batching import cut
from hetermpc.graphs.people import rows_by_speaker, spread_texts
from hetermpc.graphs.split import Split
from hetermpc.inference.predictor import SCORING_BATCH, Predictor
from hetermpc.runtime.progress import progress
from hetermpc.settings.asking import EMBEDDED_KINDS

if TYPE_CHECKING:
    import pandas as pd

# What tells an earlier table of vectors from a user's own file. Parquet's schema is not at its start.
_MARKS = {".csv": [",d0,d1,"], ".parquet": []}
_MESSAGES_A_SPEAKER = 200


class VectorPredictor(Predictor):
    def embed(
        self, kind: str = "speaker", split: Split | str | None = None, *, out: PathLike | None = None
    ) -> "pd.DataFrame":
        """Vectors of the store's people or messages, for clustering, plotting or regression.

        A message's vector is the mean of the trained backbone's states over its text, read alone. A person's is the
        mean over up to 200 of their messages, evenly spaced.

        Args:
            kind: `"speaker"` or `"utterance"`.
            split: Use only the responses of this split, or of the split with this name. By default, every message.
            out: A `.csv` or `.parquet` file to write.

        Returns:
            A row for each person, with `speaker` and their number of `messages`; or for each message, with
            `conversation_id`, `id` and `speaker`. The vector is in the columns `d0`, `d1` and so on.

        Example:
            >>> people = model.embed("speaker")
            >>> people.filter(regex=r"^d\\d").to_numpy()
        """
        import pandas as pd  # slow to import, and only needed here

        if kind not in EMBEDDED_KINDS:
            raise InputError(f"kind is {kind!r}. It must be {' or '.join(EMBEDDED_KINDS)}.")
        path = None if out is None else _checked_output(out)
        responses = None if split is None else self.split(split).require_examples()
        store = self.graphs if responses is None else responses.store
        rows = np.arange(len(store.messages)) if responses is None else responses.rows

        if kind == "utterance":
            messages = store.messages.take(rows)
            labels = {name: messages[name].to_pylist() for name in ("conversation_id", "id", "speaker")}
            groups = [[text] for text in messages["text"].to_pylist()]
        else:
            by_speaker = rows_by_speaker(store, rows)
            labels = {"speaker": list(by_speaker), "messages": [len(own) for own in by_speaker.values()]}
            groups = [spread_texts(store, own, _MESSAGES_A_SPEAKER) for own in by_speaker.values()]
        if not groups:
            raise InputError("No message has a named speaker. Use --kind utterance.")
        table = pd.DataFrame(labels).join(pd.DataFrame(self._mean_vectors(groups)).add_prefix("d"))

        if path:
            with replacing(path) as scratch:
                if path.suffix.lower() == ".parquet":
                    table.to_parquet(scratch, index=False)
                else:
                    safe = {name: table[name].map(guarded) for name in labels if name != "messages"}
                    table.assign(**safe).to_csv(scratch, index=False, encoding="utf-8-sig")
        return table

    def _mean_vectors(self, groups: Sequence[Sequence[str]]) -> np.ndarray:
        """[groups, D] the mean over each group's texts."""
        sizes = np.array([len(group) for group in groups])
        texts = [text for group in groups for text in group]
        owners = np.repeat(np.arange(len(groups)), sizes)
        shortest_first = np.argsort([len(text) for text in texts], kind="stable")
        sums = None
        with self.inference(), progress("Embedding") as report:
            for number, indices in enumerate(cut(shortest_first, SCORING_BATCH)):
                report(number * SCORING_BATCH / len(texts), f"{number * SCORING_BATCH} of {len(texts)} messages")
                try:
                    vectors = self.network.embed([texts[index] for index in indices], self.hardware)
                except NotImplementedError:
                    raise InputError(f"The {self.config.variant} variant gives no vectors. Use another run.") from None
                if sums is None:
                    sums = np.zeros((len(groups), vectors.shape[1]), np.float32)
                np.add.at(sums, owners[indices], vectors.float().cpu().numpy())
        assert sums is not None
        return sums / sizes[:, None].astype(np.float32)


def _checked_output(out: PathLike) -> Path:
    suffix = Path(out).suffix.lower()
    if suffix not in _MARKS:
        raise InputError(f"{out}: vectors are written as .csv or .parquet. Choose one of those.")
    path = check_output(out, [suffix], marks=_MARKS[suffix])
    if suffix == ".parquet" and path.exists() and "d0" not in _parquet_columns(path):
        raise InputError(f"{path} exists, and holds no vectors. Choose a new name, or delete it first.")
    return path


def _parquet_columns(path: Path) -> list[str]:
    try:
        return pq.read_schema(path).names
    except pa.ArrowInvalid:
        return []
