"""An inner loop's body may depend on the outer variable `x` through a few values, or by comparing a key."""

from __future__ import annotations

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

from fomaj.engine.facts import Facts
from fomaj.engine.planner.motion import change_of
from fomaj.engine.planner.reads import comparisons, equated, on_string
from fomaj.logic import guards as g
from fomaj.logic import kernel as k
from fomaj.logic.kernel import ONE, TRUE, Kind, Op, Query, prim
from fomaj.logic.linear import Linear, linear
from fomaj.logic.substitution import renamed

_MOST_KEYS = 1 << 62


def separated(expr: k.Expr, x: k.Var, y: k.Var) -> k.Expr:
    """The same, with letters and residues of `x` in terms of their own, apart from those of `y`."""
    if x not in expr.free or y not in expr.free:
        return expr
    match expr:
        case k.Input(Query.SAME) if (ranks := equated(expr, y)) and x not in ranks[0].free:
            return prim(Op.AND, on_string(*ranks[0].parts), prim(Op.EQ, *ranks))
        case k.Prim(Op.MOD, (dividend, k.Const(modulus) as divisor)) if modulus > 0:
            form = linear(dividend)
            outer = Linear({atom: weight for atom, weight in form.weights.items() if y not in atom.free})
            return prim(Op.MOD, prim(Op.ADD, form.plus(outer, -1).term(), prim(Op.MOD, outer.term(), divisor)), divisor)
    return expr.with_parts([separated(part, x, y) for part in expr.parts])


def selectors(loop: k.Aggregate, x: k.Var) -> list[k.Expr]:
    """The largest parts of the body that have `x`, and no variable that the loop binds."""

    def under(expr: k.Expr) -> Iterator[k.Expr]:
        if x in expr.free:
            yield from [expr] if expr.free <= loop.free else [each for part in expr.parts for each in under(part)]

    return list(dict.fromkeys(under(loop.body)))


def cases(selector: k.Expr, facts: Facts, most: int) -> list[k.Const]:
    """Its possible values, or none if there are more than so many."""
    if selector.shape is k.BOOL:
        return [k.FALSE, k.TRUE]
    low, high, *_ = facts.range(selector)
    is_few = selector.shape is k.INT and high - low < most
    return [k.Const(value) for value in range(int(low), int(high) + 1)] if is_few else []


class Keyed(NamedTuple):
    """A loop is `rest`, over the values with `key = sought`. Both lie in `0..keys`."""

    rest: k.Aggregate
    key: k.Expr
    sought: k.Expr
    keys: int


def keyed(loop: k.Aggregate, x: k.Var, facts: Facts) -> Keyed | None:
    """All the equations among its guards make one key, as digits make a number."""
    y, others, digits = loop.var, [], []
    for guard in g.guards(loop):
        if x not in guard.free:
            others.append(guard)
        elif y in guard.free and (pair := _congruent(guard, y) or equated(guard, y)) and x not in pair[0].free:
            others += [on_string(*pair[0].parts)] if isinstance(guard, k.Input) else []
            digits.append((*pair, facts.range(pair[0]).join(facts.range(pair[1]))))
        else:
            return None
    if not digits or not prod(known.high - known.low + 2 for *_, known in digits) < _MOST_KEYS:
        return None
    key, sought, keys = Linear({}), Linear({}), 1
    for own, wanted, known in digits:
        key = key.plus(linear(own).shifted(-int(known.low)), keys)
        sought = sought.plus(linear(wanted).shifted(-int(known.low)), keys)
        keys *= int(known.high - known.low + 1) | 1  # an odd base spreads the keys over a hash table
    rest = g.guarded_by(loop, others)
    return None if x in rest.body.free else Keyed(rest, key.term(), sought.term(), keys)


def _congruent(guard: k.Expr, y: k.Var) -> tuple[k.Expr, k.Expr] | None:
    """`(s + t) % m = r` says that `s % m = (r - t) % m`."""
    match guard:
        case k.Prim(Op.EQ, (k.Prim(Op.MOD, (dividend, k.Const(modulus) as divisor)), k.Const(residue) as wanted)):
            if 0 <= residue < modulus and (sides := equated(prim(Op.EQ, dividend, wanted), y)):
                return prim(Op.MOD, sides[0], divisor), prim(Op.MOD, sides[1], divisor)
    return None


def as_extreme(exists: k.Aggregate, x: k.Var, facts: Facts) -> k.Expr | None:
    """Some key is at most a bound if the least one is. A value that fails another guard gets a key above all."""
    for key, bound, others in comparisons(exists):
        if x not in k.Row((key, *others)).free and facts.range(key).magnitude < _MOST_KEYS:
            most = int(facts.range(key).high)
            entry = k.If(prim(Op.AND, TRUE, *others), key, k.Const(most + 1))
            least = k.Aggregate(Kind.LEAST, exists.var, exists.start, exists.end, entry)
            return prim(Op.AND, g.is_inhabited(exists), prim(Op.LE, least, prim(Op.LESSER, bound, k.Const(most))))
    return None


def as_equation(search: k.Aggregate, x: k.Var, facts: Facts) -> k.Expr | None:
    """A key that falls by at most 1 in a step cannot pass a bound without meeting it, as with the depth of brackets."""
    y, step = search.var, -1 if search.kind is Kind.LAST else 1
    for key, bound, others in comparisons(search):
        if not others and x not in key.free and (change := change_of(key, y, step, facts)) and change.low >= -1:
            nearest = prim(Op.SUB, search.end, ONE) if step < 0 else search.start
            is_met = prim(Op.AND, g.is_inhabited(search), prim(Op.LE, renamed(key, {y: nearest}), renamed(bound)))
            return k.If(is_met, nearest, search.with_parts((search.start, search.end, prim(Op.EQ, key, bound))))
    return None
