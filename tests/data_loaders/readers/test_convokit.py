"""ConvoKit's times and copies. All samples are model-written."""

import pytest
from support import write_json

import hetermpc


def corpus(folder, times, texts=("one", "two", "three")):
    records = [
        {"id": text, "conversation_id": "k", "speaker": f"p{n % 2}", "text": text, "meta": {}, "reply-to": None}
        | {"timestamp": time}
        for n, (time, text) in enumerate(zip(times, texts, strict=False))
    ]
    return write_json(folder / "utterances.jsonl", records[::-1], lines=True)


@pytest.mark.parametrize("times", [(0, 2, 10), ("00:05.5", "02:10.5", "100:01.0"), ("0:59:00", "1:00:00", "1:00:01")])
def test_a_time_that_is_no_date_gives_only_the_order(tmp_path, times):
    messages = hetermpc.build_graphs(corpus(tmp_path, times)).messages
    assert messages["text"].to_pylist() == ["one", "two", "three"]
    assert messages["timestamp"].null_count == 3


def test_dates_are_kept(tmp_path):
    messages = hetermpc.build_graphs(corpus(tmp_path, ("1.18919094E09", 1200000000, "2024-02-01"))).messages
    assert messages["timestamp"].to_pylist() == [1189190940, 1200000000, 1706745600]


def test_copies_of_a_conversation_merge_and_namesakes_do_not(tmp_path):
    corpus(tmp_path / "a", (0, 1))
    corpus(tmp_path / "b", (0, 1, 2))
    corpus(tmp_path / "c", (0, 1), ("four", "five"))
    summary = hetermpc.build_graphs(tmp_path).summary
    assert (summary["conversations"], summary["utterances"], summary["skipped"]) == (2, 5, {"repeated record": 2})
