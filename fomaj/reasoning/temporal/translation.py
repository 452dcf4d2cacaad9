"""From the kernel to temporal logic, by evaluating a sentence with its variables unknown."""

from collections.abc import Callable, Sequence
from typing import assert_never

from fomaj.logic import kernel as k
from fomaj.logic.kernel import Kind, Op, Query
from fomaj.logic.limits import room_to_recurse
from fomaj.logic.primitives import MEANING
from fomaj.logic.source import NOWHERE
from fomaj.logic.symbolic import Meaning, Scope, SymbolicEvaluator, Tabular
from fomaj.reasoning.temporal.binding import FARTHEST, TemporalBinders, variables_of
from fomaj.reasoning.temporal.formulas import Modality, Stretch, Temporal, Temporals, leaves_of
from fomaj.reasoning.temporal.terms import Cases, Occurrences, Position, RoundedDown, WeightedSum

_MOST_STEPS = 300_000
_MOST_LETTERS = 256
_NO_TABLES = "uses a table or a record"


@room_to_recurse()
def as_temporal(sentence: k.Definition, alphabet: Sequence[str]) -> tuple[Temporal, Temporals]:
    """A formula that holds at the last position of just the accepted strings, and its maker.

    It says nothing of the empty string, and passes over declared ranges.
    """
    translator = _TemporalTranslator(alphabet)
    return translator.seen_from_last(translator.value(sentence.body, {})), translator


