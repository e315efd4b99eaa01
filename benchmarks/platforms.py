"""What building a store from Reddit's, Discord's and IRC's files costs, on generated messages.

usage: python benchmarks/platforms.py [MESSAGES [FORMAT...]]

Each build runs in a process of its own, at a tenth of the size and at the full size. Times are CPU seconds.
"""

import csv
import json
import sys
from collections.abc import Callable, Iterator
from itertools import count, islice, pairwise
from pathlib import Path
from typing import Any

from messengers import PEOPLE, Said, group_chat, measure

THREAD = 200  # comments, which is what Reddit gives for one request
PAGE = 100  # comments in an API's reply


def comment(said: Said) -> dict[str, Any]:
    """Every fourth comment answers the post, and the others answer the comment before them."""
    post = f"t3_p{(said.number - 1) // THREAD}"
    return {
        "id": f"c{said.number}",
        "link_id": post,
        "parent_id": post if said.number % 4 == 1 else f"t1_c{said.number - 1}",
        "author": f"author_{said.number * 7919 % 50_000}",
        "body": said.text.replace(",", " &amp;"),
        "created_utc": said.time.timestamp(),
        "subreddit": "generated",
        "score": 1,
        "edited": False,
        "permalink": f"/r/generated/comments/{post}/c{said.number}/",
    }


def listing(kind: str, records: list[dict[str, Any]]) -> dict[str, Any]:
    return {"kind": "Listing", "data": {"children": [{"kind": kind, "data": record} for record in records]}}


def reddit_threads(chat: Iterator[Said], folder: Path) -> None:
    for number in count():
        comments = [comment(said) for said in islice(chat, THREAD)]
        if not comments:
            return
        for parent, reply in pairwise(comments):
            parent["replies"] = listing("t1", [reply]) if reply["parent_id"].startswith("t1_") else ""
        post = {"id": f"p{number}", "title": comments[0]["body"], "selftext": "", "author": "poster_0"}
        (folder / f"{number}.json").write_text(json.dumps([listing("t3", [post]), listing("t1", comments[::4])]))


def reddit_api(chat: Iterator[Said], folder: Path) -> None:
    for number, page in enumerate(iter(lambda: list(islice(chat, PAGE)), [])):
        (folder / f"{number}.json").write_text(json.dumps({"data": [comment(said) for said in page]}))


def discord_csv(chat: Iterator[Said], folder: Path) -> None:
    with (folder / "Generated - Text - chat [1].csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["AuthorID", "Author", "Date", "Content", "Attachments", "Reactions"])
        for said in chat:
            date = f"{said.time:%Y-%m-%dT%H:%M:%S}.0000000+00:00"
            writer.writerow([PEOPLE.index(said.speaker), said.speaker, date, said.text, "", ""])


def irssi(chat: Iterator[Said], folder: Path) -> None:
    day = None
    with (folder / "#generated.log").open("w", encoding="utf-8") as file:
        for said in chat:
            if said.time.date() != day:
                day = said.time.date()
                file.write(f"--- Day changed {day:%a %b %d %Y}\n")
            file.write(f"{said.time:%H:%M} < {said.speaker.split()[0]}> {said.text}\n")


EXPORTS: dict[str, Callable[[Iterator[Said], Path], None]] = {
    "reddit-threads": reddit_threads,
    "reddit-api": reddit_api,
    "discord-csv": discord_csv,
    "irssi": irssi,
}


def write_export(format: str, folder: Path, messages: int) -> Path:
    (folder / "export").mkdir()
    EXPORTS[format](group_chat(messages), folder / "export")
    return folder / "export"


if __name__ == "__main__":
    most = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    for name in sys.argv[2:] or EXPORTS:
        for size in (most // 10, most):
            print(json.dumps(measure(name, size, write_export)), flush=True)
