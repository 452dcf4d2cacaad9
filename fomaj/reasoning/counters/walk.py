"""Runs a counter machine on all strings at once, a length at a time. Strings that lead to one state go on together."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from math import prod
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fomaj.logic.limits import room_to_recurse
from fomaj.reasoning.automata.exploring import explore
from fomaj.reasoning.budget import Budget, OutOfBudget
from fomaj.reasoning.counters.increments import Increment
from fomaj.reasoning.counters.nodes import Residue
from fomaj.reasoning.counters.prospects import Prospects
from fomaj.reasoning.counters.registers import Cell, CountRegister
from fomaj.reasoning.counters.stepping import Stepper
from fomaj.reasoning.dfa import Dfa
from fomaj.reasoning.findings import NoneUpTo, NoWitness, OutsideFragment, Witness, Word
from fomaj.reasoning.paths import Level

States: TypeAlias = NDArray[np.int64]  # a row for each cell, and a column for each state
Places: TypeAlias = NDArray[np.intp]

MAX_CELLS = 30_000_000

_LONGEST = 1 << 24  # up to this length, no cell or sum of cells passes 62 bits
_BATCH = 1 << 15  # the states that take a step together, between two looks at the budget
_FIRST_HORIZON = 8
_DEEPEST_AUTOMATON = 200


class _Arrays:
    number, truth, where = staticmethod(np.int64), staticmethod(np.bool_), staticmethod(np.where)

    def entry(self, table: NDArray[Any], *indices: Cell) -> Cell:
        return table[indices]


ARRAYS: Any = _Arrays()


@dataclass(frozen=True)
class _Arrows:
    """From the states of one level to the distinct `states` of the next. The sources are in rising order."""

    sources: Places
    letters: Places
    targets: Places
    states: States


class CounterMachine:
    def __init__(self, stepper: Stepper) -> None:
        _require_machine_words(stepper)
        self.stepper, self._prospects = stepper, Prospects(stepper)

    @property
    def dimensions(self) -> int:
        """How many of its registers are unbounded, and differ between strings of one length."""
        unbounded = [r for r in self.stepper.registers if isinstance(r, CountRegister) and r.size is None]
        return sum(len(set(register.increment.extent(self.stepper.blank))) > 1 for register in unbounded)

    @room_to_recurse()
    def accepts(self, word: Word, budget: Budget) -> bool:
        states = self._starts(len(word), len(word), budget)
        for letter in word:
            states = self._successors(states, np.full(states.shape[1], letter), budget)[1]
        return bool(self._accepting(states, budget).any())

    def counts(self, up_to: int, budget: Budget) -> Iterator[int]:
        ways = None
        for length, level in enumerate(self.levels(0, up_to, budget)):
            budget.check(len(level.sources) * (64 + length * self.stepper.blank.bit_length() // 4))
            ways = level.ways(ways)
            yield sum(ways[level.accepting])

    def levels(self, shortest: int, longest: int, budget: Budget) -> Iterator[Level]:
        """The paths of the accepted strings of these lengths. Nothing accepts before the shortest."""

        def accepting(states: States, read: int) -> NDArray[np.bool_]:
            return self._accepting(states, budget) if read >= shortest else np.zeros(states.shape[1], dtype=bool)

        states = self._starts(shortest, longest, budget)
        yield Level.first(accepting(states, 0))
        for read in range(1, longest + 1):
            arrows = self._arrows(states, read, shortest, longest, budget)
            states = arrows.states
            yield Level(accepting(states, read), arrows.sources, arrows.letters, arrows.targets)

    def automaton(self, most: int, budget: Budget) -> Dfa | None:
        """If the machine guesses no total, and reaches at most so many states. It need not be minimal."""
        if self._prospects.guesses_totals:
            return None
        states = self._starts(0, None, budget)
        numbers = {name: number for number, name in enumerate(_names(states))}
        starts, accepting, arrows = frozenset(numbers.values()), list[bool](), dict[tuple[int, int], list[int]]()
        for depth in count():
            if not states.shape[1]:
                break
            if len(numbers) > most or depth > _DEEPEST_AUTOMATON:
                return None
            first = len(accepting)
            accepting += self._accepting(states, budget).tolist()
            step = self._arrows(states, 0, 0, None, budget)
            targets = np.array([numbers.setdefault(name, len(numbers)) for name in _names(step.states)], dtype=np.intp)
            for source, letter, target in np.column_stack([step.sources, step.letters, targets[step.targets]]).tolist():
                arrows.setdefault((first + source, letter), []).append(target)
            states = step.states[:, targets >= len(accepting)]

        def successors(guesses: frozenset[int]) -> list[frozenset[int]]:
            letters = range(self.stepper.blank)
            return [frozenset(t for state in guesses for t in arrows.get((state, letter), ())) for letter in letters]

        subsets, moves = explore(starts, successors, budget)
        return Dfa(moves, np.array([any(accepting[state] for state in subset) for subset in subsets]))

    def walk(self, up_to: int | None, budget: Budget) -> Iterator[NoneUpTo | NoWitness | Witness]:
        """Breadth first. It says how far it has got after each length, and ends with what it finds."""
        if not self._prospects.guesses_totals:
            yield from self._walk(up_to, budget)
            return
        # A total can be guessed only if the length is bounded.
        for doublings in count():
            horizon = _FIRST_HORIZON << doublings if up_to is None else min(_FIRST_HORIZON << doublings, up_to)
            for finding in self._walk(horizon, budget):
                yield finding
                if isinstance(finding, Witness):
                    return
            if horizon == up_to:
                return

    def some_states(self, length: int, most: int, budget: Budget) -> States:
        """States that short strings lead to, but for the hopeless ones, until there are about so many."""
        found = [self._starts(0, length, budget)[:, :most]]
        letters, naturals = self.stepper.blank, [at for at in range(len(found[0])) if self.stepper.is_natural(at)]
        while len(found) <= length and sum(states.shape[1] for states in found) * letters < most:
            sources, read = np.divmod(np.arange(found[-1].shape[1] * letters), max(letters, 1))
            after = self._successors(found[-1][:, sources], read, budget)[1]
            is_kept = (after[naturals] >= 0).all(axis=0) & ~self.stepper.is_hopeless(list(after), ARRAYS)
            found.append(distinct(after[:, is_kept])[0])
        return distinct(np.concatenate(found, axis=1))[0][:, :most]

    def _walk(self, up_to: int | None, budget: Budget) -> Iterator[NoneUpTo | NoWitness | Witness]:
        states = self._starts(0, up_to, budget)
        seen, trail = set(_names(states)), list[tuple[Places, Places]]()
        for length in count():
            if not states.shape[1]:
                yield NoWitness() if up_to is None else NoneUpTo(up_to)
                return
            if len(found := np.flatnonzero(self._accepting(states, budget))):
                state, word = found[0], []
                for sources, letters in reversed(trail):
                    word.append(int(letters[state]))
                    state = sources[state]
                yield Witness(tuple(word[::-1]))
                return
            yield NoneUpTo(length)
            if length == up_to:
                return
            arrows = self._arrows(states, length + 1, 0, up_to, budget)
            # A state that was met earlier had at least as many letters left then, so it leads to nothing new.
            names = _names(arrows.states)
            new = np.flatnonzero([name not in seen for name in names])
            seen.update(names)
            budget.check(len(seen) * (130 + 8 * len(states)) + 300 * length)
            arrival = np.unique(arrows.targets, return_index=True)[1][new]
            trail.append((arrows.sources[arrival], arrows.letters[arrival]))
            states = arrows.states[:, new]

    def _left(self, read: int, shortest: int, longest: int | None) -> tuple[int, int | None]:
        """The fewest and the most positions that are still to be dealt with."""
        if max(read, longest or 0) > _LONGEST:
            raise OutOfBudget(f"a counter machine reads at most {_LONGEST:,} letters")
        done = max(0, read - self.stepper.lag)
        return max(shortest, read) - done, None if longest is None else longest - done

    @room_to_recurse()
    def _starts(self, shortest: int, longest: int | None, budget: Budget) -> States:
        left = self._left(0, shortest, longest)
        values = [
            self._prospects.guesses(at, left[0], left[1] or 0) if first is None else range(first, first + 1)
            for at, first in enumerate(self.stepper.start)
        ]
        size = prod(each.stop - each.start for each in values)
        _require_room(size * len(values), budget)
        kept = []
        for first in range(0, max(size, 1), _BATCH):
            budget.check()
            numbers = np.arange(first, min(first + _BATCH, size))
            states = np.empty((len(values), len(numbers)), dtype=np.int64)
            for row, each in zip(states, values, strict=True):
                numbers, row[:] = np.divmod(numbers, len(each))
                row += each.start
            kept.append(states[:, np.broadcast_to(self._prospects.are_open(list(states), *left), len(numbers))])
        return np.concatenate(kept, axis=1)

    @room_to_recurse()
    def _arrows(self, states: States, read: int, shortest: int, longest: int | None, budget: Budget) -> _Arrows:
        letters, left = self.stepper.blank, self._left(read, shortest, longest)
        origins, afters, held = [], [], 0
        pairs = states.shape[1] * letters
        for first in range(0, max(pairs, 1), _BATCH):
            sources, read_now = np.divmod(np.arange(first, min(first + _BATCH, pairs)), max(letters, 1))
            places, after = self._successors(states[:, sources], read_now, budget)
            is_open = np.broadcast_to(self._prospects.are_open(list(after), *left), len(places))
            origins.append(first + places[is_open])
            afters.append(after[:, is_open])
            _require_room(held := held + afters[-1].size + 2 * len(origins[-1]), budget)
        following, targets = distinct(np.concatenate(afters, axis=1))
        return _Arrows(*np.divmod(np.concatenate(origins), max(letters, 1)), targets, following)

    def _successors(self, states: States, letters: Places, budget: Budget) -> tuple[Places, States]:
        """The states after one letter each, and which state each came from."""
        stepper = self.stepper
        cells, read = stepper.step(list(states), letters, ARRAYS)
        places, after = np.arange(len(letters)), np.zeros(states.shape, dtype=np.int64)
        for row, cell in zip(after, cells, strict=True):
            row[:] = 0 if cell is None else cell
        for at in [at for at, cell in enumerate(cells) if cell is None]:
            guesses = np.arange(stepper.sizes[at] or 0)
            _require_room(after.size + len(places) * len(guesses), budget)
            before = stepper.moved(at, guesses[None, :], read[at][places, None], ARRAYS)
            kept, right = np.nonzero(before == states[at, places, None])
            places, after = places[kept], after[:, kept]
            after[at] = right
        return places, after

    @room_to_recurse()
    def _accepting(self, states: States, budget: Budget) -> NDArray[np.bool_]:
        accepting = np.zeros(states.shape[1], dtype=bool)
        for first in range(0, len(accepting), _BATCH):
            budget.check()
            ends = states[:, first : first + _BATCH]
            origins = first + np.arange(ends.shape[1])
            for _ in range(self.stepper.lag):
                places, ends = self._successors(ends, np.full(len(origins), self.stepper.blank), budget)
                origins = origins[places]
            accepting[origins[np.broadcast_to(self.stepper.accepts(list(ends), ARRAYS), len(origins))]] = True
        return accepting


def _require_room(cells: int, budget: Budget) -> None:
    """The states of a level are sorted in one call, which no limit and no Ctrl-C can cut short."""
    budget.check(32 * cells)
    if cells > MAX_CELLS:
        raise OutOfBudget("the counter machine has too many states at one length")


def _names(states: States) -> list[bytes]:
    size, whole = 8 * len(states), states.T.tobytes()
    return [whole[at * size : (at + 1) * size] for at in range(states.shape[1])]


def distinct(states: States) -> tuple[States, Places]:
    """The distinct states, and the place of each state among them."""
    order = np.lexsort(states) if len(states) else np.arange(states.shape[1])
    ordered = states[:, order]
    is_new = np.ones(len(order), dtype=bool)
    is_new[1:] = (ordered[:, 1:] != ordered[:, :-1]).any(axis=0)
    places = np.empty(len(order), dtype=np.intp)
    places[order] = np.cumsum(is_new) - 1
    return ordered[:, is_new], places


def _require_machine_words(stepper: Stepper) -> None:
    """The walk computes in 64 bits, and nothing may wrap."""
    cells = [(_reach(r.increment) if isinstance(r, CountRegister) else 0) + (r.size or 0) for r in stepper.registers]
    largest = list(cells)
    for (node, _), reading in stepper.allocation.readings.items():
        parts = [abs(weight) * cells[at] for at, weight in reading.weights]
        parts += [abs(int(w)) * (q.modulus if isinstance(q, Residue) else 1) for q, w in reading.bounded.terms]
        parts += [abs(int(reading.bounded.constant)), _reach(reading.increment) * reading.scale]
        largest += [sum(parts), node.modulus if isinstance(node, Residue) else 0]
    if max(largest, default=0) >> 61:
        raise OutsideFragment("its constants are too large for the registers of a counter machine")


def _reach(increment: Increment) -> int:
    return sum(abs(weight) for _, weight in increment.weights) * _LONGEST
