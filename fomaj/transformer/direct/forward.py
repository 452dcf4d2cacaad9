"""One string's pass over a graph: the order of the rules, the conditions, and what is kept and what is freed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fomaj.transformer.direct.contexts import Report
from fomaj.transformer.direct.rules import RULES
from fomaj.transformer.direct.step import Numbers, Step
from fomaj.transformer.direct.system import System, Weights
from fomaj.transformer.direct.tensors import Array, Sides
from fomaj.transformer.graph import operations as op
from fomaj.transformer.graph.operations import Graph, GraphNode

_ENTRIES_KEPT = 1 << 18
_LENGTHS_KEPT = 64


@dataclass(frozen=True)
class NearTie:
    """A function came within a relative 2^-(2p+16) of a tie, where a formula may round either way."""

    function: str
    place: str


class Undefined(Exception):
    """A condition of the graph fails."""


# A tensor that depends on no letter is kept for the next string: for one number of positions, or with None for all.
_Key: TypeAlias = tuple[GraphNode, int | None]


class _Task(NamedTuple):
    """A node to compute, the conditions that can then be checked, and the tensors that are then no longer needed."""

    node: GraphNode
    shape: Sides
    rule: Callable[..., Array]
    key: _Key | None
    conditions: list[op.Condition]
    freed: list[GraphNode]


@dataclass(frozen=True)
class _Layout:
    """What follows from the number of positions."""

    tasks: list[_Task]
    work: int
    notes: dict[GraphNode, Any]


class Schedule:
    """The nodes that the conditions, the outputs and the `wanted` nodes need, in that order."""

    def __init__(self, graph: Graph, wanted: Sequence[GraphNode] = ()) -> None:
        self.graph, self.wanted = graph, wanted
        roots = [*graph.roots, *wanted]
        self._nodes = op.in_order(roots)
        self._reading = {node for node in op.reading_letters(self._nodes) if not _has_zero_weights(node.operation)}
        last_reader = {operand: node for node in self._nodes for operand in node.operands}
        self._freed: dict[GraphNode, list[GraphNode]] = {node: [] for node in self._nodes}
        for operand in last_reader.keys() - roots:
            self._freed[last_reader[operand]].append(operand)
        # The conditions are checked in their own order, so that the first to fail gives the reason.
        self._conditions: dict[GraphNode, list[op.Condition]] = {node: [] for node in self._nodes}
        places, place = {node: at for at, node in enumerate(self._nodes)}, 0
        for condition in graph.conditions:
            place = max(place, places[condition.holds])
            self._conditions[self._nodes[place]].append(condition)
        self.layout = lru_cache(_LENGTHS_KEPT)(self._layout)

    def _layout(self, positions: int) -> _Layout:
        shapes = {node: tuple(side(positions) for side in node.shape) for node in self._nodes}
        tasks = [self._task(node, shapes[node], positions) for node in self._nodes]
        return _Layout(tasks, sum(_multiply_adds(node, shapes) for node in self._nodes), {})

    def _task(self, node: GraphNode, shape: Sides, positions: int) -> _Task:
        rule = _no_entries if 0 in shape else RULES[type(node.operation)]
        is_constant = isinstance(node.operation, op.Stored | op.Pi)
        key = None if node in self._reading else (node, None if is_constant else positions)
        return _Task(node, shape, rule, key, self._conditions[node], self._freed[node])


def _has_zero_weights(operation: op.Operation) -> bool:
    """As the queries and keys of uniform attention do. Such a map gives its bias, whatever it is given."""
    weight: Weights = operation.weight if isinstance(operation, op.AffineMap) else None
    return isinstance(weight, tuple) and not any(map(any, weight))


def _no_entries(_: op.Operation, step: Step, *operands: Array) -> Array:
    return np.empty(step.shape, step.dtype)


def _multiply_adds(node: GraphNode, shapes: dict[GraphNode, Sides]) -> int:
    """What the node's rule will report as done."""
    if isinstance(node.operation, op.AffineMap | op.Products):
        return prod(shapes[node]) * shapes[node.operands[0]][-1]
    if isinstance(node.operation, op.Attend) and shapes[node][-1]:
        keys, width = shapes[node.operands[1]][-2:]
        return prod(shapes[node][:-1]) * keys * (width + shapes[node][-1])
    return 0


_Computed: TypeAlias = tuple[Array, tuple[NearTie, ...]]


class Forward:
    """Passes in one system. The tensors that depend on no letter are kept for the next string."""

    def __init__(self, system: System) -> None:
        self.system, self._numbers = system, Numbers(system)
        self._kept: dict[_Key, _Computed] = {}
        self._entries_kept = 0

    def run(
        self, schedule: Schedule, letters: list[int], progress: Report | None = None
    ) -> tuple[dict[GraphNode, Array], list[NearTie]]:
        """The outputs, the value and the wanted nodes, as scalars of the system."""
        graph, done = schedule.graph, 0
        positions = len(letters) + graph.markers
        layout = schedule.layout(positions)

        def advance(work: int) -> None:
            nonlocal done
            if progress is not None:
                done += work
                progress(done, layout.work)

        step = Step(self._numbers, self.system, letters, positions, advance, graph.outputs, (), layout.notes)
        tensors: dict[GraphNode, Array] = {}
        near_ties: list[NearTie] = []
        noted = self.system.near_ties
        noted.clear()
        for node, shape, rule, key, conditions, freed in layout.tasks:
            if key and (kept := self._kept.get(key)):
                tensors[node], ties = kept
            else:
                step.node, step.shape, ties = node, shape, ()
                tensors[node] = rule(node.operation, step, *map(tensors.__getitem__, node.operands))
                if noted:
                    ties = tuple(NearTie(function, node.place) for function in dict.fromkeys(noted))
                    noted.clear()
                if key:
                    self._keep(key, (tensors[node], ties))
            near_ties += ties
            for condition in conditions:
                _require(condition, tensors[condition.holds])
            for operand in freed:
                del tensors[operand]
        if done < layout.work:  # that of the tensors which were kept
            advance(layout.work - done)
        return {node: step.scalars(own) for node, own in tensors.items()}, [*dict.fromkeys(near_ties)]

    def _keep(self, key: _Key, computed: _Computed) -> None:
        if (size := computed[0].size + 16) <= _ENTRIES_KEPT // 2:
            if self._entries_kept + size > _ENTRIES_KEPT:
                self._kept, self._entries_kept = {}, 0
            self._kept[key] = computed
            self._entries_kept += size


def _require(condition: op.Condition, holds: Array) -> None:
    if not holds.all():
        index = np.argwhere(~holds)[0].tolist() if holds.size > 1 else None
        raise Undefined(condition.reason if index is None else f"{condition.reason}, at the index {index}")
