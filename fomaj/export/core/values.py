"""The values of the language as nodes. A layout says how a node is to be read.

A table is its length, with a family that has a gap for each digit of an index. Past the length, that family means
nothing. A record is the bundle of its fields.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias

from fomaj.export.core import base_n, selection
from fomaj.export.core import schemas as sc
from fomaj.export.core import terms as t
from fomaj.export.core.intervals import Interval
from fomaj.export.core.schemas import FALSE, TRUE, SchemaNode, Sort
from fomaj.export.core.terms import Term


@dataclass(frozen=True)
class TableLayout:
    length: Interval
    entry: Layout

    @property
    def indices(self) -> Interval:
        return Interval.of(0, self.length.high - 1)


@dataclass(frozen=True)
class RecordLayout:
    fields: tuple[Layout, ...]


Layout: TypeAlias = Interval | TableLayout | RecordLayout | None  # None is for a truth value


@dataclass(frozen=True)
class Truth:
    node: SchemaNode
    layout = None


@dataclass(frozen=True, eq=False)
class LoweredTable:
    node: SchemaNode
    layout: TableLayout

    @property
    def length(self) -> Term:
        return t.of_numeral(sc.part(self.node, 0), self.layout.length)

    def entry(self, index: Term) -> Value:
        """For an index that is inside the table."""
        return read(base_n.at(sc.part(self.node, 1), index.numeral(self.layout.indices.width)), self.layout.entry)


@dataclass(frozen=True, eq=False)
class LoweredRecord:
    node: SchemaNode
    layout: RecordLayout

    @property
    def fields(self) -> list[Value]:
        return list(map(read, sc.parts(self.node), self.layout.fields))

    def __getitem__(self, place: int) -> Value:
        return read(sc.part(self.node, place), self.layout.fields[place])


Value: TypeAlias = Truth | Term | LoweredTable | LoweredRecord


def read(node: SchemaNode, layout: Layout) -> Value:
    match layout:
        case Interval():
            return t.of_numeral(node, layout)
        case TableLayout():
            return LoweredTable(node, layout)
        case RecordLayout():
            return LoweredRecord(node, layout)
    return Truth(node)


def kind_of(layout: Layout) -> Sort:
    match layout:
        case Interval():
            return base_n.kind(layout.width)
        case TableLayout(length, entry):
            return sc.bundle_kind([kind_of(length), sc.family_kind(layout.indices.width, kind_of(entry))])
        case RecordLayout(fields):
            return sc.bundle_kind(map(kind_of, fields))
    return sc.FORMULA


def join(a: Layout, b: Layout) -> Layout:
    match a, b:
        case Interval(), Interval():
            return a | b
        case TableLayout(), TableLayout():
            return TableLayout(a.length | b.length, join(a.entry, b.entry))
        case RecordLayout(), RecordLayout():
            return RecordLayout(tuple(map(join, a.fields, b.fields)))
    return None


def filled(layout: Layout) -> Layout:
    """With each interval as large as its digits allow."""
    match layout:
        case Interval():
            return Interval.filling(layout.width, layout.is_signed)
        case TableLayout(_, entry):
            return TableLayout(Interval.of(0, Interval.filling(layout.indices.width, False).high + 1), filled(entry))
        case RecordLayout(fields):
            return RecordLayout(tuple(map(filled, fields)))
    return None


def record(fields: Sequence[Value]) -> LoweredRecord:
    return LoweredRecord(sc.bundle(each.node for each in fields), RecordLayout(tuple(each.layout for each in fields)))


def table(length: Term, entry: Callable[[Term], Value]) -> LoweredTable:
    """For a length that is not negative."""
    indices = TableLayout(length.layout, None).indices
    variables = sc.fresh(indices.width)
    value = entry(t.within(t.of_variables(variables), indices))
    return LoweredTable(
        sc.bundle([length.node, sc.family(variables, value.node)]), TableLayout(length.layout, value.layout)
    )


def row(entries: Sequence[Value]) -> LoweredTable:
    layout = reduce(join, [each.layout for each in entries])

    def among(index: Term, start: int, end: int) -> SchemaNode:
        if (middle := (start + end) // 2) == start:
            return converted(entries[start], layout).node
        is_early = t.less(index, t.constant(middle))
        return selection.choose(is_early, among(index, start, middle), among(index, middle, end))

    return table(t.constant(len(entries)), lambda index: read(among(index, 0, len(entries)), layout))


def _reads_alike(a: Layout, b: Layout) -> bool:
    """Of a value that fits both layouts, whether they give it the same digits."""
    return a == b or kind_of(a) is kind_of(b)


def converted(value: Value, layout: Layout) -> Value:
    """The same value in another layout, which it must fit."""
    match value, layout:
        case Term(), Interval():
            return t.within(value, layout)
        case _ if _reads_alike(value.layout, layout):
            return read(value.node, layout)
        case LoweredTable(), TableLayout(length, entry):
            return table(t.within(value.length, length), lambda index: converted(value.entry(index), entry))
        case LoweredRecord(), RecordLayout(fields):
            return record(list(map(converted, value.fields, fields)))
    raise AssertionError(layout)


def choose(condition: SchemaNode, a: Value, b: Value) -> Value:
    if isinstance(a, Term) and isinstance(b, Term):
        return t.choose(condition, a, b)
    layout = join(a.layout, b.layout)
    return read(selection.choose(condition, converted(a, layout).node, converted(b, layout).node), layout)


def or_blank(condition: SchemaNode, value: Value) -> Value:
    """The value if the condition holds, and otherwise 0, false, the empty table, or a record of those."""
    match value:
        case _ if condition is TRUE:
            return value
        case Term():
            return t.choose(condition, value, t.ZERO)
        case LoweredTable():
            length = t.within(t.choose(condition, value.length, t.ZERO), Interval.of(0, value.layout.length.high))
            return LoweredTable(
                sc.bundle([length.node, sc.part(value.node, 1)]), TableLayout(length.layout, value.layout.entry)
            )
        case LoweredRecord():
            return record([or_blank(condition, each) for each in value.fields])
    return Truth(FALSE if condition is FALSE else sc.both(condition, value.node))


def index(whole: LoweredTable, at: Term) -> Value:
    return or_blank(sc.both(t.at_most(t.ZERO, at), t.less(at, whole.length)), whole.entry(at))
