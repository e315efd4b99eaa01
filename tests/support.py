"""Tiny backbones and conversations, built here so that most tests need no download. All text is model-written."""

import csv
import json
import random
from pathlib import Path

import pytest
import torch
import transformers
from click.testing import CliRunner
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from hetermpc.cli import main
from hetermpc.data_loaders.conversations import load_conversations
from hetermpc.data_loaders.inputs.sources import sort_sources
from hetermpc.data_loaders.people.opt_outs import OptOuts
from hetermpc.data_loaders.reading import Reading
from hetermpc.settings.training import TrainConfig
from hetermpc.training.run import new_model

FAMILIES = ("bart", "t5", "bert")
_CAUSAL_CONFIGS = {
    "llama": ("llama", {"tie_word_embeddings": True}),
    "qwen": ("qwen3", {}),
    "gemma": ("gemma2", {"sliding_window": 12, "attn_logit_softcapping": 2.0, "final_logit_softcapping": 3.0}),
}
CAUSAL_FAMILIES = (*_CAUSAL_CONFIGS, "gpt2")
DESIGNS = [
    {"variant": "graph"},
    {"variant": "graph", "fusion": "interleaved"},
    {"variant": "concat"},
    {"variant": "concat", "fusion": "interleaved", "boundary_tokens": True, "persona_style": "laconic"},
    {"variant": "base"},
    {"variant": "flat"},
]
every_design = pytest.mark.parametrize("design", DESIGNS, ids=lambda design: "-".join(map(str, design.values())))
every_family = pytest.mark.parametrize("family", FAMILIES)
# Each perspective variant with each family that it runs on.
every_judge = pytest.mark.parametrize(
    ("variant", "family"),
    [(variant, family) for variant in ("graph", "twin", "style", "priming", "user-id") for family in ("bart", "t5")]
    + [("paa", "gpt2"), ("prompt", "chat"), ("lora", "chat")],
)
SMALL = {"graph_width": 12, "graph_heads": 2, "context": 4, "precision": "float32", "device": "cpu"}

WORDS = ["rain", "soup", "piano", "train", "desk", "cat", "blue", "slow", "yes", "no", "maybe", "today"]
PERSONAS = ["liberal spectator", "conservative expressor", "female liberal avoider", "i keep a cat and a piano", ""]
_OTHER_WORDS = "i keep a and am with ideology person to replies b c d e ( ) : . nta yta aita for ? my"

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
needs_real_data = pytest.mark.skipif(not SHARED_DATA.is_dir(), reason="the real corpora are not beside this checkout")


def save_backbone(family, folder):
    words = dict.fromkeys(["<s>", "<pad>", "</s>", "<unk>", *WORDS, *" ".join([*PERSONAS, _OTHER_WORDS]).split()])
    backend = Tokenizer(models.WordLevel({word: index for index, word in enumerate(words)}, unk_token="<unk>"))
    backend.normalizer, backend.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    marks = {"bos_token": "<s>", "cls_token": "<s>", "eos_token": "</s>", "sep_token": "</s>"}
    template = "{% for turn in messages %}<s> {{ turn['content'] }} </s> {% endfor %}<s>"
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, chat_template=template, pad_token="<pad>", unk_token="<unk>", **marks
    ).save_pretrained(folder)
    torch.manual_seed(0)
    size = len(words)
    if family == "bart":
        sides = {"layers": 3, "attention_heads": 2, "ffn_dim": 24}
        sizes = {f"{side}_{name}": value for side in ("encoder", "decoder") for name, value in sides.items()}
        config = transformers.BartConfig(vocab_size=size, d_model=16, forced_eos_token_id=None, **sizes)
        model = transformers.BartForConditionalGeneration(config)
    elif family == "t5":
        sizes = {"d_model": 16, "d_kv": 6, "d_ff": 24, "num_layers": 3, "num_heads": 2}
        ids = {"pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 1}
        config = transformers.T5Config(vocab_size=size, feed_forward_proj="gated-gelu", **sizes, **ids)
        model = transformers.T5ForConditionalGeneration(config)
    elif family == "gpt2":
        config = transformers.GPT2Config(
            vocab_size=size, n_embd=16, n_layer=2, n_head=2, bos_token_id=2, eos_token_id=2
        )
        model = transformers.GPT2LMHeadModel(config)
    elif family in _CAUSAL_CONFIGS:
        sizes = {"hidden_size": 16, "num_hidden_layers": 2, "intermediate_size": 24, "head_dim": 8}
        heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
        model_type, special = _CAUSAL_CONFIGS[family]
        config = transformers.AutoConfig.for_model(model_type, vocab_size=size, **sizes, **heads, **special)
        model = transformers.AutoModelForCausalLM.from_config(config)
    elif family == "chat":
        sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 24}
        model = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=size, **sizes))
    else:
        sizes = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 24}
        model = transformers.BertForMaskedLM(transformers.BertConfig(vocab_size=size, pad_token_id=1, **sizes))
    # T5 does not scale its attention scores, so large weights make it chaotic.
    shake(model, 0.05 if family == "t5" else 0.3).save_pretrained(folder)
    return str(folder)


