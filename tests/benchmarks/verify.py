"""How long `fomaj verify` takes on the example models: python tests/benchmarks/verify.py

Each command runs in a process of its own, with a cache that starts empty.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MODELS = Path(__file__).parents[2] / "docs/examples/models"
LENGTHS = (64, 256, 1024)


def command_seconds(*arguments):
    """By the clock, and of CPU."""
    before = os.times()
    subprocess.run([sys.executable, "-m", "fomaj", "verify", *map(str, arguments)], check=True, capture_output=True)
    after = os.times()
    return after.elapsed - before.elapsed, sum(after[2:4]) - sum(before[2:4])


def sides_seconds(name, string, **arithmetic):
    """The CPU time of the formula and of the direct evaluation alone, at a length that neither has seen."""
    import fomaj

    model = fomaj.Transformer.load(MODELS / f"{name}.json")
    sentence = fomaj.translate(model, **arithmetic)
    sentence.value(string[:-1])
    model.run(string[:1], **arithmetic)
    began = time.process_time()
    formula = sentence.value(string)
    middle = time.process_time()
    assert formula == model.run(string, **arithmetic).value
    return middle - began, time.process_time() - middle


def report(label, seconds, sides=None):
    alone = "" if sides is None else f"   formula {sides[0]:6.2f} s   direct {sides[1]:6.2f} s"
    print(f"{label:<52}{seconds[0]:6.2f} s{seconds[1]:7.2f} s of CPU{alone}", flush=True)


def main():
    for name, option in (("parity", "--precision=24"), ("parity", "--error-bits=32"), ("dyck1", "--exact")):
        with tempfile.TemporaryDirectory() as os.environ["FOMAJ_CACHE"]:
            for cache in ("empty", "warm"):
                seconds = command_seconds(MODELS / f"{name}.json", option, "--up-to=4")
                report(f"{name} {option} --up-to=4, {cache} cache", seconds)
    with tempfile.TemporaryDirectory() as os.environ["FOMAJ_CACHE"]:
        for name, letters, option, arithmetic in (
            ("dyck1", "()", "--exact", {"exact": True}),
            ("parity", "01", "--precision=24", {"precision": 24}),
        ):
            for length in LENGTHS:
                string = "".join(random.Random(length).choices(letters, k=length))
                arguments = (MODELS / f"{name}.json", option, string)
                command_seconds(*arguments)
                sides = sides_seconds(name, string, **arithmetic)
                report(f"{name} {option}, {length} letters, warm cache", command_seconds(*arguments), sides)


if __name__ == "__main__":
    main()
