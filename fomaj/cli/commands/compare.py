"""`fomaj compare`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from fomaj.cli import languages, options
from fomaj.cli.output import emit, emit_json, note, progress, string_fields

if TYPE_CHECKING:
    from fomaj.workbench.sources import StringSource


@click.command("compare")
@languages.language_arguments("A B")
@languages.alphabet_option
@click.option("--explain", is_flag=True, help="Say why each side decides the string as it does.")
@click.option("--definition", metavar="NAME", help="Hold a model's outputs against this, at every position.")
@click.option("--tolerance", metavar="T", help="How far a single output may be from that term.  [default: 0]")
@options.strings_options(arguments=False)
@options.verdict_options
@options.arithmetic_options
@options.engine_option
@options.jobs_option
@options.scheduler_option
@options.json_option
def command(
    mentions: list[languages.Mention],
    alphabet: str | None,
    explain: bool,
    definition: str | None,
    tolerance: str | None,
    strings: StringSource,
    verdict: options.Verdict | None,
    arithmetic: dict[str, Any],
    engine: str,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
) -> int:
    """Find a string on which two languages differ.

    A and B are formulas (.fom), transformer specs (.json, .toml), automata or the names of examples. With --up-to, the
    string is a shortest one. The exit status is 1 if there is such a string. Finding none is no proof that they are
    equal: for that, see `prove`.
    """
    from fomaj.workbench.comparison import Contest
    from fomaj.workbench.running import Runner
    from fomaj.workbench.sources import Lines, Sampled

    if len(mentions) != 2:
        raise click.UsageError(
            f"give two things to compare, not {len(mentions)}: files, examples, -e TEXT or --regex R"
        )
    if explain and definition is not None:
        raise click.UsageError("--explain is about verdicts; `check --show` and `run --show` look at positions")
    named = languages.load_sides(mentions, verdict)
    contest = Contest.of(named, arithmetic, engine, definition, tolerance)
    chosen = languages.chosen_letters(alphabet, strings.tokens, named)
    letters = contest.parties.alphabet(chosen, needed=not isinstance(strings, Lines | Sampled))
    with progress("comparing", strings.total(letters)) as state:
        found = contest.search(strings, letters, Runner(jobs, scheduler, state.advance, note), state.warn)
    sections, extra = [str(found)], dict[str, Any]()
    if definition is not None:
        extra = {"position": found.position, "values": found.values and [*map(_for_json, found.values)]}
    elif found.counterexample is None and not contest.parties.has_model:
        sections[0] += "\nhint: `fomaj prove` asks about strings of every length"
    elif found.counterexample is not None and explain:
        from fomaj.workbench.accounts import account_of

        sides = zip(named, found.names, strict=True)
        accounts = [account_of(given, name, found.counterexample, letters, engine) for (given, _), name in sides]
        sections += [account.text for account in accounts]
        extra["explanations"] = [account.reasons for account in accounts]
    if as_json:
        counterexample = string_fields(found.counterexample, "counterexample")
        emit_json(**counterexample, accepted=found.accepted, names=found.names, compared=found.compared, **extra)
    (note if as_json else emit)("\n\n".join(sections))
    return int(not found)


def _for_json(value: Any) -> object:
    """A truth value, an index or a term as it is, and a model's output as text."""
    from fomaj.transformer.values import show

    return value if value is None or isinstance(value, int) else show(value)
