"""Aggregates that correct their last answer.

A cursor holds a range `low..high` and what is known about it. It reads a body that could fail only inside ranges that
were asked for, and never much more often than twice the length of the present one, so a scan is never wrong to choose.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from fomaj.engine import plan as p
from fomaj.engine.abi import GREATEST_WORD, Task
from fomaj.engine.native import loops
from fomaj.engine.native.arithmetic import checked
from fomaj.engine.native.emitter import Emitter
from fomaj.engine.native.ir import NO_UNROLLING, Cell, LlvmFunction, Words
from fomaj.engine.ranges import times
from fomaj.engine.traits import is_light
from fomaj.logic import kernel as k
from fomaj.logic.kernel import Kind
from fomaj.logic.linear import linear

_TYPES = ("i64",) * 3
_FEW_KEYS = 32


class Home(NamedTuple):
    """Where in the frame a cursor rests between the calls of the function that moves it."""

    offset: int
    keys: int


def _slots(fn: LlvmFunction, keys: int) -> str | int:
    """A power of two. On a short string, clearing a slot for every key would take longer than sharing them."""
    if keys <= _FEW_KEYS:
        return keys
    return fn.select(fn.compare("slt", fn.fixed_field("length"), keys), _FEW_KEYS, keys)


def create_cursor(e: Emitter, var: k.Var, keys: int) -> None:
    fn, words = e.fn, len(_TYPES) + 1
    fn.scope[var] = home = Home(fn.module.reserve(words * keys), keys)
    size = fn.op("mul", _slots(fn, keys), 8 * words)
    fn.do(f"call void @llvm.memset.p0.i64(ptr {fn.in_frame(home.offset)}, i8 0, i64 {size}, i1 false)")
    fn.cursors[var] = [fn.cell(0) for _ in _TYPES]


def _cells(e: Emitter, node: p.Scan) -> list[Cell]:
    fn, var = e.fn, node.cursor
    home: Home = fn.scope[var]
    address = fn.in_frame(home.offset)
    if home.keys > 1:
        key = e.word(node.key)
        slot = fn.offset(
            address, fn.op("and", key, fn.op("sub", _slots(fn, home.keys), 1)), f"[{len(_TYPES) + 1} x i64]"
        )
        owner, *cells = [Cell(fn, "i64", fn.offset(slot, at)) for at in range(len(_TYPES) + 1)]
        with fn.when(fn.compare("ne", owner.get(), key)):
            fn.store(slot, ["i64", *_TYPES], [key] + ["0"] * len(_TYPES))
        return cells
    if var not in fn.cursors:
        with fn.at_start():
            fn.cursors[var] = cells = [fn.cell(word) for word in fn.load(address, _TYPES)]
        fn.on_return.append(lambda: fn.store(address, _TYPES, [cell.get() for cell in cells]))
    return fn.cursors[var]


def scan(e: Emitter, node: p.Scan) -> str:
    fn, task = e.fn, loops.TASKS[node.kind]
    start, end = e.word(node.start), e.word(node.end)
    e.facts.enter(node)
    nothing = loops.empty_result(e, node, start, end)

    def inhabited() -> Words:
        e.force_before(node.body, e.facts.trips(node.start, node.end))
        if task in loops.NEUTRAL:
            return [_total(e, node, start, end)]
        # Where witnesses are dense, a cursor moves by unpredictable steps.
        return [loops.nearby_or(e, node, start, end, lambda: _witness(e, node, start, end))]

    (result,) = fn.either(fn.compare("slt", start, end), ["i64"], inhabited, lambda: [nothing])
    return fn.compare("slt", result, end) if node.kind is Kind.EXISTS else result


def _over(e: Emitter, node: p.Scan, start: str, end: str) -> str:
    known = e.facts.range(node.var)
    with e.charging(p.origin(node.var)):
        return loops.over(e, loops.TASKS[node.kind], node.var, node.body, start, end, known.high - known.low + 1)


def _total(e: Emitter, node: p.Scan, start: str, end: str) -> str:
    """A sum or an extreme. The cursor holds it for `low..high`, as its difference in bits from the neutral value."""
    fn, task = e.fn, loops.TASKS[node.kind]
    low, high, held = _cells(e, node)
    neutral = loops.NEUTRAL[task]
    may_overflow = 4 * times(e.facts.range(node.var).magnitude + 1, e.facts.range(node.body).magnitude) > GREATEST_WORD
    old_low, old_high, before = low.get(), high.get(), fn.op("xor", held.get(), neutral)

    def gained() -> str:
        return loops.combined(e, task, before, loops.term(e, node.var, node.body, old_high), may_overflow)

    def lost(total: str) -> Words:
        return [checked(fn, "sub", total, loops.term(e, node.var, node.body, old_low), may_overflow)]

    def move() -> Words:
        fn.poll()
        if task is Task.SUM:
            distances = [
                fn.intrinsic("abs", fn.op("sub", *ends), flag=True) for ends in ((start, old_low), (end, old_high))
            ]
            is_near = fn.compare("ule", fn.op("add", *distances), fn.op("sub", end, start))
            keeps = fn.all(is_near, fn.compare("slt", start, old_high), fn.compare("sgt", end, old_low))
        else:
            keeps = fn.all(fn.compare("sle", start, old_low), fn.compare("sge", end, old_high))
        result = fn.cell(fn.select(keeps, before, neutral))
        kept_low, kept_high = fn.select(keeps, old_low, start), fn.select(keeps, old_high, start)
        with fn.counting(0, 2, hints=[NO_UNROLLING]) as (side, _):
            is_low = fn.compare("eq", side, 0)
            a, b = fn.select(is_low, start, kept_high), fn.select(is_low, kept_low, end)
            with fn.when(fn.compare("ne", a, b)):
                part = _over(e, node, fn.intrinsic("smin", a, b), fn.intrinsic("smax", a, b))
                if task is Task.SUM:
                    part = checked(fn, "mul", part, fn.select(fn.compare("slt", a, b), 1, -1), may_overflow)
                result.set(loops.combined(e, task, result.get(), part, may_overflow))
        return [result.get()]

    # The commonest moves are by one place, and are written out.
    grows, stays = fn.compare("eq", fn.op("sub", end, 1), old_high), fn.compare("eq", end, old_high)
    leaves = fn.all(fn.compare("eq", fn.op("sub", start, 1), old_low), fn.compare("slt", old_low, old_high))
    moves: list[tuple[str, Callable[[], Words]]] = []
    is_stepping = is_light(node.body) and node.key == k.ZERO
    if is_stepping and node.end.free:
        moves.append((fn.all(grows, fn.compare("eq", start, old_low)), lambda: [gained()]))
    if is_stepping and node.start.free and task is Task.SUM:
        moves.append(
            (fn.all(leaves, grows), lambda: lost(gained()))
            if node.end.free
            else (fn.all(leaves, stays), lambda: lost(before))
        )

    def first_of(left: list[tuple[str, Callable[[], Words]]]) -> Words:
        return fn.either(left[0][0], ["i64"], left[0][1], lambda: first_of(left[1:])) if left else move()

    (result,) = first_of(moves)
    low.set(start)
    high.set(end)
    held.set(fn.op("xor", result, neutral))
    return result


def _witness(e: Emitter, node: p.Scan, start: str, end: str) -> str:
    """The cursor knows that `low..high` has no witness, and whether `high` is one. A last is a first in a mirror."""
    fn, mirrored = e.fn, node.kind is Kind.LAST
    low, high, is_hit = _cells(e, node)

    def seen(word: str) -> str:
        return fn.op("xor", word, -1) if mirrored else word

    def between(a: str, b: str) -> tuple[str, str]:
        return (fn.op("sub", 0, b), fn.op("sub", 0, a)) if mirrored else (a, b)

    def is_open() -> str:
        is_outside = fn.compare("ugt", fn.op("sub", start, low.get()), fn.op("sub", high.get(), low.get()))
        is_short = fn.all(fn.compare("eq", is_hit.get(), 0), fn.compare("slt", high.get(), end))
        return fn.op("or", is_outside, is_short, "i1")

    def step_back() -> None:
        truth = loops.term(e, node.var, node.body, seen(start), as_truth=True)
        high.set(fn.select(truth, start, high.get()))
        is_hit.set(fn.select(truth, 1, is_hit.get()))
        low.set(start)

    def search() -> None:
        """Behind what is known, or beyond it."""
        fn.poll()
        old_low, old_high = low.get(), high.get()
        is_behind = fn.compare("slt", start, old_low)
        is_fresh = fn.op("or", is_behind, fn.compare("sgt", start, old_high), "i1")
        a, b = fn.select(is_fresh, start, old_high), fn.select(is_behind, fn.intrinsic("smin", old_low, end), end)
        found = seen(_over(e, node, *between(a, b)))
        joins = fn.all(is_behind, fn.compare("eq", found, old_low))
        low.set(fn.select(is_fresh, start, old_low))
        high.set(fn.select(joins, old_high, found))
        is_hit.set(fn.select(joins, is_hit.get(), fn.select(fn.compare("slt", found, b), 1, 0)))

    start, end = between(start, end)
    if is_light(node.body) and (mirrored or not _moves_forward(node.start)):
        with fn.when(fn.compare("eq", fn.op("add", start, 1), low.get())):
            step_back()
    with fn.when(is_open(), rare=True), fn.counting(0, 2, hints=[NO_UNROLLING]) as (_, after):
        search()
        fn.leave_if(fn.negation(is_open()), after)
    return seen(fn.intrinsic("smin", high.get(), end))


def _moves_forward(start: k.Expr) -> bool:
    return all(isinstance(atom, k.Var) and weight > 0 for atom, weight in linear(start).weights.items())
