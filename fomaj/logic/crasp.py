"""A C-RASP program as the tree of a .fom file: a definition of one position for each line.

The notation is that of the interpreter coli-saar/c-rasp, for the language of Yang and Chiang (2024).
"""

import re
from typing import NamedTuple, TypeAlias

import lark

from fomaj._grammars import parser_for
from fomaj.errors import warn
from fomaj.logic import syntax as s
from fomaj.logic.alphabets import composed
from fomaj.logic.limits import MAX_LITERAL_DIGITS, MAX_NESTING, room_to_recurse
from fomaj.logic.parser import parse_file
from fomaj.logic.source import Source, Span, near_miss
from fomaj.logic.sugar import BUILT_INS

Parsed: TypeAlias = lark.Tree[lark.Token] | lark.Token

_OTHER_POSITION = {"i": "j", "j": "i"}
_ALPHABET = re.compile(r'^[ \t]*//[ \t]*(alphabet[ \t]*["\[].*)', re.MULTILINE)
_BY_HAND = "write the program as a .fom file, where `i % 2 = 0` and `Q_a(i - 1)` are formulas like any other"
_EXTENSIONS = {
    r"^[ \t]*#import\b": "`#import` brings in a predicate that is written in Python, and fomaj runs no such code",
    r"^[ \t]*#cstar\b": "C*-RASP has infinitely many letters, and a formula has a finite alphabet",
    r'^(?:"[^"\n]*"|[^"/\n])*?#[ \t]*\[': "a count with a guard needs a predicate that is written in Python",
}


class _Typed(NamedTuple):
    tree: s.Expression
    is_count: bool


@room_to_recurse()
def parse_program(source: Source) -> s.File:
    for pattern, cause in _EXTENSIONS.items():
        if found := re.search(pattern, source.text, re.MULTILINE):
            raise Span(source, source.text.rindex("#", 0, found.end())).error(cause, _BY_HAND)
    text = source.text + "\n"
    try:
        lines = parser_for("crasp", "program", propagate_positions=True).parse(text).children
    except lark.UnexpectedInput as failure:
        at = failure.pos_in_stream or 0
        message = "the line ends too soon" if text[at] == "\n" else "this cannot stand here in a C-RASP program"
        raise Span(source, at).error(message, 'a line is like `MORE = # "a" > # "b"`') from None
    if not lines:
        raise Span(source, 0).error("the program has no line")
    reader = _ProgramReader(source)
    definitions = [reader.definition(line) for line in lines if isinstance(line, lark.Tree)]
    return s.File((*_alphabet(source), *definitions, reader.verdict(definitions[-1].head)))


def _alphabet(source: Source) -> tuple[s.Item, ...]:
    """The notation has no alphabet, so a comment may give one. It is read in its place, for the sake of messages."""
    if not (found := _ALPHABET.search(source.text)):
        return ()
    blank = re.sub(r"[^\n]", " ", source.text[: found.start(1)])
    return parse_file(Source(source.name, blank + found[1])).items[:1]


