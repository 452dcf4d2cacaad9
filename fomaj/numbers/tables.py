"""Python's numbers as the library's tables of digits, and back. `width` is the library's digit width D."""

import math
from fractions import Fraction

from fomaj._values import Float
from fomaj.logic.kernel import Value


def write_natural(number: int, width: int) -> Value:
    # Through text, since shifting out each digit would take quadratic time.
    bits = f"{number:b}" if number else ""
    return tuple(int(bits[max(end - width, 0) : end], 2) for end in range(len(bits), 0, -width))


def read_natural(digits: Value, width: int) -> int:
    if len(digits) <= 1:
        return int(digits[0]) if len(digits) else 0
    return int("0" + "".join(f"{digit:0{width}b}" for digit in reversed(digits)), 2)


def write_integer(number: int, width: int) -> Value:
    return number < 0, write_natural(abs(number), width)


def read_integer(value: Value, width: int) -> int:
    negative, magnitude = value
    return (-1 if negative else 1) * read_natural(magnitude, width)


def write_quotient(numerator: int, denominator: int, width: int) -> Value:
    """A rational as it stands, which need not be in lowest terms."""
    return write_integer(numerator, width), write_natural(denominator, width)


def write_rational(number: Fraction, width: int) -> Value:
    return write_quotient(number.numerator, number.denominator, width)


def read_rational(value: Value, width: int) -> Fraction:
    numerator = read_integer(value[0], width)
    return Fraction(numerator, read_natural(value[1], width) if numerator else 1)


def read_exact_matrix(value: Value, width: int) -> list[list[Fraction]]:
    """Numerators over one product of factors. Like the library, this takes x / 0 as 0."""
    numerators, factors = value
    denominator = math.prod(read_integer(factor, width) for factor in factors)
    unit = Fraction(1, denominator) if denominator else Fraction(0)
    return [[read_integer(entry, width) * unit for entry in row] for row in numerators]


def write_float(number: Float, width: int) -> Value:
    near, far = (number.e, 0) if abs(number.e) <= 1 << width else (0, number.e)
    return *write_integer(number.m, width), (near, write_integer(far, width))


def read_float(value: Value, width: int) -> Float:
    negative, significand, (near, far) = value
    return Float(read_integer((negative, significand), width), near + read_integer(far, width))
