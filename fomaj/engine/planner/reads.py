"""What a loop's body reads, and what it compares its variable with."""

from collections.abc import Iterator

from fomaj.engine.traits import is_light
from fomaj.logic import guards as g
from fomaj.logic import kernel as k
from fomaj.logic.kernel import ONE, ZERO, Kind, Op, Query, prim
from fomaj.logic.linear import Linear, difference
from fomaj.logic.substitution import renamed, replaced


def needed_places(loop: k.Aggregate) -> list[tuple[k.Expr, k.Expr]]:
    """Pairs of an index and a length, such that the body is false or 0 unless the index is below the length."""
    places: list[tuple[k.Expr, k.Expr]] = []
    pending = list(g.guards(loop)) or [loop.body] * (loop.kind is Kind.SUM)
    while pending:
        match pending.pop():
            case k.Input(Query.HAS | Query.SAME, positions):
                places += [(position, k.N) for position in positions]
            case k.Index(table, index):
                places.append((index, k.Length(table)))
            case k.Prim(Op.MUL, factors):
                pending += factors
    return places


def fixed_positions(body: k.Expr, var: k.Var) -> set[k.Expr]:
    """The positions whose letters it reads whatever the variable is."""
    return {at for node in k.walk(body) if isinstance(node, k.Input) for at in node.positions if var not in at.free}


def needs_besides_letter(body: k.Expr, position: k.Expr) -> frozenset[k.Var]:
    """The variables that it would still depend on if the letter at this position were given."""
    reads = [node for node in k.walk(body) if isinstance(node, k.Input) and position in node.positions]
    return replaced(
        body, {at: at.with_parts([ZERO if each == position else each for each in at.parts]) for at in reads}
    ).free


def on_string(place: k.Expr) -> k.Expr:
    return prim(Op.AND, prim(Op.LE, ZERO, place), prim(Op.LT, place, k.N))


def summand(loop: k.Aggregate) -> k.Expr:
    """Of a sum or a count."""
    return k.If(loop.body, ONE, ZERO) if loop.kind is Kind.COUNT else loop.body


def fused(expr: k.Expr) -> k.Aggregate | None:
    """The sum or difference of two simple sums over one range, as one sum."""
    match expr:
        case k.Prim(Op.ADD | Op.SUB as op, (k.Aggregate() as a, k.Aggregate() as b)):
            if {a.kind, b.kind} <= {Kind.SUM, Kind.COUNT} and a.parts[:2] == b.parts[:2] and is_light(a.body):
                body = prim(op, summand(a), renamed(summand(b), {b.var: a.var}))
                return k.Aggregate(Kind.SUM, a.var, a.start, a.end, body) if is_light(body) else None
    return None


def each_guard(loop: k.Aggregate) -> Iterator[tuple[k.Expr, list[k.Expr]]]:
    """A guard that has the variable, and all the others."""
    guards = g.guards(loop)
    return ((guard, [other for other in guards if other is not guard]) for guard in guards if loop.var in guard.free)


def _sides(form: Linear, var: k.Var) -> tuple[k.Expr, k.Expr]:
    """The form as `key - sought`, where only the key has the variable."""
    key = Linear({atom: weight for atom, weight in form.weights.items() if var in atom.free})
    return key.term(), key.plus(form, -1).term()


def comparisons(loop: k.Aggregate) -> Iterator[tuple[k.Expr, k.Expr, list[k.Expr]]]:
    """Each guard that says `key <= bound`, where only the key has the variable, with all the others."""
    for guard, others in each_guard(loop):
        if isinstance(guard, k.Prim) and guard.op in (Op.LT, Op.LE):
            yield *_sides(difference(*guard.operands).shifted(guard.op is Op.LT), loop.var), others


def equated(atom: k.Expr, var: k.Var) -> tuple[k.Expr, k.Expr] | None:
    """A key that has the variable, and the value that the atom wants it to have. Letters must be on the string, too."""
    match atom:
        case k.Prim(Op.EQ, (a, b)):
            return _sides(difference(a, b), var)
        case k.Input(Query.SAME, (a, b)) if (var in a.free) != (var in b.free):
            moving, fixed = (a, b) if var in a.free else (b, a)
            return k.Input(Query.RANK, (moving,)), k.Input(Query.RANK, (fixed,))
    return None


def with_body(loop: k.Aggregate, replacements: dict[k.Expr, k.Expr]) -> k.Aggregate:
    return loop.with_parts((loop.start, loop.end, replaced(loop.body, replacements)))
