"""The slides' zero-shot labels of how each person behaves on social media. No other attribute is ever inferred."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike
from hetermpc.data_loaders.io.rows import cell_text, read_rows
from hetermpc.data_loaders.io.sheets import as_csv, unguarded
from hetermpc.data_loaders.io.writing import write_text
from hetermpc.data_loaders.people.speakers import LABEL_COLUMNS
from hetermpc.data_loaders.personas import BEHAVIORS, normalize_value
from hetermpc.eval.agreement import cohen_kappa
from hetermpc.graphs.store import GraphStore
from hetermpc.runtime.progress import log, progress
from hetermpc.settings.analysis import ANNOTATOR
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
    excerpts: int = 8,
    device: str = "auto",
    precision: str = "auto",
) -> dict[str, Any]:
    """Label the `top` most active speakers, or all, from `excerpts` of their training messages each.

    Speakers already in `out` are left as they are, so a second call resumes the first and keeps any corrections.
    The result says how far the `behavior` column, which a person may correct, agrees with the model's labels.
    """
    store, path = load_graphs(graphs), Path(out)
    if excerpts < 1 or (top is not None and top < 1):
        raise InputError("top and excerpts must be 1 or more.")
    if store.manifest["settings"].get("pseudonymize"):
        raise InputError(
            f"{store.path or 'The graph store'}: its speakers are numbered, so labels would match nobody in the input. "
            "Annotate a store built without --pseudonymize, then build again with it and with --speakers."
        )
    rows = _read(path) if path.exists() else []
    done, by_speaker = {row["speaker"] for row in rows}, _training_messages(store)
    waiting = [(name, said) for name, said in list(by_speaker.items())[:top] if name not in done]
    if waiting:
        if path.suffix.lower() != ".csv":
            raise InputError(f"{path}: labels are written as CSV. Save it as .csv, or choose another --out.")
        from hetermpc.analysis.labeller import Labeller  # loads torch, which reporting agreement does without

        log.info("Labelling %d speakers with %s; %d are in %s already.", len(waiting), model, len(done), path)
        typical = _spread(store, [row for said in by_speaker.values() for row in said], _TYPICAL_MESSAGES)
        labeller, saved_at = Labeller(model, typical, device, precision), time.monotonic()
        try:
            with progress("Labelling") as report:
                for number, (name, said) in enumerate(waiting):
                    report(number / len(waiting), f"{number} of {len(waiting)} speakers")
                    label, chance = labeller.label(_spread(store, said, excerpts))
                    rows.append(
                        dict(zip(_COLUMNS, (name, label, label, round(chance, 3), f"model: {model}"), strict=True))
                    )
                    if time.monotonic() - saved_at > _SECONDS_BETWEEN_SAVES:
                        saved_at = _write(path, rows)
        finally:
            _write(path, rows)
    return {"speakers": len(rows), "newly_labelled": len(waiting), **_agreement(rows), "out": str(path)}


def _training_messages(store: GraphStore) -> dict[str, list[int]]:
    """Rows by speaker, most active first. A label reaches a model's input, so held-out text must not shape it."""
    column = "split" if store.task == "perspective" else "conversation_split"
    rows = store.rows_where(column, "train")
    said: dict[str, list[int]] = {}
    for row, name in zip(rows.tolist(), store.messages["speaker"].take(rows).to_pylist(), strict=True):
        if not name.startswith("[unknown "):
            said.setdefault(name, []).append(row)
    return dict(sorted(said.items(), key=lambda item: (-len(item[1]), item[0])))


def _spread(store: GraphStore, rows: Sequence[int], count: int) -> list[str]:
    """Texts from all over these rows."""
    chosen = np.unique(np.linspace(0, len(rows) - 1, count).round().astype(int))
    return store.messages["text"].take(np.array(rows)[chosen]).to_pylist()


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


def _write(path: Path, rows: list[Row]) -> float:
    if rows:
        write_text(path, as_csv(list(dict.fromkeys([*_COLUMNS, *rows[0]])), rows), "utf-8-sig")
    return time.monotonic()


def _agreement(rows: list[Row]) -> dict[str, Any]:
    """Until a label has been changed, nothing shows that anyone has looked, so no agreement is claimed."""
    both = [row for row in rows if row["behavior"] and row.get("model_behavior")]
    model, person = ({row["speaker"]: row[name] for row in both} for name in ("model_behavior", "behavior"))
    corrected = sum(model[name] != person[name] for name in model)
    return {
        "model_labels": {label: list(model.values()).count(label) for label in BEHAVIORS},
        "labels": {label: sum(row["behavior"] == label for row in rows) for label in BEHAVIORS},
        "corrected": corrected,
        "agreement": 100 * (1 - corrected / len(both)) if corrected else None,
        "cohen_kappa": cohen_kappa(model, person) if corrected else None,
    }
