"""The tree of a text, from the disk cache if the text was parsed before.

Loading lark and parsing the library take longer than most checks do.
"""

import io
import pickle
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

from fomaj import _cache
from fomaj._files import shipped
from fomaj.logic import syntax as s
from fomaj.logic.source import Source, Span

_LONGEST_KEPT = 1 << 21  # characters
_DEEPEST_KEPT = 200  # pickling recurses on the C stack
_CLASSES: dict[str, type] = {"Span": Span, **{node.__name__: node for node in s.Node.__subclasses__()}}


def tree_of(source: Source) -> s.File:
    if source.name.lower().endswith(".cr"):
        from fomaj.logic.crasp import parse_program

        return parse_program(source)
    key = _cache.digest("tree", parser_version(), source.text)
    if stored := _cache.read(key):
        tree: s.File = _TreeReader(stored, source).load()
        return tree

    from fomaj.logic.parser import parse_file

    tree = parse_file(source)
    if len(source.text) <= _LONGEST_KEPT and _is_shallow(tree):
        _TreeWriter(data := io.BytesIO()).dump(tree)
        _cache.write(key, data.getvalue())
    return tree


@cache
def parser_version() -> str:
    code = [Path(__file__).with_name(f"{name}.py") for name in ("limits", "parser", "source", "syntax", "parse_cache")]
    return _cache.digest(sys.version, *(path.read_bytes() for path in (shipped("grammar") / "fom.lark", *code)))


def _is_shallow(tree: s.Node) -> bool:
    level = [tree]
    for _ in range(_DEEPEST_KEPT):
        level = [child for node in level for child in s.children(node)]
    return not level


class _TreeWriter(pickle.Pickler):
    """Leaves the source out, since the same text may come under another name."""

    dispatch_table = {Source: lambda _: (Source, ())}  # noqa: RUF012 (pickle looks for it here)


class _TreeReader(pickle.Unpickler):
    """Builds the nodes of a tree, and nothing else."""

    def __init__(self, data: bytes, source: Source) -> None:
        super().__init__(io.BytesIO(data))
        self._source = source

    def find_class(self, module: str, name: str) -> Callable[..., object]:
        return (lambda: self._source) if name == "Source" else _CLASSES[name]
