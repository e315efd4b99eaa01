"""The graph store that a model was trained on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.graphs.store import GraphStore


@dataclass(frozen=True)
class Origin:
    path: str | None
    fingerprint: str
    settings: dict[str, Any]

    def open(self) -> GraphStore:
        """The store, unless it has been rebuilt since: its test split might then hold training examples."""
        if self.path is None:
            raise InputError("This run was trained on graphs that were never saved. Name a store with --graphs.")
        if not Path(self.path).exists():
            raise InputError(f"{self.path}: this run's graph store is no longer here. Name a store with --graphs.")
        store = GraphStore.open(self.path)
        if store.fingerprint != self.fingerprint:
            raise InputError(
                f"{self.path}: rebuilt from other data since this run was trained on it. "
                "Build the old data again, or pass --graphs to use the new store on purpose."
            )
        return store
