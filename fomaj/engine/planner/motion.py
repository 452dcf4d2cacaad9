"""How the range of an inner loop moves as the variable of the loop around it takes its steps."""

from __future__ import annotations

from collections.abc import Set
from functools import reduce
from typing import NamedTuple

from fomaj.engine import plan as p
from fomaj.engine.facts import Facts
from fomaj.engine.ranges import Range, of_primitive
from fomaj.logic import kernel as k
from fomaj.logic.kernel import ONE, Kind, Op, prim
from fomaj.logic.linear import affine, difference, extremes, linear
from fomaj.logic.substitution import likeness, replaced, substituted

_FASTEST = 4  # places that an end may move in one step


class Crossing(NamedTuple):
    """A value that passes an end of the range in one step, if the condition holds. It enters or leaves."""

    place: k.Expr
    condition: k.Expr
    enters: bool


def crossings(loop: k.Aggregate, x: k.Var, step: int) -> list[Crossing] | None:
    """All that changes in the range when `x` has just taken a step of 1 or -1. None if it moves in another way.

    Of the terms whose greatest is the start, one may move, and so may one of those whose least is the end.
    """
    starts, ends = extremes(Op.GREATER, loop.start), extremes(Op.LESSER, loop.end)
    moving = [[term for term in terms if x in term.free] for terms in (starts, ends)]
    conditions: list[k.Expr] = [k.TRUE]
    if any(len(terms) > 1 for terms in moving):
        return None
    if all(moving):
        if x in difference(moving[1][0], moving[0][0]).term().free:
            return None
        conditions.append(prim(Op.LT, moving[0][0], moving[1][0]))
    found = []
    for is_end, terms in ((True, moving[1]), (False, moving[0])):
        for term in terms:
            if (passed := _passed(term, x, step)) is None:
                return None
            for place, condition, rises in passed:
                inside = [prim(Op.LE, low, place) for low in starts if x not in low.free]
                inside += [prim(Op.LT, place, high) for high in ends if x not in high.free]
                found.append(Crossing(place, prim(Op.AND, *conditions, condition, *inside), enters=rises == is_end))
    return found


def _passed(bound: k.Expr, x: k.Var, step: int) -> list[tuple[k.Expr, k.Expr, bool]] | None:
    """The values that the bound has just passed, each with a condition, and whether it rose."""
    form = linear(bound)
    atoms = [atom for atom in form.weights if x in atom.free]
    slope = sum(form.weights[atom] for atom in atoms) * step
    condition: k.Expr = k.TRUE
    match atoms:
        case [k.Var()]:
            pass
        case [k.Prim(Op.DIV, (dividend, k.Const(divisor) as modulus))] if divisor > 0:
            split = affine(linear(dividend), x)
            if not split or abs(split[0]) != 1:
                return None
            slope *= split[0]
            condition = prim(Op.EQ, prim(Op.MOD, dividend, modulus), k.Const(0 if split[0] == step else divisor - 1))
        case _:
            return None
    offsets = range(-slope, 0) if slope > 0 else range(-slope)
    return (
        [(form.shifted(offset).term(), condition, slope > 0) for offset in offsets] if abs(slope) <= _FASTEST else None
    )


def change_of(term: k.Expr, x: k.Var, step: int, facts: Facts) -> Range | None:
    """By how much a combination of `x` and of sums over moving ranges can change in one step."""
    total = Range(0, 0)
    for atom, weight in linear(term).weights.items():
        changes = [(Range(step, step), weight)] if atom is x else []
        if atom is not x and x in atom.free:
            is_sum = isinstance(atom, k.Aggregate) and atom.kind in (Kind.SUM, Kind.COUNT) and x not in atom.body.free
            if not isinstance(atom, k.Aggregate) or not is_sum or (moves := crossings(atom, x, step)) is None:
                return None
            facts.enter(atom)
            changes = [(facts.range(atom.body).join(Range(0, 0)), weight if move.enters else -weight) for move in moves]
        for change, times in changes:
            total = of_primitive(Op.ADD, total, of_primitive(Op.MUL, change, Range(times, times)))
    return total


def farthest(bound: k.Expr, x: k.Var, start: k.Expr, end: k.Expr, upward: bool) -> k.Expr | None:
    """A term without `x` that the bound does not pass, while `x` is in `start..end`."""
    if x not in bound.free:
        return bound
    if split := affine(linear(bound), x):
        return substituted(bound, x, prim(Op.SUB, end, ONE) if (split[0] > 0) == upward else start)
    match bound:
        case k.Prim(Op.DIV, (dividend, k.Const(divisor) as modulus)) if divisor > 0:
            return (limit := farthest(dividend, x, start, end, upward)) and prim(Op.DIV, limit, modulus)
    if not isinstance(bound, k.Prim) or bound.op not in (Op.LESSER, Op.GREATER):
        return None
    limits = [limit for operand in bound.operands if (limit := farthest(operand, x, start, end, upward))]
    is_enough = len(limits) == len(bound.operands) or (limits and (bound.op is Op.LESSER) == upward)
    return reduce(lambda a, b: prim(bound.op, a, b), limits) if is_enough else None


def through_a_search(expr: k.Expr, x: k.Var) -> tuple[k.Aggregate, k.Var, k.Expr] | None:
    """A search, a name for its witness, and the expression with that name, if it has `x` nowhere else."""
    if not p.is_scalar(expr.shape):
        return None
    alike: dict[object, list[k.Aggregate]] = {}
    for node in k.walk(expr):
        if isinstance(node, k.Aggregate) and node.kind in (Kind.FIRST, Kind.LAST) and {x} <= node.free <= expr.free:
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
