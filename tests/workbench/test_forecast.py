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


def warnings(text, source, *others):
    said = []
    blocks = forewarned([OfFormula(fomaj.parse(text)), *others], source, "()", said.append)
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
    assert "more than 1,000 years" in warnings(DYCK, UpTo(100_000))[0]
    assert not warnings(DYCK, UpTo(28))
    assert warnings(DYCK, UpTo(28), OfPattern(re.compile("")))
