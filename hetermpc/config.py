"""Every setting with its default, its bounds and its help. The command line's options are made from these."""

import difflib
import math
import tomllib
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from itertools import chain
from pathlib import Path
from typing import Any, Self, get_args

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.files import PathLike, read_lines
from hetermpc.data_loaders.records import DEFAULT_CONTEXT, DEFAULT_DISCLOSURES, DEFAULT_EMBEDDER

VARIANTS = {
    "reply": ("base", "concat", "graph", "flat"),
    "perspective": ("base", "graph", "twin", "style", "priming", "user-id", "paa", "prompt", "lora"),
}
TASKS = tuple(VARIANTS)
_CHAT_DEFAULTS = {"backbone": "HuggingFaceTB/SmolLM2-135M-Instruct", "max_disclosures": 10}
VARIANT_DEFAULTS: dict[str, dict[str, Any]] = {
    "paa": {"backbone": "openai-community/gpt2"},
    "prompt": _CHAT_DEFAULTS,
    "lora": _CHAT_DEFAULTS | {"batch_size": 4, "accumulate": 4},
}
FORMATS = ("plain", "slides", "reddit", "convokit", "slack", "discord", "irc", "irc-raw", "molweni", "hu")
PROBES = ("persona", "history", "author", "parent", "addressee")
SLIDES_GRID = [{"top_p": top_p, "top_k": top_k} for top_k in (5, 10) for top_p in (0.9, 0.5)]
SWEEP_COUNTS = (5, 10, 15, 20, 25, 30)  # Plepi et al.'s table 2
TABLE_FORMATS = ("terminal", "markdown", "csv", "latex")
RECOMMENDED_DECODING: dict[str, Any] = {"guidance": 0.75, "no_copy_ngram": 4}
ANNOTATOR = "google/flan-t5-base"
DEVICE_HELP = "auto, cpu, cuda or cuda:N."
PRECISIONS = ("auto", "bfloat16", "float32")


def setting(default: Any, help: str, *, choices: tuple[str, ...] = (), least: float = 0, most: float = math.inf) -> Any:
    return field(default=default, metadata={"help": help, "choices": choices, "least": least, "most": most})


def value_type(option: Field[Any]) -> Any:
    """`int` for both `int` and `int | None`."""
    return (get_args(option.type) or (option.type,))[0]


@dataclass(frozen=True)
class Settings:
    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        return cls(**cls.checked(values))

    @classmethod
    def checked(cls, values: Mapping[str, Any], place: str = "") -> dict[str, Any]:
        """`values`, each checked and converted to its type. `place` opens any error message."""
        known = {option.name: option for option in fields(cls)}
        for name in values.keys() - known.keys():
            close = difflib.get_close_matches(name, known, 1) or known
            raise InputError(f"{place}Unknown setting {name!r}. Did you mean {', '.join(close)}?")
        return {name: _checked(known[name], value, place) for name, value in values.items()}


def _checked(option: Field[Any], value: Any, place: str) -> Any:
    kind, rules = value_type(option), option.metadata
    if value is None and get_args(option.type):
        return None
    try:
        converted = kind(value)  # YAML reads 1e-4 as text
    except (TypeError, ValueError, OverflowError):
        converted = None
    if kind is bool:
        wanted, valid = "true or false", isinstance(value, bool)
    elif kind is str:
        wanted = f"one of {', '.join(rules['choices'])}" if rules["choices"] else "a name"
        valid = value in rules["choices"] if rules["choices"] else bool(value)
    else:
        limit = f"from {rules['least']} to {rules['most']}" if rules["most"] < math.inf else f"from {rules['least']} up"
        wanted = f"a {'whole ' if kind is int else ''}number {limit}"
        valid = converted is not None and converted == float(value) and rules["least"] <= converted <= rules["most"]
        valid = valid and math.isfinite(converted)
    if not valid:
        raise InputError(f"{place}{option.name} is {value!r}. It must be {wanted}.")
    return converted


