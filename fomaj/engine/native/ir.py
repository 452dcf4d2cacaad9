"""Writing LLVM's text: a module for one definition, and its functions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from fomaj.engine import abi
from fomaj.logic import kernel as k

Words = list[str]  # the operands that make up a value

NO_UNROLLING = '!"llvm.loop.unroll.disable"'
_FRAME_WORDS = "FRAME_WORDS"  # stands for a number that is known only at the end
_FIELDS = {name: at for at, (name, *_) in enumerate(abi.Context._fields_)}
_PRELUDE = """
declare i32 @ask(ptr, ptr, i64, i64, i64, i64, i64) cold nounwind
declare i32 @share(ptr, ptr, ptr, i64, i64, i64, i64, i64, ptr, ptr) cold nounwind
declare i1 @compact(ptr, ptr, i64, ptr, i64) cold nounwind
declare ptr @recall(ptr, ptr, i64) nounwind
declare i1 @remember(ptr, ptr, ptr, i64, ptr, ptr, i64, i1) nounwind
declare i64 @powmod(i64, i64, i64) nounwind willreturn memory(none)
declare {i64, i1} @llvm.sadd.with.overflow.i64(i64, i64)
declare {i64, i1} @llvm.ssub.with.overflow.i64(i64, i64)
declare {i64, i1} @llvm.smul.with.overflow.i64(i64, i64)
declare i64 @llvm.smin.i64(i64, i64)
declare i64 @llvm.umin.i64(i64, i64)
declare i64 @llvm.smax.i64(i64, i64)
declare i64 @llvm.abs.i64(i64, i1)
declare i64 @llvm.ctlz.i64(i64, i1)
declare i64 @llvm.cttz.i64(i64, i1)
declare i64 @llvm.ctpop.i64(i64)
declare i64 @llvm.fshr.i64(i64, i64, i64)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
attributes #0 = { nounwind noinline "prefer-vector-width"="512" }
!0 = !{!"branch_weights", i32 1, i32 4000}
!1 = !{}
"""


class LlvmModule:
    def __init__(self, is_draft: bool = False) -> None:
        self.is_draft = is_draft
        self.manifest = abi.Manifest([], [])
        self.functions: list[LlvmFunction] = []
        self.declarations: dict[str, None] = {}  # beyond those of the prelude, in order
        self._frame_words = 1
        self._layouts: dict[k.Shape, str] = {}
        self._hints: list[str] = []

    def link(self, kind: str, key: str) -> int:
        if (kind, key) not in self.manifest.links:
            self.manifest.links.append((kind, key))
        return abi.FIXED_LINKS + self.manifest.links.index((kind, key))

    def reserve(self, words: int) -> int:
        """Room in the frame, which the definition's functions share, and which a helping thread gets a copy of."""
        self._frame_words += words
        return self._frame_words - words

    def size(self, first: int = 0) -> int:
        """The instructions of its functions, from that one on."""
        return sum(function.size for function in self.functions[first:])

    def layout(self, shape: k.Shape) -> str:
        return self._layouts.setdefault(shape, f"@layout{len(self._layouts)}")

    def loop_hint(self, hints: Sequence[str]) -> str:
        number = len(self._hints) + 2
        self._hints.append(f"!{number} = distinct !{{!{number}, {', '.join(f'!{{{hint}}}' for hint in hints)}}}")
        return f", !llvm.loop !{number}"

    def text(self) -> str:
        lines = [_PRELUDE, f"@links = global [{abi.FIXED_LINKS + len(self.manifest.links)} x i64] zeroinitializer"]
        for shape, name in self._layouts.items():
            words = abi.layout(shape)
            lines.append(f"{name} = private constant [{len(words)} x i64] [{', '.join(f'i64 {w}' for w in words)}]")
        lines += self.declarations
        lines += [function.text() for function in self.functions]
        return "\n".join(lines + self._hints).replace(_FRAME_WORDS, str(self._frame_words))


class Cell(NamedTuple):
    """A variable of the generated code."""

    fn: LlvmFunction
    type: str
    address: str

    def get(self) -> str:
        return self.fn.emit(f"load {self.type}, ptr {self.address}")

    def set(self, value: str | int) -> None:
        self.fn.do(f"store {self.type} {value}, ptr {self.address}")


