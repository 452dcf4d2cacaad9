"""The expected outputs of the example models."""

from fractions import Fraction
from functools import cache

import pytest

from fomaj import Transformer
from fomaj.transformer.arithmetic import choose
from fomaj.transformer.running import DirectRunner
from fomaj.transformer.values import show
from tests.transformer.models import MODELS, cases, model


@cache
def runner(name):
    return DirectRunner(model(name))


def evaluate(name, string, **arithmetic):
    return runner(name).evaluate(string, choose(model(name), **arithmetic))


@pytest.mark.parametrize("name", MODELS)
def test_every_expected_output(name):
    assert cases(name)
    for case in cases(name):
        match case["arithmetic"]:
            case "exact":
                assert show(evaluate(name, case["string"], exact=True).value) == case["value"], case
            case "precision":
                outcome = evaluate(name, case["string"], precision=case["bits"])
                assert (show(outcome.value), outcome.near_ties) == (case["value"], ()), case
            case _:
                value = evaluate(name, case["string"], error_bits=case["bits"]).value
                bits = choose(model(name), error_bits=case["bits"]).bits(len(case["string"]))
                assert value.high - value.low <= Fraction(1, 2 ** (bits + 32))
                slack = Fraction(1, 2 ** (bits + 20))
                assert value.low - slack <= Fraction(case["value"]) <= value.high + slack, case


def test_a_long_balanced_string_has_the_value_that_the_construction_promises():
    assert evaluate("dyck1", "(()())()" * 128, exact=True).value == Fraction(1, 2 * 1025**2)


def test_a_map_with_zero_weights_serves_strings_of_one_length_alike():
    """Its result is kept from string to string, and what follows it must not be."""
    steps = ["x = x * linear(x, Zero, bias=b)"]
    layer = {"type": "graph", "weights": {"Zero": [[0]], "b": [3]}, "steps": steps}
    model = Transformer({"format": 2, "embedding": {"a": [1], "b": [2]}, "layers": [layer], "output": {"at": "each"}})
    assert [model.outputs(string) for string in ("ab", "bb", "a")] == [[[3], [6]], [[6], [6]], [[3]]]
