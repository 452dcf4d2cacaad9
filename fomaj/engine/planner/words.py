"""An innermost loop over truth values takes them 64 at a time.

An atom that depends on the variable only through one sum `var + t` is packed, once, into a row of bits over the values
of that sum. The loop then reads windows of the rows, and connectives become bitwise operations.
"""

from __future__ import annotations

from functools import reduce
from typing import TYPE_CHECKING, NamedTuple

from fomaj.engine import plan as p
from fomaj.engine.abi import GREATEST_WORD
from fomaj.engine.linear import Linear, affine, linear
from fomaj.engine.plan import Bits, Bitwise
from fomaj.engine.traits import NAMES, is_light, traits
from fomaj.logic import kernel as k
from fomaj.logic.kernel import ONE, ZERO, Kind, Op, prim

if TYPE_CHECKING:
    from fomaj.engine.planner.placement import Placer

_WIDTH, _ALL = k.Const(64), k.Const(-1)
_CONNECTIVES = {Op.AND: Bits.AND, Op.OR: Bits.OR, Op.XOR: Bits.XOR, Op.NOT: Bits.XOR}
_MOST_ATOMS, _MOST_LENGTHS = 32, 8
_PLACE = k.Var("place")


class Sliding(NamedTuple):
    """An atom is `pattern`, with `var + shift` for the place."""

    pattern: k.Expr
    shift: Linear


def pack_truths(loop: k.Aggregate, placer: Placer) -> k.Expr | None:
    var, body = loop.var, loop.body
    if loop.kind not in (Kind.EXISTS, Kind.COUNT, Kind.FIRST) or not placer.frames[-1].loops:
        return None
    if not is_light(body) or traits(body) & NAMES or placer.facts.trips(loop.start, loop.end) < 64:
        return None
    leaves = list(dict.fromkeys(_leaves(body, var)))
    slidings = {leaf: _sliding(leaf, var, placer) for leaf in leaves if var in leaf.free}
    found = {leaf: sliding for leaf, sliding in slidings.items() if sliding}
    if not found or len(found) < len(slidings) or len(leaves) > _MOST_ATOMS or not placer.facts.is_safe(body):
        return None

    start, end, size = k.Var("start"), k.Var("end"), k.Var("size")
    names: dict[k.Var, k.Expr] = {start: loop.start, end: loop.end, size: prim(Op.SUB, end, start)}
    fits: list[k.Expr] = [prim(Op.LE, _WIDTH, size)]
    windows: dict[k.Expr, tuple[k.Var, k.Var]] = {}
    for leaf, (pattern, shift) in found.items():
        first, length = _domain(pattern, [each.shift for each in found.values() if each.pattern == pattern])
        offset = k.Var("offset")
        names[offset] = shift.plus(linear(start)).plus(linear(first), -1).term()
        fits += [prim(Op.LE, ZERO, offset), prim(Op.LE, offset, prim(Op.SUB, length, size))]
        windows[leaf] = placer.hoist(_row(pattern, first, length, var), place=lambda done: done), offset

    def word(formula: k.Expr, at: k.Expr) -> k.Expr:
        if formula in windows:
            return p.Window(*windows[formula], at)
        if var not in formula.free:
            return k.If(formula, _ALL, ZERO)
        assert isinstance(formula, k.Prim)
        operands = [word(operand, at) for operand in formula.operands] + [_ALL] * (formula.op is Op.NOT)
        return reduce(lambda a, b: Bitwise(_CONNECTIVES[formula.op], (a, b)), operands)

    j, whole = p.fresh(var), prim(Op.DIV, size, _WIDTH)
    inside = prim(Op.POW2, prim(Op.MOD, size, _WIDTH), k.Const(1 << 62))
    mask = k.If(prim(Op.EQ, prim(Op.MOD, size, _WIDTH), k.Const(63)), k.Const(GREATEST_WORD), prim(Op.SUB, inside, ONE))
    tail = Bitwise(Bits.AND, (word(body, whole), mask))
    packed: k.Expr
    if loop.kind is Kind.COUNT:
        ones = k.Aggregate(Kind.SUM, j, ZERO, whole, Bitwise(Bits.ONES, (word(body, j),)))
        packed = prim(Op.ADD, ones, Bitwise(Bits.ONES, (tail,)))
    elif loop.kind is Kind.EXISTS:
        packed = prim(Op.OR, k.Aggregate(Kind.EXISTS, j, ZERO, whole, _is_set(word(body, j))), _is_set(tail))
    else:
        at = k.Var("at")
        place = prim(Op.ADD, prim(Op.MUL, _WIDTH, at), Bitwise(Bits.LOWEST, (word(body, at),)))
        first_set = k.Aggregate(Kind.FIRST, j, ZERO, whole, _is_set(word(body, j)))
        packed = p.Strict(at, first_set, prim(Op.ADD, start, prim(Op.LESSER, place, size)))
    result: k.Expr = p.Usually(prim(Op.AND, *fits), packed, loop.with_parts((start, end, body)))
    for name, value in reversed(names.items()):
        result = k.Let(name, value, result)
    return result


