import pytest

import fomaj
from fomaj.workbench.grid import render

DEFINITIONS = fomaj.parse("""
def twice(x) := 2 * x - 1
def same(x, y) := w[x] = w[y]
def squares := [i < 4. i * i]
def triangle := [i < 3, j <= i. j]
def is_long := n > 5
record Pair(left: int, right: bool)
def pair(x) := Pair(x, Q_a(x))
def small(x: 0..2) := x
def three(x, y, z) := x
def first(T: table of int) := T[0]
""")


@pytest.mark.parametrize("engine", ["native", "reference"])
@pytest.mark.parametrize(
    ("name", "values", "text"),
    [
        ("twice", (-1, 1), "           0  1\nw          a  b\ntwice(x)  -1  1"),
        ("same", ((True, False), (False, True)), "            0 1\nw           a b\nsame(0, y)  T .\nsame(1, y)  . T"),
        ("squares", (0, 1, 4, 9), "squares  0 1 4 9"),
        ("triangle", ((0,), (0, 1), (0, 1, 2)), "triangle[0]  0\ntriangle[1]  0 1\ntriangle[2]  0 1 2"),
        ("is_long", False, "is_long  false"),
    ],
)
def test_values_and_their_layout(engine, name, values, text):
    grid = fomaj.show(DEFINITIONS, name, "ab", engine=engine)
    assert (grid.values, str(grid)) == (values, text)


def test_a_record_is_written_as_it_is_built():
    assert str(fomaj.show(DEFINITIONS, "pair", "ab")).endswith("pair(x)  Pair(0, T) Pair(1, .)")


def test_wide_letters_stay_above_their_values_and_control_characters_are_spelled():
    assert str(fomaj.show(DEFINITIONS, "twice", "猫a")).splitlines()[1:] == ["w         猫  a", "twice(x)  -1  1"]
    assert "\\u001b" in str(fomaj.show(DEFINITIONS, "twice", "\x1b"))


def test_a_long_row_goes_on_further_down():
    lines = render([fomaj.show(DEFINITIONS, "twice", "a" * 40)], 50).splitlines()
    assert max(map(len, lines)) <= 50
    assert [int(cell) for line in lines if line.startswith("twice") for cell in line.split()[1:]] == [*range(-1, 79, 2)]


@pytest.mark.parametrize(
    ("name", "string", "message"),
    [
        ("twise", "a", "did you mean `twice`"),
        ("three", "a", "at most two"),
        ("first", "a", "must be positions"),
        ("small", "aaa", "parameter x of small"),
        ("same", "a" * 2000, "limit"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(name, string, message):
    with pytest.raises(fomaj.FomajError, match=message):
        fomaj.show(DEFINITIONS, name, string)


def test_a_local_definition_of_the_sentence():
    formula = fomaj.parse("def f(x) := 0 accept f(0) = x where x := 10  g := x + n  f(x) := g + x")
    assert str(fomaj.show(formula, "f", "ab")).endswith("f(x)  12 13")
