"""The keys of format 2, against NumPy and PyTorch in float64. The references are written from the definitions."""

import math
import re
from fractions import Fraction

import numpy as np
import pytest

from fomaj import FomajError, LimitError, Transformer, verify
from fomaj.transformer.graph.composites import ACTIVATIONS

RNG = np.random.default_rng(0)
WIDTH, STRING = 4, "abbcab"
TABLE = RNG.normal(size=(3, WIDTH))
X = TABLE[["abc".index(letter) for letter in STRING]]
I, J = np.indices((len(X), len(X)))  # noqa: E741 - the format's own names


def model(*layers, **keys):
    embedding = {"tokens": [*"abc"], "tensor": TABLE}
    return Transformer({"format": 2, "embedding": embedding, "layers": layers, "output": {"at": "each"}} | keys)


def assert_gives(transformer, expected):
    found = np.array(transformer.outputs(STRING, precision=53), float)
    assert found.shape == np.shape(expected) and np.allclose(found, expected, rtol=1e-11, atol=1e-12)


def affine(rows, columns=WIDTH):
    return {"weight": RNG.normal(size=(rows, columns)), "bias": RNG.normal(size=rows)}


def mapped(keys, x):
    return x @ keys["weight"].T + keys["bias"]


def attended(head, x, allowed=True, bias=0, turn=lambda own: own):
    scores = turn(mapped(head["query"], x)) @ turn(mapped(head["key"], x)).T + bias
    shares = np.where(allowed, np.exp(scores), 0)
    return shares / np.maximum(shares.sum(1, keepdims=True), 1e-300) @ mapped(head["value"], x)


def new_head(keys=4, inputs=WIDTH):
    return {"query": affine(keys, inputs), "key": affine(keys, inputs), "value": affine(WIDTH, inputs)}


def attention(*heads, **keys):
    return {"type": "attention", "kind": "softmax", "heads": heads, **keys}


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations_and_gates(name):
    torch = pytest.importorskip("torch")
    functional = torch.nn.functional
    by_torch = {"none": lambda x: x, "gelu-tanh": lambda x: functional.gelu(x, approximate="tanh")}

    def activation(x):
        return (by_torch.get(name) or getattr(functional, name))(torch.from_numpy(x)).numpy()

    hidden, gate, project = affine(5), affine(5), affine(WIDTH, 5)
    block = {"type": "feedforward", "hidden": hidden, "activation": name, "project": project}
    assert_gives(model(block), X + mapped(project, activation(mapped(hidden, X))))
    assert_gives(model(block | {"gate": gate}), X + mapped(project, activation(mapped(gate, X)) * mapped(hidden, X)))
    output = {"at": "each", "hidden": hidden, "activation": name, **project}
    assert_gives(model(output=output), mapped(project, activation(mapped(hidden, X))))


def test_rms_and_projected_norms():
    gain, shift, project, head = RNG.normal(size=WIDTH), RNG.normal(size=WIDTH), affine(3), new_head(inputs=3)
    block = {"type": "norm", "kind": "rms", "eps": 0.25, "gain": gain, "shift": shift}
    assert_gives(model(block), X / np.sqrt((X**2).mean(1, keepdims=True) + 0.25) * gain + shift)
    h = mapped(project, X)
    h = (h - h.mean(1, keepdims=True)) / h.std(1, keepdims=True) * gain[:3]
    norm = {"eps": 0, "project": project, "gain": gain[:3]}
    assert_gives(model(attention(head, norm=norm)), X + attended(head, h))
    hidden, back = affine(2, 3), affine(WIDTH, 2)
    block = {"type": "feedforward", "norm": norm, "hidden": hidden, "project": back}
    assert_gives(model(block), X + mapped(back, np.maximum(mapped(hidden, h), 0)))


