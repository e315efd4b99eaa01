"""The raters' page, driven in headless Chromium. Every rating here is made up by the test."""

import pytest
from playwright.sync_api import expect

import hetermpc
from hetermpc.data_loaders.io.writing import write_manifest
from hetermpc.eval.rating_results import KEY_VERSION
from hetermpc.eval.rating_sheets import QUESTIONS, Case, make_sheet
from hetermpc.reports.pages import render

HOSTILE = "</script><img src=x onerror=\"document.title='ran'\"> {{ 1 + 1 }}"


def opened(page, folder, kind="choice"):
    """A sheet of two items."""
    count = 1 if kind == "criteria" else 2
    cases = [Case("c", f"m{n}", HOSTILE, HOSTILE, HOSTILE, "soup", {"run": "rain"}) for n in range(count)]
    sheet = make_sheet(kind, cases)
    (folder / "sheet.html").write_text(render("ratings", sheet=sheet, questions=QUESTIONS[kind]))
    write_manifest(folder / "key.json", KEY_VERSION, sheet.key)
    page.goto((folder / "sheet.html").as_uri())
    return page


def another_tab(page):
    tab = page.context.new_page()
    tab.goto(page.url)
    return tab


def answer(page, item, choices):
    for question, choice in zip(page.locator("article").nth(item).locator(".question").all(), choices, strict=False):
        question.locator("input").nth(choice).check()


def sign(page, name):
    page.locator("#rater").fill(name)
    page.locator("#rater").press("Enter")


def saved(page, path):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save answers").click()
    download.value.save_as(path)
    return path


@pytest.mark.parametrize(("kind", "choices"), [("criteria", [0] * 6), ("ranking", [0, 1, 2]), ("choice", [0, 0])])
def test_a_rater_fills_in_the_page_over_two_sittings(page, tmp_path, kind, choices):
    # Chromium at times gives a local file a localStorage that forgets everything. Here it always does.
    page.context.add_init_script("localStorage.clear()")
    opened(page, tmp_path, kind)
    assert HOSTILE in page.locator(".card .text").all_text_contents()
    answer(page, 0, choices)
    sign(page, '=Zoë, "A"')
    page.reload()
    expect(page.locator("#progress")).to_have_text("1 of 2 done")
    expect(page.locator("#rater")).to_have_value('=Zoë, "A"')

    later = another_tab(page)
    later.locator("#earlier").select_option('=Zoë, "A"')
    page.close()
    answer(later, 1, choices)
    sheet = saved(later, tmp_path / "answers.csv")
    assert hetermpc.read_ratings(sheet, tmp_path / "key.json")["unanswered"] == 0
    assert "\"'=Zoë" in sheet.read_text(encoding="utf-8")
    assert later.title() == "Rate responses"


def test_two_raters_on_one_browser_keep_their_own_answers(page, tmp_path):
    sign(opened(page, tmp_path), "first")
    answer(page, 0, [0, 1])
    first = saved(page, tmp_path / "first.csv")
    assert another_tab(page).locator("main :checked").count() == 0
    sign(page, "second")
    expect(page.locator("main :checked")).to_have_count(0)
    answer(page, 0, [1, 0])
    second = saved(page, tmp_path / "second.csv")
    assert hetermpc.read_ratings([first, second], tmp_path / "key.json")["rows"][0]["cohen_kappa"] == -1
    sign(page, "First")
    again = saved(page, tmp_path / "again.csv")
    assert again.read_bytes() == first.read_bytes()
    with pytest.raises(hetermpc.InputError, match="both by 'first'"):
        hetermpc.read_ratings([first, again], tmp_path / "key.json")


def test_two_tabs_of_one_rater_add_up(page, tmp_path):
    other = another_tab(opened(page, tmp_path))
    for item, tab in enumerate([page, other]):
        sign(tab, "first")
        answer(tab, item, [0, 1])
    expect(other.locator("#progress")).to_have_text("2 of 2 done")
    assert hetermpc.read_ratings(saved(page, tmp_path / "a.csv"), tmp_path / "key.json")["unanswered"] == 0


def test_an_incomplete_ranking_is_asked_about_and_saved_as_it_is(page, tmp_path):
    answer(opened(page, tmp_path, "ranking"), 0, [0, 2])
    answer(page, 1, [0, 0])  # giving rank 1 again takes it from the first
    questions = []
    page.on("dialog", lambda dialog: questions.append(dialog.message) or dialog.accept())
    sheet = saved(page, tmp_path / "a.csv")
    assert questions == ["These rankings are incomplete: 1, 2. Save them as they are?"]
    assert [line.split(",")[1:4] for line in sheet.read_text().splitlines()[1:]] == [["1", "3", ""], ["", "1", ""]]
    assert hetermpc.read_ratings(sheet, tmp_path / "key.json")["unanswered"] == 3  # two ranks settle the third


def test_a_browser_without_a_database_says_so_and_still_saves(page, tmp_path):
    page.add_init_script("indexedDB.open = () => { throw new Error('refused') }")
    answer(opened(page, tmp_path), 0, [0, 1])
    expect(page.get_by_role("alert")).to_be_visible()
    assert hetermpc.read_ratings(saved(page, tmp_path / "a.csv"), tmp_path / "key.json")["unanswered"] == 2
