"""What the rules ask of a kind of number."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any, Literal, TypeAlias

from gmpy2 import mpq

from fomaj.transformer.graph.operations import AffineMap
from fomaj.transformer.spec.expressions import Function
from fomaj.transformer.values import Value

# Each system has its own type of scalar, and only that system looks inside one.
Scalar: TypeAlias = Any
Row: TypeAlias = list[Scalar]
Advance: TypeAlias = Callable[[int], None]
Weights: TypeAlias = Any  # a vector or matrix of a graph: an array, or tuples of fractions
_SparseRow: TypeAlias = tuple[list[int], Row, Row]  # its columns, their weights, and its bias if it has one
Transcendental: TypeAlias = Literal["exp", "log", "sin", "cos", "Phi", "tanh", "sigmoid"]

# As objects, the weights of a larger matrix would take gigabytes, so its rows are converted as they are used.
LARGEST_KEPT = 1 << 16


class System(ABC):
    """Every operation is the system's own: rounded once, exact, or enclosed."""

    zero: Scalar
    add: Callable[[Scalar, Scalar], Scalar]
    subtract: Callable[[Scalar, Scalar], Scalar]
    multiply: Callable[[Scalar, Scalar], Scalar]

    def __init__(self) -> None:
        self.near_ties: list[str] = []
        self._vectors: dict[int, tuple[Weights, Row]] = {}
        self._matrices: dict[AffineMap, list[_SparseRow]] = {}

    @abstractmethod
    def constant(self, value: mpq) -> Scalar: ...

    @abstractmethod
    def divide(self, x: Scalar, y: Scalar) -> Scalar: ...

    @abstractmethod
    def sum(self, terms: Iterable[Scalar]) -> Scalar: ...

    @abstractmethod
    def export(self, x: Scalar) -> Value: ...

    def is_zero(self, x: Scalar) -> bool:
        return bool(x == self.zero)

    def relu(self, x: Scalar) -> Scalar:
        return x if x > self.zero else self.zero

    def rank(self, x: Scalar) -> Any:
        """What to compare, to compare scalars."""
        return x

    def rough_rank(self, x: Scalar) -> Any:
        """The same for softmax, whose real weights are the same whichever score is subtracted."""
        return self.rank(x)

    def less(self, x: Scalar, y: Scalar) -> bool:
        return bool(self.rank(x) < self.rank(y))

    def equal(self, x: Scalar, y: Scalar) -> bool:
        return bool(x == y)

    def maximum(self, x: Scalar, y: Scalar) -> Scalar:
        return y if self.less(x, y) else x

    def greatest(self, row: Row) -> Scalar:
        return reduce(self.maximum, row) if row else self.zero

    def identity(self, row: Row) -> Hashable:
        """Rows with the same identity give the same results."""
        return tuple(row)

    def condensed(self, terms: Row) -> Row:
        """Terms with the same exact sum, and no more of them."""
        return [self.sum(terms)]

    def dot(self, xs: Sequence[Scalar], ys: Iterable[Scalar]) -> Scalar:
        return self.sum(map(self.multiply, xs, ys))

    def scan(self, factors: Row, terms: Row) -> Row:
        """Step by step, which is right where nothing is rounded."""
        states = terms[:1]
        for factor, term in zip(factors[1:], terms[1:], strict=True):
            states.append(self.add(self.multiply(factor, states[-1]), term))
        return states

    def number(self, value: Fraction | float) -> Scalar:
        return self.constant(mpq(*value.as_integer_ratio()))

    def numbers(self, vector: Weights) -> Row:
        return [*map(self.number, vector if isinstance(vector, tuple) else vector.tolist())]

    def vector(self, vector: Weights) -> Row:
        """`numbers`, once for each vector. The vector is kept too, so that no other can get its id."""
        if id(vector) not in self._vectors:
            self._vectors[id(vector)] = vector, self.numbers(vector)
        return self._vectors[id(vector)][1]

    def affine(self, affine: AffineMap, rows: list[Row], advance: Advance) -> list[Row]:
        """The map applied to each of `rows`."""
        matrix: Weights = affine.weight
        weights: Iterable[_SparseRow] | None = self._matrices.get(affine)
        if weights is None:
            weights = self._sparse_rows(matrix, [] if affine.bias is None else self.vector(affine.bias))
            if len(matrix) * len(rows[0]) <= LARGEST_KEPT:
                weights = self._matrices[affine] = list(weights)
        outputs, work = [], len(rows) * len(rows[0])
        for columns, entries, bias in weights:
            outputs.append(self.outputs(columns, entries, bias, rows))
            advance(work)
        return [*map(list, zip(*outputs, strict=True))]

    def _sparse_rows(self, matrix: Weights, bias: Row) -> Iterator[_SparseRow]:
        return ((*self.sparse(weights), bias[index : index + 1]) for index, weights in enumerate(matrix))

    def sparse(self, weights: Weights) -> tuple[list[int], Row]:
        """The columns whose weight is not zero, and those weights."""
        entries: Sequence[Fraction | float] = weights if isinstance(weights, tuple) else weights.tolist()
        columns = [column for column, entry in enumerate(entries) if entry]
        return columns, [self.number(entries[column]) for column in columns]

    def outputs(self, columns: list[int], entries: Row, bias: Row, rows: list[Row]) -> Row:
        """One output for each of `rows`. `bias` is one term or none."""
        multiply, total = self.multiply, self.sum
        # In a constructed model, most outputs are constant or a multiple of one input.
        if not columns:
            return (bias or [self.zero]) * len(rows)
        if len(columns) == 1 and not bias:
            return [multiply(entries[0], row[columns[0]]) for row in rows]
        if len(columns) == len(rows[0]):
            return [total([*map(multiply, entries, row), *bias]) for row in rows]
        return [total([*map(multiply, entries, map(row.__getitem__, columns)), *bias]) for row in rows]


class RealSystem(System):
    """A system that can also take the steps that leave the rationals. Where there is no value, each gives 0."""

    @abstractmethod
    def function(self, name: Function, argument: mpq) -> Scalar:
        """Of an exact argument."""

    @abstractmethod
    def transcendental(self, name: Transcendental, x: Scalar) -> Scalar: ...

    @abstractmethod
    def sqrt(self, x: Scalar) -> Scalar: ...

    @abstractmethod
    def pi(self) -> Scalar: ...


def real(system: System) -> RealSystem:
    assert isinstance(system, RealSystem), "exact arithmetic was asked of a graph that leaves the rationals"
    return system
