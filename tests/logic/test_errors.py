"""An error gives the file, the line, the column, the source line and a hint."""

import random
import re

import pytest

import fomaj
from tests.logic.cases import EXPRESSIONS, FILES, FUNCTIONS

# The text with ▸ at the place of the error, a part of the message, and a part of the hint.
SYNTAX = [
    ("1▸.5 < n", "unexpected `.`", "no decimal fractions"),
    ("accept count(x. Q_a(x)) > 0▸.5 * n", "unexpected `.`", "no decimal fractions"),
    ("exists x < 0.5 * n▸. true", "unexpected `.`", "no decimal fractions"),
    ("n > ▸.5", "unexpected `.`", "no decimal fractions"),
    ("[▸1.5][0] = 1", "a table's variable", "no decimal fractions"),
    ("w[0] = ▸“a”", "U+201C", "curly quotes"),
    ("w[0] = ▸'a'", "unexpected `'`", "double quotes"),
    ('w[0] = ▸"a\n"', 'unexpected `"`', "not closed"),
    ('w[0] = "▸\\q"', "not an escape", "escapes of JSON"),
    ('w[0] = ▸"\\ud83d"', "half of a surrogate pair", ""),
    ("n▸\u200b > 0", "zero width space", "invisible"),
    ("n ▸– 1 > 0", "en dash", "minus sign"),
    ("▸\\exists x. true", "unexpected `\\`", "LaTeX"),
    ("n ▸/ 2 > 3", "unexpected `/`", "`//`"),
    ("n *▸* 2 > 3", "unexpected `*`", "`^`"),
    ("n <▸> 2", "unexpected `>`", "`!=`"),
    ("n ▸mod 2 = 0", "unexpected `mod`", "`%`"),
    ("▸2n > 3", "cannot start with a digit", "`*`"),
    ("exists x▸: Q_a(x)", "unexpected `:`", "`.` after the variables"),
    ("exists x▸", "has no formula", "`.` after the variables"),
    ("∃x. x ≡ 0 ▸mod 2", "unexpected `mod`", "`x ≡ r (mod m)`"),
    ("∃x. Q_a(x) ≡ Q_b(x)▸", "ends too soon", "`<->`"),
    ("▸n < 1 (mod 2)", "no order", "`x % m`"),
    ("Q_a(min▸)", "unexpected `)`", "the first position is `0`"),
    ("∃x. x = max ▸∧ Q_a(x)", "unexpected `∧`", "the last is `n - 1`"),
    ("def c(i) := ▸#[j <= i] Q_a(j)\naccept c(0) > 0", "is a comment", "`count(j <= i. φ)`"),
    ("▸#{x : Q_a(x)} > 2\n)", "is a comment", "`count(j <= i. φ)`"),
    ("n > 2 *▸ #a", "ends too soon", "`#` starts a comment"),
    ("def ▸majority := M x. Q_a(x)\naccept majority", "reserved for the majority quantifier", "another name"),
    ("def ▸half(x) := x // 2\naccept half(n) > 1", "reserved", "another name"),
    ("import languages::majority\naccept majority▸", "ends too soon", "with `as`"),
    ("∀x. Q_a(x) ▸U Q_b(x)", "unexpected `U`", "`until`"),
    ("exists x in 3▸. true", "unexpected `.`", "`s..t`"),
    ("exist ▸x. true", "unexpected `x`", "did you mean `exists`?"),
    ("true ▸AND false", "unexpected `AND`", "did you mean `and`?"),
    ("Mx▸. Q_a(x)", "unexpected `.`", "a space"),
    ("∃x. x ≡ 1 ▸(mod (n + 1))", "unexpected `(`", "`(mod n + 1)`"),
    ("∃x. x ≡ x (mod (n + 1))▸", "ends too soon", "`(mod n + 1)`"),
    ("Mx ▸Q_a(x)", "unexpected `Q_a`", "a space"),
    ("(Mx) ▸Q_a(x)", "unexpected `Q_a`", "a space"),
    ("MAJ ▸x. Q_a(x)", "unexpected `x`", "`M`, or `majority`"),
    ("∃▸^{≥2} x Q_a(x)", "unexpected `^`", "`count(x. φ) >= 2`"),
    ("∃x Q_▸{a}(x)", "unexpected `{`", "without the braces"),
    ("∃x Q_a ▸x", "unexpected `x`", "in parentheses"),
    ("▸|w| = 4", "unexpected `|`", "`n`"),
    ("true ▸/\\ true", "unexpected `/`", "`and`"),
    ("0 ▸⩽ n", "slanted", "`<=`"),
    ("φ(x) ▸:= Q_a(x)", "unexpected `:=`", "starts with `def`"),
    ("def φ(x) ▸≡ Q_a(x)", "unexpected `≡`", "with `:=`"),
    ("(∃x. Q_b(x)) ▸Q_a(x)", "unexpected `Q_a`", "`∃x (φ ∧ ψ)`"),
    ("G(a -> F ▸b)", "unexpected `b`", "`until`"),
    ("∀x, ▸Q_a(x)", "reserved", "no comma"),
    ("∃x ▸S_a(x)", "not defined", "`Q_a(x)`"),
    ("∃x ▸Qₐ(x)", "not defined", "`Q_a(x)`"),
    ("∃x ▸w_x = 1", "not bound", "`w[x]`"),
    ("∀xy (▸x < y)", "not bound", "commas"),
    ("∀x y (x < ▸y)", "not bound", "commas"),
    ("∃X ∀x ▸X(x)", "takes no arguments", "never over sets"),
    ("count ▸x. Q_a(x)", "unexpected `x`", "parentheses"),
    ("max(n, ▸3) > 0", "unexpected `3`", "`greater`"),
    ("def f(x) ▸= x", "unexpected `=`", "`:=`"),
    ("def f := 1 +\n▸accept true", "unexpected `accept`", "missing before"),
    ("if true then true else ▸not true", "unexpected `not`", "parentheses"),
    ("if true then 1▸\n", "ends too soon", "`else`"),
    ("(true▸", "ends too soon", "`)`"),
    ("true▸)", "unexpected `)`", "nothing is open"),
    ('alphabet "ab"\n▸exists x. true', "unexpected `exists`", "`accept`"),
    ("alphabet ▸ab", "unexpected `ab`", 'alphabet "ab"'),
    ("import mine▸.fom", "unexpected `.`", "in quotes"),
    ("len([▸i > 2. i]) = 0", "starts at 0", "`i < t`"),
    ("repeat ▸k from z := true. z", "unexpected `k`", "`repeat k < c"),
    ("type T = ▸3", "not a type", "`s..t`"),
]
NAMES = [
    ("∃x Q_a(x) ∧ Q_b(▸x)", "not bound", "without a dot"),
    ("▸Mx (Q_a(0))", "not defined", "a space"),
    ("∀x. ▸Q_a until Q_b", "takes 1 argument", "`Q_a(x)`"),
    ("∀x, y. ▸Q_a(x) until Q_b(y)", "are `x` and `y`", "needs quantifiers"),
    ("∃x, y. ▸SUC(x, y)", "not defined", "`y = x + 1`"),
    ("import natural  accept ▸natural::accept", "has no `accept`", ""),
    ("import languages::parity  accept ▸parity(1)", "takes one string", "`parity(S)`"),
    ("import languages::parity  accept parity([x. ▸1])", "a letter belongs here", '"a"'),
    ('import languages::parity  accept parity([x. ▸"a"])', "no letter of this sentence", '"0", "1"'),
    ('import languages::parity  alphabet "ab"  accept ▸parity', "has none of these", "spell a string"),
    ("exists x. x < ▸y", "the variable `y` is not bound", "exists y."),
    ("(exists x. true) and Q_a(▸x)", "the variable `x` is not bound", "exists x."),
    ("exists x < ▸x. true", "the variable `x` is not bound", ""),
    ("def depth(x) := x\naccept ▸detph(0) = 0", "`detph` is not defined", "did you mean `depth`?"),
    ("exists first. Q_a(▸frist)", "not bound", "did you mean `first`?"),
    ("▸True", "not bound", "did you mean `true`?"),
    ("▸n² > 3", "not bound", "`^`"),
    ("def f(x) := ▸f(x - 1)", "`f` uses itself", "no recursion"),
    ("def f := ▸g\ndef g := f", "`g` is used before its definition", "no recursion"),
    ("a where a := let b := ▸b in b", "`b` uses itself", "no recursion"),
    ("a where a := ▸b  b := true", "`b` is used before its definition", "move it up"),
    ("true where unused(x) := ▸y", "`y` is not bound", ""),
    ("exists x. ▸x(0)", "`x` is a variable", "`x[i]`"),
    ('▸w(0) = "a"', "`w` is the string", "`w[x]`"),
    ("▸len(n) = 0", "`len` takes one table", "`n`"),
    ("▸Q_(0)", "needs a letter", 'w[x] = "("'),
    ("exists ▸n. true", "reserved for the length", "another name"),
    ("def ▸M := 1", "reserved for the majority", "another name"),
    ("def f(▸Q_a) := 1", "reserved", ""),
    ("def ▸count(x) := 1", "reserved", ""),
    ("def ▸a::b := 1", "cannot hold `::`", ""),
    ("def f := 1\ndef ▸f(x) := 2", "defined twice", ""),
    ("def f(x, ▸x) := 1", "listed twice", ""),
    ("def f(x: ▸Bool) := 1", "no type `Bool`", "did you mean `bool`?"),
    ("def f(x, y: 0..▸x) := 1", "not defined", "cannot mention a variable"),
    ("type T = 0..2  accept ▸T = 0", "a type, not a value", ""),
    ("record P(left)  accept ▸lefft(P(1)) = 0", "not defined", "did you mean `left`?"),
    ("accept true\naccept ▸false", "at most one `accept`", "`and`"),
]
TYPES = [
    ("▸count(x. true)", "a term stands where a formula belongs", "`t > 0`"),
    ("exists x. ▸x + 1", "a term stands where a formula belongs", "`t > 0`"),
    ("▸Q_a(0) + 1 = 1", "a formula stands where a term belongs", "`one_if(φ)`"),
    ("▸Q_a(0) = Q_a(1)", "a formula stands where a term belongs", "`<->`"),
    ("sum(x. ▸Q_a(x)) = 0", "a formula stands where a term belongs", "`count` takes a formula"),
    ("max(x. ▸x) = 0", "a term stands where a formula belongs", "`max_of` takes a term"),
    ("if n > 0 then true else ▸n < 3", "a term stands where a formula belongs", "after `else`"),
    ("def f(x) := x  accept f(▸true) = 0", "a formula stands where a term belongs", "without a type is an integer"),
    ("def f(T) := ▸T[0]", "not a table", "`X: table of int`"),
    ("def f := [1, ▸true]", "a formula stands where a term belongs", ""),
    ("▸[1] = [1]", "a table of int stands where a term belongs", ""),
    ("def f(x) := x  accept ▸f(1, 2) = 0", "takes 1 argument, not 2", ""),
    ("▸BIT(n)", "takes 2 arguments, not 1", ""),
    ("min(x, ▸y. true) = 0", "binds one variable", ""),
    ("cached def ▸f(T: table of int) := 1", "only integers and truth values", ""),
    ("record ▸R()", "needs a field", ""),
    ("▸repeat k <= 3 from z := true. z", "is written `repeat k < c", ""),
]
LETTERS = [
    ('alphabet "ab"\naccept exists x. ▸Q_c(x)', 'the letter "c" is not in the alphabet', '"a", "b"'),
    ('def f := w[0] = ▸"ab"\nalphabet "ab"', 'the letter "ab" is not in the alphabet', '"a", "b"'),
    ('w[0] = ▸""', "cannot be empty", ""),
    ("▸w[0] < w[1]", "by `=` and `!=` only", "`letter(x)`"),
    ("w[0] = ▸0", "only with a letter", '"0"'),
    ("▸w[0] + 1 = 2", "a letter cannot stand here", "`letter(x)`"),
    ("▸letter(0) = 0", "needs an alphabet", 'alphabet "ab"'),
    ('alphabet ▸"aba"', 'the letter "a" is listed twice', ""),
    ('alphabet ▸""', "needs a letter", ""),
    ('alphabet "a"\nalphabet ▸"b"', "at most one `alphabet`", ""),
    ('def T := ▸data("absent.safetensors", "x")', "cannot read", ""),
    ('def T := ▸data("absent.safetensors")', "is written `data(", ""),
]
CASES = SYNTAX + NAMES + TYPES + LETTERS


