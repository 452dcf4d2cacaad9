import random
import re
from operator import eq, ge, gt, le, lt, ne

import pytest

import fomaj
from tests.logic import sentences
from tests.workbench.samples import DYCK, SENTENCES


def flat(reasons):
    return [found for reason in reasons for found in (reason, *flat(reason.reasons))]


def reasons(text, string, engine="reference"):
    return flat(fomaj.explain(fomaj.parse(text), string, engine=engine).reasons)


@pytest.mark.parametrize(("engine", "steps"), [("native", 0), ("native", 30), ("native", 10_000), ("reference", 0)])
def test_the_counterexample_and_the_counts_are_marked_on_the_string(engine, steps, monkeypatch):
    monkeypatch.setattr("fomaj.workbench.probes._REFERENCE_STEPS", steps)
    assert str(fomaj.explain(fomaj.parse(DYCK), "(()))(", engine=engine)).splitlines() == [
        "(()))(",
        "    ^   forall x. depth(x) >= 0  is false (counterexample x = 4)",
        "          depth(x) >= 0  is false (-1 >= 0)",
        "            depth(x)  is -1 (with x = 4)",
        '^^            count(y <= x. w[y] = "(")  is 2 (2 of 5)',
        '  ^^^         count(y <= x. w[y] = ")")  is 3 (3 of 5)',
    ]


@pytest.mark.parametrize(
    ("text", "value", "remark", "positions"),
    [
        ("exists x. Q_b(x)", True, "witness x = 1", (1,)),
        ("exists x. Q_c(x)", False, "none of 5", ()),
        ("forall x. not Q_c(x)", True, "all 5", ()),
        ("forall x < 0. false", True, "the range is empty", ()),
        ("forall x, y > x. w[x] = w[y] -> y < 4", False, "counterexample x = 0, y = 4", (0, 4)),
        ("exists x, x < x. x = 2", True, "witness x = 2", None),
        ("exists k in 7..9. k * k = 64", True, "witness k = 8", ()),
        ("M x. Q_a(x)", True, "3 of 5", (0, 2, 4)),
        ("M x in 1..9. Q_a(x)", False, "2 of 8", (2, 4)),
        ("M x > 2. Q_a(x)", False, "1 of 2", (4,)),
        ("half x > 2. Q_a(x)", True, "1 of 2", (4,)),
        ("M x, y < x. w[x] = w[y]", False, "4 of 10", ()),
        ("w[1] = w[7]", False, 'w[1] is "b", w[7] is off the string', (1,)),
        ("1 < n < 3 < n", False, "1 < 5 < 3", ()),
    ],
)
def test_what_each_construct_says(text, value, remark, positions):
    first = reasons(text, "ababa")[0]
    assert (first.value, first.remark) == (value, remark)
    assert positions is None or first.positions == positions


@pytest.mark.parametrize(
    ("term", "value", "remark"),
    [
        ("min(x. Q_b(x))", 1, "at x = 1"),
        ("max(x. Q_b(x))", 3, "at x = 3"),
        ("max(x. Q_c(x))", -1, "none of 5"),
        ("max_of(x. x % 3)", 2, "at x = 2"),
        ("sum(x. x)", 10, ""),
    ],
)
def test_what_each_aggregate_says(term, value, remark):
    second = reasons(f"{term} < 99", "ababa")[1]
    assert (second.text, second.value, second.remark) == (term, value, remark)


@pytest.mark.parametrize(
    ("text", "deciding"),
    [
        ("n > 0 and n > 5 and n > 6", ["n > 5"]),
        ("n > 0 and n > 1", ["n > 0", "n > 1"]),
        ("n > 5 or n > 1 or n > 0", ["n > 1"]),
        ("n > 5 or n > 6", ["n > 5", "n > 6"]),
        ("n > 0 -> n > 5 -> n > 6", ["n > 5"]),
        ("n > 0 -> n > 1", ["n > 1"]),
        ("n > 0 -> n > 5", ["n > 0", "n > 5"]),
        ("not (n > 0 xor n > 5)", ["n > 0", "n > 5"]),
        ("if n > 5 then n > 0 else (n > 1)", ["n > 5", "n > 1"]),
    ],
)
def test_only_the_operands_that_decide_are_given(text, deciding):
    assert [reason.text for reason in reasons(text, "aaa")] == deciding


@pytest.mark.parametrize(
    ("text", "value", "remark", "positions"),
    [
        ("p(0) where p(x) := Q_a(x) until Q_b(x)", True, "witness x = 2", (2,)),
        ("p(2) where p(x) := Q_a(x) until Q_b(x)", False, "broken at x = 3", (3,)),
        ("p(3) where p(x) := Q_a(x) until Q_b(x)", False, "its right side holds at no later position", ()),
        ("p(9) where p(x) := Q_a(x) since Q_c(x)", True, "witness x = 3", (3,)),
        ("p(2) where p(x) := Q_a(x) since Q_c(x)", False, "its right side holds at no earlier position", ()),
        ("p(0) where p(x) := false until Q_a(x) until Q_b(x)", True, "witness x = 1", (1,)),
        ("p(0) where b(x) := Q_b(x)  p(x) := true until b(x)", True, "witness x = 2", (2,)),
        ("p(0) where p(x) := let b(k) := Q_b(x + k) in true until b(0)", True, "", ()),
    ],
)
def test_what_since_and_until_say(text, value, remark, positions):
    second = reasons(text, "aabca")[1]
    assert (second.value, second.remark, second.positions) == (value, remark, positions)


