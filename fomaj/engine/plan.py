"""A plan is a kernel expression, with a few more nodes that say how to compute."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import TypeAlias

from fomaj.engine.abi import Narrow as Narrow
from fomaj.logic import kernel as k
from fomaj.logic.kernel import BOOL, INT, Kind


class PlannedVar(k.Var):
    """It remembers the definition that it was written in, so that an inlined loop is charged to that one."""

    def __init__(self, like: k.Var, origin: str) -> None:
        super().__init__(like.name, like.shape, like.span)
        self.origin = origin

    def fresh(self) -> PlannedVar:
        return PlannedVar(self, self.origin)


def origin(var: k.Var) -> str:
    return var.origin if isinstance(var, PlannedVar) else ""


@dataclass(frozen=True, eq=False)
class RunValue(k.Expr):
    """An integer that is worked out before the run, and lies in `low..=high`."""

    key: str
    low: float
    high: float

    def _shape(self) -> k.Shape:
        return INT


@dataclass(frozen=True, eq=False)
class Strict(k.Let):
    """The value is computed first, needed or not."""


@dataclass(frozen=True, eq=False)
class Usually(k.If):
    """Both branches have the same value. The first is the fast one, and the condition says that it applies."""


@dataclass(frozen=True, eq=False)
class NarrowTable(k.Table):
    layout: Narrow

    def _shape(self) -> k.Shape:
        return self.layout


@dataclass(frozen=True, eq=False)
class Flat(k.Expr):
    """An array of a data file, read in place as one long row."""

    constants: k.Constants

    def _shape(self) -> k.Shape:
        dtype = self.constants.entries.dtype
        return Narrow(INT, 8 * dtype.itemsize, dtype.kind == "i")


@dataclass(frozen=True, eq=False)
class Cursor(k.Expr):
    """Where a scan keeps its last range and answer, for so many keys. It stands only as the value of a `Let`."""

    keys: int = 1

    def _shape(self) -> k.Shape:
        return INT


@dataclass(frozen=True, eq=False)
class Scan(k.Expr):
    """An aggregate that corrects its last answer. While the cursor lives, the body changes only with the key."""

    PARTS, BINDS = ("cursor", "key", "start", "end", "body"), ("var",)
    kind: Kind
    var: k.Var
    cursor: k.Var
    key: k.Expr
    start: k.Expr
    end: k.Expr
    body: k.Expr

    def _shape(self) -> k.Shape:
        return BOOL if self.kind is Kind.EXISTS else INT


@dataclass(frozen=True, eq=False)
class PassBody(k.Expr):
    """The body of a loop that carries values from turn to turn. It runs once for each value, in this direction."""

    PARTS = ("body",)
    backward: bool
    body: k.Expr


@dataclass(frozen=True, eq=False)
class Once(Strict):
    """A carry and its first value. These stand first in a `PassBody`, and are bound before its first turn."""


@dataclass(frozen=True, eq=False)
class Running(k.Expr):
    """The carry, after it has taken in the term if the condition holds. It lies in `low..=high`.

    The carry adds the term, or keeps the least, the greatest or the last one.
    """

    PARTS = ("carry", "condition", "term")
    kind: Kind
    low: float
    high: float
    carry: k.Var
    condition: k.Expr
    term: k.Expr


@dataclass(frozen=True, eq=False)
class Upcoming(k.Expr):
    """`value`, which is known to be the term if the condition holds, and else the same as in the next turn."""

    PARTS = ("condition", "term", "value")
    condition: k.Expr
    term: k.Expr
    value: k.Expr


@dataclass(frozen=True, eq=False)
class Tallies(k.Expr):
    """A carry for each key in `0..keys`, at first 0. It stands only as the value of a `Once`."""

    keys: int

    @property
    def is_hashed(self) -> bool:
        return self.keys > 1024

    def _shape(self) -> k.Shape:
        return INT


@dataclass(frozen=True, eq=False)
class Tallied(k.Expr):
    """The carry of the key `sought`, after some changes. It lies in `low..=high`.

    A change is a key, a condition and a term, which that key's carry takes in as `Running` does for a sum or a last.
    """

    PARTS = ("tallies", "changes", "sought")
    kind: Kind
    low: float
    high: float
    tallies: k.Var
    changes: tuple[k.Expr, ...]  # one after another, since the parts of a node are expressions
    sought: k.Expr

    def each_change(self) -> list[tuple[k.Expr, ...]]:
        return [self.changes[at : at + 3] for at in range(0, len(self.changes), 3)]


@dataclass(frozen=True, eq=False)
class Tabulated(k.Expr):
    """The table's entry. Outside the table, the value has to be computed. Either lies in `low..=high`."""

    PARTS = ("table", "index", "value")
    low: float
    high: float
    table: k.Expr
    index: k.Expr
    value: k.Expr


