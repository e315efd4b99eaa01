"""Results as figures for a paper: a panel for each score, with a point and its 95% interval for each row."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure  # not pyplot, which would choose a backend for the user's program
from matplotlib.ticker import MaxNLocator

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike
from hetermpc.data_loaders.io.writing import check_output, replacing
from hetermpc.eval.names import LIKELIHOOD_SCORES, VERDICT_SCORES
from hetermpc.reports.tables import cell_text, differences_note, heading, is_estimate, rows_of, table_of
from hetermpc.settings.analysis import FIGURE_SUFFIXES

_CREATOR = "hetermpc figure"  # in the file's metadata, which tells an earlier figure from a user's own picture
_STYLE = {
    "font.size": 8,
    "text.parse_math": False,  # names of runs stay text
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,  # TrueType, since many publishers refuse Type 3
}
_WIDTH = 6.5  # inches, the text of a page
_PANELS_IN_A_ROW = 4
_LABEL_WIDTH = 24  # characters
_DEFAULT_SCORES = {"reply": (*LIKELIHOOD_SCORES, "bleu2", "rouge_l"), "perspective": VERDICT_SCORES}
_LOWER_IS_BETTER = (*LIKELIHOOD_SCORES, "verdict_brier", "stock_opening", "repeated", "copied")
_NO_EFFECT = {"truth_ranked_first": 50}  # and 0 for a probe's other columns
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")  # Okabe and Ito's
_MARKERS = "os^Dv<>P"
_GREY = "#777777"


def plot(result: Mapping[str, Any], out: PathLike | None = None, scores: str | Sequence[str] = ()) -> Figure:
    """Draw a result with its 95% intervals. With verdicts, a reliability plot stands below.

    Args:
        result: What `evaluate`, `compare`, `sweep` or `probe` returned.
        out: A `.png`, `.pdf` or `.svg` file to save the figure in.
        scores: The scores to draw, as for `table`. The default is four main ones. A probe draws all of its effects.

    Returns:
        The Matplotlib figure, 6.5 inches wide.

    Example:
        >>> hetermpc.plot(hetermpc.compare(["flat-run", "graph-run"]), "comparison.pdf")
    """
    path = None if out is None else check_figure(out)
    is_probe = "signatures" not in result
    if not is_probe and not scores:
        computed = result["signatures"]
        scores = [name for name in _DEFAULT_SCORES.get(result.get("task", ""), ()) if name in computed] or "all"
    table = table_of(result, scores)
    columns = [name for name in table.columns if any(is_estimate(row.get(name)) for row in table.rows)]
    if not columns:
        raise InputError("This result has no scores with intervals to draw. Save it as a table.")
    rows = [row for row in table.rows if any(row.get(name) for name in columns)]
    curves = _reliability_curves(result) if set(columns) & set(VERDICT_SCORES) else {}

    with matplotlib.rc_context(_STYLE):
        panel_rows = math.ceil(len(columns) / _PANELS_IN_A_ROW)
        lines = sum(_label(row).count("\n") + 1 for row in rows)
        heights = [panel_rows * (0.55 + 0.2 * lines)] + ([2.5] if curves else [])
        figure = Figure(figsize=(_WIDTH, sum(heights)), layout="constrained")
        parts = figure.subfigures(len(heights), 1, height_ratios=heights, squeeze=False)[:, 0]
        _draw_panels(parts[0], rows, columns, None if is_probe else _runs(result))
        if curves:
            _draw_reliability(parts[1].subplots(), curves)
        for note in differences_note(result):
            caption = textwrap.fill(note, 125)
            figure.supxlabel(caption, fontsize=6.5, color=_GREY)
            figure.set_figheight(sum(heights) + 0.14 * (caption.count("\n") + 1))
        if path is not None:
            with replacing(path) as scratch:
                figure.savefig(scratch, dpi=300, metadata={"Creator": _CREATOR})
    return figure


def check_figure(path: PathLike, inputs: Iterable[object] = ()) -> Path:
    """The place of a figure, unless it holds anything but an earlier figure of ours."""
    if Path(path).suffix.lower() not in FIGURE_SUFFIXES:
        raise InputError(f"{path}: a figure's format follows its file's name. End it in {', '.join(FIGURE_SUFFIXES)}.")
    return check_output(path, FIGURE_SUFFIXES, inputs, [_CREATOR])


def _runs(result: Mapping[str, Any]) -> list[str]:
    """Their names, without the baselines'."""
    baselines = result.get("baselines", ())
    return list(dict.fromkeys(row["run"] for row in rows_of(result) if row not in baselines))


