"""The kernel: the few constructs that every formula is an abbreviation of.

A variable is an object, equal only to itself, so no substitution can capture one. Every other node is equal to the
nodes of the same structure. A node knows its parts, shape, free variables and size from the moment it is built,
so asking for them walks no tree. Its span is the text that it stands for, and is no part of its structure.

The nodes are a closed set, `Node`. A pass says `match node := as_node(expr)` and ends in `assert_never(node)`, so that
mypy names the cases that it lacks.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from operator import is_
from typing import Any, ClassVar, Self, TypeAlias

from fomaj.logic.operators import PREDICATES
from fomaj.logic.operators import Kind as Kind
from fomaj.logic.operators import Op as Op
from fomaj.logic.operators import Query as Query
from fomaj.logic.shapes import BOOL as BOOL
from fomaj.logic.shapes import INT as INT
from fomaj.logic.shapes import RecordShape as RecordShape
from fomaj.logic.shapes import Scalar as Scalar
from fomaj.logic.shapes import Shape as Shape
from fomaj.logic.shapes import TableShape as TableShape
from fomaj.logic.source import NOWHERE, Span

# An integer, a truth value, or a tuple for a table or a record.
Value: TypeAlias = Any


_NO_VARIABLES: frozenset[Var] = frozenset()


class Expr:
    # A subclass names the fields that hold its parts, in the order of evaluation, and those that hold the variables
    # that it binds. These are in scope in the last part alone.
    PARTS: ClassVar[tuple[str, ...]] = ()
    BINDS: ClassVar[tuple[str, ...]] = ()
    __match_args__: ClassVar[tuple[str, ...]]

    parts: tuple[Expr, ...]
    shape: Shape
    free: frozenset[Var]
    size: int
    span: Span = NOWHERE  # a variable has that of its binder, since it is one object wherever it stands
    _key: tuple[object, ...]
    _hash: int

    def __post_init__(self) -> None:
        state = self.__dict__
        key = (type(self), *state.values())
        parts: tuple[Expr, ...] = ()
        for name in self.PARTS:
            parts += part if type(part := state[name]) is tuple else (part,)
        free, size = _NO_VARIABLES, 1
        for part in parts:
            size += part.size
            if part.free:
                free = free | part.free if free else part.free
        if self.BINDS:
            free = parts[-1].free.difference(self.bound).union(*[part.free for part in parts[:-1]])
        state.update(parts=parts, free=free, size=size, _key=key, _hash=hash(key))
        state["shape"] = self._shape()

    def _shape(self) -> Shape:
        return self.parts[-1].shape

    @property
    def bound(self) -> list[Var]:
        return [self.__dict__[name] for name in self.BINDS]

    def with_parts(self, parts: Sequence[Expr]) -> Self:
        assert len(parts) == len(self.parts)
        if all(map(is_, parts, self.parts)):
            return self
        fields, at = list(self._key[1:]), 0
        for name in self.PARTS:
            old = fields[place := self.__match_args__.index(name)]
            fields[place] = tuple(parts[at : at + len(old)]) if type(old) is tuple else parts[at]
            at += len(old) if type(old) is tuple else 1
        changed = type(self)(*fields)
        changed.__dict__["span"] = self.span
        return changed

    def at(self, span: Span) -> Self:
        """An equal node that stands for this text. A variable stays as it is."""
        if isinstance(self, Var):
            return self
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__, span=span)
        return twin

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Expr) and self._hash == other._hash and self._key == other._key)


class Var(Expr):
    __match_args__ = ("name",)
    __hash__ = object.__hash__

    def __init__(self, name: str, shape: Shape = INT, span: Span = NOWHERE) -> None:
        self.name, self.shape, self.span = name, shape, span
        self.parts, self.free, self.size = (), frozenset({self}), 1
        self._key, self._hash = (Var, id(self)), id(self)

    def fresh(self) -> Var:
        """Another variable like it."""
        return Var(self.name, self.shape, self.span)

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True, eq=False)
class Const(Expr):
    value: int  # or a truth value

    def __post_init__(self) -> None:
        super().__post_init__()
        # True equals 1 in Python, and must not here.
        self.__dict__["_hash"] = hash((self.value, self.shape))

    def _shape(self) -> Shape:
        return BOOL if isinstance(self.value, bool) else INT


@dataclass(frozen=True, eq=False)
class Constants:
    """The integers of a constant table: nested tuples, or a NumPy array that was read from a data file."""

    entries: Any = field(repr=False)
    shape: TableShape
    least: int
    greatest: int
    longest: tuple[int, ...]  # the greatest length at each level
    identity: str  # equal only for equal contents


@dataclass(frozen=True, eq=False)
class Data(Expr):
    constants: Constants

    def _shape(self) -> Shape:
        return self.constants.shape


@dataclass(frozen=True, eq=False)
class Input(Expr):
    PARTS = ("positions",)
    query: Query
    positions: tuple[Expr, ...] = ()
    letter: str = ""

    def _shape(self) -> Shape:
        return BOOL if self.query in (Query.HAS, Query.SAME) else INT


@dataclass(frozen=True, eq=False)
class Prim(Expr):
    PARTS = ("operands",)
    op: Op
    operands: tuple[Expr, ...]

    def _shape(self) -> Shape:
        return BOOL if self.op in PREDICATES else INT


@dataclass(frozen=True, eq=False)
class If(Expr):
    PARTS = ("condition", "then", "otherwise")
    condition: Expr
    then: Expr
    otherwise: Expr


@dataclass(frozen=True, eq=False)
class Let(Expr):
    """The value is computed when the body first needs it."""

    PARTS, BINDS = ("value", "body"), ("var",)
    var: Var
    value: Expr
    body: Expr


@dataclass(frozen=True, eq=False)
class Call(Expr):
    PARTS = ("arguments",)
    definition: Definition
    arguments: tuple[Expr, ...] = ()

    def _shape(self) -> Shape:
        return self.definition.body.shape


@dataclass(frozen=True, eq=False)
class Aggregate(Expr):
    PARTS, BINDS = ("start", "end", "body"), ("var",)
    kind: Kind
    var: Var
    start: Expr
    end: Expr
    body: Expr

    def _shape(self) -> Shape:
        return BOOL if self.kind in (Kind.EXISTS, Kind.FORALL, Kind.MAJORITY) else INT


@dataclass(frozen=True, eq=False)
class Table(Expr):
    """The entries `body` for `var` in `0..end`."""

    PARTS, BINDS = ("end", "body"), ("var",)
    var: Var
    end: Expr
    body: Expr

    def _shape(self) -> Shape:
        return TableShape(self.body.shape)


@dataclass(frozen=True, eq=False)
class Row(Expr):
    """A table that lists its entries, of which there is at least one."""

    PARTS = ("entries",)
    entries: tuple[Expr, ...]

    def _shape(self) -> Shape:
        return TableShape(self.entries[0].shape)


@dataclass(frozen=True, eq=False)
class Index(Expr):
    """Outside the table, the blank of the entries' shape: 0, false, the empty table, or a record of blanks."""

    PARTS = ("table", "index")
    table: Expr
    index: Expr

    def _shape(self) -> Shape:
        assert isinstance(self.table.shape, TableShape)
        return self.table.shape.entry


