"""What evaluate, compare and probe report, and its figures and frames."""

import math
import random
from dataclasses import replace

import click
import matplotlib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import brier_score_loss, roc_auc_score
from support import conflict_tables, run, run_json, shaken_model, thread

import hetermpc
from hetermpc.analysis.wrong_inputs import WrongInputs
from hetermpc.cli.options import GroupedCommand, options_of
from hetermpc.eval.calibration import reliability
from hetermpc.reports.terminal import print_summary
from hetermpc.settings.training import OptimizerSettings, TrainConfig
from hetermpc.settings.variants import VARIANTS


@pytest.fixture
def without_generation(monkeypatch):
    monkeypatch.setattr(hetermpc.Model, "records", lambda *_, **__: pytest.fail("responses were generated"))


@pytest.fixture(scope="module")
def base(backbones, graphs):
    return shaken_model(backbones["bart"], graphs, variant="base")


@pytest.fixture(scope="module")
def comparison(trained, base):
    return hetermpc.compare({"$graph_": trained, "_base": base}, "train", resamples=30, max_new_tokens=3)


@pytest.fixture(scope="module")
def judge(backbones, conflicts):
    return shaken_model(backbones["bart"], conflicts)


def test_likelihood_alone_is_scored_without_generating(trained, comparison, without_generation):
    result = hetermpc.evaluate(trained, "train", scores="likelihood", resamples=30)
    nats, size = trained.byte_losses("train").sum(0)
    assert result["bits_per_byte"] == pytest.approx(nats / size / math.log(2))
    assert list(result["signatures"]) == ["perplexity", "bits_per_byte"]
    for name in result["signatures"]:
        compared = comparison["rows"][0][name]
        assert [result[name], *result["intervals"][name]] == pytest.approx([*compared.values()][:3])
    assert "bits_per_byte: " in run("evaluate", "--run", trained.path, "--score", "bits_per_byte").stdout


def test_a_split_of_no_such_name_is_refused(trained):
    for call in (hetermpc.evaluate, hetermpc.compare, hetermpc.probe):
        with pytest.raises(hetermpc.InputError, match="No split 'dev'"):
            call(trained, "dev")


def test_a_comparison_says_what_its_runs_read_differently(trained, comparison):
    assert comparison["read_differently"] == ["personas", "disclosures", "history"]
    assert r"personas (\$graph\_: yes, \_base: no)" in hetermpc.table(comparison)
    alike = hetermpc.compare({"a": trained, "b": trained}, "train", scores="likelihood", resamples=5)
    assert "different things" not in hetermpc.table(alike)


def test_in_bfloat16_a_probe_finds_exactly_nothing_in_what_is_not_read(base, graphs, monkeypatch):
    exact = hetermpc.probe(base, graphs["train"], ["parent"], resamples=20)
    monkeypatch.setattr(base, "hardware", replace(base.hardware, bfloat16=True))
    assert hetermpc.probe(base, graphs["train"], ["parent"], resamples=20) == exact

    scored, losses_of = [], base.losses_of
    monkeypatch.setattr(base, "losses_of", lambda examples: scored.extend(examples) or losses_of(examples))
    for row in hetermpc.probe(base, graphs["train"], ["persona", "history", "author"], resamples=20)["rows"]:
        assert row["perplexity_rise"] == {"value": 0, "low": 0, "high": 0, "p": 1}
        assert row["truth_ranked_first"]["value"] == 50
    assert len(scored) <= len(graphs["train"])


def test_verdicts_are_scored_beside_the_baselines(judge, conflicts, without_generation):
    split = conflicts["train"]
    result = hetermpc.evaluate(judge, split, scores="verdicts", resamples=30)
    is_yta = [verdict == "YTA" for verdict in split.column("verdict")]
    chances = [record["probabilities"]["YTA"] for record in judge.verdicts(split)]
    assert result["verdict_auc"] == pytest.approx(roc_auc_score(is_yta, chances))
    assert result["verdict_brier"] == pytest.approx(brier_score_loss(is_yta, chances))
    assert set(result["intervals"]) == {"verdict_accuracy", "verdict_macro_f1", "verdict_auc", "verdict_brier"}
    majority = result["baselines"][0]
    assert majority["verdict_accuracy"]["value"] == pytest.approx(100 * max(np.mean(is_yta), 1 - np.mean(is_yta)))

    compared = hetermpc.compare({"graph": judge}, split, scores="verdicts", resamples=30)
    assert compared["baselines"] == result["baselines"]
    assert hetermpc.to_pandas(compared)["run"].tolist()[:3] == ["graph", "majority class", "author's earlier rate"]
    curve = hetermpc.plot(compared).axes[-1].lines[1]
    assert list(curve.get_ydata()) == [point["frequency"] for point in result["reliability"]]


def test_reliability_equals_a_worked_example():
    probabilities = [{"a": 0.2, "b": 0.8}] * 10 + [{"a": 0.9, "b": 0.1}] * 10
    points = reliability(probabilities, list("aaabbbbbbb" + "aaaaaaaabb"))
    assert [list(point.values()) for point in points] == [
        pytest.approx(["a", 0.2, 0.3, 10]),
        pytest.approx(["a", 0.9, 0.8, 10]),
    ]