def _is_set(word: k.Expr) -> k.Expr:
    return prim(Op.NOT, prim(Op.EQ, word, ZERO))


def _leaves(formula: k.Expr, var: k.Var) -> list[k.Expr]:
    if isinstance(formula, k.Prim) and formula.op in _CONNECTIVES and var in formula.free:
        return [leaf for operand in formula.operands for leaf in _leaves(operand, var)]
    return [formula]


def _sliding(atom: k.Expr, var: k.Var, placer: Placer) -> Sliding | None:
    sums: dict[k.Expr, tuple[int, Linear]] = {}
    pending = [atom]
    while pending:
        node = pending.pop()
        if var in node.free:
            if node.shape is k.INT and (split := affine(linear(node), var)):
                sums[node] = split
            else:
                pending += node.parts
    if not sums:
        return None
    shift = next(iter(sums.values()))[1]
    gaps = {node: rest.plus(shift, -1) for node, (_, rest) in sums.items()}
    if any(weight != 1 for weight, _ in sums.values()) or any(gap.weights for gap in gaps.values()):
        return None
    pattern = p.replaced(atom, {node: gap.plus(linear(_PLACE)).term() for node, gap in gaps.items()})
    is_tame = sum(map(abs, shift.weights.values())) <= _MOST_LENGTHS and abs(shift.constant) <= 1 << 16
    grows = any(isinstance(node, k.Prim) and node.op is Op.MUL for node in k.walk(pattern))
    return Sliding(pattern, shift) if is_tame and not grows and placer.ignored_loops(pattern.free - {_PLACE}) else None


def _domain(pattern: k.Expr, shifts: list[Linear]) -> tuple[k.Expr, k.Expr]:
    """A guess at the places that will be read, as a start and a length: every variable is taken for a position."""
    tables = [node.table for node in k.walk(pattern) if isinstance(node, k.Index) and not node.table.parts]
    unit = linear(k.Length(tables[0]) if tables else k.N)
    below = max(sum(-weight for weight in shift.weights.values() if weight < 0) for shift in shifts)
    above = max(sum(weight for weight in shift.weights.values() if weight > 0) for shift in shifts)
    margin = 64 * (1 + max(abs(shift.constant) for shift in shifts) // 64)
    return unit.scaled(-below).shifted(-margin).term(), unit.scaled(below + 1 + above).shifted(2 * margin).term()


def _row(pattern: k.Expr, first: k.Expr, length: k.Expr, like: k.Var) -> k.Expr:
    """It has a spare word, since a window reads two."""
    j, bit = p.fresh(like), k.Var("bit")
    place = prim(Op.ADD, prim(Op.ADD, first, prim(Op.MUL, _WIDTH, j)), bit)
    count = prim(Op.ADD, prim(Op.DIV, length, _WIDTH), k.Const(2))
    return k.Table(j, count, p.Pack(bit, p.renamed(pattern, {_PLACE: place})))
