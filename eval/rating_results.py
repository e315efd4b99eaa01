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
from hetermpc.eval.rating_sheets import DISTRACTOR, HUMAN, LETTERS, QUESTIONS, RANKS, Question

KEY_VERSION = 1
_YES_OR_NO = dict.fromkeys(("1", "y", "true"), "yes") | dict.fromkeys(("0", "n", "false"), "no")
# PersonaHeterMPC adds up the first three criteria, and of the last three leaves out initiative.
_TOTALS = {
    "utterance_level": ("relevance", "fluency", "informativeness"),
    "conversation_level": ("thread_relevance", "persona_relevance"),
}
Outcomes = dict[tuple[str, str], bool]  # of one rater, by item and column of the table


def read_ratings(sheets: PathLike | Sequence[PathLike], key: PathLike) -> dict[str, Any]:
    """Turn raters' answers into the papers' table, with their agreement. An empty cell is no answer.

    Args:
        sheets: One filled-in CSV or xlsx file for each rater.
        key: The `key.json` that was exported with the sheet.

    Returns:
        A dict whose `rows` hold each system's shares, from 0 to 1, and Cohen's and Fleiss' kappa. `table` and
        `to_pandas` take it.

    Example:
        >>> print(hetermpc.table(hetermpc.read_ratings(["first.csv", "second.xlsx"], "study/key.json")))
    """
    paths = [Path(sheets)] if isinstance(sheets, str | os.PathLike) else list(map(Path, sheets))
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("A sheet is given twice, which would count as two raters who agree. Give each once.")
    content = read_manifest(Path(key), KEY_VERSION)
    if not content.keys() >= {"kind", "systems", "items"}:
        raise InputError(f"{key}: not the key of a rating sheet. Give the key.json that the export wrote.")
    kind, items = content["kind"], content["items"]
    raters = []
    sheet_of: dict[str, Path] = {}  # by the rater's name, where the page saved it
    for path in paths:
        name, outcomes = _read_sheet(path, kind, items, key)
        if name and sheet_of.setdefault(name, path) != path:
            raise InputError(f"{sheet_of[name]} and {path} are both by {name!r}. Give only each rater's latest file.")
        raters.append(outcomes)
    return {
        "kind": kind,
        "raters": len(raters),
        "items": len(items),
        "unanswered": len(raters) * len(items) * len(QUESTIONS[kind]) - sum(map(len, raters)),
        "rows": [_row(system, kind, raters, items) for system in content["systems"]],
    }


def _row(system: str, kind: str, raters: Sequence[Outcomes], items: Mapping[str, Any]) -> dict[str, Any]:
    by_rater: list[dict[Hashable, Hashable]] = [{} for _ in raters]
    by_column: dict[str, list[bool]] = {column: [] for column in _columns(kind)}
    for own, outcomes in zip(by_rater, raters, strict=True):
        for (item, column), outcome in outcomes.items():
            if items[item]["system"] == system:
                own[item, column] = outcome
                by_column[column].append(outcome)
    shares: dict[str, Any] = {column: fmean(outcomes) if outcomes else None for column, outcomes in by_column.items()}
    if kind == "criteria":
        for name, columns in _TOTALS.items():
            parts = [shares[column] for column in columns]
            shares[name] = None if None in parts else sum(parts)
    return {
        "system": system,
        **shares,
        "answers": sum(map(len, by_rater)),
        "cohen_kappa": mean_cohen_kappa(by_rater),
        "fleiss_kappa": fleiss_kappa(by_rater),
    }


def _columns(kind: str) -> list[str]:
    if kind == "ranking":
        return ["generated_over_distractor", "generated_over_true", "true_over_distractor"]
    return [question.column for question in QUESTIONS[kind]]


def _read_sheet(path: Path, kind: str, items: Mapping[str, Any], key: PathLike) -> tuple[str, Outcomes]:
    """The rater's name, if the sheet has one, and their outcomes."""
    questions = QUESTIONS[kind]
    outcomes = Outcomes()
    earlier_items = set()
    rater = ""
    for place, row in read_rows(path, [("item",)]):
        item = cell_text(row["item"]).lower()
        if item not in items:
            raise InputError(f"{place}: item {item!r} is not in {key}. Give the key that was exported with this sheet.")
        if item in earlier_items:
            raise InputError(f"{place}: item {item} comes twice. Give each rater a sheet of their own.")
        if absent := [question.column for question in questions if question.column not in row]:
            raise InputError(f"{place}: no column {absent[0]}. Restore the sheet's header.")
        earlier_items.add(item)
        rater = rater or cell_text(row.get("rater", ""))
        answers = [_answer(question, row[question.column], place) for question in questions]
        for column, outcome in zip(_columns(kind), _outcomes(kind, answers, items[item], place), strict=True):
            if outcome is not None:
                outcomes[item, column] = outcome
    if not outcomes:
        raise InputError(f"{path}: no answers in this sheet. Give the copy that the rater filled in and saved.")
    return rater, outcomes


def _answer(question: Question, cell: object, place: str) -> str | None:
    text = cell_text(cell)
    whole, _, decimals = text.lower().replace(",", ".").partition(".")
    spelling = text.lower() if decimals.strip("0") else whole  # a spreadsheet may save 1 as 1.0 or 1,0
    if "yes" in question.answers:
        spelling = _YES_OR_NO.get(spelling, spelling)
    answer = next((answer for answer in question.answers if answer.lower() == spelling), None)
    if text and answer is None:
        raise InputError(
            f"{place}: {question.column} is {text!r}. Write {' or '.join(question.answers)}, or leave it empty."
        )
    return answer


def _outcomes(kind: str, answers: list[str | None], item: Mapping[str, Any], place: str) -> list[bool | None]:
    """Whether the system's response did well, for each column of the table."""
    system, sources = item["system"], item["sources"]
    if kind != "ranking":
        good = "yes" if kind == "criteria" else LETTERS[sources.index(system)]
        return [None if answer is None else answer == good for answer in answers]
    unused = [rank for rank in RANKS if rank not in answers]
    if len(unused) > answers.count(None):
        raise InputError(
            f"{place}: the ranks are {', '.join(answer or 'empty' for answer in answers)}. Use 1, 2 and 3 once each."
        )
    if len(unused) > 1:  # two ranks settle the third, but one does not
        return [None] * len(answers)
    rank = {source: answer or unused[0] for source, answer in zip(sources, answers, strict=True)}
    return [rank[system] < rank[DISTRACTOR], rank[system] < rank[HUMAN], rank[HUMAN] < rank[DISTRACTOR]]
