import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import chat_rows, load_corpus, thread, write_csv

import hetermpc
from hetermpc.data_loaders.io.times import parse_time

HEADER = "conversation_id,id,reply_to,speaker,text\n"
CLEAN = HEADER + 'c,007,,NA,"Tea, anyone?"\nc,2,007,zoë,はい\n'


def fingerprint(tmp_path, content, name="chat.csv"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return hetermpc.build_graphs(tmp_path / name).fingerprint


def test_every_container_gives_the_same_store(tmp_path):
    rows = chat_rows()
    pd.DataFrame(rows).to_parquet(tmp_path / "chat.parquet")
    (tmp_path / "chat.jsonl").write_text("\n".join(json.dumps({k: v for k, v in row.items() if v}) for row in rows))
    sources = [
        rows,
        write_csv(tmp_path / "chat.csv", rows),
        write_csv(tmp_path / "chat.tsv", rows, delimiter="\t"),
        pd.read_csv(tmp_path / "chat.csv"),
        tmp_path / "chat.parquet",
        str(tmp_path / "chat.jsonl"),
        [write_csv(tmp_path / "first.csv", rows[:5]), write_csv(tmp_path / "rest.csv", rows[5:])],
    ]
    assert len({hetermpc.build_graphs(source).fingerprint for source in sources}) == 1


def test_ids_and_names_are_text(tmp_path):
    (tmp_path / "chat.csv").write_text(CLEAN, encoding="utf-8")
    first, second = load_corpus(tmp_path / "chat.csv").conversations[0].messages
    assert (first.id, first.speaker, second.reply_to, second.addressee) == ("007", "NA", "007", "NA")


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace("Tea;", "Tea,"),
        CLEAN.replace(HEADER, "Conversation ID, ID ,Reply-To,SPEAKER,Text\n"),
        "Our chat, exported\n\n" + CLEAN.replace("\nc,2", "\n,,,,\n\nc,2") + "\n\n",
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\nc,2", "\n" + HEADER + "c,2"),
        HEADER + 'c,2,007,zoë,はい\nc,007,-1,NA,"Tea, anyone?"\n',
        CLEAN.replace("ë", "e\u0308").replace("Tea, ", "Tea,\xa0"),
        CLEAN.replace("\n", ",NA,NA\n").replace("text,NA,NA", "text,persona,timestamp").replace("007,,", "007,NA,"),
    ],
    ids=["bom", "cr", "semicolons", "headers", "title", "empty columns", "joined", "newest first", "nfd", "r"],
)
def test_saved_forms_equal_the_clean_file(tmp_path, content):
    assert fingerprint(tmp_path, content) == fingerprint(tmp_path, CLEAN)


def test_numeric_ids_survive_pandas(tmp_path):
    frame = pd.DataFrame(thread((1, None, 10, "hi"), (2, 1, 11, "hello")))
    frame.to_csv(tmp_path / "chat.csv")  # an index column, and reply_to as 1.0
    assert hetermpc.build_graphs(tmp_path / "chat.csv").fingerprint == hetermpc.build_graphs(frame).fingerprint


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("chat.csv", "", "the file is empty"),
        ("chat.csv", HEADER, "no message replies"),
        ("chat.csv", "id,who,text\n1,a,b\n", "line 1: no column speaker"),
        ("chat.csv", "conversation_id,id,speaker,text,Answers\nc,1,a,b,\n", "--column reply_to=answers"),
        ("chat.csv", CLEAN.encode("utf-16"), "not UTF-8"),
        ("chat.csv", CLEAN + "c,3,2,a,one, two\n", "line 4: more cells"),
        ("chat.csv", CLEAN + 'c,3,2,a,"cut sho', "line 4: unexpected end"),
        ("chat.csv", CLEAN + "c,3", "line 4: 2 of 5 cells"),
        ("chat.csv", CLEAN + "c,,2,a,b\n", "line 4: id is empty"),
        ("chat.csv", CLEAN + "c,2,007,a,b\n", "line 4: .* already has a message '2'"),
        ("chat.csv", CLEAN + "c,3,2,a," + "x" * 100_001, "line 4: the text is over"),
        ("chat.csv", CLEAN + "c,3,2,a," + "x" * 200_000, "line 4: .*over"),
        ("chat.jsonl", '{"id": 1,', "line 1: invalid JSON"),
        ("chat.parquet", "PAR1", "not a whole Parquet"),
        ("chat.pkl", "", "never opened"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_bad_files_are_explained(tmp_path, name, content, message):
    with pytest.raises(hetermpc.InputError, match=f"{name}.*{message}"):
        fingerprint(tmp_path, content, name)


@pytest.mark.parametrize(
    "text",
    ["1708000200", "1708000200000", "2024-02-15T13:30:00+01:00", "15/02/2024 12:30", "Feb 15, 2024 12:30 PM"],
)
def test_spellings_of_a_time_agree(text):
    assert parse_time(text, "here") == 1708000200


@pytest.mark.parametrize(("text", "message"), [("01/02/2024", "day first or month first"), ("soon", "not a time")])
def test_unclear_times_are_refused(text, message):
    with pytest.raises(hetermpc.InputError, match=f"here: .*{message}"):
        parse_time(text, "here")


texts = st.text(st.characters(codec="utf-8", exclude_characters="\r\0"), min_size=1).map(str.strip).filter(bool)


@given(st.lists(texts, min_size=2, max_size=5), st.sampled_from(",;\t"))
def test_any_text_survives_a_table(tmp_path_factory, said, delimiter):
    rows = thread(*((f"m{n}", "m0" if n else "", "a", text) for n, text in enumerate(said)))
    path = write_csv(tmp_path_factory.mktemp("table") / "chat.csv", rows, delimiter=delimiter)
    assert [message.text for message in load_corpus(path).conversations[0].messages] == said
