import csv
import math
from dataclasses import replace

import pytest
from support import SMALL, chat_rows, run, run_json, shaken_model, thread

import hetermpc

SHORT = ["--max-new-tokens", 4, "--resamples", 50]


@pytest.fixture(scope="module")
def other(tmp_path_factory, backbones, graphs):
    folder = tmp_path_factory.mktemp("runs") / "=a_b|&<i>"
    return hetermpc.train(graphs, folder, backbone=backbones["bart"], variant="flat", epochs=1, **SMALL)


def test_compare_agrees_with_evaluate_in_every_format(trained, other, graphs, tmp_path):
    files = [part for suffix in ("csv", "md", "tex") for part in ("--out", tmp_path / f"table.{suffix}")]
    result = run_json("compare", trained.path, other.path, "--split", "train", "--precision", "float32", *SHORT, *files)
    scores = hetermpc.evaluate(other, graphs["train"], max_new_tokens=4)
    first, second = result["rows"]
    assert {name: second[name]["value"] for name in result["signatures"]} == pytest.approx(
        {name: scores[name] for name in scores["signatures"]}
    )
    assert scores["perplexity"] == pytest.approx(other.perplexity(graphs["train"]))
    assert first["perplexity"]["p"] is None
    assert second["perplexity"]["low"] < scores["perplexity"] < second["perplexity"]["high"]
    with (tmp_path / "table.csv").open(encoding="utf-8-sig") as file:
        row = list(csv.DictReader(file))[1]
    assert (row["run"], float(row["perplexity_p"])) == ("'=a_b|&<i>", second["perplexity"]["p"])
    assert rf"| =a\_b\|\&\<i\> | {scores['perplexity']:.2f} [" in (tmp_path / "table.md").read_text()
    assert r"=a\_b\textbar{}\&\textless{}i" in (tmp_path / "table.tex").read_text()
    assert "BLEU-4" in run("compare", trained.path, other.path, *SHORT).stdout


def test_the_grid_runs_the_slides_four_settings(trained, other):
    rows = run_json("compare", trained.path, other.path, "--grid", "--profile", "hetermpc", *SHORT)["rows"]
    assert [(row["top_p"], row["top_k"]) for row in rows[::2]] == [(0.9, 5), (0.5, 5), (0.9, 10), (0.5, 10)]
    assert len({row["dist2"]["value"] for row in rows[::2]}) > 1


def test_runs_from_different_graphs_are_not_compared_unasked(trained, backbones):
    stranger = shaken_model(backbones["bart"], hetermpc.build_graphs(chat_rows(seed=3)))
    with pytest.raises(hetermpc.InputError, match="different graphs"):
        hetermpc.compare({"a": trained, "b": stranger})


def test_perplexities_over_other_tokens_give_way_to_bits_per_byte(trained, backbones, graphs):
    runs = {"a": trained, "b": shaken_model(backbones["bart"], graphs, max_tokens=2)}
    result = hetermpc.compare(runs, "train", scores="perplexity", resamples=20)
    assert [list(row) for row in result["rows"]] == [["run", "bits_per_byte"]] * 2
    assert result["rows"][1]["bits_per_byte"]["p"] is not None
    assert "different tokens" in result["not_computed"]["perplexity"]
    assert hetermpc.table(result, scores="perplexity").startswith("| Run | Bits per byte |")


def test_the_sweep_trains_each_count_once(backbones, conflicts, tmp_path):
    arguments = ["sweep", "--graphs", conflicts.path, "--runs", tmp_path, "--backbone", backbones["bart"]]
    arguments += ["--variant", "twin", "--epochs", 1, "--count", 1, "--count", 3, "--max-new-tokens", 3]
    first = run_json(*arguments)
    assert [row["run"] for row in first["rows"]] == ["k=1", "k=3"]
    assert hetermpc.load(tmp_path / "k3").config.max_disclosures == 3
    again = run(*arguments, "--format", "markdown")
    assert again.stderr.count("nothing to resume") == 2
    assert "DistS-2" in again.stdout


def test_probes_move_only_what_a_variant_reads(backbones, graphs):
    rises = {
        variant: {
            row["wrong"]: row["perplexity_rise"]["value"] != 0
            for row in hetermpc.probe(
                shaken_model(backbones["bart"], graphs, variant=variant), graphs["train"], resamples=20
            )["rows"]
            if row["examples"]
        }
        for variant in ("graph", "base")
    }
    assert rises["graph"] == {"persona": True, "author": True, "parent": True, "addressee": True}
    assert rises["base"] == {"persona": False, "history": False, "author": False, "parent": True, "addressee": True}


def test_a_wrong_parent_equals_the_data_with_that_link(trained):
    rows = thread(("a", "", "x", "rain"), ("b", "", "z", "soup"), ("c", "a", "y", "no maybe"))
    true, wrong = (hetermpc.build_graphs([*rows[:2], rows[2] | {"reply_to": parent}])["train"] for parent in "ab")
    (row,) = hetermpc.probe(trained, true, ["parent"])["rows"]
    ratio = trained.perplexity(wrong) / trained.perplexity(true)
    assert row["perplexity_rise"]["value"] == pytest.approx(100 * (ratio - 1), abs=1e-3)
    assert row["truth_ranked_first"]["value"] == 100 * (ratio > 1)


def test_the_true_author_is_ranked_by_likelihood_against_another(backbones, conflicts):
    model = shaken_model(backbones["bart"], conflicts, variant="twin", max_judgements=0)
    split = conflicts["train"]
    split = replace(split, rows=split.rows[[name in ("a5", "a6") for name in split.column("speaker")]])
    examples = model.examples(split)
    theirs = {example.response.speaker: example.disclosures for example in examples}
    swapped = [replace(one, disclosures=theirs["a5" if one.response.speaker == "a6" else "a6"]) for one in examples]
    gaps = model.losses_of(swapped)[:, 0] - model.losses_of(examples)[:, 0]
    (row,) = hetermpc.probe(model, split, ["author"], resamples=20)["rows"]
    tokens = model.losses_of(examples)[:, 1].sum()
    assert row["perplexity_rise"]["value"] == pytest.approx(100 * math.expm1(gaps.sum() / tokens), abs=1e-3)


def test_each_run_has_its_curves(trained):
    assert (trained.path / "curves.png").read_bytes().startswith(b"\x89PNG")
