"""Circuits, read from their JSON and evaluated gate by gate."""

import json
import random
import re

import pytest

import fomaj
from fomaj.export import circuits
from tests.export.harness import all_strings

# Each with the depth that its circuits settle at.
SENTENCES = {
    "M x. Q_a(x)": 1,
    "M x. Q_a(x) or x < 2": 1,
    "half x. Q_a(x) and x > 0": 2,
    "forall x. Q_a(x) <-> Q_b(x + 1)": 5,
    "forall x. w[x] = w[n - 1 - x]": 3,
    "count(x. Q_a(x)) % 2 = 0": 9,
    "forall x. count(y <= x. Q_a(y)) >= count(y <= x. Q_b(y))": 14,
    "n % 3 = 1": 0,
}


def output(circuit, string):
    values = []
    for number, gate in enumerate(circuit["gates"]):
        assert gate["id"] == number
        inputs = [values[each] for each in gate.get("inputs", ())]
        match gate["gate"], inputs:
            case "INPUT", []:
                values.append(string[gate["position"]] == gate["letter"])
            case "NOT", [operand]:
                values.append(not operand)
            case kind, _:
                values.append({"AND": all(inputs), "OR": any(inputs), "MAJORITY": 2 * sum(inputs) > len(inputs)}[kind])
    return values[circuit["output"]]


def depth(circuit):
    depths = []
    for gate in circuit["gates"]:
        depths.append(max([depths[each] + 1 for each in gate.get("inputs", ())], default=0))
    return depths[circuit["output"]]


@pytest.mark.parametrize("text", SENTENCES)
def test_circuits_agree_with_the_formula_at_a_bounded_depth(text):
    formula, rng = fomaj.parse(f'alphabet "ab" accept {text}'), random.Random(text)
    for n in (0, 1, 2, 3, 4, 5, 8, 12, 16):
        circuit = json.loads(formula.export("circuit", n))
        halves = ["".join(rng.choices("ab", k=n // 2)) for _ in range(10)]
        strings = all_strings("ab", n) if n < 6 else [*[h + h[::-1] for h in halves], *[h + halves[0] for h in halves]]
        for string in [*strings, ("ab" * n)[:n]]:
            assert output(circuit, string) == formula.accepts(string, "reference")
        assert circuit["size"] == sum(gate["gate"] != "INPUT" for gate in circuit["gates"])
        assert circuit["depth"] == depth(circuit) <= SENTENCES[text]
        assert circuit["depth"] == SENTENCES[text] or n < 12


def test_dot_draws_the_same_circuit_and_keeps_letters_as_text():
    formula = fomaj.parse(r'M x. w[x] = "\"]; evil [label=\"\\N&lt;\n" or x = 0')
    circuit, dot = json.loads(formula.export("circuit", 3)), formula.export("dot", 3)
    statement = r'  (label="[^"]*"|rankdir=BT|g\d+ -> g\d+|g\d+ \[label="([^"\\\n]|\\["\\])*"(, \w+=\w+)*\]);\n'
    assert re.fullmatch(rf"digraph circuit {{\n({statement})*}}\n", dot)
    assert "&lt;" not in dot and f"size {circuit['size']}, depth {circuit['depth']}" in dot
    wires = [(str(each), str(gate["id"])) for gate in circuit["gates"] for each in gate.get("inputs", ())]
    assert re.findall(r"g(\d+) -> g(\d+)", dot) == wires != []


@pytest.mark.parametrize(
    ("to", "length", "message"),
    [
        ("circuit", None, "--length"),
        ("dot", -1, "0 or more"),
        ("circuit", 2.0, "an integer"),
        ("core", 3, "only a circuit"),
        ("pdf", None, "not to 'pdf'"),
        ("circuit", 10**30, "steps to wire"),
    ],
)
def test_refusals(to, length, message, monkeypatch):
    monkeypatch.setattr(circuits, "MAX_STEPS", 1000)
    with pytest.raises(fomaj.FomajError, match=message):
        fomaj.parse("M x. Q_a(x)").export(to, length)
