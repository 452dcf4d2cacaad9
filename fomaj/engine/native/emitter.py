"""What the generators of code share: the function being written, what is known there, and the values in scope."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from fomaj.engine import plan as p
from fomaj.engine.abi import word_types
from fomaj.engine.facts import Facts
from fomaj.engine.native.ir import LlvmFunction, Words
from fomaj.engine.specialisation import Specialisation
from fomaj.engine.traits import FEW_TURNS, HEAVY, SCANS, demanded, is_light, traits
from fomaj.logic import kernel as k


class Thunk(NamedTuple):
    """A lazy value. Its cell in the frame holds the top of the arena after its evaluation, or 0, and then its words."""

    function: str
    cell: int
    is_modest: bool  # it cannot fail, and takes linear time at most


class Emitter(ABC):
    def __init__(
        self, specialisation: Specialisation, definition: k.Definition, facts: Facts, fn: LlvmFunction
    ) -> None:
        self.specialisation, self.definition, self.facts, self.fn = specialisation, definition, facts, fn
        self.charged = definition.name

    @abstractmethod
    def value(self, expr: k.Expr) -> Words:
        """Writes the code of any expression. The generator of each construct calls this for its parts."""

    @abstractmethod
    def are_cheap(self, *exprs: k.Expr) -> bool:
        """Whether they cannot fail, and cost less than a branch that the processor guesses wrong."""

    def word(self, expr: k.Expr) -> str:
        return self.value(expr)[0]

    # Lazy values

    def is_plain(self, expr: k.Expr) -> bool:
        """Whether it can be evaluated at no risk and little cost, needed or not."""
        return is_light(expr) and not any(self.thunks(expr.free)) and not self.facts.may_fail(expr)

    def thunks(self, variables: Iterable[k.Var]) -> Iterator[Thunk]:
        return (self.fn.scope[var] for var in self.in_order(variables) if isinstance(self.fn.scope[var], Thunk))

    def in_order(self, variables: Iterable[k.Var]) -> list[k.Var]:
        """Those in scope, in an order that is the same in every process."""
        wanted = set(variables)
        return [var for var in self.fn.scope if var in wanted]

    def force(self, var: k.Var) -> Words:
        fn = self.fn
        if isinstance(thunk := fn.scope[var], Thunk):
            with fn.when(fn.compare("eq", fn.load(fn.in_frame(thunk.cell), ["i64"])[0], 0)):
                fn.call(thunk.function, "ptr %frame")
            fn.scope[var] = fn.load(fn.in_frame(thunk.cell + 1), word_types(var.shape))
        words: Words = fn.scope[var]
        return words

    def is_forced(self, variables: Iterable[k.Var]) -> str:
        """A condition: all the lazy values among these have been computed."""
        fn = self.fn
        ends = [fn.load(fn.in_frame(thunk.cell), ["i64"])[0] for thunk in self.thunks(variables)]
        return fn.all(*[fn.compare("ne", end, 0) for end in ends])

    def force_before(self, body: k.Expr, trips: float) -> None:
        """Computes lazy values before a loop that runs at least once, so that it need not test for them."""
        is_hot = (isinstance(body, p.PassBody) or not traits(body) & (HEAVY | SCANS)) and trips > FEW_TURNS
        for var in self.in_order(body.free):
            held = self.fn.scope[var]
            if isinstance(held, Thunk) and (var in demanded(body) or (is_hot and held.is_modest)):
                self.force(var)

    @contextmanager
    def outlined(self, variables: Iterable[k.Var], parameters: str = "") -> Iterator[LlvmFunction]:
        """Goes on in a new function, which finds these variables in the frame."""
        outer, inner = self.fn, LlvmFunction(self.fn.module, parameters)
        for var in self.in_order(variables):
            inner.scope[var] = held = outer.scope[var]
            if isinstance(held, list):
                types = word_types(var.shape)
                place = outer.module.reserve(len(types))
                outer.store(outer.in_frame(place), types, held)
                inner.scope[var] = inner.load(inner.in_frame(place), types)
        self.fn = inner
        yield inner
        inner.finish()
        self.fn = outer

    @contextmanager
    def supposing(self, facts: Facts) -> Iterator[None]:
        outer, self.facts = self.facts, facts
        yield
        self.facts = outer

    @contextmanager
    def charging(self, name: str) -> Iterator[None]:
        """Time and errors go to the definition of this name."""
        outer, current = self.charged, self.fn.field("current")
        if name in ("", outer):
            yield
            return
        self.charged, before = name, current.get()
        current.set(self.fn.linked("name", name))
        yield
        current.set(before)
        self.charged = outer
