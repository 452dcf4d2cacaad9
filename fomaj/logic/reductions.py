"""An imported sentence, applied to a string that a formula defines.

This is an abbreviation: in a copy of the sentence, `n` becomes the string's length, and each question about a letter
becomes the formula that defines the letter. The variables that the string mentions become parameters of the copies.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias, assert_never

from fomaj.logic import kernel as k
from fomaj.logic import sugar
from fomaj.logic import syntax as s
from fomaj.logic.kernel import BOOL, INT, ONE, ZERO, Kind, Op, Query, prim
from fomaj.logic.letters import MentionedLetters
from fomaj.logic.printer import quote
from fomaj.logic.quoting import listing
from fomaj.logic.scopes import ImportedSentence, Module, Scope, require_free_name
from fomaj.logic.substitution import rebound, renamed

_LARGEST_COPIED = 16  # a larger length or letter gets a definition, so that reductions compose without growing


@dataclass(frozen=True)
class _LetterChoice:
    condition: k.Expr
    then: _Letter
    otherwise: _Letter


_Letter: TypeAlias = sugar.LetterSide | _LetterChoice


@dataclass(frozen=True)
class DefinedString:
    length: k.Expr
    position: k.Var
    letter: _Letter


def sentence_called(use: s.Name, module: Module) -> ImportedSentence | None:
    """`name::accept` is a module's sentence. So is its name alone, unless that means something else."""
    alias = use.name.removesuffix("::accept")
    is_taken = alias in module.members or alias in (*sugar.BUILT_INS, "len", "data") or module.imported(alias)
    if alias not in module.imports or (is_taken and alias == use.name):
        return None
    match use.arguments:
        case () | (s.Binding("table") | s.Slice(s.Name("w")) | s.Name("w", ()),):
            if read := module.imports[alias].sentence:
                return read()
            raise use.span.error(f"the module `{alias}` has no `accept`, so it is no sentence")
    if alias != use.name:
        raise use.span.error("a sentence takes one string", "write it as `[x < t. letter]` or `w[s..t]`")
    return None  # it may be the field of a record


def read_string(
    written: s.Expression, sentence: ImportedSentence, read: Callable[[k.Shape, s.Expression, Scope], k.Expr]
) -> DefinedString:
    """`read` elaborates a part, with further variables in scope."""

    def letter(part: s.Expression, inner: Scope) -> _Letter:
        match part:
            case s.Text(text):
                if not text or (sentence.alphabet and text not in sentence.alphabet):
                    hint = f"its alphabet is {listing(sentence.alphabet)}" if sentence.alphabet else ""
                    raise part.span.error(f"{quote(text)} is no letter of this sentence", hint)
                return text
            case s.Subscript(s.Name("w", ()), index):
                return read(INT, index, inner)
            case s.Conditional(condition, then, otherwise):
                return _LetterChoice(read(BOOL, condition, inner), letter(then, inner), letter(otherwise, inner))
        raise part.span.error("a letter belongs here", 'a letter is "a", `w[t]`, or `if φ then … else …` of letters')

    match written:
        case s.Binding(_, (binder,), body):
            require_free_name(binder.name, binder.span)
            _, length = sugar.range_of(binder.relation, [read(INT, bound, {}) for bound in binder.bounds])
            position = k.Var(binder.name, INT, binder.span)
            return DefinedString(length, position, letter(body, {binder.name: position}))
        case s.Binding(_, binders):
            raise binders[1].span.error("a string has one variable, its position")
        case s.Slice(_, start, end):
            first, position = read(INT, start, {}), k.Var("i")
            if first == ZERO:
                return DefinedString(read(INT, end, {}), position, position)
            return DefinedString(prim(Op.SUB, read(INT, end, {}), first), position, prim(Op.ADD, first, position))
    return DefinedString(k.N, position := k.Var("i"), position)


