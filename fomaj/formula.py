"""A loaded formula."""

import os
from collections.abc import Sequence

from fomaj.logic import kernel as k
from fomaj.logic.loader import Program, load_file, load_text
from fomaj.logic.reference import Reference


class Formula:
    def __init__(self, program: Program) -> None:
        self._program = program

    @property
    def alphabet(self) -> tuple[str, ...] | None:
        return self._program.alphabet

    def accepts(self, string: str | Sequence[str], engine: str = "native") -> bool:
        return bool(Reference(string, self.alphabet).evaluate(k.Call(self._program.sentence())))

    def evaluate(self, name: str, *arguments: k.Value, string: str | Sequence[str] = "", engine: str = "native") -> k.Value:
        definition = self._program.definition(name)
        call = k.Call(definition, tuple(k.Check(p, t, p.name) for p, t in zip(definition.parameters, definition.types, strict=True)))
        return Reference(string, self.alphabet).evaluate(call, dict(zip(definition.parameters, arguments, strict=True)))


def parse(text: str) -> Formula:
    return Formula(load_text(text))


def load(path: str | os.PathLike[str]) -> Formula:
    return Formula(load_file(path))
