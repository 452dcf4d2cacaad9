"""What is legal, but means something else on a board, and so earns a warning.

`forall x, y < 2` bounds only `y`, where a textbook bounds both. `#[j <= i]` is a comment, where C-RASP counts.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from fomaj.errors import warn
from fomaj.logic import kernel as k
from fomaj.logic import syntax as s
from fomaj.logic.linear import linear
from fomaj.logic.printer import print_binder
from fomaj.logic.source import INERT, Source, Span
from fomaj.logic.sugar import Range, range_of

_MOST_WARNINGS = 10  # for one file, which a program may have written
_FROM_THE_START = (k.ZERO, range_of(">=", [k.ZERO])[0])
_COUNT_ON_A_BOARD = re.compile(r"# ?_?[\[{] *\w+ *[<≤:|∣]")
HOW_TO_COUNT = "`#` starts a comment; to count, write `count(j <= i. φ)`, or put a C-RASP program in a .cr file"

# Variables without a range, and then the one whose range they seem to share.
Run = tuple[s.Binder, ...]


def ambiguous_runs(binders: Sequence[s.Binder], ranges: Sequence[Range]) -> Iterator[Run]:
    """A variable cannot seem to share a range that mentions it, as in `x, y < x`, and nor can those before it."""
    for last, (_, start, end) in enumerate(ranges):
        if not last or not binders[last].relation or binders[last - 1].relation or _is_all_positions(start, end):
            continue
        first, mentioned = last, start.free | end.free
        while first and not binders[first - 1].relation and ranges[first - 1][0] not in mentioned:
            first -= 1
        if first < last:
            yield tuple(binders[first : last + 1])


def _is_all_positions(start: k.Expr, end: k.Expr) -> bool:
    """Then both readings agree."""
    return start in _FROM_THE_START and linear(end) == linear(k.N)


def warn_of(runs: Mapping[Span, Run]) -> None:
    """The runs of one file, by their places."""
    places = sorted(runs, key=lambda span: span.offset)
    for place in places[:_MOST_WARNINGS]:
        warn(_message(runs[place]))
    if rest := places[_MOST_WARNINGS:]:
        warn(f"{rest[0]}: from here on, a range bounds only the last of its variables in {len(rest)} more of the lists")


def counts_in_comments(source: Source) -> Iterator[Span]:
    """The comments that begin like a count. One that has a line to itself needs to begin exactly so."""
    if "#" not in source.text or source.name.lower().endswith(".cr"):
        return
    for found in re.finditer(INERT, source.text):
        if count := _COUNT_ON_A_BOARD.match(found[0]):
            before = source.text[source.text.rfind("\n", 0, found.start()) + 1 : found.start()]
            if before.strip() or count[0][1] != " ":
                yield Span(source, found.start(), found.start() + 1)


def warn_of_counts_in_comments(source: Source) -> None:
    if place := next(counts_in_comments(source), None):
        warn(place.underlined("the rest of this line is a comment, and counts nothing", HOW_TO_COUNT))


def _message(run: Run) -> str:
    *bare, last = run
    names = ", ".join(f"`{binder.name}`" for binder in bare)
    shared = ", ".join(print_binder(replace(last, name=binder.name)) for binder in run)
    apart = ", ".join([*[f"{binder.name} < n" for binder in bare], print_binder(last)])
    return replace(bare[0].span, end=last.span.end).underlined(
        f"this range bounds only `{last.name}`, and leaves {names} to range over all positions",
        f"write `{shared}` to bound {'both' if len(run) == 2 else 'them all'}, or `{apart}` to keep this meaning",
    )
