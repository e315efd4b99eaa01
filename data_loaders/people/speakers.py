"""The speakers file: what users know about each person."""

import json
import re
from collections.abc import Collection, Iterable

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.rows import Row, Table, cell_text, optional_text, read_rows, without_decimals
from hetermpc.data_loaders.io.sheets import unguarded
from hetermpc.data_loaders.people.name_forms import Kind, forms_of
from hetermpc.data_loaders.people.quotes import words_of
from hetermpc.data_loaders.people.verbatim import EMAIL_PLACEHOLDER, PHONE_PLACEHOLDER, without_contacts
from hetermpc.data_loaders.persona_cells import parse_persona_cell
from hetermpc.data_loaders.personas import Persona, normalize_value, overlay
from hetermpc.data_loaders.reading import Reading, expecting
from hetermpc.data_loaders.records import Disclosure, Speaker

LABEL_COLUMNS = ("model_behavior", "model_confidence", "labelled_by")  # `annotate` writes these beside its labels

Cells = dict[str, str]  # a row as text, by column

_OWN_COLUMNS = ("speaker", "persona", *LABEL_COLUMNS)
_SPELLINGS = {"behaviour": "behavior"}
_PERSON = "speaker|user|author|person|participant|member|account|respondent|student|employee"
_NAME_COLUMN = re.compile(
    rf"(?:(?:{_PERSON}|slack|discord|reddit|twitter|github)_?)?"
    r"(?:(?:full|real|first|last|middle|given|family|display|screen|preferred|legal|user|nick|sur|fore)?_?name"
    r"|nick|handle|alias|login)|user|author"
)
_IDENTIFIER_COLUMN = re.compile(
    rf"(?:(?:{_PERSON}|slack|discord|reddit|twitter|prolific|worker)_?)?(?:id|uid|uuid)"
    r"|(?:\w+_)?(?:e_?mail|phone|telephone|address|url)(?:_?(?:address|number|no|\d))?"
    r"|initials|ip|ssn|dob|date_of_birth|birth_?date"
)
_FEW_ROWS = 5  # in fewer, a column's values may all differ by chance


def read_speakers(table: Table, reading: Reading | None = None) -> dict[str, Speaker]:
    """Read a speakers file. Every column is a persona attribute, but for ours and those that identify someone.

    Args:
        table: Rows with a `speaker`, and perhaps a `persona`, `disclosures` and attributes.
        reading: Is given each speaker's other names, to remove from texts.

    Returns:
        Each speaker's persona and disclosures, by name.

    Example:
        >>> people = read_speakers(Path("speakers.csv"))  # doctest: +SKIP
    """
    rows: list[tuple[str, str, Cells, list[Disclosure]]] = []
    for place, row in read_rows(table, [("speaker",)]):
        with expecting(place, "a speaker"):
            disclosures = _disclosures(row.pop("disclosures", None), place)
            name = _speaker_of(row, place)
            rows.append((place, name, {column: _text_of(cell) for column, cell in row.items()}, disclosures))
    identifiers = _identifier_columns([(name, cells) for _, name, cells, _ in rows])
    speakers: dict[str, Speaker] = {}
    for place, name, cells, disclosures in rows:
        speaker = Speaker(_persona(cells, identifiers), disclosures)
        if speakers.setdefault(name, speaker) != speaker:
            raise InputError(f"{place}: speaker {name!r} already has a different row. Keep one of them.")
        if reading is not None:
            reading.aliases.setdefault(name, set()).update(_other_names(cells, identifiers))
    if reading is not None:
        for column in identifiers:
            reading.tally.noted[f"speakers file's column {column!r} identifies people: not an attribute"] += 1
    return speakers


def _speaker_of(row: Row, place: str) -> str:
    name = cell_text(row["speaker"])
    if not name:
        raise InputError(f"{place}: speaker is empty. Fill it in, or remove the row.")
    return unguarded(name) if "labelled_by" in row else name


def _text_of(cell: object) -> str:
    return ", ".join(map(cell_text, cell)) if isinstance(cell, list | tuple) else optional_text(cell)


def _identifier_columns(rows: list[tuple[str, Cells]]) -> dict[str, bool]:
    """The columns that identify someone, by heading or by content, and whether each holds its row's own names."""
    columns: dict[str, dict[str, str]] = {}  # column -> speaker -> value
    for name, cells in rows:
        for column, value in cells.items():
            if value and column not in _OWN_COLUMNS:
                columns.setdefault(column, {})[name] = value
    speakers = {form for name, _ in rows for form, kind in forms_of(name) if kind >= Kind.HANDLE and len(form) > 2}
    identifiers = {}
    for column, values in columns.items():
        all_differ = len(set(values.values())) == len(values)
        holds_own_names = all_differ and _most(_shares_a_name(name, value) for name, value in values.items())
        holds_contacts = any(map(_is_contact, set(values.values())))
        holds_codes = column.endswith(("_id", "_name")) and all_differ and len(values) >= _FEW_ROWS
        holds_speakers = _most(value.lower() in speakers for value in values.values())  # such as `manager`
        if _NAME_COLUMN.fullmatch(column) or holds_own_names:
            identifiers[column] = True
        elif _IDENTIFIER_COLUMN.fullmatch(column) or holds_contacts or holds_codes or holds_speakers:
            identifiers[column] = False
    return identifiers


def _most(answers: Iterable[bool]) -> bool:
    listed = list(answers)
    return 2 * sum(listed) > len(listed)


def _is_contact(value: str) -> bool:
    return without_contacts(value) in (EMAIL_PLACEHOLDER, PHONE_PLACEHOLDER) or value.startswith(("http:", "https:"))


def _shares_a_name(speaker: str, value: str) -> bool:
    """As `priya` and `Priya Raman` do, and `advocate_2` and `advocate` do not."""
    words = words_of(value)
    if not 0 < len(words) <= 4:
        return False
    return any(kind >= Kind.GIVEN and len(form) > 2 and form in words for form, kind in forms_of(speaker))


def _other_names(cells: Cells, identifiers: dict[str, bool]) -> set[str]:
    """Names, and the e-mail addresses by which someone may opt out."""
    values = {column: value for column in identifiers if (value := cells.get(column))}
    names = {value for column, value in values.items() if identifiers[column] or "@" in value}
    parts = [value for column, value in values.items() if re.search("first|given|fore", column)]
    parts += [value for column, value in values.items() if re.search("last|family|sur", column)]
    return names | {" ".join(parts)} if parts else names


def _persona(cells: Cells, identifiers: Collection[str]) -> Persona | None:
    attributes = {}
    for column, cell in cells.items():
        if column not in _OWN_COLUMNS and column not in identifiers:
            value = normalize_value(without_decimals(cell))
            if value:
                attributes[_SPELLINGS.get(column, column)] = value
    stated = parse_persona_cell(cells.get("persona", ""))
    return overlay(stated, Persona.of(attributes) if attributes else None)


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
