"""The ways to describe a language, behind one interface: a formula, a transformer, a pattern, and others."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fomaj._wording import option
from fomaj.errors import FomajError
from fomaj.formula import Formula, checker_of, program_of
from fomaj.logic.alphabets import Alphabet, letters_of
from fomaj.logic.patterns import regex
from fomaj.logic.quoting import listing, named
from fomaj.workbench.blocks import Block, String, Verdicts

if TYPE_CHECKING:
    from fomaj.engine.cost import Cost
    from fomaj.reasoning.automata.automaton import Automaton
    from fomaj.transformer.model import Transformer


@dataclass(frozen=True)
class Decided:
    verdicts: Verdicts
    caveats: dict[int, str] = field(default_factory=dict)  # by place: why a verdict says less than it seems to


class Party:
    """One side of a comparison."""

    name: str
    language: object = None  # what a sample can be drawn from
    alphabet: tuple[str, ...] | None = None
    mentioned: tuple[str, ...] = ()  # the letters that a formula names
    least_seconds = 3e-7  # what even the shortest string takes, to an order of magnitude

    @property
    def owner(self) -> str:
        """Its name where only its alphabet matters."""
        return self.name


class Decider(Party, ABC):
    @abstractmethod
    def decide(self, block: Block, jobs: int | None) -> Decided: ...


class OfFormula(Decider):
    least_seconds = 5e-9

    def __init__(self, formula: Formula, engine: str = "native", name: str | None = None) -> None:
        program_of(require_formula(formula)).sentence()
        self.formula, self.engine, self.alphabet = formula, engine, formula.alphabet
        self.mentioned = program_of(formula).letters
        self.name, self.language = name or name_of(formula), formula

    def decide(self, block: Block, jobs: int | None) -> Decided:
        return Decided(block.verdicts(checker_of(self.formula), self.engine, jobs))

    @cached_property
    def cost(self) -> Cost | None:
        """The engine's estimate of its work, where that can be trusted."""
        from fomaj.engine.cost import cost, is_predictable

        sentence = program_of(self.formula).sentence()
        return cost(sentence) if is_predictable(sentence) and not checker_of(self.formula).truth_tables else None

    def __reduce__(self) -> tuple[Any, ...]:
        """A formula goes to another machine as the files that it was loaded from."""
        from fomaj.workbench.bundling import pack

        return _unpacked, (pack(self.formula), self.engine, self.name)


def name_of(formula: Formula) -> str:
    source = program_of(formula).main.source.name
    return "the formula" if source.startswith("<") else source


def _unpacked(files: dict[str, bytes], engine: str, name: str) -> OfFormula:
    from fomaj.workbench.bundling import unpack

    return OfFormula(unpack(files), engine, name)


class OfTransformer(Decider):
    least_seconds = 1e-4

    def __init__(self, model: Transformer, arithmetic: dict[str, Any], name: str | None = None) -> None:
        from fomaj.transformer.arithmetic import choose
        from fomaj.transformer.model import spec_of
        from fomaj.workbench.routes import Routes

        self.model, self.alphabet = model, model.alphabet
        self.routes = Routes(model, choose(spec_of(model), **arithmetic))
        self._owner = name or model.name or "the transformer"
        self.name = f"{self._owner} ({self.routes.arithmetic})"

    @property
    def owner(self) -> str:
        return self._owner

    def decide(self, block: Block, jobs: int | None) -> Decided:
        accepted, rejected = self.routes.in_one_batch(block, jobs) or np.zeros((2, block.count), bool)
        decided, is_open = Decided(accepted), ~(accepted | rejected)
        strings = (string for some in block.selected(is_open) for string in some)
        for place, string in zip(np.flatnonzero(is_open).tolist(), strings, strict=True):
            decided.verdicts[place], caveat = self.routes.verdict(string, jobs)
            if caveat:
                decided.caveats[place] = caveat
        return decided


class OfPredicate(Decider):
    def __init__(self, predicate: Callable[[String], object], name: str | None = None) -> None:
        own = getattr(predicate, "__name__", "")
        self.predicate, self.name = predicate, name or (own if own.isidentifier() else "the predicate")

    def decide(self, block: Block, jobs: int | None) -> Decided:
        return Decided(np.fromiter(map(bool, map(self.predicate, block.each())), bool, block.count))


class OfPattern(Decider):
    """It must match the whole string, whose tokens have a space between them."""

    def __init__(self, pattern: re.Pattern[str], name: str | None = None) -> None:
        from fomaj.workbench.matching import PatternMatcher

        if not isinstance(pattern.pattern, str):
            raise FomajError("the regular expression must be compiled from a str, not from bytes")
        self.pattern, self.name = regex(pattern.pattern, pattern.flags), name or f"the regex {pattern.pattern}"
        self.language, self.matcher = self.pattern, PatternMatcher(self.pattern)

    def decide(self, block: Block, jobs: int | None) -> Decided:
        return Decided(self.matcher.verdicts(block))


class OfAutomaton(Decider):
    least_seconds = 1e-7

    def __init__(self, automaton: Automaton, name: str | None = None) -> None:
        self.automaton, self.alphabet, self.name = automaton, automaton.alphabet, name or automaton.name
        self.language = automaton

    def decide(self, block: Block, jobs: int | None) -> Decided:
        from fomaj.reasoning.automata.automaton import dfa_of
        from fomaj.workbench.matching import verdicts_by

        dfa, written = dfa_of(self.automaton), block.written()
        columns = np.array(Alphabet.of(self.alphabet).numbers(block.letters), np.intp)
        return Decided(verdicts_by(dfa, columns[written.codes], written.starts))


def common_letters(
    declared: Sequence[tuple[str, tuple[str, ...]]], chosen: Sequence[str] | None
) -> tuple[str, ...] | None:
    """The letters to compare on, from the alphabets that are declared, each with its owner.

    All the owners must know each letter, since a side says nothing about a foreign one.
    """
    if chosen is not None:
        letters = letters_of(chosen)
        for name, own in declared:
            if foreign := sorted(set(letters) - set(own)):
                raise FomajError(f"the letter {named(foreign[0])} is not in the alphabet of {name}: {listing(own)}")
        return letters
    if len({frozenset(own) for _, own in declared}) > 1:
        described = ", and ".join(f"{name} has {listing(own)}" for name, own in declared)
        hint = f"{option('alphabet')} chooses letters that both have"
        raise FomajError(f"the alphabets differ: {described}\nhint: {hint}")
    return declared[0][1] if declared else None


def language(described: object, arithmetic: dict[str, Any], engine: str, name: str | None = None) -> Decider:
    if isinstance(described, Formula):
        return OfFormula(described, engine, name)
    if isinstance(described, re.Pattern):
        return OfPattern(described, name)
    if callable(described):
        return OfPredicate(described, name)
    from fomaj.reasoning.automata.automaton import Automaton

    if isinstance(described, Automaton):
        return OfAutomaton(described, name)
    from fomaj.transformer.model import Transformer

    if isinstance(described, Transformer):
        return OfTransformer(described, arithmetic, name)
    raise FomajError(
        f"a {type(described).__name__} describes no language\n"
        "hint: give a Formula, a Transformer, an Automaton, a pattern from re.compile, or a function of a string"
    )


def require_formula(formula: object) -> Formula:
    if not isinstance(formula, Formula):
        raise FomajError(f"a {type(formula).__name__} is no Formula\nhint: fomaj.load and fomaj.parse make one")
    return formula
