"""Which files under a folder or in a zip hold conversations."""

import posixpath
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.inputs.formats import READERS, recognised_format
from hetermpc.data_loaders.io.archives import File, files_under
from hetermpc.data_loaders.io.preview import Preview
from hetermpc.data_loaders.readers.irc import log_of

Parts = tuple[str, ...]  # a file's path within the folder or zip
ABOUT_PEOPLE = ("speakers.", "histories.")


def find_files(path: Path, text_files: bool = False, format: str | None = None) -> dict[Parts, File]:
    """`path` itself, or the conversation files at any depth under it, by the parts of their paths within it."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder. Check the path.")
    if not path.is_dir() and path.suffix.lower() != ".zip":
        return {(): log_of(path)}
    files = files_under(path)
    formats = {parts: recognised_format(Preview(file)) for parts, file in files.items()}
    patterns = _companion_patterns(formats)
    takes_all = format is not None and READERS.require(format).recognises is None
    wanted = {}
    for parts, file in files.items():
        owners = _owners(parts, patterns)
        if owners and file.name.lower().startswith(ABOUT_PEOPLE):
            is_wanted = "convokit" not in owners
        elif owners:
            is_wanted = formats[parts] in owners
        else:
            is_text = text_files and file.suffix.lower() == ".txt"
            is_wanted = takes_all or is_text or formats[parts] is not None or Preview(file).is_table
        if is_wanted:
            wanted[parts] = file
    if not wanted:
        raise InputError(f"{path}: no conversation files in it. See docs/formats.md for what is read.")
    return wanted


def _companion_patterns(formats: Mapping[Parts, str | None]) -> dict[str, set[tuple[str, str]]]:
    """For each folder, the (format, pattern) pairs of the exports whose other files lie under it."""
    patterns: dict[str, set[tuple[str, str]]] = {}
    for folder, name in {(parts[:-1], name) for parts, name in formats.items() if name}:
        for pattern in READERS[name].companions:
            depth = len(folder) - pattern.count("../")
            if depth >= 0:
                patterns.setdefault("/".join(folder[:depth]), set()).add((name, pattern.replace("../", "")))
    return patterns


def _owners(parts: Parts, patterns: Mapping[str, set[tuple[str, str]]]) -> set[str]:
    """The formats of the exports that count this file among their own."""
    return {
        name
        for depth in range(len(parts))
        for name, pattern in patterns.get("/".join(parts[:depth]), ())
        if fnmatchcase(posixpath.join(*parts[depth:]), pattern)
    }
