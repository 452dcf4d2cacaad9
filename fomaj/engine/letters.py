"""Strings as native code reads them: a code of one or four bytes for each letter."""

import ctypes
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fomaj._codes import places_of
from fomaj.engine import platforms, runtime
from fomaj.engine.abi import FEW_LETTERS, MAX_LENGTH, Lettering

_text_address = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.py_object)(("PyUnicode_AsUTF8", ctypes.pythonapi))
_LONG = 1 << 12


class Coding:
    """The codes of some letters, which count from 0 in their order. Any other letter gets a code that no string has."""

    def __init__(self, codes: Mapping[str, int], alphabet: Sequence[str] | None) -> None:
        self.codes, is_wide = codes, len(codes) > 255
        self.dtype = np.uint32 if is_wide else np.uint8
        if not alphabet:  # then a rank only tells letters apart, and there may be millions
            self.ranks = np.arange(len(codes), dtype=np.int64)
            self.settings = {f"code {rank}": rank for rank in range(FEW_LETTERS)}
            self.lettering = Lettering(is_wide, MAX_LENGTH if is_wide else 255)
            return
        ranks = places_of(alphabet)
        self.ranks = np.array([ranks.get(letter, -1) for letter in codes], np.int64)
        by_rank = [self.code(letter) for letter in ranks]
        self.settings = {f"code {rank}": code for rank, code in enumerate(by_rank[:FEW_LETTERS])}
        if len(alphabet) <= FEW_LETTERS:
            self.lettering = Lettering(is_wide, len(alphabet))
        else:
            is_consecutive = all(code == by_rank[0] + rank for rank, code in enumerate(by_rank))
            self.lettering = Lettering(is_wide, 255 if len(ranks) <= 255 else MAX_LENGTH, is_consecutive)

    def code(self, letter: str) -> int:
        return self.codes.get(letter, len(self.codes))


ASCII = tuple(map(chr, range(128)))


class Coded(NamedTuple):
    coding: Coding
    address: int
    length: int
    owner: object  # of the memory

    @staticmethod
    def of_ascii(coding: Coding, text: str) -> "Coded":
        """Python keeps such a string as one byte for each letter, so nothing is copied."""
        return Coded(coding, _text_address(text), len(text), text)

    @staticmethod
    def of_codes(coding: Coding, codes: NDArray[np.integer] | Sequence[int]) -> "Coded":
        owned = np.ascontiguousarray(codes, coding.dtype)
        return Coded(coding, owned.ctypes.data, len(owned), owned)


def familiar_prefix(text: str, allowed: str) -> int:
    """A length up to which an ASCII text has only these letters. What is left is short, or soon has another one."""
    if len(text) < _LONG or not allowed or not platforms.HAS_NATIVE_CODE:
        return 0
    ranges = _ranges(allowed)
    return runtime.call("familiar", _text_address(text), len(text), _text_address(ranges), len(ranges) // 2)


@lru_cache(maxsize=256)
def _ranges(letters: str) -> str:
    """For each run of consecutive letters, its first, and how many follow that."""
    points = set(map(ord, letters))
    firsts, lasts = (sorted(point for point in points if point + step not in points) for step in (-1, 1))
    return "".join(chr(first) + chr(last - first) for first, last in zip(firsts, lasts, strict=True))
