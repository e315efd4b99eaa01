"""Scoring the four behaviour labels with an instruction-tuned T5."""

from collections.abc import Sequence

import numpy as np
import torch

from hetermpc.data_loaders.personas import BEHAVIORS
from hetermpc.graphs.examples import Example
from hetermpc.graphs.typed import typed_situation
from hetermpc.inference.likelihood import summed_losses
from hetermpc.models.batch import Inputs
from hetermpc.models.network import Network
from hetermpc.models.persona_index import PersonaIndex
from hetermpc.models.responder import KnownSpeakers
from hetermpc.runtime.devices import Hardware
from hetermpc.settings.asking import EXCERPT_PARTS
from hetermpc.settings.training import TrainConfig

# In the order of BEHAVIORS.
OPTIONS = {
    "(A)": "avoider: stays positive and suggests something helpful",
    "(B)": "expressor: shares strong feelings",
    "(C)": "spectator: just watches and takes no side",
    "(D)": "suppressor: calms others down and states facts",
}
QUESTION = f"What kind of social media user are they? OPTIONS: {' '.join(map(' '.join, OPTIONS.items()))}"
_AT_ONCE = 16
_MESSAGE_TOKENS = 64


def stable_choice(scores: np.ndarray) -> int | None:
    """The column of [messages, labels] scores that wins in each of four disjoint runs of messages, if one does."""
    if len(scores) < EXCERPT_PARTS:
        return None
    winners = {int(part.mean(0).argmax()) for part in np.array_split(scores, EXCERPT_PARTS)}
    return winners.pop() if len(winners) == 1 else None


class _Prompts(Network):
    families = ("t5",)

    def inputs(self, examples: Sequence[Example]) -> Inputs:
        return self.one_sequence_each([self.situation(example)[1:] for example in examples])  # T5 has no start token


class Labeller:
    """A small model favours one label whatever it reads, so each label's score on `typical` messages is taken off.

    It reads a person's own messages alone: beside the message that they answer, it labels the wrong person.
    """

    def __init__(self, name: str, typical: Sequence[str], device: str, precision: str) -> None:
        self.hardware = Hardware.choose(device, precision)
        network = _Prompts.start(TrainConfig(backbone=name), KnownSpeakers(PersonaIndex.of([])))
        self.network = network.to(self.hardware.device).eval()
        self.labels = [(*network.tokenize(letter), network.end_token) for letter in OPTIONS]
        self.prior = self._scores(typical).mean(0)

    def label(self, messages: Sequence[str]) -> tuple[str, float] | None:
        """The likeliest label and its share among the four, or None unless it holds in disjoint excerpts."""
        scores = self._scores(list(dict.fromkeys(messages))) - self.prior
        best = stable_choice(scores)
        if best is None:
            return None
        return list(BEHAVIORS)[best], float(torch.from_numpy(scores.mean(0)).softmax(0)[best])

    def _scores(self, messages: Sequence[str]) -> np.ndarray:
        """[messages, labels] log-likelihoods."""
        scores = []
        for start in range(0, len(messages), _AT_ONCE):
            prompts = [
                typed_situation(self._prompt(text), "", (), keep_names=True)
                for text in messages[start : start + _AT_ONCE]
            ]
            with torch.no_grad(), self.hardware.autocast():
                encoded = self.network.read(prompts, self.hardware)
                losses = [summed_losses(encoded, [label] * len(prompts)) for label in self.labels]
            scores.append(-np.column_stack(losses))
        return np.concatenate(scores)

    def _prompt(self, message: str) -> str:
        """The message stands on one line, in quotes that it cannot close."""
        cut = self.network.tokenizer.decode(self.network.tokenize(message.replace('"', "'"), _MESSAGE_TOKENS))
        return f'A user posted: "{" ".join(cut.split())}" {QUESTION}'
