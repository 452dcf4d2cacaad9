"""One pass over an expression: substitute, fold, inline, and offer each loop to the rules.

The result has variables of its own, and only the aggregates that are not abbreviations: `forall` and `majority` go.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Protocol, assert_never

from fomaj.engine import plan as p
from fomaj.engine.facts import Facts
from fomaj.engine.planner.folding import Folder
from fomaj.engine.planner.reads import fixed_positions, needs_besides_letter
from fomaj.engine.traits import NAMES, is_light, traits
from fomaj.logic import kernel as k
from fomaj.logic.kernel import ZERO, Kind, Op, prim
from fomaj.logic.substitution import rebound
from fomaj.logic.sugar import naming

Names = dict[k.Var, k.Expr]
Rule = Callable[[k.Aggregate, "Simplifier"], k.Expr | None]

_COPYABLE_SIZE = 9
_COPYABLE_OPS = frozenset({Op.ADD, Op.SUB, Op.MUL})
_FUEL = 60_000  # nodes that rules may hand back for another pass, so that planning ends soon on any formula


class Surroundings(Protocol):
    """What a pass over one definition needs to know about the others, and about their types."""

    def constant(self, definition: k.Definition) -> k.Expr | None: ...

    def inlinable(self, definition: k.Definition, arguments: list[k.Expr], in_loop: bool) -> k.Expr | None: ...

    def type(self, declared: k.Type) -> k.Type: ...


class Simplifier:
    def __init__(self, surroundings: Surroundings, name: str, rules: Sequence[Rule], facts: Facts) -> None:
        self.surroundings, self.name, self.rules = surroundings, name, rules
        self.facts, self.fold = facts, Folder(facts)
        self._loops = 0  # around the node at hand
        self._levels: dict[k.Var, int] = {}
        self._fuel = _FUEL

    def level(self, variables: frozenset[k.Var]) -> int:
        """How many of the enclosing loops it takes to give these variables their values."""
        return max([self._levels.get(var, 0) for var in variables], default=0)

    def level_by_letter(self, body: k.Expr, var: k.Var) -> int:
        """The level of a loop's body, if each letter at one position has a scan of its own."""
        fixed = fixed_positions(body, var) if is_light(body) and not traits(body) & NAMES else set()
        return self.level((needs_besides_letter(body, *fixed) if len(fixed) == 1 else body.free) - {var})

    def is_steady(self, variables: frozenset[k.Var]) -> bool:
        """Whether the innermost enclosing loop leaves these variables alone."""
        return self.level(variables) < self._loops

    def simplify(self, expr: k.Expr, names: Names) -> k.Expr:
        fold = self.fold
        match node := p.as_node(expr):
            case k.Var():
                return names.get(node, node)
            case k.Let(var, value, body):
                return self._bind(var, self.simplify(value, names), body, names, isinstance(expr, p.Strict))
            case k.If(condition, then, otherwise):
                if isinstance(condition := self.simplify(condition, names), k.Const):
                    return self.simplify(then if condition.value else otherwise, names)
                return fold.choice(condition, self.simplify(then, names), self.simplify(otherwise, names))
            case k.Prim(Op.NOT, (k.Prim(Op.NOT, (positive,)),)):
                return self.simplify(positive, names)
            case k.Prim(Op.NOT, (k.Prim(Op.AND | Op.OR as junction, operands),)):
                # From the top down, so that nested negations cost one pass.
                negated = [self.simplify(prim(Op.NOT, operand), names) for operand in operands]
                return fold.prim(Op.OR if junction is Op.AND else Op.AND, *negated)
            case k.Aggregate(Kind.FORALL, var, start, end, body):
                counterexample = k.Aggregate(Kind.EXISTS, var, start, end, prim(Op.NOT, body))
                return fold.negation(self.simplify(counterexample, names))
            case k.Aggregate(Kind.MAJORITY):
                return self.simplify(_majority_by_counting(node), names)
            case k.Aggregate() | k.Table() | k.Repeat():
                loop = self._loop(expr, names)
                return self._improve(loop) if isinstance(loop, k.Aggregate) else loop
        parts = [self.simplify(part, names) for part in expr.parts]
        match node:
            case k.Prim(op):
                return fold.prim(op, *parts)
            case k.Index():
                return fold.index(*parts)
            case k.Length():
                return fold.length(*parts)
            case k.Field(_, place):
                return fold.field(parts[0], place)
            case k.Check(_, declared, subject):
                return fold.check(parts[0], self.surroundings.type(declared), subject)
            case k.Call(definition):
                return self.surroundings.constant(definition) or self._call(definition, parts)
            case k.Const() | k.Data() | k.Input() | k.Row() | k.Record() | p.RunValue() | p.Flat():
                return expr.with_parts(parts)
        if isinstance(node, p.Placed):
            raise AssertionError(f"{type(node).__name__} is made only after the last simplification")
        assert_never(node)

    def _bind(self, var: k.Var, value: k.Expr, body: k.Expr, names: Names, strict: bool) -> k.Expr:
        strict = strict and not self.facts.is_safe(value)
        if not strict and (self._is_copyable(value) or _uses(var, body) <= 1):
            names[var] = value
            return self.simplify(body, names)
        names[var] = own = self._name(var, value, strict)
        body = self.simplify(body, names)
        if strict:
            return value if body is own else p.Strict(own, value, body)
        return value if body is own else k.Let(own, value, body) if own in body.free else body

    def _own(self, var: k.Var) -> k.Var:
        return p.PlannedVar(var, p.origin(var) or self.name)

    def _name(self, var: k.Var, value: k.Expr, strict: bool = False) -> k.Var:
        own = self._own(var)
        self.facts.enter_let(own, value, strict)
        self._levels[own] = self.level(value.free)
        return own

    def _is_copyable(self, value: k.Expr) -> bool:
        if value.size > _COPYABLE_SIZE or traits(value):
            return False
        return all(node.op in _COPYABLE_OPS for node in k.walk(value) if isinstance(node, k.Prim)) and not any(
            isinstance(node, k.Index | k.If) for node in k.walk(value)
        )

    def _loop(self, loop: k.Expr, names: Names) -> k.Expr:
        outside = [self.simplify(part, names) for part in loop.parts[:-1]]
        variables = [self._own(var) for var in loop.bound]
        # The body is not ready, so nothing is assumed about the state of a repetition.
        self.facts.enter(rebound(loop, variables, [*outside, variables[-1]]))
        self._loops += 1
        for old, new in zip(loop.bound, variables, strict=True):
            names[old], self._levels[new] = new, self._loops
        body = self.simplify(loop.parts[-1], names)
        self._loops -= 1
        return rebound(loop, variables, [*outside, body])

    def _improve(self, loop: k.Aggregate) -> k.Expr:
        if not self.rules or self._fuel <= 0:
            return loop
        # Rules may mention a bound several times.
        named: Names = {}
        bounds = list(loop.parts[:2])
        for at, bound in enumerate(bounds):
            if not is_light(bound) or traits(bound) & NAMES:
                bounds[at] = var = self._name(k.Var("bound"), bound)
                named[var] = bound
        offered = loop.with_parts((*bounds, loop.body))
        self.facts.enter(offered)
        for rule in self.rules:
            if (better := rule(offered, self)) is not None:
                for var, bound in named.items():
                    better = k.Let(var, bound, better)
                self._fuel -= better.size
                return self.simplify(better, {})
        self.facts.enter(loop)
        return loop

    def _call(self, definition: k.Definition, arguments: list[k.Expr]) -> k.Expr:
        body = self.surroundings.inlinable(definition, arguments, in_loop=self._loops > 0)
        if body is None:
            return k.Call(definition, tuple(arguments))
        # The body relies on the declared ranges of its parameters, so those arguments are computed whatever happens.
        holders = [k.Var(parameter.name, parameter.shape) for parameter in definition.parameters]
        for parameter, declared, holder in reversed(
            [*zip(definition.parameters, definition.types, holders, strict=True)]
        ):
            body = (p.Strict if any(declared.limits()) else k.Let)(parameter, holder, body)
        return self.simplify(body, dict(zip(holders, arguments, strict=True)))


def _majority_by_counting(vote: k.Aggregate) -> k.Expr:
    def outvotes(start: k.Expr, end: k.Expr) -> k.Expr:
        size = prim(Op.GREATER, prim(Op.SUB, end, start), ZERO)
        return prim(Op.LT, size, prim(Op.MUL, k.Const(2), k.Aggregate(Kind.COUNT, vote.var, start, end, vote.body)))

    return naming(vote.start, lambda start: naming(vote.end, lambda end: outvotes(start, end)))


def _uses(var: k.Var, expr: k.Expr) -> int:
    """0, 1, or more. A use inside a loop counts as several."""
    if var not in expr.free:
        return 0
    if expr.BINDS and not isinstance(expr, k.Let) and var in expr.parts[-1].free:
        return 2
    total = int(expr is var)
    for part in expr.parts:
        if (total := total + _uses(var, part)) > 1:
            break
    return total
