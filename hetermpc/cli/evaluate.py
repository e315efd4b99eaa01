"""The commands that score runs: `evaluate`, `score`, `compare`, `sweep` and `probe`."""

from pathlib import Path
from typing import Any

import click

import hetermpc
from hetermpc.cli.loading import chosen_model, chosen_split, graphs_option, limit_option, run_options, split_option
from hetermpc.cli.options import (
    PATH,
    GroupedCommand,
    LiveChoice,
    combine,
    json_option,
    options_of,
    show,
    table_options,
    table_printer,
    typed,
)
from hetermpc.data_loaders.records import SPLITS
from hetermpc.eval import EXTRA_SCORES, PROFILES
from hetermpc.runtime.folders import DEFAULT_GRAPHS
from hetermpc.settings.analysis import PROBES, SWEEP_COUNTS
from hetermpc.settings.decoding import Decoding
from hetermpc.settings.presets import PRESETS
from hetermpc.settings.training import TrainConfig

profile_option = click.option(
    "--profile",
    type=click.Choice(PROFILES),
    default="default",
    help="`hetermpc` tokenises and weighs as HeterMPC's published tables do.",
)
score_options = combine(
    profile_option,
    click.option(
        "--with", "extras", type=click.Choice(EXTRA_SCORES), multiple=True, help="A slow score to add; repeatable."
    ),
)
columns_option = click.option(
    "--score",
    "scores",
    metavar="NAME",
    multiple=True,
    help="A score, or `all`; repeatable. `likelihood` and `verdicts` need no generation.  [default: the paper's]",
)
resamples_option = click.option("--resamples", type=click.IntRange(1), help="Of the bootstrap.  [default: 1000]")
runs_argument = click.argument("runs", metavar="RUN...", nargs=-1, required=True, type=PATH)
machine_options = options_of(TrainConfig, only=("device", "precision"))


@click.command()
@run_options
@graphs_option
@split_option
@limit_option
@score_options
@columns_option
@resamples_option
@table_options
@options_of(Decoding)
def evaluate(**options: Any) -> None:
    """Perplexity, bits per byte and every other score of a run on a split, with intervals.

    \b
    Example:
      hetermpc evaluate --run chat-run --split test --profile hetermpc
      hetermpc evaluate --run aita-run --score verdicts --out verdicts.pdf
    """
    print_result = table_printer(options, [options["run"], options["graphs"]])
    model = chosen_model(options)
    split = chosen_split([model], options)
    print_result(hetermpc.evaluate(model, split, **typed(options)))


@click.command()
@click.option("--hypotheses", type=PATH, required=True, help="Generated responses, one a line.")
@click.option("--references", type=PATH, required=True, help="The real responses, in the same order.")
@click.option("--conversations", type=PATH, help="Each one's conversation or situation, for DistS.")
@click.option(
    "--auxiliary", type=PATH, help="Each one's author's sentences, with tabs between, for Jaccard and similarity."
)
@score_options
@json_option
def score(as_json: bool, **options: Any) -> None:
    """Score one text file against another.

    \b
    Example:
      hetermpc score --hypotheses generated.txt --references real.txt --profile hetermpc
    """
    from hetermpc.eval.text_files import score_files

    show(score_files(**options), as_json)


@click.command()
@runs_argument
@graphs_option
@split_option
@limit_option
@score_options
@click.option("--grid", is_flag=True, help="Sample under each of PersonaHeterMPC's four settings of top-p and top-k.")
@resamples_option
@columns_option
@table_options
@machine_options
@options_of(Decoding)
def compare(runs: tuple[Path, ...], **options: Any) -> None:
    """The papers' tables for several runs, with intervals, and paired tests against the first.

    \b
    Example:
      hetermpc compare hetermpc-runs/base hetermpc-runs/graph --out table.tex --out figure.pdf
      hetermpc compare hetermpc-runs/* --grid --profile hetermpc
    """
    print_result = table_printer(options, [runs, options["graphs"]])
    split = chosen_split(runs, options)
    print_result(hetermpc.compare(runs, split, **typed(options)))


@click.command(cls=GroupedCommand)
@click.option("--graphs", type=PATH, default=DEFAULT_GRAPHS, show_default=True, help="A graph store.")
@click.option("--runs", type=PATH, default="hetermpc-sweep", show_default=True, help="Folder of the runs.")
@click.option(
    "--count",
    "counts",
    type=click.IntRange(0),
    multiple=True,
    default=SWEEP_COUNTS,
    show_default=True,
    help="A number of disclosures; repeatable.",
)
@click.option("--split", type=click.Choice(SPLITS), default="valid", show_default=True, help="Which examples.")
@limit_option
@profile_option
@columns_option
@table_options
@click.option("--preset", type=LiveChoice(PRESETS), help="A paper's hyperparameters.")
@click.option("--config", type=PATH, help="Settings in YAML, JSON or TOML.")
@options_of(Decoding, only=("beams", "max_new_tokens"))
@options_of(TrainConfig, without=("max_disclosures",))
def sweep(graphs: Path, runs: Path, **options: Any) -> None:
    """Train a run for each number of disclosures, and compare them. Run it again to resume.

    \b
    Example:
      hetermpc sweep --graphs aita-graphs --variant twin --out sweep.md
    """
    from hetermpc.runtime.processes import is_leader

    decoding = typed({name: options.pop(name) for name in ("beams", "max_new_tokens")})
    print_result = table_printer(options, [graphs, options["config"]])
    result = hetermpc.sweep(graphs, runs, decoding=decoding, **typed(options))
    if is_leader():
        print_result(result)


@click.command()
@run_options
@graphs_option
@split_option
@limit_option
@click.option(
    "--wrong",
    "probes",
    type=click.Choice(PROBES),
    multiple=True,
    default=PROBES,
    help="What to make wrong; repeatable.  [default: each]",
)
@click.option("--seed", type=click.IntRange(0), help="Of the wrong choices and of the bootstrap.  [default: 0]")
@resamples_option
@table_options
def probe(**options: Any) -> None:
    """Whether a run uses what it is given: the real responses' likelihood under a wrong persona, parent and so on.

    \b
    Example:
      hetermpc probe --run chat-run --wrong parent --wrong persona --out probes.png
    """
    print_result = table_printer(options, [options["run"], options["graphs"]])
    model = chosen_model(options)
    split = chosen_split([model], options)
    print_result(hetermpc.probe(model, split, **typed(options)))
