"""What kind of value an expression has, and which ranges were declared for it."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from fomaj.logic.kernel import Expr


class Scalar(Enum):
    INT = "term"
    BOOL = "formula"

    __hash__ = object.__hash__  # Enum's own is written in Python, and every node hashes its shape

    def __str__(self) -> str:
        return self.value


INT, BOOL = Scalar.INT, Scalar.BOOL


@dataclass(frozen=True)
class TableShape:
    entry: Shape

    def __str__(self) -> str:
        return f"table of {'int' if self.entry is INT else 'bool' if self.entry is BOOL else self.entry}"


@dataclass(frozen=True)
class RecordShape:
    name: str
    names: tuple[str, ...]
    fields: tuple[Shape, ...]

    def __str__(self) -> str:
        return self.name


Shape: TypeAlias = Scalar | TableShape | RecordShape


@dataclass(frozen=True)
class Type:
    """A shape with its declared ranges, whose ends mention no variable and no letter.

    An integer lies in `start..end`. A table is shorter than `end`, and `parts` holds the type of its entries. For a
    record, `parts` holds the types of the fields. What is None was not declared.
    """

    shape: Shape
    start: Expr | None = None
    end: Expr | None = None
    parts: tuple[Type, ...] = ()

    @staticmethod
    def plain(shape: Shape) -> Type:
        match shape:
            case TableShape(entry):
                return Type(shape, parts=(Type.plain(entry),))
            case RecordShape(_, _, fields):
                return Type(shape, parts=tuple(map(Type.plain, fields)))
        return Type(shape)

    def limits(self) -> tuple[Expr, ...]:
        """The distinct ends of all the ranges in it."""
        return self._limits

    @cached_property
    def _limits(self) -> tuple[Expr, ...]:
        own = [limit for limit in (self.start, self.end) if limit is not None]
        return tuple(dict.fromkeys([*own, *[limit for part in self.parts for limit in part.limits()]]))

    @cached_property
    def is_complete(self) -> bool:
        """Whether it bounds every integer and every length in it."""
        bounded = self.end is not None or self.shape is BOOL or isinstance(self.shape, RecordShape)
        return bounded and all(part.is_complete for part in self.parts)

    @cached_property
    def size(self) -> int:
        """The number of its parts, with every name of a type written out."""
        return 1 + sum(part.size for part in self.parts)

    @cached_property
    def _hash(self) -> int:
        return hash((self.shape, self.start, self.end, self.parts))

    def __hash__(self) -> int:
        return self._hash
