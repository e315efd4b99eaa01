"""Which files under a folder or in a zip hold conversations."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.inputs.formats import READERS, recognised_format
from hetermpc.data_loaders.inputs.lookalikes import what_it_seems
from hetermpc.data_loaders.io.archives import File, files_under
from hetermpc.data_loaders.io.headers import column_name
from hetermpc.data_loaders.io.preview import Preview
from hetermpc.data_loaders.listing import first_few
from hetermpc.data_loaders.readers.irc import log_of

Parts = tuple[str, ...]  # a file's path within the folder or zip
Patterns = dict[Parts, set[tuple[str, str]]]  # a folder -> (format, pattern) for the exports with files under it

_ABOUT_PEOPLE = ("speakers.", "histories.")
_MESSAGE_FIELDS = {"text", "body", "message", "messages", "content", "utterance", "speaker", "sender", "reply_to"}
_MESSAGE_FIELD = re.compile(rf"\b(?:{'|'.join(_MESSAGE_FIELDS)}|selftext|edus|context)\b", re.IGNORECASE)


@dataclass
class Contents:
    """What a path holds."""

    files: dict[Parts, File] = field(default_factory=dict)  # to be read
    formats: dict[Parts, str | None] = field(default_factory=dict)  # of the files of a folder or zip
    companions: list[File] = field(default_factory=list)  # an export's attachments and lists
    unknown: list[File] = field(default_factory=list)  # of no format


def find_files(path: Path, text_files: bool = False) -> dict[Parts, File]:
    """`path` itself, or the conversation files at any depth under it, by the parts of their paths within it."""
    return contents_of(path, text_files).files


def contents_of(
    path: Path, text_files: bool = False, format: str | None = None, columns: Mapping[str, str] | None = None
) -> Contents:
    """Sort the files under a path. With `text_files`, every table and `.txt` file is wanted, as for histories."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder. Check the path.")
    if not path.is_dir() and path.suffix.lower() != ".zip":
        return Contents({(): log_of(path)})
    files = files_under(path)
    contents = _sort(files, text_files, format, columns)
    if not _has_conversations(contents) and path.is_dir():  # a folder of downloads; elsewhere a zip is likely a copy
        contents = _sort(_with_zips_opened(files), text_files, format, columns)
    if not _has_conversations(contents):  # a table with other names for its columns: its reader will ask for them
        contents.files |= {parts: file for parts, file in files.items() if Preview(file).is_table}
    if not contents.files:
        raise InputError(f"{path}: no conversation files in it. {_what_it_holds(contents.unknown)}")
    return contents


def _has_conversations(contents: Contents) -> bool:
    return any(not file.name.lower().startswith(_ABOUT_PEOPLE) for file in contents.files.values())


def _with_zips_opened(files: Mapping[Parts, File]) -> dict[Parts, File]:
    opened: dict[Parts, File] = {}
    for parts, file in files.items():
        if isinstance(file, Path) and file.suffix.lower() == ".zip":
            opened |= {parts + inner: member for inner, member in files_under(file).items()}
        else:
            opened[parts] = file
    return opened


def _what_it_holds(files: list[File]) -> str:
    for file in files[:100]:
        if description := what_it_seems(Preview(file)):
            return f"{file.name} {description}"
    names = first_few([file.name for file in files], 3) or "nothing"
    return f"It holds {names}. Give one file to learn why it is not read, or see docs/exports.md for what is."


def _sort(
    files: Mapping[Parts, File], text_files: bool, format: str | None, columns: Mapping[str, str] | None
) -> Contents:
    contents = Contents()
    takes_all = format is not None and READERS.require(format).recognises is None
    is_candidate = {}
    for parts, file in files.items():
        preview = Preview(file, columns)  # one at a time, since it may hold a whole JSON file
        if preview.is_json and not preview.lines and not preview.record and preview.error is None:  # an empty file
            contents.formats[parts], is_candidate[parts] = None, False
            continue
        contents.formats[parts] = recognised_format(preview)
        is_text = text_files and (preview.is_table or preview.name.endswith(".txt"))
        is_candidate[parts] = takes_all or is_text or bool(contents.formats[parts]) or _may_hold_messages(preview)
    patterns = _companion_patterns(contents.formats)
    for parts, file in files.items():
        is_about_people = file.name.lower().startswith(_ABOUT_PEOPLE)
        owners = _owners(parts, patterns, by_name_only=is_about_people)
        if owners and contents.formats[parts] not in owners:
            contents.companions.append(file)
        elif is_candidate[parts] or (is_about_people and Preview(file).is_table):
            contents.files[parts] = log_of(file)
        else:
            contents.unknown.append(file)
    return contents


def _may_hold_messages(preview: Preview) -> bool:
    """Whether a table of no known format should reach a reader, which reads it or says what is wrong with it."""
    if not preview.is_table or ".tar." in preview.name:
        return False
    names = _MESSAGE_FIELDS | set(map(column_name, preview.columns.values()))
    if any(header & names for header in preview.headers):
        return True
    is_damaged = preview.error is not None or not any(preview.headers)
    return is_damaged and (not preview.lines or any(map(_MESSAGE_FIELD.search, preview.lines)))


def _companion_patterns(formats: Mapping[Parts, str | None]) -> Patterns:
    patterns: Patterns = {}
    for folder, name in {(parts[:-1], name) for parts, name in formats.items() if name}:
        for pattern in READERS[name].companions:
            depth = len(folder) - pattern.count("../")
            if depth >= 0:
                patterns.setdefault(folder[:depth], set()).add((name, pattern.replace("../", "")))
    return patterns


def _owners(parts: Parts, patterns: Patterns, by_name_only: bool) -> set[str]:
    """The formats of the exports that count this file among their own."""
    owners = set()
    for depth in range(len(parts)):
        path = "/".join(parts[depth:])
        for name, pattern in patterns.get(parts[:depth], ()):
            if path == pattern or (not by_name_only and fnmatchcase(path, pattern)):
                owners.add(name)
    return owners