def _label(row: Mapping[str, Any]) -> str:
    name = f"Wrong {row['wrong']}" if "wrong" in row else cell_text("run", row["run"])
    settings = [f"{heading(setting)} {row[setting]}" for setting in ("top_p", "top_k") if row.get(setting)]
    return "\n".join(filter(None, [textwrap.fill(name, _LABEL_WIDTH), ", ".join(settings)]))


def _style(number: int) -> dict[str, Any]:
    """A run looks the same in every panel, and differs from the others in print without colour too."""
    return {"color": _COLOURS[number % len(_COLOURS)], "marker": _MARKERS[number % len(_MARKERS)], "markersize": 4}


def _draw_panels(
    part: SubFigure, rows: Sequence[Mapping[str, Any]], columns: Sequence[str], runs: Sequence[str] | None
) -> None:
    """`runs` is None for a probe, whose panels have a line at no effect."""
    panel_rows = math.ceil(len(columns) / _PANELS_IN_A_ROW)
    panels = part.subplots(panel_rows, math.ceil(len(columns) / panel_rows), sharey=True, squeeze=False).ravel()
    for axes in panels[len(columns) :]:
        axes.set_visible(False)
    for axes, column in zip(panels, columns, strict=False):
        if runs is None:
            axes.axvline(_NO_EFFECT.get(column, 0), color=_GREY, linewidth=0.7, linestyle="--")
            axes.set_xlabel(heading(column))
        else:
            axes.set_xlabel(heading(column) + (" \u2193" if column in _LOWER_IS_BETTER else " \u2191"))
        for place, row in enumerate(rows):
            if runs is None or row["run"] in runs:
                style = _style(0 if runs is None else runs.index(row["run"]))
            else:
                style = _style(0) | {"color": _GREY, "markerfacecolor": "white"}
            _draw_estimate(axes, row.get(column), place, style)
        axes.set_yticks(range(len(rows)), list(map(_label, rows)))
        axes.set_ylim(len(rows) - 0.5, -0.5)
        axes.tick_params(axis="y", length=0)
        axes.margins(x=0.1)
        axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
        axes.ticklabel_format(axis="x", useOffset=False)
        axes.grid(axis="y", color="#e8e8e8", linewidth=0.6)


def _draw_estimate(axes: Axes, estimate: Mapping[str, Any] | None, place: int, style: Mapping[str, Any]) -> None:
    if estimate is None or estimate["value"] is None:
        return
    if estimate["low"] is not None:  # drawn apart from the point, which a percentile interval need not hold
        axes.plot([estimate["low"], estimate["high"]], [place, place], color=style["color"], linewidth=1.2)
    axes.plot(estimate["value"], place, **style)


def _reliability_curves(result: Mapping[str, Any]) -> Mapping[str, Sequence[Mapping[str, Any]]]:
    curves = result.get("reliability", {})
    return curves if isinstance(curves, Mapping) else {"model": curves}


def _draw_reliability(axes: Axes, curves: Mapping[str, Sequence[Mapping[str, Any]]]) -> None:
    lines = axes.plot([0, 1], [0, 1], color=_GREY, linewidth=0.7, linestyle="--")
    for number, bins in enumerate(curves.values()):
        points = [[point[name] for point in bins] for name in ("probability", "frequency")]
        lines += axes.plot(*points, linewidth=1, clip_on=False, **_style(number))
    label = next(iter(curves.values()))[0]["label"]
    axes.set_xlabel(f"Predicted probability of {'each label' if label is None else cell_text('label', label)}")
    axes.set(xlim=(0, 1), ylim=(0, 1), aspect="equal", ylabel="Observed frequency")
    labels = ["perfect calibration", *(_label({"run": run}) for run in curves)]
    axes.legend(lines, labels, frameon=False, loc="center left", bbox_to_anchor=(1.05, 0.5))
