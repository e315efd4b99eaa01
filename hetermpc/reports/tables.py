"""Rows of results as a table for a terminal, Markdown, CSV or LaTeX. Names of runs stay text in each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.sheets import as_csv
from hetermpc.data_loaders.io.writing import write_text
from hetermpc.runtime.progress import printable
from hetermpc.settings.analysis import TABLE_FORMATS

_HEADINGS = {
    **{f"bleu{order}": f"BLEU-{order}" for order in range(1, 5)},
    **{f"{name.lower()}{order}": f"{name}-{order}" for name in ("Dist", "DistS", "Jaccard") for order in (1, 2)},
    **{"rouge_1": "ROUGE-1", "rouge_l": "ROUGE-L", "meteor_nltk": "METEOR (NLTK)", "meteor_1_5": "METEOR 1.5"},
    **{"verdict_accuracy": "Accuracy", "verdict_macro_f1": "Macro-F1", "top_p": "top-p", "top_k": "top-k"},
    **{"perplexity_rise": "Perplexity rise, %", "truth_ranked_first": "Truth ranked first, %"},
    **{"cohen_kappa": "Cohen's kappa", "fleiss_kappa": "Fleiss' kappa", "stock_opening": "Stock opening, %"},
}
# The columns of each paper's tables, after perplexity.
PAPER_SCORES = {
    "reply": ("perplexity", "bleu1", "bleu2", "bleu3", "bleu4", "meteor_nltk", "meteor_1_5", "rouge_l"),
    "perspective": (
        *("perplexity", "bleu1", "bleu2", "rouge_1", "rouge_l", "dist1", "dist2", "dists1", "dists2"),
        *("similarity_max", "similarity_mean", "similarity_min", "verdict_accuracy", "verdict_macro_f1"),
    ),
}
_SCORES = dict.fromkeys([*chain(*PAPER_SCORES.values()), "jaccard1", "jaccard2", "stock_opening", "repeated", "copied"])
_SUFFIXES = {".md": "markdown", ".csv": "csv", ".tex": "latex"}
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {"[": "{[}", "]": "{]}", "*": "{*}"}
_LATEX |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}"}


@dataclass
class Table:
    """A cell is text, a number, or an estimate: a dict of `value`, `low`, `high` and `p`."""

    rows: Sequence[Mapping[str, Any]]
    note: str = ""

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row))

    def cells(self) -> list[list[str]]:
        headings = [_HEADINGS.get(name, name.replace("_", " ").capitalize()) for name in self.columns]
        return [headings, *([_shown(name, row.get(name)) for name in self.columns] for row in self.rows)]

    def markdown(self) -> str:
        def escaped(text: str) -> str:
            return text if _ESTIMATE.fullmatch(text) else re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text)

        head, *body = (f"| {' | '.join(map(escaped, row))} |" for row in self.cells())
        return "\n".join([head, "|" + "---|" * len(self.columns), *body, *["", self.note] * bool(self.note)]) + "\n"

    def latex(self) -> str:
        """Needs the booktabs package."""
        head, *body = (
            " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in row) + r" \\" for row in self.cells()
        )
        opening = rf"\begin{{tabular}}{{l{'r' * (len(self.columns) - 1)}}}"
        lines = [opening, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
        return "\n".join([*[f"% {self.note}"] * bool(self.note), *lines]) + "\n"

    def csv(self) -> str:
        """Unrounded, with each part of an estimate in a column of its own."""
        flat = [
            {
                name if part == "value" else f"{name}_{part}": value
                for name, cell in row.items()
                for part, value in (cell if isinstance(cell, Mapping) else {"value": cell}).items()
            }
            for row in self.rows
        ]
        return as_csv(Table(flat).columns, flat)

    def text(self, format: str) -> str:
        if format not in TABLE_FORMATS[1:]:
            raise InputError(f"Unknown format {format!r}. Choose from {', '.join(TABLE_FORMATS[1:])}.")
        return getattr(self, format)()

    def save(self, path: Path) -> None:
        write_text(path, self.text(format_of(path)), "utf-8-sig" if format_of(path) == "csv" else "utf-8")


_ESTIMATE = re.compile(r"-?[\d.]+(?: \[-?[\d.]+, -?[\d.]+\])?(?: \(p [<=] [\d.]+\))?")


def table(result: Mapping[str, Any], format: str = "markdown", scores: Sequence[str] = ()) -> str:
    """What `compare`, `sweep`, `probe` or `read_ratings` returned, as `markdown`, `csv` or `latex`."""
    return table_of(result, scores).text(format)


def format_of(path: Path) -> str:
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path}: a table's format follows its file's name. End it in {', '.join(_SUFFIXES)}.")
    return _SUFFIXES[path.suffix.lower()]


def _shown(name: str, cell: Any) -> str:
    if isinstance(cell, Mapping):
        interval = "" if cell["low"] is None else f" [{cell['low']:.2f}, {cell['high']:.2f}]"
        chance = "" if cell["p"] is None else f" (p = {cell['p']:.3f})" if cell["p"] >= 0.001 else " (p < 0.001)"
        return _shown(name, cell["value"]) + interval + chance
    if isinstance(cell, float) and name != "top_p":
        return f"{cell:.2f}"
    return "-" if cell is None else " ".join(printable(str(cell)).split())


def check_scores(scores: Sequence[str]) -> None:
    if unknown := [name for name in scores if name not in (*_SCORES, "all")]:
        raise InputError(f"No score {unknown[0]!r}. Choose from all, {', '.join(_SCORES)}.")


def table_of(result: Mapping[str, Any], scores: Sequence[str] = ()) -> Table:
    """`scores` are the columns of a comparison: some names, `all`, or by default the paper's."""
    if "kind" in result:
        return Table(
            result["rows"],
            f"{result['raters']} raters, {result['items']} items, {result['unanswered']} answers missing.",
        )
    method = f"Brackets hold 95% intervals from {result['resamples']} resamples of whole conversations"
    if "signatures" not in result:
        return Table(result["rows"], f"{method}; p is two-sided, against no change.")
    known = result["signatures"]
    check_scores(scores)
    shown = [name for name in (known if "all" in scores else scores or PAPER_SCORES[result["task"]]) if name in known]
    rows = [
        {name: row.get(name) for name in [*(label for label in row if label not in known), *shown]}
        for row in result["rows"]
    ]
    sizes = f"{result['examples']} examples in {result['conversations']} conversations."
    return Table(rows, f"{sizes} {method}; p is paired and two-sided, against the first run.")