@dataclass(frozen=True)
class TrainConfig(Settings):
    task: str | None = setting(None, "Must be the store's.  [default: the store's]", choices=TASKS)
    variant: str = setting(
        "graph", "How the model learns who speaks.", choices=tuple(dict.fromkeys(chain(*VARIANTS.values())))
    )
    backbone: str = setting(
        "facebook/bart-base",
        "A BART, T5 or BERT model, by name or folder. `paa` takes GPT-2, and `prompt` and `lora` a chat model, "
        "with defaults of their own.",
    )
    fusion: str = setting(
        "late", "Run the graph after the encoder, or between its last layers.", choices=("late", "interleaved")
    )
    context: int = setting(DEFAULT_CONTEXT, "Earlier messages that a response sees.", least=1, most=256)
    max_tokens: int = setting(64, "Tokens kept of each message, persona and response.", least=1)
    max_input_tokens: int = setting(512, "Tokens kept of a situation, or of joined auxiliary text.", least=16)
    prefix_tokens: int = setting(100, "Tokens of auxiliary text in `priming` and `paa`.")
    max_disclosures: int = setting(DEFAULT_DISCLOSURES, "Auxiliary texts read for each response: the paper's k.")
    lora_rank: int = setting(64, "Rank of the adapters in `lora`.", least=1)
    graph_layers: int = setting(2, "Graph iterations.")
    graph_width: int = setting(256, "Width of graph attention, over all heads.", least=1)
    graph_heads: int = setting(4, "Heads of graph attention.", least=1)
    history: int = setting(3, "For `graph`: the speaker's latest messages from other conversations to read.", most=256)
    role_bias: bool = setting(True, "Bias the decoder's attention by each message's role.  [default: on]")
    steering: float | None = setting(
        None,
        "Weight of the response node in the decoder's output.  [default: 1 with personas or disclosures, else 0.2]",
    )
    latent_relations: bool = setting(False, "Join all messages and people by MADNet's latent relations.")
    link_weight: float = setting(0.5, "Weight of the loss for predicting which message is answered; 0 leaves it out.")
    persona_style: str = setting("descriptive", "How `concat` words personas.", choices=("descriptive", "laconic"))
    boundary_tokens: bool = setting(False, "Wrap the personas of `concat` in tokens of their own.")
    oversample: int = setting(1, "Times that each example is seen in an epoch.", least=1)
    dropout: float | None = setting(
        None, "Dropout rate.  [default: the backbone's, or none in a run that sees no example twice]", most=0.9
    )
    always_dropout: bool = setting(False, "Use the backbone's dropout even in a run that sees no example twice.")

    lr: float | None = setting(None, "Peak learning rate of the backbone.  [default: by its family and width]")
    graph_lr: float = setting(1e-3, "Peak learning rate of graph layers, twin attention and new tables.")
    bias_lr: float = setting(3e-2, "Peak learning rate of the cross-attention bias.")
    weight_decay: float = setting(0.0, "AdamW's weight decay.")
    adam_epsilon: float = setting(1e-8, "AdamW's epsilon.")
    warmup_steps: int = setting(10, "Steps over which the rates rise, before falling linearly to zero.")
    clip: float = setting(1.0, "Largest gradient norm; 0 for no limit.")
    batch_size: int = setting(16, "Responses in a batch.", least=1)
    accumulate: int = setting(1, "Batches in a step.", least=1)
    epochs: int = setting(3, "Passes over the training split.", least=1)
    max_examples: int | None = setting(None, "Budget of examples. The rates fall to zero as it runs out.", least=1)
    max_minutes: float | None = setting(None, "Time budget. The rates fall to zero as it runs out.")
    valid_every: int = setting(500, "Steps between validations, besides each epoch's end; 0 for those alone.")
    valid_examples: int = setting(512, "Validation examples to use; 0 for all.")
    patience: int = setting(3, "Stop after this many validations without a new best; 0 never stops.")
    checkpoint_minutes: float = setting(5.0, "Minutes between checkpoints, besides one at each validation.")
    seed: int = setting(0, "Seed of new weights, data order and dropout.", most=2**32 - 1)
    device: str = setting("auto", DEVICE_HELP)
    precision: str = setting("auto", "auto is bfloat16 where the hardware has it.", choices=PRECISIONS)
    kernels: str = setting("torch", "Graph attention on a GPU; `triton` is fused.", choices=("torch", "triton"))
    recompute: bool = setting(False, "Activation checkpointing: less memory, more time.")

    @property
    def predicts_parents(self) -> bool:
        return self.link_weight > 0 and self.task == "reply" and self.context > 1

    def __post_init__(self) -> None:
        if self.task and self.variant not in VARIANTS[self.task]:
            raise InputError(
                f"The graphs are for the {self.task} task, which has no {self.variant} variant. "
                f"Choose from {', '.join(VARIANTS[self.task])}, or build graphs with another --task."
            )
        if self.graph_width % self.graph_heads:
            raise InputError(
                f"graph_width ({self.graph_width}) must be a multiple of graph_heads ({self.graph_heads})."
            )
        if self.variant != "concat" and (self.boundary_tokens or self.persona_style != "descriptive"):
            raise InputError("persona_style and boundary_tokens belong to the concat variant. Add --variant concat.")


