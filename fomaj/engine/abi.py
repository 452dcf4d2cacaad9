"""What Python and the native code agree on.

A value is a row of 64-bit words: one for a scalar, a pointer and a length for a table, and the fields' words for a
record. A definition is `status f(context, result, words of the arguments)`, and a status other than 0 means that
the run is over.
"""

import ctypes
from dataclasses import dataclass
from enum import IntEnum, auto
from functools import cache
from typing import NamedTuple

from fomaj.logic import kernel as k

LEAST_WORD, GREATEST_WORD = -(1 << 63), (1 << 63) - 1
MAX_LENGTH = 2_000_000_000  # of a string or a table: a position fits 32 bits, and a product of two fits a word
STOPPED = 1 << 62  # a clock at this time tells every loop to give up
ALONE = 1 << 62  # so many threads that no loop is worth sharing among them


class Context(ctypes.Structure):
    """The state of one thread. llvm/common.ll repeats the order of the fields."""

    _fields_ = tuple(
        (name, ctypes.c_int64)
        for name in (
            "top",  # of the arena
            "limit",
            "clock",  # in milliseconds; only Python writes it
            "threads",  # how many threads would share a long loop
            "current",  # the number of the definition at work
            "length",
            "letters",
            "ranks",
            "settings",
            "string_store",
            "shared_store",
            "worker",
            "fuel",  # how many instructions of drafts may run before Python is told
        )
    )


FEW_LETTERS = 8


class Lettering(NamedTuple):
    """What compiled code may assume about the letters. It reads the code of the rank `r` from the setting `code r`."""

    is_wide: bool = False  # a code takes four bytes, not one
    ranks: int = 255  # all are below this, which is exact for an alphabet of few letters
    is_consecutive: bool = True  # of many letters: a code is its rank plus `code 0`

    @property
    def is_few(self) -> bool:
        return self.ranks <= FEW_LETTERS


@dataclass(frozen=True)
class Narrow(k.TableShape):
    """A table of scalars that take less than a word each. It is only ever indexed."""

    bits: int
    signed: bool


class StoreHeader(ctypes.Structure):
    """A hash table of remembered values, and the heap that holds them."""

    _fields_ = tuple((name, ctypes.c_int64) for name in ("buckets", "base", "top", "limit", "lock", "newest", "count"))


BUCKETS = 1 << 20


class Request(IntEnum):
    """Why native code calls Python."""

    LINK = auto()  # compile the callee at this link
    OUT_OF_RANGE = auto()
    OVERFLOW = auto()
    OUT_OF_MEMORY = auto()
    LONG_TABLE = auto()  # longer than the limit, or than any that the profile has seen
    OUT_OF_FUEL = auto()  # in a draft; a call of it may be under way, since so many milliseconds
    START_OVER = auto()  # whether a call of a draft failed only so that optimised code can take its place


class Task(IntEnum):
    """How the results of a loop's parts combine."""

    SUM = auto()
    FIRST = auto()
    LAST = auto()
    LEAST = auto()
    GREATEST = auto()
    FILL = auto()


class Manifest(NamedTuple):
    """What a compiled definition needs: a word for each link, after its own number and its longest table."""

    links: list[tuple[str, str]]
    subjects: list[tuple[str, bool]]  # of its range checks, and whether each is about a length
    size: int = 0  # in instructions


FIXED_LINKS = 2


@cache
def word_types(shape: k.Shape) -> tuple[str, ...]:
    if isinstance(shape, k.RecordShape):
        return tuple(word for field in shape.fields for word in word_types(field))
    return ("i64",) if shape is k.INT else ("i1",) if shape is k.BOOL else ("ptr", "i64")


def field_words(record: k.RecordShape, place: int) -> slice:
    first = sum(len(word_types(field)) for field in record.fields[:place])
    return slice(first, first + len(word_types(record.fields[place])))


def layout(shape: k.Shape) -> list[int]:
    """For the runtime's deep copy: the width, the number of tables, and for each its offset and its entries' layout."""
    tables = _tables(shape, 0)
    words = [len(word_types(shape)), len(tables)] + [0] * (2 * len(tables))
    for at, (offset, entry) in enumerate(tables):
        words[2 + 2 * at : 4 + 2 * at] = offset, len(words)
        words += layout(entry)
    return words


def _tables(shape: k.Shape, offset: int) -> list[tuple[int, k.Shape]]:
    if isinstance(shape, k.RecordShape):
        starts = [offset + field_words(shape, place).start for place in range(len(shape.fields))]
        return [table for field, start in zip(shape.fields, starts, strict=True) for table in _tables(field, start)]
    return [(offset, shape.entry)] if isinstance(shape, k.TableShape) else []
