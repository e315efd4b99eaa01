"""What can be said of a verdict without a model."""

import sys
from collections import Counter

from hetermpc.graphs.split import Split

MAJORITY, AUTHOR_RATE = "majority class", "author's earlier rate"


def baseline_probabilities(split: Split) -> dict[str, list[dict[str, float]]]:
    """For each baseline, every example's probabilities by label. Both count training verdicts only.

    The first gives each label its share in training. The second counts the author's earlier labels, with that share
    as one more vote.
    """
    store = split.store
    counts = Counter(store.messages["verdict"].take(store.rows_where("split", "train")).to_pylist())
    shares = {label: counts[label] / max(counts.total(), 1) for label in store.labels}
    rates = []
    for example in split.examples(disclosures=0, judgements=sys.maxsize):
        own = Counter(judgement.label for judgement in example.judgements)
        rates.append({label: (own[label] + share) / (own.total() + 1) for label, share in shares.items()})
    return {MAJORITY: [shares] * len(split), AUTHOR_RATE: rates}
