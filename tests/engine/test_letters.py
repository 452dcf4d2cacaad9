"""The quick ways of coding a string give what reading it by the alphabet's rules gives."""

import json
import random

import pytest

import fomaj
from fomaj._codes import ascii_letters, numbered
from fomaj.engine.letters import familiar_prefix
from tests.engine.agreement import outcome

PROBE = 'def probe := [n, sum(x. one_if(w[x] = w[x + 1]) * x), count(x. w[x] = "é"), min(x. Q_a(x))]'
WIDE = "".join(map(chr, range(0x4E00, 0x4E00 + 300)))


@pytest.mark.parametrize("alphabet", [None, "aeé", "ae\u0301é"[::-1], "aé" + WIDE, ["a", "é", "ee"]])
def test_every_kind_of_string(alphabet):
    formula = fomaj.parse(("" if alphabet is None else f"alphabet {json.dumps(alphabet)} ") + PROBE)
    rng = random.Random(0)
    strings = ["", [], "a é", ["a", 1], ["a", []], ["a", ""], ("e\u0301", "é", "a"), ["ee", "a"], "ae\u0301", "a\ud800"]
    strings += ["".join(rng.choices(letters, k=4200)) for letters in ("aé", "ae\u0301", "a" + WIDE)]
    for string in strings:
        expected = outcome(formula, "probe", string, engine="reference")
        assert repr(outcome(formula, "probe", string)) == repr(expected)


@pytest.mark.parametrize("allowed", ["a", "()", "ACGT", "\0\1z\x7f", "".join(map(chr, range(0, 128, 2)))])
def test_no_stranger_passes_for_familiar(allowed):
    rng = random.Random(0)
    text = "".join(rng.choices(allowed, k=5000))
    assert familiar_prefix(text, allowed) == 5000 // 128 * 128
    for stranger in sorted(set(map(chr, range(128))) - set(allowed)):
        at = rng.randrange(4992)
        assert familiar_prefix(text[:at] + stranger + text[at:], allowed) == at // 128 * 128


@pytest.mark.parametrize("last", ["a", "b", "z", "\0", "é", "\U0010ffff"])
def test_a_letter_that_first_occurs_late(last):
    text = "ac" * 150_000 + last
    met, codes = numbered(text)
    letters = list(met)
    assert (sorted(met), list(met.values())) == (sorted(set(text)), list(range(len(met))))
    assert "".join([letters[code] for code in codes.tolist()]) == text
    assert not text.isascii() or ascii_letters(text) == tuple(sorted(met))
