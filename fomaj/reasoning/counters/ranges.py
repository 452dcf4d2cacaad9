"""Quantifiers and aggregates, as counts. A range may leave the string, and a count may not."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from math import ceil, floor
from typing import Any, TypeAlias

from fomaj.logic.kernel import Op
from fomaj.reasoning.counters.elimination import Eliminator
from fomaj.reasoning.counters.nodes import (
    LENGTH,
    NEVER,
    Claim,
    Combination,
    OneIf,
    PositionVariable,
    Residue,
    Weight,
    alone,
)
from fomaj.reasoning.counters.normalising import Unanchored, greatest_of
from fomaj.reasoning.counters.terms import MOST_COPIES, Cases, TermAlgebra, only
from fomaj.reasoning.findings import OutsideFragment

_LONGEST_WRITTEN_OUT = 64
_WIDEST_MARGIN = 8
_NEAR = 4  # how many values next to the string are written out, when those beyond them are taken together

# What one value of the variable adds: each weight whose claim holds.
Shares: TypeAlias = list[tuple[Weight, Claim]]


@dataclass(frozen=True)
class CountedRange:
    terms: TermAlgebra
    start: Cases
    end: Cases

    def written_out(self) -> list[tuple[Claim, Cases]] | None:
        """If the range is short, its values in rising order, each with the claim that it is below the end."""
        terms = self.terms
        sizes = [greatest_of(size) for _, size in terms.term(Op.SUB, (self.end, self.start))]
        known = [floor(size) for size in sizes if size is not None and size <= _LONGEST_WRITTEN_OUT]
        if len(known) < len(sizes):
            return None
        values = [terms.added([self.start, only(step)]) for step in range(max(known))]
        return [(inside, x) for x in values if (inside := terms.less(x, self.end)) is not NEVER]

    def count(self, body: Callable[[Cases], Claim]) -> Cases:
        return self._total(lambda x: [(1, body(x))])

    def sum(self, body: Callable[[Cases], Cases]) -> Cases:
        return self._total(lambda x: [share for when, term in body(x) for share in self._shares(when, term)])

    def _shares(self, when: Claim, combination: Combination) -> Iterator[tuple[Weight, Claim]]:
        yield combination.constant, when
        for quantity, weight in combination.terms:
            if not isinstance(quantity, OneIf | Residue):
                raise OutsideFragment("it adds up a term that grows with the string")
            yield from [(weight * value, self.terms.both(when, has)) for value, has in self.terms.values_of(quantity)]

    def _total(self, shares: Callable[[Cases], Shares]) -> Cases:
        y = PositionVariable()
        try:
            return self._over(y, 1, Combination(), shares)
        except Unanchored as error:
            # As in `w[k + x]` or `w[n - 1 - x]`: that position may be the one to count over.
            sign = dict(error.place.terms).get(y, 0)
            shift = error.place - alone(y) * sign
            if sign in (1, -1) and y not in shift.free and self.terms.residue(shift, 1) == Combination():
                with suppress(OutsideFragment):
                    return self._over(PositionVariable(), int(sign), shift, shares)
            raise

    def _over(self, y: PositionVariable, sign: int, shift: Combination, shares: Callable[[Cases], Shares]) -> Cases:
        """With `y = sign * x + shift`, over the positions of the string and then the values on either side of it."""
        terms = self.terms
        ends = (self.start, self.end) if sign > 0 else (self.end, self.start)
        start, end = (terms.added([terms.scaled(limit, sign), only(shift + (sign < 0))]) for limit in ends)

        def shares_at(place: Combination) -> Shares:
            return [share for share in shares(only((place - shift) * sign)) if share[0] and share[1] is not NEVER]

        def guarded(place: Combination) -> Shares:
            inside = terms.both(terms.denial(terms.less(only(place), start)), terms.less(only(place), end))
            return (
                [] if inside is NEVER else [(weight, terms.both(inside, claim)) for weight, claim in shares_at(place)]
            )

        eliminator = Eliminator(terms, y)
        parts = [terms.scaled(eliminator.count(claim), weight) for weight, claim in guarded(alone(y))]
        # A value off the string is `origin + direction * distance`, for a distance in `nearest..farthest`.
        below = Combination(-1), -1, terms.scaled(end, -1), terms.scaled(start, -1)
        above = LENGTH, 1, terms.term(Op.SUB, (start, only(LENGTH))), terms.term(Op.SUB, (end, only(LENGTH)))
        for origin, direction, nearest, farthest in (below, above):
            near = self._few_below(farthest)
            for distance in range(_NEAR if near is None else near):
                parts += [
                    only(terms.one_if(claim) * weight) for weight, claim in guarded(origin + direction * distance)
                ]
            if near is None:
                far = PositionVariable(is_far=True)
                size = terms.term(Op.SUB, (farthest, terms.term(Op.GREATER, (nearest, only(_NEAR)))))
                for weight, claim in shares_at(origin + (alone(far) + _NEAR) * direction):
                    if far in claim.free:
                        raise OutsideFragment("its range goes far beyond the string")
                    each = terms.scaled(terms.term(Op.GREATER, (size, only(0))), weight)
                    parts.append(terms.chosen(claim, each, only(0)))
        return terms.added(parts)

    def _few_below(self, term: Cases) -> int | None:
        """A small natural number that the term never passes."""
        terms = self.terms
        positive = [x for when, x in term if terms.both(when, terms.non_negative(x - 1)) is not NEVER]
        bounds: list[Any] = [greatest_of(x) for x in positive]
        return None if None in bounds or max(bounds, default=0) > _LONGEST_WRITTEN_OUT else ceil(max(bounds, default=0))

    def extent(self) -> tuple[int, int] | None:
        """The least `copies`, and then the least `margin`, such that it lies within `-margin..copies * n + margin`."""
        for copies, margin in product(range(1, MOST_COPIES + 1), range(_WIDEST_MARGIN + 1)):
            if self.terms.is_plainly_within(self.start, self.end, Combination(-margin), LENGTH * copies + margin):
                return copies, margin
        return None

    def is_empty(self) -> Claim:
        return self.terms.denial(self.terms.less(self.start, self.end))

    def exists(self, body: Callable[[Cases], Claim]) -> Claim:
        return self.terms.less(only(0), self.count(body))

    def first(self, body: Callable[[Cases], Claim]) -> Cases:
        """It lies as far from the start as there are values with no witness up to them."""
        terms = self.terms

        def is_before(x: Cases) -> Claim:
            return terms.denial(CountedRange(terms, self.start, terms.added([x, only(1)])).exists(body))

        return terms.added([terms.term(Op.LESSER, (self.start, self.end)), self.count(is_before)])

    def last(self, body: Callable[[Cases], Claim]) -> Cases:
        terms = self.terms
        return terms.added([self.start, only(-1), self.count(lambda x: CountedRange(terms, x, self.end).exists(body))])

    def is_majority(self, votes: Cases) -> Claim:
        terms = self.terms
        size = terms.term(Op.GREATER, (terms.term(Op.SUB, (self.end, self.start)), only(0)))
        return terms.less(size, terms.scaled(votes, 2))

    def reaches(self, body: Callable[[Cases], Cases], is_greatest: bool, bound: Cases) -> Claim:
        """Whether the greatest value of the body, or the least, is at least the bound. With no value it is 0."""
        terms = self.terms
        if is_greatest:
            does = self.exists(lambda x: terms.denial(terms.less(body(x), bound)))
        else:
            does = terms.denial(self.exists(lambda x: terms.less(body(x), bound)))
        return terms.choice(self.is_empty(), terms.less(bound, only(1)), does)
