"""A loop whose inner loops all move along with it is one pass, which carries their values from turn to turn.

That is the program that one would write by hand: a counter for each prefix count, and a variable for each previous
occurrence. A carry begins as the inner loop's own value just before the first turn, and then takes in the term that
enters or leaves the range. It does so whether its value is needed or not, so nothing in it may be able to fail.
"""

from __future__ import annotations

from collections.abc import Callable, Set
from contextlib import suppress
from math import prod
from typing import NoReturn

from fomaj.engine import plan as p
from fomaj.engine.facts import Facts
from fomaj.engine.planner.keys import Keyed, cases, keyed, selectors, separated
from fomaj.engine.planner.motion import Crossing, Unfit, change_of, crossings, farthest
from fomaj.engine.planner.placement import Placer
from fomaj.engine.planner.reads import comparisons, fused, on_string, summand
from fomaj.engine.ranges import Range
from fomaj.engine.traits import CALLS, HEAVY, LOOPS, SHORT_RANGE, demanded, is_light, traits
from fomaj.logic import guards as g
from fomaj.logic import kernel as k
from fomaj.logic.kernel import ONE, TRUE, ZERO, Kind, Op, Query, prim
from fomaj.logic.linear import difference, linear
from fomaj.logic.substitution import likeness, renamed, replaced, substituted

_LARGEST_BODY, _MOST_STEPS = 1500, 64
_FEW_CASES, _MOST_CASES = 4, 9  # a few carries in vector code beat a table of them, and more still beat a scan
_MARGIN = 64
_TALLY_DETOURS, _TABLE_DETOURS = 8, 16  # a first pass over keys, and a table, each cost so many vector passes
_SEARCHES, _SUMS = (Kind.FIRST, Kind.LAST), (Kind.SUM, Kind.COUNT)


def one_pass(loop: k.Expr, placer: Placer) -> k.Expr | None:
    if not isinstance(loop, k.Aggregate | k.Table) or not _has_inner_loops(loop.body, loop.var):
        return None
    start, end = placer.facts.loops[loop.var]
    if placer.facts.trips(start, end) <= SHORT_RANGE:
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
    if kind in _SEARCHES:
        return [kind is Kind.LAST]
    may_turn = placer.facts.is_safe(loop.body) and (kind is not Kind.EXISTS or _can_afford_detours(loop, placer))
    return [False, True] if may_turn else [False]


def _can_afford_detours(loop: k.Aggregate | k.Table, placer: Placer) -> bool:
    """Whether to go through the string, and through the loop's range, costs little beside what is done anyway."""
    length = difference(*placer.facts.loops[loop.var][::-1]).term()
    runs_once = placer.runs_once and not placer.frames[-1].loops
    if isinstance(loop, k.Aggregate) and loop.kind in (*_SEARCHES, Kind.EXISTS):
        return runs_once and _is_comparable(length, k.N, placer.facts)
    return runs_once or _is_comparable(k.N, length, placer.facts)


def _is_comparable(length: k.Expr, other: k.Expr, facts: Facts) -> bool:
    return facts.at_most(length, prim(Op.MUL, k.Const(8), other), 1 << 16)


