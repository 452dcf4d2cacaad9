"""Random .fom files over every construct, which lean to the shapes that a planner rewrites.

A verdict is one bit and hides most faults, so a file also defines `probe`, a table of values to compare.
"""

import random
from dataclasses import dataclass, replace

from hypothesis import strategies as st

from tests.logic.writer import BOOL, INT, RECORDS, SHAPES, Function, Scope, Writer, depth, fill

# A hole in braces is filled by `Writer`: {f} a formula, {t} a term, {p} a term of about the size of n, {T} a table of
# integers, {k} a small positive number. A suffix lists the variables that the hole is about, if not those around it.
# {x} is a variable from outside, and {y} and {z} are new.
FORMULAS = {
    1: [
        "exists {y} in {x} - {k}..{x} + {k}. {f:y}",
        "M {y} <= {x}. {f:y}",
        "half {y} > {x}. {f:y}",
        "forall {y}. {y} = {p} -> {f:xy}",
        "exists {y}. {k} * {y} + {p} = {x} and {f:y}",
        "exists {y} in -{k}..n + {k}. {x} - {y} = {p} and {f:xy}",
        "exists {y}. {f:y} and {f:x}",
        "forall {y}. {f:x} or {f:y}",
        "exists {y} < {p}. w[{x} + {y}] != w[{p} + {y}]",
        "M {y}. BIT({x} + {y}, {k}) <-> {f:y}",
        "M {y}. {y} <= {x} and {f:y}",
        "M {y}. {y} < {x} -> {f:y}",
        "w[min({y} > {x}. {f:y})] = w[max({y} < {x}. {f:y})]",
        "exists {y}. w[{y}] = w[{x}] and {y} < {x}",
        "exists {y} < {x}. {t:y} = {t:x}",
    ],
    2: [
        "exists {y}. {x} < {y} and {f:y} and forall {z}. {x} < {z} and {z} < {y} -> {f:z}",
        "exists {y} <= {x}. {f:y} and forall {z} in {y} + 1..{x} + 1. {f:z}",
        "exists {y} >= {x}. {f:y} and not exists {z}. {x} <= {z} < {y} and {f:z}",
        "forall {y} > {x}. {f:y} or exists {z}. {f:z} and {z} < {y} and {z} >= {x}",
        "exists {y} in {x}..{x} + {p}. (forall {z} in {x}..{y}. {f:z}) and {f:y}",
        "exists {y}. {y} < {x} and {f:y} and exists {z}. {z} < {y} and {f:z}",
        "exists {y}, {z}. {y} + {z} = {x} and {f:y} and {f:z}",
        "forall {y} > {x}. count({z} in {x}..{y}. {f:z}) >= count({z} in {x}..{y}. {f:z})",
        "M {y}, {z} < {y}. {f:yz}",
        "half {y} < {x}, {z} in {y}..{p}. {f:xz}",
    ],
}
TERMS = {
    1: [
        "count({y} <= {x}. {f:y}) - count({y} <= {x}. {f:y})",
        "sum({y} in {x} - {k}..{x} + {p}. {t:y})",
        "sum({y} >= {x}. {t:y} * {t:x})",
        "sum({y} < {x}. {t:y} + {t:x})",
        "sum({y}. if {y} < {x} then {t:y} else 0)",
        "sum({y} < len({T}). {T}[{y}] * {T}[{x} - {y}])",
        "sum({y} in -{k}..n. {T}[{x} + {y}] * {T}[{y}])",
        "count({y}. {f:y} and {letter:y} and {shifted:xy})",
        "min({y} > {x}. {t:y} < {t:x})",
        "min({y} < {p}. {T}[{y}] = {x})",
        "max({y}. {t:y} = {x})",
        "count({y}. {x} = {t:y} and {f:y})",
        "sum({y}. if {t:y} = {x} then {t:y} else 0)",
        "max_of({y} <= {x}. {t:y})",
        "min_of({y} in {x}..{x} + {k}. {t:y})",
        "{T}[max({y} < {x}. {T}[{y}] != {k})]",
        "max({y} <= n. {y} * {y} <= {x})",
    ],
    2: [
        "min({y} > {x}. count({z} <= {y}. {f:z}) < count({z} <= {x}. {f:z}))",
        "count({y} in 1..{p}, {z}. {letter:z} and {shifted:yz} and {shifted:xz})",
        "sum({y} < {x}, {z} < {y}. {t:z})",
        "max_of({y} < {x}. sum({z} in {y}..{x}. {t:z}))",
    ],
}


