"""Rows of results as a table for a terminal, Markdown, CSV or LaTeX. Names of runs stay text in each."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.sheets import as_csv
from hetermpc.data_loaders.io.writing import check_output, write_text
from hetermpc.eval.names import LIKELIHOOD_SCORES, VERDICT_SCORES, score_names
from hetermpc.runtime.progress import printable
from hetermpc.settings.analysis import TABLE_FORMATS

TABLE_SUFFIXES = {".md": "markdown", ".csv": "csv", ".tex": "latex"}
_HEADINGS = {
    **{f"bleu{order}": f"BLEU-{order}" for order in range(1, 5)},
    **{f"{name.lower()}{order}": f"{name}-{order}" for name in ("Dist", "DistS", "Jaccard") for order in (1, 2)},
    "rouge_1": "ROUGE-1",
    "rouge_l": "ROUGE-L",
    "meteor_nltk": "METEOR (NLTK)",
    "meteor_1_5": "METEOR 1.5",
    "stock_opening": "Stock opening, %",
    "verdict_accuracy": "Accuracy",
    "verdict_macro_f1": "Macro-F1",
    "verdict_auc": "AUC",
    "verdict_brier": "Brier score",
    "top_p": "top-p",
    "top_k": "top-k",
    "perplexity_rise": "Perplexity rise, %",
    "truth_ranked_first": "Truth ranked first, %",
    "verdict_flips": "Verdicts changed, %",
    "verdict_accuracy_drop": "Accuracy drop, points",
    "verdict_brier_rise": "Brier score rise",
    "cohen_kappa": "Cohen's kappa",
    "fleiss_kappa": "Fleiss' kappa",
}
_DECIMALS = {"bits_per_byte": 3, "verdict_auc": 3, "verdict_brier": 3, "verdict_brier_rise": 3, "top_p": 1}
# The columns of each paper's tables.
PAPER_SCORES = {
    "reply": (*LIKELIHOOD_SCORES, "bleu1", "bleu2", "bleu3", "bleu4", "meteor_nltk", "meteor_1_5", "rouge_l"),
    "perspective": (
        *(*LIKELIHOOD_SCORES, "bleu1", "bleu2", "rouge_1", "rouge_l", "dist1", "dist2", "dists1", "dists2"),
        *("similarity_max", "similarity_mean", "similarity_min", *VERDICT_SCORES),
    ),
}
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}"}
)
_MARKDOWN_SIGN = re.compile(r"[\\`*_\[\]<>|&~$]")
_ESTIMATE_TEXT = re.compile(r"-?[\d.]+(?: \[-?[\d.]+, -?[\d.]+\])?(?: \(p [<=] [\d.]+\))?")
_RESAMPLES_NOTE = "resamples of whole conversations"
_RATINGS_NOTE = "answers missing."


@dataclass
class Table:
    """A cell is text, a number, or an estimate: a dict of `value`, `low`, `high` and `p`."""

    rows: Sequence[Mapping[str, Any]]
    note: str = ""  # one line

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row))

    def cells(self) -> list[list[str]]:
        """The headings, and then each row, as text."""
        columns = self.columns
        body = [[cell_text(name, row.get(name)) for name in columns] for row in self.rows]
        return [list(map(heading, columns)), *body]

    def markdown(self) -> str:
        head, *body = (f"| {' | '.join(map(_as_markdown, row))} |" for row in self.cells())
        lines = [head, "|" + "---|" * len(self.columns), *body]
        if self.note:
            lines += ["", _as_markdown(self.note)]
        return "\n".join(lines) + "\n"

    def latex(self) -> str:
        """Needs the booktabs package."""
        head, *body = (" & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in self.cells())
        alignment = "l" + "r" * (len(self.columns) - 1)
        lines = [f"% {self.note}"] if self.note else []
        lines += [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", head, r"\midrule", *body]
        lines += [r"\bottomrule", r"\end{tabular}"]
        return "\n".join(lines) + "\n"

    def csv(self) -> str:
        """Unrounded, with each part of an estimate in a column of its own."""
        flat = Table(list(map(flattened, self.rows)))
        return as_csv(flat.columns, flat.rows)

    def text(self, format: str) -> str:
        if format not in TABLE_FORMATS[1:]:
            raise InputError(f"Unknown format {format!r}. Choose from {', '.join(TABLE_FORMATS[1:])}.")
        return getattr(self, format)()

    def save(self, path: Path) -> None:
        """`path` has passed `check_table`."""
        format = TABLE_SUFFIXES[path.suffix.lower()]
        write_text(path, self.text(format), "utf-8-sig" if format == "csv" else "utf-8")


def table(result: Mapping[str, Any], format: str = "markdown", scores: str | Sequence[str] = ()) -> str:
    """Format a result as a table.

    Args:
        result: What `evaluate`, `compare`, `sweep`, `probe` or `read_ratings` returned.
        format: `markdown`, `csv` or `latex`, which needs the booktabs package.
        scores: The scores to show, or the groups `all`, `likelihood` and `verdicts`. The default is the paper's.

    Returns:
        The table's text.

    Example:
        >>> print(hetermpc.table(hetermpc.compare(["flat-run", "graph-run"]), "latex", ["bits_per_byte", "bleu2"]))
    """
    return table_of(result, scores).text(format)


def check_table(path: Path, inputs: Iterable[object], of_ratings: bool) -> None:
    """Refuse a place that holds anything but an earlier table of ours."""
    if path.suffix.lower() == ".csv":
        mark = '"cohen_kappa","fleiss_kappa"' if of_ratings else '_high","'
    else:
        mark = _RATINGS_NOTE if of_ratings else _RESAMPLES_NOTE
    check_output(path, TABLE_SUFFIXES, inputs, [mark])


def heading(name: str) -> str:
    """A column's name for people."""
    return _HEADINGS.get(name, name.replace("_", " ").capitalize())


