"""How varied responses are, and how many are generic. No reference is needed."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from hetermpc.eval.measures import Measure, mean_of
from hetermpc.eval.tokens import ngrams, words

_STOCK_PHRASE = re.compile(
    r"(?:(?:well|hm+|um+|oh|ok|okay|yeah|yes|no|sorry) )?"
    r"(?:(?:i m |i am |im )?not (?:really |quite |too )?sure|(?:i )?(?:don t|do not|dont) (?:really )?know"
    r"|(?:i have |i ve )?no (?:idea|clue)|(?:i )?dunno|idk)\b"
)
_FEWEST_COPIED = 4  # words


def _distinct_share(responses: Iterable[list[str]], order: int) -> float | None:
    found = [gram for tokens in responses for gram in ngrams(tokens, order)]
    return len(set(found)) / len(found) if found else None


def distinct(hypotheses: Sequence[str], conversations: Sequence[str] | None) -> dict[str, Measure]:
    """Dist-n: distinct n-grams over all n-grams. DistS-n: the same within each situation, averaged over situations."""
    tokens, measures = [words(text) for text in hypotheses], {}
    groups: dict[str, list[int]] = {}
    for index, name in enumerate(conversations or ()):
        groups.setdefault(name, []).append(index)
    for order in (1, 2):
        share, settings = 100 * (_distinct_share(tokens, order) or 0), f"order:{order}|case:lc|tok:intl-words"
        measures[f"dist{order}"] = Measure.fixed(share, len(tokens), f"distinct/total|{settings}|corpus")
        if groups:
            shares = {rows[0]: _distinct_share((tokens[row] for row in rows), order) for rows in groups.values()}
            measures[f"dists{order}"] = mean_of(
                map(shares.get, range(len(tokens))), f"distinct/total|{settings}|mean:conversations"
            )
    return measures


def blandness(hypotheses: Sequence[str], contexts: Sequence[Sequence[str]] | None) -> dict[str, Measure]:
    plain = [" ".join(words(text)) for text in hypotheses]
    counts = Counter(plain)
    repeated = 100 * float(np.mean([counts[text] > 1 for text in plain]))
    measures = {
        "stock_opening": mean_of((bool(_STOCK_PHRASE.match(text)) for text in plain), "share|phrases:unsure-1"),
        "repeated": Measure.fixed(repeated, len(plain), "share|same-words-as-another-response"),
    }
    if contexts is not None:
        copies = (
            text.count(" ") + 1 >= _FEWEST_COPIED
            and any(f" {text} " in f" {' '.join(words(said))} " for said in context)
            for text, context in zip(plain, contexts, strict=True)
        )
        measures["copied"] = mean_of(copies, f"share|within-an-earlier-message|fewest-words:{_FEWEST_COPIED}")
    return measures
