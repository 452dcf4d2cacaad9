"""`fomaj info`."""

from __future__ import annotations

import textwrap
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from fomaj.cli import languages, options
from fomaj.cli.files import Loaded
from fomaj.cli.output import emit, emit_json, line_width, progress
from fomaj.logic.quoting import visible

if TYPE_CHECKING:
    from fomaj._figures import Figures
    from fomaj.formula import Formula
    from fomaj.workbench.regularity import Regularity

_ANSWERS = {True: "yes", False: "no", None: "unknown"}


@click.command("info")
@languages.language_argument
@click.option("--within", metavar="FRAGMENT", help="Say only whether the formula is written in this fragment.")
@click.option(
    "--depth", type=click.IntRange(min=0), metavar="K", help="Allow only so many nested quantifiers or counts."
)
@click.option("--variables", type=click.IntRange(min=0), metavar="K", help="Allow only so many variables.")
@languages.alphabet_option
@options.tokens_option
@languages.timeout_option("When to give up on the automaton and its monoid.", default=10)
@options.json_option
def command(
    language: Loaded,
    within: str | None,
    depth: int | None,
    variables: int | None,
    alphabet: str | None,
    tokens: bool,
    timeout: float,
    as_json: bool,
) -> int:
    """Show a formula's fragments, size, depths and cost, and what is known of a regular language.

    The first rows are about the formula as it is written. The next are about the sentence in the strict core, for
    strings of two letters or more. For a large sentence they are upper bounds, found without expanding it.
    """
    from fomaj.formula import Formula
    from fomaj.reasoning.budget import Budget
    from fomaj.workbench.regularity import regularity
    from fomaj.workbench.subjects import Subject

    if (within, depth, variables) != (None, None, None):
        if not isinstance(language.given, Formula):
            raise click.UsageError("--within, --depth and --variables judge how a formula is written, so they need one")
        return _judge(language.given, within or "FO[M,BIT]", depth, variables, as_json)
    fields: dict[str, Any] = {"fragments": [], "counting_depth": None}  # only a formula is written in a fragment
    rows: dict[str, str] = {}
    with progress("measuring") as state:
        if isinstance(language.given, Formula):
            info = language.given.info()
            fields, rows = asdict(info), _rows_of_formula(info)
        letters = languages.chosen_letters(alphabet, tokens, [language])
        regular = regularity(Subject.of(*language), letters, tokens, Budget.of(timeout, state.say))
    if as_json:
        known = asdict(regular) if regular.states is not None else {}
        emit_json(**fields, **known | {"obstacle": regular.obstacle or None})
    else:
        lines = [f"{label:18}{visible(value)}" for label, value in (rows | _rows_of_automaton(regular)).items()]
        emit("\n".join(lines + textwrap.wrap(regular.consequence, line_width())))
    return 3 if regular.obstacle and not isinstance(language.given, Formula) else 0


def _judge(formula: Formula, fragment: str, depth: int | None, variables: int | None, as_json: bool) -> int:
    with progress("judging"):
        found = formula.within(fragment, depth=depth, variables=variables)
        figures = asdict(formula.info()) if as_json else {}
    if as_json:
        emit_json(**figures, **asdict(found))
    else:
        emit(str(found))
    return int(not found)


def _rows_of_formula(info: Figures) -> dict[str, str]:
    from fomaj.export.core.measures import rounded_up

    at_most, yes = ("", "yes") if info.exact else ("at most ", "perhaps")
    return {
        "written in": "  ".join(info.fragments),
        "quantifier rank": rounded_up(info.quantifier_rank),
        "variables": rounded_up(info.variables_as_written),
        **({} if info.counting_depth is None else {"counting depth": rounded_up(info.counting_depth)}),
        "size as written": rounded_up(info.size),
        "size in the core": at_most + rounded_up(info.core_size),
        "quantifier depth": at_most + rounded_up(info.quantifier_depth),
        "majority depth": at_most + rounded_up(info.majority_depth),
        "free variables": at_most + rounded_up(info.variables),
        "core uses M": yes if info.uses_majority else "no",
        "core uses BIT": yes if info.uses_bit else "no",
        "engine's steps": info.cost,
    }


def _rows_of_automaton(regular: Regularity) -> dict[str, str]:
    if regular.states is None:
        return {"regular": f"unknown: {regular.obstacle}"}
    rows = {"regular": "yes", "states": f"{regular.states:,}", "star-free": _ANSWERS[regular.star_free]}
    rows["solvable"] = _ANSWERS[regular.solvable] + (regular.obstacle and f": {regular.obstacle}")
    return rows | ({"series of counts": regular.generating_function} if regular.generating_function else {})
