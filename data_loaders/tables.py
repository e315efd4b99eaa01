"""Rows from CSV, TSV, JSON Lines, Parquet, a DataFrame or a list of dicts."""

import csv
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.files import DECOMPRESSORS, read_json_records, read_lines

Table = Any  # a Path, a pandas DataFrame or an iterable of mappings
Row = dict[str, Any]

Columns = Sequence[Sequence[str]]  # for each required column, the names that it may have

_CONTAINERS = {".parquet": "parquet", ".csv": "delimited", ".tsv": "delimited"}
_CONTAINERS |= dict.fromkeys((".jsonl", ".ndjson", ".json"), "json")
_CONTAINERS |= dict.fromkeys((".pkl", ".pickle", ".gzip"), "pickle")  # Plepi et al.'s .gzip files are pickles
TABLE_SUFFIXES = (*(suffix for suffix, kind in _CONTAINERS.items() if kind != "pickle"), *DECOMPRESSORS)
HEADER_SEARCH_LINES = 20
_ABSENT = frozenset(("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null"))


def container_of(path: Path) -> str:
    """A compressed file with no other suffix is JSON Lines, as Reddit dumps are."""
    if path.suffix.lower() in DECOMPRESSORS:
        return _CONTAINERS.get(Path(path.stem).suffix.lower(), "json")
    return _CONTAINERS.get(path.suffix.lower(), "delimited")


def read_rows(table: Table, required: Columns) -> Iterator[tuple[str, Row]]:
    """Stream (place, row) pairs with normalised column names, passing over empty rows."""
    for place, raw in _raw_rows(table, required):
        row = {column_name(name): value for name, value in raw.items()}
        if any(cell_text(value) for value in row.values()):
            _require(required, row, place)
            yield place, row


def first_of(row: Row, names: Sequence[str]) -> str:
    """The text under the first of these names that has any."""
    return next(filter(None, (cell_text(row.get(name)) for name in names)), "")


@lru_cache(maxsize=1024)
def column_name(name: object) -> str:
    return "_".join(str(name).lower().replace("-", " ").split())


def cell_text(value: object) -> str:
    """A cell as text. Tables turn whole numbers into floats once a column has a gap, so 12.0 is `12`."""
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    # JSON can hold half of an emoji, which is not text.
    text = str(value).replace("\r\n", "\n").replace("\xa0", " ").encode(errors="replace").decode()
    return unicodedata.normalize("NFC", text).strip()


def optional_text(value: object) -> str:
    """A cell that may be left out, as R, pandas and SQL write that. Never for ids, names or texts."""
    text = cell_text(value)
    return "" if text in _ABSENT else text


def without_decimals(text: str) -> str:
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text)


def _missing(required: Columns, found: Collection[str]) -> list[str]:
    return [" or ".join(names) for names in required if not any(name in found for name in names)]


def _require(required: Columns, found: Collection[str], place: str) -> None:
    if missing := _missing(required, found):
        raise InputError(
            f"{place}: no column {', '.join(missing)} (found: {', '.join(found)[:200] or 'nothing'}). "
            "Add or rename columns as in docs/formats.md; posts with comments need --task perspective."
        )


def _raw_rows(table: Table, required: Columns) -> Iterator[tuple[str, Mapping[Any, Any]]]:
    if not isinstance(table, Path):
        if hasattr(table, "to_dict"):
            cells = table.astype(object).where(table.notna(), None).to_dict("records")
            table = [{name: _unboxed(value) for name, value in row.items()} for row in cells]
        for number, row in enumerate(table, 1):
            if not isinstance(row, Mapping):
                raise InputError(f"row {number}: got {type(row).__name__}. Give a dict for each message.")
            yield f"row {number}", row
    elif container_of(table) == "pickle":
        read = f"read_pickle({str(table)!r}{', compression=' + repr('gzip') if table.suffix == '.gzip' else ''})"
        raise InputError(
            f"{table}: a pickle can run code, so it is never opened. If you trust it, convert it with: "
            f'python -c "import pandas; pandas.{read}.to_csv({str(table.with_suffix(".csv"))!r}, index=False)"'
        )
    elif container_of(table) == "json":
        yield from read_json_records(table)
    elif container_of(table) == "parquet":
        yield from _parquet_rows(table)
    else:
        yield from _delimited_rows(table, required)


def _unboxed(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _parquet_rows(path: Path) -> Iterator[tuple[str, Row]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        rows = chain.from_iterable(batch.to_pylist() for batch in pq.ParquetFile(path).iter_batches())
        yield from ((f"{path}, row {number}", row) for number, row in enumerate(rows, 1))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: not a whole Parquet file ({error}). Export it again.") from None


def _find_header(path: Path, lines: list[str], required: Columns) -> tuple[int, str, list[str]]:
    """The line, delimiter and names of the header: the first line that holds the required columns."""
    candidates = [
        (number, delimiter, [column_name(name) for name in next(csv.reader([line], delimiter=delimiter), [])])
        for number, line in enumerate(line[:10_000].strip("\r\n") for line in lines)
        for delimiter in ",\t;|"
    ]
    if not candidates:
        raise InputError(f"{path}: the file is empty. It needs a header with {', '.join(_missing(required, ()))}.")
    number, delimiter, names = min(candidates, key=lambda found: len(_missing(required, found[2])))
    _require(required, names, f"{path}, line {number + 1}")
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{path}, line {number + 1}: two columns are called {repeated[0]}. Rename one.")
    return number, delimiter, names


def _delimited_rows(path: Path, required: Columns) -> Iterator[tuple[str, Row]]:
    lines = read_lines(path, newline="")
    opening = list(islice(lines, HEADER_SEARCH_LINES))
    header_line, delimiter, names = _find_header(path, opening, required)
    spaced = delimiter + " " in opening[header_line]
    body = chain(opening[header_line + 1 :], lines)
    reader = csv.reader(body, delimiter=delimiter, strict=True, skipinitialspace=spaced)
    remedy = 'Put text that holds the delimiter or a quote inside "quotes", and double the quotes within it.'
    needed = max(names.index(name) for choices in required for name in choices if name in names) + 1
    line = header_line + 2
    try:
        for cells in reader:
            place, line = f"{path}, line {line}", header_line + 2 + reader.line_num
            filled = [index for index, cell in enumerate(cells) if cell.strip()]
            if not filled or all(column_name(cell) == name for cell, name in zip_longest(cells, names)):
                continue  # an empty row, or the header again where files were joined
            if filled[-1] >= len(names) or (filled[-1] >= needed and not names[filled[-1]]):
                raise InputError(f"{place}: more cells than the header has names. {remedy}")
            if len(cells) < needed:
                raise InputError(f"{place}: {len(cells)} of {len(names)} cells. Complete the row or remove it.")
            yield place, {name: cells[index] if index < len(cells) else "" for index, name in enumerate(names) if name}
    except csv.Error as error:
        cause = "a cell is over the size limit, or its quote is never closed" if "limit" in str(error) else error
        raise InputError(f"{path}, line {line}: {cause}. {remedy}") from None
