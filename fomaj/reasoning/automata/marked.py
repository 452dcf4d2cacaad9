"""Automata that compute an integer from a string with marked positions, and their products.

A free variable is a track beside the string, with a mark at the variable's position. An automaton must be right when
each of its tracks has exactly one mark, and nothing ever depends on what it gives otherwise.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fomaj.reasoning.automata.exploring import Moves, explore
from fomaj.reasoning.automata.minimising import classes_of, numbered
from fomaj.reasoning.budget import Budget

Track: TypeAlias = int
Columns: TypeAlias = NDArray[np.int32]
# From the outputs of the operands that can change no more, and None for the others: the result, if that is enough.
Shortcut: TypeAlias = Callable[[list[int | None]], int | None]


@dataclass(frozen=True, eq=False)
class Marked:
    """A minimal automaton that starts in state 0, and gives the output of the state in which it ends.

    Letters and marks that act alike share a column of `moves`: `columns[letter, mark on tracks[0], ...]`. The first
    axis has one entry if the letter does not matter. A truth value is 0 or 1.
    """

    tracks: tuple[Track, ...]
    columns: Columns
    moves: Moves
    outputs: tuple[int, ...]

    @property
    def constant(self) -> int | None:
        return self.outputs[0] if len(self.outputs) == 1 else None

    @cached_property
    def settled(self) -> list[int | None]:
        """For each state that cannot be left, its output."""
        stays = (self.moves == np.arange(len(self.moves))[:, None]).all(axis=1).tolist()
        return [output if is_sink else None for output, is_sink in zip(self.outputs, stays, strict=True)]

    def renamed(self, names: Mapping[Track, Track]) -> Marked:
        return replace(self, tracks=tuple([names.get(track, track) for track in self.tracks]))

    def columns_on(self, tracks: Sequence[Track]) -> Columns:
        """`columns` with an axis for each of these tracks, which has one entry if the track is not this one's."""
        order = [1 + self.tracks.index(track) for track in tracks if track in self.tracks]
        shape = [len(self.columns), *[2 if track in self.tracks else 1 for track in tracks]]
        return self.columns.transpose(0, *order).reshape(shape)

    @cached_property
    def _contents(self) -> tuple[object, ...]:
        return self.tracks, self.columns.tobytes(), self.moves.tobytes(), self.outputs

    def __hash__(self) -> int:
        return hash(self._contents)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Marked) and self.outputs == other.outputs and self._contents == other._contents


_ONE_COLUMN, _ONE_STATE = np.zeros(1, np.int32), np.zeros((1, 1), np.int32)


def constant(output: int) -> Marked:
    return Marked((), _ONE_COLUMN, _ONE_STATE, (int(output),))


NEVER, ALWAYS = constant(0), constant(1)


def minimal(tracks: Sequence[Track], columns: Columns, moves: Moves, outputs: Sequence[int], budget: Budget) -> Marked:
    """With no two states alike, no two columns alike, and no idle track. All the states must be reachable."""
    kinds, examples = numbered(outputs)
    if len(examples) == 1:
        return constant(outputs[0])
    classes, firsts = classes_of(moves, kinds, budget)
    moves = classes[moves[firsts]]
    merged, kept = numbered([column.tobytes() for column in moves.T])
    columns, needed = merged[columns], list(tracks)
    for axis in range(len(tracks), 0, -1):
        unmarked = np.asarray(columns.take(0, axis))
        if unmarked.tobytes() == columns.take(-1, axis).tobytes():
            columns = unmarked
            del needed[axis - 1]
    if len(columns) > 1 and (columns == columns[0]).all():
        columns = columns[:1]
    return Marked(tuple(needed), columns, moves[:, kept], tuple([int(outputs[first]) for first in firsts.tolist()]))


def mapped(function: Callable[[int], int], operand: Marked, budget: Budget) -> Marked:
    images = {output: int(function(output)) for output in set(operand.outputs)}
    outputs = tuple(map(images.__getitem__, operand.outputs))
    if len(set(images.values())) == len(images):
        return Marked(operand.tracks, operand.columns, operand.moves, outputs)
    return minimal(operand.tracks, operand.columns, operand.moves, outputs, budget)


def negated(formula: Marked) -> Marked:
    return Marked(formula.tracks, formula.columns, formula.moves, tuple([1 - output for output in formula.outputs]))


