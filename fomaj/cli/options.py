"""The options that several commands share. Each decorator hands the command one parsed value."""

from __future__ import annotations

import logging
import sys
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, TypedDict

import click

from fomaj.cli.files import FileKind, find, read_formula
from fomaj.cli.output import note, show_no_progress
from fomaj.errors import FomajError

if TYPE_CHECKING:
    from fomaj.transformer.model import Transformer

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]
Verdict = Callable[["Transformer"], "Transformer"]

COUNT, POSITIVE = click.IntRange(min=0), click.IntRange(min=1)


class _Lengths(click.ParamType):  # type: ignore[type-arg]  # it is generic only in the latest click
    """`N`, or `A..B` with both ends."""

    name = "LENGTHS"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> range:
        if isinstance(value, range):
            return value
        least, dots, most = str(value).partition("..")
        ends: list[Any] = [least, most if dots else least]
        first, last = (COUNT.convert(end, param, ctx) for end in ends)
        lengths = range(first, last + 1)
        return lengths or self.fail(f"{value} has no length in it: the shorter goes first", param, ctx)


LENGTHS = _Lengths()

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
jobs_option = click.option("--jobs", "-j", type=POSITIVE, metavar="COUNT", help="Threads to use.  [default: all cores]")
levels_option = click.option(
    "--levels",
    type=COUNT,
    metavar="C",
    help="Cheap levels before the residue stage; with 0, all numbers go through it.",
)
tokens_option = click.option("--tokens", is_flag=True, help="A letter is a word between spaces, not a character.")
engine_option = click.option(
    "--engine",
    type=click.Choice(["native", "reference"]),
    default="native",
    help="Compiled code, or the textbook semantics.  [default: native]",
)
text_option = click.option("-e", "text", metavar="TEXT", help="The formula itself, in place of a file.")


def _silence_dask(context: click.Context, parameter: click.Parameter, address: str | None) -> str | None:
    """It logs a traceback for each failure that the command reports in one line."""
    if address is not None:
        logging.disable()
        context.call_on_close(lambda: logging.disable(logging.NOTSET))
    return address


scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", callback=_silence_dask, help="Run on the Dask cluster with this scheduler."
)


class ArithmeticChoice(TypedDict):
    """The keywords by which the Python calls take an arithmetic."""

    exact: bool
    precision: str | None
    error_bits: str | None


def _decorated(command: Command, *parameters: Decorator) -> Command:
    for parameter in reversed(parameters):
        command = parameter(command)
    return command


def formula_argument(command: Command) -> Command:
    """FORMULA or `-e TEXT`, as `formula`. It stands above `strings_options`, whose arguments follow its own."""

    @wraps(command)
    def with_formula(path: str | None, text: str | None, **others: Any) -> Any:
        if text is not None and path is not None and "typed" in others:
            path, others["typed"] = None, (path, *others["typed"])
        return command(formula=read_formula(path, text), **others)

    return _decorated(with_formula, click.argument("path", metavar="FORMULA", required=False), text_option)


def spec_argument(command: Command) -> Command:
    """SPEC, as `spec`: the path of the file, or of the example with that name."""
    return click.argument("spec", callback=lambda context, parameter, name: find(name, FileKind.SPEC)[0])(command)


def arithmetic_options(command: Command) -> Command:
    """ARITHMETIC, as `arithmetic`."""

    @wraps(command)
    def with_arithmetic(exact: bool, precision: str | None, error_bits: str | None, **others: Any) -> Any:
        return command(arithmetic=ArithmeticChoice(exact=exact, precision=precision, error_bits=error_bits), **others)

    return _decorated(
        with_arithmetic,
        click.option("--exact", is_flag=True, help="Compute with rationals. The default, where the spec allows it."),
        click.option("--precision", metavar="P", help="Compute with floats of P bits, such as 24 or n+8."),
        click.option("--error-bits", metavar="K", help="Come within 2^-K of the real value."),
    )


def verdict_options(command: Command) -> Command:
    """Which of a model's outputs decide, as `verdict`: what turns a model into the one that decides so, or None."""

    @wraps(command)
    def with_verdict(accept: tuple[str, ...], reject: tuple[str, ...], at: str | None, **others: Any) -> Any:
        def verdict(model: Transformer) -> Transformer:
            return model.deciding(accept, [own for own in reject if own] if reject else None, at=at or "last")

        if (reject or at) and not accept:
            raise click.UsageError("--reject and --at need --accept")
        return command(verdict=verdict if accept else None, **others)

    rows = click.Choice(["last", "first", "every", "some"])
    return _decorated(
        with_verdict,
        click.option(
            "--accept", multiple=True, metavar="OUTPUT", help="Of several outputs, a label or column that accepts."
        ),
        click.option(
            "--reject", multiple=True, metavar="OUTPUT", help='One that rejects, or "" for none.  [default: all others]'
        ),
        click.option("--at", type=rows, help="The row of the outputs that decides.  [default: last]"),
    )


def strings_options(default_up_to: int | None = None, *, arguments: bool = True, needed: bool = True) -> Decorator:
    """STRINGS and `--tokens`, as `strings`. Where they are not `needed`, giving none is giving no arguments."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_strings(
            file: str | None, tokens: bool, sample_from: str | None, typed: tuple[str, ...] = (), **others: Any
        ) -> Any:
            from fomaj.workbench.sources import Lines, Typed, choose

            if typed and file is not None:
                raise click.UsageError("give the strings as arguments or with --strings, not both")
            listed = (
                Typed(typed, tokens=tokens) if typed else None if file is None else Lines(file, note, tokens=tokens)
            )
            if file == "-" and sys.stdin is not None and sys.stdin.isatty():
                show_no_progress()  # it would write over what is being typed
            made = {name: others.pop(name) for name in ("up_to", "min_length", "random", "sample", "length", "seed")}
            if listed is None and all(value is None for value in made.values()):
                if default_up_to is None and needed:
                    raise no_strings(arguments)
                listed, made["up_to"] = None if needed else Typed((), tokens=tokens), default_up_to
            strings = choose(listed, **made, tokens=tokens)
            if sample_from is not None:
                if made["sample"] is None:
                    raise click.UsageError("--sample-from goes with --sample")
                strings = strings.drawing_from(read_formula(sample_from, None))
            return command(strings=strings, **others)

        return _decorated(
            with_strings,
            *[click.argument("typed", metavar="[STRING]...", nargs=-1)] * arguments,
            click.option("--strings", "file", metavar="FILE", help="One string a line; - is standard input."),
            click.option("--up-to", type=COUNT, metavar="N", help="Every string of at most N letters."),
            click.option("--min-length", type=COUNT, metavar="N", help="With --up-to, none of fewer than N letters."),
            click.option("--random", type=POSITIVE, metavar="COUNT", help="So many random strings."),
            click.option("--sample", type=POSITIVE, metavar="COUNT", help="So many accepted strings and near misses."),
            click.option("--sample-from", metavar="FORMULA", help="Whose strings.  [default: the formula at hand]"),
            click.option("--length", type=LENGTHS, help="Of the random or sampled strings: N, or A..B."),
            click.option("--seed", type=COUNT, metavar="S", help="Of the random or sampled strings.  [default: 0]"),
            tokens_option,
        )

    return decorate


def no_strings(arguments: bool) -> FomajError:
    ways = "--strings FILE, --up-to N or --random COUNT --length N"
    also = '\nhint: strings may also be arguments, where "" is the empty one' * arguments
    return FomajError(f"no strings were given: use {ways}{also}")
