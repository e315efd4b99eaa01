"""Which recent message a speaker will answer, from the messages' texts, their speakers and their order.

The candidates are the latest messages, which every window holds whatever the link, and their vectors are taken
before the graph layers. So the link itself cannot show.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hetermpc.graphs.examples import Example, recent_count
from hetermpc.nn.packing import lookup

_WIDTH = 64
_SIGNS = 4
_NO_LABEL = -100  # cross_entropy's


@dataclass
class Candidates:
    """For each response, its M latest messages, latest first."""

    nodes: Tensor  # [R, M] utterance nodes
    present: Tensor  # [R, M]
    signs: Tensor  # [R, M] the bits: by the speaker, to the speaker, answered already, the speaker has spoken since
    labels: Tensor  # [R]

    @classmethod
    def of(cls, examples: Sequence[Example], context: int) -> "Candidates":
        shape = (len(examples), recent_count(context))
        nodes, signs = np.zeros(shape, np.int64), np.zeros(shape, np.int64)
        present = np.zeros(shape, bool)
        labels = np.full(len(examples), _NO_LABEL)
        response_node = -1
        for index, example in enumerate(examples):
            response_node += len(example.turns)
            speaker = example.response.speaker
            answered_rows, has_spoken_since = set(), False
            for age, turn in enumerate(example.context[::-1][: shape[1]]):
                is_own = turn.speaker == speaker
                bits = (is_own, turn.addressee == speaker, turn.row in answered_rows, has_spoken_since)
                nodes[index, age] = response_node - 1 - age
                present[index, age] = True
                signs[index, age] = sum(bit << place for place, bit in enumerate(bits))
                if turn.row == example.response.parent:
                    labels[index] = age
                answered_rows.add(turn.parent)
                has_spoken_since |= is_own
        return cls(*map(torch.from_numpy, (nodes, present, signs, labels)))


class ParentScorer(nn.Module):
    def __init__(self, width: int, context: int) -> None:
        super().__init__()
        self.text = nn.Linear(width, _WIDTH)
        self.mix = nn.Parameter(0.1 * torch.randn(2**_SIGNS, _WIDTH))
        self.score = nn.Linear(_WIDTH, 1, bias=False)
        nn.init.zeros_(self.score.weight)
        ages = torch.arange(recent_count(context), dtype=torch.float32)
        self.by_signs = nn.Parameter(torch.zeros(2**_SIGNS))
        self.by_age = nn.Parameter(-ages.log1p())

    def forward(self, utterances: Tensor, candidates: Candidates) -> Tensor:
        """[R, M] logits, from the [N, D] starting states of the utterance nodes."""
        hidden = lookup(self.text(utterances), candidates.nodes) + lookup(self.mix, candidates.signs)
        logits = self.score(functional.gelu(hidden))[:, :, 0].float() + lookup(self.by_signs, candidates.signs)
        return (logits + self.by_age).masked_fill(~candidates.present, -math.inf)
