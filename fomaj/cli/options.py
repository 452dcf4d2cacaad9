"""The options that several commands share. Each decorator hands the command one parsed value."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, TypedDict

import click

if TYPE_CHECKING:
    from pathlib import Path

    from fomaj.formula import Formula
    from fomaj.workbench.sources import Source

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

COUNT = click.IntRange(min=0)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
jobs_option = click.option(
    "--jobs", "-j", type=click.IntRange(min=1), metavar="COUNT", help="Threads to use.  [default: all cores]"
)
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


class ArithmeticChoice(TypedDict):
    """The keywords by which the Python calls take an arithmetic."""

    exact: bool
    precision: str | None
    error_bits: str | None


def _decorated(command: Command, *parameters: Decorator) -> Command:
    for parameter in reversed(parameters):
        command = parameter(command)
    return command


def read_formula(path: str | None, text: str | None) -> Formula:
    from fomaj.formula import load, parse
    from fomaj.workbench.examples import FORMULA, locate

    if text is not None and path is None:
        return parse(text)
    if path is not None and text is None:
        return load(locate(path, FORMULA))
    raise click.UsageError("give one formula: a file, the name of an example, or -e TEXT")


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

    def find(context: click.Context, parameter: click.Parameter, name: str) -> Path:
        from fomaj.workbench.examples import SPEC, locate

        return locate(name, SPEC)

    return click.argument("spec", callback=find)(command)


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


def strings_options(default_up_to: int | None = None) -> Decorator:
    """STRINGS and `--tokens`, as `strings`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_strings(**given: Any) -> Any:
            own = {name: given.pop(name) for name in ("typed", "file", "up_to", "random", "length", "seed", "tokens")}
            return command(strings=_source(default_up_to, **own), **given)

        return _decorated(
            with_strings,
            click.argument("typed", metavar="[STRING]...", nargs=-1),
            click.option("--strings", "file", metavar="FILE", help="One string a line; - is standard input."),
            click.option("--up-to", type=COUNT, metavar="N", help="Every string of at most N letters."),
            click.option("--random", type=click.IntRange(min=1), metavar="COUNT", help="So many random strings."),
            click.option("--length", type=COUNT, metavar="N", help="The length of the random strings."),
            click.option("--seed", type=COUNT, metavar="S", help="The seed of the random strings.  [default: 0]"),
            tokens_option,
        )

    return decorate


def _source(
    default_up_to: int | None,
    typed: tuple[str, ...],
    file: str | None,
    up_to: int | None,
    random: int | None,
    length: int | None,
    seed: int | None,
    tokens: bool,
) -> Source:
    from fomaj.workbench.sources import Lines, Random, Typed, UpTo

    choices = "arguments, --strings FILE, --up-to N or --random COUNT --length N"
    if sum(way is not None for way in (typed or None, file, up_to, random)) > 1:
        raise click.UsageError(f"give the strings in one way only: {choices}")
    if random is not None:
        if length is None:
            raise click.UsageError("--random needs --length N")
        return Random(random, length, seed or 0, tokens=tokens)
    if length is not None or seed is not None:
        raise click.UsageError("--length and --seed go with --random COUNT")
    if typed:
        return Typed(typed, tokens=tokens)
    if file is not None:
        return Lines(file, tokens=tokens)
    if (up_to := default_up_to if up_to is None else up_to) is None:
        raise click.UsageError(f'no strings were given: use {choices}; "" is the empty string')
    return UpTo(up_to, tokens=tokens)
