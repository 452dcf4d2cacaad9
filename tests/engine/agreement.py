"""What it means for the engine to agree with the reference."""

import fomaj
from tests.logic import sentences

# Lengths on both sides of a word of 64 and of a block, as far as the reference can go for loops nested so deep.
LENGTHS = {1: (0, 1, 2, 5, 63, 64, 129, 200), 2: (0, 1, 2, 3, 7, 18, 66), 3: (0, 1, 2, 3, 6, 11)}


def outcome(formula, name, string, **options):
    try:
        return (
            formula.accepts(string, **options) if name == "accept" else formula.evaluate(name, string=string, **options)
        )
    except fomaj.FomajError as error:
        return error


def assert_agree(formula, name, string, may_refuse=False, jobs=None):
    expected, found = outcome(formula, name, string, engine="reference"), outcome(formula, name, string, jobs=jobs)
    if isinstance(expected, fomaj.FomajError):
        return  # the engine need not compute a value that cannot change the result
    if may_refuse and isinstance(found, fomaj.LimitError):
        return
    assert found == expected, f"`{name}` on {string!r}"


def assert_sample_agrees(sample, rng, jobs=None, lengths=None):
    formula = fomaj.parse(sample.text)
    for length in lengths or LENGTHS[sample.loops]:
        string = sentences.string(rng, sample.alphabet, length)
        for name in ("probe", "accept"):
            assert_agree(formula, name, string, sample.wide, jobs)
