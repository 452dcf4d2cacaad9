"""From typed text to letters: characters or tokens, checked against the alphabet."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain

import numpy as np

from fomaj.errors import FomajError
from fomaj.workbench.blocks import Codes, Written, code_type
from fomaj.workbench.display import listing, named

Place = Callable[[int], str]

_QUOTES = "\"'“”„‘’«»"
_normal = partial(unicodedata.normalize, "NFC")


@dataclass(frozen=True)
class Spelling:
    alphabet: tuple[str, ...] | None
    tokens: bool

    @staticmethod
    def of(alphabet: Sequence[str] | None, tokens: bool = False) -> "Spelling":
        if alphabet is None:
            return Spelling(None, tokens)
        return Spelling(tuple(alphabet), tokens or any(len(letter) != 1 for letter in alphabet))

    def read(self, texts: Sequence[str], place: Place) -> Written:
        """The strings that the texts spell. `place` names a text, by its index, in an error."""
        texts = list(map(_normal, texts))
        if self.tokens:
            return self._of_tokens(list(map(self._token.findall, texts)), place)
        return self._of_characters(_points("".join(texts)), _starts(texts), place)

    def read_lines(self, text: str, place: Place) -> Written:
        """The strings of a text in which each one ends in a line feed."""
        if self.tokens:
            return self.read(text.split("\n")[:-1], place)
        points = _points(_normal(text))
        is_end = points == ord("\n")
        ends = np.flatnonzero(is_end)
        return self._of_characters(points[~is_end], np.concatenate(([0], ends - np.arange(len(ends)))), place)

    def read_tokens(self, strings: Sequence[Sequence[str]], place: Place) -> Written:
        """Strings that are already split into letters."""
        for index, string in enumerate(strings):
            if not all(isinstance(letter, str) and letter for letter in string):
                raise FomajError(f"{place(index)}: every token must be a str, and not empty")
        return self._of_tokens([list(map(_normal, string)) for string in strings], place)

    def _of_characters(self, points: Codes, starts: Codes, place: Place) -> Written:
        present = np.zeros(int(points.max(initial=0)) + 1, bool)
        present[points] = True
        found = tuple(map(chr, np.flatnonzero(present)))
        codes = (np.cumsum(present) - 1).astype(code_type(len(found)))[points]
        return self._checked(Written.of(found, False, codes, starts), place)

    def _of_tokens(self, strings: Sequence[Sequence[str]], place: Place) -> Written:
        flat = list(chain.from_iterable(strings))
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

    def _checked(self, block: Written, place: Place) -> Written:
        foreign = np.array([self._is_foreign(letter) for letter in block.letters], bool)
        if not foreign.any():
            return block
        at = int(foreign[block.codes].argmax())
        index = int(np.searchsorted(block.starts, at, "right")) - 1
        letter, position = block.letters[block.codes[at]], at - int(block.starts[index])
        if _is_undecoded(letter):
            raise FomajError(f"{place(index)}: position {position} is not UTF-8 text")
        message = f"{place(index)}: the letter {named(letter)} at position {position} is not in the alphabet"
        raise FomajError(f"{message}\nhint: {self._hint(letter)}")

    def _is_foreign(self, letter: str) -> bool:
        return _is_undecoded(letter) if self.alphabet is None else letter not in self._known

    def _hint(self, letter: str) -> str:
        listed = listing(self.alphabet or ())
        if letter[0] in _QUOTES:
            return f'a string is written without quotes, except that "" is the empty one; the alphabet is {listed}'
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


def _points(text: str) -> Codes:
    if text.isascii():
        return np.frombuffer(text.encode(), np.uint8)
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


def is_easily_missed(letter: str) -> bool:
    """Whether it tends to get into a file by accident: a space, a quotation mark, or something invisible."""
    return letter[0] in _QUOTES or letter.isspace() or not letter.isprintable()
