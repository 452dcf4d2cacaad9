"""The weights as tables of short integers: in the text of the sentence or, for a large model, in its data file."""

import math
import sys
from collections.abc import Hashable, Iterator, Sequence
from fractions import Fraction
from typing import Any, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import NDArray

from fomaj._wording import option
from fomaj.errors import LimitError
from fomaj.transformer.graph import operations as op
from fomaj.transformer.graph.building import shape_of
from fomaj.transformer.graph.indices import volume

MAX_EXACT_MATRIX_BITS = 1 << 31
SHORT_LIMIT = 1 << 62
LIMB_BITS = 60  # as `long` reads them

# A model with more weights than this keeps its tables in a data file, but for the smallest.
MOST_WEIGHTS_IN_TEXT = 30_000
SMALLEST_STORED = 64
_BLOCK_ENTRIES = 1 << 16

# Stands for the quoted name of the data file, which is known only when the sentence is saved. No user's text holds it.
# It is as long as a usual name, so that lines are broken in the right places.
DATA_FILE = "\0" * 26

Rows: TypeAlias = Sequence[Sequence[Fraction]]
Words: TypeAlias = NDArray[np.signedinteger[Any]]


def limbs(integer: int) -> list[int]:
    size, sign = abs(integer), -1 if integer < 0 else 1
    return [sign * (size >> shift & (1 << LIMB_BITS) - 1) for shift in range(0, size.bit_length(), LIMB_BITS)] or [0]


def tensors_of(graph: op.Graph) -> Iterator[op.Values]:
    """The stored tensors and the weights of the affine maps, once for each operation that has them."""
    for node in graph.nodes:
        match node.operation:
            case op.Stored(values) | op.AffineMap(values):
                yield values


def entry_count(values: op.Values) -> int:
    return volume(shape_of(values))(0)


def identity(values: op.Values | None) -> Hashable:
    """The same for two views that show the same memory in the same way. It holds while the values are kept."""
    if isinstance(values, np.ndarray):
        return values.__array_interface__["data"][0], values.shape, values.strides, values.dtype.str
    return id(values)


def is_floats(values: op.Values) -> TypeGuard[NDArray[np.floating[Any]]]:
    return isinstance(values, np.ndarray) and values.dtype.kind == "f"


def as_matrix(array: NDArray[Any]) -> NDArray[Any]:
    return array.reshape(math.prod(array.shape[:-1]), math.prod(array.shape[-1:]))


def rows_of(values: op.Values) -> Rows:
    if isinstance(values, Fraction):
        return [[values]]
    if not isinstance(values, tuple):
        return [[*map(Fraction, row)] for row in as_matrix(values).tolist()]
    if shape_of(values[0]):
        return [row for part in values for row in rows_of(part)]
    return [[part if isinstance(part, Fraction) else rows_of(part)[0][0] for part in values]]


def with_bias(affine: op.AffineMap) -> Rows:
    """The weights, with the bias as one more column."""
    if affine.bias is None:
        return rows_of(affine.weight)
    return [(*row, bias) for row, bias in zip(rows_of(affine.weight), rows_of(affine.bias)[0], strict=True)]


def common_denominator_of(rows: Rows, limit: int) -> int | None:
    """The least one, unless that reaches `limit`."""
    common = 1
    for denominator in {entry.denominator for row in rows for entry in row}:
        if (common := math.lcm(common, denominator)) >= limit:
            return None
    return common


def exact_denominator(rows: Rows, place: str) -> int:
    allowed = MAX_EXACT_MATRIX_BITS // max(sum(map(len, rows)), 1)
    if (common := common_denominator_of(rows, 1 << min(allowed, 1 << 22))) is None:
        exact, floats = option("exact", True), option("precision", 24)
        raise LimitError(f"the common denominator of {place} is too long for {exact}. Use {floats}")
    return common


def numerators_over(rows: Rows, common: int) -> tuple[list[list[int]], bool]:
    """The numerators, and whether they and the denominator are all short."""
    numerators = [[entry.numerator * (common // entry.denominator) for entry in row] for row in rows]
    return numerators, common < SHORT_LIMIT and all(abs(entry) < SHORT_LIMIT for row in numerators for entry in row)


class Tables:
    """Writes tables, and collects those that belong in the data file."""

    def __init__(self, weights: int) -> None:
        self._is_large = weights > MOST_WEIGHTS_IN_TEXT
        self.stored: dict[str, Words] = {}

    def stores(self, entries: int) -> bool:
        return self._is_large and entries >= SMALLEST_STORED

    def shorts(self, name: str, rows: list[list[int]]) -> str:
        return self._store(name, np.array(rows, np.int64)) if self.stores(sum(map(len, rows))) else _listed(rows)

    def longs(self, name: str, rows: list[list[int]]) -> str:
        """Each entry as its limbs."""
        split = [[*map(limbs, row)] for row in rows]
        if not self.stores(sum(map(len, rows))):
            return _listed(split)
        longest = max(len(entry) for row in split for entry in row)
        padded = [[entry + [0] * (longest - len(entry)) for entry in row] for row in split]
        return self._store(name, np.array(padded, np.int64))

    def integers(self, name: str, matrix: NDArray[Any]) -> str:
        return self._store(name, matrix.astype(np.int8 if matrix.dtype.kind == "b" else np.int64))

    def words(self, name: str, matrix: NDArray[np.floating[Any]]) -> tuple[str, str]:
        """The table that the library's `tensor` reads, and the name of its format: the narrowest that is exact."""
        bits, format_ = _narrowest(np.ascontiguousarray(matrix, matrix.dtype.newbyteorder("=")))
        return self._store(name, _signed(bits)), format_

    def _store(self, name: str, words: Words) -> str:
        self.stored[name] = words
        return f'data({DATA_FILE}, "{name}")'


def _narrowest(matrix: NDArray[np.floating[Any]]) -> tuple[NDArray[Any], str]:
    """The entries in the narrowest format that holds them all, as the integers that have their bits."""
    while matrix.itemsize > 2:
        if matrix.itemsize == 4 and not np.bitwise_or.reduce(matrix.view(np.int32), axis=None) & 0xFFFF:
            return matrix.view(np.int16)[:, int(sys.byteorder == "little") :: 2], "bfloat16"
        half = f"f{matrix.itemsize // 2}"
        with np.errstate(all="ignore"):
            # The first row nearly always settles it.
            if not all((part.astype(half) == part).all() for part in (matrix[:1], matrix)):
                break
        matrix = matrix.astype(half)
    return matrix.view(f"i{matrix.itemsize}"), f"binary{8 * matrix.itemsize}"


def _signed(bits: NDArray[Any]) -> Words:
    """From a sign bit and a magnitude. It goes in blocks, which stay in the processor's cache."""
    words, limits = np.empty(bits.shape, bits.dtype), np.iinfo(bits.dtype)
    rows = max(1, _BLOCK_ENTRIES // bits.shape[1])
    for first in range(0, len(bits), rows):
        block = np.ascontiguousarray(bits[first : first + rows])
        np.multiply(block & limits.max, block >> limits.bits - 1 | 1, out=words[first : first + rows])
    return words


def _listed(rows: Sequence[object]) -> str:
    """A row a line, unless the table is tiny."""
    if len(text := str(rows)) <= 50 or len(rows) == 1:
        return text
    return "[\n" + "".join(f"    {row},\n" for row in rows) + "]"
