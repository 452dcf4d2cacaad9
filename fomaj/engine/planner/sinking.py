"""Moves a lazy name into the one branch that uses it.

To delay a value, the code copies all that it may need into the frame. The other branch is spared that, and where the
branch always needs the value, nothing is delayed at all.
"""

from fomaj.engine import plan as p
from fomaj.engine.traits import CARRIES, HEAVY, NAMES, traits
from fomaj.logic import kernel as k


def sink_names(expr: k.Expr) -> k.Expr:
    if not traits(expr) & NAMES:
        return expr
    expr = expr.with_parts([sink_names(part) for part in expr.parts])
    # Light code is left flat, since it may run in vectors, with both branches at once.
    if type(expr) is not k.Let or not traits(expr) & HEAVY:
        return expr
    keeps_state = isinstance(expr.value, p.Cursor) or traits(expr.value) & CARRIES
    return expr if keeps_state else _in_a_branch(expr, expr.body) or expr


def _in_a_branch(let: k.Let, body: k.Expr) -> k.Expr | None:
    """The body with the name bound inside, if a single branch holds all its uses."""
    users = [at for at, part in enumerate(body.parts) if let.var in part.free]
    if len(users) != 1:
        return None
    (at,), parts = users, [*body.parts]
    if isinstance(body, k.If) and at > 0:
        inner: k.Expr | None = _in_a_branch(let, parts[at]) or let.with_parts((let.value, parts[at]))
    elif (isinstance(body, k.Let) and at > 0) or isinstance(body, k.Check):
        inner = _in_a_branch(let, parts[at])
    else:
        return None
    return inner and body.with_parts([*parts[:at], inner, *parts[at + 1 :]])
