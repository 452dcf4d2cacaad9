"""Scores are counted by hand here, and mistakes are held against the two sides."""

import re
from collections import Counter
from dataclasses import astuple

import pytest

import fomaj
from fomaj.workbench.sources import Random, UpTo

DYCK, PARITY = fomaj.load("dyck1"), fomaj.load("parity")
AS_MANY = 'count(x. w[x] = "(") = count(x. w[x] = ")")'


def shallow(string):
    return string.count("(") == string.count(")") and "(((" not in string


@pytest.mark.parametrize("listed", [False, True])
def test_the_counts(listed):
    strings = list(UpTo(8, 2).over("()"))
    source = {"strings": strings[::-1]} if listed else {"up_to": 8, "min_length": 2}
    found = fomaj.score(shallow, DYCK, **source)
    counts = Counter((len(own), DYCK.accepts(own), shallow(own)) for own in strings)
    assert [astuple(row) for row in found.rows] == [
        (n, counts[n, 1, 1] + counts[n, 1, 0], counts[n, 1, 1], counts[n, 0, 0] + counts[n, 0, 1], counts[n, 0, 0], 0)
        for n in range(2, 9)
    ]
    assert not found and found.total == 508 and found.accuracy == found.right / 508
    labelled = fomaj.score(shallow, strings=iter(strings), labels=map(DYCK.accepts, strings))
    assert labelled.rows == found.rows
    assert [own.string for own in labelled.mistakes if own.expected] == ["((()))", "(((())))", "((()()))"]


def test_mistakes_shrink_and_keep_their_kind():
    found = fomaj.score(shallow, DYCK, strings=["(()" * 60 + "((()))" + ")" * 60, "())" + "()" * 200 + "("])
    assert [(own.string, own.expected, len(own.found)) for own in found.mistakes] == [
        (")(", False, 404),
        ("((()))", True, 246),
    ]


@pytest.mark.parametrize(("name", "second"), [("ww", lambda half: half), ("palindromes", lambda half: half[::-1])])
def test_letters_that_go_in_pairs_are_left_out_in_pairs(name, second):
    formula = fomaj.load(name)
    a, b = formula.alphabet[:2]
    half = "".join(Random(1, 90).over(a + b)) + b * 3 + "".join(Random(1, 60, 1).over(a + b))
    [mistake] = fomaj.score(lambda own: b * 3 not in own, formula, strings=[half + second(half)]).mistakes
    assert len(mistake.string) <= 4 and formula.accepts(mistake.string)


def test_a_formula_that_fails_on_a_shorter_string_does_not_end_the_shrinking():
    long_only = fomaj.parse('alphabet "ab" def f(x: 3..100) := x > 0 accept f(n)')
    assert fomaj.score(lambda own: False, long_only, strings=["a" * 20]).mistakes[0].string == "aaa"


def test_a_mistake_is_certified_or_put_down_to_rounding():
    model = fomaj.Transformer.load("parity")
    rounded = fomaj.score(model, PARITY, 4, precision=3).mistakes
    assert rounded and all(own.rounding and not own.certified for own in rounded)
    real = fomaj.score(model, fomaj.load("majority"), 3).mistakes
    assert real and all(own.certified and not own.rounding for own in real if own.string)
    assert not any(own.certified for own in fomaj.score(shallow, DYCK, 2).mistakes)


def test_where_a_model_is_undefined_it_rejects_and_that_is_said():
    found = fomaj.score(fomaj.Transformer.load("trained-prenorm"), DYCK, strings=["()" * 40, ")" * 80])
    assert astuple(found.rows[0]) == (80, 1, 0, 1, 1, 2)
    assert "position table" in found.mistakes[0].doubt and "no clear verdict on 2 strings" in str(found)


