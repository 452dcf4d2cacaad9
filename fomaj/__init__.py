"""FO[M, BIT]: write formulas, check strings, translate transformers.

The names in `__all__` are the public interface. Every module inside the package is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fomaj.errors import FomajError, LimitError

if TYPE_CHECKING:
    from fomaj.formula import Formula, load, parse

# Each name is imported on first use, so that checking a formula loads no big-number library.
_HOMES = {
    "Formula": "fomaj.formula",
    "load": "fomaj.formula",
    "parse": "fomaj.formula",
}

__all__ = ["FomajError", "Formula", "LimitError", "load", "parse"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fomaj' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
