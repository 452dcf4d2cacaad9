"""The expressions of a spec, written in the language: with short integers where they fit, else with the library's."""

from fomaj.transformer.error.magnitudes import Magnitude, largest_value
from fomaj.transformer.sentence.bits import NO_BITS, Bits
from fomaj.transformer.sentence.tables import SHORT_LIMIT, limbs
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
    is_integer,
    parts,
)
from fomaj.transformer.spec.numerals import bits_of

# A term is right at every length. It is chosen if it also fits a machine word on strings of up to this many letters.
_LONGEST_EXPECTED = 1 << 20

_OPERATIONS = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "//": "floor_divide", "%": "modulo"}
_SUM, _PRODUCT, _SIGNED, _POWER, _ATOM = range(5)


def argument(expression: Expression) -> Rational:
    """The exact part of an expression: all of it, but for a function around it."""
    return expression.argument if isinstance(expression, Apply) else expression


def magnitude(expression: Rational) -> Magnitude:
    return largest_value(expression, markers=None)


def is_short(expression: Rational) -> bool:
    match expression:
        case Compare():
            return True
        case Exponential(base, _):
            return abs(base) <= 1
    if not (is_integer(expression) and all(map(is_short, parts(expression)))):
        return False
    bound = magnitude(expression)
    return not bound.growth.coefficients and bound.at(0, _LONGEST_EXPECTED) < SHORT_LIMIT


def is_all_short(expression: Expression) -> bool:
    """Whether no long number is needed, not even inside a comparison."""
    if isinstance(expression, Apply):
        return is_all_short(expression.argument)
    return is_short(expression) and all(map(is_all_short, parts(expression)))


def term(expression: Rational, tightness: int = _SUM) -> str:
    """A short integer, in parentheses if it binds less tightly than its place demands."""
    text, own = _term(expression)
    return text if own >= tightness else f"({text})"


def _term(expression: Rational) -> tuple[str, int]:
    match expression:
        case Constant(value):
            return str(value), _ATOM if value >= 0 else _SIGNED
        case Variable(name):
            return name, _ATOM
        case Negate(operand):
            return f"-{term(operand, _POWER)}", _SIGNED
        case Binary(operator, left, right):
            level = _SUM if operator in ("+", "-") else _PRODUCT
            return f"{term(left, level)} {operator} {term(right, level + 1)}", level
        case Power(base, exponent):
            return f"{term(base, _ATOM)}^{exponent}", _POWER
        case Compare():
            return f"one_if({is_not_zero(expression)})", _ATOM
        case Exponential(0, times):
            return f"one_if({term(times)} = 0)", _ATOM
        case Exponential(unit, times):
            return f"(if {term(times, _PRODUCT)} % 2 = 0 then 1 else {unit})", _ATOM


def comparison(relation: str, left: Rational, right: Rational) -> str:
    if is_short(left) and is_short(right):
        return f"{term(left)} {relation} {term(right)}"
    return f"compare({rational(left)}, {rational(right)}) {relation} 0"


def is_not_zero(expression: Expression) -> str:
    """A formula. The root of a negative number is 0, and no rational but 0 is a multiple of π/2."""
    match expression:
        case Compare(relation, left, right):
            return comparison(relation.replace("==", "="), left, right)
        case Apply(function, inner):
            relation_to_zero = {"sqrt": ">", "sin": "!=", "cos": None}[function]
            return "true" if relation_to_zero is None else comparison(relation_to_zero, inner, Constant.of(0))
        case _:
            return comparison("!=", expression, Constant.of(0))


def integer(expression: Rational) -> str:
    """An Integer of the library, for an expression that `is_integer`."""
    match expression:
        case _ if is_short(expression):
            return f"integer({term(expression)})"
        case Constant(value):
            return f"long({limbs(int(value))})"
        case Negate(operand):
            return f"negate({integer(operand)})"
        case Binary(operator, left, right):
            return f"{_OPERATIONS[operator]}({integer(left)}, {integer(right)})"
        case Power(base, exponent):
            return f"power({integer(base)}, {exponent})"
        case Exponential(constant, times):
            return f"power({integer(Constant.of(constant))}, {term(times)})"
    raise AssertionError(expression)


def rational(expression: Rational) -> str:
    """A Rational of the library."""
    match expression:
        case _ if is_integer(expression):
            return f"rational({term(expression)}, 1)" if is_short(expression) else f"whole({integer(expression)})"
        case Constant(value):
            return _quotient(Constant.of(value.numerator), Constant.of(value.denominator))
        case Binary("/", left, right) if is_integer(left) and is_integer(right):
            return _quotient(left, right)
        case Binary(operator, left, right):
            return f"{_OPERATIONS[operator]}({rational(left)}, {rational(right)})"
        case Negate(operand):
            return f"negate({rational(operand)})"
        case Power(base, exponent):
            return f"power({rational(base)}, {exponent})"
    raise AssertionError(expression)


def _quotient(left: Rational, right: Rational) -> str:
    if is_short(left) and is_short(right):
        return f"rational({term(left)}, {term(right)})"
    return f"fraction({integer(left)}, {integer(right)})"


def length(expression: Rational) -> Bits:
    """The bits of every numerator and denominator that the library meets on the way. It never reduces a fraction."""
    match expression:
        case Constant(value):
            return Bits.of(bits_of(value))
        case Variable():
            return Bits.holding(magnitude(expression))
        case Exponential(_, times):
            return Bits.holding(magnitude(expression)) | (NO_BITS if is_all_short(times) else length(times))
        case Negate(operand):
            return length(operand)
        case Power(base, exponent):
            return length(base) * exponent
        case Binary(_, left, right) | Compare(_, left, right):
            return length(left) + length(right) + 1
