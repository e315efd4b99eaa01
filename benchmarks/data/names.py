"""How well names are removed, and what that costs.

usage: python benchmarks/data/names.py sample CORPUS [SEED]     200 random replacements, one a line, to label
       python benchmarks/data/names.py planted [SEED]           the share of planted names that are removed
       python benchmarks/data/names.py speed CORPUS [PYTHON]    CPU seconds to build; PYTHON has another version

A sampled replacement is right if, where it stands, it names a person or a person's account. The planted chats, their
names and their sentences are model-written.
"""

import json
import random
import re
import resource
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import hetermpc
from hetermpc.data_loaders.conversations import load_conversations
from hetermpc.data_loaders.inputs.sources import sort_sources
from hetermpc.data_loaders.people.name_forms import fold, is_word
from hetermpc.data_loaders.people.opt_outs import OptOuts
from hetermpc.data_loaders.people.privacy import remove_names
from hetermpc.data_loaders.people.quotes import words_of
from hetermpc.data_loaders.reading import Reading

GIVEN = """Aisha Alejandro Amara Ana Bill Bo Chidi Chloé Daniel Dmitri Elena Emma Fatima Grace Hannah Hiroshi Ingrid
Jack James Jean-Luc John José Kwame Laura Li Lucía Maria Mark Mary-Jane Mei Michael Mike Mohammed Nadia Noah Olga Omar
Priya Rahul Rose Sam Sarah Sean Siobhán Sofia Søren Tariq Tom Will Zoë"""
FAMILY = """Adeyemi Andersson Baker Brown Chen D'Angelo Dubois Fernández García Green Haddad Ivanov Johnson Kim Kowalski
Long Müller Nakamura Nguyen O'Brien Okonkwo Park Patel Rossi Santos Schmidt Singh Smith Smith-Jones Tanaka White Wu"""
SENTENCES = """{}: the van is booked|{}, is the van booked?|@{} the van is booked|thanks {}|Thanks, {}!|hi {}, all well?
Ask {} about the van.|I think {} is right.|{} said the van is booked.|That was {}'s idea.|I agree with {} on this.
Has {} seen the van?|The keys are with {} today.|I gave it to {} yesterday.|cc {}|It was booked (by {}) last week.
Good point, {}.|_{}_ booked it|**{}** booked it|"{}" is on the list|{} and I can drive.|Where is {}?
Sorry {} I missed that|What does {} think?|Great work {} 🎉"""
ORDINARY = """The white paint is in the green shed near the park.|It will take a long time.|Please mark the date.
Will you pay the bill?|Prices rose again.|The baker sold brown bread.|We drove to Long Beach.|I need a jack for the van.
See https://example.org/priya/tom for more.|Run `chen --sam` first.|Open emma.py and call get_noah().|I'll ask, OK?"""


def sample(corpus_path: str, seed: int = 0, count: int = 200) -> list[str]:
    """Random replacements in the conversations of a corpus, each between « and » in its message."""
    reading = Reading()
    corpus = load_conversations(sort_sources(corpus_path), reading, OptOuts([], {}))
    originals = deepcopy(corpus.conversations)
    names = remove_names(corpus, reading.aliases, reading.apps)
    replacements = []
    for conversation in originals:
        present = {name for message in conversation.messages for name in (message.speaker, message.addressee) if name}
        for text in (message.text for message in conversation.messages):
            for start, end, _ in names.mentions(text, present):
                replacements.append(f"{text[max(0, start - 40) : start]}«{text[start:end]}»{text[end : end + 30]}")
    print(f"{len(replacements):,} replacements.", file=sys.stderr)
    return random.Random(seed).sample(replacements, min(count, len(replacements)))


def planted(seed: int = 0, chats: int = 100, given: Sequence[str] = (), family: Sequence[str] = ()) -> dict[str, Any]:
    """Each chat has 12 people, and 10 threads in which 4 of them speak of any of the 12."""
    rng = random.Random(seed)
    sentences, ordinary = re.split(r"[|\n]", SENTENCES), re.split(r"[|\n]", ORDINARY)
    total: Counter[str] = Counter()
    wrong: Counter[str] = Counter()
    for _ in range(chats):
        names = zip(rng.sample(given or GIVEN.split(), 12), rng.sample(family or FAMILY.split(), 12), strict=True)
        people = [_person(first, last, rng) for first, last in names]
        rows = [{"conversation_id": "all", "speaker": speaker, "text": "hello"} for speaker, _ in people]
        plants: list[str | None] = [None] * len(rows)
        for thread in range(10):
            for speaker, _ in rng.sample(people, 4) * 3:
                name = rng.choice(rng.choice(people)[1]) if rng.random() < 0.8 else None
                text = rng.choice(sentences).format(name) if name else rng.choice(ordinary)
                rows.append({"conversation_id": str(thread), "speaker": speaker, "text": text})
                plants.append(name)
        rows = [row | {"id": str(number)} for number, row in enumerate(rows)]
        stored = hetermpc.build_graphs(rows).messages.to_pydict()
        texts = dict(zip(stored["id"], stored["text"], strict=True))
        for row, name in zip(rows, plants, strict=True):
            if name:
                groups = ["all names", "names that are words" if is_word(fold(name)) else "other names"]
                is_wrong = not set(words_of(name)).isdisjoint(words_of(texts[row["id"]]))
            else:
                groups = ["ordinary sentences"] if row["text"] in ordinary else []
                is_wrong = texts[row["id"]] != row["text"]
            total.update(groups)
            wrong.update(groups if is_wrong else [])
    return {group: {"count": count, "right": round(1 - wrong[group] / count, 4)} for group, count in total.items()}


def _person(first: str, last: str, rng: random.Random) -> tuple[str, list[str]]:
    """A speaker, as an export would call them, and what others call them."""
    handle = f"{first[0]}{last}{rng.randrange(100)}".lower()
    calls = [first, first, first, first.lower(), last, f"{first} {last}"]
    return rng.choice(
        [
            (f"{first} {last}", calls),
            (f"{last}, {first}", calls),
            (f"Dr. {first} {last} (Sales)", calls),
            (first, [first, first, first.lower()]),
            (handle, [handle, handle.capitalize()]),
        ]
    )


def speed(corpus_path: str, pythons: Sequence[str], rounds: int = 5) -> dict[str, float]:
    """The median CPU time of the whole command. Versions take turns, so that a busy machine slows all alike."""
    seconds: dict[str, list[float]] = {python: [] for python in pythons}
    for _ in range(rounds):
        for python in pythons:
            with tempfile.TemporaryDirectory() as folder:
                before = resource.getrusage(resource.RUSAGE_CHILDREN)
                command = [python, "-m", "hetermpc", "build-graphs", corpus_path, "--out", f"{folder}/graphs"]
                subprocess.run(command, check=True, capture_output=True)
                after = resource.getrusage(resource.RUSAGE_CHILDREN)
            seconds[python].append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return {python: round(statistics.median(times), 2) for python, times in seconds.items()}


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["sample", corpus, *seed]:
            print("\n".join(sample(corpus, *map(int, seed))))
        case ["planted", *seed]:
            print(json.dumps(planted(*map(int, seed)), indent=2))
        case ["speed", corpus, *others]:
            print(json.dumps(speed(corpus, [sys.executable, *others]), indent=2))
        case _:
            sys.exit(__doc__)
