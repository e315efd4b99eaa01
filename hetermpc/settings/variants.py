"""The registry of variants. It names their classes without importing them, so that `--help` needs no torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hetermpc.data_loaders.registry import Registry
from hetermpc.settings.fields import TASKS


@dataclass(frozen=True)
class Variant:
    """A network is a subclass of `Responder`, or its place as `module:Class`."""

    network: type | str
    tasks: Sequence[str]
    causal_network: type | str | None = None  # takes the place of `network` on a causal language model
    defaults: Mapping[str, Any] = field(default_factory=dict)
    own_settings: Sequence[str] = ()  # which no other variant may be given


VARIANTS = Registry[Variant]("variant")


def register_variant(
    name: str,
    network: type | str,
    *,
    tasks: Sequence[str] = TASKS,
    causal_network: type | str | None = None,
    defaults: Mapping[str, Any] | None = None,
    own_settings: Sequence[str] = (),
) -> None:
    """Add a variant, which `train` then takes by name. Register it before loading its runs, too.

    Args:
        name: What `train(variant=...)` and `--variant` call it.
        network: A subclass of an existing variant's network, or its place as `module:Class`.
        tasks: The tasks that it serves, from `reply` and `perspective`.
        causal_network: The class to use in its place when the backbone is a causal language model.
        defaults: Settings of `train` that differ for this variant.
        own_settings: Settings of `train` that only this variant reads.

    Returns:
        Nothing.

    Example:
        >>> hetermpc.register_variant("parent-only", "my_lab.variants:ParentOnly", tasks=["reply"])
    """
    VARIANTS.register(name, Variant(network, tuple(tasks), causal_network, defaults or {}, tuple(own_settings)))


def variants_of(task: str) -> list[str]:
    return [name for name, variant in VARIANTS.items() if task in variant.tasks]


_CHAT_DEFAULTS = {"backbone": "HuggingFaceTB/SmolLM2-135M-Instruct", "max_disclosures": 10}

register_variant("base", "hetermpc.variants.graph:Base", causal_network="hetermpc.variants.causal:CausalBase")
register_variant(
    "concat",
    "hetermpc.variants.concat:Concat",
    causal_network="hetermpc.variants.causal:CausalConcat",
    tasks=["reply"],
    own_settings=["persona_style", "boundary_tokens"],
)
register_variant("graph", "hetermpc.variants.graph:Graph", causal_network="hetermpc.variants.causal:CausalGraphVariant")
register_variant(
    "flat", "hetermpc.variants.flat:Flat", causal_network="hetermpc.variants.causal:CausalFlat", tasks=["reply"]
)
register_variant("twin", "hetermpc.variants.twin:Twin", tasks=["perspective"])
register_variant("style", "hetermpc.variants.style:Style", tasks=["perspective"])
register_variant("priming", "hetermpc.variants.priming:Priming", tasks=["perspective"])
register_variant("user-id", "hetermpc.variants.user_id:UserId", tasks=["perspective"])
register_variant(
    "paa",
    "hetermpc.variants.paa:PersonaAdaptive",
    tasks=["perspective"],
    defaults={"backbone": "openai-community/gpt2"},
)
register_variant(
    "prompt",
    "hetermpc.variants.chat:Prompted",
    tasks=["perspective"],
    defaults=_CHAT_DEFAULTS | {"verdict_head": False},
)
register_variant(
    "lora",
    "hetermpc.variants.chat:Lora",
    tasks=["perspective"],
    defaults=_CHAT_DEFAULTS | {"batch_size": 4, "accumulate": 4},
)
