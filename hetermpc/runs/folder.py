"""The run folder: everything needed to load a model elsewhere, and no pickle."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike
from hetermpc.data_loaders.io.writing import write_manifest
from hetermpc.inference.model import Model
from hetermpc.inference.origin import Origin
from hetermpc.inference.verdict_head import VerdictHead
from hetermpc.models.persona_index import PersonaIndex
from hetermpc.models.responder import KnownSpeakers, Responder
from hetermpc.runs.card import write_card
from hetermpc.runs.formats import FORMAT_VERSION, read_run
from hetermpc.runs.hub import run_folder
from hetermpc.runs.layout import MANIFEST, VERDICTS, WEIGHTS
from hetermpc.runs.paths import with_relative_paths
from hetermpc.runs.tensors import Tensors, damaged, read_tensors, write_tensors
from hetermpc.runtime.devices import Hardware
from hetermpc.runtime.progress import log
from hetermpc.settings.training import TrainConfig
from hetermpc.variants import variant_class


def load(run: PathLike, device: str = "auto", precision: str = "auto") -> Model:
    """Load a trained model, with the best weights of its run.

    Args:
        run: A run folder, or a run on the Hugging Face Hub as `owner/name` or `owner/name@revision`.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        precision: `auto`, `bfloat16` or `float32`. `auto` is bfloat16 where the hardware has it.

    Returns:
        The model, ready to respond and to be evaluated.

    Example:
        >>> model = hetermpc.load("chat-run")
    """
    folder = run_folder(run)
    manifest = read_run(folder)
    return restore(folder, manifest, best_weights(folder, manifest), Hardware.choose(device, precision))


def best_weights(folder: Path, manifest: dict[str, Any]) -> Tensors:
    """The weights that validation chose, so far."""
    if manifest["metrics"] is None:
        if not (folder / WEIGHTS).exists():
            raise InputError(f"{folder}: training stopped before its first validation. Continue it with --resume.")
        log.warning("%s is unfinished: using its best weights so far.", folder)
    return read_tensors(folder / WEIGHTS)


def restore(folder: Path, manifest: dict[str, Any], weights: Tensors, hardware: Hardware) -> Model:
    """The model that a manifest describes. It takes `weights` as its own, without copying them."""
    config, known_speakers = TrainConfig.of(manifest["config"]), saved_speakers(manifest)
    with torch.random.fork_rng(devices=[]):
        network = empty_network(folder, manifest, config, known_speakers, hardware)
    try:
        network.load_weights(weights, assign=True)
    except RuntimeError:
        raise damaged(folder, "its weights do not fit its run.json") from None
    model = Model(config, network, known_speakers, Origin(**manifest["graphs"]), hardware)
    model.path, model.metrics = folder, manifest["metrics"]
    if "verdicts" in manifest:
        # It is small, and its file is written again when training ends.
        tensors = {name: tensor.clone() for name, tensor in read_tensors(folder / VERDICTS).items()}
        model.verdict_head = VerdictHead.restore(manifest["verdicts"], tensors)
    return model


def saved_speakers(manifest: dict[str, Any]) -> KnownSpeakers:
    """Who a run met in training."""
    return KnownSpeakers(PersonaIndex(**manifest["personas"]), manifest["authors"])


def empty_network(
    folder: Path, manifest: dict[str, Any], config: TrainConfig, known_speakers: KnownSpeakers, hardware: Hardware
) -> Responder:
    """A run's network, ready for its weights."""
    here = replace(config, device=str(hardware.device), precision="bfloat16" if hardware.bfloat16 else "float32")
    return variant_class(config, manifest["network"]).restore(here, known_speakers, folder, manifest["network"])


def describe(model: Model, folder: Path) -> None:
    """Write all of a run but its weights. The manifest comes last, since it says whether the run has finished."""
    folder.mkdir(exist_ok=True)
    manifest = {
        "metrics": model.metrics,
        "config": asdict(model.config),
        "graphs": asdict(model.origin),
        "network": model.network.describe(folder),
        "personas": model.personas.to_dict(),
        "authors": model.known_speakers.authors,
    }
    if model.verdict_head:
        manifest["verdicts"] = model.verdict_head.describe()
        write_tensors(folder / VERDICTS, model.verdict_head.tensors())
    manifest = with_relative_paths(manifest, folder)
    write_card(folder, manifest)
    write_manifest(folder / MANIFEST, FORMAT_VERSION, manifest)
