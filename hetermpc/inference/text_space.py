"""Texts as short unit vectors, along the directions in which the training texts differ most."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from hetermpc.data_loaders.people.embeddings import Embedder
from hetermpc.data_loaders.perspective.precedents import word_weights

WIDTH = 12  # few enough that a few thousand verdicts can relate every direction to every other
_WORD_SLOTS = 1024
_FITTED_TEXTS = 4096  # the main directions are clear long before this
_TEXTS_AT_ONCE = 4096
_NEGLIGIBLE = 1e-6

Encode = Callable[[Sequence[str]], np.ndarray]


class TextEncoder:
    """A text's hashed words, followed by its SBERT embedding if an `embedder` is named. Nothing in it is trained."""

    def __init__(self, embedder: str | None) -> None:
        self.embedder = Embedder(embedder) if embedder else None

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        words = np.zeros((len(texts), _WORD_SLOTS), np.float32)
        for row, text in enumerate(texts):
            for word, weight in word_weights(text).items():
                code = zlib.crc32(word.encode(errors="replace"))
                words[row, code % _WORD_SLOTS] += weight if code >> 31 else -weight  # so that collisions cancel out
        return np.hstack([words, self.embedder(texts)]) if self.embedder else words


@dataclass(frozen=True)
class TextSpace:
    """Principal components of encoded texts. What all the training texts share, such as "AITA for", drops out."""

    centre: np.ndarray  # [E]
    directions: np.ndarray  # [E, WIDTH]; zero columns where the training texts had too few

    @classmethod
    def of(cls, texts: Sequence[str], encode: Encode) -> "TextSpace":
        """The space of these training texts. With none, every text is the zero vector."""
        distinct = sorted(set(texts))
        if not distinct:
            return cls(np.zeros(0, np.float32), np.zeros((0, WIDTH), np.float32))
        vectors = encode(distinct[:: 1 + len(distinct) // _FITTED_TEXTS])
        centre = vectors.mean(0)
        _, sizes, axes = np.linalg.svd(vectors - centre, full_matrices=False)
        axes = axes[sizes > 1e-3][:WIDTH]
        directions = np.zeros((len(centre), WIDTH), np.float32)
        directions[:, : len(axes)] = axes.T
        return cls(centre, directions)

    def vectors(self, texts: Sequence[str], encode: Encode) -> np.ndarray:
        """[texts, WIDTH]"""
        if not len(texts) or not len(self.centre):
            return np.zeros((len(texts), WIDTH))
        row_of = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        distinct = list(row_of)
        parts = (distinct[start : start + _TEXTS_AT_ONCE] for start in range(0, len(distinct), _TEXTS_AT_ONCE))
        vectors = np.vstack([(encode(part) - self.centre).astype(float) @ self.directions for part in parts])
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), _NEGLIGIBLE)
        return vectors[[row_of[text] for text in texts]]
