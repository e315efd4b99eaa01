"""One small module for each way of telling a model who is speaking."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from hetermpc.models.responder import Responder
from hetermpc.settings.training import TrainConfig
from hetermpc.settings.variants import VARIANTS


def variant_class(config: TrainConfig, description: Mapping[str, Any] | None = None) -> type[Responder]:
    """The network of this variant on this backbone. `description` is what a saved run says of its network."""
    variant = VARIANTS.require(config.variant)
    network = variant.network
    if variant.causal_network and _is_causal(config.backbone, description):
        network = variant.causal_network
    return resolve_name(network) if isinstance(network, str) else network


def _is_causal(backbone: str, description: Mapping[str, Any] | None) -> bool:
    if description is not None:
        return "causal_architecture" in description
    from hetermpc.causal.language_model import is_causal  # Transformers is slow to import, and a saved run needs none

    return is_causal(backbone)
