"""The `generate` command."""

import json
import time
from pathlib import Path
from typing import Any

import click

from hetermpc.cli.loading import chosen_model, chosen_split, graphs_option, limit_option, run_options, split_option
from hetermpc.cli.options import PATH, json_option, options_of, show, typed
from hetermpc.data_loaders.io.writing import check_output, replacing
from hetermpc.settings.decoding import Decoding


@click.command()
@run_options
@graphs_option
@split_option
@limit_option
@click.option("--out", type=PATH, default="responses.jsonl", show_default=True, help="The JSON Lines file to write.")
@options_of(Decoding)
@json_option
def generate(out: Path, as_json: bool, **options: Any) -> None:
    """Generate a response for each example of a split.

    \b
    Example:
      hetermpc generate --run chat-run --split test --top-p 0.9 --top-k 5 --out responses.jsonl
    """
    check_output(out, [".jsonl"], marks=['"reference":', '"response":'])
    model = chosen_model(options)
    split = chosen_split([model], options)
    with replacing(out) as scratch, scratch.open("w", encoding="utf-8") as file:
        started = time.perf_counter()
        records = model.generate(split, **typed(options))
        rate = len(records) / (time.perf_counter() - started)
        file.writelines(json.dumps(record) + "\n" for record in records)
    show({"responses": len(records), "responses_per_second": rate, "out": str(out)}, as_json)
