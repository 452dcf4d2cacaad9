"""A loop that compares a key of its variable with a value that keeps changing asks an index of the keys.

An index is built when it is first needed. A search looks at the nearest values itself, so a string on which every
witness is near builds none. The keys are computed on a wider range than the loop's, where they may be anything: no
answer depends on a key outside the range that was asked about.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from fomaj.engine import plan as p
from fomaj.engine.plan import Indexing, IndexOp
from fomaj.engine.planner.placement import Placer
from fomaj.engine.planner.reads import comparisons, each_guard, equated
from fomaj.engine.traits import FEW_TURNS, LETTERS, traits
from fomaj.logic import guards as g
from fomaj.logic import kernel as k
from fomaj.logic.kernel import ONE, ZERO, Kind, Op, prim
from fomaj.logic.linear import Linear, difference, linear
from fomaj.logic.substitution import renamed

_BLOCK = 32  # values under one leaf of a tree, and how far a search looks before it asks an index
_NARROW_WINDOW = 256  # a loop that is known to be no longer than this runs as it is
_MARGIN = 1024
_LARGEST_KEY, _LARGEST_WEIGHT = 1 << 61, 1 << 33
_SEARCHES = (Kind.EXISTS, Kind.FIRST, Kind.LAST)


class Extent(NamedTuple):
    """An index covers `low..low + span`."""

    low: k.Expr
    span: k.Expr

    def offset(self, place: k.Expr) -> k.Expr:
        return difference(place, self.low).term()

    def block_of(self, place: k.Expr) -> k.Expr:
        return prim(Op.DIV, self.offset(place), k.Const(_BLOCK))

    def start_of(self, block: k.Expr) -> k.Expr:
        return linear(self.low).plus(linear(block), _BLOCK).term()


def _plus(term: k.Expr, amount: int) -> k.Expr:
    return prim(Op.ADD, term, k.Const(amount))


def _is_long(loop: k.Aggregate, placer: Placer) -> bool:
    """Whether it is a loop about the string that is run often, and may go far."""
    if not traits(loop.body) & LETTERS or placer.uses(frozenset()) <= FEW_TURNS or not placer.facts.is_safe(loop.body):
        return False
    return not placer.facts.at_most(loop.end, loop.start, _NARROW_WINDOW)


def _extent(loop: k.Aggregate, entries: list[k.Expr], placer: Placer) -> Extent | None:
    """Where to index these expressions in the loop's variable, if that takes linear time and is used enough."""
    together = k.Row(tuple(entries))
    if placer.uses(together.free - {loop.var}) <= FEW_TURNS or not traits(together) & LETTERS:
        return None
    low = Linear({}) if placer.facts.at_most(ZERO, loop.start) else Linear({k.N: -1}, -_MARGIN)
    high = Linear({k.N: 1}, 1) if placer.facts.at_most(loop.end, k.N, 1) else Linear({k.N: 2}, _MARGIN)
    extent, j = Extent(low.term(), high.plus(low, -1).term()), loop.var.fresh()
    widened = [renamed(entry, {loop.var: low.plus(linear(j)).term()}) for entry in entries]
    return extent if all(placer.is_scannable(each, j, _plus(extent.span, _BLOCK)) for each in widened) else None


def _magnitude(term: k.Expr, var: k.Var, extent: Extent, placer: Placer) -> float:
    own = var.fresh()
    placer.facts.enter_loop(own, extent.low, _plus(prim(Op.ADD, extent.low, extent.span), _BLOCK))
    return placer.facts.range(renamed(term, {var: own})).magnitude


def _where_covered(
    loop: k.Aggregate, extent: Extent, placer: Placer, answer: Callable[[k.Aggregate], k.Expr]
) -> k.Expr:
    """`answer` gets the placed loop, with names for the ends of a range that is inhabited and within the extent."""
    placed = placer.place_parts(loop)
    assert isinstance(placed, k.Aggregate)
    start, end = k.Var("start"), k.Var("end")
    named, high = placed.with_parts((start, end, placed.body)), linear(extent.low).plus(linear(extent.span)).term()
    result = answer(named)
    if not (placer.facts.at_most(extent.low, loop.start) and placer.facts.at_most(loop.end, high)):
        result = p.Usually(prim(Op.AND, prim(Op.LE, extent.low, start), prim(Op.LE, end, high)), result, named)
    return p.Strict(start, placed.start, p.Strict(end, placed.end, k.If(g.is_inhabited(named), result, g.unmet(named))))


