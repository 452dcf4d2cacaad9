"""What is known about the variables in scope, and what follows for an expression.

Every binder has a variable of its own, so a fact about a variable never has to be withdrawn.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from copy import copy
from itertools import product
from typing import assert_never

from fomaj.engine import plan as p
from fomaj.engine import ranges
from fomaj.engine.abi import GREATEST_WORD, LEAST_WORD, MAX_LENGTH, Lettering
from fomaj.engine.ranges import INTEGERS, TRUTH, WORDS, Limits, Range, hull, times
from fomaj.engine.traits import CHECKS, traits
from fomaj.logic import kernel as k
from fomaj.logic.kernel import BOOL, INT, Kind, Op, Query, prim
from fomaj.logic.linear import Linear, difference, extremes, linear

_PROOF_STEPS = 24


class Facts:
    """`result_of` bounds a call. With `computed`, ranges describe only values that came out without an overflow."""

    def __init__(
        self, result_of: Callable[[k.Definition], Range], lettering: Lettering, computed: bool = False
    ) -> None:
        self._result_of, self.lettering, self._computed = result_of, lettering, computed
        self._ranges: dict[k.Expr, Range] = {}
        self._swelling: dict[k.Expr, bool] = {}
        self._variables: dict[k.Var, Range] = {}
        self._order: dict[k.Var, int] = {}
        self._risky: set[k.Var] = set()
        self.loops: dict[k.Var, tuple[k.Expr, k.Expr]] = {}
        self.values: dict[k.Var, k.Expr] = {}

    def assume(self, var: k.Var, known: Range) -> None:
        self._variables[var] = known.in_memory(var.shape) if self._computed else known
        self._order.setdefault(var, len(self._order))

    def supposing(self, assumptions: dict[k.Var, Range]) -> Facts:
        """Facts for a branch where more is known."""
        other = copy(self)
        other._ranges, other._swelling, other._variables = {}, {}, {**self._variables, **assumptions}
        return other

    def enter_loop(self, var: k.Var, start: k.Expr, end: k.Expr) -> None:
        low = self.range(start).low
        self.assume(var, Range(low, max(low, self.range(end).high - 1)))
        self.loops[var] = start, end

    def enter_let(self, var: k.Var, value: k.Expr, strict: bool = False) -> None:
        self.assume(var, self.range(value))
        self.values[var] = value
        if not strict and not self.is_safe(value):
            self._risky.add(var)

    def enter(self, binder: k.Expr) -> None:
        match binder:
            case k.Let(var, value):
                self.enter_let(var, value, isinstance(binder, p.Strict))
            case k.Aggregate(_, var, start, end) | p.Scan(_, var, _, _, start, end):
                self.enter_loop(var, start, end)
            case k.Table(var, end):
                self.enter_loop(var, k.ZERO, end)
                if self._computed:
                    self.assume(var, self._variables[var].meet(Range(0, MAX_LENGTH)))
            case p.Pack(var):
                self.enter_loop(var, k.ZERO, k.Const(64))
            case k.Repeat(count, step, state, initial, body):
                self.enter_loop(step, k.ZERO, k.Const(count))
                if state not in self._variables:
                    self.assume(state, ranges.anything(state.shape))
                    self.assume(state, self.range(initial).join(self.supposing({}).range(body)))

    def is_safe(self, expr: k.Expr, given: frozenset[k.Var] = frozenset()) -> bool:
        """Whether it may be computed ahead of need, once the variables `given` have been.

        No declared range can fail in it, and it makes nothing too large for a word out of what is known to fit one.
        What a call or an integer of unknown size may do is not looked at.
        """
        return not traits(expr) & CHECKS and self._risky.isdisjoint(expr.free - given) and not self._swells(expr)

    def _swells(self, expr: k.Expr) -> bool:
        if not expr.parts or self._computed:
            return False
        if (found := self._swelling.get(expr)) is None:
            if expr.BINDS:
                self.enter(expr)
            found = any([self._swells(part) for part in expr.parts])  # noqa: C419 (a generator recurses in C)
            if not found and expr.shape is INT and isinstance(expr, k.Prim | k.Aggregate):
                found = not self.range(expr).fits_word and all(self.range(part).fits_word for part in expr.parts)
            self._swelling[expr] = found
        return found

    def range(self, expr: k.Expr) -> Range:
        if isinstance(expr, k.Var):
            return self._variables[expr]
        if (found := self._ranges.get(expr)) is None:
            if expr.BINDS:
                self.enter(expr)
            found = TRUTH if expr.shape is BOOL else self._range(expr)
            found = self._ranges[expr] = found.in_memory(expr.shape) if self._computed else found
        return found

    def _range(self, expr: k.Expr) -> Range:
        of = self.range
        match node := p.as_node(expr):
            case k.Var():
                return of(node)
            case k.Const(value):
                return hull((value,))
            case k.Prim(op, operands):
                return ranges.of_primitive(op, *[of(operand) for operand in operands])
            case k.Index(table):
                return of(table).parts[0].join(ranges.blank(expr.shape))
            case k.Length(table):
                return of(table)._replace(parts=(), declared=None)
            case k.Field(record, place):
                return of(record).parts[place]
            case k.If(_, then, otherwise):
                return of(then).join(of(otherwise))
            case k.Let() | p.Remembered() | p.PassBody() | p.Upcoming():
                return of(node.parts[-1])
            case k.Call(definition):
                return self._result_of(definition)
            case k.Check(value, declared):
                return of(value).meet(self.of_type(declared))
            case k.Aggregate(kind, _, start, end, body) | p.Scan(kind, _, _, _, start, end, body):
                return self._aggregated(kind, start, end, of(body))
            case k.Table(_, end, body):
                return Range(max(0, of(end).low), max(0, of(end).high), (of(body),))
            case k.Row(entries):
                return Range(len(entries), len(entries), (_joined(map(of, entries)),))
            case k.Record(_, fields):
                return Range(0, 0, tuple(map(of, fields)))
            case k.Repeat(_, _, state):
                return of(state)
            case k.Input(Query.LENGTH):
                return Range(0, MAX_LENGTH)
            case k.Input(_, positions):
                return Range(0 if self.is_inside(positions[0], k.N) else -1, self.lettering.ranks - 1)
            case p.RunValue() | p.Tabulated() | p.Running() | p.Tallied():
                return Range(node.low, node.high)
            case p.Tallies():
                return Range(0, 0)
            case k.Data(constants):
                known = hull((constants.least, constants.greatest))
                for longest in reversed(constants.longest):
                    known = Range(0, longest, (known,))
                return known._replace(low=known.high)
            case p.Flat(constants):
                size = constants.entries.size
                return Range(size, size, (Range(constants.least, constants.greatest),))
            case p.Bitwise(p.BitOp.ONES | p.BitOp.LOWEST):
                return Range(0, 64)
            case p.Indexing(p.IndexOp.NEXT_AT_MOST | p.IndexOp.PREVIOUS_AT_MOST | p.IndexOp.BISECT):
                return Range(-1, MAX_LENGTH)
            case p.Bitwise() | p.Window() | p.Pack() | p.Indexing(p.IndexOp.LEAST_BETWEEN):
                return WORDS
            case p.Cursor() | p.Cells() | p.Scatter() | p.Indexing():
                return ranges.anything(expr.shape)
        assert_never(node)

    def _aggregated(self, kind: Kind, first: k.Expr, stop: k.Expr, body: Range) -> Range:
        start, end = self.range(first), self.range(stop)
        match kind:
            case Kind.COUNT | Kind.SUM:
                trips = self.trips(first, stop)
                return hull((0, times(trips, body.low), times(trips, body.high)))
            case Kind.FIRST:
                return Range(min(start.low, end.low), end.high)
            case Kind.LAST:
                return Range(start.low - 1, max(start.high, end.high) - 1)
        return hull((0, body.low, body.high))

    def of_type(self, declared: k.Type) -> Range:
        parts = tuple(map(self.of_type, declared.parts))
        if declared.end is None:
            return ranges.anything(declared.shape)._replace(parts=parts)
        start = declared.start or k.ZERO
        # A limit is compared in full, so it is not cut to a word as a computed value is.
        exact = Facts(self._result_of, self.lettering) if self._computed else self
        low = exact.range(start).low
        end = exact.range(declared.end)
        return Range(low, max(low, end.high - 1), parts, Limits(start, declared.end, start == k.ZERO and end.low > 0))

    def at_most(self, a: k.Expr, b: k.Expr, slack: int = 0) -> bool:
        """Whether `a <= b + slack` can be shown."""
        return self._nonnegative(difference(b, a).shifted(slack), [_PROOF_STEPS])

    def is_inside(self, index: k.Expr, length: k.Expr) -> bool:
        return self.at_most(k.ZERO, index) and self.at_most(index, length, -1)

    def of_form(self, form: Linear) -> Range:
        low: float = form.constant
        high = low
        for atom, weight in form.weights.items():
            known = self.range(atom)
            low += weight * (known.low if weight > 0 else known.high)
            high += weight * (known.high if weight > 0 else known.low)
        return Range(low, high)

    def _nonnegative(self, form: Linear, steps: list[int]) -> bool:
        """Replaces the atoms by their bounds, those with the innermost variables first, until intervals decide."""
        if max(map(abs, (form.constant, *form.weights.values()))) > GREATEST_WORD:
            return False
        if (known := self.of_form(form)).low >= 0 or known.high < 0 or steps[0] <= 0:
            return known.low >= 0
        steps[0] -= 1
        for atom in sorted(form.weights, key=self._lateness, reverse=True):
            weight, rest = form.weights[atom], form.without(atom)
            if isinstance(atom, k.Prim) and atom.op is Op.DIV:
                if isinstance(divisor := atom.operands[1], k.Const) and divisor.value > 0:
                    dividend = linear(atom.operands[0]).shifted(1 - divisor.value if weight > 0 else 0)
                    scaled = rest.scaled(divisor.value).plus(dividend, weight)
                    return self._nonnegative(scaled.shifted(divisor.value - 1), steps)
            elif found := self._bounds(atom, upper=weight < 0):
                combine, bounds = found
                return combine(self._nonnegative(rest.plus(bound, weight), steps) for bound in bounds)
        return False

    def _lateness(self, atom: k.Expr) -> tuple[int, int]:
        return max([self._order[var] for var in atom.free], default=-1), atom.size

    def _bounds(self, atom: k.Expr, upper: bool) -> tuple[Callable[[Iterable[bool]], bool], list[Linear]] | None:
        """Bounds on one side of an atom: `any` if each of them holds, and `all` if only one of them needs to."""
        match atom:
            case k.Var() if atom in self.loops:
                start, end = self.loops[atom]
                return any, [linear(end).shifted(-1) if upper else linear(start)]
            case k.Var() if atom in self.values and atom.shape is INT:
                return any, [linear(self.values[atom])]
            case k.Length(k.Var() as table) if isinstance(value := self.values.get(table), k.Table):
                return any, [linear(prim(Op.GREATER, value.end, k.ZERO))]
            case k.Prim(Op.LESSER | Op.GREATER as op, operands):
                return any if upper == (op is Op.LESSER) else all, [linear(operand) for operand in operands]
            case k.Aggregate(Kind.FIRST, _, start, end) | p.Scan(Kind.FIRST, _, _, _, start, end):
                return all, [linear(end)] + ([] if upper else [linear(start)])
            case k.Aggregate(Kind.LAST, _, start, end) | p.Scan(Kind.LAST, _, _, _, start, end):
                return all, [linear(bound).shifted(-1) for bound in ((start, end) if upper else (start,))]
        return None

    def trips(self, start: k.Expr, end: k.Expr) -> float:
        """A bound on the length of a range."""
        pairs = product(extremes(Op.GREATER, start), extremes(Op.LESSER, end))
        widths = [self.of_form(difference(stop, first)).high for first, stop in pairs]
        return max(0, min(*widths, self.range(end).high - self.range(start).low))

    def may_overflow(self, node: k.Expr) -> bool:
        """Whether this node itself may pass 64 bits, its parts having values."""
        match node:
            case k.Const(value):
                return not LEAST_WORD <= value <= GREATEST_WORD
            case k.Prim(Op.ADD | Op.SUB | Op.MUL | Op.DIV as op, operands):
                return not ranges.of_primitive(op, *map(self.range, operands)).fits_word
            case k.Aggregate(Kind.SUM | Kind.COUNT) if not self._computed:
                return not self.range(node).fits_word
            case k.Data(constants):
                return not Range(constants.least, constants.greatest).fits_word
        return False

    def may_fail(self, expr: k.Expr) -> bool:
        """What its calls may do is left out."""
        for node in k.walk(expr):
            if node.BINDS:
                self.enter(node)
            if isinstance(node, k.Check) or self.may_overflow(node):
                return True
        return False


def _joined(known: Iterable[Range]) -> Range:
    result: Range | None = None
    for each in known:
        result = result.join(each) if result else each
    return result or INTEGERS
