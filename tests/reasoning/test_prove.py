"""`prove`, from Python."""

import _thread
import re
import signal
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import z3

import fomaj
from fomaj.logic import kernel as k
from fomaj.reasoning import choosing
from fomaj.reasoning.automata import building, translation
from fomaj.reasoning.budget import Budget
from fomaj.reasoning.findings import NoneUpTo, NoWitness, Outside, OutsideFragment, Witness
from fomaj.reasoning.language import Language
from fomaj.workbench import proofs
from tests.reasoning.oracles import holds, language_in, questions
from tests.reasoning.regular_sentences import regular_sentence

parse = fomaj.parse
HUGE = 'alphabet "ab" accept forall x. Q_a(x) and Q_b(x + 40) -> exists y. y = x + 40 and Q_a(y - 40)'


def over_ab(sentence):
    return parse(f'alphabet "ab" accept {sentence}')


def test_a_proof_is_true_and_nothing_else_is():
    sorted_, pattern = over_ab("forall x, y > x. not (Q_b(x) and Q_a(y))"), re.compile("a*b*")
    proof = fomaj.prove(sorted_, pattern)
    assert proof and (proof.verdict, proof.method, proof.counterexample) == ("proved", "automata", None)
    assert str(proof).startswith("proved, for strings of every length")
    refuted = fomaj.prove(sorted_)
    assert not refuted and (refuted.verdict, refuted.counterexample, refuted.values) == ("refuted", "ba", (False,))
    empty = fomaj.prove(sorted_, re.compile("a*b*[ab]|"), implies=True), fomaj.prove(over_ab("n > 0"))
    assert empty[0] and not empty[1] and empty[1].counterexample == ""


def test_up_to_bounds_the_claim():
    formula = over_ab("n < 5")
    assert str(fomaj.prove(formula, up_to=4)).startswith("proved, for strings of at most 4 letters")
    assert fomaj.prove(formula, up_to=5).counterexample == "aaaaa"


def test_letter_means_each_formulas_own_order():
    first = parse('alphabet "abc" accept letter(0) = 0')
    second = parse('alphabet "cba" def rank(x) := letter(x) accept rank(0) = 2')
    assert fomaj.prove(first, second) and fomaj.prove(second, first)
    assert fomaj.prove(first, parse('alphabet "cba" accept letter(0) = 0')).counterexample == "a"
    assert fomaj.prove(second, parse("Q_a(0)"), alphabet="ac")
    assert fomaj.prove(second, fomaj.automaton(first))


def test_alphabets_must_agree():
    with pytest.raises(fomaj.FomajError, match="the alphabets differ"):
        fomaj.prove(over_ab("true"), parse('alphabet "abc" accept true'))


@pytest.mark.parametrize(
    ("sentence", "counterexample"),
    [
        ("forall x. Q_a(x) or Q_b(x)", "c"),
        ("forall x. x + 1 < n -> w[x] = w[x + 1]", "ab"),
        ("forall x < n - 2. w[x] = w[x + 1] or w[x] = w[x + 2] or w[x + 1] = w[x + 2]", "abc"),
        ("count(x. not exists y < x. w[y] = w[x]) < 4", "abcd"),
        ("forall x. Q_a(x) and w[x] = w[x + 2] -> Q_a(x + 2)", None),
    ],
)
def test_without_an_alphabet_any_letter_may_occur(sentence, counterexample):
    proof = fomaj.prove(parse(sentence))
    assert (proof.counterexample, bool(proof)) == (counterexample, counterexample is None)


def test_a_few_letters_do_not_stand_for_all_where_any_two_are_compared():
    formula = parse("n < 20 or exists x, y < x. w[x] = w[y]")  # false of 20 different letters
    assert (fomaj.prove(formula).verdict, fomaj.prove(formula).up_to) == ("unknown", 8)
    assert fomaj.prove(formula, up_to=3).up_to == 3


