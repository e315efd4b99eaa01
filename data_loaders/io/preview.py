"""A first look at a file or table, from which readers tell their own format."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.archives import DAMAGE, File, decompressed
from hetermpc.data_loaders.io.files import codec, read_json_records
from hetermpc.data_loaders.io.headers import column_name
from hetermpc.data_loaders.io.rows import TABLE_SUFFIXES, Table, container_of, is_dump, opening_names

OPENING_BYTES = 2**16


class Preview:
    """What a reader's `recognises` is given. Each part is read once, when first asked for, and none raises an error.

    Attributes:
        table: The file, DataFrame or list of dicts.
        file: The same if it is a file, and otherwise None.
        name: The file's name in lower case, or an empty string.
        columns: The user's `--column` options, from our name to theirs.
        error: Why the file could not be parsed as the table or JSON that its name promises, once that has been tried.

    Example:
        >>> def recognises(preview):
        ...     return preview.name.endswith(".chat") or preview.has_fields("room", "said")
    """

    def __init__(self, table: Table, columns: Mapping[str, str] | None = None) -> None:
        self.table = table
        self.file: File | None = table if isinstance(table, File) else None
        self.name = "" if self.file is None else self.file.name.lower()
        self.columns = columns or {}
        self.error: InputError | None = None

    @property
    def is_table(self) -> bool:
        """Whether it is held in memory, or is named as a table or a JSON file is."""
        return self.file is None or self.name.endswith(TABLE_SUFFIXES) or is_dump(self.file)

    @property
    def is_json(self) -> bool:
        """Whether it is named as a JSON or JSON Lines file is."""
        return self.file is not None and container_of(self.file) == "json"

    @cached_property
    def lines(self) -> list[str]:
        """The lines of the first 64 KiB, without their ends. A binary file has none.

        Bytes that are not text are replaced, so that a file in the wrong encoding reaches its reader, which says so.
        """
        if self.file is None:
            return []
        opening = b""
        with suppress(InputError, *DAMAGE), self.file.open("rb") as stream:
            opening = decompressed(self.file, stream).read(OPENING_BYTES)
        text = opening.decode(codec(), "replace")
        is_binary = "\0" in text[:1024] and not self.name.endswith((".txt", "log"))  # these may be UTF-16, or damaged
        return [] if is_binary else text.replace("\0", "").splitlines()

    @cached_property
    def record(self) -> dict[str, Any]:
        """The first object of a JSON file: the whole, the first of a list, or the first line. Otherwise it is empty."""
        try:
            if self.file is not None and self.is_json:
                return next((record for _, record in read_json_records(self.file)), {})
        except InputError as error:
            self.error = error
        return {}

    @cached_property
    def headers(self) -> list[set[str]]:
        """The normalised names in each row that could be the header, or in the first JSON object."""
        headers = []
        try:
            headers = [set(map(column_name, self.record))] if self.is_json else opening_names(self.table)
        except InputError as error:
            self.error = error
        theirs = {ours: column_name(name) for ours, name in self.columns.items()}
        return [names | {ours for ours in theirs if theirs[ours] in names} for names in headers]

    def has_fields(self, *names: str) -> bool:
        """Tell whether the header, or the first JSON object, has all of these names.

        Args:
            names: In lower case, with `_` for spaces and hyphens.

        Returns:
            True if one row holds them all.

        Example:
            >>> Preview([{"Room": "garden", "Said": "Hello"}]).has_fields("room", "said")
            True
        """
        return any(header.issuperset(names) for header in self.headers)
