"""Tensors as NumPy arrays. NumPy only moves their entries: it never adds or multiplies a number."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from math import prod
from typing import Any, TypeAlias, assert_never, cast

import numpy as np
from numpy.typing import NDArray

from fomaj.transformer.graph.indices import Coordinate, IndexQuotient, IndexRemainder, IndexTerm

# Truth values are NumPy's. Integers are Python's, which cannot wrap round, and numbers are a system's scalars.
# A large constant stays in its machine floats, unrounded, until an operation computes with it.
Array: TypeAlias = NDArray[Any]
Sides: TypeAlias = tuple[int, ...]


def filled(shape: Sides, entries: Iterable[Any], dtype: type = object) -> Array:
    """`np.array` would take a scalar that is a pair for one more axis."""
    return np.fromiter(entries, dtype, prod(shape)).reshape(shape)


def from_rows(shape: Sides, rows: Iterable[Iterable[Any]]) -> Array:
    return np.fromiter(chain.from_iterable(rows), object, prod(shape)).reshape(shape)


def rows_of(x: Array) -> list[list[Any]]:
    """Along the last axis."""
    rows: list[list[Any]] = (x if x.ndim == 2 else x.reshape(prod(x.shape[:-1]), x.shape[-1])).tolist()
    return rows


def spread(x: Array, shape: Sides) -> Array:
    return x if x.shape == shape else np.broadcast_to(x, shape)


def mapped(function: Callable[..., Any], shape: Sides, operands: Sequence[Array], dtype: type = object) -> Array:
    """Entry by entry, with broadcasting."""
    return filled(shape, map(function, *[spread(x, shape).ravel().tolist() for x in operands]), dtype)


def picked(x: Array, places: Sequence[Array], rank: int) -> Array:
    """`x[places]`, where the places have `rank` axes. It is an array even if that is none."""
    if rank and places:
        return x[tuple(places)]
    return cast(Array, x[np.newaxis][(np.zeros((1,) * (rank + 1), np.intp), *places)][0, ...])


def index_values(term: IndexTerm, shape: Sides, positions: int, dtype: type = np.intp) -> Array:
    """The term at each entry. An axis that it does not depend on has the size 1."""
    # One more axis keeps NumPy from turning an array of no axes into a scalar.
    return _index_values(term, shape, positions, dtype)[0, ...]


def _index_values(term: IndexTerm, shape: Sides, positions: int, dtype: type) -> Array:
    total: Array = np.full((1,) * (len(shape) + 1), term.offset(positions), dtype)
    for atom, weight in term.weighted:
        values: Array
        match atom:
            case Coordinate(axis):
                values = np.arange(shape[axis]).astype(dtype).reshape(-1, *[1] * (len(shape) - axis - 1))
            case IndexQuotient(dividend, divisor):
                values = _index_values(dividend, shape, positions, dtype) // divisor(positions)
            case IndexRemainder(dividend, divisor):
                values = _index_values(dividend, shape, positions, dtype) % divisor(positions)
            case _:
                assert_never(atom)
        total = total + values * weight(positions)
    return total
