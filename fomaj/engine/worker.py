"""A thread's share of a run, and what native code asks of Python."""

from __future__ import annotations

import atexit
import ctypes
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from weakref import WeakSet

from fomaj import _memory
from fomaj.engine import abi, jit, linker, memory
from fomaj.engine.abi import MAX_LENGTH, Request
from fomaj.engine.specialisation import Specialisation
from fomaj.engine.watching import Profile
from fomaj.errors import LimitError
from fomaj.logic.reference import out_of_range

# A call of a draft starts over in optimised code if it is this young, or has spent less than so many times its own
# work in its callees. Otherwise more would be lost than gained.
_YOUNG_MILLISECONDS, _CALLEES_SHARE = 100, 16
_WORK_IN_A_MILLISECOND = 3_000_000


class _Outgrown(Exception):
    """Ends a call of a draft, whose entry then makes the same call of the optimised code."""


@dataclass(eq=False)
class Run:
    """What the threads of one call share."""

    specialisation: Specialisation
    root: str  # the digest of the definition that Python calls
    jobs: int
    budget: memory.MemoryBudget
    profile: Profile | None
    callbacks: dict[str, int]
    workers: set[Worker] = field(default_factory=set)
    shared_store: memory.Store | None = None
    compiling: str | None = None
    fraction: float | None = None
    is_stopped: bool = False
    lock: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        _runs.add(self)

    def unit(self, digest: str, is_hot: bool = False) -> linker.Unit:
        if found := linker.loaded(digest, is_hot):
            return found
        self.compiling = self.specialisation.definition(digest).name
        try:
            with jit.unless(lambda: self.is_stopped):
                return linker.load(self.specialisation, digest, self.callbacks, is_hot)
        finally:
            self.compiling = None

    def entry(self) -> int:
        return self.unit(self.root).entry

    def tick(self, milliseconds: int) -> None:
        with self.lock:
            for worker in self.workers:
                is_over = self.is_stopped or worker.context.clock >= abi.STOPPED
                worker.context.clock = abi.STOPPED if is_over else worker.context.clock + milliseconds

    def share_out_room(self) -> None:
        """Each region fits the budget, but together they may not. So none may grow past what the process has left."""
        if self.budget.ceiling is None:
            return
        room = max(self.budget.ceiling - _memory.usage().resident, 0)
        with self.lock:
            if self.shared_store:
                self.shared_store.allow(room)
            at_work = max(sum(not worker.is_waiting for worker in self.workers), 1)
            for worker in self.workers:
                worker.allow(room if worker.is_waiting else room // at_work)

    def stop(self, worker: Worker) -> None:
        with self.lock:
            worker.context.clock = abi.STOPPED

    @contextmanager
    def worker(self, like: abi.Context, share: int = 1) -> Iterator[Worker]:
        """An idle worker, with a context like this one but for its own memory."""
        size = self.budget.size
        # Where reservations count, a helper reserves only its share, and only while it helps.
        is_kept = self.budget.most_threads is None or not like.worker
        worker = _take_idle(size) if is_kept else Worker(size // share)
        context, fuel = worker.context, worker.context.fuel
        ctypes.memmove(worker.address, ctypes.addressof(like), ctypes.sizeof(like))
        context.fuel = min(fuel, linker.fuel())  # what is left of its last run, so that short runs add up
        context.top = worker.reached = worker.arena.base
        context.limit = worker.end = worker.arena.base + min(worker.arena.size, size // share)
        worker.store.allow(None)
        context.string_store = like.string_store or worker.store.address
        context.worker, worker.run, worker.error, worker.is_waiting = worker.address, self, None, False
        with self.lock:
            context.clock = began = abi.STOPPED if self.is_stopped else like.clock
            self.workers.add(worker)
        try:
            self.share_out_room()
            yield worker
        finally:
            with self.lock:
                self.workers.discard(worker)
            del worker.run
            if is_kept:
                if context.clock > began + 10:
                    worker.arena.give_back()
                worker.store.clear()
                _idle.setdefault(size, []).append(worker)
            else:
                worker.close()


class Worker:
    run: Run

    def __init__(self, size: int) -> None:
        self.context, self.arena, self.store = abi.Context(fuel=linker.fuel()), memory.Region(size), memory.Store(size)
        self.arena.prefer_huge_pages()
        self.address = ctypes.addressof(self.context)
        self.end = self.reached = self.arena.base  # of its share of the arena, and the highest top seen in this run
        self.error: BaseException | None = None
        self.is_waiting = False  # for its helpers
        _everyone[self.address] = self

    def close(self) -> None:
        del _everyone[self.address]
        self.arena.close()
        self.store.close()

    def allow(self, room: int) -> None:
        """Lets it touch so many more bytes. The pages that it has touched before cost nothing."""
        self.reached = max(self.reached, int(self.context.top))
        self.context.limit = min(self.end, self.reached + room)
        self.store.allow(room)

    @staticmethod
    def at(address: int) -> Worker:
        return _everyone[int(abi.Context.from_address(address).worker)]

    @property
    def definition(self) -> str:
        return linker.definition_names.names[int(self.context.current)]

    def overflow(self) -> LimitError:
        return LimitError(f"a term in `{self.definition}` does not fit in 64 bits")

    def exhausted(self) -> memory.Exhausted:
        return self.run.budget.exhausted(self.definition)

    def _refuel(self, draft: linker.Unit, age: int | None) -> None:
        """`age` is that of the draft's call in milliseconds, if one is under way."""
        draft.work += linker.fuel() - int(self.context.fuel)
        self.context.fuel = linker.fuel()
        if draft.is_hot:
            draft.redirect(self.run.unit(draft.digest, is_hot=True))
            if age is not None and age <= _YOUNG_MILLISECONDS + _CALLEES_SHARE * draft.work // _WORK_IN_A_MILLISECOND:
                raise _Outgrown

    def answer(self, unit: linker.Unit, request: Request, a: int, b: int, c: int, d: int) -> None:
        match request:
            case Request.LINK:
                unit.links[a] = self.run.unit(unit.manifest.links[a - abi.FIXED_LINKS][1]).entry
            case Request.OUT_OF_FUEL:
                self._refuel(unit, age=b if a else None)
            case Request.START_OVER:
                settle(self, not isinstance(self.error, _Outgrown))
                self.error = None
            case Request.OUT_OF_RANGE:
                raise out_of_range(*unit.manifest.subjects[a], b, c, d)
            case Request.OVERFLOW:
                raise self.overflow()
            case Request.OUT_OF_MEMORY:
                raise self.exhausted()
            case Request.LONG_TABLE if a > MAX_LENGTH:
                raise LimitError(f"a table of {a} entries in `{self.definition}` passes the limit of {MAX_LENGTH}")
            case Request.LONG_TABLE if profile := self.run.profile:
                profile.table_bytes[self.definition] = max(profile.table_bytes[self.definition], a * b)
                unit.links[1] = min(a + a // 16, MAX_LENGTH)


_runs: WeakSet[Run] = WeakSet()
_everyone: dict[int, Worker] = {}
_idle: dict[int, list[Worker]] = {}


def _take_idle(size: int) -> Worker:
    try:
        return _idle[size].pop()
    except LookupError:
        return Worker(size)


def _before_exit() -> None:
    """Daemon threads may still have runs under way. This comes before `jit` waits for LLVM."""
    for run in list(_runs):
        run.is_stopped = True


atexit.register(_before_exit)


def callback(arguments: int) -> Callable[[Callable[..., None]], int]:
    """Makes `action(worker, *words)` a native function of a context, which turns an exception into a status."""

    def register(action: Callable[..., None]) -> int:
        def guarded(context: int, *words: int) -> int:
            worker = Worker.at(context)
            try:
                action(worker, *words)
            except BaseException as error:
                worker.error = error
                return 1
            return 0

        _callbacks.append(native := ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_int64] * (1 + arguments))(guarded))
        return ctypes.cast(native, ctypes.c_void_p).value or 0

    return register


_callbacks: list[object] = []


def settle(worker: Worker, status: int) -> None:
    if status:
        raise worker.error or jit.Stopped()


@callback(6)
def ASK(worker: Worker, links: int, request: int, *details: int) -> None:
    worker.answer(linker.units[links], Request(request), *details)
