"""A batch of examples that has been encoded once, and can then be answered and scored any number of times."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torch.nn import functional

from hetermpc.backbones.tokenizer import Tokens
from hetermpc.generation.search import search
from hetermpc.graphs.examples import Example
from hetermpc.models.batch import Targets
from hetermpc.runtime.devices import Hardware
from hetermpc.settings.decoding import Decoding

if TYPE_CHECKING:
    from hetermpc.models.network import Network

_SCORED_AT_ONCE = 512  # tokens, each with logits over the whole vocabulary


class Encoded:
    def __init__(self, network: "Network", examples: Sequence[Example], hardware: Hardware) -> None:
        self.network, self.examples, self.hardware = network, examples, hardware
        self.inputs = network.inputs(examples)
        self.memories = network.encode(hardware.move(self.inputs))

    def without_context(self) -> "Encoded":
        return Encoded(self.network, [example.without_context() for example in self.examples], self.hardware)

    def respond(self, decoding: Decoding) -> list[str]:
        return [self.network.tokenizer.decode(tokens) for tokens in search(self, decoding)]

    def token_losses(self, targets: Sequence[Tokens]) -> Tensor:
        scored = self.hardware.move(Targets.of(targets, self.inputs))
        states = self.network.predicting_states(self.memories, scored)
        blocks = zip(states.split(_SCORED_AT_ONCE), scored.labels.split(_SCORED_AT_ONCE), strict=True)
        logits = self.network.backbone.logits
        return torch.cat(
            [functional.cross_entropy(logits(block), labels, reduction="none") for block, labels in blocks]
        )
