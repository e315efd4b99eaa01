"""PersonaHeterMPC's zero-shot labels of how people behave on social media. No other attribute is ever inferred."""

import time
from pathlib import Path
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike
from hetermpc.data_loaders.io.rows import cell_text, read_rows
from hetermpc.data_loaders.io.sheets import as_csv, unguarded
from hetermpc.data_loaders.io.writing import check_output, write_text
from hetermpc.data_loaders.people.speakers import LABEL_COLUMNS
from hetermpc.data_loaders.personas import BEHAVIORS, normalize_value
from hetermpc.eval.agreement import cohen_kappa
from hetermpc.graphs.people import rows_by_speaker, spread_texts
from hetermpc.graphs.store import GraphStore
from hetermpc.runtime.progress import log, progress
from hetermpc.settings.analysis import ANNOTATOR
from hetermpc.settings.asking import EXCERPT_PARTS, EXCERPTS
from hetermpc.stores import load_graphs

Row = dict[str, Any]
_COLUMNS = ("speaker", "behavior", *LABEL_COLUMNS)
_SECONDS_BETWEEN_SAVES = 5
_TYPICAL_MESSAGES = 64


def annotate(
    graphs: GraphStore | PathLike,
    out: PathLike = "speakers.csv",
    *,
    model: str = ANNOTATOR,
    top: int | None = None,
    excerpts: int = EXCERPTS,
    device: str = "auto",
    precision: str = "auto",
) -> dict[str, Any]:
    """Have a model label each speaker as a spectator, expressor, suppressor or avoider.

    A speaker's excerpts are divided into four disjoint parts, and the label is left empty unless all four give the
    same one. Speakers already in `out` are left as they are, so a second call resumes the first and keeps corrections.

    Args:
        graphs: A graph store, or its folder. Only training messages are read.
        out: The CSV file to write or go on with. `build_graphs` takes it as `speakers`.
        model: A Flan-T5 model, by name or folder.
        top: Label only this many of the most active speakers.
        excerpts: How many of each speaker's messages are read; at least 4.
        device: `auto`, `cpu` or `cuda`.
        precision: `auto`, `float32` or `bfloat16`.

    Returns:
        The counts of each label and of those `left_empty`, and how far the `behavior` column, which a person may
        correct, agrees with the model's labels.

    Example:
        >>> hetermpc.annotate("chat-graphs", "speakers.csv", top=50)
    """
    store, path = load_graphs(graphs), Path(out)
    if excerpts < EXCERPT_PARTS or (top is not None and top < 1):
        raise InputError(f"top must be 1 or more, and excerpts {EXCERPT_PARTS} or more.")
    if store.manifest["settings"].get("pseudonymize"):
        raise InputError(
            f"{store.path or 'The graph store'}: its speakers are numbered, so labels would match nobody in the input. "
            "Annotate a store built without --pseudonymize, then build again with it and with --speakers."
        )
    rows = _read(path) if path.exists() else []
    done = {row["speaker"] for row in rows}
    by_speaker = _training_messages(store)
    waiting = [(name, own_rows) for name, own_rows in list(by_speaker.items())[:top] if name not in done]
    if waiting:
        if path.suffix.lower() != ".csv":
            raise InputError(f"{path}: labels are written as CSV. Save it as .csv, or choose another --out.")
        check_output(path, [".csv"])
        from hetermpc.analysis.labeller import Labeller  # loads torch, which reporting agreement does without

        log.info("Labelling %d speakers with %s; %d are in %s already.", len(waiting), model, len(done), path)
        typical = spread_texts(store, [row for own_rows in by_speaker.values() for row in own_rows], _TYPICAL_MESSAGES)
        labeller, saved_at = Labeller(model, typical, device, precision), time.monotonic()
        try:
            with progress("Labelling") as report:
                for number, (name, own_rows) in enumerate(waiting):
                    report(number / len(waiting), f"{number} of {len(waiting)} speakers")
                    label = labeller.label(spread_texts(store, own_rows, excerpts))
                    rows.append(_label_row(name, label, model))
                    if time.monotonic() - saved_at > _SECONDS_BETWEEN_SAVES:
                        _write(path, rows)
                        saved_at = time.monotonic()
        finally:
            _write(path, rows)
    return {"speakers": len(rows), "newly_labelled": len(waiting), **_agreement(rows), "out": str(path)}


def _training_messages(store: GraphStore) -> dict[str, list[int]]:
    """Rows by speaker, most active first. A label reaches a model's input, so held-out text must not shape it."""
    column = "split" if store.task == "perspective" else "conversation_split"
    return rows_by_speaker(store, store.rows_where(column, "train"))


def _label_row(speaker: str, label: tuple[str, float] | None, model: str) -> Row:
    behavior, confidence = (label[0], round(label[1], 3)) if label else ("", "")
    return dict(zip(_COLUMNS, (speaker, behavior, behavior, confidence, f"model: {model}"), strict=True))


def _read(path: Path) -> list[Row]:
    rows = []
    for place, cells in read_rows(path, [("speaker",)]):
        if "labelled_by" not in cells:
            raise InputError(f"{path}: not written by annotate, so it is left alone. Choose another --out.")
        row = {name: unguarded(cell_text(cell)) for name, cell in cells.items()}
        row["behavior"] = normalize_value(row.pop("behaviour", "") or row.get("behavior", ""))
        if row["behavior"] not in ("", *BEHAVIORS):
            raise InputError(
                f"{place}: behavior is {row['behavior']!r}. Write {', '.join(BEHAVIORS)}, or leave it empty."
            )
        rows.append(row | {"model_confidence": _number(row.get("model_confidence", ""))})
    return rows


def _number(text: str) -> float | str:
    return float(text.replace(",", ".")) if text.replace(",", "", 1).replace(".", "", 1).isdigit() else text


def _write(path: Path, rows: list[Row]) -> None:
    if rows:
        write_text(path, as_csv(list(dict.fromkeys([*_COLUMNS, *rows[0]])), rows), "utf-8-sig")


def _agreement(rows: list[Row]) -> dict[str, Any]:
    """Until a label has been changed, nothing shows that anyone has looked, so no agreement is claimed."""
    both = [row for row in rows if row["behavior"] and row.get("model_behavior")]
    model, person = ({row["speaker"]: row[name] for row in both} for name in ("model_behavior", "behavior"))
    corrected = sum(model[name] != person[name] for name in model)
    return {
        "model_labels": {label: list(model.values()).count(label) for label in BEHAVIORS},
        "left_empty": sum(not row["behavior"] for row in rows),
        "labels": {label: sum(row["behavior"] == label for row in rows) for label in BEHAVIORS},
        "corrected": corrected,
        "agreement": 100 * (1 - corrected / len(both)) if corrected else None,
        "cohen_kappa": cohen_kappa(model, person) if corrected else None,
    }
