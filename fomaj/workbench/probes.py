"""The value of any part of a formula, as it was written, at the place where it stands.

A part is evaluated by making a definition of it, so the answers come from the same evaluators as the verdict.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from fomaj._checker import without_arrays
from fomaj.errors import FomajError, LimitError
from fomaj.formula import Formula, checker_of, program_of
from fomaj.logic import kernel as k
from fomaj.logic import syntax as s
from fomaj.logic.elaborator import Elaborator
from fomaj.logic.letters import MentionedLetters
from fomaj.logic.loader import Program, locate_module
from fomaj.logic.reference import Reference, Scope
from fomaj.logic.scopes import ImportedSentence, Module
from fomaj.workbench.blocks import String

_REFERENCE_STEPS = 10_000


def imported(importer: Module, item: s.Import) -> tuple[str, Module]:
    alias = item.alias or locate_module(importer, item).stem
    return alias, importer.imports[alias]


@dataclass(frozen=True)
class Place:
    """What the names mean at some point of a definition.

    A variable with a value is a local definition that stands for a parameter, whose name no user can write. So it
    hides, and is hidden by, other names just as the variable was.
    """

    module: Module  # with only what precedes the definition
    locals: tuple[s.Local, ...] = ()
    formals: tuple[s.Formal, ...] = ()
    values: tuple[k.Value, ...] = ()

    def knowing(self, variable: s.Formal, value: k.Value) -> Place:
        hidden = f"#{len(self.formals)}"
        local = s.Local(variable.name, (), None, s.Name(hidden))
        formal = s.Formal(hidden, variable.type)
        return Place(self.module, (*self.locals, local), (*self.formals, formal), (*self.values, value))

    def given(self, variables: Sequence[s.Formal], values: Sequence[k.Value]) -> Place:
        place = self
        for variable, value in zip(variables, values, strict=True):
            place = place.knowing(variable, value)
        return place

    def with_locals(self, locals_: Sequence[s.Local]) -> Place:
        return replace(self, locals=(*self.locals, *locals_))

    def local(self, use: s.Name) -> tuple[s.Local, Place] | None:
        """The variable or local definition that a name means, with the place where that stands."""
        for at, local in reversed(list(enumerate(self.locals))):
            if local.name == use.name:
                return (local, replace(self, locals=self.locals[:at])) if local.formals or not use.arguments else None
        return None

    def needed_by(self, expression: s.Expression) -> tuple[s.Local, ...]:
        wanted, needed = {name.name for name in s.names_in(expression)}, []
        for local in reversed(self.locals):
            if local.name in wanted:
                needed.append(local)
                wanted.update(name.name for name in s.names_in(local))
        return tuple(reversed(needed))


def is_variable(local: s.Local) -> bool:
    return isinstance(local.body, s.Name) and local.body.name.startswith("#")


class _Hurried(Reference):
    """The reference semantics, which gives up after a moment."""

    steps = 0

    def _value(self, expr: k.Expr, scope: Scope) -> k.Value:
        self.steps += 1
        if self.steps > _REFERENCE_STEPS:
            raise LimitError("too slow")
        return super()._value(expr, scope)


class Prober:
    """Keeps the definitions that it makes, since the next string is likely to ask the same questions."""

    def __init__(self, formula: Formula, engine: str, jobs: int | None) -> None:
        self.formula, self.engine, self.jobs = formula, engine, jobs
        self._views: dict[int, Module] = {}
        self._definitions: dict[tuple[int, s.Local], k.Definition] = {}
        self._compiled: set[k.Definition] = set()
        self._of_sentences: dict[Program, Prober] = {}
        program = program_of(formula)
        self._homes = {
            module.members[item.head.name]: (module, item)
            for module in (program.main, *program.modules)
            for item in module.tree.items
            if isinstance(item, s.Def) and item.head.name not in module.foreign
        }

    def value(self, expression: s.Expression, place: Place, string: String) -> k.Value:
        definition = self.definition(expression, place)
        if self.engine != "reference" and definition not in self._compiled:
            # Most questions about a short string are answered sooner than they are compiled.
            with suppress(FomajError):
                arguments = dict(zip(definition.parameters, place.values, strict=True))
                return without_arrays(_Hurried(string, self.formula.alphabet).evaluate(definition.body, arguments))
            self._compiled.add(definition)
        return checker_of(self.formula).evaluate(definition, place.values, string, self.engine, self.jobs)

    def sentence(self) -> tuple[s.Expression, Place]:
        program = program_of(self.formula)
        program.sentence()
        accept = next(item for item in program.tree.items if isinstance(item, s.Accept))
        return accept.body, Place(self._view(program.main, accept), accept.where)

    def of_sentence(self, imported: ImportedSentence) -> Prober:
        assert isinstance(imported, Program)
        if imported not in self._of_sentences:
            self._of_sentences[imported] = Prober(Formula(imported), self.engine, self.jobs)
        return self._of_sentences[imported]

    def callee(self, use: s.Name, place: Place) -> tuple[s.Def, Place] | None:
        """The definition that a name calls, if it calls one, with the place where that stands."""
        body = self.definition(use, place).body
        while isinstance(body, k.Let | k.Check):
            body = body.parts[-1]
        if not isinstance(body, k.Call) or body.definition not in self._homes:
            return None
        module, item = self._homes[body.definition]
        # A built-in such as `abs` may end in a call that is its argument.
        return (item, Place(self._view(module, item))) if item.head.name == use.name.rpartition("::")[2] else None

    def definition(self, expression: s.Expression, place: Place) -> k.Definition:
        head = s.Local("(explanation)", place.formals, None, s.Where(place.needed_by(expression), expression))
        key = (id(place.module), head)
        if key not in self._definitions:
            self._definitions[key] = Elaborator(
                place.module, MentionedLetters(self.formula.alphabet), head.name
            ).definition(head)
        return self._definitions[key]

    def _view(self, module: Module, item: s.Item) -> Module:
        """The module as it was when the item was read. What comes later may hide a name that the item uses."""
        if id(item) not in self._views:
            view = replace(module, members={}, imports={})
            for earlier in module.tree.items:
                if earlier is item:
                    break
                match earlier:
                    case s.Import():
                        view.imports.update([imported(module, earlier)])
                    case s.Def(s.Local(name)) if name in module.foreign:
                        continue
                    case s.Def(s.Local(name)) | s.TypeAlias(name) | s.RecordDef(name) | s.Parameter(name):
                        view.members[name] = module.members[name]
            self._views[id(item)] = view
        return self._views[id(item)]
