"""A persona as one cell of a table, written so that it reads back the same."""

import json
import re
from contextlib import suppress

from hetermpc.data_loaders.personas import STANDARD_VOCABULARY, Persona, Vocabulary, normalize_value, parse_persona

_ATTRIBUTE = re.compile(r"([^\s=;]{1,60})=([^=;]+)(?:; ?|$)")


def persona_cell(persona: Persona) -> str:
    """`liberal expressor` where that is enough, else `role=justice; free text`, else JSON."""
    named = "; ".join([*(f"{name}={value}" for name, value in persona.attributes), persona.text]).strip()
    spellings = (named,) if persona.text else (persona.laconic(), named)
    return next((cell for cell in spellings if parse_persona_cell(cell) == persona), persona.to_json())


def parse_persona_cell(cell: str, vocabulary: Vocabulary = STANDARD_VOCABULARY) -> Persona | None:
    """Any spelling that `persona_cell` writes. Attributes that are named need no vocabulary, if a `;` ends them."""
    if cell.startswith('{"attributes"'):
        with suppress(ValueError, KeyError, AttributeError, TypeError, RecursionError):
            content = json.loads(cell)
            attributes = {name: value.strip() for name, value in content["attributes"].items()}
            return Persona.of(attributes, content["text"].strip())
    attributes, position = {}, 0
    while ";" in cell and (pair := _ATTRIBUTE.match(cell, position)) and (value := normalize_value(pair[2])):
        attributes[pair[1].lower()] = value
        position = pair.end()
    return Persona.of(attributes, cell[position:].strip()) if attributes else parse_persona(cell, vocabulary)