@pytest.mark.parametrize(
    ("pairs", "first", "second"), [("halves", [0, 1, 2], [3, 4, 5]), ("adjacent", [0, 2, 4], [1, 3, 5])]
)
def test_rotary_positions(pairs, first, second):
    def turning(angles):
        def turn(x):
            z, x = (x[:, first] + 1j * x[:, second]) * np.exp(1j * I[:, :1] * np.array(angles)), x.copy()
            x[:, first], x[:, second] = z.real, z.imag
            return x

        return turn

    a, b = new_head(7), new_head(6)
    of_block = {"angles": [1, "10000^(-1/3)", "2*pi/N"], "pairs": pairs}
    of_head = {"angles": ["pi", "pi/2", "sqrt(2)"], "pairs": pairs}
    by_block = attended(a, X, turn=turning([1, 10000 ** (-1 / 3), 2 * math.pi / len(X)]))
    by_head = attended(b, X, turn=turning([math.pi, math.pi / 2, math.sqrt(2)]))
    assert_gives(model(attention(a, b | {"rotary": of_head}, rotary=of_block)), X + by_block + by_head)


@pytest.mark.parametrize(("mask", "allowed"), [("none", True), ("causal", J <= I), ("antistrict", J > I)])
def test_windows(mask, allowed):
    a, b = new_head(), new_head()
    expected = X + attended(a, X, allowed & (abs(I - J) < 3)) + attended(b, X, allowed & (I == J))
    assert_gives(model(attention(a, b | {"window": 1}, window=3, mask=mask)), expected)


@pytest.mark.parametrize(("at", "read"), [("each", X), ("first", X[:1]), ("last", X[-1:]), ("mean", X.mean(0)[None])])
def test_outputs(at, read):
    hidden, readout = affine(3), affine(2, 3)
    assert_gives(
        model(output={"at": at, "hidden": hidden, **readout}), mapped(readout, np.maximum(mapped(hidden, read), 0))
    )
    assert_gives(model(output={"at": at, "weight": [1, 0, 0, 2], "bias": 3}), read @ [[1], [0], [0], [2]] + 3)


def test_markers_by_name():
    assert_gives(model(start="c", end={"tokens": ["a", "b"]}), np.vstack([TABLE[2], X, TABLE[:2]]))


def at_positions(*expressions):
    keys = {"embedding": {"a": [0] * len(expressions)}, "position": expressions}
    return Transformer({"format": 2, **keys, "layers": [], "output": {"at": "each"}})


def by_python(text, **scope):
    return eval(text.replace("^", "**"), vars(math) | scope)


REAL = [
    *("-abs(i - 3) * 2^(-1/2)", "log(n)", "exp(-i/2) * sin(i)", "1/sqrt(i + 1)", "2/sqrt(N)", "pi", "pi * i - 1"),
    *("min(i, sqrt(5), 4 - i)", "max(log(i + 1), 1)", "abs(cos(i))", "(sqrt(i) <= 2) + (exp(i) != 1)", "i^(1/3)"),
    *("(i + 1)^(-3/2)", "sin(i / 10000^(2/7))", "10000^(-i/N)", "i^(i/2)", "sin(i)^5 + cos(i)^-2", "sqrt(exp(i))"),
    *("cos(pi * i / N)", "sin(2 * pi * i / 7 - pi/5)", "cos(-pi * (i/3 + 1/(i - 9))^2)", "sin(pi * i / -4)"),
]
RATIONAL = [
    *("abs(i - 3) / 2", "min(i, 3, n - i)", "max(i/2, 1)", "2^(-i)", "(-2/3)^(2*i - n)", "0.5^i", "8^(-2/3)", "1^i"),
    *("cos(pi * i)", "sin(pi * i)", "sin(i * pi / 2)", "cos(pi * (i + n) / 3)", "sin(pi / 6)", "cos(pi * 2^i)"),
    *("abs(i - 4) % 3", "2^(i % 2)", "2^abs(i - 1)", "3^-abs(i - 4)", "(-2/3)^(i // 2 - 2)", "2^min(i, 3)"),
]


@pytest.mark.parametrize(("texts", "arithmetic"), [(REAL, {"precision": 70}), (RATIONAL, {"exact": True})])
def test_expressions(texts, arithmetic):
    found = np.array(at_positions(*texts).outputs("a" * 7, **arithmetic), float)
    for text, column in zip(texts, found.T, strict=True):
        assert np.allclose(column, [by_python(text, i=i, n=7, N=7) for i in range(7)], 1e-12, 1e-13), text


