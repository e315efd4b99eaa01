import csv

import numpy as np
import pytest
import torch
import transformers
from support import chat_rows, run_json, thread, write_csv

import hetermpc
from hetermpc.analysis.labeller import Labeller
from hetermpc.data_loaders.personas import BEHAVIORS

NAMES = {"p0": "=cmd", "p1": "007"}
ROWS = [row | {"persona": "", "speaker": NAMES.get(row["speaker"], row["speaker"])} for row in chat_rows()]


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_labels_are_marked_corrected_and_passed_back(backbones, tmp_path, monkeypatch):
    monkeypatch.setattr("hetermpc.analysis.labeller.stable_choice", lambda scores: int(scores.mean(0).argmax()))
    hetermpc.build_graphs(ROWS, tmp_path / "graphs")
    arguments = ["annotate", tmp_path / "graphs", "--model", backbones["t5"], "--out", tmp_path / "labels.csv"]
    assert run_json(*arguments, "--top", 4)["agreement"] is None
    rows = read(tmp_path / "labels.csv")
    assert {row["labelled_by"] for row in rows} == {f"model: {backbones['t5']}"}
    correction = next(label for label in BEHAVIORS if label != rows[0]["behavior"])  # made up by the test
    write_csv(tmp_path / "labels.csv", [rows[0] | {"behavior": f"{correction.title()}s"}, *rows[1:]], delimiter=";")
    result = run_json(*arguments)
    assert (result["newly_labelled"], result["corrected"], result["agreement"]) == (1, 1, 80)
    assert {"'=cmd", "'007"} < {row["speaker"] for row in read(tmp_path / "labels.csv")}
    personas = hetermpc.inspect(hetermpc.build_graphs(ROWS, speakers=tmp_path / "labels.csv"))["personas"]
    assert personas == {"behavior": {label: n for label, n in result["labels"].items() if n}, "speakers_without": 0}


def test_an_interrupted_labelling_resumes_and_never_reads_held_out_text(backbones, tmp_path, monkeypatch):
    rows = [row | {"split": "train"} for row in ROWS]
    store = hetermpc.build_graphs(rows + thread(("a", "", "p2", "held"), ("b", "a", "new", "held"), split="test"))
    seen = []

    def label(_, messages):
        seen.append(messages)
        if len(seen) == 3:
            raise KeyboardInterrupt
        return "avoider", 0.5

    monkeypatch.setattr(Labeller, "label", label)
    with pytest.raises(KeyboardInterrupt):
        hetermpc.annotate(store, tmp_path / "labels.csv", model=backbones["t5"], excerpts=99)
    result = hetermpc.annotate(store, tmp_path / "labels.csv", model=backbones["t5"], excerpts=99)
    assert (result["speakers"], result["newly_labelled"]) == (5, 3)
    assert "held" not in str(seen)


@pytest.mark.parametrize(
    ("favoured", "label"),
    [([1] * 8, "expressor"), ([1] * 6 + [2] * 2, ""), ([1] * 3, "")],
    ids=["all parts agree", "one part differs", "too few messages"],
)
def test_a_label_is_left_empty_unless_it_holds_in_disjoint_excerpts(backbones, tmp_path, monkeypatch, favoured, label):
    rows = thread(*((f"m{n}", n and "m0", "ana", f"rain {n}") for n in range(len(favoured))), split="train")
    scores = iter([np.zeros((1, 4)), np.eye(4)[favoured]])  # of typical messages, then of hers
    monkeypatch.setattr(Labeller, "_scores", lambda _, messages: next(scores))
    result = hetermpc.annotate(hetermpc.build_graphs(rows), tmp_path / "labels.csv", model=backbones["t5"])
    (row,) = read(tmp_path / "labels.csv")
    assert (row["behavior"], row["model_behavior"], result["left_empty"]) == (label, label, int(not label))
    personas = hetermpc.inspect(hetermpc.build_graphs(rows, speakers=tmp_path / "labels.csv"))["personas"]
    assert personas["speakers_without"] == int(not label)


def test_a_file_of_the_users_own_is_left_alone(graphs, tmp_path):
    path = write_csv(tmp_path / "speakers.csv", [{"speaker": "p0", "gender": "female"}])
    with pytest.raises(hetermpc.InputError, match="left alone"):
        hetermpc.annotate(graphs, path)
    assert read(path) == [{"speaker": "p0", "gender": "female"}]


def test_label_scores_equal_those_of_transformers(backbones):
    labeller = Labeller(backbones["t5"], ["rain"], "cpu", "float32")
    labeller.labels = [(5, 2), (6, 7, 2)]
    model = transformers.T5ForConditionalGeneration.from_pretrained(backbones["t5"]).eval()
    prompt = torch.tensor([[*labeller.network.tokenize(labeller._prompt("soup"), 512), 2]])
    expected = [-model(prompt, labels=torch.tensor([label])).loss.item() * len(label) for label in labeller.labels]
    assert labeller._scores(["soup"] * 20)[-1].tolist() == pytest.approx(expected, abs=1e-4)
