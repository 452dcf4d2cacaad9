"""The expressions of format 2, which have functions anywhere. The largest rational parts stay exact."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial, reduce
from itertools import product
from typing import Any, Literal, TypeAlias

from fomaj._choices import choices_for
from fomaj.errors import FomajError, LimitError
from fomaj.transformer.spec import expression_parser as exact
from fomaj.transformer.spec.expression_parser import MAX_DEPTH, MAX_POWER, ONE, ZERO, binary, compared
from fomaj.transformer.spec.expressions import (
    Apply,
    Binary,
    Compare,
    Constant,
    Exponential,
    Name,
    Negate,
    Operator,
    Power,
    Rational,
    RealExpression,
    RoundedStep,
    Variable,
    is_integer,
    parts,
    variables,
)
from fomaj.transformer.spec.numerals import quote

MAX_WRITTEN_OUT = 20_000

_FUNCTIONS = ("abs", "cos", "exp", "log", "max", "min", "sin", "sqrt")
_MOST_TRIED = 1024  # values of the variables, to see whether a sine is always rational
_PI, _TWO = RoundedStep("pi"), Constant.of(2)
# By Niven's theorem, these k are the only ones below 12 for which sin(pi k/6) is rational, and no other angle is.
_SINES_OF_SIXTHS = {0: "0", 1: "1/2", 3: "1", 5: "1/2", 6: "0", 7: "-1/2", 9: "-1", 11: "-1/2"}


@dataclass(frozen=True)
class PiTimes:
    """A rational multiple of π, kept apart so that a sine can take the whole turns off exactly."""

    factor: Rational


Angle: TypeAlias = RealExpression | PiTimes


def parse_real(text: str, names: tuple[Name, ...]) -> RealExpression:
    return _finished(parse_angle(text, names))


def parse_angle(text: str, names: tuple[Name, ...]) -> Angle:
    try:
        return _of_fair_size(_build(exact.syntax_tree(text), names))
    except FomajError as error:
        raise type(error)(f"in {quote(text)}: {error}") from None


def turned(function: Literal["sin", "cos"], angle: Angle) -> RealExpression:
    """The sine or cosine of `i * angle`."""
    return _sine(function, _binary("*", Variable("i"), angle))


def _build(tree: Any, names: tuple[Name, ...]) -> Angle:
    match tree.data, tree.children:
        case "variable", ["pi"]:
            return PiTimes(ONE)
        case "signed", [sign, operand]:
            return _build(operand, names) if sign == "+" else _negated(_build(operand, names))
        case "binary", [left, symbol, right]:
            return _binary(symbol.value, _build(left, names), _build(right, names))
        case "power", [base, exponent]:
            return _power(_finished(_build(base, names)), _finished(_build(exponent, names)))
        case "compare", [left, symbol, right]:
            x, y = (_finished(_build(side, names)) for side in (left, right))
            if isinstance(x, Rational) and isinstance(y, Rational):
                return compared(symbol.value, x, y)
            return RoundedStep(symbol.value, (x, y))
        case "apply", [function, *arguments]:
            return _of_fair_size(_apply(str(function), [_build(argument, names) for argument in arguments]))
        case _:
            return exact.rational_of(tree, names)


def _finished(x: Angle) -> RealExpression:
    if not isinstance(x, PiTimes):
        return x
    return _PI if x.factor == ONE else RoundedStep("*", (_PI, x.factor))


def _negated(x: Angle) -> Angle:
    if isinstance(x, PiTimes):
        return PiTimes(exact.negated(x.factor))
    return exact.negated(x) if isinstance(x, Rational) else RoundedStep("-", (ZERO, x))


def _binary(symbol: Operator, left: Angle, right: Angle) -> Angle:
    if isinstance(left, Rational) and isinstance(right, Rational):
        return binary(symbol, left, right)
    if symbol in ("//", "%"):
        raise FomajError(f"{symbol} takes integers, and an operand need not be rational")
    if isinstance(left, PiTimes) and isinstance(right, PiTimes) and symbol in ("+", "-"):
        return PiTimes(binary(symbol, left.factor, right.factor))
    if isinstance(left, PiTimes) and isinstance(right, Rational) and symbol in ("*", "/"):
        return PiTimes(binary(symbol, left.factor, right))
    if isinstance(left, Rational) and isinstance(right, PiTimes) and symbol == "*":
        return PiTimes(binary(symbol, left, right.factor))
    if symbol == "/" and left == ONE and isinstance(right, Apply) and right.function == "sqrt":
        return Apply("sqrt", binary("/", ONE, right.argument))  # 1/sqrt(8) is rounded once, as sqrt(1/8) is
    return RoundedStep(symbol, (_finished(left), _finished(right)))


def _apply(function: str, arguments: Sequence[Angle]) -> RealExpression:
    if function not in _FUNCTIONS:
        raise FomajError(f"{quote(function)} is not a function; {choices_for(function, _FUNCTIONS)}")
    match function, arguments:
        case "min" | "max" as extreme, [_, _, *_]:
            return reduce(lambda x, y: _extreme(extreme, x, y), map(_finished, arguments))
        case "sin" | "cos" as sine, [x]:
            return _sine(sine, x)
        case "abs", [x] if isinstance(x, Rational):
            return _absolute(x)
        case "abs", [x]:
            return RoundedStep("max", (_finished(x), _finished(_negated(x))))
        case "sqrt", [x]:
            return _root(_finished(x))
        case "log", [x]:
            return _log(_finished(x))
        case "exp", [x]:
            return RoundedStep("exp", (_finished(x),))
        case _:
            raise FomajError(f"{function} takes {'two arguments or more' if function[0] == 'm' else 'one argument'}")


def _absolute(x: Rational) -> Rational:
    return binary("*", x, binary("-", ONE, binary("*", _TWO, compared("<", x, ZERO))))


def _positive_part(x: Rational) -> Rational:
    return binary("*", x, compared(">", x, ZERO))


def _is_never_negative(x: Rational) -> bool:
    """Whether its form alone shows that."""
    match x:
        case Constant(value):
            return value >= 0
        case Compare():
            return True
        case Binary("*", left, _) if x in (_absolute(left), _positive_part(left)):
            return True
        case Binary("%", _, Constant(value)) if value > 0:
            return True
        case Negate() | Binary("-") | Exponential():
            return False
    return all(map(_is_never_negative, parts(x)))


def _extreme(function: Literal["min", "max"], x: RealExpression, y: RealExpression) -> RealExpression:
    if not (isinstance(x, Rational) and isinstance(y, Rational)):
        return RoundedStep(function, (x, y))
    wins = compared("<" if function == "min" else ">", x, y)
    return _finished(_of_fair_size(binary("+", y, binary("*", binary("-", x, y), wins))))


def _root(x: RealExpression) -> RealExpression:
    if isinstance(x, Constant) and x.value < 0:
        raise FomajError("this is the square root of a negative number")
    return Apply("sqrt", x) if isinstance(x, Rational) else RoundedStep("sqrt", (x,))


def _log(x: RealExpression) -> RealExpression:
    if isinstance(x, Constant) and x.value <= 0:
        raise FomajError("this is the logarithm of a number that is not above 0")
    return RoundedStep("log", (x,))


def _sine(function: Literal["sin", "cos"], angle: Angle) -> RealExpression:
    if not isinstance(angle, PiTimes):
        return Apply(function, angle) if isinstance(angle, Rational) else RoundedStep(function, (angle,))
    a, b = _as_fraction(angle.factor)
    quarter_turn = 3 if function == "cos" else 0  # in sixths of pi
    if isinstance(b, Constant):
        period = abs(2 * int(b.value))
        sixths = {k: (6 * k / b.value + quarter_turn) % 12 for k in _residues(a, period)}
        if all(own in _SINES_OF_SIXTHS for own in sixths.values()):
            values = {k: Constant(Fraction(_SINES_OF_SIXTHS[int(own)])) for k, own in sixths.items()}
            residue = binary("%", a, Constant.of(period))
            cases = [_times(own, compared("==", residue, Constant.of(k))) for k, own in values.items() if own != ZERO]
            return reduce(lambda x, y: binary("+", x, y), cases) if cases else ZERO
    # For the sine, x = (a/b + 1/2) mod 2. The angle pi (1/2 - |x - 1|) is within a quarter turn of 0, with that sine.
    shifted = binary("+", _times(_TWO, a), _times(_TWO, b) if function == "cos" else b)
    x = binary("/", binary("%", shifted, _times(Constant.of(4), b)), _times(_TWO, b))
    reduced = _binary("-", Constant(Fraction(1, 2)), _apply("abs", [binary("-", x, ONE)]))
    return RoundedStep("sin", (RoundedStep("*", (_PI, _finished(reduced))),))


def _residues(integer: Rational, period: int) -> Sequence[int]:
    """Those that it can have, as `2 * i` has only the even ones. Of too many, enough to hold an irrational sine."""
    names = sorted(variables(integer))
    if not _is_polynomial(integer) or period ** len(names) > _MOST_TRIED:
        return range(min(period, 13))
    found: set[int] = set()
    exact.of_fair_size(integer)
    for values in product(*[range(period) for _ in names]):
        found.add(int(exact.value_at(integer, dict(zip(names, values, strict=True)))) % period)
        if len(found) > len(_SINES_OF_SIXTHS):
            break
    return sorted(found)


def _is_polynomial(x: Rational) -> bool:
    is_ring = x.operator in ("+", "-", "*") if isinstance(x, Binary) else not isinstance(x, Compare | Exponential)
    return is_ring and all(map(_is_polynomial, parts(x)))


def _as_fraction(x: Rational) -> tuple[Rational, Rational]:
    """Two integers whose quotient is x. The second is never 0."""
    if is_integer(x):
        return x, ONE
    match x:
        case Constant(value):
            return Constant.of(value.numerator), Constant.of(value.denominator)
        case Negate(operand):
            a, b = _as_fraction(operand)
            return exact.negated(a), b
        case Power(base, exponent):
            a, b = (exact.power_of(part, Constant.of(exponent)) for part in _as_fraction(base))
        case Binary(symbol, left, right):
            (a, b), (c, d) = _as_fraction(left), _as_fraction(right)
            if symbol == "/":  # which gives 0 where c is 0
                c, d = _times(d, compared("!=", c, ZERO)), binary("+", c, compared("==", c, ZERO))
            a, b = _times(a, c) if symbol in "*/" else binary(symbol, _times(a, d), _times(c, b)), _times(b, d)
        case _:
            raise AssertionError(f"{x} is an integer")
    _of_fair_size(Binary("/", a, b))
    return a, b


def _times(x: Rational, y: Rational) -> Rational:
    return y if x == ONE else x if y == ONE else binary("*", x, y)


def _power(base: RealExpression, exponent: RealExpression) -> RealExpression:
    polynomial = exact.expanded(exponent) if isinstance(exponent, Rational) else None
    if polynomial is not None and not any(polynomial):
        exponent = Constant(polynomial.get((), Fraction(0)))
    if isinstance(exponent, Constant):
        if isinstance(base, Constant) and (root := _rational_root(base.value, exponent.value.denominator)) is not None:
            return exact.power_of(Constant(root), Constant.of(exponent.value.numerator))
        if exponent.value.denominator <= 2:
            whole = _whole_power(base, exponent.value.numerator)
            return whole if exponent.value.denominator == 1 else _root(whole)
    elif isinstance(base, Constant) and polynomial and all(c.denominator == 1 for c in polynomial.values()):
        up, down = ({factors: abs(c) for factors, c in polynomial.items() if c * sign > 0} for sign in (1, -1))
        if base.value or not down:  # 0^i / 0^i is not 0^0
            return _geometric(base.value, *(partial(exact.exponential, exponent=own) for own in (up, down)))
    if base == Constant.of(-1) and isinstance(exponent, Rational) and is_integer(exponent):
        return binary("-", ONE, binary("*", _TWO, binary("%", exponent, _TWO)))
    if _has_exponential(exponent):
        raise FomajError("an exponent must not grow exponentially: a number such as 2^(2^i) leaves TC0")
    if isinstance(base, Constant) and isinstance(exponent, Rational) and is_integer(exponent):
        return _geometric(base.value, *map(_raising_to, _above_and_below(exponent)))
    if isinstance(base, Constant) and base.value < 0:
        raise FomajError("a negative base needs an exponent that is an integer by its form, with no fraction or /")
    if isinstance(base, Constant) and base.value > 0:
        return RoundedStep("exp", (RoundedStep("*", (exponent, _log(base))),))
    # Where the base is 0, the logarithm is taken of 1. The result is then 1, which only 0^0 keeps.
    is_zero, is_flat = (_is_zero(own) for own in (base, exponent))
    power = RoundedStep("exp", (RoundedStep("*", (exponent, _log(_finished(_binary("+", base, is_zero))))),))
    return _finished(_binary("-", power, _binary("*", is_zero, _binary("-", ONE, is_flat))))


def _is_zero(x: RealExpression) -> RealExpression:
    return compared("==", x, ZERO) if isinstance(x, Rational) else RoundedStep("==", (x, ZERO))


def _above_and_below(x: Rational) -> tuple[Rational, Rational]:
    """Two numbers that are never negative, and whose difference is x."""
    if _is_never_negative(x):
        return x, ZERO
    if isinstance(x, Negate) and _is_never_negative(x.operand):
        return ZERO, x.operand
    return _positive_part(x), _positive_part(exact.negated(x))


def _raising_to(exponent: Rational) -> Callable[[int], Rational]:
    return lambda base: ONE if exponent == ZERO else Exponential(base, exponent)


def _geometric(base: Fraction, up: Callable[[int], Rational], down: Callable[[int], Rational]) -> Rational:
    """`base^(a - b)`, exactly, where `up` raises an integer to the power a, and `down` to the power b."""

    def side(first: int, second: int) -> Rational:
        pairs = [(first, up), (second, down)]
        return _times(*(ONE if integer == 1 else raised(integer) for integer, raised in pairs))

    above, below = side(base.numerator, base.denominator), side(base.denominator, base.numerator)
    return above if below == ONE else binary("/", above, below)


def _whole_power(base: RealExpression, exponent: int) -> RealExpression:
    if isinstance(base, Rational):
        return exact.power_of(base, Constant.of(exponent))
    if abs(exponent) > MAX_POWER:
        raise LimitError(f"a real number is raised past the limit of the power {MAX_POWER}")
    if exponent < 0:
        return RoundedStep("/", (ONE, _whole_power(base, -exponent)))
    if exponent <= 1:
        return base if exponent else ONE
    half = _whole_power(base, exponent // 2)
    square = RoundedStep("*", (half, half))
    return _finished(_of_fair_size(RoundedStep("*", (square, base)) if exponent % 2 else square))


def _rational_root(value: Fraction, degree: int) -> Fraction | None:
    if degree == 1 or value in (0, 1):
        return value
    roots = [_integer_root(part, degree) for part in value.as_integer_ratio()] if value > 0 else [0, 0]
    return Fraction(*roots) if all(roots) else None


def _integer_root(integer: int, degree: int) -> int:
    """0 if there is none."""
    if degree >= integer.bit_length():
        return int(integer == 1)
    root = 1 << -(-integer.bit_length() // degree)
    while (better := ((degree - 1) * root + integer // root ** (degree - 1)) // degree) < root:
        root = better
    return root if root**degree == integer else 0


def _parts(x: Angle) -> Sequence[Angle]:
    return x.operands if isinstance(x, RoundedStep) else (x.factor,) if isinstance(x, PiTimes) else parts(x)


def _has_exponential(x: Angle) -> bool:
    return (isinstance(x, Exponential) and abs(x.base) > 1) or any(map(_has_exponential, _parts(x)))


def _of_fair_size(x: Angle) -> Angle:
    """`abs`, `min` and the like repeat their operands, so a short text can stand for a huge tree."""
    level, count, rationals = [x], 0, [x]
    for _ in range(MAX_DEPTH + 1):
        rationals += [part for own in level if not isinstance(own, Rational) for part in _parts(own)]
        level = [part for own in level for part in _parts(own)]
        if (count := count + len(level)) > MAX_WRITTEN_OUT:
            raise LimitError(f"written out, the expression has more than the limit of {MAX_WRITTEN_OUT} operations")
        if not level:
            for own in rationals:
                if isinstance(own, Rational):
                    exact.of_fair_size(own)
            return x
    raise LimitError(f"operations are nested deeper than the limit of {MAX_DEPTH}")
