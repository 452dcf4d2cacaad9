"""gmpy2 and Arb keep their settings in global contexts. The caller's must not change a value, nor ours theirs."""

import re
from collections.abc import Callable
from typing import TypeAlias, TypeVar

import flint
import gmpy2

from fomaj.errors import FomajError
from fomaj.transformer.direct.balls import arb_precision

Report: TypeAlias = Callable[[int, int], None]
Outcome = TypeVar("Outcome")


def require_sound_gmpy2() -> None:
    """Before 2.3, `context.div` ignores its context."""
    if [*map(int, re.findall(r"\d+", gmpy2.version()))] < [2, 3]:
        raise FomajError(
            f"gmpy2 {gmpy2.version()} divides at the wrong precision, so it would give wrong values\n"
            'hint: pip install "gmpy2>=2.3"'
        )


def in_own_contexts(work: Callable[[Report | None], Outcome], progress: Report | None) -> Outcome:
    """Works with gmpy2 at its defaults. `progress` is handed on in a form that runs under the caller's settings."""
    callers, callers_bits = gmpy2.get_context(), flint.ctx.prec

    def report(done: int, total: int) -> None:
        assert progress is not None
        with arb_precision(callers_bits):
            _in_context(callers, progress, done, total)

    return _in_context(gmpy2.context(), work, None if progress is None else report)


def _in_context(context: gmpy2.context, call: Callable[..., Outcome], *arguments: object) -> Outcome:
    """`with context` cannot enter one that the caller is already inside."""
    before = gmpy2.get_context()
    gmpy2.set_context(context)
    try:
        return call(*arguments)
    finally:
        gmpy2.set_context(before)
