"""From formulas to automata."""

import random

import numpy as np
import pytest

import fomaj
from fomaj.logic.loader import load_text
from fomaj.reasoning.automata import building, minimising
from fomaj.reasoning.automata.translation import Translator
from fomaj.reasoning.budget import Budget, OutOfBudget
from fomaj.reasoning.findings import NoWitness, Outside, OutsideFragment
from tests.reasoning.oracles import holds, language_in, questions, some_words, words_up_to
from tests.reasoning.regular_sentences import regular_sentence

pytestmark = pytest.mark.filterwarnings("ignore::fomaj.FomajWarning")


def from_one_end(language, is_mirrored):
    """Whether it accepts a word, by the automaton that reads from that end."""
    automaton = Translator(language, is_mirrored, Budget.of(10)).formula({})
    dfa = building._spelled_out(automaton, len(language.alphabet), Budget.of())
    return lambda word: dfa.accepts(word[::-1] if is_mirrored else word)


def require_the_references_verdicts(language, words):
    expected = [holds(language, word) for word in words]
    for is_mirrored in (False, True):
        assert list(map(from_one_end(language, is_mirrored), words)) == expected


@pytest.mark.parametrize("case", questions("automata"), ids=lambda case: case["name"])
def test_the_automaton_is_the_one_that_mona_builds(case):
    language = language_in(case["formula"])
    dfa, found = building.automaton_of(language, Budget.of()), building.search(language, Budget.of())
    assert len(dfa) == case["states"]
    assert list(dfa.counts(40, Budget.of()))[-1] == int(case["accepted_of_40"])
    if case["shortest"] is None:
        assert found == NoWitness()
    else:
        assert len(found.word) == case["shortest"] and holds(language, found.word)


@pytest.mark.parametrize(
    "sentence",
    [
        "exists x <= n. not Q_a(x) and not Q_b(x) and x > 1",
        "exists x in -2..n + 2. letter(x) = -1 and Q_a(x + 2) xor Q_b(x - 2)",
        "count(x in -2..n + 1. true) = 5",
        "w[-1] = w[-1] or w[n] = w[n] or w[0] != w[n - 1]",
        "min(x in 3..1. true) = 1 and max(x in 3..1. true) = 2 and n > 1",
        "min(x in n..2. Q_a(x)) = 2 and max(x in n..2. true) = 1",
        "min(x. Q_a(x)) = n xor max(x. Q_b(x)) = -1",
        "max(x. Q_a(x)) - min(x. Q_a(x)) = 2",
        "Q_b(min(x > max(y. Q_b(y) and y + 1 < n). true))",
        "exists x. forall y > x - 3. Q_a(y)",
        "min_of(x. letter(x) + 1) = 0 or max_of(x in 2..n. letter(x) - 5) = -4",
        "(1 - n) // 2 = -1 or (2 - n) % 3 = 1",
        "n // -2 = -2 or n % -3 = -1",
        "n // 0 = 0 and n % 0 = 3",
        "n // (letter(0) - 1) = -2 or n % letter(1) = 2",
        "2 * (n // 2) = n and n // 2 // 2 % 2 = 1",
        "forall x, y. x // 2 = y // 2 -> w[x] = w[y]",
        "exists x. BIT(x - 2, 0) and Q_a(x) and not BIT(n, -1) and (x - 4) >> 1 = 0",
        "forall i < n // 2. w[2 * i] != w[2 * i + 1]",
        "sum(i in -1..(n + 1) // 3. letter(3 * i - 1)) % 2 = 1",
        "powmod(n - 3, count(x. Q_a(x)) - 1, 3 + letter(0) + letter(1)) = 1",
        "count(x. Q_a(x)) = n",
        "count(x. Q_a(x)) + count(x. Q_b(x)) = n",
        "forall x. count(y <= x. Q_a(y)) >= x - 1",
        "count(x, y > x. Q_a(x) and Q_b(y)) % 2 = 1",
        "sum(x. x * letter(x)) % 3 = 1 and n * n > 5",
        "lesser(count(x. Q_a(x)), 2) * letter(0) = 2",
        "M x < 3. Q_a(n - x)",
        "half x in 2..0. false",
        "M x. true",
        "max_of(x. min(y > x. w[y] != w[x]) - x) <= 2",
        "[[1, 0], [2], []][letter(0)][letter(1)] = 0 and len([x < n - 2. 0]) < 2",
        "(repeat k < 3 from at := -1. min(y > at. Q_a(y))) < n",
        "false and 2 * n < count(x. Q_a(x)) * n or if n >= 0 then Q_a(0) else BIT(n, n)",
    ],
)
def test_the_edges_of_the_fragment(sentence):
    require_the_references_verdicts(language_in(f'alphabet "ab" accept {sentence}'), words_up_to(2, 6))


