"""Options that commands share."""

import inspect
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import Field, fields
from pathlib import Path
from typing import Any

import click

from hetermpc.data_loaders.errors import InputError
from hetermpc.runtime.progress import log
from hetermpc.settings.analysis import FIGURE_SUFFIXES, TABLE_FORMATS
from hetermpc.settings.fields import Settings, value_type

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
PATH = click.Path(path_type=Path)


class LiveChoice(click.Choice[str]):
    """The names that a registry holds when the command runs, which may be more than at import."""

    def __init__(self, names: Collection[str]) -> None:
        self.names = names
        self.case_sensitive = True

    @property
    def choices(self) -> Sequence[str]:  # type: ignore[override]
        return tuple(self.names)


class SettingOption(click.Option):
    """An option that stands for a setting, and knows the title of that setting's group."""

    def __init__(self, *arguments: Any, group: str, **attributes: Any) -> None:
        super().__init__(*arguments, **attributes)
        self.group = group


class GroupedCommand(click.Command):
    """A command whose `--help` lists its settings under their groups' titles."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                title = parameter.group if isinstance(parameter, SettingOption) else "Options"
                sections.setdefault(title, []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)


def combine(*options: Decorator) -> Decorator:
    """One decorator for several options, which keep their order."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def options_of(settings: type[Settings], only: tuple[str, ...] = (), without: tuple[str, ...] = ()) -> Decorator:
    """An option for each setting. One that is not typed stays None, so that presets and saved runs can fill it."""
    chosen = [setting for setting in fields(settings) if setting.name in only or not only]
    return combine(*(_option(setting, settings) for setting in chosen if setting.name not in without))


def _option(setting: Field[Any], settings: type[Settings]) -> Decorator:
    name = setting.name.replace("_", "-")
    kind = value_type(setting)
    help, choices = setting.metadata["help"], setting.metadata["choices"]
    # A group's title is the first sentence of its class's docstring.
    owner = next(group for group in settings.__mro__ if setting.name in inspect.get_annotations(group))
    title = (owner.__doc__ or "").partition(".")[0]
    if kind is bool:
        return click.option(f"--{name}/--no-{name}", cls=SettingOption, group=title, default=None, help=help)
    if setting.default is not None:
        help += f"  [default: {setting.default}]"
    option_type = kind if choices == () else LiveChoice(choices)
    return click.option(f"--{name}", cls=SettingOption, group=title, type=option_type, help=help)


def typed(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that the user gave."""
    return {name: value for name, value in options.items() if value is not None}


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
_format_option = click.option(
    "--format", type=click.Choice(TABLE_FORMATS), default="terminal", help="Of the printed table."
)
table_options = combine(
    _format_option,
    click.option(
        "--out",
        type=PATH,
        multiple=True,
        help="Save a table (.md, .csv, .tex) or a figure (.png, .pdf, .svg); repeatable.",
    ),
    json_option,
)
rating_table_options = combine(
    _format_option,
    click.option("--out", type=PATH, multiple=True, help="Save the table as a .md, .csv or .tex file; repeatable."),
    json_option,
)


def show(result: Mapping[str, Any], as_json: bool) -> None:
    """Print a result as JSON, or as a line for each entry."""
    if as_json:
        click.echo(json.dumps(result))
    else:
        from hetermpc.reports.terminal import print_summary

        print_summary(result)


def table_printer(
    options: dict[str, Any], inputs: Sequence[object], of_ratings: bool = False
) -> Callable[[Mapping[str, Any]], None]:
    """Take `table_options` out of `options`, and check them before any long work. `inputs` are the command's."""
    from hetermpc.eval.names import score_names
    from hetermpc.reports.tables import TABLE_SUFFIXES, check_table, table_of
    from hetermpc.reports.terminal import print_scores, print_table

    format, paths, as_json = (options.pop(name) for name in ("format", "out", "as_json"))
    scores = score_names(options.get("scores", ()))
    suffixes = [*TABLE_SUFFIXES, *(() if of_ratings else FIGURE_SUFFIXES)]
    for path in paths:
        if path.suffix.lower() not in suffixes:
            raise InputError(f"{path}: an output's format follows its name. End it in {', '.join(suffixes)}.")
    tables = [path for path in paths if path.suffix.lower() in TABLE_SUFFIXES]
    figures = [path for path in paths if path not in tables]
    for path in tables:
        check_table(path, inputs, of_ratings)
    if figures:  # only they need Matplotlib
        from hetermpc.reports.figures import check_figure, plot
    for path in figures:
        check_figure(path, inputs)

    def print_result(result: Mapping[str, Any]) -> None:
        table = table_of(result, scores)
        if as_json:
            show(result, as_json)
        elif format != "terminal":
            click.echo(table.text(format), nl=False)
        elif "rows" in result:
            print_table(table)
        else:
            print_scores(result)
        for path in tables:
            table.save(path)
        for path in figures:
            plot(result, path, scores)
        if "rows" in result:
            for name, cause in result.get("not_computed", {}).items():
                log.info("%s is left out. %s", name, cause)

    return print_result
