"""A loaded formula."""

import os
from collections.abc import Sequence
from itertools import islice, pairwise, product

import numpy as np
from numpy.typing import NDArray

from fomaj.logic import kernel as k
from fomaj.logic.loader import Program, load_file, load_text
from fomaj.logic.reference import Reference

String = str | Sequence[str]


class Formula:
    def __init__(self, program: Program) -> None:
        self._program = program

    @property
    def alphabet(self) -> tuple[str, ...] | None:
        return self._program.alphabet

    def accepts(self, string: String, engine: str = "native", jobs: int | None = None) -> bool:
        return bool(self._evaluate(self._program.sentence(), (), string, engine, jobs))

    def evaluate(
        self, name: str, *arguments: k.Value, string: String = "", engine: str = "native", jobs: int | None = None
    ) -> k.Value:
        return self._evaluate(self._program.definition(name), arguments, string, engine, jobs)

    def _evaluate(
        self,
        definition: k.Definition,
        arguments: Sequence[k.Value],
        string: String,
        engine: str = "native",
        jobs: int | None = None,
    ) -> k.Value:
        typed = zip(definition.parameters, definition.types, strict=True)
        call = k.Call(definition, tuple(k.Check(p, t, p.name) for p, t in typed))
        return Reference(string, self.alphabet).evaluate(call, dict(zip(definition.parameters, arguments, strict=True)))

    def _sweep(
        self,
        alphabet: Sequence[str],
        length: int,
        first: int,
        count: int,
        engine: str = "native",
        jobs: int | None = None,
    ) -> NDArray[np.bool_]:
        strings = islice(product(alphabet, repeat=length), first, first + count)
        return np.array([self.accepts(string, engine, jobs) for string in strings], dtype=bool)

    def _verdicts(
        self,
        letters: Sequence[str],
        codes: NDArray[np.integer],
        starts: NDArray[np.integer],
        engine: str = "native",
        jobs: int | None = None,
    ) -> NDArray[np.bool_]:
        strings = ([letters[code] for code in codes[start:end]] for start, end in pairwise(starts))
        return np.array([self.accepts(string, engine, jobs) for string in strings], dtype=bool)


def parse(text: str) -> Formula:
    return Formula(load_text(text))


def load(path: str | os.PathLike[str]) -> Formula:
    return Formula(load_file(path))