def test_a_counterexample_past_the_few_letters_is_not_called_shortest():
    proof = fomaj.prove(parse("n < 20 or exists x. w[x] != w[0]"))
    assert (proof.verdict, len(proof.counterexample), proof.up_to) == ("refuted", 20, 8)
    assert "no shorter string" not in str(proof)


def test_a_pattern_that_makes_python_backtrack_is_no_obstacle(monkeypatch):
    pattern = re.compile("(a*b*)*c")
    formula = parse('alphabet "abc" accept (forall x. Q_c(x) <-> x = n - 1) and n > 0 or n = 60 and forall x. Q_a(x)')
    assert fomaj.prove(formula, pattern).counterexample == "a" * 60
    monkeypatch.setattr(proofs, "METHODS", {})
    proof = fomaj.prove(parse('alphabet "a" accept n > 50 and exists x. x * x = n'), re.compile("(a*)*b"))
    assert (proof.method, proof.counterexample) == ("enumeration", "a" * 64)


def test_a_patterns_letter_outside_the_alphabet_gets_a_note():
    assert "not in the alphabet" in str(fomaj.prove(over_ab("true"), re.compile("(a|b|c)*")))
    assert not fomaj.prove(over_ab("true"), re.compile("(a|b)*")).notes


def test_a_narrow_range_hides_no_values_of_a_free_variable():
    formula = parse("def f(x: 0..3) := x < 5 def g(x: 0..10) := x < 3 def h(x) := x < 3 def k(x: -1..n + 1) := x <= n")
    for names in (["f", "g"], ["g", "f"]):
        with pytest.raises(fomaj.FomajError, match="3 is outside the declared range"):
            fomaj.prove(formula, definitions=names)
    assert "only about x in 0..3" in str(fomaj.prove(formula, definitions=["h", "f"]))
    assert "only about x in 0..n, the positions" in str(fomaj.prove(formula, definitions=["h", "h"]))
    assert "only about x in -1..n + 1" in str(fomaj.prove(formula, definitions="k"))


def test_without_an_alphabet_a_dot_misses_the_line_break():
    assert fomaj.prove(parse("true"), re.compile(".*")).counterexample == "\n"
    assert fomaj.prove(parse("true"), re.compile("(?s).*"))
    with pytest.raises(fomaj.FomajError, match="an alphabet is needed"):
        fomaj.prove(parse("true"), re.compile(r"\w*"))


def test_tokens():
    formula = parse('alphabet ["the", "cat"] accept forall x. w[x] = "the" -> w[x + 1] = "cat"')
    assert fomaj.prove(formula, re.compile("((the )?cat( |$))*"))
    assert fomaj.prove(formula, re.compile("(the cat ?)*")).counterexample == ("cat",)


DEFINITIONS = """
alphabet "ab"
def before(x, y) := x < y
def gap(x, y) := exists z. x <= z < y
def near(x, y) := x < y < x + 3
def first := min(x. Q_a(x))
def leading := count(x. forall y <= x. Q_b(y))
def either(p: bool, k: -2..3) := p or k < 2
def rows(T: table of int) := true
"""


