"""What is known of a person reaches the decoder as words, in `graph` and in `flat` alike."""

from dataclasses import replace

import pytest
import torch
from support import logits_of, shaken_model, thread

import hetermpc
from hetermpc.data_loaders.personas import Persona
from hetermpc.graphs.examples import Judgement
from hetermpc.models.persona_index import PersonaIndex


@pytest.fixture(scope="module")
def example():
    rows = thread(("a", "", "x", "yes"), ("b", "a", "z", "maybe"), ("c", "a", "y", "no"))
    example = hetermpc.build_graphs(rows)["train"].examples()[-1].with_past(("i keep a cat",), ("slow train today",))
    for person, persona in (("y", Persona.of({"soup": "blue"}, "piano")), ("z", Persona.of({"desk": "rain"}))):
        example = example.with_persona(person, persona)
    return example


def attended_words(model, example):
    inputs = model.network.inputs([example])
    return model.network.tokenizer.decode(inputs.sources[0].texts.ids[: inputs.extra.attended_tokens].tolist())


def test_the_decoder_attends_to_the_speakers_words_but_not_a_bystanders(backbones, graphs, example):
    model = shaken_model(backbones["bart"], graphs)
    assert attended_words(model, example) == "slow train today yes maybe i keep a cat soup : blue piano"
    older = shaken_model(backbones["bart"], graphs, persona_words=False, history_tokens=2)
    assert attended_words(older, example) == "slow train yes maybe"


def test_flat_reads_the_same_words(backbones, graphs, example):
    model = shaken_model(backbones["bart"], graphs, variant="flat")
    assert model.network.tokenizer.decode(model.network.transcript(example)) == (
        "a : i keep a cat a : slow train today b : yes c ( desk : rain ) to b : maybe "
        "a ( soup : blue piano ) replies to b : yes"
    )
    graph = shaken_model(backbones["bart"], graphs)
    assert (model.max_history, model.max_disclosures) == (graph.max_history, graph.max_disclosures)


def test_a_long_past_leaves_flat_room_for_the_thread(backbones, graphs, example):
    network = shaken_model(backbones["bert"], graphs, variant="flat").network
    transcript = network.transcript(example.with_past(("rain " * 99,) * 50, ()))
    assert len(transcript) <= network.backbone.shape.max_positions
    assert "b : yes c" in network.tokenizer.decode(transcript)


@pytest.mark.parametrize("persona_words", [True, False])
def test_attributes_that_training_never_met_differ_by_their_words(backbones, graphs, example, persona_words):
    model = shaken_model(backbones["bart"], graphs, persona_words=persona_words)
    first, second = logits_of(model, [example, example.with_persona("z", Persona.of({"desk": "cat"}))])
    assert torch.allclose(first, second, atol=1e-5) != persona_words


@pytest.mark.parametrize("fusion", ["late", "interleaved"])
def test_a_person_scores_the_same_alone_and_beside_others(backbones, graphs, example, fusion):
    model = shaken_model(backbones["bart"], graphs, fusion=fusion)
    bystander = example.with_persona("y", example.context[1].persona)
    cases = [example, bystander, example.with_past(example.history, example.disclosures)]
    for case, logits in zip(cases, logits_of(model, cases), strict=True):
        torch.testing.assert_close(logits_of(model, [case])[0], logits, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("variant", ["graph", "twin", "style", "priming", "base"])
def test_an_authors_judgements_reach_every_variant_but_base(backbones, conflicts, variant):
    model = shaken_model(backbones["bart"], conflicts, variant=variant)
    (example,) = model.examples(conflicts["train"], [0])
    cases = [replace(example, judgements=(Judgement("rain", label),)) for label in ("NTA", "YTA")]
    first, second = logits_of(model, cases)
    assert torch.allclose(first, second, atol=1e-5) == (variant == "base")
    torch.testing.assert_close(logits_of(model, cases[1:])[0], second, atol=1e-4, rtol=1e-4)


def test_an_unknown_value_gets_a_short_error_however_many_are_known():
    kinds = [{"town": f"town{number}", f"trait{number % 500}": "yes"} for number in range(10_000)]
    with pytest.raises(hetermpc.InputError, match="and 9,990 more") as error:
        PersonaIndex(kinds, has_free_text=False).parse("nowhere")
    assert len(str(error.value)) < 500
