"""The library's floats on the engine, beside the same constructions written by hand in C.

    python tests/benchmarks/floats.py [PRECISION...]

Both sides take random operands with exponents within 8 of each other, run on one thread, and report the best of ten
rounds in CPU time, after a first run that compiles and fills the caches. Without a C compiler, C's column is left out.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import fomaj
from fomaj.engine import linker

OPERANDS = 4096
ROUND_SECONDS = 0.015

# The name, the operation on the i-th and j-th operands, bench.c's operations for the same, and the terms in one run.
OPERATIONS = [
    ("add", "add(xs[i], xs[j], p)", {"fadd": 1}, 1),
    ("multiply", "multiply(xs[i], xs[j], p)", {"fmul": 1}, 1),
    ("divide", "divide(xs[i], xs[j], p)", {"fdiv": 1}, 1),
    ("sqrt", "sqrt(if sign(xs[i]) < 0 then negate(xs[i]) else xs[i], p)", {"fsqrt": 1}, 1),
    ("exp", "exp(xs[i], p)", {"fexp": 1}, 1),
    ("sum of 64", "total(xs[i % 64..i % 64 + 64], p)", {"fsum": 1}, 1),
    ("dot of 768, a term", "dot(rows[i % 8], rows[j % 8], xs[i], p)", {"fmul": 1, "fsum": 1 / 64}, 768),
    ("Phi", "Phi(xs[i], p)", {}, 1),
    ("log", "log(if sign(xs[i]) < 0 then negate(xs[i]) else xs[i], p)", {}, 1),
    ("tanh", "tanh(xs[i], p)", {}, 1),
    ("sigmoid", "sigmoid(xs[i], p)", {}, 1),
    ("sin", "sin(xs[i], 4, p)", {}, 1),
    ("scan of 64, a product", "scan(xs[i % 64..i % 64 + 64], xs[j % 64..j % 64 + 64], p)[63]", {}, 64 * 65 // 2),
]

# The result depends on every call, and each call on the loop's variable, so none can be left out or hoisted.
LOOP = """
import digits
import float
import elementary
import trigonometry
import natural
import integer

def noise(k) := powmod(48271, 1000 + k, 2^31 - 1) >> 8

cached def operands(p: Precision): Floats := [i < {operands}. operand(i * (p + 2))]
  where operand(k) := round_scaled(signed(BIT(noise(k), 0), from_bits([j < p. j = p - 1 or BIT(noise(k + 2 + j), 0)])),
                                   integer(noise(k + 1) % 8 - 4 - p), p)

def run(times: int, p: Precision) := sum(k < times. digest(k % {operands}, k * 7 // 5 % {operands}))
  where xs   := operands(p)
        rows := [r < 8. vector(xs[r..r + 768], p)]
        digest(i, j) := let y := {operation} in sign(y) + significand(y)[0] + near(exponent(y))
"""


def library_nanoseconds(operation, terms, p):
    formula = fomaj.parse(LOOP.format(operands=OPERANDS, operation=operation))

    def seconds(times):
        began = time.process_time()
        formula.evaluate("run", times, p, jobs=1)
        return time.process_time() - began

    times = max(OPERANDS // terms, 1)
    seconds(times)
    while seconds(times) < ROUND_SECONDS:
        times *= 2
    return (min(seconds(times) for _ in range(10)) - min(seconds(0) for _ in range(10))) / (times * terms) * 1e9


def c_nanoseconds(program, operation, p):
    output = subprocess.run([program, operation, str(p), "N=64"], check=True, capture_output=True, text=True).stdout
    return float(output.split()[1])


def compile_c(folder):
    if (compiler := shutil.which("cc")) is None:
        return None
    program = Path(folder, "bench")
    subprocess.run([compiler, "-O3", "-march=native", Path(__file__).with_name("bench.c"), "-o", program], check=True)
    return program


def main(precisions):
    linker.DRAFT_TURNS = 0  # the figures are those of optimised code
    with tempfile.TemporaryDirectory() as folder:
        program = compile_c(folder)
        print(f"{'operation':24}{'p':>5}{'library ns':>12}{'C ns':>10}{'ratio':>8}")
        for p in precisions:
            for name, operation, parts, terms in OPERATIONS:
                ours = library_nanoseconds(operation, terms, p)
                theirs = program and sum(share * c_nanoseconds(program, part, p) for part, share in parts.items())
                beside = f"{theirs:10.0f}{ours / theirs:8.2f}" if theirs else ""
                print(f"{name:24}{p:5}{ours:12.1f}{beside}", flush=True)


if __name__ == "__main__":
    main([int(argument) for argument in sys.argv[1:]] or [24, 53])
