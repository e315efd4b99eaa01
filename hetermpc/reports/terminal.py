"""Results as tables in a terminal. Users' text is never read as markup."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from hetermpc.data_loaders.listing import first_few
from hetermpc.reports import tables
from hetermpc.reports.wording import chances, weighed_texts
from hetermpc.runtime.progress import printable

_WIDTH_WHEN_PIPED = 150
_ROOM_FOR_ALL_COLUMNS = 120
_SHOWN_WEIGHTS = 3
_DEEPEST_INDENT = 12
_MOST_ENTRIES = 40  # of a nested mapping that is printed whole
_FEW_ENTRIES = 10  # of a longer one


def _text(value: object, style: str = "") -> Text:
    return Text(printable("-" if value is None else str(value)), style=style)


def _labelled(text: str, label: str) -> Text:
    return Text.assemble(_text(text), (printable(f" ({label})") if label else "", "bold"))


def _console() -> Console:
    console = Console()
    if not console.is_terminal:
        console.width = max(console.width, _WIDTH_WHEN_PIPED)
    return console


def print_summary(result: Mapping[str, Any], indent: str = "") -> None:
    """One line for each entry. A long mapping inside it, such as an attribute's values, is cut to its largest."""
    names = list(result)
    if indent and len(names) > _MOST_ENTRIES:
        if all(isinstance(count, int) for count in result.values()):
            names.sort(key=lambda name: -result[name])
        del names[_FEW_ENTRIES:]
    for name in names:
        value = result[name]
        if isinstance(value, Mapping) and not tables.is_estimate(value):
            print(printable(f"{indent}{name}:{'' if value else ' none'}"))
            print_summary(value, indent + "  ")
        elif isinstance(value, list):
            print(printable(f"{indent}{name}: {first_few(value, _MOST_ENTRIES)}"))
        else:
            shown = value if isinstance(value, str) else tables.cell_text(name, value)
            print(printable(f"{indent}{name}: {shown}"))
    if len(names) < len(result):
        print(f"{indent}and {len(result) - len(names):,} more, which --json lists")


def print_scores(result: Mapping[str, Any]) -> None:
    """What `evaluate` returned, with each interval beside its score."""
    summary = {name: value for name, value in result.items() if name not in ("intervals", "reliability")}
    summary |= tables.estimates_of(result)
    if "baselines" in result:
        del summary["majority"]  # the baselines have their own, from the training split
        summary["baselines"] = {
            row["run"]: {name: cell for name, cell in row.items() if name != "run"} for row in result["baselines"]
        }
    print_summary(summary)


def print_table(results: tables.Table) -> None:
    """Turned on its side where that makes it narrower, with each interval under its value."""
    rows = [[cell.replace(" [", "\n[").replace("] (", "]\n(") for cell in row] for row in results.cells()]
    is_wide = len(rows[0]) > len(rows) + 1
    head, *body = list(zip(*rows, strict=True)) if is_wide else rows
    table = Table(box=box.HORIZONTALS, pad_edge=False)
    for heading in head:
        table.add_column(_text(heading), overflow="fold")
    for row in body:
        table.add_row(*map(_text, row))
    _console().print(table, _text(results.note))


def _print_message(message: Mapping[str, Any], notes: Sequence[str | None], indent: str = "") -> None:
    about = f" ({'; '.join(filter(None, notes))})" if any(notes) else ""
    line = f"[{message['id']}] {message['speaker']}{about}: {message['text']}"
    print(indent + printable(" ".join(line.split())))


def print_tree(messages: Sequence[Mapping[str, Any]]) -> None:
    """A conversation, with each reply indented under its parent."""
    for message in messages:
        depth = message["depth"]
        indent = "  " * depth if depth <= _DEEPEST_INDENT else "  " * _DEEPEST_INDENT + f"({depth} deep) "
        _print_message(message, [message["persona"], "inferred link" if message["inferred"] else None], indent)


def print_simulation(rows: Sequence[Mapping[str, Any]]) -> None:
    """The rows that `simulate` returned, under their conversations' names."""
    conversation = None
    for row in rows:
        if row["conversation_id"] != conversation:
            conversation = row["conversation_id"]
            print(printable(f"Conversation {conversation}"))
        answering = f"answering {row['reply_to']}" if row.get("reply_to") else None
        _print_message(row, ["generated" if row["generated"] else None, answering], "  ")


def print_case_study(study: Mapping[str, Any]) -> None:
    """The conversation, the real reply, then one row for each generated response."""
    console = _console()
    is_narrow = console.width < _ROOM_FOR_ALL_COLUMNS  # then each persona goes under its owner's name
    people = ["Speaker", "Addressee"] if is_narrow else ["Speaker", "Persona", "Addressee", "Persona"]
    title = _text(f"Conversation {study['conversation_id']}")
    table = Table(title=title, box=box.HORIZONTALS, show_lines=is_narrow, pad_edge=False)
    for heading in (*people, "ID", "Parent", "Text"):
        table.add_column(heading, overflow="fold", max_width=20 if heading in people else None)

    def add_row(row: Mapping[str, Any], text: str, label: str = "") -> None:
        cells = [_text(row[name]) for name in ("speaker", "persona", "addressee", "addressee_persona")]
        if is_narrow:
            cells = [Text("\n").join(cells[:2]), Text("\n").join(cells[2:])]
        table.add_row(*cells, _text(row["id"]), _text(row["reply_to"]), _labelled(text, label))

    for turn in study["context"]:
        add_row(turn, turn.get("typed") or turn["text"])
    table.add_section()
    original = {**study, **study["original"]}
    if study["reference"]:
        add_row(original, study.get("typed_reference") or study["reference"], "reference")
    add_row(original, original["response"], "generated, own persona")
    for case in study["swapped"]:
        if person := case.get("as_speaker"):
            add_row({**study, **case, "speaker": person}, case["response"], f"generated as {person}")
        else:
            add_row({**study, **case}, case["response"], "generated, swapped")
    console.print(table)


def print_authors(study: Mapping[str, Any]) -> None:
    """Each author's verdict and comment, beside what weighed most."""
    caption = _text(f"A weight is what that text adds to the probability of {study['weighed_label']}.")
    title = _text(study["situation"])
    table = Table(title=title, caption=caption, box=box.HORIZONTALS, show_lines=True, pad_edge=False)
    for heading in ("Author", "Probability", "Comment", "What weighed most"):
        table.add_column(heading, overflow="fold")
    for case in study["authors"]:
        comments = [_labelled(case["response"] or case["verdict"], "generated")]
        if reference := case["reference"] or case["reference_verdict"]:
            comments.append(_labelled(reference, "reference"))
        probabilities = _text("\n".join(chances(case)))
        weights = _text("\n".join(weighed_texts(case)[:_SHOWN_WEIGHTS]))
        table.add_row(_text(case["author"]), probabilities, Text("\n").join(comments), weights)
    _console().print(table)
