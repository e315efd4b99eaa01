"""A run away from its maker: moved, fetched from the Hub, or read about in its card."""

import json
import shutil

import huggingface_hub
import pytest
from huggingface_hub.utils import filter_repo_objects
from markdown_it import MarkdownIt
from support import SMALL, chat_rows

import hetermpc
from hetermpc.runs.card import write_card
from hetermpc.runs.formats import read_run


def test_a_run_holds_no_absolute_path_and_moves_with_its_store_and_backbone(backbones, tmp_path):
    project = tmp_path / "project"
    backbone = shutil.copytree(backbones["llama"], project / "models/llama")
    rows = [row | {"speaker": f"Marguerite{row['speaker']}"} for row in chat_rows()]
    graphs = hetermpc.build_graphs(rows, project / "graphs")
    model = hetermpc.train(graphs, project / "runs/a", backbone=backbone, lora_rank=2, max_examples=1, **SMALL)
    for file in filter(lambda file: file.is_file(), model.path.rglob("*")):
        assert str(tmp_path).encode() not in file.read_bytes(), file
        assert b"Marguerite" not in file.read_bytes(), file
    moved = hetermpc.load(project.rename(tmp_path / "moved") / "runs/a", "cpu", "float32")
    assert moved.perplexity("valid") == pytest.approx(model.metrics["valid_perplexity"], rel=1e-5)


def test_a_run_copied_without_its_store_finds_it_from_where_it_was_trained(trained, tmp_path, monkeypatch):
    copy = shutil.copytree(trained.path, tmp_path / "far/away/run")
    monkeypatch.chdir(trained.path.parent)
    assert hetermpc.load(copy).graphs.fingerprint == trained.origin.fingerprint


def test_a_run_loads_by_its_name_on_the_hub_with_only_its_own_files(trained, graphs, tmp_path, monkeypatch):
    def download(repository, revision, allow_patterns):
        assert (repository, revision) == ("lab/chat-run", "v1")
        offered = [*(file.name for file in trained.path.iterdir()), "code.py", "pytorch_model.bin"]
        for name in filter_repo_objects(offered, allow_patterns=allow_patterns):
            shutil.copy(trained.path / name, tmp_path)
        return str(tmp_path)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    model = hetermpc.load("lab/chat-run@v1", "cpu", "float32")
    assert model.perplexity(graphs["valid"]) == pytest.approx(trained.metrics["valid_perplexity"])


def test_a_mistyped_folder_is_not_looked_for_on_the_hub(tmp_path, monkeypatch):
    def offline(*_, **__):
        raise OSError("offline")

    monkeypatch.setattr(huggingface_hub, "snapshot_download", offline)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(hetermpc.InputError, match=r"huggingface.co \(offline\)"):
        hetermpc.load("runs/graph")
    (tmp_path / "runs").mkdir()
    with pytest.raises(hetermpc.InputError, match=r"no run here\. Make one"):
        hetermpc.load("runs/graph")


def json_blocks(card):
    tokens = MarkdownIt().parse(card.read_text())
    return [json.loads(token.content) for token in tokens if token.type == "fence" and token.info == "json"]


def test_the_card_gives_data_results_and_settings_and_keeps_users_text_as_text(trained, graphs, tmp_path):
    _, data, results, settings = json_blocks(trained.path / "README.md")
    assert (data["examples"], results, settings["epochs"]) == (graphs.summary["examples"], trained.metrics, 2)
    manifest, name = read_run(trained.path), "a/b\n```\n# <script>\n---"
    manifest["config"]["backbone"] = name
    write_card(tmp_path, manifest)
    assert json_blocks(tmp_path / "README.md")[0]["backbone"] == name
    assert "base_model" not in (tmp_path / "README.md").read_text()
