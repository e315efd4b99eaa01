"""The ways in which a probe makes one thing about an example wrong."""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace

from hetermpc.graphs.examples import Example

_TRIES = 50  # at finding another speaker who differs


def _persona_of(example: Example) -> object:
    return example.response.persona


def _past_of(example: Example) -> tuple[object, ...]:
    return (*example.disclosures, *example.history, *example.judgements)


def _identity_of(example: Example) -> tuple[object, ...]:
    """All that a model can know of a person. In the perspective task that includes their name, for `user-id`."""
    name = example.response.speaker if example.verdict else None
    return tuple(filter(None, (example.response.persona, *_past_of(example), name)))


class WrongInputs:
    """Each public method is one probe. It returns None for an example that offers nothing to make wrong."""

    def __init__(self, examples: Sequence[Example], rng: random.Random) -> None:
        self.examples = examples
        self.rng = rng
        self.stand_ins: dict[tuple[str, str], Example | None] = {}  # by conversation and speaker

    def _someone_else(self, example: Example, trait_of: Callable[[Example], object]) -> Example | None:
        """Another speaker who has the trait and differs in it; the same one throughout a conversation."""
        speaker, trait = example.response.speaker, trait_of(example)
        if not trait:
            return None
        key = (example.conversation_id, speaker)
        if key not in self.stand_ins:
            candidates = (self.rng.choice(self.examples) for _ in range(_TRIES))
            differing = (other for other in candidates if trait_of(other) and trait_of(other) != trait)
            self.stand_ins[key] = next((other for other in differing if other.response.speaker != speaker), None)
        return self.stand_ins[key]

    def persona(self, example: Example) -> Example | None:
        """Another speaker's persona."""
        other = self._someone_else(example, _persona_of)
        return other and example.with_persona(example.response.speaker, other.response.persona)

    def history(self, example: Example) -> Example | None:
        """Another speaker's disclosures, history and earlier judgements."""
        other = self._someone_else(example, _past_of)
        return other and _with_past_of(other, example)

    def author(self, example: Example) -> Example | None:
        """Another speaker's persona and past, and in the perspective task their name."""
        other = self._someone_else(example, _identity_of)
        if other is None:
            return None
        changed = _with_past_of(other, example.with_persona(example.response.speaker, other.response.persona))
        if example.verdict:
            changed = replace(changed, response=replace(changed.response, speaker=other.response.speaker))
        return changed

    def parent(self, example: Example) -> Example | None:
        """Another message is answered. The addressee follows, if it was the parent's speaker, as it would in data."""
        response = example.response
        others = [turn for turn in example.context if turn.row != response.parent]
        if not others:
            return None
        turn = self.rng.choice(others)
        if response.addressee == example.parent.speaker:
            response = replace(response, addressee=turn.speaker, addressee_persona=turn.persona)
        return replace(example, response=replace(response, parent=turn.row))

    def addressee(self, example: Example) -> Example | None:
        """Another person of the context is addressed, and the parent stays."""
        response = example.response
        personas = {turn.speaker: turn.persona for turn in example.context}
        others = [name for name in personas if name not in (response.speaker, response.addressee)]
        if not others:
            return None
        name = self.rng.choice(others)
        return replace(example, response=replace(response, addressee=name, addressee_persona=personas[name]))


def _with_past_of(other: Example, example: Example) -> Example:
    return example.with_past(other.disclosures, other.history, other.judgements)
