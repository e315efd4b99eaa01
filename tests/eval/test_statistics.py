import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from hetermpc.eval.agreement import cohen_kappa, fleiss_kappa
from hetermpc.eval.measures import WeightedMeasure, mean_of
from hetermpc.eval.significance import Bootstrap


def test_an_interval_has_the_width_of_the_normal_one_and_counts_conversations_not_examples():
    values = np.random.default_rng(0).normal(size=200)
    for repeats in (1, 9):
        bootstrap = Bootstrap([f"c{n}" for n in range(200) for _ in range(repeats)], 2000)
        found = bootstrap.estimate(mean_of(np.repeat(values, repeats), "", scale=1))
        assert found["high"] - found["low"] == pytest.approx(2 * 1.96 * values.std() / 200**0.5, rel=0.1)


def test_pairing_finds_a_small_steady_gain_and_no_gain_in_a_copy():
    values, bootstrap = np.random.default_rng(0).normal(size=100), Bootstrap(list(map(str, range(100))))
    baseline = mean_of(values, "")
    assert bootstrap.estimate(mean_of(values + 0.01, ""), baseline)["p"] < 0.01
    assert bootstrap.estimate(baseline, baseline)["p"] == 1


def test_one_conversation_gives_no_interval():
    assert Bootstrap(["c", "c"]).estimate(mean_of([0, 1], ""), 0.0) == {
        "value": 50,
        "low": None,
        "high": None,
        "p": None,
    }


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=1, max_size=12))
def test_cohens_kappa_equals_scikit_learns(pairs):
    first, second = zip(*pairs, strict=True)
    ours = cohen_kappa(dict(enumerate(first)), dict(enumerate(second)))
    assert ours is None if len({*first, *second}) == 1 else ours == pytest.approx(cohen_kappa_score(first, second))


def test_fleiss_kappa_equals_a_worked_example():
    raters = [dict(enumerate(answers)) for answers in ("aab", "abb", "aab")]
    observed, expected = (1 + 1 / 3 + 1) / 3, (5 / 9) ** 2 + (4 / 9) ** 2
    assert fleiss_kappa(raters) == pytest.approx((observed - expected) / (1 - expected))
    assert fleiss_kappa(raters[:1]) is None


def test_a_weighted_measure_meets_the_same_resamples_as_a_summed_one():
    values, bootstrap = np.random.default_rng(0).normal(size=60), Bootstrap([f"c{n % 13}" for n in range(60)], 50)
    weighted = WeightedMeasure(lambda counts: np.average(values, weights=counts), len(values), "")
    assert bootstrap.estimate(weighted, 0.0) == pytest.approx(bootstrap.estimate(mean_of(values, "", scale=1), 0.0))
