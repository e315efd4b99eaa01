"""Options that commands share."""

import json
from collections.abc import Callable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from hetermpc.config import Settings, TrainConfig, value_type

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
PATH = click.Path(path_type=Path)


def combine(*options: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def options_of(settings: type[Settings], only: tuple[str, ...] = ()) -> Decorator:
    """An option for each setting. One that is not typed stays None, so that presets and saved runs can fill it."""
    options = []
    for setting in fields(settings):
        if only and setting.name not in only:
            continue
        name, kind, rules = setting.name.replace("_", "-"), value_type(setting), setting.metadata
        help = rules["help"] + ("" if setting.default is None or kind is bool else f"  [default: {setting.default}]")
        if kind is bool:
            options.append(click.option(f"--{name}/--no-{name}", default=None, help=help))
        else:
            options.append(
                click.option(f"--{name}", type=click.Choice(rules["choices"]) if rules["choices"] else kind, help=help)
            )
    return combine(*options)


def typed(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
run_options = combine(
    click.option("--run", type=PATH, help="A run folder.  [default: the latest under hetermpc-runs]"),
    options_of(TrainConfig, only=("device", "precision")),
)


def show(result: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(result))
    else:
        from hetermpc.reports.terminal import print_summary

        print_summary(result)
