import pandas as pd
import pytest
import simulation
from support import chat_rows, run_json, said, shaken_model, thread, write_csv

import hetermpc
from hetermpc.inference.model import Model

OPENING = thread(("1", "", "Marisol", "rain today @Ignatius"), ("2", "1", "Ignatius", "maybe soup"))
SHORT = {"max_new_tokens": 5, "turns": 4}


@pytest.fixture(scope="module", params=["bart", "llama"])
def model(request, backbones, graphs):
    model = shaken_model(backbones[request.param], graphs)
    model.graphs = graphs
    return model


@pytest.fixture
def asked(monkeypatch):
    """The batches of examples that are answered."""
    batches, respond_to = [], Model.respond_to

    def recorded(model, examples, decoding):
        batches.append(examples)
        return respond_to(model, examples, decoding)

    monkeypatch.setattr(Model, "respond_to", recorded)
    return batches


def test_the_cast_speaks_in_turn_and_reads_what_was_generated(model, asked):
    cast = {"as_speaker": "p0", "persona": "conservative expressor"}
    rows = hetermpc.simulate(model, OPENING, **cast, order="in-turn", answer="last", **SHORT)
    assert [(row["id"], row["reply_to"], row["speaker"], row["persona"], row["generated"]) for row in rows] == [
        ("1", "", "Marisol", "", False),
        ("2", "1", "Ignatius", "", False),
        ("g3", "2", "p0", "liberal spectator", True),
        ("g4", "g3", "persona-1", "conservative expressor", True),
        ("g5", "g4", "p0", "liberal spectator", True),
        ("g6", "g5", "persona-1", "conservative expressor", True),
    ]
    assert rows[0]["text"] == "rain today @Ignatius"
    assert asked[0][0].context[0].text == "rain today @user"
    assert asked[-1][0].parent.text == rows[-2]["text"]
    assert {(batch[0].response.speaker, batch[0].disclosures) for batch in asked} == {
        ("p0", ("i keep a blue desk", "i am slow")),
        ("persona-1", ()),
    }


def test_a_thread_is_the_same_alone_and_in_a_batch_and_its_samples_differ(model, asked):
    together = pd.DataFrame(hetermpc.simulate(model, conversation=["c1", "c2"], samples=2, opening=3, **SHORT))
    assert len(asked[0]) == 4
    alone = pd.DataFrame(hetermpc.simulate(model, conversation="c2", opening=3, **SHORT))
    threads = dict(iter(together.groupby("conversation_id")))
    assert threads["c2/simulation-1"].reset_index(drop=True).equals(alone)
    assert threads["c2/simulation-2"]["text"].tolist() != alone["text"].tolist()
    for rows in threads.values():
        assert rows["generated"].tolist() == [False] * 3 + [True] * 4
        authors = dict(zip(rows["id"], rows["speaker"], strict=True))
        if len(set(authors.values())) > 1:
            assert all(authors[row.reply_to] != row.speaker for row in rows[3:].itertuples())


def test_the_answered_message_follows_the_models_probabilities(model, monkeypatch):
    monkeypatch.setattr(Model, "parent_chances", lambda _, threads: [{"1": 0.8, "2": 0.2}] * len(threads))
    rows = hetermpc.simulate(model, OPENING, persona="avoider", samples=200, turns=1, max_new_tokens=1)
    assert sum(row["reply_to"] == "1" for row in rows if row["generated"]) == pytest.approx(160, abs=17)


def test_an_echo_is_sampled_again(model, monkeypatch):
    attempts = iter(["Maybe soup!", "", "blue cat", "blue cat", "a blue cat", "slow train"])
    monkeypatch.setattr(Model, "respond_to", lambda _, examples, decoding: [next(attempts) for _ in examples])
    assert [row["text"] for row in hetermpc.simulate(model, OPENING, turns=2)[2:]] == ["blue cat", "slow train"]


@pytest.mark.parametrize("name", ["threads.csv", "threads.jsonl"])
def test_the_output_is_the_plain_format_and_keeps_its_marks_when_continued(trained, tmp_path, name):
    arguments = ["--run", trained.path, "--turns", 2, "--max-new-tokens", 4]
    source, page = write_csv(tmp_path / "chat.csv", OPENING), tmp_path / "threads.html"
    for _ in range(2):
        rows = run_json("simulate", source, *arguments, "--out", tmp_path / name, "--html", page)["messages"]
    stored = said(hetermpc.build_graphs(tmp_path / name, keep_names=True))
    assert stored == [(row["id"], row["reply_to"] or None, row["speaker"], row["text"]) for row in rows]
    assert rows[-1]["text"] in page.read_text()
    again = run_json("simulate", tmp_path / name, *arguments)["messages"]
    assert [row["generated"] for row in again] == [False] * 2 + [True] * 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"turns": 0}, "turns is 0"),
        ({"as_speaker": "p9"}, "no speaker 'p9'"),
        ({"conversation": "x"}, "no conversation 'x'"),
        ({"out": "threads.xlsx"}, ".csv or .jsonl"),
        ({"samples": 10**6}, "over 1,000,000 turns"),
        ({"top_p": None}, "every sample would be the same"),
    ],
)
def test_bad_arguments_are_explained(model, arguments, message):
    with pytest.raises(hetermpc.InputError, match=message):
        hetermpc.simulate(model, **arguments)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("I agree.", True), ("so the soup is off the menu", True), ("the piano is off key", False), ("", True)],
)
def test_the_benchmark_knows_an_echo(text, expected):
    assert simulation.is_echo(text, ["i agree", "Yes, the soup is off the menu until March"]) == expected


@pytest.mark.parametrize(("attribute", "is_faithful"), [(None, True), ("behavior", True), (None, False)])
def test_the_benchmark_recognises_speakers_only_when_the_text_shows_them(
    backbones, monkeypatch, attribute, is_faithful
):
    habits = {"p0": "rain", "p1": "soup", "p2": "piano", "p3": "train", "p4": "desk"}
    graphs = hetermpc.build_graphs([row | {"text": f"{habits[row['speaker']]} yes"} for row in chat_rows(80)])
    model = shaken_model(backbones["bart"], graphs)
    model.graphs = graphs

    def respond_to(_, examples, decoding):
        return [habits[example.response.speaker if is_faithful else "p0"] for example in examples]

    monkeypatch.setattr(Model, "respond_to", respond_to)
    result = simulation.measure(model, threads=12, turns=4, attribute=attribute)
    assert (result["threads"], result["turns"], result["real_accuracy"]) == (12, 48, 100)
    assert (result["generated_accuracy"] == 100, result["p"] < 0.01) == (is_faithful, is_faithful)
    assert is_faithful or result["echoes"] > 70