@dataclass(frozen=True)
class Sample:
    text: str
    alphabet: str
    loops: int  # the reference takes about n^loops steps
    wide: bool  # whether it has integers near 64 bits, so that the engine may refuse it


class _Author(Writer):
    def idiom(self, shape, scope):
        patterns = FORMULAS if shape == BOOL else TERMS
        loops = self.random.randint(1, min(scope.loops, 2))
        return fill(self, self.random.choice(patterns[loops]), replace(scope, loops=scope.loops - loops))

    def definition(self, scope):
        """The text of a definition, and the scope that holds it."""
        name, result = self.fresh("f"), self.random.choice([BOOL, INT, *SHAPES])
        loops = self.random.randint(depth(result), max(depth(result), scope.loops - 1))
        shapes = self.random.choice([[INT], [], [INT, INT], [INT, BOOL], [self.random.choice(SHAPES), INT]])
        if not shapes:
            loops = scope.loops
        head, body = self.function(name, shapes, result, replace(scope, loops=loops))
        cached = "cached " * (set(shapes) <= {INT, BOOL} and self.chance(0.25))
        function = Function(name, tuple(shapes), result, loops if shapes else 0)
        return f"{cached}def {head} := {body}", replace(scope, functions=(*scope.functions, function))

    def file(self, loops, size):
        lines, scope = [f'alphabet "{self.alphabet}"', *RECORDS], Scope(loops=loops, size=size)
        for name in ("A", "B"):
            entry = self.term(scope.binding("i", size=2, loops=0))
            if self.chance(0.5):
                lines.append(f"def {name}: table[2 * n + 8] of 0..7 := [i < {self.end(scope)}. {entry} % 7]")
            else:
                lines.append(f"def {name} := [i < {self.end(scope)}. {entry}]")
            scope = replace(scope, values=(*scope.values, (name, ("table", INT))))
        for _ in range(self.random.randint(0, 3)):
            text, scope = self.definition(scope)
            if self.fits(scope.functions[-1].result, scope):
                lines.append(text)
            else:
                scope = replace(scope, functions=scope.functions[:-1])
        inner = scope.binding("x", size=size)
        shape = self.random.choice([s for s in [BOOL, INT, BOOL, INT, *SHAPES] if self.fits(s, inner)])
        extent = self.random.choice(["x", "x", "x <= n + 1"])
        lines.append(f"def probe := [{extent}. {self.value(shape, inner)}]")
        lines.append(f"accept {self.guarded(BOOL, scope)}")
        return "\n".join(lines) + "\n"


def sample(rng: random.Random, loops=None, size=None, wide=None) -> Sample:
    """A file whose loops nest at most `loops` deep, and whose expressions about `size`."""
    loops = loops or rng.choice([2, 1, 3, 2])
    wide = rng.random() > 0.85 if wide is None else wide
    author = _Author(rng, rng.choice(["ab", "abc", "a", "abcde"]), wide)
    return Sample(author.file(loops, size or rng.randint(1, 4)), author.alphabet, loops, wide)


def string(rng: random.Random, alphabet: str, length: int) -> str:
    """Uniform strings decide most quantifiers at once, so others have rare letters, long runs or a period."""
    match rng.randrange(4):
        case 0:
            return "".join(rng.choices(alphabet, k=length))
        case 1:
            letters = [rng.choice(alphabet)] * length
            for _ in range(rng.randint(0, 3) if length else 0):
                letters[rng.randrange(length)] = rng.choice(alphabet)
            return "".join(letters)
        case 2:
            return "".join(rng.choice(alphabet) * rng.randint(1, length // 3 + 1) for _ in range(length))[:length]
    return ("".join(rng.choices(alphabet, k=rng.randint(2, 7))) * length)[:length]


def samples(**options):
    """A strategy for hypothesis, which can shrink the choices."""
    return st.randoms(use_true_random=False, note_method_calls=False).map(lambda rng: sample(rng, **options))
