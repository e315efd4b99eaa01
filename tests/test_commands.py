"""The command line and the API, as users meet them."""

import json
import subprocess
import sys

import pandas as pd
import pytest
from support import SMALL, chat_rows, run, run_json, thread, write_csv

import hetermpc
from hetermpc.cli import main
from hetermpc.settings.decoding import RECOMMENDED_DECODING

MESSAGES = [
    {"id": "m1", "speaker": "ana", "text": "rain today", "persona": "conservative expressor"},
    {"id": "m2", "speaker": "bo", "text": "maybe soup", "reply_to": "m1"},
]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_main_job_needs_no_paths(backbones, tmp_path):
    assert "bundled sample" in run("build-graphs").stderr
    trained = run_json("train", "--variant", "graph", "--backbone", backbones["bart"], "--max-minutes", "0")
    assert trained["examples_per_second"] > 0
    assert trained["valid_perplexity"] > 1
    study = run_json("case-study", "--swap-persona", "spectator")
    assert not study["original"]["persona"].endswith("spectator")
    assert [case["persona"].split() for case in study["swapped"]] == [
        [*study["original"]["persona"].split()[:3], "spectator"]
    ]
    assert run_json("generate", "--limit", "5", "--max-new-tokens", "3")["responses"] == 5
    record = json.loads((tmp_path / "responses.jsonl").read_text().splitlines()[0])
    assert list(record) == ["id", "conversation_id", "speaker", "reference", "response"]
    assert {"perplexity", "bleu1", "bleu4", "rouge_l"} <= run_json("evaluate", "--limit", "5").keys()

    run("build-graphs", "--seed", "1")
    assert "perplexity" in run_json("evaluate", "--limit", "5")  # on the tables that the run was trained on


@pytest.mark.parametrize("command", [[], *([name] for name in main.commands)], ids=str)
def test_help_has_an_example(command):
    assert "Example" in run(*command, "--help").stdout


@pytest.mark.parametrize(("command", "unneeded"), [("--help", "numpy"), ("build-graphs", "torch")])
def test_quick_commands_load_nothing_heavy(command, unneeded):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "hetermpc", command], capture_output=True, text=True, check=True
    )
    assert unneeded not in {line.split()[-1] for line in result.stderr.splitlines()}


def test_a_new_process_prints_only_json_even_beside_an_eval_py(trained, tmp_path):
    (tmp_path / "eval.py").write_text("raise SystemExit('shadowed')")
    command = [sys.executable, "-m", "hetermpc", "evaluate", "--run", trained.path, "--json"]
    assert json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["perplexity"] > 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["build-graphs", "absent.csv"], "absent.csv: no such file"),
        (["train"], "hetermpc build-graphs"),
        (["case-study"], "hetermpc train"),
        (["generate", "--run", "absent"], "absent: no run here"),
    ],
)
def test_errors_end_in_one_line_with_a_remedy(arguments, message):
    assert message in run(*arguments, status=1).stderr.splitlines()[-1]


def test_case_study_swaps_either_persona_in_the_users_file(trained, tmp_path):
    rows = thread(("1", "", "ana", "rain"), ("2", "1", "bo", "soup"), persona="liberal spectator")
    arguments = ["case-study", write_csv(tmp_path / "mine.csv", rows), "--run", trained.path]
    study = run_json(*arguments, "--swap-persona", "gender=female", "--swap-addressee", "conservative expressor")
    assert study["reference"] == "soup"
    assert [(case["persona"], case["addressee_persona"]) for case in study["swapped"]] == [
        ("female liberal spectator", "liberal spectator"),
        ("liberal spectator", "conservative expressor"),
    ]
    new = run_json(*arguments, "--speaker", "cy", "--reply-to", "1")
    assert (new["reference"], new["addressee"], len(new["context"])) == (None, "ana", 2)
    assert [case["persona"] for case in new["swapped"]] == ["avoider", "expressor", "spectator"]


def test_case_study_takes_a_stored_reply(trained):
    study = run_json("case-study", "--run", trained.path, "--conversation", "c3", "--message", "m2")
    assert [turn["id"] for turn in study["context"]] == ["m0", "m1"]
    assert "no conversation 'x'" in run("case-study", "--run", trained.path, "--conversation", "x", status=1).stderr


def test_an_unknown_value_gets_the_known_ones(trained):
    error = run("case-study", "--run", trained.path, "--swap-persona", "spectater", status=1).stderr
    assert "'spectater'" in error
    assert "behavior: avoider, expressor, spectator" in error


@pytest.mark.parametrize(
    ("variant", "persona", "cause"), [("base", "avoider", "variant is base"), ("graph", "", "had none")]
)
def test_a_model_without_personas_says_so(backbones, variant, persona, cause):
    graphs = hetermpc.build_graphs([row | {"persona": persona} for row in chat_rows()], "graphs")
    model = hetermpc.train(graphs, variant=variant, backbone=backbones["bart"], max_minutes=0, **SMALL)
    assert cause in run("case-study", "--swap-persona", "avoider", status=1).stderr
    assert model.respond(MESSAGES, "cy")
    with pytest.raises(hetermpc.InputError, match="no personas"):
        model.respond(MESSAGES, "cy", persona="avoider")


def test_users_text_stays_text_in_the_terminal(trained, tmp_path):
    rows = thread(("1", "", "[red]", "[/bold] :smile: \x1b[2J"), ("2", "1", "bo", "soup"))
    table = run("case-study", write_csv(tmp_path / "mine.csv", rows), "--run", trained.path).stdout
    assert "[/bold] :smile: \\x1b[2J" in table
    assert "[red]" in table


def test_respond_equals_generate_on_the_same_conversation(trained):
    rows = [row | {"split": "test"} for row in chat_rows(1, seed=5, longest=14)]
    split = hetermpc.build_graphs(rows)["test"]
    expected = [record["response"] for record in trained.generate(split, **RECOMMENDED_DECODING)]
    for count, row in enumerate(rows[1:], 1):
        response = trained.respond(pd.DataFrame(rows[:count]), row["speaker"], row["reply_to"], persona=row["persona"])
        assert response == expected[count - 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"reply_to": "m9"}, "no message 'm9'.*m1, m2"),
        ({"messages": []}, "no messages"),
        ({"messages": chat_rows(2)}, "several conversations"),
        ({"persona": "liberal conservative"}, "two values"),
        ({"beams": 2, "top_k": 5}, "exclude each other"),
        ({"max_new_tokens": 5000}, "has room for"),
    ],
)
def test_respond_explains_bad_arguments(trained, arguments, message):
    with pytest.raises(hetermpc.InputError, match=message):
        trained.respond(**{"messages": MESSAGES, "speaker": "cy"} | arguments)
