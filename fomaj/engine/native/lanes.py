"""A body that reads the string at evenly spaced places is computed for a block of its variable's values at once.

LLVM vectorises such a loop only if no read can leave the string and none waits for another's answer. Here one test for
the whole block shows that every read is on the string, and the caller goes value by value where it fails.

A block may reach past the loop's range. Its lanes there hold anything, so no instruction here may trap.
"""

from __future__ import annotations

from functools import reduce

from fomaj.engine.abi import Task
from fomaj.engine.native.emitter import Emitter
from fomaj.engine.traits import LETTERS, NAMES, traits
from fomaj.logic import kernel as k
from fomaj.logic.kernel import Op, Query
from fomaj.logic.linear import affine, linear

WIDTH = 32
_WIDEST_STRIDE = 8
_CONNECTIVES = {Op.AND: "and", Op.OR: "or", Op.XOR: "xor"}
_COMPARISONS = {Op.LT: "slt", Op.LE: "sle", Op.EQ: "eq"}
_WRAPPING = (Op.ADD, Op.SUB, Op.MUL)
_OPS = frozenset({*_CONNECTIVES, *_COMPARISONS, *_WRAPPING, Op.NOT, Op.LESSER, Op.GREATER})
_REDUCTIONS = {Task.SUM: "add", Task.LEAST: "smin", Task.GREATEST: "smax"}


def can_take(e: Emitter, var: k.Var, body: k.Expr) -> bool:
    if not traits(body) & LETTERS or traits(body) & NAMES or not e.is_plain(body):
        return False
    return bool(_places(var, body)) and _has_lanes(e, var, body)


def stays_on_string(e: Emitter, var: k.Var, body: k.Expr) -> bool:
    return all(e.is_inside(place, k.N) for place in _places(var, body))


def _has_lanes(e: Emitter, var: k.Var, expr: k.Expr) -> bool:
    match expr:
        case _ if expr is var or var not in expr.free:
            return True
        case k.Input(Query.HAS | Query.SAME, positions):
            splits = [affine(linear(position), var) for position in positions]
            return all(split and abs(split[0]) <= _WIDEST_STRIDE for split in splits)
        case k.Prim(Op.DIV | Op.MOD, (dividend, k.Const(divisor))) if divisor > 0:
            return (divisor.bit_count() == 1 or e.facts.range(dividend).low >= 0) and _has_lanes(e, var, dividend)
        case k.Prim(op) if op not in _OPS:
            return False
    return isinstance(expr, k.Prim | k.If) and all(_has_lanes(e, var, part) for part in expr.parts)


def _places(var: k.Var, body: k.Expr) -> list[k.Expr]:
    reads = [node for node in k.walk(body) if isinstance(node, k.Input) and var in node.free]
    return list(dict.fromkeys(position for read in reads for position in read.positions))


def _vector(bits: int, length: int = WIDTH) -> str:
    return f"<{length} x i{bits}>"


def _listed(bits: int, values: list[int]) -> str:
    return f"<{', '.join(f'i{bits} {value}' for value in values)}>"


def _bits_for(magnitude: float) -> int:
    return next((bits for bits in (8, 16, 32) if magnitude < 1 << bits - 1), 64)