def is_estimate(cell: object) -> bool:
    return isinstance(cell, Mapping) and cell.keys() == {"value", "low", "high", "p"}


def cell_text(name: str, cell: Any) -> str:
    """A cell of the column `name`, on one line."""
    if is_estimate(cell):
        text = cell_text(name, cell["value"])
        if cell["low"] is not None:
            text += f" [{cell_text(name, cell['low'])}, {cell_text(name, cell['high'])}]"
        if cell["p"] is not None:
            text += f" (p = {cell['p']:.3f})" if cell["p"] >= 0.001 else " (p < 0.001)"
        return text
    if isinstance(cell, float):
        return f"{cell:.{_DECIMALS.get(name, 2)}f}"
    return "-" if cell is None else " ".join(printable(str(cell)).split())


def flattened(row: Mapping[str, Any]) -> dict[str, Any]:
    """`NAME_PART` for each part of a cell that is a dict, but plain `NAME` for an estimate's value."""
    flat = {}
    for name, cell in row.items():
        if not isinstance(cell, Mapping):
            flat[name] = cell
            continue
        for part, value in flattened(cell).items():
            flat[name if part == "value" and is_estimate(cell) else f"{name}_{part}"] = value
    return flat


def _as_markdown(text: str) -> str:
    return text if _ESTIMATE_TEXT.fullmatch(text) else _MARKDOWN_SIGN.sub(r"\\\g<0>", text)


def estimates_of(result: Mapping[str, Any]) -> dict[str, Any]:
    """The scores that `evaluate` returned, each with its interval."""
    estimates = {}
    for name in result["signatures"]:
        low, high = result["intervals"].get(name, (None, None))
        estimates[name] = {"value": result[name], "low": low, "high": high, "p": None}
    return estimates


def rows_of(result: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """The rows of any result that `table` takes, with its baselines last."""
    if "rows" in result:
        rows = result["rows"]
    elif "intervals" in result:
        rows = [{"run": "model", **estimates_of(result)}]
    else:
        raise InputError("Give what evaluate, compare, sweep, probe or read_ratings returned.")
    return [*rows, *result.get("baselines", ())]


def table_of(result: Mapping[str, Any], scores: str | Sequence[str] = ()) -> Table:
    """The arguments are as for `table`."""
    rows = rows_of(result)
    if "raters" in result:
        counts = f"{result['raters']} raters, {result['items']} items, {result['unanswered']}"
        return Table(rows, f"{counts} {_RATINGS_NOTE}")
    method = f"Brackets hold 95% intervals from {result['resamples']} {_RESAMPLES_NOTE}"
    if "signatures" not in result:
        return Table(rows, f"{method}; p is two-sided, against no change.")

    computed = result["signatures"]
    chosen = score_names(scores)
    if "perplexity" in chosen and "perplexity" not in computed:
        chosen.append("bits_per_byte")  # which compares where perplexity does not
    shown = [name for name in chosen or PAPER_SCORES[result["task"]] if name in computed]
    labels = [name for name in rows[0] if name not in computed]
    notes = [
        f"{result['examples']} examples in {result['conversations']} conversations.",
        f"{method}; p is paired and two-sided, against the first run.",
        *differences_note(result),
    ]
    return Table([{name: row.get(name) for name in (*labels, *shown)} for row in rows], " ".join(notes))


def differences_note(result: Mapping[str, Any]) -> list[str]:
    """A sentence on what the runs of a comparison read differently, if anything."""
    differences = []
    for name in result.get("read_differently", ()):
        amounts = []
        for run, reads in result["reads"].items():
            amount = ("yes" if reads[name] else "no") if isinstance(reads[name], bool) else reads[name]
            amounts.append(f"{cell_text('run', run)}: {amount}")
        differences.append(f"{name} ({', '.join(amounts)})")
    return [f"The runs read different things: {'; '.join(differences)}."] if differences else []
