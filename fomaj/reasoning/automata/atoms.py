"""The primitives and the questions about letters, as automata."""

import operator
from collections.abc import Callable, Container, Hashable, Sequence
from itertools import count

from fomaj.logic.kernel import Op
from fomaj.logic.primitives import MEANING, is_prime
from fomaj.logic.symbolic import Meaning
from fomaj.reasoning.automata.marked import Marked, Track, chosen, constant, junction, label_at, negated, product
from fomaj.reasoning.automata.projection import greatest
from fomaj.reasoning.automata.tallies import Reckoner, Tally
from fomaj.reasoning.automata.values import by_cases, either, renamed, tracks_of
from fomaj.reasoning.findings import OutsideFragment

_FIRST_BOUND_TRACK = 1 << 32  # those below are for the parameters of what is remembered
_WIDEST_SHIFT = 64

_BEYOND = {
    Op.DIV: "it divides by a number that can grow without bound",
    Op.MOD: "it takes a remainder by a number that can grow without bound",
    Op.SHIFT: "it shifts by a number that can grow without bound",
    Op.BIT: "it reads a bit whose place can grow without bound",
}


class Atoms:
    """It remembers what it has built, also between attempts that run out of memory."""

    def __init__(self, alphabet: Sequence[str], reckoner: Reckoner) -> None:
        self.alphabet, self.reckoner = alphabet, reckoner
        self._known: dict[Hashable, Meaning] = {}
        self._tracks = count(_FIRST_BOUND_TRACK)

    def new_track(self) -> Track:
        return next(self._tracks)

    def remembered(self, name: Hashable, arguments: tuple[Meaning, ...], build: Callable[..., Meaning]) -> Meaning:
        """`build(*arguments)`, built once for all the arguments that differ only in the names of their tracks."""
        tracks = list(dict.fromkeys(tracks_of(arguments)))
        standard = renamed(arguments, {track: place for place, track in enumerate(tracks)})
        if (found := self._known.get((name, standard))) is None:
            found = self._known[name, standard] = build(*standard)
        return renamed(found, dict(enumerate(tracks)))

    def less(self, a: Tally, b: Tally) -> Marked:
        formula: Marked = self.remembered(Op.LT, (self.reckoner.minus(b, a),), self.reckoner.is_positive)
        return formula

    def equal(self, a: Tally, b: Tally) -> Marked:
        formula: Marked = self.remembered(Op.EQ, (self.reckoner.minus(b, a),), self.reckoner.is_zero)
        return formula

    def within(self, term: Tally, start: Tally, end: Tally) -> list[Marked]:
        """The two conditions for the term to lie in the range."""
        return [self.less(start, term.shifted(1)), self.less(term, end)]

    def has(self, position: Tally, letters: Container[str]) -> Marked:
        return self._label(position, tuple([int(own in letters) for own in self.alphabet]), 0)

    def rank(self, position: Tally) -> Marked:
        return self._label(position, tuple(range(len(self.alphabet))), -1)

    def same(self, a: Tally, b: Tally) -> Marked:
        def build(a: Tally, b: Tally) -> Marked:
            return product(
                lambda first, second: first == second >= 0, [self.rank(a), self.rank(b)], self.reckoner.budget
            )

        formula: Marked = self.remembered("same", (a, b), build)
        return formula

    def _label(self, position: Tally, labels: tuple[int, ...], off: int) -> Marked:
        """The label of the letter there. `off` is the label off the string, and no other is less."""
        budget = self.reckoner.budget

        def build(position: Tally) -> Marked:
            if position.positions and position == Tally.at(track := position.positions[0][0]):
                return label_at(track, labels, off, budget)
            here = Tally.at(track := self.new_track())
            label = chosen(self.equal(here, position), self._label(here, labels, off), constant(off), budget)
            return greatest(label, track, off, budget)

        label: Marked = self.remembered((labels, off), (position,), build)
        return label

    def primitive(self, op: Op, operands: Sequence[Meaning]) -> Meaning:
        """Any but AND and OR, whose operands are translated only as they are needed."""
        on = self.reckoner
        match op, operands:
            case Op.NOT, [a]:
                return negated(a)
            case Op.XOR, [a, b]:
                return product(operator.ne, [a, b], on.budget)
            case Op.LT, [a, b]:
                return self.less(a, b)
            case Op.LE, [a, b]:
                return self.less(a, b.shifted(1))
            case Op.EQ, [a, b]:
                return self.equal(a, b)
            case Op.ADD, [a, b]:
                return on.plus(a, b)
            case Op.SUB, [a, b]:
                return on.minus(a, b)
        if all(term.is_bounded for term in operands):
            return self._on_bounded(op, operands)
        match op, operands:
            case Op.MUL, [a, b]:
                return on.times(a, b)
            case Op.LESSER, [a, b]:
                return either(self.less(a, b), a, b, on) if self.less(b, a).constant != 0 else a
            case Op.GREATER, [a, b]:
                return either(self.less(b, a), a, b, on) if self.less(a, b).constant != 0 else a
            case Op.BIT, [a, b] if a.is_bounded:
                number = self._finite(op, a)
                place = on.clamped(b, -1, max(number.outputs).bit_length())
                return product(MEANING[op], [number, place], on.budget)
            case Op.DIV | Op.MOD | Op.SHIFT | Op.BIT, [a, b]:
                return by_cases(self._finite(op, b), lambda second: self._by_constant(op, a, second), on)
            case Op.POWMOD, [a, b, c]:
                return by_cases(self._finite(op, c), lambda modulus: self._power(a, b, modulus), on)
        return self._on_bounded(op, operands)

    def _on_bounded(self, op: Op, operands: Sequence[Tally]) -> Meaning:
        result = product(MEANING[op], [self._finite(op, term) for term in operands], self.reckoner.budget)
        return result if op is Op.BIT else Tally.of(result)

    def _finite(self, op: Op, term: Tally) -> Marked:
        if (found := self.reckoner.finite(term)) is None:
            raise OutsideFragment(_BEYOND.get(op, f"it takes `{op}` of a number that can grow without bound"))
        return found

    def _power(self, base: Tally, exponent: Tally, modulus: int) -> Tally:
        """From the first on, the powers repeat after `modulus - 1` steps (Fermat)."""
        if not is_prime(modulus):
            return Tally()
        on = self.reckoner
        cycled = on.remainder(exponent.shifted(-1), modulus - 1).shifted(1)
        small = either(self.less(Tally(), exponent), cycled, Tally.of(on.clamped(exponent, -1, 0)), on)
        power: Tally = self._on_bounded(Op.POWMOD, [on.remainder(base, modulus), small, Tally(modulus)])
        return power

    def _by_constant(self, op: Op, term: Tally, second: int) -> Meaning:
        on = self.reckoner
        if op in (Op.DIV, Op.MOD):
            return self.remembered(
                (op, second), (term,), lambda a: (on.quotient if op is Op.DIV else on.remainder)(a, second)
            )
        if second > _WIDEST_SHIFT:
            raise OutsideFragment(f"it would count modulo 2^{second}")
        if op is Op.SHIFT:
            return on.quotient(term, 1 << max(second, 0))
        if second < 0:
            return constant(False)
        is_set = self.less(Tally((1 << second) - 1), on.remainder(term, 2 << second))
        return junction(0, [self.less(Tally(-1), term), is_set], on.budget)
