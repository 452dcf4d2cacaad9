"""What compiled code depends on, and the names under which it is cached.

Code is compiled for a *specialisation*: the values of the *settled* definitions, and the kind of alphabet. A
definition is settled if it has no parameters or loops, and changes with `n` only in steps, through `bitlen` or `pow2`.
The length itself and the parameters of modules reach the code at run time, so one compilation serves many sentences.
"""

from __future__ import annotations

from functools import cached_property
from math import inf, prod
from typing import NamedTuple

from fomaj import _cache
from fomaj.engine.abi import GREATEST_WORD, LEAST_WORD, MAX_LENGTH, Lettering, Narrow
from fomaj.engine.outlines import Outline, outline_of
from fomaj.errors import FomajError, LimitError
from fomaj.logic import kernel as k
from fomaj.logic.kernel import Op, Query
from fomaj.logic.limits import room_to_recurse
from fomaj.logic.reference import Reference

LENGTH, LETTERS = "n", "letters"
TABULATED = "/tabulated"
_WIDENING = "widening "
_SMALL_LIMIT = 16  # nodes, which native code may as well work out each time
_LENGTHS_KEPT = 1 << 15


class Survey:
    """All that a root definition reaches."""

    @room_to_recurse()
    def __init__(self, root: k.Definition) -> None:
        self.root = root
        self.definitions = k.reachable(root)
        self.settled: list[k.Definition] = []
        self.parameters: dict[k.Definition, str] = {}
        self._steady: set[k.Definition] = set()
        self._loop_free: set[k.Definition] = set()
        self._varying: set[k.Definition] = set()  # with the string or its length
        self._specialisations: dict[tuple[object, ...], Specialisation] = {}
        self._lengths: dict[tuple[int, Lettering], RunMeasures] = {}
        for definition in self.definitions:
            self._classify(definition)
        self.letters = sorted({letter for definition in self.definitions for letter in outline_of(definition).letters})

    def _classify(self, definition: k.Definition) -> None:
        outline = outline_of(definition)
        if outline.queries or not self._varying.isdisjoint(outline.callees):
            self._varying.add(definition)
        if not outline.has_loops and self._loop_free.issuperset(outline.callees) and not definition.reads_letters:
            self._loop_free.add(definition)
            if self._is_steady(definition.body):
                self._steady.add(definition)
        if definition is self.root or definition.parameters or definition.body.shape is not k.INT:
            return
        if definition.is_parameter:
            key = f"parameter {definition.name}"
            while key in self.parameters.values():
                key += "'"
            self.parameters[definition] = key
        elif definition in self._steady:
            self.settled.append(definition)

    def _is_steady(self, expr: k.Expr) -> bool:
        match expr:
            case k.Prim(Op.BITLEN | Op.POW2):
                return True
            case k.Input():
                return False
            case k.Call(callee) if callee not in self._steady:
                return False
        return all([self._is_steady(part) for part in expr.parts])  # noqa: C419 (a generator recurses in C)

    def varies(self, expr: k.Expr) -> bool:
        """Whether it may change with the string or its length."""
        return any(
            isinstance(node, k.Input) or (isinstance(node, k.Call) and node.definition in self._varying)
            for node in k.walk(expr)
        )

    def at(self, length: int, lettering: Lettering) -> RunMeasures:
        if (found := self._lengths.get((length, lettering))) is None:
            if len(self._lengths) > _LENGTHS_KEPT:
                self._lengths.clear()
            found = self._lengths[length, lettering] = self._measure(length, lettering)
        return found

    def _measure(self, length: int, lettering: Lettering) -> RunMeasures:
        reference = Reference(range(length))  # type: ignore[arg-type]  # these definitions read only its length
        values: dict[k.Definition, int] = {}
        for definition in (*self.settled, *self.parameters):
            try:
                values[definition] = reference.evaluate(k.Call(definition))
            except FomajError:
                if definition in self.parameters:
                    raise  # any other is left to the code, which fails only if it gets there
        chosen = {key: values.pop(definition) for definition, key in self.parameters.items()}
        small = frozenset(key for key, value in chosen.items() if 0 <= value <= MAX_LENGTH)
        identity = (tuple(values.items()), small, lettering)
        if identity not in self._specialisations:
            self._specialisations[identity] = Specialisation(self, values, small, lettering)
        specialisation = self._specialisations[identity]
        for key in specialisation.inputs[self.root].intersection(chosen):
            if not LEAST_WORD <= chosen[key] <= GREATEST_WORD:
                raise LimitError(f"the {key} does not fit in 64 bits")
        chosen.update((key, reference.evaluate(limit)) for key, limit in specialisation.limits.items())
        clamped = [(key, min(max(value, LEAST_WORD), GREATEST_WORD)) for key, value in chosen.items()]
        return RunMeasures(specialisation, tuple(clamped))


def _magnitude(limit: k.Expr) -> float:
    """A bound on a polynomial in `n` and on all its parts, at any length. Any other term has none."""
    match limit:
        case k.Const(value) if abs(value) <= GREATEST_WORD:
            return max(abs(value), 1)
        case k.Prim(Op.ADD | Op.SUB | Op.MUL as op, operands) if limit.size <= _SMALL_LIMIT:
            bounds = [float(_magnitude(operand)) for operand in operands]
            return prod(bounds) if op is Op.MUL else sum(bounds)
    return MAX_LENGTH if limit == k.N else inf


