"""A user's formula computes with numbers that it reads off the string."""

import math
import random

import pytest

import fomaj

NUMBERS = """
import natural
import integer
import rational
import float
import elementary
alphabet "01,"
def start(k) := min(x <= n. count(y < x. w[y] = ",") = k)
def number(k) := signed(false, from_bits([j < end - start(k). Q_1(end - 1 - j)]))
  where end := min(x >= start(k). w[x] = ",")
def numbers := [k <= count(x. w[x] = ","). number(k)]
"""


def written(*numbers):
    return ",".join(f"{number:b}" for number in numbers)


@pytest.mark.parametrize("engine", ["native", "reference"])
def test_the_language_of_products(engine):
    formula = fomaj.parse(NUMBERS + "accept equal(number(0), product(numbers[1..len(numbers)]))")
    factors = [random.Random(seed).getrandbits(15) for seed in range(3)]
    assert formula.accepts(written(math.prod(factors), *factors), engine=engine)
    assert not formula.accepts(written(math.prod(factors) + 1, *factors), engine=engine)


def test_a_comparison_with_e_at_a_precision_that_grows_with_the_string():
    formula = fomaj.parse(
        NUMBERS + "accept less(round(fraction(number(0), number(1)), p), exp(float(1, 0, p), p)) where p := n + 8"
    )
    # Convergents of e lie on either side of it in turn.
    (a, b), (c, d) = (1, 0), (2, 1)
    for at, term in enumerate([term for k in range(1, 9) for term in (1, 2 * k, 1)]):
        (a, b), (c, d) = (c, d), (term * c + a, term * d + b)
        assert formula.accepts(written(c, d)) == (at % 2 == 1)
