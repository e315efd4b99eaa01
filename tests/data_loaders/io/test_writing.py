import os

import pytest

from hetermpc import InputError
from hetermpc.data_loaders.io.writing import check_output, replacing, write_text


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in (
        "run/run.json",
        "run/model.safetensors",
        "store/store.json",
        "export/day.jsonl",
        "chat.jsonl",
        "a.csv",
    ):
        write_text(tmp_path / name, '{"text": "hi"}')
    write_text(tmp_path / "run/responses.jsonl", '{"response": "hi"}')
    (tmp_path / "empty.txt").touch()
    (tmp_path / "link.jsonl").symlink_to("chat.jsonl")
    (tmp_path / "weights.jsonl").symlink_to("run/model.safetensors")
    os.mkfifo(tmp_path / "pipe.jsonl")
    return tmp_path


@pytest.mark.parametrize(
    ("out", "inputs", "reason"),
    [
        ("chat.jsonl", ["export/../chat.jsonl"], "an input"),
        ("link.jsonl", [["a.csv", "chat.jsonl"]], "an input"),
        ("export/day.jsonl", ["export"], "an input"),
        ("run/model.safetensors", [], "part of the run"),
        ("run/log.jsonl", [], "part of the run"),
        ("run/adapter/notes.jsonl", [], "part of the run"),
        ("weights.jsonl", [], "part of the run"),
        ("store/store.json", [], "part of the graph store"),
        ("store/messages-0123456789abcdef.arrow", [], "part of the graph store"),
        ("a.csv", [], "another kind"),
        ("chat.jsonl", [], "another kind"),
        ("pipe.jsonl", [], "another kind"),
        ("export", [], "a folder"),
        ("a.csv/out.jsonl", [], "is a file"),
    ],
)
def test_an_output_that_would_lose_something_is_refused(folder, out, inputs, reason):
    with pytest.raises(InputError, match=reason):
        check_output(out, [".jsonl"], inputs, marks=['"response":'])


@pytest.mark.parametrize("out", ["run/responses.jsonl", "run/new.jsonl", "export/new.jsonl", "empty.txt", "a/b/c.txt"])
def test_new_files_and_earlier_outputs_may_be_written(folder, out):
    inputs = ["run", "export", None, "typed text " * 100, [{"text": "hi"}]]
    assert str(check_output(out, [".jsonl"], inputs, marks=['"response":'])) == out


def test_two_writers_of_one_file_each_write_it_whole(tmp_path):
    with replacing(tmp_path / "out.txt") as first:
        first.write_text("first")
        write_text(tmp_path / "out.txt", "second")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"out.txt": "first"}
