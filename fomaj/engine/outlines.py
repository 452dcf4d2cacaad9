"""What a piece of the kernel says by itself, apart from the definitions that it names, and a digest of that."""

from collections.abc import Sequence
from typing import assert_never
from weakref import WeakKeyDictionary

from fomaj import _cache
from fomaj.logic import kernel as k
from fomaj.logic.kernel import Query


class Outline:
    """The digest has a number in place of each callee, which is its place in `callees`."""

    def __init__(
        self,
        expressions: Sequence[k.Expr],
        types: Sequence[k.Type] = (),
        variables: Sequence[k.Var] = (),
        label: str = "",
    ) -> None:
        self.callees: dict[k.Definition, int] = {}
        self.limits: set[k.Expr] = set()  # the ends of its declared ranges
        self.data: list[k.Constants] = []
        self.queries: set[Query] = set()
        self.letters: set[str] = set()
        self.has_loops = self.has_checks = False
        numbers = {var: at for at, var in enumerate(variables)}
        words = [label, *map(self._spell_type, types)]
        for expression in expressions:
            for node in map(k.as_node, k.walk(expression)):
                bound = [numbers.setdefault(var, len(numbers)) for var in node.bound] if node.BINDS else ""
                own = numbers[node] if isinstance(node, k.Var) else self._spell(node)
                words.append(f"{type(node).__name__} {len(node.parts)} {bound} {own!r}")
        self.digest = _cache.digest(repr(words))

    def _spell(self, node: k.Node) -> object:
        """What a node has besides its parts and its variables."""
        match node:
            case k.Const(label) | k.Prim(label) | k.Field(_, label) | k.Record(label):
                return label
            case k.Call(callee):
                return self._number(callee)
            case k.Check(_, declared, subject):
                self.has_checks = True
                return subject, self._spell_type(declared)
            case k.Input(query, _, letter):
                self.queries.add(query)
                self.letters |= {letter} if query is Query.HAS else set()
                return query, letter
            case k.Data(constants):
                self.data.append(constants)
                return constants.identity, constants.shape
            case k.Aggregate(label) | k.Repeat(label) | k.Table(k.Var(label)):
                self.has_loops = True
                return label
            case k.Var() | k.If() | k.Let() | k.Row() | k.Index() | k.Length():
                return ""
        assert_never(node)

    def _spell_type(self, declared: k.Type) -> str:
        own = _outline_of_type(declared)
        self.limits.update(own.limits, declared.limits())
        self.data += own.data
        self.queries |= own.queries
        self.has_loops |= own.has_loops
        self.has_checks |= own.has_checks
        return f"{own.digest} {list(map(self._number, own.callees))}"

    def _number(self, callee: k.Definition) -> int:
        return self.callees.setdefault(callee, len(self.callees))


_of_definitions: WeakKeyDictionary[k.Definition, Outline] = WeakKeyDictionary()
_of_types: WeakKeyDictionary[k.Type, Outline] = WeakKeyDictionary()


def outline_of(definition: k.Definition) -> Outline:
    if (found := _of_definitions.get(definition)) is None:
        types = (*definition.types, definition.result)
        found = _of_definitions[definition] = Outline([definition.body], types, definition.parameters)
    return found


def _outline_of_type(declared: k.Type) -> Outline:
    """A model's sentence checks the same few types thousands of times."""
    if (found := _of_types.get(declared)) is None:
        ends = [end for end in (declared.start, declared.end) if end is not None]
        label = repr((declared.shape, declared.start is None, declared.end is None))
        found = _of_types[declared] = Outline(ends, declared.parts, label=label)
    return found
