"""The tree of `syntax.py` as text that parses back to the same tree."""

import json
from json.encoder import encode_basestring

from fomaj.logic import syntax as s
from fomaj.logic.limits import room_to_recurse

_OPEN, _TERM, _ATOM = -1, s.LEVEL[">>"], len(s.LEVELS)


def quote(text: str) -> str:
    """A literal in which nothing is hidden: what a terminal would not show is escaped."""
    if text.isprintable():
        return encode_basestring(text)
    escaped = [json.dumps(c, ensure_ascii=not c.isprintable())[1:-1] for c in text]
    return f'"{"".join(escaped)}"'


@room_to_recurse()
def print_file(file: s.File) -> str:
    return "".join([f"{_item(item)}\n" for item in file.items])


@room_to_recurse()
def print_expression(expression: s.Expression) -> str:
    return _at(_OPEN, expression)


def _item(item: s.Item) -> str:
    match item:
        case s.Import(module, is_path, alias):
            return f"import {quote(module) if is_path else module}" + (f" as {alias}" if alias else "")
        case s.AlphabetDef(letters):
            # Only ASCII letters are sure not to combine with their neighbours.
            if all(len(letter) == 1 and letter.isascii() for letter in letters):
                return f"alphabet {quote(''.join(letters))}"
            return f"alphabet [{', '.join(map(quote, letters))}]"
        case s.Parameter(name, default):
            return f"parameter {name} := {_at(_OPEN, default)}"
        case s.ImportSetting(name, value):
            return f"set {name} := {_at(_OPEN, value)}"
        case s.TypeAlias(name, declared):
            return f"type {name} = {print_type(declared)}"
        case s.RecordDef(name, fields):
            return f"record {name}({_formals(fields)})"
        case s.Def(head, where, cached):
            return f"{'cached ' * cached}def {_local(head)}{_where(where)}"
        case s.Accept(body, where):
            return f"accept {_at(_OPEN, body)}{_where(where)}"


def print_type(declared: s.Type) -> str:
    match declared:
        case s.NamedType(name):
            return name
        case s.RangeType(start, end):
            return f"{_at(_TERM, start)}..{_at(_TERM, end)}"
        case s.TableType(longest, entry):
            return f"table{f'[{_at(_TERM, longest)}]' if longest else ''} of {print_type(entry)}"


def print_head(local: s.Local) -> str:
    formals = f"({_formals(local.formals)})" if local.formals else ""
    return f"{local.name}{formals}" + (f": {print_type(local.result)}" if local.result else "")


def _where(locals_: tuple[s.Local, ...]) -> str:
    return "\n  where " + "\n        ".join(map(_local, locals_)) if locals_ else ""


def _local(local: s.Local) -> str:
    return f"{print_head(local)} := {_at(_OPEN, local.body)}"


def _formals(formals: tuple[s.Formal, ...]) -> str:
    following = [formal.type for formal in formals[1:]] + [None]
    return ", ".join(
        f"{formal.name}: {print_type(formal.type)}" if formal.type and formal.type != shared else formal.name
        for formal, shared in zip(formals, following, strict=False)
    )


def print_binder(binder: s.Binder) -> str:
    bounds = "..".join([_at(_TERM, bound) for bound in binder.bounds])
    return f"{binder.name} {binder.relation} {bounds}" if bounds else binder.name


def _at(level: int, expression: s.Expression) -> str:
    """The expression where the grammar wants one of at least this level."""
    own, text = _print(expression)
    return text if own >= level else f"({text})"


def _list(expressions: tuple[s.Expression, ...]) -> str:
    return ", ".join([_at(_OPEN, expression) for expression in expressions])


def _print(expression: s.Expression) -> tuple[int, str]:
    match expression:
        case s.Number(value):
            return _ATOM, str(value)
        case s.Text(value):
            return _ATOM, quote(value)
        case s.Name(name, arguments):
            return _ATOM, f"{name}({_list(arguments)})" if arguments else name
        case s.Prefix(operator, operand):
            level = s.LEVEL[operator]
            return level, ("not " if operator == "not" else "-") + _at(level, operand)
        case s.Chain(operators, operands):
            level = s.LEVEL[operators[0]]
            first, *rest = [_at(level + 1, operand) for operand in operands]
            return level, first + "".join(f" {op} {text}" for op, text in zip(operators, rest, strict=True))
        case s.Congruence(left, relation, right, modulus):
            sign = "≡" if relation == "=" else "≢"
            # In parentheses of its own, a modulus would be read as the argument of a definition `mod`.
            divisor = _at(_TERM, modulus)
            divisor = divisor if divisor[0].isalnum() or divisor[0] == "_" else f"1 * {_at(_ATOM, modulus)}"
            return s.LEVEL["="], f"{_at(_TERM, left)} {sign} {_at(_TERM, right)} (mod {divisor})"
        case s.Binding(kind, binders, body):
            inside = f"{', '.join([print_binder(binder) for binder in binders])}. {_at(_OPEN, body)}"
            if kind in s.QUANTIFIERS:
                return _OPEN, f"{kind} {inside}"
            return _ATOM, f"[{inside}]" if kind == "table" else f"{kind}({inside})"
        case s.Conditional(condition, then, otherwise):
            last = _at(_OPEN if isinstance(otherwise, s.Conditional) else _TERM, otherwise)
            return _OPEN, f"if {_at(_OPEN, condition)} then {_at(_OPEN, then)} else {last}"
        case s.Listing(entries):
            return _ATOM, f"[{_list(entries)}]"
        case s.Subscript(table, index):
            return _ATOM, f"{_at(_ATOM, table)}[{_at(_OPEN, index)}]"
        case s.Slice(table, start, end):
            return _ATOM, f"{_at(_ATOM, table)}[{_at(_TERM, start)}..{_at(_TERM, end)}]"
        case s.Where(locals_, body):
            return _OPEN, f"let {'  '.join([_local(local) for local in locals_])} in {_at(_OPEN, body)}"
        case s.Repetition(step, state, body):
            initial = f"{print_head(state)} := {_at(0, state.body)}"
            return _OPEN, f"repeat {print_binder(step)} from {initial}. {_at(_OPEN, body)}"
