"""Options that commands share."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from hetermpc.runtime.progress import log
from hetermpc.settings.analysis import TABLE_FORMATS
from hetermpc.settings.fields import Settings, value_type

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
PATH = click.Path(path_type=Path)


def combine(*options: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def options_of(settings: type[Settings], only: tuple[str, ...] = (), without: tuple[str, ...] = ()) -> Decorator:
    """An option for each setting. One that is not typed stays None, so that presets and saved runs can fill it."""
    options = []
    for setting in fields(settings):
        if (only and setting.name not in only) or setting.name in without:
            continue
        name, kind, rules = setting.name.replace("_", "-"), value_type(setting), setting.metadata
        help = rules["help"] + ("" if setting.default is None or kind is bool else f"  [default: {setting.default}]")
        if kind is bool:
            options.append(click.option(f"--{name}/--no-{name}", default=None, help=help))
        else:
            options.append(
                click.option(
                    f"--{name}", type=click.Choice(list(rules["choices"])) if rules["choices"] else kind, help=help
                )
            )
    return combine(*options)


def typed(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
table_options = combine(
    click.option("--format", type=click.Choice(TABLE_FORMATS), default="terminal", help="Of the printed table."),
    click.option("--out", type=PATH, multiple=True, help="Save the table as a .md, .csv or .tex file; repeatable."),
    json_option,
)


def show(result: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(result))
    else:
        from hetermpc.reports.terminal import print_summary

        print_summary(result)


def table_printer(options: dict[str, Any], scores: Sequence[str] = ()) -> Callable[[Mapping[str, Any]], None]:
    """Takes `table_options` out of `options`, and checks them before any long work."""
    from hetermpc.reports.tables import check_scores, format_of, table_of
    from hetermpc.reports.terminal import print_table

    format, paths, as_json = (options.pop(name) for name in ("format", "out", "as_json"))
    check_scores(scores)
    for path in paths:
        format_of(path)

    def print_result(result: Mapping[str, Any]) -> None:
        table = table_of(result, scores)
        if as_json:
            show(result, as_json)
        elif format == "terminal":
            print_table(table)
        else:
            click.echo(table.text(format), nl=False)
        for path in paths:
            table.save(path)
        for name, cause in result.get("not_computed", {}).items():
            log.info("%s was not computed. %s", name, cause)

    return print_result
