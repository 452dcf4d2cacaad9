"""A file of strings, one on each line: how it is written, and how it is read as it arrives.

The empty string is a line with `""`, or a blank line. Editors leave blank lines at the end of a file, so those count
for nothing. A string that no plain line can spell is written as a JSON list of its letters. Such a list is taken for
one only where the alphabet would refuse the line, so it never takes a plain line's meaning.
"""

import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from functools import partial

from fomaj._files import MAX_TEXT_BYTES, decode_stream, read_text
from fomaj.errors import FomajError, LimitError
from fomaj.logic.alphabets import Alphabet, composed
from fomaj.logic.labels import ROWS_JUDGED
from fomaj.logic.quoting import text_of, visible
from fomaj.workbench.blocks import Listed, String
from fomaj.workbench.display import counted
from fomaj.workbench.spelling import Place, TableWatch, spell_letters, spell_lines

EMPTY = '""'
_BYTES_AT_ONCE = 1 << 20
_LETTERS_JUDGED = 1 << 22  # in search of a table
_EMPTY_LINE = re.compile(f"^{EMPTY}$", re.MULTILINE)
_EMPTY_AMID_SPACES = re.compile(f"^ *{EMPTY} *$", re.MULTILINE)
_LIST_LINE = re.compile(r'^[^\0-\x7f]?(\[ *".*" *\]|\[\]) *$', re.MULTILINE)
_FIRST_MARK = ord("»")


def line_writer(alphabet: Alphabet) -> Callable[[String], str]:
    """What writes a string as the line that `read_lines` reads back."""
    letters = alphabet.letters or ()
    awkward = {letter for letter in letters if not letter.isprintable() or (alphabet.tokens and " " in letter)}
    mark = _foreign_character(letters)

    def as_list(string: String) -> str:
        line = visible(json.dumps(list(string), ensure_ascii=False))
        return mark + line if alphabet.allows(alphabet.split(line)) else line

    empty = EMPTY if _spells_empty(alphabet) else as_list("")
    return lambda string: as_list(string) if awkward and not awkward.isdisjoint(string) else text_of(string) or empty


def _foreign_character(letters: Sequence[str]) -> str:
    """It goes before a list that the alphabet could read as letters, as one with all of ASCII can."""
    used = set("".join(letters))
    for character in map(chr, range(_FIRST_MARK, sys.maxunicode + 1)):
        if character.isprintable() and character not in used and composed(character) == character:
            return character
    raise LimitError("the alphabet leaves no character free to mark a list with")


def _spells_empty(alphabet: Alphabet) -> bool:
    """Whether a line with `""` is the empty string, as it is unless the alphabet gives it another meaning."""
    return {'"', EMPTY}.isdisjoint(alphabet.letters or ())


def read_lines(path: str, alphabet: Alphabet, remark: Callable[[str], None]) -> Iterator[Listed]:
    name = name_of_file(path)
    watch = TableWatch(name, alphabet)
    done = blanks = 0  # a blank line waits until a string follows it
    for text in _whole_lines(decode_stream(_chunks(path, name), name), name):
        blank = None if alphabet.tokens else "\n"
        filled = len(text) - 1 if text[-2:].rstrip(blank) else len(text.rstrip(blank))  # the second makes a copy
        end = text.index("\n", filled) + 1 if filled else 0
        if end:
            lines = "\n" * blanks + text[:end]
            yield (block := _watched_block(alphabet, lines, partial(_place, name, done), watch))
            done, blanks = done + block.count, 0
        blanks += text.count("\n", end)
    if not done:
        raise FomajError(f"{name} holds no strings\nhint: a line with {EMPTY} is the empty string")
    if blanks:
        remark(f"note: {name} ends in {counted(blanks, 'blank line')}, left out; there the empty string is {EMPTY}")


def name_of_file(path: str) -> str:
    return "standard input" if path == "-" else path


def whole_text(path: str) -> str:
    """A file, or standard input for `-`."""
    if path != "-":
        return read_text(path)
    pieces, length = [], 0
    for piece in decode_stream(_chunks(path, name_of_file(path)), name_of_file(path)):
        pieces.append(piece)
        if (length := length + len(piece)) > MAX_TEXT_BYTES:
            raise LimitError(f"standard input is longer than the limit of {MAX_TEXT_BYTES:,} characters")
    return "".join(pieces)


def every_line(text: str, name: str, alphabet: Alphabet) -> Listed:
    """The strings of a file that has labels beside it. There a blank line at the end counts too."""
    if not text:
        raise FomajError(f"{name} holds no strings")
    lines = text.removesuffix("\n") + "\n"
    return _watched_block(alphabet, lines, partial(_place, name, 0), TableWatch(name, alphabet))


def _watched_block(alphabet: Alphabet, lines: str, place: Place, watch: TableWatch) -> Listed:
    if '"' in lines and EMPTY in lines and _spells_empty(alphabet):
        lines = (_EMPTY_AMID_SPACES if alphabet.tokens else _EMPTY_LINE).sub("", lines)
    first = lines[:_LETTERS_JUDGED].split("\n", ROWS_JUDGED)[:-1] if watch.is_watching else []
    with watch.reading([line for line in first if _listed(alphabet, line) is None]):
        return _block(alphabet, lines, place)


def _block(alphabet: Alphabet, text: str, place: Place) -> Listed:
    may_have_lists = alphabet.letters is not None and "[" in text and ('"' in text or not _spells_empty(alphabet))
    if not (may_have_lists and _LIST_LINE.search(text)):
        return spell_lines(alphabet, text, place)
    lines = text.split("\n")[:-1]
    strings = [alphabet.split(line) if (listed := _listed(alphabet, line)) is None else listed for line in lines]
    return spell_letters(alphabet, strings, alphabet.tokens, place)


def _listed(alphabet: Alphabet, line: str) -> list[str] | None:
    """The letters of a line that is a list. A stray `[]` is refused wherever `""` can be the empty string."""
    if (found := _LIST_LINE.fullmatch(line)) and not alphabet.allows(alphabet.split(line)):
        with suppress(ValueError, RecursionError):
            letters = json.loads(found[1])
            if all(isinstance(letter, str) and letter for letter in letters) and (
                letters or not _spells_empty(alphabet)
            ):
                return list(map(alphabet.normal, letters))
    return None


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
    """The same text, in pieces that end in a line feed. A long line comes alone, so that it is seldom copied."""
    waiting: list[str] = []
    length = 0
    for piece in pieces:
        rest = piece
        for cut in (str.rpartition,) if length < _BYTES_AT_ONCE else (str.partition, str.rpartition):
            if "\n" in rest:
                lines, newline, rest = cut(rest, "\n")
                lines, waiting, length = "".join([*waiting, lines, newline]), [], 0
                yield lines
        waiting.append(rest)
        if (length := length + len(rest)) > MAX_TEXT_BYTES:
            raise LimitError(f"{name} has a line longer than the limit of {MAX_TEXT_BYTES:,} characters")
    if length:
        lines, waiting = "".join([*waiting, "\n"]), []
        yield lines
