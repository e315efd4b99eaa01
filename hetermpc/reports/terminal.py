"""Results as tables in a terminal. Users' text is never read as markup."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from hetermpc.reports import tables
from hetermpc.runtime.progress import printable

_WIDTH_WHEN_PIPED = 150
_ROOM_FOR_ALL_COLUMNS = 120
_SHOWN_DISCLOSURES = 3
_DEEPEST_INDENT = 12


def _text(value: object, style: str = "") -> Text:
    return Text(printable("-" if value is None else str(value)), style=style)


def _labelled(text: str, label: str) -> Text:
    return Text.assemble(_text(text), (f" ({label})" if label else "", "bold"))


def _console() -> Console:
    console = Console()
    if not console.is_terminal:
        console.width = max(console.width, _WIDTH_WHEN_PIPED)
    return console


def print_summary(result: Mapping[str, Any], indent: str = "") -> None:
    for name, value in result.items():
        if isinstance(value, Mapping):
            print(printable(f"{indent}{name}:{'' if value else ' none'}"))
            print_summary(value, indent + "  ")
        else:
            shown = f"{value:.2f}" if isinstance(value, float) else "-" if value is None else value
            print(printable(f"{indent}{name}: {', '.join(value) if isinstance(value, list) else shown}"))


def print_table(results: tables.Table) -> None:
    """Turned on its side where that makes it narrower, with each interval under its value."""
    rows = [[cell.replace(" [", "\n[").replace("] (", "]\n(") for cell in row] for row in results.cells()]
    head, *body = list(zip(*rows, strict=True)) if len(rows[0]) > len(rows) + 1 else rows
    table = Table(box=box.HORIZONTALS, pad_edge=False)
    for heading in head:
        table.add_column(_text(heading), overflow="fold")
    for row in body:
        table.add_row(*map(_text, row))
    _console().print(table, _text(results.note))


def print_tree(messages: Sequence[Mapping[str, Any]]) -> None:
    for message in messages:
        depth, notes = message["depth"], [message["persona"], "inferred link" * message["inferred"]]
        indent = "  " * min(depth, _DEEPEST_INDENT) + (f"({depth} deep) " if depth > _DEEPEST_INDENT else "")
        about = f" ({'; '.join(filter(None, notes))})" if any(notes) else ""
        print(indent + printable(" ".join(f"[{message['id']}] {message['speaker']}{about}: {message['text']}".split())))


def print_case_study(study: Mapping[str, Any]) -> None:
    """The slides' table: the conversation, the real reply, then one row for each generated response."""
    console = _console()
    # On a narrow screen each persona goes under its owner's name.
    people = (
        ["Speaker", "Persona", "Addressee", "Persona"]
        if console.width >= _ROOM_FOR_ALL_COLUMNS
        else ["Speaker", "Addressee"]
    )
    title = _text(f"Conversation {study['conversation_id']}")
    table = Table(title=title, box=box.HORIZONTALS, show_lines=len(people) == 2, pad_edge=False)
    for heading in (*people, "ID", "Parent", "Text"):
        table.add_column(heading, overflow="fold", max_width=20 if heading in people else None)

    def add_row(row: Mapping[str, Any], text: str, label: str = "") -> None:
        cells = [_text(row[name]) for name in ("speaker", "persona", "addressee", "addressee_persona")]
        if len(people) == 2:
            cells = [Text("\n").join(cells[:2]), Text("\n").join(cells[2:])]
        table.add_row(*cells, _text(row["id"]), _text(row["reply_to"]), _labelled(text, label))

    for turn in study["context"]:
        add_row(turn, turn["text"])
    table.add_section()
    if study["reference"]:
        add_row({**study, **study["original"]}, study["reference"], "reference")
    add_row({**study, **study["original"]}, study["original"]["response"], "generated, own persona")
    for case in study["swapped"]:
        add_row({**study, **case}, case["response"], "generated, swapped")
    console.print(table)


def print_authors(study: Mapping[str, Any]) -> None:
    caption = "A weight is what that disclosure adds to the probability of YTA."
    table = Table(
        title=_text(study["situation"]), caption=caption, box=box.HORIZONTALS, show_lines=True, pad_edge=False
    )
    for heading in ("Author", "P(YTA)", "Comment", "Disclosures that weighed most"):
        table.add_column(heading, overflow="fold")
    for case in study["authors"]:
        comments = [
            _labelled(case[name], label)
            for name, label in (("response", "generated"), ("reference", "reference"))
            if case[name]
        ]
        weights = [
            _text(f"{found['weight']:+.2f} {found['text']}") for found in case["disclosures"][:_SHOWN_DISCLOSURES]
        ]
        table.add_row(
            _text(case["author"]), f"{case['yta_probability']:.2f}", Text("\n").join(comments), Text("\n").join(weights)
        )
    _console().print(table)
