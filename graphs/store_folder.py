"""A graph store on disk: its manifest and its Arrow files."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import read_manifest
from hetermpc.data_loaders.io.writing import replacing, write_manifest
from hetermpc.graphs.columns import SCHEMAS, from_format_1

FORMAT_VERSION = 2
MANIFEST = "store.json"


def read_store(path: Path) -> tuple[dict[str, pa.Table], dict[str, Any]]:
    """The tables, memory-mapped and in the current format, and the manifest."""
    if not (path / MANIFEST).is_file():
        raise InputError(f"{path}: no graph store here. Make one with `hetermpc build-graphs --out {path}`.")
    manifest = read_manifest(path / MANIFEST, FORMAT_VERSION)
    is_format_1 = manifest.pop("format_version") == 1
    try:
        files = {name: _table_file(path, name, manifest) for name in SCHEMAS if name != "asides" or not is_format_1}
        tables = {name: pa.ipc.open_file(pa.memory_map(str(file))).read_all() for name, file in files.items()}
    except (pa.ArrowException, OSError, KeyError) as error:
        raise InputError(f"{path}: the store is damaged ({error}). Build it again.") from None
    return from_format_1(tables) if is_format_1 else tables, manifest


def write_store(path: Path, tables: dict[str, pa.Table], manifest: dict[str, Any]) -> None:
    path.mkdir(parents=True, exist_ok=True)
    old = read_manifest(path / MANIFEST, FORMAT_VERSION) if (path / MANIFEST).exists() else None
    for name, table in tables.items():
        with replacing(_table_file(path, name, manifest)) as scratch, pa.OSFile(str(scratch), "wb") as sink:
            write_table(table, sink)
    write_manifest(path / MANIFEST, FORMAT_VERSION, manifest)  # the switch from old to new
    if old and old["fingerprint"] != manifest["fingerprint"]:
        for name in SCHEMAS:
            _table_file(path, name, old).unlink(missing_ok=True)


def _table_file(folder: Path, name: str, manifest: dict[str, Any]) -> Path:
    return folder / f"{name}-{manifest['fingerprint']}.arrow"


def write_table(table: pa.Table, sink: pa.NativeFile) -> None:
    with pa.ipc.new_file(sink, table.schema) as writer:
        writer.write_table(table)
