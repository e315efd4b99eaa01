"""The graph on tiny Llama, Qwen, Gemma and GPT-2 models."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from support import CAUSAL_FAMILIES, SMALL, chat_rows, logits_of, shaken_model

import hetermpc
from hetermpc.causal.segments import role
from hetermpc.causal.transcript import with_text
from hetermpc.settings.decoding import Decoding
from hetermpc.settings.training import TrainConfig
from hetermpc.training.run import new_model

every_causal_family = pytest.mark.parametrize("family", CAUSAL_FAMILIES)
CLOSE = {"atol": 2e-4, "rtol": 2e-4}


def dated_rows():
    """A thread of 40 messages, which is three stretches, after short ones that give its speakers history."""
    rows = [*chat_rows(5, seed=1), *(row | {"conversation_id": "long"} for row in chat_rows(1, 3, 40, 40))]
    return [row | {"timestamp": 1e9 + number, "split": "train"} for number, row in enumerate(rows)]


def store_of(rows):
    speakers = [{"speaker": "p0", "disclosures": ["i keep a blue desk", "i am slow"]}]
    return hetermpc.build_graphs(rows, speakers=speakers)


@pytest.fixture(scope="module")
def threads():
    return store_of(dated_rows())


def stock_logits(stock, network, example):
    """One example alone through Transformers' own attention, with the mask and the bias spelled out."""
    target = network.target(example)
    *segments, header = network.transcript(example)
    segments.append(with_text(header, target[:-1], network.end_token))
    owners = [index for index, segment in enumerate(segments) for _ in segment.tokens]
    visible = torch.ones(len(owners), len(owners), dtype=torch.bool).tril()
    for query, owner in enumerate(owners):
        if segments[owner].stands_alone:
            visible[query] &= torch.tensor([other in (0, owner) for other in owners])
    roles = torch.tensor([[role(reader, other) for other in segments] for reader in segments])[owners][:, owners]

    def set_mask(layer, arguments, keywords):
        window = getattr(layer, "sliding_window", None) or len(owners)
        bias = network.role_bias[layer.layer_idx][roles].permute(2, 0, 1)
        mask = bias.masked_fill(~visible.triu(1 - window), -torch.inf)[None]
        return arguments, keywords | {"attention_mask": mask}

    attentions = [module for module in stock.modules() if type(module).__name__.endswith("Attention")]
    hooks = [module.register_forward_pre_hook(set_mask, with_kwargs=True) for module in attentions]
    logits = stock(torch.tensor([[token for segment in segments for token in segment.tokens]])).logits[0]
    for hook in hooks:
        hook.remove()
    return logits[-len(target) - 1 : -1]


def load_stock(folder):
    return transformers.AutoModelForCausalLM.from_pretrained(folder, attn_implementation="eager").eval()


@every_causal_family
@pytest.mark.parametrize("variant", ["base", "flat"])
@torch.no_grad()
def test_new_parts_start_as_transformers_on_the_plain_transcript(backbones, threads, family, variant):
    model = new_model(TrainConfig.of(SMALL | {"backbone": backbones[family], "variant": variant}), threads)
    stock, examples = load_stock(backbones[family]), model.examples(threads["train"])[::4]
    for example, logits in zip(examples, logits_of(model, examples), strict=True):
        target = model.network.target(example)
        tokens = [token for segment in model.network.transcript(example) for token in segment.tokens]
        expected = stock(torch.tensor([[*tokens, *target]])).logits[0, -len(target) - 1 : -1]
        torch.testing.assert_close(logits, expected, **CLOSE)


@every_causal_family
@pytest.mark.parametrize("bias_size", [0, 1])
@torch.no_grad()
def test_notes_and_the_bias_equal_a_dense_mask_in_transformers(backbones, threads, family, bias_size):
    model = new_model(TrainConfig.of(SMALL | {"backbone": backbones[family]}), threads)
    model.network.role_bias.normal_().mul_(bias_size)
    stock, examples = load_stock(backbones[family]), model.examples(threads["train"])[::5]
    assert any(example.history for example in examples)
    for example, logits in zip(examples, logits_of(model, examples), strict=True):
        torch.testing.assert_close(logits, stock_logits(stock, model.network, example), **CLOSE)


@every_causal_family
def test_a_response_scores_the_same_in_any_batch(backbones, threads, family):
    model, split = shaken_model(backbones[family], threads), threads["train"]
    together = logits_of(model, model.examples(split))
    order = np.random.default_rng(0).permutation(len(split))[:12].tolist()
    for indices in (order, order[:1], order[1:3]):
        for index, logits in zip(indices, logits_of(model, model.examples(split, indices)), strict=True):
            torch.testing.assert_close(logits, together[index], **CLOSE)


@every_causal_family
def test_no_gold_text_later_message_link_or_speaker_changes_a_score(backbones, threads, family):
    model, rows = shaken_model(backbones[family], threads), dated_rows()
    cut = len(rows) - 17
    changed = [*rows[:cut], rows[cut] | {"text": "soup soup soup"}]
    changed += [
        row | {"text": "no cat", "reply_to": "m0", "speaker": "p9", "persona": "avoider"} for row in rows[cut + 1 :]
    ]
    before, after = (logits_of(model, model.examples(store["train"])) for store in (threads, store_of(changed)))
    gold = threads["train"].rows.tolist().index(cut)
    torch.testing.assert_close(after[:gold], before[:gold], **CLOSE)
    torch.testing.assert_close(after[gold][0], before[gold][0], **CLOSE)
    assert not torch.allclose(after[gold + 1][0], before[gold + 1][0], **CLOSE)


