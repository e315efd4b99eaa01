"""Generated corpora, and backbones built from their configs with random weights: all that timing needs, offline."""

import json
import random
from itertools import accumulate
from pathlib import Path
from typing import Any

from hetermpc.data_loaders.lexicon import ordinary_words
from hetermpc.data_loaders.personas import BEHAVIORS

_SIZES = {"bart": 50265, "gpt2": 50257, "chat": 49152}  # the vocabularies of BART-base, GPT-2 and SmolLM2-135M


class Writer:
    """English words in random order, with Zipf's frequencies."""

    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.words = sorted(filter(str.isalpha, ordinary_words()), key=lambda word: (len(word), word))[:20_000]
        self.weights = list(accumulate(1 / rank for rank in range(1, len(self.words) + 1)))

    def text(self, mean_words: float) -> str:
        count = 2 + int(self.rng.expovariate(1 / (mean_words - 2)))
        return " ".join(self.rng.choices(self.words, cum_weights=self.weights, k=count))


def chat_rows(messages: int, thread: int, seed: int = 0) -> list[dict[str, Any]]:
    """Threads of `thread` messages by four people each, with personas and times."""
    writer, personas = (
        Writer(seed),
        [f"{leaning} {behavior}" for leaning in ("liberal", "conservative") for behavior in BEHAVIORS],
    )
    return [
        {
            "conversation_id": number // thread,
            "id": number,
            "reply_to": number - writer.rng.randint(1, min(3, number % thread)) if number % thread else None,
            "speaker": f"person_{(person := (number // thread + writer.rng.randrange(4)) % 50)}",
            "persona": personas[person % len(personas)],
            "text": writer.text(14),
            "timestamp": 1_600_000_000 + number,
        }
        for number in range(messages)
    ]


def conflict_tables(verdicts: int, disclosures: int, seed: int = 0) -> tuple[list[Any], list[dict[str, Any]]]:
    """Posts with comments, and speakers, in the paper's proportions: 16 verdicts an author and 5 a post."""
    writer, authors = Writer(seed), max(4, verdicts // 16)
    posts = [{"post_id": f"p{number}", "title": f"AITA for {writer.text(12)}?"} for number in range(verdicts // 5 + 1)]
    comments = [
        {
            "post_id": f"p{number // 5}",
            "comment_id": f"c{number}",
            "author": f"author_{writer.rng.randrange(authors)}",
            "body": f"{writer.rng.choice(['NTA', 'YTA'])} {writer.text(40)}",
        }
        for number in range(verdicts)
    ]
    speakers = [
        {
            "speaker": f"author_{number}",
            "disclosures": [
                f"I {' '.join(writer.rng.choices(writer.words, k=writer.rng.randint(4, 19)))}"
                for _ in range(disclosures)
            ],
        }
        for number in range(authors)
    ]
    return [posts, comments], speakers


def write_reddit_dump(path: Path, comments: int, shape: str = "forum") -> Path:
    """`forum` interleaves threads of about 20 comments; `deep` is one chain, and `wide` one post's direct replies.

    A fifth as many authors as comments, some named with ordinary words; about 200 characters and 20 fields a comment.
    """
    from backports import zstd

    writer = Writer(0)
    rng, texts, threads = writer.rng, [writer.text(25) for _ in range(5000)], dict[int, list[int]]()
    unused = dict.fromkeys(("edited", "stickied", "archived", "gilded", "controversiality", "distinguished"), False)
    unused |= {
        "score": 1,
        "ups": 1,
        "subreddit_id": "t5_2qh1i",
        "retrieved_on": 1_700_000_000,
        "author_flair_text": None,
    }
    with zstd.open(path, "wt", encoding="utf-8") as file:
        if shape != "forum":
            file.write(
                json.dumps({"id": "0", "title": texts[0], "selftext": "", "author": "op_1", "created_utc": 1}) + "\n"
            )
        for number in range(1, comments + 1):
            post = number // 20 + rng.randrange(200) if shape == "forum" else 0
            earlier = threads.setdefault(post, [])
            answers_post = shape == "wide" or not earlier or (shape == "forum" and rng.random() < 0.3)
            parent = (
                f"t3_{post:x}" if answers_post else f"t1_{earlier[-1] if shape == 'deep' else rng.choice(earlier):x}"
            )
            person = rng.randrange(comments // 5)
            record = {
                "id": f"{number:x}",
                "link_id": f"t3_{post:x}",
                "parent_id": parent,
                "author": writer.words[person % 20_000] + ("" if person < comments // 200 else f"_{person}"),
                "body": f"{rng.choice(texts)}. {rng.choice(texts)} {number}",
                "created_utc": 1_600_000_000 + 3 * number,
                "subreddit": "generated",
            }
            file.write(json.dumps(record | unused) + "\n")
            earlier.append(number)
    return path


def save_backbone(family: str, folder: Path) -> str:
    """With a tokenizer that gives each of `Writer`'s words one token."""
    import transformers
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

    words = dict.fromkeys(["<s>", "<pad>", "</s>", "<unk>", "nta", "yta", *Writer(0).words])
    words |= dict.fromkeys(f"<{number}>" for number in range(_SIZES[family] - len(words)))
    backend = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, unk_token="<unk>"))
    backend.normalizer, backend.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    marks = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    template = "{% for turn in messages %}<s> {{ turn['content'] }} </s> {% endfor %}<s>"
    transformers.PreTrainedTokenizerFast(tokenizer_object=backend, chat_template=template, **marks).save_pretrained(
        folder
    )
    common = {"vocab_size": len(words), "bos_token_id": 0, "eos_token_id": 2}
    if family == "bart":
        sides = {"layers": 6, "attention_heads": 12, "ffn_dim": 3072}
        sizes = {f"{side}_{name}": value for side in ("encoder", "decoder") for name, value in sides.items()}
        config = transformers.BartConfig(d_model=768, attention_dropout=0.1, activation_dropout=0.1, **sizes, **common)
        model = transformers.BartForConditionalGeneration(config)
    elif family == "gpt2":
        model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**common))
    else:
        sizes = {"hidden_size": 576, "intermediate_size": 1536, "num_hidden_layers": 30, "num_attention_heads": 9}
        config = transformers.LlamaConfig(num_key_value_heads=3, tie_word_embeddings=True, **sizes, **common)
        model = transformers.LlamaForCausalLM(config)
    transformers.logging.disable_progress_bar()
    model.save_pretrained(folder)
    return str(folder)
