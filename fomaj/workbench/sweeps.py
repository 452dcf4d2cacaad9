"""One formula on many strings: the verdicts, the accepted strings, and how many there are."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fomaj.formula import Formula
from fomaj.workbench.blocks import Block, String, Verdicts
from fomaj.workbench.languages import Language, OfFormula
from fomaj.workbench.running import Runner
from fomaj.workbench.sources import UpTo, choose, given


def check(
    formula: Formula,
    strings: Iterable[str | Sequence[str]] | None = None,
    *,
    up_to: int | None = None,
    random: int | None = None,
    length: int | None = None,
    seed: int | None = None,
    engine: str = "native",
    jobs: int | None = None,
    scheduler: Any = None,
) -> Iterator[tuple[String, bool]]:
    """Each string with its verdict, in order, as they are decided.

    The strings are those given, or all of at most `up_to` letters, or `random` many of `length` letters.
    """
    language = OfFormula(formula, engine)
    blocks = choose(given(strings), up_to, random, length, seed).blocks(language.alphabet)
    decided = verdicts(language, blocks, Runner(jobs, scheduler))
    return (pair for part, accepted in decided for pair in zip(part.each(), accepted.tolist(), strict=True))


def words(
    formula: Formula, up_to: int, *, engine: str = "native", jobs: int | None = None, scheduler: Any = None
) -> Iterator[String]:
    """The accepted strings of at most `up_to` letters: the shortest first, and then in the order of the alphabet."""
    language = OfFormula(formula, engine)
    found = accepted_strings(language, UpTo(up_to).blocks(language.alphabet), Runner(jobs, scheduler))
    return (string for some in found for string in some)


def count_words(
    formula: Formula, up_to: int, *, engine: str = "native", jobs: int | None = None, scheduler: Any = None
) -> list[int]:
    """How many strings of each length from 0 to `up_to` are accepted."""
    language = OfFormula(formula, engine)
    return list(counts_by_length(language, UpTo(up_to).blocks(language.alphabet), Runner(jobs, scheduler)))


@dataclass(frozen=True)
class _Decide:
    language: Language

    def __call__(self, block: Block, jobs: int | None) -> NDArray[np.uint8]:
        return np.packbits(self.language.decide(block, jobs).verdicts)  # an eighth of the size, for the network


@dataclass(frozen=True)
class _Count:
    language: Language

    def __call__(self, block: Block, jobs: int | None) -> int:
        return int(np.count_nonzero(self.language.decide(block, jobs).verdicts))


def verdicts(language: Language, blocks: Iterable[Block], runner: Runner) -> Iterator[tuple[Block, Verdicts]]:
    for part, packed in runner.map(_Decide(language), blocks):
        yield part, np.unpackbits(packed, count=part.count).view(bool)


def accepted_strings(language: Language, blocks: Iterable[Block], runner: Runner) -> Iterator[list[String]]:
    for part, accepted in verdicts(language, blocks, runner):
        yield from part.selected(accepted)


def tally(language: Language, blocks: Iterable[Block], runner: Runner) -> tuple[int, int]:
    """How many strings are accepted, and how many there are."""
    accepted = total = 0
    for part, count in runner.map(_Count(language), blocks):
        accepted, total = accepted + count, total + part.count
    return accepted, total


def counts_by_length(language: Language, runs: Iterable[Block], runner: Runner) -> Iterator[int]:
    """For blocks that each hold all the strings of a length. A count comes as soon as it is complete."""
    accepted = total = 0
    for part, count in runner.map(_Count(language), runs):
        accepted, total = accepted + count, total + part.count
        if total == len(part.letters) ** part.length:
            yield accepted
            accepted = total = 0
