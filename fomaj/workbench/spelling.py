"""Many texts at once into a block of letters, by the rules of their alphabet, with little Python work for each."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

import numpy as np

from fomaj._codes import ascii_letters, numbered, pieces
from fomaj._wording import either
from fomaj.errors import FomajError, warn
from fomaj.logic.alphabets import QUOTES, Alphabet, String
from fomaj.logic.labels import ROWS_JUDGED, table_in, table_in_rows
from fomaj.logic.quoting import named, quoted
from fomaj.workbench.blocks import AsciiText, Block, Codes, Listed, Written

Place = Callable[[int], str]  # names a string, by its index, in an error


def spell_texts(alphabet: Alphabet, texts: Sequence[str], place: Place) -> Listed:
    if alphabet.tokens or not all(map(str.isascii, texts)):
        return spell_letters(alphabet, list(map(alphabet.split, texts)), alphabet.tokens, place)
    return _checked(alphabet, _of_text("".join(texts), _starts(texts)), place)


def spell_lines(alphabet: Alphabet, text: str, place: Place) -> Listed:
    """The strings of a text in which each one ends in a line feed. As a rule, no step is taken once for each line."""
    if not unicodedata.is_normalized("NFC", text):
        return spell_texts(alphabet, text.split("\n")[:-1], place)
    if not alphabet.tokens:
        ends = np.concatenate([at + np.flatnonzero(points == ord("\n")) for at, points in pieces(text)])
        joined = text[:-1] if len(ends) == 1 else text.replace("\n", "")  # which looks through it all again
        return _checked(alphabet, _of_text(joined, _starts_without(ends)), place)
    met, codes = numbered(re.findall(f"{alphabet.token_pattern.pattern}|\n", text))
    starts = _starts_without(np.flatnonzero(is_end := codes == met["\n"]))
    codes = codes[~is_end]
    codes -= codes > met["\n"]
    return _checked(alphabet, Written.of(tuple(one for one in met if one != "\n"), True, codes, starts), place)


def _starts_without(line_feeds: Codes) -> Codes:
    return np.concatenate(([0], line_feeds - np.arange(len(line_feeds))))


def _of_text(text: str, starts: Codes) -> Listed:
    if text.isascii():
        return AsciiText.of(ascii_letters(text), False, text, starts)
    met, codes = numbered(text)
    return Written.of(tuple(met), False, codes, starts)


def spell_tokens(alphabet: Alphabet, strings: Sequence[Sequence[str]], place: Place) -> Listed:
    """Strings that the caller has split."""
    for index, string in enumerate(strings):
        if not all(isinstance(letter, str) and letter for letter in string):
            raise FomajError(f"{place(index)}: every token must be a str, and not empty")
    return spell_letters(alphabet, [list(map(alphabet.normal, string)) for string in strings], True, place)


def spell_letters(alphabet: Alphabet, strings: Sequence[Sequence[str]], tokens: bool, place: Place) -> Listed:
    """Strings whose letters are in their normal form."""
    if not tokens and all(isinstance(string, str) for string in strings):
        return _checked(alphabet, _of_text("".join(map(str, strings)), _starts(strings)), place)
    met, codes = numbered(list(chain.from_iterable(strings)))
    return _checked(alphabet, Written.of(tuple(met), tokens, codes, _starts(strings)), place)


def _checked(alphabet: Alphabet, block: Listed, place: Place) -> Listed:
    if alphabet.letters is None:
        foreign = np.array([_is_undecoded(letter) for letter in block.letters], bool)
    else:
        foreign = np.array([not alphabet.allows([letter]) for letter in block.letters], bool)
    if not foreign.any():
        return block
    codes = block.written().codes
    at = int(foreign[codes].argmax())
    index = int(np.searchsorted(block.starts, at, "right")) - 1
    letter, position = block.letters[codes[at]], at - int(block.starts[index])
    if _is_undecoded(letter):
        raise FomajError(f"{place(index)}: position {position} is not UTF-8 text")
    raise FomajError(f"{place(index)}: {alphabet.refusal(letter, position)}")


def _starts(strings: Sequence[Sequence[str]]) -> Codes:
    return np.concatenate(([0], np.cumsum(np.fromiter(map(len, strings), np.int64, len(strings)))))


def _is_undecoded(letter: str) -> bool:
    """Python turns the bytes of an argument that are not UTF-8 into lone surrogates."""
    return any("\ud800" <= character <= "\udfff" for character in letter)


class TableWatch:
    """Warns, once, if the first strings of a source look like the rows of a table with labels."""

    def __init__(self, subject: str, alphabet: Alphabet) -> None:
        self.subject, self.alphabet = subject, alphabet
        self.is_watching = True
        self._texts: list[str] = []

    @contextmanager
    def reading(self, strings: Sequence[String]) -> Iterator[None]:
        """Around the reading of some strings. If they are refused, the table is a hint in that error."""
        table = self._table(strings[:ROWS_JUDGED]) if self.is_watching else None
        try:
            yield
        except FomajError as error:
            if table is None:
                raise
            raise FomajError(f"{error}\nhint: {self.subject} {table}") from None
        if table is not None:
            self.is_watching = False
            warn(f"{self.subject} {table}")

    def _table(self, strings: Sequence[String]) -> str | None:
        texts = [string for string in strings if isinstance(string, str)]
        if not texts:
            rows = [list(map(str, string)) for string in strings]
            return table_in_rows(rows) if self.alphabet.letters is None else None
        self._texts += texts  # a pipe may bring one line at a time
        self.is_watching = len(self._texts) < ROWS_JUDGED
        return table_in(self._texts, self.alphabet.letters, self.alphabet.tokens)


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
                unless = either(command="without --tokens", python="but a list of tokens")
                remark(f"note: {quoted(tokens[0])} is no single character, so it occurs in no string {unless}")
            elif strays:
                remark(
                    f"note: a string holds {named(strays[0])}, which counts as a letter; an alphabet would refuse it"
                )
            is_watching = not (tokens or strays)
        yield block


def _is_easily_missed(letter: str) -> bool:
    """Whether it tends to get into a file by accident: a space, a quotation mark, or something invisible."""
    return letter[0] in QUOTES or letter.isspace() or not letter.isprintable()
