"""Strings and alphabets as they stand in messages and in plain output."""

import json
import unicodedata
from collections.abc import Sequence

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


def width(text: str) -> int:
    """The columns that a visible text takes in a terminal."""
    if text.isascii():
        return len(text)
    spacing = [c for c in text if unicodedata.category(c) not in ("Mn", "Me")]
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in spacing)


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


def dot_label(text: str) -> str:
    """The text inside the quotes of a label. Graphviz reads escapes such as \\N, and entities such as &lt;."""
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
