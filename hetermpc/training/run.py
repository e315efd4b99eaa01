"""Starting, resuming and finishing a run, without harming what a folder already holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import filelock
import torch

from hetermpc import runs
from hetermpc.config import TrainConfig, chosen_settings
from hetermpc.corpora import load_graphs, training_graphs
from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.files import PathLike
from hetermpc.devices import Hardware
from hetermpc.folders import DEFAULT_GRAPHS, DEFAULT_RUNS
from hetermpc.graphs.store import GraphStore
from hetermpc.model import Model, Origin
from hetermpc.models.network import Network
from hetermpc.models.persona_index import PersonaIndex
from hetermpc.models.prompts import BOUNDARY_TOKENS
from hetermpc.progress import log
from hetermpc.training.checkpoint import read_checkpoint
from hetermpc.training.loop import Trainer
from hetermpc.training.optimizer import default_rate

SAMPLE_MINUTES = 4
_OF_THE_MACHINE = {"device", "precision", "checkpoint_minutes"}
_OF_THE_LENGTH = {"epochs", "max_minutes", "patience"}


def train(
    graphs: GraphStore | PathLike | None = None,
    out: PathLike | None = None,
    *,
    preset: str | None = None,
    config: PathLike | None = None,
    resume: bool = False,
    overwrite: bool = False,
    **settings: Any,
) -> Model:
    """Train a model, save it in `out`, and return it with its best weights.

    `settings` are the fields of `TrainConfig`. They win over the `config` file, which wins over the `preset`.
    `resume` continues the run in `out`, or starts it if there is none; `overwrite` replaces it.
    """
    if resume and overwrite:
        raise InputError("resume and overwrite exclude each other. Choose one.")
    chosen = chosen_settings(preset, config, settings)
    folder = DEFAULT_RUNS / chosen.get("variant", TrainConfig.variant) if out is None else Path(out)
    if out is None:
        log.info("No run folder given: using %s.", folder)
    with _locked(folder), torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        if resume and (folder / runs.MANIFEST).exists():
            manifest = runs.read_run(folder)
            settled = _resumed_config(folder, manifest, chosen)
            store = _same_graphs(graphs, Origin(**manifest["graphs"]))
            if manifest["metrics"] is not None:
                log.info("%s has finished training: nothing to resume.", folder)
                return runs.load(folder, settled.device, settled.precision)
            trainer = _resume(folder, manifest, settled, store)
        else:
            _refuse_occupied(folder, overwrite)
            if graphs is None:
                log.info("No graphs given: using %s.", DEFAULT_GRAPHS)
            store = load_graphs(DEFAULT_GRAPHS if graphs is None else graphs)
            if store.manifest.get("is_sample") and not chosen.keys() & {"epochs", "max_minutes"}:
                log.info("This is the sample, so training stops after %d minutes at most.", SAMPLE_MINUTES)
                chosen["max_minutes"] = SAMPLE_MINUTES
            trainer = _start(folder, TrainConfig.of(chosen), store)
        model = trainer.model
        log.info(
            "Training %s with %s on %s: %d examples, %d steps an epoch.",
            *(model.config.variant, model.config.backbone, model.hardware, len(trainer.train), trainer.epoch_steps),
        )
        if not len(trainer.valid):
            log.warning("The store has no validation split, so the last weights will be kept.")
        model.path, model.metrics = folder, trainer.run()
        runs.describe(model, folder)
        (folder / runs.CHECKPOINT).unlink(missing_ok=True)
    return model


def new_model(config: TrainConfig, store: GraphStore) -> Model:
    """The pretrained backbone with fresh graph layers."""
    hardware = Hardware.choose(config.device, config.precision)
    personas = PersonaIndex.of(store["train"].require_examples().personas())
    from hetermpc.models.pretrained import load_backbone  # Transformers is slow to import, and only needed here

    torch.manual_seed(config.seed)
    backbone, tokenizer = load_backbone(config.backbone, config.dropout, len(BOUNDARY_TOKENS) * config.boundary_tokens)
    if config.lr is None:
        config = replace(config, lr=default_rate(backbone.shape))
    origin = Origin(store.path and str(store.path.resolve()), store.fingerprint)
    return Model(config, Network(config, backbone, personas), tokenizer, personas, origin, hardware)


def _start(folder: Path, config: TrainConfig, store: GraphStore) -> Trainer:
    trainer = Trainer(new_model(config, store), store, folder)  # anything wrong shows before an old run is removed
    for name in (runs.WEIGHTS, runs.CHECKPOINT, runs.LOG):
        (folder / name).unlink(missing_ok=True)
    runs.describe(trainer.model, folder)
    return trainer


def _resume(folder: Path, manifest: dict[str, Any], config: TrainConfig, store: GraphStore) -> Trainer:
    if not (folder / runs.CHECKPOINT).exists():
        log.info("%s stopped before its first checkpoint: starting it again.", folder)
        return _start(folder, config, store)
    weights, moments, state = read_checkpoint(folder / runs.CHECKPOINT)
    hardware = Hardware.choose(config.device, config.precision)
    trainer = Trainer(runs.restore(folder, manifest | {"config": vars(config)}, weights, hardware), store, folder)
    trainer.continue_from(moments, state)
    runs.describe(trainer.model, folder)
    log.info("Resuming %s from step %d.", folder, state.step)
    return trainer


def _resumed_config(folder: Path, manifest: dict[str, Any], chosen: dict[str, Any]) -> TrainConfig:
    saved = TrainConfig.of(manifest["config"])
    free = _OF_THE_MACHINE | (_OF_THE_LENGTH if manifest["metrics"] is None else set())
    for name in sorted(chosen.keys() - free):
        if chosen[name] != getattr(saved, name):
            raise InputError(
                f"{folder} was {'started' if manifest['metrics'] is None else 'finished'} with {name} "
                f"{getattr(saved, name)}, not {chosen[name]}. Leave the option out, or train into another folder."
            )
    return replace(saved, **chosen)


def _same_graphs(graphs: GraphStore | PathLike | None, origin: Origin) -> GraphStore:
    store = training_graphs(origin.path, origin.fingerprint) if graphs is None else load_graphs(graphs)
    if store.fingerprint != origin.fingerprint:
        raise InputError(
            f"{store.path or 'The graph store'}: not the data that this run started on. "
            "Resume with the same graphs, or train into another folder."
        )
    return store


def _refuse_occupied(folder: Path, overwrite: bool) -> None:
    if not (folder / runs.MANIFEST).exists():
        if foreign := [name for name in runs.FILES if (folder / name).exists()]:
            raise InputError(f"{folder}: not a run, yet it holds {foreign[0]}. Choose another folder with --out.")
    elif not overwrite:
        if runs.read_run(folder)["metrics"] is not None:
            raise InputError(f"{folder} holds a finished run. Choose another --out, or replace it with --overwrite.")
        raise InputError(
            f"{folder} holds an unfinished run. Continue it with --resume, or replace it with --overwrite."
        )


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(folder / ".lock", blocking=False):
            yield
    except filelock.Timeout:
        raise InputError(f"{folder}: another training is writing here. Wait for it, or choose another --out.") from None
