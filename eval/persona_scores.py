"""How close each response is to what its author has disclosed (Plepi et al., appendices A and B)."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.people.embeddings import Embedder
from hetermpc.eval.measures import Measure, NotComputed, mean_of
from hetermpc.eval.tokens import ngrams, words


def jaccard(hypotheses: Sequence[str], auxiliary: Sequence[Sequence[str]]) -> dict[str, Measure]:
    """The best overlap with any one sentence, averaged over the examples that have sentences."""

    @cache
    def grams(text: str, order: int) -> frozenset[tuple[str, ...]]:
        return frozenset(ngrams(words(text), order))

    def best(text: str, sentences: Sequence[str], order: int) -> float | None:
        pairs = ((grams(text, order), grams(sentence, order)) for sentence in sentences)
        return max((len(own & other) / max(1, len(own | other)) for own, other in pairs), default=None)

    return {
        f"jaccard{order}": mean_of(
            (best(*pair, order) for pair in zip(hypotheses, auxiliary, strict=True)),
            f"jaccard|order:{order}|case:lc|tok:intl-words|max:sentences|mean:plain",
        )
        for order in (1, 2)
    }


def similarity(hypotheses: Sequence[str], auxiliary: Sequence[Sequence[str]], embedder: str) -> dict[str, Measure]:
    """The largest, mean and smallest SBERT cosine with the sentences, averaged over the examples that have any."""
    texts = list(dict.fromkeys([*hypotheses, *(sentence for sentences in auxiliary for sentence in sentences)]))
    try:
        vectors = dict(zip(texts, Embedder(embedder)(texts), strict=True))
    except InputError:
        raise NotComputed(f"{embedder} cannot be loaded. Fetch it with: hf download {embedder}") from None
    cosines = [
        [float(vectors[text] @ vectors[sentence]) for sentence in sentences]
        for text, sentences in zip(hypotheses, auxiliary, strict=True)
    ]
    reductions: dict[str, Callable[[list[float]], float]] = {"max": max, "mean": np.mean, "min": min}
    return {
        f"similarity_{name}": mean_of(
            (reduce(found) if found else None for found in cosines), f"cosine|{embedder}|{name}:sentences|mean:plain"
        )
        for name, reduce in reductions.items()
    }
