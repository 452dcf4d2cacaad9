"""The expected outputs of the example models."""

from fractions import Fraction
from functools import cache

import pytest

from fomaj.transformer.arithmetic import choose
from fomaj.transformer.direct import Evaluator
from fomaj.transformer.values import show
from tests.transformer.models import MODELS, cases, model


@cache
def evaluator(name, **arithmetic):
    return Evaluator(model(name), choose(model(name), **arithmetic))


@pytest.mark.parametrize("name", MODELS)
def test_every_expected_output(name):
    assert cases(name)
    for case in cases(name):
        match case["arithmetic"]:
            case "exact":
                assert show(evaluator(name, exact=True).evaluate(case["string"]).value) == case["value"], case
            case "precision":
                outcome = evaluator(name, precision=case["bits"]).evaluate(case["string"])
                assert (show(outcome.value), outcome.near_ties) == (case["value"], ()), case
            case _:
                direct = evaluator(name, error_bits=case["bits"])
                value, bits = direct.evaluate(case["string"]).value, direct.arithmetic.bits(len(case["string"]))
                assert value.high - value.low <= Fraction(1, 2 ** (bits + 32))
                slack = Fraction(1, 2 ** (bits + 20))
                assert value.low - slack <= Fraction(case["value"]) <= value.high + slack, case


def test_a_long_balanced_string_has_the_value_that_the_construction_promises():
    assert evaluator("dyck1", exact=True).evaluate("(()())()" * 128).value == Fraction(1, 2 * 1025**2)
