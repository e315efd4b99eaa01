import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from support import shaken_model, thread

import hetermpc
from hetermpc.inference.likelihood import _lost_nats, summed_losses
from hetermpc.settings.decoding import Decoding

LONG = "rain soup piano " * 20  # cut within a word, at 250 characters


def replies(*texts):
    rows = thread(("m", "", "ana", "yes"), *((f"r{n}", "m", "bo", text) for n, text in enumerate(texts)))
    return hetermpc.build_graphs(rows).conversation("c")


@pytest.mark.parametrize("max_tokens", [2, 60])
def test_byte_losses_score_250_characters_and_the_end_whatever_max_tokens(backbones, graphs, max_tokens):
    model, split = shaken_model(backbones["bart"], graphs, max_tokens=max_tokens), replies("blue cat desk", "x" + LONG)
    network, texts = model.network, ["blue cat desk", ("x" + LONG)[:250]]
    targets = [(*network.tokenize(texts[0], 999), network.end_token), network.tokenize(texts[1], 999)]
    with model.inference():
        nats = summed_losses(network.read(model.examples(split), model.hardware), targets)
    nats += [_lost_nats(network, text) for text in texts]
    np.testing.assert_allclose(model.byte_losses(split), np.column_stack([nats, [14, 250]]), rtol=1e-5)

    records = model.records(split, Decoding(max_new_tokens=1), scored=True)
    scored = [[record[name] for name in ("loss", "tokens", "byte_loss", "bytes")] for record in records]
    np.testing.assert_allclose(scored, np.hstack([model.losses(split), model.byte_losses(split)]), rtol=1e-5)


def test_a_tokenizer_pays_for_the_words_and_the_case_that_it_loses(trained):
    assert _lost_nats(trained.network, "你好") == pytest.approx(6 * 8 * math.log(2))
    assert _lost_nats(trained.network, "Blue Cat") == pytest.approx(math.log(8 * math.comb(7, 2)))


def test_text_that_the_tokenizer_does_not_know_gets_no_score(trained, monkeypatch):
    monkeypatch.setattr("hetermpc.models.coverage.MOST_UNKNOWN", 0.5)
    for score in (trained.perplexity, trained.byte_losses, lambda split: trained.records(split, Decoding(), True)):
        with pytest.raises(hetermpc.InputError, match="unknown token"):
            score(replies("你好 世界"))


def test_a_split_is_given_by_name(trained, graphs):
    assert trained.perplexity("test") == trained.perplexity(graphs["test"])
    assert trained.generate("valid", max_new_tokens=2) == trained.generate(graphs["valid"], max_new_tokens=2)
    with pytest.raises(hetermpc.InputError, match="train, valid, test"):
        trained.perplexity("dev")


def test_exact_scores_in_float32_and_then_restores_the_precision(backbones, graphs):
    model = shaken_model(backbones["bart"], graphs)
    model.network.bfloat16().float()
    expected = model.losses(graphs["test"])
    model.network.bfloat16()
    model.hardware = replace(model.hardware, bfloat16=True)
    with model.exact():
        np.testing.assert_array_equal(model.losses(graphs["test"]), expected)
    assert model.hardware.bfloat16
    assert {parameter.dtype for parameter in model.network.parameters()} == {torch.bfloat16}
