"""Evaluates the kernel on a string of known length and unknown letters.

A truth value is a bit of the solver, an integer is a numeral, a record is a tuple, and a table lists its entries.
Whatever does not depend on the letters is simply computed.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, assert_never

from fomaj.logic import kernel as k
from fomaj.logic.kernel import Kind, Op, Query
from fomaj.logic.operators import PREDICATES
from fomaj.logic.primitives import MEANING
from fomaj.logic.symbolic import Meaning, Scope, SymbolicEvaluator, Tabular
from fomaj.reasoning.sat.arithmetic import NumeralArithmetic
from fomaj.reasoning.sat.gates import Gates
from fomaj.reasoning.sat.numerals import Numeral, UnaryNumber, high, low, unary
from fomaj.reasoning.sat.solver import FALSE, TRUE, Bit
from fomaj.reasoning.sat.strings import UnknownString

_BYTES_PER_ENTRY = 100


@dataclass(frozen=True, eq=False)
class EncodedTable:
    """As many as the table may have. Those past its length are blank."""

    length: Numeral
    items: Sequence[Meaning]


class Encoder(SymbolicEvaluator):
    true, false = TRUE, FALSE

    def __init__(self, gates: Gates, alphabet: Sequence[str], length: int) -> None:
        self.gates, self.numbers = gates, NumeralArithmetic(gates)
        self.string = UnknownString(self.numbers, alphabet, length)
        self._known: dict[Hashable, Meaning] = {}

    def number(self, value: int) -> int:
        return value

    def _spend(self) -> None:
        self.gates.solver.spend()

    def primitive(self, op: Op, operands: Sequence[Meaning]) -> Meaning:
        a, b = operands[0], operands[-1]
        if op is Op.NOT:
            return -a
        if op is Op.XOR:
            return self.gates.differ(a, b)
        if type(a) is int and type(b) is int and (op is not Op.POWMOD or type(operands[1]) is int):
            result = MEANING[op](*operands)
            return result if op not in PREDICATES else TRUE if result else FALSE
        match op:
            case Op.LT:
                return -self.numbers.at_most(b, a)
            case Op.LE:
                return self.numbers.at_most(a, b)
            case Op.EQ:
                return self.numbers.equal(a, b)
            case Op.BIT:
                return self.numbers.bit(a, b)
        return self.numbers.term(op, operands)

    def _call(self, call: k.Call, scope: Scope) -> Meaning:
        return self._applied(call.definition, tuple([self.value(argument, scope) for argument in call.arguments]))

    def _applied(self, definition: k.Definition, given: tuple[Meaning, ...]) -> Meaning:
        if (found := self._known.get((definition, given))) is not None:
            return found
        unknown = [(at, argument) for at, argument in enumerate(given) if type(argument) is not int]
        match unknown:
            case [(at, UnaryNumber(values=values) as position)] if (
                definition.reads_letters
                and isinstance(definition.body.shape, k.Scalar)
                and len(values) <= self.string.length + 2
            ):
                # As in `depth(partner(x))`. Its values at all positions are likely to be there already.
                cases = self.numbers.cases(position, values[0], values[-1])
                options = [self._applied(definition, (*given[:at], x, *given[at + 1 :])) for x, _ in cases]
                found = self._selected([when for _, when in cases], options, definition.body.shape)
            case _:
                found = self._body(definition, given)
        self._remember((definition, given), found)
        return found

    def _remember(self, key: Hashable, value: Meaning) -> None:
        self.gates.solver.hold(2 * _BYTES_PER_ENTRY)
        self._known[key] = value

    def _junction(self, is_or: bool, formulas: Sequence[Bit]) -> Bit:
        if len(formulas) == 2:
            return self.gates.either(*formulas) if is_or else self.gates.both(*formulas)
        return self.gates.any_of(formulas) if is_or else self.gates.all_of(formulas)

    def _either(self, condition: Bit, then: Meaning, otherwise: Meaning, shape: k.Shape) -> Meaning:
        return self._selected((condition, -condition), (then, otherwise), shape)

    def _ask(self, query: Query, positions: Sequence[Numeral], letter: str) -> Meaning:
        match query:
            case Query.LENGTH:
                return self.string.length
            case Query.HAS:
                return self.string.has(positions[0], letter)
            case Query.SAME:
                return self.string.same(*positions)
            case Query.RANK:
                return self.string.rank(positions[0])

    def _tabular(self, node: Tabular, scope: Scope) -> Meaning:
        match node:
            case k.Index(table, index):
                return self._entry(self.value(table, scope).items, self.value(index, scope), node.shape)
            case k.Table():
                return self._loop(node, scope)
            case k.Row(entries):
                return EncodedTable(len(entries), [self.value(entry, scope) for entry in entries])
            case k.Data(constants):
                if constants.identity not in self._known:
                    self._remember(constants.identity, self._data(constants.entries, constants.shape))
                return self._known[constants.identity]
        assert_never(node)

    def _aggregate(self, node: k.Aggregate, scope: Scope) -> Meaning:
        return self._loop(node, scope)

    def _loop(self, expr: k.Aggregate | k.Table, scope: Scope) -> Meaning:
        """A loop that ignores some variable around it will be met again."""
        key = (expr, frozenset([(var, scope[var]) for var in expr.free])) if len(expr.free) < len(scope) else None
        if (found := self._known.get(key)) is None:
            found = self._table(expr, scope) if isinstance(expr, k.Table) else self._combined(expr, scope)
            if key:
                self._remember(key, found)
        return found

    def _instances(
        self, expr: k.Aggregate | k.Table, start: Numeral, end: Numeral, scope: Scope, is_backwards: bool = False
    ) -> Iterator[tuple[int, Bit, Callable[[], Meaning]]]:
        """Each value that the variable may take, whether it is in the range, and the body there."""
        numbers, values = self.numbers, range(low(start), high(end))
        is_fixed = type(start) is int and type(end) is int
        inner = dict(scope)
        for x in values[::-1] if is_backwards else values:
            self.gates.solver.spend()
            inside = TRUE if is_fixed else self.gates.both(numbers.at_most(start, x), numbers.at_most(x + 1, end))
            if inside != FALSE:
                inner[expr.var] = x
                yield x, inside, lambda: self.value(expr.body, inner)

    def _witnesses(
        self, expr: k.Aggregate, start: Numeral, end: Numeral, scope: Scope, sign: int = 1
    ) -> list[tuple[int, Bit]]:
        """Each value that may satisfy the body, or with the sign -1 fail it, as far as one that surely decides."""
        found = []
        for x, inside, body in self._instances(expr, start, end, scope, expr.kind is Kind.LAST):
            if (bit := self.gates.both(inside, sign * body())) != FALSE:
                found.append((x, bit))
                if bit == TRUE and expr.kind not in (Kind.COUNT, Kind.MAJORITY):
                    break
        return found

    def _combined(self, expr: k.Aggregate, scope: Scope) -> Meaning:
        numbers, kind = self.numbers, expr.kind
        start, end = self.value(expr.start, scope), self.value(expr.end, scope)
        match kind:
            case Kind.EXISTS | Kind.FORALL:
                sign = 1 if kind is Kind.EXISTS else -1
                return sign * self.gates.any_of([bit for _, bit in self._witnesses(expr, start, end, scope, sign)])
            case Kind.COUNT:
                return numbers.count(self._witnesses(expr, start, end, scope))
            case Kind.MAJORITY:
                votes = numbers.count(self._witnesses(expr, start, end, scope))
                size = numbers.extreme(numbers.total([(1, end), (-1, start)]), 0, is_greater=True)
                return -numbers.at_most(votes, numbers.term(Op.DIV, (size, 2)))
            case Kind.FIRST:
                return self._earliest(self._witnesses(expr, start, end, scope), end)
            case Kind.LAST:
                return self._earliest(self._witnesses(expr, start, end, scope), numbers.total([(1, start), (-1, 1)]))
            case Kind.SUM:
                terms = {
                    x: numbers.choice(inside, body(), 0) for x, inside, body in self._instances(expr, start, end, scope)
                }
                return numbers.total([(1, term) for term in terms.values()], list(terms))
            case Kind.LEAST | Kind.GREATEST:
                options = [(inside, body()) for _, inside, body in self._instances(expr, start, end, scope)]
                return self._extreme(options, kind is Kind.GREATEST)

    def _earliest(self, witnesses: list[tuple[int, Bit]], otherwise: Numeral) -> Numeral:
        """The first in the list that holds. The list rises or falls."""
        if not witnesses:
            return otherwise
        values = [x for x, _ in witnesses]
        reached = [TRUE]  # whether all before it fail
        for _, bit in witnesses:
            reached.append(self.gates.both(reached[-1], -bit))
        if isinstance(otherwise, int) and reached[-1] != FALSE:
            values.append(otherwise)  # it lies just beyond the range, so it continues the list
        if values[0] < values[-1]:
            found = unary(values, dict(zip(values, reached, strict=False)).__getitem__)
        else:
            found = unary(values[::-1], dict(zip(values, [-bit for bit in reached[1:]], strict=False)).__getitem__)
        return found if isinstance(otherwise, int) else self.numbers.choice(reached[-1], otherwise, found)

    def _extreme(self, options: list[tuple[Bit, Numeral]], is_greatest: bool) -> Numeral:
        if not options:
            return 0
        numbers = self.numbers
        best: Numeral = min(low(term) for _, term in options) if is_greatest else max(high(term) for _, term in options)
        neutral = best
        for inside, term in options:
            best = numbers.extreme(best, numbers.choice(inside, term, neutral), is_greatest)
        return numbers.choice(self.gates.any_of([inside for inside, _ in options]), best, 0)

    def _table(self, expr: k.Table, scope: Scope) -> EncodedTable:
        length = self.numbers.extreme(self.value(expr.end, scope), 0, is_greater=True)
        self.gates.solver.hold(_BYTES_PER_ENTRY * high(length))
        shape, blank = expr.body.shape, _blank(expr.body.shape)
        items = [
            body() if inside == TRUE else self._selected((inside, -inside), (body(), blank), shape)
            for _, inside, body in self._instances(expr, 0, length, scope)
        ]
        return EncodedTable(length, items)

    def _data(self, entries: Any, shape: k.Shape) -> Meaning:
        if not isinstance(shape, k.TableShape):
            return int(entries)
        self.gates.solver.hold(_BYTES_PER_ENTRY * len(entries))
        return EncodedTable(len(entries), [self._data(entry, shape.entry) for entry in entries])

    def _entry(self, items: Sequence[Meaning], index: Numeral, shape: k.Shape) -> Meaning:
        if isinstance(index, int):
            return items[index] if 0 <= index < len(items) else _blank(shape)
        places, selectors = self.numbers.places(index, len(items))
        return self._selected(selectors, [*[items[at] for at in places], _blank(shape)], shape)

    def _selected(self, selectors: Sequence[Bit], options: Sequence[Meaning], shape: k.Shape) -> Meaning:
        """The option whose selector holds. Exactly one does."""
        match shape:
            case k.TableShape(entry):
                length = self.numbers.selected(selectors, [option.length for option in options])
                places = range(max(len(option.items) for option in options))
                self.gates.solver.hold(_BYTES_PER_ENTRY * len(places))
                columns = [[self._entry(option.items, at, entry) for option in options] for at in places]
                return EncodedTable(length, [self._selected(selectors, column, entry) for column in columns])
            case k.RecordShape(_, _, fields):
                parts = zip(zip(*options, strict=True), fields, strict=True)
                return tuple([self._selected(selectors, column, field) for column, field in parts])
        return (self.gates if shape is k.BOOL else self.numbers).selected(selectors, options)


def _blank(shape: k.Shape) -> Meaning:
    match shape:
        case k.TableShape():
            return EncodedTable(0, ())
        case k.RecordShape(_, _, fields):
            return tuple(map(_blank, fields))
    return FALSE if shape is k.BOOL else 0
