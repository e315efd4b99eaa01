"""Reading text and replacing files, the same way everywhere."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hetermpc.data_loaders.errors import InputError

PathLike = str | os.PathLike[str]


def read_lines(path: Path, newline: str | None = None) -> Iterator[str]:
    """Stream the lines of a UTF-8 file, with their line ends."""
    try:
        with path.open(encoding="utf-8-sig", newline=newline) as file:
            yield from file
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - 20) : error.end + 10]
        raise InputError(f"{path}: not UTF-8 text, near {near!r}. Save it with the UTF-8 encoding.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None


def read_json_lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Stream (line number, object) pairs, passing over blank lines."""
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        remedy = "Put one whole JSON object on each line."
        try:
            record = json.loads(line)
        except json.JSONDecodeError as error:
            raise InputError(f"{path}, line {number}: invalid JSON ({error.msg}). {remedy}") from None
        if not isinstance(record, dict):
            raise InputError(f"{path}, line {number}: not a JSON object. {remedy}")
        yield number, record


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` on success, so that a crash leaves the old file whole."""
    scratch = path.with_name(f".{path.name}.partial")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_manifest(path: Path, version: int, content: dict[str, Any]) -> None:
    """Write the JSON file that describes a store or a run."""
    with replacing(path) as scratch:
        scratch.write_text(json.dumps({"format_version": version, **content}, indent=2) + "\n", encoding="utf-8")


def read_manifest(path: Path, version: int) -> dict[str, Any]:
    """Read what `write_manifest` wrote, refusing formats newer than `version`."""
    try:
        content = json.loads("".join(read_lines(path)))
        found = int(content.pop("format_version"))
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path}: damaged, or not written by hetermpc. Restore it or use another folder.") from None
    if found > version:
        raise InputError(f"{path}: format version {found} is newer than this release's {version}. Upgrade hetermpc.")
    return content
