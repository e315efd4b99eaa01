"""Whether personas, disclosures and history make real responses likelier, and whether the graph layers add to that.

usage: python benchmarks/personas.py GRAPHS OUT [--backbone NAME] [--minutes 10 | --examples N] [--limit N]

Trains three models on one store: `graph` within the budget, and then, on as many examples, the same without anything
about people and the same without graph layers. Prints JSON, in which each estimate has a 95% interval over threads:

    wrong_author_rise      by how many percent perplexity rises when the author is someone else
    gain_from_people       by how many percent perplexity is lower than without personas, disclosures and history
    rise_without_layers    by how many percent perplexity is higher without the graph layers

The rise covers only the responses whose author is known by a persona, a disclosure or history. Runs and scores are
kept in OUT, and a second call does only the rest. Give each store, backbone and budget an OUT of its own.
"""

import argparse
import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import hetermpc
from hetermpc.data_loaders.io.writing import write_text
from hetermpc.eval.measures import Measure, perplexity_of
from hetermpc.eval.significance import Bootstrap
from hetermpc.graphs.split import Split

FULL, WITHOUT_PEOPLE, WITHOUT_LAYERS = "full", "without-people", "without-layers"
# Without people, the model is steered as weakly as it would be by default on a store that had none.
DESIGNS: dict[str, dict[str, Any]] = {
    FULL: {"variant": "graph"},
    WITHOUT_PEOPLE: {"variant": "base", "steering": 0.2},
    WITHOUT_LAYERS: {"variant": "graph", "graph_layers": 0},
}


def whole_threads(split: Split, limit: int | None) -> Split:
    """Threads in a fixed random order, until they hold at least `limit` responses."""
    if limit is None:
        return split
    _, thread_of, sizes = np.unique(split.column("conversation_id"), return_inverse=True, return_counts=True)
    order = np.random.default_rng(0).permutation(len(sizes))
    chosen = order[: 1 + np.searchsorted(np.cumsum(sizes[order]), limit)]
    return replace(split, rows=split.rows[np.isin(thread_of, chosen)])


def study(
    graphs: Path, out: Path, budget: dict[str, Any], split: str = "test", limit: int | None = None, **settings: Any
) -> dict[str, Any]:
    """`budget` is the full model's `max_minutes` or `max_examples`, and `settings` hold for all three."""
    store = hetermpc.load_graphs(graphs)
    scored = whole_threads(store[split], limit)

    def result(name: str, own_budget: dict[str, Any]) -> dict[str, Any]:
        # With one validation, at the end, no model gains from choosing its best checkpoint.
        options = {"valid_examples": 16, "valid_every": 0} | settings | DESIGNS[name] | own_budget
        asked = {"store": store.fingerprint, **options}
        path = out / f"{name}-{split}-{len(scored)}.json"
        if path.exists() and (kept := json.loads(path.read_text()))["asked"] == asked:
            return kept
        model = hetermpc.train(store, out / name, resume=True, **options)
        scores = {"asked": asked, "metrics": model.metrics, "losses": model.losses(scored).tolist()}
        if name == FULL:
            (scores["wrong_author"],) = hetermpc.probe(model, scored, ["author"])["rows"]
        write_text(path, json.dumps(scores))
        return scores

    results = {FULL: result(FULL, budget)}
    for name in (WITHOUT_PEOPLE, WITHOUT_LAYERS):
        results[name] = result(name, {"max_examples": results[FULL]["metrics"]["examples"]})
    return {"split": split, "responses": len(scored), **settings, **budget} | summary(results, scored)


def summary(results: dict[str, dict[str, Any]], scored: Split) -> dict[str, Any]:
    bootstrap = Bootstrap(scored.column("conversation_id"))
    losses = {name: np.array(result["losses"]) for name, result in results.items()}  # [responses, 2] nats and tokens

    def paired(name: str, baseline: str, percent: Callable[[float], float]) -> dict[str, float | None]:
        """`percent` of the ratio of two models' perplexities."""
        gaps = losses[name] - losses[baseline] * [1, 0]
        return bootstrap.estimate(Measure(gaps, lambda sums: percent(perplexity_of(*sums)), ""), 0.0)

    wrong_author = results[FULL]["wrong_author"]
    return {
        "threads": bootstrap.count,
        "training_examples": {name: result["metrics"]["examples"] for name, result in results.items()},
        "perplexity": {name: perplexity_of(*rows.sum(0)) for name, rows in losses.items()},
        "wrong_author_responses": wrong_author["examples"],
        "wrong_author_rise": wrong_author.get("perplexity_rise"),
        "gain_from_people": paired(FULL, WITHOUT_PEOPLE, lambda ratio: 100 * (1 - ratio)),
        "rise_without_layers": paired(WITHOUT_LAYERS, FULL, lambda ratio: 100 * (ratio - 1)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graphs", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--backbone", default="facebook/bart-base")
    budgets = parser.add_mutually_exclusive_group()
    budgets.add_argument("--minutes", type=float, default=10.0)
    budgets.add_argument("--examples", type=int)
    parser.add_argument("--limit", type=int, help="score whole threads until there are this many responses")
    parser.add_argument("--split", choices=("valid", "test"), default="test")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    budget = {"max_examples": arguments.examples} if arguments.examples else {"max_minutes": arguments.minutes}
    settings = {"backbone": arguments.backbone, "seed": arguments.seed}
    print(json.dumps(study(arguments.graphs, arguments.out, budget, arguments.split, arguments.limit, **settings)))


if __name__ == "__main__":
    main()
