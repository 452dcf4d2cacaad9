"""The expressions of a spec: position entries, scales and score biases.

The parser folds constants and enforces the rules of the format, so a tree holds only what the comments here allow.
"""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, TypeAlias

Name: TypeAlias = Literal["i", "j", "n", "N"]
Operator: TypeAlias = Literal["+", "-", "*", "/", "//", "%"]
Relation: TypeAlias = Literal["<", "<=", "==", "!=", ">=", ">"]
Function: TypeAlias = Literal["sqrt", "sin", "cos"]


@dataclass(frozen=True)
class Constant:
    value: Fraction

    @staticmethod
    def of(integer: int) -> "Constant":
        return Constant(Fraction(integer))


@dataclass(frozen=True)
class Variable:
    name: Name


@dataclass(frozen=True)
class Negate:
    operand: "Rational"


@dataclass(frozen=True)
class Binary:
    """`x / 0` and `x // 0` are 0, and `x % 0` is `x`. The operands of `//` and `%` satisfy `is_integer`."""

    operator: Operator
    left: "Rational"
    right: "Rational"


@dataclass(frozen=True)
class Compare:
    """Worth 1 or 0."""

    relation: Relation
    left: "Rational"
    right: "Rational"


@dataclass(frozen=True)
class Power:
    """The exponent is at least 2: the parser turns `x^0` into 1, `x^1` into `x` and `x^-k` into `1 / x^k`."""

    base: "Rational"
    exponent: int


@dataclass(frozen=True)
class Exponential:
    """`0^0` is 1. The exponent satisfies `is_integer`, is never negative, and is bounded by a polynomial."""

    base: int
    exponent: "Rational"


@dataclass(frozen=True)
class Apply:
    """Its real value is rounded once. The square root of a negative number leaves the transformer undefined."""

    function: Function
    argument: "Rational"


Rational: TypeAlias = Constant | Variable | Negate | Binary | Compare | Power | Exponential
Expression: TypeAlias = Rational | Apply


@dataclass(frozen=True)
class RoundedStep:
    """What format 2 adds: a step on values that are already rounded. It becomes an operation of the graph."""

    function: 'Operator | Relation | Literal["pi", "sqrt", "sin", "cos", "exp", "log", "min", "max"]'
    operands: tuple["RealExpression", ...] = ()


RealExpression: TypeAlias = Expression | RoundedStep


def parts(expression: Expression) -> tuple[Rational, ...]:
    match expression:
        case Constant() | Variable():
            return ()
        case Negate(only) | Power(only, _) | Exponential(_, only) | Apply(_, only):
            return (only,)
        case Binary(_, left, right) | Compare(_, left, right):
            return (left, right)


def variables(expression: Expression) -> frozenset[Name]:
    if isinstance(expression, Variable):
        return frozenset({expression.name})
    return frozenset().union(*map(variables, parts(expression)))


def is_integer(expression: Expression) -> bool:
    """Whether its form alone makes the value an integer."""
    match expression:
        case Constant(value):
            return value.denominator == 1
        case Binary("/", _, _) | Apply():
            return False
        case Compare():
            return True
        case _:
            return all(map(is_integer, parts(expression)))