class Specialisation:
    def __init__(
        self, survey: Survey, settled: dict[k.Definition, int], small: frozenset[str], lettering: Lettering
    ) -> None:
        self.survey, self.settled, self.small, self.lettering = survey, settled, small, lettering
        self.digests: dict[k.Definition, str] = {}
        self.inputs: dict[k.Definition, frozenset[str]] = {}  # what a value depends on, besides the arguments
        self.definitions: dict[str, k.Definition] = {}
        self.data: dict[str, k.Constants] = {}
        self._plain: set[k.Definition] = set()
        for definition in survey.definitions:
            self._admit(definition)

    def _admit(self, definition: k.Definition) -> None:
        outline = outline_of(definition)
        if definition in self.settled:
            digest, inputs = f"value {self.settled[definition]}", frozenset[str]()
        elif key := self.survey.parameters.get(definition):
            digest, inputs = f"{key} {key in self.small}", frozenset({key})
        else:
            manner = f"{definition.cached} {self.is_called(definition)} {definition.reads_letters and self.lettering}"
            digest = _cache.digest(
                definition.name, manner, outline.digest, *map(self.digests.__getitem__, outline.callees)
            )
            own = frozenset(LENGTH if query is Query.LENGTH else LETTERS for query in outline.queries)
            inputs = own.union(*[self.inputs[callee] for callee in outline.callees])
        if definition in self.settled or definition in self.survey.parameters or self._is_plain(outline):
            self._plain.add(definition)
        self.digests[definition], self.inputs[definition] = digest, inputs
        self.definitions[digest] = definition
        self.data.update((constants.identity, constants) for constants in outline.data)

    def is_called(self, definition: k.Definition) -> bool:
        """Whether it may be asked for the same value twice. A sentence runs once for each string."""
        return definition is not self.survey.root or not definition.reads_letters

    def definition(self, digest: str) -> k.Definition:
        if digest.startswith(_WIDENING):
            bits, signed = map(int, digest.removeprefix(_WIDENING).split())
            return self.widening(Narrow(k.INT, bits, bool(signed)))
        if digest not in self.definitions:
            return self.tabulated(self.definitions[digest.removesuffix(TABULATED)])
        return self.definitions[digest]

    def tabulated(self, definition: k.Definition) -> k.Definition:
        """The table of a definition of one integer, over the positions."""
        digest = self.digests[definition] + TABULATED
        if digest not in self.definitions:
            body = k.Table(definition.parameters[0], k.N, definition.body)
            table = k.Definition(definition.name, (), (), k.Type.plain(body.shape), body)
            self.digests[table], self.inputs[table] = digest, self.inputs[definition] | {LENGTH}
            self.definitions[digest] = table
        return self.definitions[digest]

    def widening(self, narrow: Narrow) -> k.Definition:
        """Makes a table of tables from a flat array, its height and its width. One serves all arrays of a type."""
        digest = f"{_WIDENING}{narrow.bits} {narrow.signed:d}"
        if digest not in self.definitions:
            flat, (height, width, r, c) = k.Var("flat", narrow), map(k.Var, ("height", "width", "r", "c"))
            body = k.Table(r, height, k.Table(c, width, k.Index(flat, k.prim(Op.ADD, k.prim(Op.MUL, r, width), c))))
            side = k.Type(k.INT, k.ZERO, k.Const(MAX_LENGTH + 1))
            types = (k.Type.plain(narrow), side, side)
            copy = k.Definition("data", (flat, height, width), types, k.Type.plain(body.shape), body)
            self.digests[copy], self.inputs[copy], self.definitions[digest] = digest, frozenset(), copy
        return self.definitions[digest]

    def is_plain(self, limit: k.Expr) -> bool:
        """Whether Python should work it out: it can at once and without an error, and native code might overflow."""
        return _magnitude(limit) > 2**62 and self._is_plain(Outline([limit]))

    def _is_plain(self, outline: Outline) -> bool:
        return not outline.has_loops and not outline.has_checks and self._plain.issuperset(outline.callees)

    def limit_key(self, limit: k.Expr) -> str:
        outline = Outline([limit])
        return "limit " + _cache.digest(outline.digest, *map(self.digests.__getitem__, outline.callees))

    @cached_property
    def limits(self) -> dict[str, k.Expr]:
        """The ends of declared ranges that are not plain numbers."""
        written = {limit for definition in self.survey.definitions for limit in outline_of(definition).limits}
        return {
            self.limit_key(limit): limit for limit in written if not isinstance(limit, k.Const) and self.is_plain(limit)
        }

    @cached_property
    def serves_all_lengths(self) -> bool:
        """Whether neither the code nor its settings change with the length."""
        measured = [*map(k.Call, (*self.survey.settled, *self.survey.parameters)), *self.limits.values()]
        return not any(map(self.survey.varies, measured))


class RunMeasures(NamedTuple):
    """A specialisation, and the settings that go with one length."""

    specialisation: Specialisation
    settings: tuple[tuple[str, int], ...]
