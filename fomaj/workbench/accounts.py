"""Why each side of a comparison decides a string as it does."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from textwrap import indent
from typing import Any

from fomaj.errors import FomajError
from fomaj.formula import Formula
from fomaj.logic.quoting import quoted, visible
from fomaj.reasoning.automata.automaton import Automaton, dfa_of
from fomaj.reasoning.budget import Budget
from fomaj.reasoning.descriptions import Domain
from fomaj.reasoning.regular import minimal_automaton
from fomaj.workbench.blocks import String
from fomaj.workbench.explanation import explain

_SECONDS_FOR_AN_AUTOMATON = 2.0


@dataclass(frozen=True)
class SideAccount:
    text: str
    reasons: list[dict[str, Any]] | None = None  # of a formula, as `check` gives them in JSON


def account_of(side: object, name: str, string: String, letters: Sequence[str] | None, engine: str) -> SideAccount:
    if isinstance(side, Formula):
        why = explain(side, string, engine=engine)
        return SideAccount(_under(name, why.accepted, str(why)), [asdict(reason) for reason in why.reasons])
    if isinstance(side, re.Pattern | Automaton):
        domain = Domain(tuple(letters or dict.fromkeys(string) or "a"), not isinstance(string, str))
        try:
            return _of_run(minimal_automaton(side, domain, Budget.of(_SECONDS_FOR_AN_AUTOMATON)), name, string)
        except FomajError:
            pass
    return SideAccount(visible(f"{name} gives no reasons"))


def _of_run(automaton: Automaton, name: str, string: String) -> SideAccount:
    dfa, state = dfa_of(automaton), 0
    for read in range(len(string) + 1):
        accepted = bool(dfa.accepting[state])
        if (dfa.moves[state] == state).all():
            which = f"string that starts with {quoted(string[:read])}" if read else "string"
            return SideAccount(_under(name, accepted, f"it accepts {'every' if accepted else 'no'} {which}"))
        if read < len(string):
            state = dfa.moves[state, automaton.alphabet.index(string[read])]
    reason = "the whole string matches" if accepted else "the string is only the start of one that it accepts"
    return SideAccount(_under(name, accepted, reason))


def _under(name: str, accepted: bool, reasons: str) -> str:
    return visible(f"why {name} {'accepts' if accepted else 'rejects'} it:") + "\n" + indent(reasons, "  ")
