"""Where strings come from. A source streams, so it may be far larger than memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from fomaj._wording import either, option
from fomaj.errors import FomajError
from fomaj.logic.alphabets import Alphabet
from fomaj.workbench.amounts import Lengths, range_of_lengths, require_count
from fomaj.workbench.blocks import LETTERS_AT_ONCE, Block, Consecutive, Drawn, String
from fomaj.workbench.display import warn_of_note
from fomaj.workbench.lines import read_lines
from fomaj.workbench.spelling import TableWatch, spell_letters, spell_texts, spell_tokens

MAX_SWEPT_LENGTH = 100_000
MAX_DRAWN_LENGTH = 1 << 30
_STRING_TYPES = (str, list, tuple)

Declared = Sequence[str] | None  # the letters of an alphabet, if there is one


@dataclass(frozen=True, kw_only=True)
class StringSource(ABC):
    tokens: bool = False

    @abstractmethod
    def blocks(self, alphabet: Declared) -> Iterator[Block]: ...

    def total(self, alphabet: Declared) -> int | None:
        """The number of strings, if it is known before they are read."""
        return None

    def drawing_from(self, language: object) -> "StringSource":
        """The same source. If it is a sample that has no language yet, it is one of this."""
        return self

    def over(self, alphabet: Declared) -> Iterator[String]:
        """One string at a time."""
        for block in self.blocks(alphabet):
            yield from block.each()


@dataclass(frozen=True)
class Typed(StringSource):
    """Strings as they are typed on a command line."""

    texts: tuple[str, ...]

    def blocks(self, alphabet: Declared) -> Iterator[Block]:
        rules = Alphabet.of(alphabet, self.tokens)
        with TableWatch("the input", rules).reading(self.texts):
            block = spell_texts(rules, self.texts, lambda index: f"string {index + 1}")
        yield block

    def total(self, alphabet: Declared) -> int:
        return len(self.texts)


@dataclass(frozen=True)
class Given(StringSource):
    """Strings from Python: each a `str`, or a sequence of tokens."""

    strings: Iterable[str | Sequence[str]]

    def blocks(self, alphabet: Declared) -> Iterator[Block]:
        rules, done = Alphabet.of(alphabet, self.tokens), 0
        watch = TableWatch("the input", rules)

        def place(index: int) -> str:
            return f"string {done + index + 1}"

        for is_text, alike in groupby(self.strings, lambda string: isinstance(string, str)):
            while batch := _some(alike, place):
                with watch.reading(batch):
                    block = (spell_texts if is_text else spell_tokens)(rules, batch, place)
                yield block
                done += len(batch)


def _some(strings: Iterator[Any], place: Callable[[int], str]) -> list[Any]:
    batch: list[Any] = []
    letters = 0
    for string in strings:
        if not isinstance(string, _STRING_TYPES):
            raise FomajError(f"{place(len(batch))} is of type {type(string).__name__}, not a str or a list of tokens")
        batch.append(string)
        if (letters := letters + len(string) + 1) > LETTERS_AT_ONCE:
            break
    return batch


@dataclass(frozen=True)
class Lines(StringSource):
    """A file with one string on each line, or standard input for `-`."""

    path: str
    remark: Callable[[str], None] = warn_of_note

    def blocks(self, alphabet: Declared) -> Iterator[Block]:
        return read_lines(self.path, Alphabet.of(alphabet, self.tokens), self.remark)


@dataclass(frozen=True)
class UpTo(StringSource):
    """Every string of `least` to `length` letters: the shortest first, and then in the order of the alphabet."""

    length: int
    least: int = 0

    def __post_init__(self) -> None:
        require_count(self.length, "the greatest length", MAX_SWEPT_LENGTH)
        require_count(self.least, "the least length", MAX_SWEPT_LENGTH)
        if self.least > self.length:
            raise FomajError(f"the least length, {self.least}, is above the greatest, {self.length}")

    def blocks(self, alphabet: Declared) -> Iterator[Block]:
        letters = _required(alphabet, "up_to")
        tokens = Alphabet.of(letters, self.tokens).tokens
        lengths = range(self.least, self.length + 1)
        return (Consecutive(letters, tokens, length, len(letters) ** length) for length in lengths)

    def total(self, alphabet: Declared) -> int:
        size = len(_required(alphabet, "up_to"))
        end = self.length + 1
        return end - self.least if size == 1 else int(size**end - size**self.least) // (size - 1)


@dataclass(frozen=True)
class Random(StringSource):
    """`count` strings, each letter drawn uniformly. Several lengths share them evenly, the shortest first."""

    count: int
    length: Lengths
    seed: int = 0

    def __post_init__(self) -> None:
        require_count(self.count, "the number of random strings", 1 << 62)
        self._lengths()
        require_count(self.seed, "the seed", 1 << 128)

    def _lengths(self) -> range:
        return range_of_lengths(self.length, "the length of a random string", MAX_DRAWN_LENGTH)

    def blocks(self, alphabet: Declared) -> Iterator[Block]:
        letters, lengths = _required(alphabet, "random"), self._lengths()
        tokens, used = Alphabet.of(letters, self.tokens).tokens, min(len(lengths), self.count)
        for turn in range(used):
            length = lengths[turn * (len(lengths) - 1) // max(used - 1, 1)]
            count = self.count // used + (turn < self.count % used)
            # With one seed for all, the strings of each length would be cut from the same letters.
            yield Drawn(letters, tokens, length, count, self.seed + (turn << 129))

    def total(self, alphabet: Declared) -> int:
        return self.count


@dataclass(frozen=True)
class Sampled(StringSource):
    """Strings of a language and near misses, half of each, the shortest first."""

    count: int
    length: Lengths
    seed: int = 0
    language: object = None
    _drawn: dict[tuple[str, ...] | None, list[String]] = field(default_factory=dict, init=False, compare=False)

    def drawing_from(self, language: object) -> "Sampled":
        return replace(self, language=language) if self.language is None else self

    def blocks(self, alphabet: Declared) -> Iterator[Block]:
        if (letters := None if alphabet is None else tuple(alphabet)) not in self._drawn:
            self._drawn[letters] = self._draw(letters)
        tokens = not isinstance(self._drawn[letters][0], str)
        yield spell_letters(
            Alphabet.of(letters, tokens), self._drawn[letters], tokens, lambda index: f"string {index + 1}"
        )

    def total(self, alphabet: Declared) -> int:
        return self.count

    def _draw(self, letters: tuple[str, ...] | None) -> list[String]:
        if self.language is None:
            naming = either(
                command="name one with --sample-from FORMULA", python="pass the strings of fomaj.sample instead"
            )
            raise FomajError(f"{option('sample')} draws from a formula, and there is none here\nhint: {naming}")
        from fomaj.workbench.sampling import sample

        drawn = sample(
            self.language, self.count, self.length, self.seed, which="mixed", alphabet=letters, tokens=self.tokens
        )
        if not drawn:
            raise FomajError(f"there is nothing to sample: the language has no string of that {option('length')}")
        return sorted(drawn, key=len)


def choose(
    listed: StringSource | None = None,
    up_to: int | None = None,
    random: int | None = None,
    length: Lengths | None = None,
    seed: int | None = None,
    *,
    sample: int | None = None,
    min_length: int | None = None,
    tokens: bool = False,
) -> StringSource:
    """The one source that these ask for."""
    if sum(way is not None for way in (listed, up_to, random, sample)) > 1:
        raise FomajError("the strings are given in several ways; choose one")
    if min_length is not None and up_to is None:
        raise FomajError(f"{option('min_length')} goes with {option('up_to')}")
    for name, count, source in (("random", random, Random), ("sample", sample, Sampled)):
        if count is not None:
            if length is None:
                raise FomajError(f"{option(name)} needs {option('length')}")
            return source(count, length, 0 if seed is None else seed, tokens=tokens)
    if length is not None or seed is not None:
        raise FomajError(f"{option('length')} and {option('seed')} go with {option('random')} or {option('sample')}")
    if up_to is not None:
        return UpTo(up_to, 0 if min_length is None else min_length, tokens=tokens)
    if listed is None:
        raise FomajError("no strings were given: use `strings`, `up_to`, or `random` or `sample` with `length`")
    return listed


def given(strings: Iterable[str | Sequence[str]] | None, tokens: bool = False) -> StringSource | None:
    if strings is not None and (isinstance(strings, str) or not isinstance(strings, Iterable)):
        raise FomajError(f"`strings` is a list or another iterable of strings, not one {type(strings).__name__}")
    return None if strings is None else Given(strings, tokens=tokens)


def one_string(string: str | Sequence[str], alphabet: Declared) -> String:
    return next(Given([string]).over(alphabet))


def _required(alphabet: Declared, name: str) -> tuple[str, ...]:
    if alphabet is None:
        hint = 'declare one before the sentence: alphabet "ab" accept ...'
        raise FomajError(f"{option(name)} needs an alphabet\nhint: {hint}")
    return tuple(alphabet)
