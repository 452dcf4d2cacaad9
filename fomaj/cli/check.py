"""`fomaj check`."""

import click

from fomaj.cli import options
from fomaj.cli.output import emit, emit_json, progress
from fomaj.formula import Formula
from fomaj.workbench.display import quoted, text_of
from fomaj.workbench.sources import Source


@click.command("check")
@options.formula_argument
@options.strings_options()
@options.engine_option
@options.jobs_option
@options.json_option
def command(formula: Formula, strings: Source, engine: str, jobs: int | None, as_json: bool) -> int:
    """Decide which strings satisfy a formula."""
    rejected = False
    with progress("checking", strings.total(formula.alphabet)) as shown:
        for string in strings.over(formula.alphabet):
            accepted = formula.accepts(string, engine, jobs)
            rejected |= not accepted
            if as_json:
                emit_json(string=text_of(string), accepted=accepted)
            else:
                emit(f"{'accept' if accepted else 'reject'}  {quoted(string)}")
            shown.advance()
    return int(rejected)
