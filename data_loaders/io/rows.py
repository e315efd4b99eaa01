"""Rows from CSV, TSV, xlsx, JSON Lines, Parquet, a DataFrame or a list of dicts."""

import math
import re
import reprlib
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain, count, islice
from pathlib import PurePath
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.archives import DECOMPRESSORS, File
from hetermpc.data_loaders.io.files import read_json_records
from hetermpc.data_loaders.io.headers import Columns, column_name, require
from hetermpc.data_loaders.io.sheets import delimited_rows, opening_cells, workbook_rows
from hetermpc.data_loaders.io.stored import STORE_COLUMNS, as_plain_rows

Table = Any  # a file, a pandas DataFrame or a list of mappings
Row = dict[str, Any]

_CONTAINERS = {".parquet": "parquet", ".csv": "delimited", ".tsv": "delimited", ".xlsx": "workbook"}
_CONTAINERS |= dict.fromkeys((".jsonl", ".ndjson", ".json"), "json")
TABLE_SUFFIXES = (*_CONTAINERS, *DECOMPRESSORS)
_CONTAINERS |= dict.fromkeys((".pkl", ".pickle", ".gzip"), "pickle")  # Plepi et al.'s .gzip files are pickles
_CONTAINERS |= dict.fromkeys((".xls", ".ods", ".numbers"), "other workbook")
_CONTAINERS |= dict.fromkeys((".txt", ".log"), "delimited")
_DUMP = re.compile(r"R[CS]_[\d-]+|.*_(?:comments|submissions)")  # as Reddit dumps are called once unpacked
_ABSENT = frozenset(("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "NaT", "\\N"))
_YES, _NO = ("true", "yes", "1", "t", "y"), ("false", "no", "0", "f", "n", "")
_ROWS_AT_ONCE = 2048
_EXACT_FLOATS = 2**53  # above this, a float no longer holds every whole number


class NotTextError(InputError):
    """A cell holds something other than text or a number. Whoever knows its place puts that before the message."""


def is_dump(path: File) -> bool:
    return _DUMP.fullmatch(path.name) is not None


def container_of(path: File) -> str:
    """A compressed file with no other suffix is JSON Lines, as Reddit dumps are."""
    if path.suffix.lower() in DECOMPRESSORS:
        return _CONTAINERS.get(PurePath(path.stem).suffix.lower(), "json")
    return _CONTAINERS.get(path.suffix.lower(), "json" if is_dump(path) else "delimited")


def read_rows(
    table: Table, required: Columns, columns: Mapping[str, str] | None = None, several_kinds: bool = False
) -> Iterator[tuple[str, Row]]:
    """Stream (place, row) pairs with normalised column names, passing over empty rows.

    `columns` maps our names to the table's own. Where `several_kinds` of table are read, one may lack them all.
    """
    mapped = {ours: column_name(theirs) for ours, theirs in (columns or {}).items()}
    required = [[mapped[name] for name in names if name in mapped] + list(names) for names in required]
    unmet, place = set(mapped.values()), None
    for place, raw in _plain_rows(table, required):
        row = {column_name(name): value for name, value in raw.items()}
        if not all(map(_is_blank, row.values())):
            require(required, row, place)
            unmet -= row.keys()
            yield place, row | {ours: row[theirs] for ours, theirs in mapped.items() if theirs in row}
    if place and unmet and (unmet != set(mapped.values()) or not several_kinds):
        raise InputError(f"{place.rpartition(', ')[0] or 'The table'}: no column {min(unmet)}. Correct --column.")


def _is_blank(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, float) and math.isnan(value))


def opening_names(table: Table) -> list[set[str]]:
    """The names in each row that could be the table's header."""
    if isinstance(table, File) and container_of(table) in ("delimited", "workbook"):
        return [set(map(column_name, cells)) for cells in opening_cells(table, container_of(table) == "workbook")]
    if hasattr(table, "columns"):
        return [set(map(column_name, table.columns))]
    row = first_row(table)
    return [set(row)] if row else []


def first_row(table: Table) -> Row:
    """Under normalised names. It is empty for an iterator, which looking would use up."""
    if isinstance(table, Iterator):
        return {}
    return {column_name(name): value for _, row in islice(_raw_rows(table, ()), 1) for name, value in row.items()}


def first_of(row: Row, names: Sequence[str]) -> str:
    """The text under the first of these names that has any."""
    return next(filter(None, (cell_text(row.get(name)) for name in names)), "")


def cell_text(value: object) -> str:
    """A cell as text. Tables turn whole numbers into floats once a column has a gap, so 12.0 is `12`."""
    if type(value) is str and value.isascii() and "\r" not in value:
        return value.strip()
    if isinstance(value, bytes):  # Parquet files of Impala and older Spark do not mark their text as text
        try:
            value = value.decode()
        except UnicodeDecodeError:
            raise NotTextError(f"{reprlib.repr(value)} is not UTF-8 text. Export that column as text.") from None
    if isinstance(value, Collection) and not isinstance(value, str):
        raise NotTextError(f"{reprlib.repr(value)} is a list or an object, where text belongs. Put one text there.")
    if _is_blank(value):
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value)) if abs(value) <= _EXACT_FLOATS else f"{value:.16e}"
    # JSON can hold half of an emoji, which is not text.
    text = str(value).replace("\r\n", "\n").replace("\xa0", " ").encode(errors="replace").decode()
    return unicodedata.normalize("NFC", text).strip()


