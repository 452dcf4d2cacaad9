"""What a caller hands to a formula: strings, and the arguments of definitions."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from numbers import Integral

import numpy as np

from fomaj.engine import letters as native
from fomaj.engine.letters import Coded, Coding
from fomaj.errors import FomajError
from fomaj.logic import kernel as k
from fomaj.logic.printer import quote

String = str | Sequence[str]


class Reader:
    """Splits a string into the letters of one formula, and refuses those outside its alphabet."""

    def __init__(self, alphabet: tuple[str, ...] | None, mentioned: tuple[str, ...]) -> None:
        self._alphabet, self._known = alphabet, frozenset(alphabet or ())
        self._token = next((letter for letter in (alphabet or mentioned) if len(letter) > 1), None)
        self._ascii = "".join(letter for letter in alphabet or () if len(letter) == 1 and letter.isascii())
        self.coding = lru_cache(maxsize=16)(self._coding)

    def letters(self, string: String) -> Sequence[str]:
        if not isinstance(string, str):
            return self._tokens(string)
        if self._token is not None:
            if self._alphabet is None and string:
                hint = "pass a list of tokens, or use --tokens"
                raise FomajError(
                    f"the formula has the token {quote(self._token)}, but the string is read as letters; {hint}"
                )
            return self._tokens(string.split())
        if string.isascii():
            rest = string[native.familiar_prefix(string, self._ascii) :]
            if self._alphabet is None or self._known.issuperset(rest):
                return string
        elif self._alphabet is None or not self._known.issuperset(string):
            string = unicodedata.normalize("NFC", string)
        self.require_known(string)
        return string

    def _tokens(self, given: object) -> Sequence[str]:
        if isinstance(given, bytes | set | frozenset | dict) or not isinstance(given, Iterable):
            raise FomajError(f"a string is a str or a sequence of str, not {type(given).__name__}")
        tokens = list(given)
        for at, token in enumerate(tokens):
            if not isinstance(token, str):
                raise FomajError(f"the token at position {at} is {type(token).__name__}, not str")
        if self._alphabet is None or not self._known.issuperset(tokens):
            tokens = [self.normal(token) for token in tokens]
            self.require_known(tokens)
        return tokens

    def normal(self, letter: str) -> str:
        return letter if letter in self._known else unicodedata.normalize("NFC", letter)

    def require_known(self, letters: Sequence[str], has_positions: bool = True) -> None:
        if self._alphabet is None or self._known.issuperset(letters):
            return
        at, stranger = next((at, letter) for at, letter in enumerate(letters) if letter not in self._known)
        listed = ", ".join(map(quote, self._alphabet[:12])) + ", …" * (len(self._alphabet) > 12)
        place = f" at position {at}" * has_positions
        raise FomajError(f"the letter {quote(stranger)}{place} is not in the alphabet: {listed}")

    def coded(self, letters: Sequence[str]) -> Coded:
        if isinstance(letters, str) and letters.isascii():
            return Coded.of_ascii(self.coding(native.ASCII), letters)
        coding = self.coding(self._alphabet or tuple(sorted(set(letters))))
        return Coded.of_codes(coding, np.fromiter(map(coding.codes.__getitem__, letters), coding.dtype, len(letters)))

    def _coding(self, letters: tuple[str, ...]) -> Coding:
        return Coding(letters, self._alphabet)


def argument(given: object, shape: k.Shape, subject: str) -> k.Value:
    """The value as the evaluators hold it."""
    is_truth = isinstance(given, bool | np.bool_)
    if shape is k.BOOL and is_truth:
        return bool(given)
    if shape is k.INT and isinstance(given, Integral) and not is_truth:
        return int(given)
    if isinstance(given, list | tuple | range) or (isinstance(given, np.ndarray) and given.ndim):
        if isinstance(shape, k.TableShape):
            return tuple([argument(entry, shape.entry, f"an entry of {subject}") for entry in given])
        if isinstance(shape, k.RecordShape) and len(given) == len(shape.fields):
            named = zip(given, shape.fields, shape.names, strict=True)
            return tuple([argument(part, field, f"the field {name} of {subject}") for part, field, name in named])
    wanted = "an int" if shape is k.INT else "a bool" if shape is k.BOOL else f"a {shape}, as a tuple or a list"
    raise FomajError(f"{subject} must be {wanted}, not {given!r:.60}")
