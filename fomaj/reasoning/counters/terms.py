"""Terms as cases, each a linear combination under a condition, and the primitives on them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import reduce
from itertools import count, product
from math import floor, prod
from typing import TypeAlias

from fomaj.logic.kernel import Op
from fomaj.logic.primitives import MEANING
from fomaj.reasoning.counters.nodes import (
    ALWAYS,
    LENGTH,
    NEVER,
    Claim,
    Combination,
    OneIf,
    Quantity,
    Reads,
    Residue,
    Weight,
    alone,
)
from fomaj.reasoning.counters.normalising import Normaliser
from fomaj.reasoning.findings import OutsideFragment

# Exactly one of the conditions holds, and there its combination is a whole number.
Cases: TypeAlias = tuple[tuple[Claim, Combination], ...]

MAX_CASES = 512
MOST_COPIES = 4  # of the string, that a range may span
_WIDEST_SHIFT = 64

_UNBOUNDED = {
    Op.MUL: "it multiplies two terms that both grow with the string",
    Op.DIV: "it divides by a term that grows with the string",
    Op.MOD: "it takes a remainder by a term that grows with the string",
}


def only(combination: Combination | int) -> Cases:
    return ((ALWAYS, Combination(combination) if isinstance(combination, int) else combination),)


def require_few(cases: int) -> None:
    if cases > MAX_CASES:
        raise OutsideFragment(f"it falls into more than {MAX_CASES} cases")


class TermAlgebra(Normaliser):
    def cases(self, options: Iterable[tuple[Claim, Cases]]) -> Cases:
        """The option whose condition holds. Exactly one does."""
        grouped: dict[Combination, list[Claim]] = {}
        for condition, term in options:
            for inner, combination in term:
                if (when := self.both(condition, inner)) is not NEVER:
                    grouped.setdefault(combination, []).append(when)
        require_few(len(grouped))
        if len(grouped) < 2:
            return only(next(iter(grouped), 0))
        return tuple((self.any_of(conditions), combination) for combination, conditions in grouped.items())

    def chosen(self, condition: Claim, then: Cases, otherwise: Cases) -> Cases:
        return self.compact(self.cases([(condition, then), (self.denial(condition), otherwise)]))

    def compact(self, term: Cases) -> Cases:
        """Constants need no cases, and a sum of them must not multiply its cases."""
        if any(combination.terms for _, combination in term):
            return term
        least = min(combination.constant for _, combination in term)
        return only(sum((self.one_if(when) * (value.constant - least) for when, value in term), Combination(least)))

    def lifted(self, function: Callable[..., Cases], *terms: Cases) -> Cases:
        """A function of combinations, applied case by case."""
        return self.cases([(when, function(*combinations)) for when, combinations in self._rows(terms)])

    def holds(self, predicate: Callable[..., Claim], *terms: Cases) -> Claim:
        return self.any_of([self.both(when, predicate(*combinations)) for when, combinations in self._rows(terms)])

    def _rows(self, terms: Sequence[Cases]) -> Iterator[tuple[Claim, list[Combination]]]:
        require_few(prod(map(len, terms)) // 8)
        for row in product(*terms):
            if (when := self.all_of([condition for condition, _ in row])) is not NEVER:
                yield when, [combination for _, combination in row]

    def added(self, terms: Iterable[Cases]) -> Cases:
        return reduce(lambda a, b: self.lifted(lambda x, y: only(x + y), a, b), terms, only(0))

    def scaled(self, term: Cases, factor: Weight) -> Cases:
        return self.cases([(when, only(combination * factor)) for when, combination in term])

    def less(self, a: Cases, b: Cases) -> Claim:
        return self.holds(lambda x, y: self.at_most(x + 1, y), a, b)

    def spread(self, term: Cases) -> Cases:
        """The same term, with a case for each value of its bounded quantities."""
        steps = count()
        return self.cases([(when, self._spread(combination, steps)) for when, combination in term])

    def _spread(self, combination: Combination, steps: Iterator[int]) -> Cases:
        require_few(next(steps) // 4)
        first = next((quantity for quantity, _ in combination.terms if isinstance(quantity, OneIf | Residue)), None)
        if first is None:
            # Fractions that do not cancel come from residues that cannot occur together.
            return only(combination) if combination.terms or combination.denominator == 1 else ()
        options = [(when, self._given(combination, first, value)) for value, when in self.values_of(first)]
        spread = [(when, cases) for when, rest in options if (cases := self._spread(rest, steps))]
        return self.cases(spread) if spread else ()

    def values_of(self, quantity: OneIf | Residue) -> list[tuple[int, Claim]]:
        if isinstance(quantity, OneIf):
            return [(0, self.denial(quantity.claim)), (1, quantity.claim)]
        require_few(quantity.modulus)
        return [(value, self.equal(alone(quantity), Combination(value))) for value in range(quantity.modulus)]

    def _given(self, combination: Combination, known: Quantity, value: int) -> Combination:
        rest = Combination(combination.constant)
        for quantity, weight in combination.terms:
            if quantity is known:
                rest += value * weight
            elif isinstance(known, OneIf) and isinstance(quantity, OneIf):
                rest += self.one_if(given(quantity.claim, known.claim, bool(value))) * weight
            else:
                rest += alone(quantity) * weight
        return rest

    def claim(self, op: Op, a: Cases, b: Cases) -> Claim:
        if op is Op.BIT:
            return self.holds(self._bit, a, self._constants(b, "it reads a bit whose place grows with the string"))
        if op is Op.EQ:
            return self.holds(self.equal, a, b)
        return self.less(a, b) if op is Op.LT else self.holds(self.at_most, a, b)

    def _bit(self, number: Combination, place: Combination) -> Claim:
        if place.constant < 0:
            return NEVER
        value = self._power_of_two(place)
        return self.both(self.non_negative(number), self.non_negative(self.residue(number, 2 * value) - value))

    def _power_of_two(self, exponent: Combination) -> int:
        if exponent.constant > _WIDEST_SHIFT:
            raise OutsideFragment(f"it looks past the lowest {_WIDEST_SHIFT} bits of a number")
        return 1 << max(0, floor(exponent.constant))

    def term(self, op: Op, operands: Sequence[Cases]) -> Cases:
        a, b = operands[0], operands[-1]
        reason = _UNBOUNDED.get(
            op, f"it applies `{'>>' if op is Op.SHIFT else op}` to a term that grows with the string"
        )
        match op:
            case Op.ADD | Op.SUB:
                return self.added([a, b if op is Op.ADD else self.scaled(b, -1)])
            case Op.LESSER:
                return self.lifted(lambda x, y: self.chosen(self.at_most(x, y), only(x), only(y)), a, b)
            case Op.GREATER:
                return self.lifted(lambda x, y: self.chosen(self.at_most(y, x), only(x), only(y)), a, b)
            case Op.MUL:
                return self.compact(self.lifted(self._product, a, b))
            case Op.DIV | Op.MOD if b == only(LENGTH) and (copy := self._copy_of_string(a)) is not None:
                return only(copy) if op is Op.DIV else self.added([a, only(LENGTH * -copy)])
            case Op.DIV | Op.MOD:
                return self.lifted(lambda x, y: only(self._division(x, y)[op is Op.MOD]), a, self._constants(b, reason))
            case Op.SHIFT if any(combination.terms for _, combination in a):
                divisors = tuple((when, Combination(self._power_of_two(by))) for when, by in self._constants(b, reason))
                return self.term(Op.DIV, (a, divisors))
        constants = [self._constants(operand, reason) for operand in operands]
        return self.compact(self.lifted(lambda *row: only(MEANING[op](*[floor(x.constant) for x in row])), *constants))

    def is_plainly_within(self, least: Cases, greatest: Cases, start: Combination, end: Combination) -> bool:
        return all(self.holds(self.at_most, *pair) is ALWAYS for pair in ((only(start), least), (greatest, only(end))))

    def _copy_of_string(self, term: Cases) -> int | None:
        """The term divided by n, if that is plainly a small constant, as it is for `n + x`."""
        copies = range(MOST_COPIES)
        return next((c for c in copies if self.is_plainly_within(term, term, LENGTH * c, LENGTH * (c + 1) - 1)), None)

    def _constants(self, term: Cases, reason: str) -> Cases:
        if not all(combination.is_bounded for _, combination in term):
            raise OutsideFragment(reason)
        return self.spread(term)

    def _product(self, a: Combination, b: Combination) -> Cases:
        factor, other = sorted((a, b), key=lambda x: (not x.is_bounded, len(x.terms)))
        return self.lifted(lambda x: only(other * x.constant), self._constants(only(factor), _UNBOUNDED[Op.MUL]))

    def _division(self, dividend: Combination, divisor: Combination) -> tuple[Combination, Combination]:
        """The quotient and the remainder, as in Python, but that `a // 0` is 0 and `a % 0` is `a`."""
        if not (by := floor(divisor.constant)):
            return Combination(), dividend
        sign = 1 if by > 0 else -1
        remainder = self.residue(dividend * sign, abs(by)) * sign
        return (dividend - remainder) * Fraction(1, by), remainder


def given(claim: Claim, known: Claim, holds: bool) -> Claim:
    """A claim, or its truth value if that follows from another's: what one letter is says what it is not."""
    if claim is known:
        return ALWAYS if holds else NEVER
    if isinstance(claim, Reads) and isinstance(known, Reads) and claim.place == known.place:
        if holds and known.letters <= claim.letters:
            return ALWAYS
        if known.letters.isdisjoint(claim.letters) if holds else claim.letters <= known.letters:
            return NEVER
    return claim
