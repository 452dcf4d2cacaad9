"""Tables for the methods that speak of all lengths, and so cannot list the entries: each is a function of its index."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import assert_never

from fomaj.logic import kernel as k
from fomaj.logic.kernel import Op
from fomaj.logic.symbolic import Meaning, Scope, SymbolicEvaluator, Tabular


@dataclass(frozen=True, eq=False)
class Lookup:
    """A table. `entry` may give anything at an index outside it."""

    length: Meaning
    entry: Callable[[Meaning], Meaning]


class LookupEvaluator(SymbolicEvaluator):
    def _tabular(self, node: Tabular, scope: Scope) -> Meaning:
        match node:
            case k.Table(var, end, body):
                length = self.primitive(Op.GREATER, [self._term(end, scope), self.number(0)])
                return Lookup(length, cache(lambda x: self.value(body, {**scope, var: x})))
            case k.Row(entries):
                return self._listed(len(entries), lambda at: self.value(entries[at], scope), entries[0].shape)
            case k.Data(constants):
                return self._data(constants.entries, constants.shape)
            case k.Index(table, index):
                lookup, at = self.value(table, scope), self._term(index, scope)
                bounds = [self.primitive(Op.LT, pair) for pair in ((self.number(-1), at), (at, lookup.length))]
                if (is_inside := self._junction(False, bounds)) == self.false:
                    return self._blank(node.shape)
                return self._either(is_inside, lookup.entry(at), self._blank(node.shape), node.shape)
        assert_never(node)

    def _term(self, expr: k.Expr, scope: Scope) -> Meaning:
        """The meaning of a term that is to be computed with."""
        return self.value(expr, scope)

    def _either(self, condition: Meaning, then: Meaning, otherwise: Meaning, shape: k.Shape) -> Meaning:
        match shape:
            case _ if condition == self.true:
                return then
            case k.TableShape(entry):
                length = self._choice(condition, then.length, otherwise.length, k.INT)
                return Lookup(
                    length, cache(lambda x: self._either(condition, then.entry(x), otherwise.entry(x), entry))
                )
            case k.RecordShape(_, _, fields):
                return tuple([self._either(condition, *each) for each in zip(then, otherwise, fields, strict=True)])
        return self._choice(condition, then, otherwise, shape)

    def _blank(self, shape: k.Shape) -> Meaning:
        match shape:
            case k.TableShape(entry):
                return Lookup(self.number(0), lambda index: self._blank(entry))
            case k.RecordShape(_, _, fields):
                return tuple(map(self._blank, fields))
        return self.number(0) if shape is k.INT else self.false

    def _data(self, entries: k.Value, shape: k.Shape) -> Meaning:
        if not isinstance(shape, k.TableShape):
            return self.number(int(entries))
        if len(entries) == 0:
            return self._blank(shape)
        return self._listed(len(entries), lambda at: self._data(entries[at], shape.entry), shape.entry)

    def _listed(self, length: int, entry: Callable[[int], Meaning], shape: k.Shape) -> Lookup:
        known = cache(entry)
        return Lookup(self.number(length), cache(lambda index: self._among(index, range(length), known, shape)))

    @abstractmethod
    def _choice(self, condition: Meaning, then: Meaning, otherwise: Meaning, shape: k.Scalar) -> Meaning: ...

    @abstractmethod
    def _among(self, index: Meaning, places: range, entry: Callable[[int], Meaning], shape: k.Shape) -> Meaning:
        """The entry at the index, if that is one of the places. There is at least one."""
