"""How a setting is declared and checked."""

import difflib
import inspect
import math
from collections.abc import Collection, Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any, Self, get_args

from hetermpc.data_loaders.errors import InputError

TASKS = ("reply", "perspective")


def setting(default: Any, help: str, *, choices: Collection[str] = (), least: float = 0, most: float = math.inf) -> Any:
    """Declare a field of `Settings`, with its help and the values that it takes."""
    return field(default=default, metadata={"help": help, "choices": choices, "least": least, "most": most})


def value_type(option: Field[Any]) -> Any:
    """`int` for both `int` and `int | None`."""
    return (get_args(option.type) or (option.type,))[0]


@dataclass(frozen=True)
class Settings:
    """A group of settings."""

    @classmethod
    def names(cls) -> set[str]:
        """The names of the group's settings."""
        return {option.name for option in fields(cls)}

    @classmethod
    def help_text(cls) -> str:
        """A line for each setting that this class declares, with its default and its help."""
        declared = [option for option in fields(cls) if option.name in inspect.get_annotations(cls)]
        lines = [f"    {option.name}={option.default!r}: {option.metadata['help']}" for option in declared]
        return "\n".join([cls.__doc__ or "", *lines])

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """The settings with these values, checked, and defaults for the rest."""
        return cls(**cls.checked(values))

    @classmethod
    def checked(cls, values: Mapping[str, Any], place: str = "") -> dict[str, Any]:
        """`values`, each checked and converted to its type. `place` opens any error message."""
        known = {option.name: option for option in fields(cls)}
        for name in values.keys() - known.keys():
            close = difflib.get_close_matches(name, known, 1) or known
            raise InputError(f"{place}Unknown setting {name!r}. Did you mean {', '.join(close)}?")
        return {name: _checked(known[name], value, place) for name, value in values.items()}


def _checked(option: Field[Any], value: Any, place: str) -> Any:
    kind, rules = value_type(option), option.metadata
    if value is None and get_args(option.type):
        return None
    try:
        converted = kind(value)  # YAML reads 1e-4 as text
    except (TypeError, ValueError, OverflowError):
        converted = None
    if kind is bool:
        wanted, valid = "true or false", isinstance(value, bool)
    elif kind is str:
        wanted = f"one of {', '.join(rules['choices'])}" if rules["choices"] else "a name"
        valid = value in rules["choices"] if rules["choices"] else bool(value)
    else:
        limit = f"from {rules['least']} to {rules['most']}" if rules["most"] < math.inf else f"from {rules['least']} up"
        wanted = f"a {'whole ' if kind is int else ''}number {limit}"
        valid = converted is not None and converted == float(value) and rules["least"] <= converted <= rules["most"]
        valid = valid and math.isfinite(converted)
    if not valid:
        raise InputError(f"{place}{option.name} is {value!r}. It must be {wanted}.")
    return converted
