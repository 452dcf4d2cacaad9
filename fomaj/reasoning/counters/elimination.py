"""Counts the positions y that satisfy a claim which mentions other variables too.

The claim is split on all that it says of the others, and the string is cut wherever it compares y with one of them.
What is left of it speaks of y alone, and its count over a piece is the difference of two counts over prefixes.
"""

from collections.abc import Iterator
from typing import Any, TypeAlias

from fomaj.reasoning.counters.nodes import (
    ALWAYS,
    HERE,
    NEVER,
    AllOf,
    Claim,
    Combination,
    Counted,
    Denial,
    NonNegative,
    NormalNode,
    OneIf,
    PositionVariable,
    Quantity,
    Residue,
    alone,
)
from fomaj.reasoning.counters.normalising import Rewriter
from fomaj.reasoning.counters.terms import Cases, TermAlgebra, given, only, require_few
from fomaj.reasoning.findings import OutsideFragment

# None is the start of the string, or its end.
Cut: TypeAlias = Combination | None


class Eliminator:
    def __init__(self, terms: TermAlgebra, variable: PositionVariable) -> None:
        self._terms, self._y = terms, variable
        self._done: dict[tuple[Claim, Cut, Cut], Cases] = {}

    def count(self, claim: Claim, start: Cut = None, end: Cut = None) -> Cases:
        """Over the positions in `start..end`, where the start is not past the end."""
        if (claim, start, end) not in self._done:
            require_few(len(self._done) // 8)
            self._done[claim, start, end] = self._count(claim, start, end)
        return self._done[claim, start, end]

    def _count(self, claim: Claim, start: Cut, end: Cut) -> Cases:
        terms, y = self._terms, self._y
        parts = list(dict.fromkeys(self._parts(claim, set())))

        def replaced(replacements: dict[NormalNode, Any], start: Cut = start, end: Cut = end) -> Cases:
            return self.count(Rewriter(terms, y, replacements).claim(claim), start, end)

        others = [part for part in parts if y not in part.free and not isinstance(part, Quantity)]
        if fact := next((other for other in others if other not in (ALWAYS, NEVER)), None):
            return terms.cases(
                (when, replaced({other: given(other, fact, holds) for other in others}))
                for holds, when in ((True, fact), (False, terms.denial(fact)))
            )
        for part in parts:
            if isinstance(part, Residue) and part.free and part.free != {y}:
                return terms.cases((when, replaced({part: value})) for when, value in self._residues(part))
            if isinstance(part, NonNegative) and part.free != {y}:
                cut, holds_above = self._cut(part)
                below: dict[NormalNode, Any] = {part: NEVER if holds_above else ALWAYS}
                above: dict[NormalNode, Any] = {part: ALWAYS if holds_above else NEVER}
                is_before = NEVER if start is None else terms.at_most(cut, start)
                is_after = NEVER if end is None else terms.both(terms.at_most(end, cut), terms.denial(is_before))
                options = [
                    (when, replaced(side))
                    for when, side in ((is_before, above), (is_after, below))
                    if when is not NEVER
                ]
                if (is_between := terms.denial(terms.any_of([is_before, is_after]))) is not NEVER:
                    options.append((is_between, terms.added([replaced(below, end=cut), replaced(above, start=cut)])))
                return terms.cases(options)
        body = terms.moved(claim, y, alone(HERE))
        assert body.free <= {HERE}
        return only(terms.counted(body, end) - (Combination() if start is None else terms.counted(body, start)))

    def _parts(self, node: Claim | Quantity, seen: set[NormalNode]) -> Iterator[Claim | Quantity]:
        """Those that hold y, and their own parts, the innermost first."""
        if node in seen:
            return
        seen.add(node)
        inner: list[Claim | Quantity] = []
        match node:
            case OneIf(claim):
                inner = [claim]
            case _ if self._y not in node.free:
                pass
            case Denial(claim):
                inner = [claim]
            case AllOf(claims):
                inner = list(claims)
            case NonNegative(combination) | Residue(combination):
                inner = [quantity for quantity, _ in combination.terms]
        yield from [part for each in inner for part in self._parts(each, seen)]
        yield node

    def _residues(self, residue: Residue) -> Iterator[tuple[Claim, Combination]]:
        """The residue in terms of y alone, for each residue of the rest of its sum."""
        terms, dividend = self._terms, residue.dividend
        own = Combination.of([term for term in dividend.terms if self._y in term[0].free])
        rest = terms.residue(dividend - own, residue.modulus)
        require_few(residue.modulus)
        for value in range(residue.modulus):
            yield terms.equal(rest, Combination(value)), terms.residue(own + value, residue.modulus)

    def _cut(self, comparison: NonNegative) -> tuple[Combination, bool]:
        """Where a comparison of y with another variable changes, and whether it holds from there on."""
        combination = comparison.combination
        sign = dict(combination.terms).get(self._y)
        cut = alone(self._y) - combination if sign == 1 else alone(self._y) + combination + 1
        if sign in (1, -1) and cut.anchor and cut.anchor is not self._y:
            return cut, sign == 1
        if any(isinstance(quantity, Counted) and quantity.free for quantity, _ in combination.terms):
            raise OutsideFragment("it compares what is counted at two different positions")
        raise OutsideFragment("it relates two positions by more than their order and a constant distance")
