from dataclasses import replace
from itertools import pairwise

import pytest
import torch
import transformers
from support import every_design, every_family, shaken_model

from hetermpc.generation.sampling import sample, sampling_draws, sampling_weights
from hetermpc.settings.decoding import Decoding
from hetermpc.settings.training import TrainConfig
from hetermpc.training.run import new_model


@torch.no_grad()
def assert_cached_equals_uncached(model, examples):
    stepper = model.network.read(examples, model.hardware).stepper(5)
    paths = [(example, ()) for example in examples]
    # Rows go on, end, fork and swap places, as they do in a search.
    for rows in (list(range(20)), [0, 3, 3, 17, 19], [2, 1, 3], [2]):
        tokens = [4 + index % 9 for index in range(len(rows))]
        stepper.advance(rows, tokens)
        paths = [(paths[row][0], (*paths[row][1], token)) for row, token in zip(rows, tokens, strict=True)]
        for logits, (example, so_far) in list(zip(stepper.logits, paths, strict=True))[-5:]:
            uncached = model.network.logits(*model.batch([example], [(*so_far, 0)]))[-1]
            torch.testing.assert_close(logits, uncached, atol=1e-4, rtol=1e-4)


@every_family
@every_design
def test_cached_and_uncached_decoding_agree(backbones, graphs, family, design):
    model = shaken_model(backbones[family], graphs, **design)
    assert_cached_equals_uncached(model, model.examples(graphs["train"], range(20)))


@pytest.mark.parametrize(
    ("variant", "family"), [("twin", "t5"), ("style", "t5"), ("style", "bart"), ("user-id", "bart"), ("paa", "gpt2")]
)
def test_they_agree_in_the_perspective_variants(backbones, conflicts, variant, family):
    model = shaken_model(backbones[family], conflicts, variant=variant)
    assert_cached_equals_uncached(model, model.examples(conflicts["train"], range(20)))


@pytest.mark.parametrize("family", ["bart", "t5"])
@pytest.mark.parametrize("beams", [1, 3])
def test_greedy_and_beam_search_equal_those_of_transformers(backbones, graphs, family, beams):
    model = new_model(TrainConfig(backbone=backbones[family], variant="flat", precision="float32"), graphs)
    stock = transformers.AutoModelForSeq2SeqLM.from_pretrained(backbones[family]).eval()
    examples = graphs["train"].examples(range(12))
    lengths = {"min_new_tokens": 2, "max_new_tokens": 12}
    ours = model.respond_to(examples, Decoding(beams=beams, no_repeat_ngram=2, **lengths))
    for example, response in zip(examples, ours, strict=True):
        theirs = stock.generate(
            torch.tensor([model.network.transcript(example)]),
            decoder_input_ids=torch.tensor([model.network.opening]),
            suppress_tokens=model.network.tokenizer.unspeakable(stock.config.vocab_size),
            no_repeat_ngram_size=2,
            num_beams=beams,
            **lengths,
            **({"early_stopping": True} if beams > 1 else {}),
        )
        assert response == model.network.tokenizer.decode(theirs[0].tolist())


@every_family
@pytest.mark.parametrize("decoding", [{}, {"beams": 3}, {"top_p": 0.9}, {"top_p": 0.9, "top_k": 5}], ids=str)
def test_responses_repeat_and_do_not_depend_on_the_batch(backbones, graphs, family, decoding):
    model, split = shaken_model(backbones[family], graphs, variant="concat"), graphs["train"][:18]
    first, again, alone = (model.generate(split, max_new_tokens=6, batch_size=size, **decoding) for size in (99, 99, 1))
    assert len(first) == 18
    assert first == again == alone


def test_the_seed_changes_samples(trained, graphs):
    assert trained.generate(graphs["test"], top_k=9, seed=1) != trained.generate(graphs["test"], top_k=9, seed=2)


@pytest.mark.parametrize(("top_k", "top_p"), [(5, None), (None, 0.5), (10, 0.9), (None, 0.999)])
def test_top_k_and_top_p_keep_what_transformers_keeps(top_k, top_p):
    torch.manual_seed(0)
    logits = 2 * torch.randn(6, 3000, dtype=torch.float64)
    weights, tokens = sampling_weights(logits, Decoding(top_k=top_k, top_p=top_p, temperature=0.8))
    theirs = transformers.TopKLogitsWarper(top_k or 3000)(None, logits / 0.8)
    theirs = transformers.TopPLogitsWarper(top_p or 1.0)(None, theirs).softmax(1)
    torch.testing.assert_close(torch.zeros_like(logits).scatter(1, tokens, weights / weights.sum(1, True)), theirs)


def test_samples_follow_the_probabilities():
    logits = torch.tensor([0.1, 0.6, 0.0, 0.3]).log().expand(1000, 4)
    tokens = sample(logits, Decoding(top_k=4), (torch.arange(1000) + 0.5) / 1000)
    assert torch.bincount(tokens).tolist() == [100, 600, 0, 300]


def test_guidance_follows_its_equation(backbones, graphs):
    model = shaken_model(backbones["bart"], graphs)
    examples, network = model.examples(graphs["train"], range(0, 48, 4)), model.network
    forbidden = network.tokenizer.unspeakable(network.backbone.shape.vocabulary)
    lengths = {"min_new_tokens": 3, "max_new_tokens": 3, "no_repeat_ngram": 0}
    guided = model.respond_to(examples, Decoding(guidance=2, **lengths))
    for example, response in zip(examples, guided, strict=True):
        tokens = ()
        for _ in range(3):
            informed, blind = (
                network.logits(*model.batch([case], [(*tokens, 0)]))[-1].log_softmax(0)
                for case in (example, example.without_context())
            )
            allowed = [token for token in range(len(informed)) if token not in (*forbidden, network.end_token)]
            plausible = [token for token in allowed if informed[token].exp() >= 0.1 * informed.exp().max()]
            tokens += (max(plausible, key=lambda token: 3 * informed[token] - 2 * blind[token]),)
        assert response == network.tokenizer.decode(tokens)
    assert guided != model.respond_to(examples, Decoding(**lengths))


@pytest.mark.parametrize("search", [{}, {"beams": 2}, {"guidance": 1}], ids=str)
def test_no_run_is_copied_from_a_responses_own_context(backbones, graphs, search):
    model = shaken_model(backbones["bart"], graphs)
    examples, lengths = model.examples(graphs["train"], range(6)), {"min_new_tokens": 4, "max_new_tokens": 4}
    free = model.respond_to(examples, Decoding(**lengths, **search))
    examples = [replace(one, history=(text,)) for one, text in zip(examples, free, strict=True)]

    def copied(size):
        responses = model.respond_to(examples, Decoding(no_copy_ngram=size, **lengths, **search))
        return [
            pair
            for one, response in zip(examples, responses, strict=True)
            for pair in pairwise(response.split())
            if any(pair in pairwise(text.split()) for text in (*one.history, *(turn.text for turn in one.context)))
        ]

    assert copied(0)
    assert not copied(2)


def test_typed_conversations_do_not_share_their_draws(graphs):

    (example,) = graphs["train"].examples([0])
    other_text = replace(example, context=(replace(example.context[0], text="something else"), *example.context[1:]))
    swapped = example.with_persona(example.response.speaker, None)
    draws = sampling_draws([example, other_text, swapped], Decoding(top_k=5))
    assert draws[0, 0] != draws[1, 0]
    assert torch.equal(draws[0], draws[2])
