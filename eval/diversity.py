"""How varied responses are, and how many are generic. No reference is needed."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean

from hetermpc.eval.measures import Measure, mean_of
from hetermpc.eval.tokens import ngrams, tokenizer_signature, words

_STOCK_PHRASE = re.compile(
    r"(?:(?:well|hm+|um+|oh|ok|okay|yeah|yes|no|sorry) )?"
    r"(?:(?:i m |i am |im )?not (?:really |quite |too )?sure|(?:i )?(?:don t|do not|dont) (?:really )?know"
    r"|(?:i have |i ve )?no (?:idea|clue)|(?:i )?dunno|idk)\b"
)
_FEWEST_COPIED = 4  # words


def _distinct_share(responses: Iterable[str], order: int) -> float | None:
    grams = [gram for text in responses for gram in ngrams(words(text), order)]
    return len(set(grams)) / len(grams) if grams else None


def distinct(hypotheses: Sequence[str], conversations: Sequence[str] | None) -> dict[str, Measure]:
    """Dist-n: distinct n-grams over all n-grams. DistS-n: the same within each situation, averaged over situations."""
    groups: dict[str, list[int]] = {}
    for index, name in enumerate(conversations or ()):
        groups.setdefault(name, []).append(index)
    tokenizer = tokenizer_signature("intl-words", hypotheses)
    measures = {}
    for order in (1, 2):
        signature = f"distinct/total|order:{order}|case:lc|{tokenizer}"
        share = _distinct_share(hypotheses, order) or 0
        measures[f"dist{order}"] = Measure.fixed(100 * share, len(hypotheses), f"{signature}|corpus")
        if groups:
            # A conversation's share stands at its first example, so that each conversation counts once.
            shares: list[float | None] = [None] * len(hypotheses)
            for indices in groups.values():
                shares[indices[0]] = _distinct_share((hypotheses[index] for index in indices), order)
            measures[f"dists{order}"] = mean_of(shares, f"{signature}|mean:conversations")
    return measures


def blandness(hypotheses: Sequence[str], contexts: Sequence[Sequence[str]] | None) -> dict[str, Measure]:
    """The shares of responses that open with a stock phrase, repeat another response or copy an earlier message."""
    responses = [" ".join(words(text)) for text in hypotheses]
    counts = Counter(responses)
    repeated = 100 * fmean(counts[text] > 1 for text in responses)
    measures = {
        "stock_opening": mean_of((bool(_STOCK_PHRASE.match(text)) for text in responses), "share|phrases:unsure-1"),
        "repeated": Measure.fixed(repeated, len(responses), "share|same-words-as-another-response"),
    }
    if contexts is not None:
        signature = f"share|within-an-earlier-message|fewest-words:{_FEWEST_COPIED}"
        measures["copied"] = mean_of(map(_is_copied, hypotheses, contexts), signature)
    return measures


def _is_copied(response: str, context: Sequence[str]) -> bool:
    if len(words(response)) < _FEWEST_COPIED:
        return False
    phrase = " ".join(words(response))
    return any(f" {phrase} " in f" {' '.join(words(message))} " for message in context)
