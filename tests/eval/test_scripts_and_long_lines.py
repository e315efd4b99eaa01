"""All text here is model-written."""

import subprocess
import sys
import tracemalloc
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics import BLEU
from support import run

import hetermpc
from hetermpc.eval import PROFILES
from hetermpc.eval.meteor import nltk_data_folders
from hetermpc.eval.overlap import rouge
from hetermpc.eval.tokens import ptb_words, words

every_profile = pytest.mark.parametrize("profile", PROFILES)


@every_profile
@pytest.mark.parametrize(
    ("hypothesis", "reference"),
    [
        ("我们明天去看电影", "我们今天去看朋友"),
        ("コーヒーを飲みます", "コーヒーを買いました"),
        ("วันนี้ฝนตกหนัก", "วันนี้แดดร้อน"),
    ],
)
def test_scripts_without_spaces_are_scored_by_characters(profile, hypothesis, reference):
    scores = hetermpc.score([hypothesis], [reference], profile)
    by_characters = BLEU(tokenize="char", max_ngram_order=2).corpus_score([hypothesis], [[reference]])
    assert scores["bleu2"] == pytest.approx(by_characters.score)
    scorer = RougeScorer(["rougeL"], tokenizer=SimpleNamespace(tokenize=list))
    precision, recall, _ = scorer.score(reference, hypothesis)["rougeL"]
    weight = 1.2**2 if profile == "hetermpc" else 1
    assert scores["rouge_l"] == pytest.approx(100 * (1 + weight) * precision * recall / (recall + weight * precision))
    assert all("+char" in scores["signatures"][name] for name in ("bleu1", "rouge_l", "dist1"))


@pytest.mark.parametrize("tokenize", [words, ptb_words])
def test_words_of_other_scripts_stay_whole_beside_characters(tokenize):
    assert tokenize("用Linux吧。 मुझे किताबें पसंद हैं।") == ["用", "linux", "吧", "मुझे", "किताबें", "पसंद", "हैं"]


@every_profile
def test_hindi_without_a_shared_word_scores_nothing(profile):
    scores = hetermpc.score(["मुझे किताबें पसंद हैं।"], ["तुम कहाँ जा रहे हो।"], profile)
    assert (scores["bleu1"], scores["rouge_1"], scores["rouge_l"]) == (0, 0, 0)
    assert "char" not in scores["signatures"]["bleu1"]


sentences = st.lists(st.sampled_from(["a", "bb", "cc", "d", "7"]), max_size=90).map(" ".join)


@given(sentences, sentences)
def test_rouge_equals_rouge_scores(hypothesis, reference):
    ours = rouge([hypothesis], [reference], "default")
    theirs = RougeScorer(["rouge1", "rougeL"]).score(reference, hypothesis)
    assert ours["rouge_1"].value == pytest.approx(100 * theirs["rouge1"].fmeasure)
    assert ours["rouge_l"].value == pytest.approx(100 * theirs["rougeL"].fmeasure)


def test_a_very_long_line_is_scored_in_little_memory():
    tracemalloc.start()
    try:
        measures = rouge(["a b c " * 16_500], ["b a c " * 16_500], "default")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert measures["rouge_1"].value == 100
    assert measures["rouge_l"].value == pytest.approx(200 / 3)
    assert peak < 50e6


def test_a_line_past_the_limit_is_refused_by_its_number(tmp_path):
    file = tmp_path / "a.txt"
    file.write_text("a\n" + "a " * 100_001)
    assert "a.txt, line 2: 200,001" in run("score", "--hypotheses", file, "--references", file, status=1).stderr


def test_nltk_is_usable_after_scoring_and_has_no_data_folder_that_we_miss(tmp_path):
    (tmp_path / "a.txt").write_text("a\n")
    program = """
from hetermpc.cli import main
main(["score", "--hypotheses", "a.txt", "--references", "a.txt"], standalone_mode=False)
import nltk
nltk.classify.SklearnClassifier(None)
print(*nltk.data.path, sep="|")
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True, cwd=tmp_path)
    assert set(result.stdout.splitlines()[-1].split("|")) <= set(map(str, nltk_data_folders()))