def test_the_sentence_takes_any_integer_as_an_exponent():
    texts = "2^(i % 2)", "1/2^abs(i - 3)", "(-2/3)^(i // 2 - 2)", "0^(i - 1)", "3^(i/3 < 1)", "1/(2^(i % 3) + 1)"
    assert verify(at_positions(*texts), ["a", "a" * 7], exact=True).agree
    assert [row[0] for row in at_positions("0^(i - 1)").outputs("aaa", exact=True)] == [0, 1, 0]


def test_whole_turns_cost_no_bits():
    [*_, row] = at_positions("cos(pi * 10^30 * i)", "sin(pi * (10^30 * i + 1/4))", "cos(pi * i / 8)").outputs(
        "a" * 5, precision=8
    )
    assert row[0] == 1 and abs(float(row[1]) - math.sqrt(0.5)) < 0.01 and row[2] == 0


def test_a_division_by_0_inside_an_angle_is_0():
    assert float(at_positions("sin(pi * (1/i + 1/4))").outputs("a", precision=53)[0][0]) == pytest.approx(
        math.sqrt(0.5)
    )


def test_rational_parts_stay_exact_and_a_whole_root_is_rounded_once():
    texts = "exp(10^20 + i - 10^20)", "exp(i)", "1/sqrt(i + 7)", "(i + 7)^(-1/2)", "sqrt(1/(i + 7))"
    for row in at_positions(*texts).outputs("a" * 9, precision=6):
        assert row[0] == row[1] and row[2] == row[3] == row[4]


def test_a_bias_needs_a_value_only_where_it_is_seen():
    head, seen = new_head(), (J < I) & (I - J < 3)
    biased = head | {"bias": "log(i - j) * sqrt(j + 2 - i) + sqrt(log(i - j))"}
    with np.errstate(all="ignore"):
        bias = np.log(I - J) * np.sqrt(J + 2 - I) + np.sqrt(np.log(I - J))
        assert_gives(model(attention(biased, mask="strict", window=3)), X + attended(head, X, seen, bias))
    for keys, fault in [({"mask": "causal", "window": 3}, "logarithm"), ({"mask": "strict"}, "square root")]:
        undefined = model(attention(biased, **keys)).deciding(0).run(STRING).undefined
        assert undefined.startswith(f"layers[0].heads[0].bias takes the {fault}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("log(0)", "not above 0"),
        ("(-8)^(1/2)", "negative number"),
        ("(-8)^(i/3)", "a negative base"),
        ("2^(2^i)", "leaves TC0"),
        ("sqrt(i) % 2", "takes integers"),
        ("tan(i)", "'tan' is not a function; the choices are abs"),
        ("min(i)", "two arguments or more"),
        ("sin(i, n)", "one argument"),
        ("abs(" * 30 + "i" + ")" * 30, "limit of 20000 operations"),
        ("exp(i)^999", "limit of the power"),
    ],
)
def test_what_expressions_refuse(text, message):
    with pytest.raises(LimitError if "limit" in message else FomajError, match=rf"position\[0\]: in .*{message}"):
        at_positions(text)


FEEDFORWARD = {"type": "feedforward", "hidden": affine(2), "project": affine(WIDTH, 2)}
ONE_OUTPUT = {"weight": [1] * WIDTH}


