"""`fomaj.sample`: uniformity against exact counts, the order that SAT follows, and near misses."""

import random
import re
from collections import Counter

import pytest

import fomaj
from fomaj.errors import FomajError, LimitError
from fomaj.reasoning import outlines
from fomaj.reasoning.budget import Budget
from fomaj.reasoning.dice import Dice
from fomaj.reasoning.paths import UniformWords
from fomaj.reasoning.sat.variety import NearestWords
from fomaj.workbench.sampling import sample
from tests.reasoning.oracles import language_in, members

BY_SUFFIXES = """alphabet "ab" accept (half x. Q_a(x)) and
    forall x. (exists y > x. Q_b(y)) -> count(y >= x. Q_a(y)) <= count(y >= x. Q_b(y)) + 1"""


class EveryNumber(Dice):
    """In place of random numbers, it counts."""

    def __init__(self):
        self.given = Counter()

    def below(self, end):
        self.given[end] += 1
        return self.given[end] - 1


@pytest.mark.parametrize(
    ("text", "method"),
    [
        ('alphabet "abc" accept not exists x. w[x] = w[x + 2]', "automata"),
        ('alphabet "ab" accept forall x. M y <= x + 1. Q_a(y)', "counters"),
        ('alphabet "ab" accept M x < n // 2. w[x] = w[x + 1]', "counters"),
        (BY_SUFFIXES, "counters"),
    ],
)
def test_each_number_gives_another_string(text, method):
    """So the draws are exactly as uniform as the numbers are."""
    language = language_in(text)
    found = outlines.outline(language, range(3, 8), Budget.of())
    assert found.method == method
    for length in range(3, 8):
        expected = members(language, length)
        assert found.words.count(length) == len(expected)
        assert sorted(found.words.draw([length] * len(expected), EveryNumber())) == expected


def chi_squared(counts, cells):
    mean = sum(counts.values()) / cells
    return sum((times - mean) ** 2 / mean for times in counts.values()) + (cells - len(counts)) * mean


@pytest.mark.parametrize(
    ("name", "length", "which", "strings", "method"),
    [
        ("dyck1", 10, "accepted", 42, "counters"),
        ("tomita4", 6, "accepted", 44, "automata"),
        ("dyck1", 6, "rejected", 59, "counters"),
        ("dyck2", 6, "accepted", 40, "trials"),
    ],
)
def test_uniformity_against_exact_counts(name, length, which, strings, method):
    drawn = sample(fomaj.load(name), 4000, length, which=which)
    assert set(drawn.methods) == {method} and all(drawn.uniform)
    assert len(set(drawn)) == strings
    assert chi_squared(Counter(drawn), strings) < 2 * strings  # more than four standard deviations above the mean


def test_lengths_are_uniform_among_those_that_have_strings():
    lengths = Counter(map(len, sample(fomaj.load("dyck1"), 3000, (0, 11))))
    assert set(lengths) == {0, 2, 4, 6, 8, 10} and chi_squared(lengths, 6) < 25
    assert set(map(len, sample(fomaj.load("dyck1"), 50, range(1, 30, 7), which="mixed"))) == {1, 8, 15, 22, 29}


def test_long_strings_have_the_right_shape():
    """Of the balanced strings of 2k letters, those that begin with () are as many as all of 2k - 2."""
    drawn = sample(fomaj.load("dyck1"), 2000, 200, seed=5)
    assert abs(sum(string.startswith("()") for string in drawn) - 2000 * 101 / 398) < 80
    assert len(set(drawn)) == 2000


def test_sat_gives_the_first_string_in_the_order_of_the_rankings():
    language = language_in('alphabet "abc" accept not exists x < n, d in 1..n. forall i < d. w[x + i] = w[x + d + i]')
    square_free, rng = members(language, 6), random.Random(0)
    nearest = NearestWords(language, 6, Budget.of())
    for seed in range(40):
        wish, dice = tuple(rng.choices(range(3), k=6)), Dice(seed)
        rankings = [[letter, *dice.shuffled(range(3))] for letter in wish]
        first = min(square_free, key=lambda word: [order.index(at) for order, at in zip(rankings, word, strict=True)])
        assert nearest.nearest(wish, Dice(seed)) == first
    nearest.close()


def test_a_seed_gives_these_strings_everywhere():
    drawn = [
        sample(fomaj.load(name), 2, length, seed=1) for name, length in (("parity", 12), ("dyck1", 12), ("ww", 24))
    ]
    assert drawn == [
        ["101011001101", "111010011010"],
        ["(()(()()))()", "()(())(())()"],
        ["abaabbbabbbaabaabbbabbba", "aabbaaaabbabaabbaaaabbab"],
    ]
    assert [one.methods[0] for one in drawn] == ["automata", "counters", "SAT"]
    assert sample(fomaj.load("ww"), 2, 24, seed=2) != drawn[-1]


