"""Tables, widths, counts and times as people read them."""

import math
from collections.abc import Iterable, Sequence

from fomaj.errors import warn
from fomaj.logic.quoting import visible, width

LINE_WIDTH = 100
_UNITS = (("years", 365.25 * 86400), ("days", 86400), ("hours", 3600), ("minutes", 60))
AGES = 1000 * _UNITS[0][1]


def plain_cells(rows: Iterable[Sequence[object]]) -> list[list[str]]:
    return [[visible(str(cell)) for cell in row] for row in rows]


def table(header: Sequence[str], rows: Iterable[Sequence[object]], align: str = "") -> str:
    """Plain columns. `align` has `<` or `>` for each; those left out are `>`."""
    cells = plain_cells([header, *rows])
    widths = [max(map(width, column)) for column in zip(*cells, strict=True)]
    sides = align.ljust(len(widths), ">")

    def padded(cell: str, room: int, side: str) -> str:
        gap = " " * (room - width(cell))
        return cell + gap if side == "<" else gap + cell

    return "\n".join("  ".join(map(padded, row, widths, sides)).rstrip() for row in cells)


def percentage(part: int, whole: int) -> str:
    """Only all is 100%, and only none is 0%."""
    if whole == 0:
        return "-"
    return f"{100 * part / whole:.0f}%" if part in (0, whole) else f"{min(max(100 * part / whole, 0.1), 99.9):.1f}%"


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


def warn_of_note(text: str) -> None:
    """What a command prints as a note, a Python call gives as a warning."""
    warn(text.removeprefix("note: "))
