"""Whether simulated threads avoid echoes, and whether their messages sound like the people who are meant to speak.

The most active training speakers continue the first two messages of test conversations. A classifier of TF-IDF
features, trained on those people's real training messages, then names the speaker of each generated message, or with
`--attribute` that speaker's value of the attribute. Accuracy is the mean over classes, so chance is one over their
number. `p` comes from shuffling the intended labels within each thread, so a thread's topic cannot pass for a voice.

usage: python benchmarks/simulation.py RUN [--attribute NAME] [--where ATTRIBUTE=VALUE] [--people N] [--out FILE]
"""

import argparse
import json
import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import hetermpc

SHUFFLES = 2000
OPENING = 2


def word_pairs(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.casefold())
    return set(pairwise(words)) or {tuple(words)}


def is_echo(text: str, earlier: Sequence[str]) -> bool:
    """It is empty, or half of its word pairs stand in one earlier message. `simulate` resamples by another test."""
    pairs = word_pairs(text)
    return pairs == {()} or any(2 * len(pairs & word_pairs(other)) >= len(pairs) for other in earlier)


def echo_share(messages: pd.DataFrame, counted: pd.Series) -> float:
    """The percentage of the counted messages that echo an earlier one of their thread."""
    echoes = []
    for _, thread in messages.groupby("conversation_id", observed=True):
        texts = thread["text"].tolist()
        echoes += [is_echo(texts[place], texts[:place]) for place in np.flatnonzero(counted[thread.index])]
    return 100 * float(np.mean(echoes))


def balanced_accuracy(intended: np.ndarray, predicted: np.ndarray) -> float:
    return 100 * float(np.mean([np.mean(predicted[intended == label] == label) for label in np.unique(intended)]))


def shuffled_accuracies(intended: np.ndarray, predicted: np.ndarray, threads: np.ndarray, seed: int) -> np.ndarray:
    rng, order = np.random.default_rng(seed), np.argsort(threads, kind="stable")
    shuffles = (np.lexsort((rng.random(len(threads)), threads)) for _ in range(SHUFFLES))
    return np.array([balanced_accuracy(intended[shuffle], predicted[order]) for shuffle in shuffles])


def attribute_values(messages: pd.DataFrame, name: str) -> pd.Series:
    return messages["persona"].map(lambda content: json.loads(content)["attributes"].get(name), na_action="ignore")


def measure(
    model: hetermpc.Model,
    threads: int = 50,
    turns: int = 8,
    attribute: str | None = None,
    where: str | None = None,
    people: int = 9,
    seed: int = 0,
    out: str | None = None,
) -> dict[str, Any]:
    """`people` is the size of the cast, or with `attribute` the most for each value."""
    columns = ["conversation_id", "speaker", "persona", "text", "conversation_split"]
    everything = pd.DataFrame(model.graphs.messages.select(columns).to_pydict())
    real = everything.assign(label=attribute_values(everything, attribute) if attribute else everything["speaker"])
    if where:
        name, _, value = where.partition("=")
        real = real[attribute_values(real, name) == value]
    real = real.dropna(subset="label")
    train = real[real["conversation_split"] == "train"]
    active = train.value_counts(["speaker", "label"]).reset_index().drop_duplicates("speaker")
    cast = active.groupby("label").head(people) if attribute else active.head(people)
    labels = dict(zip(cast["speaker"], cast["label"], strict=True))
    if len(set(labels.values())) < 2:
        raise SystemExit("There are fewer than two classes to tell apart. Check --attribute and --where.")
    real = real[real["label"].isin(labels.values())]
    train, test = (real[real["conversation_split"] == split] for split in ("train", "test"))
    classifier = make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2),
        LogisticRegression(class_weight="balanced", max_iter=1000),
    ).fit(train["text"], train["label"])

    held_out = everything[everything["conversation_split"] == "test"]
    ids = held_out["conversation_id"].unique()[:threads].tolist()
    settings = {"samples": math.ceil(threads / len(ids)), "opening": OPENING, "turns": turns, "seed": seed}
    rows = pd.DataFrame(hetermpc.simulate(model, conversation=ids, as_speaker=list(labels), out=out, **settings))
    kept = rows.drop_duplicates("conversation_id")["conversation_id"].sample(threads, random_state=seed)
    rows = rows[rows["conversation_id"].isin(kept)]
    generated = rows[rows["generated"]]
    intended, predicted = generated["speaker"].map(labels).to_numpy(), classifier.predict(generated["text"])
    accuracy = balanced_accuracy(intended, predicted)
    shuffled = shuffled_accuracies(intended, predicted, pd.factorize(generated["conversation_id"])[0], seed)
    places = held_out.groupby("conversation_id").cumcount()
    return {
        "threads": len(kept),
        "conversations": len(ids),
        "turns": len(generated),
        "echoes": echo_share(rows, rows["generated"]),
        "real_echoes": echo_share(held_out, places.between(OPENING, OPENING + turns - 1)),
        "classes": len(set(intended)),
        "chance": 100 / len(set(intended)),
        "generated_accuracy": accuracy,
        "p": float((1 + np.sum(shuffled >= accuracy)) / (1 + SHUFFLES)),
        "real_accuracy": balanced_accuracy(test["label"].to_numpy(), classifier.predict(test["text"])),
        "real_test_messages": len(test),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run")
    parser.add_argument("--attribute", help="recognise this attribute's value in place of the speaker")
    parser.add_argument("--where", help="cast only people with this value, such as role=justice")
    parser.add_argument("--out", help="keep the simulated threads in this .csv or .jsonl file")
    for option, default in {"threads": 50, "turns": 8, "people": 9, "seed": 0}.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    options = vars(parser.parse_args())
    print(json.dumps(measure(hetermpc.load(options.pop("run")), **options), indent=2))
