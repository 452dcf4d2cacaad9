"""The parsers for the files in grammar/."""

import marshal
import sys
from functools import cache
from typing import Any

import lark
from lark.grammar import Rule
from lark.lexer import TerminalDef

from fomaj import _cache
from fomaj._files import shipped


@cache
def parser_for(name: str, start: str, **options: Any) -> lark.Lark:
    """Building the LALR tables takes longer than a small check, so they are kept on disk as plain data."""
    grammar = (shipped("grammar") / f"{name}.lark").read_text(encoding="utf-8")
    key = _cache.digest("parser", grammar, start, repr(options), lark.__version__, sys.version)
    if (stored := _cache.read(key)) is None:
        data, memo = lark.Lark(grammar, start=start, parser="lalr", **options).memo_serialize([TerminalDef, Rule])
        _cache.write(key, stored := marshal.dumps(_plain({"data": data, "memo": memo})))
    return lark.Lark.load(marshal.loads(stored))


def _plain(value: Any) -> Any:
    """Lark leaves subclasses of str among its tables, which also make a parser that it has just built slower."""
    match value:
        case str():
            return "".join(value)
        case dict():
            return {_plain(key): _plain(entry) for key, entry in value.items()}
        case list() | tuple():
            return type(value)(map(_plain, value))
    return value
