"""Which files of a folder are read, and what is said of the rest. All samples are model-written."""

import json
import shutil

import pytest
from support import run, said

import hetermpc
from hetermpc.data_loaders.inputs.formats import READERS, register_reader
from hetermpc.data_loaders.records import Conversation, Message

LOG = "[10:00] <odile> key?\n[10:01] <tamsin> hook\n"
TABLE = "conversation_id,id,reply_to,speaker,text\nc,1,,odile,{0}?\nc,2,1,tamsin,{0}!\n"
SLACK = json.dumps([{"ts": f"170000000{n}.0", "user": f"U{n}", "text": "hello"} for n in (1, 2)])
DISCORD = json.dumps(
    {
        "channel": {"id": "5", "name": "garden"},
        "messages": [
            {"id": n, "timestamp": "2024-02-01T10:00:00", "content": "hello", "author": {"id": n, "name": f"p{n}"}}
            for n in (1, 2)
        ],
    }
)


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


@pytest.mark.parametrize(
    ("export", "others"),
    [
        ({"a.json": DISCORD}, {"a.json_Files/chat.csv": TABLE, "a.json_Files/b.json": "{", "media/c.json": "[1]"}),
        (
            {"garden/2023-11-14.json": SLACK},
            {"garden/canvas_in_the_conversation.json": '[{"id": 1}]', "__uploads/F1/a.log": LOG, "dms.json": "[]"},
        ),
        ({"x.ascii.txt": LOG}, {"x.annotation.txt": "0 1 -", "x.raw.txt": LOG, "x.tok.txt": LOG}),
        ({"chat.csv": TABLE}, {"budget.csv": "item,cost\nhose,3\n", "a.png": b"\x89PNG\0", "README.md": "Our chat"}),
    ],
)
def test_other_files_are_passed_over_and_counted(tmp_path, export, others):
    summary = hetermpc.build_graphs(fill(tmp_path, export | others)).summary
    assert summary["utterances"] == 2
    assert sum(count for reason, count in summary["noted"].items() if reason.startswith("file ")) == len(others)


def test_a_file_of_no_known_format_is_named(tmp_path):
    files = {"chat.csv": TABLE, "gespraech.csv": "wer,was\nodile,hallo\n", "lost.json": ""}
    folder = fill(tmp_path / "in", files)
    assert "gespraech.csv, lost.json" in run("build-graphs", folder, "--out", tmp_path / "out").stderr


def test_exports_of_several_platforms_in_one_folder_are_all_read(tmp_path):
    files = {"garden/2023-11-14.json": SLACK, "a.json": DISCORD, "chat.csv": TABLE, "a.log": LOG}
    assert hetermpc.build_graphs(fill(tmp_path, files)).summary["utterances"] == 8


def test_a_folder_of_zips_is_read(tmp_path):
    for name in ("a", "b"):
        shutil.make_archive(str(tmp_path / "zips" / name), "zip", fill(tmp_path / name, {"g/2023-11-14.json": SLACK}))
    assert hetermpc.build_graphs(tmp_path / "zips").summary["skipped"] == {"repeated record": 2}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("b.txt", LOG.replace("key", "café").encode("latin-1"), "UTF-8"),
        ("b.log", LOG.encode("utf-16"), "utf-16"),
        ("b.json", DISCORD[:-9], "invalid JSON"),
        ("garden/2023-11-15.json", SLACK[:9], "invalid JSON"),
        ("b.csv", TABLE.format("café").encode("cp1252"), "UTF-8"),
        ("b.xlsx", b"PK\0", "whole"),
        ("b.annotation.txt", "0 1 -", "No such file"),
    ],
)
def test_a_conversation_file_that_cannot_be_read_is_reported(tmp_path, name, content, message):
    with pytest.raises(hetermpc.InputError, match=f"(?i){name.partition('.')[0]}.*{message}"):
        hetermpc.build_graphs(fill(tmp_path, {"a.log": LOG, name: content}))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.html", '<!DOCTYPE html>\n<html><div class="chatlog">', "DiscordChatExporter's HTML.*-f Json"),
        ("a.txt", "=" * 62 + "\nGuild: Allotments\nChannel: garden\n", "DiscordChatExporter's plain text"),
        ("messages.html", "<!DOCTYPE html>\n<html><title>Exported Data</title>", "Telegram's HTML"),
        ("messages.csv", "ID,Timestamp,Contents,Attachments\n1,2024-02-01,hi,\n", "Discord data package"),
        ("users.json", '[{"id": "U1", "profile": {}}]', "Slack's list of users"),
        ("a.tar.gz", b"\x1f\x8b\0", "Unpack it"),
    ],
)
def test_an_error_says_what_the_file_seems_to_be(tmp_path, name, content, message):
    for source in (fill(tmp_path, {name: content}), tmp_path / name):
        with pytest.raises(hetermpc.InputError, match=f"{name}.* seems to be .*{message}"):
            hetermpc.build_graphs(source)


def test_a_wrong_format_is_answered_with_the_right_one(tmp_path):
    with pytest.raises(hetermpc.InputError, match="seems to be discord: pass --format discord"):
        hetermpc.build_graphs(fill(tmp_path, {"a.json": DISCORD}), format="molweni")


@pytest.mark.parametrize("name", ["{}_chat.csv", "chat-{}.csv", "v1/chat.{}.csv", "data/{}/chat.csv"])
def test_a_set_of_files_named_for_splits(tmp_path, name):
    fill(tmp_path, {name.format(word): TABLE.format(word) for word in ("train", "dev", "test")})
    store = hetermpc.build_graphs(tmp_path)
    references = {split: [example.reference for example in store[split].examples()] for split in store}
    assert references == {"train": ["train!"], "valid": ["dev!"], "test": ["test!"]}


def test_a_split_word_in_one_name_alone_is_no_split(tmp_path):
    fill(tmp_path, {"test-team.csv": TABLE.format("a"), "garden.csv": TABLE.format("b").replace("\nc,", "\nd,")})
    assert hetermpc.build_graphs(tmp_path).summary["examples"]["test"] == 0


@pytest.mark.parametrize("recognises", [lambda preview: preview.name.endswith(".chat"), None])
def test_a_users_reader_is_found_in_a_folder_or_taken_by_name(tmp_path, recognises):
    def read_chat(files, reading):
        for file in files:
            rows = (line.split("|") for line in file.read_text(encoding="utf-8").splitlines())
            yield Conversation(file.stem, [Message(id, speaker, text, to or None) for id, to, speaker, text in rows])

    register_reader("chat", read_chat, recognises=recognises)
    try:
        folder = fill(tmp_path, {"a.chat": "1||odile|Key?\n2|1|tamsin|odile: hook"})
        store = hetermpc.build_graphs(folder, format=None if recognises else "chat")
    finally:
        READERS.unregister("chat")
    assert said(store) == [("1", None, "odile", "Key?"), ("2", "1", "tamsin", "hook")]
