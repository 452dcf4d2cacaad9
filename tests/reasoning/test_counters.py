"""Counter machines against the reference semantics, against SAT, and against damage."""

import random
import warnings
from dataclasses import replace
from math import comb

import numpy as np
import pytest
import z3

from fomaj.errors import FomajError
from fomaj.logic import kernel as k
from fomaj.logic.kernel import Op
from fomaj.reasoning import counters, sat
from fomaj.reasoning.budget import Budget, OutOfBudget
from fomaj.reasoning.counters import invariants
from fomaj.reasoning.counters.allocation import Allocation
from fomaj.reasoning.counters.hulls import HullSearch
from fomaj.reasoning.counters.stepping import Stepper
from fomaj.reasoning.counters.transitions import is_proof, system_of
from fomaj.reasoning.dfa import Dfa
from fomaj.reasoning.findings import NoneUpTo, NoWitness, Outside, OutsideFragment, Witness
from fomaj.reasoning.language import Language
from tests.logic import sentences
from tests.reasoning.counting_sentences import counting_sentence
from tests.reasoning.oracles import every_word, holds, language_in, members

COUNTS = """alphabet "{}"
def A(x) := count(y <= x. Q_a(y))
def B(x) := count(y <= x. Q_b(y))
def d(x) := A(x) - B(x)
def dyck := d(n - 1) = 0 and forall x. d(x) >= 0
accept """


def counting(text, letters="ab"):
    return language_in(COUNTS.format(letters) + text)


def accepting_paths(levels, word):
    states = range(len(levels[0].accepting))
    for level, letter in zip(levels[1:], word, strict=False):
        states = [
            after for state in states for after in level.targets[(level.sources == state) & (level.letters == letter)]
        ]
    return sum(levels[len(word)].accepting[list(states)])


def solver_accepts(system, word):
    """Whether z3's formulas have a run on the word. Their first other variable is the letter."""
    solver = z3.Solver(ctx=system.context)
    state = system.before
    solver.add(system.starts)
    for letter in word:
        after, others = ([z3.FreshConst(x.sort()) for x in part] for part in (system.after, system.others))
        pairs = zip([*system.before, *system.after, *system.others], [*state, *after, *others], strict=True)
        solver.add(
            z3.substitute(system.steps, *pairs), others[0] == (bool(letter) if z3.is_bool(others[0]) else letter)
        )
        state = after
    solver.add(z3.substitute(system.accepts, *zip(system.before, state, strict=True)))
    return solver.check() == z3.sat


