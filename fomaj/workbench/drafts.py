"""A .fom file that is being written one item at a time. Each item keeps its own text, with its comments."""

from __future__ import annotations

import os
import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import assert_never

from fomaj.errors import FomajError
from fomaj.logic import syntax as s
from fomaj.logic.parser import parse_file
from fomaj.logic.printer import quote
from fomaj.logic.source import INERT, QUOTED, Source, near_miss

_QUOTES = re.compile(QUOTED)
_TOKEN = re.compile(rf"{INERT}|[\w']+|\S")
_KEYWORDS = ("import", "alphabet", "parameter", "set", "type", "record", "def", "accept")


@dataclass(frozen=True)
class DraftItem:
    text: str
    tree: s.Item

    @property
    def name(self) -> str:
        """A new item replaces the one of the same name."""
        match self.tree:
            case s.Def(s.Local(name)) | s.TypeAlias(name) | s.RecordDef(name) | s.Parameter(name):
                return name
            case s.ImportSetting(name):
                return f"set {name}"
            case s.Import(module, is_path, alias):
                return f"import {alias or (Path(module).stem if is_path else module.rpartition('::')[2])}"
            case s.AlphabetDef():
                return "alphabet"
            case s.Accept():
                return "accept"
        assert_never(self.tree)

    @property
    def preamble(self) -> str:
        """The comments and empty lines above it."""
        return self.text[: _words(self.text)[0].start()]

    @property
    def mentions(self) -> set[str]:
        return {node.name for node in s.walk(self.tree) if isinstance(node, s.Name | s.NamedType)}


Draft = tuple[DraftItem, ...]


def _words(text: str) -> list[re.Match[str]]:
    return [found for found in _TOKEN.finditer(text) if found[0][0] != "#"]


def is_blank(text: str) -> bool:
    return all(found[0][0] == "#" for found in _TOKEN.finditer(text))


def declares(text: str) -> bool:
    """Whether it starts like an item of a file, and not like a bare expression, in which `set` may be a name."""
    words = (found[0] for found in _TOKEN.finditer(text) if found[0][0] != "#")
    first, second = next(words, ""), next(words, "")
    if first in s.RESERVED:
        return first in _KEYWORDS
    return first in (*_KEYWORDS, "cached") and second[:1].isidentifier() and second not in s.LEVEL


def items_of(source: Source) -> Draft:
    """A bare sentence gains its `accept`."""
    text, trees, words = source.text, parse_file(source).items, _words(source.text)
    if trees and not declares(text):
        return (DraftItem(f"{text[: words[0].start()]}accept {text[words[0].start() :]}".rstrip(), trees[0]),)
    offsets, starts = [word.start() for word in words], [0]
    for tree in trees[1:]:
        at = bisect_left(offsets, tree.span.offset) - 1
        while words[at][0] not in _KEYWORDS:
            at -= 1
        at -= isinstance(tree, s.Def) and tree.cached
        # A comment at the end of a line stays with what precedes it, and those on later lines go with this item.
        line_end = text.find("\n", words[at - 1].end(), offsets[at])
        starts.append(offsets[at] if line_end < 0 else line_end + 1)
    ends = [*starts[1:], len(text)]
    return tuple(DraftItem(text[a:b].rstrip(), tree) for tree, a, b in zip(trees, starts, ends, strict=False))


def text_of_draft(draft: Sequence[DraftItem]) -> str:
    return "".join(f"{item.text}\n" for item in draft)


def with_item(draft: Draft, new: DraftItem) -> Draft:
    """The item takes the place of its namesake, or else goes where a file would have it.

    It inherits its namesake's comments unless it brings its own.
    """
    names = [item.name for item in draft]
    if new.name in names and not new.preamble.strip():
        new = DraftItem(draft[names.index(new.name)].preamble + new.text.lstrip(), new.tree)
    if new.name in names and new.name != "accept":
        at = names.index(new.name)
        later = draft[at + 1 :]
        if not new.mentions & {item.name for item in later}:
            return (*draft[:at], new, *later)
        # It now uses a later definition, so it moves to the end, with all that depends on it.
        moved = [new]
        kept: list[DraftItem] = []
        for item in later:
            (moved if item.name == "accept" or item.mentions & {own.name for own in moved} else kept).append(item)
        return (*draft[:at], *kept, *moved)
    others = [item for item in draft if item.name != new.name]
    at = next((at for at, item in enumerate(others) if _stage(item) > _stage(new)), len(others))
    if _stage(new) == _DEFINITIONS:
        at = len(others) - (names[-1:] == ["accept"])
    return (*others[:at], new, *others[at:])


_STAGES = {s.ImportSetting: 0, s.Import: 1, s.AlphabetDef: 2, s.Accept: 4}
_DEFINITIONS = 3


def _stage(item: DraftItem) -> int:
    return _STAGES.get(type(item.tree), _DEFINITIONS)


def without(draft: Draft, name: str) -> Draft:
    names = [item.name for item in draft]
    if name not in names:
        raise FomajError(f"there is no `{name}` to forget; {near_miss(name, names) or ':list shows what there is'}")
    return tuple(item for item in draft if item.name != name)


def relocated(text: str, old: Path, new: Path) -> str:
    """The text of a file in the folder `old`, as it must read in `new` to name the same imports and data files."""
    if old.resolve() == new.resolve():
        return text
    tree = parse_file(Source("<text>", text))
    paths = {item.span.offset: item.module for item in tree.items if isinstance(item, s.Import) and item.is_path}
    for use in s.names_in(tree):
        if use.name == "data" and use.arguments and isinstance(file := use.arguments[0], s.Text):
            paths[file.span.offset] = file.value
    for offset, path in sorted(paths.items(), reverse=True):
        if not os.path.isabs(path) and (written := _QUOTES.match(text, offset)):
            target = old.resolve() / path
            is_reachable = target.anchor == new.resolve().anchor  # Windows has no relative path between drives
            moved = Path(os.path.relpath(target, new.resolve())) if is_reachable else target
            text = text[:offset] + quote(moved.as_posix()) + text[written.end() :]
    return text
