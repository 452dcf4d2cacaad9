"""The first run against later ones, and small models on longer strings: python tests/benchmarks/verify.py

Each command runs in a process of its own: first with an empty cache, and then again with the cache that it left.
"""

import os
import random
import sys
import tempfile
import time
from pathlib import Path

from processes import python

COMMANDS = (
    "verify parity --up-to 4 --precision 24",
    "verify parity --up-to 4 --error-bits 32",
    "verify dyck1 --up-to 4 --exact",
    "verify llama --up-to 4 --precision 24",
    "check dyck1 (())",
)
DEFINITIONS = (20, 200)
MODELS = (("dyck1", "()", "--exact"), ("parity", "01", "--precision=24"))
LENGTHS = (100, 1000)


def cold_and_warm(label, *arguments):
    with tempfile.TemporaryDirectory() as os.environ["FOMAJ_CACHE"]:
        cold, warm = (python("-m", "fomaj", *arguments) for _ in range(2))
    cells = "".join(f"{run.clock:7.2f}{run.cpu:7.2f}{run.megabytes:6}" for run in (cold, warm))
    print(f"{label:42}{cells}{cold.clock / warm.clock:7.1f}{cold.cpu / warm.cpu:7.1f}", flush=True)
    return cold.cpu - warm.cpu


def small_definitions(count):
    """Each has a loop, is compiled on its own, and differs from the others."""
    lines = [f"cached def f{k}(x) := count(y < x. Q_a(y) and (x * y + {k}) % {k + 2} = 0)" for k in range(count)]
    return "\n".join([*lines, f"accept {' + '.join(f'f{k}(n)' for k in range(count))} > 0"])


def print_sides(name, option, string):
    """The CPU time of the formula and of the direct evaluation alone, at a length that neither has seen."""
    import fomaj

    arithmetic = {"exact": True} if option == "--exact" else {"precision": int(option.partition("=")[2])}
    model = fomaj.Transformer.load(name)
    sentence = fomaj.translate(model, **arithmetic)
    sentence.value(string[:-1])
    model.run(string[:1], **arithmetic)
    began = time.process_time()
    formula = sentence.value(string)
    middle = time.process_time()
    assert formula == model.run(string, **arithmetic).value
    print(f"{middle - began:9.3f}{time.process_time() - middle:9.3f}")


def main():
    python("-m", "compileall", "-q", Path(__file__).parents[2] / "fomaj")  # as an installation does
    print(f"{'':42}{'empty cache':>20}{'warm cache':>20}{'ratio':>14}")
    print(f"{'seconds':42}{'  clock    CPU    MB' * 2}  clock    CPU")
    for command in COMMANDS:
        cold_and_warm(command, *command.split())
    extra = []
    for count in DEFINITIONS:
        extra.append(cold_and_warm(f"check, with {count} definitions", "check", "-e", small_definitions(count), "abab"))
    print(f"one more definition: {1000 * (extra[1] - extra[0]) / (DEFINITIONS[1] - DEFINITIONS[0]):.1f} ms of CPU\n")

    print(f"{'seconds of CPU, with a warm cache':42}  command    MB  formula   direct")
    with tempfile.TemporaryDirectory() as os.environ["FOMAJ_CACHE"]:
        for name, letters, option in MODELS:
            for length in LENGTHS:
                string = "".join(random.Random(length).choices(letters, k=length))
                command = ("-m", "fomaj", "verify", name, option, string)
                for earlier in (command, *[(__file__, name, option, string)] * 2):  # until nothing more gets hot
                    python(*earlier)
                whole, sides = python(*command), python(__file__, name, option, string).output
                print(f"{f'{name} {option}, {length} letters':42}{whole.cpu:9.2f}{whole.megabytes:6}{sides}", end="")


if __name__ == "__main__":
    print_sides(*sys.argv[1:]) if sys.argv[1:] else main()