class LlvmFunction:
    """`scope` holds what is known at the point being written. Branches and loops restore it when they end."""

    frame_words = _FRAME_WORDS

    def __init__(self, module: LlvmModule, parameters: str, is_entry: bool = False) -> None:
        self.module, self.name = module, "@entry" if is_entry else f"@part{len(module.functions)}"
        self.scope: dict[k.Var, Any] = {}
        self.on_return: list[Callable[[], None]] = []
        self.cursors: dict[k.Var, list[Cell]] = {}
        linkage, frame = ("", "") if is_entry else ("internal ", "ptr noalias %frame, ")
        listed = f"ptr noalias %context, {frame}{parameters}".rstrip(", ")
        self._head = [f"define {linkage}i32 {self.name}({listed}) #0 {{", "head:"]
        self._head += [f"%frame = alloca [{_FRAME_WORDS} x i64]"] * is_entry
        self._lines: list[str] = []
        self._fixed: dict[str, str] = {}
        self._count = 0
        self.start("body")
        module.functions.append(self)

    @property
    def size(self) -> int:
        return len(self._lines)

    def text(self) -> str:
        def failure(request: abi.Request) -> str:
            return (
                f"call i32 @ask(ptr %context, ptr @links, i64 {request}, i64 0, i64 0, i64 0, i64 0)\nbr label %failed"
            )

        ends = ["overflow:", failure(abi.Request.OVERFLOW), "full:", failure(abi.Request.OUT_OF_MEMORY)]
        return "\n".join([*self._head, "br label %body", *self._lines, *ends, "failed:", "ret i32 1", "}"])

    def label(self) -> str:
        self._count += 1
        return f"v{self._count}"

    def do(self, instruction: str) -> None:
        self._lines.append(instruction)

    def emit(self, instruction: str) -> str:
        self._lines.append(f"{(name := '%' + self.label())} = {instruction}")
        return name

    def fixed(self, instruction: str) -> str:
        """An instruction whose result stays the same throughout the call. It runs once, at the start."""
        if instruction not in self._fixed:
            self._fixed[instruction] = name = "%" + self.label()
            self._head.append(f"{name} = {instruction}")
        return self._fixed[instruction]

    @contextmanager
    def at_start(self) -> Iterator[None]:
        """For straight-line code."""
        lines, self._lines = self._lines, self._head
        yield
        self._lines = lines

    def array(self, length: int, of: str = "i64") -> str:
        self._head.append(f"{(name := '%' + self.label())} = alloca {of}, i32 {length}")
        return name

    def cell(self, initial: str | int | None = None, of: str = "i64") -> Cell:
        cell = Cell(self, of, self.array(1, of))
        if initial is not None:
            cell.set(initial)
        return cell

    def field(self, name: str, of: str = "i64") -> Cell:
        return Cell(self, of, self.fixed(f"getelementptr inbounds i64, ptr %context, i64 {_FIELDS[name]}"))

    def fixed_field(self, name: str, of: str = "i64") -> str:
        return self.fixed(f"load {of}, ptr {self.field(name).address}")

    def link_address(self, index: int) -> str:
        return self.fixed(f"getelementptr inbounds i64, ptr @links, i64 {index}")

    def linked(self, kind: str, key: str, of: str = "i64") -> str:
        return self.fixed(f"load {of}, ptr {self.link_address(self.module.link(kind, key))}")

    def setting(self, key: str, of: str = "i64") -> str:
        place = (
            f"getelementptr inbounds i64, ptr {self.fixed_field('settings', 'ptr')}, i64 {self.linked('setting', key)}"
        )
        return self.fixed(f"load {of}, ptr {self.fixed(place)}")

    def in_frame(self, offset: int) -> str:
        return self.fixed(f"getelementptr inbounds i64, ptr %frame, i64 {offset}")

    def clock(self) -> str:
        return self.emit(f"load volatile i64, ptr {self.field('clock').address}")

    def poll(self) -> None:
        self.abort_if(self.compare("sge", self.clock(), abi.STOPPED))

    # Arithmetic that cannot fail

    def op(self, name: str, a: str | int, b: str | int, of: str = "i64") -> str:
        return self.emit(f"{name} {of} {a}, {b}")

    def compare(self, how: str, a: str | int, b: str | int, of: str = "i64") -> str:
        return self.emit(f"icmp {how} {of} {a}, {b}")

    def select(self, condition: str, a: str | int, b: str | int, of: str = "i64") -> str:
        return self.emit(f"select i1 {condition}, {of} {a}, {of} {b}")

    def choose(self, condition: str, a: str | int, b: str | int, of: str = "i64") -> str:
        """A select that LLVM must not turn into a branch."""
        return self.emit(f"select i1 {condition}, {of} {a}, {of} {b}, !unpredictable !1")

    def intrinsic(self, name: str, *operands: str | int, flag: bool = False) -> str:
        listed = ", ".join([f"i64 {operand}" for operand in operands] + ["i1 false"] * flag)
        return self.emit(f"call i64 @llvm.{name}.i64({listed})")

    def all(self, *conditions: str) -> str:
        result = "true"
        for condition in conditions:
            result = condition if result == "true" else self.op("and", result, condition, "i1")
        return result

    def negation(self, condition: str) -> str:
        return self.op("xor", condition, "true", "i1")

    # Memory

    def offset(self, pointer: str, index: str | int, of: str = "i64") -> str:
        return self.emit(f"getelementptr inbounds {of}, ptr {pointer}, i64 {index}")

    def load(self, pointer: str, types: Sequence[str]) -> Words:
        words = []
        for at, of in enumerate(types):
            word = self.emit(
                f"load {'ptr' if of == 'ptr' else 'i64'}, ptr {self.offset(pointer, at) if at else pointer}"
            )
            words.append(self.compare("ne", word, 0) if of == "i1" else word)
        return words

    def store(self, pointer: str, types: Sequence[str], words: Sequence[str]) -> None:
        for at, (of, word) in enumerate(zip(types, words, strict=True)):
            stored = f"i64 {self.emit(f'zext i1 {word} to i64')}" if of == "i1" else f"{of} {word}"
            self.do(f"store {stored}, ptr {self.offset(pointer, at) if at else pointer}")

    # Control

    def start(self, label: str) -> None:
        self.block = label
        self.do(f"{label}:")

    def jump(self, label: str) -> None:
        self.do(f"br label %{label}")

    def leave_if(self, condition: str, label: str, rare: bool = False) -> None:
        self.do(f"br i1 {condition}, label %{label}, label %{(onward := self.label())}{', !prof !0' * rare}")
        self.start(onward)

    def abort_if(self, condition: str, label: str = "failed") -> None:
        self.leave_if(condition, label, rare=True)

    def call(self, callee: str, arguments: str) -> None:
        self.abort_if(self.compare("ne", self.emit(f"call i32 {callee}(ptr %context, {arguments})"), 0, "i32"))

    def ask(self, request: abi.Request, *details: str | int) -> None:
        self.call("@ask", ", ".join(["ptr @links"] + [f"i64 {word}" for word in (request, *details, 0, 0, 0, 0)[:5]]))

    def burn(self, instructions: int, is_under_way: bool = True) -> None:
        """Counts the work of a draft."""
        fuel = self.field("fuel")
        fuel.set(left := self.op("sub", fuel.get(), instructions))
        with self.when(self.compare("slt", left, 0), rare=True):
            self.ask(abi.Request.OUT_OF_FUEL, int(is_under_way), self.op("sub", self.clock(), self.began.get()))

    @property
    def began(self) -> Cell:
        """The clock at the start of the call, which a draft keeps in the first word of the frame."""
        return Cell(self, "i64", "%frame")

    def finish(self) -> None:
        for action in self.on_return:
            action()
        self.do("ret i32 0")

    @contextmanager
    def scoped(self) -> Iterator[None]:
        outer, self.scope = self.scope, dict(self.scope)
        yield
        self.scope = outer

    @contextmanager
    def when(self, condition: str, rare: bool = False) -> Iterator[None]:
        inside, after = self.label(), self.label()
        self.do(f"br i1 {condition}, label %{inside}, label %{after}{', !prof !0' * rare}")
        self.start(inside)
        with self.scoped():
            yield
        self.jump(after)
        self.start(after)

    def either(
        self, condition: str, types: Sequence[str], then: Callable[[], Words], otherwise: Callable[[], Words]
    ) -> Words:
        if condition == "true":
            return then()
        labels, after, ends = (self.label(), self.label()), self.label(), []
        self.do(f"br i1 {condition}, label %{labels[0]}, label %{labels[1]}")
        for label, branch in zip(labels, (then, otherwise), strict=True):
            self.start(label)
            with self.scoped():
                ends.append((branch(), self.block))
            self.jump(after)
        self.start(after)
        return [self.phi(of, [(words[at], block) for words, block in ends]) for at, of in enumerate(types)]

    def phi(self, of: str, sources: Sequence[tuple[str, str]]) -> str:
        return self.emit(f"phi {of} {', '.join(f'[{word}, %{block}]' for word, block in sources)}")

    @contextmanager
    def until_left(self) -> Iterator[str]:
        """A loop that ends only by a jump to the label that it gives."""
        with self.counting(0, abi.GREATEST_WORD, hints=[NO_UNROLLING]) as (_, after):
            yield after

    @contextmanager
    def counting(
        self, start: str | int, end: str | int, backward: bool = False, hints: Sequence[str] = ()
    ) -> Iterator[tuple[str, str]]:
        """A loop over `start..end`. It gives the counter, and the label after the loop."""
        test, latch, after, stepped, before = self.label(), self.label(), self.label(), self.label(), self.block
        self.jump(test)
        self.start(test)
        edge = self.phi("i64", [(str(end if backward else start), before), (f"%{stepped}", latch)])
        self.leave_if(self.compare("sle", edge, start) if backward else self.compare("sge", edge, end), after)
        self.do(f"%{stepped} = add nsw i64 {edge}, {-1 if backward else 1}")
        size, functions = self.size, len(self.module.functions)
        with self.scoped():
            yield f"%{stepped}" if backward else edge, after
        if self.module.is_draft:
            self.burn(self.size - size + self.module.size(functions) + 1)
        self.jump(latch)
        self.start(latch)
        self.do(f"br label %{test}{self.module.loop_hint(hints) if hints else ''}")
        self.start(after)
