"""The operations that a model is made of. This file is what the formula's side and the direct evaluation share.

It only describes. In its comments `[x]` is `x` rounded, and `Σ` is exact. Every operation is total: where mathematics
gives no value it gives 0, and a `Condition` makes the whole model undefined.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, TypeAlias

from numpy.typing import NDArray

from fomaj.transformer.graph.indices import ZERO, IndexTerm, Shape, Size
from fomaj.transformer.spec.expressions import Expression, Rational

# Exact numbers: a Fraction, a read-only array whose entries are exact, or a tuple of such values, all of one shape.
Values: TypeAlias = Fraction | NDArray[Any] | tuple["Values", ...]

AttentionKind: TypeAlias = Literal["softmax", "average-hard", "leftmost-hard", "rightmost-hard"]
Mask: TypeAlias = Literal["none", "causal", "strict", "anticausal", "antistrict"]


class Element(StrEnum):
    """What a tensor holds. Only numbers are rounded. Integers are short, and they and truth values are the logic's."""

    NUMBER = auto()
    INTEGER = auto()
    TRUTH = auto()


@dataclass(frozen=True)
class Visibility:
    """The positions j that position i sees: those that the mask allows, and with `abs(i - j) < window`."""

    mask: Mask = "none"
    window: int | None = None


# Operations with no operands


@dataclass(frozen=True)
class Letters:
    """The place in the alphabet of each letter of the string: n integers, with none for the markers."""


@dataclass(frozen=True, eq=False)
class Stored:
    """A constant of any element. Each number is rounded once."""

    values: Values


@dataclass(frozen=True)
class Pi:
    """[π]"""


@dataclass(frozen=True)
class Counting:
    """The integers that a term of the indices gives: `arange`, or N itself."""

    term: IndexTerm


@dataclass(frozen=True)
class Entries:
    """A matrix of expressions. Each real value is rounded once, or is a truth value that says whether it is not 0.

    Row r is for `i = first + r`. There is a column for each expression or, if the shape has N columns, for each j.
    Where i does not see j the entry is 0, and so is the root of a negative number.
    """

    expressions: tuple[Expression, ...]
    visible: Visibility = Visibility()
    first: Size = ZERO


# Entry by entry


class Function(StrEnum):
    """Its operands broadcast as in NumPy and, but for the condition of WHERE, hold one element."""

    ADD = auto()  # [Σ operands], of two or more
    SUBTRACT = auto()
    MULTIPLY = auto()
    MAXIMUM = auto()
    DIVIDE = auto()  # of numbers; x / 0 is 0
    FLOOR_DIVIDE = auto()  # of integers, as in Python; x // 0 is 0
    REMAINDER = auto()  # of integers, as in Python; x % 0 is x
    LESS = auto()
    EQUAL = auto()
    NOT = auto()
    AND = auto()
    OR = auto()
    WHERE = auto()  # the second operand where the first is true, and the third elsewhere
    TO_INTEGER = auto()  # of a truth value: 1 or 0
    TO_NUMBER = auto()  # of an integer: [k]
    RELU = auto()
    GELU = auto()  # [x [Phi(x)]]
    SQRT = auto()  # 0 below 0
    EXP = auto()
    LOG = auto()  # 0 at and below 0
    SIN = auto()
    COS = auto()
    PHI = auto()
    TANH = auto()
    SIGMOID = auto()


@dataclass(frozen=True)
class Elementwise:
    function: Function


# Along the last axis. The axes before it only repeat the operation.


@dataclass(frozen=True, eq=False)
class AffineMap:
    """`[b_r + Σ_c [W_rc x_c]]`. The weight has a row for each output. No bias is a step left out."""

    weight: Values
    bias: Values | None = None


@dataclass(frozen=True, eq=False)
class Normalise:
    """`[[[t / s] gain] + shift]`, where `s = [sqrt [[[Σ [t t]] / d] + eps]]`, and `d` and `eps` are rounded first.

    `t` is `[x - [[Σ x] / d]]` for "layer", and `x` for "rms". No gain or shift is a step left out.
    """

    kind: Literal["layer", "rms"]
    eps: Fraction
    gain: Values | None = None
    shift: Values | None = None


@dataclass(frozen=True)
class Summed:
    """`[Σ x]`, of numbers or integers. The axis goes."""


@dataclass(frozen=True)
class Greatest:
    """The greatest of the numbers or integers, or with `as_index` the first place that holds it. The axis goes.

    A second operand, of the same shape, says which entries count. With none that counts, the result is 0.
    """

    as_index: bool = False


@dataclass(frozen=True)
class Softmax:
    """`[e_j / [Σ e]]`, where `e_j = [exp [x_j - max x]]`.

    A second operand, of the same shape, says which entries count. The others give 0.
    """