def _near_or(loop: k.Aggregate, far: k.Expr) -> k.Expr:
    """A search. `far` is its first or last witness, given that the nearest block has none."""
    var, start, end, edge, near = loop.var, loop.start, loop.end, k.Var("edge"), k.Var("near")
    if loop.kind is Kind.LAST:
        limit, nearby = prim(Op.GREATER, start, _plus(end, -_BLOCK)), k.Aggregate(Kind.LAST, var, edge, end, loop.body)
        is_settled = prim(Op.OR, prim(Op.LE, edge, near), prim(Op.EQ, edge, start))
    else:
        limit, nearby = prim(Op.LESSER, end, _plus(start, _BLOCK)), k.Aggregate(Kind.FIRST, var, start, edge, loop.body)
        is_settled = prim(Op.OR, prim(Op.LT, near, edge), prim(Op.EQ, edge, end))
    witness = p.Strict(edge, limit, p.Strict(near, nearby, k.If(is_settled, near, far)))
    return prim(Op.LT, witness, end) if loop.kind is Kind.EXISTS else witness


def _minima(var: k.Var, key: k.Expr, extent: Extent, placer: Placer) -> k.Var:
    """The tree whose leaves are the least keys of the blocks."""
    i = var.fresh()
    least = k.Aggregate(Kind.LEAST, var, extent.start_of(i), _plus(extent.start_of(i), _BLOCK), key)
    leaves = placer.hoist(renamed(k.Table(i, _plus(prim(Op.DIV, extent.span, k.Const(_BLOCK)), 1), least)))
    return placer.hoist(Indexing(IndexOp.MINIMA, (leaves,)), place=lambda done: done)


def search_minima(loop: k.Expr, placer: Placer) -> k.Expr | None:
    """The nearest value whose key is at most a bound lies in the nearest block whose least key is."""
    if not isinstance(loop, k.Aggregate) or loop.kind not in _SEARCHES or not _is_long(loop, placer):
        return None
    for key, bound, others in comparisons(loop):
        if (extent := _extent(loop, [key, *others], placer)) is None or not placer.facts.is_safe(bound):
            continue
        if (most := _magnitude(key, loop.var, extent, placer)) < _LARGEST_KEY:
            # A value that fails another guard gets a key that no bound reaches.
            entry = k.If(prim(Op.AND, *others), key, k.Const(int(most) + 1)) if others else key
            return _searched(loop, entry, prim(Op.LESSER, bound, k.Const(int(most))), extent, placer)
    return None


def _searched(loop: k.Aggregate, key: k.Expr, bound: k.Expr, extent: Extent, placer: Placer) -> k.Expr:
    tree, placed_bound, first = _minima(loop.var, key, extent, placer), placer.place(renamed(bound)), k.Var("first")

    def answer(named: k.Aggregate) -> k.Expr:
        var, start, end, body = named.var, named.start, named.end, named.body
        if named.kind is Kind.LAST:
            op, beyond = IndexOp.PREVIOUS_AT_MOST, _plus(extent.block_of(_plus(end, -1)), -1)
            within = k.Aggregate(Kind.LAST, var, prim(Op.GREATER, start, first), _plus(first, _BLOCK), body)
        else:
            op, beyond = IndexOp.NEXT_AT_MOST, _plus(extent.block_of(start), 1)
            within = k.Aggregate(Kind.FIRST, var, first, prim(Op.LESSER, end, _plus(first, _BLOCK)), body)
        return _near_or(named, p.Strict(first, extent.start_of(Indexing(op, (tree, beyond, placed_bound))), within))

    return _where_covered(loop, extent, placer, answer)


def window_extreme(loop: k.Expr, placer: Placer) -> k.Expr | None:
    """An extreme cannot be corrected when values leave its range. A tree has that of the whole blocks in the range."""
    if not isinstance(loop, k.Aggregate) or loop.kind not in (Kind.LEAST, Kind.GREATEST) or not _is_long(loop, placer):
        return None
    var, is_least = loop.var, loop.kind is Kind.LEAST
    if placer.ignored_loops(loop.start.free) >= placer.ignored_loops(loop.body.free - {var}):
        return None
    extent = _extent(loop, [loop.body], placer)
    if extent is None or _magnitude(loop.body, var, extent, placer) >= _LARGEST_KEY:
        return None
    tree = _minima(var, loop.body if is_least else prim(Op.SUB, ZERO, loop.body), extent, placer)

    def answer(named: k.Aggregate) -> k.Expr:
        """The two ends may overlap the whole blocks, which changes no extreme."""
        start, end, better = named.start, named.end, Op.LESSER if is_least else Op.GREATER
        head = named.with_parts((start, prim(Op.LESSER, end, _plus(start, _BLOCK)), named.body))
        tail = named.with_parts((_plus(end, -_BLOCK), end, named.body))
        least = Indexing(IndexOp.LEAST_BETWEEN, (tree, _plus(extent.block_of(start), 1), extent.block_of(end)))
        rest = prim(better, tail, least if is_least else prim(Op.SUB, ZERO, least))
        found, is_short = k.Var("found"), prim(Op.LE, end, _plus(start, _BLOCK))
        return p.Strict(found, head, k.If(is_short, found, prim(better, found, rest)))

    return _where_covered(loop, extent, placer, answer)