def applied(sentence: ImportedSentence, string: DefinedString, letters: MentionedLetters, use: s.Name) -> k.Expr:
    """False if the string has a letter that the sentence's alphabet lacks, or takes one from outside `w`."""
    own, theirs = letters.alphabet, sentence.alphabet
    copies_letters = any(isinstance(case, k.Expr) for case in _cases(string.letter))
    if own and theirs and copies_letters and not set(own) & set(theirs):
        hint = f"spell a string in its letters, as in `{use.name}([x. if φ then {quote(theirs[0])} else …])`"
        raise use.span.error(f"the alphabet of `{use.name}` is {listing(theirs)}, and `w` has none of these", hint)
    substitution = _StringSubstitution(sentence, string, letters, use)
    holds = substitution.call(sentence.sentence(), (), substitution.outside)
    return sugar.conjunction([*substitution.demands(), holds])


def _cases(letter: _Letter) -> Iterator[sugar.LetterSide]:
    if isinstance(letter, _LetterChoice):
        yield from _cases(letter.then)
        yield from _cases(letter.otherwise)
    else:
        yield letter


def _by_cases(letter: _Letter, at: dict[k.Var, k.Expr], value: Callable[[sugar.LetterSide], k.Expr]) -> k.Expr:
    """A value that depends on the letter, with `at` in place of some variables."""
    if not isinstance(letter, _LetterChoice):
        return value(letter if isinstance(letter, str) else renamed(letter, at))
    condition = renamed(letter.condition, at)
    then, otherwise = _by_cases(letter.then, at, value), _by_cases(letter.otherwise, at, value)
    if then == otherwise and isinstance(then, k.Const):
        return then
    if {then, otherwise} == {k.TRUE, k.FALSE}:
        return condition if then == k.TRUE else sugar.negation(condition)
    return k.If(condition, then, otherwise)


def _within(start: k.Expr, value: k.Expr, end: k.Expr) -> k.Expr:
    return prim(Op.AND, prim(Op.LE, start, value), prim(Op.LT, value, end))


