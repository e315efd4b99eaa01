"""One small module for each way of telling a model who is speaking."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from hetermpc.models.responder import Responder
from hetermpc.settings.training import TrainConfig
from hetermpc.settings.variants import VARIANTS


def variant_class(config: TrainConfig, description: Mapping[str, Any] | None = None) -> type[Responder]:
    """The network of this variant on this backbone. `description` is what a saved run says of its network."""
    network = VARIANTS.require(config.variant).network
    return resolve_name(network) if isinstance(network, str) else network
