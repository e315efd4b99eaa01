"""`train`: a run from its settings to its finished folder."""

import inspect
from collections.abc import Sequence
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import Any

import torch

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike
from hetermpc.data_loaders.io.writing import remove
from hetermpc.graphs.store import GraphStore
from hetermpc.graphs.store_folder import register_runs
from hetermpc.inference.model import Model
from hetermpc.inference.origin import Origin
from hetermpc.runs.destination import folder_to_resume, folder_to_start_in, writing_to
from hetermpc.runs.folder import describe, load
from hetermpc.runs.formats import read_run
from hetermpc.runs.layout import CHECKPOINT, TENSORBOARD, WEIGHTS
from hetermpc.runs.paths import absolute_if_folder
from hetermpc.runs.tensors import write_tensors
from hetermpc.runtime.folders import DEFAULT_GRAPHS, DEFAULT_RUNS
from hetermpc.runtime.processes import ProcessGroup, joined_processes
from hetermpc.runtime.progress import log
from hetermpc.settings.presets import chosen_settings
from hetermpc.settings.training import SETTING_GROUPS, TrainConfig
from hetermpc.settings.variants import VARIANTS
from hetermpc.stores import load_graphs
from hetermpc.training.callbacks import Callback, TensorBoard
from hetermpc.training.earlier_run import EarlierRun
from hetermpc.training.loop import Trainer
from hetermpc.training.resuming import resumed_config, resumed_graphs, resumed_model
from hetermpc.training.starting import new_model
from hetermpc.training.validation import Validator

SAMPLE_MINUTES = 4


def train(
    graphs: GraphStore | PathLike | None = None,
    out: PathLike | None = None,
    *,
    preset: str | None = None,
    config: PathLike | None = None,
    resume: bool = False,
    overwrite: bool = False,
    init_from: PathLike | None = None,
    callbacks: Sequence[Callback] = (),
    **settings: Any,
) -> Model:
    """Train a model and save it in a run folder.

    Args:
        graphs: A graph store, or its folder. The default is `hetermpc-graphs`.
        out: The run folder. The default is `hetermpc-runs/VARIANT`.
        preset: The name of a paper's hyperparameters, such as `hetermpc-bart`.
        config: A YAML, JSON or TOML file of settings. It wins over the preset.
        resume: Continue the run in `out`, or start it if there is none.
        overwrite: Replace the run in `out`, once the new one has finished.
        init_from: A trained run to start from, as a folder or a name on the Hugging Face Hub.
        callbacks: Instances of `hetermpc.Callback`, which are told of each step and validation.
        **settings: Any option of `hetermpc train`, with underscores, such as `variant`, `backbone`, `epochs` or
            `max_minutes`. They win over the file. `help(hetermpc.train)` lists them all.

    Returns:
        The model, with its best weights. `model.metrics` says how training went.

    Example:
        >>> model = hetermpc.train("chat-graphs", "chat-run", variant="graph", max_minutes=15)
        >>> model.metrics["valid_perplexity"]
    """
    if resume and overwrite:
        raise InputError("resume and overwrite exclude each other. Choose one.")
    if not isinstance(callbacks, Sequence) or not all(isinstance(callback, Callback) for callback in callbacks):
        raise InputError("callbacks takes a list of instances of hetermpc.Callback. Subclass it.")
    chosen = chosen_settings(preset, config, settings)
    if "backbone" in chosen:
        chosen["backbone"] = absolute_if_folder(chosen["backbone"])
    earlier = None if init_from is None else EarlierRun(init_from)
    if earlier:
        chosen = earlier.settings(chosen)
    home = DEFAULT_RUNS / chosen.get("variant", TrainConfig.variant) if out is None else Path(out)
    with (
        joined_processes() as processes,
        torch.random.fork_rng(devices=range(torch.cuda.device_count() if processes.size == 1 else 0)),
    ):
        if out is None:
            log.info("No run folder given: using %s.", home)
        with writing_to(home) if processes.leads else nullcontext():
            processes.meet()  # the leader has tidied the folder
            if resume and (folder := folder_to_resume(home)):
                model = _resumed(folder, graphs, chosen)
            else:
                folder = folder_to_start_in(home, overwrite)
                model = _started(graphs, chosen, earlier)
            processes.meet()  # everyone has looked at the folder before it changes
            model.path = home
            if model.metrics is None:
                if overwrite and folder != home and processes.leads:
                    remove(folder)  # an earlier attempt
                _fit(model, folder, processes, callbacks)
        processes.meet()  # the finished run is in its place
    return model


train.__doc__ = "\n\n".join(
    [
        inspect.getdoc(train) or "",
        "The settings, with their defaults:",
        *(group.help_text() for group in SETTING_GROUPS),
    ]
)


def _started(graphs: GraphStore | PathLike | None, chosen: dict[str, Any], earlier: EarlierRun | None) -> Model:
    if graphs is None:
        log.info("No graphs given: using %s.", DEFAULT_GRAPHS)
    store = load_graphs(DEFAULT_GRAPHS if graphs is None else graphs)
    defaults = dict(VARIANTS[chosen.get("variant", TrainConfig.variant)].defaults)
    if store.manifest.get("is_sample") and not chosen.keys() & {"epochs", "max_minutes", "max_examples"}:
        log.info("This is the sample, so training stops after %d minutes at most.", SAMPLE_MINUTES)
        defaults["max_minutes"] = SAMPLE_MINUTES
    return new_model(TrainConfig.of(defaults | chosen), store, earlier)


def _resumed(folder: Path, graphs: GraphStore | PathLike | None, chosen: dict[str, Any]) -> Model:
    manifest = read_run(folder)
    config = resumed_config(folder, manifest, chosen)
    store = resumed_graphs(graphs, Origin(**manifest["graphs"]))
    if manifest["metrics"] is None:
        return resumed_model(folder, manifest, config, store)
    log.info("%s has finished training: nothing to resume.", folder)
    model = load(folder, config.device, config.precision)
    model.graphs = store
    return model


def _fit(model: Model, folder: Path, processes: ProcessGroup, callbacks: Sequence[Callback]) -> None:
    """Train the model in `folder`, and finish the run there."""
    if model.config.report_to == "tensorboard":
        callbacks = [*callbacks, TensorBoard(folder / TENSORBOARD)]
    if processes.leads:
        describe(model, folder)
        if model.graphs.path:
            register_runs(model.graphs.path, {folder, model.path or folder})
    processes.meet()
    if not len(model.graphs["valid"]):
        log.warning("The store has no validation split, so the last weights will be kept.")
    with model.hardware.as_current(), ExitStack() as endings:
        if any(parameter.requires_grad for parameter in model.network.parameters()):
            trainer = Trainer(model, folder, processes, callbacks)
            for callback in trainer.callbacks:
                callback.on_start(model, trainer.state.step)
                endings.callback(lambda started: started.on_end(model, model.metrics), callback)
            metrics = trainer.run()
        else:
            log.info("%s has nothing to train: validating it as it is.", model.config.variant)
            metrics = {"examples_per_second": None, **Validator(model, folder, processes).scores()}
            if processes.leads:
                write_tensors(folder / WEIGHTS, {})
        model.calibrate(model.graphs["valid"])
        model.metrics = metrics
        processes.meet()  # everyone has read the best weights
        if processes.leads:
            describe(model, folder)
            remove(folder / CHECKPOINT)
