"""The `train` command."""

from typing import Any

import click

import hetermpc
from hetermpc.cli.options import PATH, GroupedCommand, json_option, options_of, show, typed
from hetermpc.runtime.folders import DEFAULT_GRAPHS, DEFAULT_RUNS
from hetermpc.runtime.progress import log
from hetermpc.settings.presets import PRESETS
from hetermpc.settings.training import TrainConfig


@click.command(cls=GroupedCommand)
@click.option("--graphs", type=PATH, help=f"A graph store.  [default: {DEFAULT_GRAPHS}]")
@click.option("--out", type=PATH, help=f"Folder of the run.  [default: {DEFAULT_RUNS / 'VARIANT'}]")
@click.option("--preset", type=click.Choice(list(PRESETS)), help="A paper's hyperparameters.")
@click.option("--config", type=PATH, help="Settings in YAML, JSON or TOML. Options win over it, and it over --preset.")
@click.option("--resume", is_flag=True, help="Continue the run in --out, or start it if there is none.")
@click.option("--overwrite", is_flag=True, help="Replace the run in --out, once the new one has finished.")
@click.option("--init-from", metavar="RUN", help="Start from a trained run's weights: a folder, or a name on the Hub.")
@options_of(TrainConfig)
@json_option
def train(as_json: bool, **options: Any) -> None:
    """Train a model and save it in a run folder.

    \b
    Example:
      hetermpc train --graphs chat-graphs --out chat-run --variant graph --max-minutes 15
    """
    from hetermpc.runtime.processes import is_leader

    model = hetermpc.train(**typed(options))
    if is_leader():
        log.info("The model is in %s.", model.path)
        show({**(model.metrics or {}), "out": str(model.path)}, as_json)
