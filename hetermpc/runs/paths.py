"""The folders that a run refers to. It saves them relative to itself, so that it holds no path of its maker's."""

import copy
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hetermpc.data_loaders.io.writing import STORE_MANIFEST
from hetermpc.runs.layout import REPLACEMENT

Manifest = dict[str, Any]


def absolute_if_folder(name: str) -> str:
    """A model's folder by its full path. A name on the Hugging Face Hub stays as it is."""
    return str(Path(name).resolve()) if Path(name).is_dir() else name


def with_relative_paths(manifest: Manifest, folder: Path) -> Manifest:
    """The manifest as it is saved in `folder`. A relative path starts with a dot, which no name on the Hub does."""
    manifest = copy.deepcopy(manifest)
    for holder, key in _references(manifest):
        if Path(holder[key]).is_absolute():
            holder[key] = _relative(Path(holder[key]), _home(folder))
    return manifest


def with_absolute_paths(manifest: Manifest, folder: Path) -> Manifest:
    """The manifest that was read from `folder`, with paths that hold from anywhere."""
    manifest = copy.deepcopy(manifest)
    for holder, key in _references(manifest):
        if holder[key].startswith("."):
            holder[key] = str(_store(holder[key], folder) if key == "path" else (_home(folder) / holder[key]).resolve())
    return manifest


def _references(manifest: Manifest) -> Iterator[tuple[dict[str, Any], str]]:
    """Each place that may name a folder, as a dict and its key."""
    graphs = manifest["graphs"]
    places = [(manifest["config"], "backbone"), (graphs, "path"), (graphs["settings"], "embedder")]
    places.append((manifest.get("verdicts", {}), "embedder"))
    places += [(earlier, key) for earlier in graphs.get("started_from", ()) for key in ("run", "path")]
    return ((holder, key) for holder, key in places if isinstance(holder.get(key), str))


def _relative(path: Path, start: Path) -> str:
    relative = Path(os.path.relpath(path, start)).as_posix() if path.drive == start.drive else path.name
    return relative if relative.startswith(".") else f"./{relative}"


def _home(folder: Path) -> Path:
    """Where a run will lie once it has finished."""
    folder = folder.resolve()
    return folder.parent if folder.name == REPLACEMENT else folder


def _store(saved: str, folder: Path) -> Path:
    """A run that was moved without its store looks under the current folder too. The fingerprint is checked later."""
    beside_the_run = (_home(folder) / saved).resolve()
    under_here = Path(*(part for part in Path(saved).parts if part != "..")).resolve()
    is_only_here = not (beside_the_run / STORE_MANIFEST).exists() and (under_here / STORE_MANIFEST).exists()
    return under_here if is_only_here else beside_the_run
