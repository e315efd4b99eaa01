"""Continuing an unfinished run, with the settings and the data that it started on."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike
from hetermpc.graphs.store import GraphStore
from hetermpc.inference.model import Model
from hetermpc.inference.origin import Origin
from hetermpc.runs.folder import restore
from hetermpc.runs.layout import CHECKPOINT
from hetermpc.runs.tensors import take_off_file
from hetermpc.runtime.devices import Hardware
from hetermpc.runtime.progress import log
from hetermpc.settings.training import LengthSettings, MachineSettings, TrainConfig
from hetermpc.stores import load_graphs
from hetermpc.training.checkpoint import checkpoint_weights
from hetermpc.training.earlier_run import EarlierRun
from hetermpc.training.starting import new_model


def resumed_config(folder: Path, manifest: Mapping[str, Any], chosen: Mapping[str, Any]) -> TrainConfig:
    """The run's own settings. The machine's may change, and so may an unfinished run's length."""
    saved, is_finished = TrainConfig.of(manifest["config"]), manifest["metrics"] is not None
    changeable = MachineSettings.names() | (set() if is_finished else LengthSettings.names())
    for name in sorted(chosen.keys() - changeable):
        if chosen[name] not in (None, getattr(saved, name)):
            raise InputError(
                f"{folder} was {'finished' if is_finished else 'started'} with {name} {getattr(saved, name)}, "
                f"not {chosen[name]}. Leave the option out, or train into another folder."
            )
    return replace(saved, **{name: chosen[name] for name in chosen.keys() & changeable})


def resumed_graphs(graphs: GraphStore | PathLike | None, origin: Origin) -> GraphStore:
    """The data that the run started on: where it was then, or where the user says it is now."""
    store = origin.open() if graphs is None else load_graphs(graphs)
    if store.fingerprint != origin.fingerprint:
        raise InputError(
            f"{store.path or 'The graph store'}: not the data that this run started on. "
            "Resume without --graphs or with the same ones, or train into another folder."
        )
    return store


def resumed_model(folder: Path, manifest: dict[str, Any], config: TrainConfig, store: GraphStore) -> Model:
    """The model at its last checkpoint, or as it started if there is none."""
    if not (folder / CHECKPOINT).exists():
        log.info("%s stopped before its first checkpoint: starting it again.", folder)
        started_from = Origin(**manifest["graphs"]).started_from
        return new_model(config, store, EarlierRun(started_from[0]["run"]) if started_from else None)
    log.info("Resuming %s.", folder)
    hardware = Hardware.choose(config.device, config.precision)
    model = restore(folder, manifest | {"config": asdict(config)}, checkpoint_weights(folder / CHECKPOINT), hardware)
    take_off_file(parameter for parameter in model.network.parameters() if parameter.requires_grad)
    model.graphs = store
    if store.path:
        model.origin = replace(model.origin, path=str(store.path.resolve()))
    return model
