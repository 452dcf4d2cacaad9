"""Random expressions of a given shape, as text. Among the choices the simplest comes first, so that they shrink."""

import re
from dataclasses import dataclass, replace
from itertools import count

INT, BOOL = "int", "bool"
INTS = ("table", INT)
RECORDS = ["record Pair(left: int, flag: bool)", "record Run(first: Pair, cells: table of int)"]
FIELDS = {"Pair": {"left": INT, "flag": BOOL}, "Run": {"first": "Pair", "cells": INTS}}
SHAPES = [INTS, ("table", BOOL), ("table", INTS), "Pair", "Run", ("table", "Pair"), ("table", "Run")]
WIDE = [2**31, 2**32 - 1, 3037000500, 2**62, 2**63 - 2, 2**63 - 1, 2**63, 2**64 + 1, 2**61 - 1]
MIRRORED = {"<": ">", "<=": ">=", "=": "=", "!=": "!=", ">=": "<=", ">": "<"}
NEGATED = {"<": ">=", "<=": ">", "=": "!=", "!=": "=", ">=": "<", ">": "<="}


def depth(shape):
    """How many loops it takes to build a value of this shape."""
    return 1 + depth(shape[1]) if isinstance(shape, tuple) else int(shape == "Run")


def spelled(shape):
    return f"table of {spelled(shape[1])}" if isinstance(shape, tuple) else shape


@dataclass(frozen=True)
class Function:
    name: str
    parameters: tuple
    result: object
    loops: int


@dataclass(frozen=True)
class Scope:
    places: tuple[str, ...] = ()  # the integer variables that are of about the size of n, innermost last
    values: tuple = ()  # the other variables, with their shapes
    functions: tuple[Function, ...] = ()
    loops: int = 0  # how many more may nest
    size: int = 0

    def smaller(self, loops=0):
        return replace(self, size=self.size - 1, loops=self.loops - loops)

    def binding(self, name, **changes):
        return replace(self.smaller(loops=1), places=(*self.places, name), **changes)

    def holding(self, name, shape):
        return replace(self, values=(*self.values, (name, shape)))


def fill(writer, pattern, scope):
    names = {"x": writer.variable(scope), "y": writer.fresh("y"), "z": writer.fresh("z")}

    def hole(match):
        kind, _, about = match[1].partition(":")
        own = [names[letter] for letter in about if names[letter].isidentifier() and names[letter] != "n"]
        inner = replace(scope, places=tuple(own), size=min(scope.size - 1, 2)) if about else scope.smaller()
        match kind:
            case "f" | "t":
                return writer.value(BOOL if kind == "f" else INT, inner)
            case "p":
                return writer.place(inner)
            case "k":
                return str(writer.random.choice([1, 2, 3, 5]))
            case "T":
                return writer.random.choice([name for name, shape in scope.values if shape == INTS])
            case "letter" | "shifted":
                factor = writer.random.choice([" + ", " + 2 * ", " - "])
                return writer.letter(factor.join(names[letter] for letter in reversed(about)))
        return names[kind]

    return "(" + re.sub(r"\{([^}]*)\}", hole, pattern) + ")"


