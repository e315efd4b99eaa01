"""The commands that ask a run about people: `respond`, `simulate` and `embed`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import hetermpc
from hetermpc.cli.loading import chosen_model, graphs_option, run_options
from hetermpc.cli.options import PATH, json_option, options_of, show, typed
from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.records import SPLITS
from hetermpc.runtime.progress import log, printable
from hetermpc.settings.asking import EMBEDDED_KINDS, SimulationConfig
from hetermpc.settings.decoding import ReadableDecoding, SampledDecoding

if TYPE_CHECKING:
    from hetermpc.inference.model import Model

file_argument = click.argument("file", required=False, type=PATH)
speakers_option = click.option("--speakers", type=PATH, help="A speakers file for FILE.")
as_speaker_option = click.option(
    "--as-speaker",
    metavar="NAME",
    multiple=True,
    help="A person in the graph store, with their persona, disclosures and history; repeatable.",
)


def model_with_graphs(options: dict[str, Any]) -> "Model":
    """Load the run, with the store of `--graphs` in place of its own, taking those options out of `options`."""
    model, graphs = chosen_model(options), options.pop("graphs")
    if graphs is not None:
        model.graphs = hetermpc.load_graphs(graphs)
    return model


@click.command()
@file_argument
@click.option("--text", help="One message to answer, in place of FILE.")
@as_speaker_option
@click.option("--speaker", help="Who replies: someone in the conversation, or a new name.")
@click.option("--persona", metavar="VALUE", help="Attribute values to give the speaker, or free text.")
@click.option("--disclosure", "disclosures", multiple=True, help="Something they have said of themselves; repeatable.")
@click.option(
    "--samples", type=click.IntRange(1), help=f"Sample this many responses each, at --top-p {SampledDecoding.top_p}."
)
@click.option("--conversation", metavar="ID", help="Which conversation.  [default: FILE's, or a held-out one]")
@click.option("--reply-to", metavar="ID", help="The message that is answered.  [default: the last]")
@click.option("--choose-parent", is_flag=True, default=None, help="Let the model choose what is answered.")
@speakers_option
@run_options
@graphs_option
@options_of(ReadableDecoding)
@json_option
def respond(
    file: Path | None, text: str | None, as_speaker: tuple[str, ...], samples: int | None, as_json: bool, **options: Any
) -> None:
    """Generate what someone would say next, or what several people would.

    The conversation comes from FILE, --text or the graph store. A stored one is cut after --reply-to.

    \b
    Example:
      hetermpc respond --text "The canteen has stopped serving soup!" --as-speaker ana --as-speaker bo
      hetermpc respond chat.csv --persona spectator --samples 5
    """
    if file and text is not None:
        raise InputError("The conversation comes from FILE or from --text. Give one of them.")
    model = model_with_graphs(options)
    from hetermpc.inference.replies import Question, copies_to_sample

    settings = typed(options)
    question = Question.taken_from(settings, settings.pop("speaker", None), settings.pop("reply_to", None))
    decoding = (SampledDecoding if samples else ReadableDecoding).of(settings)
    thread = model.thread(file if text is None else [{"speaker": "[deleted]", "text": text}], question)
    names, examples = [], []
    for name in as_speaker or [None]:
        copies = copies_to_sample(model.reply_example(thread, replace(question, as_speaker=name)), samples or 1)
        names += [name or question.speaker] * len(copies)
        examples += copies
    responses = model.respond_to(examples, decoding)
    parents = [example.parent.id for example in examples]
    if as_json:
        result = {"responses": responses, "speakers": names, "reply_to": parents, "generated": True}
        show(result | {"conversation_id": thread.id}, as_json)
        return
    for place, (name, parent, response) in enumerate(zip(names, parents, responses, strict=True)):
        if not place or parent != parents[place - 1]:
            click.echo(_one_line(f"In reply to [{parent}]: {thread.messages[thread.position(parent)].text}"))
        click.echo(_one_line(f"{name or 'A newcomer'} (generated): {response}"))


def _one_line(text: str) -> str:
    """So that no part of a response can stand on a line without its mark."""
    return printable(" ".join(text.split()))


@click.command()
@file_argument
@click.option("--conversation", metavar="ID", multiple=True, help="A conversation to continue; repeatable.")
@as_speaker_option
@click.option("--persona", metavar="VALUE", multiple=True, help="A newcomer with this persona; repeatable.")
@options_of(SimulationConfig)
@speakers_option
@click.option("--out", type=PATH, help="Write the threads in the plain format, as .csv or .jsonl.")
@click.option("--html", type=PATH, help="Write them as a page.")
@run_options
@graphs_option
@options_of(SampledDecoding, without=("beams",))
@json_option
def simulate(file: Path | None, as_json: bool, **options: Any) -> None:
    """Continue conversations for several turns, among chosen people or personas.

    The conversations come from the graph store, or from your own FILE. Without --as-speaker or --persona, their
    own speakers go on. Generated messages are marked.

    \b
    Example:
      hetermpc simulate chat.csv --persona spectator --persona expressor --turns 6 --html threads.html
      hetermpc simulate --threads 50 --opening 2 --samples 3 --out threads.csv
    """
    model = model_with_graphs(options)
    rows = hetermpc.simulate(model, file, **typed(options))
    paths = list(filter(None, (options["out"], options["html"])))
    for path in paths:
        log.info("Wrote %s.", path)
    summary = {
        "threads": len({row["conversation_id"] for row in rows}),
        "generated": sum(row["generated"] for row in rows),
    }
    if as_json:
        show(summary | {"messages": rows}, as_json)
    elif paths and summary["threads"] > 1:
        show(summary, as_json)
    else:
        from hetermpc.reports.terminal import print_simulation

        print_simulation(rows)


@click.command()
@click.option("--kind", type=click.Choice(EMBEDDED_KINDS), default="speaker", show_default=True, help="What a row is.")
@click.option("--split", type=click.Choice(SPLITS), help="Use only this split's responses.  [default: every message]")
@click.option("--out", type=PATH, default="vectors.csv", show_default=True, help="The .csv or .parquet file to write.")
@run_options
@graphs_option
@json_option
def embed(kind: str, split: str | None, out: Path, as_json: bool, **options: Any) -> None:
    """Write a vector for each person or each message, from the run's trained backbone.

    \b
    Example:
      hetermpc embed --run chat-run --kind speaker --out people.csv
    """
    table = model_with_graphs(options).embed(kind, split, out=out)
    dimensions = len(table.columns) - table.columns.get_loc("d0")
    show({"vectors": len(table), "dimensions": dimensions, "out": str(out)}, as_json)
