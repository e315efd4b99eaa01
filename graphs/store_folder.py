"""A graph store on disk: its manifest, its Arrow files, and the earlier builds that runs still need.

Tables are named after their fingerprint, so a new build is written beside the old one, and replacing the manifest
switches between them.
"""

import json
import logging
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import filelock
import pyarrow as pa

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import read_lines, read_manifest
from hetermpc.data_loaders.io.writing import (
    RUN_MANIFEST,
    STORE_MANIFEST,
    remove_partial_files,
    replacing,
    write_manifest,
    write_text,
)
from hetermpc.graphs.columns import SCHEMAS, stored_names, upgraded

FORMAT_VERSION = 3
MANIFEST = STORE_MANIFEST
_LOCK, _RUN_LIST = ".building", ".runs"
_FILE_OF_A_BUILD = re.compile(r"(?P<name>[a-z_]+)-(?P<fingerprint>[0-9a-f]{16})\.(?:arrow|json)")
_OUR_NAMES = {*SCHEMAS, *stored_names(2).values(), "store"}

Tables = dict[str, pa.Table]
Manifest = dict[str, Any]


def read_store(path: Path, fingerprint: str | None = None) -> tuple[Tables, Manifest]:
    """The tables, memory-mapped and in the current format, and the manifest.

    They are those of the latest build, or of the earlier one with this `fingerprint` if it was kept.
    """
    if not (path / MANIFEST).is_file():
        raise InputError(f"{path}: no graph store here. Make one with `hetermpc build-graphs --out {path}`.")
    is_earlier = fingerprint is not None and _earlier_manifest(path, fingerprint).is_file()
    manifest_file = _earlier_manifest(path, str(fingerprint)) if is_earlier else path / MANIFEST
    manifest = read_manifest(manifest_file, FORMAT_VERSION)
    version = manifest.pop("format_version")
    try:
        files = {name: _table_file(path, stored, manifest) for name, stored in stored_names(version).items()}
        tables = {name: pa.ipc.open_file(pa.memory_map(str(file))).read_all() for name, file in files.items()}
    except (pa.ArrowException, OSError, KeyError) as error:
        raise InputError(f"{path}: the store is damaged ({error}). Build it again.") from None
    return upgraded(tables, version), manifest


def write_store(path: Path, tables: Tables, manifest: Manifest) -> tuple[Tables, Manifest]:
    """Write a build and open it. Builds into one folder take turns, and nothing of an interrupted one is left."""
    path.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(path / _LOCK):
        builds = _builds(path)
        kept = set(builds)
        needed = _runs_that_need(path, kept - {manifest["fingerprint"]})
        for fingerprint, runs in needed.items():
            _refuse_to_keep_private_text(path, builds[fingerprint], manifest, runs)
        try:
            for name, table in tables.items():
                with replacing(_table_file(path, name, manifest)) as scratch, pa.OSFile(str(scratch), "wb") as sink:
                    write_table(table, sink)
            for fingerprint in needed:
                write_text(_earlier_manifest(path, fingerprint), json.dumps(builds[fingerprint], indent=2) + "\n")
            write_manifest(path / MANIFEST, FORMAT_VERSION, manifest)  # the switch from old to new
            kept = {manifest["fingerprint"], *needed}
            _earlier_manifest(path, manifest["fingerprint"]).unlink(missing_ok=True)
        finally:
            _remove_other_builds(path, kept)
        for runs in needed.values():
            logging.getLogger("hetermpc").warning(
                "%s also keeps its earlier tables, which %s needs. They go at the first build after you delete that.",
                *(path, _listed(runs)),
            )
        return read_store(path)


def write_table(table: pa.Table, sink: pa.NativeFile) -> None:
    """Write one table in Arrow's file format."""
    with pa.ipc.new_file(sink, table.schema) as writer:
        writer.write_table(table)


def register_runs(store: Path, runs: Iterable[Path]) -> None:
    """Note in a store which runs need its tables. A store that is read-only cannot be built again either."""
    with suppress(OSError, ValueError), filelock.FileLock(store / _LOCK):
        lines = {*_registered_runs(store), *(os.path.relpath(run.resolve(), store.resolve()) for run in runs)}
        write_text(store / _RUN_LIST, "".join(f"{line}\n" for line in sorted(lines)))


def _table_file(folder: Path, name: str, manifest: Manifest) -> Path:
    return folder / f"{name}-{manifest['fingerprint']}.arrow"


def _earlier_manifest(folder: Path, fingerprint: str) -> Path:
    return folder / f"store-{fingerprint}.json"


def _builds(folder: Path) -> dict[str, Manifest]:
    """The manifests in a folder, by fingerprint."""
    files = [*folder.glob(f"store-{'[0-9a-f]' * 16}.json"), *folder.glob(MANIFEST)]
    manifests = [read_manifest(file, FORMAT_VERSION) for file in files]
    return {manifest["fingerprint"]: manifest for manifest in manifests if "fingerprint" in manifest}


def _registered_runs(store: Path) -> list[str]:
    return [line.rstrip("\n") for line in read_lines(store / _RUN_LIST)] if (store / _RUN_LIST).exists() else []


def _runs_that_need(store: Path, fingerprints: set[str]) -> dict[str, list[Path]]:
    """The runs of each of these builds. Neighbours count too: a run may be renamed, or never have registered."""
    if not fingerprints:
        return {}
    home = store.resolve()
    registered = [(home / line).resolve() for line in _registered_runs(store)]
    neighbourhoods = {home, home.parent, home.parent / "hetermpc-runs", *(run.parent for run in registered)}
    neighbours = [file.parent for folder in neighbourhoods for file in folder.glob(f"*/{RUN_MANIFEST}")]
    needed: dict[str, list[Path]] = {}
    for run in sorted({*registered, *neighbours}):
        with suppress(OSError, ValueError, LookupError, TypeError):  # deleted since, or another program's file
            origin = json.loads((run / RUN_MANIFEST).read_bytes())["graphs"]
            uses_this_store = run in registered or Path(origin["path"]).name == home.name
            if uses_this_store and origin["fingerprint"] in fingerprints:
                needed.setdefault(origin["fingerprint"], []).append(run)
    return needed


def _refuse_to_keep_private_text(folder: Path, old: Manifest, new: Manifest, runs: list[Path]) -> None:
    """The old tables can be neither deleted, since runs need them, nor left beside a build that hides more."""
    if _privacy_level(new) > _privacy_level(old) or new.get("has_opt_outs"):
        raise InputError(
            f"{folder} holds earlier tables, which {_listed(runs)} needs, and they may show names or texts that this "
            "build removes. Build into another folder with --out, or delete what was trained on them and build again."
        )


def _privacy_level(manifest: Manifest) -> int:
    settings = manifest.get("settings", {})
    if settings.get("pseudonymize"):
        return 2
    return 0 if settings.get("keep_names") or manifest.get("format_version") == 1 else 1


def _listed(runs: list[Path]) -> str:
    return f"the run {runs[0]}" + (f" (and {len(runs) - 1} more)" if len(runs) > 1 else "")


def _remove_other_builds(folder: Path, kept: set[str]) -> None:
    remove_partial_files(folder)
    for file in folder.iterdir():
        match = _FILE_OF_A_BUILD.fullmatch(file.name)
        if match and match["name"] in _OUR_NAMES and match["fingerprint"] not in kept:
            file.unlink()
