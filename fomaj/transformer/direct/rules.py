"""A rule for each operation, step for step as graph/operations.py states it, in any system of numbers.

A rule is not called for a result that has no entries, but an operand may have none.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache
from itertools import accumulate, compress, product
from math import prod
from typing import Any

import numpy as np
from gmpy2 import mpq

from fomaj.transformer.direct.attention import HeadRun, seen_from
from fomaj.transformer.direct.functions import WITH_NUMBERS, WITHOUT_NUMBERS
from fomaj.transformer.direct.rationals import Scope, as_function
from fomaj.transformer.direct.step import Step
from fomaj.transformer.direct.system import LARGEST_KEPT, Row, System, real
from fomaj.transformer.direct.tensors import Array, filled, from_rows, index_values, mapped, picked, rows_of, spread
from fomaj.transformer.graph import operations as op
from fomaj.transformer.graph.operations import Element, Function
from fomaj.transformer.spec.expressions import Apply, Expression, variables

_ROUNDED_AT_ONCE = 1 << 12  # a larger constant is rounded only where it is read
_SMALL_TENSOR = 1 << 9  # for one of these, it is noted where each entry comes from


def _letters(_: op.Letters, step: Step) -> Array:
    return filled(step.shape, step.letters)


def _stored(stored: op.Stored, step: Step) -> Array:
    values = stored.values
    if step.node.element is not Element.NUMBER:
        return filled(step.shape, map(int, _flattened(values)), step.dtype)
    if isinstance(values, np.ndarray) and values.dtype.kind == "f" and values.size > _ROUNDED_AT_ONCE:
        return values
    return filled(step.shape, map(step.system.number, _flattened(values)))


def _flattened(values: op.Values) -> list[Any]:
    if isinstance(values, tuple):
        return [entry for part in values for entry in _flattened(part)]
    return [values] if isinstance(values, Fraction) else values.ravel().tolist()


def _pi(_: op.Pi, step: Step) -> Array:
    return filled((), [real(step.system).pi()])


def _counting(counting: op.Counting, step: Step) -> Array:
    return spread(index_values(counting.term, step.shape, step.positions, object), step.shape)


def _entries(entries: op.Entries, step: Step) -> Array:
    (height, width), first, zero = step.shape, entries.first(step.positions), step.zero
    columns = [_entry(expression, step) for expression in entries.expressions]
    scope = {"n": len(step.letters), "N": step.positions}

    def values() -> Iterator[Any]:
        for i in range(first, first + height):
            scope["i"], seen = i, seen_from(entries.visible, i, width)
            for j in range(width):
                scope["j"] = j
                yield columns[j % len(columns)](scope) if j in seen else zero

    return filled(step.shape, values(), step.dtype)


def _entry(expression: Expression, step: Step) -> Callable[[Scope], Any]:
    exact = as_function(expression.argument if isinstance(expression, Apply) else expression)
    name = expression.function if isinstance(expression, Apply) else None
    if step.node.element is Element.TRUTH:  # of the rationals, only 0 has the sine 0, and none has the cosine 0
        return lambda scope: name == "cos" or (exact(scope) > 0 if name == "sqrt" else exact(scope) != 0)
    rounded = cache(
        step.system.constant if name is None else lambda x: step.numbers.remembered(real(step.system).function, name, x)
    )
    if not variables(expression) & {"i", "j"}:
        value = rounded(exact({"n": len(step.letters), "N": step.positions}))
        return lambda _: value
    return lambda scope: rounded(exact(scope))


def _elementwise(elementwise: op.Elementwise, step: Step, *operands: Array) -> Array:
    function, node = elementwise.function, step.node
    if Element.NUMBER not in (node.element, node.operands[-1].element):
        return mapped(WITHOUT_NUMBERS[function], step.shape, operands, step.dtype)
    is_pair = function is Function.ADD and len(operands) == 2
    on_entries = step.system.add if is_pair else WITH_NUMBERS[function](step.system)
    return mapped(on_entries, step.shape, [*map(step.scalars, operands)], step.dtype)


def _affine(affine: op.AffineMap, step: Step, x: Array) -> Array:
    return from_rows(step.shape, step.system.affine(affine, rows_of(step.scalars(x)), step.advance))


def _normalise(norm: op.Normalise, step: Step, x: Array) -> Array:
    system = real(step.system)
    width, eps = system.constant(mpq(step.shape[-1])), system.number(norm.eps)

    def normalised(row: Row) -> Row:
        if norm.kind == "layer":
            mean = system.divide(system.sum(row), width)
            row = [system.subtract(entry, mean) for entry in row]
        deviation = system.sqrt(system.add(system.divide(system.dot(row, row), width), eps))
        row = [system.divide(entry, deviation) for entry in row]
        if norm.gain is not None:
            row = [*map(system.multiply, row, system.vector(norm.gain))]
        return row if norm.shift is None else [*map(system.add, row, system.vector(norm.shift))]

    return from_rows(step.shape, map(normalised, rows_of(step.scalars(x))))


def _summed(_: op.Summed, step: Step, x: Array) -> Array:
    rows = rows_of(step.scalars(x))
    return filled(step.shape, map(step.system.sum, rows) if step.node.element is Element.NUMBER else map(sum, rows))


def _counted(step: Step, x: Array, allowed: Array | None) -> Iterator[tuple[Row, list[int]]]:
    """Each row, with the places in it that count."""
    rows, places = rows_of(step.scalars(x)), [*range(x.shape[-1])]
    counted = [places] * len(rows) if allowed is None else ([*compress(places, own)] for own in rows_of(allowed))
    return zip(rows, counted, strict=True)


def _greatest(greatest: op.Greatest, step: Step, x: Array, allowed: Array | None = None) -> Array:
    system, of_numbers = step.system, step.node.operands[0].element is Element.NUMBER

    def best(row: Row, places: list[int]) -> Any:
        if greatest.as_index:
            return max(places, key=(lambda k: system.rank(row[k])) if of_numbers else row.__getitem__, default=0)
        entries = [row[k] for k in places]
        return system.greatest(entries) if of_numbers else max(entries, default=0)

    return filled(step.shape, (best(row, places) for row, places in _counted(step, x, allowed)))


def _softmax(_: op.Softmax, step: Step, x: Array, allowed: Array | None = None) -> Array:
    system = real(step.system)

    def weights(row: Row, places: list[int]) -> Row:
        top = max((row[k] for k in places), key=system.rough_rank, default=system.zero)
        powers = {k: system.transcendental("exp", system.subtract(row[k], top)) for k in places}
        total = system.sum(powers.values())
        return [system.divide(powers[k], total) if k in powers else system.zero for k in range(len(row))]

    return from_rows(step.shape, (weights(row, places) for row, places in _counted(step, x, allowed)))


def _running_sum(_: op.RunningSum, step: Step, x: Array) -> Array:
    if step.node.element is Element.INTEGER:
        return from_rows(step.shape, map(accumulate, rows_of(x)))
    return filled(step.shape, (total for row in rows_of(step.scalars(x)) for total in _totals(step.system, row)))


def _totals(system: System, row: Row) -> Iterator[Any]:
    terms: Row = []
    for term in row:
        terms = system.condensed([*terms, term])
        yield system.sum(terms)


def _scan(_: op.LinearScan, step: Step, factors: Array, terms: Array) -> Array:
    return from_rows(step.shape, map(step.system.scan, rows_of(step.scalars(factors)), rows_of(step.scalars(terms))))


def _products(_: op.Products, step: Step, x: Array, y: Array) -> Array:
    system = step.system

    def rows(left: list[Row], right: Array) -> Iterator[Row]:
        if right.dtype.kind == "f" and right.size > LARGEST_KEPT:  # a matrix of weights, as a tied embedding is
            yield from system.affine(op.AffineMap(right), left, step.advance)
            return
        others = step.scalars(right).tolist()
        for row in left:
            yield [system.dot(row, other) for other in others]
            step.advance(right.size)

    matrices = np.ndindex(step.shape[:-2])
    return from_rows(step.shape, (row for at in matrices for row in rows(step.scalars(x[at]).tolist(), y[at])))


def _attend(attend: op.Attend, step: Step, *operands: Array) -> Array:
    queries, keys, values, *others = map(step.scalars, operands)
    heads, first = step.shape[:-2], attend.first(step.positions)
    extras = {role: spread(own, heads + own.shape[-2:]) for role, own in zip(attend.extras, others, strict=True)}
    rows: list[Row] = []
    for at in product(*map(range, heads)):
        own = {role: extra[at].tolist() for role, extra in extras.items()}
        run = HeadRun(step.system, attend, keys[at].tolist(), values[at].tolist(), step.shape[-1], **own)
        rows += run.outputs(queries[at].tolist(), first, step.advance)
    return from_rows(step.shape, rows)


def _rearrange(rearrange: op.Rearrange, step: Step, x: Array) -> Array:
    def moved(entries: Array) -> Array:
        places = [index_values(term, step.shape, step.positions) for term in rearrange.indices]
        return spread(picked(entries, places, len(step.shape)), step.shape)

    if (sources := step.notes.get(step.node)) is None:
        if not step.shape or max(x.size, prod(step.shape)) > _SMALL_TENSOR:
            return moved(x)
        sources = step.notes[step.node] = moved(np.arange(x.size).reshape(x.shape))
    found: Array = x.take(sources)
    return found


def _concatenate(concatenate: op.Concatenate, step: Step, *parts: Array) -> Array:
    if len({part.dtype.kind for part in parts}) > 1:
        parts = tuple(map(step.scalars, parts))
    return np.concatenate(parts, concatenate.axis)


def _gather(gather: op.Gather, step: Step, table: Array, indices: Array) -> Array:
    rank, choices = indices.ndim, table.shape[gather.shared]
    if not choices:
        return spread(filled((), [step.zero], step.dtype), step.shape)
    chosen = [k if 0 <= k < choices else -1 for k in indices.ravel().tolist()]
    places = np.array(chosen, np.intp).reshape(indices.shape)
    shared = np.indices(indices.shape, sparse=True)[: gather.shared] if gather.shared else ()
    found = picked(table, [*shared, places], rank)
    if -1 not in chosen:
        return found
    zero = filled((), [step.zero], step.dtype)
    return np.where(places.reshape(indices.shape + (1,) * (found.ndim - rank)) < 0, zero, step.scalars(found))


RULES: dict[type, Callable[..., Array]] = {
    op.Letters: _letters,
    op.Stored: _stored,
    op.Pi: _pi,
    op.Counting: _counting,
    op.Entries: _entries,
    op.Elementwise: _elementwise,
    op.AffineMap: _affine,
    op.Normalise: _normalise,
    op.Summed: _summed,
    op.Greatest: _greatest,
    op.Softmax: _softmax,
    op.RunningSum: _running_sum,
    op.LinearScan: _scan,
    op.Products: _products,
    op.Attend: _attend,
    op.Rearrange: _rearrange,
    op.Concatenate: _concatenate,
    op.Gather: _gather,
}
