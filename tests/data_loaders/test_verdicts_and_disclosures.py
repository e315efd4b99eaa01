import pytest
from hypothesis import given
from hypothesis import strategies as st

from hetermpc.data_loaders.people.disclosures import extract_disclosures
from hetermpc.data_loaders.perspective.verdicts import judge, verdict_first, verdict_of
from hetermpc.eval.verdict_scores import verdict_baselines, verdict_measures


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("NTA. Leave.", "NTA"),
        ("Honestly, **yta**", "YTA"),
        ("Keep in contact with Santa", "no verdict"),
        ("YWBTA if you did", "YTA"),
        ("YWNBTA", "NTA"),
        ("ESH here", "ESH"),
        ("NAH, just bad luck", "NAH"),
        ("nah, NTA", "NTA"),
        ("INFO: how old is he?", "INFO"),
        ("INFO: when? Edit: NTA", "NTA"),
        ("NTA for leaving, YTA for shouting", "two verdicts"),
        ("NTA, or maybe ESH", "two verdicts"),
        ("> YTA\n\nNo way, NTA", "NTA"),
        ('Those saying "YTA" are wrong', "verdict only in a quotation"),
        ("You\u2019re not the asshole", "NTA"),
        ("Not the AH.", "NTA"),
        ("u are the asshole", "YTA"),
        ("Your wife is not the asshole", "no verdict"),
        ("YTA. Not the asshole for asking, though", "YTA"),
        ("NTAH at all", "NTA"),
        ("_ytah_", "YTA"),
        ("I don't think you're the asshole here", "NTA"),
        ("I wouldn\u2019t really say you are an AH", "NTA"),
        ("I don't think you're not the asshole", "no verdict"),
        ("I don't think YTA", "no verdict"),
        ("Not YTA, NTA", "NTA"),
        ("Are you the AH for staying? No.", "no verdict"),
        ("How are you the asshole", "no verdict"),
        ("You're the asshole? Hardly.", "no verdict"),
        ("I would never call you the asshole", "no verdict"),
        ("I'm not saying you're the asshole", "no verdict"),
        ("She thinks you're the asshole", "no verdict"),
        ("Apologise or you're the AH", "no verdict"),
        ("I don't like her but you're the asshole", "YTA"),
        ("If that is true, you are the asshole. Why ask?", "YTA"),
        ("I think you're the asshole", "YTA"),
    ],
)
def test_the_verdict_rule(text, expected):
    assert judge(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [("**Nta** at all", "NTA at all"), ("YWNBTA, go", "NTA, go"), ("Go. NTA", "NTA. Go. NTA"), ("NTA", "NTA")],
)
def test_targets_open_with_their_verdict(text, expected):
    assert verdict_first(text, "NTA") == expected


@given(st.text("abnty ", max_size=20), st.sampled_from(["nta", "yta"]))
def test_a_verdict_inside_a_word_is_none(text, verdict):
    assert verdict_of(f"x{verdict}x{text.replace(' ', '')}") is None
    assert verdict_of(f"x{text.replace(' ', '')} {verdict}") == verdict.upper()


@pytest.mark.parametrize(
    ("comment", "expected"),
    [
        ("Hello. I have two kids. They are loud at night.", ["I have two kids."]),
        ("i love my old dog", ["i love my old dog"]),
        ("That blue car was mine.", ["That blue car was mine."]),
        ("I love dogs.", []),
        ("I have " + "very " * 16 + "big dogs.", []),
        ("The economy hurts small shops.", []),
        ("I really do not know.", []),
        ("My big red brick house.", []),
        ("> I have two kids.\nI don't own a car.", ["I don't own a car."]),
    ],
)
def test_the_disclosure_rules(comment, expected):
    assert list(extract_disclosures(comment)) == expected


def test_verdict_scores_equal_a_worked_example():
    pair = (["NTA", "NTA", "YTA", None], ["NTA", "YTA", "YTA", "YTA"])
    scores = {name: found.value for name, found in verdict_measures(*pair).items()} | verdict_baselines(*pair)
    assert (scores["verdict_accuracy"], scores["without_verdict"]) == (50, 1)
    assert scores["verdict_macro_f1"] == pytest.approx(100 * (2 / 3 + 1 / 2) / 2)
    assert scores["majority"] == {"verdict": "YTA", "verdict_accuracy": 75, "verdict_macro_f1": pytest.approx(300 / 7)}
