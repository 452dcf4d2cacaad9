"""Places in a source text, and the errors that point at them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches

from fomaj.errors import FomajError, LimitError
from fomaj.logic.quoting import width

# Patterns for whatever looks through a text without parsing it.
QUOTED = r'"(?:[^"\\\n]++|\\.)*+"'
INERT = f"{QUOTED}|#.*"  # in quotes and comments, brackets and keywords do not count

_EXCERPT_WIDTH = 100
_LONGEST_LINE = 1000
_BRACKET_OR_INERT = re.compile(f"[][()]|{INERT}")


@dataclass(frozen=True)
class Source:
    name: str
    text: str = field(repr=False)


@dataclass(frozen=True)
class Span:
    """The text from the first word or operator of a construct to the end of its last. A mere place has no `end`."""

    source: Source
    offset: int
    end: int = 0

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.offset) + 1

    @property
    def column(self) -> int:
        return self.offset - self.source.text.rfind("\n", 0, self.offset)

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"

    @property
    def text(self) -> str:
        """The construct as it was written."""
        whole = self._balanced()
        return self.source.text[whole.offset : whole.end]

    def preceding(self, most: int) -> str:
        """What stands before it on its line, up to so many characters."""
        return self.source.text[max(0, self.offset - most) : self.offset].rpartition("\n")[2]

    def underlined(self, message: str, hint: str = "") -> str:
        """A message that quotes the line where the construct begins, and underlines as much of it as is there."""
        whole = self._balanced()
        return whole._describe(message, hint, whole.end - whole.offset)

    def _balanced(self) -> "Span":
        """With the partners of its brackets, as in `(a or b) and f(c)`. The parser keeps no brackets."""
        start, end = self.offset, self.end
        opened: list[int] = []
        for found in _BRACKET_OR_INERT.finditer(self.source.text):
            place = found.start()
            if place >= self.end and not (opened and opened[-1] >= self.offset):
                break
            if found[0] in "([":
                opened.append(place)
            elif found[0] in ")]" and opened:
                partner = opened.pop()
                if self.offset <= place < self.end or self.offset <= partner < self.end:
                    start, end = min(start, partner), max(end, place + 1)
        return Span(self.source, start, end)

    def error(self, message: str, hint: str = "") -> FomajError:
        return FomajError(self._describe(message, hint))

    def limit(self, message: str, hint: str = "") -> LimitError:
        return LimitError(self._describe(message, hint))

    def _describe(self, message: str, hint: str, length: int = 1) -> str:
        before = min(self.column - 1, _EXCERPT_WIDTH // 2 if self.column > _EXCERPT_WIDTH else _EXCERPT_WIDTH)
        excerpt = self.source.text[self.offset - before : self.offset + _EXCERPT_WIDTH].split("\n")[0]
        shown = "".join(c if c.isprintable() else " " for c in excerpt)
        marks = "^" * width(shown[before : before + length].rstrip()) if length > 1 else "^"
        lines = [f"{self}: {message}", f"  {shown}", f"  {' ' * width(shown[:before])}{marks}"]
        return "\n".join(map(_harmless, [*lines, f"hint: {hint}"] if hint else lines))


def _harmless(line: str) -> str:
    """A message quotes the user's text, which may be endless, or hold a terminal's commands."""
    if len(line) > _LONGEST_LINE:
        line = f"{line[: _LONGEST_LINE // 2]}…{line[-_LONGEST_LINE // 2 :]}"
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


NOWHERE = Span(Source("<built>", ""), 0)


def near_miss(name: str, candidates: Iterable[str]) -> str:
    """A hint that names the closest candidate, or nothing."""
    by_folded = {candidate.lower(): candidate for candidate in candidates}
    matches = get_close_matches(name[:_EXCERPT_WIDTH].lower(), by_folded, n=1, cutoff=0.7)
    return f"did you mean `{by_folded[matches[0]]}`?" if matches else ""
