"""`fomaj words`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING

import click

from fomaj.cli import languages, options
from fomaj.cli.files import Loaded
from fomaj.cli.output import emit, emit_json, note, progress, string_fields, write_utf8
from fomaj.logic.alphabets import Alphabet

if TYPE_CHECKING:
    from fomaj.workbench.blocks import Block


@click.command("words")
@languages.language_argument
@click.option("--up-to", type=options.COUNT, metavar="N", help="The greatest length.")
@click.option("--count", is_flag=True, help="Print how many there are of each length.")
@click.option(
    "--generating-function", "series", is_flag=True, help="Give all the counts of a regular language at once."
)
@languages.alphabet_option
@options.tokens_option
@options.engine_option
@options.jobs_option
@options.scheduler_option
@languages.timeout_option("When to give up the search for a generating function.")
@options.json_option
def command(
    language: Loaded,
    up_to: int | None,
    count: bool,
    series: bool,
    alphabet: str | None,
    tokens: bool,
    engine: str,
    jobs: int | None,
    scheduler: str | None,
    timeout: float,
    as_json: bool,
) -> None:
    """List or count the strings of a language.

    The shortest come first, and those of one length in the order of the alphabet. Where there is an automaton or a
    counter machine, --count reaches lengths in the thousands.
    """
    import json

    from fomaj.workbench.forecast import forewarned
    from fomaj.workbench.lines import line_writer
    from fomaj.workbench.running import Runner
    from fomaj.workbench.sources import UpTo
    from fomaj.workbench.sweeps import Sweep, accepted_strings

    letters = languages.chosen_letters(alphabet, tokens, [language])
    if series:
        _print_generating_function(language, letters, tokens, timeout, as_json)
    if up_to is None:
        if not series:
            raise click.UsageError("Missing option '--up-to'.")
        return
    sweep = Sweep.of(language.given, UpTo(up_to, tokens=tokens), letters, engine)
    with progress("counting" if count else "checking") as state:
        total = sweep.strings.total(sweep.letters)

        def blocks() -> Iterator[Block]:
            state.total = total
            return forewarned([sweep.decider], sweep.strings, sweep.letters, state.warn)

        runner = Runner(jobs, scheduler, state.advance, note)
        if count:
            if not as_json:
                emit("length  count")
            for length, accepted in enumerate(sweep.counts(blocks, runner, state.say)):
                digits = f"{Decimal(accepted):f}"  # Python refuses to write out an int of thousands of digits
                emit(f'{{"length": {length}, "count": {digits}}}' if as_json else f"{length:6}  {digits}")
            return
        write_utf8()
        line = line_writer(Alphabet.of(sweep.letters, tokens))
        for some in accepted_strings(sweep.decider, blocks(), runner):
            if as_json:
                emit("\n".join([json.dumps(string_fields(string)) for string in some]))
            else:
                emit("\n".join(map(line, some)))


def _print_generating_function(
    language: Loaded, letters: Sequence[str] | None, tokens: bool, timeout: float, as_json: bool
) -> None:
    from fomaj.reasoning.automata.automaton import dfa_of
    from fomaj.reasoning.automata.series import as_text, generating_function
    from fomaj.reasoning.budget import Budget
    from fomaj.reasoning.regular import minimal_automaton
    from fomaj.workbench.subjects import Subject

    subject = Subject.of(*language)
    with progress("building the automaton") as state:
        budget = Budget.of(timeout, state.say)
        automaton = minimal_automaton(subject.description, subject.domain(letters, tokens), budget)
        text = as_text(generating_function(dfa_of(automaton), budget))
    emit_json(generating_function=text) if as_json else emit(text)
