import pytest
from personas import study, whole_threads
from support import SMALL

import hetermpc


def test_a_limit_keeps_threads_whole(graphs):
    everything, chosen = graphs["train"].column("conversation_id"), whole_threads(graphs["train"], 12)
    names = set(chosen.column("conversation_id"))
    assert 12 <= len(chosen) < 12 + 9
    assert chosen.column("conversation_id") == [name for name in everything if name in names]


def test_the_study_compares_equal_examples_and_resumes(graphs, backbones, tmp_path, monkeypatch):
    def run():
        return study(graphs.path, tmp_path, {"max_examples": 32}, "train", 20, backbone=backbones["bart"], **SMALL)

    result = run()
    full, without_people, without_layers = result["perplexity"].values()
    assert len(set(result["training_examples"].values())) == 1
    assert result["gain_from_people"]["value"] == pytest.approx(100 * (1 - full / without_people))
    assert result["rise_without_layers"]["value"] == pytest.approx(100 * (without_layers / full - 1))
    assert result["wrong_author_rise"]["low"] < result["wrong_author_rise"]["high"]
    monkeypatch.setattr(hetermpc, "train", None)
    assert run() == result