def test_definitions_with_free_variables():
    formula = parse(DEFINITIONS)
    assert fomaj.prove(formula, definitions=["before", "gap"]) and fomaj.prove(
        formula, definitions=["first", "leading"]
    )
    assert fomaj.prove(formula, definitions=["near", "gap"], implies=True)
    proof = fomaj.prove(formula, definitions=["before", "near"])
    assert (proof.counterexample, proof.arguments, proof.values) == ("aaaa", {"x": 0, "y": 3}, (True, False))
    assert fomaj.prove(formula, definitions="either").arguments == {"p": False, "k": 2}
    assert fomaj.prove(formula, parse("def before(u, v) := not v <= u"), definitions="before")
    assert fomaj.prove(parse("def f(x) := x >= 0"), parse("def g(x) := x < n"))


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"definitions": ["before", "first"]}, "the same parameters"),
        ({"definitions": "first"}, "about formulas"),
        ({"definitions": "rows"}, "no free variable"),
        ({"definitions": "befor"}, "did you mean `before`"),
        ({}, "no `accept`"),
        ({"definitions": "near", "implies": True}, "needs two"),
        ({"definitions": "near", "implies": 5}, "True or False"),
        ({"definitions": "near", "up_to": -1}, "0 or more"),
        ({"definitions": "near", "timeout": float("nan")}, "positive number"),
        ({"second": "dyck1"}, "a str is no language"),
    ],
)
def test_a_claim_that_makes_no_sense(options, complaint):
    with pytest.raises(fomaj.FomajError, match=complaint):
        fomaj.prove(parse(DEFINITIONS), **options)


@pytest.fixture
def automata_alone(monkeypatch):
    for name in set(choosing.METHODS) - {"automata"}:
        monkeypatch.delitem(choosing.METHODS, name)


@pytest.mark.usefixtures("automata_alone")
class TestDamage:
    """Whatever goes wrong in an automaton, the answer is a fault, and not a verdict."""

    @staticmethod
    def damage(monkeypatch, change):
        sound = translation.Translator.formula
        monkeypatch.setattr(translation.Translator, "formula", lambda *given: change(sound(*given)))

    def test_a_false_counterexample_is_not_shown(self, monkeypatch):
        self.damage(monkeypatch, lambda own: replace(own, outputs=(0, 1, *own.outputs[2:])))
        with pytest.raises(AssertionError, match="disagree"):
            fomaj.prove(over_ab("n < 3"))

    def test_a_false_proof_is_not_given(self, monkeypatch):
        self.damage(monkeypatch, lambda own: replace(own, outputs=(0,) * len(own.outputs)))
        with pytest.raises(AssertionError, match="disagree"):
            fomaj.prove(over_ab("n < 3"))

    @pytest.mark.parametrize("state", range(3))
    def test_a_wrong_move_is_not_exported(self, monkeypatch, state):
        def misdirected(own):
            moves = own.moves.copy()
            moves[state, -1] = (moves[state, -1] + 1) % 3
            return replace(own, moves=moves)

        self.damage(monkeypatch, misdirected)
        with pytest.raises(AssertionError, match="disagree"):
            fomaj.automaton(over_ab("count(x. Q_a(x)) % 3 = 0"))


def test_methods_that_contradict_each_other_give_no_answer():
    methods = {"one": lambda *_: NoneUpTo(5, "tired"), "other": lambda *_: Witness((0,))}
    with pytest.raises(AssertionError, match="one found no string of 1 letters"):
        choosing.search(language_in('alphabet "a" accept n = 1'), Budget.of(), None, methods)


@pytest.mark.usefixtures("automata_alone")
def test_time_ends_a_search():
    proof = fomaj.prove(parse(HUGE), timeout=0.5)
    assert proof.verdict == "unknown" and not proof and "automata stopped: the time ran out" in str(proof)


def test_memory_ends_a_search(monkeypatch):
    monkeypatch.setenv("FOMAJ_MEMORY", "2")
    assert "more than 2 MB" in building.search(language_in(HUGE), Budget.of()).stopped
    with pytest.raises(fomaj.LimitError, match="more than 2 MB"):
        fomaj.automaton(re.compile("[ab]*a[ab]{40}"))


def test_ctrl_c_stops_a_search_that_reports_its_progress():
    reports = []

    def report(doing):
        reports.append(doing)
        if len(reports) == 2:
            _thread.interrupt_main()

    with pytest.raises(KeyboardInterrupt):
        choosing.search(language_in(HUGE), Budget.of(30, report))
    assert reports[:2] == ["automata", "automata of up to 8 MB"]


