"""The ways in which a probe makes one thing about an example wrong."""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace

from hetermpc.graphs.examples import Example
from hetermpc.graphs.split import Split
from hetermpc.models.responder import Responder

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

    def __init__(self, network: Responder, split: Split, examples: Sequence[Example], rng: random.Random) -> None:
        """`examples` are the split's, as the network reads them."""
        self.network = network
        self.store = split.store
        self.examples = examples
        self.rng = rng
        self.records = self.store.messages.select(["speaker", "timestamp", "split"]).take(split.rows).to_pylist()
        self.first_rows = dict(zip(split.column("conversation_id"), split.column("first_row"), strict=True))
        self.stand_ins: dict[tuple[str, str], int | None] = {}  # by conversation and speaker

    def _someone_else(self, example: Example, trait_of: Callable[[Example], object]) -> int | None:
        """The index of an example by another speaker who differs in the trait; the same throughout a conversation."""
        speaker, trait = example.response.speaker, trait_of(example)
        if not trait:
            return None
        key = (example.conversation_id, speaker)
        if key not in self.stand_ins:
            self.stand_ins[key] = None
            for _ in range(_TRIES):
                index = self.rng.randrange(len(self.examples))
                other = self.examples[index]
                if other.response.speaker != speaker and trait_of(other) and trait_of(other) != trait:
                    self.stand_ins[key] = index
                    break
        return self.stand_ins[key]

    def _with_persona_of(self, other: int, example: Example) -> Example:
        return example.with_persona(example.response.speaker, self.examples[other].response.persona)

    def _with_past_of(self, other: int, example: Example) -> Example:
        """History and judgements are chosen anew for this example. Otherwise they would be off the subject too."""
        network, topic = self.network, example.parent.text
        record = self.records[other] | {"first_row": self.first_rows[example.conversation_id]}
        history: tuple[str, ...] = ()
        if network.max_history:
            history = self.store.history.before(record, network.max_history, topic, network.config.history_choice)
        judgements = self.store.judgements(record["speaker"], topic, network.max_judgements, record["timestamp"])
        return example.with_past(self.examples[other].disclosures, history, judgements)

    def persona(self, example: Example) -> Example | None:
        """Another speaker's persona."""
        other = self._someone_else(example, _persona_of)
        return None if other is None else self._with_persona_of(other, example)

    def history(self, example: Example) -> Example | None:
        """Another speaker's disclosures, history and earlier judgements."""
        other = self._someone_else(example, _past_of)
        return None if other is None else self._with_past_of(other, example)

    def author(self, example: Example) -> Example | None:
        """Another speaker's persona and past, and in the perspective task their name."""
        other = self._someone_else(example, _identity_of)
        if other is None:
            return None
        changed = self._with_past_of(other, self._with_persona_of(other, example))
        if example.verdict:
            changed = replace(changed, response=replace(changed.response, speaker=self.records[other]["speaker"]))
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
