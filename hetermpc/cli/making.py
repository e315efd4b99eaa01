"""Commands that make a graph store or a run."""

import os
from pathlib import Path
from typing import Any

import click

import hetermpc
from hetermpc.cli.options import PATH, json_option, options_of, show, typed
from hetermpc.config import PRESETS, BuildConfig, TrainConfig
from hetermpc.folders import DEFAULT_GRAPHS, DEFAULT_RUNS
from hetermpc.progress import log


@click.command("build-graphs")
@click.argument("inputs", metavar="[INPUT]...", nargs=-1, type=PATH)
@click.option("--out", type=PATH, default=DEFAULT_GRAPHS, show_default=True, help="Folder of the store.")
@click.option("--speakers", type=PATH, help="A table of speakers and their persona attributes.")
@click.option("--histories", type=PATH, multiple=True, help="A file or folder of what the authors wrote elsewhere.")
@click.option("--valid", type=PATH, multiple=True, help="A file or folder to validate on.")
@click.option("--test", type=PATH, multiple=True, help="A file or folder to test on.")
@click.option(
    "--column", metavar="OURS=YOURS", multiple=True, help="Your name for a column, as in text=Body; repeatable."
)
@click.option("--subreddit", metavar="NAME", multiple=True, help="Read only this subreddit; repeatable.")
@click.option(
    "--exclude-speakers", metavar="FILE|NAME", multiple=True, help="People to leave out, one a line; repeatable."
)
@click.option("--learn-links", type=PATH, help="Annotated IRC logs from which to learn the links that raw chat lacks.")
@options_of(BuildConfig)
@json_option
def build_graphs(inputs: tuple[Path, ...], out: Path, as_json: bool, **options: Any) -> None:
    """Read conversations, or posts with comments, into a graph store.

    Each INPUT is a file, a folder or a zip. Without any, the bundled sample is used.

    \b
    Example:
      hetermpc build-graphs chat.csv --speakers people.csv --out chat-graphs
      hetermpc build-graphs RC_2024-01.zst --subreddit AskHistorians --pseudonymize
      hetermpc build-graphs comments.csv posts.json --task perspective --histories users/
    """
    options |= {name: options[name] or None for name in ("histories", "valid", "test")}
    store = hetermpc.build_graphs(inputs or None, out, **typed(options))
    log.info("Saved the graphs in %s.", out)
    show({**store.summary, "out": str(out)}, as_json)


@click.command()
@click.option("--graphs", type=PATH, help=f"A graph store.  [default: {DEFAULT_GRAPHS}]")
@click.option("--out", type=PATH, help=f"Folder of the run.  [default: {DEFAULT_RUNS / 'VARIANT'}]")
@click.option("--preset", type=click.Choice(list(PRESETS)), help="A paper's hyperparameters.")
@click.option("--config", type=PATH, help="Settings in YAML, JSON or TOML. Options win over it, and it over --preset.")
@click.option("--resume", is_flag=True, help="Continue the run in --out, or start it if there is none.")
@click.option("--overwrite", is_flag=True, help="Replace the run in --out.")
@options_of(TrainConfig)
@json_option
def train(as_json: bool, **options: Any) -> None:
    """Train a model and save it in a run folder.

    \b
    Example:
      hetermpc train --graphs chat-graphs --out chat-run --variant graph --max-minutes 15
    """
    model = hetermpc.train(**typed(options))
    if os.environ.get("RANK", "0") == "0":  # of several processes, the first speaks for all
        log.info("The model is in %s.", model.path)
        show({**(model.metrics or {}), "out": str(model.path)}, as_json)
