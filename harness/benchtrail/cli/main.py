"""The `benchtrail` command, and the one place where errors become exit codes."""

from __future__ import annotations

import importlib
import os
import pkgutil
import sys
from typing import Any

import click

from benchtrail import __version__, doubts, garbage
from benchtrail.cli import commands
from benchtrail.cli.output.encoding import make_streams_lenient
from benchtrail.cli.output.terminal import say
from benchtrail.errors import CheckFailed, UserError

# The others keep time, where one long pause is worse than many short ones.
_READING_COMMANDS = "build compare diff draft export import serve show trace verify".split()


def _command_modules() -> dict[str, str]:
    """The module of each command. A trailing underscore frees a name that Python has taken, as in import_."""
    return {module.name.rstrip("_"): module.name for module in pkgutil.iter_modules(commands.__path__)}


def _warning_once() -> doubts.Listener:
    said = set()

    def warn(doubt: doubts.Doubt) -> None:
        if str(doubt) not in said:
            said.add(str(doubt))
            say(f"Warning: {doubt}")

    return warn


def _explained(error: UserError | OSError) -> UserError:
    from benchtrail.report.files import full_disk

    if cause := full_disk.cause_of(error):
        return full_disk.DiskFull(cause)
    if isinstance(error, UserError):
        return error
    if error.filename:
        return UserError(f"{error.strerror}.", where=str(error.filename))
    return CheckFailed(f"{error.strerror or error}.")


def _drop_unwritable_output() -> None:
    """Python would try once more as it exits, and print that failure too."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class _Commands(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        # Before the arguments are read, since --help prints while they are.
        make_streams_lenient()
        return super().main(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_command_modules())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module_name = _command_modules().get(cmd_name)
        if module_name is None:
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{module_name}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            with doubts.heard_by(_warning_once()):
                return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (UserError, OSError) as error:
            _drop_unwritable_output()
            explained = _explained(error)
            for message in (*getattr(error, "__notes__", ()), str(explained)):
                say(message)
            sys.exit(explained.exit_code)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="benchtrail")
def main() -> None:
    """Benchmark reports in which no number is typed by hand.

    Commands work on data/ in the current folder. They exit with 0 when all is well, 1 when a run or a
    check failed, and 2 on bad usage or a bad file.
    """
    if click.get_current_context().invoked_subcommand in _READING_COMMANDS:
        garbage.collect_rarely()
