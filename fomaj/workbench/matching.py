"""A regular expression on many strings. The verdicts are those of `re.fullmatch`, which may itself never end.

So a pattern goes by its automaton. Python's matcher is left only where it can backtrack little, and for the patterns
that nothing else can match, such as those that refer to a group.
"""

import re
from functools import cached_property, partial, reduce
from itertools import pairwise

import numpy as np

from fomaj.errors import FomajError, LimitError
from fomaj.logic.limits import room_to_recurse
from fomaj.reasoning.automata.matching import Items, matches, parser
from fomaj.reasoning.automata.patterns import automaton_of_pattern, letters_of_pattern
from fomaj.reasoning.budget import Budget
from fomaj.reasoning.dfa import Dfa
from fomaj.workbench.blocks import Block, Codes, Verdicts

_SECONDS_FOR_AUTOMATA = 1.0
_MANY_STRINGS = 64
_FEW_CHOICES = 2  # with so many, Python's matcher takes quadratic time at most


class PatternMatcher:
    def __init__(self, pattern: re.Pattern[str]) -> None:
        self.pattern = pattern
        self._seconds_left = _SECONDS_FOR_AUTOMATA
        self._built: dict[bool, tuple[dict[str, int], Dfa]] = {}  # for letters and for tokens: the columns, and the DFA

    def verdicts(self, block: Block) -> Verdicts:
        if self._is_regular and self._choices > 1 and (found := self._automaton(block)):
            (columns, dfa), written = found, block.written()
            letters = np.array([columns[letter] for letter in block.letters], np.int32)
            return verdicts_by(dfa, letters[written.codes], written.starts)
        is_safe = self._choices <= _FEW_CHOICES or not self._is_regular
        match = self.pattern.fullmatch if is_safe else partial(matches, self.pattern)
        return np.fromiter(map(bool, map(match, block.texts())), bool, block.count)

    @cached_property
    def _is_regular(self) -> bool:
        try:
            letters_of_pattern(self.pattern)
        except FomajError:
            return False
        return True

    @cached_property
    @room_to_recurse()
    def _choices(self) -> float:
        return _choices_in(parser.parse(self.pattern.pattern, self.pattern.flags))

    def _automaton(self, block: Block) -> tuple[dict[str, int], Dfa] | None:
        """It is built again when a block brings a new letter."""
        columns, dfa = self._built.get(block.tokens, ({}, None))
        if dfa is None or not columns.keys() >= set(block.letters):
            letters = list(dict.fromkeys([*columns, *block.letters]))
            if not letters or not self._seconds_left:
                return None
            budget = Budget.of(self._seconds_left)
            try:
                dfa = automaton_of_pattern(self.pattern, letters, block.tokens, budget)
            except LimitError:
                self._seconds_left = 0
                return None
            self._seconds_left = budget.seconds_left
            self._built[block.tokens] = {letter: column for column, letter in enumerate(letters)}, dfa
        return self._built[block.tokens]


def verdicts_by(dfa: Dfa, letters: Codes, starts: Codes) -> Verdicts:
    """NumPy takes a step of many strings at once. For a few long ones, a plain loop is quicker."""
    if len(starts) > _MANY_STRINGS or len(letters) < dfa.moves.size:
        return dfa.verdicts(letters, starts)
    moves = dfa.moves.tolist()
    runs = (letters[start:end].tolist() for start, end in pairwise(starts))
    return dfa.accepting[[reduce(lambda state, letter: moves[state][letter], run, 0) for run in runs]]


def _choices_in(items: Items) -> float:
    """The places in a regular pattern to which a match may have to go back. Under a repetition they are countless."""
    total = 0.0
    for operation, argument in items:
        if operation.name == "BRANCH":
            total += 1 + max(map(_choices_in, argument[1]))
        elif operation.name in ("SUBPATTERN", "ASSERT", "ASSERT_NOT"):
            total += _choices_in(argument[-1])
        elif operation.name in ("MAX_REPEAT", "MIN_REPEAT"):
            least, most, repeated = argument
            inside = _choices_in(repeated)
            total += float("inf") if inside and most > 1 else inside + (least < most)
    return total
