"""Many strings at once, held so that the engine decides them with no Python work for each."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from fomaj._codes import code_type
from fomaj.logic.quoting import text_of

if TYPE_CHECKING:
    from fomaj._checker import Checker

String: TypeAlias = str | tuple[str, ...]
Verdicts: TypeAlias = NDArray[np.bool_]
Codes: TypeAlias = NDArray[np.integer]

LETTERS_AT_ONCE = 1 << 18
_DRAWS_AT_ONCE = 1 << 20
_BANDS_IN_AN_OCTAVE = 16


@dataclass(frozen=True)
class Block(ABC):
    """`count` strings over `letters`, none longer than `length`. With `tokens`, a string is a tuple."""

    letters: tuple[str, ...]
    tokens: bool
    length: int
    count: int

    @abstractmethod
    def part(self, start: int, count: int) -> Block: ...

    @abstractmethod
    def written(self, chosen: Codes | None = None) -> Written:
        """The strings with every letter written out: all, or those at the places `chosen`."""

    def verdicts(self, checker: Checker, engine: str = "native", jobs: int | None = None) -> Verdicts:
        written = self.written()
        return checker.verdicts(self.letters, written.codes, written.starts, engine, jobs)

    def strings(self, chosen: Codes | None = None) -> list[String]:
        written = self.written(chosen)
        whole: String
        if self.tokens:
            whole = tuple(map(self.letters.__getitem__, written.codes.tolist()))
        else:
            points = np.array([ord(letter) for letter in self.letters], "<u4")
            whole = points[written.codes].tobytes().decode("utf-32-le", "surrogatepass")
        return [whole[start:end] for start, end in pairwise(written.starts.tolist())]

    def string(self, place: int) -> String:
        return self.part(place, 1).strings()[0]

    def lengths(self) -> list[tuple[int, int]]:
        """Each length, with the number of strings that have it. Lengths that are close may count as their mean."""
        return [(self.length, self.count)]

    def fitting(self, letters: int) -> int:
        """How many of its strings have about so many letters together; at least one."""
        return letters // (self.length + 1) + 1

    def texts(self) -> Iterator[str]:
        """Every string as it is typed."""
        return map(text_of, self.each()) if self.tokens else cast(Iterator[str], self.each())

    def each(self) -> Iterator[String]:
        """Every string, with few of them in memory at a time."""
        step = self.fitting(LETTERS_AT_ONCE)
        for start in range(0, self.count, step):
            yield from self.part(start, min(step, self.count - start)).strings()

    def selected(self, wanted: Verdicts) -> Iterator[list[String]]:
        """The strings at which `wanted` is true, some at a time. The others cost nothing."""
        places, step = np.flatnonzero(wanted), self.fitting(LETTERS_AT_ONCE)
        for start in range(0, len(places), step):
            some = places[start : start + step]
            first, last = int(some[0]), int(some[-1])
            yield self.part(first, last + 1 - first).strings(some - first)

    def _of_rows(self, rows: Codes) -> Written:
        starts = np.arange(len(rows) + 1, dtype=np.int64) * self.length
        return Written(self.letters, self.tokens, self.length, len(rows), starts, rows.reshape(-1))


@dataclass(frozen=True, eq=False)
class Listed(Block):
    """Strings of any lengths, end to end. String `i` reaches from `starts[i]` to `starts[i + 1]`."""

    starts: Codes

    def lengths(self) -> list[tuple[int, int]]:
        lengths = np.diff(self.starts)
        bands = (np.log2(lengths + 1) * _BANDS_IN_AN_OCTAVE).astype(np.intp)
        pairs = zip(np.bincount(bands, lengths).tolist(), np.bincount(bands).tolist(), strict=True)
        return [(round(total / count), count) for total, count in pairs if count]

    def fitting(self, letters: int) -> int:
        return letters // (int(self.starts[-1]) // max(self.count, 1) + 1) + 1


@dataclass(frozen=True, eq=False)
class AsciiText(Listed):
    """The commonest kind of list, which compiled code reads as Python holds it."""

    text: str

    @staticmethod
    def of(letters: tuple[str, ...], tokens: bool, text: str, starts: Codes) -> AsciiText:
        return AsciiText(letters, tokens, int(np.diff(starts).max(initial=0)), len(starts) - 1, starts, text)

    def part(self, start: int, count: int) -> AsciiText:
        starts = self.starts[start : start + count + 1]
        return AsciiText.of(self.letters, self.tokens, self.text[starts[0] : starts[-1]], starts - starts[0])

    def written(self, chosen: Codes | None = None) -> Written:
        places = bytes.maketrans("".join(self.letters).encode(), bytes(range(len(self.letters))))
        codes = np.frombuffer(self.text.encode().translate(places), np.uint8)
        return Written.of(self.letters, self.tokens, codes, self.starts).written(chosen)

    def verdicts(self, checker: Checker, engine: str = "native", jobs: int | None = None) -> Verdicts:
        found = checker.ascii_verdicts(self.letters, self.text, self.starts, engine, jobs)
        return super().verdicts(checker, engine, jobs) if found is None else found

    def strings(self, chosen: Codes | None = None) -> list[String]:
        if chosen is not None or self.tokens:
            return super().strings(chosen)
        return [self.text[start:end] for start, end in pairwise(self.starts.tolist())]


@dataclass(frozen=True, eq=False)
class Written(Listed):
    """Each letter is given by its place in `letters`."""

    codes: Codes

    @staticmethod
    def of(letters: tuple[str, ...], tokens: bool, codes: Codes, starts: Codes) -> Written:
        return Written(letters, tokens, int(np.diff(starts).max(initial=0)), len(starts) - 1, starts, codes)

    def part(self, start: int, count: int) -> Written:
        starts = self.starts[start : start + count + 1]
        return Written.of(self.letters, self.tokens, self.codes[starts[0] : starts[-1]], starts - starts[0])

    def written(self, chosen: Codes | None = None) -> Written:
        if chosen is None:
            return self
        lengths, kept = np.diff(self.starts), np.zeros(self.count, bool)
        kept[chosen] = True
        starts = np.concatenate(([0], np.cumsum(lengths[kept])))
        return Written.of(self.letters, self.tokens, self.codes[np.repeat(kept, lengths)], starts)


@dataclass(frozen=True)
class Consecutive(Block):
    """Strings of one length in the order of the alphabet, from the one numbered `first`."""

    first: int = 0

    def part(self, start: int, count: int) -> Consecutive:
        return replace(self, first=self.first + start, count=count)

    def verdicts(self, checker: Checker, engine: str = "native", jobs: int | None = None) -> Verdicts:
        return checker.sweep(self.letters, self.length, self.first, self.count, engine, jobs)

    def written(self, chosen: Codes | None = None) -> Written:
        numbers = self.first + (np.arange(self.count) if chosen is None else chosen)
        rows = np.zeros((len(numbers), self.length), code_type(len(self.letters)))
        for position in reversed(range(self.length)):
            if not numbers.any():
                break
            numbers, rows[:, position] = np.divmod(numbers, len(self.letters))
        return self._of_rows(rows)


@dataclass(frozen=True)
class Drawn(Block):
    """Random strings of one length, from the one numbered `first` of those that the seed gives."""

    seed: int
    first: int = 0

    def part(self, start: int, count: int) -> Drawn:
        return replace(self, first=self.first + start, count=count)

    def written(self, chosen: Codes | None = None) -> Written:
        # One raw draw for each letter. NumPy keeps that stream the same in every version, and can jump ahead in it.
        generator = np.random.PCG64(self.seed)
        generator.advance(self.first * self.length)
        codes = np.empty(self.count * self.length, code_type(len(self.letters)))
        for start in range(0, len(codes), _DRAWS_AT_ONCE):
            window = codes[start : start + _DRAWS_AT_ONCE]
            window[:] = generator.random_raw(len(window)) % np.uint64(len(self.letters))
        rows = codes.reshape(self.count, self.length)
        return self._of_rows(rows if chosen is None else rows[chosen])
