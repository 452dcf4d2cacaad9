"""What evaluating an expression may involve, found once for each node."""

from typing import assert_never
from weakref import WeakKeyDictionary

from fomaj.engine import plan as p
from fomaj.logic import kernel as k
from fomaj.logic.kernel import Op

# Plain integers, since the planner tests them millions of times.
LOOPS, SCANS, CALLS, ALLOCATES, CHECKS, NAMES, LETTERS, CARRIES = (1 << bit for bit in range(8))
HEAVY = LOOPS | CALLS | ALLOCATES
FEW_TURNS = 64  # a loop no longer than this does not repay work that grows with n
SHORT_RANGE = 4  # cheaper to run again than to keep track of
_GENTLE_OPS = frozenset({Op.ADD, Op.SUB, Op.LESSER, Op.GREATER})

_of_definitions: WeakKeyDictionary[k.Definition, int] = WeakKeyDictionary()


def traits(expr: k.Expr) -> int:
    found: int | None = expr.__dict__.get("_traits")
    if found is None:
        found = _own(expr)
        for part in () if is_blank_table(expr) else expr.parts:
            found |= traits(part)
        expr.__dict__["_traits"] = found
    return found


def is_blank_table(expr: k.Expr) -> bool:
    """Whether it is written `[]`, which costs nothing to build."""
    return type(expr) is k.Table and expr.end == k.ZERO and not expr.body.free


def _own(expr: k.Expr) -> int:
    match node := p.as_node(expr):
        case k.Prim(Op.POWMOD):
            return CALLS
        case k.Var() | k.Prim() | k.Const():
            return 0
        case k.Table() if is_blank_table(node):
            return 0
        case k.Aggregate() | k.Repeat() | p.Remembered():
            return LOOPS
        case k.Table() | p.Cells() | p.Scatter():
            return LOOPS | ALLOCATES
        case p.Indexing():
            return LOOPS if node.shape is k.INT else LOOPS | ALLOCATES
        case k.Row():
            return ALLOCATES
        case p.Scan():
            return SCANS
        case p.Tallies():
            return CARRIES | ALLOCATES * node.is_hashed
        case p.PassBody() | p.Running() | p.Upcoming() | p.Tallied():
            return CARRIES
        case k.Let():
            return NAMES
        case k.Input(query):
            return 0 if query is k.Query.LENGTH else LETTERS
        case k.Check(_, declared):
            return CHECKS | (LOOPS if _checks_entries(declared) else 0)
        case k.Call(definition):
            if definition not in _of_definitions:
                _of_definitions[definition] = traits(definition.body) & (CHECKS | LETTERS)
            return CALLS | _of_definitions[definition] | (0 if p.is_scalar(expr.shape) else ALLOCATES)
        case k.Data() | k.If() | k.Index() | k.Length() | k.Record() | k.Field():
            return 0
        case p.RunValue() | p.Flat() | p.Tabulated() | p.Cursor() | p.Pack() | p.Window() | p.Bitwise():
            return 0
    assert_never(node)


def _checks_entries(declared: k.Type) -> bool:
    if isinstance(declared.shape, k.TableShape):
        return any(declared.parts[0].limits())
    return any(map(_checks_entries, declared.parts))


def is_light(expr: k.Expr) -> bool:
    """Whether it takes a bounded number of instructions."""
    return not traits(expr) & (HEAVY | SCANS | CARRIES)


def is_gentle(term: k.Expr, variables: frozenset[k.Var]) -> bool:
    """Whether the term is small, and takes small steps with these variables."""
    match term:
        case k.Var():
            return term in variables
        case k.Const(value):
            return abs(value) <= 1 << 16
        case k.Prim(Op.MUL | Op.DIV, (other, k.Const(factor))) | k.Prim(Op.MUL, (k.Const(factor), other)):
            return abs(factor) <= 8 and is_gentle(other, variables)
        case k.Prim(op, operands):
            return op in _GENTLE_OPS and all(is_gentle(operand, variables) for operand in operands)
    return term == k.N or (isinstance(term, k.Length) and not traits(term))


def demanded(expr: k.Expr) -> frozenset[k.Var]:
    """The free variables that every evaluation needs."""
    found: frozenset[k.Var] | None = expr.__dict__.get("_demanded")
    if found is None:
        found = expr.__dict__["_demanded"] = _demanded(expr) if expr.parts and expr.free else expr.free
    return found


def _demanded(expr: k.Expr) -> frozenset[k.Var]:
    parts = expr.parts
    match expr:
        case k.If(condition, then, otherwise):
            return demanded(condition) | demanded(then) & demanded(otherwise)
        case k.Let(var, value, body):
            needed = demanded(body)
            return needed - {var} | demanded(value) if var in needed or isinstance(expr, p.Strict) else needed
        case k.Prim(Op.AND | Op.OR):
            parts = parts[:1]
        case p.Upcoming() | p.Tallied():
            parts = parts[-1:]
        case _ if expr.BINDS or isinstance(expr, p.Remembered | p.Tabulated | p.Running):
            parts = parts[:-1]
    return frozenset().union(*[demanded(part) for part in parts])
