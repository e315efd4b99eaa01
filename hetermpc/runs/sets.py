"""Several runs at once: their names, their common graphs, and loading each in turn."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike
from hetermpc.graphs.store import GraphStore
from hetermpc.inference.model import Model
from hetermpc.inference.origin import Origin
from hetermpc.runs.folder import load
from hetermpc.runs.formats import read_run
from hetermpc.runs.hub import run_folder
from hetermpc.runtime.progress import log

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
    """The store that all of the runs were trained on."""
    origins = {
        name: run.origin if isinstance(run, Model) else Origin(**read_run(run_folder(run))["graphs"])
        for name, run in runs.items()
    }
    first, origin = next(iter(origins.items()))
    for name, other in origins.items():
        if other.fingerprint != origin.fingerprint:
            raise InputError(
                f"{first} and {name} were trained on different graphs, so one may have seen the other's test set. "
                "Name a store that is held out from both with --graphs."
            )
    models = [run for run in runs.values() if isinstance(run, Model)]
    return models[0].graphs if models else origin.open()


def loaded(runs: Mapping[str, Run], device: str, precision: str) -> Iterator[tuple[str, Model]]:
    """One at a time, once all are known to be there."""
    for run in runs.values():
        if not isinstance(run, Model):
            read_run(run_folder(run))
    for name, run in runs.items():
        log.info("Using %s.", name)
        yield name, run if isinstance(run, Model) else load(run, device, precision)