def test_several_sides_share_the_strings_and_a_plot(tmp_path):
    pytest.importorskip("matplotlib")
    sides = {"_as $many$": fomaj.parse(AS_MANY), "flat": re.compile(r"(\(\))*")}
    scores = fomaj.score(sides, DYCK, strings=iter(["()", ")(", "(())"]), plot=tmp_path / "plot.svg")
    assert [[row.right for row in own.rows] for own in scores.values()] == [[1, 1], [2, 0]]
    assert all(f"<!-- {name} -->" in (tmp_path / "plot.svg").read_text() for name in sides)


def test_random_strings_are_shared_among_the_lengths():
    assert Counter(map(len, Random(7, range(3, 6)).over("ab"))) == {3: 3, 4: 2, 5: 2}
    assert [*map(len, Random(3, range(101)).over("ab"))] == [0, 50, 100]
    assert list(Random(5, range(9, 10), 2).over("ab")) == list(Random(5, 9, 2).over("ab"))


def test_a_sample_is_half_accepted(cli):
    found = fomaj.score(lambda own: False, DYCK, sample=40, length=range(60, 65), mistakes=0)
    assert (found.right, found.total) == (20, 40) and all(60 <= row.length <= 64 for row in found.rows)
    assert cli("check", "dyck1", "--sample", 10, "--length", 200, "--count").out == "5 of 10 strings accepted\n"
    assert not fomaj.compare(DYCK, lambda own: False, sample=2, length=500)
    asked = ["precision", "majority", "--sample", 4, "--length", "5..6", "--json"]
    assert "--sample-from" in cli(*asked).err
    assert sum(row["strings"] for row in cli(*asked, "--sample-from", "majority").json) == 4


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"up_to": 2}, "nothing to score against"),
        ({"second": DYCK, "strings": ["()"], "labels": [1]}, "not both"),
        ({"strings": ["()"], "labels": [1, 0]}, "1 string, but there are 2 labels"),
        ({"strings": ["()"], "labels": [2]}, 'label 1: "2" is no label'),
        ({"second": DYCK, "strings": []}, "no strings"),
        ({"second": DYCK, "up_to": 2, "min_length": 3}, "least length"),
        ({"second": DYCK, "random": 2, "length": range(0)}, "there must be one"),
        ({"second": DYCK, "up_to": 2, "mistakes": -1}, "`mistakes`"),
        ({"second": DYCK, "up_to": 2, "plot": "a.txt"}, "must end in"),
        ({"second": DYCK, "up_to": 2, "precision": 8}, "for a transformer"),
    ],
)
def test_refusals(keywords, message):
    with pytest.raises(fomaj.FomajError, match=message):
        fomaj.score(DYCK, **keywords)


def test_the_ways_to_give_the_command_its_data(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "set").mkdir()
    files = {"set/main.tok": "( )\n) (\n\n", "set/labels.txt": "1\n0\n1\n", "a.csv": "(),1\n)(,0\n,1\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    for data in (
        ["set"],
        ["a.csv"],
        ["--strings", "a.csv"],
        ["--labels", "-"],
        ["--labels", "set"],
        ["--strings", "set/main.tok", "--labels", "set/labels.txt"],
        ["--strings", "set/main.tok", "--labels", "set/labels.txt", "--tokens"],
        ["()", ")(", "", "--labels", "set/labels.txt"],
        ["dyck1", "()", ")(", ""],
        ["dyck1", "--strings", "set"],
        ["dyck1", "a.csv"],
    ):
        scored = cli("score", "-e", f'alphabet "()" accept {AS_MANY}', *data, "--json", stdin=files["a.csv"])
        assert [(row["length"], row["total"], row["right"]) for row in scored.json] == [(0, 1, 1), (2, 2, 1)], data
        assert scored.status == 1 and scored.json[1]["mistakes"][0]["expected"] is False
    assert cli("score", "--regex", r"(\(\))*", "set").status == 0
    for wrong in ([], ["dyck1"], ["dyck1", "dyck1"], ["dyck1", "dyck1", "dyck1", "--up-to", 2]):
        assert cli("score", *wrong).status == 2