def joined_text(value: object) -> str:
    """A text that may come in parts, each a string or an object with a `text`, as Telegram and OpenAI write it."""
    if not isinstance(value, list):
        return cell_text(value)
    pieces = []
    for part in value:
        if isinstance(part, str):
            pieces.append(part)
        elif not isinstance(part, Mapping) or not part.keys() & {"text", "type", "content_type"}:
            return cell_text(value)  # which refuses it
        elif isinstance(text := part.get("text"), str):  # a picture has a type and no text
            is_block = part.get("type") in ("text", "input_text", "output_text")
            pieces.append(f"{text}\n" if is_block else text)
    return cell_text("".join(pieces))


def optional_text(value: object) -> str:
    """A cell that may be left out, as R, pandas and SQL write that. Never for ids, names or texts."""
    text = cell_text(value)
    return "" if text in _ABSENT else text


def is_true(value: object, column: str) -> bool:
    """A cell that says yes or no. An empty one says no."""
    if value is None or isinstance(value, bool):
        return bool(value)
    text = without_decimals(optional_text(value)).lower()
    if text not in (*_YES, *_NO):
        raise InputError(f"{column} is {text[:40]!r}. Write true or false, or rename the column.")
    return text in _YES


def without_decimals(text: str) -> str:
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text)


def _plain_rows(table: Table, required: Columns) -> Iterator[tuple[str, Mapping[Any, Any]]]:
    rows = _raw_rows(table, required)
    opening = list(islice(rows, 1))
    if opening and opening[0][1].keys() >= STORE_COLUMNS:
        return as_plain_rows(chain(opening, rows), table.index if hasattr(table, "iloc") else count())
    return chain(opening, rows)


def _raw_rows(table: Table, required: Columns) -> Iterator[tuple[str, Mapping[Any, Any]]]:
    if not isinstance(table, File):
        for number, row in enumerate(_frame_rows(table) if hasattr(table, "iloc") else table, 1):
            if not isinstance(row, Mapping):
                raise InputError(f"row {number}: got {type(row).__name__}. Give a dict for each message.")
            yield f"row {number}", row
    elif container_of(table) == "pickle":
        read = f"read_pickle({str(table)!r}{', compression=' + repr('gzip') if table.suffix == '.gzip' else ''})"
        raise InputError(
            f"{table}: a pickle can run code, so it is never opened. If you trust it, convert it with: "
            f'python -c "import pandas; pandas.{read}.to_csv({table.stem + ".csv"!r}, index=False)"'
        )
    elif container_of(table) == "json":
        yield from read_json_records(table)
    elif container_of(table) == "parquet":
        yield from _parquet_rows(table)
    elif container_of(table) == "other workbook":
        raise InputError(f"{table}: this kind of spreadsheet is not read. Save it as .xlsx or as CSV UTF-8.")
    else:
        yield from (workbook_rows if container_of(table) == "workbook" else delimited_rows)(table, required)


def _frame_rows(frame: Any) -> Iterator[Row]:
    """A few rows at a time, so that looking at the first costs little and the frame is never copied whole."""
    for start in range(0, len(frame), _ROWS_AT_ONCE):
        part = frame.iloc[start : start + _ROWS_AT_ONCE]
        for row in part.astype(object).where(part.notna(), None).to_dict("records"):
            yield {name: value.tolist() if hasattr(value, "tolist") else value for name, value in row.items()}


def _parquet_rows(path: File) -> Iterator[tuple[str, Row]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with path.open("rb") as file:
            batches = pq.ParquetFile(file).iter_batches(_ROWS_AT_ONCE)
            rows = chain.from_iterable(batch.to_pylist() for batch in batches)
            yield from ((f"{path}, row {number}", row) for number, row in enumerate(rows, 1))
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"{path}: not a whole Parquet file ({error}). Export it again.") from None
