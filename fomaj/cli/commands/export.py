"""`fomaj export`."""

from __future__ import annotations

import os

import click

from fomaj._files import write_text
from fomaj.cli import languages, options
from fomaj.cli.files import Loaded
from fomaj.cli.output import emit, progress
from fomaj.errors import FomajError
from fomaj.export import DEFAULT_WIDTH, FORMATS
from fomaj.reasoning import AUTOMATON_FORMATS, require_no_layout


@click.command("export")
@languages.language_argument
@click.option("--to", type=click.Choice(FORMATS + AUTOMATON_FORMATS), required=True, help="The form to write.")
@click.option("--length", type=options.COUNT, metavar="N", help="The length of the strings that a circuit reads.")
@click.option(
    "--width", type=options.COUNT, metavar="EMS", help=f"The width of LaTeX's lines.  [default: {DEFAULT_WIDTH}]"
)
@languages.alphabet_option
@options.tokens_option
@languages.timeout_option("When to give up the search for an automaton.")
@click.option("--output", "-o", "file", metavar="FILE", help="Where to write it.  [default: standard output]")
def command(
    language: Loaded,
    to: str,
    length: int | None,
    width: int | None,
    alphabet: str | None,
    tokens: bool,
    timeout: float,
    file: str | None,
) -> None:
    """Write a formula in the strict core, as a circuit or an automaton, or in LaTeX.

    \b
    core      only <, =, BIT, letters, connectives, exists, forall and M
    schemas   the core, with formulas as parameters; far smaller
    circuit   the threshold circuit for --length N, as JSON
    dot       that circuit, for Graphviz
    latex     the notation of the papers
    dfa       the minimal automaton of a regular language, as JSON
    dfa-dot   that automaton, for Graphviz
    dfa-svg   its picture, which Graphviz draws
    """
    from fomaj.formula import Formula, program_of

    given = language.given
    main = program_of(given).main if isinstance(given, Formula) else None
    source = main.folder / os.path.basename(main.source.name) if main else getattr(given, "name", "")
    if file is not None and os.path.exists(file) and os.path.exists(source) and os.path.samefile(file, source):
        raise FomajError(f"-o {file} would overwrite the {'formula' if isinstance(given, Formula) else 'automaton'}")
    with progress("exporting") as state:
        if to in AUTOMATON_FORMATS:
            from fomaj.reasoning.budget import Budget
            from fomaj.reasoning.regular import minimal_automaton
            from fomaj.workbench.subjects import Subject

            require_no_layout(to, length, width)
            subject = Subject.of(*language)
            domain = subject.domain(languages.chosen_letters(alphabet, tokens, [language]), tokens)
            text = minimal_automaton(subject.description, domain, Budget.of(timeout, state.say)).export(to)
        elif not isinstance(given, Formula) or alphabet is not None:
            raise FomajError(f"`{to}` is a form of a formula, with its own alphabet\nhint: see --to dfa")
        else:
            text = given.export(to, length, width=width)
        if file in (None, "-"):
            emit(text.removesuffix("\n"))
        else:
            write_text(file, text)
