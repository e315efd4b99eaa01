"""Reading text files, the same way everywhere."""

import codecs
import io
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import ijson

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.archives import DAMAGE, File, decompressed

PathLike = str | os.PathLike[str]

_encoding = ContextVar("encoding", default="utf-8")
_JSON_REMEDY = "Give a JSON list of objects, or one whole object a line, and check that the file is whole."


@contextmanager
def text_encoding(name: str | None) -> Iterator[None]:
    """Within this block, every reader decodes its text files with this encoding. None is UTF-8."""
    name = name or "utf-8"
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except (LookupError, ValueError):
        raise InputError(f"Unknown encoding {name!r}. Give one such as utf-8, cp1252 or utf-16.") from None
    token = _encoding.set(codecs.lookup(name).name)
    try:
        yield
    finally:
        _encoding.reset(token)


def codec() -> str:
    """The current encoding's decoder. That of UTF-8 also passes over a byte-order mark."""
    return "utf-8-sig" if _encoding.get() == "utf-8" else _encoding.get()


@contextmanager
def _open_text(path: File, newline: str | None = None) -> Iterator[TextIO]:
    try:
        with path.open("rb") as file, io.TextIOWrapper(decompressed(path, file), codec(), newline=newline) as text:
            yield text
    except UnicodeError as error:
        near = ""
        if isinstance(error, UnicodeDecodeError):
            near = f", near {error.object[max(0, error.start - 20) : error.start + 10]!r}"
        raise InputError(
            f"{path}: not {_encoding.get().upper()} text{near}. Save it as UTF-8, or give build-graphs its encoding: "
            "Excel's CSV is usually --encoding cp1252, and its Unicode Text is --encoding utf-16."
        ) from None
    except DAMAGE as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: {cause}. Check the path, and that the file is whole.") from None


def read_lines(path: File, newline: str | None = None) -> Iterator[str]:
    """Stream the lines of a text file, with their line ends."""
    with _open_text(path, newline) as text:
        yield from text


def read_text(path: File, characters: int = -1) -> str:
    """The whole of a text file, or its first `characters`."""
    with _open_text(path) as text:
        return text.read(characters)


def read_json_records(path: File) -> Iterator[tuple[str, dict[str, Any]]]:
    """(place, object) pairs from JSON Lines, which are streamed, or from one JSON list or object."""
    for place, record in _json_values(path):
        if not isinstance(record, dict):
            raise InputError(f"{place}: not a JSON object. {_JSON_REMEDY}")
        yield place, record


def _json_values(path: File) -> Iterator[tuple[str, Any]]:
    name = str(path)
    first_line = next((line.strip() for line in read_lines(path) if not line.isspace()), "")
    is_list = first_line.startswith("[")
    spans_lines = first_line.endswith(("{", "[", ","))
    del first_line  # it may be the whole file
    if is_list:
        for number, record in enumerate(_parse_json(read_text(path), name, 1), 1):
            yield f"{name}, record {number}", record
    elif spans_lines:
        yield f"{name}, line 1", _parse_json(read_text(path), name, 1)
    else:
        for number, line in enumerate(read_lines(path), 1):
            if not line.isspace():
                yield f"{name}, line {number}", _parse_json(line.rstrip(), name, number)


def _parse_json(content: str, name: str, first_line: int) -> Any:
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(f"{name}, line {line}: invalid JSON ({error.msg}). {_JSON_REMEDY}") from None
    except (RecursionError, ValueError):
        raise InputError(f"{name}, line {first_line}: JSON too deep, or a number too long. {_JSON_REMEDY}") from None


def read_large_json(path: File, object_hook: Callable[[dict[str, Any]], Any]) -> Any:
    """As `json.load` with an `object_hook`, but never holding the file's text, which can be most of the memory."""

    def value_of(event: str, value: Any) -> Any:
        if event == "start_map":
            keys = iter(next_event, ("end_map", None))
            return object_hook({key: value_of(*next_event()) for _, key in keys})
        if event == "start_array":
            return [value_of(*item) for item in iter(next_event, ("end_array", None))]
        return value

    with _open_text(path) as text:
        chunks = (chunk.encode() for chunk in iter(partial(text.read, 2**16), ""))
        events = ijson.basic_parse(ijson.from_iter(chunks), use_float=True)
        next_event = partial(next, events)
        try:
            content = value_of(*next_event())
            next(events, None)  # raises if anything follows
        except (ijson.JSONError, RecursionError) as error:
            cause = str(error).partition("\n")[0][:80]
            raise InputError(f"{path}: invalid JSON ({cause}). Export it again, and let the export finish.") from None
    return content


def read_manifest(path: Path, version: int) -> dict[str, Any]:
    """Read what `write_manifest` wrote, refusing formats newer than `version`."""
    try:
        content = json.loads(read_text(path))
        saved_version = int(content["format_version"])
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path}: damaged, or not written by hetermpc. Restore it or use another folder.") from None
    if saved_version > version:
        raise InputError(
            f"{path}: format version {saved_version} is newer than this release's {version}. Upgrade hetermpc."
        )
    return content
