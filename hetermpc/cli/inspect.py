"""Commands that look into a corpus, and label its speakers."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import hetermpc
from hetermpc.cli.options import PATH, combine, json_option, options_of, show, typed
from hetermpc.data_loaders.errors import InputError
from hetermpc.runtime.folders import DEFAULT_GRAPHS
from hetermpc.runtime.progress import log
from hetermpc.settings.analysis import ANNOTATOR
from hetermpc.settings.asking import EXCERPT_PARTS, EXCERPTS
from hetermpc.settings.fields import TASKS
from hetermpc.settings.training import TrainConfig

if TYPE_CHECKING:
    from hetermpc.graphs.store import GraphStore

corpus_options = combine(
    click.argument("inputs", metavar="[INPUT]...", nargs=-1, type=PATH),
    click.option("--graphs", type=PATH, help=f"A graph store, in place of INPUT.  [default: {DEFAULT_GRAPHS}]"),
    click.option("--task", type=click.Choice(TASKS), default="reply", help="How to read INPUT."),
)


def _store(options: dict[str, Any]) -> "GraphStore":
    from hetermpc.graphs.store_folder import MANIFEST

    inputs, graphs, task = (options.pop(name) for name in ("inputs", "graphs", "task"))
    if inputs and graphs:
        raise InputError("The corpus comes from INPUT or from --graphs. Give one of them.")
    if len(inputs) == 1 and (inputs[0] / MANIFEST).is_file():
        return hetermpc.load_graphs(inputs[0])
    if inputs:
        return hetermpc.build_graphs(inputs, task=task, **{"selection": "random"} if task == "perspective" else {})
    if graphs is None:
        log.info("No graphs given: using %s.", DEFAULT_GRAPHS)
    return hetermpc.load_graphs(graphs or DEFAULT_GRAPHS)


@click.command()
@corpus_options
@click.option("--conversation", metavar="ID", help="Show this conversation as a tree.")
@click.option("--graphml", type=PATH, help="Save that conversation's graph in this file.")
@json_option
def inspect(as_json: bool, **options: Any) -> None:
    """Statistics, personas, skipped records and overlap between splits; or one conversation as a tree.

    INPUT is a graph store, or anything that build-graphs reads.

    \b
    Example:
      hetermpc inspect chat-graphs
      hetermpc inspect chat.csv --conversation lunch
    """
    result = hetermpc.inspect(_store(options), **options)
    if as_json or "messages" not in result:
        show(result, as_json)
    else:
        from hetermpc.reports.terminal import print_tree

        print_tree(result["messages"])


@click.command()
@corpus_options
@click.option(
    "--out", type=PATH, default="speakers.csv", show_default=True, help="The speakers file to write or go on with."
)
@click.option("--model", default=ANNOTATOR, show_default=True, help="A Flan-T5 model, by name or folder.")
@click.option("--top", type=click.IntRange(1), help="Label only this many of the most active speakers.")
@click.option(
    "--excerpts",
    type=click.IntRange(EXCERPT_PARTS),
    default=EXCERPTS,
    show_default=True,
    help="Messages read for each speaker.",
)
@options_of(TrainConfig, only=("device", "precision"))
@json_option
def annotate(out: Path, as_json: bool, **options: Any) -> None:
    """Have a model label each speaker as a spectator, expressor, suppressor or avoider.

    A label is left empty unless four disjoint parts of the speaker's excerpts all give it. Correct the `behavior`
    column, and give the file to build-graphs with --speakers. Run this again to resume, or to see how far the
    model agreed with your corrections.

    \b
    Example:
      hetermpc annotate chat-graphs --top 50 --out speakers.csv
    """
    show(hetermpc.annotate(_store(options), out, **typed(options)), as_json)