def check_machine(language, longest, text="", with_solver=False):
    budget, machine = Budget.of(20), counters.machine(language, Budget.of(20))
    expected = [members(language, length) for length in range(longest + 1)]
    assert list(machine.counts(longest, budget)) == list(map(len, expected)), text
    for length, words in enumerate(expected):
        levels = list(machine.levels(length, length + length % 2, budget))
        for word in every_word(language, length):
            assert accepting_paths(levels, word) == (word in words), (text, word)
    *_, found = machine.walk(longest, budget)
    shortest = next(filter(None, expected), None)
    assert found.word in shortest if shortest else found == NoneUpTo(longest), text
    if automaton := machine.automaton(200, budget):
        assert [[w for w in every_word(language, n) if automaton.accepts(w)] for n in range(longest + 1)] == expected
    if with_solver:
        sentence, normal = machine.stepper.sentence, machine.stepper.allocation.normal
        for is_plain in (False, True):
            system = system_of(Stepper(sentence, Allocation(sentence, normal, is_plain)), budget)
            some = [word for words in expected for word in words[:: len(words) // 2 + 1]]
            for word in [*some[:3], *every_word(language, min(longest, 3))[:2]]:
                assert solver_accepts(system, word) == (word in expected[len(word)]), (text, word)


@pytest.mark.parametrize(
    "text",
    [
        "dyck",
        "forall x. count(y >= x. Q_a(y)) <= count(y >= x. Q_b(y))",
        "forall x. Q_a(x) <-> x < n // 2",
        "count(x. Q_a(x) and Q_b(x + 2)) = count(x. Q_b(x - 1) and d(x + 1) > 0)",
        "M x. M y <= x. w[y] = w[x]",
        "exists x < n, y > x, z > y. Q_a(x) and Q_b(y) and Q_a(z) and (z - x) % 2 = 1 and d(y) = 0",
        "count(x < min(y. Q_b(y)). Q_a(x)) = count(x > max(y. Q_b(y)). Q_a(x))",
        "n = 3 * (n // 3) and forall x < n // 3. Q_a(x) and Q_b(n // 3 + x) and Q_a(n - 1 - x)",
        "count(x in -n..2 * n. not Q_a(x)) = 3 * n - 2",
        "count(x <= n + 1. not Q_b(x - 1) and d(x) <= 0) = 3",
        "d(n - 1) // -2 = -1 or d(n - 1) % -3 = -1 or d(n - 1) // 0 + d(n - 1) % 0 = -2",
        "min(x in 3..2. true) + max(x in 3..2. true) + min(x. false) + max(x. false) = A(n) + 6",
        "max_of(x. d(x)) = 1 and min_of(x in 1..n. d(x)) >= 0",
        "sum(x. [3, -2][letter(x)] * (x % 2)) > 0",
        "count(x. Q_a(x) and exists y > x. Q_b(y) and forall z in x..y. Q_a(z) xor Q_a(z + 1)) > B(n) // 2",
        "count(x. w[x] = w[n - 1 - A(n)]) = 2",
        "Q_a(min(x. d(x) < 0) + 1) and (repeat k < 2 from t := 0. t + A(t + 1)) = 1",
        "dyck and not exists x. forall k < 9. Q_a(x + k) or k > 1",
    ],
)
def test_a_machine_accepts_the_language(text):
    check_machine(counting(text), 5, with_solver=True)


REARRANGED = [
    ("x < 2 * n", "Q_a(x % n) xor x // n = 1"),
    ("x in -1..2 * n + 1", "Q_a(x - n) or x < 0"),
    ("x in 1..3 * n - 1", "Q_a(x // 3) xor x % 3 = 1"),
    ("x <= 2 * n", "Q_b(x) or Q_a(2 * n - x)"),
    ("x in -1..n + 1", "count(y <= x. Q_a(n - 1 - y)) = 1"),
]
AGGREGATES = ["exists {}. {}", "forall {}. {} or x < 2", "M {}. {}", "count({}. {}) % 3 = 1"]
AGGREGATES += ["sum({}. if {} then 2 else -1) > 0", "min({}. {}) < n", "max({}. {}) % 2 = 0"]


@pytest.mark.parametrize("place", [0, *[pytest.param(at, marks=pytest.mark.slow) for at in range(1, len(REARRANGED))]])
def test_a_variable_that_is_out_of_step_with_the_string(place):
    for at, aggregate in enumerate(AGGREGATES):
        text = aggregate.format(*REARRANGED[(place + at) % len(REARRANGED)])
        check_machine(counting(text), 4, text)


def test_attempts_to_rearrange_do_not_multiply():
    nested = " ".join(f"exists x{i + 1} in x{i}..2 * n." for i in range(12))
    assert isinstance(counters.search(counting(f"exists x0. {nested} Q_a(x12 * x12)"), Budget.of(20)), Outside)


def random_language(seed):
    """One in the fragment that tells strings of one length apart, and the length up to which to try it."""
    rng = random.Random(seed)
    while True:
        letters, size = rng.choice(["ab", "ab", "abc"]), rng.choice([2, 3, 3, 4])
        text = counting_sentence(rng, letters, size) if seed % 5 else sentences.sample(rng, size=size - 1).text
        try:
            with warnings.catch_warnings(action="ignore"):
                language = language_in(text)
            longest = {2: 5, 3: 4}.get(len(language.alphabet), 2)
            words = every_word(language, longest)
            if len({holds(language, word) for word in rng.choices(words, k=10)}) == 2:
                machine = counters.machine(language, small := replace(Budget.of(), memory=4 << 20))
                if list(machine.counts(longest, small)):
                    members(language, longest)
                    return language, longest, text
        except (FomajError, OutsideFragment):  # there is no small machine, or a declared range fails
            pass


def test_random_sentences():
    for seed in range(1, 5):
        check_machine(*random_language(seed), with_solver=seed % 4 == 0)


@pytest.mark.slow
def test_many_random_sentences():
    for seed in range(5, 50):
        check_machine(*random_language(seed), with_solver=seed % 4 == 0)


@pytest.mark.slow
def test_the_search_agrees_with_sat_on_longer_strings():
    for seed in range(200, 220):
        (first, _, one), (second, _, other) = random_language(seed), random_language(seed + 1000)
        long_enough = k.prim(Op.LE, k.Const(seed % 3 * 4), k.N)
        if first.alphabet == second.alphabet:
            both = Language(first.alphabet, k.prim(Op.AND, long_enough, first.sentence, second.sentence))
            found, expected = counters.search(both, Budget.of(1)), sat.search(both, Budget.of(), up_to=12)
            shortest = len(expected.word) if isinstance(expected, Witness) else None
            if isinstance(found, Witness):
                assert holds(both, found.word), (one, other)
                assert shortest == (len(found.word) if len(found.word) <= 12 else None), (one, other)
            elif shortest is not None:
                assert isinstance(found, NoneUpTo) and found.length < shortest, (one, other)


def test_catalan_numbers():
    expected = [0 if length % 2 else comb(length, length // 2) // (length // 2 + 1) for length in range(301)]
    for text in ("dyck", "A(n) = B(n) and forall x. count(y >= x. Q_a(y)) <= count(y >= x. Q_b(y))"):
        assert list(counters.machine(counting(text), Budget.of()).counts(300, Budget.of())) == expected


@pytest.mark.parametrize(
    "claim",
    [
        "dyck <-> (forall x. 2 * B(x) <= x + 1) and (half x. Q_a(x)) and half x. Q_b(x)",
        "dyck -> n % 2 = 0",
        "dyck -> n = 0 or count(x. Q_a(x) and Q_b(x + 1)) = 1 + count(x. Q_b(x) and Q_a(x + 1))",
        "(A(n) = B(n) and forall x. Q_a(x) -> B(x) = 0) <-> n % 2 = 0 and forall x. Q_a(x) <-> x < n // 2",
        "Q_b(0) and (M x. Q_a(x)) -> exists x. d(x) = 0",
        "(M x. Q_a(x)) -> (M x < n // 2. Q_a(x)) or M x >= n // 2. Q_a(x)",
        "count(x. Q_a(x) and Q_b(x + 1)) = count(x. Q_b(x) and Q_a(x + 1)) <-> n = 0 or w[0] = w[n - 1]",
    ],
)
def test_claims_that_hold(claim):
    assert counters.search(counting(f"not ({claim})"), Budget.of(120)) == NoWitness()


def test_spacer_finds_an_invariant():
    system = system_of(
        counters.stepper_of(counting("2 * A(n) < B(n) and forall x. 3 * A(x) >= B(x) + A(x)"), Budget.of()), Budget.of()
    )
    assert is_proof(system, invariants.by_spacer(system, False, Budget.of(60)), Budget.of())


@pytest.mark.parametrize(
    "text",
    [
        "n >= 3000000000",
        "d(n - 1) = 1000000 and forall x. d(x) > 0",
        "n = 2 * 10^6 and forall x. Q_a(x) <-> x < n // 2",
        "A(n) * 2^30 > 2^62 + B(n)",
    ],
)
def test_a_far_witness_is_never_proved_away(text):
    assert isinstance(counters.search(counting(text), Budget.of(0.5)), NoneUpTo | Outside)


def test_a_witness_is_shortest():
    found = counters.search(counting("dyck and max_of(x. d(x)) >= 40"), Budget.of())
    assert found == Witness((0,) * 40 + (1,) * 40)
    by_totals = counting("n > 20 and n % 3 = 0 and forall x. Q_a(x) <-> 3 * x < n")
    assert counters.search(by_totals, Budget.of()) == Witness((0,) * 7 + (1,) * 14)
    assert counters.search(by_totals, Budget.of(), up_to=20) in (NoneUpTo(20), NoWitness())


def test_a_machine_with_few_states_is_an_automaton():
    shallow = counters.machine(counting("dyck and forall x. d(x) <= 2 and exists y >= x. Q_b(y)"), Budget.of())
    automaton = shallow.automaton(3000, Budget.of())
    assert list(automaton.counts(40, Budget.of()))[-1] == 2**19
    assert counters.machine(counting("dyck"), Budget.of()).automaton(3000, Budget.of()) is None


def test_an_automaton_alongside():
    alternating = Dfa(np.array([[1, 2], [2, 0], [2, 2]], dtype=np.int32), np.array([True, False, False]))
    var, shallow = k.Var("regex", k.BOOL), counting("dyck and forall x. d(x) <= 1")
    differ = Language(shallow.alphabet, k.prim(Op.XOR, var, shallow.sentence), {var: alternating})
    assert counters.search(differ, Budget.of()) == NoWitness()
    deep = replace(differ, sentence=k.prim(Op.XOR, var, counting("dyck").sentence))
    check_machine(deep, 6, with_solver=True)


def test_a_damaged_invariant_is_refused():
    budget = Budget.of()
    system = system_of(counters.stepper_of(counting("dyck and Q_a(n - 1)"), budget), budget)
    invariant = HullSearch(system, with_verdict=False).invariant(budget)
    assert is_proof(system, invariant, budget)
    depth = next(x for x, size in zip(system.before, system.stepper.sizes, strict=True) if size is None)
    stray = z3.Bool("stray", system.context)
    for damaged in (
        invariant & (depth != 0),  # false at the start
        invariant & (depth != 1000),  # lost by a step, far from the start
        invariant | (depth == 0),  # true of an accepting state
        invariant & stray,
        invariant & ~z3.substitute(system.steps, (system.others[0], ~system.others[0])),
    ):
        assert not is_proof(system, damaged, budget)


def test_a_search_that_lies_gives_no_proof(monkeypatch):
    monkeypatch.setattr(HullSearch, "invariant", lambda self, budget: self._system.state[0] <= 10**5)
    monkeypatch.setattr(invariants, "by_spacer", lambda system, is_global, budget: ~system.accepts)
    assert isinstance(counters.search(counting("d(n - 1) = 10^6"), Budget.of(1)), NoneUpTo)


@pytest.mark.parametrize(
    ("text", "part", "reason"),
    [
        ("n > 1 and A(n) * B(n) = n", "A(n) * B(n)", "multiplies"),
        ("forall x. exists y > x. d(y) < d(x)", "exists y > x. d(y) < d(x)", "two different positions"),
        ("forall x. w[x] = w[n - 1 - x]", "w[x] = w[n - 1 - x]", "neither fixed"),
    ],
)
def test_what_is_outside_the_fragment_is_pointed_at(text, part, reason):
    outside = counters.search(counting(text), Budget.of())
    assert outside.span.source.text[outside.span.offset : outside.span.end] == part.rstrip(")]")
    assert reason in outside.reason


def test_a_deep_chain_of_counts_is_translated_once():
    lines = [f"def P{i + 1}(x) := count(y <= x. P{i}(y)) > count(y <= x. Q_b(y) and P{i}(y))" for i in range(25)]
    check = language_in('alphabet "ab" def P0(x) := Q_a(x) ' + " ".join(lines) + " accept P25(n - 1)")
    assert list(counters.machine(check, Budget.of(20)).counts(2, Budget.of(20))) == [0, 1, 3]


def test_too_many_guesses_end_the_walk_at_once():
    guesses = " xor ".join(f"(count(y > x. Q_a(y) and y % 13 = {r}) % 5 = 1)" for r in range(12))
    machine = counters.machine(counting(f"forall x. {guesses}"), Budget.of())
    with pytest.raises(OutOfBudget, match=r"too many states|MB"):
        next(machine.walk(None, Budget.of()))


@pytest.mark.slow
def test_limits():
    hard = counting("A(n) = 10^6 and B(n) - count(x. Q_c(x)) = 10^6 and forall x. d(x) >= 0", "abc")
    assert counters.search(hard, Budget.of(0.3)).stopped == "the time ran out"
    with pytest.raises(OutOfBudget, match="MB"):
        list(counters.machine(hard, Budget.of()).walk(None, replace(Budget.of(), memory=1 << 20)))
