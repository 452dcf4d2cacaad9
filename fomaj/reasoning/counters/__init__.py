"""Counter machines, for counts over prefixes, suffixes and the whole string. docs/counters-and-sat.md says how."""

from collections.abc import Iterator
from itertools import count

from fomaj.logic.limits import room_to_recurse
from fomaj.reasoning.budget import Budget, OutOfBudget
from fomaj.reasoning.counters.allocation import Allocation
from fomaj.reasoning.counters.stepping import Stepper
from fomaj.reasoning.counters.terms import TermAlgebra
from fomaj.reasoning.counters.translation import normal_form
from fomaj.reasoning.counters.walk import CounterMachine
from fomaj.reasoning.findings import Finding, NoneUpTo, NoWitness, OutsideFragment
from fomaj.reasoning.language import Language

__all__ = ["CounterMachine", "machine", "search", "stepper_of"]

_FIRST_TURN = 0.1  # in seconds


@room_to_recurse()
def stepper_of(language: Language, budget: Budget) -> Stepper:
    terms = TermAlgebra(len(language.alphabet), budget)
    sentence = normal_form(language, terms)
    return Stepper(sentence, Allocation(sentence, terms))


def machine(language: Language, budget: Budget) -> CounterMachine:
    """Raises OutsideFragment or OutOfBudget."""
    return CounterMachine(stepper_of(language, budget))


def search(language: Language, budget: Budget, up_to: int | None = None) -> Finding:
    """The walk and the search for an invariant take turns, which grow longer."""
    reached = -1
    try:
        stepper = stepper_of(language, budget)
        walk, attempts, stopped = CounterMachine(stepper).walk(up_to, budget), _attempts(stepper, budget), ""
        for turn in count():
            clock = budget.at_most(_FIRST_TURN * 1.2**turn)
            try:
                for finding in walk:
                    if not isinstance(finding, NoneUpTo):
                        return finding
                    if (reached := max(reached, finding.length)) == up_to:
                        return finding
                    if not clock.seconds_left:
                        break
            except OutOfBudget as error:  # of memory, perhaps, and then an invariant may still be found
                stopped = str(error)
            budget.check()
            budget.report(f"counters: no string of up to {reached:,} letters; looking for an invariant")
            is_proved = next(attempts, None)
            if is_proved:
                return NoWitness()
            if is_proved is None and stopped:
                break
    except OutsideFragment as error:
        return error.outside
    except OutOfBudget as error:
        stopped = str(error)
    return NoneUpTo(reached, stopped)


def _attempts(stepper: Stepper, budget: Budget) -> Iterator[bool]:
    from fomaj.reasoning.counters.invariants import attempts  # z3 is slow to load

    yield from attempts(stepper, budget)
