"""From typed text to letters: characters or tokens, checked against the alphabet."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain

import numpy as np

from fomaj.errors import FomajError
from fomaj.workbench.blocks import Block, Codes, Written, code_type
from fomaj.workbench.display import listing, named, quoted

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
            return self.read_tokens(list(map(re.compile(self._token).findall, texts)), place)
        return self._checked(*_code_characters(_points("".join(texts))), _starts(texts), False, place)

    def read_lines(self, text: str, place: Place) -> Written:
        """The strings of a text in which each one ends in a line feed. No step here is taken once for each line."""
        text = _normal(text)
        if self.tokens:
            letters, codes = _code_tokens(re.findall(f"{self._token}|\n", text))
        else:
            letters, codes = _code_characters(_points(text))
        line_feed = letters.index("\n")
        ends = np.flatnonzero(is_end := codes == line_feed)
        codes = codes[~is_end]
        codes -= codes > line_feed
        starts = np.concatenate(([0], ends - np.arange(len(ends))))
        return self._checked(letters[:line_feed] + letters[line_feed + 1 :], codes, starts, self.tokens, place)

    def read_tokens(self, strings: Sequence[Sequence[str]], place: Place) -> Written:
        """Strings that are already split into letters."""
        for index, string in enumerate(strings):
            if not all(isinstance(letter, str) and letter for letter in string):
                raise FomajError(f"{place(index)}: every token must be a str, and not empty")
        letters, codes = _code_tokens(list(map(_normal, chain.from_iterable(strings))))
        return self._checked(letters, codes, _starts(strings), True, place)

    @cached_property
    def _token(self) -> str:
        """A pattern. Any kind of space parts two tokens, unless it is an odd one that the alphabet uses."""
        used = set(re.findall(r"[^\S \n]", "".join(self.alphabet or ())))
        return rf"[\S{re.escape(''.join(sorted(used)))}]+"

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.alphabet or ())

    def _checked(self, letters: tuple[str, ...], codes: Codes, starts: Codes, tokens: bool, place: Place) -> Written:
        foreign = np.array([self._is_foreign(letter) for letter in letters], bool)
        if not foreign.any():
            return Written.of(letters, tokens, codes, starts)
        at = int(foreign[codes].argmax())
        index = int(np.searchsorted(starts, at, "right")) - 1
        letter, position = letters[codes[at]], at - int(starts[index])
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


def _code_characters(points: Codes) -> tuple[tuple[str, ...], Codes]:
    """The letters that occur, and the place among them of each one in turn."""
    present = np.zeros(int(points.max(initial=0)) + 1, bool)
    present[points] = True
    letters = tuple(map(chr, np.flatnonzero(present)))
    return letters, (np.cumsum(present) - 1).astype(code_type(len(letters)))[points]


def _code_tokens(tokens: list[str]) -> tuple[tuple[str, ...], Codes]:
    places = {letter: code for code, letter in enumerate(dict.fromkeys(tokens))}
    return tuple(places), np.fromiter(map(places.__getitem__, tokens), code_type(len(places)), len(tokens))


def _starts(strings: Sequence[Sequence[str]]) -> Codes:
    return np.concatenate(([0], np.cumsum(np.fromiter(map(len, strings), np.int64, len(strings)))))


def _is_undecoded(letter: str) -> bool:
    """Python turns the bytes of an argument that are not UTF-8 into lone surrogates."""
    return any("\ud800" <= character <= "\udfff" for character in letter)


def _points(text: str) -> Codes:
    if text.isascii():
        return np.frombuffer(text.encode(), np.uint8)
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


def watching_letters(
    blocks: Iterable[Block], mentioned: Sequence[str], remark: Callable[[str], None]
) -> Iterator[Block]:
    """With no alphabet to refuse them, stray characters would change the verdicts in silence."""
    is_watching = True
    for block in blocks:
        if is_watching and not block.tokens:
            tokens = [letter for letter in mentioned if len(letter) > 1]
            strays = [letter for letter in block.letters if _is_easily_missed(letter) and letter not in mentioned]
            if tokens:
                remark(f"note: {quoted(tokens[0])} is no single character, so it occurs in no string without --tokens")
            elif strays:
                remark(
                    f"note: a string holds {named(strays[0])}, which counts as a letter; an alphabet would refuse it"
                )
            is_watching = not (tokens or strays)
        yield block


def _is_easily_missed(letter: str) -> bool:
    """Whether it tends to get into a file by accident: a space, a quotation mark, or something invisible."""
    return letter[0] in _QUOTES or letter.isspace() or not letter.isprintable()
