"""Which of a speaker's earlier messages a response reads. All text is model-written."""

import math
import random
from collections import Counter

import pytest
from support import thread

import hetermpc

ANSWER = "Hold the reset button for ten seconds, unplug the router, and wait until the green light comes back."
OTHER = "My own printer has never once worked."


def exchange(time, reply, question="hello", split="train"):
    messages = (("q", "", f"asker{time}", question), ("a", "q", "bo", reply))
    return thread(*messages, conversation=f"c{time}", split=split, timestamp=time)


def history_of(rows, split="test", count=3, choice="relevant", index=-1):
    return hetermpc.build_graphs(rows)[split].examples([index], history=count, history_choice=choice)[0].history


def test_an_old_message_on_the_topic_comes_before_recent_ones_off_it():
    on_topic = "Sourdough starter needs rye flour and warm water"
    rows = exchange(1, on_topic) + [row for time in range(2, 40) for row in exchange(time, f"Nothing more, {time}")]
    rows += exchange(50, "Feed it", "Which flour and water for a sourdough starter? Rye?", "test")
    assert history_of(rows, count=2) == (on_topic, "Nothing more, 39")
    assert history_of(rows, count=2, choice="latest") == ("Nothing more, 39", "Nothing more, 38")


@pytest.mark.parametrize("seed", range(5))
def test_the_ranking_is_bm25_plus_recency_and_ignores_the_response_and_later_messages(seed):
    rng = random.Random(seed)

    def words(count):
        return [f"word{rng.randrange(60):08}" for _ in range(count)]

    past, topic = [words(rng.randint(3, 12)) for _ in range(30)], words(20)
    rows = [row for time, text in enumerate(past, 1) for row in exchange(time, " ".join(text))]
    frequency = Counter(word for text in past for word in set(text))
    mean_length = frequency.total() / len(past)

    def score(age):
        text = set(past[-1 - age])
        rarity = sum(math.log((len(past) + 1) / (frequency[word] + 0.5)) for word in text & set(topic))
        return rarity / (1 + 1.2 * (0.25 + 0.75 * len(text) / mean_length)) + 24 / (4 + age)

    expected = tuple(" ".join(past[-1 - age]) for age in sorted(range(30), key=score, reverse=True))
    for _ in range(2):
        response = exchange(40, " ".join(words(9)), " ".join(topic), "test")
        later = [row for time in range(40, 50) for row in exchange(time + 0.5, " ".join(words(9)))]
        assert history_of(rows + response + later, count=30) == expected


@pytest.mark.parametrize("split", ["train", "test"])
@pytest.mark.parametrize(
    ("earlier", "pasted"),
    [
        (ANSWER, ANSWER),
        (ANSWER, f"Sure! {ANSWER.upper()} Good luck."),
        (f"I had this last week, and the helpline was no use at all. {ANSWER}", ANSWER),
        ("try turning it off", "Try turning it off!"),
    ],
    ids=["whole", "reworded edges", "part of a longer one", "short"],
)
def test_a_pasted_answer_does_not_reach_its_own_input(earlier, pasted, split):
    rows = exchange(1, OTHER) + exchange(2, earlier) + exchange(3, pasted, split=split)
    assert history_of(rows, split) == history_of(rows, split, choice="latest") == (OTHER,)
    assert history_of(rows, split, choice="latest-with-repeats") == (earlier, OTHER)


def test_a_paste_is_dropped_for_every_response_but_a_held_out_one_changes_no_training_input():
    rows = (
        exchange(1, ANSWER) + exchange(2, OTHER) + exchange(3, "ok", split="test") + exchange(4, ANSWER, split="test")
    )
    assert history_of(rows, "test", index=0) == history_of(rows, "test", index=1) == (OTHER,)
    assert history_of(rows, "train") == (ANSWER,)
