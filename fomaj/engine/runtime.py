"""The functions of the folder llvm/, as Python can call them."""

import ctypes
from collections.abc import Callable, Collection
from functools import cache
from pathlib import Path
from typing import Any

from fomaj.engine import jit

# Each part is compiled when something first needs it, since together they take longer than a small check.
_PARTS = {
    "copies": ("relocate", "compact"),
    "stores": ("recall", "remember"),
    "letters": ("familiar",),
    "strings": ("forget", "each", "sweep"),
    "powmod": ("powmod",),
}
_HOMES = {name: part for part, names in _PARTS.items() for name in names}


@cache
def _library(part: str) -> Any:
    files = [Path(__file__).with_name("llvm") / f"{stem}.ll" for stem in ("common", part)]
    name = f"runtime {part}"
    code, _ = jit.cached(name) or jit.compiled(name, "\n".join(file.read_text("utf-8") for file in files))
    return jit.load(code, imports(code, own=_PARTS[part]), _PARTS[part])


def _address(name: str) -> int:
    with jit.lock:
        return int(_library(_HOMES[name])[name])


def imports(code: bytes, own: Collection[str] = ()) -> dict[str, int]:
    """The functions that object code may call: its table of symbols spells out their names."""
    return {name: _address(name) for name in _HOMES if name not in own and name.encode() + b"\0" in code}


def function(address: int, arguments: int, result: type = ctypes.c_int32) -> Callable[..., int]:
    """Pointers are passed as integers. The call lets other Python threads run."""
    callable_: Callable[..., int] = ctypes.CFUNCTYPE(result, *[ctypes.c_int64] * arguments)(address)
    return callable_


@cache
def _named(name: str, arguments: int) -> Callable[..., int]:
    return function(_address(name), arguments, ctypes.c_int64 if name in ("relocate", "familiar") else ctypes.c_int32)


def call(name: str, *arguments: int) -> int:
    return _named(name, len(arguments))(*arguments)
