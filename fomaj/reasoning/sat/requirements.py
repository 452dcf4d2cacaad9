"""Tells the solver that a sentence holds, one conjunct at a time.

A bound that has been required of a number holds in every model, so later conjuncts need not provide for other values.
After `forall x. 0 <= depth(x) <= 3`, comparing two depths takes a few clauses and not n of them.
"""

from fomaj.logic import kernel as k
from fomaj.logic.kernel import Kind, Op
from fomaj.logic.limits import room_to_recurse
from fomaj.logic.symbolic import Delayed, Scope
from fomaj.reasoning.language import Language
from fomaj.reasoning.sat.encoding import Encoder
from fomaj.reasoning.sat.gates import Gates
from fomaj.reasoning.sat.numerals import Numeral, UnaryNumber, high, low
from fomaj.reasoning.sat.solver import FALSE, Bit, ClauseSolver
from fomaj.reasoning.sat.strings import UnknownString

_MOST_INSTANCES = 10_000


@room_to_recurse()
def member(language: Language, length: int, solver: ClauseSolver) -> UnknownString:
    """A string of this length. The solver's models are then the ways for it to be in the language."""
    encoder = Encoder(Gates(solver), language.alphabet, length)
    scope = {var: encoder.string.is_accepted(automaton) for var, automaton in language.automata.items()}
    _Conjuncts(encoder).require(language.sentence, [scope], 1)
    return encoder.string


class _Conjuncts:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._entered: set[k.Definition] = set()
        self._is_contradictory = False

    def require(self, formula: k.Expr, scopes: list[Scope], sign: int) -> None:
        """The formula must hold in every scope, or with the sign -1 fail in every one."""
        value = self._encoder.value
        match formula:
            case _ if self._is_contradictory:
                pass
            case k.Prim(Op.NOT, (operand,)):
                self.require(operand, scopes, -sign)
            case k.Prim(op, operands) if op is (Op.AND if sign > 0 else Op.OR):
                for operand in operands:
                    self.require(operand, scopes, sign)
            case k.Let(var, defined, body):
                self.require(body, [{**scope, var: Delayed(defined, scope)} for scope in scopes], sign)
            case k.Call(definition, arguments) if definition not in self._entered:
                self._entered.add(definition)  # only once, since calls may multiply and `value` remembers them
                given = [[value(argument, scope) for argument in arguments] for scope in scopes]
                self.require(definition.body, [dict(zip(definition.parameters, g, strict=True)) for g in given], sign)
            case k.Aggregate(kind, var, _, _, body) if kind is (Kind.FORALL if sign > 0 else Kind.EXISTS) and (
                values := self._fixed_range(formula, scopes)
            ):
                self.require(body, [{**scopes[0], var: x} for x in values], sign)
            case k.Prim(Op.LT | Op.LE | Op.EQ as op, operands):
                for scope in scopes:
                    a, b = [value(operand, scope) for operand in operands]
                    self._add(sign * self._encoder.primitive(op, (a, b)))
                    if op is not Op.EQ:
                        self._order(*((a, b) if sign > 0 else (b, a)), gap=int((op is Op.LT) == (sign > 0)))
                    elif sign > 0:
                        self._order(a, b, gap=0)
                        self._order(b, a, gap=0)
            case _:
                for scope in scopes:
                    self._add(sign * value(formula, scope))

    def _fixed_range(self, quantifier: k.Aggregate, scopes: list[Scope]) -> range | None:
        if len(scopes) != 1:
            return None
        start, end = (self._encoder.value(limit, scopes[0]) for limit in (quantifier.start, quantifier.end))
        is_fixed = isinstance(start, int) and isinstance(end, int) and end - start <= _MOST_INSTANCES
        return range(start, end) if is_fixed else None

    def _add(self, bit: Bit) -> None:
        self._encoder.gates.solver.add([bit])
        self._is_contradictory |= bit == FALSE

    def _order(self, a: Numeral, b: Numeral, gap: int) -> None:
        """Drops the values that `a + gap <= b` rules out. That must be among the clauses already."""
        for number, least, greatest in ((a, low(a), high(b) - gap), (b, low(a) + gap, high(b))):
            if least > low(number) or greatest < high(number):
                settled = self._encoder.numbers.settled(number)
                if isinstance(settled, UnaryNumber):
                    settled.values = settled.between(least, greatest) or settled.values
