"""LLVM's vectors, with a lane for each value of a block, and what they compute across their lanes."""

from __future__ import annotations

from typing import NamedTuple

from fomaj.engine.native.ir import LlvmFunction

WIDTH = 32
_DISTANCES = (1, 2, 4, 8, 16)


def bits_for(magnitude: float) -> int:
    return next((bits for bits in (8, 16, 32) if magnitude < 1 << bits - 1), 64)


def listed(bits: int, values: list[int]) -> str:
    return f"<{', '.join(f'i{bits} {value}' for value in values)}>"


class Vector(NamedTuple):
    """The low bits of a value in each lane. A truth value has one."""

    fn: LlvmFunction
    bits: int
    name: str

    @property
    def type(self) -> str:
        return f"<{WIDTH} x i{self.bits}>"

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def _made(self, instruction: str, bits: int = 0) -> Vector:
        return Vector(self.fn, bits or self.bits, self.fn.emit(instruction))

    def like(self, constant: int) -> Vector:
        return splat(self.fn, self.bits, constant)

    def op(self, name: str, other: Vector) -> Vector:
        if name not in ("smin", "smax"):
            return self._made(f"{name} {self}, {other.name}")
        function = f"{self.type} @llvm.{name}.v{WIDTH}i{self.bits}"
        self.fn.module.declarations[f"declare {function}({self.type}, {self.type})"] = None
        return self._made(f"call {function}({self}, {other})")

    def compare(self, how: str, other: Vector) -> Vector:
        return self._made(f"icmp {how} {self}, {other.name}", 1)

    def select(self, then: Vector, otherwise: Vector) -> Vector:
        return self._made(f"select {self}, {then}, {otherwise}", then.bits)

    def resized(self, bits: int, signed: bool = True) -> Vector:
        how = "trunc" if bits < self.bits else "sext" if signed else "zext"
        return self if bits == self.bits else self._made(f"{how} {self} to <{WIDTH} x i{bits}>", bits)

    def word(self, lane: int) -> str:
        return self._widened(self.fn.emit(f"extractelement {self}, i32 {lane}"))

    def _widened(self, scalar: str) -> str:
        return scalar if self.bits in (1, 64) else self.fn.emit(f"sext i{self.bits} {scalar} to i64")

    def mask(self) -> str:
        """Of truth values: a word with a bit for each lane."""
        return self.fn.emit(f"zext i{WIDTH} {self.fn.emit(f'bitcast {self} to i{WIDTH}')} to i64")

    def reduced(self, name: str) -> str:
        function = f"i{self.bits} @llvm.vector.reduce.{name}.v{WIDTH}i{self.bits}"
        self.fn.module.declarations[f"declare {function}({self.type})"] = None
        return self._widened(self.fn.emit(f"call {function}({self})"))

    def moved(self, distance: int, backward: bool, blank: Vector) -> Vector:
        """Each lane gets the value of the one so far behind it, if there is one."""
        sources = [lane + (distance if backward else -distance) for lane in range(WIDTH)]
        order = [source if 0 <= source < WIDTH else WIDTH + lane for lane, source in enumerate(sources)]
        return self._made(f"shufflevector {self}, {blank}, <{WIDTH} x i32> {listed(32, order)}")

    def accumulated(self, name: str, neutral: int, backward: bool) -> Vector:
        """Each lane combined with all those behind it, in five doubling steps."""
        result = self
        for distance in _DISTANCES:
            result = result.op(name, result.moved(distance, backward, self.like(neutral)))
        return result

    def held(self, condition: Vector, otherwise: Vector, backward: bool) -> Vector:
        """Each lane gets the value of the nearest one in which the condition holds, itself or behind it."""
        result, is_found = self, condition.resized(self.bits)
        for distance in _DISTANCES:
            zero = self.like(0)
            result = is_found.compare("slt", zero).select(result, result.moved(distance, backward, zero))
            is_found = is_found.op("or", is_found.moved(distance, backward, zero))
        return is_found.compare("slt", self.like(0)).select(result, otherwise)


def splat(fn: LlvmFunction, bits: int, constant: int) -> Vector:
    half = 1 << bits - 1
    return Vector(fn, bits, f"splat (i{bits} {constant % 2 if bits == 1 else (constant + half) % (2 * half) - half})")


def spread(fn: LlvmFunction, scalar: str, has_bits: int, bits: int) -> Vector:
    if has_bits != bits:
        scalar = fn.emit(f"{'trunc' if bits < has_bits else 'zext'} i{has_bits} {scalar} to i{bits}")
    of = f"<{WIDTH} x i{bits}>"
    one = fn.emit(f"insertelement {of} poison, i{bits} {scalar}, i32 0")
    return Vector(fn, bits, fn.emit(f"shufflevector {of} {one}, {of} poison, <{WIDTH} x i32> zeroinitializer"))


def counted(fn: LlvmFunction, bits: int, first: int, step: int) -> Vector:
    return Vector(fn, bits, listed(bits, [first + step * lane for lane in range(WIDTH)]))


def loaded(fn: LlvmFunction, address: str, bits: int, stride: int) -> Vector:
    """Every so many entries, from `span(stride)` entries that begin at the address."""
    of = f"<{span(stride)} x i{bits}>"
    entries = fn.emit(f"load {of}, ptr {address}, align 1")
    order = listed(32, [(span(stride) - 1) * (stride < 0) + stride * lane for lane in range(WIDTH)])
    return Vector(fn, bits, fn.emit(f"shufflevector {of} {entries}, {of} poison, <{WIDTH} x i32> {order}"))


def span(stride: int) -> int:
    return abs(stride) * WIDTH
