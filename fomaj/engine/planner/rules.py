"""Rewrites of one loop. Each gives an expression of the same value, to be simplified again, or None."""

from fomaj.engine.planner.reads import with_body
from fomaj.engine.planner.simplifier import Rule, Simplifier
from fomaj.engine.planner.unrolling import unroll_window
from fomaj.engine.planner.witnesses import compare_neighbours, nearest_witness, only_witness
from fomaj.engine.traits import LETTERS, SHORT_RANGE, demanded, is_light, traits
from fomaj.logic import guards as g
from fomaj.logic import kernel as k
from fomaj.logic.kernel import FALSE, ONE, TRUE, ZERO, Kind, Op, prim
from fomaj.logic.linear import affine, difference, linear
from fomaj.logic.substitution import replaced

_MOST_CASES = 4  # atoms to split a loop on; each may double it


def swap_loops(outer: k.Aggregate, s: Simplifier) -> k.Expr | None:
    """Of two nested loops over a rectangle, the inner one should be the one that reads neighbouring letters."""
    inner = outer.body
    if not isinstance(inner, k.Aggregate) or outer.var in inner.start.free | inner.end.free:
        return None
    if (outer.kind, inner.kind) not in ((Kind.EXISTS, Kind.EXISTS), (Kind.SUM, Kind.COUNT), (Kind.SUM, Kind.SUM)):
        return None
    if not is_light(inner.body) or not all(map(s.facts.is_safe, inner.parts)):
        return None
    if _leaps(inner.body, outer.var) >= _leaps(inner.body, inner.var):
        return None
    row = k.Aggregate(inner.kind, outer.var, outer.start, outer.end, inner.body)
    return k.Aggregate(outer.kind, inner.var, inner.start, inner.end, row)


def _leaps(body: k.Expr, var: k.Var) -> int:
    """How many reads move by more than one place as the variable steps."""
    places = [
        place
        for node in k.walk(body)
        if isinstance(node, k.Input | k.Index)
        for place in (node.parts if isinstance(node, k.Input) else node.parts[1:])
    ]
    return sum((affine(linear(place), var) or (2,))[0] not in (0, 1) for place in places)


def float_name(loop: k.Aggregate, s: Simplifier) -> k.Expr | None:
    """A local definition that ignores the variable moves out."""
    body = loop.body
    if type(body) is k.Let and loop.var not in body.value.free:
        return k.Let(body.var, body.value, loop.with_parts((loop.start, loop.end, body.body)))
    return None


def count_ones(loop: k.Aggregate, s: Simplifier) -> k.Expr | None:
    match loop.kind, loop.body:
        case Kind.SUM, k.If(condition, k.Const(1), k.Const(0)):
            return k.Aggregate(Kind.COUNT, loop.var, loop.start, loop.end, condition)
    return None


def drop_loop(loop: k.Aggregate, s: Simplifier) -> k.Expr | None:
    """A loop over nothing, or over a body that ignores the variable, has a closed form."""
    kind, body = loop.kind, loop.body
    if s.fold.prim(Op.LT, loop.start, loop.end) == FALSE:
        return g.unmet(loop)
    if loop.var in body.free:
        return None
    size = prim(Op.SUB, loop.end, loop.start)
    if kind in (Kind.SUM, Kind.LEAST, Kind.GREATEST):
        return k.If(g.is_inhabited(loop), prim(Op.MUL, size, body) if kind is Kind.SUM and body != ZERO else body, ZERO)
    met = {Kind.EXISTS: TRUE, Kind.COUNT: size, Kind.FIRST: loop.start, Kind.LAST: prim(Op.SUB, loop.end, ONE)}[kind]
    return k.If(prim(Op.AND, g.is_inhabited(loop), body), met, g.unmet(loop))


def solve_equation(loop: k.Aggregate, s: Simplifier) -> k.Expr | None:
    """A guard `var = t` leaves one value to try."""
    for guard in g.guards(loop):
        if (solved := g.solution(guard, loop.var)) and s.facts.is_safe(guard, demanded(loop.body)):
            var, kind = loop.var, loop.kind
            inside = [prim(Op.LE, loop.start, var), prim(Op.LT, var, loop.end)]
            met = {Kind.EXISTS: TRUE, Kind.COUNT: ONE, Kind.SUM: loop.body.parts[-2:][0]}.get(kind, var)
            result = k.Let(var, solved[0], k.If(prim(Op.AND, *inside, *g.guards(loop)), met, g.unmet(loop)))
            return result if s.facts.is_safe(guard) else k.If(g.is_inhabited(loop), result, g.unmet(loop))
    return None


