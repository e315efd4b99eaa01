"""Filled-in sheets, read back into the papers' tables."""

import os
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike, read_manifest
from hetermpc.data_loaders.io.rows import cell_text, read_rows
from hetermpc.eval.agreement import fleiss_kappa, mean_cohen_kappa
from hetermpc.eval.rating_sheets import DISTRACTOR, HUMAN, LETTERS, QUESTIONS, Question

KEY_VERSION = 1
_YES_OR_NO = dict.fromkeys(("1", "y", "true"), "yes") | dict.fromkeys(("0", "n", "false"), "no")
# The slides add up the first three, and of the last three leave out initiative.
_TOTALS = {
    "utterance_level": ("relevance", "fluency", "informativeness"),
    "conversation_level": ("thread_relevance", "persona_relevance"),
}
Outcomes = dict[tuple[str, str], bool]  # by item and column of the table


def read_ratings(sheets: PathLike | Sequence[PathLike], key: PathLike) -> dict[str, Any]:
    """One sheet for each rater. Shares are from 0 to 1, over the answers given; an empty cell is no answer."""
    paths = [Path(sheets)] if isinstance(sheets, str | os.PathLike) else list(map(Path, sheets))
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("A sheet is given twice, which would count as two raters who agree. Give each once.")
    content = read_manifest(Path(key), KEY_VERSION)
    if not content.keys() >= {"kind", "systems", "items"}:
        raise InputError(f"{key}: not the key of a rating sheet. Give the key.json that the export wrote.")
    kind, items = content["kind"], content["items"]
    raters = [_read_sheet(path, kind, items, key) for path in paths]
    rows = []
    for system in content["systems"]:
        own: list[dict[Hashable, Hashable]] = [
            {cell: outcome for cell, outcome in rater.items() if items[cell[0]]["system"] == system} for rater in raters
        ]
        answers: dict[str, list[bool]] = {}
        for rater in raters:
            for (item, column), outcome in rater.items():
                if items[item]["system"] == system:
                    answers.setdefault(column, []).append(outcome)
        row: dict[str, Any] = {
            column: fmean(answers[column]) if column in answers else None for column in _columns(kind)
        }
        for name, parts in _TOTALS.items() if kind == "criteria" else ():
            row[name] = None if any(row[part] is None for part in parts) else sum(row[part] for part in parts)
        counts = {
            "answers": sum(map(len, own)),
            "cohen_kappa": mean_cohen_kappa(own),
            "fleiss_kappa": fleiss_kappa(own),
        }
        rows.append({"system": system, **row, **counts})
    unanswered = len(raters) * len(items) * len(QUESTIONS[kind]) - sum(map(len, raters))
    return {"kind": kind, "raters": len(raters), "items": len(items), "unanswered": unanswered, "rows": rows}


def _columns(kind: str) -> list[str]:
    if kind == "ranking":
        return ["generated_over_distractor", "generated_over_true", "true_over_distractor"]
    return [question.column for question in QUESTIONS[kind]]


def _read_sheet(path: Path, kind: str, items: Mapping[str, Any], key: PathLike) -> Outcomes:
    questions, outcomes, seen = QUESTIONS[kind], Outcomes(), set()
    for place, row in read_rows(path, [("item",)]):
        item = cell_text(row["item"]).lower()
        if item not in items:
            raise InputError(f"{place}: item {item!r} is not in {key}. Give the key that was exported with this sheet.")
        if item in seen:
            raise InputError(f"{place}: item {item} comes twice. Give each rater a sheet of their own.")
        if absent := [question.column for question in questions if question.column not in row]:
            raise InputError(f"{place}: no column {absent[0]}. Restore the sheet's header.")
        seen.add(item)
        answers = [_answer(question, row[question.column], place) for question in questions]
        found = _outcomes(kind, answers, items[item], place)
        outcomes |= {(item, name): one for name, one in zip(_columns(kind), found, strict=True) if one is not None}
    if not outcomes:
        raise InputError(f"{path}: no answers in this sheet. Give the copy that the rater filled in and saved.")
    return outcomes


def _answer(question: Question, cell: object, place: str) -> str | None:
    text = cell_text(cell)
    whole, _, decimals = text.lower().replace(",", ".").partition(".")
    plain = text.lower() if decimals.strip("0") else whole
    plain = _YES_OR_NO.get(plain, plain) if "yes" in question.answers else plain
    found = next((answer for answer in question.answers if answer.lower() == plain), None)
    if text and found is None:
        raise InputError(
            f"{place}: {question.column} is {text!r}. Write {' or '.join(question.answers)}, or leave it empty."
        )
    return found


def _outcomes(kind: str, answers: list[str | None], item: Mapping[str, Any], place: str) -> list[bool | None]:
    """Whether the system's response did well, for each column of the table."""
    system, sources = item["system"], item["sources"]
    if kind != "ranking":
        good = "yes" if kind == "criteria" else LETTERS[sources.index(system)]
        return [None if answer is None else answer == good for answer in answers]
    if not any(answers):
        return [None] * len(answers)
    if None in answers or len(set(answers)) < len(answers):
        raise InputError(
            f"{place}: the ranks are {', '.join(answer or 'empty' for answer in answers)}. Use 1, 2 and 3 once each."
        )
    rank = {source: str(answer) for source, answer in zip(sources, answers, strict=True)}
    return [rank[system] < rank[DISTRACTOR], rank[system] < rank[HUMAN], rank[HUMAN] < rank[DISTRACTOR]]
