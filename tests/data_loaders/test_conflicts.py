import gzip
import json
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SHARED_DATA, SMALL, conflict_tables, needs_real_data, thread, write_csv

import hetermpc
from hetermpc.data_loaders.people.embeddings import Embedder
from hetermpc.data_loaders.people.selection import rank_by_frequency

POSTS = [{"post_id": f"p{n}", "title": f"AITA for thing {n}?", "selftext": "Long story."} for n in range(3)]


@pytest.fixture(autouse=True)
def embedded(monkeypatch):
    """Stand in for SBERT, and list the sentences that reach it."""
    seen = []

    def encode(self, texts):
        seen.extend(texts)
        return np.stack([np.random.default_rng(zlib.crc32(t.encode())).normal(size=8) for t in texts]).astype(
            np.float16
        )

    monkeypatch.setattr(Embedder, "_encode", encode)
    return seen


def build(*tables, **options):
    return hetermpc.build_graphs(list(tables), task="perspective", **options)


def comment(name, body, author="ana", post="p0", **columns):
    return {"post_id": post, "comment_id": name, "author": author, "body": body, "split": "train", **columns}


def by_id(graphs):
    return {example.response.id: example for split in graphs.values() for example in split.examples()}


def test_the_release_an_export_and_the_plain_format_agree(tmp_path):
    release, export = tmp_path / "release", tmp_path / "export"
    (release / "authors").mkdir(parents=True)
    export.mkdir()
    write_csv(release / "a.csv", [{"post_id": "p", "situation": "AITA for R&D?", "fulltext": "Story."}])
    write_csv(release / "b.csv", [{"id": "c", "parent_id": "p", "author_name": "ana", "body": "NTA", "label": "NTA"}])
    (release / "authors/ana.txt").write_text("I own two cats.\t1500000000\tcats\n")
    (export / "posts.json").write_text(
        json.dumps([{"id": "p", "title": "AITA for R&amp;D?", "selftext": "Story."}], indent=1)
    )
    write_csv(
        export / "comments.csv", [{"id": "c", "link_id": "t3_p", "parent_id": "t3_p", "author": "ana", "body": "NTA"}]
    )
    (tmp_path / "dump.gz").write_bytes(gzip.compress(b'{"author": "ana", "body": "So true. I own two cats."}'))
    plain = thread(("m", "", "op", "AITA for R&D?"), ("c", "m", "ana", "NTA"), conversation="p")
    for graphs in (
        build(release),
        build(export / "comments.csv", export / "posts.json", histories=tmp_path / "dump.gz"),
        build(plain, speakers=[{"speaker": "ana", "disclosures": ["I own two cats."]}]),
    ):
        (example,) = by_id(graphs).values()
        assert (example.parent.text, example.verdict, example.disclosures) == (
            "AITA for R&D?",
            "NTA",
            ("I own two cats.",),
        )
    assert by_id(build(release, with_body=True))["c"].parent.text == "AITA for R&D?\nStory."


def test_every_record_is_kept_or_counted():
    bodies = ["NTA", "ESH", "NAH", "INFO", "NTA YTA", "hm", "[removed]", "YTA. I am a bot"]
    comments = [comment(f"c{n}", body, f"u{n}") for n, body in enumerate(bodies)]
    comments += [
        comment("d1", "YTA", "[deleted]"),
        comment("d2", "YTA", "[deleted]"),
        comment("b", "NTA", "AutoModerator"),
    ]
    comments += [comment("o", "NTA", post="gone"), comment("r", "NTA", parent_id="t1_c0"), comments[0]]
    graphs = build(POSTS, comments)
    assert graphs.summary["skipped"] == {
        **dict.fromkeys(["ESH", "NAH", "INFO", "two verdicts", "no verdict", "empty or deleted text"], 1),
        **dict.fromkeys(["comment on an absent post", "reply to another comment", "repeated record"], 1),
        **dict.fromkeys(["bot", "post without a verdict"], 2),
    }
    assert graphs.summary["utterances"] + sum(graphs.summary["skipped"].values()) == len(POSTS) + len(comments)
    assert len({example.response.speaker for example in by_id(graphs).values()}) == 3


def test_a_pickle_is_refused_with_the_line_that_converts_it(tmp_path):
    (tmp_path / "comments.gzip").write_bytes(b"")
    with pytest.raises(hetermpc.InputError, match=r"read_pickle\(.*compression='gzip'\)\.to_csv"):
        build(tmp_path / "comments.gzip")


def test_an_author_file_without_its_tabs_is_explained(tmp_path):
    (tmp_path / "ana.txt").write_text("I own two cats.,1500000000,cats\n")
    with pytest.raises(hetermpc.InputError, match=r"ana\.txt, line 1: no tabs"):
        build(POSTS, [comment("c", "NTA")], histories=tmp_path)


def test_comments_without_their_posts_are_explained():
    with pytest.raises(hetermpc.InputError, match=r"absent post: 1.*both the posts"):
        build([comment("c", "NTA")])


@given(st.integers(0, 1000), st.sampled_from(["situation", "author", "verdict"]))
def test_each_split_unit_stays_whole(seed, unit):
    graphs = build(*conflict_tables(seed)[:2], split_by=unit, seed=seed)
    column = {"situation": "conversation_id", "author": "speaker", "verdict": "id"}[unit]
    groups = [set(split.column(column)) for split in graphs.values()]
    assert all(groups)
    assert sum(map(len, groups)) == len(set.union(*groups))
    assert all(len(example.context) == 1 and example.parent.id.startswith("t3_") for example in by_id(graphs).values())


