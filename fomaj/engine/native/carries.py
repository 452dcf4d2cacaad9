"""What a pass carries from turn to turn, one value at a time."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from fomaj.engine import plan as p
from fomaj.engine.abi import LEAST_WORD, word_types
from fomaj.engine.native import arena
from fomaj.engine.native.emitter import Emitter
from fomaj.engine.native.ir import NO_UNROLLING, Cell, LlvmFunction
from fomaj.logic import kernel as k
from fomaj.logic.kernel import Kind

_FEWEST_SLOTS, _MOST_FIRST_SLOTS = 64, 1 << 17
_GOLDEN = 0x9E3779B97F4A7C15 - (1 << 64)  # 2^64 over the golden ratio, whose multiples are evenly spread


class _Slots(NamedTuple):
    """A word for each key. A key that does not count may be any word, and is cut to the mask."""

    address: str
    mask: int


class _Hash(NamedTuple):
    """Slots of two words: a key with its sign bit set, or 0 while the slot is free, and the key's tally."""

    address: Cell
    mask: Cell
    room: Cell  # for further keys, before it has to grow


def begin(e: Emitter, carry: k.Var, initial: k.Expr, turns: str) -> None:
    fn = e.fn
    if not isinstance(initial, p.Tallies):
        fn.scope[carry] = fn.cell(e.word(initial), *word_types(initial.shape))
    elif initial.is_hashed:
        # With a slot for each key none collide, but a short pass should not have to clear so many.
        wanted = fn.intrinsic("umin", fn.op("lshr", turns, 3), min(initial.keys, _MOST_FIRST_SLOTS) - 1)
        mask = fn.op("lshr", -1, fn.intrinsic("ctlz", fn.op("or", wanted, _FEWEST_SLOTS - 1), flag=True))
        count = fn.op("add", mask, 1)
        address = fn.cell(arena.zeros(fn, fn.op("mul", count, 2))[0], "ptr")
        fn.scope[carry] = _Hash(address, fn.cell(mask), fn.cell(fn.op("lshr", count, 1)))
    else:
        slots = 1 << (initial.keys - 1).bit_length()
        fn.scope[carry] = row = _Slots(fn.array(slots), slots - 1)
        fn.do(f"call void @llvm.memset.p0.i64(ptr {row.address}, i8 0, i64 {8 * slots}, i1 false)")


def value(e: Emitter, node: p.Running | p.Tallied) -> str:
    fn = e.fn
    if isinstance(node, p.Running):
        return _take_in(e, fn.scope[node.carry], node.kind, node.condition, node.term)
    tallies = fn.scope[node.tallies]
    for key, condition, term in node.each_change():
        with _tally(fn, tallies, e.word(key)) as tally:
            _take_in(e, tally, node.kind, condition, term)
    with _tally(fn, tallies, e.word(node.sought), is_changed=False) as tally:
        return tally.get()


@contextmanager
def _tally(fn: LlvmFunction, tallies: _Slots | _Hash, key: str, is_changed: bool = True) -> Iterator[Cell]:
    if isinstance(tallies, _Slots):
        yield Cell(fn, "i64", fn.offset(tallies.address, fn.op("and", key, tallies.mask)))
        return
    mark = fn.op("or", key, LEAST_WORD)
    slot = _slot(fn, tallies.address.get(), tallies.mask.get(), mark)
    is_free = fn.compare("eq", slot.get(), 0)
    yield Cell(fn, "i64", fn.offset(slot.address, 1))
    if is_changed:
        with fn.when(is_free, rare=True):
            slot.set(mark)
            tallies.room.set(room := fn.op("sub", tallies.room.get(), 1))
            with fn.when(fn.compare("eq", room, 0), rare=True):
                _grow(fn, tallies)


def _take_in(e: Emitter, carry: Cell, kind: Kind, condition: k.Expr, term: k.Expr) -> str:
    fn, old = e.fn, carry.get()

    def taken() -> list[str]:
        word = e.word(term)
        if kind is Kind.SUM:
            return [fn.op("add", old, word)]
        return [word if kind is Kind.LAST else fn.intrinsic("smin" if kind is Kind.LEAST else "smax", old, word)]

    holds = e.word(condition)
    if e.are_cheap(term):
        new = fn.choose(holds, taken()[0], old, carry.type)
    else:
        (new,) = fn.either(holds, [carry.type], taken, lambda: [old])
    carry.set(new)
    return new


def _slot(fn: LlvmFunction, table: str, mask: str, mark: str) -> Cell:
    """The first word of the slot with this mark, or of a free one.

    Neighbouring keys get neighbouring slots. Those that collide go on in odd steps of their own, so no crowd forms.
    """
    at, found = fn.cell(mark), fn.cell(fn.offset(table, fn.op("and", mark, mask), "[2 x i64]"), "ptr")
    with fn.when(fn.compare("ne", Cell(fn, "i64", found.get()).get(), mark), rare=True), fn.until_left() as after:
        held = Cell(fn, "i64", found.get()).get()
        fn.leave_if(fn.op("or", fn.compare("eq", held, mark), fn.compare("eq", held, 0), "i1"), after)
        at.set(fn.op("add", at.get(), fn.op("or", fn.op("lshr", fn.op("mul", mark, _GOLDEN), 32), 1)))
        found.set(fn.offset(table, fn.op("and", at.get(), mask), "[2 x i64]"))
    return Cell(fn, "i64", found.get())


def _grow(fn: LlvmFunction, tallies: _Hash) -> None:
    """To twice the slots, when half of them are taken."""
    old, slots = tallies.address.get(), fn.op("add", tallies.mask.get(), 1)
    new, mask = arena.zeros(fn, fn.op("mul", slots, 4))[0], fn.op("sub", fn.op("mul", slots, 2), 1)
    with fn.counting(0, slots, hints=[NO_UNROLLING]) as (i, _):
        words = fn.load(fn.offset(old, i, "[2 x i64]"), ["i64"] * 2)
        with fn.when(fn.compare("ne", words[0], 0)):
            fn.store(_slot(fn, new, mask, words[0]).address, ["i64"] * 2, words)
    tallies.address.set(new)
    tallies.mask.set(mask)
    tallies.room.set(fn.op("lshr", slots, 1))
