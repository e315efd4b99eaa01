"""The folder that a training writes to. A run that is already there stays whole until the new one has finished."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.writing import RUN_PART, remove, remove_partial_files
from hetermpc.runs.card import is_users_own
from hetermpc.runs.formats import read_run
from hetermpc.runs.layout import CARD, CHECKPOINT, LOCK, MANIFEST, REPLACEMENT
from hetermpc.runtime.interrupts import deferred_interrupts


def holds_run(folder: Path) -> bool:
    """Whether a training has started here."""
    return (folder / MANIFEST).exists()


def folder_to_resume(home: Path) -> Path | None:
    """The latest training that was started in `home`, if any was."""
    return next(filter(holds_run, [home / REPLACEMENT, home]), None)


def folder_to_start_in(home: Path, overwrite: bool) -> Path:
    """Where a new training writes. It is refused if that would harm what `home` holds."""
    if not holds_run(home):
        if foreign := _parts(home):
            raise InputError(f"{home}: not a run, yet it holds {foreign[0].name}. Choose another folder with --out.")
        return home
    if overwrite:
        return home / REPLACEMENT
    if _is_finished(home):
        raise InputError(f"{home} holds a finished run. Choose another --out, or replace it with --overwrite.")
    raise InputError(f"{home} holds an unfinished run. Continue it with --resume, or replace it with --overwrite.")


@contextmanager
def writing_to(home: Path) -> Iterator[None]:
    """Hold a run folder's lock, and leave nothing in it that is of no use, whatever happens."""
    created = not home.exists()
    home.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(home / LOCK)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"{home}: another training is writing here. Wait for it, or choose another --out.") from None
    try:
        _tidy(home)  # after a training that was killed
        yield
    finally:
        try:
            _tidy(home)
        finally:
            lock.release()
        if created and not holds_run(home):  # it failed before it started
            remove(home / LOCK)
            with suppress(OSError):
                home.rmdir()


def _is_finished(folder: Path) -> bool:
    return read_run(folder)["metrics"] is not None


def _tidy(home: Path) -> None:
    replacement = home / REPLACEMENT
    if holds_run(replacement) and _is_finished(replacement):
        with deferred_interrupts():
            _install(replacement, home)
    if holds_run(home):
        if not (replacement / CHECKPOINT).exists():  # there is nothing to resume
            remove(replacement)
        for folder in (home, replacement):
            remove_partial_files(folder)
        for scratch in home.glob(".tmp??????"):  # safetensors' own, which runs of format 2 had in their folder
            remove(scratch)


def _install(replacement: Path, home: Path) -> None:
    """The old manifest goes last and the new one comes last, so that this can be run again after a kill."""
    if holds_run(home):
        for part in _parts(home):
            if part.name not in (MANIFEST, REPLACEMENT):
                remove(part)
        remove(home / MANIFEST)
    for part in sorted(replacement.iterdir(), key=lambda part: part.name == MANIFEST):
        if part.name != CARD or not is_users_own(home / CARD):
            part.replace(home / part.name)


def _parts(folder: Path) -> list[Path]:
    """What a training would write over."""
    entries = sorted(folder.iterdir()) if folder.is_dir() else []
    return [entry for entry in entries if RUN_PART.fullmatch(entry.name) and entry.name not in (CARD, LOCK)]
