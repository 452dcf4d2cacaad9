"""The values of a transformer, and how they are written. Nothing here computes with them."""

from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

from fomaj._values import Float, show

__all__ = ["Enclosure", "Float", "Value", "show", "sign"]


@dataclass(frozen=True)
class Enclosure:
    """A real number that is proved to lie in `[low, high]`."""

    low: Fraction
    high: Fraction

    @property
    def middle(self) -> Fraction:
        return (self.low + self.high) / 2

    def __str__(self) -> str:
        return show(self.middle)


Value: TypeAlias = Fraction | Float | Enclosure


def sign(value: Value) -> int:
    """1, -1, or 0 for zero and for an enclosure that holds zero."""
    match value:
        case Float(m, _):
            return (m > 0) - (m < 0)
        case Enclosure(low, high):
            return (low > 0) - (high < 0)
        case _:
            return (value.numerator > 0) - (value.numerator < 0)
