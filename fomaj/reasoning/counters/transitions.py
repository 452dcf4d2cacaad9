"""A counter machine as formulas over the integers, and the check of an invariant.

However an invariant was found, it is checked by three plain queries, which trust nothing of that search.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import z3
from numpy.typing import NDArray

from fomaj.logic.limits import room_to_recurse
from fomaj.reasoning.budget import Budget
from fomaj.reasoning.counters.registers import Cell
from fomaj.reasoning.counters.stepping import Stepper
from fomaj.reasoning.z3_queries import answer_of, new_context


class SolverTerms:
    def __init__(self, context: z3.Context, budget: Budget) -> None:
        self._context, self._budget = context, budget

    def number(self, value: int) -> Cell:
        return z3.IntVal(value, self._context)

    def truth(self, value: bool) -> Cell:
        return z3.BoolVal(value, self._context)

    def where(self, condition: Cell, then: Cell, otherwise: Cell) -> Cell:
        self._budget.check()
        return z3.If(condition, then, otherwise, self._context)

    def entry(self, table: NDArray[Any], *indices: Cell) -> Cell:
        """By halving the table, until a part has one value."""

        def part(rows: NDArray[Any], first: int, indices: Sequence[Cell]) -> Cell:
            if np.all(rows == (value := rows.flat[0])):
                return self.truth(bool(value)) if rows.dtype == bool else self.number(int(value))
            if not (half := len(rows) // 2):
                return part(rows[0], 0, indices[1:])
            early, late = part(rows[:half], first, indices), part(rows[half:], first + half, indices)
            return self.where(indices[0] >= first + half, late, early)

        return part(table, 0, indices)


@dataclass(frozen=True)
class TransitionSystem:
    """Formulas in the variables of one state, those of the next, and others for letters and guesses."""

    stepper: Stepper
    context: z3.Context
    state: list[Cell]  # the cells, as integer terms in the variables `before`
    before: list[Cell]
    after: list[Cell]
    following: list[Cell]  # what `steps` says that each variable of `after` is
    others: list[Cell]
    starts: Cell
    steps: Cell
    accepts: Cell

    def next(self, formula: Cell) -> Cell:
        """The same, said of the next state. A sum that no step changes comes out as it went in."""
        return z3.simplify(z3.substitute(formula, *zip(self.before, self.following, strict=True)))


@room_to_recurse()
def system_of(stepper: Stepper, budget: Budget) -> TransitionSystem:
    context = new_context()
    cells, others = SolverTerms(context, budget), list[Cell]()

    def unknown(size: int | None, facts: list[Cell], is_natural: bool = True) -> tuple[Cell, Cell]:
        """A variable and its value. Spacer does far better when what has two values is a Boolean."""
        if size == 2:
            return (flag := z3.FreshBool("flag", context)), cells.where(flag, 1, 0)
        number = z3.FreshInt("cell", context)
        facts += [number >= 0] * is_natural + ([] if size is None else [number < size])
        return number, number

    def stepped(state: list[Cell], letter: Cell, facts: list[Cell]) -> list[Cell]:
        following, read = stepper.step(state, letter, cells)
        for at in [at for at, cell in enumerate(following) if cell is None]:
            variable, following[at] = unknown(stepper.sizes[at], facts)
            others.append(variable)
            facts.append(stepper.moved(at, following[at], read[at], cells) == state[at])
        return following

    ranges, steps = list[Cell](), list[Cell]()
    old, new = (
        [unknown(size, facts, stepper.is_natural(at)) for at, size in enumerate(stepper.sizes)]
        for facts in (ranges, steps)
    )
    state = last = [value for _, value in old]
    starts = [value == first for value, first in zip(state, stepper.start, strict=True) if first is not None]
    variable, letter = unknown(stepper.blank, steps)
    others.append(variable)
    following = stepped(state, letter, steps)
    steps += [value == cell for (_, value), cell in zip(new, following, strict=True)]
    accepts = list[Cell]()
    for _ in range(stepper.lag):
        last = stepped(last, cells.number(stepper.blank), accepts)
    accepts.append(stepper.accepts(last, cells))
    formulas = [
        z3.simplify(z3.And(*ranges, *facts, cells.truth(True)), ite_extra_rules=True, pull_cheap_ite=True)
        for facts in (starts, steps, accepts)
    ]
    before, after = ([x for x, _ in pairs] for pairs in (old, new))
    following = [cell == 1 if z3.is_bool(x) else cell for x, cell in zip(after, following, strict=True)]
    return TransitionSystem(stepper, context, state, before, after, following, others, *formulas)


def is_proof(system: TransitionSystem, invariant: Cell, budget: Budget) -> bool:
    """Whether a formula in the variables `before` holds at the start, is kept by every step, and bars acceptance."""
    # With new variables, any others in the invariant are constants, and cannot speak of a letter or the next state.
    pairs = [(x, z3.FreshConst(x.sort())) for x in (*system.before, *system.after, *system.others)]
    starts, steps, accepts = (z3.substitute(part, *pairs) for part in (system.starts, system.steps, system.accepts))
    size = len(system.before)
    before, after = (
        z3.substitute(invariant, *zip(system.before, [new for _, new in state], strict=True))
        for state in (pairs[:size], pairs[size : 2 * size])
    )
    for escape in ([starts, ~before], [before, steps, ~after], [before, accepts]):
        solver = z3.Solver(ctx=system.context)
        solver.add(*escape)
        if answer_of(solver, budget) != z3.unsat:
            return False
    return True