class _StringSubstitution:
    """`given` is always what stands, in the definition at hand, for the variables that the string mentions."""

    def __init__(
        self, sentence: ImportedSentence, string: DefinedString, letters: MentionedLetters, use: s.Name
    ) -> None:
        self.alphabet, self.string, self.letters, self.use = sentence.alphabet, string, letters, use
        mentioned = (string.length.free | _free_in(string.letter)) - {string.position}
        self.outside = tuple(sorted(mentioned, key=lambda var: (var.name, var.span.offset)))
        self.keeps_length = string.length == k.N
        self.length = string.length if self.keeps_length else prim(Op.GREATER, string.length, ZERO)
        measure = self._defined("length", (), self.length)
        self.has_fixed_length = not (self.length.free or measure.reads_letters)
        if self.length.size > _LARGEST_COPIED:
            self.length = k.Call(measure, tuple(var for var in self.outside if var in self.length.free))
        self.copies: dict[k.Definition, k.Definition] = {}
        self.answers: dict[tuple[Query, str], tuple[list[k.Var], k.Expr]] = {}

    def _defined(self, role: str, own: Sequence[k.Var], body: k.Expr) -> k.Definition:
        """It takes its own variables, and then those from outside that the body mentions."""
        fresh = {var: var.fresh() for var in (*own, *[var for var in self.outside if var in body.free])}
        types = tuple(k.Type.plain(var.shape) for var in fresh)
        name, result = f"{self.use.name.removesuffix('::accept')}::{role}", k.Type.plain(body.shape)
        return k.Definition(name, tuple(fresh.values()), types, result, renamed(body, fresh), span=self.use.span)

    # The string

    def demands(self) -> list[k.Expr]:
        """That each position has a letter of the sentence's alphabet, unless that is plain."""
        own, position = self.letters.alphabet, self.string.position.fresh()
        has_no_other = self.alphabet is None or (own is not None and set(own) <= set(self.alphabet))

        def is_letter(case: sugar.LetterSide) -> k.Expr:
            if isinstance(case, str) or (has_no_other and self.keeps_length and case is position):
                return k.TRUE
            if has_no_other:
                return sugar.naming(case, lambda at: _within(ZERO, at, k.N))
            return sugar.naming(case, lambda at: prim(Op.OR, *[self._equal(at, one) for one in self.alphabet or ()]))

        demand = _by_cases(self.string.letter, {self.string.position: position}, is_letter)
        return [] if demand == k.TRUE else [k.Aggregate(Kind.FORALL, position, ZERO, renamed(self.length), demand)]

    def _equal(self, a: sugar.LetterSide, b: sugar.LetterSide) -> k.Expr:
        if isinstance(a, str) != isinstance(b, str):
            letter = a if isinstance(a, str) else str(b)
            if not self.letters.allows(letter):
                return k.FALSE
            self.letters.mention(letter, self.use)
        return sugar.letter_comparison("=", a, b)

    def _rank(self, case: sugar.LetterSide) -> k.Expr:
        assert self.alphabet
        if isinstance(case, str):
            return k.Const(self.alphabet.index(case))
        if self.alphabet == self.letters.alphabet:
            return k.Input(Query.RANK, (case,))

        def ranked(at: k.Expr) -> k.Expr:
            places = [k.If(self._equal(at, one), k.Const(x), ZERO) for x, one in enumerate(self.alphabet or (), 1)]
            return prim(Op.SUB, sugar.balanced(lambda a, b: prim(Op.ADD, a, b), places), ONE)

        return sugar.naming(case, ranked)

    def _answer(self, query: Query, letter: str) -> tuple[list[k.Var], k.Expr]:
        """Variables for the positions, and what the string says of them."""
        positions = [k.Var("x"), k.Var("y")][: 1 + (query is Query.SAME)]

        def at(place: int, value: Callable[[sugar.LetterSide], k.Expr]) -> k.Expr:
            return _by_cases(self.string.letter, {self.string.position: positions[place]}, value)

        match query:
            case Query.LENGTH:
                return [], self.length
            case Query.HAS:
                answer = at(0, lambda case: self._equal(case, letter))
            case Query.SAME:
                answer = at(0, lambda first: at(1, lambda second: self._equal(first, second)))
            case Query.RANK:
                answer = at(0, self._rank)
            case _:
                assert_never(query)
        if not (self.keeps_length and self.string.letter is self.string.position):
            inside = [_within(ZERO, position, self.length) for position in positions]
            is_rank = query is Query.RANK
            answer = k.If(inside[0], answer, k.Const(-1)) if is_rank else prim(Op.AND, *inside, answer)
        if answer.size > _LARGEST_COPIED:
            passed = (*positions, *[var for var in self.outside if var in answer.free])
            answer = k.Call(self._defined(f"{query}_letter", positions, answer), passed)
        return positions, answer

    def _input(self, asked: k.Input, positions: Sequence[k.Expr], given: Sequence[k.Var]) -> k.Expr:
        if (key := (asked.query, asked.letter)) not in self.answers:
            self.answers[key] = self._answer(*key)
        variables, answer = self.answers[key]
        named = [position if not position.parts else k.Var("x") for position in positions]
        result = renamed(answer, dict(zip((*variables, *self.outside), (*named, *given), strict=True)))
        for var, position in zip(named, positions, strict=True):
            if isinstance(var, k.Var) and var is not position:
                result = k.Let(var, position, result)
        return sugar.spanning(result, asked.span)

    # The sentence

    def call(self, definition: k.Definition, arguments: Sequence[k.Expr], given: Sequence[k.Var]) -> k.Expr:
        if not definition.reads_length:
            return k.Call(definition, tuple(arguments))
        if definition not in self.copies:
            self.copies[definition] = self._copy(definition)
        copy = self.copies[definition]
        return k.Call(copy, (*arguments, *given[: len(copy.parameters) - len(arguments)]))

    def _copy(self, definition: k.Definition) -> k.Definition:
        added = () if self.has_fixed_length and not definition.reads_letters else self.outside
        given, own = tuple(var.fresh() for var in added), {var: var.fresh() for var in definition.parameters}
        types = (*map(self._type, definition.types), *[k.Type.plain(var.shape) for var in given])
        is_remembered = definition.cached or (bool(given) and not own)
        return replace(
            definition,
            parameters=(*own.values(), *given),
            types=types,
            result=self._type(definition.result),
            body=self._expression(definition.body, own, given or self.outside),
            cached=is_remembered and all(isinstance(declared.shape, k.Scalar) for declared in types),
            is_parameter=definition.is_parameter and self.keeps_length,
        )

    def _expression(self, node: k.Expr, names: dict[k.Var, k.Var], given: Sequence[k.Var]) -> k.Expr:
        if isinstance(node, k.Var):
            return names[node]
        if node.BINDS:
            outer, variables = [self._expression(part, names, given) for part in node.parts[:-1]], node.bound
            names.update({var: var.fresh() for var in variables})
            fresh = [names[var] for var in variables]
            return rebound(node, fresh, [*outer, self._expression(node.parts[-1], names, given)])
        parts = [self._expression(part, names, given) for part in node.parts]
        match node:
            case k.Input():
                return self._input(node, parts, given)
            case k.Call(definition):
                return self.call(definition, parts, given).at(node.span)
            case k.Check():
                return sugar.spanning(self._check(node, parts[0], given), node.span)
        return node.with_parts(parts)

    # Declared ranges

    def _varies(self, declared: k.Type) -> bool:
        """Whether its own range would come to mention a variable or a letter, which no type may."""
        ends = [end for end in (declared.start, declared.end) if end is not None]
        return not self.has_fixed_length and any(
            node == k.N or (isinstance(node, k.Call) and node.definition.reads_length)
            for end in ends
            for node in k.walk(end)
        )

    def _type(self, declared: k.Type) -> k.Type:
        start, end = [
            None if limit is None or self._varies(declared) else self._expression(limit, {}, self.outside)
            for limit in (declared.start, declared.end)
        ]
        return k.Type(declared.shape, start, end, tuple(map(self._type, declared.parts)))

    def _check(self, check: k.Check, value: k.Expr, given: Sequence[k.Var]) -> k.Expr:
        """The ranges that cannot stay in the type are checked by a formula."""
        kept = self._type(check.type)
        value = k.Check(value, kept, check.subject) if kept.limits() else value
        var = k.Var("t", value.shape)
        if not (conditions := self._fits(var, check.type, given)):
            return value
        subject = f"{check.subject} leaves its declared range in `{self.use.name}(…)`; the count of such faults"
        faults = k.Check(k.If(sugar.conjunction(conditions), ZERO, ONE), k.Type(INT, ZERO, ONE), subject)
        return k.Let(var, value, k.If(prim(Op.EQ, faults, ZERO), var, sugar.blank(var.shape)))

    def _fits(self, value: k.Expr, declared: k.Type, given: Sequence[k.Var]) -> list[k.Expr]:
        conditions, is_table = [], isinstance(declared.shape, k.TableShape)
        if declared.end is not None and self._varies(declared):
            start, end = [self._expression(limit, {}, given) for limit in (declared.start or ZERO, declared.end)]
            conditions.append(_within(start, k.Length(value) if is_table else value, end))
        for place, part in enumerate(declared.parts):
            if not is_table:
                conditions += self._fits(k.Field(value, place), part, given)
            elif each := self._fits(k.Index(value, i := k.Var("i")), part, given):
                conditions.append(k.Aggregate(Kind.FORALL, i, ZERO, k.Length(value), sugar.conjunction(each)))
        return conditions


def _free_in(letter: _Letter) -> frozenset[k.Var]:
    if isinstance(letter, _LetterChoice):
        return letter.condition.free | _free_in(letter.then) | _free_in(letter.otherwise)
    return frozenset() if isinstance(letter, str) else letter.free
