"""Affine maps whose weights are words of IEEE 754, against exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest

from tests.library.harness import library
from tests.library.oracle import nearest
from tests.library.test_float import exact_dot

TEXT = """
import layers::floating
def mapped(words: table of table of int, fraction_bits, exponent_bias: int, bias: Row, x: Matrix, p: Precision) :=
    apply(tensor_affine(words, Format(fraction_bits, exponent_bias), bias, p), x, p)
"""


def check(weights, inputs, p):
    kind = np.finfo(weights.dtype)
    words = np.abs(weights).view(f"i{weights.itemsize}") * np.sign(weights).astype(int)
    rounded, x = ([[nearest(Fraction(entry), p) for entry in row] for row in own.tolist()] for own in (weights, inputs))
    bias = x[0][: len(weights)]
    found = library(extra=TEXT)("mapped", words.tolist(), kind.nmant, kind.maxexp - 1, bias, x, p)
    assert found == [[exact_dot(row, own, b, p) for row, b in zip(rounded, bias, strict=True)] for own in x]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("p", [4, 10, 11, 23, 24, 25])
def test_the_ends_of_each_format(dtype, p):
    kind = np.finfo(dtype)
    ends = [0, kind.smallest_subnormal, kind.smallest_normal * (1 - kind.eps), kind.smallest_normal, 1 - kind.epsneg]
    weights = np.array([*ends, kind.max], dtype)
    rows = np.stack([weights, -weights, weights * (weights < 0.5), np.zeros_like(weights)])
    check(rows, np.vstack([np.ones(6), np.eye(6) * -3]), p)


@pytest.mark.parametrize("height", [0, 10, 20, 30, 60])
def test_outliers_that_never_meet(height):
    """The greatest weight and the greatest input then tell little about the greatest product."""
    draw = np.random.default_rng(height)
    weights, inputs = draw.normal(size=(6, 41)).astype(np.float32), draw.normal(size=(3, 41))
    weights[:, 7], inputs[:, 7] = weights[:, 7] * 2.0**height, inputs[:, 7] * 2.0**-height
    weights[:, 8], inputs[:, 8] = weights[:, 8] * 2.0**-height, inputs[:, 8] * 2.0**height
    check(weights, inputs, 24)
