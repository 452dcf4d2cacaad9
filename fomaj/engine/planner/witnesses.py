"""Rewrites that find the one witness on which a quantifier turns."""

from fomaj.engine.planner.reads import on_string, with_body
from fomaj.engine.planner.simplifier import Simplifier
from fomaj.engine.traits import LETTERS, is_light, traits
from fomaj.logic import guards as g
from fomaj.logic import kernel as k
from fomaj.logic.kernel import FALSE, ONE, TRUE, Kind, Op, Query, prim
from fomaj.logic.linear import Linear, affine, difference, linear
from fomaj.logic.substitution import renamed, substituted


def only_witness(loop: k.Aggregate, s: Simplifier) -> k.Expr | None:
    """`φ(y)`, and no `φ` after it in the range, says that `y` is the last witness. Likewise the first."""
    guards, var = g.guards(loop), loop.var
    for guard in guards:
        match guard:
            case k.Prim(Op.NOT, (k.Aggregate(Kind.EXISTS, z, start, end, body),)) if var not in body.free:
                own = g.conjuncts(substituted(body, z, var))
                if not set(own) <= set(guards) or not s.facts.is_safe(guard):
                    continue
                is_last = difference(start, var) == Linear({}, 1) and difference(end, loop.end) == Linear({})
                if is_last or difference(end, var) == difference(start, loop.start) == Linear({}):
                    search = k.Aggregate(Kind.LAST if is_last else Kind.FIRST, z, loop.start, loop.end, body)
                    others = [each for each in guards if each not in (guard, *own)]
                    return g.guarded_by(loop, [prim(Op.EQ, var, renamed(search)), *others])
    return None


def nearest_witness(loop: k.Aggregate, s: Simplifier) -> k.Expr | None:
    """`exists z in x..var. φ(z)` says that the first witness from `x` on is below `var`, as in `until`."""
    var = loop.var
    for atom in g.atoms(loop.body):
        if not isinstance(atom, k.Aggregate) or atom.kind is not Kind.EXISTS or var in atom.body.free:
            continue
        grows = var in atom.end.free
        moving, fixed = (atom.end, atom.start) if grows else (atom.start, atom.end)
        split = affine(linear(moving), var)
        if split is None or split[0] != 1 or var in fixed.free or not s.facts.is_safe(atom):
            continue
        is_scanned = not s.is_steady(fixed.free) and s.level_by_letter(atom.body, atom.var) < s.level(fixed.free)
        # A loop with no early exit would come to the farthest range anyway, and can now stop at the witness.
        is_reached = loop.kind in (Kind.COUNT, Kind.SUM) and is_light(atom.body) and traits(atom.body) & LETTERS
        if not is_scanned and not is_reached:
            continue
        farthest = split[1].plus(linear(loop.end).shifted(-1) if grows else linear(loop.start)).term()
        if grows:
            test = prim(Op.LT, k.Aggregate(Kind.FIRST, atom.var, fixed, farthest, atom.body), moving)
        else:
            test = prim(Op.LE, moving, k.Aggregate(Kind.LAST, atom.var, farthest, fixed, atom.body))
        return with_body(loop, {atom: test})
    return None


def compare_neighbours(loop: k.Aggregate, s: Simplifier) -> k.Expr | None:
    """The first letter that differs from the one at a run's start is the first that differs from its neighbour."""
    match loop.body:
        case k.Prim(Op.NOT, (k.Input(Query.SAME, places) as same,)):
            pass
        case k.Prim(Op.NOT, (k.Prim(Op.EQ, (k.Input(Query.RANK, (a,)), k.Input(Query.RANK, (b,)))) as same,)):
            places = (a, b)
        case _:
            return None
    moving, fixed = places if loop.var in places[0].free else places[::-1]
    split = affine(linear(moving), loop.var)
    if not split or split[0] != 1 or loop.var in fixed.free or traits(fixed) or not s.facts.is_safe(loop):
        return None
    steps = {Kind.FIRST: [1], Kind.LAST: [-1], Kind.EXISTS: [1, -1]}.get(loop.kind, [])
    for step in steps:
        nearest = linear(loop.start) if step > 0 else linear(loop.end).shifted(-1)
        weights, gap = nearest.plus(split[1]).plus(linear(fixed), -1)
        if weights or gap not in (0, step):
            continue
        pair = (moving, linear(moving).shifted(-step).term())
        neighbours = pair if isinstance(same, k.Input) else [k.Input(Query.RANK, (place,)) for place in pair]
        body, (start, end) = prim(Op.NOT, same.with_parts(neighbours)), loop.parts[:2]
        if gap:
            return loop.with_parts((start, end, body))
        # The range begins with the run's own first letter, which differs from itself only off the string.
        past = (prim(Op.ADD, start, ONE), end) if step > 0 else (start, prim(Op.SUB, end, ONE))
        is_on = on_string(fixed) if isinstance(same, k.Input) else TRUE
        return k.If(is_on, loop.with_parts((*past, body)), with_body(loop, {same: FALSE}))
    return None
