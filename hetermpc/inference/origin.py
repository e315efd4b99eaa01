"""The graph store that a model was trained on."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.graphs.store import GraphStore
from hetermpc.graphs.store_folder import read_store


@dataclass(frozen=True)
class Origin:
    """What a run remembers of its data."""

    path: str | None
    fingerprint: str
    settings: dict[str, Any]  # of the build
    counts: dict[str, Any] = field(default_factory=dict)
    # The runs that it continued from, latest first: each one's `run`, and the `path` and `fingerprint` of its store.
    started_from: list[dict[str, Any]] = field(default_factory=list)

    def open(self) -> GraphStore:
        """The very tables that it was trained on. A later build's test split might hold its training examples."""
        if self.path is None:
            raise InputError("This run was trained on graphs that were never saved. Name a store with --graphs.")
        folder = Path(self.path)
        if not folder.exists():
            raise InputError(f"{folder}: this run's graph store is no longer here. Name a store with --graphs.")
        store = GraphStore(*read_store(folder, self.fingerprint), folder)
        if store.fingerprint != self.fingerprint:
            raise InputError(
                f"{folder}: rebuilt from other data since this run was trained on it. "
                "Build the old data again, or pass --graphs to use the new store on purpose."
            )
        return store