class _Pass:
    """Turns the inner loops of one loop into carried values. Nothing that it makes has been placed yet."""

    def __init__(self, loop: k.Aggregate | k.Table, backward: bool, placer: Placer) -> None:
        self.loop, self.x, self.backward, self.placer, self.facts = loop, loop.var, backward, placer, placer.facts
        self.start, self.end = (self._named(bound) for bound in placer.facts.loops[loop.var])
        self._is_frugal = not _can_afford_detours(loop, placer)
        self.detours = 0  # further passes and searches, which the other direction may not need
        self._given = demanded(loop.body) | demanded(self.start) | demanded(self.end)
        self._before: list[tuple[k.Var, k.Expr]] = []
        self._steps: list[tuple[k.Var, k.Expr]] = []
        self._known: dict[object, k.Expr] = {}

    def _named(self, bound: k.Expr) -> k.Expr:
        return bound if is_light(bound) else self.placer.hoist(bound)

    def placed(self, body: k.Expr) -> k.Expr:
        """The loop with this converted body."""
        for name, value in reversed(self._steps):
            body = p.Strict(name, value, body)
        bounds = (self.start, self.end)[isinstance(self.loop, k.Table) :]
        loop = self.placer.place_parts(self.loop.with_parts((*bounds, body)))
        body = loop.parts[-1]
        for name, value in reversed(self._before):
            body = p.Once(name, value, body)
        return loop.with_parts((*bounds, p.InOrder(self.backward, body))) if self._steps else loop

    def converted(self, expr: k.Expr) -> k.Expr:
        if self.x not in expr.free or not traits(expr) & HEAVY:
            return expr
        self.placer.fuel -= expr.size
        if expr.size > _LARGEST_BODY or len(self._steps) > _MOST_STEPS or self.placer.fuel < 0:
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
        if found := _through_a_search(expr, self.x):
            return self._of_search(*found)
        if isinstance(expr, k.Input) and expr.query is Query.SAME and self.facts.lettering.is_few:
            # The letter at a witness can be carried, which saves going back to read it.
            a, b = sorted(expr.positions, key=lambda place: place.size)
            ranks = [k.Input(Query.RANK, (place,)) for place in (a, b)]
            return self._again(prim(Op.AND, on_string(a), prim(Op.EQ, *ranks)))
        if isinstance(expr, k.Aggregate):
            self._admit(expr)
            return self._dependent(expr) if self.x in expr.body.free else self._moving(expr)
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
        return not isinstance(expr, k.Table | k.Repeat | k.Row)

    def _admit(self, inner: k.Aggregate) -> None:
        """One that ignores a loop around the pass is better looked up in a table, and a short one run again."""
        self.facts.enter(self._safe(inner))
        is_short = self.facts.trips(inner.start, inner.end) <= SHORT_RANGE and is_light(inner.body)
        if is_short or self.placer.ignored_loops(inner.free - {self.x}):
            raise Unfit
        usual = linear(k.N).plus(difference(self.end, self.start)).term()
        self._is_frugal |= not _is_comparable(difference(inner.end, inner.start).term(), usual, self.facts)

    def _afford(self) -> None:
        """Before work beyond a few steps for each turn, which the loop as it is written might have skipped."""
        if self._is_frugal:
            raise Unfit

    def _safe(self, expr: k.Expr) -> k.Expr:
        """It may be computed where it is not needed. `is_safe` alone would trust an integer of unknown size."""
        if not self.facts.is_safe(expr, self._given) or self.facts.may_fail(expr) or not self._calls_are_modest(expr):
            raise Unfit
        return expr

    def _calls_are_modest(self, expr: k.Expr) -> bool:
        """Also those behind the names that it would force."""
        calls = [node for node in k.walk(expr) if isinstance(node, k.Call)] if traits(expr) & CALLS else []
        named = [self.facts.values[var] for var in expr.free - self._given if var in self.facts.values]
        is_modest = self.placer.callees.is_modest
        return all(is_modest(call.definition) for call in calls) and all(map(self._calls_are_modest, named))

    def _at(self, expr: k.Expr, var: k.Var, place: k.Expr) -> k.Expr:
        return self._safe(self.placer.simplify(expr, {var: place}))

    def _at_first(self, expr: k.Expr) -> k.Expr:
        """Its value a step before the first turn."""
        return self._at(expr, self.x, self.end if self.backward else prim(Op.SUB, self.start, ONE))

    def _again(self, expr: k.Expr) -> k.Expr:
        return self.converted(self._safe(self.placer.simplify(expr, {})))

    def _crossings(self, inner: k.Aggregate, against: bool = False) -> list[Crossing] | None:
        return crossings(inner, self.x, -1 if self.backward != against else 1)

    def _only_grows(self, inner: k.Aggregate, against: bool = False) -> Crossing | None:
        found = self._crossings(inner, against)
        return found[0] if found and len(found) == 1 and found[0].enters else None

    def _step(self, value: k.Expr) -> k.Var:
        self._steps.append((name := k.Var("carried", value.shape), value))
        return name

    def _once(self, value: k.Expr) -> k.Var:
        self._before.append((name := k.Var("carry", value.shape), value))
        self.facts.enter_let(name, value, strict=True)
        return name

    def _running(self, kind: Kind, known: Range, initial: k.Expr, condition: k.Expr, term: k.Expr) -> k.Var:
        if not is_light(initial):
            self._afford()
        carry = self._once(self._named(initial))
        return self._step(p.Running(kind, known.low, known.high, carry, self._again(condition), self._again(term)))

    def _reach(self, bound: k.Expr, upward: bool) -> k.Expr:
        """A fixed term that the bound stays within."""
        self._afford()
        if found := farthest(bound, self.x, self.start, self.end, upward):
            return found
        low, high = (bound, k.N) if upward else (ZERO, bound)
        if not self.facts.at_most(low, high, _MARGIN):
            raise Unfit
        return prim(Op.ADD, k.N, k.Const(_MARGIN)) if upward else k.Const(-_MARGIN)

    def _beforehand(self, expr: k.Expr) -> k.Expr:
        """What can be carried only the other way is put in a table, by a pass of its own."""
        self._afford()
        i, length = self.x.fresh(), difference(self.end, self.start).term()
        if self.x in self.placer.tabulating or not self.facts.at_most(length, k.N, _MARGIN):
            raise Unfit
        self.facts.enter_loop(i, ZERO, length)
        table = self.placer.compact(i, length, self._at(expr, self.x, prim(Op.ADD, self.start, i)))
        self.placer.tabulating.add(i)
        self.detours += _TABLE_DETOURS
        return k.Index(self.placer.hoist(table), difference(self.x, self.start).term())

    # The body ignores x, and the range moves

    def _moving(self, inner: k.Aggregate) -> k.Expr:
        if inner.kind in _SUMS:
            return self._sum(inner)
        return self._again(self._as_search(inner)) if inner.kind is Kind.EXISTS else self._extreme(inner)

    def _sum(self, inner: k.Aggregate) -> k.Expr:
        if (found := self._crossings(inner)) is None:
            origin = self._reach(inner.start, upward=False)
            if origin == inner.start:
                raise Unfit
            before, upto = (inner.with_parts((origin, end, inner.body)) for end in inner.parts[:2])
            return self._again(k.If(g.is_inhabited(inner), prim(Op.SUB, upto, before), ZERO))
        if traits(inner.body) & CALLS:  # the range before the first turn would reach past the callee's table
            start = prim(Op.GREATER, inner.start, self._reach(inner.start, upward=False))
            end = prim(Op.LESSER, inner.end, self._reach(inner.end, upward=True))
            inner = inner.with_parts((start, end, inner.body))
            found = self._crossings(inner) or _unfit()
        change: k.Expr = ZERO
        for place, condition, enters in found:
            term = k.If(condition, self._at(summand(inner), inner.var, place), ZERO)
            change = prim(Op.ADD if enters else Op.SUB, change, term)
        self.detours += not any(each.enters for each in found)
        return self._running(Kind.SUM, self.facts.range(inner), self._at_first(inner), TRUE, change)

    def _as_search(self, exists: k.Aggregate) -> k.Expr:
        """From a fixed end, the search is done once. Otherwise it is from the end that leads."""
        is_last = self.x in exists.start.free and (
            self.x not in exists.end.free or self._only_grows(exists.with_parts((ZERO, *exists.parts[1:]))) is not None
        )
        search = k.Aggregate(Kind.LAST if is_last else Kind.FIRST, exists.var, *exists.parts)
        return prim(Op.LE, exists.start, search) if is_last else prim(Op.LT, search, exists.end)

    def _extreme(self, inner: k.Aggregate) -> k.Expr:
        if (entering := self._only_grows(inner)) is None:
            return self._beforehand(inner) if self._only_grows(inner, against=True) else _unfit()
        known = self.facts.range(inner.body)
        if not known.fits_word:
            raise Unfit
        neutral = k.Const(int(known.high if inner.kind is Kind.LEAST else known.low))
        initial = self._at_first(k.If(g.is_inhabited(inner), inner, neutral))
        term = self._at(inner.body, inner.var, entering.place)
        found = self._running(inner.kind, known, initial, entering.condition, term)
        return k.If(self._again(g.is_inhabited(inner)), found, ZERO)

    def _of_search(self, search: k.Aggregate, witness: k.Var, use: k.Expr) -> k.Expr:
        """`use` depends on x only through the witness. It is taken as one goes by, and held until the next."""
        self._admit(search)
        start, end, body = search.parts
        is_last = search.kind is Kind.LAST

        def used(found: k.Expr) -> k.Expr:
            return renamed(substituted(use, witness, found))

        if self.x in body.free and (split := self._by_cases(search, used, _FEW_CASES)):
            return split
        if self.x in (start if is_last else end).free:
            if is_last:
                wider = search.with_parts((self._reach(start, upward=False), end, body))
                return self._again(used(prim(Op.GREATER, wider, prim(Op.SUB, start, ONE))))
            return self._again(
                used(prim(Op.LESSER, search.with_parts((start, self._reach(end, upward=True), body)), end))
            )
        if self.x in body.free:
            if lookup := keyed(search, self.x, self.facts):
                if not all(move.enters for move in self._crossings(search) or ()):
                    return self._beforehand(used(search))
                return self._using(use, witness, self._tallied(lookup, search))
            if exact := _as_equation(search, self.x, self.facts):
                return self._again(used(exact))
            return self._by_cases(search, used, _MOST_CASES) or _unfit()
        along = self._only_grows(search)
        place, inside, _ = along or self._only_grows(search, against=True) or _unfit()
        condition, term = prim(Op.AND, inside, self._at(body, search.var, place)), self._at(use, witness, place)
        if along:
            initial = self._at_first(used(search))
            known = self.facts.range(initial).join(self.facts.range(term))
            return self._running(Kind.LAST, known, initial, condition, term)
        if _has_inner_loops(use, witness):
            return self._beforehand(used(search))
        self._afford()
        self.detours += 1
        return self._step(p.Upcoming(self._again(condition), self.converted(term), self._safe(used(search))))

    def _using(self, use: k.Expr, witness: k.Var, found: k.Expr) -> k.Expr:
        if not all(self._is_quick(node) and not node.BINDS for node in k.walk(use) if witness in node.free):
            raise Unfit
        return k.Let(name := witness.fresh(), found, renamed(use, {witness: name}))

    # The body depends on x

    def _dependent(self, inner: k.Aggregate) -> k.Expr:
        if split := self._by_cases(inner, lambda each: each, _FEW_CASES):
            return split
        counted = k.Aggregate(Kind.COUNT, inner.var, *inner.parts) if inner.kind is Kind.EXISTS else inner
        if counted.kind in _SUMS and (total := self._keyed_sum(counted)):
            return prim(Op.LT, ZERO, total) if inner.kind is Kind.EXISTS else total
        for key, bound, others in comparisons(inner) if inner.kind is Kind.EXISTS else ():
            most = self.facts.range(key).high
            if self.x not in k.Row((key, *others)).free and self.facts.range(key).magnitude < 1 << 62:
                entry = k.If(prim(Op.AND, TRUE, *others), key, k.Const(int(most) + 1))
                least = k.Aggregate(Kind.LEAST, inner.var, inner.start, inner.end, entry)
                is_reached = prim(Op.LE, least, prim(Op.LESSER, bound, k.Const(int(most))))
                return self._again(prim(Op.AND, g.is_inhabited(inner), is_reached))
        return self._by_cases(inner, lambda each: each, _MOST_CASES) or _unfit()

    def _by_cases(self, inner: k.Aggregate, used: Callable[[k.Expr], k.Expr], most: int) -> k.Expr | None:
        """A loop of its own for each value of what the body takes from x, such as the letter there."""
        self._afford()
        apart = self.placer.simplify(inner.with_parts((*inner.parts[:2], separated(inner.body, self.x, inner.var))), {})
        if not isinstance(apart, k.Aggregate):
            return self._again(used(apart))
        choices = {each: cases(each, self.facts, most) for each in selectors(apart, self.x)}
        if not choices or prod(len(values) if values else most + 1 for values in choices.values()) > most:
            return None
        selector, values = next(iter(choices.items()))
        assert values
        loops = [apart.with_parts((*apart.parts[:2], replaced(apart.body, {selector: value}))) for value in values]
        result = used(renamed(loops.pop()))
        for value, loop in zip(values, loops, strict=False):
            is_met = prim(Op.NOT, selector) if selector.shape is k.BOOL else prim(Op.EQ, selector, value)
            result = k.If(renamed(is_met), used(renamed(loop)), result)
        return self._again(result)

    def _keyed_sum(self, inner: k.Aggregate) -> k.Expr | None:
        if lookup := keyed(inner, self.x, self.facts):
            return self._tallied(lookup, inner)
        guards = g.guards(inner)
        for guard in guards:  # those with another key are all but those with the same
            if isinstance(guard, k.Prim) and guard.op is Op.NOT and self.x in guard.free:
                others = [other for other in guards if other is not guard]
                everything, same = g.guarded_by(inner, others), g.guarded_by(inner, [*others, *guard.operands])
                if self.x not in everything.body.free and keyed(same, self.x, self.facts):
                    return self._again(prim(Op.SUB, everything, same))
        return None

    def _tallied(self, lookup: Keyed, inner: k.Aggregate) -> k.Expr:
        """A search holds each key's latest witness, as its distance from the value that stands for none."""
        rest, y, known = lookup.rest, inner.var, self.facts.range(inner)
        condition: k.Expr
        if rest.kind in _SUMS:
            kind, condition, term = Kind.SUM, TRUE, summand(rest)
        else:
            kind, condition, term = Kind.LAST, rest.body, prim(Op.SUB, y, g.unmet(rest))
            known = self.facts.range(term).join(Range(0, 0))
        if (moves := self._crossings(rest)) is None or not known.fits_word:
            raise Unfit
        if rest.kind is Kind.FIRST:
            moves.reverse()  # of several witnesses that enter together, the nearest must come last
        tallies = self._once(p.Tallies(lookup.keys))

        def tallied(within: _Pass, moves: list[Crossing], sought: k.Expr) -> k.Var:
            changes = [
                within.converted(within._at(part, y, place))
                for place, inside, enters in moves
                for part in (lookup.key, prim(Op.AND, inside, condition), term if enters else prim(Op.SUB, ZERO, term))
            ]
            return within._step(p.Tallied(kind, known.low, known.high, tallies, tuple(changes), within._again(sought)))

        start, end = self._at_first(rest.start), self._at_first(rest.end)
        if self.placer.fold.prim(Op.LT, start, end) != k.FALSE:
            self.facts.enter(earlier := k.Aggregate(Kind.SUM, y.fresh(), start, end, ZERO))
            first = _Pass(earlier, rest.kind is Kind.FIRST, self.placer)
            first._given |= self._given
            tallied(first, [Crossing(earlier.var, TRUE, enters=True)], ZERO)
            self._once(first.placed(ZERO))
            self.detours += _TALLY_DETOURS * (not any(move.enters for move in moves))
        found = tallied(self, moves, lookup.sought)
        return found if kind is Kind.SUM else prim(Op.ADD, found, g.unmet(rest))


