"""LLVM's vectors, with a lane for each value of a block, and what they compute across their lanes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from fomaj.engine.native.ir import LlvmFunction

WIDTH = 32
_PART = 128  # bits of a register within which lanes change places cheaply


def bits_for(magnitude: float) -> int:
    return next((bits for bits in (8, 16, 32) if magnitude < 1 << bits - 1), 64)


def listed(bits: int, values: list[int]) -> str:
    return f"<{', '.join(f'i{bits} {value}' for value in values)}>"


def _doublings(bits: int, backward: bool) -> Iterator[list[int | None]]:
    """For each step of a prefix computation, the lane that each lane combines with.

    Within a part, that is the one at a doubling distance. After that, the second of two neighbouring groups of parts
    takes the last lane of the first, as in Sklansky's adder.
    """
    part = _PART // bits
    for distance in (1, 2, 4, 8, 16):
        if distance < part:
            sources = [lane - distance if lane % part >= distance else None for lane in range(WIDTH)]
        else:
            sources = [lane - lane % distance - 1 if lane & distance else None for lane in range(WIDTH)]
        yield [None if each is None else WIDTH - 1 - each for each in reversed(sources)] if backward else sources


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
        if name not in ("smin", "smax", "umax"):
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

    def spilled(self) -> Callable[[str], str]:
        """Puts it in memory, and gives what reads the word in a lane."""
        fn, bits = self.fn, max(self.bits, 8)
        fn.do(f"store {self.resized(bits)}, ptr {(array := fn.array(WIDTH, f'i{bits}'))}, align 1")

        def read(lane: str) -> str:
            entry = fn.emit(f"load i{bits}, ptr {fn.offset(array, lane, f'i{bits}')}")
            return fn.compare("ne", entry, 0, "i8") if self.bits == 1 else self._widened(entry)

        return read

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

    def from_lanes(self, sources: list[int | None], blank: Vector) -> Vector:
        order = [WIDTH + lane if source is None else source for lane, source in enumerate(sources)]
        return self._made(f"shufflevector {self}, {blank}, <{WIDTH} x i32> {listed(32, order)}")

    def accumulated(self, name: str, neutral: int, backward: bool) -> Vector:
        """Each lane combined with all those behind it, in five doubling steps."""
        result = self
        for sources in _doublings(self.bits, backward):
            result = result.op(name, result.from_lanes(sources, self.like(neutral)))
        return result

    def held(self, condition: Vector, otherwise: Vector, backward: bool) -> Vector:
        """Each lane gets the value of the nearest one in which the condition holds, itself or behind it."""
        result, is_found = self, condition.resized(self.bits)
        for sources in _doublings(self.bits, backward):
            zero = self.like(0)
            result = is_found.compare("slt", zero).select(result, result.from_lanes(sources, zero))
            is_found = is_found.op("or", is_found.from_lanes(sources, zero))
        return is_found.compare("slt", self.like(0)).select(result, otherwise)


def _signed(constant: int, bits: int) -> int:
    half = 1 << bits - 1
    return (constant + half) % (2 * half) - half


def splat(fn: LlvmFunction, bits: int, constant: int) -> Vector:
    return Vector(fn, bits, f"splat (i{bits} {_signed(constant, bits)})")


def spread(fn: LlvmFunction, scalar: str, has_bits: int, bits: int) -> Vector:
    if has_bits != bits:
        scalar = fn.emit(f"{'trunc' if bits < has_bits else 'zext'} i{has_bits} {scalar} to i{bits}")
    of = f"<{WIDTH} x i{bits}>"
    one = fn.emit(f"insertelement {of} poison, i{bits} {scalar}, i32 0")
    return Vector(fn, bits, fn.emit(f"shufflevector {of} {one}, {of} poison, <{WIDTH} x i32> zeroinitializer"))


def counted(fn: LlvmFunction, bits: int, first: int, step: int) -> Vector:
    return Vector(fn, bits, listed(bits, [_signed(first + step * lane, bits) for lane in range(WIDTH)]))


def loaded(fn: LlvmFunction, address: str, bits: int, stride: int) -> Vector:
    """Every so many entries, from `span(stride)` entries that begin at the address."""
    of = f"<{span(stride)} x i{bits}>"
    entries = fn.emit(f"load {of}, ptr {address}, align 1")
    order = listed(32, [(span(stride) - 1) * (stride < 0) + stride * lane for lane in range(WIDTH)])
    return Vector(fn, bits, fn.emit(f"shufflevector {of} {entries}, {of} poison, <{WIDTH} x i32> {order}"))


def span(stride: int) -> int:
    return abs(stride) * WIDTH
