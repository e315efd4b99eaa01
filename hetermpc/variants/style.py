"""`style`: Plepi et al.'s style decoder (section 5.3). A second decoder reads the joined auxiliary text.

alpha = sigmoid(V W_c [o; o'])
logits = W_o (alpha o + (1 - alpha) o')
"""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from hetermpc.backbones.tokenizer import Tokenizer
from hetermpc.backbones.transformer import Transformer
from hetermpc.graphs.examples import Example
from hetermpc.models.batch import Inputs, Source
from hetermpc.models.memory import Memory
from hetermpc.models.network import Network
from hetermpc.models.responder import KnownSpeakers
from hetermpc.nn.cache import Cache
from hetermpc.nn.packing import Grid, Sequences
from hetermpc.settings.training import TrainConfig


class StyleGate(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.compress = nn.Linear(2 * width, width, bias=False)
        self.score = nn.Linear(width, 1, bias=False)
        nn.init.zeros_(self.score.weight)  # an even mix at first

    def forward(self, content: Tensor, style: Tensor) -> Tensor:
        alpha = self.score(self.compress(torch.cat([content, style], 1))).sigmoid()
        return alpha * content + (1 - alpha) * style


class Style(Network):
    reads_disclosures = True

    def __init__(
        self, config: TrainConfig, backbone: Transformer, tokenizer: Tokenizer, known_speakers: KnownSpeakers
    ) -> None:
        super().__init__(config, backbone, tokenizer, known_speakers)
        self.style_decoder = copy.deepcopy(backbone.decoder)
        self.gate = StyleGate(backbone.shape.width)

    def inputs(self, examples: Sequence[Example]) -> Inputs:
        situations = [self.situation(example) for example in examples]
        styles = [(self.special.start, *self.joined_disclosures(example, self.max_input - 1)) for example in examples]
        return Inputs([Source.of(situations), Source.of(styles)], [self.opening] * len(examples))

    def encode(self, inputs: Inputs) -> list[Memory]:
        return [
            Memory.of(self.encode_texts(source.texts), source.layout, decoder.cross_attentions())
            for source, decoder in zip(inputs.sources, (self.backbone.decoder, self.style_decoder), strict=True)
        ]

    def decode(
        self, tokens: Sequences, responses: Tensor, queries: Grid, memories: list[Memory], cache: Cache | None = None
    ) -> Tensor:
        middles = memories[1].cross_sublayers(self.style_decoder, responses, queries)
        style = self.backbone.decode(tokens, middles, cache.second() if cache else None, self.style_decoder)
        return self.gate(super().decode(tokens, responses, queries, memories, cache), style)

    def learning_rate(self, parameter: str) -> float | None:
        return self.config.lr  # a faster gate would shut out one decoder before it has learnt anything
