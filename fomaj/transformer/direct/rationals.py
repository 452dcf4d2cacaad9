"""Exact arithmetic on GMP's rationals, and the exact values of a spec's expressions."""

import operator
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import Any, TypeAlias, assert_never

from gmpy2 import mpq

from fomaj.errors import LimitError
from fomaj.transformer.direct.system import System
from fomaj.transformer.spec.expressions import Binary, Compare, Constant, Exponential, Negate, Power, Rational, Variable

MAX_EXPRESSION_BITS = 1 << 24

Scope: TypeAlias = Mapping[str, int]

_ZERO, _ONE = mpq(0), mpq(1)
_OPERATIONS: dict[str, Callable[[mpq, mpq], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda x, y: x / y if y else _ZERO,
    "//": lambda x, y: mpq(x.numerator // y.numerator) if y else _ZERO,
    "%": lambda x, y: mpq(x.numerator % y.numerator) if y else x,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}


class Rationals(System):
    zero = mpq(0)

    def __init__(self) -> None:
        super().__init__()
        self.add, self.subtract, self.multiply = operator.add, operator.sub, operator.mul

    def constant(self, value: mpq) -> mpq:
        return value

    def divide(self, x: mpq, y: mpq) -> mpq:
        return x / y if y else self.zero

    def sum(self, terms: Iterable[mpq]) -> mpq:
        return sum(terms, self.zero)

    def export(self, x: mpq) -> Fraction:
        return Fraction(int(x.numerator), int(x.denominator))


def value_of(expression: Rational, scope: Scope) -> mpq:
    return as_function(expression)(scope)


def as_function(expression: Rational) -> Callable[[Scope], mpq]:
    """A bias is evaluated for every pair of positions, so its tree is taken apart only once."""
    match expression:
        case Variable(name):
            return lambda scope: mpq(scope[name])
        case Constant(value):
            constant = mpq(value.numerator, value.denominator)
            return lambda _: constant
        case Binary(symbol, left, right):
            combine, x, y = _OPERATIONS[symbol], as_function(left), as_function(right)
            return lambda scope: combine(x(scope), y(scope))
        case Compare(relation, left, right):
            holds, x, y = _OPERATIONS[relation], as_function(left), as_function(right)
            return lambda scope: _ONE if holds(x(scope), y(scope)) else _ZERO
        case Negate(operand):
            x = as_function(operand)
            return lambda scope: -x(scope)
        case Power(base, exponent):
            x = as_function(base)
            return lambda scope: _power(x(scope), exponent)
        case Exponential(integer, times):
            x = as_function(times)
            return lambda scope: _power(mpq(integer), int(x(scope)))
        case _:
            assert_never(expression)


def _power(base: mpq, exponent: int) -> mpq:
    doublings = max(abs(base.numerator), base.denominator).bit_length() - 1
    if doublings == 0 and exponent > 0:  # the base is -1, 0 or 1, and the exponent may not fit a machine word
        return base if exponent % 2 else abs(base)
    # GMP aborts the process when it cannot allocate.
    if doublings * exponent > MAX_EXPRESSION_BITS:
        raise LimitError(f"at this length a power in the spec has more than the limit of {MAX_EXPRESSION_BITS} bits")
    return base**exponent
