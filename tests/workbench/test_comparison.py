import re

import pytest

import fomaj
from tests.workbench.samples import DYCK, MAJORITY, SENTENCES, is_balanced, strings_up_to


def model(name):
    return fomaj.Transformer.load(fomaj.examples()[f"{name}.json"])


def test_agreement_is_said_to_be_no_proof():
    found = fomaj.compare(fomaj.parse(DYCK), is_balanced, 7)
    assert (bool(found), found.counterexample, found.compared) == (True, None, 255)
    assert "no proof" in str(found)


@pytest.mark.parametrize("odd_one", ["", "(", "())", ")))))))"])
def test_the_counterexample_is_the_first_in_order(odd_one):
    found = fomaj.compare(fomaj.parse(DYCK), lambda w: is_balanced(w) != (w in (odd_one, "(" * 8)), 8)
    assert (bool(found), found.counterexample) == (False, odd_one)
    assert found.accepted == (is_balanced(odd_one), not is_balanced(odd_one))
    assert found.compared == strings_up_to("()", 8).index(odd_one) + 1


def test_a_pattern_matches_the_whole_string_and_keeps_its_flags():
    starts_with_a = fomaj.parse('alphabet "ab" accept Q_a(0)')
    assert fomaj.compare(starts_with_a, re.compile("a"), 3).counterexample == "aa"
    assert fomaj.compare(re.compile("A.*", re.IGNORECASE), starts_with_a, 3)
    assert fomaj.compare(fomaj.parse(SENTENCES), re.compile(".*the cat.*"), 4)
    assert fomaj.compare(re.compile("e\u0301*"), re.compile("é*"), 2, alphabet="e\u0301")


@pytest.mark.parametrize("seconds_for_automata", [60, 0])
@pytest.mark.parametrize("text", ["(a*b*)*c", "(a|aa|b)+c|ba", "a?" * 30 + "a{30}c"])
def test_a_pattern_on_which_python_would_backtrack_for_years(text, seconds_for_automata, monkeypatch):
    monkeypatch.setattr("fomaj.workbench.matching._SECONDS_FOR_AUTOMATA", seconds_for_automata)
    strings = ["", "a" * 60, "a" * 60 + "c", ["a"] * 60]
    assert fomaj.score(re.compile(text), strings=strings, labels=[0, 0, 1, 0])


@pytest.mark.parametrize("text", [r"(a*b*)\1", "(?>a*)*b", "(?:a|bb)*+a", r"(?i)(?!.*AA)(\b\w|b| )*$", "(a|b a| )*"])
def test_every_pattern_means_what_python_says(text):
    pattern = re.compile(text)
    assert fomaj.compare(pattern, pattern.fullmatch, 5, alphabet="ab ")
    assert fomaj.compare(pattern, lambda tokens: pattern.fullmatch(" ".join(tokens)), 3, alphabet=["a", "b", "ab"])


def test_alphabets_in_another_order_and_a_part_of_one():
    ranked = fomaj.parse('alphabet "ba" accept M x. letter(x) = 1')
    assert fomaj.compare(fomaj.parse(MAJORITY), ranked, 4)
    assert fomaj.compare(fomaj.parse('alphabet "cab" accept M x. letter(x) = 1'), ranked, 4, alphabet="ab")
    assert fomaj.compare(fomaj.parse("M x. Q_a(x)"), ranked, 4)


def test_other_sources_of_strings():
    majority, short = fomaj.parse(MAJORITY), fomaj.parse('alphabet "ab" accept n < 30 and M x. Q_a(x)')
    found = fomaj.compare(majority, short, random=20, length=31)
    assert majority.accepts(found.counterexample) and "shorter" not in str(found)
    assert fomaj.compare(majority, short, strings=["a", "b" * 40]).compared == 2


def test_a_transformer_against_a_formula_a_pattern_and_itself():
    assert fomaj.compare(model("dyck1"), fomaj.parse(DYCK), 5)
    assert fomaj.compare(model("ab-star"), re.compile("(ab)*"), 5, exact=True)
    assert fomaj.compare(model("parity"), model("first"), 4).counterexample == "01"


def test_the_arithmetic_matters_and_is_named():
    def is_odd(string):
        return string.count("1") % 2

    assert fomaj.compare(model("parity"), is_odd, 5, precision=24)
    found = fomaj.compare(model("parity"), is_odd, 8, precision=3)
    assert model("parity").accepts(found.counterexample, precision=3) != is_odd(found.counterexample)
    assert found.names == ("parity (--precision 3)", "is_odd")


def test_an_undefined_or_undecided_transformer_is_reported():
    found = fomaj.compare(model("trained-postnorm"), lambda string: "000" not in string, 2)
    assert found.counterexample == "" and "no position to read" in str(found)
    found = fomaj.compare(model("first"), re.compile("1.*"), 2)
    assert found and 'no clear verdict on "":' in str(found)


@pytest.mark.parametrize(
    ("second", "keywords", "message"),
    [
        (fomaj.parse(DYCK), {"up_to": 2}, "alphabets differ"),
        (len, {"up_to": 2, "alphabet": "abc"}, '"c" is not in the alphabet'),
        (len, {"up_to": 2, "alphabet": ""}, "empty"),
        (len, {"up_to": 2, "precision": 8}, "neither side is one"),
        (len, {"strings": []}, "no strings"),
        ("a*", {"up_to": 2}, "re.compile"),
        (re.compile(b"a"), {"up_to": 2}, "bytes"),
    ],
)
def test_refusals(second, keywords, message):
    with pytest.raises(fomaj.FomajError, match=message):
        fomaj.compare(fomaj.parse(MAJORITY), second, **keywords)
