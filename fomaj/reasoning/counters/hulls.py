"""Invariants from equations, which Spacer is poor at finding. This is abstract interpretation, with z3 for the steps.

States are sorted by their modes. Those of one mode are enclosed in a hull: the equations that they all satisfy, and a
few bounds. One such enclosure is grown forwards from the start. A second is grown backwards from acceptance, inside the
first. The invariant is the first without the second.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations
from math import gcd
from operator import mul
from typing import TypeAlias

import numpy as np
import z3
from numpy.typing import NDArray

from fomaj.logic.limits import room_to_recurse
from fomaj.reasoning.budget import Budget
from fomaj.reasoning.counters.registers import Cell
from fomaj.reasoning.counters.transitions import SolverTerms, TransitionSystem
from fomaj.reasoning.counters.walk import ARRAYS, CounterMachine, distinct
from fomaj.reasoning.findings import OutsideFragment
from fomaj.reasoning.z3_queries import answer_of

Vector: TypeAlias = tuple[int, ...]
Points: TypeAlias = NDArray[np.object_]  # a row for each

_MOST_MODES = 1000
_SEED_LENGTH, _MOST_SEEDS = 12, 30_000


class Hull:
    """It can grow only finitely often: an equation is lost, or a bound goes from 1 to 0, to -1, to none.

    A point is the counters and a last entry 1, and a vector `v` stands for the equation `v . point = 0`.
    """

    def __init__(self, directions: Sequence[Vector], counters: int) -> None:
        self.equations = [tuple([int(i == at) for i in range(counters + 1)]) for at in range(counters + 1)]
        self.bounds = dict.fromkeys(directions, 1)

    def include(self, points: Points) -> None:
        least = {
            direction: min(bound, int((points[:, :-1] @ direction).min())) for direction, bound in self.bounds.items()
        }
        self.bounds = {direction: bound for direction, bound in least.items() if bound >= -1}
        while self.equations and len(points := points[(points @ np.array(self.equations, object).T).any(axis=1)]):
            errors = {equation: sum(map(mul, equation, points[0].tolist())) for equation in self.equations}
            lost = next(equation for equation, error in errors.items() if error)
            mixed = [
                [errors[lost] * own - error * other for own, other in zip(equation, lost, strict=True)]
                for equation, error in errors.items()
                if equation != lost
            ]
            self.equations = [tuple([weight // gcd(*row) for weight in row]) for row in mixed]

    def useful_bounds(self) -> list[tuple[Vector, int]]:
        """All of them, unless the hull is one point."""
        return [] if self.equations and len(self.equations) == len(self.equations[0]) - 1 else list(self.bounds.items())


class HullSearch:
    """With `with_verdict`, the constraints of the verdict also tell modes apart, which is slower and proves more."""

    def __init__(self, system: TransitionSystem, with_verdict: bool) -> None:
        self._system, self._with_verdict = system, with_verdict
        self._counters = [at for at, size in enumerate(system.stepper.sizes) if size is None]
        self._questions = self._search()
        self._asked: z3.Solver | None = None
        self._invariant: Cell | None = None
        self._budget = Budget.of()

    def invariant(self, budget: Budget) -> Cell | None:
        """A candidate, or None. If the budget runs out, another call goes on from there."""
        self._budget = replace(budget, deadline=float("inf"))  # only a query can be broken off and resumed
        with room_to_recurse():
            while (solver := next(self._questions, None) if self._asked is None else self._asked) is not None:
                self._asked = solver
                self._answer = answer_of(solver, budget)
                self._asked = None
                if self._answer == z3.unknown:
                    return None
        return self._invariant

    def _search(self) -> Iterator[z3.Solver]:
        """It yields each solver that it needs an answer of."""
        system = self._system
        self._mode = system.stepper.mode(system.state, SolverTerms(system.context, self._budget), self._with_verdict)
        self._directions = self._all_directions()
        self._compared = cache(self._comparison)
        try:
            reached, leading = self._seeds(), dict[Vector, Hull]()
        except OutsideFragment:
            return
        is_hopeless = system.stepper.is_hopeless(system.state, SolverTerms(system.context, self._budget))
        yield from self._grow(reached, ~is_hopeless, is_forward=True)
        inside = self._union(reached) & ~is_hopeless
        yield from self._grow(leading, inside, is_forward=False)
        if max(len(reached), len(leading)) <= _MOST_MODES:
            self._invariant = is_hopeless | (inside & ~self._union(leading))

    def _all_directions(self) -> list[Vector]:
        """Each counter, the sums that the sentence compares, and the difference of any two counters."""
        units = [tuple([int(at == own) for at in self._counters]) for own in self._counters]
        found = [*units, *[tuple([x - y for x, y in zip(a, b, strict=True)]) for a, b in combinations(units, 2)]]
        for reading in self._system.stepper.allocation.readings.values():
            found.append(tuple([sum(weight for at, weight in reading.weights if at == own) for own in self._counters]))
        return list(dict.fromkeys(tuple([sign * x // gcd(*v) for x in v]) for v in found if any(v) for sign in (1, -1)))

    def _seeds(self) -> dict[Vector, Hull]:
        """The walk finds most of the hulls, far sooner than z3 would."""
        stepper, hulls = self._system.stepper, dict[Vector, Hull]()
        guessed = sum(first is None for first, size in zip(stepper.start, stepper.sizes, strict=True) if size is None)
        states = CounterMachine(stepper).some_states(_SEED_LENGTH // max(guessed, 1), _MOST_SEEDS, self._budget)
        mode = stepper.mode(list(states), ARRAYS, self._with_verdict)
        rows = np.array([np.broadcast_to(row, states.shape[1]) for row in (*mode, *states[self._counters], 1)])
        modes, places = distinct(rows[: len(mode)])
        for at, each in enumerate(modes.T.tolist()[: _MOST_MODES + 1]):
            self._include(hulls, tuple(each), rows[len(mode) :, places == at].T.astype(object))
        return hulls

    def _include(self, hulls: dict[Vector, Hull], mode: Vector, points: Points) -> None:
        hulls.setdefault(mode, Hull(self._directions, len(self._counters))).include(points)

    def _grow(self, hulls: dict[Vector, Hull], inside: Cell, is_forward: bool) -> Iterator[z3.Solver]:
        """Until they hold the first states and all that a step leads to, or the last states and all that lead to them.

        The states that it adds satisfy `inside`.
        """
        system = self._system
        terms = [*self._mode, *[system.state[at] for at in self._counters]]
        for is_step in (False, True):
            is_next = is_step and is_forward
            observed = [system.next(term) if is_next else term for term in terms]
            solver = z3.SimpleSolver(ctx=system.context)
            solver.add(system.steps if is_step else system.starts if is_forward else system.accepts)
            solver.add(system.next(inside) if is_next else inside)
            solver.add(*[~self._formula(mode, hull, is_next) for mode, hull in hulls.items()])
            pending = dict.fromkeys(hulls if is_step else [()])
            while pending and len(hulls) <= _MOST_MODES:
                origin = next(iter(pending))
                solver.push()
                if is_step:
                    solver.add(self._formula(origin, hulls[origin], not is_next))
                yield solver
                model = solver.model() if self._answer == z3.sat else None
                solver.pop()
                if model is None:
                    del pending[origin]
                    continue
                values = [model.eval(term, model_completion=True).as_long() for term in observed]
                mode, point = tuple(values[: len(self._mode)]), [*values[len(self._mode) :], 1]
                self._include(hulls, mode, np.array([point], dtype=object))
                solver.add(~self._formula(mode, hulls[mode], is_next))
                if is_step:
                    pending[mode] = None

    def _union(self, hulls: dict[Vector, Hull]) -> Cell:
        return z3.Or(z3.BoolVal(False, self._system.context), *[self._formula(*item) for item in hulls.items()])

    def _formula(self, mode: Vector, hull: Hull, is_next: bool = False) -> Cell:
        parts = [
            *[self._compared(place, value, True, is_next) for place, value in enumerate(mode)],
            *[self._compared(equation[:-1], -equation[-1], True, is_next) for equation in hull.equations],
            *[self._compared(direction, bound, False, is_next) for direction, bound in hull.useful_bounds()],
        ]
        # `z3.And` would spend longer on checking these than the solver does on the query.
        context, asts = self._system.context, (z3.Ast * len(parts))(*[part.ast for part in parts])
        return z3.BoolRef(z3.Z3_mk_and(context.ref(), len(parts), asts), context)

    def _comparison(self, what: int | Vector, bound: int, is_equation: bool, is_next: bool) -> Cell:
        """Of a part of the mode, or of a weighted sum of the counters."""
        system = self._system
        if isinstance(what, int):
            term = self._mode[what]
        else:
            term = z3.Sum(
                [system.state[at] * weight for at, weight in zip(self._counters, what, strict=True) if weight]
            )
        formula = term == bound if is_equation else term >= bound
        return system.next(formula) if is_next else z3.simplify(formula)
