"""Each rewrite is made on the shape that it is for, and keeps the value of random instances of that shape."""

import random

import pytest

import fomaj
from fomaj.engine.native import lanes
from fomaj.engine.planner import indexes, rules, strategies
from tests.engine import shapes
from tests.engine.agreement import assert_agree
from tests.logic import sentences
from tests.transformer.marks import slow_but

# In the shapes, x is free. A and B are formulas and F and G terms about one variable, and K is a small number.
SHAPES = {
    "swap_loops": ["count(y < 9, d < K. Q_a(x + y) and Q_b(x + y + 2 * d))", "exists y < 9, d < 7. Q_b(y + d * x)"],
    "float_name": ["sum(y. let u := count(z < x. A(z)) in F(y) * u + u // K)"],
    "count_ones": ["sum(y < x. one_if(A(y)))"],
    "drop_loop": [
        "[count(y in K..x. A(x)), sum(y < x. F(x)), min(y > x. A(x)), max(y < x. A(x)), max_of(y < x. F(x))]"
    ],
    "unroll_single": ["[sum(y in x..lesser(x + 1, K). F(y)), min(y in x..x + 1. A(y)), max(y in x..x + 1. A(y))]"],
    "solve_equation": [
        "[count(y. K * y + 1 = x and A(y)), min(y. A(y) and x - y = K), max(y in -9..n. x = 3 - K * y)]",
        "sum(y. if y + K = x then F(y) else 0)",
    ],
    "open_extremes": [
        "[count(y. abs(x - y) <= K and A(y)), count(y. A(y) and abs(y - x) > K)]",
        "[count(y. abs(x - y) = K and A(y)), count(y. K = lesser(y, x - y))]",
    ],
    "narrow_range": [
        "[count(y. K * y < x and A(y)), min(y. A(y) and x <= K * y - 2), max(y. x - K * y >= 0 and A(y))]",
        "[min(y. y < x - K and A(y)), max(y. y > x + K and A(y)), sum(y. if x < y then F(y) else 0)]",
    ],
    "lift_guards": [
        "[count(y. A(x) and B(y)), min(y. B(y) and exists z > x. A(z)), max(y. (exists z < x. A(z)) and B(y))]",
        "exists y < K. B(y) and count(z < x. A(z)) > K",
    ],
    "nearest_witness": [
        "exists y > x. A(y) and forall z in x + 1..y. B(z)",
        "count(y <= x. A(y) and not exists z. y < z <= x and B(z))",
        "max(y. A(y) and exists z in x - K..y + 2. B(z))",
    ],
    "shift_variable": [
        "[count(k < 9. A(x + k)), min(k in 1..n. A(x + k) and B(k + x - 1)), max(k in K..n. A(x + k))]",
        "[sum(k <= x. F(x - k)), min(k in -K..x. A(x - k)), max(k < 9. A(2 * x - k)), max_of(k < 7. F(x - k))]",
    ],
    "scatter_nearest": ["[exists y < x. letter(y) + y % 7 = F(x), exists y > x. Q_a(y) and y // 3 = x - G(x)]"],
    "split_cases": ["[count(y < x. A(y) <-> B(x)), sum(y > x. if B(x) then F(y) else G(y))]"],
    "split_range": [
        "[count(y. y < x or A(y)), min(y. y = x xor A(y)), max(y. y != x - K and A(y))]",
        "[sum(y. if y <= x then F(y) else G(y)), one_if(M y. x < y -> A(y))]",
    ],
    "lift_terms": ["[sum(y < x. F(y) * G(x)), sum(y > x. if A(y) then x - y else 0), sum(y. F(y) + x)]"],
    "tabulate": [
        "min(y > x. count(z <= y. A(z)) - count(z <= y. B(z)) < F(x))",
        "sum(y in x - K..x + K + 5. count(z < y. z * z < y + F(z)))",
        "count(y in -K..x + K. y * x % 3 = 1 and exists z > y. A(z))",
    ],
    "fuse_sums": ["count(y <= x. A(y)) - sum(y <= x. F(y))"],
    "scatter": [
        "[min(y. F(y) + y = x), max(y. A(y) and y // K = x), count(y. F(y) = G(x)), one_if(exists y. y * y = x)]",
        "sum(y in -K..n. if y % 7 = x then F(y) else 0)",
    ],
    "index_positions": [
        "[count(y in F(x)..x * x % n. A(y)), min(y in x * K % n..n - K. A(y)), max(y < x * x % 71. A(y))]",
        "[max_of(y > x. F(y)), min_of(y >= x. G(y) + y), one_if(exists y in F(x)..G(x) + 9. A(y))]",
    ],
    "scan": [
        "[sum(y in x - K..x + 9. F(y)), count(y > x. A(y)), sum(y in n - x..2 * n - 3 * x. F(y))]",
        "[min(y > x. A(y)), max(y < x. A(y)), min(y < x. A(y)), max(y > x. A(y)), min(y in n - x..n. A(y))]",
        "[max_of(y <= x. F(y)), min_of(y in x - 9..x + K. F(y)), min(y in x..x + 9. A(y)), max(y in x - 9..x. A(y))]",
    ],
    "scan_by_letter": [
        "[count(y < x. w[y] = w[x]), min(y > x. w[x - 1] != w[y] and A(y)), max(y. w[y + 1] = w[x] or w[x] = w[y])]"
    ],
    "skip_blanks": [
        "[count(y in -9..n. Q_a(y) and Q_b(x + K * y)), max(y. Q_a(x - y)), min(y. w[y] = w[x + y])]",
        "sum(y < len(T). T[y] * T[x - y])",
    ],
    "pack_truths": [
        "[count(y. A(y) xor B(x + y)), min(y. A(y - x) and not B(y)), one_if(exists y. A(y) and B(y + x + K))]",
        "count(y in 1..n. A(y + x) and B(y * K + 1))",
        "[count(y. y != x and (A(x + y) or 2 * y < x + K)), min(y in K..n. (A(x + y) or y > x) xor y = 70)]",
        "count(y. BIT(x + y, 2) <-> T[y] > 1 or A(x))",
    ],
}
FORMULAS = ["Q_a({0})", "not Q_b({0})", "Q_b({0} + 1)", "w[{0}] = w[{0} - 2]", "({0} % 5 = 1)", "T[{0}] > 0"]
FAR_WITNESSES = [
    "Q_a(x) -> exists y > x. Q_b(y) and forall z in x + 1..y. not Q_c(z)",
    'w[min(y > x. not Q_a(y))] = "b" xor w[max(y < x. not Q_a(y))] = "c"',
    "exists y in x - 20..x + 9. Q_c(y)",
]
TERMS = ["letter({0})", "T[{0}]", "({0} % 7 - 3)", "(2 * one_if(Q_a({0})) - 1)"]


