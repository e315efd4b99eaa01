"""The personas that a model met in training."""

from collections.abc import Hashable, Iterable
from itertools import islice

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.listing import first_few
from hetermpc.data_loaders.personas import Persona, match_attributes, vocabulary_of
from hetermpc.runtime.progress import log

UNSEEN = 0  # in place of a row of the persona table: it adds nothing
_LISTED = 12  # attributes, in an error
_SENTENCE_WORDS = 3  # with this many words that are no attribute's value, a persona is free text and not a typo


class PersonaIndex:
    """Numbers each attribute value and, as in PersonaHeterMPC's lookup table, each whole combination of them."""

    def __init__(self, kinds: Iterable[dict[str, str]], has_free_text: bool) -> None:
        self.kinds = sorted({Persona.of(kind).attributes for kind in kinds if kind})
        self.has_free_text = has_free_text
        self.vocabulary = vocabulary_of(Persona(kind) for kind in self.kinds)
        values = sorted({pair for kind in self.kinds for pair in kind})
        self.value_count = len(values)
        self._rows: dict[Hashable, int] = {key: row for row, key in enumerate([*values, *self.kinds], UNSEEN + 1)}

    @classmethod
    def of(cls, personas: list[Persona]) -> "PersonaIndex":
        return cls((dict(persona.attributes) for persona in personas), any(persona.text for persona in personas))

    def to_dict(self) -> dict[str, object]:
        return {"kinds": [dict(kind) for kind in self.kinds], "has_free_text": self.has_free_text}

    def __len__(self) -> int:
        return len(self._rows) + 1

    @property
    def is_empty(self) -> bool:
        return not self.kinds and not self.has_free_text

    @property
    def row_names(self) -> list[Hashable]:
        """What each row of the persona table stands for: nothing, an (attribute, value) pair, or a tuple of them."""
        return [None, *self._rows]

    def rows(self, persona: Persona) -> list[int]:
        """The table rows that add up to this persona. What was not seen in training adds nothing."""
        return [self._rows.get(key, UNSEEN) for key in (*persona.attributes, persona.attributes)]

    def parse(self, text: str) -> Persona:
        """Read what a user typed: known values, such as `liberal spectator` or `gender=female`, or free text."""
        pairs, unknown = match_attributes(text, self.vocabulary)
        if pairs and not unknown:
            if len(dict(pairs)) < len(pairs):
                raise InputError(f"{text!r} gives one attribute two values. Ask for them one at a time.")
            return Persona.of(dict(pairs))
        if len(unknown) >= _SENTENCE_WORDS or (unknown and not self.vocabulary):
            if not self.has_free_text:
                log.warning("This model met no free-text personas in training, so it may make little of %r.", text)
            return Persona(text=" ".join(text.split()))
        known = "; ".join(f"{name}: {first_few(values)}" for name, values in islice(self.vocabulary.items(), _LISTED))
        if len(self.vocabulary) > _LISTED:
            known += f"; and {len(self.vocabulary) - _LISTED:,} more attributes"
        raise InputError(f"Unknown persona value {' '.join(unknown)!r}. This model knows {known or 'free text only'}.")
