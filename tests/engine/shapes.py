"""Loops drawn at random around the shapes that some rewrites are for, and their check on strings of any length.

Ranges may be empty, reversed or off the string, values may be negative, and `checked` fails on some positions.
"""

import re
from itertools import accumulate

import fomaj
from fomaj.engine.planner.strategies import STRATEGIES, one_pass
from fomaj.formula import program_of
from fomaj.logic import kernel as k
from fomaj.logic.reference import Reference

# A word in capitals is drawn anew at each place. `@` is the variable that its alternative is about, y unless the
# word ends in `_x`.
GRAMMAR = {
    "K": ["1", "2", "3", "5"],
    "MODULUS": ["2", "3", "4", "7"],
    "PLACE": ["@", "@", "@ + K", "@ - K", "n - @", "2 * @ - K", "n - 3 * @"],
    "ATOM": ["Q_a(PLACE)", "Q_b(PLACE)", "not Q_c(PLACE)", "w[@] = w[PLACE]", "w[@ + K] != w[@]"],
    "TEST": ["ATOM", "ATOM", "(ATOM or ATOM)", "(ATOM xor ATOM)", "(ATOM and @ % MODULUS != 1)", "(ATOM or @ > 9 * K)"],
    "GUARD": ["", "", "", " and TEST", " and TEST", " and T[@] > 0", " and checked(@) > 0"],
    "SMALL": [
        "(one_if(TEST) - K * one_if(TEST))",
        "(if TEST then @ % MODULUS - 2 else -K)",
        "(if TEST then (@ - 50) // 4 else 100 * K)",
        "lesser(@ // 3 - 9, 70 * one_if(TEST))",
        "greater(@ * @ - 40000 * one_if(TEST), -@)",
    ],
    "KEY": ["height(@)", "-height(@)", "height(@ - K)", "T[@]", "(letter(@) - @ // 9)", "(T[@] * @)", "SMALL"],
    "SOUGHT": ["KEY_x", "KEY_x - K", "(K - x // 4)", "(x % 7 - 3)"],
    "LESS": ["<", "<=", ">", ">="],
    "START": ["0", "x", "x + 1", "x - n // 2", "-K", "n - x", "x * x % (n + 3)", "(-n - 9) * (x % 2)"],
    "END": ["n", "x", "x + 1", "x + n // 3", "n + K", "2 * x - K", "n - x", "(if x % 3 = 0 then 2 * n + 9 else x)"],
    "RANGE": ["y < x", "y > x", "y", "y in START..END", "y in START..END"],
    "WINDOW": ["y in x - K..x + K", "y in x + K..x + 7", "y in greater(x - K, 2)..lesser(x + K, n)"],
    "SEARCH": ["min", "max"],
    "LOOP": ["min", "max", "count"],
    "EXTREME": ["min_of", "max_of"],
    "EDGE": [
        "x",
        "x",
        "x + 1",
        "x - K",
        "x + 10 * K",
        "x - n // 3",
        "n - x",
        "n - K - x",
        "x // 2",
        "2 * x - K",
        "(n - x) // K",
        "n - 3 * x",
    ],
    "FLOOR": ["0", "0", "K", "-K", "n // 2"],
    "CEILING": ["n", "n", "n - K", "n + K", "n // 2"],
    "MOVING": [
        *["y < x", "y <= x", "y > x", "y in FLOOR..EDGE", "y in EDGE..CEILING", "y in FLOOR..CEILING"],
        *["y in EDGE..EDGE", "y in x - 20 * K..x + K", "y in greater(FLOOR, EDGE)..lesser(EDGE, CEILING)"],
    ],
    "MARK": ["TEST", "TEST", "ATOM", "T[@] > 0", "height(@) % 3 = 0", "(ATOM and height(@ - K) > 0)"],
    "WEIGHT": ["SMALL", "letter(@)", "T[@]", "height(@)", "(@ * one_if(TEST))", "one_if(BIT(@ - 9, K))", "(@ >> K)"],
    "MATCH": [
        *["w[y] = w[x]", "w[y + K] = w[x - 1]", "w[y] != w[x]", "letter(y) LESS letter(x)"],
        *["w[y] = w[x] and w[y - 1] = w[x - 1]", "height(y) = height(x) - 1", "T[y] = letter(x)", "y // 4 = x // 2"],
        *["(x - y) % MODULUS = 1", "(y + K * x) % 11 = 3 and w[y] = w[x]", "y * y % 9973 * 4096 = x % 50 * 4096"],
    ],
    "WALK": ["height(@)", "(height(@ - K) + @)", "2 * height(@)", "(@ - 2 * count(z < @. Q_a(z)))"],
    "WITNESS": ["SEARCH(MOVING. MARK)", "SEARCH(MOVING. MARK)", "SEARCH(MOVING. MATCH GUARD)"],
    "CARRIED": [
        *["count(MOVING. MARK)", "sum(MOVING. WEIGHT)", "EXTREME(MOVING. WEIGHT)", "one_if(exists MOVING. MARK)"],
        *["WITNESS", "letter(WITNESS + K)", "one_if(Q_a(WITNESS))", "height(WITNESS)", "one_if(w[WITNESS] = w[x])"],
        *["count(MOVING. MATCH GUARD)", "sum(MOVING. if MATCH then WEIGHT else 0)", "one_if(forall MOVING. MATCH)"],
        *["one_if(forall MOVING. MARK -> WEIGHT LESS WEIGHT_x)", "count(y in WITNESS..x + K. MARK)"],
        *["SEARCH(MOVING. WALK LESS SOUGHT)", "T[WITNESS] // T[x]", "letter(x * x % 71) * WITNESS"],
    ],
    "DIFFERS": ["w[y] != w[x]", "w[x + K] != w[y + K]", "letter(y - 1) != letter(x - 1)", "w[y + 1] != w[x]"],
}
DRAWN = {
    "search_minima": [
        "SEARCH(RANGE. KEY LESS SOUGHT GUARD)",
        "SEARCH(RANGE. KEY - SOUGHT LESS K GUARD)",
        "forall RANGE. TEST -> KEY LESS SOUGHT",
    ],
    "window_extreme": ["EXTREME(y in START..END. KEY)", "EXTREME(y in x - K..x + n // K. KEY)"],
    "group_by_key": [
        "LOOP(RANGE. KEY = SOUGHT GUARD)",
        "exists y in START..END. KEY + K = SOUGHT GUARD",
        "sum(RANGE. if KEY = SOUGHT GUARD then SMALL else 0)",
        "LOOP(RANGE. w[PLACE] = w[PLACE_x] and height(y) LESS 0)",
    ],
    "scan_by_residue": [
        "LOOP(RANGE. (x - y) % MODULUS = 1 and TEST GUARD)",
        "LOOP(RANGE. y % 3 = (K - 2 * x) % 3 xor TEST)",
        "sum(RANGE. (y + K * x) % MODULUS * SMALL)",
    ],
    "scan_by_letter": ["LOOP(RANGE. w[PLACE] = w[PLACE_x] GUARD)", "LOOP(RANGE. w[PLACE] != w[x] xor TEST)"],
    "shift_variable": ["LOOP(y in -K..END. w[x + y] != w[x])", "forall y < n // K. w[x - y] = w[x + K]"],
    "nearest_witness": [
        "count(RANGE. (forall z in K..y. w[z] = w[x + z]) GUARD)",
        "sum(RANGE. if exists z in y - K..n. Q_a(z) and Q_b(z - x) then SMALL else 0)",
    ],
    "unroll_window": [
        "count(WINDOW. TEST GUARD)",
        "exists y. abs(x - y) <= K and TEST",
        "forall WINDOW. w[y] = w[x] or TEST",
        "sum(WINDOW. SMALL)",
        "M WINDOW. TEST",
        "EXTREME(WINDOW. SMALL)",
        "count(d in 1..K + 2. forall y < d. w[x + y] = w[x + y + d])",
    ],
    "look_up": [
        "remembered_height(PLACE_x) + count(MOVING. remembered_height(PLACE) LESS 0)",
        "one_if(is_low(WITNESS) or is_low(x + K)) + max(MOVING. is_low(PLACE) and TEST)",
    ],
    "only_witness": [
        "LOOP(y < x. w[y] = w[x] and TEST and forall z in y + 1..x. w[z] != w[x])",
        "sum(y in x - K..n. if Q_b(y + 1) and TEST and not exists z in x - K..y. Q_b(z + 1) then SMALL else 0)",
    ],
    "compare_neighbours": [
        "min(y in x + 1..END. DIFFERS) + min(y >= x. DIFFERS)",
        "max(y in START..x. DIFFERS) + max(y <= x. DIFFERS)",
        "one_if(exists y in x..END. DIFFERS) + 2 * one_if(exists y in START..x + 1. DIFFERS)",
    ],
    "one_pass": [
        "CARRIED",
        "CARRIED",
        "CARRIED - K * CARRIED",
        "CARRIED + [CARRIED, x, 3][x % 4]",
        "(let v := WITNESS in count(z. Q_b(z) and z % 3 = v % 3)) + CARRIED",
        "if TEST_x then CARRIED else CARRIED // MODULUS",
        "let c := CARRIED in c * one_if(c % MODULUS = 1 or TEST_x)",
    ],
    "lanes": [
        "LOOP(RANGE. TEST GUARD)",
        "LOOP(y in START..END. w[x - y] = w[x + K * y] xor TEST)",
        "LOOP(RANGE. SMALL + SMALL LESS x % 5)",
        "sum(RANGE. SMALL * (x - y))",
        "EXTREME(RANGE. SMALL - x)",
        "EXTREME(y in x - 20 * K..x + K. KEY) + count(y in x..x + 40. KEY * x % 5 = 1)",
        "TEST_x and count(y < x. TEST) > x // 3 or Q_a(SEARCH(RANGE. TEST))",
        "if TEST_x then sum(RANGE. SMALL) else x",
    ],
}
WITHOUT_PASSES = [strategy for strategy in STRATEGIES if strategy is not one_pass]
OUTER = [
    "sum(x. VALUE * (x % 5 + 1))",
    "count(x in K..n + 2. VALUE % 3 = 1)",
    "EXTREME(x in n // 3..n - K. VALUE)",
    "SEARCH(x. VALUE % 23 = K and x % 8 = 3)",
    "one_if(exists x. VALUE + x = n // 2 + K)",
]
# A file gets those that it mentions. Each mentions only later ones.
DEFINITIONS = {
    "is_low": "cached def is_low(v) := remembered_height(v) < 0 xor Q_a(v)",
    "remembered_height": "cached def remembered_height(v) := height(v)",
    "height": "def height(v) := count(z <= v. Q_a(z)) - count(z <= v. Q_b(z))",
    "checked": "def checked(v: -9..60) := letter(v)",
    "T": "def T := [i < n + 2. (i * i + letter(i)) % 5 - 1]",
}


