"""The `case-study` command."""

from pathlib import Path
from typing import Any

import click

import hetermpc
from hetermpc.cli.asking import as_speaker_option, file_argument, model_with_graphs, speakers_option
from hetermpc.cli.loading import graphs_option, run_options
from hetermpc.cli.options import PATH, json_option, options_of, show, typed
from hetermpc.data_loaders.errors import InputError
from hetermpc.runtime.progress import log
from hetermpc.settings.decoding import ReadableDecoding

_REPLY_OPTIONS = {"swap_persona", "swap_addressee", "message", "speaker", "reply_to", "speakers", "choose_parent"}


@click.command("case-study")
@file_argument
@click.option(
    "--swap-persona", metavar="VALUE", multiple=True, help="Attribute values to give the speaker; repeatable."
)
@click.option("--swap-addressee", metavar="VALUE", multiple=True, help="The same for the addressee.")
@as_speaker_option
@click.option("--conversation", metavar="ID", help="Which conversation.  [default: a held-out one, or FILE's first]")
@click.option("--message", metavar="ID", help="Which of its replies to generate.  [default: the last]")
@click.option("--speaker", help="Generate a new reply by this person, at the end of the conversation.")
@click.option("--reply-to", metavar="ID", help="The message that the new reply answers.  [default: the last]")
@click.option("--choose-parent", is_flag=True, default=None, help="Let the model choose what the new reply answers.")
@speakers_option
@click.option("--author", "authors", multiple=True, help="For a perspective run: an author to show; repeatable.")
@click.option("--situation", help="For a perspective run: a new situation, in place of a stored post.")
@click.option("--html", type=PATH, help="Also write a page with the thread, the graph and its attention.")
@click.option("--graphml", type=PATH, help="Also save the graph, with its attention.")
@run_options
@graphs_option
@options_of(ReadableDecoding)
@json_option
def case_study(file: Path | None, as_json: bool, **options: Any) -> None:
    """Show how one response changes with the persona, or with the person.

    The conversation comes from the graph store, or from your own FILE. Without a swap or --as-speaker, the
    speaker takes each other behaviour in turn. With a perspective run, several authors judge one situation.

    \b
    Example:
      hetermpc case-study --swap-persona spectator --swap-persona "liberal avoider" --html study.html
      hetermpc case-study chat.csv --as-speaker ana --as-speaker bo
    """
    if file and options["graphs"] and not options["as_speaker"]:
        raise InputError("The conversation comes from FILE or from --graphs. Give one of them.")
    model = model_with_graphs(options)
    given = {name: value for name, value in typed(options).items() if value != ()}
    from hetermpc.reports.terminal import print_authors, print_case_study

    if file or given.keys() & _REPLY_OPTIONS:
        model.require_task("reply")
    if model.config.task == "perspective" and "as_speaker" in given:
        given["authors"] = (*given.get("authors", ()), *given.pop("as_speaker"))
    if model.config.task == "perspective" or given.keys() & {"authors", "situation"}:
        study, print_study = hetermpc.compare_authors(model, model.graphs, **given), print_authors
    else:
        study, print_study = hetermpc.case_study(model, file, **given), print_case_study
    for path in filter(None, (options["html"], options["graphml"])):
        log.info("Wrote %s.", path)
    if as_json:
        show(study, as_json)
    else:
        print_study(study)