class Writer:
    def __init__(self, random, alphabet, wide):
        self.random, self.alphabet, self.wide = random, alphabet, wide
        self.numbers = count()

    def idiom(self, shape, scope):
        raise NotImplementedError

    def fresh(self, stem):
        return f"{stem}{next(self.numbers)}"

    def chance(self, p):
        return self.random.randrange(100) >= 100 - 100 * p

    def pick(self, *options):
        return self.random.choice(options)

    def one_of(self, *makers):
        """The text from one of the makers, but for those that are false."""
        return self.pick(*filter(None, makers))()

    def fits(self, shape, scope):
        return depth(shape) <= scope.loops

    # Leaves

    def number(self):
        if self.wide and self.chance(0.3):
            return f"({self.pick('', '-')}{self.pick(*WIDE)})"
        return str(self.pick(0, 1, 2, 3, 4, 7, "(-1)", "(-3)", 8, 63, 64, 65, 255, "(-128)", 1000))

    def variable(self, scope):
        if not scope.places:
            return self.pick("n", "0", "(n // 2)", "(n - 1)")
        return self.pick(*scope.places) if self.chance(0.4) else scope.places[-1]

    def place(self, scope):
        x, y, k = self.variable(scope), self.variable(scope), self.pick(1, 2, 3, 5)
        forms = [x, x, x, f"{x} + {k}", f"{x} - {k}", f"n - {x} - 1", f"{x} + {y}", f"{x} - {y}", f"2 * {x}", "n"]
        forms += [f"{x} // {k}", f"{k}", f"-{k}", f"n - {k}", f"{x} % {k + 1}", f"lesser({x}, n // 2)", f"{x} - 64"]
        form = self.pick(*forms)
        return form if form.isalnum() else f"({form})"

    def end(self, scope):
        return self.pick("n", "n", "n + 1", "n - 1", "n // 2", "2 * n", "3", "0")

    def letter(self, position):
        letter = self.pick(*self.alphabet)
        return self.pick(f"Q_{letter}({position})", f'(w[{position}] = "{letter}")', f'("{letter}" != w[{position}])')

    def comparison(self, a, relation, b):
        """`a relation b`, spelled in any way."""
        return self.pick(
            f"{a} {relation} {b}",
            f"{b} {MIRRORED[relation]} {a}",
            f"{a} {relation} {b}",
            f"not {a} {NEGATED[relation]} {b}",
            f"{a} - {b} {relation} 0",
            f"{b} + 2 {MIRRORED[relation]} 2 + {a}",
            f"-2 * {b} {relation} -2 * {a}",
        )

    def relation(self):
        return self.pick(*MIRRORED)

    def atom(self, scope):
        x = self.place(scope)
        return self.one_of(
            lambda: self.letter(self.variable(scope)),
            lambda: self.letter(self.variable(scope)),
            lambda: self.letter(x),
            lambda: f"(w[{x}] {self.pick('=', '!=')} w[{self.place(scope)}])",
            lambda: f"({self.comparison(x, self.relation(), self.place(scope))})",
            lambda: f"BIT({x}, {self.pick(0, 1, 2, 5, 6, 7, 64, -1, self.place(scope))})",
            lambda: self.pick("true", "false", f"({x} % {self.pick(2, 3, -3)} = 0)"),
        )

    # Any shape

    def value(self, shape, scope):
        known = [name for name, own in scope.values if own == shape]
        if known and (not self.fits(shape, scope) or self.chance(0.25)):
            return self.pick(*known)
        if scope.size > 0 and self.fits(shape, scope) and self.chance(0.35):
            return self.generic(shape, scope)
        if shape in (INT, BOOL):
            return self.term(scope) if shape == INT else self.formula(scope)
        if shape in FIELDS:
            return f"{shape}({', '.join(self.value(own, scope.smaller()) for own in FIELDS[shape].values())})"
        return self.table(shape[1], scope)

    def generic(self, shape, scope):
        inner = scope.smaller()
        calls = [f for f in scope.functions if f.result == shape and f.loops <= scope.loops]
        holders = [(field, name) for name, fields in FIELDS.items() for field, own in fields.items() if own == shape]
        return self.one_of(
            lambda: f"(if {self.formula(inner)} then {self.value(shape, inner)} else {self.value(shape, inner)})",
            *[lambda f=f: self.call(f, inner) for f in calls * 3],
            depth(shape) < 2 and (lambda: f"{self.value(('table', shape), inner)}[{self.index(inner)}]"),
            *[lambda field=field, name=name: f"{field}({self.value(name, inner)})" for field, name in holders],
            lambda: self.let(shape, inner),
            self.chance(0.4) and (lambda: self.repeat(shape, inner)),
        )

    def index(self, scope):
        return self.term(scope) if self.chance(0.2) else self.place(scope)

    def call(self, function, scope):
        """An integer parameter counts as a place, so only places are passed."""
        passed = [self.place(scope) if shape == INT else self.value(shape, scope) for shape in function.parameters]
        return f"{function.name}({', '.join(passed)})" if passed else function.name

    def function(self, name, shapes, result, scope):
        formals = []
        for shape in shapes:
            formal = self.fresh("v")
            declared = self.pick("int", "int", "-99 * n - 9999..99 * n + 9999") if shape == INT else spelled(shape)
            if shape == INT and self.chance(0.04):
                declared = "0..n"  # which a caller may well break
            formals.append(f"{formal}: {declared}")
            scope = replace(scope, places=(*scope.places, formal)) if shape == INT else scope.holding(formal, shape)
        head = f"{name}({', '.join(formals)})" if formals else name
        body = self.value(result, scope)
        if result == INT and self.chance(0.3):
            start, end = self.pick(("0", "2"), ("-5", "300"), ("0", "n + 1"), ("1", "2^40"), ("-n - 1", "0"))
            return f"{head}: {start}..{end}", f"lesser(greater({body}, {start}), {end} - 1)"
        return head, body

    def let(self, shape, scope):
        name, own = self.fresh("u"), self.pick(INT, BOOL, shape, INTS)
        if self.chance(0.4):
            loops = self.random.randint(0, max(scope.loops, 0))
            head, body = self.function(name, [INT], own, replace(scope, loops=loops))
            scope = replace(scope, functions=(*scope.functions, Function(name, (INT,), own, loops)))
            return f"(let {head} := {body} in {self.generic(shape, scope)})"
        return f"(let {name} := {self.value(own, scope)} in {self.value(shape, scope.holding(name, own))})"

    def repeat(self, shape, scope):
        """The steps keep their integers small, or the degree of the bound would multiply at each."""
        step, state, i = self.fresh("k"), self.fresh("s"), self.fresh("i")
        outer = replace(scope, places=(*scope.places, step))
        if shape == INT:
            body = f"({state} * {self.pick(1, 3, -2)} + {self.term(outer.holding(state, INT))}) % 1009"
        elif shape == INTS:
            entry = self.term(outer.holding(state, INTS).binding(i))
            body = f"[{i} < len({state}) {self.pick('+ 0', '- 1', '+ 1')}. ({state}[{i} - 1] + {entry}) % 101]"
        elif shape == BOOL:
            body = f"{state} {self.pick('xor', 'and', 'or')} {self.formula(outer.holding(state, BOOL))}"
        else:
            body = f"if {self.formula(outer)} then {state} else {self.value(shape, outer)}"
        return f"(repeat {step} < {self.pick(2, 0, 1, 3)} from {state} := {self.value(shape, scope)}. {body})"

    def table(self, entry, scope):
        inner, i = scope.smaller(), self.fresh("i")
        if scope.loops <= 0 or scope.size < 0 or self.chance(0.1):
            if entry == INT and self.chance(0.5):
                return f"[{', '.join(self.number() for _ in range(self.random.randint(0, 4)))}]"
            return f"[{', '.join(self.value(entry, inner) for _ in range(self.pick(1, 2)))}]"
        if scope.size > 0 and self.chance(0.2):
            return f"{self.value(('table', entry), inner)}[{self.place(scope)}..{self.place(scope)}]"
        extent = self.pick(i, f"{i} < {self.place(scope)}", f"{i} <= {self.place(scope)}", f"{i} < {self.end(scope)}")
        return f"[{extent}. {self.value(entry, scope.binding(i))}]"

    # Formulas and terms

    def formula(self, scope):
        if scope.size <= 0:
            return self.atom(scope)
        inner, loops = scope.smaller(), scope.loops > 0

        def joined(*spellings):
            parts = [self.value(BOOL, inner) for _ in range(self.pick(2, 2, 3))]
            return f"({f' {self.pick(*spellings)} '.join(parts)})"

        def compared(times):
            rest = "".join(f" {self.relation()} {self.value(INT, inner)}" for _ in range(times))
            return f"({self.value(INT, inner)}{rest})"

        return self.one_of(
            lambda: self.atom(scope),
            lambda: f"({self.pick('not ', '!', '¬')}{self.value(BOOL, inner)})",
            lambda: joined("and", "or", "∧", "||"),
            lambda: joined("->", "xor", "<->"),
            lambda: compared(self.pick(1, 1, 2)),
            lambda: self.pick(compared(1), f"BIT({self.term(inner)}, {self.term(inner)})"),
            *[lambda: self.guarded(BOOL, scope), lambda: self.idiom(BOOL, scope)] * 3 * loops,
        )

    def term(self, scope):
        inner, loops = scope.smaller(), scope.loops > 0
        tables = [name for name, shape in scope.values if shape == INTS]
        leaves = [
            lambda: self.place(scope),
            self.number,
            lambda: f"letter({self.place(scope)})",
            lambda: f"one_if({self.atom(scope)})",
            tables and (lambda: f"{self.pick(*tables)}[{self.place(scope)}]"),
            tables and (lambda: f"{self.pick(*tables)}[{self.variable(scope)}]"),
        ]
        if scope.size <= 0:
            return self.one_of(*leaves)

        def part():
            return self.value(INT, inner)

        def built_in():
            return self.one_of(
                lambda: f"{self.pick('lesser', 'greater')}({part()}, {part()})",
                lambda: f"{self.pick('abs', 'bitlen', '-')}({part()})",
                lambda: f"pow2({part()}, {self.pick('n', '256', '2^20', part())})",
                lambda: f"powmod({part()}, {part()}, {self.pick(7, 65537, 2**61 - 1 if self.wide else 2, 'n', 9)})",
                lambda: f"({self.place(scope)}^{self.pick(2, 0, 3)})",
                lambda: f"len({self.value(self.pick(INTS, ('table', INTS)), inner)})",
            )

        return self.one_of(
            lambda: self.one_of(*leaves),
            lambda: f"({part()} {self.pick('+', '-', '*')} {part()})",
            lambda: f"({part()} {self.pick('//', '%', '>>')} {self.pick(self.number(), part())})",
            built_in,
            *[lambda: self.guarded(INT, scope), lambda: self.idiom(INT, scope)] * 2 * loops,
        )

    def binder(self, y, scope):
        s, t = self.place(scope), self.place(scope)
        if self.wide and self.chance(0.15):
            far = f"{self.pick('', '-')}{self.pick(*WIDE)}"
            return f"{y} in {far} - {s}..{far} + {self.pick(0, 1, t)}", False
        return self.pick(y, y, y, f"{y} {self.pick('<', '<=', '>', '>=')} {t}", f"{y} in {s}..{t}"), True

    def guarded(self, shape, scope):
        """A quantifier or an aggregate whose variable has up to two guards, as conjuncts, premises or disjuncts."""
        y = self.fresh("y")
        binder, is_place = self.binder(y, scope)
        inner = scope.binding(y) if is_place else scope.smaller(loops=1).holding(y, INT)
        if is_place and self.chance(0.5):
            inner = replace(inner, places=(y,))
        guards = []
        for _ in range(self.pick(0, 1, 1, 2)):
            left = self.pick(y, y, y, f"({y} + 1)", f"(2 * {y})", f"(n - {y})")
            limit = self.term(replace(scope, size=1, loops=0)) if self.chance(0.2) else self.place(scope)
            guards.append(f"({self.comparison(left, self.relation(), limit)})")
        kinds = ["exists", "forall"] * 2 + ["M", "half"] if shape == BOOL else ["count", "sum", "min", "max"] * 2
        kind = self.pick(*kinds, *["min_of", "max_of"] * (shape == INT))
        if kind in ("sum", "min_of", "max_of"):
            body, guard = self.value(INT, inner), " and ".join(guards)
            if guards:
                body = self.pick(f"if {guard} then {body} else 0", f"one_if({guard}) * {body}")
            return f"{kind}({binder}. {body})"
        parts = [*guards, self.value(BOOL, inner)]
        if kind == "forall" or self.chance(0.15):
            disjunction = " or ".join([parts[-1], *(f"not {guard}" for guard in guards)])
            body = self.pick(" -> ".join(parts), f"{' and '.join(guards) or 'true'} -> {parts[-1]}", disjunction)
        else:
            body = " and ".join(self.pick(parts, parts[::-1]))
        if kind in ("exists", "forall") and self.chance(0.25):
            return f"(not {'∀' if kind == 'exists' else '∃'} {binder}. not ({body}))"
        return f"({kind} {binder}. {body})" if shape == BOOL else f"{kind}({binder}. {body})"
