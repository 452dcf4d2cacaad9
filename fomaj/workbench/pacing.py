"""Cutting a stream of blocks into parts that each take a moment, here or on a cluster."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from fomaj.errors import FomajError
from fomaj.logic.quoting import quoted
from fomaj.workbench.blocks import Block, Consecutive

Result = TypeVar("Result")
Task: TypeAlias = Callable[[Block, int | None], Result]  # takes a block and the number of threads

_MOST_STRINGS = 1 << 22
_MOST_LETTERS = 1 << 24
_GROWTH = 8


@dataclass
class Pace:
    """Cuts blocks into parts that take about `seconds` each.

    A string may take nanoseconds or minutes. So the parts start small, for the first answers to come at once, and grow
    while they are quick, until Python's share of the time vanishes.
    """

    seconds: float
    least: int = 1
    size: int = 1

    def parts(self, blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            # The engine makes the strings of a run itself, and the others take memory.
            most = _MOST_STRINGS if isinstance(block, Consecutive) else min(_MOST_STRINGS, block.fitting(_MOST_LETTERS))
            start = 0
            while start < block.count:
                count = min(max(min(self.size, most), self.least), block.count - start)
                yield block.part(start, count)
                start += count

    def record(self, count: int, seconds: float) -> None:
        fitting = int(count * self.seconds / max(seconds, 1e-9))
        # A small part is mostly overhead, so a quick one is no reason to slow down.
        self.size = fitting if seconds > self.seconds else max(self.size, min(fitting, _GROWTH * count))


def narrowed(part: Block, error: FomajError) -> tuple[Block, Block]:
    """The halves of a part that failed, to try in turn. So the strings before the one at fault get their results."""
    if part.count == 1:
        raise type(error)(f"{error}\nnote: the string is {quoted(part.string(0))}") from None
    half = part.count // 2
    return part.part(0, half), part.part(half, part.count - half)
