"""Choosing the numbers for an arithmetic, and reporting what came of a string."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import assert_never

from fomaj.errors import LimitError
from fomaj.transformer.arithmetic import Arithmetic, ErrorBits, Exact, Precision, worded
from fomaj.transformer.direct.balls import Balls, TooWide, arb_precision
from fomaj.transformer.direct.contexts import Report, in_own_contexts, require_sound_gmpy2
from fomaj.transformer.direct.floats import OUT_OF_RANGE, MpfrFloats, WideFloats
from fomaj.transformer.direct.forward import Forward, NearTie, Schedule, Undefined
from fomaj.transformer.direct.rationals import Rationals, value_of
from fomaj.transformer.direct.system import System
from fomaj.transformer.direct.tensors import Array, mapped
from fomaj.transformer.graph.operations import Element, Graph, GraphNode
from fomaj.transformer.values import Value

MAX_BITS = 1 << 20
GUARD_BITS = 32  # an enclosure is this much narrower than the error that a formula is allowed


@dataclass(frozen=True)
class Evaluation:
    outputs: tuple[tuple[Value, ...], ...] | None  # a row for each position that is read
    value: Value | None
    undefined: str | None = None  # why there are no outputs
    near_ties: tuple[NearTie, ...] = ()
    tensors: Mapping[GraphNode, Array] = field(default_factory=dict)  # of Values, integers or truth values


class Evaluator:
    """Evaluates one graph in an arithmetic that it allows, and keeps its rounded constants between strings."""

    def __init__(self, graph: Graph, arithmetic: Arithmetic) -> None:
        require_sound_gmpy2()
        self.graph, self.arithmetic = graph, arithmetic
        self._why_undefined = lru_cache(maxsize=64)(partial(_failed_guard, graph))
        self._schedule = lru_cache(maxsize=4)(partial(Schedule, graph))
        self._forward = lru_cache(maxsize=16)(_new_forward)

    def evaluate(
        self, letters: Sequence[int], *, nodes: Iterable[GraphNode] = (), progress: Report | None = None
    ) -> Evaluation:
        """`letters` are places in the alphabet, and `nodes` are those whose tensors are wanted beside the outputs.

        `progress` is told the multiply-adds done and to do. It starts again if the pass must.
        """
        return in_own_contexts(partial(self._evaluate, [*map(int, letters)], tuple(nodes)), progress)

    def _evaluate(self, letters: list[int], nodes: tuple[GraphNode, ...], progress: Report | None) -> Evaluation:
        if (reason := self._why_undefined(len(letters))) is not None:
            return Evaluation(None, None, reason)
        return self._in_arithmetic(partial(_outcome, self._schedule(nodes), letters, progress), len(letters))

    def _in_arithmetic(self, outcome: Callable[[Forward], Evaluation], n: int) -> Evaluation:
        match self.arithmetic:
            case Exact():
                return outcome(self._forward(Rationals))
            case Precision(bits):
                p = self._within_limit(bits(n), n)
                try:
                    return outcome(self._forward(MpfrFloats, p))
                except OUT_OF_RANGE:
                    pass  # in here, the traceback would keep the tensors of the first pass alive
                return outcome(self._forward(WideFloats, p))
            case ErrorBits(bits):
                accuracy = self._within_limit(bits(n), n) + GUARD_BITS
                working = accuracy + 96
                while working <= 8 * MAX_BITS:
                    try:
                        with arb_precision(working):
                            return outcome(self._forward(Balls, accuracy, arb_bits=working))
                    except TooWide:
                        working *= 2
                raise LimitError(f"enclosing the value at n = {n} takes more than the limit of {8 * MAX_BITS} bits")
            case _:
                assert_never(self.arithmetic)

    def _within_limit(self, bits: int, n: int) -> int:
        if bits > MAX_BITS:
            raise LimitError(f"{worded(self.arithmetic)} is {bits} bits at n = {n}, past the limit of {MAX_BITS}")
        return bits


def _failed_guard(graph: Graph, n: int) -> str | None:
    lengths = {"n": n, "N": n + graph.markers}
    reasons = (guard.reason for guard in graph.guards if not value_of(guard.holds, lengths))
    return next((reason.replace("{N}", str(lengths["N"])) for reason in reasons), None)


def _new_forward(system: Callable[..., System], *arguments: int, arb_bits: int = 0) -> Forward:
    """`arb_bits` only keeps the balls of different precisions apart in the cache."""
    return Forward(system(*arguments))


def _outcome(schedule: Schedule, letters: list[int], progress: Report | None, forward: Forward) -> Evaluation:
    try:
        tensors, near_ties = forward.run(schedule, letters, progress)
    except Undefined as failure:
        return Evaluation(None, None, str(failure))
    graph, export = schedule.graph, forward.system.export
    outputs = tuple([tuple(map(export, row)) for row in tensors[graph.outputs].tolist()])
    if graph.value is graph.outputs:
        value: Value | None = outputs[0][0]
    else:
        value = None if graph.value is None else export(tensors[graph.value][0, 0])

    def exported(node: GraphNode) -> Array:
        x = tensors[node]
        return mapped(export, x.shape, [x]) if node.element is Element.NUMBER else x.copy()

    return Evaluation(outputs, value, None, tuple(near_ties), {node: exported(node) for node in schedule.wanted})
