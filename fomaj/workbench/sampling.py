"""`fomaj.sample`: strings of a language, from a seed, each confirmed by the engine."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from fomaj._codes import code_type
from fomaj.errors import FomajError, LimitError
from fomaj.reasoning.auditing import require_agreement
from fomaj.reasoning.budget import SECONDS, Budget, Report
from fomaj.reasoning.descriptions import Domain, language_of
from fomaj.reasoning.dice import Dice
from fomaj.reasoning.findings import Word
from fomaj.reasoning.sampling import ACCEPTED, KINDS, MIXED, drawn_words
from fomaj.workbench import datasets
from fomaj.workbench.amounts import Lengths, range_of_lengths, require_count
from fomaj.workbench.blocks import String, Written
from fomaj.workbench.subjects import Subject

MAX_SAMPLED_LENGTH = 100_000
MAX_SAMPLED_LETTERS = 100_000_000

_BYTES_PER_LETTER, _BYTES_PER_STRING = 16, 300
_CHANGES = (
    *("__setitem__", "__delitem__", "__iadd__", "__imul__"),
    *("append", "extend", "insert", "pop", "remove", "clear", "sort", "reverse"),
)


class Sample(list[String]):
    """A list of strings: a str each, or a tuple of tokens.

    For each string, `accepted` has its label, `methods` how it was drawn, and `uniform` whether every string of its
    length and kind had exactly the same chance.
    """

    def __init__(
        self, strings: Iterable[String], accepted: list[bool], methods: list[str], subject: Subject, domain: Domain
    ) -> None:
        super().__init__(strings)
        self.alphabet, self._subject = domain.letters, subject
        # By string and not by place, so that the labels follow when the list is shuffled, sorted or cut.
        self._labels, self._methods = dict(zip(self, accepted, strict=True)), dict(zip(self, methods, strict=True))

    @cached_property
    def accepted(self) -> list[bool]:
        return [self._labels[string] for string in self._drawn()]

    @cached_property
    def methods(self) -> list[str]:
        return [self._methods[string] for string in self._drawn()]

    @cached_property
    def uniform(self) -> list[bool]:
        return [method not in ("SAT", "edits") for method in self.methods]

    def _drawn(self) -> list[String]:
        if not all(isinstance(string, str | tuple) and string in self._labels for string in self):
            raise FomajError("a string was added to the sample, and has no label")
        return self

    def save(self, path: str | os.PathLike[str], *, layout: str | None = None, values: Sequence[str] = ()) -> None:
        """Writes a labelled data set: "flare" (a folder), "csv", "tsv" or "jsonl", by default as the path ends.

        `values` names definitions of one position, whose values at each position are written too.
        """
        datasets.write(
            path, layout, self, self.accepted, datasets.values_at_positions(self._subject.given, values, self)
        )


def _relabelling(change: Callable[..., Any]) -> Callable[..., Any]:
    def changed(drawn: Sample, *arguments: Any, **keywords: Any) -> Any:
        for name in ("accepted", "methods", "uniform"):
            vars(drawn).pop(name, None)
        return change(drawn, *arguments, **keywords)

    return changed


for _change in _CHANGES:
    setattr(Sample, _change, _relabelling(getattr(list, _change)))


def sample(
    language: object,
    count: int,
    length: Lengths,
    seed: int = 0,
    *,
    which: str = ACCEPTED,
    alphabet: Sequence[str] | None = None,
    tokens: bool = False,
    timeout: float | None = SECONDS,
    report: Report | None = None,
) -> Sample:
    """Draws strings of a Formula, a compiled pattern or an Automaton. The list is empty if there are none.

    `length` is one length, a `range`, or the least and the greatest. `which` is "accepted", "rejected", "near-misses",
    or "mixed" for accepted strings and near misses in turn. Past the timeout, in seconds, the error is a LimitError.
    """
    subject = language if isinstance(language, Subject) else Subject.of(language)
    lengths = range_of_lengths(length, "the length of a sampled string", MAX_SAMPLED_LENGTH)
    budget = Budget.of(timeout, report)
    _require_request(count, lengths, seed, which)
    budget.check(count * (_BYTES_PER_LETTER * lengths[-1] + _BYTES_PER_STRING))
    domain, decider = subject.domain(alphabet, tokens), subject.decider()
    inside = language_of(subject.description, domain, budget)

    def judge(words: Sequence[Word]) -> list[bool]:
        return decider.decide(_written(words, domain), None).verdicts.tolist() if words else []

    members, others = drawn_words(inside, judge, which, count, lengths, Dice(seed), budget)
    pairs = zip_longest([(one, True) for one in members], [(one, False) for one in others])
    drawn = [labelled for pair in pairs for labelled in pair if labelled]
    words, labels = [one.word for one, _ in drawn], [label for _, label in drawn]
    strings = _written(words, domain).strings()
    for string, label, verdict in zip(strings, labels, judge(words), strict=True):
        require_agreement(label, verdict, string)
    return Sample(strings, labels, [one.method for one, _ in drawn], subject, domain)


def _written(words: Sequence[Word], domain: Domain) -> Written:
    starts = np.cumsum([0, *map(len, words)], dtype=np.int64)
    codes = np.fromiter(chain.from_iterable(words), code_type(len(domain.letters)), int(starts[-1]))
    return Written.of(domain.letters, domain.tokens, codes, starts)


def _require_request(count: int, lengths: range, seed: int, which: str) -> None:
    require_count(count, "the number of strings")
    require_count(seed, "the seed")
    if count * max(lengths[-1], 1) > MAX_SAMPLED_LETTERS:
        raise LimitError(
            f"the sample may have more than the limit of {MAX_SAMPLED_LETTERS:,} letters\n"
            "hint: draw it in parts, with a seed for each"
        )
    if which not in KINDS:
        raise FomajError(f"`which` is {', '.join(map(repr, KINDS[:-1]))} or {MIXED!r}, not {which!r}")
