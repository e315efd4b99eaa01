"""No command's output replaces an input, a part of a run or store, or a file of another kind."""

import shutil

import click
import pytest
from support import chat_rows, run, write_csv, write_json

from hetermpc.cli import main

# Each line ends in an option that names a file to write.
COMMANDS = [
    "inspect --graphs store --conversation c0 --graphml",
    "annotate --graphs store --model none --out",
    "case-study chat.csv --run run --speaker p0 --html",
    "case-study chat.csv --run run --speaker p0 --graphml",
    "simulate chat.csv --run run --turns 1 --out",
    "simulate chat.csv --run run --turns 1 --html",
    "verdicts --run run --graphs store --out",
    "generate --run run --graphs store --out",
    "embed --run run --graphs store --out",
    "evaluate --run run --graphs store --out",
    "compare run --graphs store --out",
    "sweep --graphs store --runs sweep --out",
    "cross-validate --graphs store --runs folds --out",
    "probe --run run --graphs store --out",
    "ratings read chat.csv --key key.json --out",
]
WRITE_FOLDERS = {"build-graphs", "train", "ratings export"}
USERS_FILES = ["chat.csv", "other.csv", "other.jsonl", "notes.md", "page.html", "net.graphml", "photo.png"]
PARTS = ["run/model.safetensors", "run/log.jsonl", "run/curves.png", "run/README.md", "store/store.json"]


def output_options(command, names=()):
    if isinstance(command, click.Group):
        for name, subcommand in command.commands.items():
            yield from output_options(subcommand, (*names, name))
    elif " ".join(names) not in WRITE_FOLDERS:
        yield from (
            (names[0], option.opts[0]) for option in command.params if option.name in ("out", "html", "graphml")
        )


def test_every_output_option_is_tried():
    assert {(line.split()[0], line.split()[-1]) for line in COMMANDS} == set(output_options(main))


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_refuses_to_write_over_what_is_not_its_own(trained, graphs, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(trained.path, "run")
    shutil.copytree(graphs.path, "store")
    for name in USERS_FILES:
        (tmp_path / name).write_text("the user's own")
    for name in ("chat.csv", "other.csv"):
        write_csv(tmp_path / name, chat_rows(1))
    write_json(tmp_path / "other.jsonl", chat_rows(1), lines=True)
    errors = {}
    for name in (*USERS_FILES, *PARTS):
        before = (tmp_path / name).read_bytes()
        errors[name] = run(*command.split(), name, status=1).stderr.splitlines()[-1]
        assert (tmp_path / name).read_bytes() == before
    assert {name: error for name, error in errors.items() if name not in error} == {}
