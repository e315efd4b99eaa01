"""What each message and node is to a response. The decoder's attention is biased by these roles.

Keys and values are shared between responses, so this is where a response learns which message it answers.
"""

from bisect import bisect_left
from typing import Any

from hetermpc.graphs.examples import Example, Turn
from hetermpc.graphs.schema import DISCLOSURE, INTERLOCUTOR, PERSONA, UTTERANCE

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
}
_INDEX = {role: index for index, role in enumerate(STARTING_BIAS)}
Roles = tuple[int, int, int]


def _roles(first: str, second: str = "none", third: str = "none") -> Roles:
    return _INDEX[first], _INDEX[second], _INDEX[third]


NO_ROLES, HISTORY_ROLES = _roles("none"), _roles("history")


def _place(example: Example, turn: Turn) -> str:
    if turn.row == example.response.parent:
        return "parent"
    if turn.row == example.parent.parent:
        return "grandparent"
    return "sibling" if turn.parent == example.response.parent else "elsewhere"


def _person(example: Example, name: str) -> str:
    return (
        "speaker"
        if name == example.response.speaker
        else "addressee"
        if name == example.response.addressee
        else "other"
    )


def text_roles(example: Example, turn: Turn) -> Roles:
    age = bisect_left(_AGES, example.response.row - turn.row)
    return _roles(f"text: {_place(example, turn)}", f"text by {_person(example, turn.speaker)}", f"age {age}")


def node_roles(example: Example, kind: str, content: Any) -> Roles:
    response = example.response
    if kind == UTTERANCE:
        return _roles("response" if content is response else f"{kind}: {_place(example, content)}")
    if kind == INTERLOCUTOR:
        return _roles(f"{kind}: {_person(example, content)}")
    if kind == PERSONA:
        holders = {"speaker": response.persona, "addressee": response.addressee_persona}
        return _roles(
            *[f"{kind}: {person}" for person, held in holders.items() if held == content] or [f"{kind}: other"]
        )
    return _roles(kind)
