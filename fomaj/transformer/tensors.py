"""A safetensors file, mapped into memory.

The safetensors package would copy every tensor into NumPy, and cannot give it bfloat16, so the header is read here.
"""

import json
import math
import mmap
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from fomaj.errors import FomajError
from fomaj.transformer.numerals import quote
from fomaj.transformer.spec import Tensor

_MAX_HEADER_BYTES = 100_000_000  # the format's own limit
_STORED_AS = {"F16": "<f2", "BF16": "<u2", "F32": "<f4", "F64": "<f8"}


class TensorFile:
    def __init__(self, path: Path) -> None:
        self._name = quote(path.name)
        try:
            if path.exists() and not path.is_file():
                raise FomajError(f"{self._name} is not a file")
            with path.open("rb") as file:
                size = int.from_bytes(file.read(8), "little")
                if not 2 <= size <= min(_MAX_HEADER_BYTES, path.stat().st_size - 8):
                    raise self._damaged("its header is missing or cut short")
                header = file.read(size)
                self._data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))[8 + size :]
        except (OSError, ValueError) as error:
            raise FomajError(f"cannot read {str(path)!r}: {getattr(error, 'strerror', error)}") from None
        try:
            self._header: dict[str, Any] = json.loads(header)
        except (ValueError, RecursionError):
            raise self._damaged("its header is not JSON") from None
        if not isinstance(self._header, dict):
            raise self._damaged("its header is not a JSON object")
        self._header.pop("__metadata__", None)

    def tensor(self, name: str) -> Tensor:
        if name not in self._header:
            close = get_close_matches(name[:200], self._header, n=1)
            hint = f"; did you mean {quote(close[0])}?" if close else ""
            raise FomajError(f"{self._name} has no tensor {quote(name)}{hint}")
        match self._header[name]:
            case {"dtype": str(dtype), "shape": [*shape], "data_offsets": [int(begin), int(end)]}:
                pass
            case _:
                raise self._damaged(f"the entry for {quote(name)} lacks its type, shape or offsets")
        if dtype not in _STORED_AS:
            raise FomajError(f"tensor {quote(name)} holds {quote(dtype)}, not one of {', '.join(_STORED_AS)}")
        stored = np.dtype(_STORED_AS[dtype])
        if len(shape) > 8 or not all(type(side) is int and 0 <= side < 1 << 40 for side in shape):
            raise self._damaged(f"the shape of {quote(name)} is not a list of sizes")
        if 0 in shape:
            raise FomajError(f"tensor {quote(name)} is empty")
        if not 0 <= begin <= end <= len(self._data) or end - begin != math.prod(shape) * stored.itemsize:
            raise self._damaged(f"the data of {quote(name)} is cut short, or does not fit its shape")
        entries = np.frombuffer(self._data[begin:end], stored).reshape(shape)
        # A bfloat16 is the upper half of a float32.
        return (entries.astype(np.uint32) << 16).view(np.float32) if dtype == "BF16" else entries

    def _damaged(self, cause: str) -> FomajError:
        return FomajError(f"{self._name} is not a whole safetensors file: {cause}")
