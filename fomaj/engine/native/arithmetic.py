"""The primitives as machine instructions. Whatever the ranges do not exclude is tested: nothing wraps."""

from fomaj.engine.abi import LEAST_WORD
from fomaj.engine.native.ir import LlvmFunction
from fomaj.engine.plan import BitOp
from fomaj.engine.ranges import WORDS, Range
from fomaj.logic.kernel import Op

COMPARISONS = {Op.LT: "slt", Op.LE: "sle", Op.EQ: "eq"}


def checked(fn: LlvmFunction, name: str, a: str | int, b: str | int, may_overflow: bool = True) -> str:
    """`name` is add, sub or mul."""
    if not may_overflow:
        return fn.op(f"{name} nsw", a, b)
    pair = fn.emit(f"call {{i64, i1}} @llvm.s{name}.with.overflow.i64(i64 {a}, i64 {b})")
    fn.abort_if(fn.emit(f"extractvalue {{i64, i1}} {pair}, 1"), "overflow")
    return fn.emit(f"extractvalue {{i64, i1}} {pair}, 0")


def primitive(fn: LlvmFunction, op: Op, words: list[str], known: list[Range], may_overflow: bool) -> str:
    a, b = words[0], words[-1]
    match op:
        case Op.ADD | Op.SUB | Op.MUL:
            return checked(fn, op.value, a, b, may_overflow)
        case Op.DIV | Op.MOD:
            if may_overflow:
                fn.abort_if(fn.all(fn.compare("eq", a, LEAST_WORD), fn.compare("eq", b, -1)), "overflow")
            return _divide(fn, op is Op.DIV, a, b, known[0], known[1])
        case Op.SHIFT:
            return fn.op("ashr", a, _clamped(fn, b, known[1], 63))
        case Op.POW2:
            most = fn.op("sub", 63, fn.intrinsic("ctlz", fn.intrinsic("smax", b, 1), flag=True))
            if known[0].high < 63 and known[1].low >= 1 << int(max(known[0].high, 0)):
                return fn.op("shl nsw", 1, _clamped(fn, a, known[0], 62))
            return fn.op("shl nsw", 1, fn.intrinsic("smax", 0, fn.intrinsic("smin", a, most)))
        case Op.BITLEN:
            magnitude = a if known[0].low >= 0 else fn.intrinsic("abs", a, flag=True)
            return fn.op("sub nsw", 64, fn.intrinsic("ctlz", magnitude, flag=True))
        case Op.POWMOD:
            return fn.emit(f"call i64 @powmod(i64 {a}, i64 {words[1]}, i64 {b})")
        case Op.LESSER | Op.GREATER:
            return fn.intrinsic("smin" if op is Op.LESSER else "smax", a, b)
        case Op.BIT:
            is_set = fn.compare("ne", fn.op("and", fn.op("lshr", a, _clamped(fn, b, known[1], 63)), 1), 0)
            signs = [fn.compare("sge", word, 0) for word, each in zip(words, known, strict=True) if each.low < 0]
            return fn.all(is_set, *signs)
        case Op.NOT:
            return fn.negation(a)
        case Op.XOR:
            return fn.op("xor", a, b, "i1")
    return fn.compare(COMPARISONS[op], a, b)


def narrow_comparison(fn: LlvmFunction, op: Op, a: str, b: str) -> str:
    """Of two values that fit 32 bits, so that a vector holds twice as many."""
    return fn.compare(COMPARISONS[op], fn.emit(f"trunc i64 {a} to i32"), fn.emit(f"trunc i64 {b} to i32"), "i32")


def narrow_product(fn: LlvmFunction, a: str, b: str) -> str:
    """Of two values that fit 32 bits. Vectors multiply those in one instruction, and whole words in eight."""
    wide_a, wide_b = (fn.emit(f"sext i32 {fn.emit(f'trunc i64 {word} to i32')} to i64") for word in (a, b))
    return fn.op("mul nsw", wide_a, wide_b)


def by_power_of_two(fn: LlvmFunction, op: Op, a: str, power: str) -> str:
    """A quotient or a remainder, without the machine's slow division."""
    if op is Op.DIV:
        return fn.op("ashr", a, fn.intrinsic("cttz", power, flag=True))
    return fn.op("and", a, fn.op("sub", power, 1))


def _clamped(fn: LlvmFunction, word: str, known: Range, most: int) -> str:
    word = word if known.low >= 0 else fn.intrinsic("smax", word, 0)
    return word if known.high <= most else fn.intrinsic("smin", word, most)


def _divide(fn: LlvmFunction, wants_quotient: bool, a: str, b: str, dividend: Range, divisor: Range) -> str:
    if divisor.low == divisor.high > 0 and int(divisor.low).bit_count() == 1:
        power = int(divisor.low)
        return fn.op("ashr", a, power.bit_length() - 1) if wants_quotient else fn.op("and", a, power - 1)
    # The machine traps on 0, and on the least word divided by -1.
    is_zero = fn.compare("eq", b, 0) if divisor.low <= 0 else "false"
    safe = fn.select(is_zero, 1, b) if divisor.low <= 0 else b
    if dividend.low >= 0 and divisor.low >= 0 and max(dividend.high, divisor.high) < 1 << 32:
        halves = [fn.emit(f"trunc i64 {word} to i32") for word in (a, safe)]
        result = fn.emit(f"zext i32 {fn.op('udiv' if wants_quotient else 'urem', halves[0], halves[1], 'i32')} to i64")
    elif dividend.low >= 0 and divisor.low >= 0:
        result = fn.op("udiv" if wants_quotient else "urem", a, safe)
    elif wants_quotient and divisor.low >= 0:
        sign = fn.op("ashr", a, 63)  # the floor of a negative quotient is the complement of ~a // b
        result = fn.op("xor", fn.op("udiv", fn.op("xor", a, sign), safe), sign)
    else:
        if not wants_quotient and divisor.low < 0:
            safe = fn.select(fn.compare("eq", safe, -1), 1, safe)
        rest = fn.op("srem", a, safe)
        is_past = fn.all(fn.compare("ne", rest, 0), fn.compare("slt", fn.op("xor", rest, safe), 0))
        if wants_quotient:
            result = fn.op("sub", fn.op("sdiv", a, safe), fn.select(is_past, 1, 0))
        else:
            result = fn.op("add", rest, fn.select(is_past, safe, 0))
    return fn.select(is_zero, 0 if wants_quotient else a, result) if divisor.low <= 0 else result


def bitwise(fn: LlvmFunction, op: BitOp, words: list[str]) -> str:
    if op is BitOp.BELOW:
        some = fn.op("xor", fn.op("shl", -1, _clamped(fn, words[0], WORDS, 63)), -1)
        return fn.select(fn.compare("sge", words[0], 64), -1, some)
    if op is BitOp.ONES:
        return fn.intrinsic("ctpop", words[0])
    return fn.intrinsic("cttz", words[0], flag=True) if op is BitOp.LOWEST else fn.op(op.value, *words)
