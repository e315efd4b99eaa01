"""The `perspective` command."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from hetermpc.cli.loading import chosen_model, run_options
from hetermpc.cli.options import PATH, json_option, options_of, show, typed
from hetermpc.data_loaders.io.files import read_lines
from hetermpc.settings.decoding import Decoding


@click.command()
@click.argument("situation")
@click.option("--disclosure", "disclosures", multiple=True, help="Something the author has written; repeatable.")
@click.option("--disclosures-file", type=PATH, help="More of them, one a line.")
@click.option("--author", help="The author's name, which only a `user-id` run reads.")
@run_options
@options_of(Decoding)
@json_option
def perspective(disclosures: tuple[str, ...], disclosures_file: Path | None, as_json: bool, **options: Any) -> None:
    """Generate one author's comment and verdict on SITUATION.

    \b
    Example:
      hetermpc perspective "AITA for skipping my cousin's move?" --disclosure "I always help my family."
    """
    texts = [*disclosures, *(read_lines(disclosures_file) if disclosures_file else ())]
    model = chosen_model(options)
    show(asdict(model.perspective(disclosures=texts, **typed(options))), as_json)
