"""Which bodies can be computed in lanes."""

from __future__ import annotations

from typing import NamedTuple

from fomaj.engine import plan as p
from fomaj.engine.native.arithmetic import COMPARISONS
from fomaj.engine.native.emitter import Emitter
from fomaj.engine.ranges import Range
from fomaj.engine.traits import CALLS, NAMES, is_light, traits
from fomaj.logic import kernel as k
from fomaj.logic.kernel import Op, Query
from fomaj.logic.linear import affine, linear

_WIDEST_STRIDE = 8
CONNECTIVES = {Op.AND: "and", Op.OR: "or", Op.XOR: "xor"}
WRAPPING = (Op.ADD, Op.SUB, Op.MUL)
_OPS = frozenset({*CONNECTIVES, *COMPARISONS, *WRAPPING, Op.NOT, Op.LESSER, Op.GREATER})


class Read(NamedTuple):
    table: k.Expr | None  # None for the string
    place: k.Expr
    length: k.Expr


def scalar_parts(expr: k.Expr) -> tuple[k.Expr, ...]:
    return expr.parts[1:] if isinstance(expr, k.Index | p.Tallied) else expr.parts


def stride_of(place: k.Expr, var: k.Var) -> int | None:
    split = affine(linear(place), var)
    return split[0] if split and abs(split[0]) <= _WIDEST_STRIDE else None


class LaneSurvey:
    """Finds whether a body can be computed in lanes, and how.

    A pass takes only whole blocks, so there the odd part may be computed lane by lane, between vector instructions.
    """

    def __init__(self, e: Emitter, var: k.Var, is_pass: bool = False) -> None:
        self._e, self._var, self._is_pass = e, var, is_pass
        self.names: set[k.Var] = set()  # those that the body binds, which differ from lane to lane
        self.reads: list[Read] = []
        self.needed: set[k.Var] = set()  # by a block, whether a turn would need them or not
        self.odd: set[k.Expr] = set()

    def is_uniform(self, expr: k.Expr) -> bool:
        return is_light(expr) and self._var not in expr.free and expr.free.isdisjoint(self.names)

    def admits(self, expr: k.Expr) -> bool:
        facts = self._e.facts
        if not p.is_scalar(expr.shape) or facts.may_overflow(expr):
            return False
        if self.is_uniform(expr):
            self.needed |= expr.free
            return not traits(expr) & NAMES and not facts.may_fail(expr)
        if isinstance(expr, k.Let):
            facts.enter(expr)
            self.names.add(expr.var)
        if (parts := self._parts_in_lanes(expr)) is None:
            if (
                not self._is_pass
                or not isinstance(expr, k.Input | k.Index | k.Prim | p.Tallied)
                or traits(expr) & CALLS
            ):
                return False
            self.odd.add(expr)
            parts = scalar_parts(expr)
            if isinstance(expr, k.Index) and not self._is_table(expr.table):
                return False
        return all([self.admits(part) for part in parts])  # noqa: C419 (a generator recurses in C)

    def _parts_in_lanes(self, expr: k.Expr) -> tuple[k.Expr, ...] | None:
        """Its operands, if vector instructions can compute it from them."""
        facts = self._e.facts
        match expr:
            case k.Input(query, positions):
                has_ranks = query is not Query.RANK or facts.lettering.is_few or facts.lettering.is_consecutive
                return self._read(None, positions) if has_ranks else None
            case k.Index(table, index) | p.Tabulated(_, _, table, index):
                return self._read(table, (index,)) if self._is_table(table) else None
            case p.Running():
                return expr.parts[1:] if Range(expr.low, expr.high).fits_word else None
            case p.Upcoming():
                return expr.parts[:2] if expr.value.free.isdisjoint(self.names) else None
            case k.Prim(Op.DIV | Op.MOD, (dividend, k.Const(divisor))) if divisor > 0:
                return expr.parts if divisor.bit_count() == 1 or facts.range(dividend).magnitude < 1 << 62 else None
            case k.Prim(Op.BIT | Op.SHIFT, (_, k.Const(places))) if 0 <= places < 63:
                return expr.parts
            case k.Prim(op) if op not in _OPS:
                return None
        return expr.parts if isinstance(expr, k.Var | k.Let | k.If | k.Prim) else None

    def _is_table(self, table: k.Expr) -> bool:
        self.needed |= table.free
        return isinstance(table, k.Var) and table not in self.names

    def _read(self, table: k.Expr | None, places: tuple[k.Expr, ...]) -> tuple[()] | None:
        for place in places:
            is_simple = place.free.isdisjoint(self.names) and is_light(place) and not traits(place) & NAMES
            if not is_simple or self._e.facts.may_fail(place) or stride_of(place, self._var) is None:
                return None
        self.reads += [Read(table, place, k.Length(table) if table else k.N) for place in places]
        self.needed.update(*[place.free for place in places])
        return ()
