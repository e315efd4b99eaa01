"""An example: one response, and the window of messages that came before it."""

from dataclasses import dataclass, replace

import numpy as np

from hetermpc.data_loaders.personas import Persona, overlay

NO_PARENT = -1
_SHOWN_CHARACTERS = 160  # of a judgement's situation: about a long title


@dataclass(frozen=True, slots=True)
class Turn:
    """A message, as an example holds it."""

    row: int  # in the store
    parent: int  # a row, or NO_PARENT
    id: str
    speaker: str
    addressee: str | None
    persona: Persona | None
    addressee_persona: Persona | None
    text: str
    inferred: bool = False  # the link to its parent


@dataclass(frozen=True, slots=True)
class Judgement:
    """A verdict that an author gave on another situation."""

    situation: str
    label: str

    def shown(self) -> str:
        """As a model reads it. The label comes first, so that cutting the text never loses it."""
        return f"{self.label}: {' '.join(self.situation[:_SHOWN_CHARACTERS].split())}"


@dataclass(frozen=True, slots=True)
class Example:
    """A response to predict, and all that a model may read for it."""

    conversation_id: str
    context: tuple[Turn, ...]  # in speaking order; always holds the response's parent
    response: Turn  # its text is empty: inputs are built from turns, so the gold text cannot reach them
    reference: str  # the gold text
    disclosures: tuple[str, ...] = ()  # of the response's speaker, best first
    verdict: str | None = None  # the gold one, in the perspective task
    history: tuple[str, ...] = ()  # what the speaker said before, in other conversations, best first
    # The examples before it in its stretch of the thread, which a causal model reads in one pass with it.
    earlier: tuple["Example", ...] = ()
    judgements: tuple[Judgement, ...] = ()  # the author's earlier verdicts, most similar situation first
    labels: tuple[str, ...] = ()  # the verdicts to choose from, in the perspective task

    @property
    def auxiliary(self) -> tuple[str, ...]:
        """The author's judgements and then their disclosures, for the variants that read both as text."""
        return (*(judgement.shown() for judgement in self.judgements), *self.disclosures)

    @property
    def turns(self) -> tuple[Turn, ...]:
        return (*self.context, self.response)

    @property
    def parent(self) -> Turn:
        return next(turn for turn in self.context if turn.row == self.response.parent)

    def swap_persona(self, change: Persona, of_addressee: bool = False) -> "Example":
        """The same example, as if its speaker or its addressee had had these attributes all along."""
        person = self.response.addressee if of_addressee else self.response.speaker
        persona = overlay(self.response.addressee_persona if of_addressee else self.response.persona, change)
        return self.with_persona(person, persona)

    def with_persona(self, person: str | None, persona: Persona | None) -> "Example":
        """The same example, as if this person had had this persona all along."""
        turns = [
            replace(
                turn,
                persona=persona if turn.speaker == person else turn.persona,
                addressee_persona=persona if turn.addressee == person else turn.addressee_persona,
            )
            for turn in self.turns
        ]
        earlier = tuple(example.with_persona(person, persona) for example in self.earlier)
        return replace(self, context=tuple(turns[:-1]), response=turns[-1], earlier=earlier)

    def with_past(
        self, disclosures: tuple[str, ...], history: tuple[str, ...], judgements: tuple[Judgement, ...] | None = None
    ) -> "Example":
        """The same example, as if its speaker had had this past all along. Without `judgements`, theirs stay."""
        judgements = self.judgements if judgements is None else judgements
        earlier = tuple(
            replace(example, disclosures=disclosures, history=history)
            if example.response.speaker == self.response.speaker
            else example
            for example in self.earlier
        )
        return replace(self, disclosures=disclosures, history=history, judgements=judgements, earlier=earlier)

    def without_context(self) -> "Example":
        """Anyone's reply to an empty message: what a model says then is what it would say anywhere."""
        parent = Turn(0, NO_PARENT, "", "addressee", None, None, None, "")
        response = Turn(1, 0, self.response.id, "speaker", "addressee", None, None, "")
        return Example(self.conversation_id, (parent,), response, "", labels=self.labels)


def recent_count(size: int) -> int:
    """How many of the latest messages every window of this size holds, whatever the response answers."""
    return size - max(1, size // 2)


def window(row: int, first_row: int, parents: np.ndarray, size: int) -> list[int]:
    """The context of the message at `row`: its parent, further ancestors up to half of `size`, then the latest."""
    chosen: set[int] = set()
    ancestor = int(parents[row])
    while ancestor != NO_PARENT and len(chosen) < max(1, size // 2):
        chosen.add(ancestor)
        ancestor = int(parents[ancestor])
    recent = row - 1
    while recent >= first_row and len(chosen) < size:
        chosen.add(recent)
        recent -= 1
    return sorted(chosen)
