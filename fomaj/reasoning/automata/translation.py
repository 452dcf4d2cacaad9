"""From the kernel to automata. A formula becomes an automaton that gives 0 or 1, and a term becomes a tally."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache, partial
from typing import assert_never

from fomaj.logic import kernel as k
from fomaj.logic.kernel import Kind, Op, Query
from fomaj.logic.symbolic import Delayed, Meaning, Scope
from fomaj.reasoning.automata.aggregates import IntegerRange
from fomaj.reasoning.automata.atoms import Atoms
from fomaj.reasoning.automata.marked import ALWAYS, NEVER, Marked, junction, mapped, of_table, reversal
from fomaj.reasoning.automata.tallies import LENGTH, Reckoner, Tally
from fomaj.reasoning.automata.values import by_cases, either
from fomaj.reasoning.budget import Budget
from fomaj.reasoning.findings import OutsideFragment
from fomaj.reasoning.language import Language
from fomaj.reasoning.tables import Lookup, LookupEvaluator


class Translator(LookupEvaluator):
    """It raises OutsideFragment at the innermost subformula for which it has no automaton."""

    true, false = ALWAYS, NEVER

    def __init__(self, language: Language, is_mirrored: bool, budget: Budget) -> None:
        self.reckoner, self._language = Reckoner(is_mirrored, budget), language
        self._atoms = Atoms(language.alphabet, self.reckoner)
        self._calls_with_tables: dict[Hashable, Meaning] = {}

    def formula(self, free: Scope) -> Marked:
        """The language's sentence, with these positions for its free variables."""
        formula: Marked = self.value(self._language.sentence, free)
        return formula

    def value(self, expr: k.Expr, scope: Scope) -> Meaning:
        try:
            match expr:
                case k.Var() if dfa := self._language.automata.get(expr):
                    automaton = of_table(dfa.moves, dfa.accepting, self.reckoner.budget)
                    return reversal(automaton, self.reckoner.budget) if self.reckoner.is_mirrored else automaton
                case k.Prim(Op.LT | Op.LE | Op.EQ as op, (k.Const(bound), _) | (_, k.Const(bound))):
                    return self.primitive(op, [self._near(operand, scope, bound) for operand in expr.operands])
            return super().value(expr, scope)
        except OutsideFragment as error:
            if isinstance(expr, k.Call) and error.is_behind(expr):
                error.reason = f"`{expr.definition.name}` is beyond finite automata"
            error.leave(expr)
            raise

    def number(self, value: int) -> Tally:
        return Tally(value)

    def primitive(self, op: Op, operands: Sequence[Meaning]) -> Meaning:
        return self._atoms.primitive(op, operands)

    def _connective(self, is_or: bool, operands: Sequence[k.Expr], scope: Scope) -> Meaning:
        tests = [one for one in operands if isinstance(one, k.Input) and one.query is Query.HAS]
        if is_or and len(tests) == len(operands) and len({test.positions for test in tests}) == 1:
            return self._atoms.has(self.value(tests[0].positions[0], scope), {test.letter for test in tests})
        return super()._connective(is_or, operands, scope)

    def _junction(self, is_or: bool, formulas: Sequence[Marked]) -> Marked:
        return junction(int(is_or), formulas, self.reckoner.budget)

    def _choice(self, condition: Marked, then: Meaning, otherwise: Meaning, shape: k.Scalar) -> Meaning:
        return either(condition, then, otherwise, self.reckoner)

    def _among(self, index: Tally, places: range, entry: Callable[[int], Meaning], shape: k.Shape) -> Meaning:
        on = self.reckoner
        return by_cases(on.clamped(index, places[0], places[-1]), entry, on, partial(self._either, shape=shape))

    def _data(self, entries: k.Value, shape: k.Shape) -> Meaning:
        """A list of integers only changes the outputs of the index's automaton."""
        if shape != k.TableShape(k.INT) or len(entries) == 0:
            return super()._data(entries, shape)
        on = self.reckoner

        def entry(index: Tally) -> Tally:
            return Tally.of(mapped(entries.__getitem__, on.clamped(index, 0, len(entries) - 1), on.budget))

        return Lookup(Tally(len(entries)), cache(entry))

    def _spend(self) -> None:
        self.reckoner.budget.check()

    def _aggregate(self, node: k.Aggregate, scope: Scope) -> Meaning:
        return self._stretch(node, scope).aggregate(node.kind, lambda x: self.value(node.body, {**scope, node.var: x}))

    def _stretch(self, node: k.Aggregate, scope: Scope) -> IntegerRange:
        return IntegerRange(self._atoms, self.value(node.start, scope), self.value(node.end, scope))

    def _near(self, term: k.Expr, scope: Scope, bound: int) -> Tally:
        """A term that compares with the bound as this one does.

        The longest run of a letter is no tally, but whether it passes 3 depends only on which runs pass 3.
        """
        match term:
            case k.Aggregate(Kind.LEAST | Kind.GREATEST as kind, var, _, _, body):

                def clamped(x: Tally) -> Marked:
                    near = self._near(body, {**scope, var: x}, bound)
                    return self.reckoner.clamped(near, bound - 1, bound + 1)

                return Tally.of(self._stretch(term, scope).extreme(kind, clamped, if_empty=0))
            case k.Let(var, defined, body) if _ends_in_extreme(body):
                return self._near(body, {**scope, var: Delayed(defined, scope)}, bound)
            case k.Call(definition, arguments) if _ends_in_extreme(term):
                given = [self.value(argument, scope) for argument in arguments]
                return self._near(definition.body, dict(zip(definition.parameters, given, strict=True)), bound)
        tally: Tally = self.value(term, scope)
        return tally

    def _ask(self, query: Query, positions: Sequence[Tally], letter: str) -> Meaning:
        match query:
            case Query.LENGTH:
                return LENGTH
            case Query.HAS:
                return self._atoms.has(positions[0], {letter})
            case Query.SAME:
                return self._atoms.same(*positions)
            case Query.RANK:
                return Tally.of(self._atoms.rank(positions[0]))
            case _:
                assert_never(query)

    def _call(self, call: k.Call, scope: Scope) -> Meaning:
        definition, arguments = call.definition, tuple([self.value(argument, scope) for argument in call.arguments])

        def build(*given: Meaning) -> Meaning:
            self._spend()
            return self._body(definition, given)

        if not any(_has_table(part.shape) for part in (call, *call.arguments)):
            return self._atoms.remembered(definition, arguments, build)
        if (definition, arguments) not in self._calls_with_tables:
            self._calls_with_tables[definition, arguments] = build(*arguments)
        return self._calls_with_tables[definition, arguments]


def _has_table(shape: k.Shape) -> bool:
    return any(map(_has_table, shape.fields)) if isinstance(shape, k.RecordShape) else isinstance(shape, k.TableShape)


def _ends_in_extreme(term: k.Expr) -> bool:
    while isinstance(term, k.Let | k.Call):
        term = term.body if isinstance(term, k.Let) else term.definition.body
    return isinstance(term, k.Aggregate) and term.kind in (Kind.LEAST, Kind.GREATEST)
