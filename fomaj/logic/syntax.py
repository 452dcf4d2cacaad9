"""The tree of a .fom file as it was written. Two trees are equal when they differ only in layout and spelling."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from fomaj.logic.source import NOWHERE, Span

# Loosest first. The operators of one level chain, and the grammar lists the levels in the same order.
LEVELS = (
    ("<->",),
    ("->",),
    ("or",),
    ("xor",),
    ("and",),
    ("since", "until"),
    ("not",),
    ("<", "<=", "=", "!=", ">=", ">"),
    (">>",),
    ("+", "-"),
    ("*", "//", "%"),
    ("negate",),
    ("^",),
)
LEVEL = {operator: level for level, operators in enumerate(LEVELS) for operator in operators}

SPELLINGS = {
    **{"<=>": "<->", "↔": "<->", "=>": "->", "→": "->", "||": "or", "|": "or", "∨": "or"},
    **{"&&": "and", "&": "and", "∧": "and", "!": "not", "¬": "not", "−": "-"},
    **{"≤": "<=", "≥": ">=", "≠": "!=", "==": "=", "∃": "exists", "∀": "forall", "majority": "M"},
    **{"∃!": "exists!", "⊤": "true", "⊥": "false"},
}
TEMPORAL = LEVELS[LEVEL["until"]]
QUANTIFIERS = ("exists", "exists!", "forall", "M", "half")
AGGREGATES = ("count", "sum", "min", "max", "min_of", "max_of")
RESERVED = frozenset(
    {*QUANTIFIERS, *AGGREGATES, "majority", "n", "w", "BIT", "true", "false", "not", "and", "xor", "or"}
    | {"if", "then", "else", "in", "let", "def", "accept", "alphabet", "import"}
)


@dataclass(frozen=True)
class Node:
    span: Span = field(default=NOWHERE, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Number(Node):
    value: int


@dataclass(frozen=True)
class Text(Node):
    value: str


@dataclass(frozen=True)
class Name(Node):
    """A variable, or a definition, built-in, record or field applied to its arguments."""

    name: str
    arguments: tuple[Expression, ...] = ()


@dataclass(frozen=True)
class Prefix(Node):
    operator: str  # "not" or "negate"
    operand: Expression


@dataclass(frozen=True)
class Chain(Node):
    """Operands with operators of one level between them. It is flat, so that a long chain is not a deep tree."""

    operators: tuple[str, ...]
    operands: tuple[Expression, ...]


@dataclass(frozen=True)
class Congruence(Node):
    left: Expression
    relation: str  # "=" or "!="
    right: Expression
    modulus: Expression


@dataclass(frozen=True)
class Binder(Node):
    """`x`, `x < t` and its kin, or `x in s..t`."""

    name: str
    relation: str = ""
    bounds: tuple[Expression, ...] = ()


@dataclass(frozen=True)
class Binding(Node):
    kind: str  # a quantifier, an aggregate, or "table"
    binders: tuple[Binder, ...]
    body: Expression


@dataclass(frozen=True)
class Conditional(Node):
    condition: Expression
    then: Expression
    otherwise: Expression


@dataclass(frozen=True)
class Listing(Node):
    entries: tuple[Expression, ...]


@dataclass(frozen=True)
class Subscript(Node):
    table: Expression
    index: Expression


@dataclass(frozen=True)
class Slice(Node):
    table: Expression
    start: Expression
    end: Expression


@dataclass(frozen=True)
class Where(Node):
    locals: tuple[Local, ...]
    body: Expression


@dataclass(frozen=True)
class Repetition(Node):
    step: Binder
    state: Local
    body: Expression


Expression = (
    Number | Text | Name | Prefix | Chain | Congruence | Binding | Conditional | Listing | Subscript | Slice | Where
    | Repetition
)  # fmt: skip


@dataclass(frozen=True)
class NamedType(Node):
    name: str


@dataclass(frozen=True)
class RangeType(Node):
    start: Expression
    end: Expression


@dataclass(frozen=True)
class TableType(Node):
    longest: Expression | None
    entry: Type


Type = NamedType | RangeType | TableType


@dataclass(frozen=True)
class Formal(Node):
    """A parameter of a definition or a field of a record. In `x, y: T` both have the type."""

    name: str
    type: Type | None = None


@dataclass(frozen=True)
class Local(Node):
    name: str
    formals: tuple[Formal, ...]
    result: Type | None
    body: Expression


@dataclass(frozen=True)
class Import(Node):
    module: str
    is_path: bool = False
    alias: str | None = None


@dataclass(frozen=True)
class AlphabetDef(Node):
    letters: tuple[str, ...]


@dataclass(frozen=True)
class Parameter(Node):
    name: str
    default: Expression


@dataclass(frozen=True)
class ImportSetting(Node):
    name: str
    value: Expression


@dataclass(frozen=True)
class TypeAlias(Node):
    name: str
    type: Type


@dataclass(frozen=True)
class RecordDef(Node):
    name: str
    fields: tuple[Formal, ...]


@dataclass(frozen=True)
class Def(Node):
    head: Local
    where: tuple[Local, ...] = ()
    cached: bool = False


@dataclass(frozen=True)
class Accept(Node):
    body: Expression
    where: tuple[Local, ...] = ()


Item = Import | AlphabetDef | Parameter | ImportSetting | TypeAlias | RecordDef | Def | Accept


@dataclass(frozen=True)
class File(Node):
    items: tuple[Item, ...]


def children(node: Node) -> Iterator[Node]:
    for value in vars(node).values():
        if isinstance(value, Node):
            yield value
        elif isinstance(value, tuple):
            yield from (part for part in value if isinstance(part, Node))


def walk(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += children(node)


def names_in(root: Node) -> Iterator[Name]:
    return (node for node in walk(root) if isinstance(node, Name))
