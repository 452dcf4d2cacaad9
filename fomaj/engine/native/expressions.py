"""Generates the code of an expression. Loops, tables, scans and calls have modules of their own."""

from itertools import pairwise

from fomaj.engine import plan as p
from fomaj.engine.abi import MAX_LENGTH, field_words, word_types
from fomaj.engine.native import (
    arena,
    arithmetic,
    calls,
    carries,
    checks,
    indexes,
    letters,
    loops,
    repetitions,
    scans,
    tables,
)
from fomaj.engine.native.emitter import Emitter, Thunk
from fomaj.engine.native.ir import Words
from fomaj.engine.traits import CALLS, CARRIES, HEAVY, LETTERS, NAMES, SCANS, demanded, is_gentle, is_light, traits
from fomaj.logic import kernel as k
from fomaj.logic.kernel import Kind, Op
from fomaj.logic.substitution import substituted

_RECOMPUTED_SIZE = 24
_MODEST_TRIPS = 1 << 36
_EAGER_SIZE, _EAGER_TERM, _EAGER_OPERANDS = 48, 1 << 20, 8


class ExpressionEmitter(Emitter):
    def value(self, expr: k.Expr) -> Words:
        fn = self.fn
        match node := p.as_node(expr):
            case k.Var():
                return self.force(node)
            case k.Const(constant) if expr.shape is k.BOOL:
                return ["true" if constant else "false"]
            case k.Const() | k.Data() if self.facts.may_overflow(expr):
                fn.abort_if("true", "overflow")
                return tables.blank(expr.shape)
            case k.Const(constant):
                return [str(constant)]
            case k.Prim(Op.AND | Op.OR as op, operands):
                return [self._junction(op is Op.OR, operands)]
            case k.Prim(Op.DIV | Op.MOD as op, (dividend, divisor)) if self._is_power_of_two(divisor):
                return [arithmetic.by_power_of_two(fn, op, self.word(dividend), self.word(divisor))]
            case k.Prim(op, operands):
                words, known = [self.word(each) for each in operands], [self.facts.range(each) for each in operands]
                is_narrow = op in (Op.LT, Op.LE, Op.EQ) and any(map(tables.is_narrow_entry, operands))
                if is_narrow and max(each.magnitude for each in known) < 1 << 31:
                    return [arithmetic.narrow_comparison(fn, op, *words)]
                is_of_entries = op is Op.MUL and all(isinstance(each, k.Index) for each in operands)
                if is_of_entries and max(each.magnitude for each in known) < 1 << 31:
                    return [arithmetic.narrow_product(fn, *words)]
                return [arithmetic.primitive(fn, op, words, known, self.facts.may_overflow(expr))]
            case k.If(condition, then, otherwise) if (
                type(node) is k.If
                and expr.shape is k.INT
                and self._is_erratic(condition)
                and self.are_cheap(then, otherwise)
            ):
                return [fn.choose(self.word(condition), self.word(then), self.word(otherwise))]
            case k.If(condition, then, otherwise):
                types = word_types(expr.shape)
                return fn.either(self.word(condition), types, lambda: self.value(then), lambda: self.value(otherwise))
            case k.Let():
                return self.value(self._bind(node))
            case k.Input():
                return [letters.ask(self, node)]
            case k.Record(_, fields):
                return [word for field in fields for word in self.value(field)]
            case k.Field(record, place):
                assert isinstance(record.shape, k.RecordShape)
                return self.value(record)[field_words(record.shape, place)]
            case k.Length(table):
                return self.value(table)[1:]
            case k.Check(value, declared, subject):
                checks.check(self, words := self.value(value), declared, self.facts.range(value), subject)
                return words
            case k.Call():
                return calls.call(self, node)
            case k.Aggregate():
                return [loops.aggregate(self, node)]
            case k.Repeat():
                return repetitions.repeat(self, node)
            case p.Scan():
                return [scans.scan(self, node)]
            case p.RunValue(key):
                return [fn.setting(key)]
            case p.Bitwise(bits, operands):
                return [arithmetic.bitwise(fn, bits, [self.word(operand) for operand in operands])]
            case p.Indexing(how, operands):
                return indexes.value(fn, how, [word for operand in operands for word in self.value(operand)])
            case p.Running() | p.Tallied():
                return [carries.value(self, node)]
            case p.Upcoming(_, _, value):
                return self.value(value)
            case p.Cursor() | p.Tallies() | p.PassBody():
                raise AssertionError(f"{type(node).__name__} has no value of its own")
            case _:
                return tables.value(self, node)

    def _is_power_of_two(self, term: k.Expr) -> bool:
        value = self.facts.values.get(term, term) if isinstance(term, k.Var) else term
        return isinstance(value, k.Prim) and value.op is Op.POW2

    def _junction(self, deciding: bool, operands: tuple[k.Expr, ...]) -> str:
        fn, after, sources = self.fn, self.fn.label(), []
        word = self.word(operands[0])
        with fn.scoped():
            for count, (before, operand) in enumerate(pairwise(operands), 1):
                if count % _EAGER_OPERANDS and self._is_erratic(before) and self.are_cheap(operand):
                    word = fn.op("or" if deciding else "and", word, self.word(operand), "i1")
                    continue
                stops = word if deciding else fn.negation(word)
                sources.append((str(deciding).lower(), fn.block))
                fn.leave_if(stops, after)
                word = self.word(operand)
        sources.append((word, fn.block))
        fn.jump(after)
        fn.start(after)
        return fn.phi("i1", sources)

    def _is_erratic(self, condition: k.Expr) -> bool:
        """Whether it follows the letters, or what a pass carries, from one turn of a loop to the next."""
        if not condition.free or traits(condition) & HEAVY:
            return False
        values = [self.facts.values[var] for var in condition.free if var in self.facts.values]
        return bool(traits(condition) & LETTERS) or any(isinstance(value, p.Carried) for value in values)

    def are_cheap(self, *exprs: k.Expr) -> bool:
        for expr in exprs:
            if expr.size > _EAGER_SIZE or traits(expr) & (HEAVY | NAMES | CARRIES) or any(self.thunks(expr.free)):
                return False
            if self.facts.may_fail(expr):
                return False
            if traits(expr) & SCANS and not all(self._steps(node) for node in k.walk(expr) if isinstance(node, p.Scan)):
                return False
        return True

    def _steps(self, scan: p.Scan) -> bool:
        """Whether all the moves of a scan together take one pass over the string, and its sum fits a word."""
        if self.definition.parameters or scan.kind in (Kind.LEAST, Kind.GREATEST):
            return False
        if scan.body.free != {scan.var} or self.facts.range(scan.body).magnitude > _EAGER_TERM:
            return False
        counters = frozenset(var for var in scan.start.free | scan.end.free if var in self.facts.loops)
        is_smooth = is_gentle(scan.start, counters) and is_gentle(scan.end, counters)
        return is_smooth and self.facts.range(scan.var).magnitude <= 2 * MAX_LENGTH

    def _bind(self, let: k.Let) -> k.Expr:
        """Brings a chain of names into scope, and gives what is left to evaluate."""
        rest: k.Expr = let
        while isinstance(rest, k.Let):
            var, value, body = rest.var, rest.value, rest.body
            self.facts.enter(rest)
            if isinstance(value, p.Cursor):
                scans.create_cursor(self, var, value.keys)
            elif isinstance(rest, p.Strict) or var in demanded(body) or self.is_plain(value):
                self.fn.scope[var] = self.value(value)
            elif is_light(value) and not traits(value) & NAMES and value.size <= _RECOMPUTED_SIZE:
                body = substituted(body, var, value)
            else:
                self.fn.scope[var] = self._delay(value)
            rest = body
        return rest

    def _delay(self, value: k.Expr) -> Thunk:
        types, is_modest = word_types(value.shape), self._is_modest(value)
        cell = self.fn.module.reserve(1 + len(types))
        self.fn.store(self.fn.in_frame(cell), ["i64"], ["0"])
        with self.outlined(value.free) as fn:
            with arena.reclaiming(self, value):
                fn.store(fn.in_frame(cell + 1), types, self.value(value))
            fn.store(fn.in_frame(cell), ["i64"], [fn.field("top").get()])
        return Thunk(fn.name, cell, is_modest)

    def _is_modest(self, value: k.Expr) -> bool:
        if traits(value) & CALLS or not self.facts.is_safe(value):
            return False
        for node in k.walk(value):
            if node.BINDS:
                self.facts.enter(node)
            if isinstance(node, k.Aggregate | k.Table | k.Repeat | p.Scan) and (
                traits(node.parts[-1]) & HEAVY or self.facts.range(node.bound[0]).magnitude > _MODEST_TRIPS
            ):
                return False
        return all(thunk.is_modest for thunk in self.thunks(value.free)) and not self.facts.may_fail(value)
