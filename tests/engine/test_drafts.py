"""Code that starts unoptimised, and is replaced in the middle of a run."""

import random

import pytest

import fomaj
from fomaj.engine import linker, worker
from tests.engine.agreement import assert_sample_agrees
from tests.logic import sentences

SPIN = "def spin(k) := count(i < k. i * i % 7 = n)"


@pytest.fixture(autouse=True)
def drafts(optimised, fresh_code, monkeypatch):
    monkeypatch.setattr(linker, "DRAFT_TURNS", 1000)


def loaded():
    """Whether each definition of this test is a draft, in the order of loading."""
    return [unit.is_draft for unit in linker._by_digest.values()]


def test_code_stays_a_draft_until_it_is_hot_and_is_optimised_from_then_on(monkeypatch):
    formula = fomaj.parse(SPIN)
    assert (formula.evaluate("spin", 7, string="a"), loaded()) == (2, [True])
    assert (formula.evaluate("spin", 7 * 10**6, string="a"), loaded()) == (2 * 10**6, [False])
    monkeypatch.setattr(linker, "_by_digest", {})  # as in the next process
    assert (formula.evaluate("spin", 14, string="a"), loaded()) == (4, [False])


def test_many_short_calls_make_a_callee_hot_but_not_its_caller():
    formula = fomaj.parse(
        f"cached {SPIN} cached def few(k) := spin(k) + spin(k + 7) def all := sum(k < 300. few(7 * k))"
    )
    assert formula.evaluate("all", string="a") == 2 * 300**2
    assert loaded() == [True, True, False]


@pytest.mark.parametrize("jobs", [1, 3])
@pytest.mark.parametrize("patience", [-1, 10**9], ids=["goes on", "starts over"])
def test_a_call_that_is_under_way(restless, monkeypatch, jobs, patience):
    monkeypatch.setattr(worker, "_YOUNG_MILLISECONDS", patience)
    monkeypatch.setattr(worker, "_CALLEES_SHARE", 0)
    formula = fomaj.parse(
        """def row(x): table of 0..2000 := [i < 50. i + x]
           def rows(k) := [x < k. row(x)[48..50]]
           def joined(k) := [row(0)[0..2], rows(k)[k - 1], row(1)[0..2]]"""
    )
    with pytest.raises(fomaj.FomajError, match="2000 is outside"):
        formula.evaluate("rows", 3000, jobs=jobs)
    assert formula.evaluate("joined", 1900, jobs=jobs) == ((0, 1), (1947, 1948), (1, 2))
    assert loaded() == [False, False, True]


def test_what_a_draft_has_remembered_is_kept():
    formula = fomaj.parse("cached def T(k) := [i < k. i * i % 7] def last(k) := T(k)[k - 1]")
    assert [formula.evaluate("last", k) for k in (3, 10**6, 3)] == [4, 0, 4]
    optimised = next(unit for unit in linker._by_digest.values() if not unit.is_draft)
    assert {unit.links[0] for unit in list(linker.units.values())[-3:] if unit.digest == optimised.digest} == {
        optimised.links[0]
    }


@pytest.mark.parametrize("seed", [*range(3), *[pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 40)]])
def test_random_sentences_agree_whenever_they_are_optimised(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(linker, "DRAFT_TURNS", rng.choice([2, 30, 10**9]))
    assert_sample_agrees(sentences.sample(rng), rng, jobs=2)