@pytest.mark.parametrize(
    ("method", "sentence"),
    [("arithmetic", "exists x. x + x = n + 9"), ("counters", "count(x. Q_a(x)) = 10^6 + count(x. Q_b(x))")],
)
def test_a_ctrl_c_that_meets_a_finaliser_is_not_lost(monkeypatch, method, sentence):
    finalise, presses = z3.Solver.__del__, [signal.SIGINT]

    def interrupted(solver):
        finalise(solver)
        if presses:
            signal.raise_signal(presses.pop())

    monkeypatch.setattr(z3.Solver, "__del__", interrupted)
    with pytest.raises(KeyboardInterrupt):
        choosing.METHODS[method](language_in(f'alphabet "ab" accept {sentence}'), Budget.of(20), None, 0)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.parametrize(
    "string",
    [
        "[x < 2 * n. w[x % n]]",
        pytest.param("[x < 2 * n. w[x // 2]]", marks=pytest.mark.slow),
        pytest.param('[x. if w[n - 1 - x] = "(" then ")" else "("]', marks=pytest.mark.slow),
    ],
    ids=["twice over", "each letter twice", "mirrored"],
)
def test_reductions_that_stretch_or_reverse_the_string(string):
    proof = fomaj.prove(parse(f'import languages::dyck1 alphabet "()" accept dyck1 <-> dyck1({string})'))
    assert (proof.verdict, proof.method, proof.up_to) == ("proved", "counters", None)


SLOW_CLAIMS = ("anbncn two ways", "brackets by suffixes", "a bound on the depth")


def claim_of(case):
    is_slow = case.get("up_to", 0) > 0 or case["name"] in SLOW_CLAIMS
    return pytest.param(case, id=case["name"], marks=[pytest.mark.slow] * is_slow)


@pytest.mark.filterwarnings("ignore::fomaj.FomajWarning")
@pytest.mark.parametrize("case", list(map(claim_of, questions("claims"))))
def test_claims_with_known_answers(case):
    sides = [parse(case[side]) for side in "ab" if side in case]
    is_open = case["verdict"] == "not proved"
    proof = fomaj.prove(*sides, implies="implies" in case, up_to=case.get("up_to"), timeout=0.5 if is_open else 120)
    assert proof.verdict == ("unknown" if is_open else case["verdict"])
    assert case.get("shortest") == (None if proof.counterexample is None else len(proof.counterexample))


@pytest.mark.filterwarnings("ignore::fomaj.FomajWarning")
@pytest.mark.parametrize(
    "seeds", [range(12), pytest.param(range(12, 150), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_the_methods_agree_where_they_overlap(seeds):
    """Each sentence is set against its own automaton, which the others run alongside, and against a damaged one."""
    compared = Counter()
    for seed in seeds:
        language, accepts = language_in(regular_sentence(seed, 2)), k.Var("accepts", k.BOOL)
        try:
            sound = building.automaton_of(language, Budget.of(10))
        except OutsideFragment:
            continue
        damaged = replace(sound, accepting=sound.accepting ^ (np.arange(len(sound)) == len(sound) - 1))
        for dfa in (sound, damaged):
            differing = Language(language.alphabet, k.prim(k.Op.XOR, accepts, language.sentence), {accepts: dfa})
            expected = building.search(differing, Budget.of())
            assert (expected == NoWitness()) == (dfa is sound)
            shortest = len(expected.word) if dfa is damaged else float("inf")
            for name in ("counters", "SAT"):
                match choosing.METHODS[name](differing, Budget.of(2), 7, 0):
                    case Witness(word):
                        assert len(word) == shortest and dfa.accepts(word) != holds(language, word), (name, seed)
                    case NoneUpTo(length):
                        assert length < shortest, (name, seed)
                    case NoWitness():
                        assert dfa is sound, (name, seed)
                    case Outside():
                        continue
                compared[name] += 1
    assert min(compared["counters"], compared["SAT"]) > len(seeds) / 2
