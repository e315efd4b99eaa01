import numpy as np
import pytest
from sklearn import metrics

from hetermpc.eval.calibration import likeliest
from hetermpc.eval.verdict_scores import verdict_measures


@pytest.mark.parametrize("labels", ["ab", "abcd"])
def test_the_scores_equal_scikit_learns(labels):
    rng = np.random.default_rng(0)
    votes = rng.integers(1, 4, (60, len(labels)))  # so that many probabilities tie
    chances = votes / votes.sum(1, keepdims=True)
    gold = rng.choice(list(labels), 60).tolist()
    probabilities = [dict(zip(labels, row, strict=True)) for row in chances]
    predicted = list(map(likeliest, probabilities))
    measures = verdict_measures(predicted, gold, probabilities)
    is_gold = np.array([[truth == label for label in labels] for truth in gold])
    brier = sum(metrics.brier_score_loss(*pair) for pair in zip(is_gold.T, chances.T, strict=True)) / 2
    assert {name: measure.value for name, measure in measures.items()} == pytest.approx(
        {
            "verdict_accuracy": 100 * metrics.accuracy_score(gold, predicted),
            "verdict_macro_f1": 100 * metrics.f1_score(gold, predicted, average="macro"),
            "verdict_auc": metrics.roc_auc_score(is_gold, chances),
            "verdict_brier": brier,
        }
    )
    counts = rng.integers(0, 3, 60)
    resampled = metrics.roc_auc_score(is_gold.repeat(counts, 0), chances.repeat(counts, 0))
    assert measures["verdict_auc"].formula(counts) == pytest.approx(resampled)


def test_a_label_that_the_model_lacks_has_no_probability():
    measures = verdict_measures(["a"], ["c"], [{"a": 1.0, "b": 0.0}])
    assert measures["verdict_brier"].value == 1
    assert np.isnan(measures["verdict_auc"].value)
