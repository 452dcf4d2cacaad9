"""`fomaj sample`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from fomaj.cli import languages, options
from fomaj.cli.output import emit, emit_json, note, progress, string_fields, write_utf8
from fomaj.logic.alphabets import Alphabet
from fomaj.workbench.display import counted

if TYPE_CHECKING:
    from fomaj.workbench.datasets import Columns
    from fomaj.workbench.sampling import Sample

_HOW = {
    "automata": "uniform at each length, by an automaton",
    "counters": "uniform at each length, by a counter machine",
    "trials": "uniform at each length, by trying random strings",
    "SAT": "varied but not uniform, by SAT",
    "edits": "a few edits from accepted ones, and not uniform",
}


@click.command("sample")
@click.argument("arguments", metavar="LANGUAGE COUNT", nargs=-1)
@options.text_option
@languages.regex_option
@click.option("--length", type=options.LENGTHS, required=True, metavar="LENGTHS", help="N, or A..B with both ends.")
@click.option("--seed", type=options.COUNT, default=0, metavar="S", help="It fixes the strings.  [default: 0]")
@click.option("--rejected", is_flag=True, help="Draw rejected strings.")
@click.option("--near-misses", is_flag=True, help="Draw rejected strings a few edits from accepted ones.")
@click.option("--mixed", is_flag=True, help="Draw accepted strings and near misses in turn.")
@click.option("-o", "--output", metavar="PATH", help="Write a labelled data set: .csv, .tsv, .jsonl, or a folder.")
@click.option("--layout", metavar="NAME", help="flare, csv, tsv or jsonl.  [default: as PATH ends]")
@click.option("--values", metavar="NAME", multiple=True, help="Also give this definition's value at each position.")
@languages.alphabet_option
@options.tokens_option
@languages.timeout_option("When to give up.")
@options.json_option
def command(
    arguments: tuple[str, ...],
    text: str | None,
    pattern: str | None,
    length: range,
    seed: int,
    output: str | None,
    layout: str | None,
    values: tuple[str, ...],
    alphabet: str | None,
    tokens: bool,
    timeout: float,
    as_json: bool,
    **kinds: bool,
) -> int:
    """Draw strings of a language, or near misses.

    They are exactly uniform at each length where that can be done, and otherwise varied. The engine confirms each one.
    The status is 1 if there are none.
    """
    from fomaj.reasoning.sampling import ACCEPTED
    from fomaj.workbench import datasets
    from fomaj.workbench.sampling import sample
    from fomaj.workbench.subjects import Subject

    count, language = _count(arguments), languages.only_language(arguments[:-1], text, pattern)
    which, *more = [kind.replace("_", "-") for kind, is_given in kinds.items() if is_given] or [ACCEPTED]
    if more:
        raise click.UsageError("give at most one of --rejected, --near-misses and --mixed")
    if output is not None:
        datasets.layout_of(output, layout)
    elif layout or (values and not as_json):
        raise click.UsageError("--layout needs -o PATH" if layout else "--values needs -o PATH or --json")
    for name in values:
        datasets.definition_at_positions(language.given, name)
    letters = languages.chosen_letters(alphabet, tokens, [language])
    with progress("sampling") as state:
        drawn = sample(
            Subject.of(*language),
            count,
            length,
            seed,
            which=which,
            alphabet=letters,
            tokens=tokens,
            timeout=timeout,
            report=state.say,
        )
    if count and not drawn:
        span = f"{length[0]}" if len(length) == 1 else f"{length[0]} to {length[-1]}"
        kind = {"near-misses": "near miss", "mixed": "accepted string or near miss"}.get(which, f"{which} string")
        note(f"there is no {kind} of {span} letter{'s' * (span != '1')}")
        return 1
    if output is not None:
        drawn.save(output, layout=layout, values=values)
    if as_json:
        _print_records(drawn, datasets.values_at_positions(language.given, values, drawn))
    elif output is None:
        _print_lines(drawn, tokens)
    for (is_accepted, method), times in Counter(zip(drawn.accepted, drawn.methods, strict=True)).items():
        note(f"{counted(times, 'accepted string' if is_accepted else 'rejected string')}: {_HOW[method]}")
    return 0


def _count(arguments: tuple[str, ...]) -> int:
    last = "".join(arguments[-1:])
    if not (last.isascii() and last.isdigit() and len(last) < 20):
        raise click.UsageError(f"give one language, and then a count. COUNT is a whole number, 0 or more, not {last!r}")
    return int(last)


def _print_records(drawn: Sample, values: Columns) -> None:
    columns: dict[str, Sequence[object]] = {
        "accepted": drawn.accepted,
        "uniform": drawn.uniform,
        "method": drawn.methods,
        **values,
    }
    for at, string in enumerate(drawn):
        emit_json(**string_fields(string), **{name: column[at] for name, column in columns.items()})


def _print_lines(drawn: Sample, tokens: bool) -> None:
    from fomaj.workbench.lines import line_writer

    write_utf8()
    if drawn:
        emit("\n".join(map(line_writer(Alphabet.of(drawn.alphabet, tokens)), drawn)))
