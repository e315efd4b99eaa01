"""The likelihood of texts, by the token and by the byte."""

import math
import re
from collections.abc import Sequence

import numpy as np

from hetermpc.backbones.tokenizer import Tokens
from hetermpc.data_loaders.perspective.verdicts import verdict_first
from hetermpc.graphs.examples import Example
from hetermpc.models.responder import EncodedBatch, Responder

SCORED_CHARACTERS = 250  # of each response, in bits per byte
_MOST_TOKENS = 4 * SCORED_CHARACTERS + 1  # a token for each byte, and one for a leading space
_RARE_LETTERS = ("\U00013000", "\U00013001")  # two hieroglyphs, which only a tokenizer of bytes tells apart
_WORD_OR_SIGN = re.compile(r"\w+|\S")


def summed_losses(encoded: EncodedBatch, targets: Sequence[Tokens]) -> np.ndarray:
    """[examples] the negative log-likelihood of each target."""
    return np.array([losses.sum() for losses in _token_losses(encoded, targets)])


def token_and_byte_losses(network: Responder, encoded: EncodedBatch, examples: Sequence[Example]) -> np.ndarray:
    """[examples, 4] nats and tokens, as perplexity counts them; then nats and bytes, as bits per byte does."""
    by_token = [network.target(example) for example in examples]
    by_byte, lost_nats, sizes = zip(*(_byte_target(network, example) for example in examples), strict=True)
    # Nearly always one target opens with the other, and a pass over the longer scores both.
    longer = [
        first if first[: len(second)] == second else second if second[: len(first)] == first else first
        for first, second in zip(by_token, by_byte, strict=True)
    ]
    losses = _token_losses(encoded, longer)
    token_nats = [row[: len(target)].sum() for row, target in zip(losses, by_token, strict=True)]
    byte_nats = np.array([row[: len(target)].sum() for row, target in zip(losses, by_byte, strict=True)])
    unscored = [scored[: len(target)] != target for scored, target in zip(longer, by_byte, strict=True)]
    if any(unscored):
        remaining = [target if needed else target[:1] for target, needed in zip(by_byte, unscored, strict=True)]
        byte_nats = np.where(unscored, summed_losses(encoded, remaining), byte_nats)
    return np.column_stack([token_nats, list(map(len, by_token)), byte_nats + lost_nats, sizes])


def _token_losses(encoded: EncodedBatch, targets: Sequence[Tokens]) -> list[np.ndarray]:
    ends = np.cumsum([len(target) for target in targets])
    return np.split(encoded.token_losses(targets).cpu().double().numpy(), ends[:-1])


def _byte_target(network: Responder, example: Example) -> tuple[Tokens, float, int]:
    """The tokens of the response's opening, the nats for what they fail to spell, and its size in bytes."""
    response = verdict_first(example.reference, example.verdict) if example.verdict else example.reference
    text = response[:SCORED_CHARACTERS]
    tokens = network.tokenize(text, _MOST_TOKENS)
    is_whole = text == response
    if is_whole or not tokens:
        tokens = (*tokens, network.end_token)
    return tokens, _lost_nats(network, text), len(text.encode()) + is_whole


def _lost_nats(network: Responder, text: str) -> float:
    """The cost of spelling out what the tokenizer drops, or else losing text would improve a model's score.

    A word that it drops or does not know costs 8 bits a byte. If it ignores case, saying which letters are capitals
    costs what an enumerative code needs: their number, and then their places.
    """
    rare, other_rare = (network.tokenize(letter, 8) for letter in _RARE_LETTERS)
    if rare != other_rare:
        return 0.0
    unknown = set(rare[-1:])
    nats, spelled = 0.0, ""
    for word in _WORD_OR_SIGN.findall(text):
        tokens = network.tokenize(word, _MOST_TOKENS)
        if tokens and unknown.isdisjoint(tokens):
            spelled += word
        else:
            nats += len(word.encode()) * math.log(256)
    if network.tokenize("Yes", 8) == network.tokenize("yes", 8):
        capitals = sum(map(str.isupper, spelled))
        letters = capitals + sum(map(str.islower, spelled))
        nats += math.log((letters + 1) * math.comb(letters, capitals))
    return nats
