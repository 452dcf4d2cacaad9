"""Safetensors files: the weights of a spec, and the data tables of a formula.

The safetensors package would copy every tensor into NumPy, and cannot give it bfloat16, so files are mapped here.
"""

import json
import math
import mmap
import os
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fomaj._files import replacing
from fomaj.errors import FomajError

_MAX_HEADER_BYTES = 100_000_000  # the format's own limit
_MAX_RANK = 8
_FLOATS = {"F16": "<f2", "BF16": "<u2", "F32": "<f4", "F64": "<f8"}
_LOOKALIKES = {
    b"version ": "it is a Git LFS pointer; run `git lfs pull`",
    b"PK\x03\x04": "it is a zip archive, as torch.save writes",
}


class TensorFile:
    """Its arrays are read-only, and stay valid after the object is gone."""

    def __init__(self, path: Path) -> None:
        self._name = _quote(path.name)
        try:
            if path.exists() and not path.is_file():
                raise FomajError(f"{self._name} is not a file")
            with path.open("rb") as file:
                start = file.read(8)
                size = int.from_bytes(start, "little")
                if not 2 <= size <= min(_MAX_HEADER_BYTES, os.fstat(file.fileno()).st_size - 8):
                    causes = (cause for mark, cause in _LOOKALIKES.items() if start.startswith(mark))
                    raise self._damaged(next(causes, "its header is missing or cut short"))
                header = file.read(size)
                self._data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))[8 + size :]
        except (OSError, ValueError) as error:
            raise FomajError(f"cannot read {str(path)!r}: {getattr(error, 'strerror', error)}") from None
        try:
            self._entries: dict[str, Any] = json.loads(header, object_pairs_hook=self._object)
        except (ValueError, RecursionError):
            raise self._damaged("its header is not JSON") from None
        if not isinstance(self._entries, dict):
            raise self._damaged("its header is not a JSON object")
        self.metadata: dict[str, str] = self._entries.pop("__metadata__", None) or {}
        if not (isinstance(self.metadata, dict) and all(isinstance(text, str) for text in self.metadata.values())):
            raise self._damaged("its metadata is not text")

    def array(self, name: str, types: Mapping[str, str]) -> NDArray[Any]:
        """`types` gives the NumPy type for each stored type that the caller takes."""
        if name not in self._entries:
            close = get_close_matches(name[:200], self._entries, n=1)
            hint = f"; did you mean {_quote(close[0])}?" if close else ""
            raise FomajError(f"{self._name} has no tensor {_quote(name)}{hint}")
        match self._entries[name]:
            case {"dtype": str(stored), "shape": [*shape], "data_offsets": [int(begin), int(end)]}:
                pass
            case _:
                raise self._damaged(f"the entry for {_quote(name)} lacks its type, shape or offsets")
        if stored not in types:
            raise FomajError(f"tensor {_quote(name)} holds {_quote(stored)}, not one of {', '.join(types)}")
        dtype = np.dtype(types[stored])
        if len(shape) > _MAX_RANK or not all(type(side) is int and side >= 0 for side in shape):
            raise self._damaged(f"the shape of {_quote(name)} is not a list of at most {_MAX_RANK} sizes")
        if 0 in shape:
            raise FomajError(f"tensor {_quote(name)} is empty")
        if not 0 <= begin <= end <= len(self._data) or end - begin != math.prod(shape) * dtype.itemsize:
            raise self._damaged(f"the data of {_quote(name)} is cut short, or does not fit its shape")
        entries = np.frombuffer(self._data[begin:end], dtype).reshape(shape)
        # Not every writer pads its header, and native code counts on aligned words.
        return entries if entries.flags.aligned else _read_only(entries.copy())

    def floats(self, name: str) -> NDArray[np.floating[Any]]:
        entries = self.array(name, _FLOATS)
        if entries.dtype.kind == "f":
            return entries
        return _read_only((entries.astype(np.uint32) << 16).view(np.float32))  # a bfloat16 is half of a float32

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members = dict(pairs)
        if len(members) < len(pairs):
            raise self._damaged("its header repeats a name")
        return members

    def _damaged(self, cause: str) -> FomajError:
        return FomajError(f"{self._name} is not a whole safetensors file: {cause}")


def write_tensors(path: Path, tensors: Mapping[str, NDArray[Any]], metadata: dict[str, str] | None = None) -> None:
    """Whole or not at all. Whoever has the old file mapped keeps its contents."""
    from safetensors import SafetensorError
    from safetensors.numpy import save_file

    with replacing(path) as draft:
        draft.touch()
        mode = draft.stat().st_mode  # some versions of the package make their files private
        try:
            save_file({name: np.asarray(array, order="C") for name, array in tensors.items()}, draft, metadata)
        except SafetensorError as error:
            raise FomajError(f"cannot write {path}: {error}") from None
        draft.chmod(mode)


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def _quote(text: str) -> str:
    return repr(text if len(text) <= 100 else text[:97] + "...")
