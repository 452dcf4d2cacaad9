"""Building and reading tables."""

from __future__ import annotations

from functools import partial
from typing import assert_never

from fomaj.engine import plan as p
from fomaj.engine.abi import LEAST_WORD, Task, word_types
from fomaj.engine.native import arena, hints, lanes, loops, sharing
from fomaj.engine.native.arithmetic import checked
from fomaj.engine.native.emitter import Emitter
from fomaj.engine.native.ir import NO_UNROLLING, LlvmFunction, Words
from fomaj.engine.traits import ALLOCATES, HEAVY, is_blank_table, is_light, traits
from fomaj.logic import kernel as k
from fomaj.logic.kernel import Kind
from fomaj.logic.linear import affine, linear

TableNode = (
    k.Index | k.Table | k.Row | k.Data | p.Flat | p.Tabulated | p.Cells | p.Remembered | p.Scatter | p.Pack | p.Window
)


def blank(shape: k.Shape) -> Words:
    return [{"i64": "0", "i1": "false", "ptr": "null"}[of] for of in word_types(shape)]


def is_narrow_entry(expr: k.Expr) -> bool:
    return isinstance(expr, k.Index) and isinstance(expr.table.shape, p.Narrow) and expr.table.shape.bits < 64


def value(e: Emitter, expr: TableNode) -> Words:
    fn = e.fn
    match expr:
        case k.Index(table, index):
            (pointer, length), at = e.value(table), e.word(index)
            inside = "true" if e.facts.is_inside(index, k.Length(table)) else fn.compare("ult", at, length)
            types = word_types(expr.shape)
            return fn.either(inside, types, lambda: _read(fn, table.shape, pointer, at), lambda: blank(expr.shape))
        case p.Tabulated(_, _, table, index, computed):
            (pointer, length), at = e.value(table), e.word(index)
            inside, types = fn.compare("ult", at, length), word_types(expr.shape)
            return fn.either(inside, types, lambda: _read(fn, table.shape, pointer, at), lambda: e.value(computed))
        case k.Table() if is_blank_table(expr):
            return blank(expr.shape)
        case k.Table():
            with e.charging(p.origin(expr.var)):
                return _table(e, expr)
        case k.Row(entries):
            values = [e.value(entry) for entry in entries]
            pointer = arena.allocate(fn, str(len(values)), _entry_bytes(expr.shape))
            for place, words in enumerate(values):
                _write(fn, expr.shape, pointer, str(place), words)
            return [pointer, str(len(values))]
        case k.Data(constants):
            return [fn.linked("data", constants.identity, "ptr"), str(len(constants.entries))]
        case p.Flat(constants):
            return [fn.setting(f"array {constants.identity}", "ptr"), str(constants.entries.size)]
        case p.Cells(size):
            return arena.zeros(fn, e.word(size))
        case p.Remembered():
            return [_remembered(e, expr)]
        case p.Scatter():
            return _scatter(e, expr)
        case p.Pack(var, body):
            e.facts.enter(expr)
            return [loops.truths(e, var, body, 0, 64)]
        case p.Window(row, offset, word):
            first = e.word(offset)
            low, high = fn.load(fn.offset(fn.offset(e.word(row), fn.op("lshr", first, 6)), e.word(word)), ["i64"] * 2)
            return [fn.intrinsic("fshr", high, low, first)]
    assert_never(expr)


def _entry_bytes(shape: k.Shape) -> int:
    assert isinstance(shape, k.TableShape)
    return shape.bits // 8 if isinstance(shape, p.Narrow) else 8 * len(word_types(shape.entry))


def _address(fn: LlvmFunction, shape: k.Shape, pointer: str, at: str) -> str:
    return fn.offset(pointer, at, f"[{_entry_bytes(shape)} x i8]")


def _read(fn: LlvmFunction, shape: k.Shape, pointer: str, at: str) -> Words:
    assert isinstance(shape, k.TableShape)
    address = _address(fn, shape, pointer, at)
    if not isinstance(shape, p.Narrow):
        return fn.load(address, word_types(shape.entry))
    of = f"i{shape.bits}"
    entry = fn.emit(f"load {of}, ptr {address}, align 1")
    if shape.entry is k.BOOL:
        return [fn.compare("ne", entry, 0, of)]
    return [entry if shape.bits == 64 else fn.emit(f"{'sext' if shape.signed else 'zext'} {of} {entry} to i64")]


def _write(fn: LlvmFunction, shape: k.Shape, pointer: str, at: str, words: Words) -> None:
    assert isinstance(shape, k.TableShape)
    address = _address(fn, shape, pointer, at)
    if isinstance(shape, p.Narrow) and shape.bits < 64:
        conversion = "zext i1" if shape.entry is k.BOOL else "trunc i64"
        fn.do(f"store i{shape.bits} {fn.emit(f'{conversion} {words[0]} to i{shape.bits}')}, ptr {address}")
    else:
        fn.store(address, word_types(shape.entry), words)


