"""Floats as Python holds them, and how numbers are written. Nothing here computes with them."""

import decimal
from dataclasses import dataclass
from fractions import Fraction

from fomaj.errors import LimitError

MAX_EXPANDED_BITS = 1 << 28


@dataclass(frozen=True)
class Float:
    """`m * 2^e`. At p bits, `2^(p-1) <= |m| < 2^p`; zero is `Float(0, 0)`. So equal values are equal."""

    m: int
    e: int

    def __str__(self) -> str:
        return f"{show(self.m)}p{show(self.e)}"

    def as_fraction(self) -> Fraction:
        if abs(self.e) > MAX_EXPANDED_BITS:
            raise LimitError(f"as a fraction, {self} has more than the limit of {MAX_EXPANDED_BITS} bits")
        return Fraction(self.m << self.e) if self.e >= 0 else Fraction(self.m, 1 << -self.e)


def show(value: object) -> str:
    """`-12`, `3/10` or `12p-3`, at any size: `str` refuses an integer of more than 4300 digits."""
    if not isinstance(value, int | Fraction):
        return str(value)
    if value.denominator != 1:
        return f"{show(value.numerator)}/{show(value.denominator)}"
    with decimal.localcontext(prec=decimal.MAX_PREC, Emax=decimal.MAX_EMAX):
        return str(_to_decimal(value.numerator))


def _to_decimal(integer: int) -> decimal.Decimal:
    """By halves, since `Decimal` converts in quadratic time but multiplies in less."""
    half = integer.bit_length() // 2
    if half < 4096:
        return decimal.Decimal(integer)
    return _to_decimal(integer >> half) * decimal.Decimal(2) ** half + _to_decimal(integer & ((1 << half) - 1))
