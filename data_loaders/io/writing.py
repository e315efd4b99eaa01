"""Writing files so that nothing is lost."""

import json
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike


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


def write_text(path: Path, content: str, encoding: str = "utf-8") -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch:
        scratch.write_text(content, encoding, newline="")


def write_manifest(path: Path, version: int, content: dict[str, Any]) -> None:
    """Write the JSON file that describes a store or a run."""
    write_text(path, json.dumps({"format_version": version, **content}, indent=2) + "\n")


def check_output(path: PathLike, suffixes: Collection[str], inputs: Iterable[object] = ()) -> Path:
    """The place of a command's output, refused before any work if writing there would lose something.

    `suffixes` are those of the output's kind, such as `.html`. Of `inputs`, all that are not paths are ignored.
    """
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{target} is a folder. Give the name of a file.")
    if not target.exists():
        return target
    for source in inputs:
        if isinstance(source, str | os.PathLike) and Path(source).exists() and target.samefile(source):
            raise InputError(f"{target} is an input of this command. Choose another name for the output.")
    if target.suffix.lower() not in suffixes:
        raise InputError(f"{target} exists, and is a file of another kind. Choose a name ending in {min(suffixes)}.")
    return target
