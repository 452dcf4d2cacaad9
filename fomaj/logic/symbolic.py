"""The recursion of the reference semantics, for a string that is not known.

Automata, counter machines, SAT, temporal logic and the strict core each have their own kind of truth value and of
integer. What names, conditions, records and repetitions mean is the same for all of them, and is said here once. The
reference does not use this file, so that it can check them.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, assert_never

from fomaj.logic import kernel as k
from fomaj.logic.kernel import Op, Query

# What an expression becomes. Its form goes by the evaluator and by the expression's shape, and it is never None.
Meaning: TypeAlias = Any
Scope: TypeAlias = Mapping[k.Var, Meaning]  # or a `Delayed`
Tabular: TypeAlias = k.Table | k.Row | k.Data | k.Index

_CONNECTIVES = frozenset({Op.AND, Op.OR})


@dataclass(eq=False, slots=True)
class Delayed:
    """An expression in its scope, which is evaluated when its variable is first read."""

    expr: k.Expr
    scope: Scope
    meaning: Meaning = None


class SymbolicEvaluator(ABC):
    """What the reference plainly never evaluates is passed over, so it need not be within an evaluator's reach."""

    # The meanings of the formulas that are plainly true, and plainly false.
    true: Meaning
    false: Meaning

    def value(self, expr: k.Expr, scope: Scope) -> Meaning:
        value = self.value
        match node := k.as_node(expr):
            case k.Var():
                if type(found := scope[node]) is not Delayed:
                    return found
                if found.meaning is None:
                    found.meaning = value(found.expr, found.scope)
                return found.meaning
            case k.Prim(op, operands):
                if op in _CONNECTIVES:
                    return self._connective(op is Op.OR, operands, scope)
                return self.primitive(op, [value(operand, scope) for operand in operands])
            case k.Const(constant):
                return self.true if constant is True else self.false if constant is False else self.number(constant)
            case k.Input(query, positions, letter):
                return self._ask(query, [value(position, scope) for position in positions], letter)
            case k.Call():
                return self._call(node, scope)
            case k.Let(var, defined, body):
                return value(body, {**scope, var: Delayed(defined, scope)})
            case k.Aggregate():
                return self._aggregate(node, scope)
            case k.If(condition, then, otherwise):
                if (holds := value(condition, scope)) in (self.true, self.false):
                    return value(then if holds == self.true else otherwise, scope)
                return self._either(holds, value(then, scope), value(otherwise, scope), node.shape)
            case k.Index() | k.Table() | k.Row() | k.Data():
                return self._tabular(node, scope)
            case k.Check(checked, declared):
                return self._checked(value(checked, scope), declared)
            case k.Length(table):
                return value(table, scope).length
            case k.Record(_, fields):
                return self._record([value(field, scope) for field in fields])
            case k.Field(record, place):
                return value(record, scope)[place]
            case k.Repeat(times, step, state, initial, body):
                result = value(initial, scope)
                for done in range(times):
                    self._spend()
                    result = value(body, {**scope, step: self.number(done), state: result})
                return result
        assert_never(node)

    def _connective(self, is_or: bool, operands: Sequence[k.Expr], scope: Scope) -> Meaning:
        decisive, formulas = self.true if is_or else self.false, []
        for operand in operands:
            if (formula := self.value(operand, scope)) == decisive:
                return decisive
            formulas.append(formula)
        return self._junction(is_or, formulas)

    def _body(self, definition: k.Definition, arguments: Iterable[Meaning]) -> Meaning:
        return self.value(definition.body, dict(zip(definition.parameters, arguments, strict=True)))

    def _checked(self, value: Meaning, declared: k.Type) -> Meaning:
        """A declared range is taken to hold."""
        return value

    def _record(self, fields: Sequence[Meaning]) -> Meaning:
        """Something that gives each field at its place."""
        return tuple(fields)

    def _spend(self) -> None:  # noqa: B027
        """It is called at each step of a repetition, and may raise to end the evaluation."""

    @abstractmethod
    def number(self, value: int) -> Meaning: ...

    @abstractmethod
    def primitive(self, op: Op, operands: Sequence[Meaning]) -> Meaning:
        """Any but AND and OR."""

    @abstractmethod
    def _junction(self, is_or: bool, formulas: Sequence[Meaning]) -> Meaning: ...

    @abstractmethod
    def _either(self, condition: Meaning, then: Meaning, otherwise: Meaning, shape: k.Shape) -> Meaning: ...

    @abstractmethod
    def _ask(self, query: Query, positions: Sequence[Meaning], letter: str) -> Meaning: ...

    @abstractmethod
    def _call(self, call: k.Call, scope: Scope) -> Meaning:
        """By `_body`, unless a call like this one is remembered."""

    @abstractmethod
    def _aggregate(self, node: k.Aggregate, scope: Scope) -> Meaning: ...

    @abstractmethod
    def _tabular(self, node: Tabular, scope: Scope) -> Meaning:
        """The meaning of a table has its `length`."""
