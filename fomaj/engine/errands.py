"""The threads on which native code and the compiler run. Each waits a moment for more work before it ends.

Starting a thread takes longer than deciding a string of a million letters may.
"""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

from fomaj.engine import platforms
from fomaj.errors import LimitError

_STACK_BYTES = 32 << 20  # the planner recurses as deeply as a formula nests
_IDLE_SECONDS = 0.2


class Errand:
    """Work that begins at once on another thread, and must not raise. One thread may wait for it."""

    def __init__(self, work: Callable[[], None]) -> None:
        self.work, self.is_done, self.running = work, False, threading.Lock()
        self.running.acquire()
        try:
            runner = _idle.pop()
        except IndexError:
            runner = _ErrandRunner()
        runner.inbox.put(self)

    def wait(self, seconds: float = -1) -> bool:
        """Whether it has ended within this time. Ctrl-C may interrupt the wait."""
        if not self.is_done:
            self.running.acquire(timeout=seconds)
        return self.is_done


class _ErrandRunner(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="fomaj", daemon=True)
        self.inbox: SimpleQueue[Errand | None] = SimpleQueue()
        with _starting:
            before = threading.stack_size(_STACK_BYTES)
            try:
                self.start()
            except RuntimeError:
                raise LimitError("the system allows no further thread; see `ulimit -u` and `ulimit -v`") from None
            finally:
                threading.stack_size(before)

    def run(self) -> None:
        while errand := self._next():
            errand.work()
            del errand.work  # which may hold a long string
            _idle.append(self)
            errand.is_done = True
            errand.running.release()

    def _next(self) -> Errand | None:
        with suppress(Empty):
            return self.inbox.get(timeout=_IDLE_SECONDS)
        try:
            _idle.remove(self)
        except ValueError:  # it has just been chosen
            return self.inbox.get()
        return None


_idle: list[_ErrandRunner] = []
_starting = threading.Lock()


def _dismiss_idle() -> None:
    """Python warns of a fork in a process that has threads."""
    with suppress(IndexError):
        while runner := _idle.pop():
            runner.inbox.put(None)
            runner.join()


def _after_fork() -> None:
    """Another thread may have held the lock, or have become idle at the last moment."""
    global _starting
    _starting = threading.Lock()
    _idle.clear()


if platforms.HAS_NATIVE_CODE:
    os.register_at_fork(before=_dismiss_idle, after_in_child=_after_fork)
