"""What each message and node is to a response. The decoder's attention is biased by these roles.

Keys and values are shared between responses, so this is where a response learns which message it answers.
"""

from bisect import bisect_left
from typing import Any

from hetermpc.data_loaders.personas import Persona
from hetermpc.graphs.examples import Example, Turn
from hetermpc.graphs.schema import DISCLOSURE, INTERLOCUTOR, PERSONA, UTTERANCE
from hetermpc.settings.training import TrainConfig

_AGES = (1, 2, 3, 4, 6, 8, 16)  # upper bounds, in messages; one more bucket holds the rest
_PLACES = {"parent": 2.0, "grandparent": 0.5, "sibling": 0.0, "elsewhere": 0.0}
_PEOPLE = ("speaker", "addressee", "other")

# Each role with its bias before training. Saved runs index by position: append, never reorder.
STARTING_BIAS = {
    "none": 0.0,
    **{f"text: {place}": bias for place, bias in _PLACES.items()},
    **{f"text by {person}": 0.0 for person in _PEOPLE},
    **{f"age {bucket}": -0.2 * bucket for bucket in range(len(_AGES) + 1)},
    **{f"{UTTERANCE}: {place}": bias - 1 for place, bias in _PLACES.items()},
    **{f"{INTERLOCUTOR}: {person}": -1.0 for person in _PEOPLE},
    **{f"{PERSONA}: {person}": 0.0 for person in _PEOPLE},
    "response": 0.0,
    DISCLOSURE: 0.0,
    "history": -1.0,
    "disclosure text": 0.0,
    "persona text: speaker": 0.0,
    "persona text: addressee": -1.0,
}
_INDEX = {role: index for index, role in enumerate(STARTING_BIAS)}
Roles = tuple[int, int, int]


def _roles(first: str, second: str = "none", third: str = "none") -> Roles:
    return _INDEX[first], _INDEX[second], _INDEX[third]


NO_ROLES = _roles("none")
HISTORY_ROLES = _roles("history")
DISCLOSURE_TEXT_ROLES = _roles("disclosure text")


def starting_biases(config: TrainConfig) -> list[float]:
    """Of the roles up to the last one that these settings use."""
    if config.persona_words:
        return list(STARTING_BIAS.values())
    last = "history" if config.history and config.task == "reply" else DISCLOSURE
    return list(STARTING_BIAS.values())[: _INDEX[last] + 1]


def _place(example: Example, turn: Turn) -> str:
    if turn.row == example.response.parent:
        return "parent"
    if turn.row == example.parent.parent:
        return "grandparent"
    return "sibling" if turn.parent == example.response.parent else "elsewhere"


def _person(example: Example, name: str) -> str:
    if name == example.response.speaker:
        return "speaker"
    return "addressee" if name == example.response.addressee else "other"


def _holders(example: Example, persona: Persona) -> list[str]:
    """Which of the response's speaker and addressee have this persona."""
    personas = {"speaker": example.response.persona, "addressee": example.response.addressee_persona}
    return [person for person, held in personas.items() if held == persona]


def message_roles(example: Example, turn: Turn) -> Roles:
    age = bisect_left(_AGES, example.response.row - turn.row)
    return _roles(f"text: {_place(example, turn)}", f"text by {_person(example, turn.speaker)}", f"age {age}")


def persona_text_roles(example: Example, persona: Persona) -> Roles | None:
    """None for a bystander's persona, whose words the decoder does not read."""
    holders = _holders(example, persona)
    return _roles(f"persona text: {holders[0]}") if holders else None


def node_roles(example: Example, kind: str, content: Any) -> Roles:
    if kind == UTTERANCE:
        return _roles("response" if content is example.response else f"{kind}: {_place(example, content)}")
    if kind == INTERLOCUTOR:
        return _roles(f"{kind}: {_person(example, content)}")
    if kind == PERSONA:
        holders = _holders(example, content) or ["other"]
        return _roles(*(f"{kind}: {person}" for person in holders))
    return _roles(DISCLOSURE)  # a judgement too is something that its author said elsewhere
