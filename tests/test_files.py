import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fomaj import FomajError
from fomaj._files import decode, decode_stream, replacing, write_text

SAVED = [
    (b"", "utf-8"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
]


@given(st.text("aé𝔸\n"), st.sampled_from(SAVED), st.sampled_from(["\n", "\r\n", "\r"]), st.integers(1, 5))
def test_text_is_the_same_however_it_is_saved_and_wherever_it_is_cut(text, saved, newline, step):
    data = saved[0] + text.replace("\n", newline).encode(saved[1])
    assert decode(data, "f") == text
    assert "".join(decode_stream([data[at : at + step] for at in range(0, len(data), step)], "f")) == text


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("a\nb\né\n".encode("latin-1"), "f:3: this is not UTF-8"),
        (b"a\n\xc3", "f:2: this is not UTF-8"),
        ("a\nb".encode("utf-16") + b"c", "f:2: this is not UTF-16"),
        ("a\n".encode("utf-16-le"), "f:1: a NUL character"),
    ],
)
@pytest.mark.parametrize("step", [1, 100])
def test_what_is_not_text_is_refused_with_its_line(data, message, step):
    with pytest.raises(FomajError, match=message):
        list(decode_stream([data[at : at + step] for at in range(0, len(data), step)], "f"))


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    write_text(path := tmp_path / "out.fom", "old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.fom", "old")]
