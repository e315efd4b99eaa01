"""Tables as spreadsheets and people save them."""

from datetime import datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import run_json, said, thread, write_csv

import hetermpc
from hetermpc.data_loaders.io.sheets import as_csv, guarded, unguarded

HEADER = ["conversation_id", "id", "reply_to", "speaker", "text", "timestamp"]
ROWS = [["c", 1, None, "NA", "чай?", datetime(2024, 2, 1, 9)], ["c", 2, 1, "zoë", "はい", datetime(2024, 2, 15, 9, 30)]]


def as_dicts(rows, header=HEADER):
    return [dict(zip(header, row, strict=True)) for row in rows]


def fingerprint(source, **options):
    return hetermpc.build_graphs(source, **options).fingerprint


def test_a_workbook_with_a_title_gaps_and_a_sheet_of_notes(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this export"])
    sheet = book.create_sheet("Chat")
    for row in (["Our chat"], [], [name.replace("_", " ").title() for name in HEADER], ROWS[0], [], ROWS[1]):
        sheet.append(row)
    book.save(tmp_path / "chat.xlsx")
    assert fingerprint(tmp_path / "chat.xlsx") == fingerprint(as_dicts(ROWS))
    sheet.append(["c", None, 1, "x", "no id"])
    book.save(tmp_path / "chat.xlsx")
    with pytest.raises(hetermpc.InputError, match=r"chat\.xlsx, sheet Chat, row 7: id is empty"):
        fingerprint(tmp_path / "chat.xlsx")


@pytest.mark.parametrize(
    "times",
    [
        ("01/02/2024 09:00", "15/02/2024 09:30"),
        ("2/1/24 9:00 AM", "2/15/24 9:30 AM"),
        ("01.02.2024 09:00", "15.02.2024 09:30"),
        ("1 Feb 2024 09:00", "Thu, 15 Feb 2024 10:30:00 +0100"),
        ("45323.375", "45337,3958333"),
    ],
)
def test_a_column_of_dates_in_any_spelling(times):
    rows = [[*row[:-1], time] for row, time in zip(ROWS, times, strict=True)]
    assert fingerprint(as_dicts(rows)) == fingerprint(as_dicts(ROWS))


def test_dates_that_stay_ambiguous_are_refused():
    with pytest.raises(hetermpc.InputError, match=r"row 1: .*day first or month first"):
        fingerprint(as_dicts([[*row[:-1], "01/02/2024"] for row in ROWS]))


@pytest.mark.parametrize(
    ("ids", "parent", "kept"),
    [(("12.0", "13.0"), "12", "12"), (("007", "008"), "7", "007"), (("1", "2"), "\uff11", "1")],
)
def test_ids_that_a_spreadsheet_rewrote_still_meet(ids, parent, kept):
    assert said(hetermpc.build_graphs(thread((ids[0], "", "x", "hi"), (ids[1], parent, "y", "yes"))))[1][1] == kept


def test_own_column_names(tmp_path):
    theirs = ["Room", "No", "Antwort auf", "Wer", "text", "Zeit"]
    path = write_csv(tmp_path / "chat.csv", as_dicts(ROWS, theirs))
    options = [part for pair in zip(HEADER, theirs, strict=True) for part in ("--column", "=".join(pair))]
    run_json("build-graphs", path, *options, "--out", tmp_path / "out")
    assert hetermpc.load_graphs(tmp_path / "out").fingerprint == fingerprint(as_dicts(ROWS))
    mapping = dict(zip(HEADER, theirs, strict=True))
    for wrong, message in (({"reply_to": "Antwrot"}, "no column antwrot"), ({"Wer": "speaker"}, "OURS=YOURS")):
        with pytest.raises(hetermpc.InputError, match=message):
            fingerprint(path, column=mapping | wrong)
    with pytest.raises(hetermpc.InputError, match="no column zeti"):
        fingerprint(as_dicts(ROWS), column={"timestamp": "Zeti"})


def test_usual_column_names_need_no_option():
    usual = ["thread_id", "message_id", "parent_id", "author", "body", "timestamp"]
    assert fingerprint(as_dicts(ROWS, usual)) == fingerprint(as_dicts(ROWS))


def test_files_named_for_a_split_are_honoured(tmp_path):
    for name in ("train", "test"):
        write_csv(tmp_path / f"{name}.csv", thread(("a", "", "x", name), ("b", "a", "y", "yes"), conversation=name))
    assert hetermpc.build_graphs(tmp_path)["test"].column("conversation_id") == ["test"]


@given(st.text("=+-@'\t 07.a"))
def test_guarded_text_is_no_formula_and_comes_back(text):
    assert not guarded(text).lstrip().startswith(("=", "+", "-", "@"))
    assert unguarded(guarded(text)) == text


def test_numbers_stay_numbers_in_a_written_table():
    assert as_csv(["a", "b"], [{"a": -1.5, "b": "-1.5"}]).splitlines()[1] == '-1.5,"\'-1.5"'


def test_ids_that_a_spreadsheet_rounded_are_refused():
    with pytest.raises(hetermpc.InputError, match=r"row 1: id is 1\.2E\+17, a number that a spreadsheet has rounded"):
        fingerprint(thread(("1.2E+17", "", "x", "hi")))


def test_what_a_table_says_does_not_change_its_format(tmp_path):
    rows = thread(("a", "", "x", "see\n[10:00] <bo> a pasted log\nabove"), ("b", "a", "y", "data"))
    assert fingerprint(write_csv(tmp_path / "chat.csv", rows)) == fingerprint(rows)
