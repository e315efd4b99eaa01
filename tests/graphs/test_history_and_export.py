import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import run, run_json, thread

import hetermpc
from hetermpc.graphs.batching import packed_by_thread
from hetermpc.graphs.build import build_graph
from hetermpc.graphs.schema import LATENT_RELATIONS, new_schema

turns = st.tuples(st.sampled_from("xyz"), st.none() | st.integers(1, 12))


@given(
    st.lists(
        st.tuples(st.sampled_from(["train", "valid", "test"]), st.lists(turns, min_size=2, max_size=4)),
        min_size=1,
        max_size=6,
    )
)
def test_history_is_the_latest_earlier_training_text_of_other_conversations(conversations):
    rows = [
        row
        for number, (split, messages) in enumerate(conversations)
        for index, (speaker, time) in enumerate(messages)
        for row in thread(
            (f"m{index}", "m0" if index else "", speaker, f"message_{index}_of_{number}"),
            conversation=f"c{number}",
            split=split,
            timestamp=time,
        )
    ]
    by_text = {row["text"]: row for row in rows}
    for split in hetermpc.build_graphs(rows).values():
        for example in split.examples(history=2):
            own = by_text[example.reference]
            allowed = [
                row
                for row in rows
                if (row["speaker"], row["split"]) == (own["speaker"], "train")
                and row["conversation_id"] != own["conversation_id"]
                and (row["timestamp"] or 99) < (own["timestamp"] or 0)
            ]
            assert all(by_text[text] in allowed for text in example.history)
            latest = sorted((row["timestamp"] for row in allowed), reverse=True)[:2]
            assert [by_text[text]["timestamp"] for text in example.history] == latest


def test_unlinked_lines_of_a_test_log_are_history_for_the_test_alone(tmp_path):
    for folder, day in (("test", "2020-01-01"), ("train", "2020-01-02")):
        (tmp_path / folder).mkdir()
        log = f"[10:00] <bo> an aside in {folder}\n[10:01] <ana> {folder}?\n[10:02] <bo> yes\n"
        log += "[10:03] <bo> a later aside\n"
        (tmp_path / folder / f"{day}.ascii.txt").write_text(log)
        (tmp_path / folder / f"{day}.annotation.txt").write_text("1 2 -\n")
    store = hetermpc.build_graphs(tmp_path)
    assert [store[name].examples(history=9)[0].history for name in ("train", "test")] == [
        ("an aside in train",),
        ("an aside in test",),
    ]


def test_latent_relations_join_exactly_what_the_others_leave_apart(graphs):
    for example in graphs["train"].examples(range(20)):
        graph, last = build_graph([example], new_schema(latent=True)).graph, len(example.context)
        pairs = {
            name: set(zip(*(ends.tolist() for ends in graph.edges(etype=name)), strict=True)) for name in graph.etypes
        }
        assert pairs["latent-replied-by"] == {(a, b) for b in range(last + 1) for a in range(b)} - pairs["replied-by"]
        everyone = {
            (person, turn) for person in range(len({t.speaker for t in example.turns})) for turn in range(last + 1)
        }
        assert pairs["latent-addressed-by"] == everyone - pairs["speak"] - pairs["addressed-by"]
        for back, forth in (LATENT_RELATIONS[:2], LATENT_RELATIONS[2:]):
            assert pairs[back.name] == {(b, a) for a, b in pairs[forth.name] if b != last}


def test_networkx_holds_the_same_edges_as_dgl(graphs):
    theirs, ours = graphs["train"].to_networkx(7), graphs["train"][7]
    assert theirs.number_of_nodes() == ours.num_nodes()
    assert sorted(theirs.edges(data="relation")) == sorted(
        (f"{first}:{source}", f"{second}:{target}", name)
        for first, name, second in ours.canonical_etypes
        for source, target in zip(*(ends.tolist() for ends in ours.edges(etype=name)), strict=True)
    )


def test_graphml_reads_back_with_any_text(tmp_path):
    store = hetermpc.build_graphs(thread(("a", "", "x", "<b> & \x1b はい"), ("b", "a", "y", "the gold text")))
    hetermpc.inspect(store, "c", graphml=tmp_path / "graph.graphml")
    labels = dict(nx.read_graphml(tmp_path / "graph.graphml").nodes(data="label"))
    assert (labels["utterance:0"], labels["utterance:1"]) == ("<b> & \ufffd はい", "")


def test_inspect_counts_as_one_would_by_hand(tmp_path):
    long = "a message that is long enough to count"
    rows = thread(
        ("a", "", "x", "Tea tea"), ("b", "a", "y", long), ("c", "a", "x", "no"), split="train", persona="avoider"
    )
    rows += thread(("a", "", "y", long), ("b", "a", "z", "yes"), ("c", "", "z", ""), conversation="d", split="test")
    hetermpc.build_graphs(rows, tmp_path)
    found = run_json("inspect", tmp_path)
    assert (found["records_read"], found["skipped"]) == (6, {"empty text": 1})
    expected = {
        "tokens": 20,
        "vocabulary": 11,
        "turns_per_conversation": 2.5,
        "speakers_per_conversation": 2,
        "links": 3,
    }
    assert found["statistics"].items() >= expected.items()
    assert found["personas"] == {"behavior": {"avoider": 2}, "speakers_without": 1}
    assert found["overlap"]["train and test"] == {"conversations": 0, "speakers": 1, "messages": 1}
    assert run("inspect", tmp_path, "--conversation", "d").stdout == f"[a] y: {long}\n  [b] z: yes\n"


@pytest.mark.parametrize("parent_of", [lambda n: n - 1, lambda n: 0], ids=["deep", "wide"])
def test_a_huge_thread_gives_small_graphs(parent_of):
    rows = thread(*((f"m{n}", f"m{parent_of(n)}" if n else "", f"p{n}x", "text") for n in range(5000)))
    store = hetermpc.build_graphs(rows)
    assert store["train"][-1].num_nodes("utterance") == 9
    assert len(hetermpc.inspect(store, "c")["messages"]) == 5000


@given(st.integers(1, 40), st.integers(0, 9))
def test_packing_orders_every_example_once(graphs, size, seed):
    order = packed_by_thread(graphs["train"], size, np.random.default_rng(seed))
    assert sorted(order) == list(range(len(graphs["train"])))
