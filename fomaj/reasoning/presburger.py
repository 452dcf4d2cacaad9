"""Sentences that read no letter, and only add and compare, decided by z3 as Presburger arithmetic.

No invariant comes with z3's answer, so that there is no witness is believed only when two of its procedures say so.
"""

from collections.abc import Mapping
from functools import partial
from itertools import cycle
from typing import Any, TypeAlias

from fomaj.logic import kernel as k
from fomaj.logic.kernel import Kind, Op
from fomaj.logic.limits import room_to_recurse
from fomaj.logic.primitives import MEANING
from fomaj.reasoning.budget import Budget, OutOfBudget
from fomaj.reasoning.findings import Finding, NoneUpTo, NoWitness, OutsideFragment, Witness
from fomaj.reasoning.language import Language

MAX_WITNESS = 1_000_000  # letters
_MOST_NODES = 20_000  # with every definition written out

# A constant, or the text of a term or formula in SMT-LIB.
_Piece: TypeAlias = int | str

_PROCEDURES = (("simplify", "qsat"), ("simplify", "qe", "smt"))
_TEMPLATES = {
    Op.ADD: "(+ {0} {1})",
    Op.SUB: "(- {0} {1})",
    Op.LT: "(< {0} {1})",
    Op.LE: "(<= {0} {1})",
    Op.EQ: "(= {0} {1})",
    Op.NOT: "(not {0})",
    Op.XOR: "(xor {0} {1})",
    Op.LESSER: "(let ((a {0}) (b {1})) (ite (< a b) a b))",
    Op.GREATER: "(let ((a {0}) (b {1})) (ite (< a b) b a))",
}


def search(language: Language, budget: Budget) -> Finding:
    try:
        with room_to_recurse():
            sentence = _text(_ArithmeticWriter().piece(language.sentence, {}))
    except OutsideFragment as error:
        return error.outside
    from fomaj.reasoning.z3_queries import new_context

    too_short, some_length = -1, partial(_some_length, sentence, new_context(), budget)
    try:
        if (enough := some_length(None)) is None:
            return NoWitness()
        # The length that z3 gives is often the least, so every other question is whether it is.
        for is_halving in cycle((False, True)):
            if too_short + 1 >= enough:
                break
            middle = (too_short + enough) // 2 if is_halving else enough - 1
            found = some_length(middle)
            too_short, enough = (middle, enough) if found is None else (too_short, found)
    except OutOfBudget as error:
        return NoneUpTo(too_short, str(error))
    if enough > MAX_WITNESS:
        return NoneUpTo(too_short, f"it finds a counterexample of {enough:,} letters, which is too long to confirm")
    return Witness((0,) * enough)


def _some_length(sentence: str, context: Any, budget: Budget, up_to: int | None) -> int | None:
    import z3

    from fomaj.reasoning.z3_queries import answer_of

    bound = "true" if up_to is None else f"(<= n {up_to})"
    for steps in _PROCEDURES:
        solver = z3.Then(*steps, ctx=context).solver()
        solver.from_string(f"(declare-const n Int) (assert (and (<= 0 n) {bound} {sentence}))")
        if (answer := answer_of(solver, budget)) == z3.sat:
            length = int(solver.model().eval(z3.Int("n", context), model_completion=True).as_long())
            if length >= 0 and (up_to is None or length <= up_to):
                return length
        if answer != z3.unsat:
            raise OutOfBudget("z3 gave up")
    return None


def _text(piece: _Piece) -> str:
    if isinstance(piece, str):
        return piece
    if isinstance(piece, bool):
        return "true" if piece else "false"
    return str(piece) if piece >= 0 else f"(- {-piece})"


class _ArithmeticWriter:
    def __init__(self) -> None:
        self._nodes = 0

    def piece(self, node: k.Expr, scope: Mapping[k.Var, _Piece]) -> _Piece:
        self._nodes += 1
        if self._nodes > _MOST_NODES:
            raise OutsideFragment("it is too large with its definitions written out", node.span)
        name = f"v{self._nodes}"
        match node:
            case k.Var() if node in scope:
                return scope[node]
            case k.Const(value):
                return value
            case k.Input(k.Query.LENGTH):
                return "n"
            case k.Check(checked):
                return self.piece(checked, scope)
            case k.Prim(_, operands):
                return _primitive(node, [self.piece(operand, scope) for operand in operands])
            case k.If():
                return f"(ite {' '.join([_text(self.piece(part, scope)) for part in node.parts])})"
            case k.Let(var, defined, body):
                return self._with(name, {var: self.piece(defined, scope)}, body, scope)
            case k.Call(definition, arguments):
                given = [self.piece(argument, scope) for argument in arguments]
                return self._with(name, dict(zip(definition.parameters, given, strict=True)), definition.body, {})
            case k.Aggregate(Kind.EXISTS | Kind.FORALL as kind, var, start, end, body):
                within = f"(<= {_text(self.piece(start, scope))} {name}) (< {name} {_text(self.piece(end, scope))})"
                holds = _text(self.piece(body, {**scope, var: name}))
                claim = f"(and {within} {holds})" if kind is Kind.EXISTS else f"(=> (and {within}) {holds})"
                return f"({kind} (({name} Int)) {claim})"
        raise OutsideFragment("it does more than add and compare", node.span)

    def _with(self, prefix: str, values: Mapping[k.Var, _Piece], body: k.Expr, scope: Mapping[k.Var, _Piece]) -> _Piece:
        """Each value that is no constant gets a name, so that its text is not repeated."""
        names = {var: f"{prefix}_{at}" for at, (var, value) in enumerate(values.items()) if isinstance(value, str)}
        inner = self.piece(body, {**scope, **values, **names})
        bindings = " ".join(f"({name} {values[var]})" for var, name in names.items())
        return f"(let ({bindings}) {inner})" if names and isinstance(inner, str) else inner


def _primitive(node: k.Prim, operands: list[_Piece]) -> _Piece:
    texts = list(map(_text, operands))
    if node.op is not Op.POWMOD and not any(isinstance(operand, str) for operand in operands):
        return MEANING[node.op](*operands)
    match node.op, operands:
        case Op.AND | Op.OR, _:
            return f"({node.op} {' '.join(texts)})"
        case Op.MUL, [int(), _] | [_, int()]:
            return f"(* {texts[0]} {texts[1]})"
        case Op.DIV | Op.MOD, [dividend, 0]:
            return 0 if node.op is Op.DIV else dividend
        case Op.DIV | Op.MOD, [_, int(divisor)]:
            # SMT-LIB agrees with the kernel for a positive divisor.
            word = "div" if node.op is Op.DIV else "mod"
            if divisor > 0:
                return f"({word} {texts[0]} {divisor})"
            turned = f"({word} (- {texts[0]}) {-divisor})"
            return turned if node.op is Op.DIV else f"(- {turned})"
    if node.op not in _TEMPLATES:
        raise OutsideFragment("it does more than add and compare", node.span)
    return _TEMPLATES[node.op].format(*texts)
