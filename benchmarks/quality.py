"""Whether the graph gives better responses than flat text, on the annotated Ubuntu IRC logs. Writes the results page.

usage: python benchmarks/quality.py IRC_FOLDER OUT [--minutes 15] [--page docs/quality.md] [--only JOB...]

IRC_FOLDER holds train/ and dev/. Each timed run gets the whole machine, so leave it otherwise idle; the other jobs
share it. Finished jobs are kept in OUT, and a second call does only the rest.
"""

import argparse
import json
import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
from links import link_accuracy

import hetermpc
from hetermpc.analysis.comparison import compared_rows
from hetermpc.analysis.run_scores import response_scores
from hetermpc.data_loaders.io.writing import write_text
from hetermpc.eval.measures import Measure, perplexity_of
from hetermpc.eval.metrics import Scores
from hetermpc.eval.significance import Bootstrap
from hetermpc.reports.tables import Table
from hetermpc.settings.decoding import RECOMMENDED_DECODING, Decoding

Row = dict[str, Any]
FLAT = {"variant": "flat", "batch_size": 8}  # chosen on validation data; graph has its defaults
PAIRS = {
    f"{name}, seed {seed}": own | {"seed": seed} for seed in (0, 1) for name, own in (("flat", FLAT), ("graph", {}))
}
FIRST_FLAT, FIRST_GRAPH, *_ = PAIRS
ABLATIONS = {
    "graph": {},
    "no graph layers": {"graph_layers": 0},
    "no bias": {"role_bias": False},
    "no history": {"history": 0},
    "interleaved fusion": {"fusion": "interleaved"},
    "with dropout": {"always_dropout": True},
}
EQUAL_EXAMPLES, ABLATION_EXAMPLES = "graph, flat's examples", 2400
_SHOWN = ("perplexity", "bleu2", "rouge_l", "stock_opening", "copied")
_MISSING = "Not measured yet.\n"


class Study:
    def __init__(self, irc: Path, folder: Path, minutes: float) -> None:
        self.irc, self.folder, self.minutes = irc, folder, minutes

    def result(self, job: str) -> Any:
        path = self.folder / f"{job}.json"
        return json.loads(path.read_text()) if path.exists() else None

    def do(self, job: str) -> None:
        if job not in PAIRS:
            torch.set_num_threads(1)
        graphs = hetermpc.load_graphs(self.folder / "graphs")
        test = graphs["test"]

        def trained(**settings: Any) -> hetermpc.Model:
            return hetermpc.train(graphs, self.folder / job, resume=True, valid_examples=16, valid_every=0, **settings)

        result: Any
        if job == "links":
            result = link_accuracy(self.irc)
        elif job == "probes":
            result = hetermpc.probe(hetermpc.load(self.folder / FIRST_GRAPH), test, ["parent", "history"])
        elif job == "guidance":
            records = hetermpc.load(self.folder / FIRST_GRAPH).generate(test, **RECOMMENDED_DECODING)
            result = {"responses": [record["response"] for record in records]}
        elif job not in PAIRS:
            examples = self.result(FIRST_FLAT)["metrics"]["examples"] if job == EQUAL_EXAMPLES else ABLATION_EXAMPLES
            model = trained(max_examples=examples, **ABLATIONS.get(job, {}))
            result = {"metrics": model.metrics, "losses": model.losses(test).tolist()}
        else:
            model = trained(max_minutes=self.minutes, **PAIRS[job])
            records = model.records(test, Decoding(), scored=True)
            result = {"metrics": model.metrics, "losses": [(record["loss"], record["tokens"]) for record in records]}
            result["responses"] = [record["response"] for record in records]
        write_text(self.folder / f"{job}.json", json.dumps(result))


def perplexity(result: Row) -> Measure:
    return Measure(np.array(result["losses"]), lambda sums: perplexity_of(*sums), "")


def ratio(result: Row, baseline: Row) -> Measure:
    gaps = np.array(result["losses"]) - np.array(baseline["losses"]) * [1, 0]
    return Measure(gaps, lambda sums: 100 * perplexity_of(*sums), "")


