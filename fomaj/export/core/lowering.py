"""From the kernel to schemas that say the same of every string of two letters or more."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar, assert_never

from fomaj.errors import FomajError, LimitError
from fomaj.export.core import aggregates, base_n, binary, data, gadgets, values
from fomaj.export.core import digits as dg
from fomaj.export.core import schemas as sc
from fomaj.export.core import terms as t
from fomaj.export.core.intervals import POSITIONS, Interval
from fomaj.export.core.origins import Claim, Origin
from fomaj.export.core.schemas import FALSE, TRUE, Form, Schema, SchemaNode, SchemaVariable
from fomaj.export.core.terms import Term
from fomaj.export.core.values import Layout, LoweredRecord, LoweredTable, RecordLayout, TableLayout, Truth, Value
from fomaj.logic import kernel as k
from fomaj.logic.kernel import Kind, Op, Query
from fomaj.logic.limits import room_to_recurse
from fomaj.logic.primitives import MEANING
from fomaj.logic.source import Span
from fomaj.logic.symbolic import Scope, SymbolicEvaluator, Tabular

MAX_STEPS = 500_000

_V = TypeVar("_V")

_ON_TERMS: dict[Op, Callable[..., Term | SchemaNode]] = {
    Op.ADD: t.add,
    Op.SUB: t.subtract,
    Op.MUL: t.multiply,
    Op.DIV: lambda a, b: t.divide(a, b)[0],
    Op.MOD: lambda a, b: t.divide(a, b)[1],
    Op.SHIFT: binary.shift,
    Op.POW2: binary.power_of_two,
    Op.BITLEN: binary.bit_length,
    Op.LESSER: t.lesser,
    Op.GREATER: t.greater,
    Op.LT: t.less,
    Op.LE: t.at_most,
    Op.EQ: t.equal,
    Op.BIT: binary.bit,
}


@room_to_recurse()
def lower(sentence: k.Definition, alphabet: tuple[str, ...] | None) -> Schema:
    """The sentence, as a schema without parameters."""
    lowering = _Lowering(alphabet)
    return replace(sc.schema("sentence", lowering.value(sentence.body, {}).node), origins=lowering.origins)


class _Lowering(SymbolicEvaluator):
    true, false = Truth(TRUE), Truth(FALSE)

    def __init__(self, alphabet: tuple[str, ...] | None) -> None:
        self._alphabet = alphabet
        self._written: dict[tuple[object, tuple[Layout, ...]], tuple[Schema, Layout]] = {}
        self._steps = 0
        self._inside = "sentence"  # the name of the definition that is being lowered
        self._abbreviated_parts: set[int] = set()  # they have the span of the whole abbreviation, but not its value
        self.origins: dict[SchemaNode, tuple[Origin, int | None]] = {}

    def _term(self, expr: k.Expr, scope: Scope) -> Term:
        return _as(Term, self.value(expr, scope))

    def value(self, expr: k.Expr, scope: Scope) -> Value:
        self._abbreviated_parts.update([id(part) for part in expr.parts if part.span is expr.span])
        self._steps += 1
        if self._steps + (_written_out(expr) if isinstance(expr, k.Repeat) else 0) > MAX_STEPS:
            raise LimitError(f"with each repetition written out, the sentence has more than {MAX_STEPS:,} parts")
        value: Value = super().value(expr, scope)
        if expr.span.end and (expr.parts or isinstance(expr, k.Call)) and id(expr) not in self._abbreviated_parts:
            claim, name = (
                (Claim.CALL, expr.definition.name) if isinstance(expr, k.Call) else (Claim.EXPRESSION, self._inside)
            )
            self._note(value, claim, name, expr.span, [(var, scope[var]) for var in scope if var in expr.free])
        return value

    def _note(
        self, value: Value, claim: Claim, name: str, span: Span, free: Iterable[tuple[k.Var, object]], head: str = ""
    ) -> None:
        if isinstance(value, Term) and value.constant is not None:
            return
        variables: dict[Hashable, str] = {
            x: var.name for var, term in free if isinstance(term, Term) and (x := dg.variable(term.node))
        }
        digits = value.layout.width if isinstance(value, Term) else 0 if isinstance(value, Truth) else None
        origin = Origin(claim, name.rpartition("::")[2], span, variables, digits, head)
        # Taking a digit out of a bundle passes the bundle by.
        apart = enumerate(value.node.parts) if digits and value.node.form is Form.BUNDLE else [(None, value.node)]
        for place, node in apart:
            if node.form is not Form.PARAMETER and (node not in self.origins or self.origins[node][0].claim < claim):
                self.origins[node] = origin, place

    def number(self, value: int) -> Term:
        return t.constant(value)

    def _junction(self, is_or: bool, formulas: Sequence[Truth]) -> Truth:
        return Truth((sc.any_of if is_or else sc.all_of)([formula.node for formula in formulas]))

    def _either(self, condition: Truth, then: Value, otherwise: Value, shape: k.Shape) -> Value:
        return values.choose(condition.node, then, otherwise)

    def _record(self, fields: Sequence[Value]) -> LoweredRecord:
        return values.record(fields)

    def _aggregate(self, node: k.Aggregate, scope: Scope) -> Value:
        over = aggregates.LoweredRange(self._term(node.start, scope), self._term(node.end, scope))
        return _aggregated(node.kind, over, lambda x: self.value(node.body, {**scope, node.var: x}))

    def _tabular(self, node: Tabular, scope: Scope) -> Value:
        match node:
            case k.Table(var, end, body):
                length = t.greater(self._term(end, scope), t.ZERO)
                return values.table(length, lambda x: self.value(body, {**scope, var: x}))
            case k.Row(entries):
                return values.row([self.value(each, scope) for each in entries])
            case k.Data(constants):
                return self._abbreviated(
                    constants.identity, "constants", [], [], partial(data.constant_table, constants)
                )
            case k.Index(table, index):
                return values.index(_as(LoweredTable, self.value(table, scope)), self._term(index, scope))
        assert_never(node)

    def primitive(self, op: Op, operands: Sequence[Value]) -> Value:
        if op in (Op.NOT, Op.XOR):
            return Truth((sc.negation if op is Op.NOT else sc.differ)(*[formula.node for formula in operands]))
        terms = [_as(Term, each) for each in operands]
        if all(term.constant is not None for term in terms):
            found = MEANING[op](*[term.constant for term in terms])
            return Truth(sc.truth(found)) if isinstance(found, bool) else t.constant(found)
        if op is Op.POWMOD:
            return self._power_modulo(*terms)
        return Truth(result) if isinstance(result := _ON_TERMS[op](*terms), SchemaNode) else result

    def _power_modulo(self, *operands: Term) -> Term:
        result = _as(Term, self._applied(gadgets.library().definition("power_modulo"), operands))
        return t.within(result, Interval.of(0, (operands[2].layout.high - 1) | 0))

    # The string

    def _ask(self, query: Query, terms: Sequence[Term], letter: str) -> Value:
        is_inside, positions = sc.all_of(map(t.is_position, terms)), [t.position(term) for term in terms]
        layouts = [POSITIONS] * len(positions)
        match query:
            case Query.LENGTH:
                return t.N
            case Query.HAS:
                return Truth(sc.both(is_inside, _at_positions(positions, partial(_has, letter))))
            case Query.SAME:
                same = self._abbreviated(query, "same_letter", positions, layouts, self._same_letter)
                return values.choose(is_inside, same, self.false)
            case Query.RANK:
                rank = self._abbreviated(query, "rank_of_letter", positions, layouts, self._rank)
                return values.choose(is_inside, rank, t.constant(-1))
        assert_never(query)

    def _letters(self) -> tuple[str, ...]:
        if self._alphabet is None:
            raise FomajError(
                "the core can compare two positions' letters only by listing them, so this needs an alphabet\n"
                'hint: declare one: alphabet "ab"'
            )
        return self._alphabet

    def _same_letter(self, *positions: Term) -> Truth:
        cases = (sc.all_of(_at_positions([x], partial(_has, letter)) for x in positions) for letter in self._letters())
        return Truth(sc.any_of(cases))

    def _rank(self, position: Term) -> Term:
        tests = [_at_positions([position], partial(_has, letter)) for letter in self._letters()]
        places = range((len(tests) - 1).bit_length())
        bits = [sc.any_of(test for rank, test in enumerate(tests) if rank >> place & 1) for place in places]
        return t.knowing(t.of_bits(bits), Interval.of(0, len(tests) - 1))

    # Definitions

    def _call(self, call: k.Call, scope: Scope) -> Value:
        return self._applied(call.definition, [self.value(each, scope) for each in call.arguments])

    def _applied(self, definition: k.Definition, arguments: Sequence[Value]) -> Value:
        layouts = [self._declared(own, each.layout) for own, each in zip(definition.types, arguments, strict=True)]

        def body(*parameters: Value) -> Value:
            scope: Scope = dict(zip(definition.parameters, parameters, strict=True))
            outside, self._inside = self._inside, definition.name
            value = self.value(definition.body, scope)
            self._inside = outside
            if all(isinstance(layout, Interval) and layout.is_position for layout in layouts):
                listed = ", ".join(var.name for var in scope)
                head = definition.name.rpartition("::")[2] + f"({listed})" * bool(listed)
                self._note(value, Claim.DEFINITION, definition.name, definition.span, scope.items(), head)
            return value

        return self._abbreviated(definition, definition.name, arguments, layouts, body)

    def _abbreviated(
        self, key: object, name: str, arguments: Sequence[Value], layouts: Sequence[Layout], body: Callable[..., Value]
    ) -> Value:
        """`body(*arguments)`, as a call of a schema that is written once for these layouts.

        A parameter that is always a position is a variable, so that the core can keep the definition as it is.
        """
        is_position = [isinstance(layout, Interval) and layout.is_position for layout in layouts]
        if (signature := (key, tuple(layouts))) not in self._written:
            variables = {place: SchemaVariable() for place, is_one in enumerate(is_position) if is_one}
            nodes = [
                dg.of(variables[place]) if place in variables else sc.parameter(values.kind_of(layout))
                for place, layout in enumerate(layouts)
            ]
            result = body(*map(values.read, nodes, layouts))
            parameters = [node for node in nodes if node.form is Form.PARAMETER]
            self._written[signature] = (
                sc.schema(name, result.node, parameters, tuple(variables.values())),
                result.layout,
            )
        schema, layout = self._written[signature]
        if schema.body is TRUE or schema.body is FALSE:
            return Truth(schema.body)
        passed = list(zip(map(values.converted, arguments, layouts), is_position, strict=True))
        others = [value.node for value, is_one in passed if not is_one]
        positions = [value for value, is_one in passed if is_one]
        return values.read(_at_positions(positions, lambda *at: schema(*others, at=at)), layout)

    # Declared ranges

    def _limits(self, declared: k.Type) -> list[Term]:
        """The least and the greatest integer, or length, of a type that has an end."""
        assert declared.end is not None
        limits = declared.start or k.ZERO, k.prim(Op.SUB, declared.end, k.ONE)
        return [_as(Term, self._abbreviated(each, "limit", [], [], partial(self.value, each, {}))) for each in limits]

    def _declared(self, declared: k.Type, given: Layout) -> Layout:
        """The layout of a parameter. The argument decides what the type leaves open."""
        rounded = values.filled(given)
        if declared.end is not None:
            least, greatest = self._limits(declared)
            own = Interval(least.layout.low, greatest.layout.high)
        match given, rounded:
            case Interval(), _:
                return rounded if declared.end is None else own
            case TableLayout(_, entry), TableLayout(length):
                return TableLayout(length if declared.end is None else own, self._declared(declared.parts[0], entry))
            case RecordLayout(fields), _:
                return RecordLayout(tuple(map(self._declared, declared.parts, fields)))
        return None

    def _checked(self, value: Value, declared: k.Type) -> Value:
        """The nearest value of the type. The evaluators call it an error if that is another one."""
        match value:
            case _ if not any(declared.limits()):
                return value
            case Term():
                least, greatest = self._limits(declared)
                inside = t.lesser(t.greater(value, least), greatest)
                return t.knowing(inside, Interval(least.layout.low, greatest.layout.high))
        return self._abbreviated(declared, "clamp", [value], [value.layout], partial(self._clamped_parts, declared))

    def _clamped_parts(self, declared: k.Type, value: Value) -> Value:
        if isinstance(value, LoweredRecord):
            return values.record(list(map(self._checked, value.fields, declared.parts)))
        assert isinstance(value, LoweredTable)
        length = value.length if declared.end is None else t.natural(t.lesser(value.length, self._limits(declared)[1]))
        return values.table(length, lambda index: self._checked(value.entry(index), declared.parts[0]))


def _as(wanted: type[_V], value: Value) -> _V:
    assert isinstance(value, wanted)
    return value


def _written_out(expr: k.Expr) -> int:
    """The parts of an expression, with a copy of a repetition's body for each step."""
    sizes = [_written_out(part) for part in expr.parts]
    return 1 + sum(sizes[:-1]) + sum(sizes[-1:]) * (expr.times if isinstance(expr, k.Repeat) else 1)


