"""How well inferred reply links match the annotated ones.

usage: python benchmarks/data/links.py IRC_FOLDER

IRC_FOLDER holds train/ and dev/. Each annotated message of dev gets one parent, or starts a conversation, and is
right if the annotation has that among its links. Intervals resample the annotated conversations.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

from hetermpc.data_loaders.inputs.options import linker_from
from hetermpc.data_loaders.readers.irc import annotated_channel
from hetermpc.data_loaders.threads.components import connected_groups
from hetermpc.data_loaders.threads.links import Linker, rule_parents
from hetermpc.eval.measures import mean_of
from hetermpc.eval.significance import Bootstrap


def link_accuracy(irc: Path) -> list[dict[str, Any]]:
    started = time.perf_counter()
    learned = linker_from(irc / "train", seed=0)
    print(f"Fitted in {time.perf_counter() - started:.0f} s.", file=sys.stderr)
    logs = [annotated_channel(log) for log in sorted(irc.glob("dev/*.ascii.txt"))]
    conversations = []
    for number, (channel, truth) in enumerate(logs):
        groups = connected_groups(range(len(channel)), [(child, one) for child in truth for one in truth[child]])
        first = {member: group[0] for group in groups for member in group}
        conversations += [f"{number}:{first[child]}" for child in truth]

    def accuracy(linker: Linker) -> Any:
        right = []
        for channel, truth in logs:
            parents = linker(channel)
            right += [(child if parents[child] is None else parents[child]) in truth[child] for child in truth]
        return mean_of(right, "")

    bootstrap, rule = Bootstrap(conversations), accuracy(rule_parents)
    previous = accuracy(lambda channel: [None, *range(len(channel) - 1)])
    return [
        {"links": "Mentions and turn order", "accuracy": bootstrap.estimate(rule)},
        {"links": "Learned from train", "accuracy": bootstrap.estimate(accuracy(learned), rule)},
        {"links": "Always the previous message", "accuracy": bootstrap.estimate(previous, rule)},
    ]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(json.dumps(link_accuracy(Path(sys.argv[1])), indent=2))
