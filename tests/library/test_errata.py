"""The cases of docs/errata.md, on which the paper's own recipes go wrong."""

import pytest

import fomaj
from tests.library.harness import library
from tests.library.oracle import nearest_real

# The operation, its precision, its operands, and the right result.
CASES = {
    "a quotient of negatives": ("rational.div", None, ["-1", "-1"], "1"),
    "division by zero": ("rational.div", None, ["1", "0"], "0"),
    "truncation in a sum": ("float.add", 2, ["2p0", "-3p-3"], "3p-1"),
    "truncation in a quotient": ("float.div", 2, ["2p0", "-3p0"], "-3p-2"),
    "truncation in a comparison": ("float.le", 2, ["0p0", "-2p-4"], "False"),
    "adding zero": ("float.add", 2, ["0p0", "3p-4"], "3p-4"),
    "overflow": ("float.mul", 2, ["2p0", "2p3"], "3p3"),
    "underflow rounds once": ("float.mul", 2, ["3p-3", "3p-4"], "2p-4"),
    "a block with a negative term": ("float.sum", 2, ["2p0", "-2p1"], "-2p0"),
    "the gap at 2 bits": ("float.sum", 2, ["3p3", "-2p3", *["-3p-4"] * 6], "3p1"),
    "the gap at 3 bits": ("float.sum", 3, ["5p7", "-4p7", *["-7p-2"] * 5], "7p4"),
    "a wider gap, narrowed too far": ("float.sum", 3, ["5p7", "-4p7", *["-7p-8"] * 5], "4p5"),
    "the gap at 8 bits": ("float.sum", 8, ["129p0", "-128p0", *["-255p-19"] * 6], "255p-8"),
    "the root of zero": ("float.sqrt", 2, ["0p0"], "0p0"),
    "exp overflows": ("float.exp", 2, ["2p2"], "3p3"),
    "exp underflows": ("float.exp", 2, ["-2p2"], "0p0"),
    "exp of a huge number": ("float.exp", 8, ["255p255"], "255p255"),
    "exp of a tiny number": ("float.exp", 8, ["-128p-256"], "128p-7"),
    "the error of log 2": ("float.exp", 7, ["-70p0"], "65p-107"),
}


@pytest.mark.parametrize("levels", [8, 0])
@pytest.mark.parametrize("name", CASES)
def test_counterexample(name, levels):
    op, precision, operands, right = CASES[name]
    assert str(fomaj.calc(op, *operands, precision=precision, levels=levels)) == right


def test_a_quotient_of_negatives_compares_as_positive(lib):
    assert lib.formula.evaluate("rational::sign", lib.formula.evaluate("rational::rational", -1, -1)) == 1


def test_exp_keeps_its_bound_where_the_error_of_log_2_is_multiplied_most():
    x = library()("float::float", -1, 112, 113)
    assert library()("elementary::exp", x, 113) == nearest_real("exp", x, 113)
