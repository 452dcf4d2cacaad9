"""Moves each computation out of the loops that it ignores, and chooses how the remaining loops run.

Whatever is moved becomes a `Let`, which is lazy: nothing leaves a branch that is not taken, or an empty range.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import prod
from typing import Protocol

from fomaj.engine import plan as p
from fomaj.engine.planner.simplifier import Simplifier
from fomaj.engine.traits import CALLS, CARRIES, FEW_TURNS, HEAVY, LOOPS, NAMES, SHORT_RANGE, is_gentle, traits
from fomaj.logic import kernel as k
from fomaj.logic.kernel import Kind
from fomaj.logic.substitution import likeness, renamed

Strategy = Callable[[k.Expr, "Placer"], k.Expr | None]

_FUEL = 15_000  # nodes that passes may look at, since the first value of a carry can need passes of its own
_LARGEST_SCANNED = 1000  # each level of a nest looks at all the levels below it


class Callees(Protocol):
    def is_tabulated(self, definition: k.Definition) -> bool: ...

    def is_modest(self, definition: k.Definition) -> bool: ...

    def table_of(self, definition: k.Definition) -> k.Expr: ...

    def rewritten(self, definition: k.Definition) -> k.Expr: ...


@dataclass
class Frame:
    """The scope of one binder, and what has been moved to its top."""

    loops: int  # around it, itself included
    loop: k.Expr | None = None
    moved: list[tuple[k.Var, k.Expr]] = field(default_factory=list)
    shared: dict[object, k.Var] = field(default_factory=dict)


class Placer:
    def __init__(
        self, simplifier: Simplifier, strategies: Sequence[Strategy], callees: Callees, definition: k.Definition
    ) -> None:
        self.facts, self.fold, self.simplify = simplifier.facts, simplifier.fold, simplifier.simplify
        self._strategies, self.callees, self.runs_once = strategies, callees, not definition.parameters
        self.tables: dict[k.Definition, k.Var] = {}  # of callees, over the positions
        self.frames = [Frame(0)]
        self.fuel = _FUEL
        self.narrowed: set[k.Var] = set()  # the loops that already skip what is off their tables
        self.tabulating: set[k.Var] = set()  # an expression about each is being tabulated, so its parts need not be
        self._homes: dict[k.Var, int] = {}

    def place_all(self, body: k.Expr) -> k.Expr:
        return _with_moved(self.frames[0], self.place(body))

    @contextmanager
    def refuelled(self) -> Iterator[None]:
        """For another definition's body."""
        left, self.fuel = self.fuel, _FUEL
        yield
        self.fuel = left

    def home(self, variables: frozenset[k.Var]) -> int:
        """The outermost frame in which all of these variables have values."""
        return max([self._homes.get(var, 0) for var in variables], default=0)

    def ignored_loops(self, variables: frozenset[k.Var]) -> int:
        return self.frames[-1].loops - self.frames[self.home(variables)].loops

    def uses(self, variables: frozenset[k.Var]) -> float:
        """How often this place may be reached while these variables stay. Past `FEW_TURNS` it is not exact."""
        between = [frame.loop.bound[0] for frame in self.frames[self.home(variables) + 1 :] if frame.loop]
        return prod(min(self.facts.trips(*self.facts.loops[var]), FEW_TURNS + 1) for var in between)

    def is_worth_a_table(self, variables: frozenset[k.Var]) -> bool:
        """Whether a table over the positions, built anew whenever these variables change, would be used enough."""
        is_once = not self.frames[self.home(variables)].loops
        return self.ignored_loops(variables) > 0 and (is_once or self.uses(variables) > FEW_TURNS)

    def place(self, expr: k.Expr) -> k.Expr:
        if not traits(expr) & (HEAVY | NAMES):
            return expr
        if traits(expr) & CARRIES:  # it changes what is carried, so it stays where it is
            return self.place_parts(expr)
        if traits(expr) & HEAVY and self.ignored_loops(expr.free):
            return self.hoist(expr)
        if type(expr) is k.Let and self.ignored_loops(expr.value.free):
            self.hoist(expr.value, expr.var)
            return self.place(expr.body)
        if expr.BINDS:
            self.facts.enter(expr)
        for strategy in self._strategies:
            if (chosen := strategy(expr, self)) is not None:
                return chosen
        return self.place_parts(expr)

    def place_parts(self, expr: k.Expr, place_body: Callable[[k.Expr], k.Expr] | None = None) -> k.Expr:
        if not expr.BINDS:
            return expr.with_parts([self.place(part) for part in expr.parts])
        self.facts.enter(expr)
        outside = [self.place(part) for part in expr.parts[:-1]]
        is_loop = not isinstance(expr, k.Let)
        frame = Frame(self.frames[-1].loops + is_loop, expr if is_loop else None)
        self._homes.update(dict.fromkeys(expr.bound, len(self.frames)))
        self.frames.append(frame)
        body = (place_body or self.place)(expr.parts[-1])
        return expr.with_parts([*outside, _with_moved(self.frames.pop(), body)])

    def hoist(self, value: k.Expr, var: k.Var | None = None, place: Callable[[k.Expr], k.Expr] | None = None) -> k.Var:
        """Names a value in its home frame. Two values that are alike get one name, unless a name is given."""
        home = self.home(value.free)
        frame, key = self.frames[home], likeness(value)
        if var is None and key in frame.shared:
            return frame.shared[key]
        inner, self.frames = self.frames[home + 1 :], self.frames[: home + 1]
        placed = (place or self.place)(value)
        self.frames += inner
        frame.shared[key] = self.declare(var or k.Var("hoisted", value.shape), placed, home)
        return frame.shared[key]

    def compact(self, var: k.Var, end: k.Expr, body: k.Expr) -> k.Expr:
        """A table in as few bytes as its entries allow."""
        self.facts.enter_loop(var, k.ZERO, end)
        magnitude = self.facts.range(body).magnitude
        bits = 8 if magnitude < 1 << 7 else 32 if magnitude < 1 << 31 else 64
        return p.NarrowTable(var, end, body, p.Narrow(body.shape, bits, signed=True))

    def extreme(self, which: Kind, table: k.Var) -> k.Var:
        """Names the least or greatest entry."""
        j = k.Var("j")
        return self.hoist(k.Aggregate(which, j, k.ZERO, k.Length(table), k.Index(table, j)))

    def declare(self, var: k.Var, value: k.Expr, home: int) -> k.Var:
        self.frames[home].moved.append((var, value))
        self._homes[var] = home
        self.facts.enter_let(var, value)
        return var

    def is_scannable(self, expr: k.Expr, var: k.Var, end: k.Expr = k.N) -> bool:
        """Whether scans give its value for every `var` in `0..end` in linear time, and none of those can fail.

        That range may be wider than the one it was simplified for, so it may call nothing that declares a range.
        """
        if expr.size > _LARGEST_SCANNED:
            return False
        self.facts.enter_loop(own := var.fresh(), k.ZERO, end)
        widened = renamed(expr, {var: own})
        return self.facts.is_safe(widened) and self._scans(widened, frozenset({own}))

    def is_linear(self, expr: k.Expr) -> bool:
        """Whether an expression without variables takes a few passes over the positions, and cannot fail."""
        if not self.facts.is_safe(expr) or self.facts.may_fail(expr):
            return False
        if isinstance(expr, k.Aggregate | k.Table):
            start, end = self.facts.loops[expr.var]
            is_short = self.facts.at_most(end, k.prim(k.Op.ADD, start, k.N), 1 << 16)
            if not is_short or not self._scans(expr.body, frozenset({expr.var})):
                return False
        inner = [part for part in expr.parts if not part.free] if expr.BINDS else expr.parts
        return not isinstance(expr, k.Repeat | k.Let) and all(map(self.is_linear, inner))

    def _scans(self, expr: k.Expr, moving: frozenset[k.Var]) -> bool:
        if not traits(expr) & (LOOPS | CALLS) or moving.isdisjoint(expr.free):
            return True
        match expr:
            case k.Aggregate(kind, var, start, end, body):
                self.facts.enter(expr)
                if self.facts.trips(start, end) <= SHORT_RANGE:
                    return all([self._scans(part, moving | {var}) for part in expr.parts])  # noqa: C419
                if kind in (Kind.LEAST, Kind.GREATEST) and not moving.isdisjoint(start.free):
                    return False
                is_modest = all(is_gentle(bound, moving) for bound in (start, end)) or (
                    self.facts.at_most(k.ZERO, start, 64) and self.facts.at_most(end, k.N, 64)
                )
                own = moving.isdisjoint(body.free) and self._scans(body, frozenset({var}))
                return is_modest and own and self._scans(start, moving) and self._scans(end, moving)
            case k.Let(var, value, body):
                self.facts.enter(expr)
                inner = moving if moving.isdisjoint(value.free) else moving | {var}
                return self._scans(value, moving) and self._scans(body, inner)
            case k.Call(definition) if not self.callees.is_tabulated(definition):
                return False
            case k.Table() | k.Repeat():
                return False
        return all([self._scans(part, moving) for part in expr.parts])  # noqa: C419 (a generator recurses in C)


def _with_moved(frame: Frame, body: k.Expr) -> k.Expr:
    for var, value in reversed(frame.moved):
        if var in body.free:
            body = k.Let(var, value, body)
    return body
