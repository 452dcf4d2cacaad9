"""The engine against the reference, for as long as you like: python -m tests.benchmarks.differential [SECONDS [SEED]]

It draws sentences over every construct, and loops around the shapes of the rewrites. The loops run on strings of up to
3,000 letters, over alphabets of 3 to 300. Half of the sentences share every loop among threads at once. Most run as
drafts, since optimising takes ten times as long as all the rest. The seed is fresh unless it is given, and a
disagreement is printed with the seed that repeats it.
"""

import argparse
import gc
import json
import os
import random
import sys
import tempfile
import time
import warnings
from collections import Counter
from string import ascii_lowercase

import fomaj
from fomaj.engine import linker
from fomaj.engine.native import lanes, sharing
from fomaj.engine.planner import indexes, strategies
from tests.engine import shapes
from tests.engine.agreement import LENGTHS, assert_sample_agrees
from tests.logic import sentences

TOKENS = ["a", "b", "c", *[f"t{number}" for number in range(297)]]
ALPHABETS = ["abc", "abc", "abc", "cba", "cxaybz", ascii_lowercase, "0123456789abc", TOKENS]
PATIENCE, BLOCK, MARGIN, STRATEGIES = sharing._PATIENCE, indexes._BLOCK, indexes._MARGIN, strategies.STRATEGIES
KINDS = [*shapes.DRAWN, *["any"] * 8, *["one_pass"] * 3]


def try_shape(rng, name, jobs):
    alphabet = rng.choice(ALPHABETS)
    text = shapes.draw(rng, name, json.dumps(alphabet))
    formula = fomaj.parse(text)
    # The reference takes quadratic time over one entry with a loop inside, and over a table in which a range fails.
    is_slow = name == "nearest_witness" or "checked(" in text.partition("def at")[2]
    longest = 80 if is_slow else rng.choices([200, 600, 3000], [85, 12, 3])[0]
    for length in (rng.randint(0, 34), rng.randint(longest // 3, longest)):
        letters = [rng.choice(alphabet) if each == "c" else each for each in sentences.string(rng, "abc", length)]
        try:
            shapes.assert_agree_somewhere(formula, letters if alphabet is TOKENS else "".join(letters), rng, jobs, 4)
        except AssertionError as error:
            raise AssertionError(f"{text}{error}") from None


def try_seed(seed, kinds):
    rng = random.Random(seed)
    name, jobs = rng.choice(kinds), rng.choice([1, 3])
    sharing._PATIENCE, indexes._BLOCK = PATIENCE if jobs == 1 else 0, rng.choice([BLOCK, 2, 5])
    indexes._MARGIN = rng.choice([MARGIN, 4])
    strategies.STRATEGIES = STRATEGIES if name == "one_pass" or rng.random() < 0.5 else shapes.WITHOUT_PASSES
    lanes._IN_DRAFTS = rng.random() < 0.75
    # Never optimised, optimised in the middle of a run, or optimised at once.
    linker.DRAFT_TURNS = rng.choices([10**9, 100, 0], [97, 1, 2])[0]
    if name == "any":
        sample = sentences.sample(rng)
        assert_sample_agrees(sample, rng, jobs, rng.sample(LENGTHS[sample.loops], 3))
        return {name: 2}  # its table, and its sentence
    try_shape(rng, name, jobs)
    return {name: 1}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=float, nargs="?", default=600)
    parser.add_argument("seed", type=int, nargs="?", default=random.randrange(10**12))
    parser.add_argument("--only", choices=sorted(set(KINDS)), help="draw one kind of sentence")
    options = parser.parse_args()
    warnings.simplefilter("ignore", fomaj.FomajWarning)
    gc.set_threshold(100_000)  # planning makes many objects, and few cycles
    seed, deadline, tried = options.seed, time.monotonic() + options.seconds, Counter()
    while not tried or time.monotonic() < deadline:
        try:
            tried.update(try_seed(seed, [options.only] if options.only else KINDS))
        except KeyboardInterrupt:
            break
        except BaseException:
            print(f"the seed {seed}, after {tried.total()} sentences:", file=sys.stderr)
            raise
        seed += 1
    print(f"no disagreement in {tried.total()} sentences from the seed {options.seed}: {dict(tried)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["FOMAJ_CACHE"] = folder  # the cache does not know of the constants that are changed here
        main()
