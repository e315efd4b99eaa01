import json
import random
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.special import expit, log_softmax
from support import SMALL, WORDS, shaken_model

import hetermpc
from hetermpc.analysis.verdict_baselines import baseline_probabilities
from hetermpc.cli import main
from hetermpc.data_loaders.perspective.verdicts import verdict_of
from hetermpc.inference.verdict_head import VerdictHead

LABELS = tuple(sorted(WORDS[:3]))  # words that the tiny tokenizers know
SUBJECTS = ("parking permits", "school uniforms", "nuclear energy")


def survey(comments=True):
    """Each author has a label of their own for each subject, so only their judgements on that subject foretell it."""
    rng = random.Random(0)
    views = {(author, subject): rng.choice(LABELS) for author in range(10) for subject in SUBJECTS}
    return [
        {
            "situation": f"{subject} {number}",
            "author": f"author{author}",
            "comment": " ".join(rng.choices(WORDS, k=3)) if comments else "",
            "label": label,
            "timestamp": 1000 + number,
            "split": ("train", "train", "train", "valid", "test")[number],
        }
        for number in range(5)
        for (author, subject), label in views.items()
    ]


def build(rows, folder=None):
    return hetermpc.build_graphs(rows, folder, task="perspective", label_column="label", selection="random")


@pytest.fixture(scope="module")
def stances(tmp_path_factory):
    return build(survey(), tmp_path_factory.mktemp("stances"))


@pytest.fixture(scope="module")
def settings(backbones):
    return SMALL | {"backbone": backbones["bart"], "epochs": 1}


@pytest.fixture(scope="module")
def judge(stances, settings, tmp_path_factory):
    return hetermpc.train(stances, tmp_path_factory.mktemp("judge"), **settings)


def test_the_verdict_follows_the_judgements_on_a_similar_situation(judge):
    records = judge.verdicts("test")
    assert [record["verdict"] for record in records] == [record["reference_verdict"] for record in records]
    for near, far in (LABELS[:2], LABELS[:0:-1]):
        past = {"school uniforms 0": near, "nuclear energy 0": far, "nuclear energy 1": far}
        answer = judge.perspective("new school uniforms", judgements=past, max_new_tokens=4)
        assert (answer.verdict, answer.yta_probability) == (near, None)
        assert sum(answer.probabilities.values()) == pytest.approx(1)
    with pytest.raises(hetermpc.InputError, match=f"labels are {LABELS[0]}"):
        judge.perspective("new school uniforms", judgements={"nuclear energy": "NTA"})


def test_a_reloaded_run_gives_the_same_verdicts_with_or_without_comments(judge, tmp_path):
    arguments = ["verdicts", "--run", judge.path, "--precision", "float32", "--out", tmp_path / "verdicts.jsonl"]
    assert CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False).exit_code == 0
    saved = [json.loads(line) for line in (tmp_path / "verdicts.jsonl").read_text().splitlines()]
    for record, generated in zip(saved, judge.generate("test", max_new_tokens=4), strict=True):
        assert record["probabilities"] == pytest.approx(generated["probabilities"], abs=1e-5)
    assert judge.verdict_head.mix != (0.5, 0.5)


def test_changing_every_test_label_and_comment_changes_no_input_and_no_prediction(judge, stances, settings, tmp_path):
    other = {label: LABELS[place - 1] for place, label in enumerate(LABELS)} | {LABELS[0]: "a new label"}
    changed = build(
        [
            row | {"label": other[row["label"]], "comment": "something else"} if row["split"] == "test" else row
            for row in survey()
        ]
    )

    def inputs(store):
        return [replace(one, reference="", verdict=None) for split in store.values() for one in split.examples()]

    def outputs(model, store):
        records = model.generate(store["test"], max_new_tokens=5)
        return [(record["response"], record["verdict"], record["probabilities"]) for record in records]

    assert all(map(str.__ne__, changed["test"].column("verdict"), stances["test"].column("verdict")))
    assert inputs(changed) == inputs(stances)
    assert outputs(hetermpc.train(changed, tmp_path, **settings), changed) == outputs(judge, stances)
    assert baseline_probabilities(changed["test"]) == baseline_probabilities(stances["test"])


