"""The settings of `train`, in groups."""

from dataclasses import dataclass, fields

from hetermpc.data_loaders.errors import InputError
from hetermpc.settings.backbone import InputSettings, ModelSettings
from hetermpc.settings.fields import Settings, setting
from hetermpc.settings.graph import GraphSettings
from hetermpc.settings.variants import VARIANTS, variants_of

DEVICE_HELP = "auto, cpu, cuda or cuda:N."
PRECISIONS = ("auto", "bfloat16", "float32")


@dataclass(frozen=True)
class OptimizerSettings(Settings):
    """How each step changes the weights."""

    lr: float | None = setting(None, "Peak learning rate of the backbone.  [default: by its family and width]")
    graph_lr: float = setting(1e-3, "Peak learning rate of graph layers, twin attention and new tables.")
    bias_lr: float = setting(3e-2, "Peak learning rate of the cross-attention bias.")
    weight_decay: float = setting(0.0, "AdamW's weight decay.")
    adam_epsilon: float = setting(1e-8, "AdamW's epsilon.")
    warmup_steps: int = setting(10, "Steps over which the rates rise, before falling linearly to zero.")
    clip: float = setting(1.0, "Largest gradient norm; 0 for no limit.")
    batch_size: int = setting(16, "Responses in a batch.", least=1)
    accumulate: int = setting(1, "Batches in a step.", least=1)
    oversample: int = setting(1, "Times that each example is seen in an epoch.", least=1)
    dropout: float | None = setting(
        None, "Dropout rate.  [default: the backbone's, or none in a run planned to see no example twice]", most=0.9
    )
    always_dropout: bool = setting(False, "Use the backbone's dropout even in a run that sees no example twice.")
    seed: int = setting(0, "Seed of new weights, data order and dropout.", most=2**32 - 1)


@dataclass(frozen=True)
class LengthSettings(Settings):
    """How long training lasts. These may change when an unfinished run is resumed."""

    epochs: int = setting(3, "Passes over the training split.", least=1)
    max_examples: int | None = setting(None, "Budget of examples. The rates fall to zero as it runs out.", least=1)
    max_minutes: float | None = setting(None, "Time budget. The rates fall to zero as it runs out.")
    patience: int = setting(3, "Stop after this many validations without a new best; 0 never stops.")


@dataclass(frozen=True)
class ValidationSettings(Settings):
    """When the weights are validated, and on what."""

    valid_every: int = setting(500, "Steps between validations, besides each epoch's end; 0 for those alone.")
    valid_examples: int = setting(512, "Validation examples to use; 0 for all.")


@dataclass(frozen=True)
class MachineSettings(Settings):
    """Where training runs, and what it reports. These may change whenever a run is resumed."""

    device: str = setting("auto", DEVICE_HELP)
    precision: str = setting("auto", "auto is bfloat16 where the hardware has it.", choices=PRECISIONS)
    kernels: str = setting("torch", "Graph attention on a GPU; `triton` is fused.", choices=("torch", "triton"))
    recompute: bool = setting(False, "Activation checkpointing: less memory, more time.")
    pass_tokens: int | None = setting(
        None,
        "Tokens in one forward and backward pass. A batch with more is split, for the same update; 0 never splits.  "
        "[default: by the backbone and the device]",
    )
    report_to: str | None = setting(None, "Also log to this, in the run folder.", choices=("tensorboard",))
    checkpoint_minutes: float = setting(5.0, "Minutes between checkpoints, besides one at each validation.")


@dataclass(frozen=True)
class TrainConfig(
    MachineSettings, ValidationSettings, LengthSettings, OptimizerSettings, GraphSettings, InputSettings, ModelSettings
):
    """All the groups together, as a run saves them."""

    @property
    def predicts_parents(self) -> bool:
        """Whether the model also learns which message a speaker answers."""
        return self.link_weight > 0 and self.task == "reply" and self.context > 1

    def __post_init__(self) -> None:
        if self.task and self.variant not in variants_of(self.task):
            raise InputError(
                f"The graphs are for the {self.task} task, which has no {self.variant} variant. "
                f"Choose from {', '.join(variants_of(self.task))}, or build graphs with another --task."
            )
        if self.graph_width % self.graph_heads:
            raise InputError(
                f"graph_width ({self.graph_width}) must be a multiple of graph_heads ({self.graph_heads})."
            )
        self._refuse_settings_of_other_variants()

    def _refuse_settings_of_other_variants(self) -> None:
        changed = {option.name for option in fields(self) if getattr(self, option.name) != option.default}
        changed -= set(VARIANTS.require(self.variant).own_settings)
        for name, variant in VARIANTS.items():
            if changed.intersection(variant.own_settings):
                owned = " and ".join(variant.own_settings)
                raise InputError(f"{owned} belong to the {name} variant. Add --variant {name}.")


SETTING_GROUPS: tuple[type[Settings], ...] = TrainConfig.__bases__[::-1]
