"""Ways to share work between the turns of an enclosing loop. Each gives a placed expression, or None."""

from __future__ import annotations

from fomaj.engine import plan as p
from fomaj.engine.planner.bit_packing import pack_truths
from fomaj.engine.planner.data import read_in_place
from fomaj.engine.planner.indexes import group_by_key, search_minima, window_extreme
from fomaj.engine.planner.passes import one_pass
from fomaj.engine.planner.placement import Placer, Strategy
from fomaj.engine.planner.reads import fixed_positions, fused, needed_places, needs_besides_letter
from fomaj.engine.planner.scatters import scatter, scatter_nearest
from fomaj.engine.traits import (
    CALLS,
    FEW_TURNS,
    LETTERS,
    LOOPS,
    NAMES,
    SHORT_RANGE,
    demanded,
    is_gentle,
    is_light,
    traits,
)
from fomaj.logic import guards as g
from fomaj.logic import kernel as k
from fomaj.logic.kernel import INT, ONE, ZERO, Kind, Op, Query, prim
from fomaj.logic.linear import Linear, affine, linear
from fomaj.logic.substitution import renamed, replaced

_AFTER_POSITIONS = prim(Op.ADD, k.N, ONE)
_SPARE_CELLS = 1 << 16
_LETTER_SLOTS, _RESIDUE_SLOTS = 256, 32
_SHORTEST_KEYED = 32  # a shorter loop runs again faster than it finds its cursor


def tabulate(expr: k.Expr, placer: Placer) -> k.Expr | None:
    """A costly scalar that depends on one loop, and ignores a loop around that one, is computed once for each value."""
    home = placer.home(expr.free)
    loop = placer.frames[home].loop
    if not p.is_scalar(expr.shape) or not isinstance(loop, k.Aggregate | k.Table):
        return None
    var = loop.var
    others = expr.free - {var}
    if var in placer.tabulating:
        return None
    outer = placer.frames[placer.home(others)].loops
    if placer.frames[home].loops - outer < 2 or not _is_costly_in(expr, var) or not _is_own_cost(expr):
        return None
    end: k.Expr = _AFTER_POSITIONS
    is_fixed = placer.frames[placer.home(loop.end.free)].loops <= outer and is_light(loop.end)
    if is_fixed and (isinstance(loop.end, k.Const) or not traits(expr) & LETTERS):
        end = loop.end
    elif not placer.is_worth_a_table(others):
        return None

    def directly() -> k.Expr:
        placer.tabulating.add(var)
        placed = placer.place(expr)
        placer.tabulating.remove(var)
        return placed

    if is_gentle(end, frozenset()) and placer.is_scannable(expr, var, end):
        own = var.fresh()
        table = placer.hoist(placer.compact(own, end, renamed(expr, {var: own})))
        inside = placer.fold.prim(Op.AND, placer.fold.prim(Op.LE, ZERO, var), placer.fold.prim(Op.LT, var, end))
        low, high, *_ = placer.facts.range(expr)
        return k.Index(table, var) if inside == k.TRUE else p.Tabulated(low, high, table, var, directly())
    if not is_gentle(end, frozenset()):
        end = prim(Op.LESSER, end, k.Const(_SPARE_CELLS))
    cells = placer.declare(k.Var("cells", k.TableShape(INT)), p.Cells(end), placer.home(others | end.free))
    return p.Remembered(cells, var, directly())


def look_up(call: k.Expr, placer: Placer) -> k.Expr | None:
    """A definition that is too large to inline is read from a table, which takes no call and can be done in lanes."""
    if not isinstance(call, k.Call) or placer.uses(frozenset()) <= FEW_TURNS:
        return None
    if not placer.callees.is_tabulated(call.definition):
        return None
    callee, table, place = call.definition, _table_of(call.definition, placer), placer.place(call.arguments[0])
    if placer.runs_once and placer.facts.is_inside(place, k.N):
        return k.Index(table, place)
    low, high, *_ = placer.facts.range(call)
    name = place if is_light(place) else k.Var("place")
    entry = p.Tabulated(low, high, table, name, k.Call(callee, (name,)))
    return p.Strict(name, place, entry) if isinstance(name, k.Var) and name is not place else entry


