"""Choosing examples for raters, so that no item gives away which response of another is real."""

import random
from collections import Counter
from dataclasses import dataclass

from hetermpc.data_loaders.errors import InputError
from hetermpc.graphs.examples import Example
from hetermpc.graphs.split import Split
from hetermpc.runtime.progress import log


@dataclass(frozen=True)
class Sampled:
    index: int  # in the split
    example: Example
    distractor: Example | None = None  # another person's reply to the same message, for ranking


def blind_sample(split: Split, kind: str, count: int, rng: random.Random) -> list[Sampled]:
    """At most `count` examples, whose real responses stand nowhere else on the sheet.

    `criteria` does not ask which response is real, so there a split that is too small makes up the count with others.
    """
    replies: dict[int, list[int]] = {}  # by the row of their parent
    for index, parent in enumerate(split.store.parents[split.rows].tolist()):
        replies.setdefault(parent, []).append(index)
    speakers, texts = split.column("speaker"), split.column("text")
    real: set[str] = set()  # the sheet's real responses
    shown: set[str] = set()  # every text on it that is by a person
    sample: list[Sampled] = []
    exposed: list[Sampled] = []
    for index in _in_turns(split.column("conversation_id"), rng):
        if len(sample) == count:
            break
        (example,) = split.examples([index])
        given = {*(turn.text for turn in example.context), *example.disclosures}
        if example.reference in shown or not real.isdisjoint(given):
            exposed.append(Sampled(index, example))
            continue
        responses = {example.reference}
        distractor = None
        if kind == "ranking":
            others = [other for other in replies[example.response.parent] if speakers[other] != speakers[index]]
            taken = given | responses
            unseen = [other for other in others if texts[other] not in shown and texts[other] not in taken]
            if not unseen or not (example.disclosures or example.response.persona):
                continue
            (distractor,) = split.examples([rng.choice(unseen)])
            responses.add(distractor.reference)
        sample.append(Sampled(index, example, distractor))
        real |= responses
        shown |= responses | given

    if not sample:
        raise InputError(
            f"No example of {split.name} can be ranked: that takes an author with disclosures or a persona, and "
            "another person's reply to the same message. Build the graphs with --histories, or use --kind choice."
        )
    if len(sample) < count and kind != "criteria":
        log.info("%s gives %d blind items, of the %d asked for.", split.name, len(sample), count)
    elif len(sample) < count and exposed:
        log.info("%s is small, so some real responses also stand in the threads of other items.", split.name)
        sample += exposed[: count - len(sample)]
    return sample


def _in_turns(conversations: list[str], rng: random.Random) -> list[int]:
    """The examples' indices at random, but with every conversation's first before any second."""
    taken = Counter[str]()
    turns = {}
    for index in rng.sample(range(len(conversations)), len(conversations)):
        taken[conversations[index]] += 1
        turns[index] = taken[conversations[index]]
    return sorted(turns, key=turns.__getitem__)
