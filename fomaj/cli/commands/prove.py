"""`fomaj prove`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from fomaj.cli import languages, options
from fomaj.cli.files import Loaded
from fomaj.cli.output import emit, emit_json, note, progress, string_fields

if TYPE_CHECKING:
    from fomaj.workbench.subjects import Subject

_STATUS = {"proved": 0, "refuted": 1, "unknown": 3}


@click.command("prove", cls=languages.InOrder)
@languages.language_arguments("A [B]")
@click.option("--implies", is_flag=True, help="Claim only that B accepts whatever A does.")
@click.option("--up-to", type=options.COUNT, metavar="N", help="Claim it only of strings of at most N letters.")
@click.option("--definition", "definitions", metavar="NAME", multiple=True, help="Compare this, and not the sentence.")
@click.option("--free", metavar="X,Y", help="The free variables of the formulas after -e.")
@click.option("--explain", is_flag=True, help="Say why each side decides the counterexample as it does.")
@languages.alphabet_option
@options.tokens_option
@languages.timeout_option()
@options.json_option
def command(
    mentions: list[languages.Mention],
    implies: bool,
    up_to: int | None,
    definitions: tuple[str, ...],
    free: str | None,
    explain: bool,
    alphabet: str | None,
    tokens: bool,
    timeout: float,
    as_json: bool,
) -> int:
    """Prove that two languages agree, or find where they do not.

    A and B are formulas, C-RASP programs, automata, or the names of examples. With A alone, the claim is that it
    accepts every string. The exit status is 0 for a proof, 1 for a counterexample, which is a shortest one, and 3 if
    the answer is unknown.
    """
    from fomaj.reasoning.budget import Budget
    from fomaj.workbench.accounts import account_of
    from fomaj.workbench.proofs import decide, valid_length
    from fomaj.workbench.subjects import shared_domain

    if not 1 <= len(mentions) <= 2:
        raise click.UsageError(f"give one language or two, not {len(mentions)}: files, examples, -e TEXT or --regex R")
    loaded, subjects = _subjects(mentions, definitions, free)
    domain = shared_domain(subjects, languages.chosen_letters(alphabet, tokens, loaded), tokens, valid_length(up_to))
    with progress("proving") as state:
        proof = decide(subjects, implies, up_to, domain, Budget.of(timeout, state.say))
        accounts = [
            account_of(None if side.definition else side.given, side.name, string, domain.letters, "native")
            for side in subjects
            if explain and (string := proof.counterexample) is not None
        ]
    text = "\n\n".join([str(proof), *[account.text for account in accounts]])
    if as_json:
        fields: dict[str, Any] = {"verdict": proof.verdict, **string_fields(proof.counterexample, "counterexample")}
        fields |= {name: getattr(proof, name) for name in ("method", "up_to", "names", "values", "arguments", "notes")}
        emit_json(**fields, **({"explanations": [account.reasons for account in accounts]} if accounts else {}))
    (note if as_json else emit)(text)
    return _STATUS[proof.verdict]


def _subjects(
    mentions: list[languages.Mention], definitions: tuple[str, ...], free: str | None
) -> tuple[list[Loaded], list[Subject]]:
    from fomaj.workbench.proofs import sides
    from fomaj.workbench.subjects import Subject

    if free is None:
        loaded = list(map(languages.load_language, mentions))
        return loaded, sides([Subject.of(*one) for one in loaded], definitions)
    if definitions or any(mention.kind != languages.TEXT for mention in mentions):
        raise click.UsageError("--free goes with formulas after -e, and --definition with the definitions of a file")
    loaded = [languages.with_free_variables(mention.text, free) for mention in mentions]
    return loaded, [replace(Subject.of(*one).at("claim"), name=one.name) for one in loaded]
