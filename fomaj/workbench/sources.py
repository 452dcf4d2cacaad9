"""Where strings come from. A source streams, so it may be far larger than memory."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fomaj._files import read_text
from fomaj.errors import FomajError, LimitError
from fomaj.workbench.blocks import Block, Drawn, Run, String
from fomaj.workbench.spelling import Spelling

MAX_SWEPT_LENGTH = 100_000
MAX_DRAWN_LENGTH = 1 << 30
_LETTERS_AT_ONCE = 1 << 16

Alphabet = Sequence[str] | None


@dataclass(frozen=True, kw_only=True)
class Source(ABC):
    tokens: bool = False

    @abstractmethod
    def blocks(self, alphabet: Alphabet) -> Iterator[Block]: ...

    def total(self, alphabet: Alphabet) -> int | None:
        """The number of strings, if it is known before they are read."""
        return None

    def over(self, alphabet: Alphabet) -> Iterator[String]:
        """One string at a time."""
        for block in self.blocks(alphabet):
            step = _LETTERS_AT_ONCE // (block.length + 1) + 1
            for start in range(0, block.count, step):
                yield from block.part(start, min(step, block.count - start)).strings()


@dataclass(frozen=True)
class Typed(Source):
    """Strings as they are typed on a command line."""

    texts: tuple[str, ...]

    def blocks(self, alphabet: Alphabet) -> Iterator[Block]:
        yield Spelling.of(alphabet, self.tokens).read(self.texts, lambda index: f"string {index + 1}")

    def total(self, alphabet: Alphabet) -> int:
        return len(self.texts)


@dataclass(frozen=True)
class Lines(Source):
    """A file with one string on each line, or standard input for `-`."""

    path: str

    def blocks(self, alphabet: Alphabet) -> Iterator[Block]:
        lines = read_text("/dev/stdin" if self.path == "-" else self.path).rstrip("\n").split("\n")
        yield Spelling.of(alphabet, self.tokens).read(lines, lambda index: f"{self.path}:{index + 1}")


@dataclass(frozen=True)
class UpTo(Source):
    """Every string of at most `length` letters: the shortest first, and then in the order of the alphabet."""

    length: int

    def __post_init__(self) -> None:
        _require_count(self.length, "the greatest length", MAX_SWEPT_LENGTH)

    def blocks(self, alphabet: Alphabet) -> Iterator[Block]:
        letters = _required(alphabet, "--up-to")
        tokens = Spelling.of(letters, self.tokens).tokens
        return (Run(letters, tokens, length, len(letters) ** length) for length in range(self.length + 1))

    def total(self, alphabet: Alphabet) -> int:
        size = len(_required(alphabet, "--up-to"))
        return self.length + 1 if size == 1 else int(size ** (self.length + 1) - 1) // (size - 1)


@dataclass(frozen=True)
class Random(Source):
    """`count` strings of one length, each letter drawn uniformly."""

    count: int
    length: int
    seed: int = 0

    def __post_init__(self) -> None:
        _require_count(self.count, "the number of random strings", 1 << 62)
        _require_count(self.length, "the length of a random string", MAX_DRAWN_LENGTH)
        _require_count(self.seed, "the seed", 1 << 128)

    def blocks(self, alphabet: Alphabet) -> Iterator[Block]:
        letters = _required(alphabet, "--random")
        yield Drawn(letters, Spelling.of(letters, self.tokens).tokens, self.length, self.count, self.seed)

    def total(self, alphabet: Alphabet) -> int:
        return self.count


def _required(alphabet: Alphabet, option: str) -> tuple[str, ...]:
    if alphabet is None:
        raise FomajError(f'{option} needs an alphabet\nhint: begin the formula with one: alphabet "ab"')
    return tuple(alphabet)


def _require_count(value: object, what: str, most: int) -> None:
    if not isinstance(value, int) or isinstance(value, bool) or value < 0:
        raise FomajError(f"{what} must be a whole number, 0 or more, not {value!r}")
    if value > most:
        raise LimitError(f"{what} is past the limit of {most:,}")