@dataclass(frozen=True, eq=False)
class Length(Expr):
    PARTS = ("table",)
    table: Expr

    def _shape(self) -> Shape:
        return INT


@dataclass(frozen=True, eq=False)
class Record(Expr):
    PARTS = ("fields",)
    record: RecordShape
    fields: tuple[Expr, ...]

    def _shape(self) -> Shape:
        return self.record


@dataclass(frozen=True, eq=False)
class Field(Expr):
    PARTS = ("record",)
    record: Expr
    place: int

    def _shape(self) -> Shape:
        assert isinstance(self.record.shape, RecordShape)
        return self.record.shape.fields[self.place]


@dataclass(frozen=True, eq=False)
class Repeat(Expr):
    """`state` begins as `initial`, and becomes `body` for each `step` in `0..times`."""

    PARTS, BINDS = ("initial", "body"), ("step", "state")
    times: int
    step: Var
    state: Var
    initial: Expr
    body: Expr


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
    # These come from the parts at once. Recursion through a property is recursion in C, which Python 3.12 cuts short.
    size: int = field(init=False, repr=False, compare=False)  # the number of parts, with every name written out
    is_complete: bool = field(init=False, repr=False, compare=False)  # whether it bounds every integer and length
    _limits: tuple[Expr, ...] = field(init=False, repr=False, compare=False)
    _hash: int = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        own = [limit for limit in (self.start, self.end) if limit is not None]
        bounded = self.end is not None or self.shape is BOOL or isinstance(self.shape, RecordShape)
        self.__dict__.update(
            size=1 + sum(part.size for part in self.parts),
            is_complete=bounded and all(part.is_complete for part in self.parts),
            _limits=tuple(dict.fromkeys([*own, *[limit for part in self.parts for limit in part.limits()]])),
            _hash=hash((type(self.shape), self.start, self.end, self.parts)),
        )

    @staticmethod
    def plain(shape: Shape) -> Type:
        match shape:
            case TableShape(entry):
                return Type(shape, parts=(Type.plain(entry),))
            case RecordShape(_, _, fields):
                return Type(shape, parts=tuple([Type.plain(shape) for shape in fields]))
        return Type(shape)

    def limits(self) -> tuple[Expr, ...]:
        """The distinct ends of all the ranges in it."""
        return self._limits

    def __hash__(self) -> int:
        return self._hash


