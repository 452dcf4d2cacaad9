"""The counts, seeds and lengths that a caller gives."""

from typing import Any, TypeAlias

from fomaj.errors import FomajError, LimitError

Lengths: TypeAlias = int | range | tuple[int, int]


def require_count(value: object, what: str, most: int | None = None) -> None:
    if not isinstance(value, int) or isinstance(value, bool) or value < 0:
        raise FomajError(f"{what} must be a whole number, 0 or more, not {value!r}")
    if most is not None and value > most:
        raise LimitError(f"{what} is past the limit of {most:,}")


def range_of_lengths(given: Any, what: str, most: int) -> range:
    """One length, a range of them, or the least and the greatest."""
    is_several = isinstance(given, range) or (isinstance(given, tuple | list) and len(given) == 2)
    ends = [*given[:1], *given[-1:]] if is_several else [given]
    for end in ends:
        require_count(end, what, most)
    lengths = given if isinstance(given, range) else range(ends[0], ends[-1] + 1)
    if not lengths or lengths.step < 0:
        raise FomajError(f"the lengths must rise, with the least first, and there must be one; not {given!r}")
    return lengths
