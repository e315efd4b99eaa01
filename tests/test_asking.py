"""Asking what a person would say: `respond`, `sample`, `score_replies`, case studies as people, and `embed`."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from support import chat_rows, run, run_json, shaken_model, thread, write_csv

import hetermpc
from hetermpc.inference.replies import Question
from hetermpc.settings.decoding import ReadableDecoding

PEOPLE = [
    {"speaker": "Ana Ruiz", "persona": "liberal spectator", "disclosures": ["i keep a blue desk"]},
    {"speaker": "bo", "persona": "conservative expressor", "disclosures": ["i am slow"]},
    {"speaker": "cy", "persona": "female liberal avoider", "disclosures": []},
]
MESSAGES = [{"speaker": "dee", "text": "rain today"}, {"speaker": "eli", "text": "maybe soup"}]


def day(number, split, *messages):
    rows = thread(*messages, conversation=f"day{number}", split=split)
    return [row | {"timestamp": f"2020-01-0{number} 10:0{minute}"} for minute, row in enumerate(rows)]


ROWS = [
    *day(1, "train", ("a", "", "bo", "rain rain rain today"), ("b", "a", "Ana Ruiz", "piano piano piano")),
    *day(
        2,
        "train",
        ("a", "", "bo", "slow train today maybe yes"),
        ("b", "a", "cy", "blue cat blue cat"),
        ("c", "b", "Ana Ruiz", "soup soup soup soup"),
        ("d", "c", "bo", "desk desk desk desk"),
    ),
    *day(3, "train", ("a", "", "cy", "yes yes yes yes"), ("b", "a", "Ana Ruiz", "no no no no no")),
    *day(4, "test", ("a", "", "cy", "cat cat cat cat"), ("b", "a", "Ana Ruiz", "train train train")),
]


@pytest.fixture(scope="module")
def store():
    return hetermpc.build_graphs(ROWS, speakers=PEOPLE)


@pytest.fixture(scope="module", params=["bart", "llama"])
def model(request, backbones, store):
    model = shaken_model(backbones[request.param], store)
    model.graphs = store
    return model


def example_for(model, messages=None, **question):
    question = Question(**question)
    return model.reply_example(model.thread(messages, question), question)


def test_a_stored_person_brings_their_persona_disclosures_and_training_history(model):
    example = example_for(model, MESSAGES, as_speaker="Ana Ruiz")
    assert example.response.persona.laconic() == "liberal spectator"
    assert example.disclosures == ("i keep a blue desk",)
    assert set(example.history) == {"piano piano piano", "soup soup soup soup", "no no no no no"}


@pytest.mark.parametrize("is_typed", [False, True])
def test_neither_the_real_reply_nor_anything_later_is_read(model, is_typed):
    copy = [{"speaker": row["speaker"], "text": row["text"]} for row in ROWS[2:4]]
    asked = {"messages": copy} if is_typed else {"conversation": "day2", "reply_to": "b"}
    example = example_for(model, **asked, as_speaker="Ana Ruiz")
    assert example.history == ("piano piano piano",)
    assert [turn.text for turn in example.context] == ["slow train today maybe yes", "blue cat blue cat"]


def test_asking_for_the_real_author_scores_the_real_reply_as_evaluation_does(model, store):
    expected = -model.losses(store.conversation("day2"))[1, 0]
    candidates = ["yes", "soup soup soup soup"]
    scores = model.score_replies(None, candidates, conversation="day2", reply_to="b", as_speaker="Ana Ruiz")
    assert scores[1] == pytest.approx(expected, abs=1e-4)
    assert model.score_replies(None, candidates, conversation="day2", reply_to="b", as_speaker="bo") != scores


def test_a_long_candidate_is_scored_whole_or_refused(model):
    shorter, longer = model.score_replies(MESSAGES, ["rain " * 100, "rain " * 200], "x")
    assert longer < 1.5 * shorter < 0
    with pytest.raises(hetermpc.InputError, match="Candidate 2 is over 256 tokens"):
        model.score_replies(MESSAGES, ["rain", "rain " * 257], "x")


def test_a_case_study_has_a_row_for_each_person_from_before_the_reply(model):
    asked = {"conversation": "day2", "max_new_tokens": 6}
    study = hetermpc.case_study(model, message="c", as_speaker=["Ana Ruiz", "bo"], **asked)
    assert [(case["as_speaker"], case["persona"], case["generated"]) for case in study["swapped"]] == [
        ("Ana Ruiz", "liberal spectator", True),
        ("bo", "conservative expressor", True),
    ]
    assert study["swapped"][0]["graph"] == study["original"]["graph"]
    assert study["swapped"][1]["response"] == model.respond(reply_to="b", as_speaker="bo", **asked)
    graph = json.dumps(study["swapped"][1]["graph"])
    assert "i am slow" in graph
    assert "desk" not in graph
    assert "soup" not in graph


def test_what_is_made_as_a_person_is_marked(model):
    for text in (model.respond(MESSAGES, as_speaker="bo"), *model.sample(MESSAGES, as_speaker="bo", n=2)):
        assert text.generated
        assert repr(text).endswith("(generated as bo)")


@pytest.mark.parametrize(
    ("built", "name", "message"),
    [
        ({}, "ana", "Did you mean Ana Ruiz"),
        ({}, "Anna Ruis", "Did you mean Ana Ruiz"),
        ({"exclude_speakers": ["cy"]}, "cy", "The most active are Ana Ruiz, bo\\.$"),
        ({"pseudonymize": True}, "bo", "ask for a pseudonym: speaker-2, speaker-1, speaker-3\\.$"),
    ],
)
def test_only_the_stores_own_names_can_be_asked_for(model, built, name, message):
    with pytest.raises(hetermpc.InputError, match=message):
        model.respond(hetermpc.build_graphs(ROWS, speakers=PEOPLE, **built), as_speaker=name)


def test_a_model_that_reads_nothing_of_people_says_so(backbones, store, caplog):
    shaken_model(backbones["bart"], store, variant="base").respond(store, as_speaker="bo", max_new_tokens=1)
    assert "everyone answers alike" in caplog.text


def test_samples_differ_and_depend_on_neither_their_number_nor_the_batch(model):
    settings = {"max_new_tokens": 8, "min_new_tokens": 8, "temperature": 5, "guidance": 0}
    samples = model.sample(MESSAGES, "x", n=5, **settings)
    assert len(set(samples)) == 5
    assert model.sample(MESSAGES, "x", n=3, batch_size=2, **settings) == samples[:3]
    assert model.sample(MESSAGES, "x", n=5, seed=1, **settings) != samples


def test_sampled_replies_to_different_messages_meet_different_draws(model):
    settings = {"top_p": 1, "temperature": 1000, "guidance": 0, "max_new_tokens": 1}
    assert len({model.respond(MESSAGES, f"x{number}", **settings) for number in range(8)}) > 4


def test_typed_messages_without_links_get_those_of_a_corpus(model):
    said = [("dee", "rain"), ("eli", "soup"), ("fay", "cat"), ("eli", "dee: blue")]
    rows = [{"conversation_id": "c", "id": f"m{n}", "speaker": who, "text": text} for n, (who, text) in enumerate(said)]
    typed = model.typed_threads(rows)[0].replies().store
    assert typed.parents.tolist() == hetermpc.build_graphs(rows).parents.tolist() == [-1, 0, 1, 0]


def test_a_case_study_keeps_the_text_as_typed(model):
    rows = thread(("1", "", "Marisol", "ask @Ignatius today"), ("2", "1", "Ignatius", "Marisol: soup"))
    study = hetermpc.case_study(model, rows, swap_persona="avoider", max_new_tokens=2)
    assert [(turn["typed"], turn["text"]) for turn in study["context"]] == [("ask @Ignatius today", "ask @user today")]
    assert (study["typed_reference"], study["reference"]) == ("Marisol: soup", "soup")


def test_vectors_are_the_means_of_the_backbones_states(model, tmp_path):
    messages = model.embed("utterance", out=tmp_path / "messages.parquet")
    with torch.no_grad():
        alone = np.concatenate([model.network.embed([row["text"]], model.hardware) for row in ROWS])
    np.testing.assert_allclose(messages.loc[:, "d0":], alone, atol=1e-5)
    assert pd.read_parquet(tmp_path / "messages.parquet").equals(messages)
    people = model.embed("speaker").set_index("speaker")
    assert people["messages"].to_dict() == {"Ana Ruiz": 4, "bo": 3, "cy": 3}
    np.testing.assert_allclose(people.loc["bo", "d0":], alone[messages["speaker"] == "bo"].mean(0), atol=1e-5)
    assert model.embed("utterance", "test")["id"].tolist() == ["b"]


def test_the_commands_set_people_side_by_side_and_write_vectors(trained, tmp_path):
    asked = ["respond", "--run", trained.path, "--as-speaker", "p0", "--as-speaker", "p1", "--max-new-tokens", 4]
    asked += ["--device", "cpu", "--precision", "float32"]
    result = run_json(*asked, write_csv(tmp_path / "chat.csv", MESSAGES), "--samples", 2)
    assert (result["speakers"], result["generated"]) == (["p0", "p0", "p1", "p1"], True)
    assert result["responses"][2:] == trained.sample(MESSAGES, as_speaker="p1", n=2, max_new_tokens=4)
    lines = run(*asked, "--text", "rain\n\x1b[2J").stdout.splitlines()
    assert lines[0] == "In reply to [m1]: rain \\x1b[2J"
    assert [line.partition(":")[0] for line in lines[1:]] == ["p0 (generated)", "p1 (generated)"]
    for _ in range(2):
        assert run_json("embed", "--run", trained.path, "--out", tmp_path / "people.csv")["dimensions"] == 16
    assert pd.read_csv(tmp_path / "people.csv").shape == (5, 18)


@pytest.mark.parametrize(
    ("command", "target"),
    [
        (["case-study", "chat.csv", "--html"], "chat.csv"),
        (["case-study", "chat.csv", "--graphml"], "chat.csv"),
        (["simulate", "chat.csv", "--out"], "chat.csv"),
        (["simulate", "--out"], "chat.csv"),
        (["simulate", "--html"], "chat.csv"),
        (["embed", "--out"], "chat.csv"),
        (["generate", "--out"], "chat.csv"),
        (["generate", "--out"], "{run}/model.safetensors"),
    ],
)
def test_no_output_replaces_a_file_of_another_kind(trained, tmp_path, monkeypatch, command, target):
    monkeypatch.chdir(tmp_path)
    write_csv(tmp_path / "chat.csv", chat_rows(1))
    path = tmp_path / target.format(run=trained.path)
    before = path.read_bytes()
    assert "Choose" in run(*command, path, "--run", trained.path, status=1).stderr
    assert path.read_bytes() == before


def test_help_shows_each_commands_own_decoding():
    readable = ReadableDecoding.guidance
    for command, default in {"respond": readable, "case-study": readable, "generate": 0.0}.items():
        assert f"stock phrases. [default: {default}]" in " ".join(run(command, "--help").stdout.split())
