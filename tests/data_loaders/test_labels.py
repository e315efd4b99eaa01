import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import write_csv

import hetermpc
from hetermpc.data_loaders.perspective import verdicts
from hetermpc.data_loaders.perspective.verdicts import ALL_VERDICTS, as_comment, judge, verdict_first
from hetermpc.graphs.examples import Judgement


def build(*tables, **options):
    return hetermpc.build_graphs(list(tables), task="perspective", selection="random", **options)


def rows_of(graphs):
    examples = [example for split in graphs.values() for example in split.examples()]
    return sorted((one.parent.text, one.response.speaker, one.reference, one.verdict) for one in examples)


JUDGED = [
    ("Ban leaf blowers", "quillon", "Too loud.", "agree"),
    ("Ban leaf blowers", "vesna", "", "agree strongly"),
    ("Close the high street", "quillon", "Shops would suffer.", "disagree"),
    ("Close the high street", "vesna", "Good for walking.", "agree"),
]


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        (("situation", "author", "comment"), lambda number: {}),
        (("situation", "author", "comment"), lambda number: {"id": number}),
        (("situation", "author", "comment"), lambda number: {"id": number // 2}),
        (("title", "author", "body"), lambda number: {"post_id": f"p{number // 2}"}),
        (("title", "speaker", "text"), lambda number: {"post_id": f"p{number // 2}", "comment_id": number}),
        (("situation", "author", "comment"), lambda number: {"comment_id": number}),
    ],
)
def test_one_flat_table_is_an_ordinary_input(tmp_path, names, ids):
    rows = [dict(zip((*names, "My Stance"), row, strict=True)) | ids(number) for number, row in enumerate(JUDGED)]
    write_csv(tmp_path / "survey.csv", rows)
    graphs = build(tmp_path / "survey.csv", label_column="My Stance")
    assert rows_of(graphs) == JUDGED
    assert (graphs.summary["conversations"], graphs.summary["speakers"], graphs.summary["skipped"]) == (2, 2, {})


@pytest.mark.parametrize("column", ["comment", "body"])
def test_a_flat_table_follows_aitas_rule_without_a_label_column(column):
    said = {"quillon": "NTA", "vesna": "YTA, go", "orrin": "ESH", "talvi": "NAH"}
    rows = [{"situation": "AITA for rain?", "author": name, column: text} for name, text in said.items()]
    assert build(rows).summary["verdicts"] == {"NTA": 1, "YTA": 1}
    assert build(rows, all_verdicts=True).labels == ALL_VERDICTS


def test_labels_need_no_comments_and_a_missing_one_is_counted():
    posts = [{"post_id": "p", "title": "Ban leaf blowers"}]
    labels = {"quillon": 1, "vesna": 2.0, "orrin": None}
    graphs = build(posts, [{"post_id": "p", "author": name, "n": n} for name, n in labels.items()], label_column="n")
    assert (graphs.labels, graphs.has_comments, graphs.summary["skipped"]) == (("1", "2"), False, {"no label": 1})


def test_a_wrong_label_column_is_explained():
    rows = [{"situation": "s", "author": f"u{n}", "comment": f"text {n}", "same": "yes"} for n in range(101)]
    with pytest.raises(hetermpc.InputError, match=r"no column 'stance'.*situation, author, comment, same"):
        build(rows, label_column="stance")
    with pytest.raises(hetermpc.InputError, match="has 1 distinct label,"):
        build(rows, label_column="same")
    with pytest.raises(hetermpc.InputError, match="has 101 distinct labels"):
        build(rows, label_column="comment")


def test_top_level_comments_are_read_as_in_the_reply_task(tmp_path):
    parents = {"c1": int("p1", 36), "c2": "NA", "c3": "t3_p1"}
    body = "NTA, bring tea&notes"
    lines = [{"id": name, "link_id": "t3_p1", "parent_id": parent, "body": body} for name, parent in parents.items()]
    (tmp_path / "comments.jsonl").write_text("\n".join(map(json.dumps, lines)))
    graphs = build([{"id": "p1", "title": "AITA for leeks?"}], tmp_path / "comments.jsonl")
    assert [row[2] for row in rows_of(graphs)] == [body] * 3
    assert graphs.summary["speakers"] == 0


@given(st.integers(0, 1000))
def test_a_reposted_situation_stays_in_one_split(seed):
    story = "It was a long and winding story, number {}, and it went on for far longer than anyone wanted it to go on."
    posts = [{"id": f"a{n}", "title": f"AITA for thing {n}?", "selftext": story.format(n)} for n in range(10)]
    posts += [{"id": f"b{n}", "title": f"[Repost] aitah for  thing {n}", "selftext": ""} for n in range(10)]
    posts += [{"id": f"c{n}", "title": f"Was I wrong about {n}?", "selftext": story.format(n)} for n in range(10)]
    graphs = build(posts, [{"post_id": post["id"], "id": "c", "body": "NTA"} for post in posts], seed=seed)
    stories = [{post[1:] for post in split.column("conversation_id")} for split in graphs.values()]
    assert [len(part) for part in stories] == [8, 1, 1]


def test_judgements_are_earlier_training_verdicts_on_other_situations_and_stay_targets():
    table = [
        ("Ban leaf blowers", "yes", 10, "train"),
        ("Tax petrol mowers", "no", 20, "train"),
        ("Ban leaf blowers on Sundays", "no", 25, "valid"),
        ("Ban noisy blowers", "yes", 30, "test"),
        ("ban NOISY blowers!", "yes", 5, "train"),
        ("Ban all blowers", "no", 30, "train"),
    ]
    rows = [dict(zip(("situation", "label", "timestamp", "split"), row, strict=True), author="vesna") for row in table]
    graphs = build([*rows, rows[0] | {"author": "orrin"}], label_column="label")
    assert graphs.summary["examples"] == {"train": 5, "valid": 1, "test": 1}
    expected = (Judgement("Ban leaf blowers", "yes"), Judgement("Tax petrol mowers", "no"))
    assert graphs["test"].examples()[0].judgements == expected
    assert graphs["test"].examples(judgements=1)[0].judgements == expected[:1]
    assert graphs["test"][0].num_nodes("judgement") == 2
    by_author = build(rows, label_column="label", split_by="author")
    assert not any(example.judgements for example in by_author["train"].examples())


def test_an_unclosed_quotation_mark_is_not_searched_past_the_next():
    """Or a text of many opening marks would take quadratic time."""
    assert verdicts._QUOTED.search("\u201ca \u201cb\u201d").span() == (3, 6)
    assert judge("\u201c" * 99_000 + " NTA") == "NTA"


@pytest.mark.parametrize(
    ("generated", "verdict", "comment"),
    [
        ("nta. go home", "NTA", "NTA. go home"),
        ("NTA. Go home. But YTA for that. Bye.", "NTA", "NTA. Go home."),
        ("YTA or NTA", "YTA", "YTA"),
        ("agree strongly : too loud", "Agree strongly", "too loud"),
    ],
)
def test_a_generated_comment_agrees_with_its_verdict(generated, verdict, comment):
    assert as_comment(generated, verdict) == comment


@given(st.text("ab .", max_size=12), st.sampled_from(["agree", "1", "a: b"]))
def test_ones_own_label_is_put_first_and_taken_off_again(text, label):
    assert as_comment(verdict_first(text, label), label) == text.strip()
