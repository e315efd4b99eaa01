"""How well each model predicts real replies, on Ubuntu IRC and on a debate forum. Writes the tables of the manual.

usage: python benchmarks/quality.py DATA OUT [--only PATTERN...]

DATA holds irc/train, irc/dev and forum. Each run has one thread, so give it a core of its own; two calls with
different patterns can share OUT. Finished runs are kept there, and a second call does only the rest.
"""

import argparse
import json
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import numpy as np
import torch

import hetermpc
from hetermpc.data_loaders.io.writing import write_text
from hetermpc.eval.measures import Measure, perplexity_of
from hetermpc.eval.significance import Bootstrap
from hetermpc.graphs.batching import shuffled_by_thread
from hetermpc.graphs.split import Split
from hetermpc.inference.likelihood import token_and_byte_losses
from hetermpc.reports.tables import Table
from hetermpc.runtime.heap import tune_memory

Row = dict[str, Any]
CAUSAL = "HuggingFaceTB/SmolLM2-135M"
MINUTES, SEEDS = 15, (0, 1)
TRAINING_EXAMPLES = {"irc": 400, "forum": 192}  # of the short runs, which `flat`'s speed bounds
TEST_EXAMPLES = {"irc": 800, "forum": 256}  # on which those are scored, in whole stretches of threads
FLAT = {"variant": "flat", "batch_size": 8}  # chosen on validation data
SHORT = {"backbone": CAUSAL, "warmup_steps": 2}  # the default warm-up would be most of such a run
ABLATIONS = {"no-layers": {"graph_layers": 0}, "no-layers-no-bias": {"graph_layers": 0, "role_bias": False}}


@dataclass(frozen=True)
class Job:
    corpus: str
    settings: Row
    test_examples: int | None = None
    time_of: str | None = None  # the job whose CPU time is this one's budget


def all_jobs() -> dict[str, Job]:
    jobs = {
        "irc-long-bart": Job("irc", {"max_minutes": MINUTES}),
        "irc-long-causal": Job("irc", {"max_minutes": MINUTES, "backbone": CAUSAL}),
    }
    for corpus, examples in TRAINING_EXAMPLES.items():
        for seed in SEEDS:
            common, tested = SHORT | {"seed": seed}, TEST_EXAMPLES[corpus]
            for name, settings in {"flat": FLAT, "graph": {}, **ABLATIONS}.items():
                jobs[f"{corpus}-{seed}-{name}"] = Job(corpus, common | settings | {"max_examples": examples}, tested)
            jobs[f"{corpus}-{seed}-graph-timed"] = Job(corpus, common, tested, time_of=f"{corpus}-{seed}-flat")
    return jobs


class CpuClock(hetermpc.Callback):
    """The processor time of the steps, which other work on the machine hardly changes."""

    def on_start(self, model: hetermpc.Model, step: int) -> None:
        self.started = time.process_time()

    def on_step(self, model: hetermpc.Model, scores: Row) -> None:
        self.seconds = time.process_time() - self.started


class Study:
    def __init__(self, folder: Path, jobs: dict[str, Job]) -> None:
        self.folder, self.jobs = folder, jobs

    def result(self, name: str) -> Row | None:
        path = self.folder / f"{name}.json"
        return json.loads(path.read_text()) if path.exists() else None

    def test_split(self, job: Job) -> Split:
        test = hetermpc.load_graphs(self.folder / job.corpus)["test"]
        chosen = shuffled_by_thread(test, np.random.default_rng(0))[: job.test_examples]
        return replace(test, rows=test.rows[np.sort(chosen)])

    def run(self, name: str) -> None:
        job = self.jobs[name]
        settings = {"valid_examples": 16, "valid_every": 0, "checkpoint_minutes": 60} | job.settings
        if job.time_of:
            settings["max_minutes"] = self.result(job.time_of)["cpu_seconds"] / 60
        clock = CpuClock()
        model = hetermpc.train(
            self.folder / job.corpus, self.folder / name, overwrite=True, callbacks=[clock], **settings
        )
        result = {"metrics": model.metrics, "cpu_seconds": clock.seconds}
        test = self.test_split(job)
        losses = np.zeros((len(test), 4))  # nats, tokens, nats, bytes
        for indices, examples in model.batches(test, 64, "Scoring"):
            with model.inference():
                encoded = model.network.read(examples, model.hardware)
                losses[indices] = token_and_byte_losses(model.network, encoded, examples)
        write_text(self.folder / f"{name}.json", json.dumps(result | {"losses": losses.tolist()}))

    def rows(self, names: list[str], by_byte: bool = False) -> list[Row]:
        """The runs that are done, each against the first, on the same responses."""
        results = {name: result for name in names if (result := self.result(name))}
        if names[0] not in results:
            return []
        bootstrap = Bootstrap(self.test_split(self.jobs[names[0]]).column("conversation_id"))
        columns = slice(2, 4) if by_byte else slice(0, 2)
        title, score = ("bits_per_byte", _bits_per_byte) if by_byte else ("perplexity", perplexity_of)
        first = np.array(results[names[0]]["losses"])[:, columns]
        rows = []
        for name, result in results.items():
            own = np.array(result["losses"])[:, columns]
            share = Measure(np.hstack([own, first]), lambda sums: 100 * score(*sums[:2]) / score(*sums[2:]), "")
            row = {
                "run": name,
                "examples": result["metrics"]["examples"],
                "CPU seconds": round(result["cpu_seconds"]),
            }
            row[title] = bootstrap.estimate(Measure(own, lambda sums: score(*sums), ""))
            rows.append(row | ({} if name == names[0] else {"% of first": bootstrap.estimate(share)}))
        return rows

    def tables(self) -> dict[str, list[Row]]:
        pairs = [f"{corpus}-{seed}" for corpus in TRAINING_EXAMPLES for seed in SEEDS]

        def for_each_pair(*endings: str) -> list[Row]:
            return [row for pair in pairs for row in self.rows([f"{pair}-{ending}" for ending in endings])]

        return {
            "Backbones": self.rows(["irc-long-bart", "irc-long-causal"], by_byte=True),
            "The graph against flat text": for_each_pair("flat", "graph", "graph-timed"),
            "Ablations": for_each_pair("graph", *ABLATIONS),
        }


def _bits_per_byte(nats: float, size: float) -> float:
    return nats / size / np.log(2)


def _on_one_thread() -> None:
    tune_memory()
    torch.set_num_threads(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--only", nargs="*", default=["*"], metavar="PATTERN", help="such as 'irc-0-*'")
    arguments = parser.parse_args()
    study = Study(arguments.out, all_jobs())
    for corpus in TRAINING_EXAMPLES:
        if not (arguments.out / corpus).exists():
            hetermpc.build_graphs(arguments.data / corpus, arguments.out / corpus)
    wanted = [name for pattern in arguments.only for name in study.jobs if fnmatch(name, pattern)]
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, _on_one_thread, max_tasks_per_child=1) as pool:
        for name in dict.fromkeys(wanted):
            if not study.result(name):
                pool.submit(study.run, name).result()
    for title, rows in study.tables().items():
        print(f"## {title}\n\n{Table(rows).markdown() if rows else 'Not measured yet.'}")


if __name__ == "__main__":
    main()
