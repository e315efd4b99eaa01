import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import conflict_tables, records_read, run_json, said, thread, write_csv

import hetermpc
from hetermpc.data_loaders.people.names import Names

PEOPLE = ["Ilse Varga", "|zed_", "Will", "mark", "try", "7", "B", "田中", "nit-wit", "Priya"]
CHAT = thread(
    ("a", "", "ilse", "Has Wen_42 seen u/stranger?"),
    ("b", "a", "Wen_42", "ilse: my secret recipe"),
    ("c", "b", "tomasz", "> my secret recipe\nthanks @wen_42"),
    ("d", "c", "ilse", "agreed, Tomasz"),
    conversation="dm-ilse-wen_42",
    persona="I often cook with ilse at home",
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ilse Varga: hello", "hello"),
        ("ilse, zed: hello", "hello"),
        ("ask ILSE or Varga's boss", "ask @user or @user's boss"),
        ("thanks |zed_ and nit-wit!", "thanks @user and @user!"),
        ("I will tell Will", "I will tell @user"),
        ("thanks mark", "thanks @user"),
        ("try: try again, @try", "try again, @user"),
        ("7: take 7 or plan B", "7: take 7 or plan B"),
        ("田中さん、こんにちは", "@userさん、こんにちは"),
        ("ask priya or /u/some_one", "ask @user or @user"),
        ("a zedonk in menu/bar", "a zedonk in menu/bar"),
        ("ilse:", "@user:"),
    ],
)
def test_names_go_and_words_stay(text, expected):
    assert Names(dict.fromkeys(PEOPLE, ())).remove(text, PEOPLE[:-1]) == expected


@given(st.lists(st.sampled_from(["qx_9", "QX_9", "@qx_9", "hi", ": ", ", ", " ", "\n", "(", "İ"]), max_size=8))
def test_no_whole_name_survives_in_any_text(parts):
    text = " ".join(parts)
    assert "qx_9" not in Names({"qx_9": ()}).remove(text).lower()


def test_a_nick_that_everyone_uses_as_a_word_stays_a_word():
    rows = [
        row | {"split": "train"}
        for n in range(30)
        for row in thread(("a", "", f"x{n}y", "my ubuntu is slow"), ("b", "a", "q1q", "yes"), conversation=f"c{n}")
    ]
    rows += thread(("a", "", "ubuntu", "hello"), ("b", "a", "q1q", "ubuntu: reinstall ubuntu"), split="train")
    texts = {text for *_, text in said(hetermpc.build_graphs(rows))}
    assert texts == {"my ubuntu is slow", "yes", "hello", "reinstall ubuntu"}


def test_no_name_is_in_a_text_unless_asked_for():
    speakers = [{"speaker": "ilse", "disclosures": ["I know Tomasz well."]}]
    store = hetermpc.build_graphs(CHAT, speakers=speakers)
    texts = [
        *store.messages["text"].to_pylist(),
        *store.messages["persona"].to_pylist(),
        *store.disclosures("ilse", "train", 9),
    ]
    assert not [text for text in texts for name in ("ilse", "wen_42", "tomasz", "stranger") if name in text.lower()]
    assert [text for *_, text in said(hetermpc.build_graphs(CHAT, keep_names=True))] == [row["text"] for row in CHAT]


def test_typed_conversations_lose_their_names_too(trained, monkeypatch):
    seen = []
    monkeypatch.setattr(trained, "respond_to", lambda examples, _: seen.extend(examples) or [""])
    trained.respond(CHAT[:2], "Qiao", disclosures=["People call me Qiao."])
    assert [turn.text for turn in seen[0].context] == ["Has @user seen @user?", "my secret recipe"]
    assert seen[0].disclosures == ("People call me @user.",)


def test_a_pseudonymised_store_holds_no_name_in_any_byte(tmp_path):
    store = hetermpc.build_graphs(
        CHAT, tmp_path, pseudonymize=True, speakers=[{"speaker": "ilse", "disclosures": ["I row."]}]
    )
    content = b"".join(file.read_bytes() for file in tmp_path.iterdir()).lower()
    assert not [name for name in (b"ilse", b"wen_42", b"tomasz") if name in content]
    assert [speaker for _, _, speaker, _ in said(store)] == ["speaker-1", "speaker-2", "speaker-3", "speaker-1"]
    assert store["train"].examples()[-1].disclosures == ("I row.",)


@pytest.mark.parametrize("listing", ["u/WEN_42\r\n\r\nabsent\r\n", "speaker,date\n@wen_42,today\nabsent,today\n"])
def test_people_who_opted_out_leave_nothing_behind(tmp_path, listing):
    (tmp_path / "out.csv").write_text(listing)
    speakers = write_csv(
        tmp_path / "people.csv", [{"speaker": name, "disclosures": "I am secret."} for name in ("Wen_42",)]
    )
    arguments = [
        write_csv(tmp_path / "chat.csv", [row | {"conversation_id": "c"} for row in CHAT]),
        "--speakers",
        speakers,
        "--out",
        tmp_path / "graphs",
    ]
    summary = run_json("build-graphs", *arguments, "--exclude-speakers", tmp_path / "out.csv")
    assert summary["skipped"] == {"speaker opted out": 1}
    content = b"".join(file.read_bytes() for file in (tmp_path / "graphs").iterdir()).lower()
    assert b"secret" not in content
    assert b"wen_42" not in content


def test_opting_out_of_the_perspective_task():
    *tables, histories = conflict_tables()
    options = {"histories": histories, "task": "perspective", "selection": "random"}
    whole, store = (hetermpc.build_graphs(tables, exclude_speakers=names, **options) for names in ([], ["a6"]))
    assert "a6" not in {*store.messages["speaker"].to_pylist(), *store.tables["disclosures"]["speaker"].to_pylist()}
    assert records_read(store) == records_read(whole)


def test_a_mistyped_opt_out_file_stops_the_build():
    with pytest.raises(hetermpc.InputError, match="neither a file nor a speaker"):
        hetermpc.build_graphs(CHAT, exclude_speakers="opt-otu.txt")


def test_bots_are_context_and_not_examples():
    rows = thread(("a", "", "x", "hi"), ("b", "a", "AutoModerator", "Read the rules"), ("c", "b", "x", "ok"))
    assert hetermpc.build_graphs(rows)["train"].column("id") == ["c"]
    assert hetermpc.build_graphs(rows, keep_bots=True)["train"].column("id") == ["b", "c"]


def test_a_name_with_a_dotted_capital_i_goes_too():
    assert Names({"İpek": ()}).remove("İyi, ask İpek or ipek") == "İyi, ask @user or @user"
