"""A threshold circuit, as JSON and for Graphviz."""

import json
from dataclasses import dataclass

from fomaj.export.gates import Gate
from fomaj.logic.printer import quote
from fomaj.logic.quoting import dot_label


@dataclass(frozen=True)
class Circuit:
    length: int
    gates: list[Gate]  # the last is the output
    depth_bound: int  # for the circuits of all lengths

    @property
    def figures(self) -> dict[str, int]:
        depths: list[int] = []
        for gate in self.gates:
            depths.append(max((depths[each] + 1 for each in gate.inputs), default=0))
        size = sum(gate.kind != "INPUT" for gate in self.gates)
        return {"length": self.length, "size": size, "depth": depths[-1], "depth_bound": self.depth_bound}

    def as_json(self) -> str:
        """With a line for each gate."""
        lines = []
        for number, (kind, inputs, position, letter) in enumerate(self.gates):
            own = {"position": position, "letter": letter} if kind == "INPUT" else {"inputs": inputs}
            lines.append(json.dumps({"id": number, "gate": kind, **own}))
        head = json.dumps({**self.figures, "output": len(self.gates) - 1})
        return f'{head[:-1]}, "gates": [\n' + ",\n".join(lines) + "\n]}\n"

    def as_dot(self) -> str:
        title = ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in self.figures.items())
        lines = [f'label="{title}"', "rankdir=BT"]
        for number, gate in enumerate(self.gates):
            look = ", shape=box" * (gate.kind == "INPUT") + ", peripheries=2" * (number == len(self.gates) - 1)
            lines += [f'g{number} [label="{_label(gate)}"{look}]', *[f"g{each} -> g{number}" for each in gate.inputs]]
        return "digraph circuit {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _label(gate: Gate) -> str:
    if gate.kind != "INPUT":
        return gate.kind if gate.inputs else "true" if gate.kind == "AND" else "false"
    return dot_label(f"w[{gate.position}] = {quote(gate.letter)}")
