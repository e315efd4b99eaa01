"""Reading text and replacing files, the same way everywhere."""

import bz2
import gzip
import json
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hetermpc.data_loaders.errors import InputError

PathLike = str | os.PathLike[str]
DECOMPRESSORS: dict[str, Callable[..., Any]] = {".bz2": bz2.open, ".gz": gzip.open}


def read_lines(path: Path, newline: str | None = None) -> Iterator[str]:
    """Stream the lines of a UTF-8 file, with their line ends."""
    try:
        with DECOMPRESSORS.get(path.suffix.lower(), open)(path, "rt", encoding="utf-8-sig", newline=newline) as file:
            yield from file
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - 20) : error.end + 10]
        raise InputError(f"{path}: not UTF-8 text, near {near!r}. Save it with the UTF-8 encoding.") from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: {cause}. Check the path, and that the file is whole.") from None


def read_json_records(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """(place, object) pairs from JSON Lines, which are streamed, or from one JSON list."""
    lines = ((number, line) for number, line in enumerate(read_lines(path), 1) if line.strip())
    for number, line in lines:
        is_list = line.lstrip().startswith("[")
        remedy = "Give a JSON list of objects, or one whole object a line."
        try:
            parsed = json.loads("".join(read_lines(path)) if is_list else line)
        except json.JSONDecodeError as error:
            number = error.lineno if is_list else number
            raise InputError(f"{path}, line {number}: invalid JSON ({error.msg}). {remedy}") from None
        for index, record in enumerate(parsed if is_list else [parsed], 1):
            place = f"{path}, record {index}" if is_list else f"{path}, line {number}"
            if not isinstance(record, dict):
                raise InputError(f"{place}: not a JSON object. {remedy}")
            yield place, record
        if is_list:
            return


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` on success, so that a crash leaves the old file whole."""
    scratch = path.with_name(f".{path.name}.partial")
    try:
        scratch.touch()
        usual_mode = scratch.stat().st_mode
        yield scratch
        scratch.chmod(usual_mode)  # safetensors makes its files private to their owner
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
