"""Building and asking the indexes of `plan.IndexOp`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import assert_never

from fomaj.engine.abi import GREATEST_WORD
from fomaj.engine.native import arena
from fomaj.engine.native.ir import NO_UNROLLING, LlvmFunction, Words
from fomaj.engine.plan import IndexOp


def value(fn: LlvmFunction, op: IndexOp, words: Words) -> Words:
    match op:
        case IndexOp.MINIMA:
            return _minima(fn, *words)
        case IndexOp.NEXT_AT_MOST | IndexOp.PREVIOUS_AT_MOST:
            return [_nearest_at_most(fn, op is IndexOp.PREVIOUS_AT_MOST, *words)]
        case IndexOp.LEAST_BETWEEN:
            return [_least_between(fn, *words)]
        case IndexOp.GROUPS:
            return _groups(fn, *words)
        case IndexOp.BISECT:
            return [_bisect(fn, words[0], *words[2:])]
    assert_never(op)


def _get(fn: LlvmFunction, table: str, at: str) -> str:
    return fn.load(fn.offset(table, at), ["i64"])[0]


def _set(fn: LlvmFunction, table: str, at: str, word: str) -> None:
    fn.store(fn.offset(table, at), ["i64"], [word])


def _minima(fn: LlvmFunction, entries: str, count: str) -> Words:
    """Node 1 is the root, and node `i` has the children `2i` and `2i + 1`. The leaves are the second half."""
    leaves = fn.op("shl", 1, fn.op("sub", 64, fn.intrinsic("ctlz", count, flag=True)))
    tree = arena.zeros(fn, fn.op("mul", leaves, 2))
    with fn.counting(0, leaves, hints=[NO_UNROLLING]) as (i, _):
        is_real = fn.compare("slt", i, count)
        (entry,) = fn.either(is_real, ["i64"], lambda: [_get(fn, entries, i)], lambda: [str(GREATEST_WORD)])
        _set(fn, tree[0], fn.op("add", leaves, i), entry)
    with fn.counting(1, leaves, backward=True, hints=[NO_UNROLLING]) as (i, _):
        children = fn.load(fn.offset(tree[0], fn.op("mul", i, 2)), ["i64"] * 2)
        _set(fn, tree[0], i, fn.intrinsic("smin", *children))
    return tree


def _nearest_at_most(fn: LlvmFunction, backward: bool, tree: str, length: str, origin: str, bound: str) -> str:
    """Climbs to the nearest node that has such a leaf under it, and descends to that leaf."""
    leaves, done = fn.op("lshr", length, 1), fn.label()
    result, node = fn.cell(-1 if backward else leaves), fn.cell(fn.op("add", leaves, origin))
    fn.leave_if(fn.compare("uge", origin, leaves), done)
    with fn.until_left() as after:
        fn.leave_if(fn.compare("sle", _get(fn, tree, node.get()), bound), after)
        beside = fn.op("add", node.get(), int(not backward))
        right_child = fn.op("lshr", beside, fn.intrinsic("cttz", beside, flag=True))
        fn.leave_if(fn.compare("eq", right_child, 1), done)
        node.set(fn.op("sub", right_child, int(backward)))
    with fn.until_left() as after:
        fn.leave_if(fn.compare("sge", node.get(), leaves), after)
        nearer = fn.op("add", fn.op("mul", node.get(), 2), int(backward))
        node.set(fn.select(fn.compare("sle", _get(fn, tree, nearer), bound), nearer, fn.op("xor", nearer, 1)))
    result.set(fn.op("sub", node.get(), leaves))
    fn.jump(done)
    fn.start(done)
    return result.get()


def _least_between(fn: LlvmFunction, tree: str, length: str, start: str, end: str) -> str:
    leaves, least = fn.op("lshr", length, 1), fn.cell(GREATEST_WORD)
    low, high = fn.cell(fn.op("add", leaves, start)), fn.cell(fn.op("add", leaves, end))
    with fn.until_left() as after:
        fn.leave_if(fn.compare("sge", low.get(), high.get()), after)
        outermost = _get(fn, tree, low.get()), _get(fn, tree, fn.op("sub", high.get(), 1))
        least.set(fn.intrinsic("smin", least.get(), fn.intrinsic("smin", *outermost)))
        low.set(fn.op("lshr", fn.op("add", low.get(), 1), 1))
        high.set(fn.op("lshr", high.get(), 1))
    return least.get()


def _groups(fn: LlvmFunction, keys: str, count: str, weights: str, _count: str, least: str, size: str) -> Words:
    """A counting sort."""
    header = fn.op("add", size, 1)
    table, length = arena.zeros(fn, fn.op("add", header, count))

    @contextmanager
    def members(step: int) -> Iterator[tuple[str, str]]:
        """Each member, from the last, with its group's entry in the header after that has taken a step."""
        with (
            fn.counting(0, count, backward=True, hints=[NO_UNROLLING]) as (j, _),
            fn.when(fn.compare("ne", _get(fn, weights, j), 0)),
        ):
            group = fn.op("sub", _get(fn, keys, j), least)
            _set(fn, table, group, stepped := fn.op("add", _get(fn, table, group), step))
            yield j, stepped

    with members(1):
        pass
    filled = fn.cell(header)
    with fn.counting(0, header, hints=[NO_UNROLLING]) as (group, _):
        filled.set(fn.op("add", filled.get(), _get(fn, table, group)))
        _set(fn, table, group, filled.get())
    with members(-1) as (j, place):
        _set(fn, table, place, j)
    return [table, length]


def _bisect(fn: LlvmFunction, table: str, start: str, end: str, sought: str) -> str:
    low, high = fn.cell(start), fn.cell(end)
    with fn.until_left() as after:
        fn.leave_if(fn.compare("sge", low.get(), high.get()), after)
        middle = fn.op("lshr", fn.op("add", low.get(), high.get()), 1)
        is_below = fn.compare("slt", _get(fn, table, middle), sought)
        low.set(fn.select(is_below, fn.op("add", middle, 1), low.get()))
        high.set(fn.select(is_below, high.get(), middle))
    return low.get()
