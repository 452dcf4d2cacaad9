"""Finding the letters of a long string, and numbering them, with no step of Python's for each."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray

_LONG = 1 << 12  # a text that is worth the calls of NumPy
_PIECE = 1 << 17  # characters, which stay in the processor's cache while they are worked on


def places_of(letters: Sequence[str]) -> dict[str, int]:
    return dict(zip(letters, count()))


def code_type(letters: int) -> np.dtype[np.unsignedinteger]:
    return np.dtype(np.uint8 if letters <= 1 << 8 else np.uint16 if letters <= 1 << 16 else np.uint32)


def numbered(string: Sequence[str]) -> tuple[Mapping[str, int], NDArray[np.unsignedinteger]]:
    """A code for each letter that occurs, counting from 0 in their order, and the string in those codes."""
    if not isinstance(string, str) or len(string) < _LONG:
        met: defaultdict[str, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(met.__getitem__, string), np.uint32, len(string))
        met.default_factory = None
        return met, codes.astype(code_type(len(met)), copy=False)
    present = np.zeros(0x110000, bool)
    for _, points in pieces(string):
        present[points] = True
    occurring = np.flatnonzero(present)
    table = np.zeros(occurring[-1] + 1, code_type(len(occurring)))
    table[occurring] = np.arange(len(occurring))
    coded = np.empty(len(string), code_type(len(occurring)))
    for at, points in pieces(string):
        table.take(points, out=coded[at : at + _PIECE], mode="clip")
    return places_of(list(map(chr, occurring))), coded


def pieces(text: str) -> Iterator[tuple[int, NDArray[np.unsignedinteger]]]:
    """The code points of a text, some at a time, with the position of the first."""
    encoding, width = ("ascii", "u1") if text.isascii() else ("utf-32-le", "<u4")
    for at in range(0, len(text), _PIECE):
        yield at, np.frombuffer(text[at : at + _PIECE].encode(encoding, "surrogatepass"), width)


def ascii_letters(text: str) -> tuple[str, ...]:
    """Those that occur in an ASCII text, in their order."""
    met = set(text[:64].encode())
    for _, points in pieces(text):
        # Most alphabets are one run of characters, and the least and greatest are found ten times as fast.
        if not met.issuperset(range(points.min(), points.max() + 1)):
            rest = points.tobytes()
            while rest := rest.translate(None, bytes(met)):
                met.update(rest[:_LONG])
    return tuple(map(chr, sorted(met)))
