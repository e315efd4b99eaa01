"""Time self-disclosure extraction on real comments, and a build of a generated corpus of the paper's size.

usage: python benchmarks/data/perspective_data.py extract HISTORY...
       python benchmarks/data/perspective_data.py build FOLDER [OPTION of build-graphs...]
"""

import csv
import json
import random
import resource
import subprocess
import sys
import time
from pathlib import Path

from hetermpc.data_loaders.inputs.sources import sort_sources
from hetermpc.data_loaders.people.disclosures import is_disclosure, sentences
from hetermpc.data_loaders.people.histories import read_histories

POSTS, VERDICTS, AUTHORS, DISCLOSURES_EACH = 20_000, 95_000, 6_000, (20, 30)
WORDS = "sister car rent party garden dinner office dog wedding loan holiday kitchen train lesson gift phone".split()  # noqa: SIM905


def extract(paths: list[str]) -> dict[str, float]:
    """Reading the files and loading the tagger are included."""
    started = time.perf_counter()
    history = read_histories(sort_sources([], histories=paths).histories)
    kept = [is_disclosure(sentence) for past in history for sentence in sentences(past.text)]
    rate = len(kept) / (time.perf_counter() - started)
    return {"sentences": len(kept), "disclosures": sum(kept), "sentences_per_second": rate}


def write_corpus(folder: Path) -> None:
    """In the layout of Plepi et al.'s release."""
    rng = random.Random(0)

    def words(count: int) -> str:
        return " ".join(rng.choices(WORDS, k=count))

    (folder / "authors").mkdir(parents=True)
    with (
        (folder / "posts.csv").open("w", newline="") as posts,
        (folder / "comments.csv").open("w", newline="") as comments,
    ):
        rows = ([f"p{n}", f"AITA for {words(9)}?", words(300)] for n in range(POSTS))
        csv.writer(posts).writerows([["post_id", "situation", "fulltext"], *rows])
        rows = (
            [f"c{n}", f"p{n % POSTS}", f"a{rng.randrange(AUTHORS)}", f"{rng.choice(['NTA', 'YTA'])}. {words(45)}"]
            for n in range(VERDICTS)
        )
        csv.writer(comments).writerows([["id", "parent_id", "author_name", "body"], *rows])
    for author in range(AUTHORS):
        lines = [f"I like my {words(7)}.\t1500000000\thobbies\n" for _ in range(rng.randint(*DISCLOSURES_EACH))]
        (folder / "authors" / f"a{author}.txt").write_text("".join(lines))


def build(folder: Path, options: list[str]) -> dict[str, object]:
    """The command reports its embedding time on standard error."""
    if not (folder / "input").exists():
        write_corpus(folder / "input")
    command = [
        "build-graphs",
        str(folder / "input"),
        "--task",
        "perspective",
        "--out",
        str(folder / "graphs"),
        "--json",
    ]
    started = time.perf_counter()
    output = subprocess.run([sys.executable, "-m", "hetermpc", *command, *options], stdout=subprocess.PIPE, check=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20  # from kilobytes, on Linux
    return json.loads(output.stdout) | {"seconds": time.perf_counter() - started, "peak_gigabytes": peak}


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[1] not in ("extract", "build"):
        sys.exit(__doc__)
    print(json.dumps(extract(sys.argv[2:]) if sys.argv[1] == "extract" else build(Path(sys.argv[2]), sys.argv[3:])))
