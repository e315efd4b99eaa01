"""Personas: attributes such as `white male liberal expressor`, free text, or both."""

import json
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.listing import first_few

Vocabulary = Mapping[str, Collection[str]]  # attribute -> its values

BEHAVIORS = {
    "avoider": "I am careful about sharing feelings, and mostly post what is positive, unifying or productive.",
    "expressor": "I share my feelings openly on social media, and think that spreading them is good in itself.",
    "spectator": "I prefer to watch emotional conversations unfold, and seldom share my own feelings.",
    "suppressor": "I push back on emotional posts, and try to bring the discussion back to the facts.",
}
# In the order of PersonaHeterMPC's laconic form.
STANDARD_VOCABULARY: Vocabulary = {
    "race": ("white", "non-white", "black", "asian", "hispanic", "latino", "indigenous", "multiracial"),
    "gender": ("female", "male", "non-binary", "other"),
    "leaning": ("conservative", "independent", "liberal", "moderate"),
    "behavior": tuple(BEHAVIORS),
}
_RANK = {name: rank for rank, name in enumerate(STANDARD_VOCABULARY)}


@dataclass(frozen=True, slots=True)
class Persona:
    """What is known of a person.

    Args:
        attributes: (name, value) pairs in laconic order. `Persona.of` puts them so.
        text: A description in free words.

    Example:
        >>> Persona.of({"behavior": "avoider", "leaning": "liberal"}, "I row.").laconic()
        'liberal avoider I row.'
    """

    attributes: tuple[tuple[str, str], ...] = ()
    text: str = ""

    @classmethod
    def of(cls, attributes: Mapping[str, str], text: str = "") -> "Persona":
        """From attributes in any order."""
        ordered = sorted(attributes.items(), key=lambda item: (_RANK.get(item[0], len(_RANK)), item[0]))
        return cls(tuple(ordered), text)

    def laconic(self) -> str:
        """The values alone, and then the free text."""
        return " ".join([value for _, value in self.attributes] + [self.text]).strip()

    def descriptive(self) -> str:
        """PersonaHeterMPC's template, `I am a [race] [gender] with a [leaning] ideology. [behaviour].`"""
        values = dict(self.attributes)
        race, gender, leaning, behavior = (values.pop(name, "") for name in STANDARD_VOCABULARY)
        sentences = []
        if race or gender or leaning:
            ideology = f" with {_with_article(leaning)} ideology" if leaning else ""
            who = " ".join(filter(None, [race, gender or "person"]))
            sentences.append(f"I am {_with_article(who)}{ideology}.")
        if behavior:
            sentences.append(BEHAVIORS.get(behavior, f"My behavior is {behavior}."))
        sentences += [f"My {name.replace('_', ' ')} is {value}." for name, value in values.items()]
        return " ".join([*sentences, self.text]).strip()

    def to_json(self) -> str:
        """As a store keeps it."""
        return json.dumps({"attributes": dict(self.attributes), "text": self.text}, ensure_ascii=False)

    @staticmethod
    @lru_cache(maxsize=4096)
    def from_json(content: str) -> "Persona":
        """The inverse of `to_json`."""
        return Persona.of(**json.loads(content))


def _with_article(phrase: str) -> str:
    return f"{'an' if phrase[0] in 'aeiou' else 'a'} {phrase}"


def overlay(base: Persona | None, change: Persona | None) -> Persona | None:
    """`base`, with whatever `change` states replaced."""
    if base is None or change is None:
        return change or base
    return Persona.of(dict(base.attributes) | dict(change.attributes), change.text or base.text)


def normalize_value(value: str) -> str:
    """The spelling in which attribute values are compared and kept."""
    value = " ".join(unicodedata.normalize("NFKC", value).lower().split()).rstrip(".")
    return value[:-1] if value.endswith("s") and value[:-1] in BEHAVIORS else value  # PersonaHeterMPC also uses plurals


def vocabulary_of(personas: Iterable[Persona | None], *others: Vocabulary) -> dict[str, list[str]]:
    """Each attribute's values in these personas and in other vocabularies, sorted."""
    values: dict[str, set[str]] = {}
    for other in others:
        for name, known in other.items():
            values.setdefault(name, set()).update(known)
    for persona in personas:
        for name, value in persona.attributes if persona else ():
            values.setdefault(name, set()).add(value)
    return {name: sorted(known) for name, known in values.items()}


def match_attributes(text: str, vocabulary: Vocabulary) -> tuple[list[tuple[str, str]], list[str]]:
    """The (attribute, value) pairs that `text` names, as `value` or `attribute=value`, and its other words."""
    words = [normalize_value(word) for word in re.findall(r"[^\s,;=]+=?", " ".join(text.split()).replace(" =", "="))]
    longest = max((len(value.split()) for values in vocabulary.values() for value in values), default=1)
    pairs, unknown = [], []
    position = 0
    while position < len(words):
        named = words[position].endswith("=") and words[position][:-1] in vocabulary
        candidates = [words[position][:-1]] if named else list(vocabulary)
        start = position + named
        for end in range(min(start + longest, len(words)), start, -1):
            value = " ".join(words[start:end])
            owners = [name for name in candidates if value in vocabulary[name]]
            if len(owners) > 1 and len(words) <= longest * len(vocabulary):
                attributes = first_few(owners, separator=" and " if len(owners) == 2 else ", ")
                raise InputError(f"{value!r} is a value of {attributes}. Write it as {owners[0]}={value}.")
            if owners:
                pairs.append((owners[0], value))
                position = end
                break
        else:
            unknown.append("".join(words[position : start + 1]))
            position = start + 1
    return pairs, unknown


def parse_persona(text: str, vocabulary: Vocabulary = STANDARD_VOCABULARY) -> Persona | None:
    """Read a persona as a user wrote it.

    Args:
        text: Attribute values, such as `liberal expressor`, or a description.
        vocabulary: The known values of each attribute.

    Returns:
        A laconic persona if every word is a value of a different attribute, else free text. None for no words.

    Example:
        >>> parse_persona("liberal expressor").attributes
        (('leaning', 'liberal'), ('behavior', 'expressor'))
    """
    words = [normalize_value(word) for word in text.split()]
    if not words:
        return None
    # PersonaHeterMPC's four-word form may hold a value that no list here foresees.
    if len(words) == len(STANDARD_VOCABULARY):
        in_place = dict(zip(STANDARD_VOCABULARY, words, strict=True))
        known = sum(value in STANDARD_VOCABULARY[name] for name, value in in_place.items())
        if known >= 3 and in_place["behavior"] in BEHAVIORS:
            return Persona.of(in_place)
    pairs, unknown = match_attributes(text, vocabulary)
    if unknown or not pairs or len(dict(pairs)) < len(pairs):
        return Persona(text=" ".join(text.split()))
    return Persona.of(dict(pairs))
