"""Sorting the user's paths and tables: which hold conversations, of which split, and which describe people."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.inputs.finding import find_files
from hetermpc.data_loaders.io.archives import File
from hetermpc.data_loaders.io.rows import Table
from hetermpc.data_loaders.readers.plain import SPLIT_NAMES

Source = Any  # a path, a DataFrame, a list of dicts, or a list of any of these


@dataclass
class Sources:
    tables: dict[str | None, list[Table]] = field(default_factory=lambda: {None: [], "valid": [], "test": []})
    speakers: Table = None
    histories: list[Table] = field(default_factory=list)

    def __str__(self) -> str:
        names = [str(table) for group in self.tables.values() for table in group if isinstance(table, File)]
        return ", ".join(names[:3]) or "The input"


def as_table(source: Source) -> Table:
    return Path(source) if isinstance(source, str | os.PathLike) else source


def sort_sources(
    source: Source,
    *,
    speakers: Source = None,
    histories: Source = None,
    valid: Source = None,
    test: Source = None,
    author_files: bool = False,
    format: str | None = None,
) -> Sources:
    """Each file is read once. Those called `speakers.*` or `histories.*` need no option, nor do `author_files`."""
    found = Sources(speakers=as_table(speakers))
    for table in _flatten(histories):
        found.histories += find_files(table, text_files=True).values() if isinstance(table, Path) else [table]
    described = {_real(table) for table in (found.speakers, *found.histories) if isinstance(table, File)}
    taken: dict[Path, str | None] = {}
    for split, given in (("test", test), ("valid", valid), (None, source)):
        for table in _flatten(given):
            if not isinstance(table, Path):
                found.tables[split].append(table)
                continue
            for file, folder_split in _files_with_splits(table, test is not None, author_files, format):
                name, real = file.name.lower().partition(".")[0], _real(file)
                if real in described:
                    continue
                if name == "speakers":
                    found.speakers = file if found.speakers is None else found.speakers
                elif name == "histories" or (author_files and file.suffix.lower() == ".txt"):
                    found.histories.append(file)
                elif real not in taken:
                    taken[real] = split
                    found.tables[split or folder_split].append(file)
                elif taken[real] != split and (split or not table.is_dir()):
                    raise InputError(f"{file}: given for two splits. Held-out files must differ from the others.")
    return found


def _real(file: File) -> Path:
    return Path(str(file)).resolve()


def _flatten(source: Source) -> list[Table]:
    if source is None:
        return []
    if isinstance(source, list | tuple) and not any(isinstance(item, Mapping) for item in source[:1]):
        return [table for item in source for table in _flatten(item)]
    return [as_table(source)]


def _files_with_splits(
    path: Path, has_test: bool, text_files: bool, format: str | None
) -> list[tuple[File, str | None]]:
    """Subfolders and files named for a split are honoured. A lone `dev` is what results are reported on: `test`."""
    files = find_files(path, text_files, format)
    tops = [parts[0].lower().partition(".")[0] if parts else "" for parts in files]
    names: dict[str, str | None] = {**SPLIT_NAMES, "train": None}
    if "test" not in tops and not has_test:
        names["dev"] = "test"
    if all(map(names.get, tops)):  # nothing would be left to train on, so the name means something else
        names = {}
    return [(file, names.get(top)) for file, top in zip(files.values(), tops, strict=True)]
