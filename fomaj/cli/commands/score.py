"""`fomaj score`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fomaj.cli import languages, options
from fomaj.cli.output import emit, emit_json, emit_table, note, progress, string_fields

if TYPE_CHECKING:
    from fomaj.workbench.scoring import Score
    from fomaj.workbench.sources import StringSource


@click.command("score", cls=languages.InOrder)
@languages.language_arguments("A [B] [STRING]...")
@click.option("--labels", metavar="FILE", help="A label for each string, or a table or folder that holds both.")
@click.option("--plot", metavar="FILE", help="Also draw the table, as a .png, .svg or .pdf file.")
@click.option("--mistakes", type=options.COUNT, default=3, metavar="K", help="How many of each kind.  [default: 3]")
@languages.alphabet_option
@options.strings_options(arguments=False, needed=False)
@click.option("--string-column", metavar="COLUMN", help="Of a table: its name, or its number from 1.")
@click.option("--label-column", metavar="COLUMN", help="Of a table: its name, or its number from 1.")
@click.option("--separator", metavar="CHARACTER", help='What parts the columns, such as ";" or "tab".')
@click.option("--header/--no-header", default=None, help="Whether the table starts with the names of its columns.")
@options.verdict_options
@options.arithmetic_options
@options.engine_option
@options.jobs_option
@options.scheduler_option
@options.json_option
def command(
    mentions: list[languages.Mention],
    labels: str | None,
    plot: str | None,
    mistakes: int,
    alphabet: str | None,
    strings: StringSource,
    verdict: options.Verdict | None,
    arithmetic: dict[str, Any],
    engine: str,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
    **columns: Any,
) -> int:
    """Count how often A is right at each length, and list its shortest mistakes.

    A is a transformer spec or a language. It is held against B, which is another, or against labels: those of --labels,
    or of a CSV, TSV or JSON Lines file or a FLaRe folder given as --strings. The exit status is 1 if A errs.
    """
    from fomaj.workbench.languages import language
    from fomaj.workbench.running import Runner
    from fomaj.workbench.scoring import HEADER, Exam, cells_of, summary_of
    from fomaj.workbench.tables import TableOptions

    mentions, strings = _apart(mentions, strings, labels is not None)
    named = languages.load_sides(mentions, verdict)
    sides = [language(given, arithmetic, engine, name) for given, name in named]
    chosen = languages.chosen_letters(alphabet, strings.tokens, named)
    standard = sides[1] if len(sides) > 1 else None
    exam = Exam.of(sides[:1], standard, strings, labels, chosen, TableOptions(**columns), arithmetic)
    with progress("scoring", exam.source.total(exam.letters)) as state:
        [found] = exam.scores(Runner(jobs, scheduler, state.advance, note), mistakes, plot, state.warn, state.say)
    if as_json:
        _emit_rows(found)
    else:
        emit_table(HEADER, cells_of(found))
    (note if as_json else emit)(summary_of(found))
    return int(not found)


def _apart(
    mentions: list[languages.Mention], strings: StringSource, has_labels: bool
) -> tuple[list[languages.Mention], StringSource]:
    """The one or two sides, and the strings. The arguments after the sides are strings, or one data set."""
    from fomaj.workbench.labelled import is_data_set
    from fomaj.workbench.sources import Lines, Typed

    if not mentions:
        raise click.UsageError("give something to score: a file, the name of an example, -e TEXT or --regex R")
    is_given = strings != Typed((), tokens=strings.tokens)
    files = [own for own in mentions if own.kind == languages.FILE]
    if not is_given and len(mentions) > 1 and files and is_data_set(files[-1].text) and _is_data(files[-1].text):
        mentions = [own for own in mentions if own is not files[-1]]
        return _apart(mentions, Lines(files[-1].text, note, tokens=strings.tokens), has_labels)
    room = (2 if is_given or not has_labels else 1) - (len(mentions) - len(files))
    if room < 0 or (is_given and len(files) > room):
        raise click.UsageError("give one thing to score, and either a second one or labels to score it against")
    if typed := files[room:]:
        sides = [own for own in mentions if not any(own is other for other in typed)]
        return sides, Typed(tuple(own.text for own in typed), tokens=strings.tokens)
    if not is_given and not has_labels:
        raise options.no_strings(arguments=False)
    return mentions, strings


def _is_data(name: str) -> bool:
    """A folder may be named like an example or a string, and is a data set only if it looks like one."""
    from fomaj.workbench.datasets import STRINGS_FILE

    return not Path(name).is_dir() or Path(name, STRINGS_FILE).exists()


def _emit_rows(found: Score) -> None:
    """A mistake goes with the length at which it was found."""
    from dataclasses import asdict

    for row in found.rows:
        mistakes = [
            asdict(own) | string_fields(own.string) | string_fields(own.found, "found")
            for own in found.mistakes
            if len(own.found) == row.length
        ]
        emit_json(**{"length": row.length, "total": row.total, "right": row.right} | asdict(row), mistakes=mistakes)
