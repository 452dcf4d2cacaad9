"""FO[M, BIT]: write formulas, check strings, translate transformers.

The names in `__all__` are the public interface. Every module inside the package is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fomaj.errors import FomajError, LimitError

if TYPE_CHECKING:
    from fomaj.formula import Formula, load, parse
    from fomaj.transformer.model import Transformer
    from fomaj.transformer.needs import bits_needed
    from fomaj.transformer.translation import translate
    from fomaj.transformer.verification import verify

# Each name is imported on first use, so that checking a formula loads no big-number library.
_HOMES = {
    "Transformer": "fomaj.transformer.model",
    "bits_needed": "fomaj.transformer.needs",
    "translate": "fomaj.transformer.translation",
    "verify": "fomaj.transformer.verification",
    "Formula": "fomaj.formula",
    "load": "fomaj.formula",
    "parse": "fomaj.formula",
}

__all__ = ["FomajError", "Formula", "LimitError", "Transformer", "bits_needed", "load", "parse", "translate", "verify"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fomaj' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