def _table_of(callee: k.Definition, placer: Placer) -> k.Var:
    """A table that outlives the caller takes a word for each entry. One that runs once builds a compact one itself."""
    if not placer.runs_once:
        return placer.hoist(placer.callees.table_of(callee))
    if callee not in placer.tables:
        placer.facts.enter_loop(x := callee.parameters[0].fresh(), ZERO, k.N)
        body = placer.simplify(read_in_place(placer.callees.rewritten(callee)), {callee.parameters[0]: x})
        with placer.refuelled():
            placer.tables[callee] = placer.hoist(placer.compact(x, k.N, body))
    return placer.tables[callee]


def _is_costly_in(expr: k.Expr, var: k.Var) -> bool:
    if var not in expr.free or not traits(expr) & (LOOPS | CALLS):
        return False
    return isinstance(expr, k.Aggregate | k.Call | k.Repeat) or any(_is_costly_in(part, var) for part in expr.parts)


def _is_own_cost(expr: k.Expr) -> bool:
    """A negation or a comparison is left outside the table, which more uses can then share."""
    return not isinstance(expr, k.Prim) or expr.op not in (Op.NOT, Op.LT, Op.LE, Op.EQ)


def fuse_sums(expr: k.Expr, placer: Placer) -> k.Expr | None:
    """Two sums over one range are one scan."""
    if (total := fused(expr)) and (placer.ignored_loops(total.body.free - {total.var}) or not placer.frames[-1].loops):
        return placer.place(total)
    return None


def _is_scan(loop: k.Expr, placer: Placer) -> bool:
    return (
        isinstance(loop, k.Aggregate)
        and placer.ignored_loops(loop.body.free - {loop.var}) > 0
        and placer.facts.trips(loop.start, loop.end) > SHORT_RANGE
    )


def scan(loop: k.Expr, placer: Placer) -> k.Expr | None:
    """An aggregate whose range moves, while its body stays, corrects its last answer."""
    if not isinstance(loop, k.Aggregate) or not _is_scan(loop, placer):
        return None
    cursor = placer.declare(k.Var("cursor"), p.Cursor(), placer.home(loop.body.free - {loop.var}))
    start, end, body = placer.place_parts(loop).parts
    return p.Scan(loop.kind, loop.var, cursor, ZERO, start, end, body)


def _may_be_keyed(loop: k.Aggregate, placer: Placer) -> bool:
    if not is_light(loop.body) or traits(loop.body) & NAMES:
        return False
    return placer.facts.trips(loop.start, loop.end) > _SHORTEST_KEYED and placer.facts.is_safe(loop.body)


def _keyed_scan(loop: k.Aggregate, key: k.Expr, slots: int, steady: frozenset[k.Var], placer: Placer) -> k.Expr:
    cursor = placer.declare(k.Var("cursor"), p.Cursor(slots), placer.home(steady))
    return p.Scan(loop.kind, loop.var, cursor, key, *placer.place_parts(loop).parts)


def scan_by_letter(loop: k.Expr, placer: Placer) -> k.Expr | None:
    """If the body changes only with the letter at one position, each letter gets a scan of its own."""
    if not isinstance(loop, k.Aggregate) or not _may_be_keyed(loop, placer):
        return None
    fixed = [at for at in fixed_positions(loop.body, loop.var) if not placer.ignored_loops(at.free)]
    if len(fixed) != 1 or not placer.ignored_loops(steady := needs_besides_letter(loop.body, fixed[0]) - {loop.var}):
        return None
    if placer.facts.lettering.is_wide and (grouped := group_by_key(loop, placer)):
        return grouped
    return _keyed_scan(loop, k.Input(Query.RANK, (fixed[0],)), _LETTER_SLOTS, steady, placer)


