"""What LLVM is told about a loop."""

from __future__ import annotations

from fomaj.engine.native.emitter import Emitter
from fomaj.engine.native.ir import NO_UNROLLING
from fomaj.engine.traits import LETTERS, traits
from fomaj.logic import kernel as k

# Tables of digits are mostly a few entries long, where wide vector code is slow to compile and to enter.
SHORT_LOOP = (NO_UNROLLING, '!"llvm.loop.interleave.count", i32 1')
_SCALAR_LOOP = ('!"llvm.loop.isvectorized", i32 1',)
# No width is asked for: LLVM chooses well, and writes to standard error about a width that it cannot give.
# The loop may be unrolled only after it has been vectorised.
BLOCK = (NO_UNROLLING, '!"llvm.loop.vectorize.followup_all", !{!"llvm.loop.isvectorized", i32 1}')


def for_loop(e: Emitter, body: k.Expr) -> tuple[str, ...]:
    """A loop over letters that lanes could not take reads them out of order, which vector code does more slowly."""
    if traits(body) & LETTERS:
        return _SCALAR_LOOP
    return () if e.definition.reads_letters else SHORT_LOOP