class _TemporalTranslator(TemporalBinders, SymbolicEvaluator):
    """A formula becomes a `Temporal`, and a term becomes `Cases`."""

    def __init__(self, alphabet: Sequence[str]) -> None:
        super().__init__()
        self.alphabet, self.steps = alphabet, 0
        self.here = Position()  # at which each definition of one position is translated, once
        self.calls: dict[tuple[k.Definition, tuple[Meaning, ...]], Meaning] = {}

    def value(self, expr: k.Expr, scope: Scope) -> Meaning:
        outer, self.steps = self.span, self.steps + 1
        if expr.span is not NOWHERE:
            self.span = expr.span
        if self.steps + len(self) > _MOST_STEPS:
            raise self.refusal("is too large to be written out")
        if isinstance(expr, k.Length | k.Record | k.Field):
            raise self.refusal(_NO_TABLES)
        found = super().value(expr, scope)
        self.span = outer
        return found

    def seen_from_last(self, formula: Temporal) -> Temporal:
        """At the last position the whole string is a prefix, and nothing lies ahead."""

        def seen(leaf: Temporal) -> Temporal:
            assert not variables_of(leaf)
            self.span = leaf.span
            if leaf.modality is Modality.AT_LAST:
                return self.seen_from_last(leaf.operands[0])
            if leaf.modality is Modality.AT_LEAST:
                terms = tuple((w, Stretch.PREFIX if own is Stretch.WHOLE else own) for w, own in leaf.detail[0])
                return self.make(leaf.modality, *leaf.operands, detail=(terms, leaf.detail[1]))
            is_ahead = leaf.modality is Modality.UNTIL or (leaf.modality is Modality.SHIFT and leaf.detail > 0)
            return self.false if is_ahead else leaf

        return self.replaced(formula, seen)

    def _either(self, holds: Temporal, then: Meaning, otherwise: Meaning, shape: k.Shape = k.INT) -> Meaning:
        if shape is k.BOOL:
            return self.choice(holds, then, otherwise)
        return self.chosen([(holds, then), (self.no(holds), otherwise)])

    def _connective(self, is_or: bool, operands: Sequence[k.Expr], scope: Scope) -> Temporal:
        """An operand matters only where the earlier ones leave the matter open, so it may take that as given."""
        found: list[Temporal] = []
        given: dict[Temporal, Temporal] = {}
        for operand in operands:
            formula = self.replaced(self.value(operand, scope), lambda leaf: given.get(leaf, leaf))
            found.append(formula)
            if (formula := self.no(formula) if is_or else formula) is self.false:
                break
            is_negated = formula.modality is Modality.NOT
            given[formula.operands[0] if is_negated else formula] = self.constant(not is_negated)
        return self._junction(is_or, found)

    def _junction(self, is_or: bool, formulas: Sequence[Temporal]) -> Temporal:
        return self.any(formulas) if is_or else self.all(formulas)

    def _tabular(self, node: Tabular, scope: Scope) -> Cases:
        """Only an entry of a constant list of integers."""
        if not (isinstance(node, k.Index) and isinstance(node.table, k.Data) and node.shape is k.INT):
            raise self.refusal(_NO_TABLES)
        index, entries = self.value(node.index, scope), map(int, node.table.constants.entries)
        hits = [(self._equal(index, self.number(at)), self.number(entry)) for at, entry in enumerate(entries) if entry]
        return self.chosen([*hits, (self.no(self.any(holds for holds, _ in hits)), self.number(0))])

    # Atoms

    def _atom(self, term: Cases, atom: Callable[[WeightedSum], Temporal]) -> Temporal:
        return self.any(self.both(given, self._closed(atom(value))) for value, given in term.items())

    def _closed(self, formula: Temporal) -> Temporal:
        """With the variables of `min` and `max` bound, the innermost first."""
        for leaf in leaves_of(formula):
            for position in variables_of(leaf):
                if (own := position.singled_out_by) is not None:
                    position.singled_out_by = None  # it is being bound, so its own formula may mention it
                    bound = self.exists(position, self.both(own, formula))
                    position.singled_out_by = own
                    return self._closed(bound)
        return formula

    def _at_most(self, a: Cases, b: Cases, margin: int = 0) -> Temporal:
        return self._atom(self.plus(b, a, -1), lambda gap: self.not_negative(gap + -margin))

    def _equal(self, a: Cases, b: Cases) -> Temporal:
        return self._atom(self.plus(a, b, -1), lambda gap: self.both(*map(self.not_negative, (gap, gap * -1))))

    def _has(self, position: Cases, letter: str) -> Temporal:
        return self._atom(position, lambda place: self.holding_at(place, self.make(Modality.LETTER, detail=letter)))

    def _ask(self, query: Query, positions: Sequence[Cases], letter: str) -> Meaning:
        if query in (Query.SAME, Query.RANK) and not 0 < len(self.alphabet) <= _MOST_LETTERS:
            raise self.refusal(f"compares letters, which takes an alphabet of at most {_MOST_LETTERS}")
        match query:
            case Query.LENGTH:
                return {WeightedSum.of(self.n): self.true}
            case Query.HAS:
                return self._has(positions[0], letter)
            case Query.SAME:
                return self.any(self.all(self._has(position, own) for position in positions) for own in self.alphabet)
            case Query.RANK:
                ranks = [(self._has(positions[0], own), self.number(rank)) for rank, own in enumerate(self.alphabet)]
                return self.chosen([*ranks, (self.no(self.any(holds for holds, _ in ranks)), self.number(-1))])
        assert_never(query)

    def primitive(self, op: Op, operands: Sequence[Meaning]) -> Meaning:
        a, b = operands[0], operands[-1]
        match op:
            case Op.NOT:
                return self.no(a)
            case Op.XOR:
                return self.choice(a, self.no(b), b)
            case Op.LT | Op.LE:
                return self._at_most(a, b, op is Op.LT)
            case Op.EQ:
                return self._equal(a, b)
            case Op.ADD | Op.SUB:
                return self.plus(a, b, 1 if op is Op.ADD else -1)
            case Op.LESSER | Op.GREATER:
                return self._either(self._at_most(b, a) if op is Op.GREATER else self._at_most(a, b), a, b)
            case Op.BIT:
                return self._equal(self.combined(a, b, lambda x, y: self._arithmetic(op, x, y)), self.number(1))
            case Op.BITLEN:
                return self.chosen((given, self._arithmetic(op, value)) for value, given in a.items())
            case Op.POWMOD:
                raise self.refusal("uses `powmod`")
        return self.combined(a, b, lambda x, y: self._arithmetic(op, x, y))

    def _arithmetic(self, op: Op, *values: WeightedSum) -> Cases:
        x, y = values[0], values[-1]
        if not (x.weights or y.weights):
            return self.number(int(MEANING[op](*(value.constant for value in values))))
        if op is Op.MUL and not (x.weights and y.weights):
            return {x * y.constant if x.weights else y * x.constant: self.true}
        if op is Op.MOD and not y.weights and y.constant:
            return self.remainder(x, y.constant)
        if op is Op.DIV and not y.weights and y.constant > 0:
            return {WeightedSum.of(RoundedDown(x, y.constant)): self.true}
        raise self.refusal("uses BIT" if op is Op.BIT else "is not linear in the counts and positions")

    # Definitions

    def _call(self, call: k.Call, scope: Scope) -> Meaning:
        definition, arguments = call.definition, [self.value(argument, scope) for argument in call.arguments]
        is_of_one_term = len(arguments) == 1 and not isinstance(arguments[0], Temporal)
        if is_of_one_term and definition.body.shape is k.BOOL:
            return self._atom(arguments[0], lambda place: self._call_at(definition, place))
        return self._written_out(definition, arguments)

    def _written_out(self, definition: k.Definition, arguments: Sequence[Meaning]) -> Meaning:
        key = (definition, tuple(own if isinstance(own, Temporal) else (*own.items(),) for own in arguments))
        if key not in self.calls:
            self.calls[key] = self._body(definition, arguments)
        return self.calls[key]

    def _call_at(self, definition: k.Definition, place: WeightedSum) -> Temporal:
        """A formula of one position is translated once, and shifted. Off the string it is translated anew."""

        def at(own: WeightedSum) -> Temporal:
            found: Temporal = self._written_out(definition, [{own: self.true}])
            return found

        is_variable, is_last = isinstance(place.only, Position), place == WeightedSum.of(self.n, -1)
        if not (is_variable or is_last) or abs(place.constant) > FARTHEST:
            return at(place)
        holds = self.holding_at(place, self.unanchored(at(WeightedSum.of(self.here))))
        is_outside = self.no(self.holding_at(place, self.true))
        outside = [WeightedSum(constant=own) for own in range(place.constant, 0)]
        outside += [WeightedSum.of(self.n, own) for own in range(place.constant)]
        for own in outside:
            is_there = (
                self.true if len(outside) == 1 else self.both(*map(self.not_negative, (place - own, own - place)))
            )
            holds = self.either(holds, self.both(is_outside, is_there, at(own)))
        return holds

    # Quantifiers and aggregates

    def _aggregate(self, node: k.Aggregate, scope: Scope) -> Meaning:
        kind, start, end = node.kind, self.value(node.start, scope), self.value(node.end, scope)

        def body(y: Cases) -> Meaning:
            return self.value(node.body, {**scope, node.var: y})

        match kind:
            case Kind.EXISTS:
                return self._exists_in(start, end, body)
            case Kind.FORALL:
                return self.no(self._exists_in(start, end, lambda y: self.no(body(y))))
            case Kind.COUNT:
                return self._sum_in(start, end, lambda y: self.one_if(body(y)))
            case Kind.SUM:
                return self._sum_in(start, end, body)
            case Kind.MAJORITY:
                votes = self._sum_in(start, end, lambda y: self.one_if(body(y)))
                return self._at_most(self._sum_in(start, end, lambda _: self.number(1)), self.plus(votes, votes), 1)
            case Kind.FIRST | Kind.LAST:
                return self._extreme(kind is Kind.FIRST, start, end, body)
            case Kind.LEAST | Kind.GREATEST:
                raise self.refusal("takes the extreme of a term")
        assert_never(kind)

    def _values(self, start: Cases, end: Cases) -> list[tuple[Position | None, Cases, Temporal]]:
        """The range, as a variable for the positions and single values off the string, each with its condition."""
        (size, _), *others = self.plus(end, start, -1).items()
        if not (others or size.weights) and size.constant <= FARTHEST:
            return [(None, self.plus(start, self.number(offset)), self.true) for offset in range(size.constant)]
        lowest, highest = min(map(self._least, start)), max(map(self._past_the_end, end))
        if max(-lowest, highest) > FARTHEST:
            raise self.refusal(f"has a range that leaves the string by more than {FARTHEST}")
        outside = [
            *(WeightedSum(constant=own) for own in range(lowest, 0)),
            *(WeightedSum.of(self.n, own) for own in range(highest)),
        ]
        y = Position()
        terms = [(y, {WeightedSum.of(y): self.true}), *((None, {own: self.true}) for own in outside)]
        return [(own, term, self.both(self._at_most(start, term), self._at_most(term, end, 1))) for own, term in terms]

    def _least(self, start: WeightedSum) -> int:
        if any(weight < 0 for _, weight in start.weights):
            raise self.refusal("has a range that may leave the string")
        quotients = [(own, weight) for own, weight in start.weights if isinstance(own, RoundedDown)]
        return start.constant + sum(weight * (self._least(own.dividend) // own.divisor) for own, weight in quotients)

    def _past_the_end(self, end: WeightedSum) -> int:
        """The most by which it exceeds n."""
        match [own for own, weight in end.weights if weight > 0], max((weight for _, weight in end.weights), default=1):
            case [], _:
                return end.constant
            case [RoundedDown(dividend)], 1 if len(end.weights) == 1:
                return end.constant + max(self._past_the_end(dividend), 0)
            case [Position() | Occurrences() as own], 1 if not any(isinstance(x, RoundedDown) for x, _ in end.weights):
                return end.constant - isinstance(own, Position)
        raise self.refusal("has a range that may leave the string")

    def _exists_in(self, start: Cases, end: Cases, body: Callable[[Cases], Temporal]) -> Temporal:
        found = []
        for y, term, is_within in self._values(start, end):
            if is_within is not self.false:
                holds = self.both(is_within, body(term))
                found.append(holds if y is None else self.exists(y, holds))
        return self.any(found)

    def _sum_in(self, start: Cases, end: Cases, body: Callable[[Cases], Cases]) -> Cases:
        total = self.number(0)
        for y, term, is_within in self._values(start, end):
            if is_within is self.false:
                continue
            summand = self._either(is_within, body(term), self.number(0))
            if y is None:
                total = self.plus(total, summand)
                continue
            for value, holds in summand.items():
                if value.weights:
                    raise self.refusal("adds up counts or positions")
                if value.constant:
                    total = self.plus(total, self.count(y, holds), value.constant)
        return total

    def _extreme(self, is_first: bool, start: Cases, end: Cases, body: Callable[[Cases], Temporal]) -> Cases:
        options = []
        for y, term, is_within in self._values(start, end):
            if (holds := is_within if is_within is self.false else self.both(is_within, body(term))) is self.false:
                continue
            passed = (start, term) if is_first else (self.plus(term, self.number(1)), end)
            holds = self.both(holds, self.no(self._exists_in(*passed, body)))
            if y is None:
                options.append((holds, term))
            else:
                extreme = Position()
                extreme.singled_out_by = self.renamed(holds, y, extreme)
                options.append((self.exists(y, holds), {WeightedSum.of(extreme): self.true}))
        none = end if is_first else self.plus(start, self.number(-1))
        return self.chosen([*options, (self.no(self.any(holds for holds, _ in options)), none)])
