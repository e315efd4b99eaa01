import json

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import chat_rows, thread

import hetermpc
from hetermpc.graphs import store_folder
from hetermpc.graphs.batching import batches_by_length, shuffled_by_thread
from hetermpc.graphs.build import build_graph
from hetermpc.graphs.dgl_import import DGLGraph
from hetermpc.graphs.schema import NODE_TYPES, RELATIONS


def edges_of(graph):
    return {r.name: list(zip(*(end.tolist() for end in graph.edges(etype=r.name)), strict=True)) for r in RELATIONS}


def test_a_small_graph_edge_by_edge():
    rows = thread(("a", "", "ana", "hi"), ("b", "a", "bo", "hello"), ("c", "b", "cy", "hey"))
    speakers = [
        {"speaker": "ana", "behavior": "avoider"},
        {"speaker": "bo", "behavior": "spectator"},
        {"speaker": "cy", "behavior": "avoider", "disclosures": ["I ski."]},
    ]
    graph = hetermpc.build_graphs(rows, speakers=speakers)["train"][1]
    assert isinstance(graph, DGLGraph)
    assert graph.nodes["utterance"].data["message"].tolist() == [0, 1, -1]
    assert edges_of(graph) == {
        "reply": [(1, 0)],
        "replied-by": [(0, 1), (1, 2)],
        "speak": [(0, 0), (1, 1), (2, 2)],
        "spoken-by": [(0, 0), (1, 1)],
        "address": [(1, 0)],
        "addressed-by": [(0, 1), (1, 2)],
        "utt-to-spk-persona": [(0, 0), (1, 1)],
        "spk-persona-to-utt": [(0, 0), (1, 1), (0, 2)],
        "utt-to-adr-persona": [(1, 0)],
        "adr-persona-to-utt": [(0, 1), (1, 2)],
        "disclose": [(2, 0)],
        "disclosed-by": [(0, 2)],
    }


@given(st.integers(0, 10_000), st.integers(1, 9))
def test_any_window_holds_the_parent_and_only_earlier_messages(seed, context):
    split = hetermpc.build_graphs(chat_rows(2, seed, longest=30))["train"]
    for example in split.examples(context=context):
        rows, first = [turn.row for turn in example.context], split.store.first_rows[example.response.row]
        assert example.response.parent in rows
        assert rows == sorted(set(rows))
        assert first <= rows[0] <= rows[-1] < example.response.row
        assert len(rows) == min(context, example.response.row - first)
        assert example.response.text == ""


@given(st.integers(0, 10_000))
def test_a_batched_graph_equals_dgl_batch(seed):
    import dgl

    split = hetermpc.build_graphs(chat_rows(1, seed, longest=5))["train"]
    ours, theirs = build_graph(split.examples()).graph, dgl.batch(list(split))
    assert sorted(ours.canonical_etypes) == sorted(RELATIONS)
    assert edges_of(ours) == edges_of(theirs)
    assert all(ours.batch_num_nodes(kind).equal(theirs.batch_num_nodes(kind)) for kind in NODE_TYPES)


def test_there_is_no_cap_on_speakers_or_depth():
    rows = thread(*((f"m{n}", f"m{n - 1}" if n else "", f"p{n}", "hi") for n in range(3000)))
    graphs = hetermpc.build_graphs(rows)
    assert graphs.summary["speakers"] == 3000
    assert build_graph(graphs["train"].examples([-1], context=200)).graph.num_nodes("interlocutor") == 202


def test_batching_uses_each_example_once(graphs):
    rng, count = np.random.default_rng(0), len(graphs["train"])
    assert sorted(shuffled_by_thread(graphs["train"], rng)) == list(range(count))
    assert sorted(batches_by_length(np.arange(12)[::-1], 4, rng)) == [[3, 2, 1, 0], [7, 6, 5, 4], [11, 10, 9, 8]]


def test_a_store_reopens_memory_mapped(tmp_path):
    built = hetermpc.build_graphs(chat_rows(300))
    built.save(tmp_path)
    before = pa.total_allocated_bytes()
    opened = hetermpc.load_graphs(tmp_path)
    assert pa.total_allocated_bytes() - before < opened.messages.nbytes / 10
    assert opened["test"].examples() == built["test"].examples()


def test_a_failed_build_leaves_the_old_store_whole(tmp_path, monkeypatch):
    old = hetermpc.build_graphs(chat_rows(), tmp_path)["train"].examples()

    def full_disk(*_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(store_folder, "write_manifest", full_disk)
        with pytest.raises(OSError, match="No space"):
            hetermpc.build_graphs(chat_rows(seed=1), tmp_path)
    with pytest.raises(hetermpc.InputError):
        hetermpc.build_graphs([{"text": "no other column"}], tmp_path)
    assert hetermpc.load_graphs(tmp_path)["train"].examples() == old
    assert hetermpc.build_graphs(chat_rows(seed=1), tmp_path)["train"].examples() != old
    assert len(list(tmp_path.glob("messages-*"))) == 1


def test_damaged_and_newer_stores_are_explained(tmp_path):
    hetermpc.build_graphs(chat_rows(), tmp_path)
    next(tmp_path.glob("messages-*")).write_bytes(b"cut short")
    with pytest.raises(hetermpc.InputError, match="Build it again"):
        hetermpc.load_graphs(tmp_path)
    (tmp_path / "store.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(hetermpc.InputError, match="Upgrade hetermpc"):
        hetermpc.load_graphs(tmp_path)
