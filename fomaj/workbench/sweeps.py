"""One formula on many strings: the verdicts, the accepted strings, and how many there are."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fomaj.errors import no_truth_value
from fomaj.formula import Formula
from fomaj.workbench.amounts import Lengths
from fomaj.workbench.blocks import Block, String, Verdicts
from fomaj.workbench.display import warn_of_note
from fomaj.workbench.languages import Decider, OfFormula
from fomaj.workbench.running import Runner
from fomaj.workbench.sources import Declared, UpTo, choose, given
from fomaj.workbench.spelling import watching_letters

Item = TypeVar("Item")

_SECONDS_TO_LOAD_REASONING = 0.2  # with a wide margin: a sweep that may be quicker is simply run


class Checked(tuple[String, bool]):
    """A string and its verdict. It is true if the string is accepted, so `all(check(...))` means what it says."""

    __slots__ = ()

    def __bool__(self) -> bool:
        return self[1]


class LazyResults(Generator[Item, None, None]):
    """A generator that does not pass for a yes before anything has been decided."""

    def __init__(self, items: Generator[Item, None, None], instead: str) -> None:
        self._items, self._instead = items, instead

    def __next__(self) -> Item:
        return next(self._items)

    def send(self, value: None) -> Item:
        return self._items.send(value)

    def throw(self, *error: Any) -> Item:
        return self._items.throw(*error)

    def __bool__(self) -> bool:
        raise no_truth_value("a stream of results", self._instead)


def check(
    formula: Formula,
    strings: Iterable[str | Sequence[str]] | None = None,
    *,
    up_to: int | None = None,
    random: int | None = None,
    length: Lengths | None = None,
    seed: int | None = None,
    sample: int | None = None,
    min_length: int | None = None,
    engine: str = "native",
    jobs: int | None = None,
    scheduler: Any = None,
) -> Iterator[tuple[String, bool]]:
    """Each string with its verdict, in order, as they are decided.

    The strings are those given, or all of `min_length` to `up_to` letters, or `random` or `sample` many of a `length`.
    """
    language = OfFormula(formula, engine)
    source = choose(given(strings), up_to, random, length, seed, sample=sample, min_length=min_length)
    blocks = source.drawing_from(formula).blocks(language.alphabet)
    if language.alphabet is None:
        blocks = watching_letters(blocks, language.mentioned, warn_of_note)
    decided = verdicts(language, blocks, Runner(jobs, scheduler))
    pairs = (Checked(pair) for part, accepted in decided for pair in zip(part.each(), accepted.tolist(), strict=True))
    return LazyResults(pairs, "write all(fomaj.check(...)) or any(fomaj.check(...))")


def words(
    formula: object,
    up_to: int,
    *,
    alphabet: Sequence[str] | None = None,
    engine: str = "native",
    jobs: int | None = None,
    scheduler: Any = None,
) -> Iterator[String]:
    """The accepted strings of at most `up_to` letters: the shortest first, and then in the order of the alphabet.

    A compiled regular expression or an Automaton may stand for the Formula.
    """
    sweep = Sweep.of(formula, UpTo(up_to), alphabet, engine)
    found = accepted_strings(sweep.decider, sweep.strings.blocks(sweep.letters), Runner(jobs, scheduler))
    hint = "to ask whether there is a word, write next(fomaj.words(...), None) is not None"
    return LazyResults((string for some in found for string in some), hint)


def count_words(
    formula: object,
    up_to: int,
    *,
    alphabet: Sequence[str] | None = None,
    engine: str = "native",
    jobs: int | None = None,
    scheduler: Any = None,
) -> list[int]:
    """How many strings of each length from 0 to `up_to` are accepted.

    Where there is an automaton or a counter machine, it counts them without trying any.
    """
    sweep = Sweep.of(formula, UpTo(up_to), alphabet, engine)
    return list(sweep.counts(lambda: sweep.strings.blocks(sweep.letters), Runner(jobs, scheduler)))


@dataclass(frozen=True)
class Sweep:
    """All the strings up to a length, and the language that decides them."""

    given: object
    decider: Decider
    strings: UpTo
    letters: Declared
    engine: str

    @staticmethod
    def of(given: object, strings: UpTo, alphabet: Sequence[str] | None, engine: str) -> "Sweep":
        if isinstance(given, Formula) and alphabet is None:  # which needs none of reasoning loaded
            return Sweep(given, OfFormula(given, engine), strings, given.alphabet, engine)
        from fomaj.workbench.subjects import Subject

        subject = Subject.of(given)
        return Sweep(given, subject.decider(engine), strings, subject.domain(alphabet, strings.tokens).letters, engine)

    def counts(
        self, blocks: Callable[[], Iterable[Block]], runner: Runner, report: Callable[[str], None] | None = None
    ) -> Iterator[int]:
        """`blocks` is called only for the lengths that reasoning leaves."""
        done, work = 0, self.strings.total(self.letters) * max(self.strings.length // 16, 1)
        seconds = min(work, 10**30) * self.decider.least_seconds
        if self.engine == "native" and self.letters is not None and seconds > _SECONDS_TO_LOAD_REASONING:
            from fomaj.workbench.counting import reasoned_counts

            for count in reasoned_counts(self.given, tuple(self.letters), self.strings, seconds, report):
                done += 1
                yield count
        if done <= self.strings.length:
            yield from counts_by_length(self.decider, (run for run in blocks() if run.length >= done), runner)


@dataclass(frozen=True)
class _Decide:
    language: Decider

    def __call__(self, block: Block, jobs: int | None) -> NDArray[np.uint8]:
        return np.packbits(self.language.decide(block, jobs).verdicts)  # an eighth of the size, for the network


@dataclass(frozen=True)
class _Count:
    language: Decider

    def __call__(self, block: Block, jobs: int | None) -> int:
        return int(np.count_nonzero(self.language.decide(block, jobs).verdicts))


def verdicts(language: Decider, blocks: Iterable[Block], runner: Runner) -> Iterator[tuple[Block, Verdicts]]:
    for part, packed in runner.map(_Decide(language), blocks):
        yield part, np.unpackbits(packed, count=part.count).view(bool)


def accepted_strings(language: Decider, blocks: Iterable[Block], runner: Runner) -> Iterator[list[String]]:
    for part, accepted in verdicts(language, blocks, runner):
        yield from part.selected(accepted)


def tally(language: Decider, blocks: Iterable[Block], runner: Runner) -> tuple[int, int]:
    """How many strings are accepted, and how many there are."""
    accepted = total = 0
    for part, count in runner.map(_Count(language), blocks):
        accepted, total = accepted + count, total + part.count
    return accepted, total


def counts_by_length(language: Decider, runs: Iterable[Block], runner: Runner) -> Iterator[int]:
    """For blocks that each hold all the strings of a length. A count comes as soon as it is complete."""
    accepted = total = 0
    for part, count in runner.map(_Count(language), runs):
        accepted, total = accepted + count, total + part.count
        if total == len(part.letters) ** part.length:
            yield accepted
            accepted = total = 0
