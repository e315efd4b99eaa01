import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SHARED_DATA, load_corpus, needs_real_data

import hetermpc

LOG = """[10:00] <old> nobody links this line
[10:01] <ana> my screen is black
=== bo has joined #help
[10:02] <bo> ana: try another cable
[10:02] <try> unrelated question
help 2020-01-01 [10:03:10] <Cy> Ana, bo: or reboot
[10:04]  * ana reboots
[10:05] <bo> ana did it work
[10:05] <bo> ana:
"""
LINKS = "1 1 -\n2 2 -\n1 3 - \n4 4 -\n1 5 -\n3 5 -\n5 6 -\n6 7 -\n7 8 -\n"
HU = {
    "context": ["first", "second 1", "third"],
    "relation_at": [[1, 0]],
    "ctx_spk": [1, 2, 3],
    "ctx_adr": [-1, 1, -1],
    "answer": "fourth",
    "ans_idx": 1,
    "ans_spk": 1,
    "ans_adr": 2,
}


def write_irc(folder, links=LINKS):
    folder.mkdir(exist_ok=True)
    (folder / "day.ascii.txt").write_text(LOG)
    (folder / "day.annotation.txt").write_text(links)
    return folder


def write_hu(folder, records):
    (folder / "hu.json").write_text("".join(json.dumps(record) + "\n" for record in records))
    return folder / "hu.json"


def test_irc_threads_links_and_addresses(tmp_path):
    corpus = load_corpus(write_irc(tmp_path))
    found = [[(m.id, m.reply_to, m.speaker, m.text) for m in each.messages] for each in corpus.conversations]
    assert found == [
        [
            ("1", None, "ana", "my screen is black"),
            ("3", "1", "bo", "try another cable"),
            ("5", "3", "Cy", "or reboot"),
            ("6", "5", "ana", "reboots"),
            ("7", "6", "bo", "did it work"),
        ],
        [("4", None, "try", "unrelated question")],
    ]
    assert corpus.tally.skipped == {"system line": 1, "outside the annotated lines": 1, "empty text": 1}
    assert corpus.tally.noted == {"several parents: the latest is kept": 1}


@pytest.mark.parametrize(
    ("links", "message"), [("1 x -", "line 1: got"), ("1 1 -\n1 99 -", "line 2: it links line 99")]
)
def test_bad_irc_links_are_explained(tmp_path, links, message):
    with pytest.raises(hetermpc.InputError, match=f"day.annotation.txt, {message}"):
        load_corpus(write_irc(tmp_path, links))


@given(st.lists(st.tuples(st.integers(0, 8), st.integers(0, 8))))
def test_any_irc_links_account_for_every_line(tmp_path_factory, links):
    text = "".join(f"{first} {second} -\n" for first, second in [(1, 3), *links])
    summary = hetermpc.build_graphs(write_irc(tmp_path_factory.mktemp("irc"), text)).summary
    assert summary["utterances"] + sum(summary["skipped"].values()) == LOG.count("\n")


def test_a_hu_line_is_one_example_and_minus_one_is_nobody(tmp_path):
    graphs = hetermpc.build_graphs(write_hu(tmp_path, [HU]))
    (example,) = graphs["train"].examples()
    assert (example.reference, example.parent.text) == ("fourth", "second 1")
    assert [turn.addressee for turn in example.turns] == [None, "hu:1/1", None, "hu:1/2"]
    assert graphs.summary["noted"] == {"text ends in a stray 0 or 1: kept": 1}


@given(st.sampled_from(list(HU)), st.sampled_from([None, 1.5, [[9, 0]], [1], {"a": 1}]))
def test_a_bad_hu_field_is_named(tmp_path_factory, name, value):
    with pytest.raises(hetermpc.InputError, match=f"hu.json, line 2: .*{name}"):
        load_corpus(write_hu(tmp_path_factory.mktemp("hu"), [HU, HU | {name: value}]))


def test_overlapping_hu_lines_share_a_split(tmp_path):
    said = [[f"message number {n} of thread {t}" for n in range(8)] for t in range(20)]
    lines = [HU | {"context": texts[n : n + 3], "answer": texts[n + 3]} for texts in said for n in range(5)]
    splits = [conversation.split for conversation in load_corpus(write_hu(tmp_path, lines)).conversations]
    assert set(splits) == {"train", "valid", "test"}
    assert all(len(set(splits[start : start + 5])) == 1 for start in range(0, 100, 5))


@needs_real_data
def test_the_real_irc_logs_reconcile_and_dev_is_held_out():
    graphs = hetermpc.build_graphs(SHARED_DATA / "irc")
    lines = sum(len(log.read_bytes().splitlines()) for log in SHARED_DATA.glob("irc/*/*.ascii.txt"))
    assert graphs.summary["utterances"] + sum(graphs.summary["skipped"].values()) == lines
    dev = {log.name.removesuffix(".ascii.txt") for log in SHARED_DATA.glob("irc/dev/*.ascii.txt")}
    logs = {
        name: {e.conversation_id.split(":")[0] for e in split.examples(context=1)} for name, split in graphs.items()
    }
    assert logs["test"] == dev
    assert not dev & (logs["train"] | logs["valid"])


@needs_real_data
def test_the_real_hu_file_gives_one_example_a_line():
    assert sum(hetermpc.build_graphs(SHARED_DATA / "hu-format").summary["examples"].values()) == 1165
