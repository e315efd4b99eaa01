"""Reply links predicted by a model that is fitted, in seconds, to IRC logs whose links people have annotated.

Boosted trees score each of a message's recent predecessors, and the message itself for "starts a conversation".
They read who speaks, whom they address, order, time and the words of earlier messages. They never read the words of
the message that is being linked: it may become a held-out response, whose parent would then give its words away.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from hetermpc.data_loaders.lexicon import ordinary_words
from hetermpc.data_loaders.records import Message
from hetermpc.data_loaders.threads.bots import is_bot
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
    positions = np.arange(len(channel))
    number = {name: index for index, name in enumerate(dict.fromkeys(message.speaker for message in channel))}
    speaker = np.array([number[message.speaker] for message in channel])
    mention = np.array([number.get(message.mentions[0], -1) if message.mentions else -1 for message in channel])
    time = np.array([message.timestamp or 0.0 for message in channel])
    rule = np.array([index if parent is None else parent for index, parent in enumerate(rule_parents(channel))])
    partner = np.where(mention >= 0, mention, speaker[rule])  # whom the message is probably for
    previous = _previous_by_speaker(channel)
    silence = np.where(previous >= 0, np.minimum(positions - previous, 1000), 1000)
    is_bots = [is_bot(message.speaker, "") for message in channel]
    turn = np.column_stack([mention >= 0, is_bots, silence, positions - rule])  # known before a message is written
    words = [set(_WORD.findall(message.text.lower())) - ordinary_words() for message in channel]
    wording = np.array([_wording(message.text) for message in channel])
    is_question = np.array(["?" in message.text for message in channel])
    earlier_words: list[set[str]] = [words[index] if index >= 0 else set() for index in previous.tolist()]
    for start in range(0, len(wanted), _BLOCK):
        children = np.array(wanted[start : start + _BLOCK])
        child = children[:, None]
        back = np.arange(CANDIDATES)
        other = np.maximum(child - back, 0)  # [positions, CANDIDATES]
        is_earlier = other < child
        shared = is_earlier * np.array(  # rare words that a candidate shares with the speaker's previous message
            [[len(earlier_words[row[0]] & words[index]) for index in row] for row in other.tolist()]
        )
        relations = [
            speaker[other] == speaker[child],
            speaker[other] == mention[child],
            mention[other] == speaker[child],
            partner[other] == speaker[child],
            partner[other] == partner[child],
            speaker[other] == partner[child],
            shared > 0,
            is_question[other] & is_earlier,
        ]
        columns = [
            np.broadcast_to(back, other.shape),
            time[child] - time[other],
            other == rule[child],
            *relations,
            *(np.cumsum(relation & is_earlier, 1) for relation in relations),  # 1 at the latest such candidate
            *(np.broadcast_to(np.argmax(relation & is_earlier, 1)[:, None], other.shape) for relation in relations),
            np.tril(speaker[other][:, :, None] == speaker[other][:, None, :]).sum(2),  # its author's later messages
            shared,
        ]
        own_turn = np.broadcast_to(turn[child], (*other.shape, turn.shape[1]))
        blocks = [np.stack(columns, 2), own_turn, turn[other], wording[other] * is_earlier[:, :, None]]
        yield children, np.concatenate(blocks, 2, dtype=np.float32)


def _previous_by_speaker(channel: Sequence[Message]) -> np.ndarray:
    """The position of the speaker's previous message, or -1."""
    latest: dict[str, int] = {}
    previous = np.empty(len(channel), int)
    for index, message in enumerate(channel):
        previous[index] = latest.get(message.speaker, -1)
        latest[message.speaker] = index
    return previous


def _wording(text: str) -> list[int]:
    return [len(text), text.startswith("!"), "://" in text]
