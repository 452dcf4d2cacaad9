"""One description as a minimal automaton, or as whatever else can count its strings."""

import re

from fomaj.errors import FomajError
from fomaj.logic.alphabets import Alphabet
from fomaj.logic.source import NOWHERE
from fomaj.reasoning.auditing import audit
from fomaj.reasoning.automata.automaton import Automaton
from fomaj.reasoning.automata.building import automaton_of, minimised
from fomaj.reasoning.automata.patterns import letters_of_pattern
from fomaj.reasoning.budget import Budget, OutOfBudget
from fomaj.reasoning.claims import Conjecture
from fomaj.reasoning.descriptions import Description, Domain, Stated, declared_letters, language_of, missing_alphabet
from fomaj.reasoning.dfa import Dfa
from fomaj.reasoning.findings import NoneUpTo, Outside, OutsideFragment
from fomaj.reasoning.language import Language

_SECONDS_FOR_COUNTERS, _MOST_STATES_BY_COUNTERS = 3.0, 3000


class NoAutomaton(FomajError):
    """The formula is outside the fragment that is turned into automata. Its language may still be regular."""

    def __init__(self, outside: Outside) -> None:
        message = f"no automaton is built for this, since {outside.reason}"
        super().__init__(message if outside.span is NOWHERE else str(outside.span.error(message)))
        self.outside = outside


def own_domain(description: Description, tokens: bool = False) -> Domain:
    """Its alphabet, or the letters of a regular expression that matches no others."""
    letters = declared_letters(description)
    if letters is None and isinstance(description, re.Pattern):
        needs = letters_of_pattern(description)
        if needs.has_others or not needs.named or tokens:
            raise missing_alphabet("the regular expression does not name all its letters")
        letters = needs.named
    if letters is None:
        raise missing_alphabet("the formula declares none")
    return Domain(letters, Alphabet.of(letters, tokens).tokens)


def checked_language(description: Description, domain: Domain, budget: Budget, up_to: int | None = None) -> Language:
    """Its language, once it is proved that no declared range fails on any string, or on any of `up_to` letters."""
    if isinstance(description, Stated):
        finding = Conjecture.of([description], False, domain, budget).search_failures(budget, up_to).finding
        if isinstance(finding, NoneUpTo) and finding.stopped:
            raise OutOfBudget(f"it could not be proved that the declared ranges hold: {finding.stopped}")
    return language_of(description, domain, budget)


def minimal_automaton(description: Description, domain: Domain, budget: Budget) -> Automaton:
    """Raises NoAutomaton or OutOfBudget."""
    language = language_of(description, domain, budget)
    if not isinstance(description, Stated):
        return Automaton(domain.letters, next(iter(language.automata.values())))
    try:
        dfa = automaton_of(language, budget)
    except OutsideFragment as error:
        if (found := _by_counter_machine(language, budget)) is None:
            raise NoAutomaton(error.outside) from None
        dfa = minimised(found.moves, found.accepting, budget)
    checked_language(description, domain, budget)
    audit(language, dfa.accepts)
    return Automaton(domain.letters, dfa)


def _by_counter_machine(language: Language, budget: Budget) -> Dfa | None:
    """Counts that stay within bounds, as the depth of shallow brackets does, need only finitely many states."""
    from fomaj.reasoning import counters

    turn = budget.at_most(min(_SECONDS_FOR_COUNTERS, budget.seconds_left / 2))
    try:
        return counters.machine(language, turn).automaton(_MOST_STATES_BY_COUNTERS, turn)
    except (OutsideFragment, OutOfBudget):
        return None
