"""A loop whose inner loops all move along with it is one pass, which carries their values from turn to turn.

That is the program that one would write by hand: a counter for each prefix count, and a variable for each previous
occurrence. Each kind of inner loop is either carried, or written as simpler ones that are.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from math import prod

from fomaj.engine import plan as p
from fomaj.engine.planner.keys import Keyed, as_equation, as_extreme, cases, keyed, selectors, separated
from fomaj.engine.planner.motion import Crossing, through_a_search
from fomaj.engine.planner.pass_builder import PassBuilder, Unfit, can_afford_detours
from fomaj.engine.planner.placement import Placer
from fomaj.engine.planner.reads import fused, on_string, summand, with_body
from fomaj.engine.ranges import Range
from fomaj.engine.traits import CALLS, HEAVY, LOOPS, SHORT_RANGE, traits
from fomaj.logic import guards as g
from fomaj.logic import kernel as k
from fomaj.logic.kernel import ONE, TRUE, ZERO, Kind, Op, Query, prim
from fomaj.logic.substitution import likeness, renamed, substituted

_LARGEST_BODY, _MOST_STEPS = 1500, 64
_FEW_CASES, _MOST_CASES = 4, 9  # a few carries in vector code beat a table of them, and more still beat a scan
_TALLY_DETOURS = 8  # a first pass over keys costs as much as so many in vector code
_SUMS = (Kind.SUM, Kind.COUNT)

Use = Callable[[k.Expr], k.Expr]  # an expression, given one for the value of an inner loop


def one_pass(loop: k.Expr, placer: Placer) -> k.Expr | None:
    if not isinstance(loop, k.Aggregate | k.Table) or not _has_inner_loops(loop.body, loop.var):
        return None
    if placer.facts.trips(*placer.facts.loops[loop.var]) <= SHORT_RANGE:
        return None
    found: list[tuple[_Pass, k.Expr]] = []
    for backward in _directions(loop, placer):
        with suppress(Unfit):
            attempt = _Pass(loop, backward, placer)
            found.append((attempt, attempt.converted(loop.body)))
            if not attempt.detours:
                break
    return _Pass.placed(*min(found, key=lambda each: each[0].detours)) if found else None


def _has_inner_loops(expr: k.Expr, x: k.Var) -> bool:
    if x not in expr.free or not traits(expr) & LOOPS:
        return False
    return isinstance(expr, k.Aggregate) or any([_has_inner_loops(part, x) for part in expr.parts])  # noqa: C419


def _directions(loop: k.Aggregate | k.Table, placer: Placer) -> list[bool]:
    """Backward, an error could be another one, and a search could miss a witness near its start."""
    kind = loop.kind if isinstance(loop, k.Aggregate) else None
    if kind in (Kind.FIRST, Kind.LAST):
        return [kind is Kind.LAST]
    may_turn = placer.facts.is_safe(loop.body) and (kind is not Kind.EXISTS or can_afford_detours(loop, placer))
    return [False, True] if may_turn else [False]


class _Pass(PassBuilder):
    def __init__(self, loop: k.Aggregate | k.Table, backward: bool, placer: Placer) -> None:
        super().__init__(loop, backward, placer)
        self._known: dict[object, k.Expr] = {}  # loops that are alike share their steps

    def converted(self, expr: k.Expr) -> k.Expr:
        if self.x not in expr.free or not traits(expr) & HEAVY:
            return expr
        self.placer.fuel -= expr.size
        if expr.size > _LARGEST_BODY or len(self.steps) > _MOST_STEPS or self.placer.fuel < 0:
            raise Unfit
        if type(expr) is k.Let:
            self.facts.enter(expr)
            value = expr.value if self.x in expr.value.free else self.placer.hoist(expr.value)
            return self.converted(renamed(substituted(expr.body, expr.var, value)))
        if (key := likeness(expr)) not in self._known:
            self._known[key] = self._convert(expr)
        return self._known[key]

    def _convert(self, expr: k.Expr) -> k.Expr:
        if (total := fused(expr)) and self.x not in total.body.free:
            return self.converted(total)
        if found := through_a_search(expr, self.x):
            return self._of_witness(*found)
        if isinstance(expr, k.Input) and expr.query is Query.SAME and self.facts.lettering.is_few:
            # The letter at a witness can be carried, which saves going back to read it.
            a, b = sorted(expr.positions, key=lambda place: place.size)
            ranks = [k.Input(Query.RANK, (place,)) for place in (a, b)]
            return self.again(prim(Op.AND, on_string(a), prim(Op.EQ, *ranks)))
        if isinstance(expr, k.Aggregate):
            self.admit(expr)
            if self.x in expr.body.free:
                return self._dependent(expr)
            if expr.kind is Kind.EXISTS:
                return self._exists(expr)
            return self._sum(expr) if expr.kind in _SUMS else self._extreme(expr)
        if not self._is_quick(expr):
            raise Unfit
        return expr.with_parts([self.converted(part) for part in expr.parts])

    def _is_quick(self, expr: k.Expr) -> bool:
        """Whether it takes a few instructions, given its parts. Anything else is better shared among threads."""
        match expr:
            case k.Call(callee):
                return self.placer.callees.is_tabulated(callee)
            case k.Check():
                return p.is_scalar(expr.shape)
            case k.Let(_, _, body):
                return not traits(body) & HEAVY
        return not isinstance(expr, k.Aggregate | k.Table | k.Repeat | k.Row)

    # The range moves, and the body ignores x

    def _sum(self, inner: k.Aggregate) -> k.Expr:
        if traits(inner.body) & CALLS and self.crossings(inner):
            # The range before the first turn would reach past the callee's table.
            start = prim(Op.GREATER, inner.start, self.reach(inner.start, upward=False))
            end = prim(Op.LESSER, inner.end, self.reach(inner.end, upward=True))
            inner = inner.with_parts((start, end, inner.body))
        if (moves := self.crossings(inner)) is None:  # it is the difference of two prefixes, whose ends move apart
            if (origin := self.reach(inner.start, upward=False)) == inner.start:
                raise Unfit
            before, upto = (inner.with_parts((origin, end, inner.body)) for end in inner.parts[:2])
            return self.again(k.If(g.is_inhabited(inner), prim(Op.SUB, upto, before), ZERO))
        change: k.Expr = ZERO
        for place, condition, enters in moves:
            term = k.If(condition, self.at(summand(inner), inner.var, place), ZERO)
            change = prim(Op.ADD if enters else Op.SUB, change, term)
        self.detours += not any(move.enters for move in moves)
        return self.running(Kind.SUM, self.facts.range(inner), self.at_first(inner), TRUE, change)

    def _exists(self, inner: k.Aggregate) -> k.Expr:
        """A search from a fixed end is done once. If both ends move, it is from the one that leads."""
        var, start, end, body = inner.var, *inner.parts
        if self.x in start.free and (self.x not in end.free or self.sole_entry(inner.with_parts((ZERO, end, body)))):
            return self.again(prim(Op.LE, start, k.Aggregate(Kind.LAST, var, start, end, body)))
        return self.again(prim(Op.LT, k.Aggregate(Kind.FIRST, var, start, end, body), end))

    def _extreme(self, inner: k.Aggregate) -> k.Expr:
        if self.sole_entry(inner, against=True):
            return self.beforehand(inner)
        entry, known = self.sole_entry(inner), self.facts.range(inner.body)
        if entry is None or not known.fits_word:
            raise Unfit
        neutral = k.Const(int(known.high if inner.kind is Kind.LEAST else known.low))
        initial = self.at_first(k.If(g.is_inhabited(inner), inner, neutral))
        found = self.running(inner.kind, known, initial, entry.condition, self.at(inner.body, inner.var, entry.place))
        return k.If(self.again(g.is_inhabited(inner)), found, ZERO)

    # Searches

    def _of_witness(self, search: k.Aggregate, witness: k.Var, expr: k.Expr) -> k.Expr:
        """An expression that depends on x only through the witness of a first or a last."""
        self.admit(search)
        start, end, body = search.parts

        def use(found: k.Expr) -> k.Expr:
            return renamed(substituted(expr, witness, found))

        if self.x in body.free and (split := self._by_cases(search, use, _FEW_CASES)):
            return split
        # The end that the search works towards is made to stand still, and a witness beyond it counts for none.
        if search.kind is Kind.LAST and self.x in start.free:
            wider = search.with_parts((self.reach(start, upward=False), end, body))
            return self.again(use(prim(Op.GREATER, wider, prim(Op.SUB, start, ONE))))
        if search.kind is Kind.FIRST and self.x in end.free:
            wider = search.with_parts((start, self.reach(end, upward=True), body))
            return self.again(use(prim(Op.LESSER, wider, end)))
        if self.x not in body.free:
            return self._held(search, witness, expr, use(search))
        if lookup := keyed(search, self.x, self.facts):
            if not all(move.enters for move in self.crossings(search) or ()):
                return self.beforehand(use(search))
            if not all(self._is_quick(node) for node in k.walk(expr) if witness in node.free):
                raise Unfit
            return k.Let(name := witness.fresh(), self._tallied(lookup, search), use(name))
        if exact := as_equation(search, self.x, self.facts):
            return self.again(use(exact))
        return self._by_all_cases(search, use)

    def _held(self, search: k.Aggregate, witness: k.Var, expr: k.Expr, whole: k.Expr) -> k.Expr:
        """The expression is taken as a witness goes by, and held until the next one."""
        behind = self.sole_entry(search)
        if (entry := behind or self.sole_entry(search, against=True)) is None:
            raise Unfit
        condition = prim(Op.AND, entry.condition, self.at(search.body, search.var, entry.place))
        term = self.at(expr, witness, entry.place)
        if behind:
            initial = self.at_first(whole)
            known = self.facts.range(initial).join(self.facts.range(term))
            return self.running(Kind.LAST, known, initial, condition, term)
        if _has_inner_loops(expr, witness):
            return self.beforehand(whole)
        self.afford()
        self.detours += 1
        return self.step(p.Upcoming(self.again(condition), self.converted(term), self.safe(whole)))

    # The body depends on x

    def _dependent(self, inner: k.Aggregate) -> k.Expr:
        if split := self._by_cases(inner, lambda each: each, _FEW_CASES):
            return split
        counted = k.Aggregate(Kind.COUNT, inner.var, *inner.parts) if inner.kind is Kind.EXISTS else inner
        if counted.kind in _SUMS and (total := self._keyed_sum(counted)):
            return prim(Op.LT, ZERO, total) if inner.kind is Kind.EXISTS else total
        if inner.kind is Kind.EXISTS and (compared := as_extreme(inner, self.x, self.facts)):
            return self.again(compared)
        return self._by_all_cases(inner, lambda each: each)

    def _by_all_cases(self, inner: k.Aggregate, use: Use) -> k.Expr:
        if (split := self._by_cases(inner, use, _MOST_CASES)) is None:
            raise Unfit
        return split

    def _by_cases(self, inner: k.Aggregate, use: Use, most: int) -> k.Expr | None:
        """A loop of its own for each value of what the body takes from x, such as the letter there."""
        self.afford()
        apart = self.placer.simplify(inner.with_parts((*inner.parts[:2], separated(inner.body, self.x, inner.var))), {})
        if not isinstance(apart, k.Aggregate):
            return self.again(use(apart))
        choices = {selector: cases(selector, self.facts, most) for selector in selectors(apart, self.x)}
        if not choices or not 0 < prod(map(len, choices.values())) <= most:
            return None
        selector, (*values, last) = next(iter(choices.items()))
        result = use(renamed(with_body(apart, {selector: last})))
        for value in values:
            is_met = prim(Op.NOT, selector) if value == k.FALSE else prim(Op.EQ, selector, value)
            result = k.If(renamed(is_met), use(renamed(with_body(apart, {selector: value}))), result)
        return self.again(result)

    def _keyed_sum(self, inner: k.Aggregate) -> k.Expr | None:
        if lookup := keyed(inner, self.x, self.facts):
            return self._tallied(lookup, inner)
        guards = g.guards(inner)
        for guard in guards:  # those with another key are all but those with the same
            if isinstance(guard, k.Prim) and guard.op is Op.NOT and self.x in guard.free:
                others = [other for other in guards if other is not guard]
                everything, same = g.guarded_by(inner, others), g.guarded_by(inner, [*others, *guard.operands])
                if self.x not in everything.body.free and keyed(same, self.x, self.facts):
                    return self.again(prim(Op.SUB, everything, same))
        return None

    def _tallied(self, lookup: Keyed, inner: k.Aggregate) -> k.Expr:
        """A sum, or a search whose range only grows.

        A search holds each key's latest witness, as its distance from the value that stands for none.
        """
        rest, y, known = lookup.rest, inner.var, self.facts.range(inner)
        condition: k.Expr
        if rest.kind in _SUMS:
            kind, condition, term = Kind.SUM, TRUE, summand(rest)
        else:
            kind, condition, term = Kind.LAST, rest.body, prim(Op.SUB, y, g.unmet(rest))
            known = self.facts.range(term).join(Range(0, 0))
        if (moves := self.crossings(rest)) is None or not known.fits_word:
            raise Unfit
        if rest.kind is Kind.FIRST:
            moves.reverse()  # of several witnesses that enter together, the nearest must come last
        tallies = self.carry(p.Tallies(lookup.keys))

        def tallied(within: _Pass, moves: list[Crossing], sought: k.Expr) -> k.Var:
            changes = [
                within.converted(within.at(part, y, place))
                for place, inside, enters in moves
                for part in (lookup.key, prim(Op.AND, inside, condition), term if enters else prim(Op.SUB, ZERO, term))
            ]
            return within.step(p.Tallied(kind, known.low, known.high, tallies, tuple(changes), within.again(sought)))

        start, end = self.at_first(rest.start), self.at_first(rest.end)
        if self.placer.fold.prim(Op.LT, start, end) != k.FALSE:  # an earlier pass tallies what is in the range at first
            self.facts.enter(loop := k.Aggregate(Kind.SUM, y.fresh(), start, end, ZERO))
            earlier = _Pass(loop, rest.kind is Kind.FIRST, self.placer)
            earlier.given |= self.given
            tallied(earlier, [Crossing(loop.var, TRUE, enters=True)], ZERO)
            self.carry(earlier.placed(ZERO))
            self.detours += _TALLY_DETOURS * (not any(move.enters for move in moves))
        found = tallied(self, moves, lookup.sought)
        return found if kind is Kind.SUM else prim(Op.ADD, found, g.unmet(rest))
