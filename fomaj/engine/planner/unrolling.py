"""Rewrites that write a short loop out."""

from functools import reduce
from itertools import product
from math import inf

from fomaj.engine.planner.reads import needed_places
from fomaj.engine.planner.simplifier import Simplifier
from fomaj.engine.traits import LETTERS, LOOPS, traits
from fomaj.logic import guards as g
from fomaj.logic import kernel as k
from fomaj.logic.kernel import FALSE, ONE, ZERO, Kind, Op, prim
from fomaj.logic.linear import difference, extremes, linear
from fomaj.logic.substitution import renamed

_WIDEST_SLIDING, _WIDEST_UNROLLED = 12, 32  # values of a window
_LARGEST_UNROLLED = 640  # nodes in all its copies


def unroll_window(loop: k.Aggregate, s: Simplifier) -> k.Expr | None:
    """A few letters around a position are read one by one, so that the loop around them can use vector code."""
    var, body, kind = loop.var, loop.body, loop.kind
    if not s.is_steady(frozenset()) or traits(body) & ~LOOPS != LETTERS or not s.facts.is_safe(loop):
        return None
    if traits(loop.start) or traits(loop.end) or kind in (Kind.FIRST, Kind.LAST):
        return None
    is_extreme, size = kind in (Kind.LEAST, Kind.GREATEST), _unrolled_size(body, s)
    # A pass could not slide these along, so they are worth more copies.
    widest = _WIDEST_UNROLLED if is_extreme or not s.is_steady(body.free - {var}) else _WIDEST_SLIDING
    starts, ends = extremes(Op.GREATER, loop.start), extremes(Op.LESSER, loop.end)
    for first, stop in product(starts, ends):
        weights, width = difference(stop, first)
        if weights or not 0 < width <= min(widest, _LARGEST_UNROLLED // size):
            continue
        implied = (ZERO, k.N) if (var, k.N) in needed_places(loop) else (None, None)
        tests = [prim(Op.LE, start, var) for start in starts if start not in (first, implied[0])]
        tests += [prim(Op.LT, var, end) for end in ends if end not in (stop, implied[1])]
        known = s.facts.range(body)
        if is_extreme and not known.fits_word:
            return None
        neutral = k.Const(int(known.high if kind is Kind.LEAST else known.low)) if is_extreme else ZERO
        term = k.If(prim(Op.AND, *tests), body, neutral if body.shape is k.INT else FALSE) if tests else body
        term = k.If(term, ONE, ZERO) if kind is Kind.COUNT else term
        terms = [renamed(term, {var: linear(first).shifted(step).term()}) for step in range(width)]
        op = {Kind.EXISTS: Op.OR, Kind.LEAST: Op.LESSER, Kind.GREATEST: Op.GREATER}.get(kind, Op.ADD)
        result = reduce(lambda a, b: prim(op, a, b), terms)
        result = k.If(g.is_inhabited(loop), result, ZERO) if is_extreme else result
        return result if s.facts.is_safe(result) else None
    return None


def _unrolled_size(expr: k.Expr, s: Simplifier) -> float:
    if not traits(expr) & LOOPS:
        return expr.size
    if isinstance(expr, k.Aggregate) and expr.kind not in (Kind.FIRST, Kind.LAST):
        return max(1, s.facts.trips(expr.start, expr.end)) * _unrolled_size(expr.body, s)
    return inf if expr.BINDS else 1 + sum(_unrolled_size(part, s) for part in expr.parts)
