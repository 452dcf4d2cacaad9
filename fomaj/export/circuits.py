"""The threshold circuit of a core sentence at one length: a gate for each subformula at each choice of positions.

What does not depend on the letters is worked out on the way, and leaves no gate.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fomaj.errors import LimitError
from fomaj.export.core import Core, Shape
from fomaj.export.finite import FiniteCase
from fomaj.export.schemas import Form
from fomaj.logic.limits import room_to_recurse
from fomaj.logic.printer import quote

MAX_STEPS = 10_000_000


class Gate(NamedTuple):
    kind: str  # INPUT, NOT, AND, OR or MAJORITY
    inputs: tuple[int, ...] = ()  # earlier gates
    position: int = 0
    letter: str = ""


_FALSE, _TRUE = 0, 1  # the first two gates: the OR and the AND of nothing


@dataclass(frozen=True)
class Circuit:
    length: int
    gates: tuple[Gate, ...]  # the last is the output

    @property
    def size(self) -> int:
        return sum(gate.kind != "INPUT" for gate in self.gates)

    @property
    def depth(self) -> int:
        depths: list[int] = []
        for gate in self.gates:
            depths.append(max((depths[each] + 1 for each in gate.inputs), default=0))
        return depths[-1]

    def as_json(self) -> str:
        head = {"length": self.length, "size": self.size, "depth": self.depth, "output": len(self.gates) - 1}
        lines = [
            json.dumps(
                {"id": number, "gate": kind}
                | ({"position": position, "letter": letter} if letter else {"inputs": inputs})
            )
            for number, (kind, inputs, position, letter) in enumerate(self.gates)
        ]
        return f'{json.dumps(head)[:-1]}, "gates": [\n' + ",\n".join(lines) + "\n]}\n"

    def as_dot(self) -> str:
        lines = [f'label="length {self.length}, size {self.size}, depth {self.depth}"', "rankdir=BT"]
        for number, (kind, inputs, position, letter) in enumerate(self.gates):
            label = _dot_text(f"w[{position}] = {quote(letter)}") if letter else kind
            if not letter and not inputs:
                label = "true" if kind == "AND" else "false"
            look = ", shape=box" * bool(letter) + ", peripheries=2" * (number == len(self.gates) - 1)
            lines += [f'g{number} [label="{label}"{look}]', *[f"g{each} -> g{number}" for each in inputs]]
        return "digraph circuit {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _dot_text(text: str) -> str:
    """Graphviz reads escapes such as \\N, and entities such as &lt;, in a label."""
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


@room_to_recurse()
def of_core(sentence: Core, length: int) -> Circuit:
    """For a length of at least 2."""
    wiring = _Wiring(length)
    return wiring.circuit(wiring.formula(sentence.shape, ()))


def of_finite_case(case: FiniteCase, length: int) -> Circuit:
    wiring = _Wiring(length)
    if not length:
        return wiring.circuit(int(case.empty))
    is_exception = wiring.junction("OR", [wiring.gate(Gate("INPUT", letter=letter)) for letter in case.exceptions])
    return wiring.circuit(wiring.negation(is_exception) if case.usually else is_exception)


class _Wiring:
    def __init__(self, length: int) -> None:
        self._length, self._steps = length, 0
        self._gates = [Gate("OR"), Gate("AND")]
        self._numbers: dict[Gate, int] = {}
        self._known: dict[tuple[Shape, tuple[int, ...]], int] = {}

    def circuit(self, output: int) -> Circuit:
        """The gates that the output depends on."""
        used = {output}
        for number in range(output, -1, -1):
            if number in used:
                used.update(self._gates[number].inputs)
        numbers = {old: new for new, old in enumerate(sorted(used))}
        kept = [self._gates[old] for old in numbers]
        return Circuit(
            self._length, tuple(gate._replace(inputs=tuple(map(numbers.__getitem__, gate.inputs))) for gate in kept)
        )

    def gate(self, gate: Gate) -> int:
        if (number := self._numbers.setdefault(gate, len(self._gates))) == len(self._gates):
            self._gates.append(gate)
        return number

    def negation(self, number: int) -> int:
        if number <= _TRUE:
            return _TRUE - number
        gate = self._gates[number]
        return gate.inputs[0] if gate.kind == "NOT" else self.gate(Gate("NOT", (number,)))

    def junction(self, kind: str, inputs: Sequence[int]) -> int:
        neutral = _TRUE if kind == "AND" else _FALSE
        if _TRUE - neutral in (kept := set(inputs) - {neutral}):
            return _TRUE - neutral
        return self.gate(Gate(kind, tuple(sorted(kept)))) if len(kept) > 1 else next(iter(kept), neutral)

    def _majority(self, inputs: list[int]) -> int:
        votes, lead = sorted(each for each in inputs if each > _TRUE), inputs.count(_TRUE) - inputs.count(_FALSE)
        if lead > len(votes) or lead <= -len(votes):
            return int(lead > 0)
        return self.gate(Gate("MAJORITY", (*[int(lead > 0)] * abs(lead), *votes)))

    def formula(self, shape: Shape, at: tuple[int, ...]) -> int:
        self._steps += 1
        if shape.parts:
            if (found := self._known.get((shape, at))) is None:
                found = self._known[shape, at] = self._compound(shape, at)
            return found
        match shape.form:
            case Form.LESS:
                return int(at[0] < at[1])
            case Form.EQUAL:
                return int(at[0] == at[1])
            case Form.BIT:
                return at[0] >> at[1] & 1
            case Form.LETTER:
                return self.gate(Gate("INPUT", (), at[0], shape.letter))
        return int(shape.form is Form.TRUE)

    def _compound(self, shape: Shape, at: tuple[int, ...]) -> int:
        form, is_quantifier = shape.form, shape.form in (Form.EXISTS, Form.FORALL, Form.MAJORITY)
        decisive = _DECISIVE.get(form)
        inputs: list[int] = []
        for x in range(self._length if is_quantifier else 1):
            if self._steps > MAX_STEPS:
                raise LimitError(
                    f"the circuit for length {self._length:,} takes more than {MAX_STEPS:,} steps to wire\n"
                    "hint: choose a smaller length"
                )
            scope = (*at, x)
            for part, own in shape.parts:
                inputs.append(found := self.formula(part, tuple([scope[i] for i in own])))  # type: ignore[call-overload]
                if found == decisive:
                    return found
        match form:
            case Form.NOT:
                return self.negation(inputs[0])
            case Form.MAJORITY:
                return self._majority(inputs)
            case Form.IFF:
                neither = [self.negation(each) for each in inputs]
                return self.junction("OR", [self.junction("AND", inputs), self.junction("AND", neither)])
        return self.junction("OR" if decisive == _TRUE else "AND", inputs)


_DECISIVE = {Form.AND: _FALSE, Form.FORALL: _FALSE, Form.OR: _TRUE, Form.EXISTS: _TRUE}
