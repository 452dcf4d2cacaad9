"""The definitions of a sentence, in a section for each block. It decides which tensors get a name of their own.

Each definition has to be compiled, so a tensor that is used once is written where it is used.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from fomaj.transformer.graph import operations as op
from fomaj.transformer.graph.indices import ZERO, Size
from fomaj.transformer.graph.operations import Element, Function, GraphNode
from fomaj.transformer.graph.work import work
from fomaj.transformer.sentence import terms
from fomaj.transformer.sentence.drafting import Draft, type_of
from fomaj.transformer.sentence.folding import folded
from fomaj.transformer.sentence.rules import written
from fomaj.transformer.sentence.script import named_after, numbered

_LONGEST_UNNAMED = 100  # characters

# What a tensor is called, by its operation or its function. Any other is just a `step`.
_NOUNS: dict[type | Function, str] = {
    op.Attend: "head",
    op.Normalise: "normal",
    op.AffineMap: "mapped",
    op.Softmax: "shares",
    op.Concatenate: "joined",
    Function.ADD: "added",
    Function.MULTIPLY: "multiplied",
    Function.SIN: "sines",
    Function.COS: "cosines",
}
# What a block is called, by the first of these that it has.
_KINDS = {op.Attend: "attention", op.LinearScan: "scan", op.AffineMap: "feedforward", op.Normalise: "norm"}


def activations_name(view: str) -> str | None:
    """`x0` after the input, and `x1`, `x2`, ... after each block."""
    if block := re.fullmatch(r"layers\[(0|[1-9][0-9]{0,8})\]", view):
        return f"x{int(block[1]) + 1}"
    return "x0" if view == "input" else None


class Body:
    """`views` names the definition of each view that the outputs need."""

    def __init__(self, graph: op.Graph, draft: Draft) -> None:
        self.views: dict[str, str] = {}
        self._graph, self._draft, self._script = graph, draft, draft.script
        self._uses = Counter([*graph.roots, *(operand for node in graph.nodes for operand in node.operands)])
        self._reading = op.reading_letters(graph.nodes)
        self._feeding = {x for node in graph.nodes if self._is_for_each_string(node) for x in node.operands}
        self._unnamed_work: dict[GraphNode, Size] = {}
        self._done: set[GraphNode] = set()
        self._names: dict[GraphNode, str] = {}
        views = {name: view.node for name, view in graph.views.items() if view.node in self._uses}
        for name, node in views.items():
            if node not in self._names:
                self._names[node] = activations_name(name) or self._script.fresh(named_after(name, "view"))
            self.views[name] = self._names[node]
        self._blocks(views)
        self._output()
        self.sections = folded(self._script.sections, self.views.values(), self._script)

    def _blocks(self, views: dict[str, GraphNode]) -> None:
        was_whole = False
        for name, node in views.items():
            if any(name[: dot.start()] in views for dot in re.finditer(r"\.", name)) or node in self._done:
                continue
            operations = {type(own.operation) for own in self._write([node])}
            kind = next((f": {word}" for own, word in _KINDS.items() if own in operations), "")
            is_whole = not all(side.is_constant for side in node.shape)
            only = ", from here on only at the position that is read" * (was_whole and not is_whole)
            self._script.end_section("The input" if name == "input" else name + kind + only)
            was_whole = is_whole

    def _output(self) -> None:
        graph, draft, script = self._graph, self._draft, self._script
        self._names.setdefault(graph.outputs, "outputs")
        self._write([graph.outputs, *graph.roots])
        if draft.text(graph.outputs) != "outputs":
            script.define("outputs", "Matrix", draft.text(graph.outputs))
        if graph.value is not None:
            script.define("T", draft.dialect.number_type, f"entry({draft.text(graph.value)}, 0, 0)")
        guards = [terms.is_not_zero(guard.holds) for guard in graph.guards]
        conditions = [draft.plain(Element.TRUTH, "holds", draft.text(own.holds)) for own in graph.conditions]
        script.define("defined", "bool", "\n    and ".join(dict.fromkeys(guards + conditions)) or "true")
        script.end_section("The output")

    def _write(self, roots: Iterable[GraphNode]) -> list[GraphNode]:
        """Writes all that the roots need, and returns what of it is new."""
        nodes = [*self._waiting(roots)]
        for node in nodes:
            if node.operands or node in self._names:
                self._draft.texts[node] = self._placed(node, written(self._draft, node))
        return nodes

    def _waiting(self, roots: Iterable[GraphNode]) -> Iterator[GraphNode]:
        pending = [*roots][::-1]
        while pending:
            if operands := [operand for operand in pending[-1].operands if operand not in self._done]:
                pending += reversed(operands)
            elif (node := pending.pop()) not in self._done:
                self._done.add(node)
                yield node

    def _placed(self, node: GraphNode, text: str) -> str:
        """The text, or the name of a definition that has it."""
        own_work = work(node) if node in self._reading else ZERO
        all_work = sum((self._unnamed_work.pop(operand, ZERO) for operand in node.operands), own_work)
        type_, each_string = type_of(node.element), all_work if node in self._reading else None
        if node in self._names:
            return self._script.define(self._names[node], type_, text, work=each_string)
        if not text.isidentifier() and self._deserves_name(node, text):
            kind = node.operation.function if isinstance(node.operation, op.Elementwise) else type(node.operation)
            return self._script.shared(numbered(_NOUNS.get(kind, "step"), node.place), type_, text, work=each_string)
        self._unnamed_work[node] = all_work
        return text

    def _deserves_name(self, node: GraphNode, text: str) -> bool:
        # A definition that ignores the letters is remembered from string to string.
        is_worth_keeping = node in self._feeding and not self._is_for_each_string(node)
        is_head = isinstance(node.operation, op.Attend)
        return self._uses[node] > 1 or is_worth_keeping or is_head or len(text) > _LONGEST_UNNAMED

    def _is_for_each_string(self, node: GraphNode) -> bool:
        """Moving entries again costs less than a definition does."""
        return node in self._reading or isinstance(node.operation, op.Rearrange)
