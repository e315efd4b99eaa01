"""Compressed files and zips, with a limit on how far they may expand."""

import bz2
import gzip
import io
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

from backports import zstd

from hetermpc.data_loaders.errors import InputError

File = Path | zipfile.Path
# Text shrinks 4 to 30 times. Anything may expand to the floor, and beyond it by this ratio at most.
MAX_EXPANSION, EXPANSION_FLOOR = 500, 2**24
_UTF8_NAME = 0x800  # a flag of a zip's entry
_WINDOW_BITS = 31  # Pushshift's dumps declare 2 GiB, which is above zstd's default limit

DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".bz2": bz2.open,
    ".gz": gzip.open,
    ".zst": lambda file: zstd.open(file, options={zstd.DecompressionParameter.window_log_max: _WINDOW_BITS}),
}
DAMAGE = (OSError, EOFError, zlib.error, zstd.ZstdError, zipfile.BadZipFile)


def folder_of(file: File) -> File:
    return cast(File, file.parent)


def _check_expansion(path: object, packed: int, unpacked: int) -> None:
    if unpacked > max(EXPANSION_FLOOR, MAX_EXPANSION * packed):
        raise InputError(f"{path}: it expands over {MAX_EXPANSION} times. If that is as it should be, unpack it first.")


class _Expanding(io.RawIOBase):
    def __init__(self, path: File, packed: IO[bytes]) -> None:
        self.path, self.packed, self.size = path, packed, 0
        self.unpacked = DECOMPRESSORS[path.suffix.lower()](packed)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self.unpacked.readinto(buffer)
        self.size += count
        _check_expansion(self.path, self.packed.tell(), self.size)
        return count


def decompressed(path: File, file: IO[bytes]) -> IO[bytes]:
    return io.BufferedReader(_Expanding(path, file), 2**20) if path.suffix.lower() in DECOMPRESSORS else file


def open_zip(path: File) -> zipfile.ZipFile:
    """zipfile never reads past an entry's declared size, so those sizes are all that needs checking."""
    try:
        archive = zipfile.ZipFile(path if isinstance(path, Path) else io.BytesIO(path.read_bytes()))
    except (*DAMAGE, NotImplementedError, UnicodeError) as error:
        raise InputError(f"{path}: not a whole {path.suffix} file ({error}). Export it again.") from None
    entries = archive.infolist()
    for entry in entries:
        if not entry.flag_bits & _UTF8_NAME:  # Slack, WhatsApp and macOS write UTF-8 names without saying so
            with suppress(UnicodeError):
                entry.filename = entry.filename.encode("cp437").decode()
    archive.NameToInfo = {entry.filename: entry for entry in entries}
    _check_expansion(path, sum(entry.compress_size for entry in entries), sum(entry.file_size for entry in entries))
    if any(entry.flag_bits & 1 or entry.compress_type not in (0, 8, 12, 14) for entry in entries):
        raise InputError(f"{path}: it has a password, or a compression that Python cannot read. Unpack it first.")
    return archive


def files_under(path: Path) -> dict[tuple[str, ...], File]:
    """The visible files of a folder or a zip, in order, by the parts of their paths within it."""
    files: dict[tuple[str, ...], File]
    if path.is_dir():
        files = {file.relative_to(path).parts: file for file in path.rglob("*") if file.is_file()}
    else:
        root = zipfile.Path(open_zip(path))
        files = {tuple(name.split("/")): root / name for name in root.root.namelist() if not name.endswith("/")}
    hidden = (".", "__MACOSX", "~$")  # the last is Excel's lock file
    return {parts: files[parts] for parts in sorted(files) if not any(part.startswith(hidden) for part in parts)}
