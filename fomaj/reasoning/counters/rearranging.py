"""An aggregate as others that run over the positions, for a variable that does not keep in step with the string.

A reduction reads the string twice over, or each letter twice, or backwards. The variable of the sentence that it is
given to is then `n + y`, or `2 * y + 1`, or `n - 1 - y`, for a position y, and only y can be counted over.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import TypeAlias, assert_never

from fomaj.logic import kernel as k
from fomaj.logic.kernel import Kind, Op, prim
from fomaj.logic.linear import Linear
from fomaj.logic.sugar import negation, successor

# From a position, the number of a copy and how many there are. It must give each value in `0..copies * n` just once.
Arrangement: TypeAlias = Callable[[k.Var, int, int], Linear]


def in_blocks(y: k.Var, copy: int, copies: int) -> Linear:
    return Linear({y: 1}).plus(Linear({k.N: copy}))


def interleaved(y: k.Var, copy: int, copies: int) -> Linear:
    return Linear({y: copies}, copy)


def backwards(y: k.Var, copy: int, copies: int) -> Linear:
    return Linear({y: -1, k.N: copy + 1}, -1)


def rearranged(loop: k.Aggregate, arrangement: Arrangement, y: k.Var, copies: int, margin: int) -> k.Expr | None:
    """With the same value, if the range lies within `-margin..copies * n + margin`. The new loops bind `y`."""
    start, end = k.Var("start"), k.Var("end")
    is_inside = prim(Op.AND, prim(Op.LE, start, loop.var), prim(Op.LT, loop.var, end))
    pieces = [(k.N, arrangement(y, copy, copies)) for copy in range(copies)]
    margins = [(k.Const(margin), value) for value in (Linear({y: -1}, -1), Linear({y: 1, k.N: copies}))]

    def loops(kind: Kind, body: k.Expr) -> list[k.Expr]:
        return [k.Aggregate(kind, y, k.ZERO, size, k.Let(loop.var, x.term(), body)) for size, x in pieces + margins]

    def total(kind: Kind, body: k.Expr) -> k.Expr:
        return reduce(partial(prim, Op.ADD), loops(kind, body))

    def counted(formula: k.Expr) -> k.Expr:
        return total(Kind.COUNT, prim(Op.AND, is_inside, formula))

    def witnessed(first: k.Expr, past: k.Expr) -> k.Expr:
        return counted(k.Aggregate(Kind.EXISTS, loop.var, first, past, loop.body))

    found: k.Expr
    match loop.kind:
        case Kind.EXISTS:
            found = prim(Op.OR, *loops(Kind.EXISTS, prim(Op.AND, is_inside, loop.body)))
        case Kind.FORALL:
            found = prim(Op.AND, *loops(Kind.FORALL, prim(Op.OR, negation(is_inside), loop.body)))
        case Kind.COUNT:
            found = counted(loop.body)
        case Kind.SUM:
            found = total(Kind.SUM, k.If(is_inside, loop.body, k.ZERO))
        case Kind.MAJORITY:
            size = prim(Op.GREATER, prim(Op.SUB, end, start), k.ZERO)
            found = prim(Op.LT, size, prim(Op.MUL, k.Const(2), counted(loop.body)))
        case Kind.FIRST:
            found = prim(Op.SUB, end, witnessed(start, successor(loop.var)))
        case Kind.LAST:
            found = prim(Op.ADD, prim(Op.SUB, start, k.ONE), witnessed(loop.var, end))
        case Kind.LEAST | Kind.GREATEST:
            return None
        case _:
            assert_never(loop.kind)
    return k.Let(start, loop.start, k.Let(end, loop.end, found))
