import shutil
from pathlib import Path

import pytest
from support import SMALL

import hetermpc
from hetermpc.training.callbacks import Callback


class Crash(Callback):
    """At the second validation, when there is a checkpoint."""

    def on_validation(self, model, scores):
        if scores["step"] == 2:
            raise SystemExit


@pytest.fixture
def run(trained, tmp_path):
    return shutil.copytree(trained.path, tmp_path / "run")


@pytest.fixture
def overwrite(backbones, graphs, run):
    settings = SMALL | {"backbone": backbones["bart"], "max_examples": 48, "valid_every": 1, "seed": 7}
    return lambda **more: hetermpc.train(graphs, run, overwrite=True, **settings | more)


def contents(folder):
    return {file.name: file.is_file() and file.read_bytes() for file in folder.iterdir() if file.name != ".lock"}


def test_a_failed_overwrite_leaves_the_finished_run_as_it_was(run, overwrite):
    before = contents(run)
    with pytest.raises(hetermpc.InputError, match="not finite"):
        overwrite(lr=1e30, valid_every=0)
    assert contents(run) == before


def test_an_interrupted_overwrite_is_resumed_and_only_then_replaces_the_run(run, overwrite):
    before = contents(run)
    with pytest.raises(SystemExit):
        overwrite(callbacks=[Crash()])
    assert hetermpc.load(run).config.seed == 0
    (run / "notes.txt").write_text("mine")
    (run / "README.md").write_text("mine")
    for folder in (run, run / "unfinished-replacement"):  # what a kill leaves
        (folder / ".x.partial").mkdir()
        (folder / ".x.partial/.tmp123456").write_text("half a checkpoint")
    (run / ".tmpAb12Cd").write_text("half a checkpoint")
    assert hetermpc.train(out=run, resume=True).path == run
    assert hetermpc.load(run).config.seed == 7
    assert len(hetermpc.load(run).graphs["test"])
    assert contents(run).keys() == {*before, "notes.txt"}
    assert (run / "README.md").read_text() == "mine"


def test_a_kill_while_the_runs_are_swapped_is_mended_by_resuming(run, overwrite, monkeypatch):
    move = Path.replace

    def move_until_the_manifest(source, target):
        if source.parent.name == "unfinished-replacement" and source.name == "run.json":
            raise SystemExit
        return move(source, target)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Path, "replace", move_until_the_manifest)
        overwrite(max_examples=1)
    assert hetermpc.train(out=run, resume=True).config.seed == 7
    assert not (run / "unfinished-replacement").exists()
