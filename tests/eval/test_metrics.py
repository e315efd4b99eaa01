import json
import math
import shutil
import subprocess
import sys
import warnings

import nltk
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.corpus import LazyCorpusLoader, WordNetCorpusReader
from sacrebleu.metrics import BLEU
from support import SHARED_DATA, needs_real_data, run, run_json

import hetermpc
from hetermpc.data_loaders.people.embeddings import Embedder
from hetermpc.eval.overlap import bleu
from hetermpc.eval.tokens import ptb_words


def test_scores_equal_a_worked_example():
    scores = hetermpc.score(["The cat sat down", "a dog"], ["the cat lay down here", "a dog"])
    brevity = math.exp(1 - 7 / 6)
    assert scores["bleu1"] == pytest.approx(100 * brevity * 5 / 6)
    assert scores["bleu2"] == pytest.approx(100 * brevity * math.sqrt(5 / 6 * 2 / 4))
    assert scores["bleu3"] == pytest.approx(0, abs=1e-6)
    assert scores["rouge_l"] == pytest.approx(100 * (2 * 3 / (4 + 5) + 1) / 2)


def test_every_example_counts_not_only_the_first():
    scores = hetermpc.score(["a b c d", "e f g h", ""], ["a b c d", "w x y z", "q"])
    assert scores["bleu1"] < 50
    assert scores["rouge_l"] == pytest.approx(100 / 3)


def test_other_scripts_are_scored():
    assert hetermpc.score(["добрый день"], ["Добрый день!"])["rouge_l"] == 100


@pytest.mark.parametrize(("hypotheses", "references"), [(["a"], ["a", "b"]), ([], []), (["a"], [["a"]]), ("a", "a")])
def test_mismatched_inputs_are_refused(hypotheses, references):
    with pytest.raises(hetermpc.InputError):
        hetermpc.score(hypotheses, references)


def test_the_hetermpc_profile_tokenises_and_weighs_as_coco_caption():
    assert ptb_words("It's (really) ``fine'', can't -- see a.b?") == [
        "it",
        "'s",
        "-lrb-",
        "really",
        "-rrb-",
        "fine",
        "ca",
        "n't",
        "see",
        "a.b",
    ]
    scores = hetermpc.score(["a b."], ["a, b c d"], "hetermpc")
    assert scores["rouge_l"] == pytest.approx(100 * (1 + 1.44) * 0.5 / (0.5 + 1.44))
    assert "meteor_nltk" not in scores
    assert "--with meteor_1_5" in scores["not_computed"]["meteor_1_5"]


@needs_real_data
def test_the_published_hetermpc_scores_are_reproduced():
    folder = SHARED_DATA / "hetermpc-outputs"
    files = ["--hypotheses", folder / "HeterBART.txt", "--references", folder / "Ground_Truth.txt"]
    scores = run_json("score", *files, "--profile", "hetermpc")
    published = {"bleu1": 12.264, "bleu2": 4.796, "bleu3": 2.419, "bleu4": 1.485, "rouge_l": 11.201}
    assert {name: scores[name] for name in published} == pytest.approx(published, abs=0.05)


sentences = st.lists(st.sampled_from(["a", "b", "C", "d,", "it's"]), max_size=7).map(" ".join)


@given(st.lists(st.tuples(sentences, sentences.filter(bool)), min_size=1, max_size=5))
def test_bleu_from_summed_rows_equals_sacrebleus_corpus_score(pairs):
    hypotheses, references = map(list, zip(*pairs, strict=True))
    for order, found in enumerate(bleu(hypotheses, references, "default").values(), 1):
        theirs = BLEU(lowercase=True, max_ngram_order=order, smooth_method="none")
        assert found.value == pytest.approx(theirs.corpus_score(hypotheses, [references]).score)


def test_diversity_blandness_and_jaccard_equal_a_worked_example():
    hypotheses = ["I don't know", "i don't know!", "red tea is red", ""]
    scores = hetermpc.score(
        hypotheses,
        ["x"] * 4,
        conversations=["a", "a", "b", "c"],
        auxiliary=[[], [], ["red tea", "no"], ["tea"]],
        contexts=[[], [], ["Well, red tea is red."], []],
    )
    expected = {"dist1": 7 / 12, "dist2": 6 / 9, "dists1": (4 / 8 + 3 / 4) / 2, "dists2": (3 / 6 + 1) / 2}
    expected |= {"stock_opening": 0.5, "repeated": 0.5, "copied": 0.25, "jaccard1": 2 / 3 / 2, "jaccard2": 1 / 3 / 2}
    assert {name: scores[name] / 100 for name in expected} == pytest.approx(expected)
    assert scores["signatures"].keys() == {name for name, value in scores.items() if isinstance(value, float)}


