"""What a formula of the core stands for in the source, so that its definition can be named and explained."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from enum import IntEnum

from fomaj.logic.quoting import visible
from fomaj.logic.source import Span

_LONGEST_QUOTATION = 70


class Claim(IntEnum):
    """One formula may stand for several things. The highest claim names it."""

    EXPRESSION = 1
    CALL = 2
    GADGET = 3
    DEFINITION = 4


@dataclass(frozen=True)
class Origin:
    claim: Claim
    name: str  # of the definition that it is, calls or stands in
    span: Span
    variables: Mapping[Hashable, str]  # the source's names for those that are positions, in the source's order
    digits: int | None = 0  # of an integer; 0 for a truth value, and None for a table or a record
    head: str = ""  # of a definition, which is quoted in the place of its span

    @property
    def quotation(self) -> str:
        text = self.head or " ".join(self.span.text.split())
        text = text if len(text) <= _LONGEST_QUOTATION else f"{text[: _LONGEST_QUOTATION - 3]}..."
        return f"`{visible(text)}`"

    def meaning(self, place: int, value: str) -> str:
        """Of the formula for one digit, in which the variable `value` is that digit."""
        if self.claim is Claim.GADGET:
            return re.split(r"(?<=\.) ", " ".join(comment_above(self.span)))[0]
        if self.digits is None:
            return f"A part of the value of {self.quotation}."
        if not self.digits:
            return f"Whether {self.quotation} holds."
        return (
            f"{value} is {f'digit {place} of ' * (self.digits > 1)}{self.quotation}{' in base n' * (self.digits > 1)}."
        )


def comment_above(span: Span) -> list[str]:
    """The lines of the comment that ends just above a definition."""
    text, found = span.source.text, list[str]()
    end = span.offset - span.column  # of the line before
    while end > 0 and (line := text[(start := text.rfind("\n", 0, end) + 1) : end]).startswith("#"):
        found.append(visible(line[1:].strip()))
        end = start - 1
    return found[::-1]
