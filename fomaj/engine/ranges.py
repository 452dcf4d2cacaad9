"""Interval arithmetic, on values of every shape."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from math import inf
from typing import NamedTuple

from fomaj.engine.abi import GREATEST_WORD, LEAST_WORD, MAX_LENGTH
from fomaj.logic import kernel as k
from fomaj.logic.kernel import BOOL, Op

_HUGE_BITS = 200
_HUGE = 1 << _HUGE_BITS  # past this a bound is given up, before it grows too long to compute with


class Limits(NamedTuple):
    start: k.Expr
    end: k.Expr
    hold_zero: bool  # whatever their values


class Range(NamedTuple):
    """An integer, or a table's length, lies in `low..=high`. The ends are integers or infinite.

    `parts` describes a table's entries or a record's fields. `declared` are limits that the value was checked against.
    """

    low: float
    high: float
    parts: tuple[Range, ...] = ()
    declared: Limits | None = None

    @property
    def magnitude(self) -> float:
        return max(-self.low, self.high)

    @property
    def fits_word(self) -> bool:
        return self.low >= LEAST_WORD and self.high <= GREATEST_WORD

    def join(self, other: Range) -> Range:
        parts = tuple(map(Range.join, self.parts, other.parts))
        if self.declared == other.declared or other.is_blank_of(self):
            declared = self.declared
        else:
            declared = other.declared if self.is_blank_of(other) else None
        return Range(min(self.low, other.low), max(self.high, other.high), parts, declared)

    def meet(self, other: Range) -> Range:
        low, parts = max(self.low, other.low), tuple(map(Range.meet, self.parts, other.parts))
        return Range(low, max(low, min(self.high, other.high)), parts, other.declared or self.declared)

    def is_blank_of(self, other: Range) -> bool:
        return self.low == self.high == 0 and other.declared is not None and other.declared.hold_zero

    def in_memory(self, shape: k.Shape) -> Range:
        """What is known of a value that native code has computed."""
        greatest = MAX_LENGTH if isinstance(shape, k.TableShape) else GREATEST_WORD
        if self.low >= LEAST_WORD and self.high <= greatest:
            return self
        low, high = (min(max(end, LEAST_WORD), greatest) for end in (self.low, self.high))
        return Range(low, high, self.parts, self.declared)


TRUTH, INTEGERS, WORDS = Range(0, 1), Range(-inf, inf), Range(LEAST_WORD, GREATEST_WORD)


def parts_of(shape: k.Shape) -> tuple[k.Shape, ...]:
    if isinstance(shape, k.RecordShape):
        return shape.fields
    return (shape.entry,) if isinstance(shape, k.TableShape) else ()


def anything(shape: k.Shape) -> Range:
    if isinstance(shape, k.Scalar):
        return TRUTH if shape is BOOL else INTEGERS
    return Range(0, inf if isinstance(shape, k.TableShape) else 0, tuple(map(anything, parts_of(shape))))


def blank(shape: k.Shape) -> Range:
    return Range(0, 0, tuple(map(blank, parts_of(shape))))


def hull(ends: Iterable[float]) -> Range:
    found = sorted(ends)
    low, high = found[0], found[-1]
    return Range(-inf if low < -_HUGE else min(low, _HUGE), inf if high > _HUGE else max(high, -_HUGE))


def times(a: float, b: float) -> float:
    return a * b if a and b else 0


def _corners(function: Callable[[float, float], float], a: Range, b: Range) -> Range:
    return hull(function(x, y) for x in a[:2] for y in b[:2])


def _quotient(a: float, positive: float) -> float:
    return a if abs(a) == inf else -(a < 0) if positive == inf else a // positive


def _shifted(a: float, places: float) -> float:
    return _quotient(a, inf if places > 2 * _HUGE_BITS else 1 << int(max(places, 0)))


def _bit_length(a: float) -> float:
    return inf if a == inf else int(a).bit_length()


def _power(exponent: float, cap: float) -> float:
    return 1 << int(max(0, min(exponent, _bit_length(max(cap, 1)) - 1, _HUGE_BITS + 1)))


def of_primitive(op: Op, *operands: Range) -> Range:
    a, b = operands[0], operands[-1]
    match op:
        case Op.ADD:
            return hull((a.low + b.low, a.high + b.high))
        case Op.SUB:
            return hull((a.low - b.high, a.high - b.low))
        case Op.MUL:
            return _corners(times, a, b)
        case Op.DIV if b.low > 0:
            return _corners(_quotient, a, b)
        case Op.DIV:
            return hull((0, a.low, a.high) if b.low == 0 else (-a.magnitude, a.magnitude))
        case Op.MOD if b.low > 0:
            return Range(0, min(b.high - 1, a.high if a.low >= 0 else inf))
        case Op.MOD if a.low >= 0 and b.low == 0:
            return Range(0, a.high)
        case Op.MOD:
            return hull((0, b.low, b.high, *((a.low, a.high) if b.high >= 0 else ())))
        case Op.SHIFT:
            return _corners(_shifted, a, b)
        case Op.POW2:
            return _corners(_power, a, b)
        case Op.BITLEN:
            return Range(_bit_length(max(a.low, 0)), _bit_length(a.magnitude))
        case Op.POWMOD:
            return Range(0, max(0, b.high - 1))
        case Op.LESSER:
            return Range(min(a.low, b.low), min(a.high, b.high))
        case Op.GREATER:
            return Range(max(a.low, b.low), max(a.high, b.high))
    return TRUTH
