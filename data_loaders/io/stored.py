"""Reading a store's own table of messages, as `store.messages.to_pandas()` gives it."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from hetermpc.data_loaders.errors import InputError

STORE_COLUMNS = frozenset(("conversation_id", "id", "first_row", "parent", "split", "inferred"))


def as_plain_rows(
    rows: Iterable[tuple[str, Mapping[str, Any]]], row_numbers: Iterable[Any]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """That table gives a parent by its row number, and a split only to examples. The plain format does neither."""
    ids: dict[int, Any] = {}
    latest, start = -1, None
    for (place, stored), number in zip(rows, row_numbers, strict=False):
        row = dict(stored)
        try:
            first_row, parent = int(row.pop("first_row")), int(row.pop("parent"))
            is_in_place = number > latest and max(first_row - 1, parent) < number
            is_in_place = is_in_place and (first_row == start or first_row > latest)
        except (KeyError, TypeError, ValueError, OverflowError):
            is_in_place = False
        if not is_in_place:
            raise InputError(
                f"{place}: this is a store's inner table, whose links are row numbers, and its rows have moved. "
                "Start from store.to_pandas(), whose rows may be filtered, sorted and saved."
            )
        latest, start = number, first_row
        ids[number] = row.get("id")
        row["reply_to"] = ids.get(parent)
        row["context_only"] = parent >= 0 and not row.get("split")
        row["split"] = row.get("conversation_split") or row.get("split")
        yield place, row
