"""The sizes that a sentence reaches, from which the library takes the width of its digits.

A need is a term of `library/sizes.fom` with a gap, and a bound to fill the gap. The capacity is the greatest of them.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import StrEnum
from typing import Any, TypeAlias

import numpy as np

from fomaj.transformer.graph import operations as op
from fomaj.transformer.graph.indices import N, Size
from fomaj.transformer.graph.operations import Element, Function, GraphNode
from fomaj.transformer.sentence import terms
from fomaj.transformer.sentence.bits import NO_BITS, Bits
from fomaj.transformer.sentence.matrices import gathering, is_stacking, sides, split
from fomaj.transformer.sentence.tables import SHORT_LIMIT, is_floats, rows_of
from fomaj.transformer.spec.expressions import Apply, Expression
from fomaj.transformer.spec.numerals import bits_of


class Need(StrEnum):
    TABLE = "{}"  # the entries of a table
    FLOATS = "for_floats(p, {})"  # the terms of a sum
    SCANS = "for_scans(p, {})"  # its steps
    ELEMENTARY = "for_elementary(p)"
    INTEGERS = "for_integers({})"  # their bits, and so for the rest
    DIVISION = "for_division({})"
    SINES = "for_sines(p, {})"
    FLOAT_SINES = "for_float_sines(p, {})"


Needs: TypeAlias = Iterable[tuple[Need, Bits]]


def gathered(needs: Needs) -> dict[Need, Bits]:
    found: dict[Need, Bits] = {}
    for need, bits in set(needs):
        found[need] = found.get(need, NO_BITS) | bits
    return {need: found[need] for need in Need if need in found}


def capacity_term(needs: Mapping[Need, Bits]) -> str:
    return f"greater({', '.join(need.format(bits) for need, bits in needs.items())})"


def common_needs(graph: op.Graph) -> Needs:
    """Those of any arithmetic: room for the matrices, and for the expressions."""
    lengths = {N}
    for node in graph.nodes:
        lengths.update(sides(node.shape), _other_sides(node))
        if isinstance(node.operation, op.Entries) and node.element is not Element.NUMBER:
            yield from _deciding(node.operation.expressions)
    yield from _deciding(guard.holds for guard in graph.guards)
    yield from ((Need.TABLE, Bits.of(length + 1)) for length in lengths)


def _deciding(expressions: Iterable[Expression]) -> Needs:
    return [(Need.DIVISION, terms.length(terms.argument(own))) for own in expressions if not terms.is_all_short(own)]


def _other_sides(node: GraphNode) -> Iterable[Size]:
    """The sides of the other matrices that the entries are laid out in on the way."""
    if isinstance(node.operation, op.Gather):
        return [side for matrix in gathering(node, node.operation.shared) for side in matrix]
    if isinstance(node.operation, op.Concatenate) and not is_stacking(node.shape, node.operation.axis):
        return split(node.shape, node.operation.axis)
    return ()


# Floats do not grow, so what an operation needs does not depend on what came before it.


def float_needs(graph: op.Graph, angles: Mapping[GraphNode, Bits]) -> dict[Need, Bits]:
    own = (need for node in graph.nodes for need in FLOAT_NEEDS[type(node.operation)](node))
    waves = ((Need.FLOAT_SINES, bits) for bits in angles.values())
    return gathered([*common_needs(graph), _sums(1), *own, *waves])


def _sums(count: int | Size) -> tuple[Need, Bits]:
    return Need.FLOATS, Bits.of(count)


def _rounding(*constants: op.Values | None) -> Iterator[tuple[Need, Bits]]:
    """A fraction is rounded by a division, alone or over a short denominator that it shares."""
    for values in constants:
        if values is None:
            continue
        if is_floats(values):
            format_ = np.finfo(values.dtype)
            bits = format_.nmant - format_.minexp + 1
        else:
            bits = max((bits_of(entry) for row in rows_of(values) for entry in row), default=0)
        yield Need.DIVISION, Bits.of(max(bits, SHORT_LIMIT.bit_length()))


def _entries(node: Any) -> Needs:
    for expression in node.operation.expressions if node.element is Element.NUMBER else ():
        is_wave = isinstance(expression, Apply) and expression.function != "sqrt"
        yield Need.SINES if is_wave else Need.DIVISION, terms.length(terms.argument(expression))


# What a function needs beyond `for_floats`. The sines have their needs from the bounds on their arguments.
FUNCTION_NEEDS: dict[Function, Needs] = {
    **dict.fromkeys([Function.ADD, Function.SUBTRACT, Function.MULTIPLY, Function.DIVIDE, Function.MAXIMUM], ()),
    **dict.fromkeys([Function.FLOOR_DIVIDE, Function.REMAINDER, Function.TO_INTEGER, Function.TO_NUMBER], ()),
    **dict.fromkeys([Function.LESS, Function.EQUAL, Function.NOT, Function.AND, Function.OR, Function.WHERE], ()),
    **dict.fromkeys([Function.RELU, Function.GELU, Function.SQRT, Function.EXP, Function.PHI], ()),
    **dict.fromkeys([Function.SIN, Function.COS], ()),
    **dict.fromkeys([Function.LOG, Function.TANH, Function.SIGMOID], ((Need.ELEMENTARY, NO_BITS),)),
}


def _along_rows(node: GraphNode) -> Needs:
    """With a bias, a sum has one term more than a row."""
    return [_sums(node.operands[0].shape[-1] + 1)] if node.operands[0].element is Element.NUMBER else []


def _norm(node: Any) -> Needs:
    return [*_along_rows(node), *_rounding(node.operation.eps, node.operation.gain, node.operation.shift)]


FLOAT_NEEDS: dict[type, Callable[[Any], Needs]] = {
    **dict.fromkeys([op.Letters, op.Counting, op.Rearrange, op.Concatenate, op.Gather], lambda _: ()),
    **dict.fromkeys([op.Summed, op.Greatest, op.Softmax, op.RunningSum, op.Products], _along_rows),
    op.Stored: lambda node: _rounding(node.operation.values) if node.element is Element.NUMBER else (),
    op.Pi: lambda _: [(Need.ELEMENTARY, NO_BITS)],
    op.Entries: _entries,
    op.Elementwise: lambda node: [_sums(len(node.operands)), *FUNCTION_NEEDS[node.operation.function]],
    op.AffineMap: lambda node: [*_along_rows(node), *_rounding(node.operation.weight, node.operation.bias)],
    op.Normalise: _norm,
    op.LinearScan: lambda node: [(Need.SCANS, Bits.of(node.shape[-1]))],
    op.Attend: lambda node: [*_along_rows(node), _sums(node.operands[1].shape[-2] + 1)],
}
