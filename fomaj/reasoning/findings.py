"""What a method finds when it looks for a string of a language. Such a string is a witness."""

from dataclasses import dataclass
from typing import TypeAlias

from fomaj.logic import kernel as k
from fomaj.logic.source import NOWHERE, Span

# Letters by their places in the alphabet.
Word: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class NoWitness:
    """There is none, of any length. This is a proof."""


@dataclass(frozen=True)
class Witness:
    """No shorter string is one."""

    word: Word


@dataclass(frozen=True)
class NoneUpTo:
    """There is none of at most `length` letters, which is -1 if not even the empty string was settled."""

    length: int
    stopped: str = ""  # the limit that ended the search; empty if it went as far as it was asked to


@dataclass(frozen=True)
class Outside:
    """The method does not apply, because of the subformula at `span`."""

    span: Span
    reason: str  # a clause in lower case, such as "it multiplies two variables"


Finding: TypeAlias = NoWitness | Witness | NoneUpTo | Outside


class OutsideFragment(Exception):
    """Unwinds a translation, which adds the place on the way. The method catches it, and returns `outside`."""

    def __init__(self, reason: str, span: Span = NOWHERE) -> None:
        super().__init__(reason)
        self.reason, self.span = reason, span

    @property
    def outside(self) -> Outside:
        return Outside(self.span, self.reason)

    def is_behind(self, expr: k.Expr) -> bool:
        """Whether this is a call, and the place lies in another file, where it says less than the call's own."""
        has_places = self.span is not NOWHERE and expr.span is not NOWHERE
        return isinstance(expr, k.Call) and has_places and expr.span.source != self.span.source

    def leave(self, expr: k.Expr) -> None:
        """Its place is that of the innermost expression that has one in the user's file."""
        if self.span is NOWHERE or self.is_behind(expr):
            self.span = expr.span
