"""Slack's exports. All samples are model-written."""

import html

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import said, write_json

import hetermpc
from hetermpc.data_loaders.readers.slack import read_slack
from hetermpc.data_loaders.reading import Reading

USERS = [
    {"id": "U1", "name": "odile"},
    {"id": "U2", "name": "tamsin", "profile": {"real_name": "Tamsin Brindlewick"}},
    {"id": "U9", "name": "github", "is_bot": True},
]


def day(folder, *records, channel="garden", start=0):
    records = [{"text": record} if isinstance(record, str) else record for record in records]
    numbered = [{"ts": f"{1700000000 + n}.000100", "user": f"U{n % 2 + 1}"} | r for n, r in enumerate(records, start)]
    return write_json(folder / channel / "2023-11-14.json", numbered)


def read(*days):
    reading = Reading()
    return [message for conversation in read_slack(days, reading) for message in conversation.messages], reading


def section(*elements, kind="rich_text_section"):
    return {"type": kind, "elements": [{"type": "text", "text": e} if isinstance(e, str) else e for e in elements]}


@pytest.mark.parametrize(
    ("record", "text"),
    [
        ("<@U2> and I have one", "@tamsin and I have one"),
        ("<@U2>'s is bent", "@tamsin's is bent"),
        ("<@U2> :wave: hello", "@tamsin :wave: hello"),
        ("<@U2> <@U1|odile>: mine works", "mine works"),
        ("<#C1> <#C2|> <!subteam^S1> <!date^1^{date}|1 May>", "#garden #channel @group 1 May"),
        ("<https://example.org?a=1&amp;copy=2> &amp;lt; &notes", "https://example.org?a=1&copy=2 &lt; &notes"),
        ("<@U1|odile> uploaded a file: <https://example.org|a.png> and commented: The plan", "The plan"),
        ("<@U1|odile> uploaded a file: <https://example.org|a.png>", ""),
        ({"subtype": "file_comment", "text": "<@U1> commented", "comment": {"user": "U1", "comment": "Good"}}, "Good"),
        ({"blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": "a &amp; <@U2>"}}]}, "a & @tamsin"),
        (
            {
                "blocks": [
                    section(
                        section("one\ntwo", kind="rich_text_quote"),
                        section("a <b> ", {"type": "user", "user_id": "U2"}, {"type": "emoji", "name": "wave"}),
                        kind="rich_text",
                    )
                ]
            },
            "> one\n> two\na <b> @tamsin:wave:",
        ),
    ],
)
def test_a_message_reads_as_its_author_wrote_it(tmp_path, record, text):
    write_json(tmp_path / "users.json", USERS)
    write_json(tmp_path / "channels.json", [{"id": "C1", "name": "garden"}])
    (message,), _ = read(day(tmp_path, record))
    assert (message.speaker, message.text) == ("odile", text)


@given(st.text("<>&;@#!|ampltg: ", max_size=20).map(str.strip))
def test_whatever_is_typed_comes_back_from_text_and_from_blocks(tmp_path_factory, typed):
    records = [html.escape(typed, quote=False), {"blocks": [section(section(typed), kind="rich_text")]}]
    messages, _ = read(day(tmp_path_factory.mktemp("slack"), *records))
    assert [message.text for message in messages] == [typed, typed]


@pytest.mark.parametrize("opening", ["<@U1|", "<@U1> ", "<@", "<"])
def test_unclosed_markup_of_the_longest_length_is_read(tmp_path, opening):
    (message,), _ = read(day(tmp_path, opening * (99_000 // len(opening))))
    assert message.text.count("@U1" if "U1" in opening else opening) == 99_000 // len(opening)


@pytest.mark.parametrize("workspace", ["", "teams/allotments"])
def test_enterprise_grids_users_give_their_names(tmp_path, workspace):
    write_json(tmp_path / "org_users.json", USERS)
    day(tmp_path / workspace, "Ask Tamsin Brindlewick", "Yes?")
    assert [row[2:] for row in said(hetermpc.build_graphs(tmp_path))] == [("odile", "Ask @user"), ("tamsin", "Yes?")]


def test_apps_are_told_from_people_and_from_those_behind_a_bridge(tmp_path):
    def through(bot, name):
        return {"subtype": "bot_message", "user": None, "bot_id": bot, "username": name, "text": "hello"}

    write_json(tmp_path / "users.json", USERS)
    by_person = {"user": "U1", "bot_id": "B3", "text": "sent by a script"}
    records = [through("B1", "ruben"), through("B1", "wendell"), through("B2", "deploy"), {"user": "U9", "text": "x"}]
    messages, reading = read(day(tmp_path, *records, by_person))
    assert [message.speaker for message in messages] == ["ruben", "wendell", "deploy", "github", "odile"]
    assert reading.apps == {"deploy", "github"}
    assert "wendell" not in reading.aliases["ruben"]


def test_overlapping_exports_merge_even_if_a_channel_was_renamed(tmp_path):
    in_thread = {"text": "three", "thread_ts": "1700000000.000100"}
    for export, name, records, start in (("a", "garden", ["one", "two"], 0), ("b", "plot", ["two", in_thread], 1)):
        write_json(tmp_path / export / "channels.json", [{"id": "C1", "name": name}])
        day(tmp_path / export, *records, channel=name, start=start)
    store = hetermpc.build_graphs([tmp_path / "a", tmp_path / "b"])
    assert store.messages["text"].to_pylist() == ["one", "two", "three"]
    assert store.messages["parent"].to_pylist() == [-1, 0, 0]
    assert store.summary["skipped"] == {"repeated record": 1}


def test_two_workspaces_keep_their_channels_apart(tmp_path):
    day(tmp_path / "a", "one", "two")
    day(tmp_path / "b", {"user": "U7", "text": "three"}, {"user": "U8", "text": "four"}, start=2)
    assert hetermpc.build_graphs(tmp_path).messages["parent"].to_pylist() == [-1, 0, -1, 2]


def test_a_channel_called_dev_is_no_split(tmp_path):
    for name in ("dev", "garden"):
        day(tmp_path, f"{name}?", "yes", channel=name)
    assert hetermpc.build_graphs(tmp_path).summary["examples"]["test"] == 0
