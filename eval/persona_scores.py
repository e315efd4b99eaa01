"""How close each response is to what its author has disclosed (Plepi et al., appendices A and B)."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain
from statistics import fmean

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.people.embeddings import Embedder
from hetermpc.eval.measures import Measure, NotComputed, mean_of
from hetermpc.eval.tokens import ngrams, tokenizer_signature, words

_REDUCTIONS: dict[str, Callable[[list[float]], float]] = {"max": max, "mean": fmean, "min": min}


def jaccard(hypotheses: Sequence[str], auxiliary: Sequence[Sequence[str]]) -> dict[str, Measure]:
    """The best overlap with any one sentence, averaged over the examples that have sentences."""

    @cache
    def grams(text: str, order: int) -> frozenset[tuple[str, ...]]:
        return frozenset(ngrams(words(text), order))

    def overlap(text: str, sentence: str, order: int) -> float:
        own, other = grams(text, order), grams(sentence, order)
        shared = len(own & other)
        return shared / max(1, len(own) + len(other) - shared)

    tokenizer = tokenizer_signature("intl-words", chain(hypotheses, *auxiliary))
    measures = {}
    for order in (1, 2):
        best = (
            max((overlap(text, sentence, order) for sentence in sentences), default=None)
            for text, sentences in zip(hypotheses, auxiliary, strict=True)
        )
        signature = f"jaccard|order:{order}|case:lc|{tokenizer}|max:sentences|mean:plain"
        measures[f"jaccard{order}"] = mean_of(best, signature)
    return measures


def similarity(hypotheses: Sequence[str], auxiliary: Sequence[Sequence[str]], embedder: str) -> dict[str, Measure]:
    """The largest, mean and smallest SBERT cosine with the sentences, averaged over the examples that have any."""
    texts = list(dict.fromkeys(chain(hypotheses, *auxiliary)))
    try:
        vectors = dict(zip(texts, Embedder(embedder)(texts), strict=True))
    except InputError:
        raise NotComputed(f"{embedder} cannot be loaded. Fetch it with: hf download {embedder}") from None
    cosines = [
        [float(vectors[text] @ vectors[sentence]) for sentence in sentences]
        for text, sentences in zip(hypotheses, auxiliary, strict=True)
    ]
    measures = {}
    for name, reduce in _REDUCTIONS.items():
        reduced = (reduce(values) if values else None for values in cosines)
        measures[f"similarity_{name}"] = mean_of(reduced, f"cosine|{embedder}|{name}:sentences|mean:plain")
    return measures
