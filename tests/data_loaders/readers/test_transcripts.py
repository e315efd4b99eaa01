"""Chats without threads: transcripts, tables of a speaker and a text, and joining a speaker's turns."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import records_read, said, thread

import hetermpc
from hetermpc.data_loaders.threads.chats import LONGEST_CONVERSATION

INTERVIEW = """Title: On leeks
Recorded in a shed.

[00:00:05] Dr. Odile Marsh: When do you sow?

TAMSIN (laughing): In March.
The reason is this: frost.
Note: not always.
[laughter]

Dr. Odile Marsh: Thank you, Tamsin.

Tamsin:
Any time.
"""


def build(folder, content, **settings):
    (folder / "talk.txt").write_text(content, encoding="utf-8")
    return hetermpc.build_graphs(folder, **settings)


def test_a_transcript_with_a_heading_times_and_directions(tmp_path):
    (tmp_path / "about.txt").write_text("Source: a shed\nAuthor: nobody\nIt holds one talk.\nWarning: mud\n")
    store = build(tmp_path, INTERVIEW)
    assert said(store) == [
        ("4", None, "Dr. Odile Marsh", "When do you sow?"),
        ("6", "4", "TAMSIN", "In March.\nThe reason is this: frost.\nNote: not always."),
        ("11", "6", "Dr. Odile Marsh", "Thank you, @user."),
        ("13", "11", "TAMSIN", "Any time."),
    ]
    assert store.summary["skipped"] == {"heading or stage direction": 3}


@pytest.mark.parametrize("divider", ["\n", "---\n"])
def test_dialogues_that_stand_apart_are_conversations(tmp_path, divider):
    store = build(tmp_path, f"ana: tea?\nbo: yes\n{divider}ana: cake?\ncy: no\n")
    assert [row[1] is None for row in said(store)] == [True, False, True, False]


lines = st.lists(st.text("ab é🙂,.", max_size=8).map(lambda text: f"so, {text}: x"), min_size=1, max_size=3)


@given(st.lists(st.tuples(st.sampled_from(["Ana", "Speaker 2", "O'Brien", "李"]), lines), max_size=6), st.booleans())
def test_any_transcript_equals_its_table(tmp_path_factory, rest, is_spaced):
    turns = [("Ana", "Hello"), ("Bo", "Hello"), ("Ana", "Well"), *((name, "\n".join(text)) for name, text in rest)]
    content = ("\n\n" if is_spaced else "\n").join(f"{name}: {text}" for name, text in turns)
    transcript = build(tmp_path_factory.mktemp("talk"), content, keep_names=True)
    table = hetermpc.build_graphs([{"speaker": name, "text": text} for name, text in turns], keep_names=True)
    assert [row[2:] for row in said(transcript)] == [row[2:] for row in said(table)] == turns
    assert list(transcript.parents) == list(table.parents)


def test_a_long_table_of_speakers_and_texts_fills_three_splits():
    store = hetermpc.build_graphs([{"Character": "AB"[n % 2], "Line": f"line {n}"} for n in range(1000)])
    assert store.summary["conversations"] == 1000 // LONGEST_CONVERSATION
    assert store.summary["examples"] == {"train": 792, "valid": 99, "test": 99}


def test_a_silence_or_another_scene_starts_a_conversation():
    hours_and_scenes = [(0, 1), (5, 1), (12, 1), (12, 1), (12, 2), (12, 2)]
    rows = [
        {"speaker": "AB"[n % 2], "text": "hm", "timestamp": 1.7e9 + 3600 * hour, "scene": scene}
        for n, (hour, scene) in enumerate(hours_and_scenes)
    ]
    assert list(hetermpc.build_graphs(rows).parents) == [-1, 0, -1, 2, -1, 4]


def test_links_without_conversation_ids_make_the_conversations():
    rows = thread(("1", "", "a", "tea?"), ("2", "", "b", "cake?"), ("3", "1", "c", "yes"), ("4", "2", "a", "no"))
    store = hetermpc.build_graphs([{name: row[name] for name in row if name != "conversation_id"} for row in rows])
    assert store.messages["conversation_id"].to_pylist() == ["table:1", "table:1", "table:2", "table:2"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"id": 1, "speaker": "a", "text": "x", "talk": n} for n in (1, 2)], "row 2: .* --column conversation_id="),
        ([{"speaker": "a", "line": 1, "words": "x"}], "row 1: .* --column text="),
        ([{"speaker": "a", "text": "x", "reply_to": 7}], "row 1: no column id"),
    ],
)
def test_a_short_table_that_could_be_misread_is_refused(rows, message):
    with pytest.raises(hetermpc.InputError, match=message):
        hetermpc.build_graphs(rows)


def test_merging_joins_a_burst_and_keeps_a_reply_to_someone_else_apart():
    rows = thread(
        ("1", "", "a", "tea?"),
        ("2", "1", "b", "yes"),
        ("3", "2", "b", "please"),
        ("4", "3", "c", "me too"),
        ("5", "1", "c", "green"),
    )
    store = hetermpc.build_graphs(rows, merge_turns=True, keep_names=True)
    assert [(row[0], row[1], row[3]) for row in said(store)] == [
        ("1", None, "tea?"),
        ("2", "1", "yes\nplease"),
        ("4", "2", "me too"),
        ("5", "1", "green"),
    ]
    assert store.summary["self_answer_share"] == 0
    assert hetermpc.build_graphs(rows).summary["self_answer_share"] == 0.25


@given(st.lists(st.sampled_from("abc"), max_size=12))
def test_merging_loses_no_word_and_leaves_nobody_answering_themselves(rest):
    rows = [{"speaker": speaker, "text": f"w{n}"} for n, speaker in enumerate(["a", "b", *rest])]
    store = hetermpc.build_graphs(rows, merge_turns=True)
    words = [{"speaker": speaker, "text": word} for *_, speaker, text in said(store) for word in text.split()]
    assert words == rows
    assert (records_read(store), store.summary["self_answer_share"]) == (len(rows), 0)
    assert store.summary["noted"] == {"no link given: inferred": store.summary["utterances"] - 1}
