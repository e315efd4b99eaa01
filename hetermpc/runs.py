"""The run folder: everything needed to load a model elsewhere, with no backbone download and no pickle."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from hetermpc.config import TrainConfig
from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.files import PathLike, read_manifest, replacing, write_manifest
from hetermpc.devices import Hardware
from hetermpc.model import Model, Origin
from hetermpc.models.network import Network
from hetermpc.models.persona_index import PersonaIndex
from hetermpc.models.tokenizer import SpecialTokens, Tokenizer
from hetermpc.nn.transformer import Architecture, Transformer
from hetermpc.progress import log

FORMAT_VERSION = 1
MANIFEST, TOKENIZER, WEIGHTS = "run.json", "tokenizer.json", "model.safetensors"
CHECKPOINT, LOG = "checkpoint.safetensors", "log.jsonl"
FILES = (WEIGHTS, CHECKPOINT, LOG, TOKENIZER, MANIFEST)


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
    return read_manifest(folder / MANIFEST, FORMAT_VERSION)


def restore(folder: Path, manifest: dict[str, Any], weights: dict[str, torch.Tensor], hardware: Hardware) -> Model:
    config, personas = TrainConfig.of(manifest["config"]), PersonaIndex(**manifest["personas"])
    try:
        definition = (folder / TOKENIZER).read_text(encoding="utf-8")
        tokenizer = Tokenizer(definition, SpecialTokens(**manifest["special_tokens"]))
    except Exception as error:  # the tokenizers library raises nothing narrower
        raise _damaged(folder / TOKENIZER, error) from None
    with torch.device("meta"):
        backbone = Transformer(Architecture(**manifest["architecture"]))
    with torch.random.fork_rng(devices=[]):
        network = Network(config, backbone, personas)
    try:
        network.load_state_dict(weights, assign=True)
    except RuntimeError:
        raise _damaged(folder, "its weights do not fit its run.json") from None
    model = Model(config, network, tokenizer, personas, Origin(**manifest["graphs"]), hardware)
    model.path, model.metrics = folder, manifest["metrics"]
    return model


def describe(model: Model, folder: Path) -> None:
    """Write all of a run but its weights."""
    with replacing(folder / TOKENIZER) as scratch:
        scratch.write_text(model.tokenizer.definition, encoding="utf-8")
    content = {
        "metrics": model.metrics,
        "config": asdict(model.config),
        "graphs": asdict(model.origin),
        "architecture": asdict(model.network.backbone.shape),
        "special_tokens": asdict(model.tokenizer.special),
        "personas": model.personas.to_dict(),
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
