"""The library's numbers inside a formula's values, read as numbers and not as the tables of digits that they are."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any, TypeAlias

from fomaj._values import Float, show
from fomaj.errors import LimitError
from fomaj.formula import Formula, checker_of, program_of
from fomaj.logic import kernel as k
from fomaj.numbers.tables import read_exact_matrix, read_float, read_integer, read_natural, read_rational
from fomaj.workbench.blocks import String

Reading: TypeAlias = Callable[[k.Value, int], int | Fraction | Float | tuple[tuple[Fraction, ...], ...]]


def _read_matrix(value: k.Value, width: int) -> tuple[tuple[Fraction, ...], ...]:
    return tuple(map(tuple, read_exact_matrix(value, width)))


_TYPES: dict[str, tuple[str, Reading]] = {
    "library/digits.fom": ("Natural", read_natural),
    "library/_signed.fom": ("Integer", read_integer),
    "library/rational.fom": ("Rational", read_rational),
    "library/_rounding.fom": ("Float", read_float),
    "library/layers/exact.fom": ("Matrix", _read_matrix),
}


class LongNumbers:
    """Knows the library's types by where they were declared, so a user's own record `Integer` stays a record."""

    def __init__(self, formula: Formula) -> None:
        self._formula = formula
        self._readings: list[tuple[k.Type, Reading]] = []
        for module in program_of(formula).modules:
            if module.source.name in _TYPES:
                name, reading = _TYPES[module.source.name]
                declared = module.members[name]
                assert isinstance(declared, k.Type)
                self._readings.append((declared, reading))

    def is_number(self, own: k.Type) -> bool:
        return self._reading(own) not in (None, _read_matrix)

    def shape(self, own: k.Type) -> k.Shape:
        """The shape of what `read` gives, where a number counts as a term."""
        if self.is_number(own):
            return k.INT
        if self._reading(own):
            return k.TableShape(k.TableShape(k.INT))
        parts = tuple(map(self.shape, own.parts))
        if isinstance(own.shape, k.RecordShape):
            return replace(own.shape, fields=parts)
        return k.TableShape(parts[0]) if parts else own.shape

    def occur_in(self, own: k.Type) -> bool:
        return self.is_number(own) or any(map(self.occur_in, own.parts))

    def read(self, value: k.Value, own: k.Type, string: String) -> Any:
        """The value, with an int, a Fraction or a Float in the place of each of the library's numbers."""
        if not self.occur_in(own):
            return value
        width = program_of(self._formula).definition("digits::D")
        return self._read(value, own, checker_of(self._formula).evaluate(width, (), string, "reference"))

    def _read(self, value: k.Value, own: k.Type, width: int) -> Any:
        if reading := self._reading(own):
            return reading(value, width)
        if not own.parts:
            return value
        parts = own.parts * len(value) if isinstance(own.shape, k.TableShape) else own.parts
        return tuple(self._read(entry, part, width) for entry, part in zip(value, parts, strict=True))

    def _reading(self, own: k.Type) -> Reading | None:
        """A record is known by its shape. A Natural is only a table, so it must have been declared one."""
        for declared, reading in self._readings:
            if own.shape is declared.shape if isinstance(own.shape, k.RecordShape) else own == declared:
                return reading
        return None


def type_of(expr: k.Expr) -> k.Type:
    """The declared type of what an expression ends in, as far as there is one."""
    match expr:
        case k.Check(_, declared, _):
            return declared
        case k.Call(definition):
            return definition.result if definition.result.limits() else type_of(definition.body)
        case k.Let(_, _, body):
            return type_of(body)
        case k.Table(_, _, entry):
            return k.Type(expr.shape, parts=(type_of(entry),))
    return k.Type.plain(expr.shape)


def as_text(numbers: Any) -> Any:
    """For JSON, where a long number is a string."""
    if isinstance(numbers, tuple):
        return [*map(as_text, numbers)]
    return numbers if isinstance(numbers, bool) else show(numbers)


def briefly(number: int | Fraction | Float) -> str:
    """A float in decimal, to six digits. Any other number is written exactly."""
    if isinstance(number, Float):
        with suppress(LimitError):  # an exponent may be too long for that
            return f"{number:.6g}"
    return show(number)
