"""A file in the notation of the papers. It needs only amsmath, and MathJax and KaTeX show it too."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple, assert_never

from fomaj.export import DEFAULT_WIDTH
from fomaj.export.line_breaks import Box, BoxGroup, Gap, OnOneLine, block, flat, lines, width
from fomaj.logic import syntax as s
from fomaj.logic.limits import room_to_recurse

_OPEN, _TERM, _ATOM = -1, s.LEVEL[">>"], len(s.LEVELS)

_OPERATORS = {
    **{"<->": r"\leftrightarrow", "->": r"\rightarrow", "or": r"\lor", "xor": r"\oplus", "and": r"\land"},
    **{"<=": r"\le", "!=": r"\ne", ">=": r"\ge", ">>": r"\gg", "*": r"\cdot", "//": "/", "%": r"\bmod"},
    **{"since": r"\mathbin{\mathsf{since}}", "until": r"\mathbin{\mathsf{until}}"},
}
_QUANTIFIERS = {
    **{"exists": r"\exists", "exists!": r"\exists!", "forall": r"\forall"},
    **{"M": r"\mathsf{M}", "half": r"\mathsf{M}^{\ge}"},
}
_WORDS = {"true": r"\top", "false": r"\bot", "BIT": r"\mathsf{BIT}"}
# The Greek letters that LaTeX knows by their Unicode names.
_GREEK = {c: unicodedata.name(c).split()[-1].replace("LAMDA", "LAMBDA").lower() for c in "αβγδεζηθικλμνξπρστυφχψω"}
_GREEK |= {c: _GREEK[c.lower()].title() for c in "ΓΔΘΛΞΠΣΦΨΩ"}
_GREEK |= {"φ": "varphi", "ε": "varepsilon", "ϕ": "phi", "ϵ": "epsilon"}
# Each stands for itself in a formula, whatever follows.
_ESCAPES = {
    **{c: f"\\{c}" for c in "#$%&_{}"},
    **{c: f"{{{c}}}" for c in "()[]<>=+-*/|!?.,:;@"},
    **{"\\": r"{\backslash}", "~": r"{\sim}", "^": r"{\hat{~}}", " ": r"{\sqcup}"},
    **{c: f"{{\\{name}}}" for c, name in _GREEK.items()},
}
_MOST_ENTRIES_SHOWN, _MOST_LINES_SHOWN = 12, 40
_MOST_LINES_ON_ONE_PAGE, _MOST_CASES = 16, 6
_WIDEST_UNBROKEN = 10  # ems: a wider name or number may be broken anywhere, if no line holds it
_SCRIPT = 0.82  # the width of a subscript, as a share of its full size

_GAP = Gap()


class _Row(NamedTuple):
    """An item of the file, such as a name, `:=` and a formula."""

    head: Box
    sign: str
    rest: Box


def latex(file: s.File, room: float = DEFAULT_WIDTH) -> str:
    """No line is wider than `room` ems."""
    rows = _lines(file, room, is_abridged=False)
    if len(rows) <= _MOST_LINES_ON_ONE_PAGE:
        return f"\\[\n{_environment('aligned', rows)}\n\\]\n"
    return f"\\begingroup\\allowdisplaybreaks\n{_environment('align*', rows)}\n\\endgroup\n"


def for_notebook(file: s.File) -> str:
    """Without the middle of a long file or a long table."""
    rows = _lines(file, 1.5 * DEFAULT_WIDTH, is_abridged=True)
    if len(rows) > _MOST_LINES_SHOWN:
        rows[_MOST_LINES_SHOWN // 2 : -_MOST_LINES_SHOWN // 2] = [r"&\;\;\vdots"]
    # A notebook would take even an escaped dollar sign for the end of the formula.
    return "$$" + _environment("aligned", rows).replace(_ESCAPES["$"], _code_point("$")) + "$$"


def _environment(name: str, rows: list[str]) -> str:
    return f"\\begin{{{name}}}\n" + " \\\\\n".join(rows) + f"\n\\end{{{name}}}"


@room_to_recurse()
def _lines(file: s.File, room: float, is_abridged: bool) -> list[str]:
    """The signs stand in one column, unless the names before them would take too much of the room."""
    rows = [row for item in file.items for row in _Writer(is_abridged).item(item)]
    if (margin := max((width(row.head) for row in rows), default=0)) > room / 4:
        wholes = [
            block(head, " ", sign, _GAP, rest) if sign else block(head, rest) if head else rest
            for head, sign, rest in rows
        ]
        return ["&" + line for whole in wholes for line in lines(whole, room)]
    return [
        f"{'' if at else flat(head)} &{line}".lstrip()
        for head, sign, rest in rows
        for at, line in enumerate(lines(block(f"{sign} ", rest) if sign else rest, room - margin))
    ]


def _text(text: str) -> str:
    """A user's text, of which nothing is read as a command. What LaTeX may lack is shown by its code point."""
    return "".join([c if c.isascii() and c.isalnum() else _ESCAPES.get(c) or _code_point(c) for c in text])


