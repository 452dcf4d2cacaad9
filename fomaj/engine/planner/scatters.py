"""`the j with f(j) = t`, for many `t`, takes one pass over the `j`."""

from __future__ import annotations

from fomaj.engine import plan as p
from fomaj.engine.planner.placement import Placer
from fomaj.engine.traits import FEW_TURNS, LETTERS, SHORT_RANGE, demanded, is_gentle, traits
from fomaj.logic import guards as g
from fomaj.logic import kernel as k
from fomaj.logic.kernel import ONE, ZERO, Kind, Op, prim
from fomaj.logic.substitution import renamed

_MOST_KEYS = prim(Op.ADD, k.N, k.Const(1 << 24))


def scatter(loop: k.Expr, placer: Placer) -> k.Expr | None:
    if isinstance(loop, k.Aggregate) and (found := _looked_up(loop, placer)):
        return p.Usually(*found, placer.place_parts(loop))
    return None


def scatter_nearest(loop: k.Expr, placer: Placer) -> k.Expr | None:
    """Some `j` of a prefix has `f(j) = t` if the first such `j` of all is in it. Likewise for suffixes."""
    if not isinstance(loop, k.Aggregate) or loop.kind is not Kind.EXISTS or not placer.facts.is_safe(loop):
        return None
    if placer.ignored_loops(loop.body.free - {loop.var}) or not traits(loop.body) & LETTERS:
        return None
    if not any(isinstance(guard, k.Prim) and guard.op is Op.EQ for guard in g.guards(loop)):
        return None
    is_prefix = loop.start == ZERO and placer.facts.at_most(loop.end, k.N)
    if not (is_prefix or (loop.end == k.N and placer.facts.at_most(ZERO, loop.start))):
        return None
    if not placer.is_scannable(loop.body, loop.var):
        return None
    var = loop.var.fresh()
    whole = k.Aggregate(Kind.FIRST if is_prefix else Kind.LAST, var, ZERO, k.N, renamed(loop.body, {loop.var: var}))
    if (found := _looked_up(whole, placer)) is None:
        return None
    (is_usable, nearest), bound = found, placer.place(renamed(loop.end if is_prefix else loop.start))
    test = prim(Op.LT, nearest, bound) if is_prefix else prim(Op.LE, bound, nearest)
    return p.Usually(is_usable, test, placer.place_parts(loop))


def _looked_up(loop: k.Aggregate, placer: Placer) -> tuple[k.Expr, k.Expr] | None:
    """A condition, and the loop's value under it."""
    if not placer.ignored_loops(loop.start.free | loop.end.free) or not is_gentle(loop.start, frozenset()):
        return None
    var, guards = loop.var, g.guards(loop)
    placer.facts.enter(loop)
    for guard in guards:
        if not (isinstance(guard, k.Prim) and guard.op is Op.EQ):
            continue
        key, wanted = guard.operands if var in guard.operands[0].free else guard.operands[::-1]
        rest = g.guarded_by(loop, [other for other in guards if other is not guard])
        if var in wanted.free or not placer.is_worth_a_table(rest.free | key.free - {var}):
            continue
        if traits(loop.body) & LETTERS and placer.uses(rest.free | key.free - {var}) <= FEW_TURNS:
            continue  # so many passes in vector code take less time
        is_long = placer.facts.trips(loop.start, loop.end) > SHORT_RANGE
        if is_long and placer.facts.is_safe(loop.body, demanded(loop.body)):
            return _scattered(loop, key, wanted, rest.body, placer)
    return None


def _scattered(loop: k.Aggregate, key: k.Expr, wanted: k.Expr, body: k.Expr, placer: Placer) -> tuple[k.Expr, k.Expr]:
    kind, trips = loop.kind, prim(Op.SUB, loop.end, loop.start)

    def column(entry: k.Expr) -> k.Var:
        j = loop.var.fresh()
        length = prim(Op.LESSER, trips, _MOST_KEYS)
        return placer.hoist(renamed(k.Table(j, length, k.Let(loop.var, prim(Op.ADD, loop.start, j), entry))))

    keys, weights = column(key), column(body if kind is Kind.SUM else k.If(body, ONE, ZERO))
    least, greatest = placer.extreme(Kind.LEAST, keys), placer.extreme(Kind.GREATEST, keys)
    size = prim(Op.ADD, prim(Op.SUB, greatest, least), ONE)
    is_dense = prim(Op.LT, prim(Op.DIV, greatest, k.Const(8)), prim(Op.ADD, prim(Op.DIV, least, k.Const(8)), trips))
    is_usable = prim(Op.AND, g.is_inhabited(loop), prim(Op.EQ, k.Length(keys), trips), is_dense)
    how = kind if kind in (Kind.FIRST, Kind.LAST) else Kind.SUM
    table = placer.hoist(p.Scatter(how, keys, weights, least, size), place=lambda done: done)
    found = k.Var("found")
    answer: k.Expr = prim(Op.LT, ZERO, found) if kind is Kind.EXISTS else found
    if how is not Kind.SUM:
        answer = k.If(prim(Op.LT, ZERO, found), prim(Op.ADD, prim(Op.SUB, loop.start, ONE), found), g.unmet(loop))
    looked_up = k.Let(found, k.Index(table, prim(Op.SUB, renamed(wanted), least)), answer)
    return placer.place(renamed(is_usable)), placer.place(renamed(looked_up))
