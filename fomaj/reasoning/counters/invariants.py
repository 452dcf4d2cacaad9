"""Proves that a counter machine accepts nothing, by an invariant. No one search for it is best, so they take turns."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count

import z3

from fomaj.logic.limits import room_to_recurse
from fomaj.reasoning.budget import Budget, OutOfBudget
from fomaj.reasoning.counters.allocation import Allocation
from fomaj.reasoning.counters.hulls import HullSearch
from fomaj.reasoning.counters.registers import Cell
from fomaj.reasoning.counters.stepping import Stepper
from fomaj.reasoning.counters.transitions import TransitionSystem, is_proof, system_of
from fomaj.reasoning.z3_queries import answer_of

_FIRST_TURN, _GROWTH = 0.3, 3  # in seconds
_HULLS_SHARE = 8  # of a turn: unlike Spacer, that search ends by itself, and goes on where it stopped

# These would rewrite the relation, and give an invariant with quantifiers.
_AS_GIVEN = {"xform.slice": False, "xform.inline_linear": False, "xform.inline_eager": False}


def attempts(stepper: Stepper, budget: Budget) -> Iterator[bool]:
    """Whether each attempt gives a proof. It ends when every search has given up."""
    with room_to_recurse():
        plain = Stepper(stepper.sentence, Allocation(stepper.sentence, stepper.allocation.normal, is_plain=True))
    as_written = system_of(stepper, budget)
    by_counts = as_written if plain.registers == stepper.registers else system_of(plain, budget)
    searches: list[tuple[TransitionSystem, Callable[[Budget], Cell | None], float]] = [
        (by_counts, HullSearch(by_counts, with_verdict=False).invariant, _HULLS_SHARE),
        (as_written, partial(by_spacer, as_written, False), 1),
        (by_counts, partial(by_spacer, by_counts, True), 1),
        (by_counts, HullSearch(by_counts, with_verdict=True).invariant, 1),
    ]
    if by_counts is not as_written:
        searches += [
            (by_counts, partial(by_spacer, by_counts, False), 1),
            (as_written, partial(by_spacer, as_written, True), 1),
        ]
    for turn in count():
        unfinished = []
        for system, search, share in searches:
            try:
                invariant = search(budget.at_most(share * _FIRST_TURN * _GROWTH**turn))
                yield invariant is not None and is_proof(system, invariant, budget)
            except OutOfBudget:
                unfinished.append((system, search, share))
                yield False
            except z3.Z3Exception:  # it gave up outside a query
                yield False
        if not (searches := unfinished):
            return


def by_spacer(system: TransitionSystem, is_global: bool, budget: Budget) -> Cell | None:
    """None if Spacer gives up, or finds that some string is accepted. `is_global` makes it generalise otherwise."""
    context, variables = system.context, [*system.before, *system.after, *system.others]
    reached = z3.Function("reached", *[variable.sort() for variable in system.before], z3.BoolSort(context))
    solver = z3.SolverFor("HORN", ctx=context)
    for option, value in {"engine": "spacer", "spacer.global": is_global, **_AS_GIVEN}.items():
        solver.set(option, value)
    for premise, conclusion in (
        (system.starts, reached(*system.before)),
        (z3.And(reached(*system.before), system.steps), reached(*system.after)),
        (z3.And(reached(*system.before), system.accepts), z3.BoolVal(False, context)),
    ):
        solver.add(z3.ForAll(variables, z3.Implies(premise, conclusion)))
    return solver.model().eval(reached(*system.before)) if answer_of(solver, budget) == z3.sat else None
