"""How often a model or a language agrees with another, or with labels, at each length."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from fomaj._wording import option
from fomaj.errors import FomajError, no_truth_value
from fomaj.logic.alphabets import Alphabet
from fomaj.logic.quoting import visible
from fomaj.workbench.amounts import Lengths, require_count
from fomaj.workbench.blocks import Block, Codes, Listed, Verdicts
from fomaj.workbench.display import counted, percentage, quantity, table
from fomaj.workbench.forecast import Warn, forewarned
from fomaj.workbench.labelled import with_labels, without_labels
from fomaj.workbench.languages import Decided, Decider, language
from fomaj.workbench.mistakes import Mistake, ShortestMistakes, Shrinker, certified
from fomaj.workbench.pairing import Doubts, Parties
from fomaj.workbench.plots import plot_accuracy, require_plottable
from fomaj.workbench.running import Runner
from fomaj.workbench.sources import Declared, Lines, Random, StringSource, Typed, UpTo, choose, given
from fomaj.workbench.tables import TableOptions

DEFAULT_MISTAKES = 3
_LEAST_SECONDS_TO_SHRINK = 10.0  # or as long as the scoring took

HEADER = ("length", "strings", "right", "", "to accept", "right", "", "to reject", "right", "")


@dataclass(frozen=True)
class ScoreAtLength:
    """The strings of one length. `accepted` of them should be accepted, and `rejected` should not."""

    length: int
    accepted: int
    accepted_right: int
    rejected: int
    rejected_right: int
    unclear: int  # the strings on which a model is undefined or undecided

    @property
    def total(self) -> int:
        return self.accepted + self.rejected

    @property
    def right(self) -> int:
        return self.accepted_right + self.rejected_right

    def __bool__(self) -> bool:
        raise no_truth_value("the score at a length", "ask whether .right == .total")


@dataclass(frozen=True, repr=False)
class Score:
    """True if every verdict was right."""

    rows: tuple[ScoreAtLength, ...]
    mistakes: tuple[Mistake, ...]  # the shortest first
    names: tuple[str, str]  # of what was scored, and of what it was held against
    caveats: tuple[str, ...]

    @property
    def total(self) -> int:
        return sum(row.total for row in self.rows)

    @property
    def right(self) -> int:
        return sum(row.right for row in self.rows)

    @property
    def accuracy(self) -> float:
        return self.right / self.total

    def __bool__(self) -> bool:
        return self.right == self.total

    def __str__(self) -> str:
        return f"{table(HEADER, cells_of(self))}\n{summary_of(self)}"

    __repr__ = __str__


def cells_of(score: Score) -> list[list[object]]:
    def cells(length: object, rows: Sequence[ScoreAtLength]) -> list[object]:
        line = [length]
        for total, right in (("total", "right"), ("accepted", "accepted_right"), ("rejected", "rejected_right")):
            whole, part = (sum(getattr(row, name) for row in rows) for name in (total, right))
            line += [quantity(whole), quantity(part), percentage(part, whole)]
        return line

    return [cells(row.length, [row]) for row in score.rows] + [cells("all", score.rows)] * (len(score.rows) > 1)


def summary_of(score: Score) -> str:
    lines = [
        f"{score.names[0]} agrees with {score.names[1]} on {quantity(score.right)} of {counted(score.total, 'string')}"
    ]
    lines += [f"  {mistake}" for mistake in score.mistakes]
    lines += [line for caveat in score.caveats for line in f"note: {caveat}".split("\n")]
    return "\n".join(map(visible, lines))


@overload
def score(
    first: Mapping[str, object], second: object = None, up_to: int | None = None, **options: Any
) -> dict[str, Score]: ...
@overload
def score(first: object, second: object = None, up_to: int | None = None, **options: Any) -> Score: ...
def score(  # type: ignore[misc]
    first: object,
    second: object = None,
    up_to: int | None = None,
    *,
    strings: Iterable[str | Sequence[str]] | str | os.PathLike[str] | None = None,
    labels: Iterable[object] | str | os.PathLike[str] | None = None,
    random: int | None = None,
    sample: int | None = None,
    length: Lengths | None = None,
    seed: int | None = None,
    min_length: int | None = None,
    alphabet: Sequence[str] | None = None,
    tokens: bool = False,
    string_column: str | int | None = None,
    label_column: str | int | None = None,
    separator: str | None = None,
    header: bool | None = None,
    mistakes: int = DEFAULT_MISTAKES,
    plot: str | os.PathLike[str] | None = None,
    exact: bool = False,
    precision: int | str | None = None,
    error_bits: int | str | None = None,
    engine: str = "native",
    jobs: int | None = None,
    scheduler: Any = None,
) -> Score | dict[str, Score]:
    """How often `first` agrees with `second`, or with the labels, at each length, and its shortest mistakes.

    A side is whatever `compare` takes. `strings` and `labels` are lists, or paths; one table may hold both. If `first`
    is a dict from names to sides, each is scored on the same strings, they share the `plot`, and the result is a dict.
    """
    arithmetic = {"exact": exact, "precision": precision, "error_bits": error_bits}
    named = [(own, str(name)) for name, own in first.items()] if isinstance(first, Mapping) else [(first, None)]
    if not named:
        raise FomajError("there is nothing to score: the dict is empty")
    scored = [language(own, arithmetic, engine, name) for own, name in named]
    standard = None if second is None else language(second, arithmetic, engine)
    is_path = isinstance(strings, str | os.PathLike)
    listed = Lines(os.fspath(strings), tokens=tokens) if is_path else given(strings, tokens)  # type: ignore[arg-type]
    if labels is not None and all(way is None for way in (listed, up_to, random, sample)):
        listed = Typed((), tokens=tokens)
    source = choose(listed, up_to, random, length, seed, sample=sample, min_length=min_length, tokens=tokens)
    columns = TableOptions(string_column, label_column, separator, header)
    exam = Exam.of(scored, standard, source, labels, alphabet, columns, arithmetic)
    scores = exam.scores(Runner(jobs, scheduler), mistakes, plot)
    return dict(zip(first, scores, strict=True)) if isinstance(first, Mapping) else scores[0]


@dataclass(frozen=True)
class _DecideEach:
    sides: Sequence[Decider]

    def __call__(self, block: Block, jobs: int | None) -> list[Decided]:
        return [side.decide(block, jobs) for side in self.sides]


@dataclass(frozen=True)
class Exam:
    """The strings, and where the right answers come from: a `standard`, or else `labels`."""

    scored: Sequence[Decider]
    standard: Decider | None
    labels: Verdicts | None
    against: str  # the name of those
    source: StringSource
    letters: Declared

    @staticmethod
    def of(
        scored: Sequence[Decider],
        standard: Decider | None,
        source: StringSource,
        labels: object,
        alphabet: Sequence[str] | None,
        columns: TableOptions,
        arithmetic: dict[str, Any],
    ) -> "Exam":
        if standard is not None and labels is not None:
            raise FomajError(f"give a second language or {option('labels')}, not both")
        parties = Parties([*scored, *filter(None, [standard])])
        parties.require_use_for(arithmetic)
        letters = parties.alphabet(alphabet, needed=isinstance(source, UpTo | Random))
        if standard is None:
            source, found, name = with_labels(source, labels, letters, columns)
            return Exam(scored, None, found, name, source, letters)
        source = without_labels(parties.supplied(source), letters, columns)
        return Exam(scored, standard, None, standard.name, source, letters)

    def scores(
        self,
        runner: Runner,
        most_mistakes: int,
        plot: str | os.PathLike[str] | None,
        warn: Warn | None = None,
        say: Callable[[str], None] = lambda doing: None,
    ) -> list[Score]:
        """`warn` is told if the run is going to be a long one, and `say` what follows it."""
        require_count(most_mistakes, option("mistakes"))
        if plot is not None:
            require_plottable(plot)
        began, sides = time.monotonic(), [*self.scored, *filter(None, [self.standard])]
        parties, source, letters = Parties(sides), self.source, self.letters
        parties.expect(source.total(letters))
        blocks = source.blocks(letters) if warn is None else forewarned(sides, source, letters, warn)
        watched = parties.watched(blocks, Alphabet.of(letters, source.tokens), runner.remark)
        marks = [_Marks(side, most_mistakes) for side in self.scored]
        done, doubts = 0, Doubts(self.against)
        for part, decided in runner.map(_DecideEach(sides), watched):
            right = decided[-1] if self.labels is None else Decided(self.labels[done : done + part.count])
            for own, answers in zip(marks, decided, strict=False):
                own.add(part, answers, right)
            doubts.add(part, right.caveats)
            done += part.count
        if not done:
            raise FomajError("there are no strings to score on")
        seconds = max(time.monotonic() - began, _LEAST_SECONDS_TO_SHRINK)
        notes = [*[str(doubts)] * bool(doubts.count), *parties.untried(letters)]
        say("shrinking the mistakes")
        scores = [self._finished(own, notes, seconds, runner.jobs) for own in marks]
        if plot is not None:
            plot_accuracy(
                [(side.owner, own.rows) for side, own in zip(self.scored, scores, strict=True)], self.against, plot
            )
        return scores

    def _finished(self, marks: "_Marks", notes: list[str], seconds: float, jobs: int | None) -> Score:
        mistakes, notes = marks.mistakes.found(), [*[str(marks.doubts)] * bool(marks.doubts.count), *notes]
        are_shortest = isinstance(self.source, UpTo) and self.source.least == 0
        if self.standard is not None and not are_shortest:
            mistakes, is_cut_short = Shrinker(marks.side, self.standard, jobs).shrink(mistakes, seconds)
            notes += ["the time for shrinking ran out, so the mistakes may be longer than need be"] * is_cut_short
        listed = tuple(certified(own, marks.side, self.standard) for own in mistakes)
        rows = tuple(ScoreAtLength(length, *counts.tolist()) for length, counts in sorted(marks.counts.items()))
        return Score(rows, listed, (marks.side.name, self.against), tuple(notes))


class _Marks:
    """How one side has done so far."""

    def __init__(self, side: Decider, most_mistakes: int) -> None:
        self.side, self.doubts, self.mistakes = side, Doubts(side.name), ShortestMistakes(most_mistakes)
        self.counts: dict[int, NDArray[np.int64]] = defaultdict(lambda: np.zeros(5, np.int64))  # as in ScoreAtLength

    def add(self, part: Block, answers: Decided, right: Decided) -> None:
        expected, is_right = right.verdicts, answers.verdicts == right.verdicts
        doubts, is_unclear = right.caveats | answers.caveats, np.zeros(part.count, bool)
        is_unclear[list(doubts)] = True
        kinds = (expected, expected & is_right, ~expected, ~expected & is_right, is_unclear)
        lengths: Codes
        if isinstance(part, Listed):
            present, which = np.unique(lengths := np.diff(part.starts), return_inverse=True)
            counts = np.array([np.bincount(which[kind], minlength=len(present)) for kind in kinds]).T
            for length, own in zip(present.tolist(), counts, strict=True):
                self.counts[length] += own
        else:
            lengths = np.broadcast_to(part.length, part.count)
            self.counts[part.length] += [np.count_nonzero(kind) for kind in kinds]
        self.doubts.add(part, answers.caveats)
        self.mistakes.add(part, lengths, ~is_right, expected, doubts)
