"""Text to token ids and back, without Transformers, whose import takes seconds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import tokenizers

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.writing import replacing

Tokens = tuple[int, ...]
TOKENIZER_FILE = "tokenizer.json"
_MOST_CHARACTERS_PER_TOKEN = 64  # the rest of a long message is cut before it is tokenised

# WordPiece splits at every punctuation mark and forgets where the spaces were. These are the ones that seldom were.
_STRAY_SPACES = [
    (re.compile(pattern), joined)
    for pattern, joined in (
        (r"(?<=\w) (['\u2019]) (?=(?:s|t|d|m|ll|re|ve|clock)\b)", r"\1"),  # don ' t
        (r"(?<=\w) : / / ", "://"),
        (r"(?<=\w) ([-/_]) (?=\w)", r"\1"),  # apt - get
        (r"(?<=\d)(?: (:)|([.,])) (?=\d)", r"\1\2"),  # 10 : 30, 3. 5
        (r"(?<=[(\[$@]) | (?=[)\]%:;])", ""),
        (r'" ([^"]+) "', r'"\1"'),
    )
]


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

    @classmethod
    def read(cls, folder: Path, special: SpecialTokens) -> "Tokenizer":
        path = folder / TOKENIZER_FILE
        try:
            return cls(path.read_text(encoding="utf-8"), special)
        except Exception as error:  # the tokenizers library raises nothing narrower
            raise InputError(f"{path}: missing or damaged ({error}). Copy the whole run folder again.") from None

    def write(self, folder: Path) -> None:
        with replacing(folder / TOKENIZER_FILE) as scratch:
            scratch.write_text(self.definition, encoding="utf-8")

    def encode(self, text: str, limit: int) -> Tokens:
        ids = self._backend.encode(text[: limit * _MOST_CHARACTERS_PER_TOKEN], add_special_tokens=False).ids
        # T5's vocabulary can still spell its special tokens.
        return tuple(self.special.unknown if token in self._reserved else token for token in ids[:limit])

    def unknown_share(self, texts: Sequence[str]) -> float:
        """The share of these texts' characters that become the unknown token, of which one may cover a sentence."""
        unknown = total = 0
        for encoding in self._backend.encode_batch(list(texts), add_special_tokens=False):
            for token, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
                total += end - start
                unknown += (end - start) * (token == self.special.unknown)
        return unknown / max(total, 1)

    def decode(self, ids: Sequence[int]) -> str:
        text = self._backend.decode(list(ids), skip_special_tokens=True).strip()
        if isinstance(self._backend.decoder, tokenizers.decoders.WordPiece):
            for pattern, joined in _STRAY_SPACES:
                text = pattern.sub(joined, text)
        return text

    def unspeakable(self, vocabulary: int) -> list[int]:
        """Ids that no response may hold: special tokens but the end, and embeddings that have no token."""
        return [*(self._reserved - {self.special.end}), *range(self._backend.get_vocab_size(), vocabulary)]
