"""A generated corpus with a planted effect, which shows whether personas and reply links reach the response.

A reply has three parts: its speaker's behaviour decides the first, its parent's text the second, and its
addressee's leaning the third. Every conversation has new speakers, so test speakers are unseen. Nobody speaks
twice and only the last message is a reply, so the text gives no persona away: without personas a model can
get 1 response in 12 right.

usage: python benchmarks/planted.py [NAME...]

A name is a variant, which runs on a two-layer BERT, or a type of causal model, which runs `graph` from random weights.
"""

import json
import random
import sys
import tempfile

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

import hetermpc

OPENINGS = {"avoider": "maybe", "expressor": "wow", "spectator": "noted", "suppressor": "actually"}
ENDINGS = {"conservative": "friend", "independent": "neighbor", "liberal": "colleague"}
TOPICS = {"rain": "umbrella", "dinner": "soup", "music": "piano", "travel": "train", "sport": "tennis", "work": "desk"}
CHANCE = 1 / (len(OPENINGS) * len(ENDINGS))
CAUSAL_TYPES = ("llama", "qwen3", "gemma2", "gpt2")
SETTINGS = {"backbone": "google/bert_uncased_L-2_H-128_A-2", "epochs": 2}


def planted_rows(conversations: int, seed: int = 0) -> list[dict[str, str]]:
    rng = random.Random(seed)
    rows = []
    for number in range(conversations):
        topics = rng.sample(list(TOPICS), rng.randint(2, 4))
        people = [(rng.choice(list(ENDINGS)), rng.choice(list(OPENINGS))) for _ in range(len(topics) + 1)]
        parent = rng.randrange(len(topics))
        reply = f"{OPENINGS[people[-1][1]]} the {TOPICS[topics[parent]]} my {ENDINGS[people[parent][0]]}"
        for index, text in enumerate([*(f"let us talk about {topic}" for topic in topics), reply]):
            rows.append(
                {
                    "conversation_id": f"c{number}",
                    "id": f"m{index}",
                    "reply_to": f"m{parent}" if text is reply else "",
                    "speaker": f"person-{number}-{index}",
                    "persona": " ".join(people[index]),
                    "text": text,
                }
            )
    return rows


def exact_share(variant: str, conversations: int = 2000, **settings: object) -> float:
    """The share of test responses that a model trained on the corpus gets exactly right."""
    graphs = hetermpc.build_graphs(planted_rows(conversations))
    with tempfile.TemporaryDirectory() as folder:
        records = hetermpc.train(graphs, folder, variant=variant, **SETTINGS | settings).generate(graphs["test"])
    return sum(record["response"] == record["reference"] for record in records) / len(records)


def save_untrained(model_type: str, folder: str) -> str:
    """A two-layer causal model with random weights, and a token for each word of the corpus."""
    rows = planted_rows(200)
    text = " ".join(f"{row['text']} {row['persona']}" for row in rows)
    words = dict.fromkeys(f"</s> <unk> A B C D E About to : ; leaning behavior {text}".split())
    backend = Tokenizer(models.WordLevel({word: index for index, word in enumerate(words)}, unk_token="<unk>"))
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="</s>", unk_token="<unk>").save_pretrained(
        folder
    )
    sizes = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4, "initializer_range": 0.1}
    if model_type != "gpt2":
        sizes |= {"intermediate_size": 128, "num_key_value_heads": 2, "head_dim": 16}
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        model_type, vocab_size=len(words), bos_token_id=0, eos_token_id=0, **sizes
    )
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder


def untrained_causal_share(model_type: str) -> float:
    settings = {"lr": 2e-3, "dropout": 0, "graph_width": 32, "graph_heads": 2, "precision": "float32", "epochs": 4}
    with tempfile.TemporaryDirectory() as folder:
        return exact_share("graph", backbone=save_untrained(model_type, folder), **settings)


if __name__ == "__main__":
    names = sys.argv[1:] or ("graph", "concat", "flat", "base", *CAUSAL_TYPES)
    shares = {name: untrained_causal_share(name) if name in CAUSAL_TYPES else exact_share(name) for name in names}
    print(json.dumps(shares | {"chance": CHANCE}))