def shake(module, size=0.1):
    """Move every weight, so that layers which start as the identity take part."""
    generator = torch.Generator().manual_seed(1)
    with torch.no_grad():
        for parameter in module.parameters():
            parameter += size * torch.randn(parameter.shape, generator=generator)
    return module


def shaken_model(backbone, graphs, **settings):
    model = new_model(TrainConfig.of(SMALL | {"backbone": backbone} | settings), graphs)
    shake(model.network)
    return model


def logits_of(model, examples):
    """The teacher-forced logits of each example."""
    with torch.no_grad():
        logits = model.network.logits(*model.batch(examples))
    return logits.split([len(model.network.target(example)) for example in examples])


def chat_rows(conversations=12, seed=0, longest=9, shortest=3):
    rng = random.Random(seed)
    return [
        {
            "conversation_id": f"c{number}",
            "id": f"m{index}",
            "reply_to": f"m{rng.randrange(index)}" if index else "",
            "speaker": f"p{(person := rng.randrange(len(PERSONAS)))}",
            "persona": PERSONAS[person],
            "text": " ".join(rng.choices(WORDS, k=rng.randint(1, 7))),
        }
        for number in range(conversations)
        for index in range(rng.randint(shortest, longest))
    ]


def conflict_tables(seed=0):
    """Posts, comments and histories, with authors who have from none to six disclosures."""
    rng = random.Random(seed)

    def words(count):
        return " ".join(rng.choices(WORDS, k=count))

    posts = [{"post_id": f"p{n}", "title": f"AITA for {words(1 + n % 4)} ?", "selftext": words(9)} for n in range(10)]
    comments = [
        {
            "post_id": f"p{n}",
            "comment_id": f"c{n}{a}",
            "author": f"a{a}",
            "body": f"{rng.choice(['NTA', 'YTA'])} {words(3)}",
        }
        for n in range(10)
        for a in rng.sample(range(7), 4)
    ]
    histories = [{"author": f"a{a}", "body": f"I keep my {words(n + 1)} cat."} for a in range(7) for n in range(a)]
    return posts, comments, histories


def load_corpus(source, seed=0, **sources):
    return load_conversations(sort_sources(source, **sources), Reading(), OptOuts([], {}), seed=seed)


def thread(*messages, conversation="c", **columns):
    """Rows from (id, reply_to, speaker, text) tuples."""
    names = ("id", "reply_to", "speaker", "text")
    return [{"conversation_id": conversation, **dict(zip(names, row, strict=True)), **columns} for row in messages]


def write_csv(path, rows, **dialect):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


def run(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def run_json(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


def said(store):
    """(id, parent's id, speaker, text) of every stored message."""
    rows = store.messages.to_pylist()
    return [
        (row["id"], rows[row["parent"]]["id"] if row["parent"] >= 0 else None, row["speaker"], row["text"])
        for row in rows
    ]


def records_read(store):
    return store.summary["utterances"] + sum(store.summary["skipped"].values())


def write_json(path, content, lines=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        "".join(json.dumps(record) + "\n" for record in content) if lines else json.dumps(content, indent=2)
    )
    return path
