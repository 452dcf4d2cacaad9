"""Round the loop: a formula, the transformer that is compiled from it, and that transformer's sentence."""

import itertools
import json
import random

import pytest

import fomaj
from fomaj.transformer.constructions.attention import AverageHard
from tests.reasoning.temporal_sentences import temporal_sentence
from tests.transformer.marks import slow_but

KINDS = ["softmax", "average-hard", "unique-hard"]


def arithmetic(kind):
    return {"precision": 24} if kind == "softmax" else {"exact": True}


@pytest.mark.parametrize(
    ("kind", "seed"), slow_but([(kind, seed) for kind in KINDS for seed in range(5)], (KINDS[1], 0))
)
def test_a_random_formula(kind, seed):
    is_hard = kind == "unique-hard"
    formula, draws = fomaj.parse(temporal_sentence(seed, counts=not is_hard, untils=is_hard)), random.Random(seed)
    model = fomaj.compile(formula, kind)
    strings = ["".join(own) for length in range(4) for own in itertools.product("abc", repeat=length)]
    strings += ["".join(draws.choices("abc", [draws.random() for _ in "abc"], k=200))] * (seed in (1, 2))
    found = fomaj.verify(model, strings, **arithmetic(kind))
    assert found and [check.accepted for check in found.checks] == [*map(formula.accepts, strings)]


@pytest.mark.parametrize("kind", KINDS[:2])
def test_long_strings_that_differ_by_one_letter(kind):
    model = fomaj.compile(fomaj.load("dyck1"), kind)
    strings = ["(" * 150 + ")" * 150, "(" * 150 + ")" * 149, "()" * 100 + ")(" + "()" * 50]
    assert [model.run(string, **arithmetic(kind)).value for string in strings] == [1, -1, -1]


def test_a_language_that_is_not_context_free():
    model = fomaj.compile(fomaj.load("anbncn"), "average-hard")
    assert [model.accepts("a" * 12 + "b" * count + "c" * (24 - count)) for count in (11, 12, 13)] == [0, 1, 0]


def test_the_spec_names_its_coordinates_and_needs_no_positions(cli, tmp_path):
    assert cli("compile", "dyck1", "--attention", "softmax", "-o", tmp_path / "spec.json").status == 0
    keys = json.loads((tmp_path / "spec.json").read_text(encoding="utf-8"))
    assert "position" not in keys and any(name.endswith('share of "(" so far') for name in keys["coordinates"])


@pytest.mark.parametrize(
    ("name", "kind", "message"),
    [
        ("until", "softmax", "is a since or an until"),
        ("dyck1", "unique-hard", "compares counts"),
        ("palindromes", "average-hard", "no constant distance"),
        ("dyck2", "average-hard", "two different positions"),
        ("dyck1", "hard", "is one of"),
    ],
)
def test_a_refusal(name, kind, message):
    with pytest.raises(fomaj.FomajError, match=message):
        fomaj.compile(fomaj.load(name), kind)


def test_a_wrong_construction_is_never_handed_out(monkeypatch):
    monkeypatch.setattr(AverageHard, "is_positive", lambda self, name, t: self.true)
    with pytest.raises(AssertionError, match="differ on"):
        fomaj.compile(fomaj.load("majority"), "average-hard")
