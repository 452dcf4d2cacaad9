import json
import os

import numpy as np
import pytest

from fomaj._tensors import TensorFile, write_tensors
from fomaj.errors import FomajError

ENTRY = {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}
DATA = np.array([1.5, -2], "<f4").tobytes()


def contents(header, data=DATA):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.safetensors"


def test_what_is_written_is_read(path):
    matrix = np.arange(6.0).reshape(2, 3)
    write_tensors(path, {"transposed": matrix.T, "words": matrix.astype(np.int32)[:, 1]}, {"note": "é"})
    file = TensorFile(path)
    assert file.floats("transposed").tolist() == [[0, 3], [1, 4], [2, 5]]
    assert file.array("words", {"I32": "<i4"}).tolist() == [1, 4]
    assert file.metadata == {"note": "é"} and not file.floats("transposed").flags.writeable


def test_a_file_is_replaced_under_its_readers_and_is_not_private(path):
    write_tensors(path, {"a": np.ones(5000)})
    old = TensorFile(path).floats("a")
    write_tensors(path, {"a": np.zeros(1)})
    assert old.sum() == 5000 and os.listdir(path.parent) == [path.name]
    (plain := path.with_name("plain")).touch()
    assert path.stat().st_mode == plain.stat().st_mode


@pytest.mark.parametrize("padding", range(4))
def test_arrays_are_aligned_even_if_the_file_is_not(path, padding):
    path.write_bytes(contents(json.dumps({"a": ENTRY}).encode() + b" " * padding))
    entries = TensorFile(path).floats("a")
    assert entries.tolist() == [1.5, -2] and entries.flags.aligned


def test_bfloat16(path):
    path.write_bytes(contents({"a": {"dtype": "BF16", "shape": [2], "data_offsets": [0, 4]}}, b"\xc0\x3f\x01\x80"))
    assert TensorFile(path).floats("a").tolist() == [1.5, -(2.0**-133)]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "header is missing or cut short"),
        (contents({"a": ENTRY})[:20], "header is missing or cut short"),
        (contents({"a": ENTRY})[:-1], "the data of 'a' is cut short"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"PK\x03\x04" + bytes(50), "as torch.save writes"),
        (contents(b"{'a': 1}"), "not JSON"),
        (contents(b"[" * 100_000), "not JSON"),
        (contents([1]), "not a JSON object"),
        (contents(b'{"a": 1, "a": 2}'), "repeats a name"),
        (contents({"__metadata__": {"tokenizer": 1}}), "metadata is not text"),
        (contents({"aa": ENTRY}), "has no tensor 'a'; did you mean 'aa'"),
        (contents({"a": {"dtype": "F32"}}), "lacks its type, shape or offsets"),
        (contents({"a": ENTRY | {"dtype": "I32"}}), "holds 'I32', not one of F16, BF16, F32, F64"),
        (contents({"a": ENTRY | {"shape": [-1, -2]}}), "not a list of at most 8 sizes"),
        (contents({"a": ENTRY | {"shape": [10**30, 0]}}), "is empty"),
        (contents({"a": ENTRY | {"shape": [10**30]}}), "does not fit its shape"),
        (contents({"a": ENTRY | {"data_offsets": [-8, 0]}}), "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_refused(path, data, message):
    path.write_bytes(data)
    with pytest.raises(FomajError, match=message):
        TensorFile(path).floats("a")


def test_no_file_at_all(path):
    for act, message in [
        (lambda: TensorFile(path), "cannot read"),
        (lambda: TensorFile(path.parent), "is not a file"),
        (lambda: write_tensors(path / "inside", {}), "cannot write"),
    ]:
        with pytest.raises(FomajError, match=message):
            act()
