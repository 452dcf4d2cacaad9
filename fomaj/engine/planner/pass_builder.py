"""What a pass is made of: its carries, their steps, and the conditions on both.

A carry begins as an inner loop's own value just before the first turn, and then takes a step in every turn. It does so
whether its value is needed or not. So nothing in it may be able to fail, or to cost much more than the loop as written.
"""

from __future__ import annotations

from abc import ABC, abstractmethod

from fomaj.engine import plan as p
from fomaj.engine.facts import Facts
from fomaj.engine.planner.motion import Crossing, crossings, farthest
from fomaj.engine.planner.placement import Placer
from fomaj.engine.ranges import Range
from fomaj.engine.traits import CALLS, SHORT_RANGE, demanded, is_light, traits
from fomaj.logic import kernel as k
from fomaj.logic.kernel import ONE, ZERO, Kind, Op, prim
from fomaj.logic.linear import difference, linear

_MARGIN = 64
_TABLE_DETOURS = 16  # filling a table costs as much as so many passes in vector code


class Unfit(Exception):
    """The loop cannot run as one pass in this direction."""


def can_afford_detours(loop: k.Aggregate | k.Table, placer: Placer) -> bool:
    """Whether to go through the string, and through the loop's range, costs little beside what is done anyway."""
    start, end = placer.facts.loops[loop.var]
    length, runs_once = difference(end, start).term(), placer.runs_once and not placer.frames[-1].loops
    if isinstance(loop, k.Aggregate) and loop.kind in (Kind.EXISTS, Kind.FIRST, Kind.LAST):
        return runs_once and _is_comparable(length, k.N, placer.facts)
    return runs_once or _is_comparable(k.N, length, placer.facts)


def _is_comparable(length: k.Expr, other: k.Expr, facts: Facts) -> bool:
    return facts.at_most(length, prim(Op.MUL, k.Const(8), other), 1 << 16)