def _expanded(text, rng, var="y"):
    def drawn(found):
        return _expanded(rng.choice(GRAMMAR[found[1]]), rng, "x" if found[2] else var)

    return re.sub(rf"\b({'|'.join(GRAMMAR)})(_x)?\b", drawn, text.replace("@", var))


def draw(rng, name, alphabet='"abc"'):
    """A file with the definition `at(x)`, and the table `probe` of its values, which does not go through it.

    A pass may be any loop, so some files have `twice`: an aggregate of these values, directly and from that table.
    """
    body = _expanded(rng.choice(DRAWN[name]), rng)
    quicker = re.sub(r"\bheight", "remembered_height", body)
    if rng.random() < (0.15 if name == "one_pass" else 0.5):
        body = quicker
    text = f"def at(x) := {quicker}\ndef probe := [x <= n + 1. {body}]\n"
    if name == "one_pass" and "checked(" not in body and rng.random() < 0.4:
        outer = _expanded(rng.choice(OUTER), rng)
        text += f"def twice := [{outer.replace('VALUE', f'({body})')}, {outer.replace('VALUE', 'probe[x]')}]\n"
    for defined, definition in DEFINITIONS.items():
        if re.search(rf"\b{defined}\b", text):
            text = f"{definition}\n{text}"
    return f"alphabet {alphabet}\n{text}"


