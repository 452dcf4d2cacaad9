"""A large matrix of a data file, handed whole to another definition."""

import numpy as np
import pytest

import fomaj
from fomaj._tensors import write_tensors
from fomaj.engine import linker

TEXT = """
def weighted(T: table of table of int) := [r < len(T). sum(c < len(T[r]). T[r][c] * (c + 1))]
def last(T: table of table of int) := T[len(T) - 1]
def sums := weighted(data("tables.safetensors", "T"))
def kept := last(data("tables.safetensors", "T"))
def both := [sums, kept, weighted([kept])]
"""


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int32, np.int64])
def test_it_is_right_and_no_wide_copy_stays(tmp_path, dtype):
    limits = np.iinfo(dtype)
    table = np.random.default_rng(0).integers(max(limits.min, -(2**40)), min(limits.max, 2**40), (300, 257), dtype)
    write_tensors(tmp_path / "tables.safetensors", {"T": table})
    (tmp_path / "sums.fom").write_text(TEXT)
    before = len(linker._constant_addresses)
    sums = (table.astype(np.int64) @ np.arange(1, 258)).tolist()
    found = fomaj.load(tmp_path / "sums.fom").evaluate("both")
    assert [*map(list, found)] == [sums, table[-1].tolist(), sums[-1:]]
    assert len(linker._constant_addresses) == before
