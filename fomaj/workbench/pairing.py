"""Two sides that are held against each other: the letters that they share, and what is worth a note about them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from fomaj._wording import option
from fomaj.errors import FomajError
from fomaj.logic.alphabets import Alphabet
from fomaj.logic.patterns import warn_of_notation
from fomaj.logic.quoting import listing, named, quoted
from fomaj.workbench.blocks import Block
from fomaj.workbench.display import counted
from fomaj.workbench.languages import OfPattern, OfTransformer, Party, common_letters
from fomaj.workbench.sources import Declared, StringSource
from fomaj.workbench.spelling import watching_letters


@dataclass(frozen=True)
class Parties:
    sides: Sequence[Party]

    @property
    def has_model(self) -> bool:
        return any(isinstance(side, OfTransformer) for side in self.sides)

    def require_use_for(self, arithmetic: dict[str, Any]) -> None:
        if any(value is not None and value is not False for value in arithmetic.values()) and not self.has_model:
            options = f"{option('exact')}, {option('precision')} and {option('error_bits')}"
            raise FomajError(f"{options} are for a transformer, and neither side is one")

    def alphabet(self, chosen: Sequence[str] | None, needed: bool) -> tuple[str, ...] | None:
        declared = [(side.owner, side.alphabet) for side in self.sides if side.alphabet is not None]
        if (letters := common_letters(declared, chosen)) is None and needed:
            raise FomajError(f"neither side has an alphabet\nhint: give one, as in {option('alphabet', 'ab')}")
        return letters

    def supplied(self, source: StringSource) -> StringSource:
        """A sample is drawn from the last side that can give one, since that is the standard for the others."""
        languages = [side.language for side in self.sides if side.language is not None]
        return source.drawing_from(languages[-1]) if languages else source

    def expect(self, strings: int | None) -> None:
        for side in self.sides:
            if isinstance(side, OfTransformer):
                side.routes.expected = strings or 0

    def watched(self, blocks: Iterable[Block], alphabet: Alphabet, remark: Callable[[str], None]) -> Iterable[Block]:
        """The same blocks. What a pattern or a string may say by mistake is pointed out."""
        mentioned = [letter for side in self.sides for letter in side.mentioned]
        for side in self.sides:
            if isinstance(side, OfPattern):
                warn_of_notation(side.pattern, alphabet)
        return watching_letters(blocks, mentioned, remark) if alphabet.letters is None else blocks

    def untried(self, letters: Declared) -> tuple[str, ...]:
        """A formula with no alphabet may name a letter that no string has, by a slip that nothing else would catch."""
        return tuple(
            f"{side.name} mentions {named(missing[0])}, which is not among the letters tried: {listing(letters)}"
            for side in self.sides
            if letters is not None and side.alphabet is None
            if (missing := [letter for letter in side.mentioned if letter not in letters])
        )


@dataclass
class Doubts:
    """The strings on which one side had no clear verdict."""

    name: str
    count: int = 0
    earliest: str = ""

    def add(self, block: Block, caveats: dict[int, str]) -> None:
        if caveats and not self.count:
            self.earliest = f"{quoted(block.string(min(caveats)))}:\n  {caveats[min(caveats)]}"
        self.count += len(caveats)

    def __str__(self) -> str:
        strings = f"{counted(self.count, 'string')}, such as " * (self.count > 1)
        return f"{self.name} has no clear verdict on {strings}{self.earliest}"
