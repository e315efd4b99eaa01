"""Finding the files under a path, and the reader for each."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.files import read_json_records
from hetermpc.data_loaders.hu import read_hu
from hetermpc.data_loaders.irc import LINKS_SUFFIX, LOG_SUFFIX, log_of, read_irc
from hetermpc.data_loaders.personas import Vocabulary
from hetermpc.data_loaders.plain import read_plain
from hetermpc.data_loaders.records import Conversation, Tally
from hetermpc.data_loaders.tables import TABLE_SUFFIXES, Table, container_of

_FILE_READERS = {"irc": read_irc, "hu": read_hu}
FORMATS = ("plain", *_FILE_READERS)


def find_files(path: Path, text_files: bool = False) -> list[Path]:
    """`path` itself, or the conversation files at any depth under it."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder. Check the path.")
    files = [path]
    if path.is_dir():
        files = [
            file
            for file in sorted(path.rglob("*"))
            if file.is_file()
            and file.name.lower().endswith((*TABLE_SUFFIXES, LOG_SUFFIX, LINKS_SUFFIX, *[".txt"] * text_files))
            and not any(part.startswith(".") for part in file.relative_to(path).parts)
        ]
    if not files:
        raise InputError(f"{path}: no conversation files in this folder. See docs/formats.md for what is read.")
    return list(dict.fromkeys(log_of(file) if file.name.endswith(LINKS_SUFFIX) else file for file in files))


def detect_format(table: Table) -> str:
    if not isinstance(table, Path):
        return "plain"
    if table.name.endswith(LOG_SUFFIX):
        return "irc"
    if container_of(table) == "json":
        _, first = next(read_json_records(table), ("", {}))
        if "context" in first and "text" not in first:
            return "hu"
    return "plain"


def read_conversations(
    tables: Sequence[Table], format: str | None, vocabulary: Vocabulary, tally: Tally
) -> Iterator[Conversation]:
    if format not in (None, *FORMATS):
        raise InputError(f"Unknown format {format!r}. Choose from {', '.join(FORMATS)}.")
    plain = []
    for table in tables:
        found = format or detect_format(table)
        if found == "plain" or not isinstance(table, Path):
            plain.append(table)
        else:
            yield from _FILE_READERS[found](table, tally)
    yield from read_plain(plain, vocabulary)
