"""What building a store from each kind of chat export costs, on generated messages.

usage: python benchmarks/messengers.py [MESSAGES [FORMAT...]]

Each build runs in a process of its own, at a tenth of the size and at the full size. Times are CPU seconds.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

from generated import Writer

PEOPLE = ("Odile Marsh", "Tamsin", "Ruben Okafor", "Zoë", "Kenji Mori", "Priya", "Anselm", "Farida Haddad")


class Said(NamedTuple):
    number: int
    speaker: str
    text: str
    time: datetime


def group_chat(messages: int) -> Iterator[Said]:
    """Eight people who write in bursts, name each other and use emoji, with a night's pause now and then."""
    writer = Writer(0)
    rng, texts = writer.rng, [writer.text(7) for _ in range(5000)]
    seconds, speaker = 1_500_000_000, PEOPLE[0]
    for number in range(1, messages + 1):
        seconds += 30_000 if rng.random() < 0.002 else rng.randrange(5, 120)
        speaker = speaker if rng.random() < 0.3 else rng.choice(PEOPLE)
        name = f"{rng.choice(PEOPLE).split()[0]}, " if rng.random() < 0.05 else ""
        text = f"{name}{rng.choice(texts)} {rng.choice(texts)}{' 🙂' if rng.random() < 0.1 else ''}"
        yield Said(number, speaker, text, datetime.fromtimestamp(seconds, UTC))


def whatsapp(chat: Iterator[Said]) -> Iterator[str]:
    return (f"{said.time:%d/%m/%Y, %H:%M} - {said.speaker}: {said.text}\n" for said in chat)


def telegram(chat: Iterator[Said]) -> Iterator[str]:
    yield '{\n "name": "Generated",\n "type": "private_supergroup",\n "id": 1,\n "messages": [\n'
    for said in chat:
        record = {
            "id": said.number,
            "type": "message",
            "date": f"{said.time:%Y-%m-%dT%H:%M:%S}",
            "date_unixtime": str(int(said.time.timestamp())),
            "from": said.speaker,
            "from_id": f"user{1000 + PEOPLE.index(said.speaker)}",
            **({"reply_to_message_id": said.number - 3} if said.number % 5 == 0 else {}),
            "text": said.text,
            "text_entities": [{"type": "plain", "text": said.text}],
        }
        yield ("," if said.number > 1 else "") + json.dumps(record, ensure_ascii=False, separators=(",\n   ", ": "))
    yield "\n ]\n}\n"


def nested(chat: Iterator[Said]) -> Iterator[str]:
    """One JSON list in ShareGPT's style, which costs more memory than JSON Lines."""
    for number in count():
        turns = [{"from": ("human", "gpt")[said.number % 2], "value": said.text} for said in islice(chat, 10)]
        if not turns:
            break
        yield (",\n" if number else "[\n") + json.dumps({"id": number, "conversations": turns}, ensure_ascii=False)
    yield "\n]\n"


def transcript(chat: Iterator[Said]) -> Iterator[str]:
    return (f"{said.speaker}: {said.text}\n" for said in chat)


def table(chat: Iterator[Said]) -> Iterator[str]:
    yield "speaker,text\n"
    yield from (f'{said.speaker},"{said.text}"\n' for said in chat)


EXPORTS: dict[str, tuple[str, Callable[[Iterator[Said]], Iterator[str]]]] = {
    "whatsapp": ("chat.txt", whatsapp),
    "telegram": ("result.json", telegram),
    "nested": ("sharegpt.json", nested),
    "transcript": ("transcript.txt", transcript),
    "table": ("table.csv", table),
}


def write_export(format: str, folder: Path, messages: int) -> Path:
    name, lines = EXPORTS[format]
    with (folder / name).open("w", encoding="utf-8") as file:
        file.writelines(lines(group_chat(messages)))
    return folder / name


def measure(format: str, messages: int, write: Callable[[str, Path, int], Path] = write_export) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as folder:
        path = write(format, Path(folder), messages)
        command = [sys.executable, "-m", "hetermpc", "build-graphs", path, "--out", Path(folder, "graphs"), "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            usage = os.wait4(process.pid, 0)[2]
            summary = json.loads(process.communicate()[0])
    return {
        "format": format,
        "records": summary["utterances"] + sum(summary["skipped"].values()),
        "examples": sum(summary["examples"].values()),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "peak_gb": round(usage.ru_maxrss * 1024 / 1e9, 2),
    }


if __name__ == "__main__":
    most = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    for name in sys.argv[2:] or EXPORTS:
        for size in (most // 10, most):
            print(json.dumps(measure(name, size)), flush=True)
