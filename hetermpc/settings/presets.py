"""The papers' hyperparameters, and settings files."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike, read_lines
from hetermpc.settings.training import TrainConfig

# HeterMPC's published model and training, without our additions to it. PersonaHeterMPC builds on it, and states no
# values of its own.
_HETERMPC = {
    "variant": "base",
    "fusion": "interleaved",
    "context": 6,
    "history": 0,
    "link_weight": 0,
    "role_bias": False,
    "steering": 0,
    "persona_words": False,
    "always_dropout": True,
    "max_tokens": 50,
    "graph_layers": 3,
    "graph_width": 768,
    "graph_heads": 6,
    "lr": 6.25e-5,
    "graph_lr": 6.25e-5,
    "bias_lr": 6.25e-5,
    "adam_epsilon": 1e-6,
    "warmup_steps": 0,
    "epochs": 15,
    "valid_every": 0,
    "valid_examples": 0,
    "patience": 0,
    "precision": "float32",
}
_HETERMPC_BERT = _HETERMPC | {"backbone": "google-bert/bert-base-uncased", "batch_size": 16, "accumulate": 8}
# Plepi et al., section 6.1. Batch sizes, and the settings of PAA and LoRA, come from the authors' code.
_PERSPECTIVE = {
    "lr": 5e-5,
    "graph_lr": 5e-5,
    "always_dropout": True,
    "max_judgements": 0,
    "verdict_weight": 1,
    "verdict_head": False,
    "warmup_steps": 100,
    "epochs": 10,
    "max_tokens": 128,
    "batch_size": 8,
    "accumulate": 4,
    "valid_every": 0,
    "valid_examples": 0,
}
PRESETS: dict[str, dict[str, Any]] = {
    "hetermpc-bert": _HETERMPC_BERT,
    "hetermpc-bart": _HETERMPC | {"backbone": "facebook/bart-base", "batch_size": 8, "accumulate": 16},
    "persona-concat": _HETERMPC_BERT | {"variant": "concat"},
    "persona-graph": _HETERMPC_BERT | {"variant": "graph"},
    "perspective-bart": _PERSPECTIVE | {"variant": "twin", "backbone": "facebook/bart-base"},
    "perspective-flan-t5": _PERSPECTIVE | {"variant": "twin", "backbone": "google/flan-t5-base"},
    "perspective-paa": _PERSPECTIVE
    | {"variant": "paa", "backbone": "openai-community/gpt2-medium", "lr": 1e-6, "clip": 0.1}
    | {"warmup_steps": 0, "epochs": 30, "accumulate": 1},
    "perspective-lora": _PERSPECTIVE | {"variant": "lora", "lr": 1.4e-5, "warmup_steps": 0, "epochs": 3},
}


def chosen_settings(preset: str | None, config: PathLike | None, options: Mapping[str, Any]) -> dict[str, Any]:
    """What the user asked for: options over the config file over the preset."""
    if preset is not None and preset not in PRESETS:
        raise InputError(f"Unknown preset {preset!r}. Choose from {', '.join(PRESETS)}.")
    from_file = {} if config is None else _read_config(Path(config))
    return {**PRESETS.get(preset or "", {}), **from_file, **TrainConfig.checked(options)}


def _read_config(path: Path) -> dict[str, Any]:
    import yaml

    text = "".join(read_lines(path))
    try:
        values = tomllib.loads(text) if path.suffix.lower() == ".toml" else yaml.safe_load(text) or {}
    except (yaml.YAMLError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}. Correct the file.") from None
    if not isinstance(values, dict):
        raise InputError(f"{path}: expected settings by name. Write lines such as `epochs: 3`.")
    return TrainConfig.checked({str(name).replace("-", "_"): value for name, value in values.items()}, f"{path}: ")
