"""The encoding for SAT against the reference semantics."""

import random
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from fomaj.errors import FomajError
from fomaj.logic import kernel as k
from fomaj.logic.kernel import Op
from fomaj.logic.limits import room_to_recurse
from fomaj.logic.loader import load_text
from fomaj.logic.primitives import MEANING
from fomaj.logic.reference import Reference
from fomaj.reasoning import sat
from fomaj.reasoning.budget import Budget
from fomaj.reasoning.dfa import Dfa
from fomaj.reasoning.findings import NoneUpTo, Witness
from fomaj.reasoning.language import Language
from fomaj.reasoning.sat.encoding import Encoder
from fomaj.reasoning.sat.gates import Gates
from fomaj.reasoning.sat.numerals import binary, bits_of, from_cases, has_value, high, low, width_for
from fomaj.reasoning.sat.requirements import member
from fomaj.reasoning.sat.solver import ClauseSolver
from tests.logic import sentences
from tests.logic.cases import EXPRESSIONS
from tests.reasoning.interrupting import stopped_by_ctrl_c
from tests.reasoning.oracles import every_word, holds, language_in, members


def spelled(string, word):
    return [choices[letter] for choices, letter in zip(string.choices, word, strict=True)]


def models(of, length):
    with ClauseSolver(Budget.of()) as solver:
        string = member(of, length, solver)
        return [word for word in every_word(of, length) if solver.is_satisfiable(spelled(string, word))]


def has(encoder, encoded, expected, shape):
    """The bit that says that an encoded value is the expected one."""
    match shape:
        case k.TableShape(entry):
            if len(expected) > len(encoded.items):
                return -1
            parts = [has(encoder, item, value, entry) for item, value in zip(encoded.items, expected, strict=False)]
            return encoder.gates.all_of([encoder.numbers.equal(encoded.length, len(expected)), *parts])
        case k.RecordShape(_, _, fields):
            return encoder.gates.all_of([has(encoder, *part) for part in zip(encoded, expected, fields, strict=True)])
    return (encoded if expected else -encoded) if shape is k.BOOL else encoder.numbers.equal(encoded, int(expected))


@room_to_recurse()
def wrong_words(expr, alphabet, words):
    """Those on which the clauses allow another value than the reference's, or do not allow that one."""
    with ClauseSolver(Budget.of(60)) as solver:
        encoder = Encoder(Gates(solver), alphabet, len(words[0]))
        encoded, wrong = encoder.value(expr, {}), []
        for word in words:
            expected = Reference([alphabet[at] for at in word], alphabet).evaluate(expr)
            is_right, letters = has(encoder, encoded, expected, expr.shape), spelled(encoder.string, word)
            if solver.is_satisfiable([*letters, -is_right]) or not solver.is_satisfiable(letters):
                wrong.append(word)
        return wrong


def test_every_construct():
    for text, values in EXPRESSIONS:
        expr = load_text(f"def it := {text}").definition("it").body
        for string in values:
            if string != "0e\u0301" and len(string) < 12:
                alphabet = sorted({*string, "a", "b"})
                assert not wrong_words(expr, alphabet, [[alphabet.index(letter) for letter in string]]), (text, string)


def check_random_file(seed):
    rng = random.Random(seed)
    sample = sentences.sample(rng)
    program, length = load_text(sample.text), rng.choice([0, 1, 2, 3, 3, 4, 5, 7])
    words = [[rng.randrange(len(sample.alphabet)) for _ in range(length)] for _ in range(6)]
    whole = Language(program.alphabet, program.sentence().body)
    try:
        assert not wrong_words(program.definition("probe").body, program.alphabet, words), sample.text
        if len(sample.alphabet) ** length <= 32:
            assert models(whole, length) == members(whole, length), sample.text
    except FomajError:  # a declared range fails, or a modulus passes 64 bits
        return False
    return True


def test_random_files():
    assert sum(map(check_random_file, range(20))) > 15


@pytest.mark.slow
def test_many_random_files():
    assert sum(map(check_random_file, range(20, 250))) > 190


def operand(encoder, form, values):
    """A numeral of one form that the solver may set to any of the values."""
    gates, solver = encoder.gates, encoder.gates.solver
    picks = [solver.fresh() for _ in values]
    solver.add(picks, *[(-a, -b) for a, b in product(picks, picks) if a < b])
    number = from_cases(gates, list(zip(values, picks, strict=True)))
    if form != "unary":
        number = binary(bits_of(gates, number, width_for(min(values), max(values))), min(values), max(values))
    if form == "sum":
        number = encoder.numbers.total([(-1, encoder.numbers.total([(-1, number), (1, 3)])), (1, 3)])
    return number, picks


SMALL, LARGE = [-9, -8, -3, -1, 0, 1, 2, 3, 7, 8], [-1025, -1024, -37, -1, 0, 1, 2, 5, 64, 1021, 1500]


@pytest.mark.parametrize("op", [op for op in Op if op not in (Op.NOT, Op.XOR, Op.AND, Op.OR)])
def test_every_primitive_on_every_form(op):
    rng, arity = random.Random(op), {Op.BITLEN: 1, Op.POWMOD: 3}.get(op, 2)
    expr = k.prim(op, *[k.ZERO] * arity)
    for _ in range(1 if op is Op.POWMOD else 8):
        with ClauseSolver(Budget.of()) as solver:
            encoder = Encoder(Gates(solver), "a", 0)
            domains = [rng.sample(rng.choice([SMALL, LARGE]), rng.choice([1, 3, 5])) for _ in range(arity)]
            made = [operand(encoder, rng.choice(["unary", "binary", "binary", "sum"]), d) for d in domains]
            result = encoder.primitive(op, [number for number, _ in made])
            for row in product(*[zip(d, picks, strict=True) for d, (_, picks) in zip(domains, made, strict=True)]):
                expected, picked = MEANING[op](*[value for value, _ in row]), [pick for _, pick in row]
                assert expr.shape is k.BOOL or low(result) <= expected <= high(result)
                assert solver.is_satisfiable(picked)
                assert not solver.is_satisfiable([*picked, -has(encoder, result, expected, expr.shape)]), row


