"""Scoring and answering a batch of examples with a causal model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from hetermpc.backbones.tokenizer import Tokens
from hetermpc.causal.forest import Forest
from hetermpc.causal.inputs import ForestInputs, ForestReading, require_room
from hetermpc.causal.passes import Columns, Tips
from hetermpc.causal.segments import Segment
from hetermpc.causal.transcript import with_text
from hetermpc.generation.batch import EncodedBatch, Reader
from hetermpc.generation.scoring import token_losses
from hetermpc.graphs.examples import Example
from hetermpc.models.batch import indices
from hetermpc.runtime.devices import Hardware
from hetermpc.settings.decoding import Decoding

_TOKENS_AT_ONCE = 8192  # in one forest, which bounds its masks and its cache


class TranscriptReader(Reader, Protocol):
    max_positions: int

    def transcript(self, example: Example) -> list[Segment]: ...

    def forest_inputs(self, columns: Columns) -> ForestInputs: ...

    def read_forest(self, inputs: ForestInputs) -> ForestReading: ...

    def head(self, states: Tensor) -> Tensor: ...


@dataclass
class CausalTargets:
    predictors: Tensor  # the tokens whose states predict the labels
    labels: Tensor


def scored_forest(
    network: TranscriptReader, transcripts: Sequence[list[Segment]], targets: Sequence[Tokens]
) -> tuple[ForestInputs, CausalTargets]:
    """Each target is written as a message, so where it is the real one it is also the context of later responses."""
    forest, end = Forest(), network.end_token
    texts = [target[:-1] if target[-1] == end else target for target in targets]
    for (*context, header), text in zip(transcripts, texts, strict=True):
        forest.add([*context, with_text(header, text, end)])
    require_room(max(node.end for node in forest.nodes), network.max_positions)
    inputs = network.forest_inputs(Columns(forest))
    predictors: list[int] = []
    for leaf_end, text, target in zip(inputs.leaf_ends, texts, targets, strict=True):
        last_of_header = leaf_end - len(text) - 2
        predictors += range(last_of_header, last_of_header + len(target))
    return inputs, CausalTargets(indices(predictors), indices([token for target in targets for token in target]))


class OpenForest:
    """Transcripts that have been read up to their responses' first tokens."""

    def __init__(self, network: TranscriptReader, transcripts: Sequence[list[Segment]], hardware: Hardware) -> None:
        self.network, self.hardware = network, hardware
        forest = Forest()
        for transcript in transcripts:
            forest.add(transcript)
        require_room(max(node.end for node in forest.nodes), network.max_positions)
        self.columns = Columns(forest)
        inputs = network.forest_inputs(self.columns)
        self.reading = network.read_forest(hardware.move(inputs))
        self.first_states = self.reading.states.index_select(0, hardware.move(indices(inputs.leaf_ends) - 1))  # [R, D]

    def continued(self, columns: Columns, tips: Tips, sequences: Sequence[Tokens]) -> tuple[Tensor, Tips]:
        step, tips = columns.add_continuations(tips, sequences)
        require_room(int(tips.positions.max()), self.network.max_positions)
        return self.reading.continued(self.hardware.move(step)), tips

    def token_losses(self, targets: Sequence[Tokens]) -> Tensor:
        states, _ = self.continued(self.columns.fork(), self.columns.tips(), targets)
        pairs = zip(self.first_states, states.split(list(map(len, targets))), strict=True)
        predicting = torch.cat([torch.cat([first[None], later[:-1]]) for first, later in pairs])
        labels = indices([token for target in targets for token in target])
        return token_losses(self.network.head, predicting, self.hardware.move(labels))


class ForestStepper:
    """The `Stepper` of a causal model. Its rows share their thread's keys, and so do beams."""

    def __init__(self, forest: OpenForest) -> None:
        self.forest = forest
        self.columns, self.tips = forest.columns.fork(), forest.columns.tips()
        self.responses: np.ndarray = np.arange(len(forest.first_states))
        self.logits = forest.network.head(forest.first_states)

    def advance(self, rows: list[int], tokens: list[int]) -> None:
        self.responses = self.responses[rows]
        states, self.tips = self.forest.continued(self.columns, self.tips.select(rows), [(token,) for token in tokens])
        self.logits = self.forest.network.head(states)


class CausalBatch(EncodedBatch):
    def __init__(self, network: TranscriptReader, examples: Sequence[Example], hardware: Hardware) -> None:
        super().__init__(network, examples, hardware)
        self.network = network
        self.transcripts = [network.transcript(example) for example in examples]

    @cached_property
    def _open_forest(self) -> OpenForest:
        return OpenForest(self.network, self.transcripts, self.hardware)

    @cached_property
    def _parts(self) -> list[slice]:
        """Runs of examples whose forests are of bounded size. A tree is only cut once it is twice the bound."""
        starts, forest = [0], Forest()
        for index, transcript in enumerate(self.transcripts):
            if forest.tokens > _TOKENS_AT_ONCE * (2 if forest.has_tree_of(transcript) else 1):
                starts.append(index)
                forest = Forest()
            forest.add(transcript)
        return [slice(start, end) for start, end in zip(starts, [*starts[1:], None], strict=True)]

    def _part(self, part: slice) -> "CausalBatch":
        return CausalBatch(self.network, self.examples[part], self.hardware)

    def respond(self, decoding: Decoding, openings: Sequence[Tokens] = ()) -> list[str]:
        if len(self._parts) == 1:
            return super().respond(decoding, openings)
        return [text for part in self._parts for text in self._part(part).respond(decoding, openings[part])]

    def stepper(self, max_new_tokens: int) -> ForestStepper:
        stepper = ForestStepper(self._open_forest)
        require_room(int(stepper.tips.positions.max()) + max_new_tokens, self.network.max_positions)
        return stepper

    def token_losses(self, targets: Sequence[Tokens]) -> Tensor:
        if len(self._parts) > 1:
            return torch.cat([self._part(part).token_losses(targets[part]) for part in self._parts])
        return self._open_forest.token_losses(targets)
