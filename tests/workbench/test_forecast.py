import re

import pytest

import fomaj
from fomaj.workbench.forecast import forewarned
from fomaj.workbench.languages import OfFormula, OfPattern
from fomaj.workbench.sources import Given, Random, UpTo
from tests.workbench.samples import DYCK

CUBIC = """alphabet "()"
def cheap := count(x. w[x] = "(")
def dear := count(x, y, z. (x * y + z * z) % 7 = letter(x + y * z))
accept cheap < dear"""


def warnings(text, source, *others, engine="native"):
    """Each warning, with whether the run is sure to be long."""
    said = {}
    blocks = forewarned([OfFormula(fomaj.parse(text), engine), *others], source, "()", said.__setitem__)
    if isinstance(source, Given):
        list(blocks)
    return said


@pytest.mark.parametrize("source", [Random(1, 100_000), Given(["(" * 10, *["(" * 300_000] * 3])])
def test_a_very_long_run_is_announced_once_with_its_costliest_definition(source):
    (warning,) = warnings(CUBIC, source)
    assert "may take" in warning and "n^3" in warning and "`dear`" in warning


def test_a_run_that_is_quick_is_not():
    assert not warnings(CUBIC, Random(10, 100))
    assert not warnings(DYCK, Random(1, 20_000_000))
    assert not warnings(DYCK, UpTo(24))


def test_so_many_strings_that_any_formula_is_slow():
    assert "more than 1,000 years" in next(iter(warnings(DYCK, UpTo(100_000))))
    assert not warnings(DYCK, UpTo(28))
    assert warnings(DYCK, UpTo(28), OfPattern(re.compile("")))


def test_a_run_is_sure_to_be_long_unless_a_search_can_end_it():
    search = CUBIC.replace("cheap < dear", "cheap = 0 or exists x, y, z. (x * y + z * z) % 7 = letter(x + y * z)")
    ((warning, is_sure),) = warnings(CUBIC, Random(1, 100_000)).items()
    assert is_sure and "stop early" not in warning
    ((warning, is_sure),) = warnings(search, Random(1, 100_000)).items()
    assert not is_sure and "stop early" in warning
    assert list(warnings(search, UpTo(50)).values()) == [True]


def test_one_short_string_can_take_very_long():
    deep = """alphabet "()"
    def inner(s) := count(x, y, z, u. (s * x + y * z + u * u) % 7 = letter(x + y * z + u))
    accept sum(a, b, c. inner(a * b + c * c)) > n"""
    (warning,) = warnings(deep, Random(1, 90))
    assert "`inner`" in warning


def test_the_reference_is_judged_by_the_loops_as_written():
    assert not warnings(DYCK, Random(1, 1000), engine="reference")
    (warning,) = warnings(DYCK, Random(1, 50_000), engine="reference")
    assert "reference" in warning