@pytest.mark.slow
def test_a_modulus_with_too_many_values_to_list():
    moduli = [-7, 0, 1, 2, 3, 4, 9, 37, 41, 561, 2047, 3277, 7681, 12289, 16385, 16411]  # some are pseudoprimes
    with ClauseSolver(Budget.of()) as solver:
        encoder = Encoder(Gates(solver), "a", 0)
        modulus, picks = operand(encoder, "binary", moduli)
        result = encoder.numbers.settled(encoder.numbers.term(Op.POWMOD, (5, 3, modulus)))
        for value, pick in zip(moduli, picks, strict=True):
            is_right = has_value(encoder.gates, result, MEANING[Op.POWMOD](5, 3, value))
            assert not solver.is_satisfiable([pick, -is_right]), value


DEPTH = 'alphabet "abc" def d(x) := count(y <= x. Q_a(y)) - count(y <= x. Q_b(y)) accept '


@pytest.mark.parametrize(
    "text",
    [
        "(forall x. 0 <= d(x) <= 1) and exists x, y > x. d(y) < d(x)",
        "(forall x. d(x) > -1 and not d(x) >= 2) and d(n - 1) = d(1)",
        "not (exists x. d(x) < 0 or 2 <= d(x)) and max_of(x. d(x)) + d(2) = 1",
        "d(3) = d(1) and d(1) < d(2) and d(3) * d(2) != 2",
        "d(2) != 1 and d(2) >= 0 and d(n - 1) - d(2) = 1",
        "d(2) > 1 and d(2) < 2",
        "min(x. Q_b(x)) < 3 and min(x. Q_b(x)) > 0 and Q_c(min(x. Q_b(x)) + 1)",
    ],
)
def test_bounds_that_were_required_lose_no_string(text):
    assert models(language_in(DEPTH + text), 5) == members(language_in(DEPTH + text), 5)


def test_a_damaged_gate_is_caught(monkeypatch):
    expr = load_text('alphabet "ab" def it := sum(x. if Q_a(x) then 37 * x + 1 else 0) // 3').definition("it").body
    words = list(product(range(2), repeat=5))
    assert not wrong_words(expr, "ab", words)
    monkeypatch.setattr(Gates, "majority", lambda self, a, b, c: self.both(a, b))
    assert wrong_words(expr, "ab", words)


def test_a_gate_that_lacks_a_clause_is_caught(monkeypatch):
    add = ClauseSolver.add
    monkeypatch.setattr(ClauseSolver, "add", lambda self, *clauses: add(self, *clauses[:3]))
    majority = language_in('alphabet "ab" accept M x. Q_a(x)')
    assert models(majority, 5) != members(majority, 5)


@pytest.mark.slow
def test_the_library_multiplies():
    text = 'import natural alphabet "01" def number := from_bits([x. Q_1(x)]) accept '
    root = language_in(text + "equal(multiply(number, number), natural(123456789 * 123456789))")
    assert sat.word_of_length(root, 28, Budget.of(60)) == tuple(123456789 >> at & 1 for at in range(28))


def test_an_automaton_alongside():
    ends_in_b = Dfa(np.array([[0, 1], [0, 1]], dtype=np.int32), np.array([False, True]))
    var = k.Var("regex", k.BOOL)
    formula = language_in('alphabet "ab" accept Q_b(n - 1) and n != 3')
    differ = Language(formula.alphabet, k.prim(Op.XOR, var, formula.sentence), {var: ends_in_b})
    assert models(differ, 3) == members(differ, 3) != []
    assert sat.search(differ, Budget.of(), up_to=9, start=4) == NoneUpTo(9)


def test_a_witness_is_shortest():
    no_progression = language_in(
        'alphabet "ab" accept n >= 8 and not exists x < n, d in 1..n. w[x] = w[x + d] = w[x + 2 * d]'
    )
    found = sat.search(no_progression, Budget.of())
    assert isinstance(found, Witness) and len(found.word) == 8 and holds(no_progression, found.word)
    assert sat.search(no_progression, Budget.of(), up_to=12, start=9) == NoneUpTo(12)  # van der Waerden


PIGEONS = 'alphabet "abcdefghijklmnopqrst" accept n = 21 and forall x, y < x. w[x] != w[y]'


@pytest.mark.parametrize(
    ("text", "reached"),
    [(PIGEONS, 20), ('alphabet "ab" accept n = 3 and exists x < 10^15. x * x = 2 + count(y. Q_a(y)) % 2', 2)],
    ids=["solving", "encoding"],
)
def test_the_time_limit_and_ctrl_c(text, reached):
    hard = language_in(text)
    assert sat.search(hard, Budget.of(0.3), start=reached + 1) == NoneUpTo(reached, "the time ran out")
    with stopped_by_ctrl_c(after=0.3):
        sat.search(hard, Budget.of(60))


def test_the_memory_limit():
    huge = language_in('alphabet "ab" accept n = 2 and len([i < 10^12. Q_a(i)]) = 7')
    assert "MB" in sat.search(huge, Budget.of(60)).stopped
    assert "MB" in sat.search(language_in(PIGEONS), replace(Budget.of(60), memory=1 << 20)).stopped
