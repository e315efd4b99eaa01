"""Reading text files, the same way everywhere."""

import io
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.archives import DAMAGE, File, decompressed

PathLike = str | os.PathLike[str]


def read_lines(path: File, newline: str | None = None) -> Iterator[str]:
    """Stream the lines of a UTF-8 file, with their line ends."""
    try:
        with path.open("rb") as file, io.TextIOWrapper(decompressed(path, file), "utf-8-sig", newline=newline) as text:
            yield from text
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - 20) : error.end + 10]
        raise InputError(f"{path}: not UTF-8 text, near {near!r}. Save it with the UTF-8 encoding.") from None
    except DAMAGE as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: {cause}. Check the path, and that the file is whole.") from None


def read_json_records(path: File) -> Iterator[tuple[str, dict[str, Any]]]:
    """(place, object) pairs from JSON Lines, which are streamed, or from one JSON list or indented object."""
    name, remedy = (
        str(path),
        "Give a JSON list of objects, or one whole object a line, and check that the file is whole.",
    )
    lines = ((number, line) for number, line in enumerate(read_lines(path), 1) if not line.isspace())
    for count, (number, line) in enumerate(lines):
        is_whole = not count and (line.lstrip().startswith("[") or line.strip() == "{")
        try:
            parsed = json.loads("".join(read_lines(path)) if is_whole else line)
        except json.JSONDecodeError as error:
            number = error.lineno if is_whole else number
            raise InputError(f"{name}, line {number}: invalid JSON ({error.msg}). {remedy}") from None
        except (RecursionError, ValueError):
            raise InputError(f"{name}, line {number}: JSON too deep, or a number too long. {remedy}") from None
        is_list = is_whole and isinstance(parsed, list)
        for index, record in enumerate(parsed if is_list else [parsed], 1):
            place = f"{name}, record {index}" if is_list else f"{name}, line {number}"
            if not isinstance(record, dict):
                raise InputError(f"{place}: not a JSON object. {remedy}")
            yield place, record
        if is_whole:
            return


def read_manifest(path: Path, version: int) -> dict[str, Any]:
    """Read what `write_manifest` wrote, refusing formats newer than `version`."""
    try:
        content = json.loads("".join(read_lines(path)))
        found = int(content["format_version"])
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path}: damaged, or not written by hetermpc. Restore it or use another folder.") from None
    if found > version:
        raise InputError(f"{path}: format version {found} is newer than this release's {version}. Upgrade hetermpc.")
    return content
