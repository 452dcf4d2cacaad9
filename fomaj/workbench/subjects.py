"""What a question about all strings is asked of: a formula, one of its definitions, a pattern or an automaton."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from fomaj.errors import FomajError
from fomaj.formula import Formula, checker_of, program_of
from fomaj.logic import kernel as k
from fomaj.logic.alphabets import Alphabet
from fomaj.logic.patterns import regex, warn_of_notation
from fomaj.logic.quoting import text_of
from fomaj.reasoning.automata.automaton import Automaton
from fomaj.reasoning.automata.matching import matches
from fomaj.reasoning.automata.patterns import letters_of_pattern
from fomaj.reasoning.budget import SECONDS, Budget
from fomaj.reasoning.descriptions import Description, Domain, Stated, declared_letters, open_domain
from fomaj.reasoning.findings import Word
from fomaj.reasoning.regular import minimal_automaton, own_domain
from fomaj.workbench.blocks import String
from fomaj.workbench.languages import Decider, common_letters, language, name_of


@dataclass(frozen=True, eq=False)
class Subject:
    """`Subject.of` makes one from what a caller gives."""

    given: Formula | re.Pattern[str] | Automaton
    name: str
    definition: k.Definition | None = None  # of a formula, in place of its sentence

    @staticmethod
    def of(given: object, name: str | None = None) -> Subject:
        match given:
            case Formula():
                return Subject(given, name or name_of(given))
            case re.Pattern(pattern=str(text)):
                return Subject(regex(text, given.flags), f"the regex {text}")
            case Automaton():
                return Subject(given, name or given.name)
        raise FomajError(
            f"a {type(given).__name__} is no language that can be reasoned about\n"
            "hint: give a Formula from fomaj.load or fomaj.parse, a pattern of text from re.compile, or an Automaton"
        )

    def at(self, definition: str) -> Subject:
        """One of its definitions."""
        if not isinstance(self.given, Formula):
            raise FomajError(f"{self.name} is no formula, so it has no definition `{definition}`")
        found = program_of(self.given).definition(definition)
        parameters = f"({', '.join(var.name for var in found.parameters)})" * bool(found.parameters)
        return Subject(self.given, f"{definition}{parameters} of {self.name}", found)

    @cached_property
    def description(self) -> Description:
        if not isinstance(self.given, Formula):
            return self.given
        program = program_of(self.given)
        return Stated(program, self.definition or program.sentence())

    def decider(self, engine: str = "native") -> Decider:
        return language(self.given, {}, engine, self.name)

    def value_on(self, string: String, arguments: Sequence[k.Value] = ()) -> k.Value:
        """By the engine, by matching the pattern, or by running the automaton: never by a method of reasoning."""
        if isinstance(self.given, Formula):
            checker = checker_of(self.given)
            return checker.evaluate(self.definition or checker.program.sentence(), arguments, tuple(string))
        if isinstance(self.given, Automaton):
            return self.given.accepts(tuple(string))
        return matches(self.given, text_of(string))

    def domain(self, alphabet: Sequence[str] | None = None, tokens: bool = False) -> Domain:
        """The strings over the chosen alphabet, or else over its own. Having none is an error."""
        return _watched([self], _declared_domain([self], alphabet, tokens) or own_domain(self.description, tokens))


def shared_domain(
    subjects: Sequence[Subject], alphabet: Sequence[str] | None, tokens: bool = False, up_to: int | None = None
) -> Domain:
    """The strings over the alphabet that the subjects share. If there is none, over any letters."""
    descriptions = [subject.description for subject in subjects]
    return _watched(subjects, _declared_domain(subjects, alphabet, tokens) or open_domain(descriptions, tokens, up_to))


def _declared_domain(subjects: Sequence[Subject], alphabet: Sequence[str] | None, tokens: bool) -> Domain | None:
    declared = [(subject.name, own) for subject in subjects if (own := declared_letters(subject.description))]
    if (letters := common_letters(declared, alphabet)) is None:
        return None
    return Domain(letters, Alphabet.of(letters, tokens).tokens)


def _watched(subjects: Sequence[Subject], domain: Domain) -> Domain:
    for subject in subjects:
        if isinstance(subject.given, re.Pattern):
            is_given = not domain.is_open and set(domain.letters) != set(letters_of_pattern(subject.given).named)
            warn_of_notation(subject.given, Alphabet.of(domain.letters if is_given else None, domain.tokens))
    return domain


def spelled(word: Word, domain: Domain) -> String:
    letters = tuple([domain.letters[letter] for letter in word])
    return letters if domain.tokens else "".join(letters)


def automaton(
    described: object, *, alphabet: Sequence[str] | None = None, timeout: float | None = SECONDS
) -> Automaton:
    """The minimal automaton of a Formula in the regular fragment, of a compiled pattern, or of another Automaton.

    A formula outside that fragment is an error that points at the subformula. Past the timeout, in seconds, or the
    limit on memory, the error is a LimitError.
    """
    subject, budget = Subject.of(described), Budget.of(timeout)
    return minimal_automaton(subject.description, subject.domain(alphabet), budget)
