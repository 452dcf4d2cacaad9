"""Binding a variable y: a quantifier or a count becomes a modality at the one other variable x that its body has.

Once it is settled what holds at x, and whether y is far to the left of x, close by, or far to the right, the body
speaks of y alone. That is how two-variable logic becomes temporal logic (Etessami, Vardi and Wilke).
"""

from collections.abc import Callable, Iterator
from itertools import islice

from fomaj.reasoning.temporal.formulas import Modality, Stretch, Temporal, leaves_of
from fomaj.reasoning.temporal.terms import Cases, Occurrences, Position, TemporalAtoms, WeightedSum

FARTHEST = 512  # the greatest offset that is written out
_MOST_SPLITS = 2048
_OF_VARIABLES = (Modality.AT, Modality.AHEAD, Modality.BETWEEN)
_THREE_POSITIONS = "relates three positions, in another way than since and until do"


def variables_of(leaf: Temporal) -> tuple[Position, ...]:
    if leaf.modality not in _OF_VARIABLES:
        return ()
    return (leaf.detail,) if leaf.modality is Modality.AT else leaf.detail[:2]


class TemporalBinders(TemporalAtoms):
    def unanchored(self, formula: Temporal) -> Temporal:
        """A formula of one variable, as one that holds at that position."""
        return self.replaced(formula, lambda leaf: leaf.operands[0] if leaf.modality is Modality.AT else leaf)

    def renamed(self, formula: Temporal, old: Position, new: Position) -> Temporal:
        def with_new(leaf: Temporal) -> Temporal:
            if old not in variables_of(leaf):
                return leaf
            detail = new if leaf.detail is old else tuple(new if own is old else own for own in leaf.detail)
            return self.make(leaf.modality, *leaf.operands, detail=detail)

        return self.replaced(formula, with_new)

    def exists(self, y: Position, body: Temporal) -> Temporal:
        return self.any(self.both(given, self._exists(y, rest)) for given, rest in self._apart_from(y, body))

    def count(self, y: Position, body: Temporal) -> Cases:
        return self.chosen((given, self._count(y, rest)) for given, rest in self._apart_from(y, body))

    def _apart_from(self, y: Position, body: Temporal) -> list[tuple[Temporal, Temporal]]:
        return self._split(body, lambda leaf: y not in variables_of(leaf))

    def _split(self, body: Temporal, is_chosen: Callable[[Temporal], bool]) -> list[tuple[Temporal, Temporal]]:
        """The cases for the chosen leaves: the condition of each, and what is left of the body there."""

        def split(given: Temporal, rest: Temporal) -> Iterator[tuple[Temporal, Temporal]]:
            if (leaf := next(filter(is_chosen, leaves_of(rest)), None)) is None:
                yield given, rest
                return
            holds = self.replaced(
                rest, lambda own: self.false if _exclude(leaf, own) else self.true if own is leaf else own
            )
            fails = self.replaced(rest, lambda own: self.false if own is leaf else own)
            yield from split(self.both(given, leaf), holds)
            yield from split(self.both(given, self.no(leaf)), fails)

        cases = list(islice(split(self.true, body), _MOST_SPLITS + 1))
        if len(cases) > _MOST_SPLITS:
            raise self.refusal("has too many cases to be written out")
        return cases

    def _exists(self, y: Position, body: Temporal) -> Temporal:
        match _others(y, body):
            case []:
                alone = self.unanchored(body)
                return self.at_last(self.either(alone, self.reaching(-1, self.true, alone)))
            case [x]:
                left, right = self._reach(x, body)
                near = [self._near(x, body, offset) for offset in range(left + 1, right)]
                return self.at(x, self.either(*near, self._beyond(x, body, left), self._beyond(x, body, right)))
            case [_, _]:
                return self._between(y, body)
        raise self.refusal(_THREE_POSITIONS)

    def _count(self, y: Position, body: Temporal) -> Cases:
        others = _others(y, body)
        if len(others) > 1 or any(leaf.modality is Modality.BETWEEN for leaf in leaves_of(body)):
            raise self.refusal("counts positions by where they lie from two others")
        if not others:
            return self._occurrences(self.unanchored(body), Stretch.WHOLE, None)
        x = others[0]
        left, right = self._reach(x, body)
        here = self._near(x, body, 0)
        before, after = (self.shift(self.unanchored(self._placed(x, body, d)), d - _sign(d)) for d in (left, right))
        total = self.plus(self._occurrences(before, Stretch.PREFIX, x), self._occurrences(after, Stretch.SUFFIX, x))
        # The prefix and the suffix include x itself.
        added, taken = [here], [before, after]
        if here in taken:
            taken.remove(added.pop())
        added += [self._near(x, body, offset) for offset in range(left + 1, right) if offset]
        for formula, times in [*((own, 1) for own in added), *((own, -1) for own in taken)]:
            total = self.plus(total, self.one_if(self.at(x, formula)), times)
        return total

    def _occurrences(self, formula: Temporal, stretch: Stretch, x: Position | None) -> Cases:
        if formula is self.false:
            return self.number(0)
        if formula is self.true and x is not None:
            prefix = WeightedSum.of(x, 1)
            return {prefix if stretch is Stretch.PREFIX else WeightedSum.of(self.n, 1) - prefix: self.true}
        if x is None and (held := self._but_the_last(formula)) is not None:
            return self.plus(self._occurrences(held, stretch, x), self.one_if(self.at_last(held)), -1)
        return {WeightedSum.of(Occurrences(formula, stretch, x)): self.true}

    def _but_the_last(self, formula: Temporal) -> Temporal | None:
        """The φ of "φ, and not the last position": a count up to `n - 1` need not look ahead."""
        has_next, conjuncts = self.shift(self.true, 1), formula.conjuncts
        return self.all(own for own in conjuncts if own is not has_next) if has_next in conjuncts else None

    def _reach(self, x: Position, body: Temporal) -> tuple[int, int]:
        """The offsets of y from x, one below 0 and one above, past which no comparison of the two changes."""
        steps = [_step(x, leaf) for leaf in leaves_of(body) if leaf.modality is Modality.AHEAD]
        left, right = min([0, *steps]) - 1, max([1, *steps])
        if right - left > FARTHEST:
            raise self.refusal(f"has an offset of more than {FARTHEST}")
        return left, right

    def _placed(self, x: Position, body: Temporal, offset: int) -> Temporal:
        """The body where y is `x + offset`, as far as the order of the two decides it."""

        def decided(leaf: Temporal) -> Temporal:
            if leaf.modality is Modality.AHEAD:
                return self.constant((offset >= _step(x, leaf)) == (leaf.detail[1] is x))
            is_backwards = leaf.modality is Modality.BETWEEN and (offset <= 0 if leaf.detail[0] is x else offset >= 0)
            return self.false if is_backwards else leaf

        return self.replaced(body, decided)

    def _near(self, x: Position, body: Temporal, offset: int) -> Temporal:
        """That the body holds of `y = x + offset`, as a formula at x."""

        def at_y(leaf: Temporal) -> Temporal:
            if leaf.modality is Modality.AT:
                return leaf.operands[0]
            return self.any(self.shift(leaf.operands[0], -_sign(offset) * gap) for gap in range(1, abs(offset)))

        return self.shift(self.replaced(self._placed(x, body, offset), at_y), offset)

    def _beyond(self, x: Position, body: Temporal, offset: int) -> Temporal:
        """That the body holds of some y at that offset or farther, as a formula at x."""
        direction, found = _sign(offset), []
        for given, rest in self._split(self._placed(x, body, offset), lambda leaf: leaf.modality is Modality.BETWEEN):
            if (goal := self.unanchored(rest)) is self.false:
                continue
            literals = given.conjuncts
            met = [own.operands[0] for own in literals if own.modality is Modality.BETWEEN]
            holding = self.all(self.no(own.operands[0].operands[0]) for own in literals if own.modality is Modality.NOT)
            if len(met) > 1 or (met and abs(offset) > 1):
                raise self.refusal(_THREE_POSITIONS)
            reached = self.reaching(direction, holding, goal)
            if met:
                reached = self.reaching(direction, holding, self.both(holding, met[0], reached))
            passed = [self.shift(holding, direction * gap) for gap in range(1, abs(offset)) if holding is not self.true]
            found.append(self.both(*passed, self.shift(reached, offset - direction)))
        return self.any(found)

    def _between(self, z: Position, body: Temporal) -> Temporal:
        """`exists z`, where the body holds only of a z between two other variables."""
        orders = [leaf for leaf in leaves_of(body) if leaf.modality is not Modality.AT]
        if len(orders) != 2 or any(leaf.modality is not Modality.AHEAD for leaf in orders):
            raise self.refusal(_THREE_POSITIONS)
        cases = [case for case in self._split(body, orders.__contains__) if case[1] is not self.false]
        if len(cases) != 1 or len(literals := cases[0][0].operands) != 2 or cases[0][0].modality is not Modality.AND:
            raise self.refusal(_THREE_POSITIONS)
        bounds = {}
        for literal in literals:
            leaf = literal.operands[0] if literal.modality is Modality.NOT else literal
            other = next(own for own in variables_of(leaf) if own is not z)
            bounds[(leaf.detail[0] is z) == (literal is leaf)] = other, _step(other, leaf)
        if len(bounds) != 2 or not {step for _, step in bounds.values()} <= {0, 1}:
            raise self.refusal(_THREE_POSITIONS)
        (x, first), (y, end), formula = bounds[True], bounds[False], self.unanchored(cases[0][1])
        found = [self.make(Modality.BETWEEN, formula, detail=(x, y))]
        for edge in [x] * (first == 0) + [y] * (end == 1):
            is_inside = self.not_negative(WeightedSum.of(y, end - first - 1) - WeightedSum.of(x))
            found.append(self.both(is_inside, self.at(edge, formula)))
        return self.any(found)


def _others(y: Position, body: Temporal) -> list[Position]:
    return [*dict.fromkeys(own for leaf in leaves_of(body) for own in variables_of(leaf) if own is not y)]


def _step(x: Position, order: Temporal) -> int:
    """The comparison of x with another variable changes between the offsets `step - 1` and `step`."""
    least: int = order.detail[2]
    return least if order.detail[1] is x else 1 - least


def _sign(offset: int) -> int:
    return 1 if offset > 0 else -1


def _exclude(a: Temporal, b: Temporal) -> bool:
    """Whether they name two different letters, or remainders, of one position."""
    while (
        a.modality is b.modality
        and a.modality in (Modality.AT, Modality.SHIFT, Modality.AT_LAST)
        and a.detail == b.detail
    ):
        a, b = a.operands[0], b.operands[0]
    if a.modality is not b.modality or a is b:
        return False
    return a.modality is Modality.LETTER or (a.modality is Modality.PERIODIC and a.detail[0] == b.detail[0])
