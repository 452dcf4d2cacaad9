"""Sentences that are quadratic as written, at two lengths: python tests/benchmarks/growth.py [LETTERS]

Each runs on one thread, on strings that let no plain loop stop early. A figure is the best time of seven rounds.
With ten times the letters, a linear plan takes about 10 times as long, and a quadratic one 100 times.
"""

import random
import sys
from functools import partial
from pathlib import Path

from natural import best_times, peak_megabytes
from workloads import inputs

import fomaj

DEPTH = 'alphabet "()" def depth(x) := count(y <= x. w[y] = "(") - count(y <= x. w[y] = ")") '
ABC = 'alphabet "abc" '


def drawn(letters):
    return lambda n: "".join(random.Random(n).choices(letters, k=n))


def nested(n):
    return "(" * (n // 2) + ")" * (n // 2)


SENTENCES = {
    "record depths": (DEPTH + "accept count(x. forall y < x. depth(y) < depth(x)) % 2 = 0", nested),
    "a deepest position": (DEPTH + "accept exists x. forall y. depth(y) <= depth(x)", nested),
    "the closing bracket": (DEPTH + 'accept forall x. w[x] = "(" -> w[min(y > x. depth(y) < depth(x))] = ")"', nested),
    "pairs of equal depth": (DEPTH + "accept count(x, y < x. depth(x) = depth(y)) % 2 = 0", drawn("()")),
    "the k-th a": (
        ABC + "def place(k) := min(x. count(y <= x. Q_a(y)) > k) accept sum(k. place(k)) % 2 = 0",
        drawn("abc"),
    ),
    "every second letter back": (ABC + "accept sum(x. count(y < x. (x - y) % 2 = 0 and Q_a(y))) % 2 = 0", drawn("abc")),
    "a window's maximum": (ABC + "accept forall x. max_of(y in x..x + n // 10. letter(y)) >= letter(x)", drawn("abc")),
    "a long run": (
        ABC + "accept exists x. forall k < n // 2. w[x + k] = w[x]",
        lambda n: ("a" * (n // 2 - 1) + "b") * 2,
    ),
    "the commonest letter, in both cases": ("accept max_of(x. count(y. w[y] = w[x])) > 5", drawn("acgtACGT")),
    "all tokens differ": ("accept forall x, y. x < y -> w[x] != w[y]", lambda n: [f"t{k}" for k in range(n)]),
    "matches with a prefix": (
        ABC + "accept count(x < n, k in 1..n. x + k < n and forall j < k. w[j] = w[x + j]) % 2 = 0",
        drawn("abc"),
    ),
    "dyck2": (Path(inputs.__file__).with_name("dyck2.fom").read_text(), partial(inputs.make, "dyck2")),
}


def main(letters=200_000):
    print(f"{'milliseconds':38}{letters:>10}{10 * letters:>10}{'ratio':>8}")
    for name, (text, make) in SENTENCES.items():
        formula = fomaj.parse(text)
        _, (short, long) = best_times(*[partial(formula.accepts, make(n), jobs=1) for n in (letters, 10 * letters)])
        print(f"{name:38}{1000 * short:10.1f}{1000 * long:10.1f}{long / short:8.1f}", flush=True)
    print(f"peak memory: {peak_megabytes()} MB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
