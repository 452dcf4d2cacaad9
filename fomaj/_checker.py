"""Running a program's definitions on strings, by either evaluator. A `Formula` is the public face of this."""

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fomaj._arguments import argument
from fomaj._codes import numbered, places_of
from fomaj._wording import either
from fomaj.engine.letters import ASCII, Coded, Coding, familiar_prefix
from fomaj.engine.machine import Machine, Verdicts
from fomaj.engine.truth_tables import TruthTables
from fomaj.errors import FomajError
from fomaj.logic import kernel as k
from fomaj.logic.alphabets import Alphabet, String, composed
from fomaj.logic.loader import Program
from fomaj.logic.quoting import quoted
from fomaj.logic.reference import Reference

MAX_JOBS = 1024


class Checker:
    """Keeps what it has compiled, for the next string."""

    def __init__(self, program: Program) -> None:
        self.program, self.alphabet = program, Alphabet.of(program.alphabet)
        self._ascii = "".join(letter for letter in program.alphabet or () if letter.isascii())
        self._stray_token = None if program.alphabet else next((one for one in program.letters if len(one) > 1), None)
        self._machine = lru_cache(maxsize=256)(Machine)
        self._coding = lru_cache(maxsize=16)(lambda letters: Coding(places_of(letters), program.alphabet))

    @cached_property
    def truth_tables(self) -> TruthTables | None:
        """For a deep sentence of the strict core, they stand in for compiled code at the lengths where they fit."""
        return TruthTables.of(self.program.sentence())

    def _tables_at(self, length: int) -> TruthTables | None:
        return tables if (tables := self.truth_tables) and tables.strings_at_once(length) else None

    def accepts(self, string: String, engine: str = "native", jobs: int | None = None) -> bool:
        if self.truth_tables and _is_native(engine, jobs):
            letters = self._letters(string)
            if tables := self._tables_at(len(letters)):
                return bool(tables.verdicts(letters, np.arange(len(letters))[None])[0])
        return bool(self.evaluate(self.program.sentence(), (), string, engine, jobs))

    def evaluate(
        self,
        definition: k.Definition,
        arguments: Sequence[k.Value],
        string: String,
        engine: str = "native",
        jobs: int | None = None,
    ) -> k.Value:
        is_native = _is_native(engine, jobs)
        coded = self._as_it_stands(string) if is_native else None
        letters = string if coded else self._letters(string)
        if len(arguments) != (wanted := len(definition.parameters)):
            raise FomajError(f"`{definition.name}` takes {wanted} argument{'s' * (wanted != 1)}, not {len(arguments)}")
        reference, scope = Reference(letters, None if is_native else self.alphabet.letters), {}
        for given, parameter, declared in zip(arguments, definition.parameters, definition.types, strict=True):
            subject = f"the parameter {parameter.name} of {definition.name}"
            value = argument(given, parameter.shape, subject)
            scope[parameter] = reference.evaluate(k.Check(parameter, declared, subject), {parameter: value})
        if is_native:
            coded = coded or self._in_codes(*numbered(letters))
            return self._machine(definition).evaluate(list(scope.values()), coded, jobs)
        return without_arrays(reference.evaluate(k.Call(definition, definition.parameters), scope))

    def sweep(
        self,
        alphabet: Sequence[str],
        length: int,
        first: int,
        count: int,
        engine: str = "native",
        jobs: int | None = None,
    ) -> Verdicts:
        """The verdicts on the strings of one length, in the order of `alphabet`, from the one numbered `first`."""
        letters, base = tuple(map(self.alphabet.normal, alphabet)), len(alphabet)
        assert count == 0 or first + count <= base ** min(length, (first + count).bit_length())
        self.alphabet.require(letters if length else (), has_positions=False)
        if (is_native := _is_native(engine, jobs)) and not self._tables_at(length):
            return self._machine(self.program.sentence()).sweep(self._coding(letters), length, first, count, jobs)
        places = [base**place for place in reversed(range(length))]
        if is_native and (tables := self.truth_tables):
            codes = [[number // place % base for place in places] for number in range(first, first + count)]
            return tables.verdicts(letters, np.array(codes, np.intp).reshape(count, length))
        strings = ([letters[number // place % base] for place in places] for number in range(first, first + count))
        return np.array([self.accepts(string, engine) for string in strings], dtype=bool)

    def verdicts(
        self,
        letters: Sequence[str],
        codes: NDArray[np.integer],
        starts: NDArray[np.integer],
        engine: str = "native",
        jobs: int | None = None,
    ) -> Verdicts:
        """The verdicts on many strings. String `i` has the letters numbered `codes[starts[i]:starts[i + 1]]`."""
        if not _is_native(engine, jobs):
            strings = ([letters[code] for code in codes[start:end]] for start, end in pairwise(starts))
            return np.array([self.accepts(string, engine) for string in strings], dtype=bool)
        normal = [self.alphabet.normal(letter) for letter in letters]
        coding = self._coding(letters := tuple(dict.fromkeys(normal)))
        if len(letters) < len(normal):
            codes = np.array([coding.code(letter) for letter in normal])[codes]
        if not self.alphabet.allows(letters):
            self.alphabet.require([letters[code] for code in np.unique(codes)], has_positions=False)
        lengths = np.diff(starts)
        if self.truth_tables and (tables := self._tables_at(int(lengths.max(initial=0)))):
            found = np.zeros(len(lengths), np.bool_)
            for length in np.unique(lengths):
                own = starts[:-1][lengths == length].astype(np.intp)
                found[lengths == length] = tables.verdicts(letters, codes[own[:, None] + np.arange(int(length))])
            return found
        return self._machine(self.program.sentence()).verdicts(Coded.of_codes(coding, codes), starts, jobs)

    def ascii_verdicts(
        self, letters: Sequence[str], text: str, starts: NDArray[np.integer], engine: str, jobs: int | None
    ) -> Verdicts | None:
        """`verdicts` on pieces of an ASCII text with these letters, if compiled code can read them where they are."""
        if not _is_native(engine, jobs) or self.truth_tables or not self.alphabet.allows(letters):
            return None
        return self._machine(self.program.sentence()).verdicts(Coded.of_ascii(self._coding(ASCII), text), starts, jobs)

    def _letters(self, string: String) -> Sequence[str]:
        if isinstance(string, str) and not self.alphabet.tokens and string and self._stray_token is not None:
            token, hint = quoted(self._stray_token), either(command="use --tokens", python="pass a list of tokens")
            raise FomajError(f"the formula has the token {token}, but the string is read as letters; {hint}")
        return self.alphabet.read(string)

    def _as_it_stands(self, string: String) -> Coded | None:
        """The string in codes, if it is sure that `_letters` would neither change a letter nor refuse one.

        On a long string, that would take longer than deciding it.
        """
        is_text = isinstance(string, str) and not self.alphabet.tokens and self._stray_token is None
        if is_text and isinstance(string, str) and string.isascii():
            is_allowed = self.alphabet.allows(string[familiar_prefix(string, self._ascii) :])
            return Coded.of_ascii(self._coding(ASCII), string) if is_allowed else None
        if not is_text and not isinstance(string, list | tuple):
            return None
        try:
            met, codes = numbered(string)
            joined = string if isinstance(string, str) else "\n".join(met)
        except TypeError:  # a token is no str
            return None
        is_settled = composed(joined) == joined if self.alphabet.letters is None else self.alphabet.allows(met)
        return self._in_codes(met, codes) if is_settled else None

    def _in_codes(self, met: Mapping[str, int], codes: NDArray[np.integer]) -> Coded:
        if self.alphabet.letters is None:
            return Coded.of_codes(Coding(met, None), codes)
        coding = self._own_coding
        return Coded.of_codes(coding, np.array(list(map(coding.code, met)), coding.dtype)[codes])

    @cached_property
    def _own_coding(self) -> Coding:
        return Coding(places_of(self.alphabet.letters or ()), self.alphabet.letters)


def _is_native(engine: str, jobs: int | None) -> bool:
    if engine not in ("native", "reference"):
        raise FomajError(f'the engine is "native" or "reference", not {engine!r}')
    if jobs is not None and not (isinstance(jobs, int) and 1 <= jobs <= MAX_JOBS):
        raise FomajError(f"jobs must be an integer from 1 to {MAX_JOBS}, not {jobs!r}")
    return engine == "native"


def without_arrays(value: k.Value) -> k.Value:
    """The reference leaves the tables of a data file as arrays."""
    if isinstance(value, tuple | np.ndarray):
        return tuple(map(without_arrays, value))
    return int(value) if isinstance(value, np.integer) else value