def open_extremes(loop: k.Aggregate, s: Simplifier) -> k.Expr | None:
    """`greater(a, b) < c` is two comparisons, which may each bound the variable. So is a bound on `abs`."""
    for atom in g.atoms(loop.body):
        if not (isinstance(atom, k.Prim) and atom.op in (Op.LT, Op.LE, Op.EQ) and is_light(atom)):
            continue
        for side, term in enumerate(atom.operands):
            if isinstance(term, k.Prim) and term.op in (Op.LESSER, Op.GREATER) and loop.var in term.free:
                cases = [atom.with_parts(_put(atom.operands, side, operand)) for operand in term.operands]
                opened = prim(Op.AND if (term.op is Op.GREATER) == (side == 0) else Op.OR, *cases)
                if atom.op is Op.EQ:
                    bound = prim(Op.LE, *(term, atom.operands[1 - side])[:: 1 if term.op is Op.GREATER else -1])
                    opened = prim(Op.AND, bound, prim(Op.OR, *cases))
                if all(affine(difference(*case.parts), loop.var) for case in cases):
                    return with_body(loop, {atom: opened})
    return None


def _put(pair: tuple[k.Expr, ...], side: int, term: k.Expr) -> tuple[k.Expr, k.Expr]:
    return (pair[0], term) if side else (term, pair[1])


def narrow_range(loop: k.Aggregate, s: Simplifier) -> k.Expr | None:
    """Guards such as `x < var` become ends of the range."""
    found = {guard: g.threshold(guard, loop.var) for guard in g.guards(loop)}
    given = demanded(loop.body)
    usable = {
        guard: edge
        for guard, edge in found.items()
        if edge and s.facts.is_safe(guard, given) and s.facts.is_safe(edge.at, given)
    }
    if not usable:
        return None
    rest = g.guarded_by(loop, [guard for guard in found if guard not in usable])
    starts = [edge.at for edge in usable.values() if not edge.holds_below]
    result = g.within(rest, starts, [edge.at for edge in usable.values() if edge.holds_below])
    return result if all(map(s.facts.is_safe, usable)) else k.If(g.is_inhabited(loop), result, g.unmet(loop))


def lift_guards(loop: k.Aggregate, s: Simplifier) -> k.Expr | None:
    """A guard that ignores the variable is tested once: before the loop, or after it if it may be costly."""
    guards = g.guards(loop)
    for at, guard in enumerate(guards):
        if loop.var in guard.free:
            continue
        rest = g.guarded_by(loop, guards[:at] + guards[at + 1 :])
        if is_light(guard) and s.facts.is_safe(guard):
            return k.If(guard, rest, g.unmet(loop))
        if at == 0:
            return k.If(prim(Op.AND, g.is_inhabited(loop), guard), rest, g.unmet(loop))
        if all(is_light(later) and s.facts.is_safe(later) for later in guards[at + 1 :]) and loop.kind is not Kind.SUM:
            if loop.kind is Kind.EXISTS:
                return prim(Op.AND, rest, guard)
            result = k.Var("result")
            is_met = prim(Op.AND, prim(Op.NOT, prim(Op.EQ, result, g.unmet(loop))), guard)
            return k.Let(result, rest, k.If(is_met, result, g.unmet(loop)))
    return None


def lift_terms(loop: k.Aggregate, s: Simplifier) -> k.Expr | None:
    """A sum is linear: a factor or a summand that ignores the variable moves out, if that lets the rest be scanned."""
    if loop.kind is not Kind.SUM or s.is_steady(loop.body.free - {loop.var}) or not s.facts.is_safe(loop.body):
        return None
    guards, term = g.guards(loop), loop.body.parts[1] if g.guards(loop) else loop.body

    def total(of: k.Expr) -> k.Expr:
        return loop.with_parts((loop.start, loop.end, k.If(prim(Op.AND, *guards), of, ZERO)))

    if not all(s.is_steady(guard.free - {loop.var}) for guard in guards) or not is_light(term):
        return None
    if loop.var not in term.free:
        return prim(Op.MUL, term, total(ONE))
    if isinstance(term, k.Prim) and term.op in (Op.ADD, Op.SUB, Op.MUL):
        for side, fixed in enumerate(term.operands):
            moving = term.operands[1 - side]
            if loop.var not in fixed.free and s.is_steady(moving.free - {loop.var}):
                outside = fixed if term.op is Op.MUL else prim(Op.MUL, fixed, total(ONE))
                return term.with_parts(_put((total(moving),) * 2, side, outside))
    return None


def shift_variable(loop: k.Aggregate, s: Simplifier) -> k.Expr | None:
    """A loop over offsets from a position, as in `Q_a(x + k)`, becomes one over positions, which can be scanned."""
    sums = g.sums_with(loop.var, loop.body)
    if not sums or s.facts.trips(loop.start, loop.end) <= SHORT_RANGE:
        return None
    sign, offset = next(iter(sums.values()))
    place, origin = loop.var.fresh(), offset.term()
    if any(weight != sign for weight, _ in sums.values()) or abs(sign) != 1 or not origin.free <= loop.free:
        return None
    moved = {term: rest.plus(offset, -1).plus(linear(place)).term() for term, (_, rest) in sums.items()}
    body = replaced(loop.body, moved)
    is_freer = s.level(body.free - {place}) < s.level(loop.body.free - {loop.var})
    is_freer = is_freer or s.level_by_letter(body, place) < s.level_by_letter(loop.body, loop.var)
    if not is_freer or traits(origin) or not s.facts.is_safe(origin):
        return None
    if sign > 0:
        kind, ends = loop.kind, [offset.plus(linear(end)) for end in (loop.start, loop.end)]
    else:
        kind = {Kind.FIRST: Kind.LAST, Kind.LAST: Kind.FIRST}.get(loop.kind, loop.kind)
        ends = [offset.plus(linear(end), -1).shifted(1) for end in (loop.end, loop.start)]
    shifted = k.Aggregate(kind, place, ends[0].term(), ends[1].term(), body)
    return prim(Op.SUB, *(shifted, origin)[::sign]) if kind in (Kind.FIRST, Kind.LAST) else shifted


