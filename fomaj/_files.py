"""Reading the files that people save, and writing ours whole or not at all."""

import codecs
import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from fomaj.errors import FomajError, LimitError

MAX_TEXT_BYTES = 1 << 30

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def shipped(folder: str) -> Path:
    """`grammar` or `library`: beside the package in a checkout, inside it in a wheel."""
    package = Path(__file__).parent
    inside = package / "_shipped"
    return (inside if inside.is_dir() else package.parent) / folder


def decode(data: bytes, name: str) -> str:
    """The text in `data`, without a byte-order mark, and with every line ending in a line feed."""
    return "".join(decode_stream([data], name))


def decode_stream(chunks: Iterable[bytes], name: str) -> Iterator[str]:
    """`decode`, piece by piece."""
    chunks, head, line = filter(None, chunks), b"", 1
    while any(mark.startswith(head) for mark, _ in _MARKS) and (more := next(chunks, b"")):
        head += more
    encoding = next((encoding for mark, encoding in _MARKS if head.startswith(mark)), "utf-8")
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    is_first = encoding == "utf-8"  # the other decoders drop the mark themselves
    for chunk in chain([head], chunks, [b""]):
        try:
            text = decoder.decode(chunk, final=not chunk)
        except UnicodeDecodeError as error:
            line += error.object[: error.start].decode(error.encoding, "replace").count("\n")
            raise FomajError(f"{name}:{line}: this is not {encoding.upper()} text; save the file as UTF-8") from None
        if "\0" in text:
            line += text.count("\n", 0, text.index("\0"))
            raise FomajError(
                f"{name}:{line}: a NUL character, as in a binary or unmarked UTF-16 file; save it as UTF-8"
            )
        if text:
            yield text.removeprefix("\ufeff") if is_first else text
            line, is_first = line + text.count("\n"), False


def read_text(path: str | os.PathLike[str], limit: int = MAX_TEXT_BYTES) -> str:
    try:
        with open(path, "rb") as file:
            data = file.read(limit + 1) if os.fstat(file.fileno()).st_size <= limit else None
    except (OSError, ValueError) as error:
        raise FomajError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    if data is None or len(data) > limit:
        raise LimitError(f"{path} is larger than the limit of {limit >> 20} MiB")
    return decode(data, str(path))


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary path that takes the place of `path` once the block has succeeded."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device must stay what it is
            yield Path(path)
            return
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".{os.urandom(6).hex()}{target.suffix}")
        try:
            yield draft
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FomajError(f"cannot write {path}: {error.strerror}") from None


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")