@dataclass(frozen=True)
class BuildConfig(Settings):
    task: str = setting("reply", "Any reply in a conversation, or a verdict on an AITA post.", choices=TASKS)
    format: str | None = setting(
        None, "For `reply`: the format of every input.  [default: found from each file]", choices=FORMATS
    )
    keep_bots: bool = setting(False, "For `reply`: learn from bots' messages, which are otherwise only context.")
    keep_names: bool = setting(False, "Leave speakers' names in the texts, where a model will learn them.")
    pseudonymize: bool = setting(False, "Store speakers under numbers, not names.")
    seed: int = setting(0, "Seed of the splits and of random selection.", most=2**32 - 1)
    auxiliary: str = setting(
        "disclosures",
        "What is taken from histories: self-disclosures, whole comments, or comments with their situations.",
        choices=("disclosures", "comments", "pairs"),
    )
    split_by: str = setting(
        "situation", "For `perspective`: what stays within one split.", choices=("situation", "author", "verdict")
    )
    with_body: bool = setting(False, "For `perspective`: add the post's body to its title.")
    selection: str = setting(
        "similar", "For `perspective`: rank auxiliary text by SBERT, or at random.", choices=("similar", "random")
    )
    top_k: int = setting(DEFAULT_DISCLOSURES, "For `perspective`: sentences that a situation votes for.", least=1)
    embedder: str = setting(DEFAULT_EMBEDDER, "For `perspective`: an SBERT model or folder.")
    past_verdicts: int = setting(
        0, "For `perspective`: each author's earliest verdicts to use as history, not targets."
    )
    preset: str | None = setting(
        None, "For `perspective`: `paper` keeps authors with 20 to 500 disclosures.", choices=("paper",)
    )

    def __post_init__(self) -> None:
        if self.keep_names and self.pseudonymize:
            raise InputError("keep_names and pseudonymize exclude each other. Choose one.")
        other = "reply" if self.task == "perspective" else "perspective"
        for option in fields(self):
            if option.metadata["help"].startswith(f"For `{other}`") and getattr(self, option.name) != option.default:
                raise InputError(f"{option.name} belongs to the {other} task. Leave it out, or use --task {other}.")


@dataclass(frozen=True)
class Decoding(Settings):
    """Greedy, unless `beams`, `top_p` or `top_k` is given."""

    beams: int = setting(1, "Beams; 1 is greedy.", least=1, most=64)
    top_p: float | None = setting(None, "Sample from the likeliest tokens that add up to this probability.", most=1)
    top_k: int | None = setting(None, "Sample from this many likeliest tokens.", least=1)
    temperature: float = setting(1.0, "Divides the logits when sampling.", least=1e-3)
    guidance: float = setting(0.0, "How far to favour what the context makes likelier, against stock phrases.", most=10)
    min_new_tokens: int = setting(1, "Tokens before a response may end.")
    max_new_tokens: int = setting(64, "Tokens at which a response is cut.", least=1)
    no_repeat_ngram: int = setting(3, "Never repeat a run of this many tokens; 0 allows any.")
    no_copy_ngram: int = setting(0, "Never copy a run of this many tokens from an earlier message; 0 allows any.")
    seed: int = setting(0, "Seed of sampling.", most=2**32 - 1)
    batch_size: int = setting(128, "Responses, times beams, decoded at once.", least=1)

    @property
    def samples(self) -> bool:
        return self.top_p is not None or self.top_k is not None

    def __post_init__(self) -> None:
        if self.samples and self.beams > 1:
            raise InputError("Beam search and sampling exclude each other. Give beams, or top_p and top_k.")
        if self.temperature != 1 and not self.samples:
            raise InputError("temperature applies to sampling. Add top_p or top_k.")
        if self.min_new_tokens > self.max_new_tokens:
            raise InputError(f"min_new_tokens is above max_new_tokens ({self.max_new_tokens}). Raise the second.")


# HeterMPC's published training. The PersonaHeterMPC slides build on it and state no values of their own.
_HETERMPC = {
    "variant": "base",
    "fusion": "interleaved",
    "context": 6,
    "history": 0,
    "link_weight": 0,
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