def product(
    function: Callable[..., int], operands: Sequence[Marked], budget: Budget, shortcut: Shortcut | None = None
) -> Marked:
    """The automaton whose output is the function of the operands' outputs."""
    fixed = [operand.constant for operand in operands]
    if None not in fixed:
        return constant(function(*fixed))
    if fixed.count(None) == 1:
        at = fixed.index(None)
        return mapped(lambda output: function(*fixed[:at], output, *fixed[at + 1 :]), operands[at], budget)
    tracks = list({track: None for operand in operands for track in operand.tracks})
    budget.check(32 * max(len(operand.columns) for operand in operands) << len(tracks))
    columns, origins = joint_columns([operand.columns_on(tracks) for operand in operands])
    budget.check(40 * len(origins[0]) * sum(len(operand.moves) for operand in operands))
    rows = [operand.moves[:, own].tolist() for operand, own in zip(operands, origins, strict=True)]
    settled, outputs = [operand.settled for operand in operands], [operand.outputs for operand in operands]
    sinks: dict[int, tuple[int, ...]] = {}

    def simplest(states: tuple[int, ...]) -> tuple[int, ...]:
        known = list(map(list.__getitem__, settled, states))
        result = function(*known) if None not in known else shortcut(known) if shortcut else None
        return states if result is None else sinks.setdefault(result, states)

    start = (0,) * len(operands)
    states, moves = explore(start, lambda at: zip(*map(list.__getitem__, rows, at), strict=True), budget, simplest)
    return minimal(tracks, columns, moves, [function(*map(tuple.__getitem__, outputs, at)) for at in states], budget)


def joint_columns(each: Sequence[Columns]) -> tuple[Columns, list[Columns]]:
    """A column for each combination of columns that occurs, and for each of these arrays its part in each."""
    joint, origins = each[0], [np.arange(each[0].max() + 1, dtype=np.int32)]
    for columns in each[1:]:
        width = int(columns.max()) + 1
        pairs = joint.astype(np.int64) * width + columns
        distinct = np.array(sorted(set(pairs.ravel().tolist())))
        joint, (earlier, own) = distinct.searchsorted(pairs).astype(np.int32), np.divmod(distinct, width)
        origins = [*[origin[earlier] for origin in origins], own]
    return joint, origins


def junction(decisive: int, formulas: Sequence[Marked], budget: Budget) -> Marked:
    """Their conjunction if the decisive value is 0, and their disjunction if it is 1."""
    if any(formula.constant == decisive for formula in formulas):
        return constant(decisive)
    formulas = [formula for formula in formulas if formula.constant is None]
    if len(formulas) <= 1:
        return formulas[0] if formulas else constant(1 - decisive)
    if len(formulas) > 3:
        half = len(formulas) // 2
        formulas = [junction(decisive, formulas[:half], budget), junction(decisive, formulas[half:], budget)]
    return product(max if decisive else min, formulas, budget, lambda known: decisive if decisive in known else None)


def chosen(condition: Marked, then: Marked, otherwise: Marked, budget: Budget) -> Marked:
    if condition.constant is not None or then == otherwise:
        return otherwise if condition.constant == 0 else then

    def shortcut(known: list[int | None]) -> int | None:
        return None if known[0] is None else known[1] if known[0] else known[2]

    return product(lambda holds, a, b: a if holds else b, [condition, then, otherwise], budget, shortcut)


def label_at(track: Track, labels: Sequence[int], missing: int, budget: Budget) -> Marked:
    """The label of the letter at the mark. `missing` is what it gives before it has seen a mark."""
    kinds, examples = numbered(labels)
    count = len(examples)
    budget.check(48 * count * count)
    moves = np.repeat(np.arange(count + 1, dtype=np.int32)[:, None], count + 1, axis=1)
    moves[0] = np.arange(count + 1)
    columns = np.stack([np.zeros_like(kinds), kinds + 1], axis=1)
    return minimal([track], columns, moves, [missing, *[labels[example] for example in examples]], budget)


def read_before(first: Track, second: Track) -> Marked:
    """Whether the mark on `first` is read strictly before that on `second`."""
    columns = np.array([[[0, 1], [2, 1]]], dtype=np.int32)
    return Marked((first, second), columns, np.array([[0, 1, 2], [1, 1, 1], [2, 2, 2]], dtype=np.int32), (0, 0, 1))


def of_table(moves: Moves, accepting: ArrayLike, budget: Budget, start: int = 0) -> Marked:
    """From a table with a column for each letter."""
    columns, kept = numbered([column.tobytes() for column in moves.T])
    states, moves = explore(start, moves[:, kept].tolist().__getitem__, budget)
    return minimal((), columns, moves, np.array(accepting, dtype=int)[states].tolist(), budget)


def reversal(automaton: Marked, budget: Budget) -> Marked:
    """A state is the set of the old states from which the letters so far, read backwards, are accepted.

    It is minimal as it comes, since every old state is reachable (Brzozowski).
    """
    columns, size = np.ascontiguousarray(automaton.moves.T).astype(np.intp), len(automaton.moves)

    def successors(state: bytes) -> Iterable[bytes]:
        rows = np.frombuffer(state, np.uint8).take(columns).tobytes()
        return [rows[at : at + size] for at in range(0, len(rows), size)]

    states, moves = explore(bytes(automaton.outputs), successors, budget)
    return Marked((), automaton.columns, moves, tuple([state[0] for state in states]))
