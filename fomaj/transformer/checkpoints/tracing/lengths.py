"""The lengths at which a trace holds. PyTorch states sizes and guards in sympy, over one symbol for N."""

import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import reduce
from typing import Any

from fomaj.errors import FomajError
from fomaj.transformer.graph.indices import ZERO, N, Size, exact_quotient, never_exceeds, size
from fomaj.transformer.graph.nodes import current_place
from fomaj.transformer.graph.operations import LengthGuard
from fomaj.transformer.spec.expressions import Binary, Compare, Constant, Operator, Power, Rational, Relation, Variable

_SHORT = 16  # up to here, every length that the trace leaves out is tried on the module
_POSITIONS = Variable("N")
_OPERATORS: dict[str, Operator] = {
    **{"Add": "+", "Or": "+", "Mul": "*", "And": "*", "FloorDiv": "//", "CleanDiv": "//"},
    **{"Mod": "%", "PythonMod": "%", "IntTrueDiv": "/", "FloatTrueDiv": "/"},
}
_RELATIONS: dict[str, Relation] = {"<": "<", "<=": "<=", "==": "==", "!=": "!=", ">=": ">=", ">": ">"}


@dataclass
class TracedLengths:
    """`traced` is PyTorch's guards. `needed` is ours: sizes that must not be negative, each with its place."""

    symbol: Any
    example: int
    least: int
    most: int | None
    traced: list[Any]
    needed: dict[Size, str] = field(default_factory=dict)

    def need(self, amount: Size) -> None:
        if not never_exceeds(ZERO, amount):
            self.needed.setdefault(amount, current_place())

    def size(self, value: Any) -> Size | None:
        """An int or a SymInt as a polynomial, if it is one."""
        return size(value) if isinstance(value, int) else self._polynomial(value.node.expr)

    def _polynomial(self, term: Any) -> Size | None:
        kind = type(term).__name__
        if term == self.symbol:
            return N
        if term.is_Number:
            return size(int(term)) if float(term).is_integer() else None
        parts = [own for part in term.args if (own := self._polynomial(part)) is not None]
        if not parts or len(parts) < len(term.args):
            return None
        if kind in ("ToFloat", "CeilToInt", "FloorToInt", "TruncToInt"):  # as in the size of an `arange` of floats
            return parts[0]
        if kind in ("FloatTrueDiv", "IntTrueDiv", "FloorDiv"):
            return exact_quotient(parts[0], parts[1])
        if kind in ("Add", "Mul"):
            return reduce(operator.add if kind == "Add" else operator.mul, parts)
        if kind in ("Pow", "PowByNatural") and parts[1].is_constant and parts[1](0) > 0:
            return reduce(operator.mul, [parts[0]] * parts[1](0))
        if kind in ("Max", "Min"):  # a branch like any other: the one that the example took
            sign = 1 if kind == "Max" else -1
            chosen = max(parts, key=lambda part: sign * part(self.example))
            for part in parts:
                self.need((chosen - part) * sign)
            return chosen
        return None

    def fits(self, positions: int) -> bool:
        return all(amount(positions) >= 0 for amount in self.needed)

    def is_traced(self, positions: int) -> bool:
        is_within = self.least <= positions and (self.most is None or positions <= self.most)
        return is_within and all(guard.subs(self.symbol, positions) for guard in self.traced)

    def doubtful(self) -> list[int]:
        """The lengths at which the graph may well be right, though PyTorch does not vouch for it.

        It never traces a size of 1, and guards against a slice being the whole of its tensor.
        """
        candidates = {*range(1, _SHORT + 1), *self._excluded(self.traced), *([self.most + 1] if self.most else [])}
        return sorted(own for own in candidates if own > 0 and self.fits(own) and not self.is_traced(own))

    def guards(self, admitted: Iterable[int]) -> list[LengthGuard]:
        """The model is defined where it was traced or is `admitted`, and its sizes fit."""
        extra, least, most = set(admitted), self.least, self.most
        while least - 1 in extra:
            least -= 1
        while most is not None and most + 1 in extra:
            most += 1
        stated = [self.symbol >= least] * (least > 1) + ([] if most is None else [self.symbol <= most])
        stated += [own for own in self.traced if not (self._is_bound(own) or extra & {*self._excluded([own])})]
        guards = {own.holds: own for own in [*(self._unless(extra, guard) for guard in stated), *self._own_guards()]}
        return [*guards.values()]

    def _unless(self, admitted: set[int], guard: Any) -> LengthGuard:
        holds = self._expression(guard)
        for positions in sorted(own for own in admitted if not guard.subs(self.symbol, own)):
            holds = Binary("+", holds, Compare("==", _POSITIONS, Constant.of(positions)))
        shown = self._shown(guard)
        return LengthGuard(holds, f"the string needs {{N}} positions, and the module was traced only for {shown}")

    def _shown(self, term: Any) -> str:
        text = f"{term.lhs} {term.rel_op} {term.rhs}" if term.is_Relational else str(term)
        return text.replace(str(self.symbol), "N")

    def _own_guards(self) -> Iterator[LengthGuard]:
        """Of those that bound N from one side, only the tightest."""
        linear = {amount: amount.coefficients for amount in self.needed if amount.degree == 1}
        lower = {-(constant // slope): amount for amount, (constant, slope) in linear.items() if slope > 0}
        upper = {constant // -slope: amount for amount, (constant, slope) in linear.items() if slope < 0}
        for bounds, tightest, relation, words in ((lower, max, ">=", "at least"), (upper, min, "<=", "at most")):
            if bounds:
                bound = tightest(bounds)
                reason = f"the string needs {{N}} positions, and {self.needed[bounds[bound]]} takes {words} {bound}"
                yield LengthGuard(Compare(_RELATIONS[relation], _POSITIONS, Constant.of(bound)), reason)
        for amount, place in self.needed.items():
            if amount not in linear:
                value = _as_expression(amount)
                yield LengthGuard(Compare(">=", value, Constant.of(0)), f"{place} cannot take {{N}} positions")

    def _difference(self, guard: Any) -> Size | None:
        return self._polynomial(guard.lhs - guard.rhs) if guard.is_Relational else None

    def _excluded(self, guards: Iterable[Any]) -> Iterator[int]:
        """The k of each guard that says N != k."""
        for guard in guards:
            if (gap := self._difference(guard)) is not None and gap.degree == 1 and guard.rel_op == "!=":
                yield -gap.coefficients[0] // gap.coefficients[1]

    def _is_bound(self, guard: Any) -> bool:
        """Whether the range from `least` to `most` says all that the guard does."""
        gap = self._difference(guard)
        if gap is None or gap.degree != 1 or guard.rel_op == "==":
            return False
        if guard.rel_op == "!=":
            return not any(self.least <= own <= (self.most or own) for own in self._excluded([guard]))
        return all(guard.subs(self.symbol, own) for own in (self.least, self.most or 1 << 62))

    def _expression(self, term: Any) -> Rational:
        kind = type(term).__name__
        if term == self.symbol:
            return _POSITIONS
        if kind in ("BooleanTrue", "BooleanFalse"):
            return Constant.of(bool(term))
        if term.is_Number and term.is_finite:
            return Constant(Fraction(float(term)) if term.is_Float else Fraction(int(term.p), int(term.q)))
        if kind.endswith("ToInt") and (whole := self._polynomial(term)) is not None:
            return _as_expression(whole)
        parts = [self._expression(part) for part in term.args]
        if term.is_Relational:
            return Compare(_RELATIONS[term.rel_op], *parts)
        if kind in _OPERATORS:
            return reduce(lambda a, b: Binary(_OPERATORS[kind], a, b), parts)
        if kind in ("Max", "Min"):
            return reduce(lambda a, b: _extreme(a, b, "<" if kind == "Max" else ">"), parts)
        if kind in ("Pow", "PowByNatural") and term.args[1].is_Integer and term.args[1] > 1:
            return Power(parts[0], int(term.args[1]))
        if kind == "Not":
            return Compare("==", parts[0], Constant.of(0))
        if kind == "ToFloat":
            return parts[0]
        raise FomajError(f"the module branches on {self._shown(term)}, for the length N, and a spec cannot state that")


def _as_expression(amount: Size) -> Rational:
    terms: list[Rational] = [Constant.of(own) for own in reversed(amount.coefficients or (0,))]
    return reduce(lambda value, addend: Binary("+", Binary("*", value, _POSITIONS), addend), terms)


def _extreme(a: Rational, b: Rational, worse: Relation) -> Rational:
    return Binary("+", a, Binary("*", Compare(worse, a, b), Binary("-", b, a)))