class _ProgramReader:
    def __init__(self, source: Source) -> None:
        self.source, self.depth = source, 0
        self.names: dict[str, tuple[str, bool]] = {}  # what each is called in the formula, and whether it counts
        self.taken = {*s.RESERVED, *BUILT_INS, *_OTHER_POSITION, "len"}

    def definition(self, line: lark.Tree[lark.Token]) -> s.Def:
        written, body = str(line.children[0]), self.read(line.children[1], "i")
        name = f"_{written}" if written.startswith("Q_") else written
        while name in self.taken:  # a program may also assign to a name again
            name += "'"
        self.taken.add(name)
        self.names[written] = self.last = name, body.is_count
        span = self.span(line)
        return s.Def(s.Local(name, (s.Formal("i", span=span),), None, body.tree, span=span), span=span)

    def verdict(self, last: s.Local) -> s.Accept:
        """The last line at the last position, which the empty string does not have."""
        span = last.span
        if self.last[1]:
            raise span.error("the last line gives the verdict, so it must be true or false, and not a count")
        n = s.Name("n", span=span)
        has_position = s.Chain((">",), (n, s.Number(0, span=span)), span=span)
        holds = s.Name(last.name, (s.Chain(("-",), (n, s.Number(1, span=span)), span=span),), span=span)
        return s.Accept(s.Chain(("and",), (has_position, holds), span=span), span=span)

    def span(self, node: Parsed) -> Span:
        place = node if isinstance(node, lark.Token) else node.meta
        return Span(self.source, place.start_pos or 0, place.end_pos or 0)

    def count(self, node: Parsed, position: str) -> s.Expression:
        if not (found := self.read(node, position)).is_count:
            raise self.span(node).error("a count belongs here, and this is true or false", "`# P` counts where P holds")
        return found.tree

    def truth(self, node: Parsed, position: str) -> s.Expression:
        if (found := self.read(node, position)).is_count:
            hint = "compare it, as in `# P > 0`, or count all of a condition, as in `# (P && Q)`"
            raise self.span(node).error("a truth value belongs here, and this is a count", hint)
        return found.tree

    def read(self, node: Parsed, position: str) -> _Typed:
        if isinstance(node, lark.Token):
            return self.word(node, position)
        if self.depth >= MAX_NESTING:
            raise self.span(node).limit(f"this is nested more than {MAX_NESTING} deep")
        self.depth += 1
        found = self.compound(node, position)
        self.depth -= 1
        return found

    def word(self, token: lark.Token, position: str) -> _Typed:
        span = self.span(token)
        here = s.Name(position, span=span)
        match token.type:
            case "NUMBER" if len(token) > MAX_LITERAL_DIGITS:
                raise span.limit(f"a number has at most {MAX_LITERAL_DIGITS} digits")
            case "NUMBER":
                return _Typed(s.Number(int(token), span=span), True)
            case "TRUTH":
                return _Typed(s.Name(str(token), span=span), False)
            case "LETTER":
                letter = s.Text(composed(token[1:-1]), span=span)
                return _Typed(s.Chain(("=",), (s.Subscript(s.Name("w"), here, span=span), letter), span=span), False)
        if token not in self.names:
            raise span.error(f"no earlier line defines `{token}`", near_miss(token, self.names))
        name, is_count = self.names[token]
        return _Typed(s.Name(name, (here,), span=span), is_count)

    def compound(self, node: lark.Tree[lark.Token], position: str) -> _Typed:
        span, parts = self.span(node), node.children
        operands, operators = parts[::2], tuple(s.SPELLINGS.get(str(sign), str(sign)) for sign in parts[1::2])
        match node.data:
            case "bracketed":
                return self.read(parts[0], position)
            case "negated":
                return _Typed(s.Prefix("not", self.truth(parts[0], position), span=span), False)
            case "count":
                inner = _OTHER_POSITION[position]
                binder = s.Binder(inner, "<=", (s.Name(position, span=span),), span=span)
                return _Typed(s.Binding("count", (binder,), self.truth(parts[0], inner), span=span), True)
            case "conditional":
                then, otherwise = self.count(parts[0], position), self.count(parts[2], position)
                return _Typed(s.Conditional(self.truth(parts[1], position), then, otherwise, span=span), True)
            case "extreme":
                pair = tuple(self.count(part, position) for part in parts[1:])
                return _Typed(s.Name("lesser" if parts[0] == "min" else "greater", pair, span=span), True)
            case "product":
                return _Typed(s.Chain(("*",), tuple(self.count(part, position) for part in parts), span=span), True)
            case "conjunction" | "disjunction":
                self.warn_of_precedence(node)
                return _Typed(s.Chain(operators, tuple(self.truth(x, position) for x in operands), span=span), False)
            case "addition" | "comparison":
                self.warn_of_precedence(node)
                chain = s.Chain(operators, tuple(self.count(x, position) for x in operands), span=span)
                return _Typed(chain, node.data == "addition")
        raise AssertionError(node.data)

    def warn_of_precedence(self, chain: lark.Tree[lark.Token]) -> None:
        """The interpreter's grammar puts `!` below `&&`, `*` below `-`, and `-` below `+`."""
        signs = "".join(map(str, chain.children[1::2]))
        is_open = chain.data != "comparison" and any(map(_ends_in_prefix, chain.children[:-1:2]))
        if is_open or "-+" in signs:
            message = "this is read with the usual precedence, which the interpreter coli-saar/c-rasp does not follow"
            warn(self.span(chain).underlined(message, "brackets make both read it alike"))


def _ends_in_prefix(node: Parsed) -> bool:
    if isinstance(node, lark.Token):
        return False
    return node.data in ("negated", "product") or (node.data == "conjunction" and _ends_in_prefix(node.children[-1]))
