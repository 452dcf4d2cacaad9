"""A transformer's value on a string, and the verdict that follows from it."""

import decimal
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal, TypeAlias

from fomaj._values import decimal_digits
from fomaj._wording import either
from fomaj.errors import FomajError
from fomaj.transformer.arithmetic import Arithmetic, ErrorBits
from fomaj.transformer.graph.indices import show_shape
from fomaj.transformer.spec.parsed import Spec
from fomaj.transformer.values import Enclosure, Float, Value, show, sign

Number: TypeAlias = Fraction | Float
Outputs: TypeAlias = list[list[Number]]  # a row for each position that is read

# Told which side is at work on a string, and the part of that work that is done.
Progress: TypeAlias = Callable[[Literal["direct", "formula"], float], None]

# A float below 2^-(K + this) is reported as 0 under --error-bits: as a fraction it could have 2^p bits.
NEGLIGIBLE_BITS = 4096


@dataclass(frozen=True)
class Result:
    """`value` is a Fraction, or a Float under a precision, or None with the reason in `undefined`.

    The result is true if the string is `accepted`.
    It is `undecided` when it is 0 or, under `error_bits`, at most 2^-K in size. Any other verdict under `error_bits`
    is `certified`: it is that of the real-valued transformer (Corollary 16).
    """

    value: Number | None
    accepted: bool
    undecided: bool
    certified: bool
    undefined: str | None = None
    outputs: Outputs | None = field(default=None, repr=False, compare=False)

    def __bool__(self) -> bool:
        return self.accepted


def require_verdict(spec: Spec) -> None:
    if spec.graph.value is None:
        asking = either(
            command="give --accept OUTPUT",
            python="call model.deciding(accept=OUTPUT), or read model.outputs(string)",
        )
        shape = show_shape(spec.graph.outputs.shape)
        raise FomajError(
            f"{spec.source} has outputs of the shape {shape}, and nothing says which decide\n"
            f'hint: {asking}; or add "verdict": {{"accept": OUTPUT}} to its "output". OUTPUT is a label or a column'
        )


def tolerance(arithmetic: Arithmetic, n: int) -> Fraction:
    """How far a computed value may be from the one that the arithmetic defines."""
    return Fraction(1, 1 << arithmetic.bits(n)) if isinstance(arithmetic, ErrorBits) else Fraction(0)


def reported(value: Value, arithmetic: Arithmetic, n: int) -> Number:
    """Under --error-bits a value is a fraction. An enclosure stands for its middle, or for 0 if it holds 0."""
    if isinstance(value, Enclosure):
        return value.middle if sign(value) else Fraction(0)
    if isinstance(value, Float) and isinstance(arithmetic, ErrorBits):
        is_negligible = value.e + value.m.bit_length() < -arithmetic.bits(n) - NEGLIGIBLE_BITS
        return Fraction(0) if is_negligible else value.as_fraction()
    return value


def reported_outputs(rows: Sequence[Sequence[Value]] | None, arithmetic: Arithmetic, n: int) -> Outputs | None:
    return None if rows is None else [[reported(value, arithmetic, n) for value in row] for row in rows]


def is_undecided(value: Number, arithmetic: Arithmetic, n: int) -> bool:
    if isinstance(value, Float) or not isinstance(arithmetic, ErrorBits):
        return sign(value) == 0
    return abs(value) <= tolerance(arithmetic, n)


def note_margin(margins: dict[int, Fraction], arithmetic: Arithmetic, length: int, value: Number | None) -> None:
    if isinstance(arithmetic, ErrorBits) and isinstance(value, Fraction):
        margins[length] = min(abs(value), margins.get(length, abs(value)))


def in_decimal(value: Number, digits: int = 6) -> str:
    """A value for people, to so many digits."""
    numerator, denominator, exponent = (
        (value.m, 1, value.e) if isinstance(value, Float) else (value.numerator, value.denominator, 0)
    )
    if abs(exponent) > decimal.MAX_EMAX:
        return show(value)
    # Only the leading bits matter, and Decimal converts a long integer in quadratic time.
    above, below = (max(0, part.bit_length() - 4 * digits - 64) for part in (numerator, denominator))
    with decimal_digits(digits + 20) as context:
        scale = decimal.Decimal(2) ** (exponent + above - below)
        result = decimal.Decimal(numerator >> above) / (denominator >> below) * scale
        context.prec = digits
        result = result.normalize()
    return f"{result:f}" if -5 <= result.adjusted() < digits else f"{result:e}"