@pytest.mark.parametrize(
    ("place", "keys"),
    [
        ("layers[0].gate", {"layers": [FEEDFORWARD | {"gate": affine(2)}]}),
        ("layers[0].activation", {"layers": [FEEDFORWARD | {"activation": "silu"}]}),
        ("layers[0].norm.kind", {"layers": [FEEDFORWARD | {"norm": {"eps": 1, "kind": "rms"}}]}),
        ("layers[0].heads[0].window", {"layers": [attention(new_head() | {"window": 2})]}),
        ("layers[0].rotary", {"layers": [attention(new_head(), rotary={"angles": [1], "pairs": "halves"})]}),
        ("layers[0].heads[0].scale", {"layers": [attention(new_head() | {"scale": "log(n)"})]}),
        ("layers[0].type", {"layers": [{"type": "graph", "steps": "x = 2 * x"}]}),
        ("output.at", {"output": ONE_OUTPUT | {"at": "mean"}}),
        ("output.weight", {"output": {"weight": [[1] * WIDTH]}}),
        ("start", {"start": "a"}),
    ],
)
def test_format_1_points_to_format_2(place, keys):
    model(**{"output": ONE_OUTPUT} | keys)
    with pytest.raises(FomajError, match=rf"{re.escape(place)}: .*belongs to format 2"):
        model(**{"output": ONE_OUTPUT, "format": 1} | keys)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"layers": [FEEDFORWARD | {"gate": affine(3)}]}, "layers[0].gate.weight: is 3 x 4, but must be 2 x 4"),
        ({"layers": [attention(new_head(), window=0)]}, "layers[0].window: expected an integer from 1"),
        ({"layers": [attention(new_head(), rotary={"angle": [1]})]}, "layers[0].rotary: unknown key 'angle'; did you"),
        (
            {"layers": [attention(new_head(3), rotary={"angles": [1, 2], "pairs": "halves"})]},
            "layers[0].rotary: 2 angles turn 4 coordinates, but there are only 3",
        ),
        (
            {"layers": [FEEDFORWARD | {"norm": {"eps": 1, "project": affine(3)}}]},
            "layers[0].hidden.weight: is 2 x 4, but must be 2 x 3 (rows x columns): norm.project.weight is 3 x 4",
        ),
        ({"output": affine(2) | {"bias": 1}}, "output.bias: must be a vector of 2 entries"),
        ({"output": {"labels": ["a"]}}, "output.labels: there are 1 labels for 4 outputs"),
        ({"output": {"verdict": {"accept": "yes"}}}, "output.verdict.accept: there is no output 'yes'"),
        ({"output": {"verdict": {"accept": 1, "reject": [1]}}}, "none may both accept and reject"),
        ({"output": {"stop": "."}}, "output.stop: '.' is not among the labels"),
        ({"coordinates": ["a"]}, "coordinates: has 1 entry, but the model's width is 4"),
        ({"start": "^"}, "start: '^' has no embedding"),
        ({"alphabet": "ab"}, "alphabet: the embedding already gives"),
        ({"embedding": None, "alphabet": "ab"}, "layers: a spec with no embedding must begin with a graph block"),
    ],
)
def test_a_misfit_names_its_key(keys, message):
    with pytest.raises(FomajError, match=re.escape(message)):
        model(**keys)


def test_an_arithmetic_is_refused_with_the_place():
    with pytest.raises(FomajError, match=r"layers\[0\] uses sigmoid, whose values need not be rational"):
        model(FEEDFORWARD | {"activation": "silu"}).outputs("a", exact=True)
    rotary = {"angles": ["pi", "pi/2"], "pairs": "halves"}
    hard = model(attention(new_head(), kind="average-hard", rotary=rotary, window=2), FEEDFORWARD | {"gate": affine(2)})
    assert isinstance(hard.outputs("abc", exact=True)[2][0], Fraction)


@pytest.mark.parametrize(
    ("position", "cause"),
    [
        ([0, "i", "sin(i)", 0], "position[2] uses sin"),
        ([0, "i", "log(i + 1)", 0], "position[2] uses log"),
        (["i", "sqrt(i)", "exp(i)", 0], "position[0:2] uses sqrt"),
    ],
)
def test_a_refusal_names_the_entry_of_the_position(position, cause):
    with pytest.raises(FomajError, match=re.escape(cause)):
        model(position=position).outputs("a", exact=True)


@pytest.mark.parametrize(
    "text",
    ["cos(2*pi*i/4)", "cos(2*pi*i/6)", "sin(pi*(2*i+1)/6)", "cos(4*pi*(i-N)/-12)", "cos(pi*(i//2))", "(-1)^(i//2)"],
)
def test_what_is_always_rational_is_exact(text):
    found = model(embedding={"a": [0]}, position=[text]).outputs("a" * 13, exact=True)
    expected = [[eval(text.replace("^", "**"), {**vars(math), "i": i, "N": 13})] for i in range(13)]
    assert np.allclose(np.array(found, float), expected, rtol=0, atol=1e-12)
