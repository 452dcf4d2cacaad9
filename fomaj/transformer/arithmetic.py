"""The three arithmetics, and which specs each allows."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias, assert_never
from weakref import WeakKeyDictionary

from fomaj._polynomials import Polynomial
from fomaj._wording import option
from fomaj.errors import FomajError
from fomaj.transformer.graph.operations import Graph
from fomaj.transformer.graph.rational import irrational_step
from fomaj.transformer.polynomials import BitCount, first_below
from fomaj.transformer.spec.parsed import Spec

DEFAULT_PRECISION = 24

_irrational_steps: WeakKeyDictionary[Graph, str | None] = WeakKeyDictionary()  # every run asks


@dataclass(frozen=True)
class Exact:
    """Theorem 7: rationals."""

    def __str__(self) -> str:
        return "--exact"


@dataclass(frozen=True)
class Precision:
    """Theorem 13: floats of `bits(n)` bits."""

    bits: Polynomial[int]

    @staticmethod
    def of(bits: int) -> "Precision":
        return Precision(BitCount.of(bits))

    def __str__(self) -> str:
        return f"--precision {self.bits}"


@dataclass(frozen=True)
class ErrorBits:
    """Theorem 14: within `2^-bits(n)` of the real value."""

    bits: Polynomial[int]

    @staticmethod
    def of(bits: int) -> "ErrorBits":
        return ErrorBits(BitCount.of(bits))

    def __str__(self) -> str:
        return f"--error-bits {self.bits}"


Arithmetic: TypeAlias = Exact | Precision | ErrorBits


def worded(arithmetic: Arithmetic) -> str:
    """For a message: `--precision 24` in a command, and `precision=24` in Python."""
    if isinstance(arithmetic, Exact):
        return option("exact", True)
    name, bits = "precision" if isinstance(arithmetic, Precision) else "error_bits", arithmetic.bits
    return option(name, bits(0) if bits.is_constant else str(bits))


def choose(
    spec: Spec, *, exact: bool = False, precision: int | str | None = None, error_bits: int | str | None = None
) -> Arithmetic:
    """The arithmetic asked for, if the spec allows it. With none asked for: exact if allowed, else 24 bits."""
    arithmetic: Arithmetic
    if bool(exact) + (precision is not None) + (error_bits is not None) > 1:
        raise FomajError(f"give only one of {option('exact')}, {option('precision')} and {option('error_bits')}")
    if precision is not None:
        arithmetic = Precision(parse_bits(precision, "precision", least=2))
    elif error_bits is not None:
        arithmetic = ErrorBits(parse_bits(error_bits, "error_bits", least=0))
    elif exact or allows(spec, Exact()):
        arithmetic = Exact()
    else:
        arithmetic = Precision.of(DEFAULT_PRECISION)
    require(spec, arithmetic)
    return arithmetic


def parse_bits(bits: int | str, name: str, least: int) -> BitCount:
    # Parsing takes as long as a small model does on a string.
    return (_remembered_bits if type(bits) in (int, str) else _parsed_bits)(bits, name, least)


def _parsed_bits(bits: int | str, name: str, least: int) -> BitCount:
    from fomaj.transformer.spec.expression_parser import parse_polynomial

    polynomial = parse_polynomial(bits, option(name))
    n = first_below(polynomial, least)
    if n is not None:
        found = "" if polynomial.is_constant else f" at every length, and is {polynomial(n)} at n = {n}"
        raise FomajError(f"{option(name)} {polynomial}: the number of bits must be at least {least}{found}")
    return polynomial


_remembered_bits = lru_cache(maxsize=256)(_parsed_bits)


def allows(spec: Spec, arithmetic: Arithmetic) -> bool:
    return _obstacle(spec.graph, arithmetic) is None


def require(spec: Spec, arithmetic: Arithmetic) -> None:
    """Refuse a spec that the arithmetic does not allow, with the reason and the options that would work."""
    if obstacle := _obstacle(spec.graph, arithmetic):
        choices = (Exact(), Precision.of(DEFAULT_PRECISION), ErrorBits.of(32))
        working = " or ".join(worded(choice) for choice in choices if allows(spec, choice))
        raise FomajError(f"{spec.source} does not allow {worded(arithmetic)}: {obstacle}. Use {working}")


def _obstacle(graph: Graph, arithmetic: Arithmetic) -> str | None:
    match arithmetic:
        case Exact():
            if graph not in _irrational_steps:
                _irrational_steps[graph] = irrational_step(graph.nodes)
            step = _irrational_steps[graph]
            return step and f"{step}, whose values need not be rational"
        case Precision():
            return None
        case ErrorBits():
            from fomaj.transformer.error.bounds import error_obstacle  # no other arithmetic needs the analysis

            return error_obstacle(graph)
        case _:
            assert_never(arithmetic)