@dataclass(frozen=True)
class RunningSum:
    """`[Σ_(s <= t) x_s]`, of numbers or integers."""


@dataclass(frozen=True)
class LinearScan:
    """`h_t = a_t h_(t-1) + b_t` from `h_0 = b_0`, for operands a and b of one shape.

    It is `[Σ_(s <= t) [b_s a_(s+1) ... a_t]]`. Rounding after each step would leave TC0.
    """


# Over the last two axes


@dataclass(frozen=True)
class Products:
    """`[Σ_c [x_ic y_jc]]`, of numbers: from [..., I, C] and [..., J, C], with the same axes before, to [..., I, J]."""


@dataclass(frozen=True)
class Attend:
    """One head, or one for each index of the first axes: from [..., I, C], [..., J, C] and [..., J, V] to [..., I, V].

    The operands are the queries, keys and values, and then those of `extras`, which broadcast to [..., I, J] and have
    as many axes: a "scale" that is the same for all j, a "bias", and the truth values "allowed". A score is
    `[[[Σ_c [q_c k_c]] scale] + bias]`. Query r is at the position `first + r`, and attends to the j that it sees and
    that are allowed. With none, it gives zeros.
    """

    kind: AttentionKind
    visible: Visibility = Visibility()
    extras: tuple[Literal["scale", "bias", "allowed"], ...] = ()
    first: Size = ZERO


# Moving entries


@dataclass(frozen=True)
class Rearrange:
    """Each entry is the operand's at `indices`, which are terms in the result's, and never leave the operand."""

    indices: tuple[IndexTerm, ...]


@dataclass(frozen=True)
class Concatenate:
    axis: int


@dataclass(frozen=True)
class Gather:
    """From a table [B..., R, C...] and integers [B..., I...] to [B..., I..., C...], where B is `shared` axes.

    An integer chooses among the R. Outside them it gives zeros.
    """

    shared: int = 0


Operation: TypeAlias = (
    Letters
    | Stored
    | Pi
    | Counting
    | Entries
    | Elementwise
    | AffineMap
    | Normalise
    | Summed
    | Greatest
    | Softmax
    | RunningSum
    | LinearScan
    | Products
    | Attend
    | Rearrange
    | Concatenate
    | Gather
)


@dataclass(frozen=True, eq=False)
class GraphNode:
    """A tensor, and the operation that computes it. The functions of building.py make sure that the parts fit."""

    operation: Operation
    operands: tuple[GraphNode, ...] = field(repr=False)
    shape: Shape
    element: Element
    place: str  # how messages name it: a key path such as `layers[0].heads[1]`, or a line of the user's code
    requires: tuple[Condition, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class Condition:
    """The model is undefined unless every entry of `holds` is true."""

    holds: GraphNode
    reason: str


@dataclass(frozen=True)
class LengthGuard:
    """The model is undefined where `holds`, which uses only n and N, is 0. There, shapes need not even fit."""

    holds: Rational
    reason: str  # in which `{N}` stands for the number of positions


@dataclass(frozen=True)
class View:
    """A tensor that users can ask for. If it was narrowed, `origin` is the index that its first entry had."""

    node: GraphNode
    origin: Shape = ()


@dataclass(frozen=True, eq=False)
class Graph:
    """`building.graph` makes one. The guards come first, then the conditions, each in its order."""

    markers: int  # N - n
    outputs: GraphNode  # numbers, with a row for each position that is read
    value: GraphNode | None  # T, one number of shape [1, 1], which accepts if it is above 0
    views: Mapping[str, View]  # in the order in which they are computed
    guards: tuple[LengthGuard, ...]
    conditions: tuple[Condition, ...]

    @property
    def roots(self) -> list[GraphNode]:
        return [*(condition.holds for condition in self.conditions), self.outputs, *filter(None, [self.value])]

    @cached_property
    def nodes(self) -> tuple[GraphNode, ...]:
        """All that the conditions and the outputs need."""
        return in_order(self.roots)


def in_order(roots: Iterable[GraphNode]) -> tuple[GraphNode, ...]:
    """The roots and all that they need, each after its operands. A graph may be far deeper than Python's stack."""
    done: dict[GraphNode, None] = {}
    pending = [*roots][::-1]
    while pending:
        if waiting := [operand for operand in pending[-1].operands if operand not in done]:
            pending += reversed(waiting)
        else:
            done[pending.pop()] = None
    return tuple(done)


def reading_letters(nodes: Iterable[GraphNode]) -> set[GraphNode]:
    """Those that depend on the letters, of nodes that come each after its operands."""
    found: set[GraphNode] = set()
    for node in nodes:
        if isinstance(node.operation, Letters) or not found.isdisjoint(node.operands):
            found.add(node)
    return found
