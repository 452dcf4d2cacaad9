"""Strings of many lengths share a run, though the code and its settings may change with the length."""

import random

import numpy as np
import pytest

import fomaj
from fomaj.formula import checker_of


@pytest.mark.parametrize("jobs", [1, 3])
def test_each_string_is_decided_at_its_own_length(jobs):
    formula = fomaj.parse(
        """parameter third := n // 3
           def width := bitlen(n)
           def squares := count(x. x * x < n)
           accept (count(x < third. Q_a(x)) + width + squares) % 2 = 0"""
    )
    rng = random.Random(0)
    strings = ["".join(rng.choices("ab", k=rng.randrange(4, 16) * rng.randrange(2))) for _ in range(300)]
    codes = np.array([letter == "b" for letter in "".join(strings)], np.uint8)
    found = checker_of(formula).verdicts("ab", codes, np.cumsum([0, *map(len, strings)]), jobs=jobs)
    assert found.tolist() == [formula.accepts(string, engine="reference") for string in strings]


@pytest.mark.parametrize("limit", ["n + 1", "2 * n - 3", "n * n", "n^3 - 4", "top"])
def test_a_declared_range_follows_the_length_of_each_string(limit):
    formula = fomaj.parse(
        f"def top := n + 1 def size: 0..{limit} := count(x. Q_a(x)) + 2 * count(x. Q_b(x)) accept size > 2"
    )
    assert [verdict for _, verdict in fomaj.check(formula, ["aaaaaaaaa", "aacc", "bbcccc"] * 9)] == [1, 0, 1] * 9
    with pytest.raises(fomaj.FomajError, match=r"4 is outside(.|\n)*\"bb\""):
        list(fomaj.check(formula, ["aaaaaaaaa"] * 50 + ["bb", "aaaaaaaaa"]))
