"""The arrays of a data file are indexed in place, at the width that they have in the file."""

from collections.abc import Callable
from math import prod

from fomaj.engine import plan as p
from fomaj.engine.abi import MAX_LENGTH
from fomaj.logic import kernel as k
from fomaj.logic.kernel import ZERO, Op, prim

_LARGE_MATRIX = 1 << 16


def read_in_place(expr: k.Expr) -> k.Expr:
    """An entry is loaded directly, and a row is copied when it is asked for. An array that is used whole stays."""
    array = expr.table if isinstance(expr, k.Length) else expr
    indices: list[k.Expr] = []
    while isinstance(array, k.Index):
        indices.insert(0, array.index)
        array = array.table
    if not isinstance(array, k.Data) or isinstance(array.constants.entries, tuple) or not indices:
        return expr.with_parts([read_in_place(part) for part in expr.parts])
    sizes = array.constants.longest
    names = [k.Var("i") for _ in sizes]
    inside = [
        test
        for name, size in zip(names[: len(indices)], sizes, strict=False)
        for test in (prim(Op.LE, ZERO, name), prim(Op.LT, name, k.Const(size)))
    ]
    place: k.Expr = ZERO
    for axis, name in enumerate(names):
        place = prim(Op.ADD, place, prim(Op.MUL, name, k.Const(prod(sizes[axis + 1 :]))))
    result: k.Expr = k.Index(p.Flat(array.constants), place)
    for axis in reversed(range(len(indices) + 1, len(sizes))):
        result = k.Table(names[axis], k.Const(sizes[axis]), result)
    if len(indices) == len(sizes):
        result = k.If(prim(Op.AND, *inside), result, ZERO)
    else:
        length = k.If(prim(Op.AND, *inside), k.Const(sizes[len(indices)]), ZERO)
        result = length if isinstance(expr, k.Length) else k.Table(names[len(indices)], length, result)
    for name, index in zip(names, indices, strict=False):
        result = p.Strict(name, read_in_place(index), result)
    return result


def widen_in_passing(expr: k.Expr, widening: Callable[[p.Narrow], k.Definition]) -> k.Expr:
    """For a definition that runs once: a large matrix that it uses whole is copied into words only for that time."""
    if not isinstance(expr, k.Data):
        return expr.with_parts([widen_in_passing(part, widening) for part in expr.parts])
    sizes = expr.constants.longest
    if isinstance(expr.constants.entries, tuple) or len(sizes) != 2 or not _LARGE_MATRIX <= prod(sizes) <= MAX_LENGTH:
        return expr
    flat = p.Flat(expr.constants)
    assert isinstance(flat.shape, p.Narrow)
    return k.Call(widening(flat.shape), (flat, *map(k.Const, sizes)))
