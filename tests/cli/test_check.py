import unicodedata

import pytest

from tests.workbench.samples import DYCK, MAJORITY, SENTENCES


def test_an_automaton_is_told_from_a_spec(cli, tmp_path):
    cli("export", "tomita4", "--to", "dfa", "-o", automaton := tmp_path / "automaton.json")
    assert "is an automaton, not a formula" in cli("check", automaton, "0").err
    assert "is an automaton, not a spec" in cli("run", automaton, "0").err
    (spec := tmp_path / "spec.json").write_text(
        '{"format": 1, "embedding": {"moves": [1]}, "layers": [], "output": {"at": "last", "weight": [1]}}'
    )
    assert cli("compare", spec, "-e", "n > 0", "--up-to", 2).status == 0


def test_a_line_for_each_string_and_the_status(cli, tmp_path):
    (path := tmp_path / "dyck.fom").write_text(DYCK)
    assert cli("check", path, "()", "") == cli("check", "-e", DYCK, "()", "", "--engine", "reference")
    accepted, mixed = cli("check", path, "()", ""), cli("check", path, ")(", "()")
    assert (accepted.status, accepted.out, accepted.err) == (0, 'accept  "()"\naccept  ""\n', "")
    assert (mixed.status, mixed.out) == (1, 'reject  ")("\naccept  "()"\n')


def test_json_holds_each_string_as_it_is_typed(cli):
    assert cli("check", "-e", "n = 2", 'é"', "\n", "--json").json == [
        {"string": 'é"', "accepted": True},
        {"string": "\n", "accepted": False},
    ]
    for text in ('"', "\\", "\x7f", "[ ~]"):
        assert cli("check", "-e", "true", text, "--json").json == [{"string": text, "accepted": True}]
    assert cli("check", "-e", SENTENCES, "the  cat", "--json").json == [{"string": "the cat", "accepted": True}]
    assert cli("check", "-e", "n = 2", "--tokens", "ab cd").status == 0


def test_the_sources_of_strings(cli):
    def strings(*arguments, **keywords):
        return [line["string"] for line in cli("check", "-e", MAJORITY, *arguments, "--json", **keywords).json]

    assert strings("--up-to", 0) == [""]
    assert strings("--up-to", 2, "--tokens") == ["", "a", "b", "a a", "a b", "b a", "b b"]
    assert strings("--strings", "-", stdin="ab\r\n\r\nb") == ["ab", "", "b"]
    drawn = strings("--random", 5, "--length", 9, "--seed", 1)
    assert [len(string) for string in drawn] == [9] * 5
    assert drawn == strings("--random", 5, "--length", 9, "--seed", 1) != strings("--random", 5, "--length", 9)


def test_count(cli):
    counted = cli("check", "-e", MAJORITY, "--up-to", 3, "--count", "--json")
    assert (counted.status, counted.json) == (1, [{"count": 6, "total": 15}])
    assert cli("check", "-e", MAJORITY, "a", "--count").status == 0


def test_explain_and_show(cli):
    (line,) = cli("check", "-e", DYCK, "())", "--explain", "--show", "depth", "--json").json
    assert line["shown"] == {"depth": [1, 0, -1]}
    assert line["explanation"][0]["reasons"][0]["reasons"][1]["votes"] == [2, 3]
    plain = cli("check", "-e", MAJORITY, "aba", "--explain")
    assert plain.out == 'accept  "aba"\n  aba\n  ^ ^  M x. Q_a(x)  is true (2 of 3)\n'


