"""Blind, shuffled sheets for both papers' human evaluations, and the key that says who wrote what."""

import hashlib
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

HUMAN, DISTRACTOR = "human", "distractor"
LETTERS = "ABC"
RANKS = ("1", "2", "3")


class Question(NamedTuple):
    column: str
    wording: str
    answers: tuple[str, ...]


_YES_NO = ("yes", "no")
_EITHER = ("A", "B")
QUESTIONS = {
    "criteria": [
        Question("relevance", "Does it bear on the message that it answers?", _YES_NO),
        Question("fluency", "Is it fluent?", _YES_NO),
        Question("informativeness", "Does it say something specific?", _YES_NO),
        Question("initiative", "Does it move the conversation forward?", _YES_NO),
        Question("thread_relevance", "Does it make sense at this point of the thread?", _YES_NO),
        Question("persona_relevance", "Does it suit the personas of its speaker and addressee?", _YES_NO),
    ],
    "ranking": [
        Question(f"rank_{letter.lower()}", f"Rank of {letter}, where 1 is likeliest to be by this author", RANKS)
        for letter in LETTERS
    ],
    "choice": [
        Question("more_fluent", "Which is more fluent?", _EITHER),
        Question("more_relevant", "Which is more relevant to what it answers?", _EITHER),
    ],
}


@dataclass
class Case:
    """One example, as a rater may see it."""

    conversation_id: str
    id: str
    context: str
    author: str  # what is known of the author: personas, disclosures, or both
    reference: str
    distractor: str | None  # another person's real response to the same message
    responses: dict[str, str] = field(default_factory=dict)  # by system


@dataclass
class Sheet:
    kind: str
    rows: list[dict[str, str]]  # what raters see
    key: dict[str, Any]  # what they must not

    @property
    def columns(self) -> list[str]:
        return [*self.rows[0], *(question.column for question in QUESTIONS[self.kind])]


def make_sheet(kind: str, cases: Sequence[Case], seed: int = 0) -> Sheet:
    """An item for each response of each case. The items, and the texts within each, are shuffled."""
    rng = random.Random(seed)
    items = [(case, system, rng.sample(texts, len(texts))) for case in cases for system, texts in _items(kind, case)]
    rng.shuffle(items)
    # Ids open with a letter, which no spreadsheet turns into a number, and differ between sheets.
    name = "s" + hashlib.blake2b(repr((kind, items)).encode(), digest_size=3).hexdigest()
    rows, key = [], {}
    for number, (case, system, texts) in enumerate(items, 1):
        item = f"{name}-{number:04}"
        row = {"item": item, "context": case.context}
        if kind != "choice":
            row["author"] = case.author
        for letter, (_, text) in zip(LETTERS, texts, strict=False):
            row["response" if kind == "criteria" else f"response_{letter.lower()}"] = text
        rows.append(row)
        sources = [source for source, _ in texts]
        key[item] = {"conversation_id": case.conversation_id, "id": case.id, "system": system, "sources": sources}
    systems = list(dict.fromkeys(system for case in cases for system, _ in _items(kind, case)))
    return Sheet(kind, rows, {"kind": kind, "systems": systems, "items": key})


def _items(kind: str, case: Case) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Each item's system, and its (source, text) pairs."""
    real = (HUMAN, case.reference)
    if kind == "criteria":
        yield HUMAN, [real]
    others = {"criteria": [], "choice": [real], "ranking": [real, (DISTRACTOR, case.distractor or "")]}[kind]
    for system, response in case.responses.items():
        yield system, [(system, response), *others]