def scan_by_residue(loop: k.Expr, placer: Placer) -> k.Expr | None:
    """If the body changes only with one term modulo a small constant, each residue gets a scan of its own."""
    if not isinstance(loop, k.Aggregate) or not traits(loop.body) & LETTERS or not _may_be_keyed(loop, placer):
        return None
    var, keys = loop.var, set()
    without_key: dict[k.Expr, k.Expr] = {}
    for node in k.walk(loop.body):
        match node:
            case k.Prim(Op.MOD, (dividend, k.Const(modulus) as divisor)) if 0 < modulus <= _RESIDUE_SLOTS:
                form = linear(dividend)
                atoms = [atom for atom in form.weights if var not in atom.free and not placer.ignored_loops(atom.free)]
                if atoms:
                    moving = Linear({atom: form.weights[atom] for atom in atoms})
                    keys.add(prim(Op.MOD, moving.scaled(1 if moving.weights[atoms[0]] > 0 else -1).term(), divisor))
                    without_key[node] = form.plus(moving, -1).term()
    if len(keys) != 1 or not placer.ignored_loops(steady := replaced(loop.body, without_key).free - {var}):
        return None
    (key,) = keys
    is_harmless = placer.facts.is_safe(key) and placer.facts.range(key.parts[0]).fits_word
    return _keyed_scan(loop, key, _RESIDUE_SLOTS, steady, placer) if is_harmless else None


def index_positions(loop: k.Expr, placer: Placer) -> k.Expr | None:
    """A scan pays for every jump of its range. If the range jumps, a table over the positions answers at once."""
    if not isinstance(loop, k.Aggregate) or not _is_scan(loop, placer) or not traits(loop.body) & LETTERS:
        return None
    kind, var, body = loop.kind, loop.var, loop.body
    if not placer.is_worth_a_table(body.free - {var}):
        return None
    if kind in (Kind.LEAST, Kind.GREATEST):
        return _suffix_extremes(loop, placer)
    innermost = next(frame.loop for frame in reversed(placer.frames) if frame.loop)
    ends = loop.start.free | loop.end.free
    steps = frozenset(each for each in ends if placer.home(frozenset({each})) <= placer.home(body.free - {var}))
    steps |= frozenset(innermost.bound if placer.ignored_loops(body.free - {var}) == 1 else ())
    # A search costs nothing for the end that it works towards.
    watched = {Kind.EXISTS: [loop.start], Kind.FIRST: [loop.start], Kind.LAST: [loop.end]}.get(kind, loop.parts[:2])
    is_smooth = all(is_gentle(bound, steps) for bound in watched)
    i, start, end = var.fresh(), k.Var("start"), k.Var("end")
    if is_smooth or not placer.is_scannable(loop.with_parts((ZERO, i, body)), i, _AFTER_POSITIONS):
        return None

    def table(how: Kind, low: k.Expr, high: k.Expr) -> k.Var:
        placer.facts.enter_loop(i, ZERO, _AFTER_POSITIONS)
        return placer.hoist(placer.compact(i, _AFTER_POSITIONS, renamed(k.Aggregate(how, var, low, high, body))))

    answer: k.Expr
    if kind in (Kind.SUM, Kind.COUNT):
        sums = table(kind, ZERO, i)
        answer = prim(Op.SUB, k.Index(sums, end), k.Index(sums, start))
    elif kind is Kind.LAST:
        answer = prim(Op.GREATER, k.Index(table(kind, ZERO, i), end), prim(Op.SUB, start, ONE))
    else:
        answer = prim(Op.LT if kind is Kind.EXISTS else Op.LESSER, k.Index(table(Kind.FIRST, i, k.N), start), end)
    otherwise = scan(loop, placer)
    assert isinstance(otherwise, p.Scan)
    inside = prim(Op.AND, prim(Op.LE, ZERO, start), prim(Op.LT, start, end), prim(Op.LE, end, k.N))
    either = p.Usually(inside, answer, otherwise.with_parts((otherwise.cursor, ZERO, start, end, otherwise.body)))
    return p.Strict(start, otherwise.start, p.Strict(end, otherwise.end, either))


