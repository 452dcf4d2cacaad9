"""A file of strings, one on each line, read as it arrives.

The empty string is a line with `""`, or a blank line. Editors leave blank lines at the end of a file, so those count
for nothing.
"""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial

from fomaj._files import MAX_TEXT_BYTES, decode_stream
from fomaj.errors import FomajError, LimitError
from fomaj.workbench.blocks import Written
from fomaj.workbench.display import counted
from fomaj.workbench.spelling import Spelling

EMPTY = '""'
_BYTES_AT_ONCE = 1 << 20
_EMPTY_LINE = re.compile(f"^{EMPTY}$", re.MULTILINE)


def spells_empty(alphabet: tuple[str, ...] | None) -> bool:
    """Whether a line with `""` is the empty string, as it is unless the alphabet gives it another meaning."""
    return {'"', EMPTY}.isdisjoint(alphabet or ())


def read_lines(path: str, spelling: Spelling, remark: Callable[[str], None]) -> Iterator[Written]:
    name = "standard input" if path == "-" else path
    done = blanks = 0  # a blank line waits until a string follows it
    for text in _whole_lines(decode_stream(_chunks(path, name), name), name):
        filled = len(text.rstrip(None if spelling.tokens else "\n"))
        end = text.index("\n", filled) + 1 if filled else 0
        if end:
            lines = "\n" * blanks + text[:end]
            if EMPTY in lines and spells_empty(spelling.alphabet):
                lines = _EMPTY_LINE.sub("", lines)
            block = spelling.read_lines(lines, partial(_place, name, done))
            yield block
            done, blanks = done + block.count, 0
        blanks += text.count("\n", end)
    if not done:
        raise FomajError(f"{name} holds no strings\nhint: a line with {EMPTY} is the empty string")
    if blanks:
        remark(f"note: {name} ends in {counted(blanks, 'blank line')}, left out; there the empty string is {EMPTY}")


def _place(name: str, before: int, index: int) -> str:
    return f"{name}:{before + index + 1}"


def _chunks(path: str, name: str) -> Iterator[bytes]:
    if path == "-" and sys.stdin is None:
        return
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            # `read1` hands over what a pipe has, without waiting for more.
            yield from iter(partial(file.read1, _BYTES_AT_ONCE), b"")  # type: ignore[union-attr]
    except OSError as error:
        raise FomajError(f"cannot read {name}: {error.strerror}") from None


def _whole_lines(pieces: Iterator[str], name: str) -> Iterator[str]:
    """The same text, in pieces that end in a line feed."""
    waiting: list[str] = []
    length = 0
    for piece in pieces:
        lines, newline, rest = piece.rpartition("\n")
        if newline:
            yield "".join([*waiting, lines, newline])
            waiting, length = [], 0
        waiting.append(rest)
        if (length := length + len(rest)) > MAX_TEXT_BYTES:
            raise LimitError(f"{name} has a line longer than the limit of {MAX_TEXT_BYTES:,} characters")
    if length:
        yield "".join([*waiting, "\n"])
