"""Starting, resuming and finishing a run, without harming what a folder already holds."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import filelock
import torch

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike
from hetermpc.graphs.store import GraphStore
from hetermpc.inference.model import Model
from hetermpc.inference.predictor import Origin
from hetermpc.models.persona_index import PersonaIndex
from hetermpc.models.responder import KnownSpeakers
from hetermpc.runs import folder as runs
from hetermpc.runtime.devices import Hardware
from hetermpc.runtime.folders import DEFAULT_GRAPHS, DEFAULT_RUNS
from hetermpc.runtime.processes import ProcessGroup, joined_processes
from hetermpc.runtime.progress import log
from hetermpc.settings.presets import chosen_settings
from hetermpc.settings.training import TrainConfig
from hetermpc.settings.variants import VARIANTS
from hetermpc.stores import load_graphs, training_graphs
from hetermpc.training.checkpoint import State, Tensors, read_checkpoint
from hetermpc.training.loop import Trainer, validation_sample
from hetermpc.variants import variant_class

SAMPLE_MINUTES = 4
_OF_THE_MACHINE = {"device", "precision", "checkpoint_minutes", "kernels", "recompute"}
_OF_THE_LENGTH = {"epochs", "max_minutes", "max_examples", "patience"}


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
    with (
        joined_processes() as processes,
        _locked(folder) if processes.leads else nullcontext(),
        torch.random.fork_rng(devices=range(torch.cuda.device_count() if processes.size == 1 else 0)),
    ):
        if out is None:
            log.info("No run folder given: using %s.", folder)
        if resume and (folder / runs.MANIFEST).exists():
            manifest = runs.read_run(folder)
            settled = _resumed_config(folder, manifest, chosen)
            store = _same_graphs(graphs, Origin(**manifest["graphs"]))
            if manifest["metrics"] is not None:
                log.info("%s has finished training: nothing to resume.", folder)
                return runs.load(folder, settled.device, settled.precision)
            return _resume(folder, manifest, settled, store, processes)
        _refuse_occupied(folder, overwrite)
        if graphs is None:
            log.info("No graphs given: using %s.", DEFAULT_GRAPHS)
        store = load_graphs(DEFAULT_GRAPHS if graphs is None else graphs)
        if store.manifest.get("is_sample") and not chosen.keys() & {"epochs", "max_minutes", "max_examples"}:
            log.info("This is the sample, so training stops after %d minutes at most.", SAMPLE_MINUTES)
            chosen["max_minutes"] = SAMPLE_MINUTES
        defaults = dict(VARIANTS[chosen.get("variant", TrainConfig.variant)].defaults)
        return _fit(_start(folder, TrainConfig.of(defaults | chosen), store, processes), store, folder, processes)


def new_model(config: TrainConfig, store: GraphStore) -> Model:
    """The pretrained backbone with the variant's new layers."""
    if config.task not in (None, store.task):
        raise InputError(
            f"{store.path or 'The graph store'}: built for the {store.task} task. Build it with --task {config.task}."
        )
    # A folder is kept by its full path: a chat model's run needs it again.
    backbone = str(Path(config.backbone).resolve()) if Path(config.backbone).is_dir() else config.backbone
    config = replace(config, task=store.task, backbone=backbone)
    hardware, variant = Hardware.choose(config.device, config.precision), variant_class(config)
    if config.kernels == "triton" and (hardware.device.type != "cuda" or not find_spec("triton")):
        raise InputError(f"The Triton kernels need a GPU and Triton, and this is {hardware}. Leave --kernels out.")
    train = store["train"].require_examples()
    personas = train.personas()
    if config.steering is None:  # it is how a persona reaches the output, and without one it is mostly noise
        config = replace(config, steering=1.0 if personas or len(store.tables["disclosures"]) else 0.2)
    known_speakers = KnownSpeakers(PersonaIndex.of(personas), variant.authors_to_learn(train.column("speaker")))
    torch.manual_seed(config.seed)
    network = variant.start(config, known_speakers)
    if config.lr is None:
        network.config = config = replace(config, lr=network.default_rate)
    origin = Origin(str(store.path.resolve()) if store.path else None, store.fingerprint, store.manifest["settings"])
    return Model(config, network, known_speakers, origin, hardware)


def _start(folder: Path, config: TrainConfig, store: GraphStore, processes: ProcessGroup) -> Model:
    model = new_model(config, store)  # anything wrong shows before an old run is removed
    processes.meet()  # every process has looked at the folder before it changes
    if processes.leads:
        for name in (runs.WEIGHTS, runs.CHECKPOINT, runs.LOG, runs.CURVES):
            (folder / name).unlink(missing_ok=True)
        runs.describe(model, folder)
    return model


def _resume(
    folder: Path, manifest: dict[str, Any], config: TrainConfig, store: GraphStore, processes: ProcessGroup
) -> Model:
    if not (folder / runs.CHECKPOINT).exists():
        log.info("%s stopped before its first checkpoint: starting it again.", folder)
        return _fit(_start(folder, config, store, processes), store, folder, processes)
    weights, moments, state = read_checkpoint(folder / runs.CHECKPOINT)
    hardware = Hardware.choose(config.device, config.precision)
    model = runs.restore(folder, manifest | {"config": asdict(config)}, weights, hardware)
    processes.meet()
    if processes.leads:
        runs.describe(model, folder)
    log.info("Resuming %s from step %d.", folder, state.step)
    return _fit(model, store, folder, processes, (moments, state))


def _fit(
    model: Model,
    store: GraphStore,
    folder: Path,
    processes: ProcessGroup,
    progress: tuple[dict[int, Tensors], State] | None = None,
) -> Model:
    config = model.config
    if not len(store["valid"]):
        log.warning("The store has no validation split, so the last weights will be kept.")
    if any(parameter.requires_grad for parameter in model.network.parameters()):
        trainer = Trainer(model, store, folder, processes)
        if progress:
            trainer.continue_from(*progress)
        log.info(
            "Training %s with %s on %s: %d examples, %d steps an epoch.",
            *(config.variant, config.backbone, model.hardware, len(trainer.train), trainer.epoch_steps),
        )
        metrics = trainer.run()
    else:
        log.info("%s has nothing to train: validating it as it is.", config.variant)
        valid = validation_sample(store, config.valid_examples)
        metrics = {"examples_per_second": None, "valid_perplexity": model.perplexity(valid) if len(valid) else None}
        if processes.leads:
            runs.write_tensors(folder / runs.WEIGHTS, {})
    model.path, model.metrics = folder, metrics
    if processes.leads:
        runs.describe(model, folder)
        (folder / runs.CHECKPOINT).unlink(missing_ok=True)
    processes.meet()
    return model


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
    created = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(folder / ".lock", blocking=False):
            yield
    except filelock.Timeout:
        raise InputError(f"{folder}: another training is writing here. Wait for it, or choose another --out.") from None
    finally:
        if created and not (folder / runs.MANIFEST).exists():  # it failed before starting
            (folder / ".lock").unlink(missing_ok=True)
            with suppress(OSError):
                folder.rmdir()