def _obstacles(loop: k.Aggregate, s: Simplifier) -> list[k.Expr]:
    """A few atoms that alone tie the body to the innermost enclosing loop, so that without them it can be scanned."""
    var = loop.var
    found: list[k.Expr] = []
    rest = loop.body
    for atom in g.atoms(loop.body):
        if s.is_steady(atom.free - {var}) or not s.facts.is_safe(atom) or any(atom in k.walk(old) for old in found):
            continue
        solved = g.solution(atom, var)
        if var not in atom.free or g.threshold(atom, var) or (solved and solved[1]):
            found.append(atom)
            if len(found) > _MOST_CASES:
                return []
            rest = replaced(rest, {atom: TRUE})
    return found if s.is_steady(rest.free - {var}) else []


def split_cases(loop: k.Aggregate, s: Simplifier) -> k.Expr | None:
    """One loop for each truth value of an atom that ignores the variable."""
    for atom in _obstacles(loop, s):
        if loop.var not in atom.free:
            cases = k.If(atom, with_body(loop, {atom: TRUE}), with_body(loop, {atom: FALSE}))
            return cases if is_light(atom) else k.If(g.is_inhabited(loop), cases, g.unmet(loop))
    return None


def split_range(loop: k.Aggregate, s: Simplifier) -> k.Expr | None:
    """One loop on each side of the place where a comparison with the variable changes."""
    if loop.kind in (Kind.LEAST, Kind.GREATEST):
        return None
    # A search that is written to stop at the end of the string need not test for it in every turn.
    is_search = loop.kind in (Kind.EXISTS, Kind.FIRST, Kind.LAST) and traits(loop.body) & LETTERS
    disjuncts = loop.body.parts if is_search and isinstance(loop.body, k.Prim) and loop.body.op is Op.OR else ()
    stops = [atom for atom in disjuncts if g.threshold(atom, loop.var) and is_light(atom) and s.facts.is_safe(atom)]
    for atom in _obstacles(loop, s) or stops:
        if edge := g.threshold(atom, loop.var):
            return _in_pieces(loop, atom, edge.at, [edge.holds_below, not edge.holds_below])
        if solved := g.solution(atom, loop.var):
            return _in_pieces(loop, atom, solved[0], [False, True, False])
    return None


def _in_pieces(loop: k.Aggregate, atom: k.Expr, first_cut: k.Expr, truths: list[bool]) -> k.Expr:
    """The range is cut at consecutive integers, and the atom has one of `truths` in each piece."""
    cut = k.Var("cut")
    cuts = [prim(Op.ADD, cut, k.Const(step)) for step in range(len(truths) - 1)]
    starts = [loop.start, *[prim(Op.GREATER, loop.start, each) for each in cuts]]
    ends = [*[prim(Op.LESSER, loop.end, each) for each in cuts], loop.end]
    bodies = [replaced(loop.body, {atom: k.Const(truth)}) for truth in truths]
    pieces = [loop.with_parts(parts) for parts in zip(starts, ends, bodies, strict=True)]
    result = g.unmet(loop)
    for piece in pieces if loop.kind is Kind.LAST else reversed(pieces):
        if loop.kind in (Kind.FIRST, Kind.LAST):
            result = g.found_or(piece, result)
        else:
            result = prim(Op.OR if loop.kind is Kind.EXISTS else Op.ADD, piece, result)
    return k.Let(cut, first_cut, result)


def unroll_single(loop: k.Aggregate, s: Simplifier) -> k.Expr | None:
    """A range of at most one value needs no loop."""
    if not (s.facts.is_safe(g.is_inhabited(loop)) and s.facts.at_most(loop.end, loop.start, 1)):
        return None
    body = k.Let(loop.var, loop.start, loop.body)
    return drop_loop(k.Aggregate(loop.kind, k.Var("unused"), loop.start, loop.end, body), s)


ORDERING: list[Rule] = [swap_loops]
REWRITES: list[Rule] = [
    float_name,
    count_ones,
    drop_loop,
    unroll_single,
    solve_equation,
    open_extremes,
    narrow_range,
    lift_guards,
    only_witness,
    nearest_witness,
    unroll_window,
    shift_variable,
    compare_neighbours,
    split_cases,
    split_range,
    lift_terms,
]
