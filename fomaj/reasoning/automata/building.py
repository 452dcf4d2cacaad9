"""The minimal automaton of a language, and a shortest string of it.

An automaton may need exponentially more states to read the string from one end than from the other. So both ways are
tried in turn, with more and more room.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from fomaj.errors import LimitError
from fomaj.logic import kernel as k
from fomaj.logic.limits import room_to_recurse
from fomaj.logic.symbolic import Scope
from fomaj.reasoning.automata.exploring import Moves, explore
from fomaj.reasoning.automata.marked import Marked, of_table, reversal
from fomaj.reasoning.automata.minimising import numbered
from fomaj.reasoning.automata.tallies import Tally
from fomaj.reasoning.automata.translation import Translator
from fomaj.reasoning.budget import Budget, OutOfBudget
from fomaj.reasoning.dfa import Dfa
from fomaj.reasoning.findings import Finding, NoneUpTo, NoWitness, OutsideFragment, Witness, Word
from fomaj.reasoning.language import Language

Result = TypeVar("Result")

_FIRST_ROOM = 1 << 20  # in bytes, for one step of the construction
_GROWTH = 8
_FREE = 1 << 31  # the track of a free variable


def automaton_of(language: Language, budget: Budget) -> Dfa:
    """The minimal one, numbered as a breadth-first search meets the states. Raises OutsideFragment or OutOfBudget."""

    def forwards(automaton: Marked, is_mirrored: bool, room: Budget) -> Dfa:
        return _spelled_out(reversal(automaton, room) if is_mirrored else automaton, len(language.alphabet), budget)

    return _from_either_end(language, budget, forwards)


def marked_automaton(alphabet: Sequence[str], formula: k.Expr, position: k.Var, budget: Budget) -> Dfa:
    """That of a formula with one free variable. It reads `letter + len(alphabet)` for the letter at that position."""
    shape = (len(alphabet), 2)

    def forwards(automaton: Marked, is_mirrored: bool, room: Budget) -> Dfa:
        columns = np.broadcast_to(automaton.columns_on([_FREE]), shape).T.ravel()
        plain = replace(automaton, tracks=(), columns=columns)
        return _spelled_out(reversal(plain, room) if is_mirrored else plain, len(columns), budget)

    return _from_either_end(Language(tuple(alphabet), formula), budget, forwards, {position: Tally.at(_FREE)})


def search(language: Language, budget: Budget) -> Finding:
    def shortest(automaton: Marked, is_mirrored: bool, room: Budget) -> Finding:
        word = _shortest(automaton)
        return NoWitness() if word is None else Witness(word[::-1] if is_mirrored else word)

    try:
        return _from_either_end(language, budget, shortest)
    except OutsideFragment as error:
        return error.outside
    except LimitError as error:
        return NoneUpTo(-1, str(error))


@room_to_recurse()
def _from_either_end(
    language: Language, budget: Budget, finish: Callable[[Marked, bool, Budget], Result], free: Scope | None = None
) -> Result:
    ways = [True, False] if _looks_ahead(language.sentence) else [False, True]
    translators = [Translator(language, is_mirrored, budget) for is_mirrored in ways]
    memory = _FIRST_ROOM
    while True:
        room = replace(budget, memory=min(memory, budget.memory))
        for translator in translators:
            translator.reckoner.budget, is_mirrored = room, translator.reckoner.is_mirrored
            try:
                return finish(translator.formula(free or {}), is_mirrored, room)
            except OutOfBudget:
                budget.check()
        budget.check(room.memory + 1)
        memory *= _GROWTH
        budget.report(f"automata of up to {min(memory, budget.memory) >> 20:,} MB")


def _looks_ahead(sentence: k.Expr) -> bool:
    """Whether more ranges run from a variable to the end than from the start to a variable."""
    callees = k.reachable(*[node.definition for node in k.walk(sentence) if isinstance(node, k.Call)])
    nodes = (node for body in (sentence, *[callee.body for callee in callees]) for node in k.walk(body))
    return sum(bool(node.start.free) - bool(node.end.free) for node in nodes if isinstance(node, k.Aggregate)) > 0


def minimised(moves: Moves, accepting: ArrayLike, budget: Budget, start: int = 0) -> Dfa:
    """From a table with a column for each letter. Its states need not be reachable, or different."""
    return _spelled_out(of_table(moves, accepting, budget, start), moves.shape[1], budget)


def _spelled_out(automaton: Marked, letters: int, budget: Budget) -> Dfa:
    """With a column for each letter."""
    columns, firsts = numbered(np.broadcast_to(automaton.columns, letters).tolist())
    states, moves = explore(0, automaton.moves[:, automaton.columns[firsts]].tolist().__getitem__, budget)
    budget.check(4 * len(states) * letters)
    return Dfa(np.ascontiguousarray(moves[:, columns]), np.array(automaton.outputs, dtype=bool)[states])


def _shortest(automaton: Marked) -> Word | None:
    letters = numbered(automaton.columns.tolist())[1]
    rows = automaton.moves[:, automaton.columns[letters]]
    arrivals: dict[int, tuple[int, int]] = {0: (0, 0)}
    met = [0]
    for state in met:
        if automaton.outputs[state]:
            word = []
            while state:
                state, letter = arrivals[state]
                word.append(letter)
            return tuple(word[::-1])
        for letter, target in zip(letters.tolist(), rows[state].tolist(), strict=True):
            if target not in arrivals:
                arrivals[target] = state, letter
                met.append(target)
    return None