def _tell_heights(reference, height):
    """By itself it would take quadratic time for them all."""
    steps = [(letter == "a") - (letter == "b") for letter in reference.word]
    heights = list(accumulate([0] * 20 + steps + [0] * (len(steps) + 40)))
    reference.known.update({(height, (at - 20,)): value for at, value in enumerate(heights)})


def assert_agree_somewhere(formula, string, rng, jobs=None, places=8):
    """The engine computes the whole table, and the reference some of its entries, or all if the engine fails."""
    program, positions = program_of(formula), range(len(string) + 2)
    reference, at = Reference(string, program.alphabet), program.definition("at")
    if height := program.definitions.get("remembered_height"):
        _tell_heights(reference, height)
    try:
        found = formula.evaluate("probe", string=string, jobs=jobs)
    except fomaj.FomajError as error:
        found = error
    if isinstance(found, fomaj.FomajError):
        try:
            for x in reversed(positions):
                reference.evaluate(k.Call(at, (k.Const(x),)))
        except fomaj.FomajError:
            return
        raise AssertionError(f"only the engine fails on {string!r}: {found}")
    for x in rng.sample(positions, min(places, len(positions))):
        try:
            expected = reference.evaluate(k.Call(at, (k.Const(x),)))
        except fomaj.FomajError:
            continue  # the engine need not compute a value that cannot change the result
        assert found[x] == expected, f"at {x} of {string!r}"
    if "twice" in program.definitions:
        directly, from_table = formula.evaluate("twice", string=string, jobs=jobs)
        assert directly == from_table, f"twice on {string!r}"
