"""Reddit's records in each shape that they come in. All samples are model-written."""

import html

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import said, write_csv, write_json

import hetermpc
from hetermpc.data_loaders.io.reddit_records import reddit_record, reddit_text

POST = {"id": "p1", "title": "Dry beds", "selftext": "Advice?", "author": "wendell3", "subreddit": "gardening"}


def listing(kind, records):
    return {"kind": "Listing", "data": {"children": [{"kind": kind, "data": record} for record in records]}}


def nested(comments, parent, wrap):
    return wrap(
        [c | {"replies": nested(comments, f"t1_{c['id']}", wrap)} for c in comments if c["parent_id"] == parent]
    )


SHAPES = {
    "thread": lambda comments: [
        listing("t3", [POST]),
        nested(comments, "t3_p1", lambda replies: listing("t1", replies) if replies else ""),
    ],
    "API": lambda comments: {"data": [POST, *comments]},
    "BDFR": lambda comments: POST | {"comments": nested(comments, "t3_p1", list)},
}


@given(st.sampled_from(list(SHAPES)), st.lists(st.integers(0, 99), min_size=1, max_size=8))
def test_any_tree_is_read_from_any_shape(tmp_path_factory, shape, draws):
    parents = [f"t1_c{draw % n}" if n and draw % 3 else "t3_p1" for n, draw in enumerate(draws)]
    comments = [
        {"id": f"c{n}", "link_id": "t3_p1", "parent_id": parent, "author": "odile7", "body": f"text {n}"}
        for n, parent in enumerate(parents)
    ]
    store = hetermpc.build_graphs(write_json(tmp_path_factory.mktemp("reddit") / "a.json", SHAPES[shape](comments)))
    expected = [(c["id"], c["parent_id"].removeprefix("t1_"), "odile7", c["body"]) for c in comments]
    assert sorted(said(store)) == [*expected, ("t3_p1", None, "wendell3", "Dry beds\nAdvice?")]


@pytest.mark.parametrize(
    ("given_text", "text"),
    [
        ("&gt; Which?\n\n&amp;#x200B;\n\nAlways&amp;nbsp;leeks", "> Which?\n\nAlways leeks"),
        ("One\n\n&#x200B;\n\nTwo", "One\n\nTwo"),
        ("tea&notes; see ?a=1&amp;region=2", "tea&notes; see ?a=1&region=2"),
        ("type `&amp;nbsp;` or\n\n    &amp;lt;", "type `&nbsp;` or\n\n    &lt;"),
        ("[ Removed by Reddit ]", "[removed]"),
        ("[ Removed by Reddit on account of violating the [content policy](/help/contentpolicy). ]", "[removed]"),
        (
            "leek spade hose\n\n*This post was mass deleted and anonymized with [Redact](https://redact.dev)*",
            "[removed]",
        ),
        ("[removed] is all that I see", "[removed] is all that I see"),
    ],
)
def test_a_text_reads_as_reddit_shows_it(given_text, text):
    assert reddit_text(given_text) == text


@given(st.text("<>&#ampltgx `\n", max_size=20).map(str.strip))
def test_escaping_is_undone(typed):
    assert reddit_text(html.escape(typed, quote=False)) == typed


@pytest.mark.parametrize(
    ("own_id", "parent", "expected"),
    [
        *(("j72b5y2", cell, "j72b5y1") for cell in ("41786007769", "41786007769.0", 41786007769.0, "t1_j72b5y1")),
        *(("j72b5y2", cell, None) for cell in ("NA", "", None, "p1", "t3_p1", int("p1", 36))),
        ("j72b5y2", "1234567", "1234567"),
        (12, 11, "11"),
    ],
)
def test_a_parent_is_the_same_in_a_table_as_in_json(own_id, parent, expected):
    assert reddit_record({"id": own_id, "link_id": "t3_p1", "parent_id": parent, "body": "x"}, "").parent == expected


def test_praws_tables_with_a_column_of_another_name(tmp_path):
    write_csv(tmp_path / "posts.csv", [{"id": "p1", "title": "Beds", "subreddit": "a", "author": "w3", "body": "Dry"}])
    rows = [("a1", "t3_p1"), ("a2", "t1_a1")]
    comments = [{"key": key, "link_id": "t3_p1", "parent_id": to, "author": "None", "body": "Hm"} for key, to in rows]
    write_csv(tmp_path / "comments.csv", comments)
    assert said(hetermpc.build_graphs(tmp_path, column={"id": "key"})) == [
        ("t3_p1", None, "w3", "Beds\nDry"),
        ("a1", "t3_p1", "[unknown p1/a1]", "Hm"),
        ("a2", "a1", "[unknown p1/a2]", "Hm"),
    ]
