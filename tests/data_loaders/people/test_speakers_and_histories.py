"""What a speakers file and histories may and may not give a model. All text is model-written."""

import pytest
from support import said, thread

import hetermpc
from hetermpc.data_loaders.listing import first_few
from hetermpc.data_loaders.people.disclosures import sentences
from hetermpc.data_loaders.personas import Persona

ANSWER = "I always restart my old router first and then I check every cable in the back of the house"
CHAT = thread(("a", "", "priya", "Has Raman asked Chidi?"), ("b", "a", "okonkwo", ANSWER))


def personas_of(store):
    return [dict(Persona.from_json(persona).attributes) for persona in store.messages["persona"].to_pylist()]


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("name", ["Ama Raman", "Chidi Eze"]),
        ("Full Name", ["Ama Raman", "Chidi Eze"]),
        ("who", ["Priya Raman", "Chidi Okonkwo"]),
        ("email", ["p@example.org", "c@example.org"]),
        ("contact", ["p@example.org", "+44 20 7946 0958"]),
        ("participant_id", ["17", "18"]),
        ("manager", ["okonkwo", "okonkwo"]),
    ],
)
def test_an_identifier_is_never_an_attribute(column, values):
    speakers = [
        {"speaker": name, column: value, "team_name": "red"}
        for name, value in zip(["priya", "okonkwo"], values, strict=True)
    ]
    assert personas_of(hetermpc.build_graphs(CHAT, speakers=speakers)) == [{"team_name": "red"}] * 2


def test_the_names_in_a_speakers_file_are_removed_from_texts():
    speakers = [{"speaker": "priya", "name": "Priya Raman"}, {"speaker": "okonkwo", "name": "Chidi Okonkwo"}]
    assert said(hetermpc.build_graphs(CHAT, speakers=speakers))[0][-1] == "Has @user asked @user?"


@pytest.mark.parametrize(
    ("author", "pasted"),
    [
        ("okonkwo", ANSWER.replace("old", "own")),
        ("okonkwo", f"As I said before, {ANSWER.replace('every', 'each')}. It works."),
        ("priya", ANSWER),  # the addressee's text is part of the input too
    ],
)
def test_a_pasted_answer_does_not_reach_its_own_input(author, pasted):
    histories = [{"author": author, "body": body} for body in (pasted, "I always restart my day with tea.")]
    store = hetermpc.build_graphs(CHAT, histories=histories, auxiliary="comments")
    assert list(store.disclosures(author, "train", 9)) == ["I always restart my day with tea."]


def test_a_pasted_answer_is_found_in_a_script_without_spaces():
    rows = thread(("a", "", "priya", "どうする"), ("b", "a", "okonkwo", "まず電源を入れ直してください"))
    speakers = [{"speaker": "okonkwo", "disclosures": ["はいまず電源を入れ直してください", "猫が好きです"]}]
    assert list(hetermpc.build_graphs(rows, speakers=speakers).disclosures("okonkwo", "train", 9)) == ["猫が好きです"]


def test_sentences_are_split_across_long_gaps_and_leave_quotations_out():
    assert sentences(f"I row{' ' * 99_000}daily. Dr. Li skis.\n&gt; Not mine.\n\nBye")[1:] == ["Dr. Li skis.", "Bye"]


def test_a_long_list_is_cut_short():
    assert first_few(range(10_000), most=2) == "0, 1, and 9,998 more"
    assert first_few(["a", "b"]) == "a, b"
