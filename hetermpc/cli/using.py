"""Commands that use a trained run, or its output."""

import json
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import hetermpc
from hetermpc.cli.options import PATH, json_option, options_of, run_options, show, typed
from hetermpc.config import Decoding
from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.files import read_lines, replacing
from hetermpc.data_loaders.records import SPLITS
from hetermpc.folders import latest_run
from hetermpc.progress import log

if TYPE_CHECKING:
    from hetermpc.graphs.split import Split
    from hetermpc.model import Model

graphs_option = click.option(
    "--graphs", type=PATH, help="A graph store.  [default: the one that the run was trained on]"
)
split_option = click.option(
    "--split", type=click.Choice(SPLITS), default="test", show_default=True, help="Which examples."
)
limit_option = click.option("--limit", type=click.IntRange(1), help="Use only the split's first examples.")


def _model(options: dict[str, Any]) -> "Model":
    """Load the run, taking its options out of `options`."""
    run = options.pop("run")
    if run is None:
        run = latest_run()
        log.info("No run given: using %s.", run)
    return hetermpc.load(run, options.pop("device") or "auto", options.pop("precision") or "auto")


def _split(model: "Model", options: dict[str, Any]) -> "Split":
    from hetermpc.corpora import training_graphs

    graphs = options.pop("graphs")
    if graphs is None:
        store = training_graphs(model.origin.path, model.origin.fingerprint)
        log.info("No graphs given: using %s.", store.path)
    else:
        store = hetermpc.load_graphs(graphs)
    return store[options.pop("split")][: options.pop("limit")]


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
    if out.is_dir():
        raise InputError(f"{out} is a folder. Give --out the name of a file.")
    model = _model(options)
    split = _split(model, options)
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(out) as scratch, scratch.open("w", encoding="utf-8") as file:
        started = time.perf_counter()
        records = model.generate(split, **typed(options))
        rate = len(records) / (time.perf_counter() - started)
        file.writelines(json.dumps(record) + "\n" for record in records)
    show({"responses": len(records), "responses_per_second": rate, "out": str(out)}, as_json)


@click.command()
@run_options
@graphs_option
@split_option
@limit_option
@options_of(Decoding)
@json_option
def evaluate(as_json: bool, **options: Any) -> None:
    """Perplexity, BLEU and ROUGE-L of a run on a split.

    \b
    Example:
      hetermpc evaluate --run chat-run --split test
    """
    model = _model(options)
    split = _split(model, options)
    show(hetermpc.evaluate(model, split, **typed(options)), as_json)


@click.command()
@click.option("--hypotheses", type=PATH, required=True, help="Generated responses, one a line.")
@click.option("--references", type=PATH, required=True, help="The real responses, in the same order.")
@json_option
def score(hypotheses: Path, references: Path, as_json: bool) -> None:
    """BLEU and ROUGE-L of one text file against another.

    \b
    Example:
      hetermpc score --hypotheses generated.txt --references real.txt
    """
    generated, real = ([line.strip() for line in read_lines(path)] for path in (hypotheses, references))
    try:
        show(hetermpc.score(generated, real), as_json)
    except InputError as error:
        raise InputError(f"{hypotheses} and {references}: {error}") from None


@click.command("case-study")
@click.argument("file", required=False, type=PATH)
@click.option(
    "--swap-persona", metavar="VALUE", multiple=True, help="Attribute values to give the speaker; repeatable."
)
@click.option("--swap-addressee", metavar="VALUE", multiple=True, help="The same for the addressee.")
@click.option("--conversation", metavar="ID", help="Which conversation.  [default: a held-out one, or FILE's first]")
@click.option("--message", metavar="ID", help="Which of its replies to generate.  [default: the last]")
@click.option("--speaker", help="Generate a new reply by this person, at the end of FILE.")
@click.option("--reply-to", metavar="ID", help="The message that the new reply answers.  [default: the last]")
@click.option("--speakers", type=PATH, help="A speakers file for FILE.")
@click.option("--author", "authors", multiple=True, help="For a perspective run: an author to show; repeatable.")
@click.option("--situation", help="For a perspective run: a new situation, in place of a stored post.")
@run_options
@graphs_option
@options_of(Decoding)
@json_option
def case_study(file: Path | None, graphs: Path | None, as_json: bool, **options: Any) -> None:
    """Show how one response changes with the persona.

    The conversation comes from the graph store, or from your own FILE. Without a swap, the speaker takes
    each other behaviour in turn. With a perspective run, several authors judge one situation.

    \b
    Example:
      hetermpc case-study --swap-persona spectator --swap-persona "liberal avoider"
    """
    if file and graphs:
        raise InputError("The conversation comes from FILE or from --graphs. Give one of them.")
    model = _model(options)
    store = hetermpc.load_graphs(graphs) if graphs else None
    given = {name: value for name, value in typed(options).items() if value != ()}
    from hetermpc.reports.terminal import print_authors, print_case_study

    if file or given.keys() & {"swap_persona", "swap_addressee", "message", "speaker", "reply_to", "speakers"}:
        model.require_task("reply")
    if model.config.task == "perspective" or given.keys() & {"authors", "situation"}:
        study, print_study = hetermpc.compare_authors(model, store, **given), print_authors
    else:
        study, print_study = hetermpc.case_study(model, file or store, **given), print_case_study
    if as_json:
        show(study, as_json)
    else:
        print_study(study)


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
    model = _model(options)
    show(asdict(model.perspective(disclosures=texts, **typed(options))), as_json)
