"""A body that reads the string at evenly spaced places is computed for a block of its variable's values at once.

LLVM vectorises such a loop only if no read can leave the string, and nothing is carried from turn to turn. Here one
test for the whole block shows that every read is inside, and the caller goes value by value where it fails.

A block may reach past the loop's range. Its lanes there hold anything, so no instruction here may trap.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce

from fomaj.engine import plan as p
from fomaj.engine.abi import Task
from fomaj.engine.native import vectors
from fomaj.engine.native.arithmetic import COMPARISONS
from fomaj.engine.native.emitter import Emitter
from fomaj.engine.native.lane_survey import (
    CONNECTIVES,
    WRAPPING,
    LaneSurvey,
    Read,
    scalar_parts,
    stride_of,
)
from fomaj.engine.native.vectors import WIDTH as WIDTH
from fomaj.engine.native.vectors import Vector, bits_for
from fomaj.engine.traits import CARRIES, LETTERS, traits
from fomaj.logic import kernel as k
from fomaj.logic.kernel import Kind, Op, Query
from fomaj.logic.linear import difference, linear

_LARGEST_BODY = 2000
_IN_DRAFTS = False  # vector code takes twice as long to compile as all the rest of a draft
_LARGEST_RIDING = 1 << 10
_LANE_LOOP = ('!"llvm.loop.unroll.count", i32 4', '!"llvm.loop.isvectorized", i32 1')
_REDUCTIONS = {Task.SUM: "add", Task.LEAST: "smin", Task.GREATEST: "smax"}


def can_take(e: Emitter, var: k.Var, body: k.Expr) -> bool:
    """Loops over the digits of long numbers are mostly short, and are left to LLVM."""
    if e.fn.module.is_draft and not _IN_DRAFTS:
        return False
    if not (traits(body) & LETTERS or any(isinstance(each.shape, p.Narrow) for each in body.free)):
        return False
    survey = LaneSurvey(e, var, is_pass=bool(traits(body) & CARRIES))
    return body.size <= _LARGEST_BODY and survey.admits(body) and bool(survey.reads)


class LaneBlock:
    """The values from `edge` on, or backward those up to it. `edge` is in the loop's range.

    Only `is_ready` may be used before that condition has been tested.
    """

    def __init__(self, e: Emitter, var: k.Var, body: k.Expr, edge: str, backward: bool) -> None:
        self._e, self._var, self._body, self._edge, self._backward = e, var, body, edge, backward
        fn, behind = e.fn, (WIDTH - 1) * backward
        fn.scope[var] = [edge]
        self.first = fn.op("sub", edge, behind)
        self._letter_bits = 32 if e.facts.lettering.is_wide else 8
        self._names: dict[k.Var, Vector] = {}
        self._survey = LaneSurvey(e, var, is_pass=bool(traits(body) & CARRIES))
        self._survey.admits(body)
        is_inside = fn.cell("false", "i1")
        with fn.when(e.is_forced(self._survey.needed)):
            is_inside.set(fn.all(*self._tests()))
        self.is_ready = is_inside.get()

    def _stride(self, place: k.Expr) -> int:
        stride = stride_of(place, self._var)
        assert stride is not None, "only evenly spaced places are loaded at once"
        return stride

    def _least_place(self, place: k.Expr) -> str:
        stride = self._stride(place)
        behind = stride * (WIDTH - 1) * self._backward + (vectors.span(stride) - 1) * (stride < 0)
        return self._e.fn.op("sub", self._e.word(place), behind)

    def _tests(self) -> Iterator[str]:
        """Reads that differ by a constant share a test."""
        e, fn = self._e, self._e.fn
        groups: dict[object, list[Read]] = {}
        for read in self._survey.reads:
            groups.setdefault((read.table, frozenset(linear(read.place).weights.items())), []).append(read)
        for group in groups.values():
            _, lowest, length = min(group, key=lambda read: linear(read.place).constant)
            spread = max(linear(read.place).constant for read in group) - linear(lowest).constant
            span = min(spread + max(1, vectors.span(self._stride(lowest))), 1 << 62)
            room = fn.intrinsic("smax", fn.op("sub", e.word(length), span - 1), 0)
            yield fn.compare("ult", self._least_place(lowest), room)

    def is_ready_if_whole(self) -> bool:
        """Whether a block that lies in the loop's range needs no test."""
        facts, reads = self._e.facts, self._survey.reads
        are_inside = all(
            stride_of(at, self._var) in (-1, 0, 1) and facts.is_inside(at, length) for _, at, length in reads
        )
        return are_inside and not any(self._e.thunks(self._survey.needed))

    def truths(self) -> str:
        """A word with a bit for each lane."""
        return self._lanes(self._body, 1).mask()

    def witness(self, truths: str, left: str | None) -> str:
        """The witness nearest to the edge, or else the value just past the `left` that remain of the range."""
        fn = self._e.fn
        if self._backward:
            distance = fn.intrinsic("ctlz", fn.op("shl", truths, 64 - WIDTH), flag=True)
        else:
            distance = fn.intrinsic("cttz", truths, flag=True)
        if left:
            distance = fn.select(fn.compare("ult", distance, left), distance, left)
        return fn.op("sub" if self._backward else "add", self._edge, distance)

    def total(self, task: Task, left: str | None) -> str:
        """The sum or extreme of a term over all the lanes, or over the first `left`."""
        fn = self._e.fn
        bits = bits_for(self._e.facts.range(self._body).magnitude * (WIDTH if task is Task.SUM else 1))
        terms = self._lanes(self._body, bits)
        if left:
            is_wanted = vectors.counted(fn, 8, 0, 1).compare("slt", self._spread(fn.intrinsic("umin", left, WIDTH), 8))
            neutral = {Task.SUM: 0, Task.LEAST: (1 << bits - 1) - 1, Task.GREATEST: 1 << bits - 1}[task]
            terms = is_wanted.select(terms, terms.like(neutral))
        return terms.reduced(_REDUCTIONS[task])

    def store(self, address: str, bits: int) -> None:
        entries = self._lanes(self._body, 1 if self._body.shape is k.BOOL else bits).resized(bits, signed=False)
        self._e.fn.do(f"store {entries}, ptr {address}, align 1")

    def _bits(self, *exprs: k.Expr) -> int:
        """Enough for all of their values."""
        return 1 if exprs[0].shape is k.BOOL else bits_for(max(self._e.facts.range(each).magnitude for each in exprs))

    def _lanes(self, expr: k.Expr, bits: int) -> Vector:
        """The low bits of its value in each lane. It is computed in no more bits than it needs."""
        own = min(bits, self._bits(expr))
        return self._computed(expr, own).resized(bits)

    def _spread(self, word: str, bits: int) -> Vector:
        return vectors.spread(self._e.fn, word, 1 if bits == 1 else 64, bits)

    def _computed(self, expr: k.Expr, bits: int) -> Vector:
        """In these bits, or else exactly in others."""
        e, fn = self._e, self._e.fn
        match expr:
            case k.Const(value):
                return vectors.splat(fn, bits, int(value))
            case _ if self._survey.is_uniform(expr):
                return self._spread(e.word(expr), bits)
            case _ if expr in self._survey.odd:
                return self._lane_by_lane(expr)
            case k.Prim() if self._is_implied(expr):
                return vectors.splat(fn, 1, 1)
            case k.Var() if expr is self._var:
                return self._spread(self.first, bits).op("add", vectors.counted(fn, bits, 0, 1))
            case k.Var():
                return self._names[expr]
            case k.Let(name, value, body):
                self._names[name] = self._lanes(value, self._bits(value))
                return self._lanes(body, bits)
            case k.Input(Query.HAS, (place,), letter):
                return self._has_code(place, "letter " + letter)
            case k.Input(Query.SAME, (a, b)):
                return self._codes(a).compare("eq", self._codes(b))
            case k.Input(_, (place,)):
                return self._ranks(place, bits)
            case k.Index(table, index) | p.Tabulated(_, _, table, index):
                return self._entries(table, index)
            case p.Running() | p.Upcoming():
                return self._carried(expr)
            case k.If(condition, then, otherwise):
                return self._lanes(condition, 1).select(self._lanes(then, bits), self._lanes(otherwise, bits))
            case k.Prim(Op.NOT, (positive,)):
                return self._lanes(positive, 1).op("xor", vectors.splat(fn, 1, 1))
            case k.Prim(op, operands) if op in CONNECTIVES or op in WRAPPING:
                instruction = CONNECTIVES.get(op, op.value)
                return reduce(lambda a, b: a.op(instruction, b), [self._lanes(each, bits) for each in operands])
            case k.Prim(Op.MOD, (dividend, k.Const(divisor))) if divisor.bit_count() == 1:
                return self._lanes(dividend, bits).op("and", vectors.splat(fn, bits, divisor - 1))
            case k.Prim(Op.EQ, (k.Input(Query.RANK, (place,)) as read, k.Const(rank))) if (
                read not in self._survey.odd and e.facts.lettering.is_few and 0 <= rank < e.facts.lettering.ranks
            ):
                return self._has_code(place, f"code {rank}")
        assert isinstance(expr, k.Prim)
        return self._of_whole_operands(expr)

    def _is_implied(self, formula: k.Expr) -> bool:
        """Whether it follows from the reads being inside."""
        match formula:
            case k.Prim(Op.AND, operands):
                return all(map(self._is_implied, operands))
            case k.Prim(Op.LT | Op.LE as op, (a, b)):
                slack = difference(b, a).shifted(-(op is Op.LT))
            case _:
                return False
        for _, place, length in self._survey.reads:
            for known in (linear(place), difference(length, place).shifted(-1)):
                weights, rest = slack.plus(known, -1)
                if not weights and rest >= 0:
                    return True
        return False

    def _lane_by_lane(self, expr: k.Expr) -> Vector:
        e, fn, bits = self._e, self._e.fn, max(8, self._bits(expr))
        expr = expr.with_parts([k.TRUE if self._is_implied(part) else part for part in expr.parts])
        operands = [part for part in scalar_parts(expr) if not isinstance(part, k.Const)]
        names: dict[k.Expr, k.Expr] = {operand: k.Var("operand", operand.shape) for operand in operands}
        reads = [self._lanes(operand, self._bits(operand)).spilled() for operand in names]
        results = fn.array(WIDTH, f"i{bits}")
        with fn.counting(0, WIDTH, self._backward, _LANE_LOOP) as (lane, _):
            for (operand, name), read in zip(names.items(), reads, strict=True):
                assert isinstance(name, k.Var)
                e.facts.assume(name, e.facts.range(operand))
                fn.scope[name] = [read(lane)]
            word = e.word(expr.with_parts([names.get(part, part) for part in expr.parts]))
            if bits < 64:
                word = fn.emit(f"{'zext i1' if expr.shape is k.BOOL else 'trunc i64'} {word} to i{bits}")
            fn.do(f"store i{bits} {word}, ptr {fn.offset(results, lane, f'i{bits}')}")
        return vectors.loaded(fn, results, bits, 1)

    def _of_whole_operands(self, expr: k.Prim) -> Vector:
        """An operation whose low bits depend on its operands' high ones."""
        op, (first, last) = expr.op, expr.operands
        bits = self._bits(first, last)
        a, b = self._lanes(first, bits), self._lanes(last, bits)
        if op in COMPARISONS:
            return a.compare(COMPARISONS[op], b)
        if op in (Op.LESSER, Op.GREATER):
            return a.op("smin" if op is Op.LESSER else "smax", b)
        assert isinstance(last, k.Const)
        if op in (Op.SHIFT, Op.BIT) or last.value.bit_count() == 1:
            places = last.value.bit_length() - 1 if op is Op.DIV else last.value
            shifted = a.op("ashr", a.like(min(places, bits - 1)))
            return shifted.resized(1).op("and", a.compare("sge", a.like(0))) if op is Op.BIT else shifted
        # The floor of a negative quotient is the complement of ~a // b.
        sign = a.op("ashr", a.like(bits - 1)) if self._e.facts.range(first).low < 0 else a.like(0)
        quotient = a.op("xor", sign).op("udiv", b).op("xor", sign)
        return quotient if op is Op.DIV else a.op("sub", quotient.op("mul", b))

    def _load(self, pointer: str, place: k.Expr, bits: int) -> Vector:
        fn, stride = self._e.fn, self._stride(place)
        address = fn.offset(pointer, self._least_place(place), f"i{bits}")
        if not stride:
            return vectors.spread(fn, fn.emit(f"load i{bits}, ptr {address}, align 1"), bits, bits)
        return vectors.loaded(fn, address, bits, stride)

    def _codes(self, place: k.Expr) -> Vector:
        return self._load(self._e.fn.fixed_field("letters", "ptr"), place, self._letter_bits)

    def _has_code(self, place: k.Expr, setting: str) -> Vector:
        return self._codes(place).compare("eq", self._spread(self._e.fn.setting(setting), self._letter_bits))

    def _ranks(self, place: k.Expr, bits: int) -> Vector:
        fn, lettering = self._e.fn, self._e.facts.lettering
        if not lettering.is_few:
            ranks = self._codes(place).op("sub", self._spread(fn.setting("code 0"), self._letter_bits))
            return ranks.resized(bits, signed=False)
        result = vectors.splat(fn, 8, 0)
        for rank in range(1, lettering.ranks):
            result = result.op("or", self._has_code(place, f"code {rank}").select(result.like(rank), result.like(0)))
        return result

    def _entries(self, table: k.Expr, index: k.Expr) -> Vector:
        shape = table.shape
        assert isinstance(shape, k.TableShape)
        bits, signed = (shape.bits, shape.signed) if isinstance(shape, p.Narrow) else (64, True)
        entries = self._load(self._e.word(table), index, bits)
        if shape.entry is k.BOOL:
            return entries.compare("ne", entries.like(0))
        return entries if signed else entries.resized(min(64, 2 * bits), signed=False)

    def _carried(self, node: p.Running | p.Upcoming) -> Vector:
        e, fn, bits, last = self._e, self._e.fn, self._bits(node), 0 if self._backward else WIDTH - 1
        condition = self._lanes(node.condition, 1)
        if isinstance(node, p.Upcoming):
            with fn.scoped():
                fn.scope[self._var] = [fn.op("add nsw", self.first, last)]
                beyond = e.word(node.value)
            return self._held(condition, node.term, self._spread(beyond, bits), not self._backward)
        before = self._spread(fn.scope[node.carry].get(), bits)
        if node.kind is Kind.LAST:
            result = self._held(condition, node.term, before, self._backward)
        elif node.kind is Kind.SUM:
            terms = self._lanes(node.term, min(bits, bits_for(WIDTH * e.facts.range(node.term).magnitude)))
            sums = condition.select(terms, terms.like(0)).accumulated("add", 0, self._backward)
            result = before.op("add", sums.resized(bits))
        else:
            name, neutral = ("smin", int(node.high)) if node.kind is Kind.LEAST else ("smax", int(node.low))
            terms = condition.select(self._lanes(node.term, bits), before.like(neutral))
            result = before.op(name, terms.accumulated(name, neutral, self._backward))
        fn.scope[node.carry].set(result.word(last))
        return result

    def _held(self, condition: Vector, term: k.Expr, before: Vector, backward: bool) -> Vector:
        """The term of the nearest lane with the condition, which is the one with the greatest number so far.

        A term that counts along with the variable follows from that number. A small one rides in its low bits.
        """
        fn, (low, high, *_) = self._e.fn, self._e.facts.range(term)
        is_counting = term.shape is k.INT and not traits(term) and term.free.isdisjoint(self._names)
        is_counting = is_counting and stride_of(term, self._var) == 1
        if not is_counting and high - low >= _LARGEST_RIDING:
            return self._lanes(term, before.bits).held(condition, before, backward)
        room = 1 if is_counting else 1 << int(high - low).bit_length()
        bits = 8 if room * (WIDTH + 1) <= 256 else 16
        numbers = vectors.counted(fn, bits, *((room * WIDTH, -room) if backward else (room, room)))
        if not is_counting:
            riding = self._lanes(term, 1 if term.shape is k.BOOL else bits).resized(bits, signed=False)
            numbers = numbers.op("add", riding.op("sub", riding.like(int(low))))
        nearest = condition.select(numbers, numbers.like(0)).accumulated("umax", 0, backward)
        if is_counting:
            lowest = fn.op("sub", self._e.word(term), (WIDTH - 1) * self._backward)
            origin = self._spread(fn.op("add", lowest, WIDTH if backward else -1), before.bits)
            found = origin.op("sub" if backward else "add", nearest.resized(before.bits, signed=False))
        else:
            found = nearest.op("and", nearest.like(room - 1)).resized(before.bits, signed=False)
            found = found.op("add", found.like(int(low)))
        return nearest.compare("eq", nearest.like(0)).select(before, found)
