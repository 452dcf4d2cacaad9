"""Aggregates.

A loop runs in lanes if its body allows. Otherwise one with a light body stays in place, in a form that LLVM can
vectorise, and so does a pass. Any other may be shared among threads.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from fomaj.engine import plan as p
from fomaj.engine.abi import GREATEST_WORD, LEAST_WORD, Task
from fomaj.engine.facts import Facts
from fomaj.engine.native import arena, carries, lanes
from fomaj.engine.native.arithmetic import bitwise, checked
from fomaj.engine.native.emitter import Emitter
from fomaj.engine.native.hints import BLOCK, SHORT_LOOP, for_loop
from fomaj.engine.native.ir import NO_UNROLLING, Cell, Words
from fomaj.engine.native.sharing import Turn, shared, turns
from fomaj.engine.ranges import Range, times
from fomaj.engine.traits import CARRIES, HEAVY, LETTERS, SCANS, SHORT_RANGE, traits
from fomaj.logic import kernel as k
from fomaj.logic.kernel import Kind

TASKS = {
    Kind.EXISTS: Task.FIRST,
    Kind.COUNT: Task.SUM,
    Kind.SUM: Task.SUM,
    Kind.FIRST: Task.FIRST,
    Kind.LAST: Task.LAST,
    Kind.LEAST: Task.LEAST,
    Kind.GREATEST: Task.GREATEST,
}
NEUTRAL = {Task.SUM: 0, Task.LEAST: GREATEST_WORD, Task.GREATEST: LEAST_WORD}

_UNWATCHED_TRIPS = 1 << 32  # a light loop that may run longer looks at the clock
LARGE_BODY = 400  # and so does one with a larger body
_POSITIONS = Range(-(1 << 31), 1 << 31)


def aggregate(e: Emitter, node: k.Aggregate) -> str:
    fn, task = e.fn, TASKS[node.kind]
    start, end = e.word(node.start), e.word(node.end)
    e.facts.enter(node)
    nothing = empty_result(e, node, start, end)

    def inhabited() -> Words:
        trips = e.facts.trips(node.start, node.end)
        e.force_before(node.body, trips)
        whole = partial(over, e, task, node.var, node.body, start, end, trips, any_witness=node.kind is Kind.EXISTS)
        with e.charging(p.origin(node.var)):
            is_frequent_search = task not in NEUTRAL and node.free and trips > SHORT_RANGE
            return [nearby_or(e, node, start, end, whole) if is_frequent_search else whole()]

    (result,) = fn.either(fn.compare("slt", start, end), ["i64"], inhabited, lambda: [nothing])
    return fn.compare("slt", result, end) if node.kind is Kind.EXISTS else result


def nearby_or(e: Emitter, search: k.Aggregate | p.Scan, start: str, end: str, farther: Callable[[], str]) -> str:
    """Most searches end within their first block, which needs neither a loop nor a branch that is hard to guess."""
    if traits(search.body) & CARRIES or not lanes.can_take(e, search.var, search.body):
        return farther()
    fn, backward, result, done = e.fn, search.kind is Kind.LAST, e.fn.cell(), e.fn.label()
    edge, length = fn.op("sub", end, 1) if backward else start, fn.op("sub", end, start)
    with fn.scoped():
        block = lanes.LaneBlock(e, search.var, search.body, edge, backward)
        if block.is_ready_if_whole() and e.facts.trips(search.start, search.end) > 2 * lanes.WIDTH:
            with fn.when(fn.compare("uge", length, lanes.WIDTH)):
                found = block.truths()
                result.set(start if search.kind is Kind.EXISTS else block.witness(found, None))
                fn.leave_if(fn.compare("ne", found, 0), done)
        else:
            with fn.when(block.is_ready):
                result.set(block.witness(found := block.truths(), length))
                fn.leave_if(fn.op("or", fn.compare("ne", found, 0), fn.compare("ule", length, lanes.WIDTH), "i1"), done)
    with fn.scoped():
        result.set(farther())
    fn.jump(done)
    fn.start(done)
    return result.get()


def empty_result(e: Emitter, node: k.Aggregate | p.Scan, start: str, end: str) -> str:
    if node.kind is Kind.LAST:
        return checked(e.fn, "sub", start, 1, e.facts.range(node.start).low <= LEAST_WORD)
    return end if TASKS[node.kind] is Task.FIRST else "0"


def term(e: Emitter, var: k.Var, body: k.Expr, at: str, as_truth: bool = False) -> str:
    e.fn.scope[var] = [at]
    with arena.reclaiming(e, body):
        word = e.word(body)
    return e.fn.emit(f"zext i1 {word} to i64") if body.shape is k.BOOL and not as_truth else word


def combined(e: Emitter, task: Task, a: str, b: str, may_overflow: bool = True) -> str:
    if task is Task.SUM:
        return checked(e.fn, "add", a, b, may_overflow)
    return e.fn.intrinsic("smin" if task is Task.LEAST else "smax", a, b)


def over(
    e: Emitter, task: Task, var: k.Var, body: k.Expr, start: str, end: str, trips: float, any_witness: bool = False
) -> str:
    """The aggregate over `start..end`, where `start <= end`. With `any_witness`, any value below `end` will do."""
    if isinstance(body, p.PassBody):
        return _in_order(e, task, var, body, start, end, trips)
    fn = e.fn
    is_unbounded = task is Task.SUM and times(trips, e.facts.range(body).magnitude) > GREATEST_WORD
    if _suits_lanes(e, task, var, body, trips):
        return _in_lanes(e, task, var, body, start, end, trips, task is Task.LAST)
    if traits(body) & HEAVY:
        return _shared_aggregate(e, task, var, body, start, end, is_unbounded)
    conditions, facts = _hopes(e, task, var, body, start, end)
    most_trips = _UNWATCHED_TRIPS
    if task is Task.SUM:
        most_trips = min(most_trips, GREATEST_WORD // max(1, int(facts.range(body).magnitude)))
    if trips > most_trips:
        conditions.append(fn.compare("ule", fn.op("sub", end, start), most_trips))

    def fast() -> Words:
        with e.supposing(facts):
            return [_light(e, task, var, body, start, end, trips, any_witness)]

    def careful() -> Words:
        result = _result_cell(e, task, start, end)
        with fn.counting(start, end, task is Task.LAST, SHORT_LOOP) as (i, after):
            fn.poll()
            _turn(e, task, var, body, result.address, is_unbounded)(i, after)
        return [result.get()]

    if most_trips < 4 or body.size > LARGE_BODY:
        return careful()[0]
    return fn.either(fn.all(*conditions), ["i64"], fast, careful)[0]


def _hopes(e: Emitter, task: Task, var: k.Var, body: k.Expr, start: str, end: str) -> tuple[list[str], Facts]:
    """Tests that the integers in the body are of a usual size, if that spares the loop its overflow checks."""
    fn, facts = e.fn, e.facts
    held = {free: fn.scope[free] for free in e.in_order(body.free - {var}) if isinstance(fn.scope[free], list)}
    held[var] = [start, end]
    wide = [free for free in held if free.shape is k.INT and facts.range(free).magnitude > 2 * _POSITIONS.high]
    if wide and not traits(body) & SCANS:
        hoped = facts.supposing({free: facts.range(free).meet(_POSITIONS) for free in wide})
        is_smaller = task is Task.SUM and hoped.range(body).magnitude < facts.range(body).magnitude
        if is_smaller or (facts.may_fail(body) and not hoped.may_fail(body)):
            lifted = [fn.op("add", word, int(_POSITIONS.high)) for free in wide for word in held[free]]
            return [fn.compare("ule", word, 2 * int(_POSITIONS.high)) for word in lifted], hoped
    return [], facts


def _result_cell(e: Emitter, task: Task, start: str, end: str) -> Cell:
    return e.fn.cell(end if task is Task.FIRST else e.fn.op("sub", start, 1) if task is Task.LAST else NEUTRAL[task])


def _turn(e: Emitter, task: Task, var: k.Var, body: k.Expr, address: str, may_overflow: bool) -> Turn:
    def turn(i: str, after: str) -> None:
        result = Cell(e.fn, "i64", address)
        if task in NEUTRAL:
            found = term(e, var, body, i)
            result.set(combined(e, task, result.get(), found, may_overflow))
        else:
            with e.fn.when(term(e, var, body, i, as_truth=True)):
                result.set(i)
                e.fn.leave_if("true", after)

    return turn


def _light(
    e: Emitter, task: Task, var: k.Var, body: k.Expr, start: str, end: str, trips: float, any_witness: bool
) -> str:
    if _suits_lanes(e, task, var, body, trips):  # now that its integers are known to be small
        return _in_lanes(e, task, var, body, start, end, trips, task is Task.LAST)
    fn, result, done = e.fn, _result_cell(e, task, start, end), e.fn.label()
    backward, block = task is Task.LAST, _block_size(e, body)
    if task not in NEUTRAL and block and trips >= block and e.is_plain(body):
        # A loop that may stop is not vectorised, so whole blocks are tested first, with no exit inside a block.
        blocks = fn.op("udiv", fn.op("sub", end, start), block)
        with fn.counting(0, blocks, hints=[NO_UNROLLING]) as (b, _):
            passed = fn.op("mul nsw", b, block)
            first = (
                fn.op("sub nsw", fn.op("sub nsw", end, block), passed) if backward else fn.op("add nsw", start, passed)
            )
            is_found = fn.cell("false", "i1")
            with fn.counting(0, block, hints=BLOCK) as (i, _):
                truth = term(e, var, body, fn.op("add nsw", first, i), as_truth=True)
                is_found.set(fn.op("or", is_found.get(), truth, "i1"))
            with fn.when(is_found.get()):
                if any_witness:
                    result.set(start)
                else:
                    zeros = fn.intrinsic("ctlz" if backward else "cttz", truths(e, var, body, first, block), flag=True)
                    result.set(fn.op("add nsw", first, fn.op("sub", 63, zeros) if backward else zeros))
                fn.leave_if("true", done)
        passed = fn.op("mul nsw", blocks, block)
        start, end = (start, fn.op("sub nsw", end, passed)) if backward else (fn.op("add nsw", start, passed), end)
    with fn.counting(start, end, backward, for_loop(e, body) if task in NEUTRAL else SHORT_LOOP) as (i, after):
        _turn(e, task, var, body, result.address, may_overflow=False)(i, after)
    fn.jump(done)
    fn.start(done)
    return result.get()


def _suits_lanes(e: Emitter, task: Task, var: k.Var, body: k.Expr, trips: float) -> bool:
    fits = task is not Task.SUM or lanes.WIDTH * e.facts.range(body).magnitude <= GREATEST_WORD
    return fits and trips > SHORT_RANGE and lanes.can_take(e, var, body)


def _in_lanes(
    e: Emitter, task: Task, var: k.Var, body: k.Expr, start: str, end: str, trips: float, backward: bool
) -> str:
    fn, result, done = e.fn, _result_cell(e, task, start, end), e.fn.label()
    may_overflow = task is Task.SUM and times(trips, e.facts.range(body).magnitude) > GREATEST_WORD
    takes_part = not traits(body) & CARRIES  # what is carried would be wrong after a block that passes the range

    def at_once(block: lanes.LaneBlock, left: str) -> None:
        if body.shape is k.INT:
            result.set(combined(e, task, result.get(), block.total(task, left if takes_part else None), may_overflow))
        elif task is Task.SUM:
            wanted = bitwise(fn, p.BitOp.BELOW, [fn.intrinsic("umin", left, lanes.WIDTH)]) if takes_part else -1
            ones = fn.intrinsic("ctpop", fn.op("and", block.truths(), wanted))
            result.set(combined(e, task, result.get(), ones, may_overflow))
        else:
            with fn.when(fn.compare("ne", found := block.truths(), 0)):
                result.set(block.witness(found, left if takes_part else None))
                fn.leave_if("true", done)

    turn = _turn(e, task, var, body, result.address, may_overflow)
    in_blocks(e, var, body, start, end, backward, at_once, lambda i: turn(i, done), takes_part)
    fn.jump(done)
    fn.start(done)
    return result.get()


def in_blocks(
    e: Emitter,
    var: k.Var,
    body: k.Expr,
    start: str,
    end: str,
    backward: bool,
    at_once: Callable[[lanes.LaneBlock, str], None],
    turn: Callable[[str], None],
    takes_part: bool = False,
) -> None:
    """Each block is done at once if it can be, given how many values are left, and otherwise turn by turn."""
    fn, length = e.fn, e.fn.op("sub", end, start)
    is_watched = e.facts.range(var).magnitude > _UNWATCHED_TRIPS or body.size > LARGE_BODY
    is_uneven = fn.compare("ne", fn.op("urem", length, lanes.WIDTH), 0)
    blocks = fn.op("add", fn.op("udiv", length, lanes.WIDTH), fn.select(is_uneven, 1, 0))
    with fn.counting(0, blocks, hints=[NO_UNROLLING]) as (b, _):
        if is_watched:
            fn.poll()
        passed = fn.op("mul", b, lanes.WIDTH)
        left = fn.op("sub", length, passed)
        edge = fn.op("sub", fn.op("sub", end, 1), passed) if backward else fn.op("add", start, passed)
        block, is_whole = lanes.LaneBlock(e, var, body, edge, backward), fn.compare("uge", left, lanes.WIDTH)

        def all_at_once() -> Words:
            at_once(block, left)
            return []

        def one_by_one() -> Words:
            size = fn.select(is_whole, lanes.WIDTH, left)
            low = fn.op("sub", fn.op("add", edge, 1), size) if backward else edge
            with fn.counting(low, fn.op("add", low, size), backward, SHORT_LOOP) as (i, _):
                turn(i)
            return []

        fn.either(fn.all(block.is_ready, *[is_whole] * (not takes_part)), (), all_at_once, one_by_one)


def begin_pass(e: Emitter, order: p.PassBody, length: str, trips: float) -> tuple[k.Expr, bool]:
    """Binds the carries. Gives what is left of the body, and whether a loop over it has to look at the clock."""
    body = order.body
    while isinstance(body, p.Once):
        e.facts.enter(body)
        carries.begin(e, body.var, body.value, length)
        body = body.body
    return body, trips > _UNWATCHED_TRIPS or body.size > LARGE_BODY or bool(traits(body) & HEAVY)


def _in_order(e: Emitter, task: Task, var: k.Var, order: p.PassBody, start: str, end: str, trips: float) -> str:
    fn, (body, is_watched) = e.fn, begin_pass(e, order, e.fn.op("sub", end, start), trips)
    if trips >= lanes.WIDTH and _suits_lanes(e, task, var, body, trips):
        return _in_lanes(e, task, var, body, start, end, trips, order.backward)
    may_overflow = task is Task.SUM and times(trips, e.facts.range(body).magnitude) > GREATEST_WORD
    result = _result_cell(e, task, start, end)
    with fn.counting(start, end, order.backward, for_loop(e, body)) as (i, after):
        if is_watched:
            fn.poll()
        _turn(e, task, var, body, result.address, may_overflow)(i, after)
    return result.get()


def truths(e: Emitter, var: k.Var, body: k.Expr, first: str | int, count: int) -> str:
    """A word with a bit for each of so many values from `first` on. LLVM makes the bytes in between a mask."""
    fn, flags = e.fn, e.fn.array(count, "i8")
    with fn.counting(0, count, hints=BLOCK) as (i, _):
        truth = term(e, var, body, fn.op("add nsw", first, i), as_truth=True)
        fn.do(f"store i8 {fn.emit(f'sext i1 {truth} to i8')}, ptr {fn.offset(flags, i, 'i8')}")
    vector = f"<{count} x i8>"
    mask = fn.compare("slt", fn.emit(f"load {vector}, ptr {flags}, align 1"), "zeroinitializer", vector)
    bits = fn.emit(f"bitcast <{count} x i1> {mask} to i{count}")
    return bits if count == 64 else fn.emit(f"zext i{count} {bits} to i64")


def _block_size(e: Emitter, body: k.Expr) -> int:
    nodes = list(k.walk(body))
    if any(isinstance(node, p.Window) for node in nodes):
        return 16
    tables = [node.table.shape for node in nodes if isinstance(node, k.Index)]
    if traits(body) & LETTERS or any(isinstance(shape, p.Narrow) for shape in tables):
        return 64
    return 16 if e.definition.reads_letters else 0


def _shared_aggregate(e: Emitter, task: Task, var: k.Var, body: k.Expr, start: str, end: str, unbounded: bool) -> str:
    result = e.fn.cell()
    with shared(e, task, body.free, start, end, result.address):
        own = _result_cell(e, task, "%start", "%end")
        turns(e, task, _turn(e, task, var, body, own.address, unbounded), own)
    return result.get()
