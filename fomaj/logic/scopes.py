"""What a name can stand for: in a module, and inside a definition."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, TypeAlias, TypeVar

from fomaj.errors import FomajError
from fomaj.logic import kernel as k
from fomaj.logic import syntax as s
from fomaj.logic.source import Source, Span


@dataclass(frozen=True)
class Macro:
    """A local definition with parameters. Each use writes it out, so that it may mention what surrounds it."""

    local: s.Local
    scope: Scope


Scope: TypeAlias = dict[str, k.Var | Macro]
# A type stands for itself, and a record's type also for its constructor.
Member: TypeAlias = k.Definition | k.Type
_Found = TypeVar("_Found", bound=Member)
_MEANINGS = {"n": "the length of the string", "w": "the string", "M": "the majority quantifier"}


class ImportedSentence(Protocol):
    """The `Program` that a module is when it is the main file."""

    @property
    def alphabet(self) -> tuple[str, ...] | None: ...

    def sentence(self) -> k.Definition: ...


@dataclass
class Module:
    name: str  # empty for the main file
    source: Source
    tree: s.File
    folder: Path  # where the files that it names are
    is_library: bool = False
    ambiguous_runs: dict[Span, tuple[s.Binder, ...]] = field(default_factory=dict)  # see ambiguity.py
    members: dict[str, Member] = field(default_factory=dict)
    imports: dict[str, Module] = field(default_factory=dict)
    sentence: Callable[[], ImportedSentence] | None = None  # read only if it is used, so that it can break no importer
    # The definitions that speak of letters which the main file lacks, each with the error that a use of it is.
    foreign: dict[str, FomajError] = field(default_factory=dict)

    def qualified(self, name: str) -> str:
        return f"{self.name}::{name}" if self.name else name

    def imported(self, name: str) -> dict[str, Member]:
        """The members of the imports that a name may mean, each under its full name."""
        prefix, _, member = name.rpartition("::")
        return {
            f"{alias}::{member}": module.members[member]
            for alias, module in self.imports.items()
            if prefix in ("", alias) and member in module.members and not member.startswith("_")
        }

    def preferred(self, candidates: dict[str, _Found]) -> dict[str, _Found]:
        """Of imported members, the user's own come before the library's, which can then grow and break no file."""
        own = {full: each for full, each in candidates.items() if not self.imports[full.rpartition("::")[0]].is_library}
        return own or candidates

    def visible(self) -> list[str]:
        shared = [(alias, name) for alias, module in self.imports.items() for name in module.members if name[0] != "_"]
        return [*self.members, *(name for _, name in shared), *(f"{alias}::{name}" for alias, name in shared)]


def require_free_name(name: str, span: Span) -> None:
    if name in s.RESERVED or name.startswith("Q_"):
        meaning = _MEANINGS.get(s.SPELLINGS.get(name, name))
        is_body = name.startswith("Q_") and span.preceding(20).rstrip().endswith(",")
        hint = "choose another name" + ", or put a dot and no comma after a quantifier's variables" * is_body
        raise span.error(f"`{name}` is reserved" + (f" for {meaning}" if meaning else ""), hint)
    if "::" in name:
        raise span.error("a new name cannot hold `::`")


def require_distinct(formals: tuple[s.Formal, ...] | tuple[s.Binder, ...]) -> None:
    seen: set[str] = set()
    for formal in formals:
        require_free_name(formal.name, formal.span)
        if formal.name in seen:
            raise formal.span.error(f"`{formal.name}` is listed twice")
        seen.add(formal.name)
