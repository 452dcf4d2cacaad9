"""LANGUAGE: a formula, a regular expression or an automaton, as every command that takes one reads it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import wraps
from typing import Any, NamedTuple

import click

from fomaj.cli import options
from fomaj.cli.files import FileKind, Loaded, load
from fomaj.cli.options import Command

FILE, TEXT, PATTERN = "files", "texts", "patterns"  # the names of the parameters that hold each kind
_ORDER = "fomaj.languages"


class Mention(NamedTuple):
    """One LANGUAGE on the command line."""

    kind: str
    text: str


alphabet_option = click.option("--alphabet", metavar="LETTERS", help="The letters.  [default: the language's own]")

regex_option = click.option("--regex", "pattern", metavar="R", help="A regular expression, in place of a file.")


def timeout_option(meaning: str = "When to give up the search.", default: float = 60) -> options.Decorator:
    return click.option(
        "--timeout",
        type=click.FloatRange(min=0, min_open=True),
        default=default,
        metavar="SECONDS",
        help=f"{meaning}  [default: {default}]",
    )


def chosen_letters(alphabet: str | None, tokens: bool, loaded: Sequence[Loaded]) -> Sequence[str] | None:
    """What `--alphabet` lists. Tokens have spaces between them."""
    own = [letter for one in loaded for letter in getattr(one.given, "alphabet", None) or ()]
    return alphabet.split() if alphabet and (tokens or any(len(letter) != 1 for letter in own)) else alphabet


def load_language(mention: Mention, *others: FileKind) -> Loaded:
    from fomaj.formula import parse
    from fomaj.logic.patterns import regex

    if mention.kind == TEXT:
        return Loaded(parse(mention.text), excerpt(mention.text))
    if mention.kind == PATTERN:
        return Loaded(regex(mention.text), f"the regex {mention.text}")
    return load(mention.text, FileKind.FORMULA, FileKind.AUTOMATON, *others)


def load_sides(mentions: Sequence[Mention], verdict: options.Verdict | None) -> list[Loaded]:
    """A and B, where each may also be a SPEC. `verdict` is what `options.verdict_options` gives."""
    sides = [load_language(mention, FileKind.SPEC) for mention in mentions]
    if verdict is None:
        return sides
    from fomaj.transformer.model import Transformer

    if not any(isinstance(side.given, Transformer) for side in sides):
        raise click.UsageError("--accept is for a transformer, and neither side is one")
    return [Loaded(verdict(given) if isinstance(given, Transformer) else given, name) for given, name in sides]


def excerpt(text: str) -> str:
    line = " ".join(word for line in text.splitlines() if not line.startswith("#") for word in line.split())
    return line if len(line) <= 72 else f"{line[:68]} ..."


def only_language(paths: Sequence[str], text: str | None, pattern: str | None) -> Loaded:
    given = [Mention(FILE, path) for path in paths]
    given += [Mention(kind, one) for kind, one in ((TEXT, text), (PATTERN, pattern)) if one is not None]
    if len(given) != 1:
        raise click.UsageError("give one formula: a file, the name of an example, -e TEXT, or --regex R")
    return load_language(given[0])


def language_argument(command: Command) -> Command:
    """One LANGUAGE, as `language`: a `Loaded`, from which `Subject.of(*language)` makes a subject of reasoning.

    Its argument is optional, so a command with further arguments must see to them when -e or --regex is given.
    """

    @wraps(command)
    def with_language(path: str | None, text: str | None, pattern: str | None, **others: Any) -> Any:
        return command(language=only_language([] if path is None else [path], text, pattern), **others)

    return click.argument("path", metavar="LANGUAGE", required=False)(options.text_option(regex_option(with_language)))


class InOrder(click.Command):
    """A command for which it matters in which order its files, -e and --regex were typed. Click does not keep that."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        order: list[str] = []
        for end in range(1, len(args) + 1):
            with suppress(click.UsageError):  # an option whose value is still to come
                values = self.make_parser(ctx).parse_args(args[:end])[0]
                for kind in (FILE, TEXT, PATTERN):
                    if isinstance(own := values.get(kind), list | tuple):
                        order += [kind] * (len(own) - order.count(kind))
        ctx.meta[_ORDER] = order
        return super().parse_args(ctx, args)


def language_arguments(metavar: str) -> options.Decorator:
    """Any number of LANGUAGEs, as `mentions`: in the order typed if the command is `InOrder`, and else kind by kind."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_mentions(**others: Any) -> Any:
            typed = {kind: list(others.pop(kind)) for kind in (FILE, TEXT, PATTERN)}
            order = click.get_current_context().meta.get(_ORDER, [kind for kind, own in typed.items() for _ in own])
            return command(mentions=[Mention(kind, typed[kind].pop(0)) for kind in order], **others)

        in_place = "in place of A or B."
        texts = click.option("-e", TEXT, metavar="TEXT", multiple=True, help=f"A formula itself, {in_place}")
        patterns = click.option(
            "--regex", PATTERN, metavar="R", multiple=True, help=f"A regular expression, {in_place}"
        )
        return click.argument(FILE, metavar=metavar, nargs=-1)(texts(patterns(with_mentions)))

    return decorate


def with_free_variables(text: str, variables: str) -> Loaded:
    """The sentence of -e TEXT as a definition named `claim`, whose parameters are these."""
    from fomaj.formula import parse
    from fomaj.logic.source import INERT

    words = re.finditer(rf"{INERT}|[\w']+", text)
    start, end = next((word.span() for word in words if word[0] == "accept"), (0, 0))
    return Loaded(parse(f"{text[:start]}def claim({variables}) := {text[end:]}"), excerpt(text))
