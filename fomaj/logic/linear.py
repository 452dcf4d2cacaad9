"""Terms as integer combinations of whatever in them is not a sum."""

from __future__ import annotations

from typing import NamedTuple

from fomaj.logic import kernel as k
from fomaj.logic.kernel import Op, prim


class Linear(NamedTuple):
    weights: dict[k.Expr, int]
    constant: int = 0

    def plus(self, other: Linear, times: int = 1) -> Linear:
        weights = dict(self.weights)
        for atom, weight in other.weights.items():
            weights[atom] = weights.get(atom, 0) + times * weight
        return Linear({a: weight for a, weight in weights.items() if weight}, self.constant + times * other.constant)

    def scaled(self, factor: int) -> Linear:
        return Linear({}).plus(self, factor)

    def shifted(self, amount: int) -> Linear:
        return Linear(self.weights, self.constant + amount)

    def without(self, atom: k.Expr) -> Linear:
        return Linear({other: weight for other, weight in self.weights.items() if other != atom}, self.constant)

    def term(self) -> k.Expr:
        result: k.Expr | None = None
        for atom, weight in sorted(self.weights.items(), key=lambda pair: pair[1] < 0):
            part = atom if abs(weight) == 1 else prim(Op.MUL, k.Const(abs(weight)), atom)
            if weight < 0:
                result = prim(Op.SUB, result or k.ZERO, part)
            else:
                result = prim(Op.ADD, result, part) if result else part
        if result and self.constant:
            return prim(Op.ADD, result, k.Const(self.constant))
        return result or k.Const(self.constant)


def linear(term: k.Expr) -> Linear:
    found: Linear | None = term.__dict__.get("_linear")
    if found is None:
        found = term.__dict__["_linear"] = _linear(term)
    return found


def _linear(term: k.Expr) -> Linear:
    match term:
        case k.Const(value):
            return Linear({}, value)
        case k.Prim(Op.ADD | Op.SUB as op, (a, b)):
            return linear(a).plus(linear(b), 1 if op is Op.ADD else -1)
        case k.Prim(Op.MUL, (k.Const(factor), other)) | k.Prim(Op.MUL, (other, k.Const(factor))):
            return linear(other).scaled(factor)
    return Linear({term: 1})


def difference(a: k.Expr, b: k.Expr) -> Linear:
    return linear(a).plus(linear(b), -1)


def affine(form: Linear, var: k.Var) -> tuple[int, Linear] | None:
    """`(c, rest)` such that the form is `c * var + rest`, and the rest ignores `var`."""
    rest = form.without(var)
    return None if any(var in atom.free for atom in rest.weights) else (form.weights.get(var, 0), rest)


def extremes(op: Op, term: k.Expr) -> list[k.Expr]:
    """The terms of which it is the lesser, or the greater."""
    if isinstance(term, k.Prim) and term.op is op:
        return [inner for operand in term.operands for inner in extremes(op, operand)]
    return [term]
