"""The examples of one split, as records or as DGL graphs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.personas import Persona
from hetermpc.data_loaders.records import DEFAULT_CONTEXT, DEFAULT_DISCLOSURES, DEFAULT_JUDGEMENTS
from hetermpc.graphs.examples import Example, Turn, window
from hetermpc.graphs.frames import examples_frame
from hetermpc.graphs.tables import StoreTables

if TYPE_CHECKING:
    from networkx import MultiDiGraph
    from pandas import DataFrame

    from hetermpc.graphs.dgl_import import DGLGraph


@dataclass(frozen=True, eq=False)
class Split:
    """`split[i]` is the graph of one response; `split[:100]` is a smaller split."""

    store: StoreTables
    name: str
    rows: np.ndarray  # the responses' rows in the store, ascending

    def __len__(self) -> int:
        return len(self.rows)

    @overload
    def __getitem__(self, index: slice) -> "Split": ...
    @overload
    def __getitem__(self, index: int) -> "DGLGraph": ...
    def __getitem__(self, index: int | slice) -> "Split | DGLGraph":
        if isinstance(index, slice):
            return replace(self, rows=self.rows[index])
        from hetermpc.graphs.build import build_graph  # loads torch, which building a store does without

        return build_graph(self.examples([index])).graph

    def __iter__(self) -> Iterator["DGLGraph"]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"Split({self.name}, {len(self)} examples)"

    def require_examples(self) -> "Split":
        """The split itself, or an error that says which splits have examples."""
        if not len(self):
            counts = ", ".join(f"{name} {count}" for name, count in self.store.summary["examples"].items())
            raise InputError(
                f"{self.store.path or 'The graph store'}: no examples in {self.name} (it has {counts}). "
                "Choose another split, or build it with more conversations."
            )
        return self

    def windows(self, indices: Iterable[int], context: int) -> list[list[int]]:
        """For each example, the rows of its context and then its own."""
        parents, first_rows = self.store.parents, self.store.first_rows
        context = 1 if self.store.task == "perspective" else context  # the situation, and never another's verdict
        rows = [int(self.rows[index]) for index in indices]
        return [[*window(row, int(first_rows[row]), parents, context), row] for row in rows]

    def examples(
        self,
        indices: Sequence[int] | None = None,
        context: int = DEFAULT_CONTEXT,
        disclosures: int = DEFAULT_DISCLOSURES,
        history: int = 0,
        judgements: int = DEFAULT_JUDGEMENTS,
        history_choice: str = "relevant",
    ) -> list[Example]:
        """The examples as records, with their texts.

        Args:
            indices: Which examples, by their place in the split. All of them by default.
            context: The most earlier messages that each holds.
            disclosures: The most auxiliary texts of its speaker.
            history: The most messages of its speaker from other conversations.
            judgements: The most earlier verdicts of its author, in the perspective task.
            history_choice: How history is chosen: `relevant`, `latest` or `latest-with-repeats`.

        Returns:
            One `Example` for each index.

        Example:
            >>> graphs["test"].examples([0])[0].parent.text
        """
        store = self.store
        windows = self.windows(range(len(self)) if indices is None else indices, context)
        rows = sorted({row for window_rows in windows for row in window_rows})
        records = dict(zip(rows, store.messages.take(np.array(rows, dtype=int)).to_pylist(), strict=True))
        turns = {row: _turn(row, record) for row, record in records.items()}
        examples = []
        for *before, row in windows:
            record = records[row]
            speaker, time, parent_text = record["speaker"], record["timestamp"], turns[record["parent"]].text
            # Each verdict stands alone, right after its situation, however many were posted before it.
            place = before[-1] + 1 if store.task == "perspective" else row
            examples.append(
                Example(
                    conversation_id=record["conversation_id"],
                    context=tuple(turns[earlier] for earlier in before),
                    response=replace(turns[row], text="", row=place),
                    reference=record["text"],
                    disclosures=store.disclosures(speaker, record["split"], disclosures, time),
                    verdict=record["verdict"],
                    history=store.history.before(record, history, parent_text, history_choice) if history else (),
                    judgements=store.judgements(speaker, parent_text, judgements, time),
                    labels=store.labels,
                )
            )
        return examples

    def to_networkx(self, index: int) -> "MultiDiGraph":
        """One example's graph, with its texts, speakers and personas.

        Args:
            index: The example's place in the split.

        Returns:
            The same nodes and edges as `split[index]` has.

        Example:
            >>> networkx.write_graphml(graphs["test"].to_networkx(0), "example.graphml")
        """
        from hetermpc.graphs.export import to_networkx

        return to_networkx(self.examples([index])[0])

    def to_pandas(self) -> "DataFrame":
        """The responses as a flat table, with the plain format's columns and the `parent_text` that each answers.

        Returns:
            One row for each example, in the split's order.

        Example:
            >>> graphs["test"].to_pandas()["speaker"].value_counts()
        """
        return examples_frame(self.store, self.rows)

    def column(self, name: str) -> list[Any]:
        """One field of each response.

        Args:
            name: Such as `id`, `conversation_id`, `speaker`, `text` or `verdict`.

        Returns:
            The values, in the split's order.

        Example:
            >>> graphs["test"].column("speaker")
        """
        return self.store.messages[name].take(self.rows).to_pylist()

    def personas(self) -> list[Persona]:
        """The distinct personas of this split's responses, their addressees and whoever spoke before them."""
        first_rows = self.store.first_rows
        last_response = np.full(len(first_rows), -1)  # by the first row of each conversation
        np.maximum.at(last_response, first_rows[self.rows], self.rows)
        is_read = np.arange(len(first_rows)) <= last_response[first_rows]
        table = self.store.messages.select(["persona", "addressee_persona"]).filter(is_read)
        contents = {content for column in table.columns for content in column.unique().to_pylist() if content}
        return [Persona.from_json(content) for content in sorted(contents)]


def _turn(row: int, record: dict[str, Any]) -> Turn:
    persona, addressee_persona = (
        record[name] and Persona.from_json(record[name]) for name in ("persona", "addressee_persona")
    )
    return Turn(
        row,
        record["parent"],
        record["id"],
        record["speaker"],
        record["addressee"],
        persona,
        addressee_persona,
        record["text"],
        record["inferred"],
    )
