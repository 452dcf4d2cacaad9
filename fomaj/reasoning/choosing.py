"""Which method answers a question. Nobody can tell beforehand, so they take turns, and the turns grow."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Protocol, TypeAlias, assert_never

from fomaj.reasoning import presburger
from fomaj.reasoning.auditing import audit
from fomaj.reasoning.automata import building
from fomaj.reasoning.budget import Budget, OutOfBudget
from fomaj.reasoning.findings import Finding, NoneUpTo, NoWitness, Outside, OutsideFragment, Witness
from fomaj.reasoning.language import Language

# Its last arguments are the greatest length that matters, and the least at which there may be a witness.
Method: TypeAlias = Callable[[Language, Budget, int | None, int], Finding]

_FIRST_TURN = 2.0  # seconds
_LONGER_FIRST_TURNS = {"counters": 5.0}  # z3 starts afresh at each turn, and an invariant may take some seconds
_GROWTH = 4


def _by_automata(language: Language, budget: Budget, up_to: int | None, start: int) -> Finding:
    return building.search(language, budget)


def _by_arithmetic(language: Language, budget: Budget, up_to: int | None, start: int) -> Finding:
    with budget.holding_ctrl_c() as holding:
        return presburger.search(language, holding)


def _by_counters(language: Language, budget: Budget, up_to: int | None, start: int) -> Finding:
    from fomaj.reasoning import counters

    with budget.holding_ctrl_c() as holding:
        return counters.search(language, holding, up_to)


def _by_sat(language: Language, budget: Budget, up_to: int | None, start: int) -> Finding:
    from fomaj.reasoning import sat

    return sat.search(language, budget, up_to, start)


# Those that can speak of all lengths come first.
METHODS: dict[str, Method] = {
    "automata": _by_automata,
    "arithmetic": _by_arithmetic,
    "counters": _by_counters,
    "SAT": _by_sat,
}


@dataclass(frozen=True)
class Searched:
    """A NoneUpTo says that the search has `stopped` unless it settles the question as it was asked."""

    finding: NoWitness | Witness | NoneUpTo
    method: str  # that which found it, or got furthest
    obstacles: Mapping[str, Outside | str] = field(default_factory=dict)  # what kept each method from an answer


def search(
    language: Language, budget: Budget, up_to: int | None = None, methods: Mapping[str, Method] = METHODS
) -> Searched:
    """Looks for a shortest string of the language, among all strings or among those of at most `up_to` letters."""
    waiting, obstacles = dict(methods), dict[str, Outside | str]()
    settled, furthest = -1, next(iter(methods))
    for round_ in count():
        for place, (name, method) in enumerate(turns := list(waiting.items())):
            seconds = min(
                _LONGER_FIRST_TURNS.get(name, _FIRST_TURN) * _GROWTH**round_, budget.seconds_left / (len(turns) - place)
            )
            turn = budget if len(waiting) == 1 else budget.at_most(seconds)
            budget.report(name)
            match finding := method(language, turn, up_to, settled + 1):
                case Witness(word) if up_to is None or len(word) <= up_to:
                    assert len(word) > settled, f"{furthest} found no string of {len(word)} letters, and {name} did"
                    return Searched(finding, name)
                case NoWitness():
                    audit(language, lambda word: False)
                    return Searched(finding, name)
                case Witness(word):
                    reached = len(word) - 1
                case NoneUpTo(reached, stopped):
                    obstacles[name] = stopped
                    if turn.seconds_left > seconds / 10:  # so more time would not help
                        del waiting[name]
                case Outside():
                    reached, obstacles[name] = -1, finding
                    del waiting[name]
                case _:
                    assert_never(finding)
            if reached > settled:
                settled, furthest = reached, name
            if up_to is not None and settled >= up_to:
                audit(language, lambda word: False, up_to)
                return Searched(NoneUpTo(up_to), name)
            if settled >= presburger.MAX_WITNESS:
                return Searched(NoneUpTo(settled, "the strings are too long"), furthest, obstacles)
        if not waiting or budget.seconds_left < _FIRST_TURN / 20:
            break
    return Searched(NoneUpTo(settled, "the time ran out" if waiting else "no method can go on"), furthest, obstacles)


class Recogniser(Protocol):
    """An automaton or a counter machine."""

    def counts(self, up_to: int, budget: Budget) -> Iterator[int]:
        """The number of accepted strings of each length from 0 to `up_to`. It may raise OutOfBudget."""
        ...


def recogniser(language: Language, budget: Budget) -> Recogniser | None:
    """An automaton if one is quickly found, or else a counter machine, or else an automaton that takes longer."""
    from fomaj.reasoning import counters

    def automaton(turn: Budget) -> Recogniser:
        dfa = building.automaton_of(language, turn)
        audit(language, dfa.accepts)
        return dfa

    may_be_regular = True
    try:
        return automaton(budget.at_most(min(_FIRST_TURN, budget.seconds_left / 2)))
    except OutsideFragment:
        may_be_regular = False
    except OutOfBudget:
        pass
    with suppress(OutsideFragment, OutOfBudget):
        with suppress(OutsideFragment):
            machine = counters.machine(language, budget)
            audit(language, partial(machine.accepts, budget=budget))
            return machine
        return automaton(budget) if may_be_regular else None
    return None