def edit_distance(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        before, row = row, [i]
        for j, y in enumerate(b):
            row.append(min(before[j] + (x != y), before[j + 1] + 1, row[j] + 1))
    return row[-1]


@pytest.mark.parametrize(("name", "length"), [("anbn", 12), ("anbn", 13), ("anbncn", 10), ("ww", 12), ("anbn", (0, 3))])
def test_near_misses_are_near(name, length):
    formula = fomaj.load(name)
    drawn, accepted = (
        sample(formula, 30, length, which="near-misses"),
        list(fomaj.words(formula, 12 + 2 * (name == "anbn"))),
    )
    assert len(drawn) == 30 and not any(drawn.accepted + drawn.uniform) and len(set(drawn)) > 5
    assert all(1 <= min(edit_distance(string, other) for other in accepted) <= 3 for string in drawn)


def test_near_misses_where_edits_never_miss():
    drawn = sample(fomaj.load("bigram"), 20, 80, which="near-misses")
    assert all(re.fullmatch("b*a*", string) for string in drawn) and len(set(drawn)) > 5


def test_a_mixed_sample_takes_turns():
    drawn = sample(fomaj.load("flare_dyck_2_3"), 7, 20, which="mixed")
    assert drawn.accepted == [True, False] * 3 + [True] and all(isinstance(string, tuple) for string in drawn)
    everything = fomaj.parse('alphabet "ab" accept true')
    assert sample(everything, 4, 5, which="mixed").accepted == [True] * 4
    assert sample(fomaj.load("dyck1"), 4, 5, which="mixed").accepted == [False] * 4


def test_when_there_are_none():
    assert sample(fomaj.load("dyck1"), 5, 7) == sample(fomaj.load("ww"), 5, 31) == []
    everything, nothing = (fomaj.parse(f'alphabet "ab" accept n {relation} 3') for relation in (">=", "<"))
    assert sample(everything, 5, 9, which="rejected") == sample(everything, 5, 9, which="near-misses") == []
    assert sample(nothing, 5, 9, which="near-misses") == []
    assert sample(fomaj.load("dyck1"), 2, 0) == ["", ""]
    assert sample(fomaj.load("dyck1"), 0, 4) == []


def test_a_pattern_and_a_chosen_alphabet():
    assert all(re.fullmatch("(ab|c)*", string) for string in sample(re.compile("(ab|c)*"), 20, 30))
    assert set("".join(sample(fomaj.parse("M x. Q_a(x)"), 20, 9, alphabet="xa"))) == {"a", "x"}


def test_a_damaged_draw_is_caught(monkeypatch):
    draw = UniformWords.draw
    monkeypatch.setattr(UniformWords, "draw", lambda *given: [word[::-1] for word in draw(*given)])
    for which in ("accepted", "near-misses"):
        with pytest.raises(AssertionError):
            sample(fomaj.load("dyck1"), 5, 10, which=which)


def test_a_range_that_fails_is_an_error():
    formula = fomaj.parse('alphabet "ab" def ones: 0..3 := count(x. Q_a(x)) accept ones * ones > n')
    with pytest.raises(FomajError, match="declared range"):
        sample(formula, 5, 10)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((-1, 4), "number of strings"),
        ((1, "4"), "length"),
        ((1, (5, 4)), "least first"),
        ((1, -2), "0 or more"),
        ((1, 4, 1.5), "seed"),
        ((1, 10**6), "limit"),
        ((10**7, 500), "limit"),
    ],
)
def test_bad_requests(arguments, message):
    with pytest.raises(FomajError, match=message):
        sample(fomaj.load("dyck1"), *arguments)


def test_the_time_limit():
    pigeons = fomaj.parse('alphabet "abcdefghijklmnopqrst" accept forall x, y < x. w[x] = w[y] -> x * y < 0')
    with pytest.raises(LimitError, match="time ran out"):
        sample(pigeons, 1, 21, timeout=0.5)


FLARE = [path.stem for name, path in fomaj.examples().items() if name.startswith("flare_")]


@pytest.mark.slow
@pytest.mark.parametrize("name", FLARE)
def test_every_language_of_flare(name):
    drawn = sample(fomaj.load(name), 40, (30, 31), which="mixed", timeout=None)
    assert sum(drawn.accepted) == 20 and len(set(drawn)) > 15
