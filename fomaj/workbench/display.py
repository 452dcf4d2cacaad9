"""Strings, counts and times as people read them."""

import json
import math
import unicodedata
from collections.abc import Sequence

LINE_WIDTH = 100
_UNITS = (("years", 365.25 * 86400), ("days", 86400), ("hours", 3600), ("minutes", 60))
AGES = 1000 * _UNITS[0][1]
LONGEST_SHOWN = 200
_LETTERS_LISTED = 12


def text_of(string: str | Sequence[str]) -> str:
    """A string as it is typed: tokens have spaces between them."""
    return string if isinstance(string, str) else " ".join(string)


def visible(text: str) -> str:
    """The text, with an escape for each character that a terminal would hide or obey."""
    if text.isprintable():
        return text
    return "".join([c if c.isprintable() else json.dumps(c)[1:-1] for c in text])


def quoted(string: str | Sequence[str]) -> str:
    """A string in quotes. The middle of a long one is left out."""
    if len(string) > LONGEST_SHOWN:
        end = LONGEST_SHOWN // 5
        return f"{quoted(string[:end])} ... {quoted(string[-end:])} ({len(string):,} letters)"
    return visible(json.dumps(text_of(string), ensure_ascii=False))


def named(letter: str) -> str:
    """A letter in quotes, with its Unicode name if it may look like another."""
    name = unicodedata.name(letter, "") if len(letter) == 1 and not letter.isascii() else ""
    return f"{quoted(letter)} ({name.lower()})" if name else quoted(letter)


def listing(letters: Sequence[str]) -> str:
    return ", ".join(map(quoted, letters[:_LETTERS_LISTED])) + ", ..." * (len(letters) > _LETTERS_LISTED)


def width(text: str) -> int:
    """The columns that a visible text takes in a terminal."""
    if text.isascii():
        return len(text)
    spacing = [c for c in text if unicodedata.category(c) not in ("Mn", "Me")]
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in spacing)


def quantity(count: int) -> str:
    return f"{count:,}" if count < 10**15 else f"10^{math.log10(count):.0f}"


def counted(count: int, noun: str) -> str:
    return f"{quantity(count)} {noun}{'s' * (count != 1)}"


def roughly(seconds: float) -> str:
    return duration(seconds) if seconds > AGES else f"about {duration(seconds)}"


def duration(seconds: float) -> str:
    if seconds > AGES:
        return "more than 1,000 years"
    return next((f"{seconds / size:,.0f} {unit}" for unit, size in _UNITS if seconds >= 2 * size), f"{seconds:.0f} s")