def _table(e: Emitter, node: k.Table) -> Words:
    fn, end = e.fn, e.word(node.end)
    e.facts.enter(node)

    def inhabited() -> Words:
        e.force_before(node.body, e.facts.trips(k.ZERO, node.end))
        if not (found := _slice(e, node)):
            return [_fill(e, node, end), end]
        (pointer, length), first = e.value(found[0]), e.word(found[1])
        fits = fn.all(fn.compare("sge", first, 0), fn.compare("sle", first, fn.op("sub", length, end)))
        return [
            *fn.either(
                fits, ["ptr"], lambda: [_address(fn, node.shape, pointer, first)], lambda: [_fill(e, node, end)]
            ),
            end,
        ]

    return fn.either(fn.compare("sgt", end, 0), word_types(node.shape), inhabited, lambda: blank(node.shape))


def _slice(e: Emitter, node: k.Table) -> tuple[k.Expr, k.Expr] | None:
    """The table that this one is a stretch of, and where it begins."""
    body = node.body
    if isinstance(body, k.Index) and body.table.shape == node.shape and type(node) is k.Table and is_light(body):
        split = affine(linear(body.index), node.var)
        if split and split[0] == 1 and node.var not in body.table.free and not traits(body.index):
            return body.table, split[1].term()
    return None


def _fill(e: Emitter, node: k.Table, length: str) -> str:
    body, trips = node.body, e.facts.trips(k.ZERO, node.end)
    pointer = arena.allocate(e.fn, length, _entry_bytes(node.shape), is_aligned=isinstance(body, p.Pack))
    order, is_watched = body if isinstance(body, p.PassBody) else None, body.size > loops.LARGE_BODY
    if order:
        body, is_watched = loops.begin_pass(e, order, length, trips)
    backward = bool(order and order.backward)

    def write(table: str, i: str) -> None:
        e.fn.scope[node.var] = [i]
        with e.fn.scoped(), arena.reclaiming(e, body):
            _write(e.fn, node.shape, table, i, e.value(body))

    def write_block(block: lanes.LaneBlock, left: str) -> None:
        block.store(_address(e.fn, node.shape, pointer, block.first), 8 * _entry_bytes(node.shape))

    if p.is_scalar(body.shape) and trips >= lanes.WIDTH and lanes.can_take(e, node.var, body):
        loops.in_blocks(e, node.var, body, "0", length, backward, write_block, partial(write, pointer))
        return pointer
    if order or not traits(body) & HEAVY:
        with e.fn.counting(0, length, backward, hints.for_loop(e, body)) as (i, _):
            if is_watched:
                e.fn.poll()
            write(pointer, i)
        return pointer
    with sharing.shared(e, Task.FILL, body.free, 0, length, pointer):
        fn, holds_tables = e.fn, not p.is_scalar(body.shape)
        mark, settled = fn.cell(fn.field("top").get()), fn.cell("%start")
        trust = fn.cell(0)

        def turn(i: str, after: str) -> None:
            write("%result", i)
            if holds_tables and traits(body) & ALLOCATES:
                with arena.when_littered(e, mark):
                    first, following = settled.get(), fn.op("add", i, 1)
                    with arena.unless_tidy(fn, mark, trust):
                        entries = _address(fn, node.shape, "%result", first)
                        arena.compact(e, entries, fn.op("sub", following, first), mark, body)
                    mark.set(fn.field("top").get())
                    settled.set(following)

        sharing.turns(e, Task.FILL, turn, None, fn.module.layout(body.shape) if holds_tables else "null")
    return pointer


def _remembered(e: Emitter, node: p.Remembered) -> str:
    """A cell holds 0, or the value with its sign bit flipped. One word, so threads need no lock."""
    fn = e.fn
    (cells, length), at = e.value(node.cells), e.word(node.index)
    inside, spare = fn.compare("ult", at, length), fn.cell(0)
    address = fn.select(inside, fn.emit(f"getelementptr i64, ptr {cells}, i64 {at}"), spare.address, "ptr")
    held = fn.emit(f"load atomic i64, ptr {address} monotonic, align 8")

    def compute() -> Words:
        word = e.word(node.body)
        flipped = fn.op("xor", fn.emit(f"zext i1 {word} to i64") if node.shape is k.BOOL else word, LEAST_WORD)
        fn.do(f"store atomic i64 {flipped}, ptr {address} monotonic, align 8")
        return [flipped]

    word = fn.op("xor", fn.either(fn.compare("eq", held, 0), ["i64"], compute, lambda: [held])[0], LEAST_WORD)
    return fn.compare("ne", word, 0) if node.shape is k.BOOL else word


def _scatter(e: Emitter, node: p.Scatter) -> Words:
    fn = e.fn
    (keys, count), weights, least = e.value(node.keys), e.word(node.weights), e.word(node.least)
    table = arena.zeros(fn, e.word(node.length))
    with fn.counting(0, count, backward=node.kind is Kind.FIRST, hints=[NO_UNROLLING]) as (j, _):
        key, weight = (fn.load(fn.offset(column, j), ["i64"])[0] for column in (keys, weights))
        address = fn.offset(table[0], fn.op("sub", key, least))
        (before,) = fn.load(address, ["i64"])
        if node.kind is Kind.SUM:
            fn.store(address, ["i64"], [checked(fn, "add", before, weight)])
        else:
            fn.store(address, ["i64"], [fn.select(fn.compare("ne", weight, 0), fn.op("add", j, 1), before)])
    return table
