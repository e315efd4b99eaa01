"""Several runs on the same examples, with intervals and paired tests; the slides' grid, and the paper's sweep."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from hetermpc.analysis.run_scores import model_scores
from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike
from hetermpc.eval.measures import Measure
from hetermpc.eval.metrics import Scores, check_choices
from hetermpc.eval.significance import RESAMPLES, Bootstrap
from hetermpc.graphs.split import Split
from hetermpc.graphs.store import GraphStore
from hetermpc.runs.sets import Runs, loaded, named_runs, shared_graphs
from hetermpc.settings.analysis import SWEEP_COUNTS
from hetermpc.settings.decoding import SLIDES_GRID, Decoding
from hetermpc.settings.presets import chosen_settings
from hetermpc.settings.training import TrainConfig
from hetermpc.stores import load_graphs
from hetermpc.training.run import train
from hetermpc.variants import variant_class


def compare(
    runs: Runs,
    split: Split | None = None,
    profile: str = "default",
    *,
    extras: Collection[str] = (),
    grid: bool = False,
    resamples: int = RESAMPLES,
    device: str = "auto",
    precision: str = "auto",
    **decoding: Any,
) -> dict[str, Any]:
    """Score each run on `split`, by default their own test set. Each `p` is against the first run.

    `grid` repeats this for each of the slides' four settings of top-p and top-k.
    """
    if grid and decoding.keys() & {"top_p", "top_k"}:
        raise InputError("The grid sets top_p and top_k itself. Leave them out.")
    named, changes = named_runs(runs), SLIDES_GRID if grid else [{}]
    settings = [Decoding.of(decoding | change) for change in changes]
    split = shared_graphs(named)["test"] if split is None else split
    bootstrap = Bootstrap(split.require_examples().column("conversation_id"), resamples)
    scores = {
        name: [model_scores(model, split, one, profile, extras) for one in settings]
        for name, model in loaded(named, device, precision)
    }
    rows = [
        row
        for index, change in enumerate(changes)
        for row in compared_rows({name: found[index] for name, found in scores.items()}, bootstrap, change)
    ]
    every = [one for found in scores.values() for one in found]
    signatures: dict[str, dict[str, None]] = {}
    for one in every:
        for name, found in one.measures.items():
            signatures.setdefault(name, {})[found.signature] = None
    return {
        "task": split.store.task,
        "examples": len(split),
        "conversations": bootstrap.count,
        "resamples": resamples,
        "rows": rows,
        "not_computed": {name: cause for one in every for name, cause in one.not_computed.items()},
        "signatures": {name: " or ".join(found) for name, found in signatures.items()},
        "decoding": {name: value for name, value in asdict(settings[0]).items() if name not in changes[0]},
    }


def compared_rows(
    scores: Mapping[str, Scores], bootstrap: Bootstrap, labels: Mapping[str, Any]
) -> list[dict[str, Any]]:
    first = next(iter(scores.values()))

    def baseline(own: Scores, name: str) -> Measure | None:
        other = None if own is first else first.measures.get(name)
        if other and name == "perplexity" and (other.rows[:, 1] != own.measures[name].rows[:, 1]).any():
            return None  # over other tokens, the two perplexities are not the same quantity
        return other

    return [
        {"run": run, **labels}
        | {name: bootstrap.estimate(found, baseline(own, name)) for name, found in own.measures.items()}
        for run, own in scores.items()
    ]


def sweep(
    graphs: GraphStore | PathLike,
    out: PathLike,
    counts: Sequence[int] = SWEEP_COUNTS,
    *,
    split: str = "valid",
    limit: int | None = None,
    profile: str = "default",
    decoding: Mapping[str, Any] | None = None,
    **training: Any,
) -> dict[str, Any]:
    """Train a run for each number of disclosures, in `out`, and compare them. Calling it again resumes it.

    `training` is as for `train`. The split is `valid`, since a sweep is for choosing.
    """
    store, decoding = load_graphs(graphs), dict(decoding or {})
    examples = store[split][:limit].require_examples()
    check_choices(profile, ())
    Decoding.of(decoding)
    settings = {name: value for name, value in training.items() if name not in ("preset", "config")}
    chosen = TrainConfig.of(chosen_settings(training.get("preset"), training.get("config"), settings))
    if not len(store.tables["disclosures"]) or not variant_class(chosen).reads_disclosures:
        raise InputError(
            f"Nothing to sweep: the store has {len(store.tables['disclosures'])} disclosures, and the variant is "
            f"{chosen.variant}. Build graphs with --histories, and choose a variant that reads them, such as twin."
        )
    if "max_disclosures" in training:
        raise InputError("The sweep sets max_disclosures itself. Give its values as counts.")
    folders = {f"k={count}": Path(out) / f"k{count}" for count in counts}
    for count, folder in zip(dict.fromkeys(counts), folders.values(), strict=True):
        train(store, folder, resume=True, max_disclosures=count, **training)
    return compare(folders, examples, profile, device=chosen.device, precision=chosen.precision, **decoding)
