"""Text to the tree of `syntax.py`, by the grammar in grammar/fom.lark."""

import json
import re
from dataclasses import replace
from typing import Any

import lark

from fomaj._grammars import parser_for
from fomaj.errors import LimitError
from fomaj.logic import syntax as s
from fomaj.logic.alphabets import composed
from fomaj.logic.limits import MAX_LITERAL_DIGITS, MAX_NESTING, MAX_SOURCE_BYTES, room_to_recurse
from fomaj.logic.source import INERT, Source, Span
from fomaj.logic.syntax_errors import NO_DECIMALS, explain

_CHAINS = frozenset(
    {"expression", "implication", "disjunction", "exclusion", "conjunction", "comparison", "term", "addition"}
    | {"temporal", "product", "power"}
)
_SYMBOLS_IN_A_LEVEL = 6  # as in `(if φ then s else`
_PIECE = re.compile(rf"{INERT}|[^\s\ufeff]")
_CONGRUENCES = {"≡": "=", "=": "=", "≢": "!=", "!=": "!="}
_SURROGATE = re.compile("[\ud800-\udfff]")


@room_to_recurse()
def parse_file(source: Source) -> s.File:
    """The tree of a file. A bare sentence is a file that holds only its `accept`."""
    if len(source.text) > MAX_SOURCE_BYTES:
        raise Span(source, 0).limit(f"the text is longer than the limit of {MAX_SOURCE_BYTES >> 20} MiB")
    try:
        tree = _derivation(source)
    except lark.UnexpectedInput as error:
        raise explain(error, source) from None
    file = _Builder(source).build(tree, 0)
    assert isinstance(file, s.File)
    return file


def _derivation(source: Source) -> lark.Tree[lark.Token]:
    """Stops as soon as too much is open, since reading a hostile text to its end would take a minute."""
    parser = parser_for("fom", "file").parse_interactive(source.text)
    stack, token = parser.parser_state.state_stack, None
    for token in parser.iter_parse():
        if len(stack) > _SYMBOLS_IN_A_LEVEL * MAX_NESTING:
            raise _too_deep(Span(source, token.start_pos or 0))
        may_join = token in s.TEMPORAL and "TEMPORAL" in parser.parser_state.parse_conf.states[stack[-1]]
        if may_join and not _ends_head(source.text, token.end_pos or 0):
            token.type = "TEMPORAL"
    tree: lark.Tree[lark.Token] = parser.feed_eof(token)  # type: ignore[no-untyped-call]
    return tree


def _ends_head(text: str, offset: int) -> bool:
    """Whether the name before this place begins a local definition, as in `until(x) := …`, and so is no operator."""
    depth = 0
    for at, piece in enumerate(found[0] for found in _PIECE.finditer(text, offset) if found[0][0] != "#"):
        if not depth and (at or piece != "("):
            return piece == ":"
        depth += (piece == "(") - (piece == ")")
    return False


def _too_deep(span: Span) -> LimitError:
    return span.limit(f"this is nested more than {MAX_NESTING} deep", "name some of its parts with `def`")


