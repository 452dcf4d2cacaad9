"""A graph, read in PyTorch in float64: `model.to_torch()`, and the quick side of the comparison that ends an import."""

import math
import operator
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, assert_never

import numpy as np
import torch

from fomaj.errors import FomajError
from fomaj.transformer.graph import operations as op
from fomaj.transformer.graph.indices import Coordinate, IndexQuotient, IndexTerm
from fomaj.transformer.graph.operations import Element, Function, GraphNode
from fomaj.transformer.spec import expressions as ex
from fomaj.transformer.spec.expression_parser import value_at
from fomaj.transformer.spec.parsed import Spec

TORCH_TYPES = {Element.NUMBER: torch.float64, Element.INTEGER: torch.int64, Element.TRUTH: torch.bool}


def _quotient(x: Any, y: Any, divide: Callable[[Any, Any], Any] = operator.truediv, otherwise: Any = 0) -> Any:
    """The zeros leave the divisor first, so that no gradient is NaN."""
    return torch.where(y == 0, otherwise, divide(x, torch.where(y == 0, 1, y)))


def _above_zero(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda x: torch.where(x > 0, function(torch.where(x > 0, x, 1)), 0)


_FUNCTIONS: dict[Function, Callable[..., Any]] = {
    Function.ADD: lambda *terms: reduce(torch.add, terms),
    Function.SUBTRACT: torch.sub,
    Function.MULTIPLY: torch.mul,
    Function.MAXIMUM: torch.maximum,
    Function.DIVIDE: _quotient,
    Function.FLOOR_DIVIDE: lambda x, y: _quotient(x, y, operator.floordiv),
    Function.REMAINDER: lambda x, y: _quotient(x, y, operator.mod, x),
    Function.LESS: torch.lt,
    Function.EQUAL: torch.eq,
    Function.NOT: torch.logical_not,
    Function.AND: torch.logical_and,
    Function.OR: torch.logical_or,
    Function.WHERE: torch.where,
    Function.TO_INTEGER: lambda x: x.long(),
    Function.TO_NUMBER: lambda x: x.double(),
    Function.RELU: torch.relu,
    Function.GELU: torch.nn.functional.gelu,
    Function.SQRT: _above_zero(torch.sqrt),
    Function.EXP: torch.exp,
    Function.LOG: _above_zero(torch.log),
    Function.SIN: torch.sin,
    Function.COS: torch.cos,
    Function.PHI: torch.special.ndtr,
    Function.TANH: torch.tanh,
    Function.SIGMOID: torch.sigmoid,
}
_MASKS = {"causal": torch.le, "strict": torch.lt, "anticausal": torch.ge, "antistrict": torch.gt}


class NoValueInTorch(FomajError):
    """The model has no value on this string."""


def as_tensor(values: op.Values, element: Element = Element.NUMBER) -> Any:
    entries = np.array(values, np.float64 if element is Element.NUMBER else np.int64)
    return torch.from_numpy(entries).to(TORCH_TYPES[element])


def _real_value(expression: ex.Expression, scope: dict[ex.Name, int]) -> float:
    if not isinstance(expression, ex.Apply):
        return float(value_at(expression, scope))
    argument = value_at(expression.argument, scope)
    return float(getattr(math, expression.function)(max(argument, 0) if expression.function == "sqrt" else argument))


class TorchPass:
    """One string through a graph. `weight` gives the tensor for stored numbers."""

    def __init__(self, graph: op.Graph, letters: Any, weight: Callable[[op.Values], Any] = as_tensor) -> None:
        self.graph, self.letters, self.weight = graph, letters, weight
        self.positions = len(letters) + graph.markers
        self.lengths: dict[ex.Name, int] = {"n": len(letters), "N": self.positions}

    def tensors(self, wanted: Sequence[GraphNode], edit: Callable[[GraphNode, Any], Any] | None = None) -> list[Any]:
        """`edit` sees each tensor once it is computed, and says what takes its place."""
        for guard in self.graph.guards:
            if not value_at(guard.holds, self.lengths):
                raise NoValueInTorch(guard.reason.replace("{N}", str(self.positions)))
        roots = [*(condition.holds for condition in self.graph.conditions), *wanted]
        nodes = op.in_order(roots)
        uses = Counter([*roots, *(operand for node in nodes for operand in node.operands)])
        found: dict[GraphNode, Any] = {}
        for node in nodes:
            tensor = self._tensor(node, [found[operand] for operand in node.operands])
            found[node] = tensor if edit is None else edit(node, tensor)
            for operand in node.operands:
                uses[operand] -= 1
                if not uses[operand]:
                    del found[operand]
        for condition in self.graph.conditions:
            if not found[condition.holds].all():
                raise NoValueInTorch(condition.reason)
        return [found[node] for node in wanted]

    def _tensor(self, node: GraphNode, xs: list[Any]) -> Any:
        operation, shape = node.operation, [side(self.positions) for side in node.shape]
        match operation:
            case op.Letters():
                return self.letters
            case op.Stored(values):
                return self.weight(values) if node.element is Element.NUMBER else as_tensor(values, node.element)
            case op.Pi():
                return torch.tensor(math.pi, dtype=torch.float64)
            case op.Counting(term):
                return self._index(term, shape).expand(shape)
            case op.Entries():
                return self._entries(operation, shape).to(TORCH_TYPES[node.element])
            case op.Elementwise(function):
                return _FUNCTIONS[function](*xs)
            case op.AffineMap(weight, bias):
                return torch.nn.functional.linear(xs[0], self.weight(weight), self._optional(bias, None))
            case op.Normalise(kind, eps, gain, shift):
                t = xs[0] - xs[0].mean(-1, keepdim=True) if kind == "layer" else xs[0]
                deviation = _FUNCTIONS[Function.SQRT](t.square().mean(-1, keepdim=True) + float(eps))
                return _quotient(t, deviation) * self._optional(gain, 1) + self._optional(shift, 0)
            case op.Summed():
                return xs[0].sum(-1)
            case op.Greatest(as_index):
                return _greatest(as_index, *xs)
            case op.Softmax():
                return _shares("softmax", *xs)
            case op.RunningSum():
                return xs[0].cumsum(-1)
            case op.LinearScan():
                return _scan(*xs)
            case op.Products():
                return xs[0] @ xs[1].mT
            case op.Attend():
                return self._attention(operation, xs) @ xs[2]
            case op.Rearrange(indices):
                return xs[0][tuple(self._index(term, shape) for term in indices)].expand(shape)
            case op.Concatenate(axis):
                return torch.cat(xs, axis)
            case op.Gather(shared):
                return _gathered(xs[0], xs[1], shared)
            case _:
                assert_never(operation)

    def _optional(self, values: op.Values | None, otherwise: int | None) -> Any:
        return otherwise if values is None else self.weight(values)

    def _index(self, term: IndexTerm, shape: list[int]) -> Any:
        """It broadcasts to the shape."""
        total = torch.full([1] * len(shape), term.offset(self.positions))
        for atom, weight in term.weighted:
            if isinstance(atom, Coordinate):
                value = _along(atom.axis, shape)
            else:
                divide = operator.floordiv if isinstance(atom, IndexQuotient) else operator.mod
                value = divide(self._index(atom.dividend, shape), max(1, atom.divisor(self.positions)))
            total = total + value * weight(self.positions)
        return total

    def _entries(self, entries: op.Entries, shape: list[int]) -> Any:
        first = entries.first(self.positions)
        columns = [(j, entries.expressions[j % len(entries.expressions)]) for j in range(shape[1])]
        rows = [
            [_real_value(own, {**self.lengths, "i": i, "j": j}) for j, own in columns]
            for i in range(first, first + shape[0])
        ]
        return torch.tensor(rows, dtype=torch.float64) * _seen(entries.visible, first, shape)

    def _attention(self, attend: op.Attend, xs: list[Any]) -> Any:
        extras = dict(zip(attend.extras, xs[3:], strict=True))
        scores = xs[0] @ xs[1].mT * extras.get("scale", 1) + extras.get("bias", 0)
        allowed = _seen(attend.visible, attend.first(self.positions), scores.shape[-2:]) & extras.get("allowed", True)
        return _shares(attend.kind, scores, allowed)


def _along(axis: int, shape: Sequence[int]) -> Any:
    return torch.arange(shape[axis]).reshape([side if own == axis else 1 for own, side in enumerate(shape)])


def _seen(visible: op.Visibility, first: int, shape: Sequence[int]) -> Any:
    i, j = _along(0, shape) + first, _along(1, shape)
    near = (i - j).abs() < (math.inf if visible.window is None else visible.window)
    return near if visible.mask == "none" else near & _MASKS[visible.mask](j, i)


def _greatest(as_index: bool, x: Any, allowed: Any = None) -> Any:
    if not x.shape[-1]:
        return torch.zeros(x.shape[:-1], dtype=torch.int64 if as_index else x.dtype)
    if allowed is None:
        return x.argmax(-1) if as_index else x.amax(-1)
    least = -math.inf if x.is_floating_point() else torch.iinfo(x.dtype).min
    return torch.where(allowed.any(-1), _greatest(as_index, torch.where(allowed, x, least)), 0)


def _shares(kind: op.AttentionKind, scores: Any, allowed: Any = None) -> Any:
    if allowed is None:
        return scores.softmax(-1)
    scores = torch.where(allowed | ~allowed.any(-1, keepdim=True), scores, -math.inf)
    if kind == "softmax":
        return scores.softmax(-1) * allowed
    best = (scores == scores.amax(-1, keepdim=True)) & allowed
    match kind:
        case "average-hard":
            return _quotient(best.double(), best.sum(-1, keepdim=True))
        case "leftmost-hard":
            return (best & (best.cumsum(-1) == 1)).double()
        case "rightmost-hard":
            return (best & (best.cumsum(-1) == best.sum(-1, keepdim=True))).double()
        case _:
            assert_never(kind)


def _scan(a: Any, b: Any) -> Any:
    states = [*b.unbind(-1)]
    for t in range(1, len(states)):
        states[t] = a[..., t] * states[t - 1] + states[t]
    return torch.stack(states, -1) if states else b


def _gathered(table: Any, indices: Any, shared: int) -> Any:
    inside = (indices >= 0) & (indices < table.shape[shared])
    rows = table[(*(_along(axis, indices.shape) for axis in range(shared)), indices * inside)]
    return rows * inside.reshape([*indices.shape, *[1] * (rows.ndim - indices.ndim)])


def _stored_numbers(node: GraphNode) -> dict[str, op.Values | None]:
    match node.operation:
        case op.Stored(values) if node.element is Element.NUMBER and node.shape:
            return {"table": values}
        case op.AffineMap(weight, bias):
            return {"weight": weight, "bias": bias}
        case op.Normalise(_, _, gain, shift):
            return {"gain": gain, "shift": shift}
        case _:
            return {}


def _identity(values: op.Values) -> object:
    """Tied weights are one array, or views that read the same memory in the same way."""
    if isinstance(values, np.ndarray):
        return values.ctypes.data, values.shape, values.strides, values.dtype
    return id(values)


class GraphModule(torch.nn.Module):  # type: ignore[misc]
    """A model as a PyTorch module in float64. It takes ids [B, N], markers included, and gives [B, K] or [B, N, K].

    `alphabet` has the token of each id. The weights are parameters. `views[name]` is an `nn.Identity` through which
    that activation passes, so a forward hook there can read it or replace it.
    """

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        graph, self.start, self.end = spec.graph, spec.start_names, spec.end_names
        places = {letter: place for place, letter in enumerate(spec.alphabet)}
        alphabet = tuple(dict.fromkeys([*(own for own in self.start if own not in places), *places, *self.end]))
        # A language model keeps the ids of its outputs.
        self.alphabet = alphabet = spec.labels if spec.labels and set(alphabet) <= set(spec.labels) else alphabet
        self._graph, self._ids = graph, {token: number for number, token in enumerate(alphabet)}
        self._places = torch.tensor([places.get(token, -1) for token in alphabet])
        self.views = {name: torch.nn.Identity() for name in graph.views}
        self.weights = torch.nn.ParameterDict()
        self._names: dict[object, str] = {}
        for node in op.in_order([*graph.roots, *(view.node for view in graph.views.values())]):
            for role, values in _stored_numbers(node).items():
                if values is not None and _identity(values) not in self._names:
                    name = self._unused_name(f"{node.place.partition(' ')[0]}/{role}".replace(".", "/"))
                    self.weights[name], self._names[_identity(values)] = torch.nn.Parameter(as_tensor(values)), name

    def encode(self, string: Iterable[str]) -> Any:
        """The ids [1, N] of a string or a sequence of tokens, with the markers."""
        tokens = [*self.start, *string, *self.end]
        for token in tokens:
            if token not in self._ids:
                raise FomajError(f"{token!r:.60} is not in the module's alphabet")
        return torch.tensor([[self._ids[token] for token in tokens]], dtype=torch.int64)

    def forward(self, ids: Any) -> Any:
        outputs = self._tensors(ids, [self._graph.outputs])[0]
        return outputs[:, 0] if self._graph.outputs.shape[0].coefficients == (1,) else outputs

    def activations(self, ids: Any) -> dict[str, Any]:
        """Each view by its name, with the batch as its first axis."""
        views = self._graph.views
        return dict(zip(views, self._tensors(ids, [view.node for view in views.values()]), strict=True))

    def _tensors(self, ids: Any, wanted: Sequence[GraphNode]) -> list[Any]:
        if not (isinstance(ids, torch.Tensor) and ids.ndim == 2 and len(ids) and not ids.is_floating_point()):
            raise FomajError("the module takes a tensor of ids of the shape [B, N]; see its method `encode`")
        hooks = {view.node: self.views[name] for name, view in self._graph.views.items()}

        def edit(node: GraphNode, tensor: Any) -> Any:
            return hooks[node](tensor) if node in hooks else tensor

        rows = [TorchPass(self._graph, self._letters(row), self._weight).tensors(wanted, edit) for row in ids]
        return [torch.stack(batch) for batch in zip(*rows, strict=True)]

    def _letters(self, row: Any) -> Any:
        inner = row[len(self.start) : len(row) - len(self.end)]
        if ((inner < 0) | (inner >= len(self.alphabet))).any() or (self._places[inner] < 0).any():
            raise FomajError("between the markers, every id must be that of a letter")
        if self.encode(self.alphabet[number] for number in inner.tolist())[0].tolist() != row.tolist():
            raise FomajError(f"each row of ids must begin with {list(self.start)} and end with {list(self.end)}")
        return self._places[inner]

    def _weight(self, values: op.Values) -> Any:
        name = self._names.get(_identity(values))
        return as_tensor(values) if name is None else self.weights[name]

    def _unused_name(self, name: str) -> str:
        while name in self.weights:
            name += "'"
        return name
