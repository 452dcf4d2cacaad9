"""Constant tables: those that a file lists, and those that it names in a data file."""

from pathlib import Path

from fomaj import _cache
from fomaj.logic import kernel as k

_INTEGERS = {"I8": "<i1", "U8": "<u1", "I16": "<i2", "U16": "<u2", "I32": "<i4", "U32": "<u4", "I64": "<i8"}


def listed(entries: list[k.Expr], entry_shape: k.Shape) -> k.Expr:
    """The table of these entries, as one constant if they are all constant integers or tables of them."""
    shape = k.TableShape(entry_shape)
    if entry_shape is k.INT and all(isinstance(entry, k.Const) for entry in entries):
        values = tuple(entry.value for entry in entries if isinstance(entry, k.Const))
        least, greatest = min(values, default=0), max(values, default=0)
        identity = _cache.digest(" ".join(map(hex, values)))
        return k.Data(k.Constants(values, shape, least, greatest, (len(values),), identity))
    rows = [entry.constants for entry in entries if isinstance(entry, k.Data)]
    if len(rows) < len(entries):
        return k.Row(tuple(entries))
    least, greatest = min(row.least for row in rows), max(row.greatest for row in rows)
    longest = (len(rows), *map(max, zip(*(row.longest for row in rows), strict=True)))
    identity = _cache.digest("rows", *(row.identity for row in rows))
    return k.Data(k.Constants(tuple(row.entries for row in rows), shape, least, greatest, longest, identity))


def mapped(path: Path, name: str) -> k.Data:
    from fomaj._tensors import TensorFile  # it loads NumPy

    entries = TensorFile(path).array(name, _INTEGERS)
    entries = entries.reshape(entries.shape or 1)
    shape = k.TableShape(k.INT)
    for _ in entries.shape[1:]:
        shape = k.TableShape(shape)
    identity = _cache.digest(f"{entries.dtype} {entries.shape}", entries.data.cast("B"))
    return k.Data(k.Constants(entries, shape, int(entries.min()), int(entries.max()), entries.shape, identity))
