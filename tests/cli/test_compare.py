import pytest

from tests.workbench.samples import DYCK, MAJORITY, SENTENCES


def test_a_difference_says_who_accepts(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.fom").write_text(DYCK)
    found = cli("compare", "mine.fom", "--regex", r"(\(\))*", "--up-to", 6)
    assert found.status == 1
    assert found.out.splitlines() == [
        'they differ on "(())", and on no shorter string',
        "accept  mine.fom",
        r"reject  the regex (\(\))*",
    ]


def test_no_difference_is_no_proof(cli):
    arguments = ("compare", "dyck1.json", "-e", DYCK, "--up-to", 4)
    plain, as_json = cli(*arguments), cli(*arguments, "--json")
    assert (plain.status, as_json.status) == (0, 0)
    assert "no proof" in plain.out and "no proof" in as_json.err
    assert [line["counterexample"] for line in as_json.json] == [None]
    assert "dyck1.json (--exact)" in plain.out


def test_the_empty_string_can_be_the_counterexample(cli):
    found = cli("compare", "--regex", "a*", "--regex", "a+", "--alphabet", "ab", "--up-to", 2, "--json")
    assert (found.status, found.json[0]["counterexample"], found.json[0]["accepted"]) == (1, "", [True, False])


def test_tokens_and_listed_strings(cli):
    found = cli("compare", "-e", SENTENCES, "--regex", "the cat", "--up-to", 3, "--alphabet", "cat the", "--json")
    assert found.json[0]["counterexample"] == "cat the cat"
    assert cli("compare", "-e", "n = 2", "--regex", "x.", "--strings", "-", stdin="xy\nx\n").status == 0


def test_the_arithmetic_reaches_the_spec(cli):
    arguments = ("compare", "parity.json", "--regex", "0*1(0*10*1)*0*", "--up-to", 6)
    assert [cli(*arguments, "--precision", bits).status for bits in (3, 24)] == [1, 0]
    assert "does not allow --exact" in cli(*arguments, "--exact").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-e", MAJORITY], "not 1"),
        (["-e", MAJORITY, "-e", MAJORITY, "--regex", "a"], "not 3"),
        (["-e", MAJORITY, "--regex", "(a"], "does not compile"),
        (["-e", MAJORITY, "--regex", "a{99999999999999999999}"], "does not compile"),
        (["-e", MAJORITY, "--regex", "(" * 5000], "nested too deeply"),
        (["-e", MAJORITY, "-e", DYCK], "alphabets differ"),
        (["-e", "true", "--regex", "a"], "--alphabet"),
    ],
)
def test_refusals(cli, arguments, message):
    refused = cli("compare", *arguments, "--up-to", 2)
    assert (refused.status, refused.out) == (2, "") and message in refused.err


@pytest.mark.parametrize(
    ("arguments", "letter"),
    [
        (("-e", "exists x. Q_c(x)", "-e", 'alphabet "ab" accept false'), '"c"'),
        (("-e", "exists x. Q_cat(x)", "-e", "false", "--alphabet", "the cat"), '"cat"'),
    ],
)
def test_a_letter_that_is_never_tried_is_pointed_out(cli, arguments, letter):
    found = cli("compare", *arguments, "--up-to", 2)
    assert found.status == 0
    assert f"mentions {letter}, which is not among the letters tried" in found.out


def test_with_no_alphabet_a_stray_character_is_pointed_out(cli, tmp_path):
    (tmp_path / "list.txt").write_text("ab \n")
    assert 'holds " "' in cli("compare", "-e", "n = 2", "-e", "false", "--strings", tmp_path / "list.txt").err
