import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import records_read, said, write_json

import hetermpc


def message(number, sender, text, **fields):
    date = {"date": "2024-03-05T11:00:00", "date_unixtime": str(1709632800 + number)}
    return {"id": number, "type": "message", **date, "from": sender, "from_id": f"user{sender}", "text": text} | fields


def service(number, **fields):
    return {"id": number, "type": "service", "date": "2024-03-05T10:00:00", "text": ""} | fields


def chat(*messages, **fields):
    return {"name": "Garden", "type": "private_supergroup", "id": 5, "messages": list(messages)} | fields


def build(folder, export, **settings):
    write_json(folder / "result.json", export)
    return hetermpc.build_graphs(folder, **settings)


def test_replies_parts_and_names(tmp_path):
    write_json(tmp_path / "files" / "sent.json", [{"speaker": "x", "text": "an attachment"}])
    parts = ["Try ", {"type": "bold", "text": "the market"}, ", says ", {"type": "mention", "text": "@quenna_d"}]
    export = chat(
        service(1, actor="Odile", actor_id="userOdile", action="invite_members", members=["Zorvik", None]),
        message(2, "Odile", "Does Zorvik sell seeds?"),
        message(3, "Ruben", "", photo="photos/1.jpg"),
        message(4, "Maldo", "No idea."),
        message(5, "Tamsin", parts, reply_to_message_id=2),
        message(6, "Tamsin", "On Sunday."),
    )
    store = build(tmp_path, export)
    assert said(store) == [
        ("2", None, "Odile", "Does @user sell seeds?"),
        ("4", "2", "Maldo", "No idea."),
        ("5", "2", "Tamsin", "Try the market, says @user\nOn Sunday."),
    ]
    assert store.messages["inferred"].to_pylist() == [False, True, False]
    assert store.messages["timestamp"][0].as_py() == 1709632802
    assert records_read(store) == 6


def test_accounts_are_told_apart_by_id(tmp_path):
    senders = [("Ana", "user1"), ("Ana", "user2"), (None, "user3")]
    export = chat(*(message(n, name, "hello", from_id=account) for n, (name, account) in enumerate(senders, 1)))
    assert build(tmp_path, export).messages["speaker"].to_pylist() == ["Ana", "Ana#user2", "user3"]


def test_a_forward_is_no_example_and_a_parent_in_another_chat_is_no_link(tmp_path):
    export = chat(
        message(1, "A", "first"),
        message(2, "B", "someone else's words", forwarded_from="News"),
        message(3, "C", "third", reply_to_message_id=1, reply_to_peer_id="channel9"),
    )
    store = build(tmp_path, export)
    assert store["train"].column("id") == ["3"]
    assert said(store)[2][:2] == ("3", "2")


def test_each_topic_of_a_forum_is_a_chat_of_its_own(tmp_path):
    topics = [service(number, action="topic_created", title="A topic") for number in (1, 2)]
    posts = [message(3 + n, f"P{n}", "text", reply_to_message_id=1 + n % 2) for n in range(4)]
    links = [row[:2] for row in said(build(tmp_path, chat(*topics, *posts)))]
    assert links == [("3", None), ("5", "3"), ("4", None), ("6", "4")]


def test_a_whole_account_and_an_overlapping_export(tmp_path):
    messages = [message(number, "AB"[number % 2], f"text {number}") for number in range(1, 5)]
    bot = chat(message(1, "9", "menu"), message(2, "A", "go"), message(3, "9", "done"), id=9, type="bot_chat")
    account = {"about": "Data from Telegram.", "contacts": {"list": [{"date": "2020"}]}}
    write_json(tmp_path / "later" / "result.json", chat(*messages[2:]))
    store = build(tmp_path / "account", account | {"chats": {"list": [chat(*messages[:3]), bot]}})
    assert store.summary["utterances"] == 6
    store = hetermpc.build_graphs(tmp_path)
    assert store.summary["skipped"] == {"repeated record": 1}
    assert sum(store.summary["examples"].values()) == 4  # three in the group, and the one message to the bot


@pytest.mark.parametrize(
    "damage", [lambda text: text[:-20], lambda text: text + "]", lambda text: text[:-2] + "[" * 9999]
)
def test_a_damaged_export_is_refused(tmp_path, damage):
    (tmp_path / "result.json").write_text(damage(json.dumps(chat(message(1, "A", "a"), message(2, "B", "b")))))
    with pytest.raises(hetermpc.InputError, match=r"result\.json: invalid JSON"):
        hetermpc.build_graphs(tmp_path / "result.json")


pieces = st.lists(st.tuples(st.text('ab"\\é🙂{', min_size=1), st.booleans()), min_size=1, max_size=3)


@given(st.lists(st.tuples(pieces, st.integers(0, 50)), min_size=1, max_size=6))
def test_any_texts_and_replies_read_back(tmp_path_factory, replies):
    records, expected = [message(1, "P1", "start")], [("1", None, "P1", "start")]
    for number, (parts, choice) in enumerate(replies, 2):
        text = [{"type": "italic", "text": part} if is_entity else part for part, is_entity in parts]
        parent = 1 + choice % (number - 1)
        records.append(message(number, f"P{number}", text, reply_to_message_id=parent))
        expected.append((str(number), str(parent), f"P{number}", "".join(part for part, _ in parts)))
    assert said(build(tmp_path_factory.mktemp("export"), chat(*records), keep_names=True)) == expected