def sections(study: Study) -> dict[str, str]:
    test = hetermpc.load_graphs(study.folder / "graphs")["test"]
    bootstrap = Bootstrap(test.column("conversation_id"))

    def rows(jobs: dict[str, str], with_responses: bool = True) -> Iterator[Row]:
        """Against the first, if it and any other have been done. `jobs` are by their names in the table."""
        results = {name: found for name, job in jobs.items() if (found := study.result(job))}
        if next(iter(jobs)) not in results or len(results) < 2:
            return
        scores = {}
        for name, result in results.items():
            measures = response_scores(test, result["responses"], "default", ()).measures if with_responses else {}
            measures |= {"perplexity": perplexity(result)} if "losses" in result else {}
            scores[name] = Scores(len(test), {score: measures[score] for score in _SHOWN if score in measures})
        first = results[next(iter(jobs))]
        for row, result in zip(compared_rows(scores, bootstrap, {}), results.values(), strict=True):
            seen = {"examples_seen": result["metrics"]["examples"]} if "metrics" in result else {}
            is_other = "losses" in result and result is not first
            yield (
                {"run": row["run"]}
                | seen
                | row
                | ({"perplexity, % of first": bootstrap.estimate(ratio(result, first))} if is_other else {})
            )

    def table(found: list[Row], keep: Callable[[str], bool] = bool) -> str:
        return (
            Table([{name: row[name] for name in row if keep(name)} for row in found]).markdown() if found else _MISSING
        )

    ablations = list(rows({job: job for job in ABLATIONS}, with_responses=False))
    layers = next((row["perplexity, % of first"] for row in ablations if row["run"] == "no graph layers"), None)
    verdict = (
        ""
        if layers is None
        else "\nThe graph layers lower perplexity.\n"
        if layers["low"] > 101  # the interval leaves out the percent or so that a seed can make
        else "\n**The graph layers add nothing beyond that margin.**\n"
    )
    pairs = [row for seed in (0, 1) for row in rows({job: job for job in PAIRS if job.endswith(str(seed))})]
    decodings = rows({"greedy": FIRST_GRAPH, "recommended": "guidance"})
    return {
        "minutes": f"{study.minutes:g}",
        "ablation_examples": f"{ABLATION_EXAMPLES:,}",
        "examples": f"{len(test):,}",
        "equal_time": table(pairs),
        "equal_examples": table(list(rows({"flat": FIRST_FLAT, "graph": EQUAL_EXAMPLES}, with_responses=False))),
        "ablations": table(ablations) + verdict,
        "probes": table((study.result("probes") or {}).get("rows", [])),
        "decoding": table(list(decodings), lambda name: name not in ("examples_seen", "perplexity")),
        "links": table(study.result("links") or []),
    }


def main() -> None:
    stages = [[*PAIRS], [EQUAL_EXAMPLES, *reversed(ABLATIONS), "guidance", "probes", "links"]]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("irc", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--minutes", type=float, default=15)
    parser.add_argument("--page", type=Path, help="where to write the page; the default is OUT/quality.md")
    parser.add_argument(
        "--only", nargs="*", choices=stages[0] + stages[1], metavar="JOB", help="; ".join(stages[0] + stages[1])
    )
    arguments = parser.parse_args()
    study = Study(arguments.irc, arguments.out, arguments.minutes)
    if not (arguments.out / "graphs").exists():
        hetermpc.build_graphs(arguments.irc / "train", arguments.out / "graphs", test=arguments.irc / "dev")
    sharing = 1 if torch.cuda.is_available() else min(os.cpu_count() or 1, 4)  # each job takes about 5 GB
    for stage, workers in zip(stages, (1, sharing), strict=True):
        wanted = [job for job in stage if (arguments.only is None or job in arguments.only) and not study.result(job)]
        with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
            list(pool.map(study.do, wanted))
    template = Path(__file__).with_name("quality_page.md").read_text(encoding="utf-8")
    write_text(arguments.page or arguments.out / "quality.md", template.format(**sections(study)))


if __name__ == "__main__":
    main()
