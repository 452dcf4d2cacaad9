"""What a counter machine remembers between one position and the next.

A register that looks back has a known first value, and each later one follows from the one before. A register that
looks ahead is the mirror image: its last value is known, and each earlier one follows from the one after. A machine
that reads from the left must guess those, and of all the guesses on a string exactly one run survives.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fomaj.reasoning.automata.exploring import explore
from fomaj.reasoning.budget import Budget
from fomaj.reasoning.counters.increments import Increment
from fomaj.reasoning.dfa import Dfa

# An integer or a truth value: an array with an entry for each of many states, or an expression of z3.
Cell: TypeAlias = Any


class CellAlgebra(Protocol):
    """What both kinds of cell do besides `+`, `*`, `%`, `>=`, `==`, `&`, `|` and `~`."""

    def number(self, value: int) -> Cell: ...

    def truth(self, value: bool) -> Cell: ...

    def where(self, condition: Cell, then: Cell, otherwise: Cell) -> Cell: ...

    def entry(self, table: NDArray[Any], *indices: Cell) -> Cell: ...


@dataclass(frozen=True)
class CountRegister:
    """A sum of counts over the positions before this one, or over this one and those after it."""

    increment: Increment
    looks_ahead: bool
    cap: int | None = None  # it never falls, and all that matters above this value is that it is there
    modulus: int | None = None

    @property
    def size(self) -> int | None:
        """Its values are those below this, or else any integers."""
        return self.modulus if self.cap is None else self.cap + 1

    def added(self, value: Cell, gain: Cell, cells: CellAlgebra) -> Cell:
        total = value + gain
        if self.cap == 1:  # the same, in words that z3 sees to be about truth values
            return cells.where((value >= 1) | (gain >= 1), 1, 0)
        if self.cap is not None:
            return cells.where(total >= self.cap, self.cap, total)
        return total % self.modulus if self.modulus else total


@dataclass(frozen=True, eq=False)
class StateRegister:
    """The state of an automaton that starts in state 0. If it looks ahead, it reads from the right."""

    moves: NDArray[np.int32]  # its last column is for off the string, where nothing moves
    looks_ahead: bool

    @staticmethod
    def of(moves: NDArray[np.int32], looks_ahead: bool) -> StateRegister:
        return StateRegister(np.column_stack([moves, np.arange(len(moves), dtype=np.int32)]), looks_ahead)

    @property
    def size(self) -> int:
        return len(self.moves)


Register: TypeAlias = CountRegister | StateRegister


def from_the_right(automaton: Dfa, letters: int, budget: Budget) -> tuple[StateRegister, NDArray[np.bool_]]:
    """An automaton that reads a suffix backwards, and whether `automaton` accepts it from each of its own states.

    If `automaton` reads marks, the verdicts are those with the mark on the first letter of the suffix.
    """
    marked = automaton.moves.shape[1] - letters  # the first column for a letter with the mark, if there are any

    def before(state: bytes) -> list[bytes]:
        """A state is the verdicts with no mark, and then those with one."""
        plain = np.frombuffer(state, np.bool_, len(automaton))
        return [plain[automaton.moves[:, [letter, marked + letter]].T].tobytes() for letter in range(letters)]

    states, moves = explore(automaton.accepting.tobytes() * 2, before, budget)
    verdicts = np.array([np.frombuffer(state, np.bool_, offset=len(automaton)) for state in states])
    return StateRegister.of(moves, looks_ahead=True), verdicts.T
