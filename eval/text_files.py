"""Scoring files that hold one example a line."""

from pathlib import Path
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import read_lines
from hetermpc.data_loaders.io.rows import cell_text
from hetermpc.eval.metrics import check_lengths, score


def score_files(
    hypotheses: Path, references: Path, conversations: Path | None = None, auxiliary: Path | None = None, **options: Any
) -> dict[str, Any]:
    """An empty line is an empty response. Those after the last reference are the end of the file."""
    paths = {"references": references, "hypotheses": hypotheses, "conversations": conversations, "auxiliary": auxiliary}
    files: dict[str, list[Any]] = {name: list(map(cell_text, read_lines(path))) for name, path in paths.items() if path}
    count = max((number for lines in files.values() for number, line in enumerate(lines, 1) if line), default=0)
    for name, lines in files.items():
        if not lines or (name == "references" and not any(lines)):
            raise InputError(f"{paths[name]}: the file is empty. Give one line for each example.")
        if len(lines) < count:
            longest = max(files, key=lambda other: len(files[other]))
            raise InputError(
                f"{paths[name]} has {len(lines)} lines, and {paths[longest]} has {count}. Give one line for each "
                "example in both: an empty line for an empty response, and no line breaks within one."
            )
        del lines[count:]
    check_lengths(files["hypotheses"], f"{hypotheses}, line")
    check_lengths(files["references"], f"{references}, line")
    if auxiliary:
        files["auxiliary"] = [list(filter(None, line.split("\t"))) for line in files["auxiliary"]]
    arguments: dict[str, Any] = files | options
    return score(**arguments)