def _as_equation(search: k.Aggregate, x: k.Var, facts: Facts) -> k.Expr | None:
    """A key that falls by at most 1 in a step cannot pass a bound without meeting it, as with the depth of brackets."""
    y, step = search.var, -1 if search.kind is Kind.LAST else 1
    for key, bound, others in comparisons(search):
        if not others and x not in key.free and (change := change_of(key, y, step, facts)) and change.low >= -1:
            nearest = prim(Op.SUB, search.end, ONE) if step < 0 else search.start
            is_met = prim(Op.AND, g.is_inhabited(search), prim(Op.LE, renamed(key, {y: nearest}), renamed(bound)))
            return k.If(is_met, nearest, search.with_parts((search.start, search.end, prim(Op.EQ, key, bound))))
    return None


def _unfit() -> NoReturn:
    raise Unfit


def _through_a_search(expr: k.Expr, x: k.Var) -> tuple[k.Aggregate, k.Var, k.Expr] | None:
    """A search, a name for its witness, and the expression with that name, if it has `x` nowhere else."""
    if not p.is_scalar(expr.shape):
        return None
    alike: dict[object, list[k.Aggregate]] = {}
    for node in k.walk(expr):
        if isinstance(node, k.Aggregate) and node.kind in _SEARCHES and x in node.free and node.free <= expr.free:
            alike.setdefault(likeness(node), []).append(node)
    witness = k.Var("witness")
    for searches in reversed(alike.values()):  # the innermost first
        if not _has_besides(expr, x, set(searches)):
            return searches[0], witness, replaced(expr, dict.fromkeys(searches, witness))
    return None


def _has_besides(expr: k.Expr, x: k.Var, parts: Set[k.Expr]) -> bool:
    if x not in expr.free or expr in parts:
        return False
    return expr is x or any(_has_besides(part, x, parts) for part in expr.parts)