class LaneBlock:
    """The values from `edge` on, or backward those up to it. `edge` is in the loop's range.

    Only `is_on_string` may be used before that condition has been tested.
    """

    def __init__(self, e: Emitter, var: k.Var, body: k.Expr, edge: str, backward: bool) -> None:
        self._e, self._var, self._body, self._backward = e, var, body, backward
        fn, behind = e.fn, (WIDTH - 1) * backward
        fn.scope[var] = [edge]
        self._first = fn.op("sub", edge, behind)
        self._letter_bits = 32 if e.specialisation.lettering.is_wide else 8
        self._reads: dict[
            k.Expr, tuple[int, str]
        ] = {}  # the stride of each place, and the least position that it reads
        tests = []
        for place in _places(var, body):
            split = affine(linear(place), var)
            assert split is not None
            stride, span = split[0], max(1, abs(split[0]) * WIDTH)
            least = fn.op("sub", e.word(place), stride * behind + (span - 1) * (stride < 0))
            room = fn.intrinsic("smax", fn.op("sub", fn.fixed_field("length"), span - 1), 0)
            tests.append(fn.compare("ult", least, room))
            self._reads[place] = stride, least
        self.is_on_string = fn.all(*tests)

    def truths(self) -> str:
        """A word with a bit for each lane."""
        fn = self._e.fn
        mask = fn.emit(f"bitcast {_vector(1)} {self._lanes(self._body, 1)} to i{WIDTH}")
        return fn.emit(f"zext i{WIDTH} {mask} to i64")

    def witness(self, truths: str, left: str, edge: str) -> str:
        """The witness nearest to the edge, or else the value just past the `left` that remain of the range."""
        fn = self._e.fn
        if self._backward:
            distance = fn.intrinsic("ctlz", fn.op("shl", truths, 64 - WIDTH), flag=True)
        else:
            distance = fn.intrinsic("cttz", truths, flag=True)
        distance = fn.select(fn.compare("ult", distance, left), distance, left)
        return fn.op("sub" if self._backward else "add", edge, distance)

    def total(self, task: Task) -> str:
        """The sum or extreme of a term over all the lanes."""
        fn = self._e.fn
        bits = _bits_for(self._e.facts.range(self._body).magnitude * (WIDTH if task is Task.SUM else 1))
        name = f"i{bits} @llvm.vector.reduce.{_REDUCTIONS[task]}.v{WIDTH}i{bits}"
        fn.module.declarations[f"declare {name}({_vector(bits)})"] = None
        result = fn.emit(f"call {name}({_vector(bits)} {self._lanes(self._body, bits)})")
        return result if bits == 64 else fn.emit(f"sext i{bits} {result} to i64")

    def _lanes(self, expr: k.Expr, bits: int) -> str:
        """The low bits of its value in each lane. A truth value has one."""
        fn, of = self._e.fn, _vector(bits)
        match expr:
            case _ if self._var not in expr.free:
                return self._spread(self._e.word(expr), 1 if expr.shape is k.BOOL else 64, bits)
            case k.Var():
                return fn.op("add", self._spread(self._first, 64, bits), _listed(bits, list(range(WIDTH))), of)
            case k.Input(query, positions, letter):
                codes = [self._letters(position) for position in positions]
                if query is Query.HAS:
                    codes.append(self._spread(fn.setting("letter " + letter), 64, self._letter_bits))
                return fn.compare("eq", codes[0], codes[1], _vector(self._letter_bits))
            case k.If(condition, then, otherwise):
                test, a, b = self._lanes(condition, 1), self._lanes(then, bits), self._lanes(otherwise, bits)
                return fn.emit(f"select {_vector(1)} {test}, {of} {a}, {of} {b}")
            case k.Prim(Op.NOT, (positive,)):
                return fn.op("xor", self._lanes(positive, 1), self._lanes(k.TRUE, 1), of)
            case k.Prim(op, operands) if op in _CONNECTIVES or op in _WRAPPING:
                name = _CONNECTIVES.get(op, op.value)
                return reduce(lambda a, b: fn.op(name, a, b, of), [self._lanes(each, bits) for each in operands])
            case k.Prim(Op.MOD, (dividend, k.Const(divisor))) if divisor.bit_count() == 1:
                return fn.op("and", self._lanes(dividend, bits), self._lanes(k.Const(divisor - 1), bits), of)
        assert isinstance(expr, k.Prim)
        return self._of_whole_operands(expr, bits)

    def _of_whole_operands(self, expr: k.Prim, bits: int) -> str:
        """An operation whose low bits depend on its operands' high ones."""
        fn, op, last = self._e.fn, expr.op, expr.operands[1]
        own = _bits_for(max(self._e.facts.range(operand).magnitude for operand in expr.operands))
        of, (a, b) = _vector(own), [self._lanes(operand, own) for operand in expr.operands]
        if op in _COMPARISONS:
            return fn.compare(_COMPARISONS[op], a, b, of)
        if op in (Op.LESSER, Op.GREATER):
            is_first = fn.compare("slt" if op is Op.LESSER else "sgt", a, b, of)
            result = fn.emit(f"select {_vector(1)} {is_first}, {of} {a}, {of} {b}")
        elif op is Op.DIV and isinstance(last, k.Const) and last.value.bit_count() == 1:
            result = fn.op("ashr", a, self._lanes(k.Const(last.value.bit_length() - 1), own), of)
        else:
            result = fn.op({Op.DIV: "udiv", Op.MOD: "urem"}[op], a, b, of)
        return (
            result if own == bits else fn.emit(f"{'sext' if own < bits else 'trunc'} {of} {result} to {_vector(bits)}")
        )

    def _letters(self, place: k.Expr) -> str:
        fn, bits, (stride, least) = self._e.fn, self._letter_bits, self._reads[place]
        span = max(1, abs(stride) * WIDTH)
        address = fn.offset(fn.fixed_field("letters", "ptr"), least, f"i{bits}")
        if not stride:
            return self._spread(fn.emit(f"load i{bits}, ptr {address}"), bits, bits)
        of = _vector(bits, span)
        loaded = fn.emit(f"load {of}, ptr {address}, align 1")
        order = _listed(32, [(span - 1) * (stride < 0) + stride * lane for lane in range(WIDTH)])
        return fn.emit(f"shufflevector {of} {loaded}, {of} poison, {_vector(32)} {order}")

    def _spread(self, word: str, has_bits: int, bits: int) -> str:
        fn, of = self._e.fn, _vector(bits)
        word = word if has_bits == bits else fn.emit(f"trunc i{has_bits} {word} to i{bits}")
        one = fn.emit(f"insertelement {of} poison, i{bits} {word}, i32 0")
        return fn.emit(f"shufflevector {of} {one}, {of} poison, {_vector(32)} zeroinitializer")
