"""Train on annotated IRC logs, generate for `dev`, and time a peer in the same run.

usage: python benchmarks/irc.py IRC_FOLDER OUT [--minutes 15] [--peer 'COMMAND']

IRC_FOLDER holds train/ and dev/. The peer is any command that prints a JSON object with `examples_per_second`;
it runs before and after training, so that a change in the machine's speed shows.
"""

import argparse
import json
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import hetermpc


def timed(*command: object) -> dict[str, Any]:
    started = time.perf_counter()
    output = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True, text=True).stdout
    return json.loads(output.splitlines()[-1]) | {"wall_seconds": time.perf_counter() - started}


def ours(*arguments: object) -> dict[str, Any]:
    return timed(sys.executable, "-m", "hetermpc", *arguments, "--json")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("irc", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--minutes", type=float, default=15)
    parser.add_argument("--peer", type=shlex.split)
    args = parser.parse_args()
    graphs, run, responses = args.out / "graphs", args.out / "run", args.out / "responses.jsonl"

    results = {"build": ours("build-graphs", args.irc / "train", "--test", args.irc / "dev", "--out", graphs)}
    if args.peer:
        results["peer_before"] = timed(*args.peer)
    results["train"] = ours("train", "--graphs", graphs, "--out", run, "--max-minutes", args.minutes)
    if args.peer:
        results["peer_after"] = timed(*args.peer)
    results["generate"] = ours("generate", "--run", run, "--out", responses)
    records = [json.loads(line) for line in responses.read_text().splitlines()]
    results["scores"] = hetermpc.score(*([record[name] for record in records] for name in ("response", "reference")))
    results["scores"]["perplexity"] = hetermpc.load(run).perplexity(hetermpc.load_graphs(graphs)["test"])
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