def _code_point(character: str) -> str:
    return rf"{{\langle}}U{{+}}{ord(character):04X}{{\rangle}}"


def _breakable(text: str, font: str = "") -> Box:
    def spelled(part: str) -> str:
        return f"{font}{{{_text(part)}}}" if font else part

    if width(spelled(text)) <= _WIDEST_UNBROKEN:
        return spelled(text)
    return block(OnOneLine(spelled(text), width(spelled(text)), block(*map(spelled, text))))


def _letter(letter: str) -> Box:
    return _breakable(letter, r"\mathtt")


def _letter_test(letter: str) -> Box:
    return block("Q", _script("_", _letter(letter), block("[", _letter(letter), "]")))


def _name(name: str) -> Box:
    if name.startswith("Q_"):
        return _letter_test(name[2:])
    if short := re.fullmatch(r"([^\W\d_])_?([0-9]*)('*)", name):
        letter, number, primes = short.groups()
        return _text(letter) + (f"_{{{number}}}" if number else "") + primes
    if (stem := name.rstrip("'")) != name:
        return block(_breakable(stem, r"\mathrm"), name[len(stem) :])
    return _WORDS.get(name) or _breakable(name, r"\mathrm")


def _word(word: str) -> str:
    return rf"\mathsf{{{word}}}\;"


def _script(sign: str, script: Box, otherwise: Box) -> BoxGroup:
    return block(OnOneLine(f"{sign}{{{flat(script)}}}", _SCRIPT * width(script) + 0.1, otherwise))


def _fenced(opening: str, inside: Box, closing: str) -> BoxGroup:
    """Brackets that grow with what is between them."""
    left = OnOneLine(rf"\left{opening}", 0.9, rf"\bigl{opening}")
    return block(left, inside, OnOneLine(rf"\right{closing}", 0.9, rf"\bigr{closing}"))


def _parenthesised(inside: Box) -> BoxGroup:
    return _fenced("(", inside, ")")


def _commas(entries: Iterable[Box]) -> BoxGroup:
    return block(*[part for entry in entries for part in (",", _GAP, entry)][2:])


