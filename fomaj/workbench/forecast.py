"""Saying at the start of a very long run that it is one."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from fomaj.workbench.blocks import Block
from fomaj.workbench.display import AGES, counted, roughly
from fomaj.workbench.languages import Language, OfFormula
from fomaj.workbench.sources import Alphabet, Source

LONG_SECONDS = 60.0
_FEW_LETTERS = 100  # an estimate would take longer than such a run usually does
_MANY_STRINGS = 10**30  # any more are no news, and may not fit a float
_REFERENCE_SLOWDOWN = 3000  # a step in Python against a step of compiled code


def forewarned(
    languages: Sequence[Language], source: Source, alphabet: Alphabet, remark: Callable[[str], None]
) -> Iterator[Block]:
    """The blocks of the source, after at most one warning. A file is judged by as much of it as has been read."""
    blocks, forecast = source.blocks(alphabet), _Forecast(languages)
    if source.total(alphabet) is None:
        return _judging(blocks, forecast, remark)
    for block in source.blocks(alphabet):
        if forecast.add(block) > AGES:
            break
    if forecast.seconds > LONG_SECONDS:
        remark(forecast.warning(source.total(alphabet)))
    return blocks


def _judging(blocks: Iterable[Block], forecast: "_Forecast", remark: Callable[[str], None]) -> Iterator[Block]:
    for block in blocks:
        if forecast.seconds <= LONG_SECONDS < forecast.add(block):
            remark(forecast.warning(None))
        yield block


class _Forecast:
    def __init__(self, languages: Sequence[Language]) -> None:
        self.languages = languages
        self.seconds, self.letters, self.longest = 0.0, 0, 0

    def add(self, block: Block) -> float:
        self.letters += block.length * block.count
        self.longest = max(self.longest, block.length)
        for length, count in block.lengths() if self.letters > _FEW_LETTERS else ():
            self.seconds += min(count, _MANY_STRINGS) * sum(_seconds(side, length) for side in self.languages)
        return self.seconds

    def warning(self, total: int | None) -> str:
        strings = f" for {counted(total, 'string')}" if total and total > 1 else ""
        message = f"warning: this may take {roughly(self.seconds)} on one thread{strings}"
        slowest = max(self.languages, key=lambda side: _seconds(side, self.longest))
        if not isinstance(slowest, OfFormula) or (cost := slowest.cost) is None:
            return message
        why = f"most of the work is in `{cost.costliest(self.longest)}`; a string takes up to {cost} steps"
        return f"{message}, unless quantifiers stop early\nhint: {why}"


def _seconds(language: Language, length: int) -> float:
    """For one string."""
    if not isinstance(language, OfFormula):
        return language.least_seconds
    compiled = language.least_seconds + (language.cost.seconds(length) if language.cost else 0)
    return compiled * (_REFERENCE_SLOWDOWN if language.engine == "reference" else 1)
