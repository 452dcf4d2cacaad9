"""Passes on strings long enough for whole blocks, entry by entry against the reference."""

import random
from string import ascii_lowercase

import pytest

import fomaj
from fomaj.engine import plan as p
from fomaj.engine.abi import Lettering
from fomaj.engine.planner import Planner
from fomaj.engine.specialisation import Survey
from fomaj.formula import program_of
from fomaj.logic import kernel as k
from tests.engine.agreement import assert_agree
from tests.transformer.marks import slow_but

HEIGHT = """def height(v) := count(z <= v. Q_a(z)) - count(z <= v. Q_b(z))
cached def known(v) := height(v)
def steps := [i < n. height(i) % 3]"""
BODIES = [
    "count(y in x // 2..x + 1. w[y] = w[x])",
    "count(y in x - 40..x + 3. Q_a(y)) * count(y > x. Q_b(y))",
    "x - max(y < x. Q_c(y)) < min(y > x. Q_c(y)) - x",
    "w[max(y < x. w[y] = w[x]) + 1] = w[x + 1]",
    "max(y < x. w[y] = w[x] and w[y - 1] = w[x - 1])",
    "count(y in max(z < x. Q_c(z))..x. Q_a(y))",
    "min(y > x. w[y] != w[x])",
    "Q_c(x) and count(y < x. steps[y] > 0) > 3",
    "count(y > x. w[y] = w[x])",
    "count(y < x. (x - y) % 7 = 2 and Q_a(y))",
    "count(y < x. 3 * y + letter(y) = x)",
    "forall y > x. letter(y) * y > letter(x) * x",
    "min(y > x. known(y) < x // 20 - 3)",
]


def table_of(body, alphabet="abc"):
    return fomaj.parse(f'alphabet "{alphabet}"\n{HEIGHT}\ndef probe := [x <= n. {body}]')


def plan_of(formula):
    probe = program_of(formula).definition("probe")
    return Planner.of(Survey(probe).at(100, Lettering(ranks=3)).specialisation).plan(probe)


@pytest.mark.parametrize("alphabet", slow_but(["abc", "cxaybz", ascii_lowercase], "abc"))
@pytest.mark.parametrize("body", slow_but(BODIES, BODIES[0]))
def test_a_pass_keeps_the_values(body, alphabet):
    formula, rng = table_of(body, alphabet), random.Random(body)
    for length in (0, 1, 33, 140):
        assert_agree(formula, "probe", "".join(rng.choices(alphabet[:3] * 4 + alphabet, k=length)))


@pytest.mark.parametrize("body", BODIES[:-1])
def test_these_are_one_pass(body):
    assert any(isinstance(node, p.PassBody) for node in k.walk(plan_of(table_of(body))))


def test_tallies_grow_to_many_keys():
    """Each height up to 5,000 is met twice, but for the top."""
    pairs = fomaj.parse(f'alphabet "abc"\n{HEIGHT}\ndef pairs := count(x, y < x. height(x) = height(y))')
    assert pairs.evaluate("pairs", string="a" * 5000 + "b" * 5000) == 4999


def test_a_range_that_fails_in_a_skipped_branch_is_no_error():
    text = "def small(v: 0..9) := v\ndef probe := [x. if x < 9 then count(y < x. small(y) > letter(y)) else 0]"
    assert_agree(fomaj.parse(f'alphabet "abc"\n{text}'), "probe", "abc" * 30)


def test_of_witnesses_that_enter_together_the_nearest_counts():
    alphabet, rng = "abcdefghijkl", random.Random(1)
    text = f'alphabet "{alphabet}"\ndef near(x) := min(y in 2 * x..n. w[y] = w[x])\n'
    formula = fomaj.parse(text + "def probe := [sum(x. near(x)), min(x. near(x) = 2 * x + 7)]")
    assert_agree(formula, "probe", "".join(rng.choices(alphabet[:4], k=100)))


def test_a_sum_in_a_skipped_branch_does_not_overflow():
    formula = fomaj.parse("def f(p) := sum(x. if Q_c(x) then sum(y < x. if Q_a(y) then p else 0) else 0)")
    assert formula.evaluate("f", 2**60, string="ac" + "a" * 50) == 2**60


def test_a_search_through_a_huge_range_stops_at_an_early_witness():
    formula = fomaj.parse("accept exists x in 0..10^13. min(y > x. Q_b(y)) = x + 3")
    assert formula.accepts("aaaab" * 20)


@pytest.mark.parametrize("table", ["[i < n. 2^62 * (i + 2)]", "[i < n^6. i]"])
def test_a_table_in_a_skipped_branch_is_not_built(table):
    assert not fomaj.parse(f"def T := {table}\naccept exists x. Q_c(x) and count(y < x. T[y] > 0) > 3").accepts(
        "ab" * 50
    )


def test_tallies_outlive_the_tables_of_a_turn():
    earlier = "let v := max(y < x. y * y % 101 * 4096 = x % 101 * 4096) in [v, 3, v + 1, 7, 2 * v][v % 5]"
    formula = table_of(f"count(z. Q_b(z) and z % 3 = min(y > x. Q_a(y)) % 3) + ({earlier})")
    assert_agree(formula, "probe", "".join(random.Random(1).choices("abc", k=150)))


def test_a_search_that_is_run_often_takes_no_detour_through_the_string():
    """A pass would look far ahead from each `i`, where a scan goes only as far as it is asked."""
    often = "exists x in i..n. Q_b(x) and forall y in i..x. letter(y) + letter(y - i) < 4"
    plan = plan_of(fomaj.parse(f'alphabet "abc"\ndef probe := count(i. {often})'))
    assert any(isinstance(node, p.Scan) for node in k.walk(plan))
