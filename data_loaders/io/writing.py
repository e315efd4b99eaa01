"""Writing files so that nothing is lost.

Every output is first cleared by `check_output`, before any work, and then written through `replacing`.
"""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike

RUN_MANIFEST, STORE_MANIFEST = "run.json", "store.json"
# The names that a run or a store keeps for itself, whether or not it holds them yet. Three of a run's are folders.
RUN_PART = re.compile(
    r"run\.json|(?:model|checkpoint|verdicts)\.safetensors|tokenizer\.json|log\.jsonl|curves\.png|README\.md|\.lock"
    r"|adapter|tensorboard|unfinished-replacement"
)
STORE_PART = re.compile(r"store\.json|[a-z_]+-[0-9a-f]{16}\.(?:arrow|json)|\.runs|\.building")
_FOLDER_KINDS = {"run": (RUN_MANIFEST, RUN_PART), "graph store": (STORE_MANIFEST, STORE_PART)}
_PARTIAL = ".partial"
_MARKED_BYTES = 2**16


def check_output(
    path: PathLike, suffixes: Collection[str], inputs: Iterable[object] = (), marks: Collection[str] = ()
) -> Path:
    """Clear the place of a command's output, or refuse it because writing there would lose something.

    An output may replace only an empty file or an earlier output of its own kind.

    Args:
        path: Where the user wants the output.
        suffixes: Those of the output's kind, such as `.html`.
        inputs: The command's inputs: files, folders and lists of them. Anything else is ignored.
        marks: Pieces of text that every output of this kind has near its start. They tell it from a user's own file
            with the same suffix, and where they are given they decide in place of the suffix.

    Returns:
        The path.

    Example:
        >>> out = check_output("responses.jsonl", [".jsonl"], [run, graphs], marks=['"reference":', '"response":'])
    """
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{target} is a folder. Give the name of a file.")
    _refuse_parts(target)
    if not target.exists():
        nearest = next(folder for folder in target.absolute().parents if folder.exists())
        if not nearest.is_dir():
            raise InputError(f"{target} cannot be written, since {nearest} is a file. Choose another place.")
        return target
    if any(_reads(source, target) for source in _paths(inputs)):
        raise InputError(f"{target} is an input of this command. Choose another name for the output.")
    if not _is_of_kind(target, suffixes, marks):
        raise InputError(f"{target} exists, and is a file of another kind. Choose a new name, or delete it first.")
    return target


def _refuse_parts(target: Path) -> None:
    # As it was named, and where its links lead: a downloaded run's files are links into a cache.
    for place in (target.parent.resolve() / target.name, target.resolve()):
        for entry in (place, *place.parents):
            for kind, (manifest, part) in _FOLDER_KINDS.items():
                if part.fullmatch(entry.name) and (entry.parent / manifest).is_file():
                    raise InputError(f"{target} is a part of the {kind} {entry.parent}. Choose another name.")


def _paths(inputs: Iterable[object]) -> Iterator[Path]:
    for source in inputs:
        if isinstance(source, list | tuple):
            yield from _paths(source)
        elif isinstance(source, str | os.PathLike) and os.path.exists(source):  # noqa: PTH110 (Path's raises on long text)
            yield Path(source)


def _reads(source: Path, target: Path) -> bool:
    """A folder of data is read whole. Of a run or a store, only its own parts are."""
    if not source.is_dir():
        return target.samefile(source)
    is_ours = any((source / manifest).is_file() for manifest, _ in _FOLDER_KINDS.values())
    return not is_ours and target.resolve().is_relative_to(source.resolve())


def _is_of_kind(target: Path, suffixes: Collection[str], marks: Collection[str]) -> bool:
    if not target.is_file():  # a device or a pipe
        return False
    with target.open("rb") as file:
        start = file.read(_MARKED_BYTES)
    if not start:
        return True
    return all(mark.encode() in start for mark in marks) if marks else target.suffix.lower() in suffixes


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` on success, so that a crash leaves the old file whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # A folder of its own keeps two writers apart, and catches the temporary files that libraries make beside theirs.
    with tempfile.TemporaryDirectory(suffix=_PARTIAL, prefix=".", dir=path.parent) as folder:
        scratch = Path(folder) / path.name
        scratch.touch()
        usual_mode = scratch.stat().st_mode
        yield scratch
        scratch.chmod(usual_mode)  # safetensors makes its files private to their owner
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)


def remove_partial_files(folder: Path) -> None:
    """Remove what writers that were killed left in a folder. The caller holds that folder's lock."""
    for path in folder.glob(f".*{_PARTIAL}"):
        remove(path)


def remove(path: Path) -> None:
    """Remove a file or a whole folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_text(path: Path, content: str, encoding: str = "utf-8") -> None:
    """Write a whole text file, or nothing."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    with replacing(path) as scratch:
        scratch.write_text(content, encoding, newline="")


def write_manifest(path: Path, version: int, content: dict[str, Any]) -> None:
    """Write the JSON file that describes a store or a run."""
    write_text(path, json.dumps({"format_version": version, **content}, indent=2) + "\n")
