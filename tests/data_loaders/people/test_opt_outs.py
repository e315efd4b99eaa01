"""Nothing remains of those who opt out. All text is model-written."""

import logging

import pytest
from support import said, thread

import hetermpc

SECRET = "I was off sick with measles all week"
CHAT = thread(
    ("a", "", "priya", "Who was away?"),
    ("b", "a", "Smith, John", SECRET),
    ("c", "a", "John", "Not me."),
    ("d", "c", "zed9", "Nor me."),
)


def speakers_of(store):
    return [speaker for _, _, speaker, _ in said(store)]


def stored_bytes(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file()).lower()


@pytest.mark.parametrize(
    "listing", ['speaker\n"Smith, John"\n', "Smith, John\n", "john smith\n", 'name,date\n"Smith, John",today\n']
)
def test_a_name_with_a_comma_is_one_name(tmp_path, listing):
    (tmp_path / "out.csv").write_text(listing)
    assert speakers_of(hetermpc.build_graphs(CHAT, exclude_speakers=tmp_path / "out.csv")) == ["priya", "John", "zed9"]


def test_typed_names_are_divided_only_if_the_whole_is_nobody():
    assert speakers_of(hetermpc.build_graphs(CHAT, exclude_speakers="Smith, John")) == ["priya", "John", "zed9"]
    assert speakers_of(hetermpc.build_graphs(CHAT, exclude_speakers="zed9,John")) == ["priya", "Smith, John"]


def test_entries_that_match_nobody_are_named_but_not_stored(tmp_path, caplog):
    (tmp_path / "out.txt").write_text("zed9\nQuillon Abara\n")
    with caplog.at_level(logging.WARNING, "hetermpc"):
        hetermpc.build_graphs(CHAT, tmp_path / "graphs", exclude_speakers=tmp_path / "out.txt")
    assert "not in the input: Quillon Abara." in caplog.text
    assert b"quillon" not in stored_bytes(tmp_path / "graphs")


@pytest.mark.parametrize("keep_names", [False, True])
def test_their_name_goes_in_every_form_and_place(tmp_path, keep_names):
    rows = thread(
        ("a", "", "Will Okonkwo", "hello"),
        ("b", "a", "priya", "I told Will, see https://example.org/okonkwo"),
        ("c", "b", "", "ok"),
        conversation="dm-okonkwo",
    )
    store = hetermpc.build_graphs(rows, tmp_path, exclude_speakers="will okonkwo", keep_names=keep_names)
    assert said(store)[0][-1] == "I told @user, see https://example.org/@user"
    assert b"okonkwo" not in stored_bytes(tmp_path)


@pytest.mark.parametrize(
    "quotation", [f"> {SECRET}\n", f"&gt; {SECRET}\n", ">off sick with measles\n", "> measles\n", f'"{SECRET}" ']
)
def test_a_siblings_quotation_goes_and_other_quotations_stay(quotation):
    rows = CHAT + thread(("e", "a", "zed9", f"{quotation}Oh dear.\n> Who was away?"))
    assert said(hetermpc.build_graphs(rows, exclude_speakers="John Smith"))[-1][-1] == "Oh dear.\n> Who was away?"


def test_their_words_go_from_other_conversations_and_histories(tmp_path):
    rows = thread(("a", "", "zed9", f"> {SECRET}\nSad news."), ("b", "a", "priya", "Yes."), conversation="b") + CHAT
    histories = [{"author": "zed9", "body": "&gt; My measles are back\nI keep bees.", "link_title": SECRET}]
    options = {"histories": histories, "exclude_speakers": "John Smith"}
    store = hetermpc.build_graphs(rows, tmp_path / "comments", auxiliary="comments", **options)
    hetermpc.build_graphs(rows, tmp_path / "pairs", auxiliary="pairs", **options)
    assert list(store.disclosures("zed9", "train", 9)) == ["I keep bees."]
    assert b"measles" not in stored_bytes(tmp_path)


def test_someone_may_opt_out_by_their_address_in_the_speakers_file():
    speakers = [{"speaker": "zed9", "email": "z@example.org"}, {"speaker": "priya", "email": "p@example.org"}]
    store = hetermpc.build_graphs(CHAT, speakers=speakers, exclude_speakers="Z@example.org")
    assert "zed9" not in speakers_of(store)
