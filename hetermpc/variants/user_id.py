"""`user-id`: one learned token for each author, after the situation.

Every author's token is a shared one plus their own offset, so an unseen author gets the shared token.
"""

import hashlib
from collections.abc import Hashable, Sequence

import torch
from torch import nn
from torch.nn import functional

from hetermpc.backbones.tokenizer import Tokenizer
from hetermpc.backbones.transformer import Transformer
from hetermpc.graphs.examples import Example
from hetermpc.models.batch import Inputs, Source, indices
from hetermpc.models.memory import Memory
from hetermpc.models.network import Network
from hetermpc.models.responder import KnownSpeakers
from hetermpc.settings.training import TrainConfig


def _hashed(name: str) -> str:
    return hashlib.blake2b(name.encode(), digest_size=8).hexdigest()


class UserId(Network):
    def __init__(
        self, config: TrainConfig, backbone: Transformer, tokenizer: Tokenizer, known_speakers: KnownSpeakers
    ) -> None:
        super().__init__(config, backbone, tokenizer, known_speakers)
        self.rows = {author: row for row, author in enumerate(known_speakers.authors)}
        self.offsets = nn.Parameter(torch.zeros(len(self.rows), backbone.shape.width))

    @classmethod
    def authors_to_learn(cls, speakers: Sequence[str]) -> list[str]:
        return sorted({_hashed(name) for name in speakers})

    def named_rows(self) -> dict[str, Sequence[Hashable]]:
        return {"offsets": list(self.rows)}

    def inputs(self, examples: Sequence[Example]) -> Inputs:
        sequences = [(*self.situation(example, room=1), self.special.unknown) for example in examples]
        rows = [self.rows.get(_hashed(example.response.speaker), len(self.rows)) for example in examples]
        return Inputs([Source.of(sequences, range(len(rows)))], [self.opening] * len(rows), indices(rows))

    def encode(self, inputs: Inputs) -> list[Memory]:
        (source,), backbone = inputs.sources, self.backbone
        embedded = backbone.embed(source.texts.ids)
        last = source.texts.starts + source.texts.lengths - 1
        size = embedded.detach().index_select(0, last).norm(dim=1, keepdim=True)  # T5's are a hundred times BART's
        offsets = functional.pad(self.offsets, (0, 0, 0, 1)).index_select(0, inputs.extra) * size
        states = backbone.encoder(embedded.index_add(0, last, offsets), source.texts)
        return [Memory.of(states, source.layout, backbone.decoder.cross_attentions())]
