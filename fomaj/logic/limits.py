"""How large a formula may be. docs/limits.md states the same figures."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from fomaj.errors import LimitError

MAX_SOURCE_BYTES = 16 << 20
MAX_NESTING = 5000  # of one expression as written
MAX_DEPTH = 10_000  # of an expression together with all that it calls
MAX_WRITTEN_OUT = 100_000  # the parts that the uses of local definitions add to one definition
MAX_TYPE_PARTS = 500
MAX_LITERAL_DIGITS = 1000
MAX_REPEAT = 4096
MAX_EXPONENT = 256
MAX_DEGREE = 256
MAX_BITS = 1 << 14
MAX_IMPORT_DEPTH = 64

_PYTHON_FRAMES = 10 * MAX_DEPTH
_lock = threading.Lock()
_previous_limits: list[int] = []


@contextmanager
def room_to_recurse() -> Iterator[None]:
    """Lets Python walk a tree of the greatest depth allowed. Also a decorator."""
    with _lock:
        _previous_limits.append(sys.getrecursionlimit())
        sys.setrecursionlimit(max(_previous_limits[-1], _PYTHON_FRAMES))
    try:
        yield
    except RecursionError:
        raise LimitError("the formula is nested too deeply") from None
    finally:
        with _lock:
            sys.setrecursionlimit(_previous_limits.pop())
