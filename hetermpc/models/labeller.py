"""Scoring the four behaviour labels with an instruction-tuned T5."""

from collections.abc import Sequence

import numpy as np
import torch

from hetermpc.config import TrainConfig
from hetermpc.data_loaders.personas import BEHAVIORS
from hetermpc.devices import Hardware
from hetermpc.graphs.examples import Example
from hetermpc.graphs.typed import typed_situation
from hetermpc.models.batch import Inputs
from hetermpc.models.network import Network
from hetermpc.models.persona_index import PersonaIndex
from hetermpc.models.responder import Roster

DEFINITIONS = {
    "spectator": "Spectators watch emotional discussions and seldom show their own feelings.",
    "expressor": "Expressors share their feelings openly and like to see emotions spread.",
    "avoider": "Avoiders are careful with feelings and mostly post what is positive, unifying or productive.",
    "suppressor": "Suppressors push back on emotional posts and argue with facts.",
}
INSTRUCTION = f"Which of four kinds of social media user is User1? {' '.join(DEFINITIONS.values())} Conversation:"
QUESTION = "Is User1 a spectator, an expressor, an avoider or a suppressor?"
_MESSAGE_TOKENS = 64


class _Prompts(Network):
    families = ("t5",)

    def inputs(self, examples: Sequence[Example]) -> Inputs:
        return self.one_sequence_each([self.situation(example)[1:] for example in examples])  # T5 has no start token


class Labeller:
    """A small model favours one label whatever it reads, so each label's score for an empty message is taken off."""

    def __init__(self, name: str, device: str, precision: str) -> None:
        self.hardware = Hardware.choose(device, precision)
        network = _Prompts.start(TrainConfig(backbone=name), Roster(PersonaIndex.of([])))
        self.network = network.to(self.hardware.device).eval()
        self.labels = [(*network.tokenize(label), network.end_token) for label in BEHAVIORS]
        self.prior = self._scores([(None, "N/A")])

    def label(self, exchanges: Sequence[tuple[str | None, str]]) -> tuple[str, float]:
        """The likeliest label, and its share among the four, from (another's message, the person's reply) pairs."""
        chances = torch.from_numpy(self._scores(exchanges) - self.prior).softmax(0)
        return list(BEHAVIORS)[int(chances.argmax())], float(chances.max())

    def _scores(self, exchanges: Sequence[tuple[str | None, str]]) -> np.ndarray:
        """Each label's mean log-likelihood."""
        prompts = [typed_situation(self._prompt(*exchange), "", (), keep_names=True) for exchange in exchanges]
        with torch.no_grad(), self.hardware.autocast():
            read = self.network.read(prompts, self.hardware)
            return -np.array([read.token_losses([label] * len(prompts)).sum().item() for label in self.labels]) / len(
                prompts
            )

    def _prompt(self, earlier: str | None, own: str) -> str:
        def quoted(text: str) -> str:
            """On one line and in quotes of its own, so that a message cannot pass for another turn."""
            cut = self.network.tokenizer.decode(self.network.tokenize(text.replace('"', "'"), _MESSAGE_TOKENS))
            return f'"{" ".join(cut.split())}"'

        return f"{INSTRUCTION}{f' User2: {quoted(earlier)}' if earlier else ''} User1: {quoted(own)} {QUESTION}"
