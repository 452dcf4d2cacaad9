"""How the range of an inner loop moves as the variable of the loop around it takes its steps."""

from __future__ import annotations

from functools import reduce
from typing import NamedTuple

from fomaj.logic import kernel as k
from fomaj.logic.kernel import ONE, Op, prim
from fomaj.logic.linear import affine, extremes, linear
from fomaj.logic.substitution import substituted


class Unfit(Exception):
    """The loop cannot run as one pass in this direction."""


class Edge(NamedTuple):
    """One end of a range: the greatest of some starts, or the least of some ends, of which at most one moves."""

    fixed: list[k.Expr]
    moving: k.Expr | None = None
    slope: int = 0  # of the moving one: 1 or -1


def edge(op: Op, bound: k.Expr, x: k.Var) -> Edge | None:
    terms = extremes(op, bound)
    fixed, moving = [term for term in terms if x not in term.free], [term for term in terms if x in term.free]
    if not moving:
        return Edge(fixed)
    split = affine(linear(moving[0]), x)
    return Edge(fixed, moving[0], split[0]) if len(moving) == 1 and split and abs(split[0]) == 1 else None


class Crossing(NamedTuple):
    """The value that passes an end of the range in one step, if the condition holds. It enters or leaves."""

    place: k.Expr
    condition: k.Expr
    enters: bool


def crossings(loop: k.Aggregate, x: k.Var, step: int) -> list[Crossing] | None:
    """All that changes in the range when `x` has just taken a step of 1 or -1. None if it moves in another way."""
    start, end = edge(Op.GREATER, loop.start, x), edge(Op.LESSER, loop.end, x)
    if start is None or end is None or start.slope * end.slope < 0:
        return None
    found = []
    is_wide = [prim(Op.LT, start.moving, end.moving)] if start.moving and end.moving else []
    for side in (end, start):
        if side.moving:
            rises = side.slope == step
            place = linear(side.moving).shifted(-rises).term()
            inside = [prim(Op.LE, low, place) for low in start.fixed] + [prim(Op.LT, place, high) for high in end.fixed]
            found.append(Crossing(place, prim(Op.AND, k.TRUE, *is_wide, *inside), enters=rises == (side is end)))
    return found


def farthest(bound: k.Expr, x: k.Var, start: k.Expr, end: k.Expr, upward: bool) -> k.Expr | None:
    """A term without `x` that the bound does not pass, while `x` is in `start..end`."""
    if x not in bound.free:
        return bound
    if split := affine(linear(bound), x):
        return substituted(bound, x, prim(Op.SUB, end, ONE) if (split[0] > 0) == upward else start)
    if not isinstance(bound, k.Prim) or bound.op not in (Op.LESSER, Op.GREATER):
        return None
    limits = [limit for operand in bound.operands if (limit := farthest(operand, x, start, end, upward))]
    is_enough = len(limits) == len(bound.operands) or (limits and (bound.op is Op.LESSER) == upward)
    return reduce(lambda a, b: prim(bound.op, a, b), limits) if is_enough else None