def test_a_wrong_author_brings_their_judgements_and_moves_the_verdict(backbones, tmp_path):
    posts, comments, _ = conflict_tables()
    labelled = [
        {name: row[name] for name in ("post_id", "comment_id", "author")} | {"label": ["yes", "no", "maybe"][n % 3]}
        for n, row in enumerate(comments)
    ]
    store = hetermpc.build_graphs([posts, labelled], task="perspective", label_column="label", selection="random")
    graph, base = (shaken_model(backbones["bart"], store, variant=variant) for variant in ("graph", "base"))
    for model in (graph, base):
        model.fit_verdicts(store)
    (moved,) = hetermpc.probe(graph, store["train"], ["author"], resamples=20)["rows"]
    (unmoved,) = hetermpc.probe(base, store["train"], ["author"], resamples=20)["rows"]
    assert moved["verdict_brier_rise"]["value"] != 0
    assert [unmoved[f"verdict_{name}"]["value"] for name in ("flips", "accuracy_drop", "brier_rise")] == [0, 0, 0]
    assert "perplexity" not in hetermpc.evaluate(graph, store["train"], resamples=5)

    study = hetermpc.compare_authors(graph, store, html=tmp_path / "page.html", max_new_tokens=2)
    assert f"maybe {study['authors'][0]['probabilities']['maybe']:.2f}" in (tmp_path / "page.html").read_text()


def test_a_wrong_history_is_chosen_for_the_message_that_is_answered(backbones):
    rows = []
    exchanges = [("train", "well?", "x", "yes"), ("test", "rain?", "x", "yes"), ("test", "soup?", "y", "no")]
    for time, (name, question, speaker, reply) in enumerate(exchanges):
        messages = ("a", "", f"asker{time}", question), ("b", "a", speaker, reply)
        rows += thread(*messages, conversation=f"c{time}", split=name, timestamp=1_700_000_000 + time)
    store = hetermpc.build_graphs(rows, keep_names=True)
    model = shaken_model(backbones["bart"], store, history=1)
    chosen = []
    store.history.before = lambda record, _, topic, __: (
        chosen.append((record["speaker"], topic)) or (record["speaker"],)
    )
    examples = model.examples(store["test"])
    wrong = WrongInputs(model.network, store["test"], examples, random.Random(0))
    assert [wrong.history(example).history for example in examples] == [("y",), ("x",)]
    assert chosen[-2:] == [("y", "rain?"), ("x", "soup?")]


def test_a_figure_shows_each_value_with_its_interval(comparison):
    style = dict(matplotlib.rcParams)
    (axes,) = hetermpc.plot(comparison, scores="bits_per_byte").axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["$graph_", "_base"]
    expected = []
    for row in comparison["rows"]:
        expected += [[row["bits_per_byte"]["low"], row["bits_per_byte"]["high"]], [row["bits_per_byte"]["value"]]]
    assert [list(line.get_xdata()) for line in axes.lines] == expected
    assert dict(matplotlib.rcParams) == style


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<?xml")])
def test_a_figure_replaces_only_an_earlier_figure(trained, tmp_path, suffix, start):
    path = tmp_path / f"probe.{suffix}"
    command = ["probe", "--run", trained.path, "--wrong", "parent", "--resamples", 20, "--out", path]
    hetermpc.plot(run_json(*command), path)
    assert path.read_bytes().startswith(start)
    path.write_bytes(start + b" of the user's own")
    assert "another kind" in run(*command, status=1).stderr


def test_results_become_flat_frames(trained, comparison):
    frame = hetermpc.to_pandas(comparison)
    assert frame["bleu1_high"].tolist() == [row["bleu1"]["high"] for row in comparison["rows"]]
    study = hetermpc.case_study(trained, swap_persona="spectator", max_new_tokens=2)
    assert hetermpc.to_pandas(study)["response"].tolist()[1] == study["swapped"][0]["response"]
    assert hetermpc.to_pandas([{"probabilities": {"value": 0.3}}]).columns.tolist() == ["probabilities_value"]
    for result in (comparison, study, hetermpc.score(["a"], ["a"]), hetermpc.inspect(trained.graphs, "c0")):
        assert hetermpc.to_pandas(result).map(pd.api.types.is_scalar).all(axis=None)


def test_a_summary_shows_the_commonest_few_of_many_values(capsys):
    print_summary({"personas": {"town": {f"t{count}": count for count in range(10_000)}}})
    lines = capsys.readouterr().out.splitlines()
    assert (len(lines), lines[2], lines[-1]) == (13, "    t9999: 9999", "    and 9,990 more, which --json lists")


def test_help_groups_the_settings_and_offers_what_is_registered_later():
    command = click.command(cls=GroupedCommand)(options_of(TrainConfig)(lambda **_: None))
    hetermpc.register_variant("latecomer", "hetermpc.variants.graph:Graph")
    try:
        sections = CliRunner().invoke(command, ["--help"]).stdout.split("\n\n")
        assert CliRunner().invoke(command, ["--variant", "latecomer"]).exit_code == 0
    finally:
        VARIANTS.unregister("latecomer")
    (optimizer,) = (section for section in sections if "--weight-decay" in section)
    assert optimizer.startswith(OptimizerSettings.__doc__.partition(".")[0])
    assert "--device" not in optimizer
