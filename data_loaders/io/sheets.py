"""Tables as spreadsheets save them, and CSV that a spreadsheet opens safely."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.archives import File, open_zip
from hetermpc.data_loaders.io.files import read_lines
from hetermpc.data_loaders.io.headers import (
    SEARCHED_ROWS,
    Columns,
    best_header,
    check_header,
    is_blank_or_header,
    missing,
)

_DELIMITERS = ",\t;|"
# What a spreadsheet would run as a formula, or rewrite as a number or a date; and the guard itself.
_NOT_TEXT = re.compile(r"\s*[=+@-]|['\t\r]|[\d.,:/eE-]*\d$")


def guarded(text: str) -> str:
    return f"'{text}" if _NOT_TEXT.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _NOT_TEXT.match(text[1:]) else text


def as_csv(names: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    """Numbers stay numbers and text stays text. Save it as `utf-8-sig`, by which Excel knows the encoding."""
    content = io.StringIO()
    cells = ([row.get(name) for name in names] for row in rows)
    csv.writer(content, quoting=csv.QUOTE_NONNUMERIC).writerows(
        [guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in chain([names], cells)
    )
    return content.getvalue()


def opening_cells(path: File, is_workbook: bool) -> list[Sequence[object]]:
    """Every reading of the rows that could be a header."""
    if is_workbook:
        return [cells for _, rows in _worksheets(path) for cells in islice(rows, SEARCHED_ROWS)]
    lines = list(islice(read_lines(path), SEARCHED_ROWS))
    return [cells for delimiter in _DELIMITERS for cells in _split(lines, delimiter)]


def _split(lines: list[str], delimiter: str) -> list[list[str]]:
    return [next(csv.reader([line[:10_000].strip("\r\n")], delimiter=delimiter), []) for line in lines]


def delimited_rows(path: File, required: Columns) -> Iterator[tuple[str, dict[str, Any]]]:
    lines = read_lines(path, newline="")
    opening = list(islice(lines, SEARCHED_ROWS))
    if not opening:
        raise InputError(f"{path}: the file is empty. It needs a header with {', '.join(missing(required, ()))}.")
    header, delimiter = min(
        ((best_header(_split(opening, delimiter), required), delimiter) for delimiter in _DELIMITERS),
        key=lambda found: (len(missing(required, found[0].names)), found[0].row),
    )
    check_header(header, required, f"{path}, line {header.row + 1}")
    names, spaced = header.names, delimiter + " " in opening[header.row]
    reader = csv.reader(
        chain(opening[header.row + 1 :], lines), delimiter=delimiter, strict=True, skipinitialspace=spaced
    )
    remedy = 'Put text that holds the delimiter or a quote inside "quotes", and double the quotes within it.'
    needed = max(next(names.index(name) for name in choices if name in names) for choices in required) + 1
    line = header.row + 2
    try:
        for cells in reader:
            place, line = f"{path}, line {line}", header.row + 2 + reader.line_num
            if is_blank_or_header(cells, names):
                continue
            last = max(index for index, cell in enumerate(cells) if cell.strip())
            if last >= len(names) or (last >= needed and not names[last]):
                raise InputError(f"{place}: more cells than the header has names. {remedy}")
            if len(cells) < needed:
                raise InputError(f"{place}: {len(cells)} of {len(names)} cells. Complete the row or remove it.")
            yield place, _named(cells, names)
    except csv.Error as error:
        cause = "a cell is over the size limit, or its quote is never closed" if "limit" in str(error) else error
        raise InputError(f"{path}, line {line}: {cause}. {remedy}") from None


def workbook_rows(path: File, required: Columns) -> Iterator[tuple[str, dict[str, Any]]]:
    """The rows of every sheet that has the required columns."""
    sheets = []
    for title, rows in _worksheets(path):
        opening = list(islice(rows, SEARCHED_ROWS))
        sheets.append((f"{path}, sheet {title}", best_header(opening, required), chain(opening, rows)))
    sheets.sort(key=lambda sheet: len(missing(required, sheet[1].names)))
    for index, (place, header, rows) in enumerate(sheets):
        if index and missing(required, header.names):
            return
        check_header(header, required, f"{place}, row {header.row + 1}")
        for number, cells in islice(enumerate(rows, 1), header.row + 1, None):
            if not is_blank_or_header(cells, header.names):
                yield f"{place}, row {number}", _named(cells, header.names)


def _named(cells: Sequence[object], names: Sequence[str]) -> dict[str, Any]:
    return {name: cells[index] if index < len(cells) else "" for index, name in enumerate(names) if name}


def _worksheets(path: File) -> list[tuple[str, Iterator[Sequence[object]]]]:
    import openpyxl

    def damaged(error: Exception) -> InputError:
        return InputError(f"{path}: not a whole .xlsx workbook ({error}). Save it again.")

    def rows(sheet: Any) -> Iterator[Sequence[object]]:
        sheet.reset_dimensions()  # some programs declare a wrong size, which would cut the sheet short
        try:
            yield from sheet.iter_rows(values_only=True)
        except Exception as error:  # openpyxl raises whatever its zip and XML layers do
            raise damaged(error) from None

    open_zip(path).close()
    try:
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    except Exception as error:
        raise damaged(error) from None
    return [(sheet.title, rows(sheet)) for sheet in book.worksheets]
