"""A generated corpus with a planted effect, which shows whether personas and reply links reach the response.

A reply has three parts: its speaker's behaviour decides the first, its parent's text the second, and its
addressee's leaning the third. Every conversation has new speakers, so test speakers are unseen. Nobody speaks
twice and only the last message is a reply, so the text gives no persona away: without personas a model can
get 1 response in 12 right.

usage: python benchmarks/planted.py [VARIANT...]
"""

import json
import random
import sys
import tempfile

import hetermpc

OPENINGS = {"avoider": "maybe", "expressor": "wow", "spectator": "noted", "suppressor": "actually"}
ENDINGS = {"conservative": "friend", "independent": "neighbor", "liberal": "colleague"}
TOPICS = {"rain": "umbrella", "dinner": "soup", "music": "piano", "travel": "train", "sport": "tennis", "work": "desk"}
CHANCE = 1 / (len(OPENINGS) * len(ENDINGS))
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


if __name__ == "__main__":
    shares = {variant: exact_share(variant) for variant in sys.argv[1:] or ("graph", "concat", "flat", "base")}
    print(json.dumps(shares | {"chance": CHANCE}))
