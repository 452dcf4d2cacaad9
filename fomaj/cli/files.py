"""The file that an argument names, and what it holds: a formula, a spec or an automaton."""

from __future__ import annotations

import os
import re
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from fomaj._examples import FORMULA, SPEC, locate
from fomaj._files import read_text
from fomaj.cli.output import note
from fomaj.errors import FomajError

if TYPE_CHECKING:
    from fomaj.formula import Formula

AT_HAND = "<typed>"  # in place of a file, the REPL's formula so far, which is the `obj` of the command's context


class FileKind(Enum):
    FORMULA = "a formula"
    SPEC = "a spec"
    AUTOMATON = "an automaton"


_USES = {
    FileKind.SPEC: "`run` evaluates it, and `translate` makes a formula",
    FileKind.AUTOMATON: "`words`, `sample`, `compare`, `score`, `prove`, `info` and `export` take one",
}


class Loaded(NamedTuple):
    given: Any  # a Formula, a Transformer, an Automaton or a compiled pattern
    name: str


def find(name: str, *wanted: FileKind) -> tuple[Path, FileKind]:
    """A file or an example, of one of the kinds wanted. Of two examples with one name, the formula comes first."""
    may_be_spec = FileKind.SPEC in wanted or _is_named_like_spec(name)
    path = locate(name, *[FORMULA] * (FileKind.FORMULA in wanted), *[SPEC] * may_be_spec)
    is_spec = _is_named_like_spec(path) or FileKind.FORMULA not in wanted
    kind = FileKind.AUTOMATON if _is_automaton(path) else FileKind.SPEC if is_spec else FileKind.FORMULA
    if kind not in wanted:
        raise FomajError(f"{name} is {kind.value}, not {wanted[0].value}\nhint: {_USES[kind]}")
    # Where the user may have meant a file of their own, taking the example is said.
    if path != Path(name) and name == path.name:
        note(f"note: there is no file {name} here, so this is the example of that name")
    elif path != Path(name) and os.path.isfile(path.name) and not path.samefile(path.name):
        note(f"note: {name} is the example of that name, not the file {path.name} here")
    return path, kind


def load(name: str, *wanted: FileKind) -> Loaded:
    if name == AT_HAND and (at_hand := click.get_current_context().obj) is not None:
        return Loaded(at_hand, "your formula")
    path, kind = find(name, *wanted)
    shown = name if path == Path(name) else path.name
    if kind is FileKind.AUTOMATON:
        from fomaj.reasoning.automata.automaton import Automaton

        return Loaded(Automaton.load(path), shown)
    if kind is FileKind.SPEC:
        from fomaj.transformer.model import Transformer

        return Loaded(Transformer.load(path), shown)
    from fomaj import formula

    return Loaded(formula.load(path), shown)


def read_formula(path: str | None, text: str | None) -> Formula:
    from fomaj.formula import parse

    if (path is None) == (text is None):
        raise click.UsageError("give one formula: a file, the name of an example, or -e TEXT")
    formula: Formula = parse(text or "") if path is None else load(path, FileKind.FORMULA).given
    return formula


def _is_named_like_spec(path: str | Path) -> bool:
    return Path(path).suffix.lower() in (SPEC, ".toml")


def _is_automaton(path: Path) -> bool:
    """No formula starts with a brace. A spec does, and `moves` may be one of its tokens."""
    if path.suffix.lower() in (FORMULA, ".cr", ".toml") or not os.path.isfile(path):
        return False
    text = read_text(path)
    keys = set(re.findall(r'"(moves|accepting|format|embedding)"\s*:', text))
    return text.lstrip().startswith("{") and bool(keys) and keys <= {"moves", "accepting"}
