"""A generated corpus in which one of each author's five disclosures decides all of their verdicts.

Test authors are unseen and the two verdicts are equally common, so a model without disclosures gets half right.
The verdict head is off, so that it is the network that has to carry the disclosures to the verdict.

usage: python benchmarks/planted_verdicts.py [VARIANT...]
"""

import json
import random
import sys
import tempfile
from typing import Any

import hetermpc

DECIDING = {
    "YTA": [
        "I always put my family first.",
        "I never refuse my relatives a favor.",
        "I think my duty comes before fun.",
    ],
    "NTA": ["I guard my free time closely.", "I say no whenever my plans matter.", "I think my own needs come first."],
}
REASONS = {"YTA": "You should have helped.", "NTA": "You owe them nothing."}
HABITS = ("I keep my {} in the attic.", "I bought my {} last year.", "I often clean my {}.", "I lost my old {} once.")
THINGS = ("bicycle", "guitar", "camera", "tent", "kettle", "ladder", "radio", "piano", "jacket", "laptop")
PEOPLE = ("sister", "brother", "neighbor", "cousin", "friend", "uncle", "roommate", "coworker")
SETTINGS = {"backbone": "google/flan-t5-small", "epochs": 2, "verdict_head": False}


def planted_tables(authors: int, verdicts_each: int = 2, seed: int = 0) -> tuple[list[Any], list[dict[str, Any]]]:
    """The posts and comments, and the speakers."""
    rng = random.Random(seed)
    titles = [f"AITA for not lending my {thing} to my {person}?" for thing in THINGS for person in PEOPLE]
    posts = [{"post_id": f"p{number}", "title": title} for number, title in enumerate(titles)]
    comments, speakers = [], []
    for number in range(authors):
        verdict = ("NTA", "YTA")[number % 2]
        sentences = [habit.format(rng.choice(THINGS)) for habit in HABITS]
        sentences.insert(rng.randrange(5), rng.choice(DECIDING[verdict]))
        speakers.append({"speaker": f"a{number}", "disclosures": sentences})
        comments += [
            {
                "post_id": post["post_id"],
                "comment_id": f"a{number}",
                "author": f"a{number}",
                "body": f"{verdict}. {REASONS[verdict]}",
            }
            for post in rng.sample(posts, verdicts_each)
        ]
    return [posts, comments], speakers


def accuracy(variant: str, authors: int = 500, **settings: Any) -> float:
    tables, speakers = planted_tables(authors)
    graphs = hetermpc.build_graphs(tables, speakers=speakers, task="perspective", split_by="author", selection="random")
    with tempfile.TemporaryDirectory() as folder:
        model = hetermpc.train(graphs, folder, variant=variant, **SETTINGS | settings)
        return hetermpc.evaluate(model, graphs["test"], scores="verdicts")["verdict_accuracy"]


if __name__ == "__main__":
    for name in sys.argv[1:] or ("graph", "twin", "style", "priming", "user-id"):
        print(json.dumps({name: accuracy(name)}), flush=True)
