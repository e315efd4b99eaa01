"""`twin`: Plepi et al.'s twin encoder (section 5.2), with one shared encoder.

    z = mean over tokens of encoder(sentence), for each auxiliary sentence
    memory = h + Att(query h, keys and values z)

The paper has no residual; without one the decoder would see nothing of the situation but mixtures of z.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from hetermpc.backbones.tokenizer import Tokenizer
from hetermpc.backbones.transformer import Transformer
from hetermpc.graphs.examples import Example
from hetermpc.models.batch import DistinctTexts, Inputs, Source
from hetermpc.models.memory import Memory
from hetermpc.models.network import Network
from hetermpc.models.responder import KnownSpeakers
from hetermpc.models.roles import NO_ROLES
from hetermpc.models.shared_keys import Layout, Link
from hetermpc.nn.attention import Attention
from hetermpc.nn.packing import Copies
from hetermpc.settings.training import TrainConfig


@dataclass
class TwinInputs:
    situations: Copies  # each response's own, since its author changes it
    sentences: Layout  # which pooled texts each response attends to


class Twin(Network):
    reads_disclosures = True

    def __init__(
        self, config: TrainConfig, backbone: Transformer, tokenizer: Tokenizer, known_speakers: KnownSpeakers
    ) -> None:
        super().__init__(config, backbone, tokenizer, known_speakers)
        shape = backbone.shape
        self.attention = Attention(shape.width, shape.heads, shape.head_width, True, shape.head_width**-0.5, 0.0)
        for parameter in self.attention.output.parameters():
            nn.init.zeros_(parameter)

    def inputs(self, examples: Sequence[Example]) -> Inputs:
        distinct = DistinctTexts()
        situations = [distinct.add(self.situation(example)) for example in examples]
        sentences = [
            Link(response, distinct.add(self.sentence(text)), NO_ROLES)
            for response, example in enumerate(examples)
            for text in example.auxiliary or [""]  # an author with none has one empty sentence
        ]
        texts = distinct.pack()
        copies = Copies.of(texts, situations, share_rows=False)
        own = [Link(response, response, NO_ROLES) for response in range(len(examples))]
        return Inputs(
            [Source(texts, Layout.of(own, copies.texts.lengths.numpy(), group_size=1))],
            [self.opening] * len(examples),
            TwinInputs(copies, Layout.of(sentences, np.ones(len(texts.lengths), dtype=np.int64), group_size=1)),
        )

    def fuse(self, inputs: Inputs) -> Tensor:
        """[N, D] each response's situation, with its author's sentences mixed in."""
        texts, situations = inputs.sources[0].texts, inputs.extra.situations
        states = self.encode_texts(texts)
        sentences = Memory.of(texts.mean(states), inputs.extra.sentences, [self.attention])
        h = torch.index_select(states, 0, situations.tokens)
        (arguments,) = sentences.attention_arguments(situations.texts.owners, situations.texts.grid)
        return h + self.attention(h, *arguments)

    def encode(self, inputs: Inputs) -> list[Memory]:
        return [Memory.of(self.fuse(inputs), inputs.sources[0].layout, self.backbone.decoder.cross_attentions())]
