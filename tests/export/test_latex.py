"""LaTeX, as a file and in a notebook."""

import json
import random
import re
import shutil
import subprocess

import pytest

import fomaj
from fomaj.export.latex import latex
from fomaj.formula import program_of
from fomaj.logic.loader import library_folder
from tests.export.harness import slow
from tests.logic.sentences import sample


def sentence(text):
    return re.search(r"w &\\models (.*)", fomaj.parse(text).export("latex"))[1]


def assert_balanced(tex):
    partners, pending = {"}": "{", r"\right": r"\left", r"\end": r"\begin"}, []
    for token in re.findall(r"\\[a-zA-Z]+|\\.|.", tex):
        if token in partners.values():
            pending.append(token)
        elif token in partners:
            assert pending.pop() == partners[token]
    assert not pending


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('M x. w[x] = "a" -> not BIT(x, x)', r"\mathsf{M} x.\, Q_{\mathtt{a}}(x) \rightarrow \lnot \mathsf{BIT}(x, x)"),
        ("(exists x1 < n. true) and false", r"\left(\exists x_{1} < n.\, \top\right) \land \bot"),
        ("not n = 1", r"\lnot \left(n = 1\right)"),
        ("count(x in 1..n. Q_a(x)) >= 2", r"\#\{x \in [1, n) : Q_{\mathtt{a}}(x)\} \ge 2"),
        ("2 * n // (n - 1) = 0", r"\left\lfloor 2 \cdot n / \left(n - 1\right) \right\rfloor = 0"),
        ("n % 3 * 2 + 1 = 0", r"\left(n \bmod 3\right) \cdot 2 + 1 = 0"),
        ("n % 3 + 1 = 0", r"\left(n \bmod 3\right) + 1 = 0"),
        ("sum(x. x + 1) * 2 = (-n)^2", r"\left(\sum_{x} \left(x + 1\right)\right) \cdot 2 = \left(-n\right)^{2}"),
        ("exists φ. φ = n", r"\exists {\varphi}.\, {\varphi} = n"),
        ('w[0] = "$"', r"Q_{\mathtt{\$}}(0)"),
    ],
)
def test_notation(text, expected):
    assert sentence(text) == expected


@pytest.mark.parametrize(
    "use",
    [
        *[f"{quantifier} %s. x < y" for quantifier in ("exists", "forall", "M", "half")],
        *["count(%s. x < y) = 1", "sum(%s. x) = 1", "[%s. x < y][0][0]"],
    ],
)
@pytest.mark.filterwarnings("ignore:.*bounds only")
def test_a_bound_is_seen_to_be_of_one_variable(use):
    assert "x < n, y < 2" in sentence(use % "x, y < 2")
    assert "x < 2, y < n" in sentence(use % "x < 2, y")
    assert "x, y" in sentence(use % "x, y")


def test_every_construct_is_balanced():
    formulas = [fomaj.parse(sample(random.Random(seed)).text) for seed in range(30)]
    for formula in [*formulas, *[fomaj.load(library_folder() / name) for name in ("sizes.fom", "natural.fom")]]:
        assert_balanced(formula.export("latex"))


@pytest.mark.parametrize("letter", [r"\input{x}", "}$$<b>%", "#&_^~ '`\"", "\n\x1b", "é漢", r"\end{aligned}"])
def test_users_text_stays_text(letter):
    quoted = json.dumps(letter)
    shown = fomaj.parse(f"alphabet [{quoted}] def a_é'(x) := w[x] = {quoted} accept exists x. a_é'(x)")._repr_latex_()
    inside = shown.removeprefix("$$\\begin{aligned}").removesuffix("\\end{aligned}$$")
    assert_balanced(inside)
    assert inside.isascii() and not re.search(r"[$\x00-\x09\x0b-\x1f]|(?<!\\)[%#]|<b", inside)
    allowed = "Sigma mathtt mathrm models exists backslash sim hat sqcup langle rangle"
    assert set(re.findall(r"\\([a-zA-Z]+)", inside)) <= set(allowed.split())


def test_a_notebook_shows_the_ends_of_a_long_file():
    formula = fomaj.parse(
        "".join(f"def f{i} := {i}\n" for i in range(100)) + f"accept {list(range(1000, 1100))}[n] = 1"
    )
    shown, whole = formula._repr_latex_(), formula.export("latex")
    assert all(part in shown for part in ("f_{0}", "f_{99}", r"\vdots", r"1009, \ldots, 1099"))
    assert all(part in whole and part not in shown for part in ("f_{50}", "1050"))


HARD = [
    " and ".join(f"Q_a({i})" for i in range(60)),
    "".join(f"exists x{i}. Q_a(x{i}) and (" for i in range(40)) + "true" + ")" * 40,
    f"n < {10**300}",
    f"{list(range(1000, 1100))}[n] = 1",
    "(" + "".join(f"if n = {i} then {i * i} else " for i in range(20)) + "0) = 1",
    "sum(x < " + " + ".join("n" * 40) + ". x) = 1",
    f'def {"MW" * 40} := true  accept {"MW" * 40} and w[0] = "{"漢" * 4}{"x" * 90}"',
]


def overfull_boxes(folder, formulas, width):
    """By a real TeX, on a page of just that width."""
    exports = "\n".join(latex(program_of(formula).tree, width) for formula in formulas)
    preamble = rf"\documentclass{{article}}\usepackage{{amsmath}}\setlength\textwidth{{{width}em}}"
    (folder / "all.tex").write_text(f"{preamble}\n\\begin{{document}}\n{exports}\\end{{document}}\n")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "all.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-2000:]
    return re.findall("Overfull.*", done.stdout)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX")
@pytest.mark.parametrize("width", [slow(16), slow(24), 32])
def test_tex_finds_no_line_too_wide(width, tmp_path):
    shipped = [fomaj.load(path) for path in fomaj.examples().values() if path.suffix == ".fom"]
    modules = [fomaj.load(library_folder() / name) for name in ("natural.fom", "core/powmod.fom")]
    texts = [*HARD, *[sample(random.Random(seed)).text for seed in range(20)]]
    assert overfull_boxes(tmp_path, [*shipped, *modules, *map(fomaj.parse, texts)], width) == []


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX")
def test_tex_would_find_one(tmp_path):
    assert overfull_boxes(tmp_path, [fomaj.parse(HARD[0])], 1)


@pytest.mark.parametrize("name", ["triangle", "division", "dyck1_by_halves", "carry_lookahead"])
def test_breaking_loses_nothing(name):
    def symbols(width):
        tex = latex(program_of(fomaj.load(name)).tree, width)
        for line in tex.split("\n")[2:-3]:
            assert_balanced(line)
        body = re.search(r"(?s)\\begin\{align.*?\}(.*)\\end\{", tex)[1]
        return re.sub(r"\\(left|right|bigl|bigr|q?quad)\b|\\\\|[&\s]", "", body)

    assert symbols(24) == symbols(1000)


def test_the_width_is_an_option():
    formula = fomaj.load("triangle")
    narrow, usual, wide = [formula.export("latex", width=width).count("\n") for width in (16, None, 10**400)]
    assert narrow > usual > wide == 9
    for to, width, message in [
        ("latex", 15, "16 or more"),
        ("latex", 20.0, "whole number"),
        ("core", 20, "only LaTeX"),
    ]:
        with pytest.raises(fomaj.FomajError, match=message):
            formula.export(to, width=width)
