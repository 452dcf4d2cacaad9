"""Places in a source text, and the errors that point at them."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches

from fomaj.errors import FomajError, LimitError

_EXCERPT_WIDTH = 100
_LONGEST_LINE = 1000


@dataclass(frozen=True)
class Source:
    name: str
    text: str = field(repr=False)


@dataclass(frozen=True)
class Span:
    source: Source
    offset: int

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.offset) + 1

    @property
    def column(self) -> int:
        return self.offset - self.source.text.rfind("\n", 0, self.offset)

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"

    def error(self, message: str, hint: str = "") -> FomajError:
        return FomajError(self._describe(message, hint))

    def limit(self, message: str, hint: str = "") -> LimitError:
        return LimitError(self._describe(message, hint))

    def _describe(self, message: str, hint: str) -> str:
        before = min(self.column - 1, _EXCERPT_WIDTH // 2 if self.column > _EXCERPT_WIDTH else _EXCERPT_WIDTH)
        excerpt = self.source.text[self.offset - before : self.offset + _EXCERPT_WIDTH].split("\n")[0]
        shown = "".join(c if c.isprintable() else " " for c in excerpt)
        lines = [f"{self}: {message}", f"  {shown}", f"  {' ' * sum(map(_width, shown[:before]))}^"]
        return "\n".join(map(_harmless, [*lines, f"hint: {hint}"] if hint else lines))


def _width(character: str) -> int:
    """In columns of a terminal."""
    return 0 if unicodedata.combining(character) else 2 if unicodedata.east_asian_width(character) in "WF" else 1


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