def instance(shape, rng):
    lines = ['alphabet "abc"', "def T := [i < n + 2. (i * i + letter(i)) % 5 - 1]"]
    lines += [f"def {name}(v) := {rng.choice(FORMULAS).format('v')}" for name in "AB"]
    lines += [f"def {name}(v) := {rng.choice(TERMS).format('v')}" for name in "FG"]
    return "\n".join([*lines, f"def probe := [x <= n + 1. {shape.replace('K', str(rng.randint(2, 6)))}]"])


def spy_on(name, monkeypatch):
    """The list of the rewrite's results, which fills as the planner works."""
    made = []

    def spied(rewrite):
        def spy(*arguments):
            if (result := rewrite(*arguments)) is not None:
                made.append(result)
            return result

        return spy if rewrite.__name__ == name else rewrite

    if name not in (
        "one_pass",
        "lanes",
        "look_up",
    ):  # it would take most of these shapes; the others are for when it cannot
        monkeypatch.setattr(strategies, "STRATEGIES", shapes.WITHOUT_PASSES)
    for module, listed in ((rules, "ORDERING"), (rules, "REWRITES"), (strategies, "STRATEGIES")):
        monkeypatch.setattr(module, listed, [spied(rewrite) for rewrite in getattr(module, listed)])
    monkeypatch.setattr(strategies, "pack_truths", spied(strategies.pack_truths))
    if name == "lanes":
        block = lanes.LaneBlock
        monkeypatch.setattr(lanes, "LaneBlock", lambda *arguments: made.append(arguments) or block(*arguments))
    return made


@pytest.mark.parametrize("body", slow_but(FAR_WITNESSES, FAR_WITNESSES[-1]))
def test_witnesses_that_lie_blocks_away(body):
    formula = fomaj.parse(f"def probe := [count(x. {body}), min(x. {body}), min(x > 70. not ({body}))]")
    rng = random.Random(body)
    for _ in range(6):
        runs = ["a" * rng.choice([0, 1, 63, 64, 150]) + rng.choice("bbc") for _ in range(3)]
        assert_agree(formula, "probe", "".join(runs) + "a" * rng.choice([0, 130]))


def test_every_rewrite_has_shapes():
    rewrites = [*rules.ORDERING, *rules.REWRITES, *strategies.STRATEGIES, strategies.pack_truths]
    # `pack` leaves the work to `pack_truths`, and lanes are chosen after planning.
    assert {rewrite.__name__ for rewrite in rewrites} == {*SHAPES, *shapes.DRAWN, "pack"} - {"lanes"}


THOROUGH = [pytest.param(name, shape, 2, marks=pytest.mark.slow) for name in SHAPES for shape in SHAPES[name]]
QUICK = [(name, min(listed, key=len), 1) for name, listed in SHAPES.items()]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "shape", "fewest_instances"), QUICK + THOROUGH)
def test_rewrite_keeps_the_value(name, shape, fewest_instances, fresh_code, monkeypatch):
    made, rng = spy_on(name, monkeypatch), random.Random(shape)
    is_cubic = name in ("tabulate", "nearest_witness", "float_name", "lift_guards")
    for tried in (1, 2):  # an earlier rewrite may take an instance away
        formula = fomaj.parse(instance(shape, rng))
        for length in (0, 1, 4, 13, 22) if is_cubic else (0, 1, 4, 13, 67, 127 if name == "pack_truths" else 30):
            assert_agree(formula, "probe", sentences.string(rng, "abc", length))
        if made and tried >= fewest_instances:
            break
    assert made


@pytest.mark.slow
@pytest.mark.parametrize("name", shapes.DRAWN)
def test_rewrite_keeps_the_value_of_drawn_shapes(name, fresh_code, monkeypatch):
    """Blocks are made small, so that strings which the reference can take have trees of several levels."""
    made, rng, instances = spy_on(name, monkeypatch), random.Random(name), 60 if name == "one_pass" else 10
    monkeypatch.setattr(indexes, "_BLOCK", 3)
    monkeypatch.setattr(indexes, "_MARGIN", 4)
    for tried in range(1, 4 * instances):
        formula = fomaj.parse(shapes.draw(rng, name))
        for length in (0, 1, 7, 40, 80, *[200] * (name == "one_pass")):
            shapes.assert_agree_somewhere(formula, sentences.string(rng, "abc", length), rng)
        if len(made) >= instances <= tried:
            break
    assert len(made) >= instances
