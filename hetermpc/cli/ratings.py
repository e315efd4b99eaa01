"""The `ratings` commands."""

from pathlib import Path
from typing import Any

import click

import hetermpc
from hetermpc.cli.evaluate import machine_options, runs_argument
from hetermpc.cli.loading import chosen_split, graphs_option, split_option
from hetermpc.cli.options import PATH, json_option, options_of, rating_table_options, show, table_printer, typed
from hetermpc.eval.rating_sheets import QUESTIONS
from hetermpc.settings.decoding import ReadableDecoding


@click.group()
def ratings() -> None:
    """Human evaluation: export blind sheets, and read them back.

    \b
    Example:
      hetermpc ratings export hetermpc-runs/base hetermpc-runs/graph --out study
      hetermpc ratings read first.csv second.xlsx --key study/key.json
    """


@ratings.command("export")
@runs_argument
@click.option("--out", type=PATH, default="hetermpc-ratings", show_default=True, help="A new folder.")
@click.option(
    "--kind",
    type=click.Choice(list(QUESTIONS)),
    help="What raters do.  [default: criteria, or ranking for perspective runs]",
)
@click.option("--examples", type=click.IntRange(1), default=100, show_default=True, help="Responses of each run.")
@graphs_option
@split_option
@machine_options
@options_of(ReadableDecoding)
@json_option
def export_ratings(runs: tuple[Path, ...], out: Path, as_json: bool, **options: Any) -> None:
    """Write a sheet and a page for raters, and a key to keep from them.

    \b
    Example:
      hetermpc ratings export aita-run --kind choice --examples 50 --out study
    """
    split = chosen_split(runs, options)
    show(hetermpc.export_ratings(runs, out, split, **typed(options)), as_json)


@ratings.command("read")
@click.argument("sheets", metavar="SHEET...", nargs=-1, required=True, type=PATH)
@click.option("--key", type=PATH, default="hetermpc-ratings/key.json", show_default=True, help="The export's key.")
@rating_table_options
def read_ratings(sheets: tuple[Path, ...], key: Path, **options: Any) -> None:
    """The papers' table, with Cohen's and Fleiss' kappa, from one filled-in SHEET for each rater.

    \b
    Example:
      hetermpc ratings read first.csv second.xlsx --key study/key.json --format latex
    """
    print_result = table_printer(options, [sheets, key], of_ratings=True)
    print_result(hetermpc.read_ratings(sheets, key))
