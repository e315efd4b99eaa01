"""The commands of the perspective task: `perspective`, `verdicts` and `cross-validate`."""

import json
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import hetermpc
from hetermpc.cli.loading import chosen_model, chosen_split, graphs_option, limit_option, run_options, split_option
from hetermpc.cli.options import PATH, json_option, options_of, show, table_options, table_printer, typed
from hetermpc.data_loaders.io.files import read_lines
from hetermpc.data_loaders.io.writing import check_output, write_text
from hetermpc.runtime.folders import DEFAULT_GRAPHS
from hetermpc.settings.decoding import ReadableDecoding
from hetermpc.settings.presets import PRESETS
from hetermpc.settings.training import TrainConfig


@click.command()
@click.argument("situation")
@click.option("--disclosure", "disclosures", multiple=True, help="Something the author has written; repeatable.")
@click.option("--disclosures-file", type=PATH, help="More of them, one a line.")
@click.option(
    "--judgement",
    "judgements",
    nargs=2,
    multiple=True,
    metavar="SITUATION LABEL",
    help="The author's verdict on another situation; repeatable.",
)
@click.option("--author", help="The author's name, which only a `user-id` run reads.")
@run_options
@options_of(ReadableDecoding)
@json_option
def perspective(disclosures: tuple[str, ...], disclosures_file: Path | None, as_json: bool, **options: Any) -> None:
    """Generate one author's comment and verdict on SITUATION.

    \b
    Example:
      hetermpc perspective "AITA for skipping my cousin's move?" --disclosure "I always help my family."
    """
    texts = [*disclosures, *(read_lines(disclosures_file) if disclosures_file else ())]
    model = chosen_model(options)
    answer = asdict(model.perspective(disclosures=texts, **typed(options)))
    if answer["yta_probability"] is None:
        del answer["yta_probability"]
    show(answer, as_json)


@click.command()
@run_options
@graphs_option
@split_option
@limit_option
@click.option("--out", type=PATH, default="verdicts.jsonl", show_default=True, help="The JSON Lines file to write.")
@json_option
def verdicts(out: Path, as_json: bool, **options: Any) -> None:
    """Predict each example's verdict, with probabilities, without generating comments.

    \b
    Example:
      hetermpc verdicts --run aita-run --split test --out verdicts.jsonl
    """
    check_output(out, [".jsonl"], [options["run"], options["graphs"]], marks=['"reference_verdict":'])
    model = chosen_model(options)
    split = chosen_split([model], options)
    started = time.perf_counter()
    records = model.verdicts(split)
    rate = len(records) / (time.perf_counter() - started)
    write_text(out, "".join(json.dumps(record) + "\n" for record in records))
    show({"verdicts": len(records), "verdicts_per_second": rate, "out": str(out)}, as_json)


@click.command("cross-validate")
@click.option("--graphs", type=PATH, default=DEFAULT_GRAPHS, show_default=True, help="A store of the perspective task.")
@click.option(
    "--by", type=click.Choice(["situation", "author"]), help="What stays within one fold.  [default: situation]"
)
@click.option("--folds", type=click.IntRange(2), help="How many models to train.  [default: 5]")
@click.option("--runs", type=PATH, help="Keep each fold's run in this folder, and resume from it.")
@table_options
@click.option("--preset", type=click.Choice(list(PRESETS)), help="A paper's hyperparameters.")
@click.option("--config", type=PATH, help="Settings in YAML, JSON or TOML.")
@options_of(TrainConfig)
def cross_validate(graphs: Path, runs: Path | None, **options: Any) -> None:
    """Score every verdict of a small store, each with a model that was trained without it.

    \b
    Example:
      hetermpc cross-validate --graphs stance-graphs --by author --folds 5 --epochs 1 --out folds.md
    """
    print_result = table_printer(options, [graphs, options["config"]])
    print_result(hetermpc.cross_validate(graphs, runs, **typed(options)))
