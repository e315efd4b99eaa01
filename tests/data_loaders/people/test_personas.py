from collections import Counter

import pytest
from support import load_corpus, thread

import hetermpc
from hetermpc.data_loaders.personas import BEHAVIORS, Persona, parse_persona
from hetermpc.graphs.typed import last_replies, read_threads
from hetermpc.models.persona_index import UNSEEN, PersonaIndex
from hetermpc.stores import SAMPLES

ROWS = thread(("a", "", "ana", "I grow beans. Do you?"), ("b", "a", "bo", "no"), ("c", "b", "ana", "pity"))


@pytest.mark.parametrize(
    ("text", "attributes"),
    [
        ("White male liberal expressor", {"race": "white", "gender": "male", "leaning": "liberal"}),
        ("expressors, liberal", {"leaning": "liberal"}),
        ("black female green expressor", {"race": "black", "gender": "female", "leaning": "green"}),
    ],
)
def test_laconic_personas(text, attributes):
    assert parse_persona(text) == Persona.of(attributes | {"behavior": "expressor"})


def test_nothing_is_inferred_from_free_text():
    assert parse_persona("I like white wine and liberal portions").attributes == ()


def test_the_descriptive_form_follows_the_slides_template():
    assert parse_persona("white male independent spectator").descriptive() == (
        f"I am a white male with an independent ideology. {BEHAVIORS['spectator']}"
    )


def test_a_speakers_file_gives_attributes_and_disclosures_but_never_a_gold_text(tmp_path):
    (tmp_path / "people.csv").write_text(
        'Speaker,Behaviour,Home Town,disclosures\nana,Avoider,Oslo,"[""I grow beans."", ""I ski.""]"\nbo,,,\n'
    )
    corpus = load_corpus(ROWS, speakers=tmp_path / "people.csv")
    first, second, _ = corpus.conversations[0].messages
    assert first.persona == second.addressee_persona == Persona.of({"behavior": "avoider", "home_town": "oslo"})
    assert second.persona is None
    assert corpus.speakers["ana"].disclosures == [("I ski.", None, "")]


def test_a_case_study_file_gives_no_gold_text_away_either():
    speakers = [{"speaker": "ana", "disclosures": ["Pity!", "I ski."]}, {"speaker": "cy", "disclosures": ["I row."]}]
    (conversation,) = read_threads(ROWS, {}, speakers)
    assert conversation.replies().examples([-1])[0].disclosures == ("I ski.",)
    assert last_replies([conversation.with_reply("cy")]).examples([-1])[0].disclosures == ("I row.",)


def test_a_persona_holds_from_its_row_onwards():
    rows = [ROWS[0] | {"persona": "avoider"}, *ROWS[1:]]
    last = load_corpus(rows, speakers=[{"speaker": "ana", "leaning": "liberal"}]).conversations[0].messages[-1]
    assert last.persona.laconic() == "liberal avoider"


def test_a_speakers_file_that_matches_nobody_is_refused():
    with pytest.raises(hetermpc.InputError, match="no name is in both"):
        load_corpus(ROWS, speakers=[{"speaker": "Ana", "behavior": "avoider"}])


def test_an_unseen_combination_is_the_sum_of_its_attributes():
    index = PersonaIndex.of([parse_persona("liberal avoider"), parse_persona("conservative spectator")])
    liberal, _, seen_whole = index.rows(parse_persona("liberal avoider"))
    assert index.rows(parse_persona("liberal spectator"))[::2] == [liberal, UNSEEN]
    assert seen_whole != UNSEEN


def test_a_value_of_two_attributes_must_be_named():
    index = PersonaIndex.of([Persona.of({"home": "new york", "work": "new york"})])
    assert index.parse("work = New York") == Persona.of({"work": "new york"})
    with pytest.raises(hetermpc.InputError, match="home=new york"):
        index.parse("new york")


def test_the_sample_is_large_varied_and_balanced():
    corpus = load_corpus(SAMPLES / "reply")
    replies = [m.text for each in corpus.conversations for m in each.messages if m.reply_to]
    assert len(set(replies)) == len(replies) >= 600
    people = [dict(person.persona.attributes) for person in corpus.speakers.values()]
    for name in ("race", "gender", "leaning"):
        assert len(set(Counter((person["behavior"], person[name]) for person in people).values())) == 1
