"""The search for a string on which two descriptions of a language differ."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from fomaj._wording import option
from fomaj.errors import FomajError
from fomaj.formula import Formula
from fomaj.logic.alphabets import Alphabet
from fomaj.logic.quoting import quoted, visible, width
from fomaj.workbench.amounts import Lengths
from fomaj.workbench.blocks import Block, String
from fomaj.workbench.display import counted
from fomaj.workbench.forecast import Warn, forewarned
from fomaj.workbench.languages import Decider, OfTransformer, Party, language
from fomaj.workbench.pairing import Doubts, Parties
from fomaj.workbench.running import Runner
from fomaj.workbench.sources import Declared, StringSource, UpTo, choose, given

if TYPE_CHECKING:
    from fomaj.workbench.positions import AtEachPosition

Named = tuple[object, str | None]  # what describes a language, and its name if the caller has one


@dataclass(frozen=True, repr=False)
class Comparison:
    """True if no difference was found."""

    counterexample: String | None
    accepted: tuple[bool, bool] | None  # the two verdicts on it
    compared: int  # the strings tried, the counterexample included
    up_to: int | None  # if these were all the strings up to a length
    names: tuple[str, str]
    caveats: tuple[str, ...]  # where a transformer is undefined or undecided, or a letter was not tried
    min_length: int = 0  # of the strings up to that length
    position: int | None = None  # against a definition: the first at which they differ,
    values: tuple[Any, Any] | None = None  # and what each side gives there
    _shown: tuple[str, str] | None = None  # those values, for people

    def __bool__(self) -> bool:
        return self.counterexample is None

    def __str__(self) -> str:
        if self.counterexample is None:
            lengths = f" of lengths {self.min_length} to" if self.min_length else " up to length"
            tried = counted(self.compared, "string") + ("" if self.up_to is None else f"{lengths} {self.up_to}")
            untried = "other" if self.up_to is None or self.min_length else "longer"
            lines = [f"no difference on the {tried}, between", *(f"  {name}" for name in self.names)]
            lines.append(f"This is no proof: they may differ on {untried} strings.")
        else:
            where = "" if self.position is None else f" at position {self.position}"
            shortest = "" if self.up_to is None else ", and on no shorter string"
            least = f" of {self.min_length} or more letters" * bool(self.min_length)
            said = self._shown or ["accept" if accepted else "reject" for accepted in self.accepted or ()]
            gaps = [" " * (max(map(width, said)) - width(own)) for own in said]
            lines = [f"they differ on {quoted(self.counterexample)}{where}{shortest}{least}"]
            lines += [f"{own}{gap}  {name}" for own, gap, name in zip(said, gaps, self.names, strict=True)]
        lines += [line for caveat in self.caveats for line in f"note: {caveat}".split("\n")]
        return "\n".join(map(visible, lines))

    __repr__ = __str__


def compare(
    first: object,
    second: object,
    up_to: int | None = None,
    *,
    strings: Iterable[str | Sequence[str]] | None = None,
    random: int | None = None,
    length: Lengths | None = None,
    seed: int | None = None,
    sample: int | None = None,
    min_length: int | None = None,
    definition: str | None = None,
    tolerance: float | None = None,
    alphabet: Sequence[str] | None = None,
    exact: bool = False,
    precision: int | str | None = None,
    error_bits: int | str | None = None,
    engine: str = "native",
    jobs: int | None = None,
    scheduler: Any = None,
) -> Comparison:
    """Looks for a string on which two languages differ: with `up_to`, for a shortest one.

    Each is a Formula, a Transformer, an Automaton, a compiled regular expression, or a function from a string to a
    truth value. Finding no difference proves nothing about the strings that were not tried: `prove` does that.
    With `definition`, a Transformer's outputs are held against that definition of a Formula, at every position.
    """
    arithmetic = {"exact": exact, "precision": precision, "error_bits": error_bits}
    contest = Contest.of([(first, None), (second, None)], arithmetic, engine, definition, tolerance)
    source = choose(given(strings), up_to, random, length, seed, sample=sample, min_length=min_length)
    letters = contest.parties.alphabet(alphabet, needed=strings is None and sample is None)
    return contest.search(source, letters, Runner(jobs, scheduler))


@dataclass(frozen=True)
class _Finding:
    """What a block holds up to its first difference."""

    place: int | None  # of that difference
    caveats: tuple[dict[int, str], ...]  # of each side
    accepted: tuple[bool, bool] | None = None
    position: int | None = None
    values: tuple[Any, Any] | None = None
    shown: tuple[str, str] | None = None


@dataclass(frozen=True)
class _ByVerdicts:
    first: Decider
    second: Decider

    def __call__(self, block: Block, jobs: int | None) -> _Finding:
        first, second = self.first.decide(block, jobs), self.second.decide(block, jobs)
        differs = first.verdicts != second.verdicts
        place = int(differs.argmax())
        accepted = bool(first.verdicts[place]), bool(second.verdicts[place])
        return _Finding(place if differs[place] else None, (first.caveats, second.caveats), accepted)


@dataclass(frozen=True)
class _ByPositions:
    held: AtEachPosition
    is_model_first: bool

    def __call__(self, block: Block, jobs: int | None) -> _Finding:
        doubts: dict[int, str] = {}
        finding = _Finding(None, self._in_order(doubts, {}))
        for place, string in enumerate(block.each()):
            mismatch, doubt = self.held.on(string, jobs)
            if doubt:
                doubts[place] = doubt
            if mismatch:
                values = self._in_order(mismatch.found.value, mismatch.wanted)
                shown = self._in_order(mismatch.found.text, self.held.shown(mismatch.wanted))
                return replace(finding, place=place, position=mismatch.position, values=values, shown=shown)
        return finding

    def _in_order(self, of_model: Any, of_definition: Any) -> tuple[Any, Any]:
        return (of_model, of_definition) if self.is_model_first else (of_definition, of_model)


@dataclass(frozen=True)
class Contest:
    """Two sides, and how a difference between them is found in a block."""

    parties: Parties
    task: Callable[[Block, int | None], _Finding]

    @staticmethod
    def of(
        named: Sequence[Named], arithmetic: dict[str, Any], engine: str, definition: str | None, tolerance: object
    ) -> Contest:
        if definition is not None:
            return _at_each_position(named, arithmetic, engine, definition, tolerance)
        if tolerance is not None:
            raise FomajError(f"{option('tolerance')} goes with {option('definition')}")
        first, second = (language(described, arithmetic, engine, name) for described, name in named)
        (parties := Parties([first, second])).require_use_for(arithmetic)
        return Contest(parties, _ByVerdicts(first, second))

    def search(self, source: StringSource, letters: Declared, runner: Runner, warn: Warn | None = None) -> Comparison:
        """`warn` is told if the search is going to be a long one."""
        source, (first, second) = self.parties.supplied(source), self.parties.sides
        self.parties.expect(source.total(letters))
        blocks = source.blocks(letters) if warn is None else forewarned([first, second], source, letters, warn)
        watched = self.parties.watched(blocks, Alphabet.of(letters, source.tokens), runner.remark)
        names, untried = (first.name, second.name), self.parties.untried(letters)
        up_to, least = (source.length, source.least) if isinstance(source, UpTo) else (None, 0)
        compared, doubts = 0, [Doubts(name) for name in names]
        for part, found in runner.map(self.task, watched):
            if (place := found.place) is not None:
                sides = zip(names, found.caveats, strict=True)
                notes = [f"{name} has no clear verdict on it:\n  {own[place]}" for name, own in sides if place in own]
                scope = compared + place + 1, up_to, names, (*notes, *untried), least
                return Comparison(part.string(place), found.accepted, *scope, found.position, found.values, found.shown)
            compared += part.count
            for side, caveats in zip(doubts, found.caveats, strict=True):
                side.add(part, caveats)
        if not compared:
            raise FomajError("there are no strings to compare on")
        notes = [str(side) for side in doubts if side.count]
        return Comparison(None, None, compared, up_to, names, (*notes, *untried), least)


def _at_each_position(
    named: Sequence[Named], arithmetic: dict[str, Any], engine: str, definition: str, tolerance: object
) -> Contest:
    from fomaj.transformer.model import Transformer
    from fomaj.workbench.positions import AtEachPosition, OfDefinition

    is_model_first = isinstance(named[0][0], Transformer)
    (model, model_name), (formula, formula_name) = named if is_model_first else reversed(named)
    if not isinstance(model, Transformer) or not isinstance(formula, Formula):
        raise FomajError(
            f"{option('definition')} holds a transformer against a definition of a formula, so give one of each\n"
            "hint: `prove` compares the definitions of two formulas"
        )
    of_model = OfTransformer(model, arithmetic, model_name)
    of_definition = OfDefinition(formula, definition, engine, formula_name)
    sides: list[Party] = [of_model, of_definition] if is_model_first else [of_definition, of_model]
    return Contest(Parties(sides), _ByPositions(AtEachPosition(of_model, of_definition, tolerance), is_model_first))
