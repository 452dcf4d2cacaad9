"""What the primitives mean. Each is total, and every evaluator agrees with this table."""

import operator
from collections.abc import Callable

from fomaj.errors import LimitError
from fomaj.logic.kernel import BOOL, INT, Op, RecordShape, Shape, Value

# Miller and Rabin's test with these bases is exact below 3 * 10^23 (Sorenson and Webster, 2017).
WITNESSES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37)


def is_prime(m: int) -> bool:
    if m >= 1 << 64:
        raise LimitError("the modulus of powmod does not fit in 64 bits")
    if m < 2 or any(m % a == 0 for a in WITNESSES):
        return m in WITNESSES
    twos = ((m - 1) & (1 - m)).bit_length() - 1
    odd = (m - 1) >> twos
    return all(pow(a, odd, m) == 1 or any(pow(a, odd << r, m) == m - 1 for r in range(twos)) for a in WITNESSES)


MEANING: dict[Op, Callable[..., int]] = {
    Op.ADD: operator.add,
    Op.SUB: operator.sub,
    Op.MUL: operator.mul,
    Op.DIV: lambda x, y: x // y if y else 0,
    Op.MOD: lambda x, y: x % y if y else x,
    Op.SHIFT: lambda x, k: x >> max(0, min(k, x.bit_length())),
    Op.POW2: lambda k, cap: 1 << max(0, min(k, max(cap, 1).bit_length() - 1)),
    Op.BITLEN: int.bit_length,
    Op.POWMOD: lambda a, e, m: pow(a, e, m) if e >= 0 and is_prime(m) else 0,
    Op.LESSER: min,
    Op.GREATER: max,
    Op.LT: operator.lt,
    Op.LE: operator.le,
    Op.EQ: operator.eq,
    Op.BIT: lambda x, j: x >= 0 and 0 <= j < x.bit_length() and x >> j & 1 == 1,
    Op.NOT: operator.not_,
    Op.XOR: operator.ne,
    Op.AND: lambda *operands: all(operands),
    Op.OR: lambda *operands: any(operands),
}


def blank(shape: Shape) -> Value:
    """What a table holds outside its range."""
    if isinstance(shape, RecordShape):
        return tuple(map(blank, shape.fields))
    return 0 if shape is INT else False if shape is BOOL else ()
