"""DiscordChatExporter's files. All samples are model-written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import said, write_csv, write_json

import hetermpc
from hetermpc.data_loaders.readers.discord import read_discord
from hetermpc.data_loaders.reading import Reading

ODILE, TAMSIN = {"id": "11", "name": "odile"}, {"id": "12", "name": "tamsin"}


def export(path, *turns, first=101, **channel):
    messages = [
        {"id": str(n), "timestamp": f"2024-03-05T10:{n - 100:02}:00+00:00", "author": author, "content": text}
        for n, (author, text) in enumerate(turns, first)
    ]
    return write_json(path, {"channel": {"id": "50", "name": "garden"} | channel, "messages": messages})


def table(path, *turns, first=1, date="2024-03-05T10:{:02}:00.0000000+00:00"):
    rows = [
        {"AuthorID": author["id"], "Author": author["name"], "Date": date.format(n), "Content": text, "Reactions": ""}
        for n, (author, text) in enumerate(turns, first)
    ]
    return write_csv(path, rows)


def read(*files):
    reading = Reading()
    return [message for conversation in read_discord(files, reading) for message in conversation.messages], reading


def test_a_thread_answers_the_message_that_it_was_started_from(tmp_path):
    export(tmp_path / "garden.json", (ODILE, "Frost?"), (TAMSIN, "Lunch"))
    thread = {"id": "101", "name": "frost", "type": "GuildPublicThread"}
    export(tmp_path / "frost.json", (TAMSIN, "Cover them"), (ODILE, "I will"), first=103, **thread)
    links = [row[:2] for row in said(hetermpc.build_graphs(tmp_path))]
    assert links == [("101", None), ("102", "101"), ("103", "101"), ("104", "103")]


def test_a_webhook_with_several_names_is_people_and_one_with_one_is_an_app(tmp_path):
    def hook(number, name, discriminator="0000"):
        return {"id": number, "name": name, "isBot": True, "discriminator": discriminator}, "hello"

    path = export(tmp_path / "a.json", hook("9", "ruben"), hook("9", "wen"), hook("8", "CI"), hook("7", "Dice", "1234"))
    messages, reading = read(path)
    assert [message.speaker for message in messages] == ["ruben", "wen", "CI", "Dice"]
    assert reading.apps == {"CI", "Dice"}
    store = hetermpc.build_graphs(path, keep_bots=True, exclude_speakers=["wen"])
    assert [row[2] for row in said(store)] == ["ruben", "CI", "Dice"]


def test_overlapping_exports_of_a_renamed_channel_merge(tmp_path):
    export(tmp_path / "1.json", (ODILE, "one"), (TAMSIN, "two"))
    export(tmp_path / "2.json", (TAMSIN, "two"), (ODILE, "<:leek:77> <#50> <@12>"), first=102, name="plot")
    store = hetermpc.build_graphs(tmp_path)
    assert said(store)[1:] == [("102", "101", "tamsin", "two"), ("103", "102", "odile", ":leek: #garden @user")]
    assert store.summary["skipped"] == {"repeated record": 1}


@pytest.mark.parametrize("date", ["2024-03-05T10:{:02}:00.0000000+00:00", "05-Mar-24 10:{:02} AM"])
def test_a_table_has_row_numbers_times_mentions_and_system_lines(tmp_path, date):
    ruben = {"id": "13", "name": "ruben#0420"}
    turns = [(ODILE, "Hose?"), (TAMSIN, "Pinned a message."), (TAMSIN, "Lunch"), (ruben, "Try the shed @odile.")]
    store = hetermpc.build_graphs(table(tmp_path / "Allotments - Text - garden [50].csv", *turns, date=date))
    assert said(store)[1:] == [("3", "1", "tamsin", "Lunch"), ("4", "1", "ruben", "Try the shed @user.")]
    assert store.messages["timestamp"][0].as_py() == 1709632860
    assert store.messages["conversation_id"][0].as_py() == "garden:1"


def test_a_table_adds_only_what_the_channels_json_lacks(tmp_path):
    export(tmp_path / "garden [50].json", (ODILE, "one"), (TAMSIN, "two"))
    table(tmp_path / "garden [50].csv", (TAMSIN, "two"), (ODILE, "three"), first=2)
    assert hetermpc.build_graphs(tmp_path).messages["text"].to_pylist() == ["one", "two", "three"]


@given(st.lists(st.text('ab,;"\n é', min_size=1).map("x{}x".format), min_size=2, max_size=8), st.data())
def test_a_table_gives_its_texts_once_however_it_is_cut_into_parts(tmp_path_factory, texts, data):
    folder, turns = tmp_path_factory.mktemp("discord"), [((ODILE, TAMSIN)[n % 2], t) for n, t in enumerate(texts)]
    end = data.draw(st.integers(1, len(turns)))
    start = data.draw(st.integers(0, min(end, len(turns) - 1)))
    parts = (
        table(folder / "a [5].csv", *turns[:end]),
        table(folder / "a [5] [part 2].csv", *turns[start:], first=start + 1),
    )
    messages, _ = read(*parts)
    assert [(message.speaker, message.text) for message in messages] == [(who["name"], text) for who, text in turns]
