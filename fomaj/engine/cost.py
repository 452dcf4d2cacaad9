"""An estimate of the engine's work, as a polynomial in n.

It counts turns of loops and calls in the plans, as if no quantifier stopped early and both branches of an `if` ran.
A word of 64 truth values is one turn. Factors of log n count as constants.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, assert_never

from fomaj.engine import plan as p
from fomaj.engine.abi import GREATEST_WORD, Lettering
from fomaj.engine.growth import LENGTH, NOTHING, ONCE, Growth, slower
from fomaj.engine.planner import Planner
from fomaj.engine.ranges import parts_of
from fomaj.engine.specialisation import Survey
from fomaj.logic import kernel as k
from fomaj.logic.kernel import Kind, Op, Query
from fomaj.logic.limits import room_to_recurse
from fomaj.logic.linear import difference

_SECONDS_PER_STEP = 3e-10  # between a vectorised turn and a scalar one
_TYPICAL_LENGTH = 64  # settles the digit width
_WORD_BITS = Growth.of(64)
_MOST_CONTEXTS = 4  # for one definition; later calls are costed with the largest arguments seen
_MOST_ROUNDS = 8  # of a repetition that are followed one by one

_WINDOWS = (4, 64, 1024, 1 << 16)  # lengths that a range is tested against

Ledger = dict[str, Growth]
# The nodes that cost nothing beyond their parts.
_Combination = (
    k.Const | k.Prim | k.Input | k.If | k.Index | k.Field | k.Length | k.Record | k.Row | k.Data | k.Check
    | p.RunValue | p.Flat | p.Cells | p.Scatter | p.Cursor | p.Window | p.Bitwise | p.Indexing | p.Carried
)  # fmt: skip


@dataclass(frozen=True)
class Cost:
    by_definition: Ledger
    is_predictable: bool

    @property
    def total(self) -> Growth:
        return sum(self.by_definition.values(), NOTHING)

    @property
    def degree(self) -> int:
        return self.total.degree

    def steps(self, n: int) -> float:
        return self.total(n)

    def seconds(self, n: int) -> float:
        return self.steps(n) * _SECONDS_PER_STEP

    def costliest(self, n: int) -> str:
        return max(self.by_definition, key=lambda name: self.by_definition[name](n))

    def __str__(self) -> str:
        if self.is_predictable:
            return str(self.total)
        return "O(1)" if not self.degree else f"O({Growth.of(*[0] * self.degree, 1)})"


def is_predictable(definition: k.Definition) -> bool:
    """Where tables are passed around, lengths are only bounded, and the estimate can be off by many powers of ten."""
    return all(p.is_scalar(parameter.shape) for each in k.reachable(definition) for parameter in each.parameters)


@room_to_recurse()
def cost(definition: k.Definition) -> Cost:
    specialisation = Survey(definition).at(_TYPICAL_LENGTH, Lettering()).specialisation
    estimator = _Estimator(Planner.of(specialisation))
    _, ledger = estimator.call(definition, tuple(_uniform(var.shape, LENGTH) for var in definition.parameters))
    _charge(estimator.once, ledger, ONCE)
    return Cost(estimator.once, is_predictable(definition))


class Size(NamedTuple):
    """A bound on the magnitude of an integer or the length of a table, and on the entries or fields."""

    bound: Growth
    parts: tuple[Size, ...] = ()

    def join(self, other: Size) -> Size:
        return Size(self.bound | other.bound, tuple(map(Size.join, self.parts, other.parts)))


def _uniform(shape: k.Shape, bound: Growth) -> Size:
    return Size(bound, tuple(_uniform(part, bound) for part in parts_of(shape)))


def _charge(ledger: Ledger, work: Ledger, times: Growth) -> None:
    for name, steps in work.items():
        ledger[name] = ledger.get(name, NOTHING) + steps * times


class _Estimator:
    def __init__(self, planner: Planner) -> None:
        self.planner = planner
        self.once: Ledger = {}  # the work of definitions that are remembered
        self._plans: dict[k.Definition, k.Expr] = {}
        self._contexts: dict[k.Definition, dict[tuple[Size, ...], tuple[Size, Ledger]]] = {}

    def call(self, definition: k.Definition, arguments: tuple[Size, ...]) -> tuple[Size, Ledger]:
        known = self._contexts.setdefault(definition, {})
        if arguments in known:
            return known[arguments]
        if len(known) >= _MOST_CONTEXTS:
            widest = next(reversed(known))
            if all(new.bound.degree <= old.bound.degree for new, old in zip(arguments, widest, strict=True)):
                return known[widest]
            arguments = tuple(map(Size.join, arguments, widest))
        if definition not in self._plans:
            self._plans[definition] = self.planner.plan(definition)
        walk = _Walk(self, definition, arguments)
        result, ledger = walk.size(self._plans[definition], ONCE), walk.ledger
        if not arguments:
            _charge(self.once, ledger, ONCE)
            ledger = {}
        known[arguments] = result, ledger
        return result, ledger

    def parameter(self, key: str) -> Size:
        chosen = next(each for each, its in self.planner.specialisation.survey.parameters.items() if its == key)
        return self.call(chosen, ())[0]


class _Walk:
    """Through the plan of one definition. `times` says how often the expression at hand is evaluated."""

    def __init__(self, estimator: _Estimator, definition: k.Definition, arguments: tuple[Size, ...]) -> None:
        self.estimator, self.name = estimator, definition.name
        self.facts = estimator.planner.facts(definition)
        self.ledger: Ledger = {definition.name: ONCE}
        self.sizes = dict(zip(definition.parameters, arguments, strict=True))
        self.unneeded: dict[k.Var, k.Expr] = {}  # lazy values that nothing has used so far
        self.instances: dict[k.Expr, Growth] = {}  # how often each name is bound

    def size(self, expr: k.Expr, times: Growth) -> Size:
        if expr.BINDS:
            self.facts.enter(expr)
        match expr := p.as_node(expr):
            case k.Var():
                if expr in self.unneeded:
                    self.sizes[expr] = self.size(self.unneeded.pop(expr), self.instances[expr])
                return self.sizes[expr]
            case k.Let(var, value, body):
                self.unneeded[var], self.instances[var] = value, times
                return self.size(body, times)
            case p.Usually(condition, then, _):
                self.size(condition, times)
                return self.size(then, times)
            case p.Tabulated(_, _, table, index, _):
                return self.size(k.Index(table, index), times)
            case p.Remembered(cells, _, body):
                return self.size(body, slower(times, self.instances[cells] * self.size(cells, times).bound))
            case k.Aggregate() | p.Scan():
                return self._aggregate(expr, times)
            case k.Table(var, end, body):
                self.sizes[var] = length = self.size(end, times)
                return Size(length.bound, (self._turns(var, body, times * length.bound),))
            case p.Pack(var, body):
                self.sizes[var] = Size(_WORD_BITS)
                return self._turns(var, body, times * _WORD_BITS)
            case k.Repeat(count, step, state, initial, body):
                self.sizes[step], self.sizes[state] = Size(Growth.of(count)), self.size(initial, times)
                for _ in range(min(count, _MOST_ROUNDS) - 1):
                    self.sizes[state] = self.sizes[state].join(self.size(body, NOTHING))
                return self.sizes[state].join(self._turns(step, body, times * Growth.of(count)))
        parts = tuple([self.size(part, times) for part in expr.parts])
        if isinstance(expr, k.Call):
            result, work = self.estimator.call(expr.definition, parts)
            _charge(self.ledger, work, times)
            return result
        return self._combined(expr, parts)

    def _turns(self, var: k.Var, body: k.Expr, times: Growth) -> Size:
        _charge(self.ledger, {p.origin(var) or self.name: ONCE}, times)
        return self.size(body, times)

    def _aggregate(self, loop: k.Aggregate | p.Scan, times: Growth) -> Size:
        start, end = self.size(loop.start, times).bound, self.size(loop.end, times).bound
        self.sizes[loop.var] = reach = Size(start | end)
        form = difference(loop.end, loop.start)
        widths = (width for width in _WINDOWS if self.facts.at_most(loop.end, loop.start, width))
        width = next(widths, None) if form.weights else max(form.constant, 0)
        trips = reach.bound if width is None else slower(reach.bound, Growth.of(width))
        is_scan = isinstance(loop, p.Scan) and not (loop.kind in (Kind.LEAST, Kind.GREATEST) and _is_window(loop))
        turns = times * trips
        if is_scan:
            turns = slower(turns, times | self.instances[loop.parts[0]] * reach.bound)
        body = self._turns(loop.var, loop.body, turns)
        if loop.kind in (Kind.COUNT, Kind.SUM):
            return Size(trips * body.bound)
        return reach if loop.kind in (Kind.FIRST, Kind.LAST) else body

    def _combined(self, expr: _Combination, parts: tuple[Size, ...]) -> Size:
        if expr.shape is k.BOOL:
            return Size(ONCE)
        match expr:
            case k.Const(value):
                return Size(Growth.of(min(abs(value), GREATEST_WORD)))
            case k.Prim(op, operands):
                return Size(_primitive(op, operands[-1], parts[0].bound, parts[-1].bound))
            case k.Input(query):
                return Size(LENGTH if query is Query.LENGTH else Growth.of(256))
            case p.RunValue(key):
                return self.estimator.parameter(key)
            case k.If():
                return parts[1].join(parts[2])
            case k.Index():
                return parts[0].parts[0]
            case k.Field(_, place):
                return parts[0].parts[place]
            case k.Length():
                return Size(parts[0].bound)
            case k.Record():
                return Size(NOTHING, parts)
            case k.Row():
                entry = parts[0]
                for other in parts[1:]:
                    entry = entry.join(other)
                return Size(Growth.of(len(parts)), (entry,))
            case k.Data(constants) | p.Flat(constants):
                size = Size(Growth.of(min(max(-constants.least, constants.greatest), GREATEST_WORD)))
                for longest in reversed(constants.longest[: None if isinstance(expr, k.Data) else 1]):
                    size = Size(Growth.of(longest), (size,))
                return size
            case k.Check(_, declared):
                return _within(parts[0], declared)
            case p.Cells() | p.Scatter():
                return _uniform(expr.shape, parts[0].bound)
            case p.Indexing(p.IndexOp.LEAST_BETWEEN):
                return parts[0].parts[0]
            case p.Indexing(p.IndexOp.MINIMA):
                return parts[0]
            case p.Indexing():
                return _uniform(expr.shape, parts[0].bound)
            case p.PassBody() | p.Upcoming():
                return parts[-1]
            case p.Running() | p.Tallied():
                return Size(_carried(expr, parts[-1].bound))
            case p.Cursor() | p.Window() | p.Bitwise() | p.Tallies():
                return Size(_WORD_BITS)
        assert_never(expr)


def _carried(value: p.Running | p.Tallied, term: Growth) -> Growth:
    if (magnitude := max(-value.low, value.high)) <= _WINDOWS[-1]:
        return Growth.of(magnitude)
    return LENGTH if isinstance(value, p.Tallied) else term * LENGTH if value.kind is Kind.SUM else term


def _is_window(scan: p.Scan) -> bool:
    """An extreme cannot be corrected when values leave its range."""
    return bool(scan.start.free and scan.end.free)


def _within(size: Size, declared: k.Type) -> Size:
    limits = [abs(limit.value) for limit in (declared.start or k.ZERO, declared.end) if isinstance(limit, k.Const)]
    is_tighter = len(limits) == 2 and size.bound(_TYPICAL_LENGTH) > max(limits)
    return Size(Growth.of(max(limits)) if is_tighter else size.bound, tuple(map(_within, size.parts, declared.parts)))


def _primitive(op: Op, last: k.Expr, a: Growth, b: Growth) -> Growth:
    match op:
        case Op.ADD | Op.SUB:
            return a + b
        case Op.MUL:
            return a * b
        case Op.DIV if isinstance(last, k.Const) and last.value:
            return a * Growth.of(1 / min(abs(last.value), GREATEST_WORD))
        case Op.DIV | Op.SHIFT:
            return a
        case Op.MOD | Op.POW2 | Op.POWMOD:
            return b
        case Op.BITLEN:
            return _WORD_BITS
    return slower(a, b) if op is Op.LESSER else a | b