@pytest.mark.parametrize(
    "seeds", [range(30), pytest.param(range(30, 500), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_random_sentences_against_the_reference(seeds):
    translated = 0
    for seed in seeds:
        language = language_in(regular_sentence(seed, 2 + seed % 2, "ab" if seed % 7 else "abc"))
        try:
            require_the_references_verdicts(language, some_words(len(language.alphabet), seed))
        except (OutsideFragment, OutOfBudget):
            continue
        translated += 1
    assert translated > 0.9 * len(seeds)


@pytest.mark.parametrize(
    ("sentence", "culprit", "reason"),
    [
        ("Q_a(0) and count(x. Q_a(x)) = count(x. Q_b(x))", "count(x. Q_a", "both grow"),
        ("forall x. w[x] = w[n - 1 - x]", "w[x]", "both grow"),
        ("exists x. Q_a(x) and x + x = n", "x + x", "both grow"),
        ("n > 1 and M x. Q_a(x)", "M x", "both grow"),
        ("exists x. n % x = 1", "n % x", "remainder"),
        ("exists x. BIT(n, x)", "BIT", "bit"),
        ("n > 0 -> exists x < 2 * n. x % 5 = 4", "exists", "outside the string"),
    ],
)
def test_what_is_outside_the_fragment_is_pointed_at(sentence, culprit, reason):
    found = building.search(language_in(text := f'alphabet "ab" accept {sentence}'), Budget.of())
    assert isinstance(found, Outside) and reason in found.reason
    assert text[found.span.offset :].startswith(culprit)


@pytest.mark.parametrize(
    ("sentence", "states"),
    [
        ("forall x. Q_a(x) -> exists k < 32. Q_b(x + k)", 33),  # 2^32 subsets, unless the needless are left out
        ("not exists x. forall k < 33. Q_a(x - k)", 34),  # 2^32 states from the left, on the way
        ("n % 1000 = 0", 1000),
        ("Q_a(n - 10)", 1024),
        pytest.param("Q_a(n - 16)", 65536, marks=pytest.mark.slow),
        pytest.param("count(x. Q_a(x)) >= 65535", 65536, marks=pytest.mark.slow),
    ],
)
def test_large_automata(sentence, states):
    assert fomaj.automaton(fomaj.parse(sentence), alphabet="ab").states == states


def test_a_shortest_string_needs_no_automaton_from_the_left():
    assert len(building.search(language_in('alphabet "ab" accept Q_a(n - 50)'), Budget.of()).word) == 50


@pytest.mark.parametrize("body", ["exists y >= x. Q_b(y) and forall z in x..y. Q_a(z + 1)", "x % 2 = 0", "Q_a(0)"])
def test_a_formula_with_a_free_position(body):
    formula = fomaj.parse(text := f'alphabet "ab" def f(x) := {body}')
    definition = load_text(text).definition("f")
    dfa = building.marked_automaton("ab", definition.body, definition.parameters[0], Budget.of())
    for word in words_up_to(2, 4):
        for x in range(len(word)):
            expected = formula.evaluate("f", x, string=["ab"[letter] for letter in word], engine="reference")
            assert dfa.accepts([letter + 2 * (at == x) for at, letter in enumerate(word)]) == expected


def classes_by_definition(moves, outputs):
    classes = outputs
    for _ in moves:
        futures = [(classes[state], *[classes[target] for target in row]) for state, row in enumerate(moves)]
        classes = [sorted(set(futures), key=futures.index).index(future) for future in futures]
    return classes


@pytest.mark.parametrize("hashing", ["sound", "all hashes collide"])
def test_minimising_trusts_no_hash(hashing, monkeypatch):
    if hashing != "sound":
        monkeypatch.setattr(minimising, "_by_hashing", lambda moves, *_: [0] * len(moves))
    draws = random.Random(0)
    for _ in range(150):
        size, columns = draws.randint(2, 14), draws.randint(1, 2)
        moves = [draws.choices(range(size), k=columns) for _ in range(size)]
        outputs = minimising.numbered(draws.choices([0, 0, 0, 1, 2], k=size))[0]
        found = minimising.classes_of(np.array(moves, np.int32), outputs, Budget.of())[0]
        assert found.tolist() == classes_by_definition(moves, outputs.tolist())
