"""Sorting the user's paths and tables: which hold conversations, of which split, and which describe people."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.inputs.finding import Contents, contents_of, find_files
from hetermpc.data_loaders.io.archives import File
from hetermpc.data_loaders.io.rows import Table
from hetermpc.data_loaders.readers.plain import SPLIT_NAMES

Source = Any  # a path, a DataFrame, a list of dicts, or a list of any of these
_SPLIT_WORD = re.compile(rf"(?<![a-z])(?:{'|'.join(SPLIT_NAMES)})(?![a-z])")


@dataclass
class Sources:
    tables: dict[str | None, list[Table]] = field(default_factory=lambda: {None: [], "valid": [], "test": []})
    speakers: Table = None
    histories: list[Table] = field(default_factory=list)
    formats: dict[str, str | None] = field(default_factory=dict)  # of the files already looked at, by path
    companions: list[File] = field(default_factory=list)  # passed over: exports' attachments and lists
    unknown: list[File] = field(default_factory=list)  # passed over: of no format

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
    columns: Mapping[str, str] | None = None,
) -> Sources:
    """Each file is read once. Those called `speakers.*` or `histories.*` need no option, nor do `author_files`."""
    sources = Sources(speakers=as_table(speakers))
    for table in _flatten(histories):
        sources.histories += find_files(table, text_files=True).values() if isinstance(table, Path) else [table]
    described = {_real(table) for table in (sources.speakers, *sources.histories) if isinstance(table, File)}
    taken: dict[Path, str | None] = {}
    for split, given in (("test", test), ("valid", valid), (None, source)):
        for table in _flatten(given):
            if not isinstance(table, Path):
                sources.tables[split].append(table)
                continue
            contents = contents_of(table, author_files, format, columns)
            sources.formats |= {str(file): contents.formats.get(parts) for parts, file in contents.files.items()}
            sources.companions += contents.companions
            sources.unknown += [file for file in contents.unknown if _real(file) not in described]
            for file, named_split in _files_with_splits(contents, has_test=test is not None):
                name, real = file.name.lower().partition(".")[0], _real(file)
                if real in described:
                    continue
                if name == "speakers":
                    sources.speakers = file if sources.speakers is None else sources.speakers
                elif name == "histories" or (author_files and file.suffix.lower() == ".txt"):
                    sources.histories.append(file)
                elif real not in taken:
                    taken[real] = split
                    sources.tables[split or named_split].append(file)
                elif taken[real] != split and (split or not table.is_dir()):
                    raise InputError(f"{file}: given for two splits. Held-out files must differ from the others.")
    sources.unknown = [file for file in sources.unknown if _real(file) not in taken]
    return sources


def _real(file: File) -> Path:
    return Path(str(file)).resolve()


def _flatten(source: Source) -> list[Table]:
    if source is None:
        return []
    if isinstance(source, list | tuple) and not any(isinstance(item, Mapping) for item in source[:1]):
        return [table for item in source for table in _flatten(item)]
    return [as_table(source)]


def _files_with_splits(contents: Contents, has_test: bool) -> list[tuple[File, str | None]]:
    """Subfolders and files named for a split are honoured. A lone `dev` is what results are reported on: `test`."""
    words = _split_words(_top_names(contents))
    splits: dict[str, str | None] = {**SPLIT_NAMES, "train": None}
    if "test" not in words and not has_test:
        splits["dev"] = "test"
    if all(map(splits.get, words)):  # nothing would be left to train on, so the name means something else
        splits = {}
    return [(file, splits.get(word)) for file, word in zip(contents.files.values(), words, strict=True)]


def _top_names(contents: Contents) -> list[str]:
    """For each file, the first name in its path that not all files share. A Slack channel's name says no split."""
    folders = zip(*(parts[:-1] for parts in contents.files), strict=False)
    depth = len(list(takewhile(lambda names: len(set(names)) == 1, folders)))
    names = []
    for parts in contents.files:
        is_channel = contents.formats.get(parts) == "slack" and len(parts) - depth <= 2
        names.append("" if is_channel or not parts else parts[depth].lower())
    return names


def _split_words(names: list[str]) -> list[str]:
    """The split that each name says: `dev.csv`, or `dev_chat.csv` if there is also a `train_chat.csv`."""
    training = {_SPLIT_WORD.sub("*", name) for name in names if _SPLIT_WORD.findall(name) == ["train"]}
    words = []
    for name in names:
        in_name = _SPLIT_WORD.findall(name)
        is_one_of_a_set = len(in_name) == 1 and _SPLIT_WORD.sub("*", name) in training
        words.append(in_name[0] if is_one_of_a_set else name.partition(".")[0])
    return words
