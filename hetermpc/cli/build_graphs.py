"""The `build-graphs` command."""

from pathlib import Path
from typing import Any

import click

import hetermpc
from hetermpc.cli.options import PATH, json_option, options_of, show, typed
from hetermpc.runtime.folders import DEFAULT_GRAPHS
from hetermpc.runtime.progress import log
from hetermpc.settings.building import BuildConfig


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
      hetermpc build-graphs "WhatsApp Chat - Garden.zip" --pseudonymize
      hetermpc build-graphs RC_2024-01.zst --subreddit AskHistorians --pseudonymize
      hetermpc build-graphs comments.csv posts.json --task perspective --histories users/
    """
    options |= {name: options[name] or None for name in ("histories", "valid", "test")}
    store = hetermpc.build_graphs(inputs or None, out, **typed(options))
    log.info("Saved the graphs in %s.", out)
    show({**store.summary, "out": str(out)}, as_json)