@pytest.mark.parametrize("family", ["bart", "bert", "llama"])
def test_the_comment_agrees_with_the_reported_verdict(backbones, conflicts, family):
    records = shaken_model(backbones[family], conflicts).generate(conflicts["train"], max_new_tokens=8, top_k=5)
    assert [verdict_of(record["response"]) for record in records] == [record["verdict"] for record in records]
    assert all((record["verdict"] == "YTA") == (record["yta_probability"] > 0.5) for record in records)


def test_the_head_equals_its_equation(stances):
    examples = [
        replace(example, disclosures=tuple(WORDS[row % 5 : row % 7]))
        for row, example in enumerate(stances["train"].examples())
    ]
    head = VerdictHead.fit(examples, None)
    weights = {name: weight.numpy() for name, weight in head.weights.items()}
    for example, actual in list(zip(examples, head.log_probabilities(examples), strict=True))[::7]:
        z, *earlier = head.situations.vectors(
            [example.parent.text, *(judgement.situation for judgement in example.judgements)], head.encoder
        )
        u = head.disclosures.vectors(example.disclosures, head.encoder).sum(0) / (len(example.disclosures) + 1)
        counts, leanings = np.zeros((3, 3)), np.zeros((3, len(z)))
        for vector, judgement in zip(earlier, example.judgements, strict=True):
            for place, label in enumerate(LABELS):
                counts[place] += (label == judgement.label) * expit((z @ vector - np.array([0.3, 0.6, 0.8])) / 0.07)
                leanings[place] += ((label == judgement.label) - 1 / 3) * vector
        leanings /= (np.sqrt(2 * np.square(leanings).sum()) + 0.5) * (1 + counts[:, 2].sum())
        one_and_z = np.array([1, *z])
        logits = [
            np.array([*one_and_z, *one_and_z / (1 + len(earlier))]) @ weights["situation"][:, place]
            + np.array([*3 * counts[place] / (counts.sum(0) + 0.5), *np.log1p(counts[place])]) @ weights["votes"]
            + z @ weights["transfer"] @ leanings[place]
            + one_and_z @ weights["disclosures"][:, place].reshape(len(z) + 1, -1) @ u
            for place in range(3)
        ]
        np.testing.assert_allclose(actual, log_softmax(logits), atol=1e-9)


def test_a_newcomers_disclosures_decide_although_training_authors_had_judgements():
    said = {"yes": "I always help my family.", "no": "I guard my free time."}
    rows = [
        {"situation": f"favour {number}", "author": f"{label}{author}", "label": label, "split": "train"}
        for number in range(6)
        for author in range(3)
        for label in said
    ]
    speakers = [{"speaker": row["author"], "disclosures": [said[row["label"]]]} for row in rows[:6]]
    graphs = hetermpc.build_graphs(
        rows, speakers=speakers, task="perspective", label_column="label", selection="random"
    )
    examples = graphs["train"].examples()
    newcomer = replace(examples[0], judgements=(), disclosures=(said["yes"],))
    assert np.exp(VerdictHead.fit(examples, None).log_probabilities([newcomer]))[0, 1] > 0.8


def test_calibration_undoes_a_networks_overconfidence(stances):
    rng = np.random.default_rng(0)
    head = VerdictHead.fit(stances["train"].examples(), None, reads_text=False)
    true = log_softmax(rng.normal(size=(3000, 3)), 1)
    (example,) = stances["valid"].examples([0])
    examples = [replace(example, verdict=str(rng.choice(LABELS, p=np.exp(row)))) for row in true]
    calibrated = head.calibrated(examples, 4 * true)
    assert calibrated.mix[0] == pytest.approx(1 / 4, abs=0.02)
    np.testing.assert_allclose(calibrated.probabilities(examples, 4 * true), np.exp(true), atol=0.05)


