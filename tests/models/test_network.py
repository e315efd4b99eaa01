import math
from dataclasses import replace

import pytest
import torch
from support import DESIGNS, SMALL, chat_rows, every_design, every_family, logits_of, shaken_model, thread

import hetermpc
from hetermpc.data_loaders.personas import parse_persona
from hetermpc.graphs.schema import RELATIONS

every_fusion = pytest.mark.parametrize("fusion", ["late", "interleaved"])


@every_family
@every_design
def test_logits_are_the_same_alone_and_in_any_batch(backbones, graphs, family, design):
    model = shaken_model(backbones[family], graphs, **design)
    examples = graphs["train"].examples(range(40), context=4)
    together, backwards = logits_of(model, examples), logits_of(model, examples[::-3])[::-1]
    for index in range(0, 40, 3):
        (alone,) = logits_of(model, [examples[index]])
        torch.testing.assert_close(together[index], alone, atol=1e-4, rtol=1e-4)
        torch.testing.assert_close(backwards[index // 3], alone, atol=1e-4, rtol=1e-4)


@every_design
def test_the_gold_text_and_later_messages_never_reach_the_input(backbones, graphs, design):
    model = shaken_model(backbones["bart"], graphs, **design)
    rows = [row | {"split": "train", "timestamp": 100 + n} for n, row in enumerate(chat_rows(1, seed=5, longest=14))]
    elsewhere = [
        row | {"conversation_id": "past", "timestamp": 1, "text": f"{row['id']} blue piano today"} for row in rows
    ]

    def examples_of(thread_rows):
        return hetermpc.build_graphs(thread_rows + elsewhere).conversation("c0").examples(context=4, history=3)

    original = examples_of(rows)
    assert len(original) > 8
    assert all(example.history for example in original)
    for index, example in enumerate(original):
        later = {"text": "cat cat blue soup", "speaker": "stranger", "persona": "male suppressor", "reply_to": "m0"}
        gold = rows[index + 1] | {"text": "today today m1 m2 m3"}
        changed = examples_of([*rows[: index + 1], gold, *(row | later for row in rows[index + 2 :])])
        assert replace(changed[index], reference=example.reference) == example
        # The whole thread shares a batch, so later responses read this one's gold text from the shared keys.
        changed[index] = replace(changed[index], reference=example.reference)
        torch.testing.assert_close(logits_of(model, changed)[index], logits_of(model, original)[index])


@every_design
def test_no_gradient_flows_from_a_response_to_its_gold_text_or_later_ones(backbones, graphs, design):
    rows = thread(("a", "", "x", "rain"), ("b", "a", "y", "soup"), ("c", "b", "x", "desk"), ("d", "c", "y", "no"))
    model = shaken_model(backbones["bart"], graphs, **design)
    inputs, targets = model.batch(hetermpc.build_graphs(rows)["train"].examples())
    first_state = model.network(inputs, targets)[0]
    (gradient,) = torch.autograd.grad(first_state.square().sum(), model.network.backbone.embedding)
    touched = {
        word: bool(gradient[model.network.tokenizer.encode(word, 1)[0]].any()) for word in ("rain", "soup", "desk")
    }
    assert touched == {"rain": True, "soup": False, "desk": False}


@every_fusion
def test_every_relation_gets_a_gradient(backbones, graphs, fusion):
    model = shaken_model(backbones["bart"], graphs, fusion=fusion)
    model.network.loss(*model.batch(graphs["train"].examples(context=4))).backward()
    for layer in model.network.graph.layers:
        for index, relation in enumerate(RELATIONS):
            assert layer.attention.message.grad[index].any(), relation
            if relation.name != "disclose":  # a disclosure's one incoming edge always weighs 1
                assert layer.attention.attention.grad[index].any(), relation
                assert layer.attention.prior.grad[index].any(), relation


@every_design
def test_the_parent_and_the_personas_matter_where_the_variant_has_them(backbones, graphs, design):
    model = shaken_model(backbones["bart"], graphs, **design)
    rows = thread(("a", "", "x", "rain"), ("b", "", "x", "soup"), ("c", "a", "y", "no"), persona="liberal spectator")
    (example,) = hetermpc.build_graphs(rows)["train"].examples()
    change = parse_persona("conservative expressor")
    other_parent = replace(example, response=replace(example.response, parent=1))
    cases = [other_parent, example.swap_persona(change), example.swap_persona(change, of_addressee=True)]
    original, *others = logits_of(model, [example, *cases])
    has_personas = design["variant"] != "base"
    assert [not torch.allclose(original, other, atol=1e-5) for other in others] == [True, has_personas, has_personas]


def test_each_message_is_encoded_once_a_batch(backbones, graphs):
    examples = graphs["train"].examples(context=4)
    inputs, _ = shaken_model(backbones["bart"], graphs, variant="base").batch(examples)
    assert len(inputs.sources[0].texts.lengths) == len({turn.row for example in examples for turn in example.context})


def test_perplexity_covers_the_same_tokens_in_every_variant(backbones, graphs):
    examples = graphs["valid"].examples(context=4)
    for design in DESIGNS:
        model = shaken_model(backbones["bart"], graphs, **design)
        losses = []
        for example in examples:
            tokens = [*model.network.tokenizer.encode(example.reference, 99), model.network.tokenizer.special.end]
            (logits,) = logits_of(model, [example])
            losses += [-row.log_softmax(0)[token].item() for row, token in zip(logits, tokens, strict=True)]
        assert model.perplexity(graphs["valid"]) == pytest.approx(math.exp(sum(losses) / len(losses)), rel=1e-4)


def test_concat_puts_both_personas_before_messages_and_response(backbones, graphs):
    rows = [
        *thread(("a", "", "x", "rain"), persona="liberal spectator"),
        *thread(("b", "a", "y", "no"), persona="female avoider"),
    ]
    (example,) = hetermpc.build_graphs(rows)["train"].examples()
    model = shaken_model(backbones["bert"], graphs, variant="concat", persona_style="laconic", boundary_tokens=True)
    special, inputs = model.network.special, model.network.inputs([example])
    x, y, rain = (model.network.tokenizer.encode(text, 9) for text in ("liberal spectator", "female avoider", "rain"))
    bosp, eosp, boap, eoap = range(special.first_extra, special.first_extra + 4)
    assert inputs.sources[0].texts.ids.tolist() == [special.start, bosp, *x, eosp, boap, eoap, *rain, special.end]
    assert inputs.prefixes == [(bosp, *y, eosp, boap, *x, eoap, special.start)]


def test_flat_tags_speakers_and_repeats_the_parent(backbones, graphs):
    rows = thread(("a", "", "x", "rain"), ("b", "a", "z", "soup"), ("c", "a", "y", "no"))
    rows[2]["persona"] = "liberal spectator"
    model = shaken_model(backbones["bart"], graphs, variant="flat", persona_words=False)
    source = model.network.transcript(hetermpc.build_graphs(rows)["train"].examples()[1])
    assert (
        model.network.tokenizer.decode(source) == "b : rain c to b : soup a ( liberal spectator ) replies to b : rain"
    )


@every_design
def test_crowded_threads_of_long_messages_fit(backbones, graphs, design):
    rows = [
        row | {"addressee": f"absent{n}"}
        for n in range(60)
        for row in thread((f"m{n}", "m0" if n else "", f"p{n}", "rain " * 300), persona="liberal spectator")
    ]
    model = shaken_model(backbones["bert"], graphs, **design, context=12)
    (logits,) = logits_of(model, hetermpc.build_graphs(rows)["train"].examples([-1], context=12))
    assert len(logits) == model.config.max_tokens
    assert logits.isfinite().all()


@pytest.mark.pretrained
@pytest.mark.parametrize("variant", ["graph", "concat", "base"])
def test_a_planted_effect_is_learnt_for_unseen_speakers(variant):
    from planted import CHANCE, exact_share

    share = exact_share(variant)
    assert share < 2 * CHANCE if variant == "base" else share >= 0.9


def test_history_reaches_the_response_alone_and_in_a_batch_in_either_fusion(backbones, graphs):
    for fusion in ("late", "interleaved"):
        model = shaken_model(backbones["bart"], graphs, fusion=fusion, latent_relations=True)
        first, second = graphs["train"].examples([0, 9], context=4)
        cases = [first, replace(first, history=("cat blue", "slow")), replace(second, history=("slow",))]
        together = logits_of(model, cases)
        assert not torch.allclose(together[0], together[1], atol=1e-5)
        for case, logits in zip(cases, together, strict=True):
            torch.testing.assert_close(logits_of(model, [case])[0], logits, atol=1e-4, rtol=1e-4)


@every_fusion
def test_the_parent_is_predicted_without_sight_of_the_link(backbones, graphs, fusion):
    model = shaken_model(backbones["bart"], graphs, fusion=fusion)
    rows = chat_rows(1, seed=5, longest=14)
    logits = []
    for parent in rows[:-1]:
        split = hetermpc.build_graphs([*rows[:-1], rows[-1] | {"reply_to": parent["id"]}])["train"]
        logits.append(model.network.parent_logits(model.examples(split, [0, -1]), model.hardware)[1])
    torch.testing.assert_close(torch.stack(logits), logits[0].expand(len(logits), -1))


def test_a_model_learns_whom_to_answer(backbones, tmp_path):
    """In this generated corpus people answer what was addressed to them, wherever it stands."""

    def conversation(number):
        others = [("b", "a", "y", "soup"), ("c", "", "z", "desk")][:: 1 if number % 2 else -1]
        return thread(("a", "", "x", "rain"), *others, ("d", "b", "x", "yes"), conversation=f"c{number}")

    graphs = hetermpc.build_graphs([row for number in range(60) for row in conversation(number)])
    model = hetermpc.train(graphs, tmp_path, backbone=backbones["bart"], epochs=4, batch_size=8, **SMALL)
    for messages in (conversation(0)[:-1], conversation(1)[:-1]):
        assert next(iter(model.whom_to_answer(messages, "x"))) == "b"
        assert model.respond(messages, "x", choose_parent=True) == model.respond(messages, "x", "b")
        assert hetermpc.case_study(model, messages, speaker="x", choose_parent=True)["reply_to"] == "b"


def test_steering_is_weaker_on_a_corpus_without_personas_unless_it_is_set(backbones, graphs):
    plain = hetermpc.build_graphs([row | {"persona": ""} for row in chat_rows()])
    cases = [(graphs, {}), (plain, {}), (plain, {"steering": 1})]
    scales = [shaken_model(backbones["bart"], store, **own).network.graph.steering_scale for store, own in cases]
    assert [float(scale / scales[0]) for scale in scales] == pytest.approx([1, 0.2, 1])
