"""Quantifiers and aggregates as automata.

A track holds only the positions of the string. The rest of a range, below 0 and from `n` on, is written out value by
value, and so is a range that is short anyway.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, assert_never

from fomaj.logic.kernel import Kind
from fomaj.logic.symbolic import Meaning
from fomaj.reasoning.automata.atoms import Atoms
from fomaj.reasoning.automata.marked import Marked, Track, chosen, constant, junction, mapped, negated, product
from fomaj.reasoning.automata.projection import greatest
from fomaj.reasoning.automata.tallies import LENGTH, Tally
from fomaj.reasoning.automata.values import either
from fomaj.reasoning.findings import OutsideFragment

MAX_WRITTEN_OUT = 10_000


class _Piece(NamedTuple):
    """One value of the variable, or with a track all the positions. It is in the range if the conditions hold."""

    value: Tally
    track: Track | None
    conditions: list[Marked]


@dataclass(frozen=True)
class IntegerRange:
    """The integers in `start..end`."""

    atoms: Atoms
    start: Tally
    end: Tally

    def aggregate(self, kind: Kind, body: Callable[[Tally], Meaning]) -> Meaning:
        on = self.atoms.reckoner
        match kind:
            case Kind.EXISTS:
                return self._exists(body)
            case Kind.FORALL:
                return negated(self._exists(lambda x: negated(body(x))))
            case Kind.COUNT:
                return self._count(body)
            case Kind.SUM:
                return self._sum(body)
            case Kind.MAJORITY:
                return self.atoms.less(Tally(), self._sum(lambda x: on.scaled(Tally.of(body(x)), 2).shifted(-1)))
            case Kind.FIRST:
                holds = cache(body)
                found = self._count(
                    lambda x: IntegerRange(self.atoms, self.start, x.shifted(1)).aggregate(Kind.EXISTS, holds)
                )
                return on.minus(self.end, found)
            case Kind.LAST:
                holds = cache(body)
                ahead = self._count(lambda x: IntegerRange(self.atoms, x, self.end).aggregate(Kind.EXISTS, holds))
                return on.plus(self.start, ahead).shifted(-1)
            case Kind.LEAST | Kind.GREATEST:
                return Tally.of(self.extreme(kind, lambda x: self._finite(body(x)), if_empty=0))
            case _:
                assert_never(kind)

    def extreme(self, kind: Kind, body: Callable[[Tally], Marked], if_empty: int) -> Marked:
        """The least or the greatest output of the body."""
        budget, sign = self.atoms.reckoner.budget, 1 if kind is Kind.GREATEST else -1
        bodies = [(piece, mapped(sign.__mul__, body(piece.value), budget)) for piece in self._pieces()]
        floor = min([output for _, signed in bodies for output in signed.outputs], default=0) - 1
        best = constant(floor)
        for piece, signed in bodies:
            own = chosen(junction(0, piece.conditions, budget), signed, constant(floor), budget)
            own = own if piece.track is None else greatest(own, piece.track, floor, budget)
            best = product(max, [best, own], budget)
        return mapped(lambda output: if_empty if output == floor else sign * output, best, budget)

    def _exists(self, body: Callable[[Tally], Marked]) -> Marked:
        budget, found = self.atoms.reckoner.budget, []
        for piece in self._pieces():
            witness = junction(0, [*piece.conditions, body(piece.value)], budget)
            found.append(witness if piece.track is None else greatest(witness, piece.track, 0, budget))
        return junction(1, found, budget)

    def _count(self, body: Callable[[Tally], Marked]) -> Tally:
        return self._sum(lambda x: Tally.of(body(x)))

    def _sum(self, body: Callable[[Tally], Tally]) -> Tally:
        on, result = self.atoms.reckoner, Tally()
        for value, track, conditions in self._pieces():
            term = either(junction(0, conditions, on.budget), body(value), Tally(), on)
            result = on.plus(result, term if track is None else on.summed_over(track, term))
        return result

    def _finite(self, term: Tally) -> Marked:
        if (found := self.atoms.reckoner.finite(term)) is None:
            raise OutsideFragment("it takes the least or greatest of numbers that can grow without bound")
        return found

    def _pieces(self) -> Iterator[_Piece]:
        on, stride = self.atoms.reckoner, self._stride()
        for multiple, track in self._candidates(on.scaled(self.start, stride), on.scaled(self.end, stride)):
            on.budget.check()
            value = on.scaled(multiple, 1, stride)
            conditions = [on.is_zero(on.remainder(multiple, stride))] if stride > 1 else []
            conditions += self.atoms.within(value, self.start, self.end)
            if all(condition.constant != 0 for condition in conditions):
                yield _Piece(value, track, conditions)

    def _stride(self) -> int:
        """In `forall i < n // 2. Q_a(2 * i)`, what stays in step with the string is `2 * i`, so that gets the track."""
        on, stride = self.atoms.reckoner, self.end.divisor
        if stride == 1 or on.highest(on.minus(self.end, self.start)) is not None:
            return 1
        return 1 if on.highest(on.minus(on.scaled(self.end, stride), LENGTH)) is None else stride

    def _candidates(self, start: Tally, end: Tally) -> list[tuple[Tally, Track | None]]:
        """Values that are all different, and among which is every value in `start..end`."""
        on = self.atoms.reckoner
        width, lowest, excess = on.highest(on.minus(end, start)), on.lowest(start), on.highest(on.minus(end, LENGTH))
        if lowest is not None and excess is not None:
            outside = max(-lowest, 0) + max(excess, 0)
            if width is None or width > outside + 1:
                track = self.atoms.new_track()
                below = [Tally(-1 - step) for step in _steps(-lowest)]
                above = [LENGTH.shifted(step) for step in _steps(excess)]
                return [(Tally.at(track), track), *[(value, None) for value in below + above]]
        if width is None:
            raise OutsideFragment("its range may reach further and further outside the string")
        return [(start.shifted(step), None) for step in _steps(width)]


def _steps(count: int) -> range:
    if count > MAX_WRITTEN_OUT:
        raise OutsideFragment(f"its range has more than {MAX_WRITTEN_OUT:,} values that may lie outside the string")
    return range(count)