@dataclass(frozen=True, eq=False)
class Cells(k.Expr):
    """Room for `Remembered` values."""

    PARTS = ("length",)
    length: k.Expr

    def _shape(self) -> k.Shape:
        return k.TableShape(INT)


@dataclass(frozen=True, eq=False)
class Remembered(k.Expr):
    """The scalar `body`, which the index determines. It is computed once if the index has a cell."""

    PARTS = ("cells", "index", "body")
    cells: k.Expr
    index: k.Expr
    body: k.Expr


@dataclass(frozen=True, eq=False)
class Scatter(k.Expr):
    """A table of `length` entries: entry `a` aggregates `weights[j]` over the `j` with `keys[j] = least + a`.

    A sum adds the weights. A first or last gives 1 + the `j` whose weight is not 0, or 0 if there is none.
    """

    PARTS = ("keys", "weights", "least", "length")
    kind: Kind
    keys: k.Expr
    weights: k.Expr
    least: k.Expr
    length: k.Expr

    def _shape(self) -> k.Shape:
        return k.TableShape(INT)


@dataclass(frozen=True, eq=False)
class Pack(k.Expr):
    """The word whose bit `var` is the truth of `body`, for `var` in `0..64`."""

    PARTS, BINDS = ("body",), ("var",)
    var: k.Var
    body: k.Expr

    def _shape(self) -> k.Shape:
        return INT


@dataclass(frozen=True, eq=False)
class Window(k.Expr):
    """The 64 bits of a packed row from bit `offset + 64 * word` on. They are known to lie in the row."""

    PARTS = ("row", "offset", "word")
    row: k.Expr
    offset: k.Expr
    word: k.Expr

    def _shape(self) -> k.Shape:
        return INT


class BitOp(StrEnum):
    AND = auto()
    OR = auto()
    XOR = auto()
    ONES = auto()  # how many bits are set
    BELOW = auto()  # the word with so many low bits set, from none to all
    LOWEST = auto()  # the place of the lowest of them, or 64


@dataclass(frozen=True, eq=False)
class Bitwise(k.Expr):
    PARTS = ("operands",)
    op: BitOp
    operands: tuple[k.Expr, ...]

    def _shape(self) -> k.Shape:
        return INT


class IndexOp(StrEnum):
    """Each takes a table first."""

    MINIMA = auto()  # the tree of minima that has the entries as its first leaves, and the greatest word in the others
    NEXT_AT_MOST = auto()  # (tree, leaf, bound): the first such leaf from that one on, or the number of leaves
    PREVIOUS_AT_MOST = auto()  # the last such leaf up to that one, or -1
    LEAST_BETWEEN = auto()  # (tree, start, end): the least of these leaves, or the greatest word
    # (keys, weights, least key, number of keys): a table G, in which G[G[a]..G[a + 1]] lists in order the j that have
    # keys[j] = least + a and a weight other than 0
    GROUPS = auto()
    BISECT = auto()  # (table, start, end, value): the first place in that sorted stretch with at least the value


@dataclass(frozen=True, eq=False)
class Indexing(k.Expr):
    """Builds an index in linear time, or asks one in logarithmic time."""

    PARTS = ("operands",)
    op: IndexOp
    operands: tuple[k.Expr, ...]

    def _shape(self) -> k.Shape:
        return k.TableShape(INT) if self.op in (IndexOp.MINIMA, IndexOp.GROUPS) else INT


# What only the last pass makes. `Strict`, `Once`, `Usually` and `NarrowTable` are special cases of the kernel's nodes.
Carried: TypeAlias = PassBody | Running | Upcoming | Tallies | Tallied
Placed: TypeAlias = (
    Carried | Flat | Cursor | Scan | Tabulated | Cells | Remembered | Scatter | Pack | Window | Bitwise | Indexing
)
Node: TypeAlias = k.Node | RunValue | Placed


def as_node(expr: k.Expr) -> Node:
    """The expression itself, typed as one of the closed set, as in `kernel.as_node`."""
    return expr  # type: ignore[return-value]


def is_scalar(shape: k.Shape) -> bool:
    return shape is INT or shape is BOOL