@pytest.mark.parametrize(
    ("use", "remark", "voters"),
    [
        ("parity", '"a" is not in its alphabet', None),
        ("parity(w[1..4])", 'on "101"', (1, 3)),
        ("parity([x < 3. w[n - 1 - x]])", 'on "110"', (3, 4)),
        ('parity([x. if Q_a(x) then "1" else w[x]])', 'on "11011"', (1, 3, 4)),
        ("parity(w[1..9])", "it takes a letter from off the string", None),
    ],
)
def test_an_imported_sentence_is_explained_on_its_string(use, remark, voters):
    first, *beneath = reasons(f"import languages::parity  accept {use}", "a1011")
    assert first.remark == remark and (beneath[1].positions if beneath else None) == voters
    assert first.value == (bool(beneath) and beneath[0].value)


def test_an_operand_that_the_evaluators_pass_over_is_not_evaluated():
    text = "def small(x: 0..2) := x accept n < 2 and small(n) = 1 or 0 < n < 1 < small(n)"
    assert [reason.text for reason in reasons(text, "aaa")] == ["n < 2", "0 < n < 1 < small(n)"]


def test_names_mean_what_they_meant_where_they_were_written(tmp_path):
    (tmp_path / "other.fom").write_text("def size := 1 def above(T: table of int, x) := exists i < len(T). T[i] > x")
    (tmp_path / "main.fom").write_text("""
        import "other.fom"
        def early := size = 1
        def size := 2
        accept early and forall x < 1. let y := x + 3 in forall x in y..4. near(x) and above([5, 9], 2 * y)
          where x := 10
                near(z) := x - z = 7""")
    explanation = fomaj.explain(fomaj.load(tmp_path / "main.fom"), "a", engine="reference")
    assert explanation.accepted
    assert ("size = 1", True, "1 = 1") in [(r.text, r.value, r.remark) for r in flat(explanation.reasons)]
    (tmp_path / "main.fom").write_text((tmp_path / "main.fom").read_text().replace("forall", "exists"))
    said = {r.text: r.remark for r in flat(fomaj.explain(fomaj.load(tmp_path / "main.fom"), "a").reasons)}
    assert (said["x - z = 7"], said["T[i] > x"]) == ("7 = 7", "9 > 6")


def test_tokens_are_marked_whole():
    lines = str(fomaj.explain(fomaj.parse(SENTENCES), ["cat", "the", "cat"])).splitlines()
    assert [line[:11] for line in lines] == ["cat the cat", "    ^^^    ", "    ^^^    ", "        ^^^"]


def test_a_long_string_is_shown_around_its_witnesses():
    string = "." * 500 + "a" + "." * 500 + "b" + "." * 500
    lines = str(fomaj.explain(fomaj.parse("(exists x. Q_a(x)) and exists x. Q_b(x)"), string)).splitlines()
    assert lines[0].startswith("exists x.") and lines[1].endswith("(positions 490 to 509, 991 to 1010)")
    assert [row[marks.index("^")] for row, marks in zip(lines[1::3], lines[2::3], strict=True)] == [*"aabb"]


@pytest.mark.slow
def test_a_long_chain_is_cut_short():
    text = " and ".join(f"n < {limit}" for limit in range(1000, 0, -1))
    assert [reason.text for reason in reasons(text, "aaa")] == ["n < 3"]
    explanation = fomaj.explain(fomaj.parse(text), "", engine="reference")
    assert len(explanation.reasons) == 200 and str(explanation).endswith("left out)")


def test_definitions_that_double_at_each_step_are_opened_once():
    text = "def d0 := n " + " ".join(f"def d{i + 1} := d{i} + d{i}" for i in range(30)) + " accept d30 > 0"
    explanation = fomaj.explain(fomaj.parse(text), "a", engine="reference")
    assert len(flat(explanation.reasons)) < 30 and not explanation.is_complete


RELATIONS = {"<": lt, "<=": le, "=": eq, "!=": ne, ">=": ge, ">": gt}


@pytest.mark.parametrize("seed", range(40))
def test_in_any_sentence_the_remarks_bear_out_the_values(seed):
    rng = random.Random(seed)
    sample = sentences.sample(rng, loops=2, wide=False)
    formula, string = fomaj.parse(sample.text), sentences.string(rng, sample.alphabet, rng.randint(0, 6))
    explanation = fomaj.explain(formula, string, engine="reference")
    assert explanation.accepted == formula.accepts(string, engine="reference")
    for reason in flat(explanation.reasons):
        kind, parts = re.match(r"\w*", reason.text)[0], reason.remark.split()
        assert all(0 <= position < len(string) for position in reason.positions)
        if reason.votes:
            ayes, voters = reason.votes
            implied = {"M": 2 * ayes > voters, "half": 2 * ayes >= voters, "forall": ayes == voters, "count": ayes}
            assert len(reason.positions) <= ayes <= voters
            assert kind not in implied or reason.value == implied[kind]
        elif reason.witness and kind in ("exists", "forall"):
            assert reason.value == (kind == "exists")
        elif reason.witness and kind in ("min", "max"):
            assert [*reason.witness.values()] == [reason.value]
        elif re.fullmatch(r"-?\d+( \S+ -?\d+)+", reason.remark):
            steps = zip(parts[::2], parts[1::2], parts[2::2], strict=False)
            assert reason.value == all(RELATIONS[relation](int(a), int(b)) for a, relation, b in steps)
    assert str(explanation).count("\n") + 1 >= len(flat(explanation.reasons))


def test_a_range_too_large_to_count_is_still_explained():
    (reason,) = fomaj.explain(fomaj.parse("forall x < 2^40, y < 2^40. Q_a(0)"), "a").reasons
    assert (reason.value, reason.remark, reason.votes) == (True, "no counterexample", None)