def group_by_key(loop: k.Expr, placer: Placer) -> k.Expr | None:
    """The values with one key are listed in order, so those in a range are found by bisection."""
    if not isinstance(loop, k.Aggregate) or not g.guards(loop) or not _is_long(loop, placer):
        return None
    var = loop.var
    for guard, others in each_guard(loop):
        if (equation := equated(guard, var)) is None:
            continue
        key, sought = equation
        if isinstance(guard, k.Input):
            others.append(prim(Op.LE, ZERO, key))  # two places off the string do not hold the same letter
        body = g.guarded_by(loop, others).body
        weight = body if loop.kind is Kind.SUM else k.If(body, ONE, ZERO)
        if (extent := _extent(loop, [key, weight], placer)) is None or not placer.facts.is_safe(sought):
            continue
        if (
            _magnitude(key, var, extent, placer) < _LARGEST_KEY
            and _magnitude(weight, var, extent, placer) < _LARGEST_WEIGHT
        ):
            return _grouped(loop, key, weight, sought, extent, placer)
    return None


def _grouped(loop: k.Aggregate, key: k.Expr, weight: k.Expr, sought: k.Expr, extent: Extent, placer: Placer) -> k.Expr:
    def column(entry: k.Expr) -> k.Var:
        j = loop.var.fresh()
        place = linear(extent.low).plus(linear(j)).term()
        return placer.hoist(k.Table(j, extent.span, renamed(entry, {loop.var: place})))

    keys, weights = column(key), column(weight)
    least, greatest = (placer.extreme(which, keys) for which in (Kind.LEAST, Kind.GREATEST))
    size = _plus(prim(Op.SUB, greatest, least), 1)
    is_dense = prim(Op.LE, size, _plus(prim(Op.MUL, k.Const(8), extent.span), 1 << 16))
    groups = placer.hoist(Indexing(IndexOp.GROUPS, (keys, weights, least, size)), place=lambda done: done)
    wanted, group, placed_sought = k.Var("wanted"), k.Var("group"), placer.place(renamed(sought))
    first, stop = k.Index(groups, group), k.Index(groups, _plus(group, 1))

    def rank(place: k.Expr) -> k.Expr:
        return Indexing(IndexOp.BISECT, (groups, first, stop, extent.offset(place)))

    def member(at: k.Expr) -> k.Expr:
        return prim(Op.ADD, extent.low, k.Index(groups, at))

    def in_group(start: k.Expr, end: k.Expr) -> k.Expr:
        at = k.Var("at")
        if loop.kind is Kind.COUNT:
            return prim(Op.SUB, rank(end), rank(start))
        if loop.kind is Kind.SUM:
            i, j = loop.var.fresh(), loop.var.fresh()
            before = k.Aggregate(Kind.SUM, j, _plus(size, 1), i, k.Index(weights, k.Index(groups, j)))
            sums = placer.hoist(k.Table(i, _plus(k.Length(groups), 1), before))
            return prim(Op.SUB, k.Index(sums, rank(end)), k.Index(sums, rank(start)))
        if loop.kind is Kind.LAST:
            none = _plus(start, -1)
            return p.Strict(
                at, rank(end), k.If(prim(Op.LT, first, at), prim(Op.GREATER, member(_plus(at, -1)), none), none)
            )
        return p.Strict(at, rank(start), k.If(prim(Op.LT, at, stop), prim(Op.LESSER, member(at), end), end))

    def answer(named: k.Aggregate) -> k.Expr:
        direct = k.Aggregate(Kind.FIRST, named.var, *named.parts) if named.kind is Kind.EXISTS else named
        is_key = prim(Op.AND, prim(Op.LE, least, wanted), prim(Op.LE, wanted, greatest))
        found = p.Strict(group, prim(Op.SUB, wanted, least), in_group(named.start, named.end))
        far = p.Usually(is_dense, p.Strict(wanted, placed_sought, k.If(is_key, found, g.unmet(direct))), direct)
        return _near_or(named, far) if named.kind in _SEARCHES else far

    return _where_covered(loop, extent, placer, answer)
