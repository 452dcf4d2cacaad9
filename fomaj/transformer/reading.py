"""The sentence of a graph, loaded, and the values that it computes on a string."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fomaj._checker import Checker
from fomaj._tensors import write_tensors
from fomaj._wording import option
from fomaj.errors import FomajError, LimitError
from fomaj.logic import kernel as k
from fomaj.logic.loader import load_text
from fomaj.numbers.tables import read_exact_matrix, read_float, read_rational
from fomaj.transformer.arithmetic import Arithmetic, Exact, worded
from fomaj.transformer.graph.operations import Element, Graph
from fomaj.transformer.pace import following_formula
from fomaj.transformer.results import Number, Progress
from fomaj.transformer.sentence import write_sentence
from fomaj.transformer.sentence.tables import Words

DATA_SUFFIX = ".safetensors"
DATA_NAME = f"sentence.fom{DATA_SUFFIX}"
DATA_MARK = {"fomaj": "the constants of a sentence"}

_WIDEST_SAFE_DIGIT = 24  # sums of products of wider digits may pass a machine word


@dataclass(frozen=True)
class Answer:
    """A graph with no value gives no verdict. Where the model is undefined it has no value and no outputs."""

    accepted: bool | None
    value: Number | None
    outputs: list[list[Number]] | None


class SentenceReader:
    """It translates the graph as it is given, narrowed or not. `source` names it in messages, and `about` in the text.

    A large model's weights are in `data_file`, which lasts as long as the reader is kept.
    """

    def __init__(
        self,
        graph: Graph,
        alphabet: tuple[str, ...],
        arithmetic: Arithmetic,
        levels: int | None = None,
        source: str = "the graph",
        about: str = "",
    ) -> None:
        self.graph, self.arithmetic = graph, arithmetic
        self.sentence = write_sentence(graph, alphabet, arithmetic, levels, about)
        self._scratch = _store(self.sentence.stored) if self.sentence.stored else None
        folder = None if self._scratch is None else Path(self._scratch.name)
        self.data_file = None if folder is None else folder / DATA_NAME
        self.program = load_text(self.sentence.text(DATA_NAME), f"the translation of {source}", folder)
        self._checker = Checker(self.program)

    def answer(
        self, tokens: Sequence[str], engine: str = "native", jobs: int | None = None, progress: Progress | None = None
    ) -> Answer:
        with following_formula(self.sentence.steps, len(tokens) + self.graph.markers, progress):
            width, found, *verdict = self._evaluate(self._answer, tokens, engine, jobs)
        accepted = bool(verdict[0]) if verdict else None
        if len(found) == 0:
            return Answer(accepted, None, None)
        outputs, *value = found[0]
        read = read_rational if isinstance(self.arithmetic, Exact) else read_float
        return Answer(accepted, read(value[0], width) if value else None, self._numbers(outputs, width))

    def views(self, tokens: Sequence[str], engine: str = "native", jobs: int | None = None) -> dict[str, NDArray[Any]]:
        """The views that the outputs need, each in its own shape, on a string where the model is defined."""
        width, *matrices = self._evaluate(self._views, tokens, engine, jobs)
        found = {}
        for name, matrix in zip(self.sentence.views, matrices, strict=True):
            node = self.graph.views[name].node
            rows = self._numbers(matrix, width) if node.element is Element.NUMBER else matrix
            entries = (bool(entry) if node.element is Element.TRUTH else entry for row in rows for entry in row)
            shape = [side(len(tokens) + self.graph.markers) for side in node.shape]
            found[name] = np.fromiter(entries, object).reshape(shape)
        return found

    @cached_property
    def _answer(self) -> k.Definition:
        call, has_value = self._call, self.graph.value is not None
        results = _record("results", call("outputs"), *[call("T")] if has_value else [])
        verdict = [k.Call(self.program.sentence(), ())] if has_value else []
        return _definition(_record("answer", call("digits::D"), _only_if(call("defined"), results), *verdict))

    @cached_property
    def _views(self) -> k.Definition:
        return _definition(_record("views", self._call("digits::D"), *map(self._call, self.sentence.views.values())))

    def _evaluate(self, definition: k.Definition, tokens: Sequence[str], engine: str, jobs: int | None) -> k.Value:
        try:
            return self._checker.evaluate(definition, (), tokens, engine, jobs)
        except LimitError as error:
            width = self._checker.evaluate(self.program.definition("digits::D"), (), tokens, "reference")
            if width <= _WIDEST_SAFE_DIGIT:
                raise
            fewer = f"{option('precision')}" if isinstance(self.arithmetic, Exact) else "fewer bits"
            remedy = f"try {fewer}, a shorter string or more {option('levels')}"
            cause = (
                f"at n = {len(tokens)}, {worded(self.arithmetic)} needs numbers so long that a digit has {width} bits"
            )
            raise LimitError(f"{error}\nhint: {cause}; {remedy}") from None

    def _numbers(self, matrix: k.Value, width: int) -> list[list[Number]]:
        if not isinstance(self.arithmetic, Exact):
            return [[read_float(entry, width) for entry in row] for row in matrix]
        return [[*row] for row in read_exact_matrix(matrix, width)]

    def _call(self, name: str) -> k.Call:
        return k.Call(self.program.definition(name), ())


def _record(name: str, *parts: k.Expr) -> k.Record:
    """Several values as one, so that they share the work on a string."""
    return k.Record(k.RecordShape(name, tuple(map(str, range(len(parts)))), tuple(part.shape for part in parts)), parts)


def _definition(body: k.Record) -> k.Definition:
    return k.Definition(str(body.shape), (), (), k.Type.plain(body.shape), body)


def _only_if(condition: k.Expr, value: k.Expr) -> k.Expr:
    """A table of the one value, or an empty one."""
    return k.Table(k.Var("i"), k.If(condition, k.ONE, k.ZERO), value)


def _store(tables: dict[str, Words]) -> tempfile.TemporaryDirectory[str]:
    """Moves the tables from memory into a data file, in a folder that lasts as long as the result is kept."""
    try:
        scratch = tempfile.TemporaryDirectory(prefix="fomaj-", ignore_cleanup_errors=True)
    except OSError as error:
        raise FomajError(f"cannot make a temporary folder for the sentence's data: {error.strerror}") from None
    write_tensors(Path(scratch.name) / DATA_NAME, tables, DATA_MARK)
    tables.clear()
    return scratch
