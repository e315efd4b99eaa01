import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import said, write_json

import hetermpc


def test_openais_messages_with_instructions_tools_and_parts():
    picture = {"type": "image_url", "image_url": {"url": "data:"}}
    messages = [
        {"role": "system", "content": "You are a helpful assistant."},
        {"role": "user", "content": [{"type": "text", "text": "Look."}, picture, {"type": "text", "text": "A leek?"}]},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
        {"role": "tool", "name": "lookup", "content": "{}"},
        {"role": "assistant", "content": "No.", "weight": 0},
        {"role": "user", "content": "Ask another user."},
        {"role": "assistant", "content": "It is a leek."},
    ]
    store = hetermpc.build_graphs([{"messages": messages}])
    assert said(store) == [
        ("m1", None, "system", "You are a helpful assistant."),
        ("m2", None, "user", "Look.\nA leek?"),
        ("m3", "m2", "assistant", "No."),
        ("m4", "m3", "user", "Ask another user."),
        ("m5", "m4", "assistant", "It is a leek."),
    ]
    assert store["train"].column("id") == ["m4", "m5"]
    assert store.summary["skipped"] == {"call or output of a tool": 2}


def test_named_people_get_inferred_links_and_lose_their_names():
    turns = [("Odile", "Who has the hose?"), ("Ruben", "Not me."), ("Tamsin", "I do, Odile.")]
    store = hetermpc.build_graphs([{"messages": [{"role": "user", "name": n, "content": t} for n, t in turns]}])
    assert said(store)[2] == ("m3", "m1", "Tamsin", "I do, @user.")
    assert store.messages["inferred"].to_pylist() == [False, True, True]


def test_sharegpt_in_every_container(tmp_path):
    turns = [{"from": "human", "value": "Hello"}, {"from": "gpt", "value": "Hi"}]
    records = [{"id": name, "conversations": turns} for name in "ab"]
    pd.DataFrame(records).to_parquet(tmp_path / "chats.parquet")
    files = [write_json(tmp_path / "chats.json", records), write_json(tmp_path / "chats.jsonl", records, lines=True)]
    for source in (records, *files, tmp_path / "chats.parquet", pd.read_parquet(tmp_path / "chats.parquet")):
        store = hetermpc.build_graphs(source)
        assert said(store) == [("m1", None, "human", "Hello"), ("m2", "m1", "gpt", "Hi")] * 2
        assert store.messages["conversation_id"].to_pylist() == ["a", "a", "b", "b"]


def test_chatgpts_export_links_past_what_the_user_never_saw(tmp_path):
    def node(parent, role, text):
        return {"parent": parent, "message": {"author": {"role": role}, "content": {"parts": [text]}}}

    mapping = {
        "root": {"parent": None, "message": None},
        "a": node("root", "user", "Weather?"),
        "b": node("a", "tool", "12 degrees"),
        "c": node("b", "assistant", "Mild."),
        "d": node("a", "assistant", "Cool."),
    }
    path = write_json(tmp_path / "conversations.json", [{"title": "x", "mapping": mapping, "current_node": "d"}])
    assert [row[:2] for row in said(hetermpc.build_graphs(path))] == [("a", None), ("c", "a"), ("d", "a")]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"messages": [{"role": "user"}]}, "line 2, message 1: no text"),
        ({"messages": ["hello"]}, "line 2: not a list or a tree of messages"),
        ({"prompt": "hello"}, "line 2: not a list or a tree of messages"),
        ({"messages": [{"role": "user", "content": {"a": 1}}]}, "line 2, message 1: .* is a list or an object"),
    ],
)
def test_a_record_of_another_shape_is_named(tmp_path, second, message):
    first = {"messages": [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]}
    with pytest.raises(hetermpc.InputError, match=message):
        hetermpc.build_graphs(write_json(tmp_path / "chats.jsonl", [first, second], lines=True))


@given(st.lists(st.integers(0, 50), min_size=1, max_size=12))
def test_any_openassistant_tree_equals_its_rows(choices):
    nodes = [{"message_id": "0", "parent_id": None, "text": "root", "role": "prompter", "replies": []}]
    for number, choice in enumerate(choices, 1):
        parent = nodes[choice % number]
        nodes.append(nodes[0] | {"message_id": str(number), "parent_id": parent["message_id"], "replies": []})
        nodes[-1] |= {"text": f"text {number}", "user_id": f"u-{choice}"}
        parent["replies"].append(nodes[-1])
    expected = {(n["message_id"], n["parent_id"], n.get("user_id", "prompter"), n["text"]) for n in nodes}
    assert set(said(hetermpc.build_graphs([{"message_tree_id": "0", "prompt": nodes[0]}]))) == expected
    rows = [node | {"message_tree_id": "0", "replies": None} for node in nodes]
    assert set(said(hetermpc.build_graphs(rows))) == expected
