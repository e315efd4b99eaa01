"""Tables as spreadsheets save them, and CSV that a spreadsheet opens safely."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, islice, pairwise, repeat
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.archives import File, open_zip
from hetermpc.data_loaders.io.files import read_lines
from hetermpc.data_loaders.io.headers import (
    SEARCHED_ROWS,
    Columns,
    Header,
    best_header,
    check_header,
    is_blank_or_header,
    missing,
)

_DELIMITERS = ",\t;|"
_QUOTED_CELL = re.compile(r'"(?P<content>(?:[^"]|"")*+)(?P<close>"?)(?P<rest>.*)')
# What a spreadsheet shows, and saves, in place of a cell that it took for a formula and could not work out.
_ERROR_CELLS = frozenset(("#NAME?", "#VALUE!", "#REF!", "#DIV/0!", "#N/A", "#NUM!", "#NULL!", "#ERROR!", "#SPILL!"))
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
        key=lambda choice: (len(missing(required, choice[0].names)), choice[0].row, -len(choice[0].names)),
    )
    check_header(header, required, f"{path}, line {header.row + 1}")
    names, spaced = header.names, delimiter + " " in opening[header.row]
    is_quoted = delimiter != "\t" or '"' in opening[header.row] or _quotes_its_cells(path, header)
    reader = csv.reader(
        chain(opening[header.row + 1 :], lines),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
        strict=True,
        skipinitialspace=spaced,
    )
    remedy = 'Put text that holds the delimiter or a quote inside "quotes", and double the quotes within it.'
    positions = [next(names.index(name) for name in choices if name in names) for choices in required]
    needed = max(positions, default=0) + 1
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


def _quotes_its_cells(path: File, header: Header) -> bool:
    """Excel and pandas quote the cells of a TSV as in CSV. In IANA's form, and Google Sheets', a quote is text.

    The first cell that only one of the two could have written decides.
    """
    lines = (line.rstrip("\n") for line in islice(read_lines(path), header.row + 1, None) if not line.isspace())
    tabs, has_quoted_comma = len(header.names) - 1, False
    for line, following in pairwise(chain(lines, ["\t" * tabs])):
        for cell in filter(None, map(_QUOTED_CELL.match, line.split("\t"))):
            if cell["rest"].strip():
                return False
            if not cell["close"]:  # it goes on past a tab or a line end, unless both lines are whole rows
                return line.count("\t") != tabs or following.count("\t") != tabs
            if '"' in cell["content"] or not cell["content"]:
                return True
            has_quoted_comma = has_quoted_comma or "," in cell["content"]  # Excel quotes those too
    return has_quoted_comma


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
    padded = zip(names, chain(cells, repeat("")), strict=False)
    return {name: "" if cell in _ERROR_CELLS else cell for name, cell in padded if name}


def _worksheets(path: File) -> list[tuple[str, Iterator[Sequence[object]]]]:
    import openpyxl

    def damaged(error: Exception) -> InputError:
        return InputError(f"{path}: not a whole .xlsx workbook ({error}). Save it again.")

    @cache
    def workbook(data_only: bool) -> Any:
        return openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=data_only)

    def cells_of(title: str, data_only: bool) -> Iterator[Any]:
        sheet = workbook(data_only)[title]
        sheet.reset_dimensions()  # some programs declare a wrong size, which would cut the sheet short
        yield from sheet.iter_rows()

    def rows(title: str) -> Iterator[Sequence[object]]:
        computed = enumerate(cells_of(title, data_only=True))  # is only read as far as the last formula
        try:
            for number, cells in enumerate(cells_of(title, data_only=False)):
                if any(cell.data_type == "f" for cell in cells):
                    results = next(results for row, results in computed if row == number)
                    cells = map(_result, cells, results)
                yield [_unescaped(cell.value) for cell in cells]
        except Exception as error:  # openpyxl raises whatever its zip and XML layers do
            raise damaged(error) from None

    open_zip(path).close()
    try:
        return [(sheet.title, rows(sheet.title)) for sheet in workbook(False).worksheets]
    except Exception as error:
        raise damaged(error) from None


def _result(cell: Any, result: Any) -> Any:
    """pandas saves a text such as `=) thanks` as a formula. No spreadsheet has worked it out, so it is still text."""
    was_never_computed = result.value is None and result.data_type == "n" and isinstance(cell.value, str)
    return cell if was_never_computed else result


def _unescaped(value: object) -> object:
    """A workbook spells a carriage return `_x000D_`, and some programs spell an emoji as two such halves."""
    if not isinstance(value, str) or "_x" not in value:
        return value
    from openpyxl.utils.escape import unescape

    return unescape(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
