"""The people of a store, as they were at a given moment: their persona, disclosures and history."""

import difflib
import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.listing import first_few
from hetermpc.data_loaders.personas import Persona
from hetermpc.data_loaders.perspective.verdicts import is_stand_in
from hetermpc.graphs.examples import Example
from hetermpc.graphs.store import GraphStore
from hetermpc.graphs.tables import StoreTables
from hetermpc.graphs.typed import Thread

_NOT_STORED = -2  # in place of a conversation's first row
_TELLING_CHARACTERS = 20  # a shorter text may recur by chance


@dataclass(frozen=True)
class Moment:
    """Where a response stands among a store's messages. Nothing from its conversation, or from later, is its past."""

    timestamp: float | None = math.inf  # None is undated, and has no history
    split: str = "train"
    first_row: int = _NOT_STORED


def rows_by_speaker(store: StoreTables, rows: np.ndarray) -> dict[str, list[int]]:
    """These rows by their speaker, the most active first. Deleted accounts are nobody."""
    by_speaker: dict[str, list[int]] = {}
    for row, name in zip(rows.tolist(), store.messages["speaker"].take(rows).to_pylist(), strict=True):
        if not is_stand_in(name):
            by_speaker.setdefault(name, []).append(row)
    return dict(sorted(by_speaker.items(), key=lambda item: (-len(item[1]), item[0])))


def spread_texts(store: StoreTables, rows: list[int], count: int) -> list[str]:
    """At most `count` texts, evenly spaced over these rows."""
    chosen = np.unique(np.linspace(0, len(rows) - 1, count).round().astype(int))
    return store.messages["text"].take(np.array(rows)[chosen]).to_pylist()


@dataclass(frozen=True)
class People:
    """A store's speakers, for a model that reads at most this many disclosures and earlier messages of each."""

    store: GraphStore
    max_disclosures: int
    max_history: int
    history_choice: str

    def require(self, name: str) -> None:
        """Only the store's own speakers can be asked for: never one who opted out, nor by a name that it hides."""
        if len(self.store.rows_where("speaker", name)) and not is_stand_in(name):
            return
        speakers = list(rows_by_speaker(self.store, np.arange(len(self.store.messages))))
        problem = f"{self.store.path or 'The graph store'}: no speaker {name!r}."
        if self.store.manifest.get("settings", {}).get("pseudonymize"):
            raise InputError(f"{problem} It is pseudonymised, so ask for a pseudonym: {first_few(speakers)}.")
        if matches := _near_matches(name, speakers):
            raise InputError(f"{problem} Did you mean {first_few(matches, 5)}?")
        raise InputError(f"{problem} The most active are {first_few(speakers)}.")

    def moment_of(self, row: int) -> Moment:
        (record,) = self.store.messages.slice(row, 1).to_pylist()
        return Moment(record["timestamp"], record["conversation_split"] or "train", record["first_row"])

    def moment_after(self, thread: Thread) -> Moment:
        """The moment of a thread's last message.

        A typed thread may be a copy of a stored one, whose later messages would give the real reply away. It is
        recognised by its texts.
        """
        if thread.store is self.store:
            return self.moment_of(thread.first_row + len(thread.messages) - 1)
        texts = thread.without_names([message.text for message in thread.messages])
        stored_texts = self.store.messages["text"]
        rows = np.flatnonzero(pc.is_in(stored_texts, pa.array(texts, stored_texts.type)).to_numpy())
        is_telling = pc.utf8_length(stored_texts.take(rows)).to_numpy() >= _TELLING_CHARACTERS
        rows = rows[is_telling | np.isin(rows, self.store.rows_where("conversation_id", thread.id))]
        if len(rows):
            first_rows = self.store.first_rows[rows]
            ((first_row, _),) = Counter(first_rows.tolist()).most_common(1)
            return self.moment_of(int(rows[first_rows == first_row][-1]))
        times = [message.timestamp for message in thread.messages if message.timestamp is not None]
        return Moment(max(times, default=math.inf))

    def persona(self, name: str, moment: Moment) -> Persona | None:
        """That of the person's latest message up to the moment, or else of their first."""
        rows = self.store.rows_where("speaker", name)
        times = self.store.messages["timestamp"].take(rows).to_numpy()
        order = np.argsort(times, kind="stable")
        earlier = order if moment.timestamp is None else order[~(times[order] > moment.timestamp)]  # NaN is undated
        row = rows[earlier[-1] if len(earlier) else order[0]]
        content = self.store.messages["persona"][row].as_py()
        return content and Persona.from_json(content)

    def with_pasts(self, example: Example, cast: Mapping[str, str], moment: Moment) -> Example:
        """The example, with disclosures and history from the store in each reply of the cast.

        `cast` maps speakers of the example to the stored people whose past they get. As in training, someone keeps
        the history that was chosen for their first reply.
        """
        pasts: dict[str, dict[str, Any]] = {}
        replies = []
        for reply in (*example.earlier, example):
            speaker = reply.response.speaker
            if speaker in cast and speaker not in pasts:
                pasts[speaker] = self._past(cast[speaker], moment, reply.parent.text)
            replies.append(replace(reply, **pasts.get(speaker, {})))
        return replace(replies[-1], earlier=tuple(replies[:-1]))

    def _past(self, name: str, moment: Moment, topic: str) -> dict[str, tuple[str, ...]]:
        past = {"disclosures": self.store.disclosures(name, moment.split, self.max_disclosures, moment.timestamp)}
        if self.max_history:
            response = asdict(moment) | {"speaker": name}
            past["history"] = self.store.history.before(response, self.max_history, topic, self.history_choice)
        return past

    def as_speaker(self, example: Example, name: str, moment: Moment) -> Example:
        """The example with this person as its speaker.

        Someone who has spoken in it takes the turn as themselves. Anyone else stands in for its speaker throughout.
        """
        self.require(name)
        own_turns = [turn for reply in (*example.earlier, example) for turn in reply.context if turn.speaker == name]
        if own_turns and example.response.speaker != name:
            example = replace(example, response=replace(example.response, speaker=name, persona=own_turns[-1].persona))
        if example.response.speaker != name or example.response.persona is None:
            example = example.with_persona(example.response.speaker, self.persona(name, moment))
        return self.with_pasts(example, {example.response.speaker: name}, moment)


def _near_matches(name: str, speakers: list[str]) -> list[str]:
    """Names that hold this one, in any case, and then those that are spelled much like it."""
    wanted = name.casefold()
    by_folded = {speaker.casefold(): speaker for speaker in speakers}
    holding = [folded for folded in by_folded if wanted in folded]
    alike = difflib.get_close_matches(wanted, by_folded, 5)
    return [by_folded[folded] for folded in dict.fromkeys([*holding, *alike])]
