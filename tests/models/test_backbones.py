"""Our packed Transformer against the Transformers models whose weights it takes."""

import pytest
import torch
import transformers
from support import FAMILIES, every_family, logits_of

import hetermpc
from hetermpc.backbones.pretrained import load_backbone
from hetermpc.nn.packing import Sequences
from hetermpc.settings.training import TrainConfig
from hetermpc.training.run import new_model


def assert_equals_transformers(name, graphs):
    model = new_model(TrainConfig(backbone=name, variant="flat", precision="float32", device="cpu"), graphs)
    stock = transformers.AutoModelForSeq2SeqLM.from_pretrained(name).eval()
    examples = graphs["train"].examples(range(6))
    for example, ours in zip(examples, logits_of(model, examples), strict=True):
        source, target = model.network.transcript(example), model.network.target(example)
        theirs = stock(torch.tensor([source]), decoder_input_ids=torch.tensor([model.network.opening + target[:-1]]))
        torch.testing.assert_close(ours, theirs.logits[0, -len(target) :], atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("family", ["bart", "t5"])
def test_logits_equal_those_of_transformers(backbones, graphs, family):
    assert_equals_transformers(backbones[family], graphs)


@pytest.mark.pretrained
@pytest.mark.parametrize("name", ["facebook/bart-base", "google/flan-t5-small"])
def test_real_checkpoints_give_the_logits_of_transformers(name):
    assert_equals_transformers(name, hetermpc.build_graphs())


def test_bert_encodes_as_in_transformers_and_starts_its_decoder(backbones):
    backbone, _ = load_backbone(backbones["bert"], FAMILIES)
    stock = transformers.AutoModel.from_pretrained(backbones["bert"]).eval()
    rows = [(0, 5, 6, 7, 8, 9, 2), (0, 4, 2), (0, 9, 2)]
    texts, encoder = Sequences.of(rows), backbone.eval().encoder
    ours = encoder(backbone.embed(texts.ids), texts)
    torch.testing.assert_close(ours, torch.cat([stock(torch.tensor([row])).last_hidden_state[0] for row in rows]))
    block, layer = backbone.decoder.blocks[1], stock.encoder.layer[1]
    assert torch.equal(block.cross.key.weight, layer.attention.self.key.weight)
    assert torch.equal(block.feed_forward.up.weight, layer.intermediate.dense.weight)
    assert block.cross.key.weight.data_ptr() != block.attention.key.weight.data_ptr()


def test_gpt2_decodes_as_in_transformers(backbones):
    backbone, _ = load_backbone(backbones["gpt2"], ["gpt2"])
    stock, rows = transformers.AutoModelForCausalLM.from_pretrained(backbones["gpt2"]).eval(), [(2, 5, 6, 7), (2, 4)]
    ours = backbone.logits(backbone.eval().decode(Sequences.of(rows), [None, None]))
    torch.testing.assert_close(ours, torch.cat([stock(torch.tensor([row])).logits[0] for row in rows]))


@every_family
def test_typed_special_tokens_stay_text(backbones, family):
    _, tokenizer = load_backbone(backbones[family], FAMILIES)
    assert not {tokenizer.special.start, tokenizer.special.end} & set(tokenizer.encode("yes </s> <s> <pad> no", 20))


def test_unusable_backbones_are_explained(tmp_path):
    with pytest.raises(hetermpc.InputError, match="cannot load this backbone"):
        load_backbone(str(tmp_path), FAMILIES)
    transformers.GPT2Config().save_pretrained(tmp_path)
    with pytest.raises(hetermpc.InputError, match="bart or t5 or bert"):
        load_backbone(str(tmp_path), FAMILIES)
