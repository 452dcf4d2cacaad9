"""Upper bounds that hold at every length, for weights, expressions and errors."""

import decimal
import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fomaj._polynomials import Polynomial
from fomaj._values import decimal_digits
from fomaj.transformer.graph.indices import Size
from fomaj.transformer.graph.operations import Values
from fomaj.transformer.spec.expressions import (
    Apply,
    Binary,
    Compare,
    Constant,
    Exponential,
    Expression,
    Negate,
    Power,
    Rational,
    Variable,
)

_KEPT_BITS = 32
_LOG2_E = Fraction(14427, 10000)  # rounded up
LARGEST_EXPONENT = 64  # up to here, exp is bounded closely, and not by a power of two


@dataclass(frozen=True)
class Magnitude:
    """`factor * N^power * 2^growth(n)`, where N >= 1 and no coefficient of `growth` is negative.

    Each operation gives a bound that is at least the exact result, for every n and N.
    """

    factor: Fraction
    power: int = 0
    growth: Polynomial[int] = Polynomial(())  # noqa: RUF009 - it is immutable

    def __add__(self, other: "Magnitude | Fraction | int") -> "Magnitude":
        other = bound(other)
        return self._covering(other, _round_up(self.factor + other.factor))

    def __or__(self, other: "Magnitude | Fraction | int") -> "Magnitude":
        """The greater of the two."""
        other = bound(other)
        return self._covering(other, max(self.factor, other.factor))

    def __mul__(self, other: "Magnitude | Fraction | int") -> "Magnitude":
        other = bound(other)
        return Magnitude(_round_up(self.factor * other.factor), self.power + other.power, self.growth + other.growth)

    def __pow__(self, exponent: int) -> "Magnitude":
        return Magnitude(_round_up(self.factor**exponent), self.power * exponent, self.growth * exponent)

    def sqrt(self) -> "Magnitude":
        a, b = self.factor.as_integer_ratio()
        root = Fraction(math.isqrt(a * b << 2 * _KEPT_BITS) + (a > 0), b << _KEPT_BITS)
        halved = Polynomial.of(*((c + 1) // 2 for c in self.growth.coefficients))
        return Magnitude(_round_up(root), (self.power + 1) // 2, halved)

    def exp(self, markers: int) -> "Magnitude | None":
        """None if that is past every 2^poly(n)."""
        if self.is_constant and self.factor <= LARGEST_EXPONENT:
            return bound(enclosed("exp", self.factor)[1])
        if not self.growth.is_constant or self.growth(0) > LARGEST_EXPONENT:
            return None
        bits = Polynomial.of(math.ceil(self.factor * _LOG2_E * (1 << self.growth(0))))
        for _ in range(self.power):
            bits *= Polynomial.of(markers, 1)
        return Magnitude(Fraction(1), 0, bits)

    def log(self) -> "Magnitude":
        """Or 0, if that is greater. It uses that log N and n are at most N."""
        doublings = Magnitude(Fraction(sum(self.growth.coefficients)), self.growth.degree)
        return bound(enclosed("ln", max(self.factor, Fraction(1)))[1]) + POSITIONS * max(self.power, 0) + doublings

    @property
    def is_constant(self) -> bool:
        """Whether `factor` alone is a bound."""
        return not self.factor or (self.power <= 0 and not self.growth.coefficients)

    @property
    def bits(self) -> int:
        """About how many it costs to work with."""
        return max(map(int.bit_length, self.factor.as_integer_ratio())) + abs(self.power) + self.growth(1)

    def at(self, n: int, positions: int) -> Fraction:
        return self.factor * Fraction(positions) ** self.power * (1 << self.growth(n))

    def _covering(self, other: "Magnitude", factor: Fraction) -> "Magnitude":
        if not (self.factor and other.factor):
            return self if self.factor else other
        return Magnitude(factor, max(self.power, other.power), self.growth | other.growth)


POSITIONS = Magnitude(Fraction(1), power=1)


def bound(value: Magnitude | Fraction | int) -> Magnitude:
    return value if isinstance(value, Magnitude) else Magnitude(_round_up(abs(Fraction(value))))


def least(*bounds: Magnitude | None) -> Magnitude | None:
    """Of several bounds on one quantity, the one that is the least on long strings."""

    def order(own: Magnitude) -> tuple[Any, ...]:
        doublings = math.log2(own.factor.numerator) - math.log2(own.factor.denominator) if own.factor else -math.inf
        growth = own.growth.coefficients[:0:-1]
        return bool(own.factor), len(growth), growth, own.power, doublings + min(own.growth(0), 1 << 1000)

    return min(filter(None, bounds), key=order, default=None)


def largest_size(size: Size) -> Magnitude:
    return bound(sum(max(0, c) for c in size.coefficients)) * POSITIONS**size.degree


def enclosed(function: Literal["exp", "ln", "sqrt"], x: Fraction) -> tuple[Fraction, Fraction]:
    """Two close fractions that the value lies between. `decimal` rounds these three functions correctly."""
    ends = []
    for side, rounding in ((-1, decimal.ROUND_FLOOR), (1, decimal.ROUND_CEILING)):
        with decimal_digits(20) as context:
            context.rounding = rounding
            value = Fraction(getattr(context.divide(x.numerator, x.denominator), function)())
            ends.append(value + side * abs(value) * context.flags[decimal.Inexact] / 10**18)
    return ends[0], ends[1]


def _round_up(value: Fraction) -> Fraction:
    unit = Fraction(2) ** (value.numerator.bit_length() - value.denominator.bit_length() - _KEPT_BITS)
    return math.ceil(value / unit) * unit


def _parts(values: Values) -> Iterator[Fraction | NDArray[Any]]:
    if isinstance(values, tuple):
        for part in values:
            yield from _parts(part)
    elif isinstance(values, Fraction) or values.size:
        yield values


def _exactly(entry: Any) -> Fraction:
    return Fraction(entry.item() if isinstance(entry, np.generic) else entry)


def extremes(values: Values) -> tuple[Fraction, Fraction]:
    """The least and the greatest entry."""
    ends = [
        _exactly(end)
        for part in _parts(values)
        for end in ([part] if isinstance(part, Fraction) else [part.min(), part.max()])
    ]
    return min(ends, default=Fraction(0)), max(ends, default=Fraction(0))


def largest_entry(weights: Values | None) -> Magnitude:
    return bound(0 if weights is None else max(map(abs, extremes(weights))))


def largest_inverse(values: Values) -> Magnitude:
    """Of an entry that is not 0."""
    sizes = (np.abs(part[part != 0]) for part in map(np.atleast_1d, _parts(values)))  # type: ignore[arg-type]
    return bound(max((1 / _exactly(own.min()) for own in sizes if own.size), default=0))


def are_whole(values: Values) -> bool:
    return all(part.denominator == 1 if isinstance(part, Fraction) else not np.any(part % 1) for part in _parts(values))


def largest_row_sum(matrix: Values) -> Magnitude:
    """The greatest sum of the absolute values in a row."""
    assert not isinstance(matrix, Fraction)
    if not isinstance(matrix, tuple):
        with np.errstate(over="ignore"):
            total = float(np.abs(matrix).sum(axis=1, dtype=np.float64).max(initial=0))
        if math.isfinite(total):
            # In any order, a sum of k terms of one sign loses less than k * 2^-52 of its value.
            return bound(Fraction(total) * (1 + Fraction(matrix.shape[1], 1 << 52)))
    rows: Any = matrix
    return bound(max(sum(abs(_exactly(entry)) for entry in row) for row in rows))


def largest_value(expression: Expression, markers: int | None) -> Magnitude:
    """With None for `markers`, the bound holds for any number of them, and its `growth` is a polynomial in N."""
    match expression:
        case Apply("sqrt", argument):
            return _extent(argument, markers).size.sqrt()
        case Apply():
            return bound(1)
        case _:
            return _extent(expression, markers).size


def largest_inverse_value(expression: Expression, markers: int) -> Magnitude | None:
    """Of a value that is not 0."""
    match expression:
        case Apply("sqrt", argument):
            return _extent(argument, markers).inverse.sqrt()
        case Apply():
            return None
        case _:
            return _extent(expression, markers).inverse


@dataclass(frozen=True)
class _Extent:
    """A quotient is large when its divisor is small, and how small a sum can be depends on denominators."""

    size: Magnitude  # at least |x|
    inverse: Magnitude  # at least 1 / |x|, unless x = 0
    denominator: Magnitude  # at least that of x in lowest terms


def _extent(expression: Rational, markers: int | None) -> _Extent:
    one = bound(1)
    match expression:
        case Constant(value):
            return _Extent(bound(value), bound(1 / value if value else 0), bound(value.denominator))
        case Variable("N"):
            return _Extent(POSITIONS, Magnitude(Fraction(1), power=-1), one)
        case Variable("n") if markers is not None:
            return _Extent(POSITIONS, Magnitude(Fraction(1 + markers), power=-1), one)
        case Variable():
            return _Extent(POSITIONS, one, one)
        case Compare():
            return _Extent(one, one, one)
        case Negate(operand):
            return _extent(operand, markers)
        case Power(base, exponent):
            x = _extent(base, markers)
            return _Extent(x.size**exponent, x.inverse**exponent, x.denominator**exponent)
        case Exponential(integer, times):
            bits = max(0, abs(integer) - 1).bit_length()
            return _Extent(Magnitude(Fraction(1), 0, _greatest(times, markers or 0) * bits), one, one)
        case Binary(symbol, left, right):
            x, y = _extent(left, markers), _extent(right, markers)
            common = x.denominator * y.denominator
            match symbol:
                case "+" | "-":
                    return _Extent(x.size + y.size, common, common)
                case "*":
                    return _Extent(x.size * y.size, x.inverse * y.inverse, common)
                case "/":
                    return _Extent(x.size * y.inverse, x.inverse * y.size, common * y.size | 1)
                case "//":
                    return _Extent(x.size, one, one)
                case "%":
                    by_constant = isinstance(right, Constant) and right.value != 0
                    return _Extent(y.size if by_constant else x.size | y.size, one, one)


def _greatest(exponent: Rational, markers: int) -> Polynomial[int]:
    """At least the size of an exponent, with each of its variables at its greatest."""
    match exponent:
        case Variable(name):
            return Polynomial.of(0 if name == "n" else markers if name == "N" else max(0, markers - 1), 1)
        case Binary("+" | "-", left, right):
            return _greatest(left, markers) + _greatest(right, markers)
        case Binary("*", left, right):
            return _greatest(left, markers) * _greatest(right, markers)
        case Constant(value):
            return Polynomial.of(abs(int(value)))
    size = _extent(exponent, markers).size
    assert not size.growth.coefficients, f"the parser refuses an exponent that grows exponentially, but left {exponent}"
    return math.prod([Polynomial.of(markers, 1)] * size.power, start=Polynomial.of(math.ceil(size.factor)))
