"""The normal form that counter machines run: connectives over letters and linear constraints on counts.

A `Normaliser` makes each node once, so nodes are equal only if they are the same object.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import count
from math import lcm
from typing import TypeAlias

from fomaj.reasoning.dfa import Dfa

Weight: TypeAlias = int | Fraction

_serials = count()


@dataclass(frozen=True, eq=False)
class NormalNode:
    serial: int = field(default_factory=_serials.__next__, init=False, repr=False)  # orders nodes alike in every run
    free: frozenset[PositionVariable] = field(init=False, repr=False)
    reach: int = field(init=False, repr=False)  # how far from a variable it reads letters, its counts' bodies too

    def __post_init__(self) -> None:
        parts: list[NormalNode] = []
        for value in self.__dict__.values():
            if isinstance(value, Combination):
                parts += [quantity for quantity, _ in value.terms]
            else:
                parts += [part for part in (value if type(value) is tuple else [value]) if isinstance(part, NormalNode)]
        free, reach = (
            frozenset[PositionVariable]().union(*[part.free for part in parts]),
            [part.reach for part in parts],
        )
        if isinstance(self, PositionVariable):
            free = frozenset({self})
        elif isinstance(self, Counted):
            free = self.before.free if self.before else frozenset()
        elif isinstance(self, Reads) and free:
            reach = [abs(int(self.place.constant))]
        self.__dict__.update(free=free, reach=max(reach, default=0))


@dataclass(frozen=True)
class Combination:
    """A constant plus weighted quantities. The weights may be fractions, as in `n // 2 = (n - n % 2) / 2`."""

    constant: Weight = 0
    terms: tuple[tuple[Quantity, Weight], ...] = ()

    @staticmethod
    def of(terms: Iterable[tuple[Quantity, Weight]], constant: Weight = 0) -> Combination:
        weights: dict[Quantity, Weight] = {}
        for quantity, weight in terms:
            weights[quantity] = weights.get(quantity, 0) + weight
        kept = [(quantity, _plain(weight)) for quantity, weight in weights.items() if weight]
        return Combination(_plain(constant), tuple(sorted(kept, key=lambda term: term[0].serial)))

    def __add__(self, other: Combination | Weight) -> Combination:
        if isinstance(other, Combination):
            return Combination.of(self.terms + other.terms, self.constant + other.constant)
        return Combination(_plain(self.constant + other), self.terms)

    def __sub__(self, other: Combination | Weight) -> Combination:
        return self + other * -1

    def __mul__(self, factor: Weight) -> Combination:
        return Combination.of([(quantity, weight * factor) for quantity, weight in self.terms], self.constant * factor)

    @cached_property
    def free(self) -> frozenset[PositionVariable]:
        return frozenset[PositionVariable]().union(*[quantity.free for quantity, _ in self.terms])

    @property
    def denominator(self) -> int:
        return lcm(self.constant.denominator, *[weight.denominator for _, weight in self.terms])

    @property
    def unbounded_part(self) -> Combination:
        return Combination(0, tuple(term for term in self.terms if not isinstance(term[0], Bounded)))

    @property
    def is_bounded(self) -> bool:
        return not self.unbounded_part.terms

    @property
    def anchor(self) -> PositionVariable | None:
        """The variable, if this is a position of the string plus a whole constant."""
        match self.terms:
            case [(PositionVariable(is_far=False) as position, 1)] if self.constant.denominator == 1:
                return position
        return None


def _plain(weight: Weight) -> Weight:
    return weight.numerator if weight.denominator == 1 else weight


def alone(quantity: Quantity) -> Combination:
    return Combination(0, ((quantity, 1),))


@dataclass(frozen=True, eq=False)
class PositionVariable(NormalNode):
    """A variable over the positions of the string. A far one is any natural number instead."""

    is_far: bool = False


@dataclass(frozen=True, eq=False)
class Counted(NormalNode):
    """How many positions below `before`, or in the whole string, satisfy the body, whose only variable is HERE."""

    body: Claim
    before: PositionVariable | None


@dataclass(frozen=True, eq=False)
class OneIf(NormalNode):
    claim: Claim


@dataclass(frozen=True, eq=False)
class Residue(NormalNode):
    dividend: Combination  # with whole weights
    modulus: int


@dataclass(frozen=True, eq=False)
class Reads(NormalNode):
    """The place is in the string and holds one of the letters. It has an anchor, or no variable at all."""

    letters: frozenset[int]
    place: Combination


@dataclass(frozen=True, eq=False)
class NonNegative(NormalNode):
    combination: Combination  # with whole weights that have no common factor, of which the first is positive


@dataclass(frozen=True, eq=False)
class AllOf(NormalNode):
    claims: tuple[Claim, ...]


@dataclass(frozen=True, eq=False)
class Denial(NormalNode):
    claim: Claim


@dataclass(frozen=True, eq=False)
class Recognised(NormalNode):
    """The automaton accepts the string. With a mark, it reads `letter + the size of the alphabet` at that position."""

    automaton: Dfa
    mark: PositionVariable | None


Bounded: TypeAlias = OneIf | Residue
Quantity: TypeAlias = PositionVariable | Counted | OneIf | Residue
Claim: TypeAlias = Reads | NonNegative | AllOf | Denial | Recognised

HERE = PositionVariable()
ALWAYS = AllOf(())
NEVER = Denial(ALWAYS)
TOTAL = Counted(ALWAYS, None)
LENGTH = alone(TOTAL)
