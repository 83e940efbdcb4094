"""The `benchtrail` command, and the one place where errors become exit codes."""

from __future__ import annotations

import importlib
import pkgutil
import sys

import click

from benchtrail import __version__
from benchtrail.cli import commands
from benchtrail.cli.output.terminal import say
from benchtrail.errors import UserError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        # A trailing underscore frees a name that Python has taken, as in import_.
        return sorted(module.name.rstrip("_") for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module in pkgutil.iter_modules(commands.__path__):
            if module.name.rstrip("_") == cmd_name:
                command: click.Command = importlib.import_module(f"{commands.__name__}.{module.name}").command
                return command
        return None

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except UserError as error:
            say(str(error))
            sys.exit(error.exit_code)
        except BrokenPipeError:
            raise
        except OSError as error:
            say(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
            sys.exit(2 if error.filename else 1)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="benchtrail")
def main() -> None:
    """Benchmark reports in which no number is typed by hand.

    Commands work on data/ in the current folder. They exit with 0 when all is well, 1 when a run or a
    check failed, and 2 on bad usage or a bad file.
    """
