"""Column names, and finding the row that holds them."""

from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import pairwise, zip_longest
from typing import NamedTuple

from hetermpc.data_loaders.errors import InputError

Columns = Sequence[Sequence[str]]  # for each required column, the names that it may have
SEARCHED_ROWS = 20


class Header(NamedTuple):
    row: int  # its last, from 0
    names: list[str]


@lru_cache(maxsize=1024)
def column_name(name: object) -> str:
    return "" if name is None else "_".join(str(name).lstrip("\ufeff").lower().replace("-", " ").split())


def missing(required: Columns, present: Collection[str]) -> list[str]:
    return [names[0] for names in required if not any(name in present for name in names)]


def require(required: Columns, present: Collection[str], place: str) -> None:
    if absent := missing(required, present):
        listed = ", ".join(present)[:200] or "nothing"
        remedy = f"Name yours with --column {absent[0]}=NAME, or see docs/formats.md."
        if len(present) < 2:
            remedy = "This is no table with a header, nor a known export. See docs/formats.md, or give its --format."
        elif {"title", "situation", "post_id"}.intersection(present):
            remedy += " Posts with verdicts in their comments need --task perspective."
        raise InputError(f"{place}: no column {', '.join(absent)} (found: {listed}). {remedy}")


def best_header(rows: Iterable[Sequence[object]], required: Columns) -> Header:
    """The first row that lacks the fewest required names. A row of group titles above it may complete them."""
    names = [[column_name(cell) for cell in cells] for cells in rows]
    candidates = [Header(number, row) for number, row in enumerate(names)]
    for number, (above, below) in enumerate(pairwise(names), 1):
        group, joined = "", []
        for title, name in zip_longest(above, below):
            group = title or group  # a merged cell is saved once, at its left
            joined.append(f"{group}_{name}" if name else "")
        candidates.append(Header(number, joined))
    return min(candidates, key=lambda header: len(missing(required, header.names)), default=Header(0, []))


def check_header(header: Header, required: Columns, place: str) -> None:
    require(required, header.names, place)
    if repeated := [name for name in header.names if name and header.names.count(name) > 1]:
        raise InputError(f"{place}: two columns are called {repeated[0]}. Rename one.")


def is_blank_or_header(cells: Sequence[object], names: Sequence[str]) -> bool:
    """A header recurs where files were joined."""
    if all(cell is None or not str(cell).strip() for cell in cells):
        return True
    return all(column_name(cell) == (name or "") for cell, name in zip_longest(cells, names))
