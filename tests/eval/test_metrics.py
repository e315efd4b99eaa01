import math

import pytest

import hetermpc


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