@every_causal_family
@torch.no_grad()
def test_cached_and_uncached_decoding_agree(backbones, threads, family):
    model = shaken_model(backbones[family], threads)
    examples = model.examples(threads["train"])[-44:]
    stepper = model.network.read(examples, model.hardware).stepper(5)
    paths = [(example, ()) for example in examples]
    for rows in (list(range(44)), [0, 3, 3, 17, 43], [2, 1, 4], [2]):  # rows go on, end, fork and swap places
        tokens = [4 + index % 9 for index in range(len(rows))]
        stepper.advance(rows, tokens)
        paths = [(paths[row][0], (*paths[row][1], token)) for row, token in zip(rows, tokens, strict=True)]
        for logits, (example, so_far) in list(zip(stepper.logits, paths, strict=True))[-3:]:
            torch.testing.assert_close(
                logits, model.network.logits(*model.batch([example], [(*so_far, 0)]))[-1], **CLOSE
            )


@pytest.mark.parametrize("decoding", [{"beams": 3}, {"top_p": 0.9}, {"guidance": 1, "no_copy_ngram": 2}], ids=str)
def test_responses_do_not_depend_on_the_batch(backbones, threads, decoding, monkeypatch):
    model, split = shaken_model(backbones["llama"], threads), threads["train"][-20:]
    together = model.generate(split, max_new_tokens=5, **decoding)
    monkeypatch.setattr("hetermpc.causal.batch._TOKENS_AT_ONCE", 60)
    assert model.generate(split, max_new_tokens=5, batch_size=12, **decoding) == together


def test_each_message_of_a_stretch_is_computed_once(backbones, threads):
    model = shaken_model(backbones["llama"], threads)
    stretch = model.examples(threads.conversation("long"))[16:32]
    whole, last = (
        sum(len(step.ids) for step in model.batch(part)[0].forest.passes) for part in (stretch, stretch[-1:])
    )
    assert whole == last
    for example in stretch:  # however far back its parent lies
        assert example.response.parent in [
            segment.turn.row for segment in model.network.transcript(example) if segment.turn
        ]


def test_a_transcript_that_outgrows_the_backbone_starts_afresh(backbones, threads):
    model = shaken_model(backbones["gpt2"], threads)
    model.network.style = replace(model.network.style, longest=70)
    examples = model.examples(threads.conversation("long"))
    for example in examples:
        transcript = model.network.transcript(example)
        assert sum(len(segment.tokens) for segment in transcript) <= 70
        assert example.response.parent in [segment.turn.row for segment in transcript if segment.turn]
    torch.testing.assert_close(logits_of(model, examples)[-2], logits_of(model, examples[-2:-1])[0], **CLOSE)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_every_part_learns_and_recomputing_changes_no_gradient(backbones, threads, precision):
    gradients = []
    for recompute in (False, True):
        model = shaken_model(backbones["llama"], threads, precision=precision)
        if recompute:
            model.network.recompute_activations()
        batch = model.batch(model.examples(threads["train"])[-20:])
        with model.hardware.autocast():
            objective, _ = model.network.train().objective(*batch)
        objective.backward()
        gradients.append({name: weight.grad for name, weight in model.network.named_parameters()})
    torch.testing.assert_close(*gradients)
    for name in ("role_bias", "graph.layers.0.attention.message", "backbone.model.layers.0.self_attn.k_proj.weight"):
        assert gradients[0][name].any()


def test_a_line_break_in_a_text_cannot_forge_a_message(backbones, threads):
    network = shaken_model(backbones["llama"], threads).network
    assert network.tokenize("yes\nb to a: no </s>", 64).count(network.end_token) == 0


def test_a_response_begins_with_its_forced_opening(backbones, threads):
    model = shaken_model(backbones["llama"], threads)
    openings = [model.network.tokenize(text, 9) for text in ("cat cat cat cat", "soup")]
    for decoding in (Decoding(max_new_tokens=2), Decoding(beams=3, max_new_tokens=6), Decoding(top_k=5, guidance=1)):
        with model.inference():
            first, second = model.network.read(model.examples(threads["train"], [0, 1]), model.hardware).respond(
                decoding, openings
            )
        assert first.startswith("cat cat cat cat") and second.startswith("soup")


def test_a_model_that_mixes_tokens_outside_attention_is_refused(backbones, threads, tmp_path):
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "num_key_value_heads": 2}
    config = transformers.Lfm2Config(
        vocab_size=99, layer_types=["conv", "full_attention"], initializer_range=0.5, **sizes
    )
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(backbones["llama"]).save_pretrained(tmp_path)
    with pytest.raises(hetermpc.InputError, match="other results on packed tokens"):
        shaken_model(str(tmp_path), threads)


@every_causal_family
def test_scoring_gives_the_losses_that_training_sees(backbones, threads, family):
    model, split = shaken_model(backbones[family], threads), threads["train"]
    examples = model.examples(split)
    targets = [torch.tensor(model.network.target(example)) for example in examples]
    pairs = zip(logits_of(model, examples), targets, strict=True)
    expected = [torch.nn.functional.cross_entropy(*pair, reduction="sum").item() for pair in pairs]
    assert model.losses(split)[:, 0] == pytest.approx(expected, abs=1e-3)