def test_only_a_verdicts_tokens_weigh_more(judge, stances):
    examples = judge.examples(stances["train"], [0, 1])
    opening = len(judge.network.tokenize(f"{LABELS[0]}:"))
    assert judge.token_weights(examples).tolist() == ([10.0] * opening + [1.0] * 4) * 2


def test_the_baselines_count_earlier_training_labels(stances):
    baselines = baseline_probabilities(stances["test"])
    train = [row for row in survey() if row["split"] == "train"]
    share = np.mean([row["label"] == LABELS[0] for row in train])
    own = [row["label"] == LABELS[0] for row in train if row["author"] == stances["test"].column("speaker")[0]]
    assert baselines["majority class"][0][LABELS[0]] == pytest.approx(share)
    assert baselines["author's earlier rate"][0][LABELS[0]] == pytest.approx((sum(own) + share) / (len(own) + 1))


@pytest.mark.parametrize(("by", "key"), [("situation", "conversation_id"), ("author", "speaker")])
def test_cross_validation_predicts_each_verdict_once_from_other_folds(settings, tmp_path, by, key):
    options = settings | {"graphs": build(survey(comments=False), tmp_path).path, "by": by, "folds": 2}
    arguments = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    result = json.loads(
        CliRunner().invoke(main, ["cross-validate", *arguments, "--json"], catch_exceptions=False).stdout
    )
    records = result["records"]
    assert len({(record["conversation_id"], record["id"]) for record in records}) == len(records) == 150
    assert len({(record[key], record["fold"]) for record in records}) == len({record[key] for record in records})
    model, majority, author_rate = (row["verdict_accuracy"]["value"] for row in result["rows"])
    if by == "author":  # nothing of a held-out author may be known
        assert author_rate == majority
        assert model < 60
    else:
        assert model > max(majority, author_rate)
    assert "majority class" in hetermpc.table(result)


def test_the_case_study_picks_a_situation_with_several_authors(backbones):
    rows = survey()
    lone = rows[0] | {"situation": "a lone one", "split": "test", "timestamp": 2000}
    speakers = [{"speaker": "author0", "disclosures": ["i keep a blue desk", "i am slow"]}]
    options = {"task": "perspective", "label_column": "label", "selection": "random", "speakers": speakers}
    graphs = hetermpc.build_graphs([lone, *rows], **options)
    study = hetermpc.compare_authors(shaken_model(backbones["bart"], graphs), graphs, max_new_tokens=3)
    assert len(study["authors"]) == 4
    assert study["weighed_label"] == LABELS[-1]


def test_weights_are_computed_in_float32(backbones, conflicts):
    def weights(precision):
        model = shaken_model(backbones["bart"], conflicts, variant="twin", precision=precision)
        (author,) = hetermpc.compare_authors(model, conflicts, authors="a5", max_new_tokens=2)["authors"]
        return author["disclosures"]

    assert weights("bfloat16") == weights("float32")


def test_labels_without_comments_get_verdicts_and_no_text(settings, tmp_path):
    model = hetermpc.train(build(survey(comments=False), tmp_path / "graphs"), tmp_path / "run", **settings)
    assert {record["response"] for record in model.generate("test")} == {""}
    scores = hetermpc.evaluate(model, resamples=20)
    assert scores["verdict_accuracy"] == 100
    assert "bleu1" not in scores
    study = hetermpc.compare_authors(model, html=tmp_path / "study.html")
    for author in study["authors"]:
        assert author["verdict"] == author["reference_verdict"]


def test_labels_that_the_tokenizer_cannot_tell_apart_are_refused(settings, tmp_path):
    rows = [row | {"label": "\u732b" if row["label"] == LABELS[0] else "\u72ac"} for row in survey()]
    with pytest.raises(hetermpc.InputError, match=r"reads the labels .* alike"):
        hetermpc.train(build(rows), tmp_path, **settings)
