"""FO[M, BIT]: write formulas, check strings, translate transformers."""

from fomaj.errors import FomajError, LimitError
from fomaj.formula import Formula, load, parse

__all__ = ["FomajError", "Formula", "LimitError", "load", "parse"]
