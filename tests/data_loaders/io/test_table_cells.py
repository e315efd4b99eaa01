"""Cells as spreadsheets and databases really write them."""

import csv
import zipfile
from datetime import UTC, datetime

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import said, thread, write_csv

import hetermpc
from hetermpc.data_loaders.io.archives import files_under
from hetermpc.data_loaders.io.sheets import as_csv
from hetermpc.data_loaders.io.times import parse_time, parse_times
from hetermpc.data_loaders.readers.plain import read_thread
from hetermpc.data_loaders.reading import Reading

PAIR = thread(("1", "", "a", "café?"), ("2", "1", "b", "yes"))


def column(source, name="text", **settings):
    return hetermpc.build_graphs(source, **settings).messages[name].to_pylist()


@pytest.mark.parametrize(
    "text",
    [
        "20240201180000",
        "202402011800",
        "2024-02-01 10:00:00 PST",
        "2024-02-01 19:00 CET",
        "Thu Feb 01 2024 19:00:00 GMT+0100 (Central European Standard Time)",
        "1 Feb 2024 19:00 GMT+1",
        "2024-02-01 23:30 UTC+05:30",
        "2024-02-01 19:00:00 Europe/Berlin",
        "2024-02-01T19:00:00+01:00[Europe/Berlin]",
    ],
)
def test_compact_dates_and_zones(text):
    assert parse_time(text, "here") == datetime(2024, 2, 1, 18, tzinfo=UTC).timestamp()


def test_a_zone_of_several_places_is_refused():
    with pytest.raises(hetermpc.InputError, match=r"here: .*\(IST\).*\+05:30"):
        parse_time("2024-02-01 10:00 IST", "here")


def test_a_count_that_passes_a_compact_date_stays_a_count():
    assert parse_times([("20240201", ""), ("20240299", "")]) == [20240201, 20240299]
    assert parse_times([("20240201", ""), ("20240202", "")]) == [1706745600, 1706832000]


@pytest.mark.parametrize(
    ("cells", "settings", "expected"),
    [
        ({"Date": "2024-02-01 18:00"}, {}, 1706810400),
        ({"date": "01/02/2024", "time": "6:00 PM"}, {"date_order": "day-first"}, 1706810400),
        ({"date": datetime(2024, 2, 1), "time": "18:00:00"}, {}, 1706810400),
        ({"time": "2024-02-01T18:00Z"}, {}, 1706810400),
        ({"time": "00:01:23"}, {}, None),
    ],
)
def test_other_columns_of_times(cells, settings, expected):
    assert column([row | cells for row in PAIR], "timestamp", **settings) == [expected] * 2


def test_newest_first_also_turns_the_messages_of_one_minute():
    minutes = {"third": 1, "second": 0, "first": 0}
    rows = [{"speaker": text, "text": text, "date": f"2024-02-01 10:0{minute}"} for text, minute in minutes.items()]
    assert column(rows, keep_names=True) == ["first", "second", "third"]


@pytest.mark.parametrize(
    "texts", [['"Leeks" are best', "no"], ['"Leeks are best', "how long?", 'about 12"'], ["he said", '"no"']]
)
def test_a_quote_is_text_in_a_tsv_without_quoting(tmp_path, texts):
    (tmp_path / "chat.tsv").write_text("speaker\ttext\n" + "".join(f"a\t{text}\n" for text in texts))
    assert column(tmp_path / "chat.tsv") == texts


