"""The options by which commands find a run and its examples."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

import hetermpc
from hetermpc.cli.options import PATH, combine, options_of
from hetermpc.data_loaders.records import SPLITS
from hetermpc.runtime.folders import latest_run
from hetermpc.runtime.progress import log
from hetermpc.settings.training import TrainConfig

if TYPE_CHECKING:
    from hetermpc.graphs.split import Split
    from hetermpc.inference.model import Model
    from hetermpc.runs.sets import Run

run_options = combine(
    click.option(
        "--run", type=PATH, help="A run folder, or its name on the Hub.  [default: the latest under hetermpc-runs]"
    ),
    options_of(TrainConfig, only=("device", "precision")),
)
graphs_option = click.option(
    "--graphs", type=PATH, help="A graph store.  [default: the one that the run was trained on]"
)
split_option = click.option(
    "--split", type=click.Choice(SPLITS), default="test", show_default=True, help="Which examples."
)
limit_option = click.option("--limit", type=click.IntRange(1), help="Use only the split's first examples.")


def chosen_model(options: dict[str, Any]) -> "Model":
    """Load the run, taking its options out of `options`."""
    run = options.pop("run")
    if run is None:
        run = latest_run()
        log.info("No run given: using %s.", run)
    return hetermpc.load(run, options.pop("device") or "auto", options.pop("precision") or "auto")


def chosen_split(runs: Sequence["Run"], options: dict[str, Any]) -> "Split":
    """The examples that the options name, taking those out of `options`."""
    from hetermpc.runs.sets import named_runs, shared_graphs

    graphs = options.pop("graphs")
    if graphs is None:
        store = shared_graphs(named_runs(runs))
        log.info("No graphs given: using %s.", store.path)
    else:
        store = hetermpc.load_graphs(graphs)
    return store[options.pop("split")][: options.pop("limit", None)]
