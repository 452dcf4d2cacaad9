"""The `fomaj` command. Each subcommand is a module that parses its options, calls the package and prints."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from keyword import iskeyword
from pathlib import Path

import click

from fomaj._wording import as_command, typo_hint
from fomaj.cli.output import note, warnings_as_lines, write_utf8
from fomaj.errors import FomajError
from fomaj.reasoning.budget import OutOfBudget

COMMANDS = sorted(file.stem.rstrip("_") for file in Path(__file__).with_name("commands").glob("[!_]*.py"))
ERROR, UNKNOWN, INTERRUPTED, PIPE_CLOSED = 2, 3, 130, 141  # the last two as a shell reports SIGINT and SIGPIPE
_NEED_THE_LIBRARY = frozenset({"calc", "generate", "translate", "verify"})
_ALLOCATIONS_BETWEEN_COLLECTIONS = 1_000_000


class _LazyGroup(click.Group):
    """Imports only the command that runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            hint = typo_hint(cmd_name, COMMANDS) or f"the commands are {', '.join(COMMANDS)}"
            raise FomajError(f"there is no command `{cmd_name}`; {hint}")
        command: click.Command = import_module(f"fomaj.cli.commands.{cmd_name}{'_' * iskeyword(cmd_name)}").command
        return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="fomaj", message="fomaj %(version)s")
def _group() -> None:
    """Check strings against formulas of FO[M, BIT], and translate transformers into such formulas.

    The exit status is 0 for yes, 1 for no, 2 for an error and 3 for unknown.
    """


def main(arguments: Sequence[str] | None = None, at_hand: object = None) -> int:
    """Runs a command and returns its exit status. `at_hand` is the formula that `files.AT_HAND` names."""
    if arguments is None:
        # The process ends with the command. Searching its modules for garbage would be a tenth of a short run.
        gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
    if sys.stdout is None:
        return _fail("error: standard output is closed")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if sys.platform == "win32":  # there a file or a pipe would get a code page that has no logical symbols
        write_utf8()
    try:
        if arguments is None and _NEED_THE_LIBRARY.intersection(sys.argv[1:2]):
            from fomaj.logic.parse_ahead import parsing_ahead

            with parsing_ahead():
                return _run(sys.argv[1:], at_hand)
        return _run(list(sys.argv[1:] if arguments is None else arguments), at_hand)
    except BrokenPipeError:
        _abandon_output()
        return PIPE_CLOSED
    except (KeyboardInterrupt, click.Abort):
        return _fail("interrupted", INTERRUPTED)
    except click.exceptions.NoArgsIsHelpError as error:
        return _fail(error.format_message())
    except click.UsageError as error:
        return _fail(f"error: {error.format_message()}\nhint: {_usage_hint(error)}")
    except OutOfBudget as error:
        return _fail(f"unknown: {error}", UNKNOWN)
    except (FomajError, click.ClickException) as error:
        return _fail(f"error: {error}")
    except MemoryError:
        return _fail("error: out of memory")
    except OSError as error:
        _abandon_output()
        return _fail(f"error: {error.filename or 'cannot write the output'}: {error.strerror or error}")
    except Exception as error:
        if os.environ.get("FOMAJ_DEBUG"):
            raise
        # Python's own status for this is 1, which a script would take for the answer "no".
        return _fail(f"error: a fault in fomaj: {type(error).__name__}: {error}\nhint: FOMAJ_DEBUG=1 shows where")


def _run(arguments: list[str], at_hand: object) -> int:
    """Click's own `main` is passed over, since it gives status 1 to a closed pipe and to Ctrl-C."""
    try:
        with as_command(), warnings_as_lines(), _group.make_context("fomaj", arguments, obj=at_hand) as context:
            return int(_group.invoke(context) or 0)
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except SystemExit as stop:
        return int(stop.code or 0)
    finally:
        sys.stdout.flush()


def _usage_hint(error: click.UsageError) -> str:
    context = error.ctx
    hint = f"see `{context.command_path if context else 'fomaj'} --help`"
    takes_strings = context is not None and any(parameter.name == "typed" for parameter in context.command.params)
    if isinstance(error, click.NoSuchOption) and takes_strings and not error.option_name[2:3].isalpha():
        return f"a string that starts with - goes after --; {hint}"
    return hint


def _fail(message: str, status: int = ERROR) -> int:
    with suppress(OSError):
        note(message)
    return status


def _abandon_output() -> None:
    """If standard output is broken, keeps Python from trying it again, and complaining, when it exits."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
