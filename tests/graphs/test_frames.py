import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import chat_rows, said, thread

import hetermpc
from hetermpc.data_loaders.persona_cells import parse_persona_cell, persona_cell
from hetermpc.data_loaders.personas import Persona

SPEAKERS = [
    {"speaker": "p1", "occupation": "head nurse", "disclosures": ["i keep bees", "i row"]},
    {"speaker": "p0", "disclosures": ["i keep a blue desk"]},
]


@pytest.fixture(scope="module")
def store():
    unlinked = [
        {"conversation_id": "chat", "speaker": speaker, "text": "some words", "timestamp": 1.7e9 + number + 0.000123}
        for number, speaker in enumerate(["p0", "help_bot", "", "p1"])
    ]
    return hetermpc.build_graphs([chat_rows(), unlinked], speakers=SPEAKERS)


@pytest.mark.parametrize("task", ["reply", "perspective"])
def test_a_frame_builds_the_same_store_also_from_a_file(task, store, conflicts, tmp_path):
    original = store if task == "reply" else conflicts
    frame = original.to_pandas()
    frame.to_csv(tmp_path / "frame.csv")
    frame.to_parquet(tmp_path / "frame.parquet")
    assert len(frame) == original.summary["utterances"]
    assert original.summary["disclosures"]
    for source in (frame, tmp_path / "frame.csv", tmp_path / "frame.parquet"):
        rebuilt = hetermpc.build_graphs(source, seed=7)
        assert (rebuilt.task, rebuilt.fingerprint) == (task, original.fingerprint)


def test_unthreaded_history_and_kept_bots_come_back(tmp_path):
    lines = ["<ana> i said this outside any thread", "<ana> tea?", "<help_bot> yes"]
    (tmp_path / "2024-02-01_10.ascii.txt").write_text("".join(f"[10:0{n}] {line}\n" for n, line in enumerate(lines)))
    (tmp_path / "2024-02-01_10.annotation.txt").write_text("1 1 -\n1 2 -\n")
    original = hetermpc.build_graphs(tmp_path, keep_bots=True)
    assert len(original.tables["unthreaded"]) == 1
    assert hetermpc.build_graphs(original.to_pandas()).fingerprint == original.fingerprint


def test_filtering_someone_out_takes_their_disclosures_too(store):
    frame = store.to_pandas()
    filtered = hetermpc.build_graphs(frame[frame["speaker"] != "p1"])
    assert filtered.tables["disclosures"]["text"].to_pylist() == ["i keep a blue desk"]
    opted_out = hetermpc.build_graphs(frame, exclude_speakers=["p1"])
    assert opted_out.tables["disclosures"]["text"].to_pylist() == ["i keep a blue desk"]


def test_a_filter_on_the_split_keeps_situations_with_their_verdicts(conflicts):
    frame = conflicts.to_pandas()
    rebuilt = hetermpc.build_graphs(frame[frame["split"] != "test"])
    assert rebuilt.summary["examples"] == conflicts.summary["examples"] | {"test": 0}


def test_names_are_removed_once_and_from_every_row_that_still_has_them():
    rows = thread(("1", "", "Odile", "Is Tamsin here?"), ("2", "1", "Tamsin", "Yes."))
    with_names = hetermpc.build_graphs(rows, keep_names=True).to_pandas()
    assert said(hetermpc.build_graphs(with_names))[0][3] == "Is @user here?"
    assert said(hetermpc.build_graphs(with_names.assign(names_removed=True)))[0][3] == "Is Tamsin here?"
    added = pd.DataFrame(thread(("3", "2", "Odile", "Good, Tamsin.")))
    extended = pd.concat([hetermpc.build_graphs(rows).to_pandas(), added])
    assert said(hetermpc.build_graphs(extended))[2][3] == "Good, @user."


def test_a_split_has_one_row_for_each_example(store):
    frame, examples = store["test"].to_pandas(), store["test"].examples(context=100)
    assert list(frame["text"]) == [example.reference for example in examples]
    parents = [next(t for t in example.context if t.row == example.response.parent) for example in examples]
    assert list(frame["reply_to"]) == [parent.id for parent in parents]
    assert list(frame["parent_text"]) == [parent.text for parent in parents]


def test_the_stores_inner_table_is_read_rightly_or_refused(store):
    inner = store.messages.to_pandas()
    assert hetermpc.build_graphs(inner).messages.equals(store.messages)
    later = inner[inner["first_row"] > 0]
    assert said(hetermpc.build_graphs(later)) == said(store)[len(inner) - len(later) :]
    with pytest.raises(hetermpc.InputError, match=r"row 1: .*store\.to_pandas\(\)"):
        hetermpc.build_graphs(later.reset_index(drop=True))


def test_personas_are_written_as_people_write_them():
    assert persona_cell(Persona.of({"leaning": "liberal", "behavior": "avoider"})) == "liberal avoider"
    assert persona_cell(Persona.of({"role": "head nurse"}, "I row.")) == "role=head nurse; I row."


values = st.sampled_from(["liberal", "female", "head nurse", "a=b", "a; b", "12"])


@given(st.dictionaries(st.sampled_from(["gender", "leaning", "job"]), values, min_size=1), values | st.just(""))
def test_any_persona_survives_its_cell(attributes, text):
    for persona in (Persona.of(attributes, text), Persona(text=text or "x=y; z")):
        assert parse_persona_cell(persona_cell(persona)) == persona
