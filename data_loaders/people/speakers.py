"""The speakers file: what users know about each person."""

import json

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.rows import Table, cell_text, optional_text, read_rows, without_decimals
from hetermpc.data_loaders.io.sheets import unguarded
from hetermpc.data_loaders.personas import Persona, normalize_value, overlay, parse_persona
from hetermpc.data_loaders.records import Disclosure, Speaker

_SPELLINGS = {"behaviour": "behavior"}
LABEL_COLUMNS = ("model_behavior", "model_confidence", "labelled_by")  # `annotate` writes these beside its labels


def read_speakers(table: Table) -> dict[str, Speaker]:
    """Every column but `speaker`, `persona`, `disclosures` and `LABEL_COLUMNS` is a persona attribute."""
    speakers: dict[str, Speaker] = {}
    for place, row in read_rows(table, [("speaker",)]):
        name = cell_text(row.pop("speaker"))
        name = unguarded(name) if "labelled_by" in row else name
        if not name:
            raise InputError(f"{place}: speaker is empty. Fill it in, or remove the row.")
        disclosures = _disclosures(row.pop("disclosures", None), place)
        stated = parse_persona(optional_text(row.pop("persona", None)))
        values = {
            _SPELLINGS.get(key, key): normalize_value(without_decimals(optional_text(cell)))
            for key, cell in row.items()
            if key not in LABEL_COLUMNS
        }
        attributes = {key: value for key, value in values.items() if value}
        speaker = Speaker(overlay(stated, Persona.of(attributes) if attributes else None), disclosures)
        if speakers.setdefault(name, speaker) != speaker:
            raise InputError(f"{place}: speaker {name!r} already has a different row. Keep one of them.")
    return speakers


def _disclosures(cell: object, place: str) -> list[Disclosure]:
    """A list; in a CSV cell, a JSON list or one sentence a line."""
    if not isinstance(cell, list | tuple):
        text = optional_text(cell)
        try:
            cell = json.loads(text) if text.startswith("[") else text.splitlines()
        except json.JSONDecodeError:
            raise InputError(
                f'{place}: disclosures is not a JSON list. Write ["First.", "Second."], or one sentence a line.'
            ) from None
    return [Disclosure(text) for text in map(cell_text, cell) if text]