@given(
    st.lists(st.text('a",\n ', min_size=1).map(str.strip).filter(bool), min_size=2, max_size=4),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_a_tsv_with_quoting_is_still_unquoted(tmp_path_factory, texts, quoting):
    rows = [{"speaker": "x", "text": text} for text in texts]
    path = write_csv(tmp_path_factory.mktemp("tsv") / "chat.tsv", rows, delimiter="\t", quoting=quoting)
    assert column(path) == texts


def test_a_workbooks_escapes_errors_and_text_that_looks_like_a_formula(tmp_path):
    book = openpyxl.Workbook()
    for text in ("text", "one_x000D_\ntwo", "#NAME?", "=) thanks", "_xD83D__xDE42_"):
        book.active.append(["speaker", text])
    book.save(tmp_path / "chat.xlsx")
    assert column(tmp_path / "chat.xlsx") == ["one\ntwo", "=) thanks", "🙂"]


def test_binary_text_in_parquet_is_decoded_and_a_picture_beside_it_is_ignored(tmp_path):
    rows = [row | {"text": row["text"].encode(), "avatar": b"\xff"} for row in PAIR]
    pd.DataFrame(rows).to_parquet(tmp_path / "chat.parquet")
    assert column(tmp_path / "chat.parquet") == ["café?", "yes"]


@pytest.mark.parametrize("name", ["conversation_id", "reply_to", "speaker"])
@pytest.mark.parametrize("value", ["1.23457E+17", "1.2023456789012347e+18", 1.2023456789012347e18])
def test_any_rounded_id_is_refused(name, value):
    with pytest.raises(hetermpc.InputError, match=f"row 2: {name} is 1.2.*rounded"):
        hetermpc.build_graphs([PAIR[0], PAIR[1] | {name: value}])


def test_rs_short_spelling_of_a_round_number_is_exact():
    rows = thread(("100000", "", "a", "tea?"), ("100001", "1e+05", "b", "yes"))
    assert said(hetermpc.build_graphs(rows))[1][1] == "100000"


def test_text_in_parts_and_a_person_as_an_object_are_read():
    reply = {"text": ["Try ", {"type": "bold", "text": "this"}, "."], "speaker": {"id": 7, "name": "ruben"}}
    assert said(hetermpc.build_graphs([PAIR[0], PAIR[1] | reply]))[1] == ("2", "1", "ruben", "Try this.")


@pytest.mark.parametrize("name", ["conversation_id", "id", "speaker", "text", "persona", "timestamp"])
@pytest.mark.parametrize("value", [[1, 2], {"a": 1}])
def test_any_other_list_or_object_is_refused(name, value):
    with pytest.raises(hetermpc.InputError, match=r"row 2: .* is a list or an object"):
        hetermpc.build_graphs([PAIR[0], PAIR[1] | {name: value}])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_an_encoding_is_named_and_never_guessed(tmp_path, encoding):
    path = write_csv(tmp_path / "chat.csv", PAIR)
    path.write_text(path.read_text("utf-8"), encoding)
    assert column(path, encoding=encoding) == ["café?", "yes"]
    with pytest.raises(hetermpc.InputError, match=f"chat.csv: not UTF-8 text.*--encoding {encoding}"):
        hetermpc.build_graphs(path)


@pytest.mark.parametrize("encoding", ["klingon", "hex"])
def test_what_is_no_text_encoding_is_refused(encoding):
    with pytest.raises(hetermpc.InputError, match="Unknown encoding"):
        hetermpc.build_graphs(PAIR, encoding=encoding)


def test_a_zip_that_does_not_say_its_names_are_utf_8(tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("xxx/a.csv", "content")
    (tmp_path / "export.zip").write_bytes((tmp_path / "export.zip").read_bytes().replace(b"xxx", "雑".encode()))
    assert files_under(tmp_path / "export.zip")["雑", "a.csv"].read_text("utf-8") == "content"


def test_a_typed_conversation_gets_the_links_of_a_corpus():
    turns = [("Odile", "Who has the hose?"), ("Ruben", "Not me."), ("Tamsin", "Odile: I do.")]
    rows = [{"speaker": speaker, "text": text} for speaker, text in turns]
    (typed,) = read_thread(rows, Reading())
    in_corpus = said(hetermpc.build_graphs([row | {"conversation_id": "c"} for row in rows]))
    assert [message.reply_to for message in typed.messages] == [row[1] for row in in_corpus] == [None, "m1", "m1"]


def test_generated_rows_are_context_and_neither_examples_nor_history(tmp_path):
    turns = [("a", "what shall we sow now?", False), ("b", "@user a model wrote this", True), ("a", "thanks", False)]
    rows = [
        {"conversation_id": "early", "speaker": speaker, "text": text, "generated": generated, "timestamp": 1.7e9 + n}
        for n, (speaker, text, generated) in enumerate(turns)
    ]
    rows += [rows[0] | {"conversation_id": "late", "speaker": speaker, "timestamp": 1.8e9} for speaker in "cb"]
    rows.append(rows[-1] | {"conversation_id": "early", "text": "a person wrote this one", "timestamp": 1.75e9})
    (tmp_path / "chat.csv").write_text(as_csv([*rows[0], "split"], [row | {"split": "train"} for row in rows]))
    examples = hetermpc.build_graphs(tmp_path / "chat.csv", keep_names=True)["train"].examples(history=5)
    assert [example.reference for example in examples[:2]] == ["thanks", "a person wrote this one"]
    assert examples[0].context[1].text == "@user a model wrote this"
    assert examples[2].history == ("a person wrote this one",)
