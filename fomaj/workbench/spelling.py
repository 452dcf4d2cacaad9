"""From typed text to letters: characters or tokens, checked against the alphabet."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fomaj.errors import FomajError
from fomaj.workbench.blocks import Codes, Written, code_type
from fomaj.workbench.display import quoted

_LETTERS_LISTED = 12


@dataclass(frozen=True)
class Spelling:
    alphabet: tuple[str, ...] | None
    tokens: bool

    @staticmethod
    def of(alphabet: Sequence[str] | None, tokens: bool = False) -> "Spelling":
        if alphabet is None:
            return Spelling(None, tokens)
        return Spelling(tuple(alphabet), tokens or any(len(letter) != 1 for letter in alphabet))

    def read(self, texts: Sequence[str], place: Callable[[int], str]) -> Written:
        """The strings that the texts spell. `place` names a text, by its index, in an error."""
        if not all(map(str.isascii, texts)):
            texts = [unicodedata.normalize("NFC", text) for text in texts]
        if self.tokens:
            return self.encode(list(map(self._token.findall, texts)), place)
        points = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<u4")
        return self.characters(points, _starts(texts), place)

    def characters(self, points: Codes, starts: Codes, place: Callable[[int], str]) -> Written:
        """The strings whose characters have the code points `points[starts[i]:starts[i + 1]]`."""
        present = np.zeros(int(points.max(initial=0)) + 1, bool)
        present[points] = True
        found = tuple(map(chr, np.flatnonzero(present)))
        codes = (np.cumsum(present) - 1).astype(code_type(len(found)))[points]
        return self._checked(Written.of(found, False, codes, starts), place)

    def encode(self, strings: Sequence[Sequence[str]], place: Callable[[int], str]) -> Written:
        """Strings that are already split into letters."""
        flat = [letter for string in strings for letter in string]
        places = {letter: code for code, letter in enumerate(dict.fromkeys(flat))}
        codes = np.fromiter(map(places.__getitem__, flat), code_type(len(places)), len(flat))
        return self._checked(Written.of(tuple(places), True, codes, _starts(strings)), place)

    @cached_property
    def _token(self) -> re.Pattern[str]:
        """Any kind of space parts two tokens, unless it is an odd one that the alphabet uses."""
        used = set(re.findall(r"[^\S ]", "".join(self.alphabet or ())))
        return re.compile(rf"[\S{re.escape(''.join(sorted(used)))}]+")

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.alphabet or ())

    def _checked(self, block: Written, place: Callable[[int], str]) -> Written:
        foreign = np.array([self._is_foreign(letter) for letter in block.letters], bool)
        if not foreign.any():
            return block
        at = int(foreign[block.codes].argmax())
        index = int(np.searchsorted(block.starts, at, "right")) - 1
        letter, position = block.letters[block.codes[at]], at - int(block.starts[index])
        if _is_undecoded(letter):
            raise FomajError(f"{place(index)}: position {position} is not UTF-8 text")
        message = f"{place(index)}: the letter {_named(letter)} at position {position} is not in the alphabet"
        raise FomajError(f"{message}\nhint: {self._hint(letter)}")

    def _is_foreign(self, letter: str) -> bool:
        return _is_undecoded(letter) if self.alphabet is None else letter not in self._known

    def _hint(self, letter: str) -> str:
        alphabet = self.alphabet or ()
        listed = ", ".join(map(quoted, alphabet[:_LETTERS_LISTED])) + ", ..." * (len(alphabet) > _LETTERS_LISTED)
        if self.tokens and len(letter) > 1 and self._known.issuperset(letter):
            return f"tokens have spaces between them; the alphabet is {listed}"
        if not self.tokens and letter.isspace():
            return f"a space is a letter like any other, except with --tokens; the alphabet is {listed}"
        return f"the alphabet is {listed}"


def _starts(strings: Sequence[Sequence[str]]) -> Codes:
    return np.concatenate(([0], np.cumsum(np.fromiter(map(len, strings), np.int64, len(strings)))))


def _is_undecoded(letter: str) -> bool:
    """Python turns the bytes of an argument that are not UTF-8 into lone surrogates."""
    return any("\ud800" <= character <= "\udfff" for character in letter)


def _named(letter: str) -> str:
    """With its Unicode name, if it may look like another."""
    name = unicodedata.name(letter, "") if len(letter) == 1 and not letter.isascii() else ""
    return f"{quoted(letter)} ({name.lower()})" if name else quoted(letter)
