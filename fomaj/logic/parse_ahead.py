"""On the very first run, another process parses the library into the cache while this one is still importing.

Nobody waits for it: a tree that is not in the cache when it is needed is parsed as usual.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from fomaj import _cache
from fomaj._files import read_text, shipped
from fomaj._processes import all_cores, start_python
from fomaj.logic.parse_cache import parser_version, tree_of
from fomaj.logic.source import Source

_SELDOM_IMPORTED = ("core", "languages")


@contextmanager
def parsing_ahead() -> Iterator[None]:
    """The other process ends with this block, at the latest."""
    child = start_python("-m", __name__, is_piped=False) if all_cores() > 1 and _is_first_run() else None
    try:
        yield
    finally:
        if child:
            child.kill()
            child.wait()


def _is_first_run() -> bool:
    """True only once for each cache, and never for one that cannot be written."""
    mark = _cache.digest("parsed ahead", parser_version())
    if _cache.read(mark) is not None:
        return False
    _cache.write(mark, b"")
    return _cache.read(mark) is not None


def _parse_library() -> None:
    """The longest files come first, since the waiting process is left with whatever has not been reached."""
    files = [file for file in shipped("library").rglob("*.fom") if file.parent.name not in _SELDOM_IMPORTED]
    for file in sorted(files, key=lambda file: -file.stat().st_size):
        tree_of(Source(file.name, read_text(file)))


if __name__ == "__main__":
    gc.disable()
    _parse_library()
