"""The run folder: everything needed to load a model elsewhere, and no pickle."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from hetermpc.backbones.tokenizer import TOKENIZER_FILE
from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike, read_manifest
from hetermpc.data_loaders.io.writing import replacing, write_manifest
from hetermpc.inference.model import Model
from hetermpc.inference.predictor import Origin
from hetermpc.models.persona_index import PersonaIndex
from hetermpc.models.responder import KnownSpeakers
from hetermpc.runtime.devices import Hardware
from hetermpc.runtime.progress import log
from hetermpc.settings.training import TrainConfig
from hetermpc.variants import variant_class

FORMAT_VERSION = 2
MANIFEST, WEIGHTS, CHECKPOINT, LOG = "run.json", "model.safetensors", "checkpoint.safetensors", "log.jsonl"
CURVES = "curves.png"
FILES = (WEIGHTS, CHECKPOINT, LOG, CURVES, TOKENIZER_FILE, MANIFEST)
# Settings that it lacks, whose defaults differ.
_AS_IN_FORMAT_1 = {"history": 0, "link_weight": 0.0, "always_dropout": True}


def load(run: PathLike, device: str = "auto", precision: str = "auto") -> Model:
    """The best weights of a run."""
    folder = Path(run)
    manifest = read_run(folder)
    if manifest["metrics"] is None:
        if not (folder / WEIGHTS).exists():
            raise InputError(f"{folder}: training stopped before its first validation. Continue it with --resume.")
        log.warning("%s is unfinished: using its best weights so far.", folder)
    return restore(folder, manifest, read_tensors(folder / WEIGHTS), Hardware.choose(device, precision))


def read_run(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder}: no run here. Make one with `hetermpc train --out {folder}`.")
    manifest = read_manifest(folder / MANIFEST, FORMAT_VERSION)
    if manifest["format_version"] == 1:
        manifest["config"] |= _AS_IN_FORMAT_1
        manifest["graphs"]["settings"] |= {"keep_names": True}
    return manifest


def restore(folder: Path, manifest: dict[str, Any], weights: dict[str, torch.Tensor], hardware: Hardware) -> Model:
    config = TrainConfig.of(manifest["config"])
    known_speakers = KnownSpeakers(PersonaIndex(**manifest["personas"]), manifest["authors"])
    here = replace(config, device=str(hardware.device), precision="bfloat16" if hardware.bfloat16 else "float32")
    with torch.random.fork_rng(devices=[]):
        network = variant_class(config, manifest["network"]).restore(here, known_speakers, folder, manifest["network"])
    try:
        network.load_weights(weights, assign=True)
    except RuntimeError:
        raise _damaged(folder, "its weights do not fit its run.json") from None
    model = Model(config, network, known_speakers, Origin(**manifest["graphs"]), hardware)
    model.path, model.metrics = folder, manifest["metrics"]
    return model


def describe(model: Model, folder: Path) -> None:
    """Write all of a run but its weights."""
    content = {
        "metrics": model.metrics,
        "config": asdict(model.config),
        "graphs": asdict(model.origin),
        "network": model.network.describe(folder),
        "personas": model.personas.to_dict(),
        "authors": model.known_speakers.authors,
    }
    write_manifest(folder / MANIFEST, FORMAT_VERSION, content)


def write_tensors(path: Path, tensors: dict[str, torch.Tensor], metadata: dict[str, str] | None = None) -> None:
    try:
        with replacing(path) as scratch:
            save_file(tensors, scratch, metadata)
    except SafetensorError as error:
        raise InputError(f"{path}: cannot be written ({error}). Free some disk space, then use --resume.") from None


def read_tensors(path: Path) -> dict[str, torch.Tensor]:
    try:
        return load_file(path)
    except (SafetensorError, OSError) as error:
        raise _damaged(path, error) from None


def _damaged(path: Path, cause: object) -> InputError:
    return InputError(f"{path}: missing or damaged ({cause}). Copy the whole run folder again.")
