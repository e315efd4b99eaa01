"""Every rating here is made up by the test."""

import csv
import json
import shutil
import subprocess

import openpyxl
import pytest
from support import SMALL, chat_rows, run, run_json, shaken_model, write_csv

import hetermpc

CRITERIA = ("relevance", "fluency", "informativeness", "initiative", "thread_relevance", "persona_relevance")
FORMULA = '=HYPERLINK("x", "soup"); はい'


def export(runs, folder, split=None, **options):
    hetermpc.export_ratings(runs, folder, split, max_new_tokens=4, **options)
    with (folder / "for-raters/sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file)), json.loads((folder / "key.json").read_text())["items"]


@pytest.fixture
def criteria(trained, tmp_path):
    """A made-up rater who approves of every real response, and of the model's fluency alone."""
    store = hetermpc.build_graphs([row | {"text": FORMULA} for row in chat_rows(1, longest=6)])
    rows, key = export({"secret-run": trained}, tmp_path, store["train"])
    for row in rows:
        row |= {
            name: "yes" if key[row["item"]]["system"] == "human" or name == "fluency" else "no" for name in CRITERIA
        }
    return rows


def test_sheets_are_blind_shuffled_and_free_of_formulas(criteria, tmp_path):
    shown = "".join(file.read_text() for file in (tmp_path / "for-raters").iterdir())
    assert "secret-run" not in shown
    assert "p0" not in shown
    order = [row["relevance"] for row in criteria]
    assert order not in (sorted(order), sorted(order)[::-1], order[:2] * (len(order) // 2))
    assert f"'{FORMULA}" in {row["response"] for row in criteria}


def test_the_slides_table_and_agreement(criteria, tmp_path):
    spelled = [row | {name: {"yes": "1.0", "no": " N"}[row[name]] for name in CRITERIA} for row in criteria[::-1]]
    spelled[0]["initiative"] = ""
    sheets = [write_csv(tmp_path / "a.csv", criteria), write_csv(tmp_path / "b.csv", spelled, delimiter=";")]
    result = run_json("ratings", "read", *sheets, "--key", tmp_path / "key.json")
    human, model = result["rows"]
    assert (human["utterance_level"], human["conversation_level"], result["unanswered"]) == (3, 2, 1)
    assert (model["system"], model["fluency"], model["utterance_level"]) == ("secret-run", 1, 1)
    assert (model["cohen_kappa"], model["fleiss_kappa"], human["cohen_kappa"]) == (1, 1, None)


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_a_sheet_that_libreoffice_saved_reads_back(criteria, tmp_path):
    def convert(path, target, *options):
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        command = [
            "soffice",
            profile,
            "--headless",
            *options,
            "--convert-to",
            target,
            "--outdir",
            tmp_path / "saved",
            path,
        ]
        subprocess.run(command, check=True, capture_output=True)

    convert(tmp_path / "for-raters/sheet.csv", "xlsx", "--infilter=CSV:44,34,76")
    book = openpyxl.load_workbook(tmp_path / "saved/sheet.xlsx")
    assert {cell.data_type for row in book.active for cell in row if cell.value} == {"s"}
    for cells, row in zip(book.active.iter_rows(min_row=2, min_col=5), criteria, strict=True):
        for cell, name in zip(cells, CRITERIA, strict=True):
            cell.value = int(row[name] == "yes")
    book.save(tmp_path / "filled.xlsx")
    convert(tmp_path / "filled.xlsx", "xlsx")
    convert(tmp_path / "filled.xlsx", "csv:Text - txt - csv (StarCalc):59,34,76")
    expected = hetermpc.read_ratings(write_csv(tmp_path / "a.csv", criteria), tmp_path / "key.json")
    for name in ("filled.xlsx", "filled.csv"):
        assert hetermpc.read_ratings(tmp_path / "saved" / name, tmp_path / "key.json") == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fluency": "maybe"}, "line 2: fluency is 'maybe'. Write yes or no"),
        ({"item": "s0-1"}, "line 2: item 's0-1' is not in"),
    ],
)
def test_bad_answers_are_explained(criteria, tmp_path, change, message):
    sheet = write_csv(tmp_path / "a.csv", [criteria[0] | change, *criteria[1:]])
    assert message in run("ratings", "read", sheet, "--key", tmp_path / "key.json", status=1).stderr


def test_an_export_never_replaces_a_key_and_an_empty_sheet_is_refused(criteria, trained, tmp_path):
    assert "exists" in run("ratings", "export", trained.path, "--out", tmp_path, status=1).stderr
    with pytest.raises(hetermpc.InputError, match="no answers"):
        hetermpc.read_ratings(tmp_path / "for-raters/sheet.csv", tmp_path / "key.json")


def test_ranking_and_choice_are_unshuffled_by_the_key(backbones, conflicts, tmp_path):
    model = shaken_model(backbones["bart"], conflicts, **SMALL, variant="twin")
    comments = {(one.conversation_id, one.response.id): one.reference for one in conflicts["train"].examples()}
    rows, key = export({"twin": model}, tmp_path / "r", conflicts["train"])
    for row in rows:
        item = key[row["item"]]
        texts = {source: row[f"response_{letter}"] for letter, source in zip("abc", item["sources"], strict=True)}
        assert texts["human"] == comments[item["conversation_id"], item["id"]]
        assert texts["distractor"] in {
            text for (post, name), text in comments.items() if post == item["conversation_id"] and name != item["id"]
        }
        ranks = [["human", "twin", "distractor"].index(source) + 1 for source in item["sources"]]
        row |= dict(zip(("rank_a", "rank_b", "rank_c"), ranks, strict=True))
    assert len({tuple(item["sources"]) for item in key.values()}) > 3
    (found,) = hetermpc.read_ratings(write_csv(tmp_path / "a.csv", rows), tmp_path / "r/key.json")["rows"]
    assert [found[name] for name in ("generated_over_distractor", "generated_over_true", "true_over_distractor")] == [
        1,
        0,
        1,
    ]
    with pytest.raises(hetermpc.InputError, match="once each"):
        hetermpc.read_ratings(
            write_csv(tmp_path / "a.csv", [rows[0] | {"rank_a": 1, "rank_b": 1}]), tmp_path / "r/key.json"
        )

    rows, key = export({"twin": model}, tmp_path / "c", conflicts["train"], kind="choice")
    for row in rows:
        sources = key[row["item"]]["sources"]
        row |= {"more_fluent": "ab"[sources.index("twin")], "more_relevant": "AB"[sources.index("human")]}
    (found,) = hetermpc.read_ratings(write_csv(tmp_path / "b.csv", rows), tmp_path / "c/key.json")["rows"]
    assert (found["more_fluent"], found["more_relevant"]) == (1, 0)


@pytest.mark.parametrize("kind", ["ranking", "choice"])
def test_no_real_response_stands_anywhere_else_on_the_sheet(trained, tmp_path, kind):
    numbered = [row | {"text": f"<message {number}>"} for number, row in enumerate(chat_rows(40, longest=14))]
    split = hetermpc.build_graphs(numbered, keep_names=True)["train"]
    rows, key = export({"first": trained, "second": trained}, tmp_path, split, kind=kind)
    sheet = "\n".join(cell for row in rows for cell in row.values())
    for row in rows:
        for letter, source in zip("abc", key[row["item"]]["sources"], strict=False):
            assert source in ("first", "second") or sheet.count(row[f"response_{letter}"]) == 1
    systems = [item["system"] for item in key.values()]
    assert 10 < systems.count("second") <= systems.count("first") <= systems.count("second") + 1


def test_the_table_replaces_no_sheet_and_only_an_earlier_table(criteria, tmp_path):
    sheet, other = write_csv(tmp_path / "r.csv", criteria), write_csv(tmp_path / "other.csv", criteria)
    content = sheet.read_bytes()
    command = ["ratings", "read", sheet, "--key", tmp_path / "key.json", "--out"]
    assert "is an input" in run(*command, sheet, status=1).stderr
    assert "another kind" in run(*command, other, status=1).stderr
    assert sheet.read_bytes() == other.read_bytes() == content
    for name in ("table.csv", "table.csv", "table.md", "table.md"):
        run(*command, tmp_path / name)
