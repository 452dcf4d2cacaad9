"""`--show` and `--explain` give the library's numbers as numbers."""

from fractions import Fraction

import pytest

import fomaj

TEXT = """
import natural import integer import rational import float
record Pair(left: Integer, right: bool)
def big(x) := integer::multiply(power(integer(2), 70), integer(x - 1))
def size: Natural := magnitude(big(2))
def third := rational(-2, 6)
def rounded := round(third, 8)
def pairs := [x. Pair(integer(x), x = 1)]
def digits := [1, 2]
accept less(big(0), integer(n)) and sign(rounded) < 0
"""


@pytest.fixture(scope="module")
def formula():
    return fomaj.parse(TEXT)


@pytest.mark.parametrize(
    ("name", "numbers", "printed"),
    [
        ("big", (-(2**70), 0), f"-{2**70}"),
        ("size", 2**70, f"size  {2**70}"),
        ("third", Fraction(-1, 3), "third  -1/3"),
        ("rounded", Fraction(-171, 512), "rounded  -171p-9 (-0.333984)"),
        ("pairs", ((0, False), (1, True)), "Pair(0, .) Pair(1, T)"),
        ("digits", (1, 2), "digits  1 2"),
    ],
)
def test_show(formula, name, numbers, printed):
    grid = fomaj.show(formula, name, "ab", engine="reference")
    assert grid.numbers == numbers and printed in str(grid)


def test_the_values_are_still_the_tables(formula):
    assert fomaj.show(formula, "third", "", engine="reference").values == formula.evaluate("third", engine="reference")


def test_a_users_own_record_stays_one():
    own = fomaj.parse("import rational  record Integer(sign: bool, digits: table of int)  def a := Integer(true, [3])")
    assert str(fomaj.show(own, "a", "", engine="reference")) == "a  Integer(T, [3])"


def test_explain(formula):
    text = str(fomaj.explain(formula, "ab", engine="reference"))
    assert f"big(0)  is -{2**70} (with x = 0)" in text and "rounded  is -171p-9 (-0.333984)" in text


def test_json(cli):
    (line,) = cli(
        "check",
        "-e",
        TEXT,
        "ab",
        *["--show", "big", "--show", "digits", "--explain", "--json", "--engine", "reference"],
    ).json
    assert line["numbers"] == {"big": [str(-(2**70)), "0"]} and line["shown"]["digits"] == [1, 2]
    assert line["explanation"][0]["reasons"][0]["value"] == str(-(2**70))


def test_an_exact_matrix_is_shown_as_rationals():
    formula = fomaj.parse("import layers::exact  def x: Matrix := matrix([[-12, 3], [0, 24]], 24)")
    rows = [line.split() for line in str(fomaj.show(formula, "x", "", engine="reference")).splitlines()]
    assert rows == [["x[0]", "-1/2", "1/8"], ["x[1]", "0", "1"]]
