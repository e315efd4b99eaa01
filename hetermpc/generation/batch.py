"""A batch of examples as a network has read them, and the responses that a search finds for it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import torch
from torch import Tensor

from hetermpc.backbones.tokenizer import Tokens
from hetermpc.generation.rules import Rules, continuations
from hetermpc.generation.sampling import sampling_draws
from hetermpc.generation.search import beam_search, single_search
from hetermpc.generation.stepper import GuidedStepper, Stepper
from hetermpc.graphs.examples import Example
from hetermpc.runtime.devices import Hardware
from hetermpc.settings.decoding import Decoding

_LONGEST_COPIED = 512  # tokens at the start of each earlier text that `no_copy_ngram` protects


class Reader(Protocol):
    """The network that reads a batch."""

    end_token: int

    def tokenize(self, text: str, limit: int) -> Tokens: ...

    def detokenize(self, tokens: Sequence[int]) -> str: ...

    def unspeakable(self) -> list[int]:
        """The tokens that no response may hold."""

    def read(self, examples: Sequence[Example], hardware: Hardware) -> "EncodedBatch": ...


class EncodedBatch(ABC):
    """It can be answered and scored any number of times."""

    def __init__(self, reader: Reader, examples: Sequence[Example], hardware: Hardware) -> None:
        self.reader, self.examples, self.hardware = reader, examples, hardware

    @abstractmethod
    def token_losses(self, targets: Sequence[Tokens]) -> Tensor:
        """The negative log-likelihood of each token of one target for each example, end to end."""

    @abstractmethod
    def stepper(self, max_new_tokens: int) -> Stepper:
        """A decoder with a row for each example, before its response's first token."""

    def respond(self, decoding: Decoding, openings: Sequence[Tokens] = ()) -> list[str]:
        """A response for each example. With `openings`, each begins with its own, whole."""
        decoding = replace(decoding, max_new_tokens=max(decoding.max_new_tokens, *map(len, openings), 0))
        rules = self._rules(decoding, openings)
        stepper = self.stepper(decoding.max_new_tokens)
        if decoding.guidance:
            blind = self.reader.read([example.without_context() for example in self.examples], self.hardware)
            stepper = GuidedStepper(stepper, blind.stepper(decoding.max_new_tokens), decoding.guidance)
        if decoding.beams > 1:
            responses = beam_search(stepper, rules)
        else:
            draws = sampling_draws(self.examples, decoding) if decoding.samples else None
            responses = single_search(stepper, rules, draws)
        return [self.reader.detokenize(tokens) for tokens in responses]

    def _rules(self, decoding: Decoding, openings: Sequence[Tokens]) -> Rules:
        unspeakable = self.hardware.move(torch.tensor(self.reader.unspeakable(), dtype=torch.long))
        copyable = []
        for example in self.examples if decoding.no_copy_ngram else ():
            texts = [turn.text for earlier in (*example.earlier, example) for turn in earlier.context]
            texts += [*example.history, *example.disclosures]
            tokens = [self.reader.tokenize(text, _LONGEST_COPIED) for text in dict.fromkeys(texts)]
            copyable.append(continuations(tokens, decoding.no_copy_ngram))
        return Rules(decoding, self.reader.end_token, unspeakable, copyable, openings)