@pytest.mark.parametrize(
    "save",
    [
        lambda text: ("\ufeff" + text.replace("\n", "\r\n") + "\r\n\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace(" ", "\u00a0").encode(),
        lambda text: unicodedata.normalize("NFD", text).encode(),
    ],
)
def test_a_formula_as_people_save_it(cli, tmp_path, save):
    (path := tmp_path / "f.fom").write_bytes(save('alphabet "eé" # letters\ndef été(x) := Q_é(x)\naccept été(0)\n'))
    decided = cli("check", path, "é", "e\u0301", "eé", "--json")
    assert [line["accepted"] for line in decided.json] == [True, True, False]


def test_nothing_that_a_terminal_would_obey_is_printed(cli):
    for outcome in (
        cli("check", "-e", "def f(x) := x accept exists x. Q_a(x)", "\x1b[2J\u202ea", "--explain", "--show", "f"),
        cli("check", "-e", MAJORITY, "\x1b[2J"),
        cli("check", "\x1b[2J.fom", "a"),
        cli("words", "-e", 'alphabet "\\u001b" accept true', "--up-to", 1),
    ):
        assert "\\u001b" in outcome.out + outcome.err
        assert (outcome.out + outcome.err).replace("\n", "").isprintable()


def test_without_an_alphabet_a_stray_character_is_pointed_out(cli):
    assert "no-break space" in cli("check", "-e", "M x. Q_a(x)", "a\u00a0").err
    assert "--tokens" in cli("check", "-e", "M x. Q_the(x)", "the").err
    assert not cli("check", "-e", 'M x. w[x] = " "', "a b").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give one formula"),
        (["-e", "true"], "no strings"),
        (["-e", "true", "--up-to", "2"], "needs an alphabet"),
        (["-e", "true", "--random", "2", "--length", "1"], "needs an alphabet"),
        (["-e", MAJORITY, "a", "--up-to", "2"], "several ways"),
        (["-e", MAJORITY, "a", "--strings", "-"], "not both"),
        (["-e", MAJORITY, "--up-to", "-1"], "--up-to"),
        (["-e", MAJORITY, "a", "abc"], 'string 2: the letter "c" at position 2'),
        (["-e", MAJORITY, "--strings", "missing.txt"], "cannot read missing.txt"),
        (["-e", MAJORITY, "--strings", "."], "cannot read ."),
        (["-e", MAJORITY, "a", "--count", "--explain"], "does not go with"),
        (["-e", MAJORITY, "a", "--profile", "--engine", "reference"], "compiled code"),
        (["-e", MAJORITY, "a", "--show", "f"], "no definition `f`"),
        (["-e", MAJORITY, "a", "--jobs", "0"], "--jobs"),
        (["-e", "true", "a\udce9"], "not UTF-8"),
        (["-e", "w[0] = “a”", "a"], "curly quotes"),
        (["-e", "def f := 1", "a"], "no `accept`"),
        (["exists x. Q_a(x)", "a"], "follows -e"),
        (["", "a"], "empty"),
        (["parity.json", "0"], "is a spec"),
        (["-e", "true", "-+-"], "goes after --"),
        (["missing/f.fom", "a"], "cannot read missing/f.fom"),
    ],
)
def test_refusals(cli, arguments, message):
    refused = cli("check", *arguments)
    assert (refused.status, refused.out) == (2, "")
    assert refused.err.startswith("error: ") and message in refused.err


def test_the_profile_goes_to_standard_error_and_names_the_tables(cli):
    text = 'alphabet "a" def squares := [x. x * x % 1000] accept sum(x. squares[squares[x]]) > 0'
    profiled = cli("check", "-e", text, "--random", 1, "--length", 100_000, "--profile", "--json")
    header, *rows = profiled.err.splitlines()
    assert len(profiled.json) == 1 and header.startswith("definition")
    sizes = {row.split()[0]: int(row.split()[-1].replace(",", "")) for row in rows}
    assert sizes["squares"] >= 100_000


def test_definitions_are_shown_before_there_is_a_sentence(cli):
    shown = cli("check", "-e", "def f(x) := x + n", "ab", "--show", "f", "--json")
    assert (shown.status, shown.json) == (0, [{"string": "ab", "accepted": None, "shown": {"f": [2, 3]}}])
