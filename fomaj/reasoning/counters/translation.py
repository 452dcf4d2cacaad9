"""From the kernel to the normal form: definitions are inlined, and every quantifier becomes a count."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import assert_never

from fomaj.logic import kernel as k
from fomaj.logic.kernel import Kind, Op, Query
from fomaj.logic.limits import room_to_recurse
from fomaj.logic.symbolic import Delayed, Meaning, Scope
from fomaj.reasoning.automata.building import automaton_of, marked_automaton
from fomaj.reasoning.budget import OutOfBudget
from fomaj.reasoning.counters.kernel_writer import KernelWriter
from fomaj.reasoning.counters.nodes import (
    ALWAYS,
    LENGTH,
    NEVER,
    Claim,
    Combination,
    PositionVariable,
    alone,
)
from fomaj.reasoning.counters.normalising import Unanchored
from fomaj.reasoning.counters.ranges import CountedRange
from fomaj.reasoning.counters.rearranging import backwards, in_blocks, interleaved, rearranged
from fomaj.reasoning.counters.terms import Cases, TermAlgebra, only, require_few
from fomaj.reasoning.findings import OutsideFragment
from fomaj.reasoning.language import Language
from fomaj.reasoning.tables import LookupEvaluator

_ROOM_FOR_AN_AUTOMATON = 32 << 20  # a limit in bytes, and not in seconds, so that every machine gets the same result
_MOST_WINDOWS = 64  # with more ways to fill the letters around a position, an automaton is likely to be smaller
_MOST_VAIN_ATTEMPTS = 32  # to rearrange an aggregate; in nested ones they multiply
_ANY = PositionVariable()


@dataclass(frozen=True, eq=False)
class _Extremum:
    """A `max_of` or `min_of`. It is no count, but whether it reaches a bound is one."""

    reaches: Callable[[Cases], Claim]


@room_to_recurse()
def normal_form(language: Language, terms: TermAlgebra) -> Claim:
    """Raises OutsideFragment at the innermost subformula that is outside the fragment."""
    scope = {var: terms.recognised(automaton, None) for var, automaton in language.automata.items()}
    sentence: Claim = _Inliner(language.alphabet, terms).value(language.sentence, scope)
    return sentence


class _Inliner(LookupEvaluator):
    """A formula becomes a claim, and a term becomes cases or an `_Extremum`."""

    true, false = ALWAYS, NEVER

    def __init__(self, alphabet: tuple[str, ...], terms: TermAlgebra) -> None:
        self._alphabet, self._terms = alphabet, terms
        self._calls: dict[Hashable, tuple[PositionVariable | None, Meaning]] = {}
        self._turned_round, self._vain_attempts = set[k.Var](), 0

    def value(self, expr: k.Expr, scope: Scope) -> Meaning:
        try:
            found = super().value(expr, scope)
        except OutsideFragment as error:
            if _is_atomic(expr) and (regular := self._by_automaton(expr, scope)):
                return regular
            error.leave(expr)
            raise
        if _is_atomic(expr) and not found.free and len(self._alphabet) ** found.reach > _MOST_WINDOWS:
            return self._by_automaton(expr, scope) or found
        return found

    def _term(self, expr: k.Expr, scope: Scope) -> Cases:
        return _cases(self.value(expr, scope))

    def _by_automaton(self, formula: k.Expr, scope: Scope) -> Claim | None:
        writer, budget = KernelWriter(), self._terms.budget
        room = replace(budget, memory=min(budget.memory, _ROOM_FOR_AN_AUTOMATON))
        with suppress(OutsideFragment, OutOfBudget):
            closed = writer.closed(formula, scope)
            match list(writer.positions.items()):
                case []:
                    return self._terms.recognised(automaton_of(Language(self._alphabet, closed), room), None)
                case [(position, var)]:
                    return self._terms.recognised(marked_automaton(self._alphabet, closed, var, room), position)
        budget.check()
        return None

    def number(self, value: int) -> Cases:
        return only(value)

    def _spend(self) -> None:
        self._terms.budget.check()

    def _junction(self, is_or: bool, formulas: Sequence[Claim]) -> Claim:
        return self._terms.any_of(formulas) if is_or else self._terms.all_of(formulas)

    def primitive(self, op: Op, operands: Sequence[Meaning]) -> Meaning:
        terms, a, b = self._terms, operands[0], operands[-1]
        match op:
            case Op.NOT:
                return terms.denial(a)
            case Op.XOR:
                return terms.choice(a, terms.denial(b), b)
            case Op.LT | Op.LE | Op.EQ if isinstance(a, _Extremum) != isinstance(b, _Extremum):
                extremum, bound = (a, b) if isinstance(a, _Extremum) else (b, a)
                reaches, passes = extremum.reaches(bound), extremum.reaches(terms.added([bound, only(1)]))
                if op is Op.EQ:
                    return terms.both(reaches, terms.denial(passes))
                if extremum is a:
                    return terms.denial(reaches if op is Op.LT else passes)
                return passes if op is Op.LT else reaches
            case Op.LT | Op.LE | Op.EQ | Op.BIT:
                return terms.claim(op, _cases(a), _cases(b))
        return terms.term(op, [_cases(operand) for operand in operands])

    def _ask(self, query: Query, positions: Sequence[Meaning], letter: str) -> Meaning:
        terms, positions = self._terms, [_cases(position) for position in positions]

        def has(position: Cases, rank: int) -> Claim:
            # An offset that is bounded, as in `w[x + x % 2]`, is a constant in each of a few cases.
            is_near = all(place.free and place.unbounded_part.anchor for _, place in position)
            return terms.holds(partial(terms.reads, frozenset({rank})), terms.spread(position) if is_near else position)

        ranks = range(len(self._alphabet))
        match query:
            case Query.LENGTH:
                return only(LENGTH)
            case Query.HAS:
                return has(positions[0], self._alphabet.index(letter)) if letter in self._alphabet else NEVER
            case Query.SAME:
                return terms.any_of([terms.both(has(positions[0], rank), has(positions[1], rank)) for rank in ranks])
            case Query.RANK:
                return only(
                    sum((terms.one_if(has(positions[0], rank)) * (rank + 1) for rank in ranks), Combination(-1))
                )
            case _:
                assert_never(query)

    def _call(self, call: k.Call, scope: Scope) -> Meaning:
        """Calls that differ only in their one variable are translated once, or a chain of counts would blow up."""
        definition, values = call.definition, [self.value(argument, scope) for argument in call.arguments]
        variable, key = None, (definition, *values)
        are_cases = all(var.shape is k.INT for var in definition.parameters) and _Extremum not in map(type, values)
        if are_cases and isinstance(call.shape, k.Scalar):
            variables = {x for value in values for when, combination in value for x in when.free | combination.free}
            if len(variables) == 1 and not (x := variables.pop()).is_far:
                variable, key = x, (definition, *[self._renamed(value, x, _ANY) for value in values])
        self._spend()
        earlier, result = self._calls.get(key, (None, None))
        if result is None or (isinstance(result, _Extremum) and earlier is not variable):
            # The arguments keep their expressions, from which automata may have to translate them again.
            given = [Delayed(argument, scope, value) for argument, value in zip(call.arguments, values, strict=True)]
            earlier, result = self._calls[key] = variable, self._body(definition, given)
        return self._renamed(result, earlier, variable) if earlier and variable and earlier is not variable else result

    def _renamed(self, value: Meaning, old: PositionVariable, new: PositionVariable) -> Meaning:
        terms, place = self._terms, alone(new)
        if type(value) is not tuple:
            return terms.moved(value, old, place)
        return tuple((terms.moved(when, old, place), terms.moved_sum(term, old, place)) for when, term in value)

    def _aggregate(self, node: k.Aggregate, scope: Scope) -> Meaning:
        values = CountedRange(self._terms, self._term(node.start, scope), self._term(node.end, scope))

        def body(x: Cases) -> Meaning:
            found = self.value(node.body, {**scope, node.var: x})
            return _cases(found) if node.body.shape is k.INT else found

        listed = values.written_out()
        # A fixed stretch of the string is better counted than listed, since each letter listed is a bit to remember.
        is_fixed = not any(combination.free for _, combination in values.start) and not node.body.free - {node.var}
        if listed is not None and (len(listed) <= 3 or not is_fixed or node.kind in (Kind.LEAST, Kind.GREATEST)):
            return self._listing(node.kind, values, listed, body)
        try:
            return self._counting(node.kind, values, body)
        except OutsideFragment as error:
            if listed is not None:
                return self._listing(node.kind, values, listed, body)
            joins = Op.AND if node.kind is Kind.FORALL else Op.OR if node.kind is Kind.EXISTS else None
            if isinstance(error, Unanchored) and isinstance(node.body, k.Prim) and node.body.op is joins:
                # Each part may be counted over a position of its own, as in `Q_a(x) and Q_b(k + x)`.
                parts = [node.with_parts((node.start, node.end, operand)) for operand in node.body.operands]
                return self.value(k.prim(node.body.op, *parts), scope)
            if (found := self._rearranged(node, scope, values, error)) is None:
                raise
            return found

    def _rearranged(self, node: k.Aggregate, scope: Scope, values: CountedRange, error: OutsideFragment) -> Meaning:
        """The aggregate over another variable, if that helps."""
        copies, margin = values.extent() or (0, 0)
        is_backwards = isinstance(error, Unanchored) and error.is_backwards and node.var not in self._turned_round
        for arrangement in [in_blocks, interleaved] if copies > 1 else [backwards] * (copies and is_backwards):
            other = rearranged(node, arrangement, y := k.Var("y"), copies, margin)
            if other is None or self._vain_attempts >= _MOST_VAIN_ATTEMPTS:
                break
            if arrangement is backwards:
                self._turned_round.add(y)
            try:
                return self.value(other, scope)
            except OutsideFragment:
                self._vain_attempts += 1
        return None

    def _counting(self, kind: Kind, values: CountedRange, body: Callable[[Cases], Meaning]) -> Meaning:
        terms = self._terms
        match kind:
            case Kind.EXISTS:
                return values.exists(body)
            case Kind.FORALL:
                return terms.denial(values.exists(lambda x: terms.denial(body(x))))
            case Kind.COUNT:
                return values.count(body)
            case Kind.SUM:
                return values.sum(body)
            case Kind.MAJORITY:
                return values.is_majority(values.count(body))
            case Kind.FIRST:
                return values.first(body)
            case Kind.LAST:
                return values.last(body)
            case Kind.LEAST | Kind.GREATEST:
                return _Extremum(partial(values.reaches, body, kind is Kind.GREATEST))
            case _:
                assert_never(kind)

    def _listing(
        self, kind: Kind, values: CountedRange, listed: list[tuple[Claim, Cases]], body: Callable[[Cases], Meaning]
    ) -> Meaning:
        terms = self._terms
        terms.budget.check()
        rows = [(inside, x, body(x)) for inside, x in listed]
        match kind:
            case Kind.EXISTS:
                return terms.any_of([terms.both(inside, holds) for inside, _, holds in rows])
            case Kind.FORALL:
                return terms.all_of([terms.any_of([terms.denial(inside), holds]) for inside, _, holds in rows])
            case Kind.COUNT | Kind.MAJORITY:
                votes = terms.added([only(terms.one_if(terms.both(inside, holds))) for inside, _, holds in rows])
                return votes if kind is Kind.COUNT else values.is_majority(votes)
            case Kind.SUM:
                return terms.added([terms.chosen(inside, term, only(0)) for inside, _, term in rows])
            case Kind.FIRST | Kind.LAST:
                found = values.end if kind is Kind.FIRST else terms.added([values.start, only(-1)])
                for inside, x, holds in rows[::-1] if kind is Kind.FIRST else rows:
                    found = terms.chosen(terms.both(inside, holds), x, found)
                return found
            case Kind.LEAST | Kind.GREATEST:
                best, op = rows[0][2] if rows else only(0), Op.LESSER if kind is Kind.LEAST else Op.GREATER
                for inside, _, term in rows[1:]:
                    best = terms.chosen(inside, terms.term(op, (best, term)), best)
                return terms.chosen(values.is_empty(), only(0), best)
            case _:
                assert_never(kind)

    def _choice(self, condition: Claim, then: Meaning, otherwise: Meaning, shape: k.Scalar) -> Meaning:
        if shape is k.BOOL:
            return self._terms.choice(condition, then, otherwise)
        return self._terms.chosen(condition, _cases(then), _cases(otherwise))

    def _among(self, index: Cases, places: range, entry: Callable[[int], Meaning], shape: k.Shape) -> Meaning:
        if len(places) == 1:
            return entry(places[0])
        early, late = places[: len(places) // 2], places[len(places) // 2 :]
        if (is_early := self._terms.less(index, only(late[0]))) in (ALWAYS, NEVER):
            return self._among(index, early if is_early is ALWAYS else late, entry, shape)
        require_few(len(places))
        then, otherwise = [self._among(index, half, entry, shape) for half in (early, late)]
        return self._either(is_early, then, otherwise, shape)


def _is_atomic(expr: k.Expr) -> bool:
    """Whether it is a formula that is more than a connective of others, or a name for one."""
    if isinstance(expr, k.Prim):
        return expr.op in (Op.LT, Op.LE, Op.EQ, Op.BIT)
    return expr.shape is k.BOOL and isinstance(expr, k.Aggregate | k.Input | k.Call | k.Index)


def _cases(term: Cases | _Extremum) -> Cases:
    if isinstance(term, _Extremum):
        raise OutsideFragment("it computes with a `max_of` or `min_of`, which can only be compared with a bound")
    return term
