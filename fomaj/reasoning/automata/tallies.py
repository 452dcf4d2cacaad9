"""The integer terms that automata can reason about, and their arithmetic.

Such a term is a sum, over the positions, of the outputs of an automaton. A count is one, and so is every position:
`x` counts the positions before it, and `n` counts all. An automaton cannot hold the sum, but it can hold its
remainder, or its value between two constants if what is added and what is taken away are not both large.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest

from fomaj.reasoning.automata.marked import (
    ALWAYS,
    NEVER,
    Marked,
    Track,
    chosen,
    constant,
    mapped,
    negated,
    product,
    read_before,
)
from fomaj.reasoning.automata.projection import total
from fomaj.reasoning.budget import Budget
from fomaj.reasoning.findings import OutsideFragment

_HIGHEST_DEGREE = 4
# The lesser side of a difference may be this large. Each is tried in turn.
_SLACKS = (1, 9)
_BYTES_FOR_A_VALUE = 300


@dataclass(frozen=True)
class Tally:
    """`(offset + lengths * n + the weighted positions + the sums) / divisor`, a whole number wherever it matters.

    `sums[d]` is summed over all the ways to put marks on the tracks -1 to -d, so `sums[0]` is a bounded term.
    """

    offset: int = 0
    lengths: int = 0
    positions: tuple[tuple[Track, int], ...] = ()
    sums: tuple[Marked, ...] = ()
    divisor: int = 1

    @staticmethod
    def of(bounded: Marked) -> Tally:
        return Tally(sums=(bounded,)) if bounded.constant is None else Tally(bounded.constant)

    @staticmethod
    def at(track: Track) -> Tally:
        return Tally(positions=((track, 1),))

    @property
    def is_bounded(self) -> bool:
        return not self.lengths and not self.positions and len(self.sums) <= 1

    @property
    def constant(self) -> int | None:
        return self.offset // self.divisor if self.is_bounded and not self.sums else None

    @property
    def tracks(self) -> list[Track]:
        own = [track for part in self.sums for track in part.tracks if track >= 0]
        return [*[track for track, _ in self.positions], *own]

    def shifted(self, amount: int) -> Tally:
        return Tally(self.offset + amount * self.divisor, self.lengths, self.positions, self.sums, self.divisor)

    def renamed(self, names: Mapping[Track, Track]) -> Tally:
        positions = tuple([(names.get(track, track), weight) for track, weight in self.positions])
        sums = tuple([part.renamed(names) for part in self.sums])
        return Tally(self.offset, self.lengths, positions, sums, self.divisor)


LENGTH = Tally(lengths=1)


@dataclass
class Reckoner:
    """Computes with tallies. If it is mirrored, its automata read the string from the last letter to the first."""

    is_mirrored: bool
    budget: Budget  # of the attempt that is under way

    def scaled(self, term: Tally, factor: int, divisor: int = 1) -> Tally:
        if factor == 0:
            return Tally()
        if factor == divisor == 1:
            return term
        positions = tuple([(track, weight * factor) for track, weight in term.positions])
        sums = tuple([mapped(factor.__mul__, part, self.budget) for part in term.sums])
        return Tally(term.offset * factor, term.lengths * factor, positions, sums, term.divisor * divisor)

    def plus(self, a: Tally, b: Tally) -> Tally:
        a, b = self._over_one_divisor(a, b)
        weights = dict(a.positions)
        for track, weight in b.positions:
            weights[track] = weights.get(track, 0) + weight
        positions = tuple([pair for pair in weights.items() if pair[1]])
        return Tally(a.offset + b.offset, a.lengths + b.lengths, positions, self._added(a.sums, b.sums), a.divisor)

    def minus(self, a: Tally, b: Tally) -> Tally:
        return self.plus(a, self.scaled(b, -1))

    def times(self, a: Tally, b: Tally) -> Tally:
        if a.constant is not None:
            return self.scaled(b, a.constant)
        if b.constant is not None:
            return self.scaled(a, b.constant)
        sums: tuple[Marked, ...] = ()
        right = self._as_sums(b)
        for degree, part in enumerate(self._as_sums(a)):
            further = {-track: -track - degree for track in range(1, len(right))}
            products = [product(operator.mul, [part, other.renamed(further)], self.budget) for other in right]
            sums = self._added(sums, [*[NEVER] * degree, *products])
        return Tally(sums=sums, divisor=a.divisor * b.divisor)

    def remainder(self, term: Tally, modulus: int) -> Tally:
        """As in the kernel: it has the sign of the modulus, and modulo 0 it is the term."""
        if modulus == 0:
            return term
        if modulus < 0:
            return self.scaled(self.remainder(self.scaled(term, -1), -modulus), -1)
        cycle = modulus * term.divisor
        parts = [
            self._summed(mapped(cycle.__rmod__, part, self.budget), degree, cycle, is_cyclic=True)
            for degree, part in enumerate(self._as_sums(term))
        ]
        return Tally.of(product(lambda *outputs: sum(outputs) % cycle // term.divisor, parts, self.budget))

    def quotient(self, term: Tally, divisor: int) -> Tally:
        if divisor == 0:
            return Tally()
        multiple = self.minus(term, self.remainder(term, divisor))
        return self.scaled(multiple, 1 if divisor > 0 else -1, abs(divisor))

    def chosen(self, condition: Marked, a: Tally, b: Tally) -> Tally:
        a, b = self._over_one_divisor(a, b)
        # What both share stays in the open, where it gives sharper bounds.
        lengths, positions = a.lengths if a.lengths == b.lengths else 0, set(a.positions).intersection(b.positions)
        shared = Tally(0, lengths, tuple([pair for pair in a.positions if pair in positions]), (), a.divisor)
        pairs = zip_longest(self._as_sums(self.minus(a, shared)), self._as_sums(self.minus(b, shared)), fillvalue=NEVER)
        sums = _trimmed([chosen(condition, *pair, self.budget) for pair in pairs])
        return Tally(0, lengths, shared.positions, sums, a.divisor)

    def summed_over(self, track: Track, term: Tally) -> Tally:
        """The sum of the term over all the positions of the track's mark."""
        sums = [part.renamed({track: -1 - degree}) for degree, part in enumerate(self._as_sums(term))]
        return Tally(sums=_trimmed([NEVER, *sums]), divisor=term.divisor)

    def highest(self, term: Tally) -> int | None:
        """A number that the term never exceeds, if there plainly is one."""
        rising = sum(weight for _, weight in term.positions if weight > 0)
        offset, *slopes = [max(part.outputs) for part in term.sums] or [0]
        slope = term.lengths + rising + sum(slopes[:1])
        if slope <= 0 and max(slopes[1:], default=0) <= 0:
            shortest = 1 if term.positions else 0  # a position is at most n - 1, and there is one only if n > 0
            return (term.offset + offset - rising + slope * shortest) // term.divisor
        if slopes and (term.positions or term.lengths):
            return self.highest(Tally(sums=self._as_sums(term), divisor=term.divisor))
        return None

    def lowest(self, term: Tally) -> int | None:
        opposite = self.highest(self.scaled(term, -1))
        return None if opposite is None else -opposite

    def clamped(self, term: Tally, low: int, high: int) -> Marked:
        """The automaton that gives the term's value, raised to `low` or lowered to `high`."""
        if (most := self.highest(term)) is not None and most <= low:
            return constant(low)
        if (least := self.lowest(term)) is not None and least >= high:
            return constant(high)
        low, high = low * term.divisor, high * term.divisor
        bounded, *sums = self._as_sums(term)

        def value(enough_added: int, enough_taken: int, start: int, added: int, taken: int) -> int:
            known = max(low, min(start + added - taken, high))
            if (added == enough_added and known < high) or (taken == enough_taken and known > low):
                raise OutsideFragment("it compares two numbers that can both grow without bound")
            return known // term.divisor

        def attempt(slack: int) -> Marked:
            enough = max(0, high - min(bounded.outputs)) + slack, max(0, max(bounded.outputs) - low) + slack
            added, taken = self._capped(sums, 1, enough[0]), self._capped(sums, -1, enough[1])
            return product(partial(value, *enough), [bounded, added, taken], self.budget)

        try:
            return attempt(_SLACKS[0])
        except OutsideFragment:
            return attempt(_SLACKS[1])

    def finite(self, term: Tally) -> Marked | None:
        """The automaton that gives the term's value, if the term is bounded."""
        if term.is_bounded:
            return mapped(term.divisor.__rfloordiv__, self._as_sums(term)[0], self.budget)
        reach = 64  # enough for `lesser(count(...), 10)`, which is bounded in fact and not in form
        try:
            near = self.clamped(term, -reach, reach)
        except OutsideFragment:
            return None
        return near if -reach < min(near.outputs) and max(near.outputs) < reach else None

    def _capped(self, sums: Sequence[Marked], sign: int, cap: int) -> Marked:
        """What the outputs of one sign add up to, or the cap if that is less."""
        capped = [NEVER]
        for degree, part in enumerate(sums, 1):
            weights = mapped(lambda output: min(max(0, sign * output), cap), part, self.budget)
            if degree == 1 and (heaviest := max(weights.outputs)):
                self.budget.check(cap // heaviest * _BYTES_FOR_A_VALUE)
            capped.append(self._summed(weights, degree, cap, is_cyclic=False))
        return product(lambda *outputs: min(sum(outputs), cap), capped, self.budget)

    def _summed(self, part: Marked, degree: int, limit: int, is_cyclic: bool) -> Marked:
        for track in range(-degree, 0):
            part = total(part, track, limit, is_cyclic, self.budget)
        return part

    def _as_sums(self, term: Tally) -> tuple[Marked, ...]:
        """The term's numerator as sums alone, of which there is at least one."""
        offset, weights = term.offset, constant(term.lengths)
        for track, weight in term.positions:
            earlier = read_before(-1, track)
            if self.is_mirrored:
                # x + 1 counts the positions up to x, and those are the ones that are not read before it.
                offset, earlier = offset - weight, negated(earlier)
            weights = product(_adding(weight), [weights, earlier], self.budget)
        return self._added([constant(offset), weights], term.sums) or (NEVER,)

    def _added(self, a: Sequence[Marked], b: Sequence[Marked]) -> tuple[Marked, ...]:
        return _trimmed([product(operator.add, pair, self.budget) for pair in zip_longest(a, b, fillvalue=NEVER)])

    def _over_one_divisor(self, a: Tally, b: Tally) -> tuple[Tally, Tally]:
        if a.divisor == b.divisor:
            return a, b
        common = math.lcm(a.divisor, b.divisor)
        for_a, for_b = common // a.divisor, common // b.divisor
        return self.scaled(a, for_a, for_a), self.scaled(b, for_b, for_b)

    def is_positive(self, term: Tally) -> Marked:
        return self.clamped(term, 0, 1)

    def is_zero(self, term: Tally) -> Marked:
        return ALWAYS if term.constant == 0 else mapped(operator.not_, self.clamped(term, -1, 1), self.budget)


def _adding(weight: int) -> Callable[[int, int], int]:
    return lambda so_far, counts: so_far + weight * counts


def _trimmed(sums: list[Marked]) -> tuple[Marked, ...]:
    while sums and sums[-1].constant == 0:
        sums.pop()
    if len(sums) > _HIGHEST_DEGREE + 1:
        raise OutsideFragment(f"it grows faster than n^{_HIGHEST_DEGREE}")
    return tuple(sums)