class _Builder:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.offset = self.end = 0  # of the latest token

    def build(self, tree: Any, depth: int) -> Any:
        if not isinstance(tree, lark.Tree):
            if tree is not None:
                self.offset, self.end = tree.start_pos, tree.end_pos
            return tree
        if depth > MAX_NESTING:
            raise _too_deep(Span(self.source, self.offset))
        parts = [self.build(child, depth + 1) for child in tree.children]
        return self._node(str(tree.data), parts, self._span(parts))

    def _span(self, parts: list[Any]) -> Span:
        for part in parts:
            if isinstance(part, lark.Token):
                return Span(self.source, part.start_pos or 0, self.end)
            if isinstance(part, s.Node):
                return part.span if part.span.end == self.end else Span(self.source, part.span.offset, self.end)
        return Span(self.source, self.offset)

    def _node(self, rule: str, parts: list[Any], span: Span) -> Any:
        match rule, parts:
            case "name", [truth] if truth.type == "TRUTH":
                return s.Name(_spelling(truth), span=span)
            case "name", [name, *arguments]:
                return s.Name(_name(name), tuple(arguments), span=span)
            case "number", [digits]:
                if len(digits) > MAX_LITERAL_DIGITS:
                    raise span.limit(f"a number may have at most {MAX_LITERAL_DIGITS} digits")
                return s.Number(int(digits), span=span)
            case _ if rule in _CHAINS:
                return s.Chain(tuple(map(_spelling, parts[1::2])), tuple(parts[::2]), span=span)
            case "text", [quoted]:
                return s.Text(self._text(quoted), span=span)
            case "prefix", [operator, operand]:
                return s.Prefix("not" if operator.type == "NOT" else "negate", operand, span=span)
            case "index", [table, index]:
                return s.Subscript(table, index, span=span)
            case "slice", [table, start, end]:
                return s.Slice(table, start, end, span=span)
            case "row", [_, *entries]:
                return s.Listing(tuple(entries), span=span)
            case "comprehension", [_, *ranges, body]:
                return s.Binding("table", tuple(map(_table_binder, ranges)), body, span=span)
            case "binding", [kind, *binders, body]:
                return s.Binding(_spelling(kind), tuple(binders), body, span=span)
            case "dotless", [kind, *binders, last, None]:
                if not (split := last.bounds and _split_body(last.bounds[-1])):
                    place = Span(self.source, self.end)
                    raise place.error("this quantifier has no formula", "expected `.` after the variables")
                last = replace(last, bounds=(*last.bounds[:-1], split[0]))
                return s.Binding(_spelling(kind), (*binders, last), split[1], span=span)
            case "dotless", [kind, *binders, s.Listing((body,)) | body]:
                return s.Binding(_spelling(kind), tuple(binders), body, span=span)
            case "congruence", [left, relation, right, modulus]:
                if not (sign := _CONGRUENCES.get(_spelling(relation))):
                    raise span.error("remainders have no order", "write `x ≡ r (mod m)`, or compare `x % m`")
                return s.Congruence(left, sign, right, modulus, span=span)
            case "binder", [name]:
                return s.Binder(_name(name), span=span)
            case "binder", [name, relation, bound]:
                return s.Binder(_name(name), _spelling(relation), (bound,), span=span)
            case "interval_binder", [name, start, end]:
                return s.Binder(_name(name), "in", (start, end), span=span)
            case "conditional", [_, condition, then, otherwise]:
                return s.Conditional(condition, then, otherwise, span=span)
            case "let", [_, *definitions, body]:
                return s.Where(tuple(definitions), body, span=span)
            case "repeat", [_, step, state, body]:
                return s.Repetition(step, state, body, span=span)
        return self._declaration(rule, parts, span)

    def _declaration(self, rule: str, parts: list[Any], span: Span) -> Any:
        match rule, parts:
            case "local", [name, formals, result, body]:
                return s.Local(_name(name), formals or (), result, body, span=span)
            case "formal", [name, declared]:
                return s.Formal(_name(name), declared, span=span)
            case "formals", _:
                return _share_types(parts)
            case "range_type", [start, end]:
                return s.RangeType(start, end, span=span)
            case "table_type", [longest, entry]:
                return s.TableType(longest, entry, span=span)
            case "named_type", [s.Name(name, ())]:
                return s.NamedType(name, span=span)
            case "named_type", _:
                raise span.error("this is not a type", "a type is a name, a range `s..t`, or `table of T`")
            case "definition", [cached, head, *where]:
                return s.Def(head, tuple(where), cached is not None, span=head.span)
            case "accept", [body, *where]:
                return s.Accept(body, tuple(where), span=span)
            case "import_", [module, alias]:
                is_path = module.type == "STRING"
                named = self._text(module, normalise=False) if is_path else _name(module)
                return s.Import(named, is_path, alias and _name(alias), span=span)
            case "tokens", _:
                return tuple(map(self._text, parts))
            case "alphabet", [letters]:
                return s.AlphabetDef(tuple(letters if isinstance(letters, tuple) else self._text(letters)), span=span)
            case "parameter", [name, default]:
                return s.Parameter(_name(name), default, span=span)
            case "setting", [name, value]:
                return s.ImportSetting(_name(name), value, span=span)
            case "type_alias", [name, _, declared]:
                return s.TypeAlias(_name(name), declared, span=span)
            case "record", [name, fields]:
                return s.RecordDef(_name(name), fields, span=span)
            case "file", _:
                return s.File(tuple(parts), span=span)
            case "bare_sentence", _:
                return s.File((self._declaration("accept", parts, span),), span=span)
        raise AssertionError(rule)

    def _text(self, quoted: lark.Token, normalise: bool = True) -> str:
        start = quoted.start_pos or 0
        try:
            text: str = json.loads(quoted, strict=False)
        except json.JSONDecodeError as error:
            hint = 'quotes take the escapes of JSON: \\" \\\\ \\n \\t \\u00e9'
            raise Span(self.source, start + error.pos).error("this is not an escape", hint) from None
        if _SURROGATE.search(text):
            raise Span(self.source, start).error("this holds half of a surrogate pair, which is no character")
        return composed(text) if normalise else text


def _name(token: str) -> str:
    return composed(str(token))


def _spelling(token: str) -> str:
    return s.SPELLINGS.get(token, str(token))


def _split_body(bound: s.Expression) -> tuple[s.Expression, s.Expression] | None:
    """In `∃y < x (φ)` the grammar sees a call `x(φ)`. Since no formula follows it, it was a bound and the formula."""
    match bound:
        case s.Name(name, (body,)):
            return s.Name(name, span=replace(bound.span, end=bound.span.offset + len(name))), body
        case s.Chain(_, (*first, last)) if split := _split_body(last):
            span = replace(bound.span, end=split[0].span.end)
            return replace(bound, operands=(*first, split[0]), span=span), split[1]
    return None


def _table_binder(written: s.Expression) -> s.Binder:
    """In brackets a range reads as an expression, since only the dot tells `[i < 3. e]` from `[i < 3, e]`."""
    match written:
        case s.Name(name, ()):
            return s.Binder(name, span=written.span)
        case s.Chain(("<" | "<=" as relation,), (s.Name(name, ()), bound)):
            return s.Binder(name, relation, (bound,), span=written.span)
        case s.Number():
            raise written.span.error("a table's variable belongs here", NO_DECIMALS)
    raise written.span.error("a table's range starts at 0", "write `i`, `i < t` or `i <= t`")


def _share_types(formals: list[s.Formal]) -> tuple[s.Formal, ...]:
    shared: list[s.Formal] = []
    declared = None
    for formal in reversed(formals):
        declared = formal.type or declared
        shared.append(s.Formal(formal.name, declared, span=formal.span))
    return tuple(reversed(shared))
