import json
import shutil
from pathlib import Path

import pytest

import hetermpc

SAVED = Path(__file__).with_name("saved")


@pytest.mark.parametrize(
    "name", sorted(folder.name for folder in SAVED.glob("format-*") if "unfinished" not in folder.name)
)
def test_what_an_earlier_release_saved_gives_the_same_outputs(name):
    expected = json.loads((SAVED / name / "expected.json").read_text())
    graphs, model = hetermpc.load_graphs(SAVED / name / "graphs"), hetermpc.load(SAVED / name / "run", "cpu", "float32")
    assert model.perplexity(graphs["train"]) == pytest.approx(expected["perplexity"], rel=1e-4)
    assert [record["response"] for record in model.generate(graphs["test"], max_new_tokens=4)] == expected["responses"]
    if "probabilities" in expected:
        probabilities = [record["probabilities"] for record in model.verdicts(graphs["test"])]
        assert probabilities == [pytest.approx(row, abs=1e-4) for row in expected["probabilities"]]


def test_a_format_1_store_serves_every_later_feature_and_saves_as_the_current_format(tmp_path):
    old = hetermpc.load_graphs(SAVED / "format-1-reply/graphs")
    new = old.save(tmp_path)
    assert new["train"].examples(history=3) == old["train"].examples()
    assert hetermpc.inspect(new) == hetermpc.inspect(old)
    assert set(new.messages["conversation_split"].to_pylist()) == {"train", "valid", "test"}


def test_an_unfinished_format_2_run_resumes_to_what_that_release_reached(tmp_path):
    saved = shutil.copytree(SAVED / "format-2-unfinished", tmp_path / "saved")
    model = hetermpc.train(saved / "graphs", saved / "run", resume=True)
    expected = json.loads((saved / "expected.json").read_text())
    assert model.metrics["steps"] == expected["steps"]
    assert model.metrics["valid_perplexity"] == pytest.approx(expected["valid_perplexity"], rel=1e-4)
    assert hetermpc.load(saved / "run", "cpu", "float32").perplexity("valid") == model.metrics["valid_perplexity"]
