"""Scoring files that hold one example a line."""

from pathlib import Path
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import read_lines
from hetermpc.data_loaders.io.rows import cell_text
from hetermpc.eval.metrics import score


def score_files(
    hypotheses: Path, references: Path, conversations: Path | None = None, auxiliary: Path | None = None, **options: Any
) -> dict[str, Any]:
    """An empty line is an empty response. Those after the last reference are the end of the file."""
    paths = {"references": references, "hypotheses": hypotheses, "conversations": conversations, "auxiliary": auxiliary}
    lines: dict[str, list[Any]] = {name: list(map(cell_text, read_lines(path))) for name, path in paths.items() if path}
    count = max((number for found in lines.values() for number, line in enumerate(found, 1) if line), default=0)
    for name, found in lines.items():
        if not found or (name == "references" and not any(found)):
            raise InputError(f"{paths[name]}: the file is empty. Give one line for each example.")
        if len(found) < count:
            longest = max(lines, key=lambda other: len(lines[other]))
            raise InputError(
                f"{paths[name]} has {len(found)} lines, and {paths[longest]} has {count}. Give one line for each "
                "example in both: an empty line for an empty response, and no line breaks within one."
            )
        del found[count:]
    if auxiliary:
        lines["auxiliary"] = [list(filter(None, line.split("\t"))) for line in lines["auxiliary"]]
    return score(**{**lines, **options})
