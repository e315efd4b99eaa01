"""Text to token ids and back, without Transformers, whose import takes seconds."""

from collections.abc import Sequence
from dataclasses import dataclass

import tokenizers

Tokens = tuple[int, ...]
_MOST_CHARACTERS_PER_TOKEN = 64  # the rest of a long message is cut before it is tokenised


@dataclass(frozen=True)
class SpecialTokens:
    start: int  # of an encoder sequence
    end: int
    unknown: int
    opening: list[int]  # what the decoder reads before a response
    reserved: list[int]  # all of the tokenizer's special tokens
    first_extra: int  # the first id beyond the pretrained embeddings


class Tokenizer:
    def __init__(self, definition: str, special: SpecialTokens) -> None:
        self.definition, self.special = definition, special
        self._backend = tokenizers.Tokenizer.from_str(definition)
        self._backend.no_padding()
        self._backend.no_truncation()
        self._backend.encode_special_tokens = True  # a typed "</s>" is text
        self._reserved = frozenset(special.reserved)

    def encode(self, text: str, limit: int) -> Tokens:
        ids = self._backend.encode(text[: limit * _MOST_CHARACTERS_PER_TOKEN], add_special_tokens=False).ids
        # T5's vocabulary can still spell its special tokens.
        return tuple(self.special.unknown if token in self._reserved else token for token in ids[:limit])

    def decode(self, ids: Sequence[int]) -> str:
        return self._backend.decode(list(ids), skip_special_tokens=True).strip()

    def unspeakable(self, vocabulary: int) -> list[int]:
        """Ids that no response may hold: special tokens but the end, and embeddings that have no token."""
        return [*(self._reserved - {self.special.end}), *range(self._backend.get_vocab_size(), vocabulary)]
