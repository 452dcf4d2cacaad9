"""The way back to the kernel, for a subformula that automata are to translate."""

from fomaj.logic import kernel as k
from fomaj.logic.linear import Linear
from fomaj.logic.symbolic import Delayed, Meaning, Scope
from fomaj.reasoning.counters.nodes import TOTAL, PositionVariable
from fomaj.reasoning.findings import OutsideFragment


class KernelWriter:
    """Writes an expression and its scope as one expression, whose free variables are the values of `positions`."""

    def __init__(self) -> None:
        self.positions: dict[PositionVariable, k.Var] = {}
        self._written: dict[Delayed, k.Expr] = {}

    def closed(self, expr: k.Expr, scope: Scope) -> k.Expr:
        for var in [var for var in scope if var in expr.free]:
            if not isinstance(meant := scope[var], Delayed):
                expr = k.Let(var, self._term(meant, var.shape), expr)
                continue
            if meant not in self._written:
                self._written[meant] = self.closed(meant.expr, meant.scope)
            expr = k.Let(var, self._written[meant], expr)
        return expr

    def _term(self, value: Meaning, shape: k.Shape) -> k.Expr:
        match value:
            case [(_, combination)] if (
                shape is k.INT
                and combination.denominator == 1
                and all(
                    quantity is TOTAL or (isinstance(quantity, PositionVariable) and not quantity.is_far)
                    for quantity, _ in combination.terms
                )
            ):
                weights: dict[k.Expr, int] = {
                    k.N if quantity is TOTAL else self.positions.setdefault(quantity, k.Var("x")): weight
                    for quantity, weight in combination.terms
                }
                return Linear(weights, combination.constant).term()
        raise OutsideFragment("it depends on a value that is no position")
