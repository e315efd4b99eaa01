"""The variants of the perspective task on real labels: `pro` or `anti`, in threads of the Internet Argument Corpus.

Every run gets the same number of examples. Finished runs in WORK are used again, so the command can be resumed.
A title opens with its thread's topic. Only two baselines are told which words those are.

usage: python benchmarks/stances.py DATA WORK [--examples N] [--runs NAME...] [--split valid] [--unseen FORUM]
"""

import argparse
import json
import time
from pathlib import Path

import pandas as pd

import hetermpc
from hetermpc.analysis.verdict_baselines import baseline_probabilities
from hetermpc.eval.significance import Bootstrap
from hetermpc.eval.verdict_scores import verdict_table
from hetermpc.graphs.split import Split
from hetermpc.graphs.store import GraphStore
from hetermpc.inference.model import Model
from hetermpc.inference.verdict_head import VerdictHead

RUNS = {name: {"variant": name} for name in ("graph", "twin", "style", "priming", "user-id", "base")}
RUNS["graph-smollm2"] = {"variant": "graph", "backbone": "HuggingFaceTB/SmolLM2-135M"}
SETTINGS = {"max_tokens": 32, "valid_every": 0, "valid_examples": 64}
SCORES = ("verdict_accuracy", "verdict_macro_f1", "verdict_auc", "verdict_brier")
Probabilities = list[dict[str, float]]


def build(data: Path, work: Path, forum: Path | None) -> GraphStore:
    """With `forum`, no held-out author is in training, and everyone's earlier posts there are their history."""
    comments = pd.read_csv(data / "comments.csv.bz2")
    options = {}
    if forum:
        for later, earlier in (("test", ["train", "valid"]), ("valid", ["train"])):
            held_out = comments.author[comments.split == later]
            comments = comments[~(comments.split.isin(earlier) & comments.author.isin(held_out))]
        posts = pd.read_csv(forum / "conversations.csv.bz2")
        histories = posts[posts.split == "train"][["speaker", "text", "timestamp"]].dropna()
        options = {"histories": histories, "auxiliary": "comments", "selection": "random", "split_by": "author"}
    tables = [comments, data / "posts.csv"]
    return hetermpc.build_graphs(tables, work / "graphs", task="perspective", label_column="label", **options)


def topic_baselines(store: GraphStore, split: Split) -> dict[str, Probabilities]:
    """Each topic's share in training; and the author's earlier labels on the topic, with that share as half a vote."""

    def topic(title: str) -> str:
        return title.partition(":")[0]

    train = pd.DataFrame((topic(one.parent.text), one.verdict == "pro") for one in store["train"].examples())
    share_of = train.groupby(0)[1].mean()
    rule, shares = [], []
    for example in split.examples(judgements=len(store["train"])):
        own_topic = topic(example.parent.text)
        share = share_of.get(own_topic, train[1].mean())
        votes = [earlier.label == "pro" for earlier in example.judgements if topic(earlier.situation) == own_topic]
        shares.append(share)
        rule.append((sum(votes) + share / 2) / (len(votes) + 0.5))
    chances = {"rule: author's labels on the topic": rule, "topic's share": shares}
    return {name: [{"anti": 1 - pro, "pro": pro} for pro in values] for name, values in chances.items()}


def predictions(model: Model, store: GraphStore, split: Split) -> tuple[Probabilities, Probabilities]:
    """The model's, and those that the same network gives when it is trained with --no-verdict-head."""
    whole = [record["probabilities"] for record in model.verdicts(split)]
    model.verdict_head = VerdictHead.fit(store["train"].examples(judgements=0), None, reads_text=False)
    model.calibrate(store["valid"])
    return whole, [record["probabilities"] for record in model.verdicts(split)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with posts.csv and comments.csv.bz2")
    parser.add_argument("work", type=Path, help="a folder for the store and the runs")
    parser.add_argument("--examples", type=int, default=480, help="each run's budget")
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=list(RUNS))
    parser.add_argument("--split", choices=("valid", "test"), default="test")
    parser.add_argument("--unseen", type=Path, metavar="FORUM", help="the folder with the forum's conversations")
    arguments = parser.parse_args()
    store = build(arguments.data, arguments.work, arguments.unseen)
    split = store[arguments.split]
    by_topic = topic_baselines(store, split)
    reference = "topic's share" if arguments.unseen else next(iter(by_topic))
    rows = {reference: by_topic[reference]} | by_topic | baseline_probabilities(split)
    alone = {}
    for name in arguments.runs:
        started = time.process_time()
        settings = SETTINGS | RUNS[name] | {"max_examples": arguments.examples}
        model = hetermpc.train(store, arguments.work / name, resume=True, **settings)
        print(json.dumps({"run": name, "cpu_seconds": round(time.process_time() - started)}), flush=True)
        rows[name], alone[f"{name}, network alone"] = predictions(model, store, split)
    result = verdict_table(rows | alone, split.column("verdict"), Bootstrap(split.column("conversation_id")))
    print(hetermpc.table(result, scores=SCORES))


if __name__ == "__main__":
    main()