class _Writer:
    def __init__(self, is_abridged: bool) -> None:
        self._is_abridged = is_abridged

    def item(self, item: s.Item) -> list[_Row]:
        match item:
            case s.Import(module, _, alias):
                renaming: list[Box] = [Gap(r"\;"), _word("as"), _name(alias)] if alias else []
                return [_Row(r"\mathsf{import}", "", block(r"\;", _letter(module), *renaming))]
            case s.AlphabetDef(letters):
                return [_Row(r"\Sigma", "=", block(r"\{", self._listed([_letter(each) for each in letters]), r"\}"))]
            case s.Parameter(name, value) | s.ImportSetting(name, value):
                return [_Row(_name(name), ":=", self._open(value))]
            case s.TypeAlias(name, declared):
                return [_Row(_name(name), ":=", self._type(declared))]
            case s.RecordDef(name, fields):
                return [_Row(_name(name), ":=", self._formals(fields))]
            case s.Def(head, where):
                return [_Row(self._head(head), ":=", self._open(head.body)), *self._where(where)]
            case s.Accept(body, where):
                return [_Row("w", r"\models", self._open(body)), *self._where(where)]
        assert_never(item)

    def _where(self, locals_: Sequence[s.Local]) -> list[_Row]:
        words = [_word("where"), *[_word("and")] * (len(locals_) - 1)]
        # A gap at the start breaks nothing, but sets the later lines further in than the word.
        return [
            _Row("", "", block(_GAP, r"\quad ", word, self._local(x))) for word, x in zip(words, locals_, strict=False)
        ]

    def _local(self, local: s.Local) -> Box:
        return block(self._head(local), " :=", _GAP, self._open(local.body))

    def _head(self, local: s.Local) -> Box:
        formals = self._formals(local.formals) if local.formals else ""
        return self._typed(block(_name(local.name), formals), local.result)

    def _formals(self, formals: Iterable[s.Formal]) -> Box:
        return block("(", _commas(self._typed(_name(x.name), x.type) for x in formals), ")")

    def _typed(self, name: Box, declared: s.Type | None) -> Box:
        return block(name, r" \colon", _GAP, self._type(declared)) if declared else name

    def _type(self, declared: s.Type) -> Box:
        match declared:
            case s.NamedType(name):
                return _name(name)
            case s.RangeType(start, end):
                return self._interval(start, end)
            case s.TableType(longest, entry):
                lengths = block(r"\le ", self._at(_TERM, longest)) if longest else "*"
                return block("(", self._type(entry), ")", _raised(lengths))
        assert_never(declared)

    def _interval(self, start: s.Expression, end: s.Expression) -> Box:
        return block("[", _commas([self._at(_TERM, start), self._at(_TERM, end)]), ")")

    def _listed(self, entries: list[Box]) -> Box:
        if self._is_abridged and len(entries) > _MOST_ENTRIES_SHOWN:
            entries[_MOST_ENTRIES_SHOWN - 2 : -1] = [r"\ldots"]
        return _commas(entries)

    def _binders(self, binders: Sequence[s.Binder]) -> Box:
        """A textbook's `x, y < 2` bounds both. So where one variable shows its range, all do."""
        if any(each.bounds for each in binders):
            binders = [each if each.bounds else s.Binder(each.name, "<", (s.Name("n"),)) for each in binders]
        return _commas([self._binder(each) for each in binders])

    def _binder(self, binder: s.Binder) -> Box:
        match binder.bounds:
            case (start, end):
                return block(_name(binder.name), r" \in ", self._interval(start, end))
            case (bound,):
                return block(_name(binder.name), f" {_operator(binder.relation)} ", self._at(_TERM, bound))
        return _name(binder.name)

    def _open(self, expression: s.Expression) -> Box:
        return self._at(_OPEN, expression)

    def _at(self, level: int, expression: s.Expression) -> Box:
        own, box = self._write(expression)
        return box if own >= level else _parenthesised(box)

    def _write(self, expression: s.Expression) -> tuple[int, Box]:
        """How tightly the text holds together, and the text."""
        match expression:
            case s.Number(value):
                return _ATOM, _breakable(str(value))
            case s.Text(value):
                return _ATOM, _letter(value)
            case s.Name(name, arguments):
                listed = _commas([self._open(each) for each in arguments])
                return _ATOM, block(_name(name), "(", listed, ")") if arguments else _name(name)
            case s.Prefix("not", s.Chain() as operand):
                return s.LEVEL["not"], block(r"\lnot ", self._at(_ATOM, operand))
            case s.Prefix(operator, operand):
                level = s.LEVEL[operator]
                return level, block(r"\lnot " if operator == "not" else "-", self._at(level, operand))
            case s.Chain():
                return self._chain(expression)
            case s.Congruence(left, relation, right, modulus):
                sign = r"\equiv " if relation == "=" else r"\not\equiv "
                sides = self._at(_TERM, left), _GAP, sign, self._at(_TERM, right)
                return s.LEVEL["="], block(*sides, Gap(r"\;"), r"(\mathrm{mod}\;", self._at(_TERM, modulus), ")")
            case s.Binding():
                return self._binding(expression)
            case s.Conditional():
                return _OPEN, self._cases(expression)
            case s.Listing(entries):
                return _ATOM, block(r"\langle ", self._listed([self._open(each) for each in entries]), r" \rangle")
            case s.Subscript(table, index):
                return _ATOM, block(self._at(_ATOM, table), "[", self._open(index), "]")
            case s.Slice(table, start, end):
                return _ATOM, block(self._at(_ATOM, table), self._interval(start, end))
            case s.Where(locals_, body):
                named = _commas([self._local(each) for each in locals_])
                return _OPEN, block(_word("let"), named, Gap(r"\;"), _word("in"), self._open(body))
            case s.Repetition(step, state, body):
                head = _word("repeat"), self._binder(step), Gap(r"\;"), _word("from"), self._local(state)
                return _OPEN, block(*head, ".", Gap(r"\; "), self._open(body))
        assert_never(expression)

    def _cases(self, conditional: s.Expression) -> Box:
        """Behind a brace if they fit there, and otherwise in words."""
        cases: list[tuple[Box, Box]] = []
        while isinstance(conditional, s.Conditional):
            cases.append((self._open(conditional.condition), self._open(conditional.then)))
            conditional = conditional.otherwise
        last = self._open(conditional)
        words: list[Box] = []
        for condition, value in cases:
            words += [block(_word("if"), condition, Gap(r"\;"), _word("then"), value), Gap(r"\;"), _word("else")]
        in_words = block(*words, last)
        if len(cases) > _MOST_CASES:
            return in_words
        rows = [
            (value, block(r"\text{if }" if at == 0 else r"\text{else if }", test))
            for at, (test, value) in enumerate(cases)
        ]
        rows.append((last, block(r"\text{otherwise}")))
        tex = r" \\ ".join([f"{flat(value)} & {flat(test)}" for value, test in rows])
        braced = 3 + max(width(value) for value, _ in rows) + max(width(test) for _, test in rows)
        return block(OnOneLine(rf"\begin{{cases}} {tex} \end{{cases}}", braced, in_words))

    def _chain(self, chain: s.Chain) -> tuple[int, Box]:
        match chain:
            case s.Chain(("=" | "!=" as relation,), (s.Subscript(s.Name("w"), x), s.Text(letter))):
                test = block(_letter_test(letter), "(", self._open(x), ")")
                return (_ATOM, test) if relation == "=" else (s.LEVEL["not"], block(r"\lnot ", test))
            case s.Chain(("^",), (base, exponent)):
                return s.LEVEL["^"], block(self._at(_ATOM, base), _raised(self._open(exponent)))
        level = s.LEVEL[chain.operators[0]]
        parts, before = [self._at(level + 1, chain.operands[0])], ""
        for operator, operand in zip(chain.operators, chain.operands[1:], strict=True):
            if before == "%" or (before == "*" and operator == "%"):
                parts = [_parenthesised(block(*parts))]
            parts += [_GAP, f"{_operator(operator)} ", self._at(level + 1, operand)]
            if operator == "//":
                parts = [_fenced(r"\lfloor ", block(*parts, " "), r"\rfloor")]
            before = operator
        return (_ATOM if before == "//" else _TERM if before == "%" else level), block(*parts)

    def _binding(self, binding: s.Binding) -> tuple[int, Box]:
        binders, body = self._binders(binding.binders), binding.body
        match binding.kind:
            case "table":
                return _ATOM, block(r"\langle ", self._open(body), _GAP, r"\mid ", binders, r" \rangle")
            case "count" | "min" | "max" as kind:
                sign = r"\#" if kind == "count" else f"\\{kind}"
                return _ATOM, block(rf"{sign}\{{", binders, " :", _GAP, self._open(body), r"\}")
            case "sum" | "min_of" | "max_of" as kind:
                below = _script("_", binders, block("[", binders, r"]\,"))
                sign = f"\\{kind.removesuffix('_of')}"
                return _TERM, block(block(sign, below), _GAP, self._at(s.LEVEL["*"], body))
        prefix: list[Box] = [_QUANTIFIERS[binding.kind] + " ", binders, r".\,", _GAP]
        while isinstance(body, s.Binding) and body.kind in _QUANTIFIERS:
            prefix += [_QUANTIFIERS[body.kind] + " ", self._binders(body.binders), r".\,", _GAP]
            body = body.body
        return _OPEN, block(*prefix, self._open(body))


def _operator(operator: str) -> str:
    return _OPERATORS.get(operator, operator)


def _raised(exponent: Box) -> Box:
    return _script("^", exponent, block(r" \uparrow ", _parenthesised(exponent)))
