"""Temporal formulas. Each is true or false at a position of the string, and equal ones are one object."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from fomaj.logic.source import NOWHERE, Span


class Modality(Enum):
    """In the comments, `detail` is d, and the operands are φ and ψ."""

    LETTER = auto()  # the letter here is d
    NOT = auto()
    AND = auto()  # true with no operands
    SHIFT = auto()  # there is a position d to the right, and φ holds there. d may be negative.
    FROM = auto()  # the position is at least d, which is above 0
    PERIODIC = auto()  # for d = (m, r): the position is r modulo m
    SINCE = auto()  # ψ holds at an earlier position, and φ at all between that and this
    UNTIL = auto()  # the same, to the right
    AT_LAST = auto()  # there is a last position, and φ holds there
    AT_LEAST = auto()  # for d = (terms, k): the sum is at least k, with a (weight, Stretch) in terms for each operand
    # These hold of variables, and are gone once every variable is bound.
    AT = auto()  # φ holds at the variable d
    AHEAD = auto()  # for d = (x, y, c): x - y >= c
    BETWEEN = auto()  # for d = (x, y): φ holds at some z with x < z < y


class Stretch(Enum):
    """The positions that a count runs over. A prefix and a suffix include the present one."""

    PREFIX = auto()
    SUFFIX = auto()
    WHOLE = auto()


@dataclass(frozen=True, eq=False)
class Temporal:
    modality: Modality
    operands: tuple[Temporal, ...]
    detail: Any
    span: Span  # of the subformula for which it was first made
    number: int  # above those of its operands

    @property
    def is_connective(self) -> bool:
        return self.modality in (Modality.NOT, Modality.AND)

    @property
    def conjuncts(self) -> tuple[Temporal, ...]:
        return self.operands if self.modality is Modality.AND else (self,)


def parts_of(root: Temporal, enters: Callable[[Temporal], bool] = lambda _: True) -> list[Temporal]:
    """The formula and its subformulas, each after its operands."""
    found, pending = {root}, [root]
    while pending:
        if enters(formula := pending.pop()):
            pending += (new := set(formula.operands) - found)
            found |= new
    return sorted(found, key=lambda formula: formula.number)


def leaves_of(root: Temporal) -> Iterator[Temporal]:
    """What it is a Boolean combination of."""
    return (part for part in parts_of(root, lambda part: part.is_connective) if not part.is_connective)


class Temporals:
    """Makes temporal formulas, and leaves out what is plainly true or false."""

    def __init__(self) -> None:
        self.span = NOWHERE
        self._known: dict[tuple[Modality, tuple[Temporal, ...], Any], Temporal] = {}
        self.true = self.make(Modality.AND)
        self.false = self.make(Modality.NOT, self.true)

    def __len__(self) -> int:
        return len(self._known)

    def make(self, modality: Modality, *operands: Temporal, detail: Any = None) -> Temporal:
        key = (modality, operands, detail)
        if key not in self._known:
            self._known[key] = Temporal(modality, operands, detail, self.span, len(self._known))
        return self._known[key]

    def constant(self, truth: bool) -> Temporal:
        return self.true if truth else self.false

    def no(self, formula: Temporal) -> Temporal:
        return formula.operands[0] if formula.modality is Modality.NOT else self.make(Modality.NOT, formula)

    def all(self, formulas: Iterable[Temporal]) -> Temporal:
        flat = {part for own in formulas for part in own.conjuncts}
        if any(own.modality is Modality.NOT and flat.issuperset(own.operands[0].conjuncts) for own in flat):
            return self.false
        if len(flat) == 1:
            return flat.pop()
        return self.make(Modality.AND, *sorted(flat, key=lambda formula: formula.number))

    def any(self, formulas: Iterable[Temporal]) -> Temporal:
        return self.no(self.all(map(self.no, formulas)))

    def both(self, *formulas: Temporal) -> Temporal:
        return self.all(formulas)

    def either(self, *formulas: Temporal) -> Temporal:
        return self.any(formulas)

    def choice(self, condition: Temporal, then: Temporal, otherwise: Temporal) -> Temporal:
        if then is otherwise:
            return then
        return self.either(self.both(condition, then), self.both(self.no(condition), otherwise))

    def shift(self, formula: Temporal, distance: int) -> Temporal:
        if distance == 0 or formula is self.false:
            return formula
        if formula is self.true and distance < 0:
            return self.starting(-distance)
        if formula.modality is Modality.SHIFT and formula.detail * distance > 0:
            return self.shift(formula.operands[0], formula.detail + distance)
        return self.make(Modality.SHIFT, formula, detail=distance)

    def starting(self, position: int) -> Temporal:
        return self.true if position <= 0 else self.make(Modality.FROM, detail=position)

    def reaching(self, direction: int, holding: Temporal, goal: Temporal) -> Temporal:
        """Since for the direction -1, and until for 1."""
        if goal is self.false or holding is self.false or goal is self.true:
            return self.shift(goal, direction)
        return self.make(Modality.SINCE if direction < 0 else Modality.UNTIL, holding, goal)

    def at_last(self, formula: Temporal) -> Temporal:
        return formula if formula is self.false else self.make(Modality.AT_LAST, formula)

    def replaced(self, root: Temporal, replacement: Callable[[Temporal], Temporal]) -> Temporal:
        """With other formulas in the place of its leaves."""
        new: dict[Temporal, Temporal] = {}
        for part in parts_of(root, lambda part: part.is_connective):
            if part.modality is Modality.NOT:
                new[part] = self.no(new[part.operands[0]])
            elif part.modality is Modality.AND:
                new[part] = self.all(new[operand] for operand in part.operands)
            else:
                new[part] = replacement(part)
        return new[root]