def refusal(text):
    with pytest.raises(fomaj.FomajError) as caught:
        fomaj.parse(text)
    return str(caught.value).split("\n")


@pytest.mark.parametrize(("marked", "message", "hint"), CASES, ids=[case[0] for case in CASES])
def test_an_error_names_its_place_and_its_cause(marked, message, hint):
    *above, before = marked.partition("▸")[0].split("\n")
    text = marked.replace("▸", "")
    first, shown, caret, *last = refusal(text)
    assert first.startswith(f"<text>:{len(above) + 1}:{len(before) + 1}: ") and message in first
    assert shown[2:] == text.split("\n")[len(above)].replace("\u200b", " ")
    assert caret[2:] == " " * len(before) + "^"
    assert hint in "".join(last)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_the_whole_message_however_the_file_was_saved(tmp_path, encoding, newline):
    path = tmp_path / "mine.fom"
    path.write_text("# é\ndef depth(x) := x\n\taccept detph(0) = 0\n", encoding, newline=newline)
    with pytest.raises(fomaj.FomajError) as caught:
        fomaj.load(path)
    assert str(caught.value).split("\n") == [
        f"{path}:3:9: `detph` is not defined",
        "   accept detph(0) = 0",
        "          ^",
        "hint: did you mean `depth`?",
    ]


