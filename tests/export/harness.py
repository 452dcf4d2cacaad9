"""Evaluates what the lowering writes, from the atoms up.

A verdict is one bit and hides most faults, so `Lowered` reads back whole values: integers, tables and records.
"""

from itertools import product

import pytest

from fomaj.export.core import expansion, formulas, lowering, measures
from fomaj.export.core import schemas as sc
from fomaj.export.core.intervals import Interval
from fomaj.export.core.schemas import QUANTIFIERS, Form
from fomaj.export.core.text import SPELLING
from fomaj.export.core.values import RecordLayout, TableLayout
from fomaj.logic.limits import room_to_recurse
from tests.export import strict


def all_strings(alphabet, length):
    return ["".join(letters) for letters in product(alphabet, repeat=length)]


def slow(*arguments):
    return pytest.param(*arguments, marks=pytest.mark.slow)


def paths(kind):
    if kind.gaps:
        return paths(kind.parts[0])
    return [(place, *rest) for place, part in enumerate(kind.parts) for rest in paths(part)] or [()]


class Lowered:
    """A definition without parameters, in the core."""

    @room_to_recurse()
    def __init__(self, formula, name="probe", largest=None):
        body = formula._program.definition(name).body
        value = lowering._Lowering(formula.alphabet).value(body, {})
        self.layout, self.bounds = value.layout, measures.of_schemas(sc.schema(name, value.node))
        self.definitions, self.leaves, self.width = {}, {}, None
        if largest is None or self.bounds.size <= largest:
            expander, instance = expansion._Expansion(sc.schema(name, value.node)), expansion._Instance()
            self.leaves = {
                path: self._call(expander.formula(value.node, path, instance)) for path in paths(value.node.kind)
            }
            self.width = max(shape.arity for shape in self.definitions)

    def _call(self, formula):
        shape, own = formula.shape, tuple(range(formula.shape.arity))
        if shape not in self.definitions:
            parts = [self._call(part) for part in formulas.parts(formulas.Core(shape, own), -1)]
            word = SPELLING.get(shape.form, "not")
            if shape.form in QUANTIFIERS:
                tree = word, -1, *parts
            elif shape.form is Form.LETTER:
                tree = "letter", 0, shape.letter
            else:
                tree = word, *["BIT"] * (shape.form is Form.BIT), *(parts or own)
            self.definitions[shape] = own, tree
        return "call", shape, *formula.variables

    def values(self, strings):
        dense = strict.Dense(self, strings)
        tables = {path: dense.table(tree) for path, tree in self.leaves.items()}
        n = dense.n

        def holds(path, string, at):
            variables, array = tables[path]
            return bool(array[(string % len(array), *[at[x] for x in variables])])

        def read(layout, path, string, at):
            match layout:
                case Interval(low, high):
                    value, own = 0, [path] if layout.width == 1 else [(*path, place) for place in range(layout.width)]
                    for each in reversed(own):
                        (digit,) = [z for z in range(n) if holds(each, string, (*at, z))]
                        value = value * n + digit
                    value -= n**layout.width * (layout.is_signed and value >= n ** (layout.width - 1))
                    assert low(n - 2) <= value <= high(n - 2)
                    return value
                case TableLayout(length, entry):
                    places = range(layout.indices.width)
                    indices = [
                        [i // n**place % n for place in places] for i in range(read(length, (*path, 0), string, at))
                    ]
                    return tuple(read(entry, (*path, 1), string, (*at, *index)) for index in indices)
                case RecordLayout(fields):
                    return tuple(read(own, (*path, place), string, at) for place, own in enumerate(fields))
            return holds(path, string, at)

        return [read(self.layout, (), string, ()) for string in range(len(strings))]