@dataclass(frozen=True, eq=False)
class Check(Expr):
    """The value, which must lie in the declared ranges of `type`. `subject` names it in the error."""

    PARTS = ("value",)
    value: Expr
    type: Type
    subject: str


@dataclass(frozen=True, eq=False)
class Definition:
    """The caller checks the arguments against `types`, and the body checks itself against `result`."""

    name: str
    parameters: tuple[Var, ...]
    types: tuple[Type, ...] = field(repr=False)
    result: Type = field(repr=False)
    body: Expr = field(repr=False)
    cached: bool = False
    span: Span = field(default=NOWHERE, repr=False)
    is_parameter: bool = field(default=False, repr=False)  # of a module: its users choose the body
    # Of the body and of all that it calls:
    reads_letters: bool = field(init=False, repr=False)
    reads_length: bool = field(init=False, repr=False)
    depth: int = field(init=False, repr=False)
    callees: tuple[Definition, ...] = field(init=False, repr=False)  # the direct ones, those in its types included

    def __post_init__(self) -> None:
        queries: set[Query] = set()
        callees: dict[Definition, None] = {}
        deepest = 0
        depth, level = 0, [self.body, *{limit: None for declared in self.types for limit in declared.limits()}]
        while level:
            depth += 1
            below: list[Expr] = []
            limits: dict[Expr, None] = {}
            for node in level:
                below += node.parts
                if type(node) is Call:
                    callees[node.definition] = None
                    deepest = max(deepest, depth + node.definition.depth)
                elif type(node) is Input:
                    queries.add(node.query)
                elif type(node) is Check:
                    limits.update(dict.fromkeys(node.type.limits()))
            level = [*below, *limits]
        self.__dict__.update(
            reads_letters=bool(queries - {Query.LENGTH}) or any(callee.reads_letters for callee in callees),
            reads_length=bool(queries) or any(callee.reads_length for callee in callees),
            depth=max(deepest, depth),
            callees=tuple(callees),
        )


Node: TypeAlias = (
    Var | Const | Data | Input | Prim | If | Let | Call | Aggregate | Table | Row | Index | Length | Record | Field
    | Repeat | Check
)  # fmt: skip

N = Input(Query.LENGTH)
TRUE, FALSE, ZERO, ONE = Const(True), Const(False), Const(0), Const(1)


def as_node(expr: Expr) -> Node:
    """The expression itself, typed as one of the closed set. Only the engine's plans hold other nodes."""
    return expr  # type: ignore[return-value]


def prim(op: Op, *operands: Expr) -> Prim:
    return Prim(op, operands)


def walk(root: Expr) -> Iterator[Expr]:
    """Every node of an expression, parents first. It does not enter definitions or types."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.parts)


def reachable(*roots: Definition) -> list[Definition]:
    """The definitions that the roots need, and the roots, each after all that it calls."""
    found, pending = dict.fromkeys(roots), list(roots)
    while pending:
        for callee in pending.pop().callees:
            if callee not in found:
                found[callee] = None
                pending.append(callee)
    return sorted(found, key=lambda definition: definition.depth)
