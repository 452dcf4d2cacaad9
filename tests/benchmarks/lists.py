"""Whether lists and long lines cost what their letters cost: python tests/benchmarks/lists.py [STRINGS [LETTERS]]

Each case runs at the given size and at ten times that, in a process of its own, with a warm cache and on one thread.
A figure is CPU time: of a whole process for a command or a script, and otherwise the mean of some rounds.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from processes import python

MEAN_LENGTH = 100
DYCK = """alphabet "()"
def depth(x) := count(y <= x. w[y] = "(") - count(y <= x. w[y] = ")")
accept depth(n - 1) = 0 and forall x. depth(x) >= 0"""
ACCEPTS = "import fomaj, sys; assert fomaj.load(sys.argv[1]).accepts(open(sys.argv[2]).read()[:-1], jobs=1)"


def warm(*arguments):
    python(*arguments)
    taken = python(*arguments)
    return taken.cpu, taken.megabytes


def strings_of(count, is_mixed):
    """All are accepted, so every letter is read."""
    halves = np.random.default_rng(0).integers(0, MEAN_LENGTH + 1, count) if is_mixed else [MEAN_LENGTH // 2] * count
    return ["()" * half for half in halves]


def in_process(count, is_mixed):
    """Prints the seconds that the engine takes on coded letters, and that `fomaj.check` takes on a list."""
    import fomaj
    from fomaj.formula import checker_of

    formula, strings = fomaj.parse(DYCK), strings_of(count, is_mixed)
    codes, starts = np.frombuffer("".join(strings).encode(), np.uint8) - ord("("), np.cumsum([0, *map(len, strings)])
    rounds = max(300_000 // count, 3)
    for action in (
        lambda: checker_of(formula).verdicts("()", codes, starts, jobs=1).all(),
        lambda: all(fomaj.check(formula, strings, jobs=1)),
    ):
        assert action()
        began = time.process_time()
        assert all(action() for _ in range(rounds))
        print((time.process_time() - began) / rounds)


def row(label, first, second):
    cells = "".join(f"{1000 * seconds:10.1f} ms{megabytes:6} MB" for seconds, megabytes in (first, second))
    print(f"{label:40}{cells}{first[0] / second[0]:8.1f}", flush=True)


def main(count=10_000, letters=20_000_000):
    with tempfile.TemporaryDirectory() as folder:
        (formula := Path(folder, "dyck.fom")).write_text(DYCK)
        file = Path(folder, "strings.txt")
        check = ("-m", "fomaj", "check", formula, "--strings", file, "--jobs=1")
        python(__file__, "--in-process", count, 1)  # fills the cache
        print(f"{'':40}{'mixed lengths':>22}{'one length':>22}{'ratio':>8}")
        for size in (count, 10 * count):
            both = []
            for is_mixed in (True, False):
                own = python(__file__, "--in-process", size, int(is_mixed))
                file.write_text("".join(f"{string or 2 * chr(34)}\n" for string in strings_of(size, is_mixed)))
                both.append([*[(float(time), own.megabytes) for time in own.output.split()], warm(*check, "--count")])
            for way, mixed, alike in zip(("the engine", "fomaj.check", "check --strings"), *both, strict=True):
                row(f"{size:,} strings, {way}", mixed, alike)
        print(f"\n{'':40}{'check --strings':>22}{'read() and accepts':>22}{'ratio':>8}")
        for size in (letters, 10 * letters):
            with file.open("w") as line:  # in pieces, since a child's peak starts from this process's
                line.writelines(["()" * (size // 200)] * 100 + ["\n"])
            row(f"a line of {size:,} letters", warm(*check), warm("-c", ACCEPTS, formula, file))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--in-process"]:
        in_process(*map(int, sys.argv[2:]))
    else:
        main(*map(int, sys.argv[1:]))
