"""Several runs at once: their names, their common graphs, and loading each in turn."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike
from hetermpc.graphs.store import GraphStore
from hetermpc.inference.model import Model
from hetermpc.inference.predictor import Origin
from hetermpc.runs.folder import load, read_run
from hetermpc.runtime.progress import log
from hetermpc.stores import training_graphs

Run = Model | PathLike
Runs = Run | Sequence[Run] | Mapping[str, Run]


def named_runs(runs: Runs) -> dict[str, Run]:
    """Each by its folder's name, or by its whole path where names repeat."""
    if isinstance(runs, Mapping):
        return dict(runs)
    given = [runs] if isinstance(runs, Model | str | os.PathLike) else list(runs)
    paths = [Path(run.path or run.config.variant) if isinstance(run, Model) else Path(run) for run in given]
    for names in ([path.resolve().name for path in paths], list(map(str, paths))):
        if given and len(set(names)) == len(given):
            return dict(zip(names, given, strict=True))
    raise InputError("Give one run or more, and each only once.")


def shared_graphs(runs: Mapping[str, Run]) -> GraphStore:
    origins = {
        name: run.origin if isinstance(run, Model) else Origin(**read_run(Path(run))["graphs"])
        for name, run in runs.items()
    }
    first, origin = next(iter(origins.items()))
    for name, other in origins.items():
        if other.fingerprint != origin.fingerprint:
            raise InputError(
                f"{first} and {name} were trained on different graphs, so one may have seen the other's test set. "
                "Name a store that is held out from both with --graphs."
            )
    return training_graphs(origin.path, origin.fingerprint)


def loaded(runs: Mapping[str, Run], device: str, precision: str) -> Iterator[tuple[str, Model]]:
    """One at a time, once all are known to be there."""
    for run in runs.values():
        if not isinstance(run, Model):
            read_run(Path(run))
    for name, run in runs.items():
        log.info("Using %s.", name)
        yield name, run if isinstance(run, Model) else load(run, device, precision)