@pytest.mark.parametrize("auxiliary", ["disclosures", "comments"])
def test_targets_later_texts_and_verdict_forums_are_never_auxiliary(auxiliary):
    comments = [
        comment("c0", "NTA. I left my job too.", created_utc=50),
        comment("c1", "YTA. I pay my own rent.", post="p1", created_utc=70, split="test"),
        comment("c2", "I judged my own post here.", created_utc=10),
        comment("c3", "I sold my boat elsewhere.", post="p2", created_utc=10),
    ]
    history = [
        {"author": "ana", "body": "NTA. I left my job too.", "created_utc": 1},
        {"author": "ana", "body": "I pay my own rent."},
        {"author": "ana", "body": "I wrote this text before my edit.", "id": "c1"},
        {"author": "ana", "body": "I gave my verdict before.", "subreddit": "AmItheAsshole"},
        {"author": "ana", "body": "I bought my house late.", "created_utc": 60},
    ]
    found = by_id(build(POSTS, comments, histories=history, auxiliary=auxiliary))
    assert found["c0"].disclosures == ("I sold my boat elsewhere.",)
    assert set(found["c1"].disclosures) == {"I sold my boat elsewhere.", "I bought my house late."}


def test_past_verdicts_become_pairs_and_stop_being_targets():
    comments = [comment(f"c{n}", f"NTA number {n}", post=f"p{n}", created_utc=10 - n) for n in range(3)]
    found = by_id(build(POSTS, comments, auxiliary="pairs", past_verdicts=1))
    assert found.keys() == {"c0", "c1"}
    assert found["c0"].disclosures == ("Situation: AITA for thing 2?\nComment: NTA number 2",)


def test_the_paper_preset_keeps_authors_with_20_to_500_disclosures():
    counts = [0, 19, 20, 500, 501]
    speakers = [{"speaker": f"u{n}", "disclosures": [f"I own {i} hens." for i in range(n)]} for n in counts]
    comments = [comment(f"c{n}", "NTA", f"u{n}") for n in counts]
    assert len(by_id(build(POSTS, comments, speakers=speakers))) == 5
    kept = by_id(build(POSTS, comments, speakers=speakers, preset="paper"))
    assert {name: len(example.disclosures) for name, example in kept.items()} == {"c20": 20, "c500": 20}


@given(st.integers(0, 1000), st.integers(1, 4))
def test_ranking_equals_the_papers_counting(seed, top_k):
    sentences, situations = np.split(np.random.default_rng(seed).normal(size=(12, 4)), [7])
    votes = [0] * len(sentences)
    for situation in situations:
        for index in sorted(range(7), key=lambda index: -sentences[index] @ situation)[:top_k]:
            votes[index] += 1
    assert [votes[index] for index in rank_by_frequency(sentences, situations, top_k)] == sorted(votes, reverse=True)


def test_each_sentence_is_embedded_once_across_builds(embedded):
    *tables, histories = conflict_tables()
    first = build(*tables, histories=histories)
    count = len(embedded)
    assert build(*tables, histories=histories).fingerprint == first.fingerprint
    assert len(embedded) == count == len(set(embedded)) > 0


@pytest.mark.parametrize("unit", ["situation", "author", "verdict"])
@pytest.mark.parametrize(("variant", "auxiliary"), [("graph", "disclosures"), ("twin", "comments")])
def test_replacing_every_test_comment_changes_no_disclosure_and_no_output(
    backbones, tmp_path, unit, variant, auxiliary
):
    posts, comments, histories = conflict_tables()
    options = {"histories": histories, "split_by": unit, "auxiliary": auxiliary, "top_k": 2}
    original = build(posts, comments, **options)
    held_out, flipped = set(original["test"].column("id")), {"N": "YTA", "Y": "NTA"}
    other = [
        row | {"body": f"{flipped[row['body'][0]]}. I keep my slow train today."}
        if row["comment_id"] in held_out
        else row
        for row in comments
    ]
    results = []
    for name, graphs in (("a", original), ("b", build(posts, other, **options))):
        settings = SMALL | {"backbone": backbones["t5"], "variant": variant, "epochs": 1, "max_disclosures": 2}
        records = hetermpc.train(graphs, tmp_path / name, **settings).generate(graphs["test"], max_new_tokens=5)
        selected = {key: example.disclosures for key, example in by_id(graphs).items()}
        results.append((selected, [(r["response"], r["yta_probability"]) for r in records], records[0]["reference"]))
    assert results[0][:2] == results[1][:2]
    assert results[0][2] != results[1][2]
    assert any(results[0][0].values())


def test_test_situations_do_not_shape_training_selections():
    posts, comments, histories = conflict_tables()
    original = build(posts, comments, histories=histories, top_k=1)
    held_out = set(original["test"].column("conversation_id"))
    changed = [post | {"title": "AITA for something else?"} if post["post_id"] in held_out else post for post in posts]
    assert build(changed, comments, histories=histories, top_k=1)["train"].examples() == original["train"].examples()


def test_histories_serve_the_reply_task():
    rows = thread(("a", "", "ana", "hi"), ("b", "a", "bo", "I walk my dog daily."), timestamp=50)
    history = [{"author": "bo", "body": "I walk my dog daily. I grow my own beans.", "created_utc": 10}]
    graphs = hetermpc.build_graphs(rows, histories=history)
    assert graphs["train"].examples()[0].disclosures == ("I grow my own beans.",)
    assert graphs["train"][0].num_nodes("disclosure") == 1


@needs_real_data
def test_the_real_exports_reconcile():
    summary = build(SHARED_DATA / "aita", SHARED_DATA / "aitah").summary
    assert summary["utterances"] + sum(summary["skipped"].values()) == 100 + 3054 + 220 + 7219
    assert sum(summary["examples"].values()) > 5000
