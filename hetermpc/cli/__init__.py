"""The `hetermpc` command. Each subcommand is a thin call into the API, imported late so that `--help` is instant."""

import io
import sys
from typing import Any

import click

from hetermpc import __version__
from hetermpc.cli.asking import embed, respond, simulate
from hetermpc.cli.build_graphs import build_graphs
from hetermpc.cli.case_study import case_study
from hetermpc.cli.evaluate import compare, evaluate, probe, score, sweep
from hetermpc.cli.generate import generate
from hetermpc.cli.inspect import annotate, inspect
from hetermpc.cli.perspective import cross_validate, perspective, verdicts
from hetermpc.cli.ratings import ratings
from hetermpc.cli.train import train
from hetermpc.data_loaders.errors import InputError
from hetermpc.runtime.command_line import owning_the_process
from hetermpc.runtime.progress import printable

_INTERRUPTED = 130  # the shell's status for Ctrl-C


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(printable(str(error))) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}" if error.filename else error
            raise click.ClickException(printable(f"{cause}. Check the path, its permissions and free space.")) from None
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)


@click.group(
    cls=_Commands,
    commands=[
        *(build_graphs, inspect, annotate, train),
        *(respond, case_study, simulate, perspective, verdicts, generate, embed),
        *(evaluate, score, compare, sweep, cross_validate, probe, ratings),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, prog_name="hetermpc")
def main() -> None:
    """What would this person say at this point of this conversation?

    \b
    Example, on the bundled sample:
      hetermpc build-graphs
      hetermpc train --variant graph
      hetermpc case-study --swap-persona spectator
    """
    click.get_current_context().with_resource(owning_the_process())
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack some of the user's characters
        sys.stdout.reconfigure(errors="backslashreplace")
