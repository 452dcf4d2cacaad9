"""A language from which strings can be drawn uniformly, and which holds a given one: that itself, if it can be done.

Which is chosen depends on sizes alone and never on the clock, so a seed gives the same strings on every machine.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from fomaj.logic import kernel as k
from fomaj.logic.kernel import Kind, Op
from fomaj.logic.limits import room_to_recurse
from fomaj.reasoning import counters
from fomaj.reasoning.automata.building import automaton_of
from fomaj.reasoning.budget import Budget, OutOfBudget
from fomaj.reasoning.findings import OutsideFragment
from fomaj.reasoning.language import Language
from fomaj.reasoning.paths import Level, UniformWords, levels_of

_ROOM = 64 << 20  # in bytes, for building an automaton, or one level of a counter machine
_MOST_ARROWS, _WIDEST_LEVEL = 30_000_000, 250_000
_SMALLER_FOR_A_PART = 10
_MOST_CONJUNCTS = 24


class _TooManyArrows(Exception):
    pass


@dataclass(frozen=True)
class DrawingOutline:
    words: UniformWords | None  # None is all strings
    method: str | None  # "automata" or "counters", if it is the language itself


def outline(language: Language, lengths: range, budget: Budget) -> DrawingOutline:
    """Failing the language itself, it is as many of the sentence's conjuncts as a counter machine can take."""
    room = replace(budget, memory=min(budget.memory, _ROOM))
    automaton = None
    with suppress(OutsideFragment, OutOfBudget):
        automaton = automaton_of(language, room)
    if automaton is not None and (words := _uniform(levels_of(automaton, lengths[-1]), budget)):
        return DrawingOutline(words, "automata")
    if words := _by_counters(language, lengths, budget, room):
        return DrawingOutline(words, "counters")
    with room_to_recurse():
        conjuncts = list(islice(_conjuncts(language.sentence), _MOST_CONJUNCTS))
    machines = {part: _machine(replace(language, sentence=part), room) for part in conjuncts if len(conjuncts) > 1}
    # The first to go are those with most counters, and of those the ones about each position, which suit a solver best.
    burdens = {part: (own.dimensions, isinstance(part, k.Aggregate)) for part, own in machines.items() if own}
    parts = sorted(burdens, key=burdens.__getitem__)
    for kept in range(len(parts), 0, -1):
        looser = replace(language, sentence=k.prim(Op.AND, k.TRUE, *parts[:kept]))
        if words := _by_counters(looser, lengths, budget, room, _SMALLER_FOR_A_PART):
            return DrawingOutline(words, None)
    budget.check()
    return DrawingOutline(None, None)


def _machine(language: Language, room: Budget) -> counters.CounterMachine | None:
    with suppress(OutsideFragment, OutOfBudget):
        return counters.machine(language, room)
    return None


def _by_counters(
    language: Language, lengths: range, budget: Budget, room: Budget, smaller: int = 1
) -> UniformWords | None:
    machine = _machine(language, room)
    return _uniform(machine.levels(lengths[0], lengths[-1], room), budget, smaller) if machine else None


def _uniform(levels: Iterable[Level], budget: Budget, smaller: int = 1) -> UniformWords | None:
    """None if the graph is too large. If it is not, but the budget is too small for it, that is an error."""

    def watched() -> Iterator[Level]:
        arrows = 0
        with suppress(OutOfBudget):
            for level in levels:
                arrows += len(level.sources)
                if len(level.sources) * smaller > _WIDEST_LEVEL or arrows * smaller > _MOST_ARROWS:
                    break
                yield level
            else:
                return
        raise _TooManyArrows

    try:
        return UniformWords(watched(), budget)
    except _TooManyArrows:
        budget.check()
        return None


def _conjuncts(formula: k.Expr) -> Iterator[k.Expr]:
    match formula:
        case k.Prim(Op.AND, operands):
            for operand in operands:
                yield from _conjuncts(operand)
        case k.Call(definition, ()):
            yield from _conjuncts(definition.body)
        case k.Let(body=body) | k.Aggregate(Kind.FORALL, body=body):
            yield from (formula.with_parts((*formula.parts[:-1], part)) for part in _conjuncts(body))
        case _:
            yield formula
