"""Choosing among automata and tallies, and the tracks of either or of a record of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from fomaj.logic.symbolic import Meaning
from fomaj.reasoning.automata.marked import Marked, Track, chosen, mapped
from fomaj.reasoning.automata.tallies import Reckoner, Tally


def either(condition: Marked, a: Meaning, b: Meaning, on: Reckoner) -> Meaning:
    """Of two formulas or two terms."""
    if condition.constant is not None:
        return a if condition.constant else b
    return on.chosen(condition, a, b) if isinstance(a, Tally) else chosen(condition, a, b, on.budget)


def by_cases(
    selector: Marked, case: Callable[[int], Meaning], on: Reckoner, choose: Callable[..., Meaning] | None = None
) -> Meaning:
    """The value of `case` at the selector's output. Tables and records need a `choose` in the place of `either`."""

    def among(outputs: Sequence[int]) -> Meaning:
        if len(outputs) == 1:
            return case(outputs[0])
        half = len(outputs) // 2
        options = mapped(outputs[half].__gt__, selector, on.budget), among(outputs[:half]), among(outputs[half:])
        return choose(*options) if choose else either(*options, on)

    return among(sorted(set(selector.outputs)))


def tracks_of(meaning: Meaning) -> Iterator[Track]:
    if isinstance(meaning, tuple):
        for field in meaning:
            yield from tracks_of(field)
    else:
        yield from meaning.tracks


def renamed(meaning: Meaning, names: Mapping[Track, Track]) -> Meaning:
    return tuple([renamed(field, names) for field in meaning]) if isinstance(meaning, tuple) else meaning.renamed(names)
