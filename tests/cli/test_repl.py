"""The REPL, with piped input and at a prompt, and the notebook's magic."""

import tomllib
from pathlib import Path

import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput
from pygments.token import Comment, Keyword, Name, Operator, Text

import fomaj
from fomaj._highlighting import FomLexer
from fomaj.cli.commands.repl import _converse
from fomaj.cli.prompt import DeskCompleter, typed_entries
from fomaj.logic.source import Source
from fomaj.workbench import drafts
from fomaj.workbench.desk import Desk
from fomaj.workbench.markup import html_of_explanation, html_of_grids

ROOT = Path(__file__).parents[2]


@pytest.fixture
def repl(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda text, *arguments: cli("repl", "--engine", "reference", *arguments, stdin=text)


def rows(outcome):
    return [" ".join(line.split()) for line in outcome.out.splitlines()]


def test_a_definition_shows_its_values_and_a_sentence_its_verdict(repl):
    outcome = repl("def c(x) :=\ncount(y <= x.\n Q_a(y))\n  + 1\naccept c(n) = 3\nc(x) > 2\nc(0)", "--example", "aba")
    heading = ["0 1 2", "w a b a"]
    assert rows(outcome) == [*heading, "c(x) 2 2 3", 'accept "aba"', *heading, "value(x) . . T", "value 2"]
    assert outcome.status == 0


def test_an_error_loses_nothing(repl):
    outcome = repl("def a := 1\ndef b := a\ndef a := true + 1\ndef c := (\n:forget a\n:nonsense\n:check --no\n:list")
    assert outcome.status == 2 and outcome.err.count("error: ") == 5
    assert rows(outcome)[-2:] == ["def a := 1", "def b := a"]


def test_a_new_definition_replaces_its_namesake_and_moves_if_it_must(repl):
    typed = (
        "accept true\n# One.\ndef a := 1\ndef b := a\ndef c := 2\ndef a := c\nimport sizes\ndef b := 9\n:undo\n:list"
    )
    assert rows(repl(typed))[-6:] == ["import sizes", "def c := 2", "# One.", "def a := c", "def b := a", "accept true"]


def test_saving_keeps_comments_and_imports_and_overwrites_no_stranger(repl):
    Path("in").mkdir()
    Path("in/part.fom").write_text("def one := 1")
    Path("in/main.fom").write_text(text := '# Mine.\nimport "part.fom"  # here\n\n# So.\naccept (n = one)\n')
    Path("other.fom").write_text("# precious")
    outcome = repl(":save\n:save other.fom\n:save copy.fom\n:check a --engine reference", "in/main.fom")
    assert "holds other text" in outcome.err and rows(outcome)[-1] == 'accept "a"'
    assert (Path("in/main.fom").read_text(), Path("other.fom").read_text()) == (text, "# precious")
    assert Path("copy.fom").read_text() == text.replace("part.fom", "in/part.fom")
    assert repl("def a := 1\n:save! other.fom").status == 0 and Path("other.fom").read_text() == "def a := 1\n"


def test_an_example_is_never_saved_over(repl):
    assert "name the file" in repl(":save", "parity").err


def test_the_other_commands_get_the_file_so_far(repl):
    outcome = repl('alphabet "01"\naccept count(x. Q_1(x)) ≢ 0 (mod 2)\n:prove parity')
    assert outcome.status == 0 and "by automata: your formula agrees with parity.fom" in outcome.out
    assert rows(repl('alphabet "ab"\naccept Q_a(0)\n:score --regex "a.*" ab ba'))[-1].startswith("your formula agrees")


def test_every_example_is_split_into_items_that_are_whole():
    for path in fomaj.examples().values():
        if path.suffix == ".fom":
            items = drafts.items_of(Source("file", text := path.read_text("utf-8")))
            assert drafts.text_of_draft(items) == text
            assert all(drafts.items_of(Source("item", item.text)) == (item,) for item in items)


def test_at_the_prompt(capsys):
    desk = Desk("reference")
    with create_pipe_input() as keys, create_app_session(keys, DummyOutput()):
        keys.send_text("def a := 1 +\r2\rdef b := 5\x03\x04\x04")
        _converse(desk, typed_entries(desk), is_typed=True)
    assert desk.text == "def a := 1 +\n  2\n" and "not saved" in capsys.readouterr().err


def test_an_interrupt_keeps_the_definition(monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("fomaj.workbench.desk.show", interrupt)
    _converse(desk := Desk(), ["def a := 1", "def b := a"], is_typed=True)
    assert desk.text == "def a := 1\ndef b := a\n"


@pytest.mark.parametrize(("typed", "offered"), [("1 + dep", "depth"), (":pro", ":prove"), ("\\fora", "∀")])
def test_completion(typed, offered):
    (desk := Desk()).declare("def depth := 1")
    assert [one.text for one in DeskCompleter(desk).get_completions(Document(typed), CompleteEvent())] == [offered]


def test_letters_stay_text_in_html():
    formula, string = fomaj.parse('def p(x) := w[x] = "<b>"  accept exists x. p(x)'), ["<b>", "&"]
    grid, why = fomaj.show(formula, "p", string, engine="reference"), fomaj.explain(formula, string, engine="reference")
    for html in (html_of_grids([grid]), html_of_explanation(why)):
        assert "<b>" not in html and ">&lt;b&gt;<" in html and ">&amp;<" in html


def test_the_magic():
    shell = pytest.importorskip("IPython.core.interactiveshell").InteractiveShell.instance()
    shell.run_line_magic("load_ext", "fomaj")
    shell.run_cell_magic("fomaj", "ab", "def k := count(x. Q_a(x))")
    shell.run_cell_magic("fomaj", "-o one", "accept k = 1")
    assert shell.user_ns["one"].accepts("ba") and not shell.user_ns["one"].accepts("aa")


def test_the_lexer_knows_all_of_the_library():
    plugin = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["entry-points"]["pygments.lexers"]
    assert [*plugin.values()] == [f"{FomLexer.__module__}:{FomLexer.__name__}"]
    for path in (ROOT / "library").rglob("*.fom"):
        assert Text not in {kind for kind, _ in FomLexer().get_tokens(path.read_text("utf-8"))}
    found = [kind for kind, text in FomLexer().get_tokens("def f := ∃! order until Q_a # and") if text.strip()]
    assert found == [Keyword, Name.Function, Operator, Keyword, Name, Operator.Word, Name.Builtin, Comment.Single]
