"""Tables live in an arena that only grows at the top, and that is cut back when their users are done."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from fomaj.engine import plan as p
from fomaj.engine.abi import Request
from fomaj.engine.native.emitter import Emitter
from fomaj.engine.native.ir import Cell, LlvmFunction, Words
from fomaj.engine.traits import ALLOCATES, CARRIES, traits
from fomaj.logic import kernel as k

_GARBAGE_BYTES = 1 << 17  # tolerated before live tables are moved down; it stays in a core's own cache
_TRUSTED_STRETCHES = 7


def allocate(fn: LlvmFunction, length: str, entry_bytes: int, is_aligned: bool = False) -> str:
    """`length` is not negative. An aligned table starts on a line of the cache."""
    if is_aligned:
        fn.field("top").set(fn.op("and", fn.op("add", fn.field("top").get(), 63), -64))
    with fn.when(fn.compare("sgt", length, fn.emit(f"load i64, ptr {fn.link_address(1)}")), rare=True):
        fn.ask(Request.LONG_TABLE, length, entry_bytes)
    size = fn.op("mul nsw", length, entry_bytes)
    if entry_bytes % 8:
        size = fn.op("and", fn.op("add", size, 7), -8)
    start = fn.field("top", "ptr").get()
    end = fn.emit(f"getelementptr i8, ptr {start}, i64 {size}")
    fn.abort_if(fn.compare("ugt", end, fn.fixed_field("limit", "ptr"), "ptr"), "full")
    fn.field("top", "ptr").set(end)
    return start


def zeros(fn: LlvmFunction, size: str) -> Words:
    """A table of words."""
    length = fn.intrinsic("smax", size, 0)
    pointer = allocate(fn, length, 8)
    fn.do(f"call void @llvm.memset.p0.i64(ptr {pointer}, i8 0, i64 {fn.op('mul', length, 8)}, i1 false)")
    return [pointer, length]


def floor(e: Emitter, mark: str, expr: k.Expr) -> str:
    """The mark, or above it the end of a lazy value that `expr` forced, which outlives `expr`."""
    fn = e.fn
    for thunk in e.thunks(expr.free):
        end = fn.load(fn.in_frame(thunk.cell), ["i64"])[0]
        is_above = fn.compare("ule", fn.op("sub", end, mark), fn.op("sub", fn.field("top").get(), mark))
        mark = fn.select(is_above, end, mark)
    return mark


@contextmanager
def reclaiming(e: Emitter, expr: k.Expr) -> Iterator[None]:
    """Around the code of `expr`: if its value is a scalar, the tables that it built are dropped."""
    # A turn of a pass may move its tallies to the top, where they must stay.
    moves_tallies = traits(expr) & CARRIES and any(isinstance(e.facts.values.get(var), p.Tallies) for var in expr.free)
    if not p.is_scalar(expr.shape) or not traits(expr) & ALLOCATES or moves_tallies:
        yield
        return
    mark = e.fn.field("top").get()
    with e.fn.scoped():
        yield
    e.fn.field("top").set(floor(e, mark, expr))


@contextmanager
def when_littered(e: Emitter, mark: Cell) -> Iterator[None]:
    fn = e.fn
    with fn.when(fn.compare("ugt", fn.op("sub", fn.field("top").get(), mark.get()), _GARBAGE_BYTES), rare=True):
        yield


@contextmanager
def unless_tidy(fn: LlvmFunction, mark: Cell, trust: Cell) -> Iterator[None]:
    """Around the compaction of a stretch. If that frees next to nothing, a few more modest ones are left alone."""
    low = mark.get()
    before = fn.op("sub", fn.field("top").get(), low)
    trust.set(left := fn.op("sub", trust.get(), 1))
    with fn.when(fn.op("or", fn.compare("slt", left, 0), fn.compare("ugt", before, 4 * _GARBAGE_BYTES), "i1")):
        yield
        freed = fn.op("sub", before, fn.op("sub", fn.field("top").get(), low))
        trust.set(fn.select(fn.compare("slt", freed, _GARBAGE_BYTES // 16), _TRUSTED_STRETCHES, 0))


def compact(e: Emitter, entries: str, count: str | int, mark: Cell, made_by: k.Expr) -> None:
    """Above the mark, keeps only what these entries reach.

    If a lazy value has come to lie there, everything stays and the mark moves to the top. Moving only what is above
    that value would not do: a table begun below it may have entries above it.
    """
    fn, low = e.fn, mark.get()
    is_pinned = fn.compare("ne", floor(e, low, made_by), low)
    mark.set(fn.select(is_pinned, fn.field("top").get(), low))
    with fn.when(fn.negation(is_pinned)):
        layout = fn.module.layout(made_by.shape)
        fits = fn.emit(f"call i1 @compact(ptr %context, ptr {entries}, i64 {count}, ptr {layout}, i64 {low})")
        fn.abort_if(fn.negation(fits), "full")
