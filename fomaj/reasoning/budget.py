"""How long a search may go on, and how much it may hold."""

from __future__ import annotations

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from numbers import Real

from fomaj import _memory
from fomaj.errors import FomajError, LimitError

Report = Callable[[str], None]

SECONDS = 60.0  # unless the caller chooses
_GRACE_SECONDS = 10.0
_MOST_BYTES = 4 << 30  # more than Python fills in that time


class OutOfBudget(LimitError):
    """Unwinds a search. A method catches it, and returns how far it got."""


@dataclass(frozen=True)
class Budget:
    """A search calls `check` at least a few times a second, so that its limits hold and Ctrl-C is seen."""

    deadline: float  # by `time.monotonic`
    memory: int  # the bytes that one search may hold
    report: Report = field(default=lambda doing: None, repr=False)
    _held_ctrl_c: list[int] | None = None

    @staticmethod
    def of(seconds: float | None = None, report: Report | None = None) -> Budget:
        """A budget that starts now. None is no limit on the time."""
        if seconds is not None and (isinstance(seconds, bool) or not isinstance(seconds, Real) or not seconds > 0):
            raise FomajError(f"the timeout is a positive number of seconds, not {seconds!r}")
        deadline = float("inf") if seconds is None else time.monotonic() + min(seconds, 1e9)
        memory = _memory.chosen() or min((_memory.available() or 2 * _MOST_BYTES) // 2, _MOST_BYTES)
        return Budget(deadline, memory, report or (lambda doing: None))

    @property
    def seconds_left(self) -> float:
        return max(0.0, self.deadline - time.monotonic())

    def at_most(self, seconds: float) -> Budget:
        """The part of this budget that one attempt may spend, from now."""
        return replace(self, deadline=min(self.deadline, time.monotonic() + seconds))

    def with_grace(self) -> Budget:
        """With time to confirm what was found at the last moment."""
        return replace(self, deadline=max(self.deadline, time.monotonic() + _GRACE_SECONDS))

    @contextmanager
    def holding_ctrl_c(self) -> Iterator[Budget]:
        """Within this, Ctrl-C waits for the next `check` of the budget that it gives, or for the end.

        z3's objects need that. Python drops a Ctrl-C that meets a finaliser, and ctypes turns one into another error.
        """
        is_heard_here = threading.current_thread() is threading.main_thread()
        if not is_heard_here or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield self
            return
        held: list[int] = []

        def hold(number: int, frame: object) -> None:
            held.append(number)
            signal.signal(signal.SIGINT, signal.default_int_handler)  # a second one does not wait

        signal.signal(signal.SIGINT, hold)
        try:
            yield replace(self, _held_ctrl_c=held)
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if held:
            raise KeyboardInterrupt

    def check(self, holding: int = 0) -> None:
        """`holding` is the caller's estimate of the bytes that it holds, or is about to ask for."""
        if self._held_ctrl_c:
            raise KeyboardInterrupt
        if holding > self.memory:
            raise OutOfBudget(f"it would need more than {self.memory >> 20} MB; FOMAJ_MEMORY sets that limit")
        if time.monotonic() > self.deadline:
            raise OutOfBudget("the time ran out")