def _has(letter: str, x: SchemaVariable) -> SchemaNode:
    return sc.atom(Form.LETTER, x, letter=letter)


def _at_positions(positions: Sequence[Value], use: Callable[..., SchemaNode]) -> SchemaNode:
    """`use`, with a variable for each term of one digit."""
    if not positions:
        return use()
    first, *rest = positions
    if known := dg.variable(first.node):
        return _at_positions(rest, partial(use, known))
    return base_n.at(sc.family_of(1, lambda x: _at_positions(rest, partial(use, *x))), first.node)


def _aggregated(kind: Kind, over: aggregates.LoweredRange, body: Callable[[Term], Value]) -> Value:
    def test(x: Term) -> SchemaNode:
        return body(x).node

    def summand(x: Term) -> Term:
        return _as(Term, body(x))

    match kind:
        case Kind.EXISTS:
            return Truth(aggregates.exists(over, test))
        case Kind.FORALL:
            return Truth(aggregates.forall(over, test))
        case Kind.MAJORITY:
            return Truth(aggregates.majority(over, test))
        case Kind.COUNT:
            return aggregates.count(over, test)
        case Kind.SUM:
            return aggregates.total(over, summand)
        case Kind.FIRST | Kind.LAST:
            return aggregates.witness(over, test, is_least=kind is Kind.FIRST)
        case Kind.LEAST | Kind.GREATEST:
            return aggregates.extreme(over, summand, is_least=kind is Kind.LEAST)
    assert_never(kind)
