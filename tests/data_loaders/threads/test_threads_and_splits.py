from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import chat_rows, load_corpus, thread, write_csv

import hetermpc


def splits_of(corpus):
    return {conversation.id: conversation.split for conversation in corpus.conversations}


def test_broken_trees_are_repaired_and_counted():
    rows = thread(
        ("a", "b", "x", "cycle"),
        ("b", "a", "[deleted]", "cycle"),
        ("c", "c", "[deleted]", "to itself"),
        ("d", "gone", "y", "orphan"),
        ("d", "gone", "y", "orphan"),
        ("e", "a", "y", " "),
    )
    corpus = load_corpus(rows)
    messages = corpus.conversations[0].messages
    assert [(m.id, m.reply_to) for m in messages] == [("a", None), ("b", "a"), ("c", None), ("d", None)]
    assert messages[1].speaker != messages[2].speaker
    assert corpus.tally.skipped == {"repeated record": 1, "empty text": 1}
    assert sorted(corpus.tally.noted.values()) == [1, 1, 1, 2]


@given(st.lists(st.tuples(st.integers(-1, 12), st.none() | st.integers(0, 9)), max_size=12))
def test_any_links_and_times_give_a_forest_with_parents_first(links):
    rows = thread(("root", "", "x", "hi"), ("leaf", "root", "y", "hello"))
    for n, (parent, time) in enumerate(links):
        rows += thread((f"m{n}", f"m{parent}", "x", "text"), timestamp=time)
    corpus, seen = load_corpus(rows), {None}
    messages = corpus.conversations[0].messages
    for message in messages:
        assert message.reply_to in seen
        seen.add(message.id)
    assert len(messages) == len(rows)
    assert sum(message.reply_to is None for message in messages) == 1 + corpus.tally.noted.total()


def test_timestamps_decide_the_order_numerically():
    rows = thread(("a", "", "x", "1"), ("b", "a", "y", "3"), ("c", "a", "z", "2"))
    rows = [row | {"timestamp": time} for row, time in zip(rows, ["8", 10.0, "9"], strict=True)]
    assert [message.text for message in load_corpus(rows).conversations[0].messages] == ["1", "2", "3"]


def test_splits_are_near_80_10_10_and_follow_the_seed_not_the_row_order():
    rows = chat_rows(200)
    examples = hetermpc.build_graphs(rows).summary["examples"]
    assert [count / sum(examples.values()) for count in examples.values()] == pytest.approx([0.8, 0.1, 0.1], abs=0.02)
    assert splits_of(load_corpus(rows)) == splits_of(load_corpus(rows[::-1])) != splits_of(load_corpus(rows, seed=1))


@pytest.mark.parametrize(("count", "expected"), [(1, "train"), (2, "train valid"), (3, "test train valid")])
def test_tiny_corpora_fill_train_first(count, expected):
    assert sorted(splits_of(load_corpus(chat_rows(count))).values()) == expected.split()


def test_a_conversation_cannot_straddle_splits():
    with pytest.raises(hetermpc.InputError, match=r"row 2: .* both train and test"):
        load_corpus(thread(("a", "", "x", "hi"), split="train") + thread(("b", "a", "y", "yes"), split="test"))


def test_a_test_file_stays_apart_even_when_its_ids_recur(tmp_path):
    write_csv(tmp_path / "main.csv", chat_rows(10))
    held_out = write_csv(tmp_path / "held-out.csv", chat_rows(3, seed=9))
    counts = Counter(splits_of(load_corpus(tmp_path, test=held_out)).values())
    assert (counts["test"], counts["train"] + counts["valid"]) == (3, 10)
    assert counts["valid"]


def test_held_out_conversations_cannot_be_trained_on(tmp_path):
    first, second = (write_csv(tmp_path / name, chat_rows()) for name in ("a.csv", "b.csv"))
    with pytest.raises(hetermpc.InputError, match="two splits"):
        load_corpus(first, test=first)
    with pytest.raises(hetermpc.InputError, match="is also at"):
        load_corpus(first, test=second)
