"""Natural sentences beside an expert's C: python tests/benchmarks/natural.py [--tuned] [--letters N] [NAME]...

Both run on one thread, on one random string, and must give the same value. They take turns, and a figure is the best
time of seven rounds, which leaves out compiling. The engine's includes its check of the alphabet. Then all is done
again with ten times the letters. Of the questions that are set aside, only the mean and the worst ratio are shown.
"""

import argparse
import ctypes
import math
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from workloads.sentences import PRELUDE, QUESTIONS, SET_ASIDE, TUNED

import fomaj

MARGIN = 64


def best_times(*actions, rounds=7):
    """Each action's result and least time. They take turns, so that a slow spell of the machine falls on all."""
    results, times = [action() for action in actions], [math.inf] * len(actions)
    for _ in range(rounds):
        for at, action in enumerate(actions):
            began = time.perf_counter()
            action()
            times[at] = min(times[at], time.perf_counter() - began)
    return results, times


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)


def in_c(folder):
    lines = ["#include <string.h>", "#define MAX(a, b) ((a) > (b) ? (a) : (b))"]
    for number, question in enumerate(QUESTIONS):
        lines.append(f"long q{number}(const unsigned char *w, long n) {{ long r = 0; {question.c} return r; }}")
    (source := folder / "questions.c").write_text("\n".join(lines))
    subprocess.run(["cc", "-O3", "-march=native", "-shared", "-fPIC", source, "-o", folder / "c.so"], check=True)
    return ctypes.CDLL(str(folder / "c.so"))


def times(question, library, letters):
    """The seconds that C and the engine take."""
    length = 16 * math.isqrt(letters) if question.is_quadratic else letters
    codes = np.random.default_rng(0).integers(ord("a"), ord("d"), length, np.uint8)
    padded, text = np.pad(codes, MARGIN), codes.tobytes().decode()
    function = library[f"q{QUESTIONS.index(question)}"]
    function.argtypes, function.restype = (ctypes.c_void_p, ctypes.c_long), ctypes.c_long
    formula = fomaj.parse(f"{PRELUDE} def answer := {question.term}")
    (expected, found), (theirs, ours) = best_times(
        partial(function, padded.ctypes.data + MARGIN, length), partial(formula.evaluate, "answer", string=text, jobs=1)
    )
    if found != expected:
        sys.exit(f"{question.name}: the engine says {found}, and C says {expected}")
    return theirs, ours


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--tuned", action="store_true", help="leave out the questions that are set aside")
    parser.add_argument("--letters", type=int, default=4_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        library = in_c(Path(folder))
        for letters in (options.letters, 10 * options.letters):
            compare(library, letters, options.names, with_set_aside=not options.tuned and not options.names)


def compare(library, letters, names, with_set_aside):
    ratios = []
    print(f"{f'{letters:,} letters, in ms':26}{'C':>8}{'engine':>8}{'ratio':>8}")
    for question in TUNED:
        if question.name in names or not names:
            theirs, ours = times(question, library, letters)
            ratios.append(ours / theirs)
            print(f"{question.name:26}{1000 * theirs:8.2f}{1000 * ours:8.2f}{ratios[-1]:8.1f}", flush=True)
    summarise("tuned", ratios)
    if with_set_aside:
        pairs = [times(question, library, letters) for question in SET_ASIDE]
        summarise("set aside", [ours / theirs for theirs, ours in pairs])
    print(f"peak memory, with the benchmark's three copies of the string: {peak_megabytes()} MB\n")


def summarise(group, ratios):
    mean = statistics.geometric_mean(ratios)
    print(f"{group}: {len(ratios)} questions, geometric mean {mean:.2f}, worst {max(ratios):.1f}")


if __name__ == "__main__":
    main()
