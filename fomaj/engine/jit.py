"""Getting object code from the disk cache or from the compiler, and loading it.

Nothing interrupts LLVM, and a process that exits while a thread is inside it aborts. So a large text is compiled in a
process of its own, which can be killed, and the exit waits for a small one.
"""

import atexit
import json
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, lru_cache
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import llvmlite
import llvmlite.binding as llvm

from fomaj import _cache
from fomaj._processes import start_python
from fomaj.engine import compiler
from fomaj.errors import LimitError

if TYPE_CHECKING:
    from subprocess import Popen

Compiled = tuple[bytes, Any]  # object code, and notes on it that JSON can hold

_SMALL_TEXT = 40_000
_LARGE_TEXT = 150_000  # from here on, starting a process is a small part of the time
_DRAFT_SPEED = 8  # how many times as much text a draft gets through
_POLL_SECONDS = 0.02

lock = threading.RLock()  # over all that the process has loaded
_inside_llvm = threading.RLock()  # its context is not for two threads at once
_is_abandoned: ContextVar[Callable[[], bool]] = ContextVar("is_abandoned", default=lambda: False)


class Stopped(Exception):
    """The work was given up, because nobody waits for it any more."""


@contextmanager
def unless(is_abandoned: Callable[[], bool]) -> Iterator[None]:
    """Within this block, compiling and loading raise Stopped once the condition holds."""
    token = _is_abandoned.set(is_abandoned)
    try:
        yield
    finally:
        _is_abandoned.reset(token)


def _stop_if_abandoned() -> None:
    if _is_abandoned.get()():
        raise Stopped


@contextmanager
def _llvm() -> Iterator[None]:
    with _inside_llvm:
        _stop_if_abandoned()
        yield


@atexit.register
def _wait_for_llvm() -> None:
    """Returns when no thread is inside LLVM. Abandoned work never enters it again."""
    while True:
        with suppress(KeyboardInterrupt), _inside_llvm:
            return


@cache
def _fingerprint() -> str:
    """Changes with whatever could change the code."""
    engine = Path(__file__).parent
    sources = sorted([*engine.rglob("*.py"), *engine.rglob("*.ll"), *(engine.parent / "logic").glob("*.py")])
    with _llvm():
        host = compiler.host()
    return _cache.digest(llvmlite.__version__, *host, *[path.read_bytes() for path in sources])


def cached(name: str) -> Compiled | None:
    """What `compiled` gave for this name, if the disk still has it."""
    if (stored := _cache.read(_cache.digest(_fingerprint(), name))) is None:
        return None
    notes, _, code = stored.partition(b"\n")
    return code, json.loads(notes)


def compiled(name: str, text: str, notes: Any = None, is_draft: bool = False) -> Compiled:
    code = _object_code(text, is_draft)
    _cache.write(_cache.digest(_fingerprint(), name), json.dumps(notes).encode() + b"\n" + code)
    return code, notes


def _object_code(text: str, is_draft: bool) -> bytes:
    if len(text) >= _LARGE_TEXT * (_DRAFT_SPEED if is_draft else 1) and (code := _compiled_in_child(text, is_draft)):
        return code
    with _llvm():
        return (_compiled_once if len(text) < _SMALL_TEXT else compiler.object_code)(text, is_draft)


# A text names none of its callees, so the layers of a model have the same few texts.
_compiled_once = lru_cache(maxsize=512)(compiler.object_code)


def _compiled_in_child(text: str, is_draft: bool) -> bytes | None:
    """None if the child could not do it."""
    _stop_if_abandoned()
    if not (child := start_python(compiler.__file__, str(os.getpid()), str(is_draft), is_piped=True)):
        return None
    with child:
        try:
            code, complaint = _exchange(child, text.encode())
        finally:
            child.kill()
    if child.returncode < 0:  # the same would end this process
        detail = complaint.decode(errors="replace").strip().partition("\n")[0] or "it may have run out of memory"
        raise LimitError(f"the compiler was ended by signal {-child.returncode} on a large definition: {detail}")
    return None if child.returncode else code


def _exchange(child: "Popen[bytes]", text: bytes) -> tuple[bytes, bytes]:
    from subprocess import TimeoutExpired

    # `communicate` sends no more of its input after a first timeout.
    feed, child.stdin = child.stdin, None
    assert feed is not None
    with suppress(BrokenPipeError), feed:
        feed.write(text)
    while True:
        _stop_if_abandoned()
        with suppress(TimeoutExpired):
            return child.communicate(timeout=_POLL_SECONDS)


@cache
def _linker() -> Any:
    compiler.host()
    # The older linker maps an object's sections one by one, and aborts if they come to lie more than 2 GB apart.
    return llvm.create_lljit_compiler(use_jit_link=True)


_numbers = count()


def load(code: bytes, imports: Mapping[str, int], exports: Sequence[str]) -> Any:
    """A library, which gives the address of each export by its name. The code is unloaded when that goes."""
    builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
    for name, address in imports.items():
        builder.import_symbol(name, address)
    for name in exports:
        builder.export_symbol(name)
    with _llvm():
        return builder.link(_linker(), f"unit{next(_numbers)}")
