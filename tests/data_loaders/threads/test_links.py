import random
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st
from support import said

import hetermpc
from hetermpc.data_loaders.records import Message
from hetermpc.data_loaders.threads.learned_links import LearnedLinker
from hetermpc.data_loaders.threads.links import rule_parents


def channel(*turns):
    return [
        Message(str(n), speaker, "text", timestamp=60.0 * minute, mentions=tuple(mentions))
        for n, (minute, speaker, mentions) in enumerate(turns)
    ]


def test_a_busy_channel_is_untangled_by_mentions_and_by_who_was_spoken_to():
    crowd = [(100 * n, name, "") for n, name in enumerate("wxyz")]
    talk = [(999, "a", ""), (999, "b", ""), (999, "c", "a"), (999, "c", "b"), (999, "a", "c"), (999, "b", "")]
    assert rule_parents(channel(*crowd, *talk)) == [None] * 6 + [4, 5, 6, 7]


def test_a_quiet_channel_goes_by_turns_until_a_pause():
    assert rule_parents(channel((0, "a", ""), (1, "b", ""), (2, "a", ""), (60, "b", ""))) == [None, 0, 1, None]


@given(
    st.lists(st.tuples(st.just(0), st.sampled_from("abcde"), st.text("abcdez", max_size=2)), max_size=15), st.booleans()
)
def test_a_parent_is_earlier_and_owes_nothing_to_later_messages(turns, one_conversation):
    parents = rule_parents(channel(*turns), one_conversation)
    assert all(parent is None or parent < index for index, parent in enumerate(parents))
    assert rule_parents(channel(*turns[:5]), one_conversation) == parents[:5]


def test_a_table_without_links_gets_inferred_ones():
    talk = [("Ilse", "Tea?"), ("Wen", "No"), ("Tomasz", "Ilse, yes please")]
    rows = [{"conversation_id": "c", "id": n, "speaker": name, "text": text} for n, (name, text) in enumerate(talk)]
    store = hetermpc.build_graphs(rows)
    assert said(store)[1:] == [("1", "0", "Wen", "No"), ("2", "0", "Tomasz", "yes please")]
    assert store.messages["inferred"].to_pylist() == [False, True, True]


def questions(seed):
    """A generated channel in which a message answers the latest question, unless it is the first."""
    rng, messages, parents, latest = random.Random(seed), [], {}, 0
    for index in range(300):
        is_question = rng.random() < 0.3
        messages.append(Message(str(index), f"p{rng.randrange(30)}", f"topic{rng.randrange(4)}{'?' * is_question}"))
        parents[index] = {latest}
        latest = index if is_question else latest
    return messages, parents


def test_the_learned_linker_finds_what_the_rule_cannot():
    messages, truth = questions(0)
    right = [
        sum((index if parent is None else parent) in truth[index] for index, parent in enumerate(linker(messages)))
        for linker in (rule_parents, LearnedLinker(map(questions, (1, 2))))
    ]
    assert right[0] < 100 < 270 < right[1]


def topical(seed):
    """A generated channel in which a message answers the latest one on its topic, which only its own words show."""
    rng, messages, parents, latest = random.Random(seed), [], {}, {}
    for index in range(300):
        topic = rng.randrange(4)
        messages.append(Message(str(index), f"p{rng.randrange(30)}", f"about topic{topic}"))
        parents[index], latest[topic] = {latest.get(topic, index)}, index
    return messages, parents


def test_a_learned_parent_owes_nothing_to_the_words_of_its_response_or_of_later_messages():
    linker, (messages, _) = LearnedLinker(map(topical, (1, 2))), topical(0)
    parents = linker(messages[:60])
    for index in range(40, 50):
        for text in ("about topic0", "about topic1", "!is http://example.org long enough?"):
            assert linker([*messages[:index], replace(messages[index], text=text)]) == parents[: index + 1]
