"""The planner: from a definition to a plan, in three passes.

The first inlines small definitions and folds constants. The second rewrites loops (`rules`). The third moves each
computation to where it is done least often, and chooses how to do it (`placement`). No pass looks at a name.
"""

from fomaj.engine import plan as p
from fomaj.engine import ranges
from fomaj.engine.abi import MAX_LENGTH
from fomaj.engine.facts import Facts
from fomaj.engine.outlines import outline_of
from fomaj.engine.planner import rules, strategies
from fomaj.engine.planner.data import read_in_place, widen_in_passing
from fomaj.engine.planner.placement import Placer
from fomaj.engine.planner.simplifier import Rule, Simplifier
from fomaj.engine.planner.sinking import sink_names
from fomaj.engine.ranges import Range
from fomaj.engine.specialisation import Specialisation
from fomaj.engine.traits import ALLOCATES, HEAVY, LETTERS, LOOPS, traits
from fomaj.logic import kernel as k
from fomaj.logic.kernel import Op, prim
from fomaj.logic.substitution import renamed

_INLINED_LOOP_FREE, _INLINED_WITH_LOOPS = 80, 160


class Planner:
    def __init__(self, specialisation: Specialisation) -> None:
        self.specialisation = specialisation
        self._settings = frozenset(specialisation.survey.parameters.values())  # the inputs that are not the string's
        self._inlined: dict[k.Definition, k.Expr] = {}
        self._rewritten: dict[k.Definition, k.Expr] = {}
        self._results: dict[k.Definition, Range] = {}
        self._types: dict[k.Type, k.Type] = {}
        self._tabulable: dict[k.Definition, bool] = {}
        self._modest: dict[k.Definition, bool] = {}
        self._limits: dict[k.Expr, k.Expr] = {}

    @staticmethod
    def of(specialisation: Specialisation) -> "Planner":
        """One for each specialisation, since definitions share what is found out about their callees."""
        planner: Planner = specialisation.__dict__.setdefault("planner", Planner(specialisation))
        return planner

    def plan(self, definition: k.Definition) -> k.Expr:
        body = read_in_place(self.rewritten(definition))
        if not definition.parameters and self.specialisation.inputs[definition] <= self._settings:
            body = widen_in_passing(body, self.specialisation.widening)
        if self.is_tabulated(definition):
            (x,) = definition.parameters
            entry = k.Index(self.table_of(definition), x)
            body = p.Usually(prim(Op.AND, prim(Op.LE, k.ZERO, x), prim(Op.LT, x, k.N)), entry, body)
        return renamed(sink_names(self._placer(definition).place_all(renamed(body))))

    def facts(self, definition: k.Definition, computed: bool = False) -> Facts:
        facts = self._no_facts(computed)
        for parameter, declared in zip(definition.parameters, definition.types, strict=True):
            facts.assume(parameter, facts.of_type(self.type(declared)))
        return facts

    def _no_facts(self, computed: bool = False) -> Facts:
        return Facts(self.result_of, self.specialisation.lettering, computed)

    def _placer(self, definition: k.Definition) -> Placer:
        simplifier = Simplifier(self, definition.name, [rules.drop_loop], self.facts(definition))
        return Placer(simplifier, strategies.STRATEGIES, self, definition)

    def _pass(self, definition: k.Definition, body: k.Expr, chosen: list[Rule]) -> k.Expr:
        return Simplifier(self, definition.name, chosen, self.facts(definition)).simplify(body, {})

    def inlined(self, definition: k.Definition) -> k.Expr:
        if definition not in self._inlined:
            self._inlined[definition] = self._pass(definition, definition.body, rules.ORDERING)
        return self._inlined[definition]

    def rewritten(self, definition: k.Definition) -> k.Expr:
        if definition not in self._rewritten:
            self._rewritten[definition] = self._pass(definition, self.inlined(definition), rules.REWRITES)
        return self._rewritten[definition]

    def constant(self, definition: k.Definition) -> k.Expr | None:
        if definition in self.specialisation.settled:
            return k.Const(self.specialisation.settled[definition])
        if key := self.specialisation.survey.parameters.get(definition):
            low, high, *_ = Range(0, MAX_LENGTH) if key in self.specialisation.small else ranges.INTEGERS
            return p.RunValue(key, low, high)
        return None

    def inlinable(self, definition: k.Definition, arguments: list[k.Expr], in_loop: bool) -> k.Expr | None:
        """The body, if it should replace this call."""
        if definition.cached or (definition.body.size > 4 * _INLINED_WITH_LOOPS):
            return None
        # A check of a table's entries counts as a loop, and in a small definition it often folds away.
        is_small = definition.body.size <= _INLINED_LOOP_FREE and not outline_of(definition).has_loops
        if traits(self.inlined(definition) if is_small else definition.body) & LOOPS:
            # Its loops may be scanned along with the caller's, or hoisted from them.
            on_integers = [argument.shape is k.INT for argument in arguments]
            is_promising = all(on_integers) or (in_loop and any(on_integers))
            is_mere_check = isinstance(definition.body, k.Check) and not traits(definition.body.value) & LOOPS
            if not is_mere_check and not (arguments and is_promising and p.is_scalar(definition.body.shape)):
                return None
        body = self.inlined(definition)
        if not arguments and traits(body) & HEAVY:
            return None
        if traits(body) & LOOPS and traits(body) & ALLOCATES:
            return None
        return body if body.size <= (_INLINED_WITH_LOOPS if traits(body) & LOOPS else _INLINED_LOOP_FREE) else None

    def is_tabulated(self, definition: k.Definition) -> bool:
        """Whether its values at all positions cost about as much as one of them."""
        if definition not in self._tabulable:
            shapes = [parameter.shape for parameter in definition.parameters]
            found = shapes == [k.INT] and p.is_scalar(definition.body.shape) and not any(definition.types[0].limits())
            if found := found and bool(traits(definition.body) & LETTERS):
                body, placer = self.rewritten(definition), self._placer(definition)
                found = bool(traits(body) & HEAVY) and placer.is_scannable(body, definition.parameters[0])
            self._tabulable[definition] = found
        return self._tabulable[definition]

    def is_modest(self, definition: k.Definition) -> bool:
        """Whether a call takes linear time at most, and cannot fail, so that it may be made before it is needed."""
        if definition not in self._modest:
            found = (
                self.is_tabulated(definition) if definition.parameters else definition.body.size <= _INLINED_WITH_LOOPS
            )
            if found:
                body, placer = self.rewritten(definition), self._placer(definition)
                callees = [node.definition for node in k.walk(body) if isinstance(node, k.Call)]
                found = all(map(self.is_modest, callees)) and (bool(definition.parameters) or placer.is_linear(body))
            self._modest[definition] = found
        return self._modest[definition]

    def table_of(self, definition: k.Definition) -> k.Expr:
        return k.Call(self.specialisation.tabulated(definition))

    def result_of(self, definition: k.Definition) -> Range:
        if definition not in self._results:
            known = self._no_facts().of_type(self.type(definition.result))
            if not definition.result.is_complete and not any(definition.result.limits()):
                known = self.facts(definition).range(self.inlined(definition))
            self._results[definition] = known
        return self._results[definition]

    def type(self, declared: k.Type) -> k.Type:
        """The type with simplified limits. Where it can, Python works a limit out, since it may pass 64 bits."""
        if declared not in self._types:
            start, end = (limit and self._limit(limit) for limit in (declared.start, declared.end))
            self._types[declared] = k.Type(declared.shape, start, end, tuple(map(self.type, declared.parts)))
        return self._types[declared]

    def _limit(self, limit: k.Expr) -> k.Expr:
        if limit not in self._limits:
            simplifier = Simplifier(self, "", (), self._no_facts())
            simple = simplifier.simplify(limit, {})
            if not isinstance(simple, k.Const) and simple != k.N and self.specialisation.is_plain(limit):
                low, high, *_ = simplifier.facts.range(simple)
                simple = p.RunValue(self.specialisation.limit_key(limit), low, high)
            self._limits[limit] = self._limits[simple] = simple
        return self._limits[limit]
