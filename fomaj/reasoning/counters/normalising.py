"""Builds the nodes of the normal form, and simplifies them on the way.

Every rule may assume that each variable is a position of the string. So whoever puts another term in a variable's
place must make the result matter only where that term is one.
"""

from collections.abc import Callable, Hashable, Iterable
from fractions import Fraction
from math import gcd
from typing import Any, TypeVar, assert_never

from fomaj.reasoning.budget import Budget
from fomaj.reasoning.counters.nodes import (
    ALWAYS,
    HERE,
    LENGTH,
    NEVER,
    TOTAL,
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
    Reads,
    Recognised,
    Residue,
    Weight,
    alone,
)
from fomaj.reasoning.dfa import Dfa
from fomaj.reasoning.findings import OutsideFragment

Made = TypeVar("Made", bound=NormalNode)

MAX_OFFSET = 64
_BYTES_PER_NODE = 1000


class Unanchored(OutsideFragment):
    """A quantifier may mend this, by taking the place itself as its variable."""

    def __init__(self, place: Combination) -> None:
        super().__init__("it looks at a position that is neither fixed nor a constant away from one variable")
        self.place = place

    @property
    def is_backwards(self) -> bool:
        """Whether the place is that of one variable, counted from the end of the string."""
        return [weight for quantity, weight in self.place.terms if quantity.free or quantity is TOTAL] == [1, -1]


def ceiling_of(combination: Combination) -> tuple[Weight, Weight] | None:
    """`(a, b)` such that it is at most `a * n + b`, for every n."""
    slope: Weight = 0
    constant = combination.constant
    for quantity, weight in combination.terms:
        match quantity:
            case _ if weight < 0 and quantity is not TOTAL:
                pass  # no quantity is negative
            case PositionVariable(is_far=True):
                return None
            case PositionVariable() | Counted():
                slope, constant = slope + weight, constant - (weight if quantity.free else 0)
            case OneIf():
                constant += weight
            case Residue(_, modulus):
                constant += weight * (modulus - 1)
            case _:
                assert_never(quantity)
    return slope, constant


def greatest_of(combination: Combination) -> Weight | None:
    """A constant that it never passes."""
    found = ceiling_of(combination)
    return found[1] if found and found[0] <= 0 else None


def _is_surely_natural(combination: Combination) -> bool:
    greatest = greatest_of(combination * -1)
    return greatest is not None and greatest <= 0


