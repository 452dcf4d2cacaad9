"""A common denominator for expressions, as their variables run over the positions.

The product of all the denominators would do, but has N times their bits. Their least common multiple is out of reach in
general, so the form of each expression is used to come close to it.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Literal, TypeAlias

from fomaj.transformer.graph import operations as op
from fomaj.transformer.graph.indices import N
from fomaj.transformer.sentence import terms
from fomaj.transformer.sentence.bits import NO_BITS, Bits, lcm_bits
from fomaj.transformer.spec.expressions import (
    Binary,
    Compare,
    Constant,
    Exponential,
    Name,
    Negate,
    Power,
    Rational,
    is_integer,
    variables,
)

# An integer of at most this many times N divides an lcm(1, 2, ...) that is still short.
_STEEPEST = 16

# The numerator of an expression, or else any of the small integers, which all divide one number.
_Factor: TypeAlias = Rational | Literal["small"]


@dataclass(frozen=True)
class Multiple:
    text: str  # an Integer of the library
    bits: Bits


def separate_biases(graph: op.Graph) -> set[op.GraphNode]:
    """The matrices of expressions that only ever bias a score. Each of their rows gets a denominator of its own."""
    biases: set[op.GraphNode] = set()
    others = {*graph.roots, *(view.node for view in graph.views.values())}
    for node in graph.nodes:
        extras = node.operation.extras if isinstance(node.operation, op.Attend) else ()
        for index, operand in enumerate(node.operands):
            (biases if "bias" in extras and index == 3 + extras.index("bias") else others).add(operand)
    return {node for node in biases - others if isinstance(node.operation, op.Entries)}


def entries_denominator(entries: op.Entries, is_separate: bool) -> Multiple:
    """That of the whole matrix, or of row i."""
    return common_denominator(map(terms.argument, entries.expressions), ("j",) if is_separate else ("i", "j"))


def common_denominator(expressions: Iterable[Rational], running: Sequence[Name]) -> Multiple:
    """A positive integer that turns each expression into an integer, whatever positions the `running` variables are."""
    factoring = _Factoring(running)
    factors: Counter[_Factor] = reduce(or_, map(factoring.denominator, expressions), Counter())
    multiples = [(factoring.multiple(factor), times) for factor, times in factors.items()]
    texts = [multiple.text if times == 1 else f"power({multiple.text}, {times})" for multiple, times in multiples]
    text = f"product([{', '.join(texts)}])" if len(texts) > 1 else texts[0] if texts else "integer(1)"
    return Multiple(text, sum((multiple.bits * times for multiple, times in multiples), NO_BITS) + 1)


class _Factoring:
    """Factors whose product is a multiple of a value's numerator or denominator in lowest terms, unless it is 0."""

    def __init__(self, running: Sequence[Name]) -> None:
        self.running = running
        self.small: dict[Rational, None] = {}

    def denominator(self, expression: Rational) -> Counter[_Factor]:
        match expression:
            case Constant(value):
                return self.numerator(Constant.of(value.denominator))
            case Negate(operand):
                return self.denominator(operand)
            case Power(base, exponent):
                return _repeated(self.denominator(base), exponent)
            case Binary("+" | "-", left, right):
                return self.denominator(left) | self.denominator(right)
            case Binary("*", left, right):
                return self.denominator(left) + self.denominator(right)
            case Binary("/", left, right):
                return self.denominator(left) + self.numerator(right)
        return Counter()

    def numerator(self, expression: Rational) -> Counter[_Factor]:
        match expression:
            case Constant(value):
                return Counter([Constant.of(abs(value.numerator))] if abs(value.numerator) > 1 else [])
            case Compare() | Exponential(-1 | 0 | 1, _):
                return Counter()
            case Negate(operand):
                return self.numerator(operand)
            case Power(base, exponent):
                return _repeated(self.numerator(base), exponent)
            case Binary("*", left, right):
                return self.numerator(left) + self.numerator(right)
            case Binary("/", left, right):
                return self.numerator(left) + self.denominator(right)
        if self.used(expression) and terms.is_short(expression):
            bound = terms.magnitude(expression)
            if bound.power <= 1 and bound.factor <= _STEEPEST:
                self.small[expression] = None
                return Counter(["small"])
        return Counter([expression])

    def multiple(self, factor: _Factor) -> Multiple:
        """A multiple of the factor's values at all the positions, zeros aside."""
        if isinstance(factor, str):
            sizes = [f"abs({terms.term(small)})" for small in self.small]
            greatest = f"greater({', '.join(sizes)})" if len(sizes) > 1 else sizes[0]
            slope = max(terms.magnitude(small).factor for small in self.small)
            return Multiple(f"lcm_upto({self._greatest(greatest, *self.small)})", lcm_bits(N) * slope + 1)
        bits = terms.length(factor)
        if isinstance(factor, Constant):
            return Multiple(terms.integer(factor), bits)
        if isinstance(factor, Exponential):  # all its values divide the one with the greatest exponent
            exponent = self._greatest(terms.term(factor.exponent), factor)
            return Multiple(f"power({terms.integer(Constant.of(abs(factor.base)))}, {exponent})", bits)
        text = f"divisor({terms.integer(factor) if is_integer(factor) else f'numerator({terms.rational(factor)})'})"
        for name in self.used(factor):
            text, bits = f"product([{name} < N. {text}])", bits * N
        return Multiple(text, bits)

    def _greatest(self, term: str, *expressions: Rational) -> str:
        """Of a term, over the positions that these expressions use."""
        for name in self.used(*expressions):
            term = f"max_of({name} < N. {term})"
        return term

    def used(self, *expressions: Rational) -> list[Name]:
        return [name for name in self.running if any(name in variables(own) for own in expressions)]


def _repeated(factors: Counter[_Factor], times: int) -> Counter[_Factor]:
    return Counter({factor: count * times for factor, count in factors.items()})