def test_the_caret_allows_for_wide_and_combining_characters():
    assert refusal('w[0] = "猫" or w[0] = "e\u0301" or y')[2] == "  " + " " * len('w[0] = "XX" or w[0] = "e" or ') + "^"


def test_a_long_line_is_cut_around_the_error():
    first, shown, caret, _ = refusal("true and " * 1000 + "y" + " and true" * 1000)
    assert first.startswith("<text>:1:9001:") and len(shown) < 200 and shown[len(caret) - 1] == "y"


def test_a_message_is_short_and_holds_no_control_characters():
    for text in ("y" * 100_000, '"\x1b[2J" "\x1b[2J"', 'import "\\u001b[2J.fom"'):
        assert all(line.isprintable() and len(line) < 1100 for line in refusal(text))


def test_quotes_that_stay_open_for_millions_of_letters():
    assert "not closed" in refusal('w[0] = "' + "a" * 5_000_000)[-1]


def test_a_file_without_a_sentence_loads_but_accepts_nothing():
    for text in ("", "# nothing", "def f := 1"):
        formula = fomaj.parse(text)
        with pytest.raises(fomaj.FomajError, match="has no `accept`"):
            formula.accepts("")


def test_a_letter_of_the_input_outside_the_alphabet_is_named(engine):
    with pytest.raises(fomaj.FomajError, match='"c" at position 2 is not in the alphabet'):
        fomaj.parse('alphabet "ab" accept true').accepts("abc", engine=engine)


@pytest.mark.filterwarnings("ignore::fomaj.FomajWarning")
@pytest.mark.parametrize("tries", [300, pytest.param(3000, marks=pytest.mark.slow)])
def test_mangled_text_loads_or_is_refused_with_its_place(tries):
    rng = random.Random(0)
    texts = [f"def f := {text}" for text, _ in EXPRESSIONS] + [text for text, _ in FILES + FUNCTIONS]
    files = [re.findall(r'"[^"]*"|\w+|:=|\.\.|\S', text) for text in texts]
    words, refused = [word for file in files for word in file], 0
    for _ in range(tries):
        file = list(rng.choice(files))
        at = rng.randrange(len(file))
        file[at : at + rng.randrange(3)] = rng.choices(words, k=rng.randrange(3))
        try:
            fomaj.parse(" ".join(file))
        except fomaj.FomajError as error:
            assert re.match(r"<text>:\d+:\d+: ", str(error))
            refused += 1
    assert 1 / 3 < refused / tries < 0.97