class PassBuilder(ABC):
    """For one loop, whose variable is `x`, in one direction. Each method may raise Unfit."""

    def __init__(self, loop: k.Aggregate | k.Table, backward: bool, placer: Placer) -> None:
        self.loop, self.x, self.backward, self.placer, self.facts = loop, loop.var, backward, placer, placer.facts
        self.start, self.end = (self._named(bound) for bound in placer.facts.loops[loop.var])
        self.detours = 0  # further passes and searches, which the other direction may not need
        self.given = demanded(loop.body) | demanded(self.start) | demanded(self.end)  # forced by the loop anyway
        self.steps: list[tuple[k.Var, k.Expr]] = []
        self._carries: list[tuple[k.Var, k.Expr]] = []
        self._is_frugal = not can_afford_detours(loop, placer)

    @abstractmethod
    def converted(self, expr: k.Expr) -> k.Expr:
        """The same value, with the results of steps in place of the inner loops that depend on `x`."""

    def again(self, expr: k.Expr) -> k.Expr:
        """For an expression that was made here."""
        return self.converted(self.safe(self.placer.simplify(expr, {})))

    def placed(self, body: k.Expr) -> k.Expr:
        """The loop with this converted body."""
        for name, value in reversed(self.steps):
            body = p.Strict(name, value, body)
        bounds = (self.end,) if isinstance(self.loop, k.Table) else (self.start, self.end)
        loop = self.placer.place_parts(self.loop.with_parts((*bounds, body)))
        body = loop.parts[-1]
        for name, value in reversed(self._carries):
            body = p.Once(name, value, body)
        return loop.with_parts((*bounds, p.PassBody(self.backward, body))) if self.steps else loop

    def _named(self, value: k.Expr) -> k.Expr:
        return value if is_light(value) else self.placer.hoist(value)

    # Conditions

    def admit(self, inner: k.Aggregate) -> None:
        """One that ignores a loop around the pass is better looked up in a table, and a short one run again."""
        self.facts.enter(self.safe(inner))
        is_short = self.facts.trips(inner.start, inner.end) <= SHORT_RANGE and is_light(inner.body)
        if is_short or self.placer.ignored_loops(inner.free - {self.x}):
            raise Unfit
        usual = linear(k.N).plus(difference(self.end, self.start)).term()
        self._is_frugal |= not _is_comparable(difference(inner.end, inner.start).term(), usual, self.facts)

    def afford(self) -> None:
        """Before work beyond a few steps for each turn, which the loop as it is written might have skipped."""
        if self._is_frugal:
            raise Unfit

    def safe(self, expr: k.Expr) -> k.Expr:
        """It may be computed where it is not needed. `is_safe` alone trusts calls, and integers of unknown size."""
        if not self.facts.is_safe(expr, self.given) or self.facts.may_fail(expr) or not self._calls_are_modest(expr):
            raise Unfit
        return expr

    def _calls_are_modest(self, expr: k.Expr) -> bool:
        """Also those behind the names that it would force."""
        calls = [node for node in k.walk(expr) if isinstance(node, k.Call)] if traits(expr) & CALLS else []
        named = [self.facts.values[var] for var in expr.free - self.given if var in self.facts.values]
        is_modest = self.placer.callees.is_modest
        return all(is_modest(call.definition) for call in calls) and all(map(self._calls_are_modest, named))

    # Places

    def at(self, expr: k.Expr, var: k.Var, place: k.Expr) -> k.Expr:
        return self.safe(self.placer.simplify(expr, {var: place}))

    def at_first(self, expr: k.Expr) -> k.Expr:
        """Its value a step before the first turn."""
        return self.at(expr, self.x, self.end if self.backward else prim(Op.SUB, self.start, ONE))

    def crossings(self, inner: k.Aggregate, against: bool = False) -> list[Crossing] | None:
        return crossings(inner, self.x, -1 if self.backward != against else 1)

    def sole_entry(self, inner: k.Aggregate, against: bool = False) -> Crossing | None:
        """If in a step one value at most enters the range, and none leaves."""
        found = self.crossings(inner, against)
        return found[0] if found and len(found) == 1 and found[0].enters else None

    def reach(self, bound: k.Expr, upward: bool) -> k.Expr:
        """A fixed term that the bound stays within."""
        self.afford()
        if found := farthest(bound, self.x, self.start, self.end, upward):
            return found
        low, high = (bound, k.N) if upward else (ZERO, bound)
        if not self.facts.at_most(low, high, _MARGIN):
            raise Unfit
        return prim(Op.ADD, k.N, k.Const(_MARGIN)) if upward else k.Const(-_MARGIN)

    # Carries and steps

    def carry(self, initial: k.Expr) -> k.Var:
        self._carries.append((name := k.Var("carry", initial.shape), initial))
        self.facts.enter_let(name, initial, strict=True)
        return name

    def step(self, value: k.Expr) -> k.Var:
        self.steps.append((name := k.Var("carried", value.shape), value))
        return name

    def running(self, kind: Kind, known: Range, initial: k.Expr, condition: k.Expr, term: k.Expr) -> k.Var:
        if not is_light(initial):
            self.afford()
        carry = self.carry(self._named(initial))
        return self.step(p.Running(kind, known.low, known.high, carry, self.again(condition), self.again(term)))

    def beforehand(self, expr: k.Expr) -> k.Expr:
        """What can be carried only the other way is put in a table, by a pass of its own."""
        self.afford()
        i, length = self.x.fresh(), difference(self.end, self.start).term()
        if self.x in self.placer.tabulating or not self.facts.at_most(length, k.N, _MARGIN):
            raise Unfit
        self.facts.enter_loop(i, ZERO, length)
        table = self.placer.compact(i, length, self.at(expr, self.x, prim(Op.ADD, self.start, i)))
        self.placer.tabulating.add(i)
        self.detours += _TABLE_DETOURS
        return k.Index(self.placer.hoist(table), difference(self.x, self.start).term())
