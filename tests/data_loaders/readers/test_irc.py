"""Raw IRC logs of many clients. All samples are model-written."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import said

import hetermpc
from hetermpc.data_loaders.io.irc_logs import read_log

TALK = "[10:00] <odile> key?\n[10:01] <tamsin> hook\n"
# A client's line for a new day, and its line for a message.
STYLES = {
    "irssi": ("--- Day changed %a %b %d %Y", "%H:%M < {}> {}"),
    "irssi with seconds": ("--- Log opened %a %b %d 00:00:00 %Y", "%H:%M:%S<@{}> {}"),
    "HexChat": ("**** BEGIN LOGGING AT %a %b %d 00:00:00 %Y", "%b %d %H:%M:%S <{}>\t{}"),
    "WeeChat": ("", "%Y-%m-%d %H:%M:%S\t+{}\t{}"),
    "mIRC": ("Session Time: %a %b %d 00:00:00 %Y", "[%I:%M %p] <{}> {}"),
    "Eggdrop": ("[00:00] --- %a %b %d %Y", "[%H:%M] <{}> {}"),
    "Limnoria": ("", "%Y-%m-%dT%H:%M:%S  <{}> {}"),
    "The Lounge": ("", "[%Y-%m-%dT%H:%M:%S.000Z] <{}> {}"),
}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


turns = st.tuples(st.integers(0, 4000), st.sampled_from(["odile", "[bo]", "x|y"]), st.text("a<>*: é1", max_size=8))


@given(st.sampled_from(list(STYLES)), st.lists(turns, min_size=1, max_size=8))
def test_any_clients_log_gives_back_who_said_what_and_when(tmp_path_factory, client, talk):
    day_line, message_line = STYLES[client]
    moment, day, lines, expected = datetime(2023, 12, 30, tzinfo=UTC), None, [], []
    for minutes, nick, text in talk:
        moment += timedelta(minutes=minutes)
        if moment.date() != day:
            lines.append(moment.strftime(day_line))
            day = moment.date()
        lines.append(moment.strftime(message_line).format(nick, f"\x0304,01{text}\x0f."))
        expected.append((nick, f"{text}.".strip(), moment.timestamp(), True))
    log_lines, _ = read_log(write(tmp_path_factory.mktemp("irc") / "garden.log", "\n".join(lines)))
    assert [line[1:] for line in log_lines] == expected


@pytest.mark.parametrize(
    ("line", "is_action"),
    [
        ("[10:02]  * odile waves", True),
        ("[10:02] * odile waves", True),
        ("[10:02] Action: odile waves", True),
        ("2024-02-01 10:02:00\t *\todile waves", True),
        ("Feb 01 10:02:00 *\todile waves", True),
        ("Feb 01 10:02:00 *\todile (~o@example.org) has joined", False),
        ("Feb 01 10:02:00 *\tChanServ gives channel operator status to odile", False),
        ("[10:02] * odile has quit (Ping timeout)", False),
        ("[10:02] * odile is now known as od", False),
        ("[10:02:00] *** Joins: odile (o@example.org)", False),
    ],
)
def test_an_action_is_a_message_and_an_event_is_not(tmp_path, line, is_action):
    lines, _ = read_log(write(tmp_path / "garden.log", TALK + line))
    assert [(line.nick, line.text) for line in lines[2:]] == [("odile", "waves")] * is_action


def test_a_terminals_colours_and_a_crashs_zeros_lose_no_line(tmp_path):
    write(tmp_path / "garden.log", f"\0\0\x1b[1;31m{TALK}")
    assert hetermpc.build_graphs(tmp_path).messages["text"].to_pylist() == ["key?", "hook"]


def test_hexchat_passes_new_year_without_saying_so(tmp_path):
    log = "**** BEGIN LOGGING AT Sun Dec 31 23:00:00 2023\nDec 31 23:59:00 <a>\tone\nJan 01 00:01:00 <b>\ttwo\n"
    lines, _ = read_log(write(tmp_path / "garden.log", log))
    assert [line.time for line in lines] == [1704067140, 1704067260]


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("2024/02/01/#garden.txt", "#garden/2024-02-01"),
        ("libera/#garden/2024-02-01.log", "#garden/2024-02-01"),
        ("2024-02-01/garden.log", "garden/2024-02-01"),
        ("bo_libera_#node.js_20240201.log", "#node.js_20240201"),
        ("garden.2024-02-01.weechatlog", "garden/2024-02-01"),
    ],
)
def test_a_path_gives_the_channel_and_the_day(tmp_path, path, name):
    write(tmp_path / path, TALK)
    first = hetermpc.build_graphs(tmp_path).messages.to_pylist()[0]
    assert (first["conversation_id"], first["timestamp"]) == (f"{name}:0", 1706781600)


def test_overlapping_copies_merge_and_other_logs_of_that_name_do_not(tmp_path):
    write(tmp_path / "a/2024-02-01.log", TALK)
    write(tmp_path / "b/2024-02-01.log", "[10:01] <tamsin> hook\n[10:02] <odile> thanks\n")
    write(tmp_path / "c/2024-02-01.log", "[10:01] <ruben> soup?\n")
    store = hetermpc.build_graphs(tmp_path)
    assert [(parent, text) for _, parent, _, text in said(store)] == [
        (None, "key?"),
        ("0", "hook"),
        ("1", "thanks"),
        (None, "soup?"),
    ]
    assert store.summary["skipped"] == {"repeated record": 1}


def test_undated_logs_that_open_alike_both_build(tmp_path):
    for folder, text in (("a", "key"), ("b", "soup")):
        write(tmp_path / folder / "garden.log", f"[08:00] <bo> morning\n[10:00] <odile> {text}?\n[10:01] <bo> {text}!")
    assert hetermpc.build_graphs(tmp_path).summary["utterances"] == 6
