"""Agreement between raters, beyond chance. A kappa is None where it is undefined: with one answer only, or no items."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from itertools import combinations
from statistics import fmean

Answers = Mapping[Hashable, Hashable]  # of one rater, by item


def _kappa(observed: float, expected: float) -> float | None:
    return None if expected > 1 - 1e-12 else (observed - expected) / (1 - expected)


def cohen_kappa(first: Answers, second: Answers) -> float | None:
    """On the items that both rated."""
    pairs = [(first[item], second[item]) for item in first if item in second]
    if not pairs:
        return None
    first_counts, second_counts = map(Counter, zip(*pairs, strict=True))
    observed = fmean(left == right for left, right in pairs)
    expected = sum(count * second_counts[answer] for answer, count in first_counts.items()) / len(pairs) ** 2
    return _kappa(observed, expected)


def mean_cohen_kappa(raters: Sequence[Answers]) -> float | None:
    """Over the pairs of raters for which it is defined."""
    kappas = [kappa for pair in combinations(raters, 2) if (kappa := cohen_kappa(*pair)) is not None]
    return fmean(kappas) if kappas else None


def fleiss_kappa(raters: Sequence[Answers]) -> float | None:
    """On the items that two or more rated."""
    tallies: dict[Hashable, Counter[Hashable]] = {}
    for rater in raters:
        for item, answer in rater.items():
            tallies.setdefault(item, Counter())[answer] += 1
    shared = [tally for tally in tallies.values() if tally.total() > 1]
    if not shared:
        return None
    observed = fmean(
        sum(n * (n - 1) for n in tally.values()) / (tally.total() * (tally.total() - 1)) for tally in shared
    )
    overall = sum(shared, Counter[Hashable]())
    return _kappa(observed, sum((count / overall.total()) ** 2 for count in overall.values()))