def _suffix_extremes(loop: k.Aggregate, placer: Placer) -> k.Expr | None:
    """An extreme can be corrected only while its range grows, so suffixes are tabulated from the shortest on."""
    if loop.end != k.N or not placer.facts.at_most(ZERO, loop.start) or not placer.is_scannable(loop.body, loop.var):
        return None
    i = loop.var.fresh()
    suffix = renamed(loop.with_parts((prim(Op.SUB, k.N, i), k.N, loop.body)))
    table = placer.hoist(k.Table(i, _AFTER_POSITIONS, suffix), place=lambda each: _scan_entries(each, placer))
    return k.Index(table, prim(Op.SUB, k.N, placer.place(loop.start)))


def _scan_entries(table: k.Expr, placer: Placer) -> k.Expr:
    return placer.place_parts(table, lambda entry: scan(entry, placer) or placer.place_parts(entry))


def skip_blanks(loop: k.Expr, placer: Placer) -> k.Expr | None:
    """A letter off the string and an entry off its table contribute nothing, so the loop need not go there."""
    if not isinstance(loop, k.Aggregate) or loop.var in placer.narrowed or not needed_places(loop):
        return None
    for at, bound in enumerate(loop.parts[:2]):
        if not is_light(bound):
            name = k.Var("bound")
            return placer.place(k.Let(name, bound, loop.with_parts([*loop.parts[:at], name, *loop.parts[at + 1 :]])))
    tables = [length.parts[0] for _, length in needed_places(loop) if length.parts]
    if named := {table: placer.hoist(table) for table in tables if not is_light(table) and not table.free}:
        return placer.place(loop.with_parts((loop.start, loop.end, replaced(loop.body, named))))
    starts: list[k.Expr] = []
    ends: list[k.Expr] = []
    for place, length in needed_places(loop):
        split = affine(linear(place), loop.var)
        if not split or not split[0] or traits(place) or loop.var in length.free or not is_light(length):
            continue
        if not placer.facts.is_safe(prim(Op.LT, place, length), demanded(loop.body)):
            continue
        for low, high in ((k.Const(-1), place), (place, length)):
            edge = g.threshold(prim(Op.LT, low, high), loop.var)
            if edge and not placer.facts.at_most(low, high, slack=-1):
                (ends if edge.holds_below else starts).append(edge.at)
    if not starts and not ends:
        return None
    narrowed = g.within(loop, starts, ends)
    if not all(map(placer.facts.is_safe, starts + ends)):
        narrowed = k.If(g.is_inhabited(loop), narrowed, g.unmet(loop))
    narrowed = renamed(narrowed)
    placer.narrowed.add(next(node.var for node in k.walk(narrowed) if isinstance(node, k.Aggregate)))
    return placer.place(narrowed)


def pack(loop: k.Expr, placer: Placer) -> k.Expr | None:
    """Any other aggregate stays a loop, which takes 64 truth values at a time if its placed body allows."""
    if not isinstance(loop, k.Aggregate):
        return None
    placed = placer.place_parts(loop)
    assert isinstance(placed, k.Aggregate)
    return pack_truths(placed, placer) or placed


STRATEGIES: list[Strategy] = [
    look_up,
    tabulate,
    fuse_sums,
    scatter,
    scatter_nearest,
    index_positions,
    window_extreme,
    scan,
    scan_by_letter,
    scan_by_residue,
    search_minima,
    group_by_key,
    one_pass,
    skip_blanks,
    pack,
]