def test_similarity_takes_each_examples_extremes_before_the_mean(monkeypatch):
    vectors = {"x": [1, 0], "y": [0, 1], "z": [0.6, 0.8]}
    monkeypatch.setattr(Embedder, "_encode", lambda _, texts: np.array([vectors[text] for text in texts], np.float16))
    scores = hetermpc.score(["x", "y", "x"], ["r"] * 3, auxiliary=[["y", "z"], ["y"], []], extras=["similarity"])
    assert [scores[f"similarity_{name}"] for name in ("max", "mean", "min")] == pytest.approx([80, 65, 50], abs=0.1)


def small_wordnet(folder):
    """One synset, of `cup` and `mug`, in WordNet's database format."""
    folder.mkdir(parents=True)
    for name in WordNetCorpusReader._FILES:
        (folder / name).touch()
    (folder / "lexnames").write_text("00\tnoun.artifact\t1\n")
    (folder / "data.adj").write_text("  1 WordNet 3.0 Copyright\n")
    (folder / "data.noun").write_text("00000000 00 n 02 cup 0 mug 0 000 | a vessel\n")
    (folder / "index.noun").write_text("cup n 1 0 1 0 00000000\nmug n 1 0 1 0 00000000\n")


@pytest.mark.parametrize("form", ["absent", "unpacked", "zipped"])
def test_nltk_meteor_uses_wordnet_or_says_how_to_get_it(tmp_path, monkeypatch, form):
    if form != "absent":
        small_wordnet(tmp_path / "corpora/wordnet")
    if form == "zipped":
        shutil.make_archive(tmp_path / "corpora/wordnet", "zip", tmp_path / "corpora", "wordnet")
        shutil.rmtree(tmp_path / "corpora/wordnet")
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    monkeypatch.setattr(nltk.corpus, "wordnet", LazyCorpusLoader("wordnet", WordNetCorpusReader, None))
    with warnings.catch_warnings(action="ignore"):
        scores = hetermpc.score(["the cup"], ["the mug"])
    if form == "absent":
        assert "meteor_nltk" not in scores
        assert "python -m nltk.downloader wordnet" in scores["not_computed"]["meteor_nltk"]
    else:
        assert scores["meteor_nltk"] == pytest.approx(100 * (1 - 0.5 * (1 / 2) ** 3))


def test_meteor_1_5_without_java_is_not_approximated(monkeypatch):
    monkeypatch.setenv("PATH", "")
    scores = hetermpc.score(["a"], ["a"], extras=["meteor_1_5"])
    assert "meteor_1_5" not in scores
    assert "Install it" in scores["not_computed"]["meteor_1_5"]


@pytest.mark.parametrize(
    ("hypotheses", "references", "outcome"),
    [
        ("a b\n\n", "a b\nc\n", 50),
        ("\ufeffa b\r\nc\r\n\r\n\r\n", "a b\nc", 100),
        ("a b\nc\n\n", "a b\nc\n\n", 100),
        ("\n\n", "a b\nc\n", 0),
        ("a\u2028b\nc\n", "a b\nc\n", 100),
        ("a b\n", "a b\nc\n", "generated.txt has 1 lines"),
        ("a\nb\nc\n", "a\nb\n", "real.txt has 2 lines"),
        ("", "a\n", "generated.txt: the file is empty"),
        ("a\n", "\n", "real.txt: the file is empty"),
    ],
)
def test_files_give_a_right_score_or_a_clear_error(tmp_path, hypotheses, references, outcome):
    (tmp_path / "generated.txt").write_bytes(hypotheses.encode())
    (tmp_path / "real.txt").write_bytes(references.encode())
    arguments = ["score", "--hypotheses", tmp_path / "generated.txt", "--references", tmp_path / "real.txt"]
    if isinstance(outcome, str):
        assert outcome in run(*arguments, status=1).stderr
    else:
        assert run_json(*arguments)["rouge_l"] == outcome


def test_scoring_loads_no_torch_and_repeats_exactly(tmp_path):
    (tmp_path / "a.txt").write_text("the cat sat\non a mat\n")
    (tmp_path / "b.txt").write_text("a cat sat\non the mat\n")
    command = [sys.executable, "-X", "importtime", "-m", "hetermpc", "score", "--json"]
    command += ["--hypotheses", tmp_path / "a.txt", "--references", tmp_path / "b.txt"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "torch" not in {line.split()[-1] for line in result.stderr.splitlines()}
    assert json.loads(result.stdout) == hetermpc.score(["the cat sat", "on a mat"], ["a cat sat", "on the mat"])
