"""Quantifiers and aggregates. A variable over a range becomes one over the positions for each of its digits."""

from collections.abc import Callable
from dataclasses import dataclass

from fomaj.export import schemas as sc
from fomaj.export import terms as t
from fomaj.export import words
from fomaj.export.intervals import Interval
from fomaj.export.schemas import FALSE, TRUE, Form, Node, Variables
from fomaj.export.selection import pick
from fomaj.export.terms import Term

Test = Callable[[Term], Node]
Summand = Callable[[Term], Term]


@dataclass(frozen=True)
class Range:
    start: Term
    end: Term

    @property
    def size(self) -> Term:
        return t.greater(t.subtract(self.end, self.start), t.ZERO)

    @property
    def interval(self) -> Interval:
        return Interval(self.start.layout.low, self.end.layout.high - 1)

    def variable(self) -> tuple[Variables, Node, Term]:
        """New variables, the condition that they spell a value in the range, and that value. The order is kept."""
        size, interval = self.size, self.interval
        width = Interval.of(0, size.layout.high - 1).width
        if not interval.is_signed and interval.width <= width:
            value = t.of_variables(variables := sc.fresh(interval.width))
            is_inside = sc.both(t.at_most(self.start, value), t.less(value, self.end))
        else:
            steps = t.of_variables(variables := sc.fresh(width))
            value, is_inside = t.add(self.start, steps), t.less(steps, size)
        return variables, is_inside, t.within(value, interval)


def _witnesses(over: Range, test: Test) -> tuple[Variables, Node, Term]:
    variables, is_inside, value = over.variable()
    return variables, FALSE if is_inside is FALSE else sc.both(is_inside, test(value)), value


def exists(over: Range, test: Test) -> Node:
    return sc.quantified(Form.EXISTS, *_witnesses(over, test)[:2])


def forall(over: Range, test: Test) -> Node:
    variables, is_inside, value = over.variable()
    return sc.quantified(Form.FORALL, variables, sc.one_of(sc.negation(is_inside), test(value)))


def majority(over: Range, test: Test) -> Node:
    variables, is_inside, value = over.variable()
    if len(variables) == 1 and is_inside is TRUE:
        return sc.quantified(Form.MAJORITY, variables, test(value))
    votes = count(over, test)
    return t.less(over.size, t.add(votes, votes))


def _summed(variables: Variables, word: Node, interval: Interval) -> Term:
    """The sum of the word over all values of the variables, each of which adds at most one digit."""
    for variable in variables:
        width = min(words.width_of(word) + 1, interval.width)
        word = words.total(variable, words.resized(word, width, True) if interval.is_signed else word, width)
    return t.of_word(words.resized(word, interval.width, interval.is_signed), interval)


def count(over: Range, test: Test) -> Term:
    variables, holds, _ = _witnesses(over, test)
    if holds is FALSE:
        return t.ZERO
    first_count = words.count(sc.family(variables[:1], holds))
    return _summed(variables[1:], first_count, Interval.of(0, over.size.layout.high))


def total(over: Range, summand: Summand) -> Term:
    variables, is_inside, value = over.variable()
    term = t.choose(is_inside, summand(value), t.ZERO)
    interval = Interval.of(0, over.size.layout.high) * term.layout
    if term.layout == Interval.of(0, 1):
        return _summed(variables[1:], words.count(sc.family(variables[:1], t.equal(term, t.ONE))), interval)
    term = t.within(term, term.layout | Interval.of(-1 if interval.is_signed else 0, 0))
    return _summed(variables, term.node, interval)


def _best(variables: Variables, holds: Node, value: Term, key: Term, is_least: bool, otherwise: Term) -> Term:
    """The value where the condition holds and the key is least, or greatest."""
    if holds is FALSE:
        return otherwise
    gaps, options = len(variables), sc.family(variables, sc.bundle([holds, key.node, value.node]))

    def at(xs: Variables, place: int) -> Node:
        return sc.part(sc.member(options, xs), place)

    def beats(ys: Variables, xs: Variables) -> Node:
        rival, own = Term(at(ys, 1), key.layout), Term(at(xs, 1), key.layout)
        return sc.both(t.less(rival, own) if is_least else t.less(own, rival), at(ys, 0))

    chosen = sc.family_of(gaps, lambda xs: sc.both(at(xs, 0), sc.negation(sc.exists(gaps, lambda ys: beats(ys, xs)))))
    best = Term(pick(chosen, sc.family_of(gaps, lambda xs: at(xs, 2))), value.layout)
    return t.choose(sc.exists(gaps, lambda xs: at(xs, 0)), best, otherwise)


def witness(over: Range, test: Test, is_least: bool) -> Term:
    variables, holds, value = _witnesses(over, test)
    otherwise = over.end if is_least else t.offset(over.start, -1)
    return _best(variables, holds, value, t.of_variables(variables), is_least, otherwise)


def extreme(over: Range, summand: Summand, is_least: bool) -> Term:
    variables, is_inside, value = over.variable()
    term = summand(value)
    return _best(variables, is_inside, term, term, is_least, t.ZERO)
