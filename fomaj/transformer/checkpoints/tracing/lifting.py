"""A function of entries, applied to a tensor of two values or to part of a stored table, is applied to those values.

So the many ways to spell a mask, such as `(1 - tril(ones)) * finfo.min` or `stored[:N, :N] == 0`, all come to one form.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map

from fomaj._polynomials import Polynomial
from fomaj.transformer.checkpoints.as_module import TORCH_TYPES
from fomaj.transformer.checkpoints.tracing.inspecting import array_of, is_same, operation_of, uniform_value
from fomaj.transformer.checkpoints.tracing.masking import Carried, Masked, carried, chosen, moved
from fomaj.transformer.checkpoints.tracing.widening import in_float64
from fomaj.transformer.graph import operations as op
from fomaj.transformer.graph.indices import Shape
from fomaj.transformer.graph.operations import Element, Function, GraphNode
from fomaj.transformer.graph.rearranging import expand, rearrange

_LARGEST_TABLE = 1 << 22  # a function of a larger one would be too much to store again


@dataclass(frozen=True, eq=False)
class _Tabulated:
    """`rebuilt(entries)` is the tensor. Tensors with the same `selector` have their entries in the same places."""

    entries: Any
    selector: GraphNode | None  # none if there is only one entry
    rebuilt: Callable[[Any], Carried]


def lifted(operator: Any, arguments: tuple[Any, Any], shape: Shape) -> Carried | None:
    """The result, if all the operands that vary are tabulated in the same way."""
    found: dict[int, _Tabulated] = {}
    for leaf in tree_leaves(arguments):
        if isinstance(leaf, GraphNode | Masked):
            if (table := _tabulated(leaf)) is None:
                return None
            found[id(leaf)] = table
        elif isinstance(leaf, Polynomial) or (isinstance(leaf, torch.Tensor) and leaf.numel() != 1):
            return None
    varying = [table for table in found.values() if table.selector is not None] or [*found.values()][:1]
    first = varying[0]
    if any(not (own.selector and first.selector and is_same(own.selector, first.selector)) for own in varying[1:]):
        return None

    def entries(leaf: Any) -> Any:
        tensor = found[id(leaf)].entries if id(leaf) in found else leaf
        is_tensor = isinstance(tensor, torch.Tensor) and (id(leaf) in found or tensor.ndim)
        return tensor.squeeze().expand(first.entries.shape) if is_tensor and tensor.numel() == 1 else tensor

    args, kwargs = tree_map(entries, arguments)
    return moved(first.rebuilt(in_float64(operator, *args, **kwargs)), lambda x: expand(x, shape))


def _tabulated(x: Carried) -> _Tabulated | None:
    element = (x.values if isinstance(x, Masked) else x).element
    if isinstance(x, GraphNode) and (value := uniform_value(x)) is not None:
        return _Tabulated(torch.tensor(_number(value, element), dtype=TORCH_TYPES[element]), None, carried)
    if isinstance(x, GraphNode) and isinstance(move := x.operation, op.Rearrange) and not x.requires:
        values = array_of(x.operands[0])
        if values is not None and values.size <= _LARGEST_TABLE:
            return _Tabulated(
                torch.tensor(values), x, lambda new: moved(new, lambda own: rearrange(own, x.shape, move.indices))
            )
    if (choice := _choice(x)) is None:
        return None
    when, *pair = choice
    entries = torch.tensor([_number(own, element) for own in pair], dtype=TORCH_TYPES[element])
    return _Tabulated(entries, when, lambda new: chosen(when, carried(new[0]), carried(new[1])))


def _number(value: Any, element: Element) -> float | int:
    return float(value) if element is Element.NUMBER else int(value)


def _choice(x: Carried) -> tuple[GraphNode, Any, Any] | None:
    """`(when, yes, no)`, if the tensor is `where(when, yes, no)` for two constants."""
    if isinstance(x, Masked):
        value, mask = uniform_value(x.values), _choice(x.allowed)
        if value is None or mask is None or x.fault is not None:
            return None
        return (mask[0], value, x.fill) if mask[1] else (mask[0], x.fill, value)
    match operation_of(x):
        case op.Rearrange(indices) if inner := _choice(x.operands[0]):
            return rearrange(expand(inner[0], x.operands[0].shape), x.shape, indices), inner[1], inner[2]
        case op.Elementwise(Function.NOT) if inner := _choice(x.operands[0]):
            return inner[0], not inner[1], not inner[2]
        case op.Elementwise(Function.TO_INTEGER | Function.TO_NUMBER):
            return _choice(x.operands[0])
        case op.Elementwise(Function.WHERE) if x.element is not Element.TRUTH:
            yes, no, mask = *map(uniform_value, x.operands[1:]), _choice(x.operands[0])
            if yes is None or no is None or mask is None:
                return None
            return (mask[0], yes, no) if mask[1] else (mask[0], no, yes)
        case _:
            return (x, True, False) if x.element is Element.TRUTH else None
