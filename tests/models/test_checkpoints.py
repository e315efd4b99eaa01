"""Unusual checkpoints are converted rightly or refused."""

import shutil

import pytest
import torch
import transformers
from support import FAMILIES, shake
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers

import hetermpc
from hetermpc.backbones import tokenizer
from hetermpc.backbones.pretrained import load_backbone
from hetermpc.nn.packing import Sequences

ROW = (2, 5, 6, 7, 9)


@pytest.fixture
def resaved(backbones, tmp_path):
    """Saves a model of another class or config over a copy of a tiny backbone."""

    def save(family, model_class, **changes):
        shutil.copytree(backbones[family], tmp_path, dirs_exist_ok=True)
        torch.manual_seed(0)
        model = shake(model_class(transformers.AutoConfig.from_pretrained(tmp_path, **changes)), 0.3).eval()
        model.save_pretrained(tmp_path)
        return model

    return save


@pytest.mark.parametrize(("family", "part"), [("t5", "T5EncoderModel"), ("bert", "BertModel")])
def test_a_checkpoint_with_missing_weights_is_refused(resaved, tmp_path, family, part):
    resaved(family, getattr(transformers, part))
    with pytest.raises(hetermpc.InputError, match="weights are missing"):
        load_backbone(str(tmp_path), FAMILIES)


def test_weights_of_another_size_are_refused(backbones, tmp_path):
    shutil.copytree(backbones["bart"], tmp_path, dirs_exist_ok=True)
    transformers.AutoConfig.from_pretrained(tmp_path, vocab_size=999).save_pretrained(tmp_path)
    with pytest.raises(hetermpc.InputError, match="wrong size"):
        load_backbone(str(tmp_path), FAMILIES)


@pytest.mark.parametrize(
    "change", [{"tie_word_embeddings": False}, {"scale_attn_weights": False}, {"scale_attn_by_inverse_layer_idx": True}]
)
def test_gpt2s_options_give_the_logits_of_transformers(resaved, tmp_path, change):
    stock = resaved("gpt2", transformers.GPT2LMHeadModel, **change)
    backbone = load_backbone(str(tmp_path), ["gpt2"])[0].eval()
    ours = backbone.logits(backbone.decode(Sequences.of([ROW]), [None, None]))
    torch.testing.assert_close(ours, stock(torch.tensor([ROW])).logits[0], atol=1e-4, rtol=1e-4)


def test_an_untied_bert_keeps_its_own_head(resaved, tmp_path):
    head = resaved("bert", transformers.BertForMaskedLM, tie_word_embeddings=False).cls.predictions.decoder
    states = torch.randn(3, 16)
    torch.testing.assert_close(load_backbone(str(tmp_path), FAMILIES)[0].logits(states), head(states))


def test_an_untied_bart_is_taken_only_if_its_two_sides_embed_alike(resaved, tmp_path):
    stock = resaved("bart", transformers.BartForConditionalGeneration, tie_word_embeddings=False)
    with pytest.raises(hetermpc.InputError, match="different word embeddings"):
        load_backbone(str(tmp_path), FAMILIES)
    stock.model.decoder.embed_tokens.load_state_dict(stock.model.encoder.embed_tokens.state_dict())
    stock.save_pretrained(tmp_path)
    backbone, _ = load_backbone(str(tmp_path), FAMILIES)
    assert torch.equal(backbone.embedding, stock.model.encoder.embed_tokens.weight)
    assert torch.equal(backbone.head_weight, stock.lm_head.weight)


def word_pieces(text):
    normalizer, splitter = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    words = [word for word, _ in splitter.pre_tokenize_str(normalizer.normalize_str(text))]
    vocabulary = {word: index for index, word in enumerate(dict.fromkeys(["[UNK]", "[CLS]", "[SEP]", *words]))}
    backend = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    backend.normalizer, backend.pre_tokenizer, backend.decoder = normalizer, splitter, decoders.WordPiece()
    return backend


def our_tokenizer(text):
    return tokenizer.Tokenizer(word_pieces(text).to_str(), tokenizer.SpecialTokens(1, 2, 0, [1], [0, 1, 2], 99))


@pytest.mark.parametrize(("words", "error"), [(3, "lacks special tokens"), (500, "its tokenizer has 503 tokens")])
def test_a_tokenizer_of_another_family_is_explained(backbones, tmp_path, words, error):
    for name in ("config.json", "model.safetensors"):
        shutil.copy(f"{backbones['bart']}/{name}", tmp_path)
    marks = {"unk_token": "[UNK]", "cls_token": "[CLS]", "sep_token": "[SEP]"}
    backend = word_pieces(" ".join(f"w{number}" for number in range(words)))
    transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **marks).save_pretrained(tmp_path)
    with pytest.raises(hetermpc.InputError, match=error):
        load_backbone(str(tmp_path), FAMILIES)


@pytest.mark.parametrize(
    "text",
    [
        "i don't think it's what you've said, is it?",
        'run "apt-get update" (twice) at 10:30, @user: 3.5% of $1,000',
    ],
)
def test_word_pieces_are_joined_as_people_write(text):
    ours = our_tokenizer(text)
    assert ours.decode(ours.encode(text, 99)) == text


def test_unknown_text_is_counted_by_its_characters():
    assert our_tokenizer("known").unknown_share(["known", "привет known"]) == 6 / 16
