"""Reply links predicted by a model that is fitted, in seconds, to IRC logs whose links people have annotated.

Boosted trees score each of a message's recent predecessors, and the message itself for "starts a conversation".
They read speakers, mentions, order, time and shared words, and never an annotated link.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from hetermpc.data_loaders.lexicon import ordinary_words
from hetermpc.data_loaders.records import Message
from hetermpc.data_loaders.threads.links import rule_parents

CANDIDATES = 40
_WORD = re.compile(r"\w{3,}")
_BLOCK = 2000  # messages scored at once
_NEGATIVE_SHARE = 0.25  # of the wrong candidates that are fitted to; the rest add time and no accuracy
Annotated = tuple[Sequence[Message], dict[int, set[int]]]  # a channel; its parents by position, its own for a start


class LearnedLinker:
    def __init__(self, logs: Iterable[Annotated], seed: int = 0) -> None:
        from sklearn.ensemble import HistGradientBoostingClassifier

        rng, rows, labels = np.random.default_rng(seed), [], []
        for channel, parents in logs:
            for children, features in _features(channel, sorted(parents)):
                right = np.array([[child - back in parents[child] for back in range(CANDIDATES)] for child in children])
                used = _exists(children) & (right | (rng.random(right.shape) < _NEGATIVE_SHARE))
                rows.append(features[used])
                labels.append(right[used])
        self.trees = HistGradientBoostingClassifier(max_iter=150, early_stopping=False, random_state=seed)
        self.trees.fit(np.concatenate(rows), np.concatenate(labels))

    def __call__(self, channel: Sequence[Message]) -> list[int | None]:
        parents: list[int | None] = []
        for children, features in _features(channel, range(len(channel))):
            scores = self.trees.decision_function(features.reshape(-1, features.shape[2])).reshape(len(children), -1)
            steps = np.where(_exists(children), scores, -np.inf).argmax(1)
            parents += [int(child - back) if back else None for child, back in zip(children, steps, strict=True)]
        return parents


def _exists(children: np.ndarray) -> np.ndarray:
    return children[:, None] >= np.arange(CANDIDATES)


def _features(channel: Sequence[Message], wanted: Sequence[int]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Blocks of positions, each with [positions, CANDIDATES, features]. Candidate 0 is the message itself."""
    number = {name: index for index, name in enumerate(dict.fromkeys(message.speaker for message in channel))}
    speaker = np.array([number[message.speaker] for message in channel])
    mention = np.array([number.get(message.mentions[0], -1) if message.mentions else -1 for message in channel])
    time = np.array([message.timestamp or 0.0 for message in channel])
    rule = np.array([index if found is None else found for index, found in enumerate(rule_parents(channel))])
    partner = np.where(mention >= 0, mention, speaker[rule])  # whom the message is probably for
    words = [set(_WORD.findall(message.text.lower())) for message in channel]
    rare = [found - ordinary_words() for found in words]
    last_spoke: dict[int, int] = {}
    silence = np.empty(len(channel))  # messages since the speaker's previous one
    for index, person in enumerate(speaker.tolist()):
        silence[index], last_spoke[person] = index - last_spoke.get(person, -(10**6)), index
    alone = np.array(
        [
            [len(m.text), "?" in m.text, m.text.startswith("!"), "://" in m.text, m.bot, len(m.mentions), len(found)]
            for m, found in zip(channel, rare, strict=True)
        ]
    )
    alone = np.column_stack([alone, np.minimum(silence, 1000), np.arange(len(channel)) - rule])
    for start in range(0, len(wanted), _BLOCK):
        children = np.array(wanted[start : start + _BLOCK])
        child, back = children[:, None], np.arange(CANDIDATES)
        other = np.maximum(child - back, 0)
        pairs = [[(one, two) for two in row] for one, row in zip(children.tolist(), other.tolist(), strict=True)]
        shared = [
            np.array([[len(sets[one] & sets[two]) for one, two in row] for row in pairs]) for sets in (words, rare)
        ]
        relations = [
            speaker[other] == speaker[child],
            speaker[other] == mention[child],
            mention[other] == speaker[child],
            partner[other] == speaker[child],
            partner[other] == partner[child],
            speaker[other] == partner[child],
            shared[1] > 0,
        ]
        columns = [
            np.broadcast_to(back, other.shape),
            time[child] - time[other],
            other == rule[child],
            *relations,
            *(np.cumsum(relation & (back > 0), 1) for relation in relations),  # 1 at the latest such candidate
            *(np.broadcast_to(np.argmax(relation & (back > 0), 1)[:, None], other.shape) for relation in relations),
            np.tril(speaker[other][:, :, None] == speaker[other][:, None, :]).sum(2),  # its author's later messages
            *shared,
        ]
        singles = [np.broadcast_to(alone[child], (*other.shape, alone.shape[1])), alone[other]]
        yield children, np.concatenate([np.stack(columns, 2), *singles], 2, dtype=np.float32)