class Normaliser:
    def __init__(self, letters: int, budget: Budget) -> None:
        self.letters, self.budget = frozenset(range(letters)), budget
        self._made: dict[Hashable, Any] = {(AllOf, ()): ALWAYS, (Denial, ALWAYS): NEVER, (Counted, ALWAYS, None): TOTAL}
        self._moved: dict[tuple[PositionVariable, Combination], dict[NormalNode, Any]] = {}

    def _node(self, kind: Callable[..., Made], *fields: Hashable) -> Made:
        if (key := (kind, *fields)) not in self._made:
            self.budget.check(_BYTES_PER_NODE * len(self._made))
            self._made[key] = kind(*fields)
        node: Made = self._made[key]
        return node

    def denial(self, claim: Claim) -> Claim:
        if isinstance(claim, Reads) and claim.place.anchor and not claim.place.constant:
            return self.reads(self.letters - claim.letters, claim.place)
        return claim.claim if isinstance(claim, Denial) else self._node(Denial, claim)

    def all_of(self, claims: Iterable[Claim]) -> Claim:
        """It keeps one claim of the letter at each place, and one bound on either side of each sum."""
        flat = [part for claim in claims for part in (claim.claims if isinstance(claim, AllOf) else [claim])]
        kept: dict[Hashable, Claim] = {}
        bounds: dict[Hashable, Weight] = {}
        for claim in flat:
            match claim:
                case Reads(letters, place):
                    earlier = kept.get(place)
                    kept[place] = self.reads(letters & earlier.letters, place) if isinstance(earlier, Reads) else claim
                    if kept[place] is NEVER:
                        return NEVER
                case NonNegative(sum_) | Denial(NonNegative(sum_)):
                    sign = 1 if isinstance(claim, NonNegative) else -1
                    if (key := (sign, sum_.terms)) not in bounds or sign * sum_.constant < sign * bounds[key]:
                        kept[key], bounds[key] = claim, sum_.constant
                    if (-sign, sum_.terms) in bounds and bounds[1, sum_.terms] <= bounds[-1, sum_.terms]:
                        return NEVER
                case _:
                    kept[claim] = claim
        parts = set(kept.values())
        if NEVER in parts or any(isinstance(part, Denial) and part.claim in parts for part in parts):
            return NEVER
        if len(parts) == 1:
            return parts.pop()
        return self._node(AllOf, tuple(sorted(parts, key=lambda part: part.serial)))

    def both(self, a: Claim, b: Claim) -> Claim:
        return self.all_of((a, b))

    def any_of(self, claims: Iterable[Claim]) -> Claim:
        return self.denial(self.all_of([self.denial(claim) for claim in claims]))

    def choice(self, condition: Claim, then: Claim, otherwise: Claim) -> Claim:
        if then is otherwise:
            return then
        return self.any_of([self.both(condition, then), self.both(self.denial(condition), otherwise)])

    def reads(self, letters: frozenset[int], place: Combination) -> Claim:
        if not letters or _is_surely_natural(place * -1 - 1) or _is_surely_natural(place - LENGTH):
            return NEVER
        if place.free:
            if not place.anchor:
                raise Unanchored(place)
            _require_near(place)
            if letters == self.letters and not place.constant:
                return ALWAYS
        return self._node(Reads, letters, place)

    def recognised(self, automaton: Dfa, mark: PositionVariable | None) -> Claim:
        return self._node(Recognised, automaton, mark)

    def at_most(self, a: Combination, b: Combination) -> Claim:
        return self.non_negative(b - a)

    def equal(self, a: Combination, b: Combination) -> Claim:
        return self.both(self.at_most(a, b), self.at_most(b, a))

    def non_negative(self, combination: Combination) -> Claim:
        whole = combination * combination.denominator
        if _is_surely_natural(whole):
            return ALWAYS
        if _is_surely_natural(whole * -1 - 1):
            return NEVER
        if whole.terms[0][1] < 0:
            return self.denial(self.non_negative(whole * -1 - 1))
        factor = gcd(*[weight.numerator for _, weight in whole.terms])
        least = Combination.of(
            [(quantity, weight // factor) for quantity, weight in whole.terms], whole.constant // factor
        )
        if factor > 1:
            return self.non_negative(least)
        return self._without_counting(least) or self._node(NonNegative, least)

    def _without_counting(self, combination: Combination) -> Claim | None:
        """The claim that it is not negative, if that is one of a single letter or of a position."""
        match combination.terms:
            case [(OneIf(claim), 1)]:
                return claim
            case [(PositionVariable() as x, _), (Counted(body, None), _)] | [
                (Counted(body, None), _),
                (PositionVariable() as x, _),
            ]:
                sign, other = dict(combination.terms)[x], sum(w for q, w in combination.terms if q is not x)
                # If a body holds up to some position and never after, `x < count` says that it holds at x.
                if abs(sign) == 1 == -sign * other and not x.is_far and _falls(body):
                    place = alone(x) + (combination.constant if sign > 0 else -combination.constant - 1)
                    if -2 <= place.constant <= 2:
                        is_below = self.any_of([self.non_negative(place * -1 - 1), self.at(body, place)])
                        return self.denial(is_below) if sign > 0 else is_below
        reads = [
            (q.claim, weight) for q, weight in combination.terms if isinstance(q, OneIf) and isinstance(q.claim, Reads)
        ]
        if len(reads) < len(combination.terms) or len({claim.place for claim, _ in reads}) > 1:
            return None
        values = dict.fromkeys(self.letters, combination.constant)
        for claim, weight in reads:
            for letter in claim.letters:
                values[letter] += weight
        good, place = frozenset(letter for letter in values if values[letter] >= 0), reads[0][0].place
        return (
            self.denial(self.reads(self.letters - good, place))
            if combination.constant >= 0
            else self.reads(good, place)
        )

    def one_if(self, claim: Claim) -> Combination:
        return Combination(int(claim is ALWAYS)) if claim in (ALWAYS, NEVER) else alone(self._node(OneIf, claim))

    def residue(self, dividend: Combination, modulus: int) -> Combination:
        """For a positive modulus."""
        scale = dividend.denominator
        whole, modulus = dividend * scale, modulus * scale
        for quantity, weight in whole.terms:
            if isinstance(quantity, Residue) and weight * quantity.modulus % modulus == 0:
                return self.residue(whole + (quantity.dividend - alone(quantity)) * weight, modulus) * Fraction(
                    1, scale
                )
        reduced = Combination.of([(q, weight % modulus) for q, weight in whole.terms], whole.constant % modulus)
        greatest = greatest_of(reduced)
        if greatest is None or greatest >= modulus:
            # Of the two weights that would do, the one nearer to 0 keeps a difference of counts recognisable.
            terms = [(q, weight - modulus * (2 * weight > modulus)) for q, weight in reduced.terms]
            reduced = alone(self._node(Residue, Combination.of(terms, reduced.constant), modulus))
        return reduced * Fraction(1, scale)

    def counted(self, body: Claim, before: Combination | None = None) -> Combination:
        """How many positions of the string satisfy the body, below a bound if there is one."""
        if body is NEVER or (before is not None and _is_surely_natural(before * -1)):
            return Combination()
        if before is None or _is_surely_natural(before - LENGTH):
            return alone(self._node(Counted, body, None))
        if not before.free:
            return self.counted(self.both(body, self.at_most(alone(HERE) + 1, before)))
        if not (x := before.anchor):
            raise Unanchored(before)
        _require_near(before)
        offset, total = int(before.constant), alone(x if body is ALWAYS else self._node(Counted, body, x))
        for step in range(min(offset, 0), max(offset, 0)):
            total += self.one_if(self.at(body, alone(x) + step)) * (1 if offset > 0 else -1)
        return total

    def at(self, body: Claim, place: Combination) -> Claim:
        """The place is in the string, and the body holds there."""
        return self.both(self.reads(self.letters, place), self.moved(body, HERE, place))

    def moved(self, claim: Claim, variable: PositionVariable, place: Combination) -> Claim:
        """With the place for the variable."""
        done = self._moved.setdefault((variable, place), {variable: place})
        return Rewriter(self, variable, done).claim(claim)

    def moved_sum(self, combination: Combination, variable: PositionVariable, place: Combination) -> Combination:
        done = self._moved.setdefault((variable, place), {variable: place})
        return Rewriter(self, variable, done).combination(combination)


class Rewriter:
    """Replaces some nodes, and builds anew those that hold the variable. It does not enter the body of a count."""

    def __init__(self, normal: Normaliser, variable: PositionVariable, replacements: dict[NormalNode, Any]) -> None:
        self._normal, self._variable, self._done = normal, variable, replacements

    def claim(self, claim: Claim) -> Claim:
        if claim not in self._done:
            self._done[claim] = self._claim(claim) if self._variable in claim.free else claim
        found: Claim = self._done[claim]
        return found

    def combination(self, combination: Combination) -> Combination:
        parts = [self._quantity(quantity) * weight for quantity, weight in combination.terms]
        terms = [term for part in parts for term in part.terms]
        return Combination.of(terms, combination.constant + sum(part.constant for part in parts))

    def _claim(self, claim: Claim) -> Claim:
        normal = self._normal
        match claim:
            case Reads(letters, place):
                return normal.reads(letters, self.combination(place))
            case NonNegative(combination):
                return normal.non_negative(self.combination(combination))
            case AllOf(claims):
                return normal.all_of([self.claim(part) for part in claims])
            case Denial(denied):
                return normal.denial(self.claim(denied))
            case Recognised(automaton, _):
                place = self._quantity(self._variable)
                if place.constant or not place.anchor:
                    raise OutsideFragment(
                        "it counts a regular property up to a position that is not next to a variable"
                    )
                return normal.recognised(automaton, place.anchor)
            case _:
                assert_never(claim)

    def _quantity(self, quantity: Quantity) -> Combination:
        normal = self._normal
        if quantity not in self._done:
            match quantity:
                case OneIf(claim):
                    self._done[quantity] = normal.one_if(self.claim(claim))
                case Residue(dividend, modulus) if self._variable in quantity.free:
                    self._done[quantity] = normal.residue(self.combination(dividend), modulus)
                case Counted(body, before) if before is self._variable:
                    self._done[quantity] = normal.counted(body, self._quantity(self._variable))
                case _:
                    return alone(quantity)
        found: Combination = self._done[quantity]
        return found


def _require_near(place: Combination) -> None:
    if not -MAX_OFFSET <= place.constant <= MAX_OFFSET:
        raise OutsideFragment(f"it looks more than {MAX_OFFSET} positions away from a variable")


def _falls(body: Claim) -> bool:
    """Whether it surely stays false from the first position at which it is."""
    match body:
        case NonNegative(combination):
            return _never_grows(combination)
        case Denial(NonNegative(combination)):
            return _never_grows(combination * -1)
    return False


def _never_grows(combination: Combination) -> bool:
    counts = {q.body: weight for q, weight in combination.terms if isinstance(q, Counted) and q.free}
    return all(
        not quantity.free
        or (isinstance(quantity, Counted | PositionVariable) and weight < 0)
        or (isinstance(quantity, OneIf) and counts.get(quantity.claim) == weight)  # a count up to and including HERE
        for quantity, weight in combination.terms
    )
