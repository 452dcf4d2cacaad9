"""Why a sentence is true or false: the parts that decided it, down to the letters."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from fomaj._values import show
from fomaj.errors import LimitError, no_truth_value
from fomaj.logic import kernel as k
from fomaj.logic import syntax as s
from fomaj.logic.alphabets import Alphabet
from fomaj.logic.printer import print_expression
from fomaj.logic.quoting import quoted
from fomaj.logic.reductions import sentence_called
from fomaj.logic.sugar import BUILT_INS
from fomaj.workbench.blocks import String
from fomaj.workbench.long_numbers import LongNumbers, briefly, type_of
from fomaj.workbench.probes import Place, Prober, is_variable

MAX_REASONS = 200
MAX_DEPTH = 12
MAX_VOTERS_MARKED = 10_000  # the length of the string

_COMPARISON = s.LEVEL["<"]


@dataclass(frozen=True)
class Reason:
    """A part of the formula, with its value and the reasons for that."""

    text: str
    value: bool | int | str  # a number of the library is text, as in `3/10`
    remark: str = ""
    witness: dict[str, int] = field(default_factory=dict)  # or the counterexample
    votes: tuple[int, int] | None = None  # those for, and all
    positions: tuple[int, ...] = ()  # of the witness, the voters, or the letters read
    reasons: tuple[Reason, ...] = ()

    def __bool__(self) -> bool:
        if not isinstance(self.value, bool):
            raise no_truth_value("the reason for a number", "compare its .value")
        return self.value


class Inquiry:
    """The reasons for one string. Connectives and arithmetic get none of their own: their operands speak for them."""

    def __init__(self, prober: Prober, string: String) -> None:
        self.prober, self.string = prober, string
        self.long_numbers = LongNumbers(prober.formula)
        self.room, self.depth = MAX_REASONS, 0
        self.is_complete = True
        self._entered: set[tuple[int, tuple[k.Value, ...]]] = set()

    def value(self, expression: s.Expression, place: Place) -> k.Value:
        return self.prober.value(expression, place, self.string)

    def reasons(self, expression: s.Expression, place: Place) -> Iterator[Reason]:
        if self.room <= 0:
            self.is_complete = False
            return
        match expression:
            case s.Chain(operators, _) if operators[0] in s.TEMPORAL:
                yield self._temporal(expression, place)
            case s.Congruence(left, _, right, modulus):
                yield replace(self._reason(expression, place), reasons=self._beneath((left, right, modulus), place))
            case s.Chain(operators, _) if s.LEVEL[operators[0]] < _COMPARISON:
                yield from self._all(self._deciding(expression, place), place)
            case s.Chain(operators, _) if s.LEVEL[operators[0]] == _COMPARISON:
                yield self._comparison(expression, place)
            case s.Chain(_, operands):
                yield from self._all(operands, place)
            case s.Prefix(_, operand):
                yield from self.reasons(operand, place)
            case s.Conditional(condition, then, otherwise):
                yield from self._all((condition, then if self.value(condition, place) else otherwise), place)
            case s.Where(locals_, body):
                yield from self.reasons(body, place.with_locals(locals_))
            case s.Number() | s.Text() | s.Subscript(s.Name("w"), _):
                return
            case _ if not self._has_one_value(expression, place):
                return
            case s.Binding():
                yield self._binding(expression, place)
            case s.Name():
                yield from self._name(expression, place)
            case _:
                yield self._reason(expression, place)

    def _all(self, expressions: Sequence[s.Expression], place: Place) -> Iterator[Reason]:
        for expression in expressions:
            yield from self.reasons(expression, place)

    def _reason(self, expression: s.Expression, place: Place) -> Reason:
        self.room -= 1
        text, value, own = print_expression(expression), self.value(expression, place), self._type(expression, place)
        if not self.long_numbers.is_number(own):
            return Reason(text, value)
        number = self.long_numbers.read(value, own, self.string)
        return Reason(text, show(number), "" if briefly(number) == show(number) else briefly(number))

    def _type(self, expression: s.Expression, place: Place) -> k.Type:
        return type_of(self.prober.definition(expression, place).body)

    def _has_one_value(self, expression: s.Expression, place: Place) -> bool:
        own = self._type(expression, place)
        return isinstance(own.shape, k.Scalar) or self.long_numbers.is_number(own)

    def _beneath(self, expressions: Sequence[s.Expression], place: Place) -> tuple[Reason, ...]:
        if self.depth >= MAX_DEPTH:
            self.is_complete = False
            return ()
        self.depth += 1
        reasons = tuple(self._all(expressions, place))
        self.depth -= 1
        return reasons

    def _deciding(self, chain: s.Chain, place: Place) -> Sequence[s.Expression]:
        """The one operand that settles the chain, or else all of them."""
        operator, operands = chain.operators[0], chain.operands
        if operator not in ("and", "or", "->"):
            return operands
        # An operand settles the chain when its form here is true.
        negated = {"and": len(operands), "or": 0, "->": len(operands) - 1}[operator]
        settling = [s.Prefix("not", operand) if at < negated else operand for at, operand in enumerate(operands)]

        def is_settled(last: int) -> bool:
            return bool(
                self.value(s.Chain(("or",) * last, tuple(settling[: last + 1])) if last else settling[0], place)
            )

        if not is_settled(len(operands) - 1):
            return operands
        return [operands[bisect_left(range(len(operands) - 1), True, key=is_settled)]]

    def _comparison(self, chain: s.Chain, place: Place) -> Reason:
        reason = self._reason(chain, place)
        indices = [
            operand.index for operand in chain.operands if _is_letter(operand) and isinstance(operand, s.Subscript)
        ]
        if indices or isinstance(chain.operands[0], s.Text):
            return self._reading(reason, indices, place)
        shown, operands = [str(self.value(chain.operands[0], place))], chain.operands[:1]
        for operator, operand in zip(chain.operators, chain.operands[1:], strict=True):
            shown += [operator, str(self.value(operand, place))]
            operands += (operand,)
            if not reason.value and not self.value(s.Chain((operator,), operands[-2:]), place):
                break  # the evaluators stop here too
        remark = " ".join(shown)
        return replace(reason, remark="" if remark == reason.text else remark, reasons=self._beneath(operands, place))

    def _reading(self, reason: Reason, indices: Sequence[s.Expression], place: Place) -> Reason:
        positions = [self.value(index, place) for index in indices]
        letters = [
            f"w[{at}] is {quoted(self.string[at]) if self._is_position(at) else 'off the string'}" for at in positions
        ]
        marked = tuple(filter(self._is_position, positions))
        return replace(reason, remark=", ".join(letters), positions=marked, reasons=self._beneath(indices, place))

    def _is_position(self, at: int) -> bool:
        return 0 <= at < len(self.string)

    def _name(self, use: s.Name, place: Place) -> Iterator[Reason]:
        found = place.local(use)
        if found and is_variable(found[0]):
            return
        if found:
            yield from self._call(use, place, found[0], (), found[1])
        elif use.name.startswith("Q_"):
            yield self._reading(self._reason(use, place), use.arguments, place)
        elif sentence := sentence_called(use, place.module):
            yield self._sentence(use, place, self.prober.of_sentence(sentence))
        elif called := self.prober.callee(use, place):
            yield from self._call(use, place, called[0].head, called[0].where, called[1])
        elif use.arguments:
            yield replace(self._reason(use, place), reasons=self._beneath(use.arguments, place))

    def _call(
        self, use: s.Name, place: Place, head: s.Local, where: Sequence[s.Local], home: Place
    ) -> Iterator[Reason]:
        if _is_machinery(home):
            yield replace(self._reason(use, place), reasons=self._beneath(use.arguments, place))
            return
        values = tuple(self.value(argument, place) for argument in use.arguments)
        scalars = [
            (formal, value) for formal, value in zip(head.formals, values, strict=True) if isinstance(value, int)
        ]
        remark = ", ".join(f"{formal.name} = {spelled(value)}" for formal, value in scalars)
        reason = self._reason(use, place)
        reason = replace(reason, remark=", ".join(filter(None, [reason.remark, remark and f"with {remark}"])))
        # A definition is opened once for the same arguments.
        key = (id(head), (*home.values, *(value for _, value in scalars)))
        is_new = key not in self._entered or len(scalars) < len(values)
        self._entered.add(key)
        inside = home.given(head.formals, values).with_locals(where)
        yield replace(reason, reasons=self._beneath(use.arguments, place) + self._beneath([head.body] * is_new, inside))

    def _sentence(self, use: s.Name, place: Place, prober: Prober) -> Reason:
        """An imported sentence is explained on the string that it is given. Marks go to where its letters came from."""
        reason, given = self._reason(use, place), use.arguments[0] if use.arguments else s.Name("w")
        if (sources := self._sources(given, place)) is None or self.depth >= MAX_DEPTH:
            self.is_complete = False
            return reason
        if not all(isinstance(own, str) or self._is_position(own) for own in sources):
            return replace(reason, remark="it takes a letter from off the string")
        letters = tuple(own if isinstance(own, str) else self.string[own] for own in sources)
        alphabet = Alphabet.of(prober.formula.alphabet, any(len(letter) != 1 for letter in letters))
        if foreign := [letter for letter in letters if not alphabet.allows([letter])]:
            return replace(reason, remark=f"{quoted(foreign[0])} is not in its alphabet")
        inner = Inquiry(prober, letters)
        inner.room, inner.depth = self.room, self.depth + 1
        reasons = tuple(_moved(own, sources) for own in inner.reasons(*prober.sentence()))
        self.room, self.is_complete = inner.room, self.is_complete and inner.is_complete
        remark = "" if given == s.Name("w") else f"on {quoted(letters if alphabet.tokens else ''.join(letters))}"
        return replace(reason, remark=remark, reasons=reasons)

    def _sources(self, given: s.Expression, place: Place) -> Sequence[str | int] | None:
        """For each letter of a string that a formula defines, the letter in quotes, or the position that it copies."""
        quotes: list[str] = []

        def coded(letter: s.Expression) -> s.Expression:
            match letter:
                case s.Conditional(condition, then, otherwise):
                    return s.Conditional(condition, coded(then), coded(otherwise))
                case s.Subscript(_, position):
                    return s.Listing((s.Number(0), position))
            assert isinstance(letter, s.Text)
            quotes.append(letter.value)
            return s.Listing((s.Number(len(quotes)), s.Number(0)))

        match given:
            case s.Binding(_, _, letter):
                if self._size(given, place) > MAX_VOTERS_MARKED:
                    return None
                codes = self.value(replace(given, body=coded(letter)), place)
                return [quotes[which - 1] if which else position for which, position in codes]
            case s.Slice(_, start, end):
                return range(self.value(start, place), self.value(end, place))
        return range(len(self.string))

    def _temporal(self, chain: s.Chain, place: Place) -> Reason:
        """The nearest position that settles the matter: the goal is met there, or else what had to hold fails."""
        reason, (operator, *others), (holding, *rest) = self._reason(chain, place), chain.operators, chain.operands
        body = self.prober.definition(chain, place).body
        while isinstance(body, k.Let):
            body = body.body
        (now,) = (s.Name(variable.name) for variable in body.free)
        if any(_captures(local, now.name) for local in place.needed_by(chain)):
            return reason
        goal = s.Chain(tuple(others), tuple(rest)) if others else rest[0]
        if operator == "until":
            end, side, binder = "min", "later", s.Binder(now.name, ">", (now,))
        else:
            within = s.Conditional(s.Chain(("<",), (now, s.Name("n"))), now, s.Name("n"))
            end, side, binder = "max", "earlier", s.Binder(now.name, "<", (within,))
        witness, there = self._witness(end, (binder,), s.Chain(("or",), (goal, s.Prefix("not", holding))), place)
        if not self._is_position(at := witness[now.name]):
            return replace(reason, remark=f"its right side holds at no {side} position")
        remark = f"{'witness' if reason.value else 'broken at'} {now.name} = {at}"
        beneath = self._beneath([goal] if reason.value else [holding, goal], there)
        return replace(reason, remark=remark, witness=witness, positions=(at,), reasons=beneath)

    def _binding(self, binding: s.Binding, place: Place) -> Reason:
        reason, kind = self._reason(binding, place), binding.kind
        if kind in ("sum", "table"):
            return reason
        if kind in ("M", "half", "count", "exists!"):
            votes, size = self.value(replace(binding, kind="count"), place), self._size(binding, place)
            marked = self._voters(binding, place)
            return replace(reason, remark=f"{votes:,} of {size:,}", votes=(votes, size), positions=marked)
        body = s.Prefix("not", binding.body) if kind == "forall" else binding.body
        if kind in ("min_of", "max_of"):
            place = place.knowing(s.Formal("#extreme"), reason.value)
            body = s.Chain(("=",), (body, s.Name("#extreme")))
        if not self.value(s.Binding("exists", binding.binders, body), place):
            try:
                size = self._size(binding, place)
            except LimitError:  # the engine can decide a range that it cannot count
                return replace(reason, remark="no counterexample" if kind == "forall" else "no witness")
            remark = f"{'all' if kind == 'forall' else 'none of'} {size:,}" if size else "the range is empty"
            return replace(reason, remark=remark, votes=(size if kind == "forall" else 0, size))
        witness, inside = self._witness("max" if kind == "max" else "min", binding.binders, body, place)
        role = {"exists": "witness", "forall": "counterexample"}.get(kind, "at")
        places = [witness[binder.name] for binder in binding.binders if _ranges_over_positions(binder, binding.body)]
        return replace(
            reason,
            remark=f"{role} {', '.join(f'{name} = {value}' for name, value in witness.items())}",
            witness=witness,
            positions=tuple(filter(self._is_position, places)),
            reasons=self._beneath([binding.body], inside),
        )

    def _size(self, binding: s.Binding, place: Place) -> int:
        return int(self.value(s.Binding("count", binding.binders, s.Name("true")), place))

    def _witness(
        self, end: str, binders: tuple[s.Binder, ...], body: s.Expression, place: Place
    ) -> tuple[dict[str, int], Place]:
        """The first values that satisfy the body, or with `max` the last, and the place where they hold."""
        witness = {}
        for at, binder in enumerate(binders, 1):
            rest = s.Binding("exists", binders[at:], body) if binders[at:] else body
            witness[binder.name] = self.value(s.Binding(end, (binder,), rest), place)
            place = place.knowing(s.Formal(binder.name), witness[binder.name])
        return witness, place

    def _voters(self, binding: s.Binding, place: Place) -> tuple[int, ...]:
        (binder, *others), at = binding.binders, s.Name("#at")
        if others or len(self.string) > MAX_VOTERS_MARKED or not _ranges_over_positions(binder, binding.body):
            return ()
        vote: s.Expression = s.Where((s.Local(binder.name, (), None, at),), binding.body)
        relations = (">=", "<") if binder.relation == "in" else (binder.relation,)
        for relation, bound in zip(relations, binder.bounds, strict=False):
            vote = s.Chain(("and",), (s.Chain((relation,), (at, bound)), vote))
        table = s.Binding("table", (s.Binder(at.name),), vote)
        return tuple(position for position, is_for in enumerate(self.value(table, place)) if is_for)


def spelled(value: k.Value) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(value) if isinstance(value, int | str) else f"[{', '.join(map(spelled, value))}]"


def _moved(reason: Reason, sources: Sequence[str | int]) -> Reason:
    copied = {source for at in reason.positions if isinstance(source := sources[at], int)}
    beneath = tuple(_moved(own, sources) for own in reason.reasons)
    return replace(reason, positions=tuple(sorted(copied)), reasons=beneath)


def _captures(local: s.Local, variable: str) -> bool:
    """Whether a local definition with parameters mentions the variable, and so would not follow it elsewhere."""
    is_hidden = not local.formals or variable in [formal.name for formal in local.formals]
    return not is_hidden and s.Name(variable) in s.names_in(local.body)


def _is_letter(expression: s.Expression) -> bool:
    return isinstance(expression, s.Subscript) and expression.table == s.Name("w")


def _is_machinery(place: Place) -> bool:
    """The library's arithmetic is taken for granted, and its example languages are not."""
    name = place.module.source.name
    return bool(place.module.name) and name.startswith("library/") and not name.startswith("library/languages/")


def _ranges_over_positions(binder: s.Binder, body: s.Expression) -> bool:
    """A guess, for the marks alone: in `exists k < p. w[x + k] = …`, the `k` is an offset and marks nothing."""
    variable = s.Name(binder.name)
    if binder.relation in ("", ">", ">="):
        return True
    is_argument = any(use.arguments == (variable,) and use.name not in BUILT_INS for use in s.names_in(body))
    return is_argument or f"w[{binder.name}]" in print_expression(body)
